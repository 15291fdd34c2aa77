// The Progress screen's shares: of all rows or of each group, and the difference between two groups.

import { fill, h, muted, panel, select, svg, table } from "../dom.js";
import { figure, finePercent, span } from "../format.js";
import { get } from "../server.js";

const MOST_LINES = 600;

export class SharesPanel {
  #question;
  #asked;
  #groups;
  #choice = { by: "", first: "", second: "" };
  #goalBy = "";
  #menu = h("p", { class: "buttons" });
  #figures = h("div", { class: "part" });
  #pair = h("p", { class: "buttons pair" });
  #difference = h("div", { class: "part" });

  constructor(question) {
    this.#question = question;
    const title = question.task === "number" ? "Mean" : "Shares";
    this.element = panel(title, this.#menu, this.#figures, this.#pair, this.#difference);
    this.element.hidden = true;
  }

  /** Asks the server only if the answers, the goal or the choice of groups have changed. */
  async refresh() {
    const { name, labelled, rows, people, classes, conflicts, goalSpec, goalSettings } = this.#question;
    const goalBy = goalSettings?.by ?? "";
    if (!this.#menu.firstChild || goalBy !== this.#goalBy) {
      this.#choice = { by: goalBy, first: "", second: "" };
      this.#showMenu(await get("groupings"));
      this.#goalBy = goalBy;
    }
    const asked = JSON.stringify([this.#choice, labelled, rows, people, classes, conflicts, goalSpec]);
    if (asked === this.#asked) return;
    this.#asked = asked;
    const reply = await get("shares", { question: name, ...this.#choice }).catch((error) => error);
    if (asked !== this.#asked) return;
    if (reply instanceof Error) {
      this.#asked = undefined;
      this.#show({ lines: [], difference: [] });
      fill(this.#figures, h("p", { class: "message error", role: "alert" }, reply.message));
    } else {
      this.element.hidden = !reply;
      if (reply) this.#show(reply);
    }
  }

  #choose(changes) {
    this.#choice = { ...this.#choice, ...changes };
    this.refresh();
  }

  #showMenu(groupings) {
    const onchange = ({ target }) => this.#choose({ by: target.value, first: "", second: "" });
    const options = [["", "All rows together"], ...groupings.map(([by, words]) => [by, `Group by ${words}`])];
    fill(this.#menu, select({ "aria-label": "Groups", onchange }, options, this.#choice.by));
  }

  #show({ lines, difference, note }) {
    const isNumber = this.#question.task === "number";
    const signed = (share) => (share < 0 ? `−${finePercent(-share)}` : finePercent(share));
    const format = isNumber ? figure : signed;
    const [listed, scale] = [lines.slice(0, MOST_LINES), scaleOf(lines, !isNumber)];
    const titleOf = ({ group, name }) => (group === undefined ? "" : name);
    fill(
      this.#figures,
      [...new Set(listed.map(titleOf))].map((title) =>
        intervalTable(
          title,
          listed.filter((line) => titleOf(line) === title),
          format,
          scale,
        ),
      ),
      lines.length > MOST_LINES && muted("There are more groups than fit here. Choose fewer, larger ones."),
      muted("These are estimated from a random sample. The intervals cover the labelling of these rows only."),
      note ? muted(note) : null,
    );
    this.#showPair([...new Set(lines.map((line) => line.group))].filter((group) => group !== undefined));
    fill(
      this.#difference,
      difference.length > 0 && [
        intervalTable("Difference", difference, format, scaleOf(difference, true)),
        muted("Where an interval includes 0, the labels do not show that the two groups differ."),
      ],
    );
  }

  /** The menus stay while the groups do, so that none is replaced while it is open. */
  #showPair(groups) {
    if (JSON.stringify(groups) === this.#groups) return;
    this.#groups = JSON.stringify(groups);
    const menu = (key, words) =>
      select(
        { "aria-label": words, onchange: ({ target }) => this.#choose({ [key]: target.value }) },
        [["", words], ...groups.map((group) => [group, group])],
        this.#choice[key],
      );
    fill(
      this.#pair,
      groups.length > 1 && ["Compare", menu("first", "First group"), "minus", menu("second", "Second group")],
    );
  }
}

/** A table that is also a chart: each line has a dot for its estimate, on a bar for its interval. */
function intervalTable(title, lines, format, [start, end]) {
  const at = (value) => `${(100 * (value - start)) / (end - start || 1)}%`;
  const line = (from, to, attributes) =>
    svg("line", { x1: at(from), x2: at(to), y1: "50%", y2: "50%", ...attributes });
  const row = ({ group, name, estimate, low, high }) => [
    group ?? name,
    estimate === null ? "unknown" : format(estimate),
    low === null ? "unknown" : span({ low, high }, format),
    svg(
      "svg",
      { class: "chart range", "aria-hidden": "true" },
      line(start, end, { class: "grid" }),
      start < 0 && end > 0 && svg("line", { class: "grid", x1: at(0), x2: at(0), y2: "100%" }),
      svg(
        "g",
        {},
        line(low ?? start, high ?? end),
        estimate !== null && svg("circle", { cx: at(estimate), cy: "50%", r: 4.5 }),
      ),
    ),
  ];
  const element = table([title, "Estimate", "95% interval", ""], lines.map(row));
  element.classList.add("intervals");
  return element;
}

function scaleOf(lines, withZero) {
  const values = lines.flatMap(({ estimate, low, high }) => [low ?? estimate, high ?? estimate]);
  const ends = withZero ? [0, ...values] : values;
  return [Math.min, Math.max].map((pick) => ends.reduce((a, b) => pick(a, b), ends[0]));
}
