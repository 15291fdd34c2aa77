// Where a file is dropped or picked, and sent to the server.

import { h } from "./dom.js";
import { fileSize } from "./format.js";
import { upload } from "./server.js";

const FOR_ROWS = {
  title: "Drop a file here",
  kinds: "Excel, CSV, Parquet, JSON Lines, plain text or references",
};

/** `onFile` gets the name that the file has in the server's `folder`. */
export function dropZone({ folder, uploadLimit }, onFile, onFailure, { title, kinds } = FOR_ROWS) {
  const bar = h("progress", { hidden: true, "aria-label": "Upload" });
  const moveIt = `Move it to ${folder}, and reload this page.`;
  const send = async (file) => {
    if (!file || !bar.hidden) return;
    if (file.size > uploadLimit)
      return onFailure(`That file is larger than ${fileSize(uploadLimit)}. ${moveIt}`);
    bar.hidden = false;
    try {
      onFile((await upload(file)).name);
    } catch (error) {
      onFailure(error.message);
    }
    bar.hidden = true;
    input.value = "";
  };
  const ondrop = ({ dataTransfer: { files, items } }) => {
    zone.classList.remove("over");
    if (items[0]?.webkitGetAsEntry()?.isDirectory) onFailure(`A folder cannot be dropped. ${moveIt}`);
    else if (files.length > 1)
      onFailure("Drop one file at a time. More rows can be added later, under Setup.");
    else send(files[0]);
  };
  const input = h("input", { type: "file", onchange: () => send(input.files[0]) });
  const zone = h(
    "label",
    {
      class: "drop-zone",
      ondrop,
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
    },
    h("strong", {}, title),
    h("span", { class: "muted" }, kinds),
    h("span", { class: "button primary" }, "Choose a file"),
    input,
    bar,
  );
  // A file that is dropped beside the zone would otherwise replace the page.
  window.ondragover = window.ondrop = (event) => event.preventDefault();
  return zone;
}
