// Which key picks a class, and which classes match what was typed.

import { folded } from "./format.js";
import { browserStore } from "./storage.js";

// No g, s, t or u: those are guess, skip, hint and undo.
const KEYS = [..."1234567890abcdefhijk"];

let given = null;

/**
 * One key for each class, or null where there are too many. A class keeps its key in this browser, whatever
 * happens to the others. A class named 7 gets the key 7, if that is free.
 */
export function keysFor(classes) {
  if (classes.length > KEYS.length) return null;
  const before = new Map(given ?? browserStore.get("keys", []));
  const keys = new Map(classes.map(({ key }) => [key, before.get(key)]));
  const isFree = (key) => ![...keys.values()].includes(key);
  for (const { key, name } of classes) {
    if (!keys.get(key) && /^\d$/.test(name) && isFree(name)) keys.set(key, name);
  }
  for (const { key } of classes) if (!keys.get(key)) keys.set(key, KEYS.find(isFree));
  browserStore.set("keys", (given = [...keys]));
  return [...keys.values()];
}

/** Best first: the name itself, its start, its words' starts, anywhere in it, and last the description. */
export function matching(classes, typed) {
  const query = folded(typed);
  const words = query.split(" ");
  const tests = [
    (name) => name === query,
    (name) => name.startsWith(query),
    (name) => words.every((word) => ` ${name}`.includes(` ${word}`)),
    (name) => words.every((word) => name.includes(word)),
    (name, description) => words.every((word) => `${name} ${description}`.includes(word)),
  ];
  const rankOf = (each) => tests.findIndex((test) => test(folded(each.name), folded(each.description)));
  return classes
    .map((each) => ({ each, rank: rankOf(each) }))
    .filter(({ rank }) => rank >= 0)
    .sort((a, b) => a.rank - b.rank)
    .map(({ each }) => each);
}
