// The answers given in this tab, for Undo. Each is named by its rows and its time, so Undo hits no other.

import { timestamp } from "./clock.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { toast } from "./header.js";
import { refreshSoon, wordsOf } from "./project.js";
import { get } from "./server.js";
import { tabStore } from "./storage.js";

const MOST_KEPT = 500;

let entries;

function all() {
  return (entries ??= tabStore.get("answered", []));
}

function keep(some) {
  entries = some.slice(-MOST_KEPT);
  tabStore.set("answered", entries);
}

/** Sends an answer or a skip for these cards. Resolves like `Hand.send`. */
export async function answer(hand, action, cards, label) {
  const entry = { ids: cards.map(({ id }) => id), label, at: timestamp() };
  keep([...all(), { ...entry, title: cards[0].title }]);
  const refusal = await hand.send({ action, ...entry });
  if (refusal) keep(all().filter(({ at }) => at !== entry.at));
  refreshSoon();
  return refusal;
}

export const canUndo = () => all().length > 0;

/** Takes back the last answer, and returns its label. */
export function undo(hand) {
  const { ids, label, at, title } = all().at(-1);
  keep(all().slice(0, -1));
  hand.send({ action: "undo", ids, at }).then(async () => {
    refreshSoon();
    const { standing } = await get("card", { id: ids[0] }).catch(() => ({}));
    if (standing?.ruling) toast(`${title} stays ${wordsOf(standing.label)}, as ${standing.by} settled it.`);
  });
  return label;
}

/** Once a row is corrected in Review, its first answer is no longer there to take back. */
export function forgetAnswers(id) {
  const without = (entry) => ({ ...entry, ids: entry.ids.filter((each) => each !== id) });
  keep(
    all()
      .map(without)
      .filter(({ ids }) => ids.length),
  );
}

/** What Undo would take back, in words. */
export function lastAnswer() {
  const last = all().at(-1);
  if (!last) return null;
  const rows = last.ids.length > 1 ? counted(last.ids.length, "row") : last.title;
  return [`Last: ${rows}, `, h("strong", {}, last.label ? wordsOf(last.label) : "skipped")];
}
