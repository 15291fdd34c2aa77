// Choosing a label: one key for each class, or type-ahead when there are many.

import { button, fill, h, keycap, muted } from "./dom.js";
import { folded } from "./format.js";
import { toast } from "./frame.js";
import { browserStore } from "./project.js";

// No g, m, s, t or u: those are guess, comment, skip, hint and undo.
const KEYS = [..."1234567890abcdefhijk"];

const givenKeys = new Map(); // by question
let pickers = 0;

export class Picker {
  #id = `picker-${++pickers}`;
  #question;
  #several;
  #onLabel;
  #onEdit;
  #keys = [];
  #listed = [];
  #chosen = new Set();
  #guessed = [];
  #cursor = -1;
  #drawn = "";
  #filter = h("input", {
    type: "text",
    role: "combobox",
    "aria-label": "Find a class",
    "aria-expanded": "true",
    "aria-controls": this.#id,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    oninput: () => this.#list(),
  });
  #options = h("div", { id: this.#id, class: "options", tabindex: -1, "aria-label": "Classes" });
  #summary = h("div", { class: "chosen" });
  #confirm = button({ class: "primary confirm", onclick: () => this.#onLabel([...this.#chosen]) });

  /** `onLabel` gets a list of class keys. `onEdit` is called when the ticks change after that. */
  constructor(question, onLabel, onEdit = () => {}) {
    this.#question = question;
    this.#several = question.task === "multi";
    this.#onLabel = onLabel;
    this.#onEdit = onEdit;
    this.prompt = this.#several ? "Choose all that apply" : "Choose one";
    const confirming = this.#several && [this.#summary, this.#confirm];
    this.element = h("div", { class: "picker" }, this.#filter, this.#options, confirming);
    this.update();
  }

  get typesAhead() {
    return this.#keys === null;
  }

  get isTyping() {
    return this.#filter.value !== "";
  }

  /** Follow the question's classes. */
  update() {
    const classes = JSON.stringify(this.#question.classes.map(({ count, ...shown }) => shown));
    if (classes === this.#drawn) return;
    this.#drawn = classes;
    this.#keys = keysFor(this.#question);
    this.#filter.hidden = !this.typesAhead;
    this.#filter.placeholder = `Type to find one of ${this.#question.classes.length} classes`;
    this.#options.setAttribute("role", this.typesAhead ? "listbox" : "group");
    this.element.classList.toggle("many", this.#question.classes.length > 7);
    // Only what is ticked on the screen is saved, and the highlight stays on its class.
    const before = this.#chosen.size;
    this.#choose([...this.#chosen]);
    if (this.#chosen.size < before) this.#onEdit();
    const highlighted = this.#listed[this.#cursor]?.key;
    this.#list();
    this.#cursor = this.#listed.findIndex(({ key }) => key === highlighted);
    this.#mark();
  }

  /** For a new row, with the label that it has. */
  reset(label = []) {
    this.#choose(label);
    this.#guessed = [];
    this.#clearFilter();
  }

  /** It may come late, so it only marks its classes, and moves nothing. */
  showGuess(label) {
    this.#guessed = label;
    this.#mark();
  }

  showRefusal(reason) {
    toast(reason);
  }

  /** Not on a phone, where the keyboard would cover the row. */
  focus() {
    if (this.typesAhead && matchMedia("(pointer: fine)").matches) this.#filter.focus({ preventScroll: true });
  }

  /** Whether the key was for the picker. */
  handleKey(event) {
    if (event.key === "Enter") return this.#enter(event);
    return this.typesAhead ? this.#steer(event) : this.#pickByKey(event);
  }

  #choose(keys) {
    this.#chosen = new Set(keys.filter((key) => this.#question.classes.some((each) => each.key === key)));
  }

  #enter({ target }) {
    if (target.closest("a, button")) return false;
    if (this.#cursor >= 0) this.#pick(this.#listed[this.#cursor]);
    else if (this.#several && !this.isTyping) this.#confirm.click();
    return true;
  }

  #pickByKey({ key, code, shiftKey, repeat, target }) {
    // On a French keyboard the digits' keys give other characters.
    const digit = !shiftKey && code.match(/^Digit(\d)$/)?.[1];
    const place = this.#keys.indexOf(digit || key.toLowerCase());
    if (place < 0) return false;
    if (this.#options.contains(target)) this.#options.focus(); // or Enter would press that class's button
    if (!repeat) this.#pick(this.#listed[place]);
    return true;
  }

  #steer({ key, target }) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (step && target === this.#filter) {
      const guess = this.#listed.findIndex((each) => each.key === this.#guessed[0]);
      const next = this.#cursor < 0 && step > 0 && guess >= 0 ? guess : this.#cursor + step;
      this.#cursor = Math.min(Math.max(next, -1), this.#listed.length - 1);
      this.#mark();
      return true;
    }
    if (key === "Escape" && this.isTyping) {
      this.#clearFilter();
      return true;
    }
    if (/^\S$/u.test(key)) this.#filter.focus();
    return false;
  }

  #pick({ key }) {
    if (!this.#several) this.#chosen = new Set([key]);
    else if (!this.#chosen.delete(key)) this.#chosen.add(key);
    this.#onEdit();
    if (this.#several && this.isTyping) return this.#clearFilter();
    this.#cursor = -1;
    this.#mark();
    if (!this.#several) this.#onLabel([key]);
  }

  #clearFilter() {
    this.#cursor = -1;
    if (!this.isTyping) return this.#mark();
    this.#filter.value = "";
    this.#list();
  }

  #list() {
    this.#listed = this.isTyping
      ? matching(this.#question.classes, this.#filter.value)
      : this.#question.classes;
    this.#cursor = this.isTyping && this.#listed.length ? 0 : -1;
    const empty = muted(this.isTyping ? "No class matches." : "There are no classes yet.");
    fill(this.#options, this.#listed.length ? this.#listed.map((each, i) => this.#option(each, i)) : empty);
    this.#options.scrollTop = 0;
    this.#mark();
  }

  #option(each, place) {
    const key = this.#keys?.[place];
    const kind = this.typesAhead ? { role: "option", tabindex: -1 } : { "aria-keyshortcuts": key };
    return button(
      {
        id: `${this.#id}-${place}`,
        class: "option",
        title: each.description,
        onclick: () => this.#pick(each),
        ...kind,
      },
      key && keycap(key.toUpperCase()),
      h("span", { class: "name", dir: "auto" }, each.name),
      each.description && h("span", { class: "description", dir: "auto" }, each.description),
    );
  }

  #mark() {
    this.#listed.forEach(({ key }, place) => {
      const option = this.#options.children[place];
      option.setAttribute(this.typesAhead ? "aria-selected" : "aria-pressed", this.#chosen.has(key));
      option.classList.toggle("chosen-option", this.#chosen.has(key));
      option.classList.toggle("guessed", this.#guessed.includes(key));
      option.classList.toggle("cursor", place === this.#cursor);
    });
    const cursor = this.#options.children[this.#cursor];
    cursor?.scrollIntoView({ block: "nearest" });
    this.#filter.setAttribute("aria-activedescendant", cursor?.id ?? "");
    const chosen = this.typesAhead ? this.#question.classes.filter(({ key }) => this.#chosen.has(key)) : [];
    const chip = (each) =>
      button({ class: "chip", title: "Remove", onclick: () => this.#pick(each) }, each.name, " ×");
    fill(this.#summary, chosen.map(chip));
    fill(
      this.#confirm,
      this.#chosen.size ? `Save ${this.#chosen.size} chosen` : "None of these",
      keycap("Enter"),
    );
  }
}

/**
 * One key for each class, or null where there are too many. A class keeps its key in this browser, whatever
 * happens to the others. A class named 7 gets the key 7, if that is free.
 */
function keysFor({ name: question, classes }) {
  if (classes.length > KEYS.length) return null;
  const before = new Map(givenKeys.get(question) ?? browserStore.get(`keys:${question}`, []));
  const keys = new Map(classes.map(({ key }) => [key, before.get(key)]));
  const isFree = (key) => ![...keys.values()].includes(key);
  for (const { key, name } of classes) {
    if (!keys.get(key) && /^\d$/.test(name) && isFree(name)) keys.set(key, name);
  }
  for (const { key } of classes) if (!keys.get(key)) keys.set(key, KEYS.find(isFree));
  givenKeys.set(question, [...keys]);
  browserStore.set(`keys:${question}`, [...keys]);
  return [...keys.values()];
}

/** Best first: the name itself, its start, its words' starts, anywhere in it, and last the description. */
function matching(classes, typed) {
  const query = folded(typed);
  const words = query.split(" ");
  const tests = [
    (name) => name === query,
    (name) => name.startsWith(query),
    (name) => words.every((word) => ` ${name}`.includes(` ${word}`)),
    (name) => words.every((word) => name.includes(word)),
    (name, description) => words.every((word) => `${name} ${description}`.includes(word)),
  ];
  const rankOf = (each) => tests.findIndex((test) => test(folded(each.name), folded(each.description)));
  return classes
    .map((each) => ({ each, rank: rankOf(each) }))
    .filter(({ rank }) => rank >= 0)
    .sort((a, b) => a.rank - b.rank)
    .map(({ each }) => each);
}
