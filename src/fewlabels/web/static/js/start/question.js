// One question: whether its answer is one class, several or a number; its classes; and its goal.

import { fill, h, muted, panel } from "../dom.js";
import { GoalFields } from "../goal-fields.js";

const TASKS = [
  { words: "One class", arguments: { multi_label: false, regression: false } },
  { words: "Several classes, or none", arguments: { multi_label: true, regression: false } },
  { words: "A number", arguments: { multi_label: false, regression: true } },
];
const EXAMPLE = "billing: invoices, charges and refunds\nbug: something does not work\nother";

let count = 0;

export class QuestionFields {
  #radios;
  #goal;
  #found = []; // the classes in the file's labels
  #typed = h("textarea", {
    rows: 5,
    "aria-label": "Classes",
    placeholder: EXAMPLE,
    oninput: () => this.#show(),
  });
  #read = h("p", { class: "chips" });
  #repeated = muted();
  #classFields = h(
    "div",
    { class: "part" },
    muted("One class to a line. A description after a colon helps both people and the model."),
    this.#typed,
    this.#read,
    this.#repeated,
  );

  /** The first argument is as `value` gives it. `onTask` is called when the kind of answer changes. */
  constructor({ classes = [], multi_label = false, regression = false, goal }, onTask) {
    const [name, chosen] = [`task-${++count}`, regression ? 2 : Number(multi_label)];
    const onchange = () => {
      this.#show();
      onTask();
    };
    this.#radios = TASKS.map((_, place) =>
      h("input", { type: "radio", name, checked: place === chosen, onchange }),
    );
    this.#goal = new GoalFields(goal);
    const tasks = h(
      "div",
      { class: "choices", role: "radiogroup", "aria-label": "Each row gets" },
      TASKS.map(({ words }, place) => h("label", {}, this.#radios[place], words)),
    );
    this.element = h(
      "div",
      { class: "pair" },
      panel("2. What kind of label does each row get?", tasks, this.#classFields),
      panel("3. When are you done?", this.#goal.element),
    );
    this.addClasses(classes);
  }

  /** As arguments of Project.create, with the classes as pairs of a name and a description. */
  get value() {
    const task = TASKS[this.#radios.findIndex(({ checked }) => checked)].arguments;
    const classes = task.regression ? [] : classesIn(this.#typed.value).classes;
    return { ...task, classes, goal: this.#goal.value };
  }

  reportValidity() {
    return this.#goal.reportValidity();
  }

  allowSeveral() {
    this.#radios[1].checked = true;
  }

  /** `more` are pairs of a name and a description. */
  addClasses(more) {
    const all = [...classesIn(this.#typed.value).classes, ...more];
    this.#typed.value = all.map((pair) => `${pair.filter(Boolean).join(": ")}\n`).join("");
    this.#show();
  }

  setFoundClasses(names) {
    this.#found = names;
    this.#show();
  }

  #show() {
    const { classes, regression } = this.value;
    this.#classFields.hidden = regression;
    fill(
      this.#read,
      classes.map(([name, title]) => h("span", { class: "chip", dir: "auto", title }, name)),
    );
    const { repeats } = classesIn(this.#typed.value);
    fill(
      this.#repeated,
      repeats.map(([again, first]) => `“${again}” counts as “${first}”. `),
    );
    this.#goal.setClasses(
      regression ? null : [...new Set([...classes.map(([name]) => name), ...this.#found])],
    );
  }
}

/** Names that differ only in letter case or spacing are one class. `repeats` pairs each with its first form. */
function classesIn(text) {
  const [classes, repeats] = [new Map(), []];
  for (const entry of entriesIn(text).filter((each) => each.trim())) {
    const [name, ...rest] = entry.split(/:(?:\s|$)/).map((part) => part.trim());
    const key = name.normalize("NFKC").toLowerCase().replace(/\s+/g, " ");
    const [first = name, description] = classes.get(key) ?? [];
    if (classes.has(key)) repeats.push([name, first]);
    classes.set(key, [first, description || rest.join(": ")]);
  }
  return { classes: [...classes.values()], repeats };
}

/** One to a line. A line may also hold several: "cat, dog" if it is the only one, or "spam: adverts, ham: normal". */
function entriesIn(text) {
  if (!/\n|:\s/.test(text.trim())) return text.split(/[,;]/);
  return text.split("\n").flatMap((line) => line.split(/(?<=:\s.*)[,;](?=[^,;:]+:\s)/));
}
