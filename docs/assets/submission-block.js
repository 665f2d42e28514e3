// The block of the "Check my code" page, which takes pasted code, a file or a starter.

import { Block } from "./block.js";
import { createButton, createElement, createFilePicker } from "./dom.js";
import { python } from "./python.js";

const MAX_FILE_BYTES = 50e6; // a notebook is mostly outputs, which are discarded
const MAX_CODE_LENGTH = 200_000;
const CELL_MARKER = "# %%"; // tooling/browser/submission.py splits the code at these lines

/** Return the code cells of the notebook JSON `text` as one script. */
function convertNotebookToScript(text) {
  let codeCells;
  try {
    codeCells = JSON.parse(text).cells.filter((cell) => cell.cell_type === "code");
  } catch {
    throw new Error("it is not a valid notebook. Save it again from Jupyter or Colab.");
  }
  if (codeCells.length === 0) throw new Error("it has no code cells.");
  const formatCell = ({ source }, index) =>
    `${CELL_MARKER} cell ${index + 1}\n${[source].flat().join("").trimEnd()}`;
  return codeCells.map(formatCell).join("\n\n");
}

async function readCode(file) {
  if (!/\.(py|ipynb)$/i.test(file.name)) throw new Error("choose a .py or .ipynb file.");
  if (file.size > MAX_FILE_BYTES) {
    throw new Error(`it is over ${MAX_FILE_BYTES / 1e6} MB. Paste the functions to check instead.`);
  }
  const text = await file.text();
  const code = /\.ipynb$/i.test(file.name) ? convertNotebookToScript(text) : text;
  if (code.length > MAX_CODE_LENGTH) {
    const limit = MAX_CODE_LENGTH.toLocaleString("en");
    throw new Error(`its code is over ${limit} characters. Paste the functions to check instead.`);
  }
  return code.replaceAll(/\r\n?/g, "\n");
}

export class SubmissionBlock extends Block {
  constructor(root) {
    const placeholderText = "Paste your code, or drop a .py or .ipynb file here.";
    super(root, { runLabel: "Check", placeholderText });
    this.runButton.after(createButton("Run", () => this.run({ isPlainRun: true })));

    const filePicker = createFilePicker("Open a file", ".py,.ipynb", (file) =>
      this.#openFile(file),
    );
    const starterButtons = [...document.querySelectorAll(".starters .highlight")].map((listing) => {
      const code = listing.querySelector("code").textContent.trimEnd();
      return createButton(listing.querySelector(".filename").textContent, () => this.#load(code));
    });
    const sources = [...filePicker, "or try", ...starterButtons];
    root.prepend(createElement("div", { className: "controls sources" }, ...sources));

    this.entryInput = createElement("input", {
      placeholder: "every definition",
      spellcheck: false,
    });
    this.entryInput.setAttribute("autocapitalize", "off");
    this.entryInput.addEventListener("keydown", (event) => {
      event.stopPropagation(); // Ctrl+Z here must not undo in the editor
      if (event.key === "Enter") this.run();
    });
    this.resetButton.after(createElement("label", {}, "Entry ", this.entryInput));
    this.#acceptDroppedFiles();
  }

  get needsPlotting() {
    return true;
  }

  #acceptDroppedFiles() {
    const hasFiles = (event) => event.dataTransfer.types.includes("Files");
    document.addEventListener("dragover", (event) => {
      if (hasFiles(event)) event.preventDefault();
    });
    const handleDrop = (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      event.stopPropagation(); // CodeMirror would insert the file's raw text
      const { files } = event.dataTransfer;
      if (files.length === 1) this.#openFile(files[0]);
      else this.showOutputs([["error", `Drop one file at a time, not ${files.length}.`]]);
    };
    document.addEventListener("drop", handleDrop, { capture: true });
  }

  async #openFile(file) {
    try {
      await this.#load(await readCode(file));
    } catch (error) {
      this.showOutputs([["error", `Could not open ${file.name}: ${error.message}`]]);
      this.outputSource = this.source;
      this.updateNotice();
    }
  }

  async #load(code) {
    await this.replaceCode(code);
    this.entryInput.value = "";
    this.run();
  }

  execute({ isPlainRun = false } = {}) {
    if (isPlainRun) return super.execute();
    const request = {
      code: this.editor.code,
      entry: this.entryInput.value.trim(),
      outputWidth: this.output.clientWidth,
    };
    return python.call("submission", request, (outputs) => this.scheduleProgress(outputs));
  }
}
