// The Progress screen's figures, each from a question's latest assessment.

import { estimateChart, foundChart } from "../chart.js";
import { h, muted, table } from "../dom.js";
import { counted, figure, number, percent, span } from "../format.js";
import { labelsLeft } from "../frame.js";
import { project } from "../project.js";

const MOST_CONFUSIONS = 3;

export const isFinished = ({ labelled, skipped, rows }) => labelled + skipped >= rows;

export function quality(question, { accuracy, error, r2, largestShare, curve, checkedByTeam }, width) {
  if (question.labelled === question.rows) {
    return [verdict("Nothing to guess"), muted("Every row has a label already.")];
  }
  if (!accuracy && !error) return [verdict("No estimate yet"), muted("There are too few labels to tell.")];
  const twoPlaces = (value) => value.toFixed(2);
  return [
    accuracy ? headline(accuracy, percent) : headline(error, figure),
    checkedByTeam && muted("The check also covered people's labels that no second person had settled."),
    r2 &&
      muted(
        `R², the share of the variation that the model explains, is ${twoPlaces(r2.estimate)} (${span(r2, twoPlaces)}).`,
      ),
    accuracy &&
      largestShare &&
      muted(`Always guessing the largest class would score ${percent(largestShare)}.`),
    curve.length > 1 &&
      estimateChart(
        curve,
        width,
        accuracy ? { format: percent, name: "Accuracy" } : { format: twoPlaces, name: "R²" },
      ),
  ];
}

/** A goal's promise is the answer where there is one, and otherwise the model's own advice. */
export function enough(question, { advice, goal }) {
  if (question.labelled === question.rows)
    return [verdict("Done", true), h("p", {}, "Every row is answered.")];
  if (isFinished(question)) return [verdict("Done", true), h("p", {}, "Every row is answered or skipped.")];
  if (project.check) return [verdict("Finish the check first")];
  if (goal?.kind === "best")
    return [verdict("You decide"), h("p", {}, "Go on while a better row is worth more experiments.")];
  if (goal) return [verdict(goal.met ? "Yes" : "Not yet", goal.met), h("p", {}, goalState(goal))];
  return [verdict(advice.stop ? "Yes" : "Not yet", advice.stop), h("p", {}, advice.text)];
}

export function goalProgress(question, goal, width) {
  const { met, labelsLeft: left } = goal;
  const total = question.labelled + left;
  return [
    h("p", { class: met ? "goal-text done" : "goal-text" }, goal.text),
    !met && left !== null && h("progress", { max: total, value: question.labelled, "aria-label": "Labels" }),
    goal.curve?.at(-1)?.[1] > 0 && foundChart(goal.curve, width),
    Boolean(goal.best?.settings) && h("p", {}, `The best settings so far: ${goal.best.settings}`),
    goal.best?.promising.length > 0 && promisingTable(goal.best.promising),
    goal.method && h("details", {}, h("summary", {}, "How this is worked out"), muted(goal.method)),
  ];
}

function promisingTable(rows) {
  const named = ({ id, settings }) => h("span", {}, `Row ${id}`, settings && muted(settings));
  const row = (each) => [named(each), interval(each, figure), percent(each.chance)];
  return table(["Most promising", "Forecast, with a 90% interval", "Chance to beat the best"], rows.map(row));
}

export function classTable(question, perClass = []) {
  const measured = new Map(
    perClass.filter((each) => each.precision || each.recall).map((each) => [each.name, each]),
  );
  const most = Math.max(1, ...question.classes.map(({ count }) => count));
  const row = ({ name, count }) => [
    name,
    h("span", { class: "bar" }, bar(count, most), number(count)),
    ...(measured.size ? ["precision", "recall"].map((key) => interval(measured.get(name)?.[key])) : []),
  ];
  const sorted = [...question.classes].sort((a, b) => b.count - a.count);
  const heads = ["Class", "Labels", ...(measured.size ? ["Precision", "Recall"] : [])];
  return [
    table(heads, sorted.map(row)),
    measured.size > 0 &&
      muted(
        "Precision is how often a guess of the class is right. Recall is how many of its rows are found. ",
        "A dash means that there are too few labels to tell.",
      ),
  ];
}

export function hintTable(question, sources) {
  const confused = ([hint, label, count]) => `${hint} instead of ${label} (${number(count)})`;
  const row = ({ source, rows, accuracy, error, confusions }) => [
    source,
    number(rows),
    error ? interval(error, figure) : interval(accuracy),
    confusions.slice(0, MOST_CONFUSIONS).map(confused).join(", ") || "—",
  ];
  const measures =
    question.task === "number" ? ["Mean absolute error"] : ["Accuracy", "Most common mistakes"];
  const heads = ["Source", "Rows", ...measures];
  return [
    table(
      heads,
      sources.map((source) => row(source).slice(0, heads.length)),
    ),
    h("p", {}, h("a", { href: "#review/overruled" }, "See the rows where a hint is overruled")),
  ];
}

export function doubtedLink(count) {
  const words = `Look at ${counted(count, "answer")} that the model doubts`;
  return count > 0 && h("p", {}, h("a", { href: "#review/doubted" }, words));
}

function goalState(goal) {
  return goal.met ? "The goal is met." : `The goal is not met yet. ${labelsLeft(goal)}`;
}

function verdict(words, done) {
  return h("p", { class: done ? "verdict done" : "verdict" }, words);
}

function headline(measure, format) {
  return h(
    "p",
    { class: "headline" },
    h("strong", {}, format(measure.estimate)),
    h("span", {}, span(measure, format)),
    h("span", { class: `chip ${measure.kind}` }, measure.kind),
  );
}

function interval(measure, format = percent) {
  return measure ? [format(measure.estimate), " ", h("small", {}, span(measure, format))] : "—";
}

function bar(value, max) {
  return h("progress", { max, value, "aria-hidden": "true" });
}
