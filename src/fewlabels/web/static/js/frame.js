// What surrounds a screen: the bar at the top, the banner, passing messages, and the notice above a row.

import { fill, h } from "./dom.js";
import { counted, number } from "./format.js";
import { hasSeveralQuestions, project, projectChanged } from "./project.js";

const TOAST_MS = 7000;

const byId = (id) => document.getElementById(id);

/** Messages stack, so that a second one does not hide the first. */
export function toast(message) {
  if ([...byId("toasts").children].some((each) => each.textContent === message)) return;
  const element = h("p", {}, message);
  byId("toasts").append(element);
  setTimeout(() => element.remove(), TOAST_MS);
}

export function showTrouble(message) {
  byId("trouble").hidden = !message;
  if (byId("trouble").textContent !== message) byId("trouble").textContent = message;
}

export function startHeader(hand) {
  const showProject = () => {
    document.title = `${project.project} · fewlabels`;
    byId("project").textContent = project.project;
    byId("person").textContent = project.person;
    // A row counts only once it has every answer, so adding a question takes the count back to 0.
    const words = hasSeveralQuestions() ? " fully labelled" : " labelled";
    fill(byId("count"), h("strong", {}, number(project.labelled)), words);
  };
  const showSaving = () => {
    const state = hand.trouble ? "unsent" : hand.isSaved ? "saved" : "saving";
    const words = {
      unsent: hand.unsent ? `${hand.unsent} unsaved` : hand.isLockedOut ? "No access" : "Offline",
      saving: "Saving",
      saved: "Saved",
    };
    byId("saved").dataset.state = state;
    byId("saved").textContent = words[state];
    showTrouble(hand.trouble ? explain(hand) : "");
  };
  projectChanged.listen(showProject);
  hand.changed.listen(showSaving);
  hand.refused.listen(({ action, reason }) =>
    toast(`Your answer to row ${action.ids[0]} was not saved: ${reason}`),
  );
  showProject();
  addEventListener("beforeunload", (event) => hand.unsent && event.preventDefault());
}

function explain({ trouble: error, unsent, isLockedOut }) {
  if (isLockedOut) {
    const lost = `${counted(unsent, "answer")} could not be saved. To save your work, open a new link in this browser.`;
    return `This link no longer works. ${unsent ? lost : ""}`;
  }
  const cause = error.message.replace(/\.$/, "");
  const lead = error.status === 503 ? `fewlabels cannot save: ${cause}` : cause;
  const kept = unsent ? ` This browser keeps ${counted(unsent, "answer")} until then.` : "";
  return `${lead}. Trying again until it works.${kept}`;
}

/** The line above the row: a running check, the goals, or the advice to stop. */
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
  const { check, questions } = project;
  if (check) return { words: checkWords(check) };
  const withGoal = questions.filter(({ goalSpec }) => goalSpec);
  const unmet = withGoal.find(({ goal }) => !goal?.met);
  if (unmet) {
    const which = hasSeveralQuestions() ? `The goal for ${unmet.name}` : "The goal";
    return { words: `${which} is not met yet. ${unmet.goal ? labelsLeft(unmet.goal) : ""}` };
  }
  if (withGoal.length) return { words: withGoal[1] ? "Every goal is met." : "The goal is met.", done: true };
  if (!questions.every(({ advice }) => advice?.stop)) return {};
  const words = hasSeveralQuestions()
    ? "You can stop: more labels would hardly help any question."
    : questions[0].advice.text;
  return { words, done: true };
}
