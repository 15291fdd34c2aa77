// Running a team: the guidelines beside the row and their editor, and the owner's table of who is how good.

import { h, muted, panel, slowButton, table } from "./dom.js";
import { number, percent, span } from "./format.js";
import { toast } from "./frame.js";
import { browserStore, change, project, projectChanged } from "./project.js";

const CONFUSIONS_SHOWN = 2;

/** They start open, and open again when they change. */
export function guidelinesElement(until) {
  const text = h("p", { dir: "auto", tabindex: 0 });
  const ontoggle = () => browserStore.set("read guidelines", element.open ? null : project.guidelines);
  // Like the buttons, it takes no focus from a click, so that the keys go on answering.
  const summary = h("summary", { onmousedown: (event) => event.preventDefault() }, "Guidelines");
  const element = h("details", { class: "guidelines", ontoggle }, summary, text);
  const show = () => {
    element.hidden = !project.guidelines;
    if (text.textContent === project.guidelines) return;
    text.textContent = project.guidelines;
    element.open = browserStore.get("read guidelines") !== project.guidelines;
  };
  projectChanged.listen(show, until);
  show();
  return element;
}

export function guidelinesPanel() {
  const text = h("textarea", { rows: 5, dir: "auto", "aria-label": "Guidelines" }, project.guidelines);
  const save = async () => {
    await change("set_guidelines", { text: text.value });
    toast("The guidelines are saved.");
  };
  return panel(
    "Guidelines",
    muted("Say how to label. This shows with every row, in batch workbooks and in an LLM's prompt."),
    text,
    h("p", { class: "buttons" }, slowButton("Save the guidelines", save, toast)),
  );
}

/** `people` are the reply of `annotators`. `onChange` is called once somebody is set aside or counts again. */
export function annotatorTable(people, onChange) {
  const toggle = ({ person, set_aside: isAside }) => {
    const work = async () => {
      await change("set_aside", { person, aside: !isAside });
      toast(`The answers of ${person} ${isAside ? "count again" : "no longer count. They are kept"}.`);
      await onChange();
    };
    const label = isAside ? `Count ${person} again` : `Set ${person} aside`;
    return slowButton(isAside ? "Count again" : "Set aside", work, toast, { class: "link", "aria-label": label });
  };
  const row = (each) => [
    each.set_aside ? `${each.person} (set aside)` : each.person,
    number(each.answers),
    [percent(each.accuracy), " ", h("span", { class: "muted" }, `(${span(each, percent)})`)],
    each.confusions.slice(0, CONFUSIONS_SHOWN).join("; "),
    toggle(each),
  ];
  const heads = ["", "Answers", "Right", "Usual confusions", ""];
  return [
    h("div", { class: "annotators" }, table(heads, people.map(row))),
    muted("These are estimates, with 90% intervals. Only you can see them."),
  ];
}
