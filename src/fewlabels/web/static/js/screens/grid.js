// The Grid screen: confirm a page of rows with the same guess. The wrong ones are then asked one by one.
// A page is for one question. Its rows then go on to a page of their next question.

import { answer, canUndo, lastAnswer, undo } from "../answered.js";
import { awaitsPictures, cardPreview } from "../card.js";
import { button, fill, h, isDialogOpen, keycap, sleep } from "../dom.js";
import { counted, number } from "../format.js";
import { noticeElement, toast } from "../frame.js";
import {
  browserStore,
  hasSeveralQuestions,
  openQuestions,
  project,
  projectChanged,
  wordsOf,
} from "../project.js";
import { ignoreEcho } from "../repeats.js";
import { post } from "../server.js";
import { LabelScreen } from "./label.js";

const PAGE_ROWS = 20;
const WORTH_A_PAGE = 12; // with fewer rows than this, wait for any that are on their way
const LEAST_LABELS = 10; // before these, guesses are little better than chance
const LOOK_MS = 600; // nobody has seen a page sooner
const RETRY_MS = 2000;
const MOST_MARKS = 2000;

const isReady = (question) => question.task !== "number" && question.labelled >= LEAST_LABELS;

export class GridScreen {
  #hand;
  #single;
  #guesses = new Map(); // by question, and then by id
  #classes = ""; // under which the guesses were made
  #isGuessing = false;
  #wrong = new Set(browserStore.get("wrong", [])); // ids, which never join a page again
  #page = null;
  #tiles = h("div", { class: "tiles", onpicture: ({ target }) => this.#notePicture(target) });
  #heading = h("h2");
  #lastAnswer = h("span", { class: "last" });
  #confirm = button({ class: "primary", onclick: () => this.#confirmPage() });
  #undo = button({ "data-repeats": true, onclick: () => this.#undoLast() }, "Undo", keycap("U"));
  #grid = h(
    "section",
    { class: "grid-view", hidden: true },
    h("header", {}, this.#heading, this.#lastAnswer, this.#undo, this.#confirm),
    this.#tiles,
  );
  #tooEarly = h("p", { class: "notice" });

  constructor({ hand }) {
    this.#hand = hand;
    this.#single = new LabelScreen({ hand, rows: () => (this.#page ? [] : this.#singleRows()) });
    this.element = h("div", {}, this.#tooEarly, this.#grid, this.#single.element);
  }

  start(until) {
    this.#grid.prepend(noticeElement(until));
    this.#hand.changed.listen(() => this.#show(), until);
    projectChanged.listen(() => this.#show(), until);
    addEventListener("keydown", (event) => this.#handleKey(event), { signal: until });
    until.addEventListener("abort", () => {
      // So many rows would be stale by the time that they were answered one by one.
      if (this.#hand.forGrid) this.#hand.send({ action: "release" });
      this.#hand.forGrid = false;
    });
    this.#single.start(until);
    this.#show();
  }

  #questionOf({ id }) {
    return openQuestions(this.#hand.given(id))[0];
  }

  #guessOf(card) {
    return this.#guesses.get(this.#questionOf(card))?.get(card.id);
  }

  /** A random sample's rows and second opinions never join a page, where a guess would sway their answers. */
  #fitsAPage(card) {
    const { blind, undone } = this.#hand;
    const wasUndoneAlone = undone.length === 1 && undone[0] === card.id;
    return (
      isReady(this.#questionOf(card)) &&
      !this.#wrong.has(card.id) &&
      !blind.has(card.id) &&
      !wasUndoneAlone
    );
  }

  #singleRows() {
    const { cards, undone } = this.#hand;
    // A page that Undo brought back comes before any other row.
    if (cards.some((card) => undone.includes(card.id) && this.#fitsAPage(card))) return [];
    return cards.filter((card) => !this.#fitsAPage(card));
  }

  #show() {
    const hand = this.#hand;
    const isEarly = !project.questions.some(isReady);
    fill(this.#tooEarly, isEarly && `The grid starts after ${LEAST_LABELS} labels, given one by one.`);
    if (!isEarly && !hand.forGrid && this.element.isConnected) {
      hand.forGrid = true;
      hand.refresh();
    }
    // After a merge or a removal, a guess may name a class that is gone.
    const classes = JSON.stringify(project.questions.map((each) => each.classes.map(({ key }) => key)));
    if (classes !== this.#classes) [this.#classes, this.#guesses, this.#page] = [classes, new Map(), null];
    const held = new Set(hand.cards.map(({ id }) => id));
    const hasLeft = (card) =>
      !held.has(card.id) || hand.blind.has(card.id) || this.#questionOf(card) !== this.#page.question;
    if (this.#page?.cards.some(hasLeft)) this.#page = null;
    if (!this.#page && !this.#singleRows().length) this.#openPage();
    const [unguessed] = this.#unguessed();
    if (unguessed) this.#guess(this.#questionOf(unguessed));
    const wasHidden = this.#single.element.hidden;
    this.#grid.hidden = !this.#page;
    this.#single.element.hidden = Boolean(this.#page);
    if (wasHidden) this.#single.showRow();
    fill(this.#lastAnswer, lastAnswer());
    this.#undo.disabled = !canUndo();
    if (this.#page) this.#showPage();
  }

  #unguessed() {
    const isGuessed = (card) => this.#guesses.get(this.#questionOf(card))?.has(card.id);
    return this.#hand.cards.filter((card) => this.#fitsAPage(card) && !isGuessed(card));
  }

  /** For all the rows in hand, since the model has learnt since the last time. */
  async #guess(question) {
    if (this.#isGuessing || this.#hand.trouble) return;
    this.#isGuessing = true;
    const [ids, kept] = [this.#hand.cards.map(({ id }) => id), this.#guesses];
    try {
      const guesses = new Map(Object.entries(await post("guesses", { question: question.name, ids })));
      kept.set(question, new Map([...(kept.get(question) ?? []), ...ids.map((id) => [id, guesses.get(id)])]));
    } catch (error) {
      toast(error.message);
      await sleep(RETRY_MS);
    }
    this.#isGuessing = false;
    if (this.element.isConnected) this.#show();
  }

  /** The largest group of rows with one guess for one question, surest first. */
  #openPage() {
    const groups = new Map();
    const free = this.#hand.cards.filter((card) => this.#fitsAPage(card));
    const undone = free.filter(({ id }) => this.#hand.undone.includes(id));
    for (const card of (undone.length ? undone : free).filter((each) => this.#guessOf(each))) {
      const key = JSON.stringify([this.#questionOf(card).name, this.#guessOf(card).label]);
      groups.set(key, [...(groups.get(key) ?? []), card]);
    }
    const [group = []] = [...groups.values()].sort((a, b) => b.length - a.length);
    const moreAreComing = (this.#hand.filling || this.#unguessed().length) && !this.#hand.trouble;
    if (group.length < (moreAreComing && !undone.length ? WORTH_A_PAGE : 1)) return;
    const cards = group
      .slice(0, PAGE_ROWS)
      .sort((a, b) => this.#guessOf(b).confidence - this.#guessOf(a).confidence);
    const [question, { label }] = [this.#questionOf(cards[0]), this.#guessOf(cards[0])];
    this.#page = { cards, question, label, shownAt: performance.now() };
    fill(
      this.#tiles,
      cards.map((card) => this.#tile(card)),
    );
    scrollTo(0, 0);
  }

  #tile(card) {
    const attributes = { class: "tile", "data-row": card.id, "aria-pressed": "false", title: card.title };
    const tile = button(
      { ...attributes, onclick: () => this.#mark(tile, !this.#wrong.has(card.id)) },
      cardPreview(card),
    );
    return tile;
  }

  /** Marks are stored at once, or a reload would offer the row again as the class that was rejected. */
  #mark(tile, isWrong) {
    this.#wrong = new Set([...browserStore.get("wrong", []), ...this.#wrong]); // another tab's too
    this.#wrong[isWrong ? "add" : "delete"](tile.dataset.row);
    browserStore.set("wrong", [...this.#wrong].slice(-MOST_MARKS));
    tile.setAttribute("aria-pressed", isWrong);
    this.#showPage();
  }

  /** A row whose picture cannot be shown is never confirmed. It is asked alone, where the page says why. */
  #notePicture(image) {
    if (!this.#page) return;
    this.#page.shownAt = performance.now();
    if (image.dataset.state !== "broken") return this.#showPage();
    image.closest(".tile").disabled = true;
    this.#mark(image.closest(".tile"), true);
  }

  #rightRows() {
    return this.#page.cards.filter(({ id }) => !this.#wrong.has(id));
  }

  #showPage() {
    const { cards, question, label } = this.#page;
    const [words, right] = [wordsOf(question, label), this.#rightRows().length];
    const lead = hasSeveralQuestions() ? `${question.name}: click` : "Click";
    fill(this.#heading, `${lead} any that are `, h("em", {}, "not"), " ", h("strong", {}, words));
    this.#confirm.disabled = awaitsPictures(this.#tiles);
    let verb = right
      ? `Confirm ${number(right)} as ${words}`
      : `Answer ${counted(cards.length, "row")} one by one`;
    if (this.#confirm.disabled) verb = "Waiting for the pictures";
    if (this.#confirm.firstChild?.data !== verb) fill(this.#confirm, verb, keycap("Enter"));
  }

  async #confirmPage() {
    if (!this.#page || performance.now() - this.#page.shownAt < LOOK_MS) return;
    const [cards, { question, label }] = [this.#rightRows(), this.#page];
    ignoreEcho();
    if (!cards.length) {
      this.#page = null;
      return this.#show();
    }
    // The page closes as its rows leave.
    const refusal = await answer(this.#hand, "grid", cards, { [question.name]: label });
    if (!refusal) return;
    toast(`That page was not saved: ${refusal}`);
    [this.#guesses, this.#page] = [new Map(), null];
    this.#show();
  }

  #undoLast() {
    this.#page = null;
    undo(this.#hand);
  }

  #handleKey(event) {
    const { key, ctrlKey, metaKey, altKey, repeat, target } = event;
    if (!this.#page || isDialogOpen() || altKey || repeat) return;
    if (key === "Enter" && !target.closest("a, button")) this.#confirm.click();
    else if (ctrlKey || metaKey ? key === "z" : ["u", "U", "ArrowLeft"].includes(key)) this.#undo.click();
    else return;
    event.preventDefault();
  }
}
