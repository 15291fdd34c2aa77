// Declaring questions: whether an answer is one class, several or a number; the classes; and the goal.

import { button, fill, h, muted, panel } from "./dom.js";
import { GoalFields } from "./goal-fields.js";

const TASKS = [
  { words: "One class", arguments: { multi_label: false, regression: false } },
  { words: "Several classes, or none", arguments: { multi_label: true, regression: false } },
  { words: "A number", arguments: { multi_label: false, regression: true } },
];
const EXAMPLE = "billing: invoices, charges and refunds\nbug: something does not work\nother";

let count = 0;

export class QuestionFields {
  #rest; // settings that have no field
  #onChange;
  #name = h("input", { required: true, dir: "auto", placeholder: "Such as topic" });
  #heading = h("div", { class: "labelled-fields" });
  #titles;
  #menus = {}; // by setting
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
    muted(
      "One class to a line. A description after a colon helps both people and the model. ",
      "If you have no list yet, leave this empty, and make your classes from themes.",
    ),
    this.#typed,
    this.#read,
    this.#repeated,
  );

  /** The first argument is as `value` gives it. `onChange` is called when the file must be read again. */
  constructor({ name = "", classes = [], multi_label = false, regression = false, goal, ...rest }, onChange) {
    const [group, chosen] = [`task-${++count}`, regression ? 2 : Number(multi_label)];
    const onchange = () => {
      this.#show();
      onChange();
    };
    [this.#rest, this.#onChange, this.#name.value] = [rest, onChange, name];
    this.#radios = TASKS.map((_, place) =>
      h("input", { type: "radio", name: group, checked: place === chosen, onchange }),
    );
    this.#goal = new GoalFields(goal);
    const tasks = h(
      "div",
      { class: "choices", role: "radiogroup", "aria-label": "Each row gets" },
      TASKS.map(({ words }, place) => h("label", {}, this.#radios[place], words)),
    );
    const panels = [
      panel("2. What kind of label does each row get?", this.#heading, tasks, this.#classFields),
      panel("3. When are you done?", this.#goal.element),
    ];
    this.#titles = panels.map(({ firstChild }) => firstChild);
    this.element = h("div", { class: "pair" }, panels);
    this.#name.addEventListener("change", onChange);
    this.addClasses(classes);
  }

  /** As arguments of Project.add_question, with the classes as pairs of a name and a description. */
  get value() {
    const task = TASKS[this.#radios.findIndex(({ checked }) => checked)].arguments;
    const classes = task.regression ? [] : classesIn(this.#typed.value).classes;
    const named = this.#heading.firstChild && { ...this.#rest, name: this.#name.value.trim() };
    return { ...named, ...task, classes, goal: this.#goal.value };
  }

  /** The declared classes and those in the file, or null where the answers are numbers. */
  get classNames() {
    const { classes, regression } = this.value;
    return regression ? null : [...new Set([...classes.map(([name]) => name), ...this.#found])];
  }

  /**
   * Makes it one of several questions, which has a name and perhaps a condition and columns of its own.
   * `earlier` are pairs of a question's name and its classes' names.
   */
  showAmongOthers({ title, earlier, columns, onRemove }) {
    const conditions = earlier.flatMap(([name, classes]) =>
      (classes ?? []).map((each) => [{ [name]: each }, `Only if ${name} is ${each}`]),
    );
    const names = columns.map((name) => [name, name]);
    const fields = [
      this.#menu("only_if", "Ask it", [[undefined, "Always"], ...conditions]),
      this.#menu("label_column", "Labels so far", [[undefined, "Automatic"], ...names]),
      this.#menu("hint_column", "Hints", [[undefined, "None"], ...names]),
    ];
    if (!this.#heading.firstChild) fill(this.#heading, h("label", {}, "Name", this.#name), fields);
    fill(this.#titles[0], title, onRemove && button({ class: "link", onclick: onRemove }, "Remove"));
    fill(this.#titles[1], "When is this question done?");
  }

  /** Its condition follows a question that is renamed. */
  renameCondition(before, now) {
    const { [before]: classes, ...others } = this.#rest.only_if ?? {};
    if (classes) this.#rest.only_if = { ...others, [now]: classes };
  }

  reportValidity() {
    return (!this.#heading.firstChild || this.#name.reportValidity()) && this.#goal.reportValidity();
  }

  /** A setting that is none of the choices, as from a file of questions, stays on offer. */
  #menu(setting, words, choices) {
    const chosen = JSON.stringify(this.#rest[setting]);
    if (!choices.some(([value]) => JSON.stringify(value) === chosen))
      choices.push([this.#rest[setting], chosen]);
    const menu = (this.#menus[setting] ??= h("select"));
    menu.onchange = () => {
      this.#rest[setting] = choices[menu.selectedIndex][0];
      this.#onChange();
    };
    fill(
      menu,
      choices.map(([value, text]) => h("option", { selected: JSON.stringify(value) === chosen }, text)),
    );
    return menu.parentNode ?? h("label", {}, words, menu);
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
    this.#goal.setClasses(this.classNames);
  }
}

/** The start screen's questions. While there is one, it has no name, and its columns are chosen by their roles. */
export class QuestionList {
  #all = [];
  #columns = [];
  #names = new Map(); // each question's, when they were last shown
  #onChange;
  #list = h("div", { class: "start" });

  /** `choices` are arguments of Project.create. `onAdd` gives the columns of what becomes the first of several. */
  constructor({ questions, ...only }, { onChange, onAdd }) {
    this.#onChange = () => {
      this.#show();
      onChange();
    };
    const onclick = () => {
      document.activeElement.blur(); // so that what was being typed is taken in first
      if (!this.isSeveral) this.#all = [this.#fields({ ...this.#all[0].value, ...onAdd(), name: "label" })];
      this.#all.push(this.#fields({ name: `question ${this.#all.length + 1}` }));
      this.#onChange();
      this.#list.lastChild.querySelector("input").select();
    };
    const { classes, multi_label, regression, goal } = only;
    this.#all = (questions ?? [{ classes, multi_label, regression, goal }]).map((each) => this.#fields(each));
    const add = button({ class: "link", onclick }, "Ask one more question about each row");
    this.element = h(
      "div",
      { class: "start", onchange: ({ target }) => target.matches("textarea") && this.#show() },
      this.#list,
      h("p", {}, add),
    );
    this.isSeveral = Boolean(questions);
    this.#show();
  }

  get first() {
    return this.#all[0];
  }

  /** As arguments of Project.create, with the questions as a list. */
  get value() {
    return this.isSeveral ? { questions: this.#all.map(({ value }) => value) } : this.first.value;
  }

  reportValidity() {
    return this.#all.every((each) => each.reportValidity());
  }

  /** `classes` has, for each question, those in the file's labels. */
  follow({ columns = [], classes = [] }) {
    this.#all.forEach((each, place) => each.setFoundClasses(classes[place] ?? []));
    const names = columns.map(({ name }) => name);
    if (String(names) === String(this.#columns)) return;
    this.#columns = names;
    this.#show();
  }

  #fields(value) {
    return new QuestionFields(value, this.#onChange);
  }

  #show() {
    this.isSeveral ||= this.#all.length > 1;
    const elements = this.#all.map(({ element }) => element);
    for (const element of [...this.#list.children]) if (!elements.includes(element)) element.remove();
    this.#list.append(...elements.filter((element) => element.parentNode !== this.#list));
    if (!this.isSeveral) return;
    for (const [renamed, before] of this.#names) {
      for (const each of this.#all) each.renameCondition(before, renamed.value.name);
    }
    this.#all.forEach((each, place) => {
      const onRemove = () => {
        this.#all.splice(place, 1);
        this.#onChange();
      };
      const earlier = this.#all.slice(0, place).map(({ value, classNames }) => [value.name, classNames]);
      each.showAmongOthers({
        title: `Question ${place + 1}`,
        earlier,
        columns: this.#columns,
        onRemove: this.#all.length > 1 && onRemove,
      });
    });
    this.#names = new Map(this.#all.map((each) => [each, each.value.name]));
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
