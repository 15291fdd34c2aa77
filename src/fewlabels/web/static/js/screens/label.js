// The Label screen: one row, the fields for its answers, and undo, skip, the model's guess and the hints.

import { answer, canUndo, lastAnswer, undo } from "../answered.js";
import { awaitsPictures, cardElement, fetchPictures } from "../card.js";
import { CommentField } from "../comments.js";
import { editClasses } from "../class-editor.js";
import { button, fill, h, isDialogOpen, keycap, muted, sleep } from "../dom.js";
import { figure, number, percent, span } from "../format.js";
import { noticeElement, toast } from "../frame.js";
import { Highlights } from "../highlights.js";
import { guessWords, project, projectChanged, questionNamed, wordsOf } from "../project.js";
import { ignoreEcho } from "../repeats.js";
import { RowForm } from "../row-form.js";
import { get, post } from "../server.js";
import { guidelinesElement } from "../team.js";

// A row stays until its answer is on disk, unless that takes longer than this. Then the header says so.
const LONGEST_HOLD_MS = { chosen: 150, typed: 3000 }; // the server may refuse what was typed
// An answer that comes this soon after a row changed by itself was meant for the row before.
const REACTION_MS = 500;
const PICTURES_AHEAD = 2;

export class LabelScreen {
  #hand;
  #rows;
  #card = null;
  #showing = "";
  #holding = false;
  #deafUntil = 0;
  #form = new RowForm((labels) => this.#answer("answer", labels));
  #assistance = new Assistance(this.#form);
  #stage = h("div", { class: "stage", "aria-live": "polite" });
  #highlights = new Highlights(this.#stage, this.#form, () => this.#showCommands());
  #comment = new CommentField();
  #rowName = h("span");
  #lastAnswer = h("span", { class: "last" });
  #commands = [
    { name: "Undo", keys: ["u", "ArrowLeft"], caps: ["U", "←"], run: () => this.#undo() },
    { name: "Skip", keys: ["s", "ArrowRight"], caps: ["S", "→"], run: () => this.#skip() },
    { name: "Guess", keys: ["g", "?"], caps: ["G", "?"], run: () => this.#assistance.showGuess() },
    { name: "Hint", keys: ["t", "!"], caps: ["T", "!"], run: () => this.#assistance.showHints() },
    { name: "Jump", keys: ["j", ">"], caps: ["J", ">"], run: () => this.#highlights.jump() },
  ].map((command) => ({
    ...command,
    element: button({ onclick: command.run, "data-repeats": command.name === "Undo" }),
  }));
  #row = h(
    "div",
    { class: "row" },
    h("p", { class: "row-line" }, this.#rowName, this.#lastAnswer),
    this.#stage,
    this.#comment.element,
  );

  element = h(
    "div",
    { class: "labelling" },
    this.#row,
    h(
      "section",
      { class: "answering", "aria-label": "Answer" },
      this.#form.element,
      this.#assistance.elements,
      this.#highlights.element,
      h(
        "div",
        { class: "commands" },
        this.#commands.map(({ element }) => element),
      ),
    ),
  );

  /** `rows` gives the cards to be shown, where those are not all that are in the hand. */
  constructor({ hand, rows = () => hand.cards }) {
    this.#hand = hand;
    this.#rows = rows;
  }

  start(until) {
    this.#row.prepend(noticeElement(until));
    this.#row.append(guidelinesElement(until));
    this.#hand.changed.listen(() => this.showRow({ byItself: true }), until);
    projectChanged.listen(() => this.#showProject(), until);
    this.#form.element.addEventListener("question", () => this.#showCommands());
    addEventListener("keydown", (event) => this.#handleKey(event), { signal: until });
    for (const type of ["keydown", "pointerdown"]) {
      addEventListener(type, () => this.#hand.noteActivity(), { signal: until });
    }
    this.#comment.element.addEventListener("done", () => this.#form.field.focus());
    until.addEventListener("abort", () => this.#comment.reset());
    this.#highlights.start(until);
    this.#hand.noteActivity();
    this.showRow();
    const classless = project.questions.find(({ task, classes }) => task !== "number" && !classes.length);
    if (classless && project.isOwner) editClasses(classless);
  }

  showRow({ byItself = false } = {}) {
    if (this.#holding) return;
    const [card, ...coming] = this.#rows();
    // Waiting is not idling: not for the first rows, nor at "No rows are left" for any that are released.
    const isWaiting = this.#showing === "choosing" && !this.element.hidden;
    if ((isWaiting || this.#hand.exhausted) && !document.hidden) this.#hand.noteActivity();
    fill(this.#lastAnswer, lastAnswer());
    const isMeasuring = this.#hand.measuring.has(card?.id);
    fill(this.#rowName, card?.title, isMeasuring && h("span", { class: "chip" }, "random sample"));
    const given = card && this.#hand.given(card.id);
    const showing = card ? `row ${card.id} after ${Object.keys(given).sort()}` : reasonFor(this.#hand);
    if (showing !== this.#showing) {
      if (byItself && this.#card) this.#deafUntil = performance.now() + REACTION_MS;
      this.#showing = showing;
      this.#card = card ?? null;
      fill(this.#stage, card ? cardElement(card) : waitingElement(showing, this.#hand));
      this.#assistance.reset(card);
      this.#highlights.reset(this.#card, this.#hand.blind.has(card?.id));
      this.#comment.reset(this.#hand, card);
      this.#form.element.classList.toggle("idle", !card);
      this.#form.reset(given);
      this.#showRefusal();
      coming.slice(0, PICTURES_AHEAD).forEach(fetchPictures);
      for (const scrolled of [window, this.#stage]) scrolled.scrollTo(0, 0);
    }
    this.#showCommands();
  }

  /** A row whose answer was refused comes back with that answer and the reason, however late that is. */
  #showRefusal() {
    const refusal = this.#hand.refusal(this.#card?.id);
    if (refusal) this.#form.showRefusal(refusal);
  }

  #handleKey(event) {
    const isBusy = this.element.hidden || isDialogOpen();
    if (isBusy || event.defaultPrevented || event.isComposing || event.altKey) return;
    const command = this.#commandFor(event);
    const { isTyping, typesAhead } = this.#form.field;
    if (!isTyping && this.#comment.handleKey(event, { typesAhead })) return event.preventDefault();
    if (command && !event.repeat) command.element.click();
    const isPlain = !event.ctrlKey && !event.metaKey;
    if (command || (isPlain && this.#card && !this.#holding && this.#form.handleKey(event))) {
      event.preventDefault();
    }
  }

  #commandFor({ key, ctrlKey, metaKey }) {
    const { isTyping, typesAhead } = this.#form.field;
    if (isTyping) return undefined;
    if (ctrlKey || metaKey) return key === "z" ? this.#commands[0] : undefined;
    return this.#commands.find(
      ({ keys: [letter, other], element }) =>
        !element.hidden && (key === other || (key.toLowerCase() === letter && !typesAhead)),
    );
  }

  /** What was answered of the row is kept, and the rest of its questions are skipped. */
  #skip() {
    this.#answer(this.#form.isBegun ? "answer" : "skip", this.#form.labels);
  }

  async #answer(action, labels) {
    const card = this.#card;
    if (!card || this.#holding) return;
    const isUnseen =
      performance.now() < this.#deafUntil || (action === "answer" && awaitsPictures(this.#stage));
    if (isUnseen) {
      this.#form.reset(this.#hand.given(card.id));
      return this.#showRefusal();
    }
    this.#holding = true;
    const stored = answer(this.#hand, action, [card], labels, this.#highlights.evidence).then((reason) => {
      if (reason && this.#holding && card === this.#card) this.#showRefusal();
      else if (reason) toast(`${card.title} was not saved: ${reason}`);
    });
    const isTyped = Object.values(labels).some((label) => typeof label === "string");
    const longest = isTyped ? LONGEST_HOLD_MS.typed : LONGEST_HOLD_MS.chosen;
    if (!this.#hand.trouble) await Promise.race([stored, sleep(longest)]);
    this.#holding = false;
    ignoreEcho();
    this.showRow();
  }

  #undo() {
    if (this.#holding) return;
    if (this.#form.isBegun) return this.#form.stepBack();
    this.#holding = true;
    const labels = undo(this.#hand);
    this.#holding = false;
    this.showRow();
    // Ticks come back, so that one class of several can be mended.
    const ticked = Object.entries(labels).filter(([name]) => questionNamed(name).task === "multi");
    if (this.#card) this.#form.reset(this.#hand.given(this.#card.id), Object.fromEntries(ticked));
  }

  #showProject() {
    this.#form.update();
    this.showRow({ byItself: true });
  }

  #showCommands() {
    const [card, { field, isBegun }] = [this.#card, this.#form];
    const canAssist = card && !this.#hand.blind.has(card.id);
    const usable = {
      Undo: (isBegun || canUndo()) && !this.#hand.isLockedOut,
      Guess: canAssist,
      Hint: canAssist,
    };
    const shown = {
      Hint: project.questions.some(({ hasHints }) => hasHints),
      Jump: this.#highlights.canJump,
    };
    this.#comment.showKey(field.typesAhead);
    for (const { name, caps, element } of this.#commands) {
      const cap = caps[Number(field.typesAhead)];
      if (element.lastChild?.textContent !== cap) fill(element, name, keycap(cap));
      element.disabled = !(name in usable ? usable[name] : card);
      element.hidden = shown[name] === false;
    }
  }
}

/** The model's guess and the row's hints for the question at hand. They stay hidden until asked for. */
class Assistance {
  #form;
  #card = null;
  #guess = h("p", { class: "guess", role: "status" });
  #hint = h("p", { class: "guess hint", role: "status" });
  elements = [this.#guess, this.#hint];

  constructor(form) {
    this.#form = form;
  }

  reset(card) {
    this.#card = card;
    for (const element of this.elements) fill(element);
  }

  showGuess() {
    const { question, field } = this.#form;
    this.#guess.textContent = "Asking the model…";
    this.#show(this.#guess, post("guesses", { question: question.name, ids: [this.#card.id] }), (guesses) => {
      const [guess] = Object.values(guesses);
      if (!guess) return "Guesses are hidden for a random sample or a second opinion.";
      field.showGuess(guess.label);
      const certainty = "low" in guess ? span(guess, figure) : percent(guess.confidence);
      return ["The model guesses ", h("strong", {}, guessWords(question, guess.label)), ` (${certainty})`];
    });
  }

  showHints() {
    const { question } = this.#form;
    const said = ([source, hint], place) => [
      place > 0 && "; ",
      `${source}: `,
      h("strong", {}, wordsOf(question, hint)),
    ];
    this.#show(this.#hint, get("hints", { question: question.name, id: this.#card.id }), (hints) =>
      hints.length ? hints.map(said) : "This row has no hint.",
    );
  }

  /** A reply that comes after its row has gone is dropped. */
  async #show(element, request, describe) {
    const card = this.#card;
    try {
      const reply = await request;
      if (card === this.#card) fill(element, describe(reply));
    } catch (error) {
      if (card === this.#card) element.textContent = error.message;
    }
  }
}

function reasonFor(hand) {
  if (hand.isLockedOut) return "locked out";
  if (hand.trouble) return "offline";
  if (project.isSetAside) return "set aside";
  if (hand.problem) return "problem";
  if (hand.exhausted) return "exhausted";
  return hand.active ? "choosing" : "paused";
}

/** What stands in the row's place when there is no row. */
function waitingElement(reason, hand) {
  const message = (title, ...rest) => h("div", { class: "card waiting" }, h("h2", {}, title), ...rest);
  switch (reason) {
    case "locked out":
      return message("This link no longer works", muted("Ask the project's owner for a new one."));
    case "offline":
      return message("Waiting for fewlabels", muted("More rows will come when it is back. Nothing is lost."));
    case "set aside":
      return message("No rows for now", muted("The project's owner has set your answers aside."));
    case "problem":
      return message("No rows could be chosen", muted(hand.problem));
    case "exhausted":
      return message(
        "No rows are left",
        muted("Every row is answered, skipped or with someone else."),
        h("a", { class: "button primary", href: "#progress" }, "See the result"),
      );
    case "paused":
      return message(
        "Paused",
        muted("While you were away, your rows were released for others."),
        button({ class: "primary", onclick: () => hand.noteActivity() }, "Continue"),
      );
    default: {
      const [text, bar] = [
        muted("They are the ones that teach the model most."),
        h("progress", { "aria-label": "Progress" }),
      ];
      followEmbedding(text, bar).catch(() => {}); // the banner shows a lost connection
      return message("Choosing rows", text, bar);
    }
  }
}

async function followEmbedding(text, bar) {
  const usual = text.textContent;
  await sleep(300);
  while (bar.isConnected) {
    const { embedded, needed } = await get("preparation");
    if (embedded >= needed) break;
    text.textContent = `Preparing the rows: ${number(embedded)} of the ${number(needed)} that are needed to start.`;
    if (embedded) bar.value = embedded / needed;
    await sleep(500);
  }
  text.textContent = usual;
  bar.removeAttribute("value");
}
