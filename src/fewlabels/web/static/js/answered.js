// The answers given in this tab, for Undo. Each is named by its rows and its time, so Undo hits no other.

import { h } from "./dom.js";
import { counted } from "./format.js";
import { toast } from "./frame.js";
import { labelsOf } from "./hand.js";
import { questionNamed, refreshSoon, tabStore, wordsOf } from "./project.js";
import { get, timestamp } from "./server.js";

const MOST_KEPT = 500;

let entries;

function all() {
  return (entries ??= tabStore.get("answered", []));
}

function keep(some) {
  entries = some.slice(-MOST_KEPT);
  tabStore.set("answered", entries);
}

/** Sends an answer or a skip, with `labels` and `evidence` by question. Resolves like `Hand.send`. */
export async function answer(hand, action, cards, labels, evidence) {
  const entry = { ids: cards.map(({ id }) => id), labels, at: timestamp() };
  keep([...all(), { ...entry, title: cards[0].title }]);
  const refusal = await hand.send({ action, ...entry, evidence });
  if (refusal) keep(all().filter(({ at }) => at !== entry.at));
  refreshSoon();
  return refusal;
}

export const canUndo = () => all().length > 0;

/** Takes back the last answer, and returns its labels. */
export function undo(hand) {
  const { ids, at, title } = all().at(-1);
  const labels = labelsOf(all().at(-1));
  keep(all().slice(0, -1));
  hand.send({ action: "undo", ids, labels, at }).then(async () => {
    refreshSoon();
    const { standing = {} } = await get("card", { id: ids[0] }).catch(() => ({}));
    for (const [name, { label, ruling, by }] of Object.entries(standing)) {
      if (ruling) toast(`${title} stays ${wordsOf(questionNamed(name), label)}, as ${by} settled it.`);
    }
  });
  return labels;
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
  const answers = Object.entries(labelsOf(last)).filter(([, label]) => label);
  const words = answers.map(([name, label]) => wordsOf(questionNamed(name), label)).join(" · ");
  return [`Last: ${rows}, `, h("strong", {}, words || "skipped")];
}
