// Remarks on a row. People read them in Review and in the export, and the model never does.

import { button, fill, h, keycap } from "./dom.js";
import { toast } from "./frame.js";
import { project } from "./project.js";
import { timestamp } from "./server.js";

const LONGEST = 10_000;

/** `comments` are pairs of a person and a text. */
export function commentList(comments = []) {
  return comments.map(([person, text]) =>
    h("span", { class: "comment", dir: "auto" }, h("strong", {}, person), " ", text),
  );
}

/** What is typed is saved on Enter, and also when the focus or the row goes. Only Escape drops it. */
export class CommentField {
  #hand;
  #card;
  #comments = [];
  #list = h("span", { class: "comments" });
  #input = h("input", {
    hidden: true,
    maxlength: LONGEST,
    dir: "auto",
    "aria-label": "Comment",
    placeholder: "A remark on this row",
    onkeydown: (event) => this.#handleTyping(event),
    onblur: () => document.hasFocus() && this.#save(),
  });
  #opener = button({ class: "link", onclick: () => this.#show(true) }, "Add a comment", keycap("M"));
  element = h("div", { class: "commenting" }, this.#list, this.#opener, this.#input);

  /** For another row, or for none. New comments are added to `comments`. */
  reset(hand, card, comments = []) {
    this.#save();
    [this.#hand, this.#card, this.#comments] = [hand, card, comments];
    this.element.hidden = !card;
    this.#show(false);
  }

  /** Letters belong to the answer where it is typed. */
  showKey(typesAhead) {
    this.#opener.lastChild.textContent = typesAhead ? "#" : "M";
  }

  /** Whether the key opened the field. */
  handleKey({ key, ctrlKey, metaKey }, { typesAhead }) {
    const opens =
      this.#card && !ctrlKey && !metaKey && (key === "#" || (key.toLowerCase() === "m" && !typesAhead));
    if (opens) this.#show(true);
    return opens;
  }

  #handleTyping(event) {
    event.stopPropagation(); // or its letters would answer the row
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Escape") this.#input.value = "";
    this.#save();
    this.#show(false);
    this.element.dispatchEvent(new Event("done"));
  }

  #save() {
    const [text, card] = [this.#input.value.trim().toWellFormed(), this.#card];
    this.#input.value = "";
    if (!text) return;
    this.#comments.push([project.person, text]);
    fill(this.#list, commentList(this.#comments));
    this.#hand
      .send({ action: "comment", ids: [card.id], text, at: timestamp() })
      .then((reason) => reason && toast(`Your comment on ${card.title} was not saved: ${reason}`));
  }

  #show(isTyping) {
    fill(this.#list, commentList(this.#comments));
    [this.#input.hidden, this.#opener.hidden] = [!isTyping, isTyping];
    if (isTyping) this.#input.focus();
  }
}
