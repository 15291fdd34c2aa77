// The owner's Setup screen: colleagues, workbooks, more rows, columns, questions, and hints from an LLM.

import { button, fill, h, muted, openDialog, panel, select, sleep, slowButton } from "../dom.js";
import { dropZone } from "../drop-zone.js";
import { counted, number } from "../format.js";
import { toast } from "../frame.js";
import { change, hasSeveralQuestions, project } from "../project.js";
import { QuestionFields } from "../question-fields.js";
import { address, get, post } from "../server.js";
import { OptionFields, roleTable } from "../start/reading.js";
import { guidelinesPanel } from "../team.js";
import { workbooksPanel } from "../workbooks.js";

const FOLLOW_MS = 1000;
// A column of ids, labels, hints or documents keeps its role for good.
const LATER_ROLES = ["text", "number", "category", "date", "picture", "left out"];

export class SetupScreen {
  #hand;
  element = h("div", { class: "setup" });

  constructor({ hand }) {
    this.#hand = hand;
  }

  async start(until) {
    try {
      const setup = await get("setup");
      const onRows = () => this.#hand.refresh();
      const left = [teamPanel(setup), workbooksPanel(setup, messageLine()), rowsPanel(setup, onRows)];
      const right = [guidelinesPanel(), questionsPanel(setup, onRows), llmPanel(until)];
      const columns = setup.columns.some(({ cells }) => cells.length) && columnsPanel(setup);
      fill(this.element, h("div", {}, left), h("div", {}, right), columns);
    } catch (error) {
      fill(this.element, muted(error.message));
    }
  }
}

/** A line that says how the last action went. */
function messageLine() {
  const element = h("p", { class: "message", role: "status" });
  const say = (words, kind = "") => {
    element.textContent = words;
    element.className = `message ${kind}`;
  };
  return { element, say, fail: (reason) => say(reason, "error") };
}

function teamPanel(setup) {
  const [body, message] = [h("div", { class: "part" }), messageLine()];
  const update = async (call, values, words = "") => {
    await change(call, values);
    show(await get("setup"));
    message.say(words);
  };
  const colleague = ([name, link]) => {
    const withdrawn = `The link of ${name} no longer works. Their answers stay.`;
    const attributes = { class: "link danger", "aria-label": `Withdraw ${name}'s link` };
    return h(
      "p",
      { class: "colleague" },
      h("strong", { dir: "auto" }, name),
      h("input", {
        readonly: true,
        value: link,
        "aria-label": `Link of ${name}`,
        onfocus: ({ target }) => target.select(),
      }),
      slowButton("Withdraw", () => update("withdraw", { name }, withdrawn), message.fail, attributes),
    );
  };
  const share = (words, open) =>
    h(
      "p",
      { class: "buttons" },
      slowButton(words, () => update("share", { open }), message.fail),
    );
  const show = ({ team, isLocal, canClose }) =>
    fill(
      body,
      team.map(colleague),
      team.length > 0 &&
        isLocal && [
          muted(
            "These links work on this computer only. You can open the page to your local network until you stop fewlabels. ",
            "It is not encrypted, so do that only on a network that you trust.",
          ),
          share("Open to the network", true),
        ],
      !isLocal && muted("The page is open to the network. Send each person their own link."),
      canClose && share("Close to the network", false),
    );
  const name = h("input", {
    required: true,
    "aria-label": "Colleague's name",
    placeholder: "Name",
    autocomplete: "off",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    update("invite", { name: name.value }).then(
      () => (name.value = ""),
      (error) => message.fail(error.message),
    );
  };
  show(setup);
  return panel(
    "Colleagues",
    muted("Each gets a link of their own, with which they can read every row and answer under their name."),
    h("form", { class: "buttons", onsubmit }, name, h("button", {}, "Add a colleague")),
    body,
    message.element,
  );
}

/**
 * A button that posts `choices` on how to read cells. It comes with the options that few files need, and
 * shows any question that the server asks first. `send` posts them, and `onDone` gets the last reply.
 * `other` is a second button with the same options, and has its own `words`, `send` and `onDone`.
 */
function readingForm(words, fields, { message, other, ...main }) {
  let choices = {};
  const options = new OptionFields(fields, (name, value) => (choices = { ...choices, [name]: value }));
  const question = h("div", { class: "part question" });
  const onFailure = (reason) => {
    message.fail(reason);
    options.openFor(reason);
  };
  const attempt = async (action, settled = {}) => {
    choices = { ...choices, ...settled };
    const reply = await action.send(choices);
    if (!reply.question) return action.onDone(reply);
    const answer = ([text, each]) => slowButton(text, () => attempt(action, each), onFailure);
    fill(question, h("strong", {}, reply.question), h("p", { class: "buttons" }, reply.answers.map(answer)));
  };
  const buttons = [
    slowButton(words, () => attempt(main), onFailure, { class: "primary" }),
    other && slowButton(other.words, () => attempt(other), onFailure),
  ];
  return [h("p", { class: "buttons" }, buttons), question, options.element];
}

function columnsPanel(setup) {
  const [body, message] = [h("div", { class: "part" }), messageLine()];
  const { decimal, date_order, picture_folder, encoder } = setup.names;
  const fields = { names: { decimal, date_order, picture_folder, encoder }, encoders: setup.encoders };
  const show = ({ columns, moreColumns }, notes = []) => {
    const changed = new Map(); // roles, by column
    const send = (choices) => {
      const ignore = [...changed.keys()].filter((name) => changed.get(name) === "left out");
      const roles = Object.fromEntries([...changed].filter(([name]) => !ignore.includes(name)));
      message.say("");
      return change("set_columns", {
        choices: { ignore, ...choices, roles: { ...roles, ...choices.roles } },
      });
    };
    const onDone = async (reply) => {
      show(await get("setup"), reply.notes);
      message.say("The model now reads the columns this way.");
    };
    const menus = columns.map((column) => ({ ...column, offered: LATER_ROLES }));
    fill(
      body,
      roleTable(menus, (name, role) => {
        changed.set(name, role);
        message.say("Not saved yet.", "muted");
      }),
      moreColumns > 0 && muted(`Not shown: ${counted(moreColumns, "more column")}.`),
      notes.map((note) => muted(note)),
      readingForm("Save the columns", fields, { send, onDone, message }),
    );
  };
  show(setup);
  return panel(
    "Columns",
    muted("Each menu says how the model reads a column. You can change that, and every answer stays."),
    body,
    message.element,
  );
}

function rowsPanel(setup, onRows) {
  const { encoder, ...names } = setup.names;
  const [pending, message] = [h("div", { class: "part" }), messageLine()];
  const onDone = ({ notes, rows }) => {
    fill(
      pending,
      notes.map((note) => muted(note)),
      h("a", { href: "#themes/new" }, "Look for new themes in them"),
    );
    message.say(`Added ${counted(rows, "row")}.`);
    onRows();
  };
  const onLabelled = ({ name, rows, unfamiliar, differs, notes }, form) => {
    const link = h("a", { href: address("predictions", { name }), download: name }, `Download ${name}`);
    const advice =
      "These rows differ from those that the model learnt from. They may hold a class that it has not seen, " +
      "or a column may have changed. Read some of the marked rows, then add the file and label some.";
    fill(
      pending,
      form,
      h("p", {}, link),
      differs && h("p", { class: "message error" }, advice),
      notes.map((note) => muted(note)),
    );
    message.say(`Labelled ${counted(rows, "row")}, and marked ${number(unfamiliar)} as unfamiliar.`);
  };
  const offer = (file) => {
    const send = (choices) => change("append", { file, choices });
    const other = {
      words: "Label them without adding",
      send: (choices) => post("predict", { file, choices }),
      onDone: (reply) => onLabelled(reply, form),
    };
    const form = readingForm(`Add the rows of ${file}`, { names }, { send, onDone, message, other });
    message.say("");
    fill(pending, form);
  };
  const files = [["", "Or choose from the project's folder…"], ...setup.files.map((name) => [name, name])];
  const onchange = ({ target }) => target.value && offer(target.value);
  return panel(
    "More rows",
    muted(
      "Add them to the project, or only let the model label them. They need the same columns as the first rows.",
    ),
    dropZone(setup, offer, message.fail),
    setup.files.length > 0 && select({ "aria-label": "File to add", onchange }, files),
    pending,
    message.element,
  );
}

function questionsPanel({ columns }, onRows) {
  const declare = () => {
    const [fields, message] = [new QuestionFields({}, () => {}), messageLine()];
    const earlier = project.questions.map(({ name, classes }) => [name, classes.map((each) => each.name)]);
    fields.showAmongOthers({ title: "What is asked", earlier, columns: columns.map(({ name }) => name) });
    const firstName = h("input", { placeholder: "label", autocomplete: "off" });
    const isNameless = !hasSeveralQuestions() && earlier[0][0] === "label";
    const naming = h(
      "div",
      { class: "labelled-fields" },
      isNameless && h("label", {}, "Call the first question", firstName),
    );
    const save = async () => {
      if (!fields.reportValidity()) return;
      const first_name = firstName.value.trim() || undefined;
      await change("add_question", { declared: { ...fields.value, first_name } });
      dialog.close();
      toast("The question is added. Rows that were answered before are asked for it alone.");
      onRows();
    };
    const buttons = h(
      "p",
      { class: "buttons" },
      slowButton("Add the question", save, message.fail, { class: "primary" }),
    );
    const dialog = openDialog(
      "New question",
      { class: "question-editor" },
      h("div", { class: "part" }, naming, fields.element, message.element, buttons),
    );
  };
  return panel(
    "Questions",
    muted(
      hasSeveralQuestions()
        ? `Each row is asked for ${project.questions.map(({ name }) => name).join(", ")}.`
        : "Each row gets one label.",
    ),
    h("p", { class: "buttons" }, button({ onclick: declare }, "Ask one more question")),
  );
}

function llmPanel(until) {
  const [step, message] = [h("div", { class: "part" }), messageLine()];
  const field = (words, control) => h("label", {}, words, control);
  const input = (name, attributes) => h("input", { name, autocomplete: "off", ...attributes });
  const questions = project.questions.map(({ name }) => [name, name]);
  const follow = async () => {
    for (let run; !until.aborted && (run = await get("llm_run")); await sleep(FOLLOW_MS)) {
      form.inert = run.outcome === null;
      if (!form.inert) {
        fill(step);
        return message.say(run.outcome, run.failed ? "error" : "");
      }
      message.say(
        `Asking: ${number(run.done)} of ${run.total ? counted(run.total, "row") : "the rows"} done. You can label meanwhile.`,
        "muted",
      );
      if (!stop.isConnected) fill(step, stop);
    }
  };
  const stop = h(
    "p",
    { class: "buttons" },
    slowButton("Stop", () => post("stop_llm", {}), message.fail),
  );
  const onsubmit = async (event) => {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(form));
    const request = { ...values, n: Number(values.n), timeout: Number(values.timeout) };
    const send = async () => {
      await post("start_llm", request);
      await follow();
    };
    message.say("");
    try {
      const plan = await post("plan_llm", request);
      fill(
        step,
        h("p", {}, plan),
        h("p", { class: "buttons" }, slowButton("Send the rows", send, message.fail, { class: "primary" })),
      );
    } catch (error) {
      message.fail(error.message);
    }
  };
  const form = h(
    "form",
    { class: "part", onsubmit, oninput: () => fill(step) },
    h(
      "div",
      { class: "labelled-fields" },
      hasSeveralQuestions() && field("Question", select({ name: "question" }, questions)),
      field(
        "Address",
        input("url", { type: "url", required: true, placeholder: "http://localhost:11434/v1" }),
      ),
      field("Model", input("model", { required: true })),
      field("Key", input("key", { type: "password", placeholder: "If the server needs one" })),
      field("Rows", input("n", { type: "number", min: 1, placeholder: "All" })),
      field("Seconds to wait for a reply", input("timeout", { type: "number", min: 1, placeholder: "60" })),
      field("Proxy", input("proxy", { type: "url", placeholder: "If your network needs one" })),
      field(
        "Instructions",
        h("textarea", { name: "instructions", rows: 2, placeholder: "What the task is (optional)" }),
      ),
    ),
    h("p", { class: "buttons" }, h("button", {}, "See what would be sent")),
  );
  follow().catch(() => {}); // the banner shows a lost connection
  return panel(
    "Hints from an LLM",
    muted(
      "A language model suggests labels, which guide the model but never count as answers. The key is never stored.",
    ),
    form,
    step,
    message.element,
  );
}
