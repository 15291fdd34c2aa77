// One gesture does one thing. A second click or key press would land on a row that nobody has seen.

const DOUBLE_MS = 350;
const NEAR_PIXELS = 24;
const ECHO_MS = 300; // nobody has read a row sooner

let lastKey = null;
let echoUntil = 0;

export function ignoreRepeats() {
  let last = { timeStamp: -Infinity };
  const onClick = (event) => {
    if (event.detail === 0) return; // from the keyboard
    const button = event.target.closest("button");
    // Browsers count a mouse's clicks, but not always a finger's taps. They also count deliberate clicks
    // half a second apart, which people give to a button such as Undo.
    const isNear = Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) < NEAR_PIXELS;
    const isCounted = event.detail > 1 && !button?.hasAttribute("data-repeats");
    if (!isCounted && !(isNear && event.timeStamp - last.timeStamp < DOUBLE_MS)) last = event;
    else if (button) swallow(event);
  };
  const onKey = (event) => {
    const isHeld = event.repeat && event.key === "Enter" && !event.target.matches("textarea");
    if (isHeld || (event.key === lastKey && event.timeStamp < echoUntil)) return swallow(event);
    [lastKey, echoUntil] = [event.key, 0];
  };
  addEventListener("click", onClick, { capture: true });
  addEventListener("keydown", onKey, { capture: true });
}

/** The screen has moved on, so the key that moved it is ignored for a moment. With `only`, just that key. */
export function ignoreEcho(only = lastKey) {
  if (only === lastKey) echoUntil = performance.now() + ECHO_MS;
}

function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}
