// Starts the page, and shows the screen that the address names.

import { button, fill, h, sleep } from "./dom.js";
import { showTrouble, startHeader } from "./frame.js";
import { Hand } from "./hand.js";
import {
  followProject,
  hasSeveralQuestions,
  project,
  projectChanged,
  questionNamed,
  refreshProject,
  tabStore,
} from "./project.js";
import { ignoreRepeats } from "./repeats.js";
import { GridScreen } from "./screens/grid.js";
import { LabelScreen } from "./screens/label.js";
import { ProgressScreen } from "./screens/progress.js";
import { ReviewScreen } from "./screens/review.js";
import { SetupScreen } from "./screens/setup.js";
import { ThemesScreen } from "./screens/themes.js";

/**
 * A screen is a class with an `element` and a method `start(until)`, where `until` is aborted when the user
 * leaves. Its constructor gets `{ hand, question, detail }`; `detail` is what follows a slash in the address.
 * A screen that is `byQuestion` gets tabs that choose the question. `isOffered` may hide a screen.
 */
const SCREENS = {
  label: { title: "Label", Screen: LabelScreen },
  grid: {
    title: "Grid",
    Screen: GridScreen,
    isOffered: () => project.questions.some(({ task }) => task !== "number"),
  },
  themes: { title: "Themes", Screen: ThemesScreen, byQuestion: true, isOffered: () => project.isOwner },
  progress: { title: "Progress", Screen: ProgressScreen, byQuestion: true },
  review: { title: "Review", Screen: ReviewScreen, byQuestion: true },
  setup: { title: "Setup", Screen: SetupScreen, isOffered: () => project.isOwner },
};

while (!project.seat) {
  await refreshProject().catch((error) => {
    showTrouble(error.message);
    return sleep(1000);
  });
}

const hand = new Hand();
let visit = new AbortController();

function showScreen() {
  const [wanted, detail] = location.hash.slice(1).split("/");
  const offered = Object.keys(SCREENS).filter((each) => SCREENS[each].isOffered?.() ?? true);
  const name = offered.includes(wanted) ? wanted : "label";
  const link = (each) =>
    h("a", { href: `#${each}`, "aria-current": each === name && "page" }, SCREENS[each].title);
  fill(document.querySelector(".top nav"), offered.map(link));
  visit.abort();
  visit = new AbortController();
  document.querySelector("dialog")?.close();
  document.activeElement.blur(); // or Enter would follow the link again
  const { Screen, byQuestion } = SCREENS[name];
  const { questions } = project;
  const question = questionNamed(tabStore.get("question")) ?? questions[0];
  const screen = new Screen({ hand, question, detail });
  fill(
    document.getElementById("view"),
    byQuestion && hasSeveralQuestions() && questionTabs(question),
    screen.element,
  );
  screen.start(visit.signal);
  projectChanged.listen(() => project.questions.length !== questions.length && showScreen(), visit.signal);
}

function questionTabs(current) {
  const tab = ({ name }) => {
    const onclick = () => {
      tabStore.set("question", name);
      showScreen();
    };
    return button(
      { role: "tab", "aria-selected": String(name === current.name), dir: "auto", onclick },
      name,
    );
  };
  return h(
    "div",
    { class: "question-tabs", role: "tablist", "aria-label": "Questions" },
    project.questions.map(tab),
  );
}

const classless = project.questions.find(({ task, classes }) => task !== "number" && !classes.length);
if (classless && project.isOwner && !location.hash) {
  tabStore.set("question", classless.name);
  history.replaceState(null, "", "#themes");
}

ignoreRepeats();
startHeader(hand);
addEventListener("hashchange", showScreen);
showScreen();
followProject();
