// The Progress screen: the goal, how good the model is, whether to go on, who did what, and the downloads.

import { button, fill, h, muted, openDialog, panel, sleep, slowButton, table } from "../dom.js";
import { counted, number, percent } from "../format.js";
import { checkWords, toast } from "../frame.js";
import { GoalFields } from "../goal-fields.js";
import { change, project, projectChanged } from "../project.js";
import { download, get } from "../server.js";
import { annotatorTable } from "../team.js";
import * as figures from "./figures.js";
import { SharesPanel } from "./shares.js";

const REST_MS = 5000; // between assessments, which take turns with choosing rows

/** A part that is drawn again only when its facts change, so that no button is replaced under a click. */
class Part {
  #facts;
  body = h("div", { class: "part" });

  constructor(title) {
    this.element = title ? panel(title, this.body) : this.body;
    this.element.hidden = true;
  }

  /** It is hidden where `draw` gives nothing. */
  show(facts, draw) {
    if (JSON.stringify(facts) === this.#facts) return;
    this.#facts = JSON.stringify(facts);
    this.element.hidden = !fill(this.body, draw()).firstChild;
  }
}

export class ProgressScreen {
  #hand;
  #question;
  #assessment = null;
  #failure = null;
  #preparation = muted();
  #goal = new Part("Goal");
  #quality;
  #shares;
  #hints = new Part("Hints");
  #labels;
  #enough = new Part();
  #controls = new Part();
  #people = new Part("People");
  #annotators = new Part("How often each person is right");
  #judged; // the counts of answers that this table is for

  constructor({ hand, question }) {
    this.#hand = hand;
    this.#question = question;
    const isNumber = question.task === "number";
    this.#quality = new Part(`${isNumber ? "Mean absolute error" : "Accuracy"} on the unanswered rows`);
    this.#shares = new SharesPanel(question);
    this.#labels = new Part(isNumber ? "Answers" : "Classes");
    const parts = [this.#goal, this.#quality, this.#shares, this.#hints, this.#labels, this.#annotators];
    const enough = panel("Is it enough?", this.#enough.element, this.#preparation, this.#controls.element);
    this.element = h(
      "div",
      { class: "progress" },
      h(
        "div",
        {},
        parts.map((part) => part.element),
      ),
      h("div", {}, enough, this.#people.element, project.isOwner && exportPanel()),
    );
  }

  async start(until) {
    let [goal, wake] = [this.#question.goalSpec, () => {}];
    const follow = () => {
      if (goal !== (goal = this.#question.goalSpec)) wake();
      this.#show();
    };
    projectChanged.listen(follow, until);
    addEventListener("resize", () => this.#show(), { signal: until });
    this.#show();
    while (!until.aborted) {
      const woken = new Promise((resolve) => (wake = resolve));
      if (!document.hidden) await this.#assess();
      await Promise.race([woken, sleep(REST_MS)]);
    }
  }

  async #assess() {
    try {
      const { embedded, rows } = await get("preparation");
      fill(
        this.#preparation,
        embedded < rows && `${number(embedded)} of ${number(rows)} rows are prepared so far.`,
      );
      this.#assessment = await get("assessment", { question: this.#question.name });
      this.#show();
      await this.#shares.refresh();
      await this.#judgePeople();
    } catch (error) {
      this.#failure = error.message;
    }
    this.#show();
  }

  async #judgePeople() {
    const { name, people, conflicts } = this.#question;
    const counts = JSON.stringify([people, conflicts, project.setAside]);
    if (!project.isOwner || people.length + project.setAside.length < 2 || counts === this.#judged) return;
    const judged = await get("annotators", { question: name });
    this.#judged = counts;
    this.#annotators.show(judged, () => annotatorTable(judged, () => this.#assess()));
  }

  #show() {
    const [question, assessment, { check, holders }] = [this.#question, this.#assessment, project];
    const { agreement, classes, conflicts, goalSpec, imported, labelled, rows, skipped } = question;
    const counts = [labelled, rows, skipped];
    const { goal, hints = [], perClass, doubted = 0 } = assessment ?? {};
    const judgesModel = assessment?.judgesModel ?? !goalSpec;
    const width = this.#labels.body.clientWidth;
    const waiting = () =>
      this.#failure ? muted(this.#failure) : [muted("Evaluating the model…"), h("progress")];

    this.#goal.show([goal, goalSpec, this.#failure, labelled, width], () =>
      goal ? figures.goalProgress(question, goal, width) : goalSpec && !judgesModel && waiting(),
    );
    this.#quality.show(
      [judgesModel, assessment ?? this.#failure, counts, width],
      () => judgesModel && (assessment ? figures.quality(question, assessment, width) : waiting()),
    );
    this.#hints.show(hints, () => hints.length > 0 && figures.hintTable(question, hints));
    this.#labels.show([classes, judgesModel, perClass, counts, doubted], () => [
      muted(
        `${number(labelled)} of ${counted(rows, "row")} labelled`,
        skipped > 0 && `, ${number(skipped)} skipped`,
      ),
      classes.length > 0 && figures.classTable(question, judgesModel ? perClass : []),
      figures.doubtedLink(doubted),
    ]);
    this.#enough.show([assessment, check, counts], () => assessment && figures.enough(question, assessment));
    this.#controls.show([check, goalSpec, judgesModel, figures.isFinished(question)], () => [
      !figures.isFinished(question) && (judgesModel || check) && checkControls(this.#hand, question),
      project.isOwner && h("p", { class: "buttons" }, goalButton(question)),
    ]);
    this.#people.show([question.people, holders, agreement, conflicts, imported], () => people(question));
  }
}

function checkControls(hand, question) {
  if (project.check) {
    const { answered, size, by } = project.check;
    return [
      h("p", {}, checkWords(project.check), by && by !== project.person && ` ${by} started it.`),
      h("progress", { max: size, value: answered, "aria-hidden": "true" }),
      h(
        "p",
        { class: "buttons" },
        h("a", { class: "button primary", href: "#label" }, "Continue the check"),
        project.isOwner && slowButton("Cancel the check", () => change("cancel_check"), toast),
      ),
    ];
  }
  const start = async () => {
    await hand.send({ action: "release" }); // they would be stale by the end of the check
    await change("check", { question: question.name });
    await hand.putSampleFirst();
    location.hash = "label";
  };
  return h("p", { class: "buttons" }, slowButton("Check with 100 random rows", start, toast));
}

function goalButton(question) {
  return button({ onclick: () => editGoal(question) }, question.goalSpec ? "Change the goal" : "Set a goal");
}

async function editGoal(question) {
  const fields = new GoalFields(question.goalSettings, await get("groupings").catch(() => []));
  fields.setClasses(question.task === "number" ? null : question.classes.map(({ name }) => name));
  const message = h("p", { class: "message error", role: "alert" });
  const save = async () => {
    if (!fields.reportValidity()) return;
    await change("set_goal", { question: question.name, goal: fields.value });
    dialog.close();
  };
  const onFailure = (reason) => (message.textContent = reason);
  const saveButton = slowButton("Save", save, onFailure, { class: "primary" });
  const onkeydown = ({ key, target }) => key === "Enter" && target.matches("input") && saveButton.click();
  const dialog = openDialog(
    "Goal",
    { class: "goal-editor", onkeydown },
    fields.element,
    message,
    h("p", { class: "buttons" }, saveButton),
  );
}

function people(question) {
  const [{ agreement, conflicts, imported }, { isOwner, person }] = [question, project];
  const [answers, held] = [new Map(question.people), new Map(project.holders)];
  const release = (name) => async () => {
    const { rows } = await change("release", { person: name });
    toast(`Released ${counted(rows, "row")} for others to answer.`);
  };
  const holding = (name) => [
    number(held.get(name) ?? 0),
    held.has(name) &&
      (isOwner || name === person) &&
      slowButton("Release", release(name), toast, { class: "link", "aria-label": `Release ${name}'s rows` }),
  ];
  const names = [...new Set([...answers.keys(), ...held.keys()])];
  const rows = names.map((name) => [name, number(answers.get(name) ?? 0), holding(name)]);
  if (imported) rows.push(["(imported)", number(imported), ""]);
  return [
    rows.length ? table(["", "Answered", "Assigned"], rows) : muted("No answers yet."),
    agreement &&
      muted(
        `They agree on ${percent(agreement.share)} of the ${counted(agreement.rows, "row")} that several people answered.`,
      ),
    conflicts > 0 &&
      h("p", {}, h("a", { href: "#review/conflicts" }, `Settle ${counted(conflicts, "conflict")}`)),
    isOwner &&
      names.every((name) => name === person) &&
      h("p", {}, h("a", { href: "#setup" }, "Invite colleagues")),
  ];
}

function exportPanel() {
  const save = (words, format, ending, attributes) => {
    const work = async () => {
      const href = URL.createObjectURL(await download("export", { format }));
      h("a", { href, download: project.project + ending }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    };
    return slowButton(words, work, toast, attributes);
  };
  return panel(
    "Export",
    muted("Every row with its label: a person's where there is one, and otherwise the model's."),
    h(
      "p",
      { class: "buttons" },
      save("Download Excel", "xlsx", "-labelled.xlsx", { class: "primary" }),
      save("Download CSV", "csv", "-labelled.csv"),
      project.hasReferences && save("Download RIS", "ris", "-labelled.ris"),
    ),
    muted(
      "The report says how the labels were made and tested. The model file labels new rows. ",
      "Some of your data can be recovered from that file, so keep it as private as the data.",
    ),
    h(
      "p",
      { class: "buttons" },
      save("Download report", "report", "-report.html"),
      save("Download model", "model", ".model"),
    ),
  );
}
