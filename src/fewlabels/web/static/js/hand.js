// This person's rows, and the one loop that sends their actions and brings new rows.

import { setClock } from "./clock.js";
import { Outbox } from "./outbox.js";
import { post } from "./server.js";
import { Signal, sleep } from "./signal.js";
import { tabStore } from "./storage.js";

const ACTIVE_MS = 60_000;
const PATIENCE_MS = 15_000;
const PAUSE_MS = { waiting: 150, trouble: 1000, idle: 2500 };
const MOST_ACTIONS = 100; // in one request
const ANSWERING = ["answer", "grid", "settle", "skip"];

export class Hand {
  changed = new Signal();
  /** Sent with the reason when the server refuses an action that an earlier visit left unsent. */
  refused = new Signal();
  exhausted = false;
  /** Whether more rows are on their way. */
  filling = true;
  /** The ids of the rows that belong to a random sample. */
  measuring = new Set();
  /** Why the server cannot choose rows, if so. */
  problem = null;
  /** The error of the last request, if it failed. */
  trouble = null;
  /** Set by the grid, which needs many more rows. */
  forGrid = false;

  #cards = new Map(); // by id, in the order to be shown
  #undone = tabStore.get("undone", []); // ids that Undo brought back, which come first
  #seen = new Map(); // the cards of rows answered here, for Undo without a connection
  #outbox = new Outbox();
  #activeUntil = 0;
  #wake = () => {};

  constructor() {
    this.#loop();
  }

  get cards() {
    if (this.isLockedOut || this.#undone.some((id) => !this.#cards.has(id))) return [];
    const answered = this.#answeredMeanwhile();
    const ids = new Set([...this.#undone, ...this.#cards.keys()]);
    return [...ids].filter((id) => !answered.has(id)).map((id) => this.#cards.get(id));
  }

  /** The ids of the rows that Undo brought back, and that are not answered again yet. */
  get undone() {
    return this.#undone;
  }

  get unsent() {
    return this.#outbox.entries.length;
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

  /** Resolves once the action is on the server's disk, or with the reason if the server refuses it. */
  send(action) {
    const ids = action.ids ?? [];
    const others = this.#undone.filter((id) => !ids.includes(id));
    this.#undone = action.action === "undo" ? [...ids, ...others] : others;
    tabStore.set("undone", this.#undone);
    for (const id of ids) {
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
      else if (!this.unsent) await Promise.race([woken, sleep(this.#pause())]);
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
    };
    const sent = Date.now();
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
    entries.forEach(({ done }, place) => {
      const refusal = reply.refusals[place];
      if (done) done(refusal);
      else if (refusal) this.refused.send(refusal);
    });
  }

  /** Rows keep their places, so that the one on the screen never changes under a finger. */
  #take({ queue, cards, measuring, exhausted, filling, problem }) {
    const kept = new Set([...queue, ...this.#undone]);
    for (const id of this.#cards.keys()) if (!kept.has(id)) this.#cards.delete(id);
    for (const card of cards) if (kept.has(card.id)) this.#cards.set(card.id, card);
    Object.assign(this, { exhausted, filling, problem, measuring: new Set(measuring) });
  }

  /** The ids whose answers are still in the outbox. */
  #answeredMeanwhile() {
    const answered = new Set();
    for (const { action, ids = [] } of this.#outbox.entries.map((entry) => entry.action)) {
      for (const id of ids) {
        if (ANSWERING.includes(action)) answered.add(id);
        else if (action === "undo") answered.delete(id);
      }
    }
    return answered;
  }
}
