// What is known of the project: its questions, classes, counts and advice. Others change these, so they
// are polled. Also what this browser stores for the project.

import { Signal, sleep } from "./dom.js";
import { figure } from "./format.js";
import { get, post, setClock } from "./server.js";

const POLL_MS = 2000;
const REST_MS = 1000;

/** Each of its `questions` stays the same object from one refresh to the next. */
export const project = { questions: [] };
export const projectChanged = new Signal();

let asked = 0;
let last = "";
let isStale = false;
let wake = () => {};

export async function refreshProject(query) {
  const [mine, sent] = [++asked, Date.now()];
  const { now, ...state } = await get("state", query);
  setClock(now, sent);
  const text = JSON.stringify(state);
  if (mine !== asked || text === last) return;
  last = text;
  const questions = state.questions.map((each) => Object.assign(questionNamed(each.name) ?? {}, each));
  Object.assign(project, state, { questions });
  projectChanged.send();
}

/** Posts a change, and resolves with the reply once the page shows the result. */
export async function change(name, values = {}) {
  const reply = await post(name, values);
  await refreshProject();
  return reply;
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
    // The banner shows a lost connection.
    if (!document.hidden) await refreshProject({ lately: 1 }).catch(() => {});
    await sleep(REST_MS);
  }
}

export const questionNamed = (name) => project.questions.find((each) => each.name === name);

export const hasSeveralQuestions = () => project.questions.length > 1;

/** Whether a row with these labels, by question, is asked this one. `true` is a label that the server has judged. */
export function applies(question, labels) {
  const holds = ([name, keys]) => labels[name] === true || keys.some((key) => labels[name]?.includes(key));
  return Object.entries(question.onlyIf).every(holds);
}

/** The questions that can be asked next of a row that has these labels. A skipped one has the label null. */
export function openQuestions(labels) {
  return project.questions.filter((each) => !Object.hasOwn(labels, each.name) && applies(each, labels));
}

/** A label is a list of class keys, or else text: a number, or a hint that names no class. */
export function namesOf(question, label) {
  if (typeof label === "string") return [label.replace(/^(-?\d+)\.0$/, "$1")];
  const name = (key) => question.classes.find((each) => each.key === key)?.name ?? "(a former class)";
  return label.length ? label.map(name) : ["none of these"];
}

export const wordsOf = (question, label) => namesOf(question, label).join(", ");

/** A model's label, whose last digits mean nothing. */
export function guessWords(question, label) {
  return typeof label === "string" ? figure(Number(label)) : wordsOf(question, label);
}

/** The browser's storage, for this person in this project. Where it is full or forbidden, memory has to do. */
class Store {
  #storage;

  constructor(storage) {
    this.#storage = storage;
  }

  #prefix() {
    return `fewlabels:${project.seat}:`;
  }

  get(name, otherwise) {
    return this.#use((storage) => JSON.parse(storage.getItem(this.#prefix() + name))) ?? otherwise;
  }

  set(name, value) {
    this.#use((storage) => storage.setItem(this.#prefix() + name, JSON.stringify(value)));
  }

  remove(name) {
    this.#use((storage) => storage.removeItem(this.#prefix() + name));
  }

  namesStartingWith(start) {
    const [keys, prefix] = [this.#use(Object.keys) ?? [], this.#prefix()];
    return keys.filter((key) => key.startsWith(prefix + start)).map((key) => key.slice(prefix.length));
  }

  #use(work) {
    try {
      return work(this.#storage());
    } catch {
      return null;
    }
  }
}

/** Shared by all tabs, and kept when the browser closes. */
export const browserStore = new Store(() => localStorage);
/** This tab's own, and kept over a reload. */
export const tabStore = new Store(() => sessionStorage);
