// The browser's storage, for this person in this project. Where it is full or forbidden, memory has to do.

import { project } from "./project.js";

class Store {
  #storage;

  constructor(storage) {
    this.#storage = storage;
  }

  get(name, otherwise) {
    return this.#use((storage) => JSON.parse(storage.getItem(prefix() + name))) ?? otherwise;
  }

  set(name, value) {
    this.#use((storage) => storage.setItem(prefix() + name, JSON.stringify(value)));
  }

  remove(name) {
    this.#use((storage) => storage.removeItem(prefix() + name));
  }

  namesStartingWith(start) {
    const keys = this.#use(Object.keys) ?? [];
    return keys.filter((key) => key.startsWith(prefix() + start)).map((key) => key.slice(prefix().length));
  }

  #use(work) {
    try {
      return work(this.#storage());
    } catch {
      return null;
    }
  }
}

const prefix = () => `fewlabels:${project.seat}:`;

/** Shared by all tabs, and kept when the browser closes. */
export const browserStore = new Store(() => localStorage);
/** This tab's own, and kept over a reload. */
export const tabStore = new Store(() => sessionStorage);
