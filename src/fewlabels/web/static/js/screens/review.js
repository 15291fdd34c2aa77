// The Review screen: history, search, doubted answers, conflicts, overruled hints and comments.
// Any row can be answered.

import { forgetAnswers } from "../answered.js";
import { cardElement, cardPreview } from "../card.js";
import { CommentField, commentList } from "../comments.js";
import { button, fill, h, isDialogOpen, muted, openDialog, select } from "../dom.js";
import { counted, moment, percent } from "../format.js";
import { toast } from "../frame.js";
import { guessWords, namesOf, project, projectChanged, refreshSoon, tabStore, wordsOf } from "../project.js";
import { answerField } from "../row-form.js";
import { get, post, timestamp } from "../server.js";

const TYPING_MS = 250;
const LISTS = {
  history: { title: "History", empty: "No answers here yet." },
  search: { title: "Search", empty: "No row has all of those words." },
  doubted: {
    title: "Doubted",
    empty: "The model doubts no answer.",
    about: "The answers most likely to be wrong come first. Those further down are mostly right.",
  },
  conflicts: {
    title: "Conflicts",
    empty: "There is no open conflict.",
    about: "People disagree on these. The most probable answer stands until the owner settles it. The least sure come first.",
  },
  overruled: {
    title: "Overruled",
    empty: "No hint is overruled.",
    about: "A person or the model gives these rows another label than their hint. The export has that label.",
  },
  comments: { title: "Comments", empty: "No row has a comment yet." },
};

export class ReviewScreen {
  #hand;
  #question;
  #list;
  #filters = {};
  #loads = 0;
  #shown = []; // ids
  #total = h("p", { class: "muted", role: "status" });
  #entries = h("ul", { class: "entries", onkeydown: moveFocus });
  #more = button({ hidden: true, onclick: () => this.#load(this.#shown) }, "Show more");

  constructor({ hand, question, detail }) {
    this.#hand = hand;
    this.#question = question;
    const names = Object.keys(LISTS).filter((name) => name !== "overruled" || question.hasHints);
    this.#list = names.includes(detail) ? detail : "history";
    if (this.#list === "search") this.#filters.query = tabStore.get("query", "");
    const tab = (name) =>
      h("a", { href: `#review/${name}`, "aria-current": name === this.#list && "page" }, LISTS[name].title);
    this.element = h(
      "div",
      { class: "review" },
      h("div", { class: "toolbar" }, h("nav", { "aria-label": "Lists" }, names.map(tab)), this.#controls()),
      this.#total,
      this.#entries,
      this.#more,
    );
  }

  start() {
    (this.element.querySelector("input") ?? this.element.querySelector("[aria-current]")).focus();
    this.#load([]);
  }

  #controls() {
    const filter = (name, value) => {
      this.#filters[name] = value;
      this.#load([]);
    };
    const menu = (name, label, options) => {
      const onchange = ({ target }) => filter(name, options[target.selectedIndex][0]);
      return select({ "aria-label": label, onchange }, options);
    };
    if (this.#list === "history") {
      const classes = this.#question.classes.map(({ key, name }) => [key, name]);
      return [
        menu("class", "Class", [["", "Any label"], ...classes, ["skip", "(skipped)"]]),
        menu("by", "Person", [["", "Anyone"], ...this.#question.people.map(([name]) => [name, name])]),
      ];
    }
    let timer;
    const oninput = ({ target }) => {
      tabStore.set("query", target.value);
      clearTimeout(timer);
      timer = setTimeout(() => filter("query", target.value), TYPING_MS);
    };
    const placeholder = "Words, or a row's id";
    return (
      this.#list === "search" &&
      h("input", { type: "search", "aria-label": "Search", placeholder, value: this.#filters.query, oninput })
    );
  }

  /** The rows that come after those that are `shown`. */
  async #load(shown) {
    const mine = ++this.#loads;
    const { empty, about = "" } = LISTS[this.#list];
    if (this.#list === "search" && !this.#filters.query?.trim()) {
      this.#total.textContent =
        "Search every row, for example to find and label a class that has no examples yet.";
      this.#more.hidden = true;
      fill(this.#entries);
      return;
    }
    this.#total.textContent = "Looking…";
    try {
      const { entries, total, more } = await post("review", {
        question: this.#question.name,
        list: this.#list,
        shown,
        ...this.#filters,
      });
      if (mine !== this.#loads) return;
      const canConfirm = this.#list === "doubted";
      if (!shown.length) fill(this.#entries);
      this.#entries.append(
        ...entries.map((entry) => entryElement(this.#question, entry, this.#hand, canConfirm)),
      );
      this.#shown = [...shown, ...entries.map(({ id }) => id)];
      this.#total.textContent = total ? `${counted(total, "row")}. ${about}` : empty;
      this.#more.hidden = !more;
      if (shown.length) this.#entries.children[shown.length]?.firstChild.focus();
    } catch (error) {
      if (mine === this.#loads) this.#total.textContent = error.message;
    }
  }
}

function moveFocus(event) {
  const side = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  if (!side) return;
  event.preventDefault();
  event.target.closest("li")[side]?.firstChild.focus();
}

/** One row in a list. An edited row stays where it is, so that the list does not move. */
function entryElement(question, entry, hand, canConfirm) {
  const { id, card, comments } = entry;
  const change = async (action, after) => {
    const before = entry;
    show({ id, card, ...after });
    const refusal = await hand.send({ ...action, question: question.name, ids: [id], at: timestamp() });
    if (refusal) {
      toast(`${card.title} was not changed: ${refusal}`);
      show(before);
    }
    refreshSoon();
  };
  const edit = async (action, effect) => {
    const { label = null } = action;
    forgetAnswers(id);
    await change(action, { label, by: label ? project.person : undefined, ruling: effect === "ruling" });
    if (effect !== "objection") return;
    // Another label than this one may stand.
    const { standing, answers } = await get("card", { id });
    show({ id, card, ...standing[question.name], by: undefined, answers: answers[question.name].told });
  };
  const onclick = () =>
    editAnswer(question, entry, hand, comments, edit).then(
      () => show(entry),
      (error) => toast(error.message),
    );
  const element = h("button", { type: "button", class: "entry", onclick });
  const onConfirm = () => change({ action: "confirm" }, { label: entry.label, confirmed: true });
  const confirm = canConfirm && button({ class: "keep", onclick: onConfirm }, "It is right");
  const show = (newEntry) => {
    entry = newEntry;
    fill(
      element,
      cardPreview(card),
      h("span", { class: "chips" }, chips(question, entry)),
      remarks(question, entry),
      commentList(comments),
    );
    if (confirm) confirm.disabled = !entry.suggestion;
  };
  show(entry);
  return h("li", {}, element, confirm);
}

function chips(question, { label, skipped }) {
  if (!label) return h("span", { class: "chip blank" }, skipped ? "skipped" : "no answer");
  return namesOf(question, label).map((name) => h("span", { class: "chip" }, name));
}

function remarks(question, entry) {
  const { card, by, time, ruling, origin, confirmed, label, suggestion } = entry;
  const isOther = suggestion && String(suggestion) !== String(label);
  const parts = [
    card.title,
    by === null ? "imported" : by,
    ruling && "settled",
    origin === "grid" && "in the grid",
    confirmed && "confirmed",
    time && moment(time),
    ...(entry.hints ?? []).map(([source, hint]) => `${source} says ${wordsOf(question, hint)}`),
    suggestion &&
      (isOther
        ? `the model suggests ${guessWords(question, suggestion)}${certainty(entry)}`
        : "the model is unsure"),
    ...(entry.answers ?? []).map(([person, answer]) => `${person}: ${wordsOf(question, answer)}`),
  ];
  return h("span", { class: "remarks" }, parts.filter(Boolean).join(" · "));
}

function certainty({ probability, confidence }) {
  if (probability) return ` (${percent(probability)} chance that the answer is a mistake)`;
  return confidence ? ` (${percent(confidence)} confidence)` : "";
}

/**
 * The dialog for giving or changing one answer. `send` gets the action, if one is chosen, and what the
 * server will make of it. It keeps `comments` up to date, and resolves when it closes.
 */
async function editAnswer(question, { id, skipped }, hand, comments, send) {
  const reply = await get("card", { id });
  const [card, standing] = [reply.card, reply.standing[question.name]];
  const { told, effect } = reply.answers[question.name];
  if (isDialogOpen()) return;
  const finish = (action) => {
    dialog.close();
    send(action, effect).catch((error) => toast(error.message));
  };
  const field = answerField(question, (label) => finish({ action: "settle", label }));
  const onkeydown = (event) => {
    const isPlain = !event.ctrlKey && !event.metaKey && !event.altKey && !event.isComposing;
    if (isPlain && ((!field.isTyping && comment.handleKey(event, field)) || field.handleKey(event)))
      event.preventDefault();
  };
  const comment = new CommentField();
  comments.splice(0, Infinity, ...reply.comments);
  comment.reset(hand, card, comments);
  comment.showKey(field.typesAhead);
  const unskip = skipped && button({ onclick: () => finish({ action: "unskip" }) }, "Ask this row again");
  const body = h(
    "div",
    { class: "editing", tabindex: -1 },
    h("section", {}, cardElement(card), comment.element),
    h("div", {}, field.element, standing && standingElements(question, standing, told, effect), unskip),
  );
  const dialog = openDialog(card.title, { class: "answer-editor", onkeydown }, body);
  const open = new AbortController();
  dialog.addEventListener("close", () => open.abort());
  projectChanged.listen(() => field.update(), open.signal);
  field.reset(standing?.label);
  const focus = () => {
    body.focus({ preventScroll: true });
    field.focus();
  };
  comment.element.addEventListener("done", focus);
  focus();
  await new Promise((resolve) => dialog.addEventListener("close", resolve));
  comment.reset();
}

const EFFECTS = {
  answer: "What you choose here replaces your answer.",
  objection: "What you choose here is your own answer. If it differs from the others, the owner sees a conflict.",
  ruling: "What you choose here settles it.",
  refused: "Only they or the owner can change it.",
};

function standingElements(question, { label, by, ruling }, told, effect) {
  const source = by === null ? "It was imported as" : `${by} ${ruling ? "settled it as" : "answered"}`;
  const isShared = told.length + Number(ruling) > 1;
  const line = ([person, answer]) => h("li", { dir: "auto" }, `${person}: ${wordsOf(question, answer)}`);
  return [
    isShared && h("ul", { class: "muted", "aria-label": "Answers" }, told.map(line)),
    muted(`${isShared && !ruling ? "The label is" : source} ${wordsOf(question, label)}. ${EFFECTS[effect]}`),
  ];
}
