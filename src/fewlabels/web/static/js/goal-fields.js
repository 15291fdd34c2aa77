// The fields in which a goal is stated, on the start screen and on the Progress screen.

import { fill, h, muted, select } from "./dom.js";

// `scale` turns the goal's parameter into the number that is typed, and `usual` is such a number.
// A typed number up to `above` is refused: 0.95 is a share that was meant as 95%.
const CLASS_GOALS = {
  accuracy: {
    title: "Reach an accuracy",
    parameter: "at_least",
    scale: 100,
    usual: 95,
    above: 1,
    words: ["At least", "% of all exported labels are right."],
  },
  find: {
    title: "Find the rows of one class",
    parameter: "recall",
    scale: 100,
    usual: 95,
    above: 1,
    words: ["People have found at least", "% of that class's rows."],
  },
  shares: {
    title: "Know each class's share",
    parameter: "within",
    scale: 100,
    usual: 2,
    words: ["Each share is known to within", "percentage points."],
  },
};
const NUMBER_GOALS = {
  best: { title: "Find the best row" },
  shares: {
    title: "Know the mean",
    parameter: "within",
    scale: 1,
    usual: 1,
    words: ["The mean is known to within", "(in the same unit as the answers)."],
  },
};

export class GoalFields {
  #goals;
  #stated;
  #groups;
  #kind = h("select", { "aria-label": "Goal", onchange: () => this.#show() });
  #target = h("input", {
    type: "number",
    step: "any",
    required: true,
    "aria-label": "Target",
    oninput: () => this.#target.setCustomValidity(""),
  });
  #class = h("select", { required: true, "aria-label": "Class to find" });
  #description = h("input", { "aria-label": "What to look for", placeholder: "What to look for (optional)" });
  #direction = h(
    "select",
    { "aria-label": "Best result" },
    ["highest", "lowest"].map((each) => h("option", { value: each }, each)),
  );
  #details = h("div", { class: "goal-details" });
  element = h("div", { class: "goal-fields" }, this.#kind, this.#details);

  /**
   * `stated` is the goal so far, as `value` gives it. The fields start with it.
   * `groupings` are pairs of a way to group the rows and its words, where those are known.
   */
  constructor(stated, groupings = []) {
    this.#stated = stated ?? {};
    const groups = groupings.map(([by, words]) => [by, `In each group of ${words}`]);
    const options = [["", "In all rows together"], ...groups];
    this.#groups = groups.length > 0 && select({ "aria-label": "Groups" }, options, this.#stated.by);
    this.#description.value = this.#stated.description ?? "";
    this.#direction.value = this.#stated.direction ?? "highest";
  }

  /** The goal as `set_goal` takes it, or undefined for none. Settings that have no field stay as stated. */
  get value() {
    const kind = this.#kind.value;
    const stated = kind === this.#stated.kind ? this.#stated : undefined;
    if (!Object.hasOwn(this.#goals ?? {}, kind)) return stated;
    if (kind === "best") return { kind, direction: this.#direction.value };
    const { parameter, scale } = this.#goals[kind];
    const sought = { label: this.#class.value, description: this.#description.value.trim() || undefined };
    const target = Number((this.#target.valueAsNumber / scale).toPrecision(10));
    const groups = kind === "shares" && this.#groups && { by: this.#groups.value };
    return { ...stated, kind, [parameter]: target, ...(kind === "find" && sought), ...groups };
  }

  /** Whether the fields are filled in correctly. If not, the browser says what is wrong. */
  reportValidity() {
    const { scale, usual, above = 0 } = this.#goals[this.#kind.value] ?? {};
    const [typed, isPercent] = [this.#target.valueAsNumber, scale === 100];
    const advice = isPercent
      ? `Type a percentage above ${above} and up to 100, such as ${usual}.`
      : "Type a number above 0.";
    this.#target.setCustomValidity(typed > above && !(isPercent && typed > 100) ? "" : advice);
    return [...this.#details.querySelectorAll("input, select")].every((field) => field.reportValidity());
  }

  /** `names` are those of the classes, or null where the answers are numbers. */
  setClasses(names) {
    const option = (value, words, chosen) => h("option", { value, selected: value === chosen }, words);
    const [sought, { kind }] = [this.#class.value || String(this.#stated.label), this.#stated];
    fill(
      this.#class,
      option("", "Choose the class"),
      names?.map((name) => option(name, name, sought)),
    );
    const goals = names ? CLASS_GOALS : NUMBER_GOALS;
    if (goals === this.#goals) return;
    this.#goals = goals;
    const hasNoFields = kind && !(kind in CLASS_GOALS || kind in NUMBER_GOALS);
    fill(
      this.#kind,
      option("", "No goal: stop when more labels hardly help"),
      hasNoFields && option(kind, "Keep the current goal", kind),
      Object.entries(goals).map(([each, { title }]) => option(each, title, kind)),
    );
    this.#show();
  }

  #show() {
    const kind = this.#kind.value;
    if (!Object.hasOwn(this.#goals, kind)) return fill(this.#details);
    if (kind === "best") {
      return fill(
        this.#details,
        h("p", {}, "The best row is the one with the ", this.#direction, " number."),
        muted("You get the most promising rows first. Skip a row if its experiment fails."),
      );
    }
    const { parameter, scale, usual, words } = this.#goals[kind];
    const stated = kind === this.#stated.kind && this.#stated[parameter];
    this.#target.value = stated ? Number((stated * scale).toPrecision(10)) : usual;
    fill(
      this.#details,
      kind === "find" && h("p", { class: "buttons" }, this.#class, this.#description),
      h("p", {}, words[0], " ", this.#target, " ", words[1]),
      kind === "shares" && this.#groups && h("p", { class: "buttons" }, this.#groups),
      muted("Some of the rows that you get will be random ones, to confirm this with 95% confidence."),
      muted("If you label alone, your answers count as right. In a team, two people must agree on them."),
    );
  }
}
