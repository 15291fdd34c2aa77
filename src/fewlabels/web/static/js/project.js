// What is known of the project: its classes, counts and advice. Others change these, so they are polled.

import { setClock } from "./clock.js";
import { figure } from "./format.js";
import { get } from "./server.js";
import { Signal, sleep } from "./signal.js";

const POLL_MS = 2000;
const REST_MS = 1000;

export const project = {};
export const projectChanged = new Signal();

let asked = 0;
let last = "";
let isStale = false;
let wake = () => {};

export async function refreshProject() {
  const [mine, sent] = [++asked, Date.now()];
  const { now, ...state } = await get("state");
  setClock(now, sent);
  const text = JSON.stringify(state);
  if (mine !== asked || text === last) return;
  last = text;
  Object.assign(project, state);
  projectChanged.send();
}

/** After an answer. However fast those come, the server is asked only once a second. */
export function refreshSoon() {
  isStale = true;
  wake();
}

export async function followProject() {
  for (;;) {
    if (!isStale) await Promise.race([sleep(POLL_MS), new Promise((resolve) => (wake = resolve))]);
    isStale = false;
    if (!document.hidden) await refreshProject().catch(() => {}); // the banner shows a lost connection
    await sleep(REST_MS);
  }
}

/** A label is a list of class keys, or else text: a number, or a hint that names no class. */
export function namesOf(label) {
  if (typeof label === "string") return [label.replace(/^(-?\d+)\.0$/, "$1")];
  const name = (key) => project.classes.find((each) => each.key === key)?.name ?? "(a former class)";
  return label.length ? label.map(name) : ["none of these"];
}

export const wordsOf = (label) => namesOf(label).join(", ");

/** A model's label, whose last digits mean nothing. */
export const guessWords = (label) => (typeof label === "string" ? figure(Number(label)) : wordsOf(label));
