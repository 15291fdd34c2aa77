// The panel for colleagues who work in Excel: a workbook goes out, and its answers come back.

import { fill, h, muted, panel, slowButton } from "./dom.js";
import { dropZone } from "./drop-zone.js";
import { counted } from "./format.js";
import { change } from "./project.js";
import { address } from "./server.js";

const USUAL_ROWS = 30;

/** `message` is a line that says how the last action went. */
export function workbooksPanel(setup, message) {
  const outcome = h("div", { class: "part" });
  const show = (words, ...details) => {
    message.say(words);
    fill(outcome, details);
  };
  const person = h("input", { required: true, autocomplete: "off" });
  const size = h("input", { type: "number", required: true, min: 1, value: USUAL_ROWS });
  const make = async () => {
    if (!person.reportValidity() || !size.reportValidity()) return;
    show("");
    const who = person.value.trim();
    const { name, rows, notes } = await change("make_workbook", { person: who, n: Number(size.value) });
    const said = notes.map((note) => muted(note));
    if (!rows) return show(`There are no rows for ${who}.`, said);
    const link = h("a", { href: address("workbook", { name }), download: name }, `Download ${name}`);
    show(`The workbook has ${counted(rows, "row")}, which are kept for ${who}.`, h("p", {}, link), said);
  };
  const add = async (file, choices = {}) => {
    const again = (words, more) => slowButton(words, () => add(file, { ...choices, ...more }), message.fail);
    const buttons = (...each) => h("p", { class: "buttons" }, each);
    show(`Reading ${file}…`);
    try {
      const { question, answers, summary, notes, changed } = await change("add_answers", { file, choices });
      if (question) return show(question, buttons(answers.map((each) => again(...each))));
      show(
        `${file}: ${summary}.`,
        notes.map((note) => muted(note)),
        changed > 0 && [
          muted("A spreadsheet can change cells too. Store these only if a person changed them."),
          buttons(again(`Store ${counted(changed, "changed label")}`, { take: "changed" })),
        ],
      );
    } catch (error) {
      message.fail(error.message);
      if (error.message.includes(setup.takeAll)) fill(outcome, buttons(again(setup.takeAll, { take: "all" })));
    }
  };
  const words = { title: "Drop answers here", kinds: "A workbook that was filled in, or a corrected export" };
  return panel(
    "Workbooks",
    muted("A colleague who prefers Excel needs no link. Send them a workbook, and drop it here afterwards."),
    h(
      "div",
      { class: "labelled-fields" },
      h("label", {}, "Who fills it in", person),
      h("label", {}, "How many rows", size),
    ),
    h("p", { class: "buttons" }, slowButton("Make a workbook", make, message.fail)),
    dropZone(setup, add, message.fail, words),
    message.element,
    outcome,
  );
}
