// Telling the views that something changed.

export class Signal {
  #target = new EventTarget();

  /** Until `until`, an AbortSignal, is aborted. */
  listen(listener, until) {
    this.#target.addEventListener("change", (event) => listener(event.detail), { signal: until });
  }

  send(detail) {
    this.#target.dispatchEvent(new CustomEvent("change", { detail }));
  }
}

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
