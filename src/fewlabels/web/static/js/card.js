// One row: its pictures, its texts set for reading, and its other fields.

import { h, muted, sleep } from "./dom.js";
import { address, download } from "./server.js";

const LONGEST_HEADING = 140;
const SMALL = { small: 1 };
const RETRY_MS = 1000;

export function cardElement(card) {
  const isBare = !card.images.length && !card.texts.length && !card.fields.length;
  return h(
    "article",
    { class: "card", "aria-label": card.title, "data-row": card.id },
    card.images.length > 0 &&
      h(
        "div",
        { class: "pictures" },
        card.images.map((image) => figure(card, image)),
      ),
    card.texts.map((text, place) => passage(card, text, place)),
    card.fields.length > 0 && h("dl", { class: "fields" }, card.fields.map(field)),
    isBare && muted(`${card.title} has nothing to show.`),
  );
}

/** A line or two, for a list. */
export function cardPreview(card) {
  const words = card.texts.length
    ? card.texts
        .map(([name, text]) => text || card.chats[name].map((each) => each.join(": ")).join(" "))
        .join(" — ")
    : card.fields.map(([name, cell]) => `${name}: ${cell}`).join("  ·  ");
  return h(
    "span",
    { class: "preview" },
    card.images.slice(0, 1).map((image) => picture(card, image, SMALL)),
    words && h("span", { dir: "auto" }, words),
  );
}

/** So that they are in the browser's cache when their row comes up. */
export function fetchPictures(card) {
  for (const [column] of card.images) new Image().src = address("image", { id: card.id, column });
}

/** Whether the element has a picture that is still on its way. Nobody can have judged it yet. */
export const awaitsPictures = (element) => Boolean(element.querySelector('img[data-state="loading"]'));

/**
 * Its `data-state` is "loading" until it is "shown" or known to be "broken". After a lost connection it
 * tries again. Each attempt ends with a `picture` event.
 */
function picture(card, [column, file], size) {
  const query = { id: card.id, column, ...size };
  const announce = (state) => {
    image.dataset.state = state;
    image.dispatchEvent(new Event("picture", { bubbles: true }));
  };
  let failures = 0; // with a connection
  const onerror = async () => {
    // An image's error does not say what went wrong, so the server is asked.
    const status = await download("image", query).then(
      () => 200,
      (error) => error.status,
    );
    if (status && ++failures > 1) return announce("broken");
    if (!status) {
      announce("loading");
      await sleep(RETRY_MS);
    }
    if (image.isConnected) image.src = address("image", query);
  };
  const onload = () => announce("shown");
  const image = h("img", {
    src: address("image", query),
    alt: file,
    "data-state": "loading",
    onload,
    onerror,
  });
  return image;
}

function figure(card, image) {
  const [, file] = image;
  const captions = {
    shown: file === card.title ? "" : file,
    loading: `${file} will be shown when the connection is back.`,
    broken: `${file} cannot be shown: it may be missing or damaged.`,
  };
  const caption = h("figcaption", {}, captions.shown);
  const onpicture = ({ target }) => (caption.textContent = captions[target.dataset.state]);
  return h("figure", { onpicture }, picture(card, image), caption);
}

function passage(card, [name, text], place) {
  const turns = Object.hasOwn(card.chats, name) && card.chats[name];
  const hasOthers = card.texts.length > 1;
  const isHeading = hasOthers && place === 0 && !turns && text.length <= LONGEST_HEADING;
  return h(
    "section",
    { class: isHeading ? "passage heading" : "passage" },
    hasOthers && h("h3", {}, name),
    turns ? h("ul", { class: "chat" }, turns.map(turn)) : h("p", { dir: "auto", "data-column": name }, text),
  );
}

function turn([speaker, words]) {
  const attributes = { class: ["user", "human"].includes(speaker) && "asking" };
  return h("li", attributes, h("h3", {}, speaker), h("p", { dir: "auto" }, words));
}

function field([name, cell]) {
  const value = cell.trim() ? h("dd", { dir: "auto" }, cell) : h("dd", { class: "muted" }, "—");
  return h("div", {}, h("dt", {}, name), value);
}
