// This person's rows, and the one loop that sends their actions and brings new rows.

import { Signal, sleep } from "./dom.js";
import { browserStore, openQuestions, project, questionNamed, tabStore } from "./project.js";
import { post, setClock, timestamp } from "./server.js";

const ACTIVE_MS = 60_000;
const PATIENCE_MS = 15_000;
const PAUSE_MS = { waiting: 150, trouble: 1000, idle: 2500 };
const MOST_ACTIONS = 100; // in one request
const ANSWERING = ["answer", "grid", "settle", "skip", "undo"];

export class Hand {
  changed = new Signal();
  /** Sent with the action and the reason when the server refuses one that an earlier visit left unsent. */
  refused = new Signal();
  exhausted = false;
  /** Whether more rows are on their way. */
  filling = true;
  /** The ids of the rows that belong to a random sample. */
  measuring = new Set();
  /** The ids of those rows and of second opinions. They show no guess, hint or highlight. */
  blind = new Set();
  /** Why the server cannot choose rows, if so. */
  problem = null;
  /** The error of the last request, if it failed. */
  trouble = null;
  /** Set by the grid, which needs many more rows. */
  forGrid = false;

  #cards = new Map(); // by id, in the order to be shown
  #undone = tabStore.get("undone", []); // ids that Undo brought back, which come first
  #seen = new Map(); // the cards of rows answered here, for Undo without a connection
  #settled = new Map(); // by id, the questions that a row is not asked for
  #refusals = new Map(tabStore.get("refusals", [])); // by id, until the row is answered again
  #outbox = new Outbox();
  #onSampleFirst = null;
  #activeUntil = 0;
  #wake = () => {};

  constructor() {
    this.#loop();
  }

  get cards() {
    if (this.isLockedOut || this.#undone.some((id) => !this.#cards.has(id))) return [];
    const ids = new Set([...this.#undone, ...this.#cards.keys()]);
    return [...ids].filter((id) => openQuestions(this.given(id)).length).map((id) => this.#cards.get(id));
  }

  /** The questions that this row is no longer asked for: true by the server's word, or a label in the outbox. */
  given(id) {
    const given = Object.fromEntries((this.#settled.get(id) ?? []).map((name) => [name, true]));
    for (const { action } of this.#outbox.entries) {
      if (!ANSWERING.includes(action.action) || !action.ids.includes(id)) continue;
      for (const [name, label] of Object.entries(labelsOf(action))) {
        if (action.action === "undo") delete given[name];
        else given[name] = label;
      }
    }
    return given;
  }

  /** The `labels` that the server last refused for this row, and its `reason`. */
  refusal(id) {
    const refusal = this.#refusals.get(id);
    return refusal && { ...refusal, labels: labelsOf(refusal) };
  }

  /** The ids of the rows that Undo brought back, and that are not answered again yet. */
  get undone() {
    return this.#undone;
  }

  get isSaved() {
    return !this.#outbox.entries.length;
  }

  /** How many answers are not on disk yet. A page of the grid has one for each row. */
  get unsent() {
    return this.#outbox.entries.reduce((sum, { action }) => sum + (action.ids?.length ?? 0), 0);
  }

  /** Whether the server no longer knows this link. */
  get isLockedOut() {
    return this.trouble?.status === 403;
  }

  /** A page that is only open is dealt no rows. One with someone at it is. */
  get active() {
    return Date.now() < this.#activeUntil;
  }

  noteActivity() {
    const wasActive = this.active;
    this.#activeUntil = Date.now() + ACTIVE_MS;
    if (!wasActive) this.#wake();
  }

  /** Ask for the rows now, since something has changed them. */
  refresh() {
    this.filling = true;
    this.#wake();
  }

  /** Resolves once the rows are fetched anew, with those of a random sample in front. */
  putSampleFirst() {
    this.refresh();
    return new Promise((resolve) => (this.#onSampleFirst = resolve));
  }

  /** Resolves once the action is on the server's disk, or with the reason if the server refuses it. */
  send(action) {
    const ids = ANSWERING.includes(action.action) ? action.ids : [];
    const others = this.#undone.filter((id) => !ids.includes(id));
    this.#undone = action.action === "undo" ? [...ids, ...others] : others;
    tabStore.set("undone", this.#undone);
    for (const id of ids) {
      this.#refusals.delete(id);
      const card = this.#cards.get(id) ?? this.#seen.get(id);
      if (card) (action.action === "undo" ? this.#cards : this.#seen).set(id, card);
    }
    return new Promise((done) => {
      this.#outbox.add(action, done);
      this.changed.send();
      this.#wake();
    });
  }

  async #loop() {
    for (;;) {
      const woken = new Promise((resolve) => (this.#wake = resolve));
      await this.#exchange(this.#outbox.entries.slice(0, MOST_ACTIONS));
      this.changed.send();
      if (this.trouble) await sleep(PAUSE_MS.trouble);
      else if (this.isSaved) await Promise.race([woken, sleep(this.#pause())]);
    }
  }

  #pause() {
    const isShort = this.forGrid || this.#cards.size < 2;
    return this.filling && isShort && !this.problem ? PAUSE_MS.waiting : PAUSE_MS.idle;
  }

  async #exchange(entries) {
    const request = {
      actions: entries.map(({ action }) => action),
      active: this.active,
      grid: this.forGrid,
      have: [...this.#cards.keys()],
      undone: this.#undone,
      whole: Boolean(this.#onSampleFirst),
    };
    const [sent, onSampleFirst] = [Date.now(), this.#onSampleFirst];
    let reply;
    try {
      reply = await post("turn", request, AbortSignal.timeout(PATIENCE_MS));
    } catch (error) {
      this.trouble = error;
      return;
    }
    this.trouble = null;
    setClock(reply.now, sent);
    this.#outbox.removeFirst(entries.length);
    this.#take(reply);
    this.filling ||= request.grid !== this.forGrid;
    if (onSampleFirst) {
      const rank = ([id]) => Number(!this.measuring.has(id));
      this.#cards = new Map([...this.#cards].sort((a, b) => rank(a) - rank(b)));
      this.#onSampleFirst = null;
      onSampleFirst();
    }
    entries.forEach(({ action, done }, place) => {
      const reason = reply.refusals[place];
      if (reason && action.action === "answer")
        this.#refusals.set(action.ids[0], { labels: labelsOf(action), reason });
      if (done) done(reason);
      else if (reason) this.refused.send({ action, reason });
    });
    tabStore.set("refusals", [...this.#refusals]);
  }

  /** Rows keep their places, so that the one on the screen never changes under a finger. */
  #take({ queue, cards, settled, measuring, secondOpinions, exhausted, filling, problem }) {
    const kept = new Set([...queue, ...this.#undone]);
    for (const id of this.#cards.keys()) if (!kept.has(id)) this.#cards.delete(id);
    for (const card of cards) if (kept.has(card.id)) this.#cards.set(card.id, card);
    for (const [id, names] of Object.entries(settled)) this.#settled.set(id, names);
    Object.assign(this, { exhausted, filling, problem, measuring: new Set(measuring) });
    this.blind = new Set([...measuring, ...secondOpinions]);
  }
}

/** By question. An action has `labels` for several, or the `label` of one `question`, or else skips all. */
export function labelsOf({ labels, label, question = project.questions[0].name }) {
  // The only question may have been given a name since the action was stored.
  const today = ([name, label]) => [(questionNamed(name) ?? project.questions[0]).name, label];
  return labels || label
    ? Object.fromEntries(Object.entries(labels ?? { [question]: label }).map(today))
    : Object.fromEntries(project.questions.map(({ name }) => [name, null]));
}

/** Actions that the server has not yet acknowledged, in order. They outlast a reload and a closed browser. */
class Outbox {
  /** Each action is stored under a name of its own, so that two tabs never overwrite each other's. */
  entries = browserStore
    .namesStartingWith("unsent:")
    .sort()
    .map((name) => ({ name, action: browserStore.get(name) }))
    .filter(({ action }) => action);

  add(action, done) {
    const name = `unsent:${timestamp().toFixed(3)}:${Math.random()}`;
    this.entries.push({ name, action, done });
    browserStore.set(name, action);
  }

  removeFirst(count) {
    for (const { name } of this.entries.splice(0, count)) browserStore.remove(name);
  }
}
