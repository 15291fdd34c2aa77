// The fields in which a row is answered: one for each question that it is asked.

import { editClasses } from "./class-editor.js";
import { button, h, keycap } from "./dom.js";
import { Picker } from "./picker.js";
import { applies, hasSeveralQuestions, project } from "./project.js";
import { ignoreEcho } from "./repeats.js";

/** The field for one question. Every kind has the methods of `Picker`. */
export function answerField(question, onLabel, onEdit) {
  return question.task === "number"
    ? new NumberField(onLabel, onEdit)
    : new Picker(question, onLabel, onEdit);
}

/** The keyboard belongs to one question at a time, and moves on with each answer. The last one saves the row. */
export class RowForm {
  #parts = project.questions.map((question) => this.#part(question));
  #active = this.#parts[0];
  #given = {};
  #draft = new Map(); // labels by question, in the order given
  #onLabels;
  element = h(
    "div",
    { class: hasSeveralQuestions() ? "row-form several" : "row-form" },
    this.#parts.map(({ element }) => element),
  );

  /** `onLabels` gets the labels by question, once the row has all that it is asked for. */
  constructor(onLabels) {
    this.#onLabels = onLabels;
  }

  get question() {
    return this.#active.question;
  }

  get field() {
    return this.#active.field;
  }

  /** Whether some of this row's questions are answered. */
  get isBegun() {
    return this.#draft.size > 0;
  }

  /** By question, with null for those that have no answer yet. */
  get labels() {
    return Object.fromEntries(this.#asked().map(({ name }) => [name, this.#draft.get(name) ?? null]));
  }

  /** For a new row, which has the labels `given` and is not asked for those. `filled` go into the fields. */
  reset(given = {}, filled = {}) {
    this.#given = given;
    this.#draft.clear();
    for (const { name, field } of this.#parts) field.reset(filled[name] ?? undefined);
    this.#activate(this.#asked()[0] ?? this.#parts[0]);
  }

  /** Shows an answer that the server refused, so that it can be mended. A typed number is the likely cause. */
  showRefusal({ labels, reason }) {
    this.reset(this.#given, labels);
    const answered = this.#parts.filter(({ name }) => labels[name]);
    const typed = answered.filter(({ question }) => question.task === "number");
    for (const part of answered)
      if (typed.length && !typed.includes(part)) this.#draft.set(part.name, labels[part.name]);
    this.#activate(typed.find(({ name }) => reason.startsWith(`${name}: `)) ?? typed[0] ?? this.#active);
    this.field.showRefusal(reason);
  }

  /** Follow the project's classes. */
  update() {
    for (const { field } of this.#parts) field.update();
  }

  /** Takes back the latest answer within this row. */
  stepBack() {
    const latest = [...this.#draft.keys()].at(-1);
    const part = this.#parts.find(({ name }) => name === latest);
    this.#draft.delete(latest);
    if (part.question.task === "single") part.field.reset();
    this.#activate(part);
  }

  /** Whether the key was for the form. */
  handleKey(event) {
    if (this.field.handleKey(event)) return true;
    const [asked, step] = [this.#asked(), { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    const next = step && asked[asked.indexOf(this.#active) + step];
    if (next) this.#activate(next);
    return Boolean(next);
  }

  #part(question) {
    const { name } = question;
    const onEdit = () => {
      this.#draft.delete(name);
      if (part !== this.#active && !part.element.hidden) this.#activate(part);
    };
    const field = answerField(question, (label) => this.#answer(part, label), onEdit);
    const canEdit = project.isOwner && question.task !== "number";
    const heading = h(
      "div",
      { class: "row-line" },
      h("span", {}, hasSeveralQuestions() && h("strong", { dir: "auto" }, name), field.prompt),
      canEdit && button({ class: "link", onclick: () => editClasses(question) }, "Edit classes"),
    );
    const onfocusin = () => part !== this.#active && this.#activate(part, { focus: false });
    const attributes = { class: "asked", role: "group", "aria-label": name, onfocusin };
    const part = { name, question, field, element: h("div", attributes, heading, field.element) };
    return part;
  }

  /** In order. A label counts towards another question's condition only if its own question is asked. */
  #asked() {
    const labels = { ...this.#given };
    return this.#parts.filter(({ name, question }) => {
      if (Object.hasOwn(this.#given, name) || !applies(question, labels)) return false;
      labels[name] = this.#draft.get(name);
      return true;
    });
  }

  #answer(part, label) {
    this.#draft.delete(part.name);
    this.#draft.set(part.name, label);
    const asked = this.#asked();
    for (const other of this.#parts)
      if (!asked.includes(other) && this.#draft.delete(other.name)) other.field.reset();
    const next = asked.find(({ name }) => !this.#draft.has(name));
    if (!next) return this.#onLabels(this.labels);
    ignoreEcho("Enter");
    this.#activate(next);
  }

  #activate(active, { focus = true } = {}) {
    const asked = this.#asked();
    if (focus && this.#active.element.contains(document.activeElement) && active !== this.#active)
      document.activeElement.blur();
    this.#active = active;
    for (const part of this.#parts) {
      part.element.hidden = part !== active && !asked.includes(part);
      part.element.classList.toggle("active", part === active);
    }
    if (focus) active.field.focus();
    if (hasSeveralQuestions()) active.element.scrollIntoView({ block: "nearest" });
    this.element.dispatchEvent(new Event("question"));
  }
}

/** The server reads the number, so that one rule holds here and in files. */
class NumberField {
  #onLabel;
  #input = h("input", {
    type: "text",
    "aria-label": "Number",
    placeholder: "Such as 3.5",
    autocomplete: "off",
    enterkeyhint: "done",
    oninput: () => this.showRefusal(""),
  });
  #error = h("p", { class: "message error", role: "alert" });
  prompt = "Type a number";
  typesAhead = true;
  element = h(
    "div",
    { class: "picker number" },
    this.#input,
    button({ class: "primary confirm", onclick: () => this.#save() }, "Save", keycap("Enter")),
    this.#error,
  );

  /** `onLabel` gets the number as it was typed. */
  constructor(onLabel, onEdit) {
    this.#onLabel = onLabel;
    this.#input.addEventListener("input", onEdit);
  }

  get isTyping() {
    return this.#input.value !== "";
  }

  update() {}

  showGuess() {}

  /** For a new row, with the label that it has. */
  reset(label = "") {
    this.#input.value = label.replace(/\.0$/, "");
    this.showRefusal("");
  }

  showRefusal(reason) {
    this.#error.textContent = reason;
    this.#input.setAttribute("aria-invalid", Boolean(reason));
    if (reason) this.#input.selectionStart = this.#input.value.length; // to be mended, not replaced
  }

  focus() {
    this.#input.focus({ preventScroll: true });
    this.#input.select();
  }

  /** Whether the key was for the field. */
  handleKey({ key, target }) {
    if (/^\S$/u.test(key) && target !== this.#input) this.#input.focus();
    if (key !== "Enter" || target.closest("a, button")) return false;
    this.#save();
    return true;
  }

  #save() {
    const typed = this.#input.value.trim().toWellFormed();
    if (/\p{Nd}/u.test(typed)) this.#onLabel(typed);
    else this.showRefusal("Type a number, such as 3.5.");
  }
}
