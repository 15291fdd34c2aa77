// The start screen's second step: how the file is read, what the answers are, the goal, and Begin.

import { button, fill, h, muted, panel, slowButton } from "../dom.js";
import { counted, number } from "../format.js";
import { tabStore } from "../project.js";
import { post } from "../server.js";
import { QuestionList } from "../question-fields.js";
import { columnTable, OptionFields } from "./reading.js";

export class ProjectForm {
  #file;
  #choices; // arguments of Project.create, but for those that the fields below hold
  #preview = null;
  #previews = 0;
  #fields;
  #onLink;
  #size = muted();
  #rows = h("div", { class: "part" }, muted("Reading the file…"), h("progress"));
  #question = h("div", { class: "part question", role: "alert" });
  #options;
  #plan = h("div", { class: "part" });
  #message = h("p", { class: "message error", role: "alert" });
  #working = h("p", { class: "working muted", hidden: true }, h("progress"), "Making the project…");
  #begin = slowButton(
    "Begin labelling",
    () => this.#create(),
    (reason) => this.#fail(reason),
    { class: "primary" },
  );

  /** `onLink` gets the link of the project that was made. */
  constructor({ file, choices }, options, { onBack, onLink }) {
    this.#file = file;
    const { questions, classes, multi_label, regression, goal, ...reading } = choices;
    this.#choices = reading;
    this.#onLink = onLink;
    this.#fields = new QuestionList(choices, {
      onChange: () => this.#read(this.#choices),
      onAdd: () => this.#takeAnswerColumns(),
    });
    const back = button({ class: "link", onclick: onBack }, "Choose another file");
    this.#options = new OptionFields(options, (name, value) =>
      this.#read({ ...this.#choices, [name]: value }),
    );
    this.element = h(
      "div",
      { class: "start", oninput: () => this.#keep(), onchange: () => this.#keep() },
      h("header", {}, h("h2", { class: "title", dir: "auto" }, file), this.#size, back),
      panel("1. Was the file read correctly?", this.#question, this.#rows, this.#options.element),
      this.#fields.element,
      h("footer", {}, h("div", {}, this.#plan, this.#message, this.#working), this.#begin),
    );
    this.#read(reading);
  }

  get #request() {
    return {
      file: this.#file,
      choices: { ...this.#choices, ...this.#fields.value },
    };
  }

  /** With several questions, columns of labels and hints belong to one of them, and no longer to the file. */
  #takeAnswerColumns() {
    const { label_column, hint_column = [], hint_confidence, ...rest } = this.#choices;
    this.#choices = rest;
    const hints =
      hint_column.length > 1 || hint_confidence?.[0]
        ? { hint_column, hint_confidence }
        : { hint_column: hint_column[0] };
    // A column that was found by its name would be lost when the question is renamed.
    const found = this.#preview?.columns.find(({ role }) => role === "label")?.name;
    return { label_column: label_column ?? found, ...hints };
  }

  /** For a reload. */
  #keep() {
    tabStore.set("form", this.#request);
  }

  /** Read the file with these choices. If they do not work, the last that did are shown and stand. */
  async #read(choices) {
    const [mine, before] = [++this.#previews, this.#choices];
    this.#choices = choices;
    this.#begin.disabled = true;
    this.#rows.classList.add("stale");
    const reply = await post("preview", this.#request).catch((error) => ({ error }));
    if (mine !== this.#previews) return;
    this.#rows.classList.remove("stale");
    fill(this.#message);
    if (reply.question) {
      this.#preview = null;
      this.#showPreview();
      return this.#ask(reply);
    }
    fill(this.#question, reply.error && h("p", { class: "message error" }, reply.error.message));
    if (reply.error) this.#options.openFor(reply.error.message);
    if (!reply.error) this.#preview = reply;
    else if (this.#preview) this.#choices = before;
    this.#showPreview();
  }

  #ask({ question, answers }) {
    const option = ([words, { classes, multi_label, ...settled }]) => {
      const merged = ([name, value]) => [
        name,
        isMapping(value) ? { ...this.#choices[name], ...value } : value,
      ];
      const choices = { ...this.#choices, ...Object.fromEntries(Object.entries(settled).map(merged)) };
      const onclick = () => {
        if (multi_label) this.#fields.first.allowSeveral();
        if (classes) this.#fields.first.addClasses(classes);
        this.#read(choices);
      };
      return button({ onclick, dir: "auto" }, words);
    };
    fill(this.#question, h("strong", {}, question), h("p", { class: "buttons" }, answers.map(option)));
    this.#question.scrollIntoView({ block: "nearest" });
  }

  #showPreview() {
    const { rows, labelled, columns, moreColumns, notes = [], plan = [] } = this.#preview ?? {};
    const scrolled = this.#rows.querySelector(".columns")?.scrollLeft ?? 0;
    const table =
      columns &&
      columnTable(columns, this.#choices, (choices) => this.#read(choices), this.#fields.isSeveral);
    fill(this.#size, rows && counted(rows, "row"), labelled > 0 && `, ${number(labelled)} labelled already`);
    fill(
      this.#rows,
      table,
      moreColumns > 0 && muted(`Not shown: ${counted(moreColumns, "more column")}.`),
      notes.map((note) => muted(note)),
    );
    table?.scrollTo(scrolled, 0);
    fill(
      this.#plan,
      plan.map((sentence) => muted(sentence)),
    );
    this.#options.show(this.#choices);
    this.#begin.disabled = !this.#preview;
    this.#fields.follow(this.#preview ?? {});
    this.#keep();
  }

  async #create() {
    if (!this.#fields.reportValidity()) return;
    fill(this.#message);
    this.#working.hidden = false;
    const reply = await post("create", this.#request);
    if (reply.link) return this.#onLink(reply.link);
    this.#working.hidden = true;
    this.#ask(reply);
  }

  #fail(reason) {
    this.#working.hidden = true;
    this.#message.textContent = reason;
    this.#options.openFor(reason);
  }
}

const isMapping = (value) => value?.constructor === Object;
