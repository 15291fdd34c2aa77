// Giving a number as the answer. The server reads it, so that one rule holds here and in files.

import { button, h, keycap } from "./dom.js";

export class NumberField {
  #onLabel;
  #input = h("input", {
    type: "text",
    "aria-label": "Number",
    placeholder: "Such as 3.5",
    autocomplete: "off",
    enterkeyhint: "done",
    oninput: () => this.showRefusal(""),
  });
  #error = h("p", { class: "message error", role: "alert" });
  prompt = "Type a number";
  typesAhead = true;
  element = h(
    "div",
    { class: "picker number" },
    this.#input,
    button({ class: "primary confirm", onclick: () => this.#save() }, "Save", keycap("Enter")),
    this.#error,
  );

  /** `onLabel` gets the number as it was typed. */
  constructor(onLabel) {
    this.#onLabel = onLabel;
  }

  get isTyping() {
    return this.#input.value !== "";
  }

  update() {}

  showGuess() {}

  /** For a new row, with the label that it has. */
  reset(label = "") {
    this.#input.value = label.replace(/\.0$/, "");
    this.showRefusal("");
  }

  showRefusal(reason) {
    this.#error.textContent = reason;
    this.#input.setAttribute("aria-invalid", Boolean(reason));
  }

  focus() {
    this.#input.focus({ preventScroll: true });
    this.#input.select();
  }

  /** Whether the key was for the field. */
  handleKey({ key, target }) {
    if (/^\S$/u.test(key) && target !== this.#input) this.#input.focus();
    if (key !== "Enter" || target.closest("a, button")) return false;
    this.#save();
    return true;
  }

  #save() {
    const typed = this.#input.value.trim().toWellFormed();
    if (/\p{Nd}/u.test(typed)) this.#onLabel(typed);
    else this.showRefusal("Type a number, such as 3.5.");
  }
}
