// One gesture does one thing. A second click or a held Enter would land on a row that nobody has seen.

const DOUBLE_MS = 350;
const NEAR_PIXELS = 24;

export function ignoreRepeats() {
  let last = { timeStamp: -Infinity };
  const onClick = (event) => {
    if (event.detail === 0) return; // from the keyboard
    // Browsers count a mouse's clicks, but not always a finger's taps.
    const isNear = Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) < NEAR_PIXELS;
    const isRepeat = event.detail > 1 || (isNear && event.timeStamp - last.timeStamp < DOUBLE_MS);
    if (!isRepeat) last = event;
    else if (event.target.closest("button")) swallow(event);
  };
  const onKey = (event) => {
    if (event.repeat && event.key === "Enter" && !event.target.matches("textarea")) swallow(event);
  };
  addEventListener("click", onClick, { capture: true });
  addEventListener("keydown", onKey, { capture: true });
}

function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}
