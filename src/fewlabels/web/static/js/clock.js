// The server's time, so that answers from browsers whose clocks differ can be put in order.

const SLOWEST_REPLY_MS = 2000;

let offset = null;
let last = 0;

/** `now` is the server's time in seconds, in the reply to a request that left at `sent`. */
export function setClock(now, sent) {
  if (offset === null || Date.now() - sent < SLOWEST_REPLY_MS) offset = 1000 * now - Date.now();
}

/** In seconds, and never the same twice. */
export function timestamp() {
  last = Math.max(last + 1, Math.round(Date.now() + offset));
  return last / 1000;
}
