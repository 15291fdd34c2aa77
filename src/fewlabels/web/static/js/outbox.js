// Actions that the server has not yet acknowledged, in order. They outlast a reload and a closed browser.

import { timestamp } from "./clock.js";
import { browserStore } from "./storage.js";

export class Outbox {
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
