// The start screen: choose a file or a project, and then say how the file is to be labelled.

import { button, fill, h, muted, panel, sleep, slowButton } from "../dom.js";
import { dropZone } from "../drop-zone.js";
import { fileSize, moment } from "../format.js";
import { project, tabStore } from "../project.js";
import { ignoreRepeats } from "../repeats.js";
import { get, post } from "../server.js";
import { ProjectForm } from "./form.js";

const view = document.getElementById("view");

/** A form that was begun in this tab comes back after a reload. */
async function show() {
  try {
    const start = await get("start");
    project.seat = start.seat;
    const onBack = () => {
      tabStore.remove("form");
      show();
    };
    const showForm = (draft) =>
      fill(view, new ProjectForm(draft, start.options, { onBack, onLink: leaveFor }).element);
    const draft = tabStore.get("form");
    if (draft) showForm(draft);
    else
      fill(
        view,
        chooser(start, (file) => showForm({ file, choices: start.choices })),
      );
  } catch (error) {
    view.textContent = error.message;
  }
}

/** `onFile` gets the name of a file or folder that is in the server's folder. */
function chooser({ folder, files, projects, uploadLimit }, onFile) {
  const message = h("p", { class: "message error", role: "alert" });
  const onFailure = (reason) => {
    message.textContent = reason;
    message.scrollIntoView({ block: "nearest" });
  };
  const open = (name) => async () => leaveFor((await post("open", { project: name })).link);
  const projectItem = (each) => slowButton(describe(each), open(each.name), onFailure);
  const fileItem = (each) => button({ onclick: () => onFile(each.name) }, describe(each));
  const list = (title, items) => items.length > 0 && panel(title, h("div", { class: "entries-here" }, items));
  return h(
    "div",
    { class: "start chooser" },
    h("h2", { class: "title" }, "What would you like to label?"),
    dropZone({ folder, uploadLimit }, onFile, onFailure),
    message,
    list("Continue a project", projects.map(projectItem)),
    list("Or start from something in this folder", files.map(fileItem)),
    muted(`Projects are kept in ${folder}, with a copy of any file that you drop.`),
  );
}

function describe({ name, bytes, changed }) {
  const facts = [bytes !== null && fileSize(bytes), moment(1000 * changed)].filter(Boolean).join(" · ");
  return [h("strong", { dir: "auto" }, name), h("span", { class: "muted" }, facts)];
}

/** The page may take over this port, so the link is followed only once the start screen has let go of it. */
async function leaveFor(link) {
  while (await get("start").catch(() => null)) await sleep(100);
  location.replace(link);
  await new Promise(() => {}); // so that the button stays busy
}

ignoreRepeats();
show();
