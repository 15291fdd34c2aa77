// The file's first rows as they were read, with a menu of roles over each column.

import { h, select } from "../dom.js";

const ROLES = {
  text: "Text",
  number: "Number",
  category: "Category",
  date: "Date",
  picture: "Picture",
  id: "Row id",
  label: "Labels so far",
  hint: "Hints, such as an LLM's",
  confidence: "The hints' confidence",
  "left out": "Left out",
};
// The arguments of Project.create that name one column.
const ONE = { id: "id_column", label: "label_column" };

/** `choices` are arguments of Project.create. `onChoices` gets them again with a role changed. */
export function columnTable(columns, choices, onChoices) {
  const head = ({ name, role, reason }) => {
    const shown = choices.hint_confidence?.includes(name) ? "confidence" : role;
    const hasHints = choices.hint_column?.some((column) => column !== name);
    const offered = Object.entries(ROLES).filter(([each]) => each !== "confidence" || hasHints);
    const onchange = ({ target }) => onChoices(withRole(choices, name, target.value));
    const attributes = { "aria-label": `Role of ${name}`, disabled: !ROLES[shown], onchange };
    return h(
      "th",
      { scope: "col", "data-role": role },
      h("strong", { dir: "auto" }, name),
      select(attributes, ROLES[shown] ? offered : [[role, role]], shown),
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
  if (ONE[role]) changed[ONE[role]] = name;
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
