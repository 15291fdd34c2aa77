// The owner's Themes screen: groups of like rows, to read and to make classes of.

import { cardPreview } from "../card.js";
import { editClasses } from "../class-editor.js";
import { button, fill, h, muted, openDialog, select, slowButton } from "../dom.js";
import { counted, percent } from "../format.js";
import { change, projectChanged } from "../project.js";
import { post } from "../server.js";

const MOST_THEMES = 200;
const WORDS_SHOWN = 6;

export class ThemesScreen {
  #question;
  #until;
  /** "all", "new" or a class's key. */
  #scope;
  #asked = 0;
  /** The whole, and then each theme that was opened. A level has a `title`, a `scope`, and its `themes`. */
  #levels = [];
  /** The ticked themes, which may lie on different levels. */
  #ticked = new Set();
  #scopes = h("span");
  #trail = h("span", { class: "trail" });
  #count = h("input", {
    type: "number",
    min: 1,
    max: MOST_THEMES,
    "aria-label": "Number of themes",
    onchange: ({ target }) => target.reportValidity() && this.#find(Number(target.value)),
  });
  #message = h("p", { class: "message", role: "status" });
  #cards = h("ul", { class: "theme-cards" });
  #footer = h("div", { class: "theme-footer" });

  constructor({ question, detail }) {
    this.#question = question;
    this.#scope = detail === "new" ? detail : "all";
    const step = (words, by) => {
      const onclick = () => {
        const now = Number(this.#count.value) || 1;
        this.#find(Math.min(Math.max(now + by * Math.ceil(now / 10), 1), MOST_THEMES));
      };
      return button({ onclick, "data-repeats": true }, words);
    };
    this.element = h(
      "div",
      { class: "themes" },
      muted(
        "A theme is a group of similar rows. Make a class of one or several, and it becomes the model's first ",
        "guess for their rows.",
      ),
      h(
        "div",
        { class: "toolbar" },
        this.#scopes,
        this.#trail,
        step("Fewer", -1),
        this.#count,
        step("More", 1),
        button({ class: "quiet", onclick: () => this.#offerNames() }, "Name with an LLM"),
      ),
      this.#message,
      this.#cards,
      this.#footer,
    );
  }

  start(until) {
    this.#until = until;
    projectChanged.listen(() => this.#showClasses(), until);
    this.#showClasses();
    this.#chooseScope(this.#scope);
  }

  get #level() {
    return this.#levels.at(-1);
  }

  get #hasClasses() {
    return this.#question.task !== "number";
  }

  #chooseScope(value) {
    this.#scope = value;
    const scope = { all: {}, new: { new: true } }[value] ?? { class: Number(value) };
    this.#levels = [{ title: "Top", scope, themes: [] }];
    this.#ticked.clear();
    this.#show();
    this.#find();
  }

  async #find(n = 0) {
    const [mine, level] = [++this.#asked, this.#level];
    if (n) this.#count.value = n;
    this.#cards.setAttribute("aria-busy", "true");
    if (!level.themes.length) this.#say("Finding the themes…", "muted");
    const reply = await post(
      "themes",
      { question: this.#question.name, ...level.scope, n },
      this.#until,
    ).catch((error) => ({ error }));
    if (mine !== this.#asked) return;
    this.#cards.removeAttribute("aria-busy");
    if (reply.error) return this.#say(reply.error.message, "error");
    this.#replace(level, reply.themes);
    this.#say(noteOn(level.scope, reply), "muted");
    if (reply.isPartial && reply.themes.length)
      this.#message.append(button({ class: "link", onclick: () => this.#find(n) }, "Find the themes again"));
  }

  #replace(level, themes) {
    for (const each of level.themes) this.#ticked.delete(each);
    level.themes = themes;
    this.#show();
  }

  #goTo(levels) {
    this.#asked++; // a reply that is on its way was for the level before
    this.#cards.removeAttribute("aria-busy");
    this.#levels = levels;
    this.#say("");
    this.#show();
    if (!this.#level.themes.length) this.#find();
  }

  #say(words, kind = "") {
    this.#message.textContent = words;
    this.#message.className = `message ${kind}`;
  }

  #show() {
    const { themes } = this.#level;
    const total = sizeOf(themes);
    const step = ({ title }, depth) =>
      depth < this.#levels.length - 1
        ? [button({ class: "link", onclick: () => this.#goTo(this.#levels.slice(0, depth + 1)) }, title), "›"]
        : h("strong", { dir: "auto" }, title);
    fill(this.#trail, this.#levels.length > 1 && this.#levels.map(step));
    this.#count.value = themes.length || "";
    fill(
      this.#cards,
      themes.map((theme) => this.#card(theme, total)),
    );
    this.#showFooter();
  }

  #card(theme, total) {
    const onchange = ({ target }) => {
      this.#ticked[target.checked ? "add" : "delete"](theme);
      this.#showFooter();
    };
    const open = () =>
      this.#goTo([...this.#levels, { title: theme.name, scope: { theme: theme.key }, themes: [] }]);
    const tick =
      this.#hasClasses && h("input", { type: "checkbox", checked: this.#ticked.has(theme), onchange });
    const otherWords = theme.words.filter((word) => !theme.name.split(", ").includes(word));
    return h(
      "li",
      { class: "panel theme" },
      h(
        "header",
        {},
        h("label", {}, tick, h("h2", { dir: "auto" }, theme.name)),
        h("span", { class: "muted" }, `${counted(theme.size, "row")} · ${percent(theme.size / total)}`),
      ),
      h(
        "p",
        { class: "muted", dir: "auto" },
        theme.description || otherWords.slice(0, WORDS_SHOWN).join(", "),
      ),
      h(
        "ul",
        { class: "examples" },
        theme.examples.map((card) => h("li", {}, exampleElement(card))),
      ),
      h(
        "p",
        { class: "buttons" },
        this.#hasClasses && button({ onclick: () => this.#offerClass([theme]) }, "Make a class"),
        theme.size > theme.examples.length && button({ class: "quiet", onclick: open }, "Open"),
        theme.label !== null && h("span", { class: "chip checked", dir: "auto" }, theme.label),
      ),
    );
  }

  #showClasses() {
    const classes = this.#question.classes.map(({ key, name }) => [String(key), `Rows of the class ${name}`]);
    const scopes = [["all", "All rows"], ["new", "Added rows that are unlike the others"], ...classes];
    // Made anew only when it changes, or an open list would close whenever a colleague answers.
    if (JSON.stringify(scopes) === this.#scopes.dataset.shown) return;
    this.#scopes.dataset.shown = JSON.stringify(scopes);
    const onchange = ({ target }) => this.#chooseScope(target.value);
    fill(this.#scopes, select({ "aria-label": "Rows to group", onchange }, scopes, this.#scope));
    if (this.#scopes.firstChild.value !== this.#scope) this.#chooseScope("all");
    this.#showFooter();
  }

  #showFooter() {
    const { classes } = this.#question;
    const ticked = [...this.#ticked];
    this.#footer.hidden = !this.#hasClasses;
    fill(
      this.#footer,
      h(
        "span",
        { class: "chips" },
        classes.map(({ name }) => h("span", { class: "chip", dir: "auto" }, name)),
        !classes.length && h("span", { class: "muted" }, "No classes yet"),
      ),
      button(
        { class: "quiet", onclick: () => editClasses(this.#question) },
        classes.length ? "Edit classes" : "Type the classes instead",
      ),
      ticked.length > 0
        ? button(
            { class: "primary", onclick: () => this.#offerClass(ticked) },
            `Make one class of ${counted(ticked.length, "theme")}`,
          )
        : classes.length > 0 && h("a", { class: "button primary", href: "#label" }, "Start labelling"),
    );
  }

  #offerClass(themes) {
    const question = this.#question;
    const problem = h("p", { class: "message error", role: "status" });
    const name = h("input", {
      value: themes[0].label ?? themes[0].name,
      required: true,
      list: "class-names",
      autocomplete: "off",
    });
    const description = h("input", {
      value: themes[0].description,
      placeholder: "What belongs in it (optional)",
      autocomplete: "off",
    });
    // A tick could not say that a row has further classes, or that the question does not apply to it.
    const takesAnswers = question.task === "single" && !Object.keys(question.onlyIf).length;
    const example = (card) =>
      h("label", {}, h("input", { type: "checkbox", value: card.id }), exampleElement(card));
    const examples = h(
      "div",
      { class: "examples" },
      takesAnswers && themes.map((each) => each.examples.map(example)),
    );
    const onsubmit = async (event) => {
      event.preventDefault();
      const ids = [...examples.querySelectorAll(":checked")].map(({ value }) => value);
      const values = { name: name.value, description: description.value, examples: ids };
      try {
        await change("accept_themes", {
          question: question.name,
          themes: themes.map(({ key }) => key),
          ...values,
        });
      } catch (error) {
        return fill(problem, error.message);
      }
      for (const each of themes) {
        each.label = name.value.trim();
        this.#ticked.delete(each);
      }
      dialog.close();
      this.#show();
    };
    const dialog = openDialog(
      `A class for ${counted(sizeOf(themes), "row")}`,
      { class: "theme-editor" },
      h(
        "form",
        { class: "part", onsubmit },
        h("div", { class: "labelled-fields" }, field("Name", name), field("Description", description)),
        h(
          "datalist",
          { id: "class-names" },
          question.classes.map((each) => h("option", { value: each.name })),
        ),
        takesAnswers &&
          muted("Tick the examples that belong in this class. Only those are stored as your answers."),
        examples,
        problem,
        h("p", { class: "buttons" }, h("button", { class: "primary" }, "Make the class")),
      ),
    );
    name.focus();
    name.select();
  }

  #offerNames() {
    const level = this.#level;
    if (!level.themes.length) return;
    const [step, problem] = [h("div", { class: "part" }), h("p", { class: "message error", role: "status" })];
    const fail = (reason) => fill(problem, reason);
    const input = (name, attributes) => h("input", { name, autocomplete: "off", ...attributes });
    const onsubmit = async (event) => {
      event.preventDefault();
      const themes = level.themes.map(({ key }) => key);
      const request = { ...Object.fromEntries(new FormData(form)), question: this.#question.name, themes };
      const send = async () => {
        const named = await post("name_themes", request);
        this.#replace(
          level,
          named.map((each, place) => ({ ...each, label: level.themes[place]?.label ?? null })),
        );
        dialog.close();
      };
      fail("");
      await post("plan_theme_names", request).then(
        (plan) =>
          fill(
            step,
            h("p", {}, plan),
            h("p", { class: "buttons" }, slowButton("Send the examples", send, fail, { class: "primary" })),
          ),
        (error) => fail(error.message),
      );
    };
    const form = h(
      "form",
      { class: "part", onsubmit, oninput: () => fill(step) },
      muted("A language model reads each theme's words and examples, and names it. The key is never stored."),
      h(
        "div",
        { class: "labelled-fields" },
        field(
          "Address",
          input("url", { type: "url", required: true, placeholder: "http://localhost:11434/v1" }),
        ),
        field("Model", input("model", { required: true })),
        field("Key", input("key", { type: "password", placeholder: "If the server needs one" })),
      ),
      h("p", { class: "buttons" }, h("button", {}, "See what would be sent")),
    );
    const dialog = openDialog(
      "Name the themes",
      { class: "theme-editor" },
      h("div", { class: "part" }, form, step, problem),
    );
  }
}

const sizeOf = (themes) => themes.reduce((sum, { size }) => sum + size, 0);

const field = (words, control) => h("label", {}, words, control);

function exampleElement(card) {
  const element = cardPreview(card);
  return element.firstChild ? element : h("span", { class: "preview" }, card.title);
}

function noteOn(scope, { themes, isPartial }) {
  if (!themes.length) return scope.new ? "No added rows form a new theme." : "No row has that class.";
  const covered = counted(sizeOf(themes), "row");
  if (isPartial) return `These themes cover ${covered}. The others had not been read yet. `;
  if ("class" in scope)
    return "Answers keep their class. To have them asked again, split it under Edit classes.";
  return "";
}
