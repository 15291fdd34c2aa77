// The server's time, so that answers from browsers whose clocks differ can be put in order.

const SLOWEST_REPLY_MS = 2000;

let offset = null;
let last = 0;

/** `now` is the server's time in seconds, in the reply to a request that left at `sent`. */
export function setClock(now, sent) {
  if (offset !== null && Date.now() - sent > SLOWEST_REPLY_MS) return;
  offset = 1000 * now - Date.now();
  if (last > 1000 * now + SLOWEST_REPLY_MS) last = 0; // this machine's clock had jumped ahead
}

/** In seconds, and never the same twice. */
export function timestamp() {
  last = Math.max(last + 1, Math.round(Date.now() + offset));
  return last / 1000;
}
