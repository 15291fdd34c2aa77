// What an answer is: one class, several, or a number; and the classes.

import { fill, h, muted } from "../dom.js";

const TASKS = [
  { words: "One class", arguments: { multi_label: false, regression: false } },
  { words: "Several classes, or none", arguments: { multi_label: true, regression: false } },
  { words: "A number", arguments: { multi_label: false, regression: true } },
];
const EXAMPLE = "billing: invoices, charges and refunds\nbug: something does not work\nother";

export class AnswerFields {
  #task;
  #typed = h("textarea", { rows: 5, "aria-label": "Classes", placeholder: EXAMPLE });
  #read = h("p", { class: "chips" });
  #classFields = h(
    "div",
    { class: "part" },
    muted("One class to a line. A description after a colon helps both people and the model."),
    this.#typed,
    this.#read,
  );

  /** `choices` are the arguments of Project.create to start with. */
  constructor({ classes = [], multi_label = false, regression = false }, { onTask, onClasses }) {
    this.#task = TASKS[regression ? 2 : Number(multi_label)];
    this.#typed.value = classes.map((pair) => pair.filter(Boolean).join(": ")).join("\n");
    this.#typed.addEventListener("input", () => {
      this.#show();
      onClasses();
    });
    const radio = (task) => {
      const onchange = () => {
        this.#task = task;
        this.#show();
        onTask();
      };
      const input = h("input", { type: "radio", name: "task", checked: task === this.#task, onchange });
      return h("label", {}, input, task.words);
    };
    const tasks = h(
      "div",
      { class: "choices", role: "radiogroup", "aria-label": "Each row gets" },
      TASKS.map(radio),
    );
    this.element = h("div", { class: "part" }, tasks, this.#classFields);
    this.#show();
  }

  /** As arguments of Project.create, with the classes as pairs of a name and a description. */
  get value() {
    const { regression } = this.#task.arguments;
    return { ...this.#task.arguments, classes: regression ? [] : classesIn(this.#typed.value) };
  }

  allowSeveral() {
    this.#task = TASKS[1];
    this.element.querySelectorAll("[type=radio]")[1].checked = true;
  }

  #show() {
    const { classes, regression } = this.value;
    this.#classFields.hidden = regression;
    fill(
      this.#read,
      classes.map(([name]) => h("span", { class: "chip", dir: "auto" }, name)),
    );
  }
}

/** A single line such as "cat, dog" is a list too. */
function classesIn(text) {
  const isList = !/\n|:\s/.test(text.trim());
  const lines = text.split(isList ? "," : "\n").filter((line) => line.trim());
  return lines.map((line) => {
    const [name, ...description] = line.split(/:(?:\s|$)/);
    return [name.trim(), description.join(": ").trim()];
  });
}
