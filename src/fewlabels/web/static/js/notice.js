// The line above the row: a running check, the goal, or the advice to stop.

import { fill, h } from "./dom.js";
import { counted, number } from "./format.js";
import { project, projectChanged } from "./project.js";

export function noticeElement(until) {
  const element = h("p", { class: "notice" });
  const show = () => {
    const { words, done } = currentNotice();
    element.classList.toggle("done", Boolean(done));
    fill(element, words && [`${words} `, h("a", { href: "#progress" }, "See the progress")]);
  };
  projectChanged.listen(show, until);
  show();
  return element;
}

export function checkWords({ answered, size }) {
  return `A check is running: ${number(answered)} of ${counted(size, "random row")} answered.`;
}

export function labelsLeft({ labelsLeft }) {
  return labelsLeft === null ? "" : `About ${counted(Number(labelsLeft.toPrecision(2)), "label")} to go.`;
}

function currentNotice() {
  const { advice, check, goal, goalSpec } = project;
  if (check) return { words: checkWords(check) };
  if (goal?.met) return { words: "The goal is met.", done: true };
  if (goalSpec) return { words: `The goal is not met yet. ${goal ? labelsLeft(goal) : ""}` };
  return advice?.stop ? { words: advice.text, done: true } : {};
}
