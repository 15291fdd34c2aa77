// A long text's likeliest passages, and the words that the person marks as evidence by selecting them.

import { button, fill, h } from "./dom.js";
import { counted } from "./format.js";
import { post } from "./server.js";

const FEWEST_TO_MARK = 500;
const FEWEST_TO_HIGHLIGHT = 1500;
const LONGEST_MARK = 5000;

export class Highlights {
  #stage;
  #form;
  #onChange;
  #card = null;
  /** Each has its `column`, and its `start` and `end` in that text. The likeliest is first. */
  #passages = [];
  /** The same for the marked words, by question. */
  #marks = new Map();
  #place = -1;
  #advice = "";
  element = h("p", { class: "highlights", role: "status", hidden: true });

  constructor(stage, form, onChange) {
    [this.#stage, this.#form, this.#onChange] = [stage, form, onChange];
  }

  start(until) {
    for (const type of ["pointerup", "keyup"]) {
      addEventListener(type, () => this.#markSelection(), { signal: until });
    }
  }

  get canJump() {
    return this.#passages.length > 0;
  }

  /** By question, the marked words. */
  get evidence() {
    const words = ({ column, start, end }) => this.#textOf(column).slice(start, end).toWellFormed();
    return Object.fromEntries([...this.#marks].map(([question, mark]) => [question, words(mark)]));
  }

  /** For the row that is now on the stage, or for none. */
  async reset(card, isMeasuring) {
    [this.#card, this.#passages, this.#marks, this.#place] = [card, [], new Map(), -1];
    const longest = Math.max(0, ...(card?.texts ?? []).map(([, text]) => text.length));
    const isLong = longest >= FEWEST_TO_HIGHLIGHT;
    // The answer on a random row tests the model, so it must not rest on what the model points to.
    this.#advice = isLong && isMeasuring ? "This row tests the model, so nothing is highlighted. " : "";
    this.element.hidden = longest < FEWEST_TO_MARK;
    this.#describe();
    if (!isLong || isMeasuring) return;
    const passages = await post("passages", { id: card.id }).catch(() => []); // the text serves without them
    if (card !== this.#card) return;
    const inUnits = (column, characters) => [...this.#textOf(column)].slice(0, characters).join("").length;
    this.#passages = passages
      .map(({ column, start, end }) => ({ column, start: inUnits(column, start), end: inUnits(column, end) }))
      .filter(({ start, end }) => start < end);
    this.#draw();
  }

  /** Scrolls to the next passage, in the order of likelihood. */
  jump() {
    this.#place = (this.#place + 1) % this.#passages.length;
    this.#draw();
    this.#stage.querySelector("mark.current")?.scrollIntoView({ block: "center" });
  }

  #textOf(column) {
    return this.#card.texts.find(([name]) => name === column)?.[1] ?? "";
  }

  #markSelection() {
    const selection = getSelection();
    if (this.element.hidden || selection.isCollapsed || !selection.toString().trim()) return;
    const range = selection.getRangeAt(0);
    const paragraph = this.#paragraphs().find((each) => each.contains(range.startContainer));
    if (!paragraph) return;
    const before = new Range();
    before.setStart(paragraph, 0);
    before.setEnd(range.startContainer, range.startOffset);
    const start = before.toString().length;
    const end = Math.min(
      start + Math.min(range.toString().length, LONGEST_MARK),
      paragraph.textContent.length,
    );
    this.#marks.set(this.#form.question.name, { column: paragraph.dataset.column, start, end });
    // The text is drawn anew only once the selection has gone, so that it can still be copied or extended.
    this.#describe();
    document.addEventListener("selectionchange", this.#drawOnceUnselected);
  }

  #drawOnceUnselected = () => {
    if (getSelection().rangeCount && this.#stage.matches(":active")) return;
    if (!getSelection().isCollapsed) return;
    document.removeEventListener("selectionchange", this.#drawOnceUnselected);
    if (this.#card) this.#draw();
  };

  #paragraphs() {
    return [...this.#stage.querySelectorAll("p[data-column]")];
  }

  #draw() {
    const spans = [
      ...this.#passages.map((each, place) => ({
        ...each,
        kind: place === this.#place ? "current" : "likely",
      })),
      ...[...this.#marks.values()].map((each) => ({ ...each, kind: "evidence" })),
    ];
    for (const paragraph of this.#paragraphs()) {
      const { column } = paragraph.dataset;
      const own = spans.filter((each) => each.column === column);
      fill(paragraph, withMarks(this.#textOf(column), own));
    }
    this.#describe();
    this.#onChange();
  }

  #describe() {
    const clear = () => {
      this.#marks.clear();
      getSelection().removeAllRanges();
      this.#draw();
    };
    const count = this.#passages.length;
    const passages =
      this.#place < 0 ? `${counted(count, "likely passage")}. ` : `Passage ${this.#place + 1} of ${count}. `;
    fill(
      this.element,
      this.#advice,
      count > 0 && passages,
      this.#marks.size
        ? ["The marked words go with your answer. ", button({ class: "link", onclick: clear }, "Clear")]
        : "Select the words that decide, and the model learns from them.",
    );
  }
}

/** The text in pieces, cut wherever a span starts or ends. */
function withMarks(text, spans) {
  const cuts = [...new Set([0, text.length, ...spans.flatMap(({ start, end }) => [start, end])])];
  cuts.sort((a, b) => a - b);
  return cuts.slice(1).map((end, place) => {
    const kinds = spans
      .filter((each) => each.start <= cuts[place] && end <= each.end)
      .map(({ kind }) => kind);
    const piece = text.slice(cuts[place], end);
    return kinds.length ? h("mark", { class: kinds.join(" ") }, piece) : piece;
  });
}
