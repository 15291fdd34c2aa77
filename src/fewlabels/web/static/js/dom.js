// Building elements, and telling them of changes. Text only ever becomes a text node, so no cell can turn into markup.

export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replace an element's children. Lists are flattened, and null, undefined and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isGiven));
  return element;
}

/** A button that a click does not focus, so that Enter and typing keep their meaning afterwards. */
export function button(attributes, ...children) {
  const onmousedown = (event) => event.preventDefault();
  return h("button", { type: "button", onmousedown, ...attributes }, ...children);
}

/** A button that shows that it is at work, and passes the reason to `onFailure` if the work fails. */
export function slowButton(text, work, onFailure, attributes) {
  const onclick = async () => {
    if (element.hasAttribute("aria-busy")) return;
    element.setAttribute("aria-busy", "true");
    await work().catch((error) => onFailure(error.message));
    element.removeAttribute("aria-busy");
  };
  const element = button({ onclick, ...attributes }, text);
  return element;
}

/** `options` are pairs of a value and its words. */
export function select(attributes, options, chosen) {
  const option = ([value, text]) => h("option", { value: String(value), selected: value === chosen }, text);
  return h("select", attributes, options.map(option));
}

export const muted = (...text) => h("p", { class: "muted" }, ...text);

export const panel = (title, ...rest) => h("section", { class: "panel" }, h("h2", {}, title), ...rest);

/** Each of the `rows` is a list of cells, of which the first names the row. */
export function table(heads, rows) {
  const line = ([name, ...cells]) =>
    h(
      "tr",
      {},
      h("th", { scope: "row", dir: "auto" }, name),
      cells.map((cell) => h("td", {}, cell)),
    );
  const head = (text) => h("th", { scope: "col" }, text);
  const body = h("tbody", {}, rows.map(line));
  return h("table", { class: "figures" }, h("thead", {}, h("tr", {}, heads.map(head))), body);
}

export function keycap(key) {
  return h("kbd", { "aria-hidden": "true" }, key);
}

export const isDialogOpen = () => Boolean(document.querySelector("dialog[open]"));

/** A dialog that removes itself when it closes, whereupon the browser gives the focus back. */
export function openDialog(title, attributes, ...children) {
  const close = button({ class: "quiet", onclick: () => dialog.close() }, "Close", keycap("Esc"));
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove(), ...attributes },
    h("header", {}, h("h2", {}, title), close),
    ...children,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (isGiven(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

function isGiven(value) {
  return value !== null && value !== undefined && value !== false;
}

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
