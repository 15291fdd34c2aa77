// The start screen: choose a file or a project, and then say how the file is to be labelled.

import { fill } from "../dom.js";
import { ignoreRepeats } from "../repeats.js";
import { get } from "../server.js";
import { chooser } from "./chooser.js";
import { ProjectForm } from "./form.js";

const view = document.getElementById("view");

async function showChooser() {
  try {
    const start = await get("start");
    const onFile = (name) => fill(view, new ProjectForm(name, start, showChooser).element);
    fill(view, chooser(start, onFile));
  } catch (error) {
    view.textContent = error.message;
  }
}

// A file that is dropped beside the drop zone would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
ignoreRepeats();
showChooser();
