// How the file is read: its first rows with a menu of roles over each column, and options that few files need.

import { h, select } from "../dom.js";

const ROLES = {
  text: "Text",
  number: "Number",
  category: "Category",
  date: "Date",
  picture: "Picture",
  id: "Row id",
  weight: "Survey weights",
  label: "Labels so far",
  answers: "One person's answers",
  person: "Who answered this line",
  hint: "Hints, such as an LLM's",
  confidence: "The hints' confidence",
  "left out": "Left out",
};
// With several questions, each has its own menus for these.
const OF_A_QUESTION = ["label", "answers", "hint", "confidence"];
// The arguments of Project.create that name one column.
const ONE = { id: "id_column", label: "label_column", person: "person_column", weight: "weight_column" };

/** `choices` are arguments of Project.create. `onChoices` gets them again with a role changed. */
export function columnTable(columns, choices, onChoices, hasSeveralQuestions) {
  const withMenu = (column) => {
    const hasHints = choices.hint_column?.some((name) => name !== column.name);
    const offered = Object.keys(ROLES).filter(
      (each) => (each !== "confidence" || hasHints) && !(hasSeveralQuestions && OF_A_QUESTION.includes(each)),
    );
    const named = {
      confidence: choices.hint_confidence ?? [],
      answers: columnsOfPeople(choices),
      person: [choices.person_column],
    };
    const role = Object.keys(named).find((each) => named[each].includes(column.name)) ?? column.role;
    return { ...column, role, offered };
  };
  return roleTable(columns.map(withMenu), (name, role) => onChoices(withRole(choices, name, role)));
}

/** The first rows, under a menu of each column's `offered` roles. One whose role is not among them is fixed. */
export function roleTable(columns, onRole) {
  const head = ({ name, role, reason, offered }) => {
    const canChange = offered.includes(role);
    const menu = (canChange ? offered : [role]).map((each) => [each, ROLES[each] ?? each]);
    const onchange = ({ target }) => onRole(name, target.value);
    const attributes = { "aria-label": `Role of ${name}`, disabled: !canChange, onchange };
    return h(
      "th",
      { scope: "col", "data-role": role },
      h("strong", { dir: "auto" }, name),
      select(attributes, menu, role),
      h("small", {}, reason),
    );
  };
  const cell = (column, place) =>
    h("td", { "data-role": column.role, dir: "auto" }, column.cells[place] ?? "");
  const row = (_, place) =>
    h(
      "tr",
      {},
      columns.map((column) => cell(column, place)),
    );
  const length = Math.max(...columns.map(({ cells }) => cells.length));
  const table = h(
    "table",
    {},
    h("thead", {}, h("tr", {}, columns.map(head))),
    h("tbody", {}, Array.from({ length }, row)),
  );
  return h("div", { class: "columns" }, table);
}

const columnsOfPeople = ({ label_column }) => (Array.isArray(label_column) ? label_column : []);

function withRole(choices, name, role) {
  const isOther = (column) => column !== name;
  const changed = {
    ...choices,
    use: (choices.use ?? []).filter(isOther),
    ignore: (choices.ignore ?? []).filter(isOther),
  };
  const roles = Object.entries(choices.roles ?? {}).filter(([column]) => isOther(column));
  // Pairs of a column of hints and its column of confidences.
  const hints = (choices.hint_column ?? [])
    .map((column, place) => [column, choices.hint_confidence?.[place] ?? null])
    .map(([column, confidence]) => [column, isOther(confidence) ? confidence : null])
    .filter(([column]) => isOther(column));
  for (const argument of Object.values(ONE)) if (changed[argument] === name) delete changed[argument];
  const people = columnsOfPeople(choices).filter(isOther);
  if (Array.isArray(choices.label_column)) changed.label_column = people;
  if (ONE[role]) changed[ONE[role]] = name;
  else if (role === "answers") changed.label_column = [...people, name];
  else if (role === "left out") changed.ignore.push(name);
  else if (role === "hint") hints.push([name, null]);
  else if (role === "confidence") hints.at(-1)[1] = name;
  else roles.push([name, role]);
  return {
    ...changed,
    roles: Object.fromEntries(roles),
    hint_column: hints.map(([column]) => column),
    hint_confidence: hints.map(([, confidence]) => confidence),
  };
}

// By argument of Project.create. `menu` lists values with their words; anything else is typed.
// The fields' names come from the server, whose messages use them.
const OPTIONS = {
  sheet: {},
  header_row: { type: "number" },
  data_row: { type: "number" },
  separator: {},
  encoding: {},
  decimal: {
    menu: [
      [".", "Point: 3.5"],
      [",", "Comma: 3,5"],
    ],
  },
  date_order: {
    menu: [
      ["dmy", "Day first"],
      ["mdy", "Month first"],
    ],
  },
  all_rows: { menu: [[true, "Keep all rows"]] },
  label_separator: {},
  label_map: { menu: [[{ "*": null }, "Leave them out"]] },
  picture_folder: {},
  features: {},
  again: { menu: [[true, "Add them again"]] },
};

export class OptionFields {
  #controls = new Map();

  /**
   * `names` are those of the fields to show, by argument, and `encoders` pairs of a name and a few words.
   * `onChange` gets an argument's name and its new value.
   */
  constructor({ names, encoders = [] }, onChange) {
    const menu = encoders.map(([name, about]) => [name, `${name}: ${about}`]);
    const field = ([name, { type = "text", menu }]) => {
      const values = menu && [[undefined, "Automatic"], ...menu];
      const onchange = ({ target }) =>
        onChange(name, values ? values[target.selectedIndex][0] : typed(target));
      const control = values
        ? select({ onchange }, values)
        : h("input", { type, min: 0, placeholder: "Automatic", onchange });
      this.#controls.set(name, { control, values, words: names[name] });
      return h("label", {}, names[name], control);
    };
    const fields = Object.entries({ ...OPTIONS, encoder: { menu } })
      .filter(([name]) => name in names)
      .map(field);
    this.element = h(
      "details",
      {},
      h("summary", {}, "More options"),
      h("div", { class: "labelled-fields" }, fields),
    );
  }

  /** Leaves alone the field that someone is typing in. */
  show(choices) {
    for (const [name, { control, values }] of this.#controls) {
      const isChosen = ([value]) => JSON.stringify(value) === JSON.stringify(choices[name]);
      if (values) control.selectedIndex = Math.max(0, values.findIndex(isChosen));
      else if (!control.matches(":focus")) control.value = choices[name] ?? "";
    }
  }

  /** Opens the options if a message names one of them. */
  openFor(message) {
    this.element.open ||= [...this.#controls.values()].some(({ words }) => message.includes(`“${words}”`));
  }
}

function typed({ type, value }) {
  if (value === "") return undefined;
  return type === "number" ? Number(value) : value;
}
