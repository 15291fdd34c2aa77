// The owner's dialog for adding, renaming, describing, merging, splitting and removing classes.

import { button, fill, h, muted, openDialog, select } from "./dom.js";
import { counted } from "./format.js";
import { change, hasSeveralQuestions, projectChanged } from "./project.js";

const FIELDS = ["name", "description"];

/** By question. They outlast the dialog, and so does whatever was typed into them and not saved. */
const editors = new Map();

export function editClasses(question) {
  if (!editors.has(question)) editors.set(question, { addForm: new AddForm(question), forms: new Map() });
  const { addForm, forms } = editors.get(question);
  const list = h("div", { class: "class-forms" });
  const follow = () => {
    for (const [key, form] of forms) {
      if (question.classes.some((each) => each.key === key)) continue;
      form.element.remove();
      forms.delete(key);
    }
    for (const each of question.classes) {
      if (!forms.has(each.key)) forms.set(each.key, new EditForm(question, addForm));
      const form = forms.get(each.key);
      form.follow(each);
      if (form.element.parentNode !== list) list.append(form.element);
    }
  };
  const open = new AbortController();
  const dialog = openDialog(
    hasSeveralQuestions() ? `Classes of ${question.name}` : "Classes",
    { class: "class-editor" },
    addForm.element,
    list,
  );
  dialog.addEventListener("close", () => open.abort());
  projectChanged.listen(follow, open.signal);
  follow();
  addForm.inputs.name.focus();
}

class ClassForm {
  inputs = {
    name: h("input", { name: "name", autocomplete: "off", required: true }),
    description: h("input", { name: "description", autocomplete: "off", placeholder: "What belongs in it" }),
  };
  #message = h("p", { class: "message", role: "status" });

  constructor(question, ...buttons) {
    this.question = question;
    const onsubmit = (event) => {
      event.preventDefault();
      this.submit(Object.fromEntries(FIELDS.map((field) => [field, this.inputs[field].value.trim()])));
    };
    const controls = [Object.values(this.inputs), h("span", { class: "buttons" }, buttons)];
    this.element = h("form", { onsubmit }, controls, this.#message);
  }

  say(words, kind = "") {
    this.#message.textContent = words;
    this.#message.className = `message ${kind}`;
    if (kind === "error") this.#message.scrollIntoView({ block: "nearest" });
  }

  /** Whether it worked. If not, the reason is shown here. */
  async attempt(name, values) {
    try {
      await change(name, { question: this.question.name, ...values });
      return true;
    } catch (error) {
      this.say(error.message, "error");
      return false;
    }
  }
}

class AddForm extends ClassForm {
  constructor(question) {
    super(question, h("button", { class: "primary" }, "Add"));
    this.inputs.name.placeholder = "New class";
    this.inputs.name.setAttribute("aria-label", "New class");
    this.inputs.description.setAttribute("aria-label", "Description of the new class");
  }

  async submit(values) {
    // Cleared at once, so that the next class can be typed while this one is on its way.
    this.element.reset();
    this.inputs.name.focus();
    if (await this.attempt("add_class", values)) return this.say(`Added ${values.name}.`);
    for (const field of FIELDS) this.inputs[field].value ||= values[field];
  }
}

class EditForm extends ClassForm {
  #saved = { name: "", description: "" };
  #ending = h("div", { class: "ending" });

  /** `addForm` says what became of a class, once its own form is gone. */
  constructor(question, addForm) {
    const more = button({ class: "quiet" }, "Merge, split, remove");
    super(question, h("button", {}, "Save"), more);
    more.addEventListener("click", () =>
      this.#ending.firstChild ? fill(this.#ending) : this.#offerEnding(addForm),
    );
    this.element.addEventListener("input", ({ target }) => {
      if (target.matches("input[name]")) this.say(this.#edited().length ? "Not saved yet." : "", "muted");
    });
    this.element.lastChild.before(this.#ending);
  }

  /** Show what the project has, except in a field that is being edited. */
  follow(each) {
    const edited = this.#edited();
    for (const field of FIELDS) {
      const input = this.inputs[field];
      if (!edited.includes(field) && input.value.trim() !== each[field]) input.value = each[field];
    }
    this.inputs.name.setAttribute("aria-label", `Name of ${each.name}`);
    this.inputs.description.setAttribute("aria-label", `Description of ${each.name}`);
    this.#saved = each;
  }

  async submit(values) {
    const changes = Object.fromEntries(this.#edited().map((field) => [field, values[field]]));
    if (await this.attempt("edit_class", { key: this.#saved.key, ...changes })) {
      this.say("name" in changes ? "Saved. Its answers follow the new name." : "Saved.");
    }
  }

  #edited() {
    return FIELDS.filter((field) => this.inputs[field].value.trim() !== this.#saved[field].trim());
  }

  #offerEnding(addForm) {
    const { key, name, count } = this.#saved;
    const others = this.question.classes
      .filter((each) => each.key !== key)
      .map((each) => [each.key, each.name]);
    const into = select({ "aria-label": `Merge ${name} into` }, [["", "Merge into…"], ...others]);
    const end = async (call, values, words) => {
      if (await this.attempt(call, { key, ...values })) addForm.say(words);
    };
    const mergeWords = () => `Merged ${name} into ${into.selectedOptions[0].text}.`;
    const onMerge = () => end("merge_class", { into: Number(into.value) }, mergeWords());
    const merge = button({ disabled: true, onclick: onMerge }, "Merge");
    into.addEventListener("change", () => (merge.disabled = !into.value));
    const parts = h("input", { "aria-label": `Split ${name} into`, placeholder: "Split into: crash, slow" });
    const onSplit = () => {
      const into = parts.value.split(",").filter((each) => each.trim());
      return end("split_class", { into }, `Split ${name}. Its rows are asked again.`);
    };
    parts.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault(); // or it would save the name
      onSplit();
    });
    const onRemove = () => end("remove_class", {}, `Removed ${name}.`);
    fill(
      this.#ending,
      muted(
        `${name} has ${counted(count, "row")}. If you merge it, they get the other class. If you split or ` +
          "remove it, they are asked again",
        this.question.task === "multi" && ", and lose their other classes until then",
        ". None of this can be undone.",
      ),
      h("p", { class: "buttons" }, parts, button({ onclick: onSplit }, "Split")),
      h(
        "p",
        { class: "buttons" },
        into,
        merge,
        button({ class: "danger", onclick: onRemove }, `Remove ${name}`),
      ),
    );
    this.#ending.scrollIntoView({ block: "nearest" });
  }
}
