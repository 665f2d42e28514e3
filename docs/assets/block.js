// An editable block: its editor, controls, output and saved record.

import { createButton, createElement } from "./dom.js";
import { Editor, KEYBOARD_HELP } from "./editor.js";
import { renderOutput } from "./outputs.js";
import { python } from "./python.js";
import { widenProseCells } from "./tables.js";
import { isPassed, work } from "./work.js";

const SLOW_BLOCK_DELAY_MS = 4000;
const PROGRESS_INTERVAL_MS = 100; // rendering every report could starve the Stop button
const SLOW_BLOCK_WARNING = "Another block has not finished, and may contain an endless loop.";
const LOADING_STATUSES = {
  idle: "Loading Python…",
  loading: "Loading Python…",
  "loading-matplotlib": "Loading matplotlib…",
};

/** The page's blocks, in document order. It dispatches "change", and "run" with the block. */
class BlockList extends EventTarget {
  all = [];
  /** The block that Python has been executing for SLOW_BLOCK_DELAY_MS, if any. */
  slowBlock;
  #slowBlockTimer;

  /** Return the blocks whose variables the code at `node` can use. */
  findDependencies(node) {
    const precedesNode = (root) =>
      root.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING;
    return this.all.filter((block) => block.definesVariables && precedesNode(block.root));
  }

  /** Record that Python has started executing `block`, or with no argument that it is idle. */
  trackExecution(block) {
    clearTimeout(this.#slowBlockTimer);
    this.slowBlock = undefined;
    if (!block) return;
    this.#slowBlockTimer = setTimeout(() => {
      if (python.state === "loading-matplotlib") return this.trackExecution(block);
      this.slowBlock = block;
      for (const other of this.all) if (other.isRunning) other.showProgress();
    }, SLOW_BLOCK_DELAY_MS);
  }

  notifyChange() {
    for (const block of this.all) block.updateNotice();
    this.dispatchEvent(new Event("change"));
  }
}

export const blocks = new BlockList();

export class Block {
  #partialOutputs = [];
  #progressTimer;
  #completion;

  constructor(root, { runLabel = root.dataset.check ? "Check" : "Run", placeholderText } = {}) {
    this.root = root;
    this.id = root.dataset.id;
    this.check = root.dataset.check;
    this.definesVariables = root.matches(".block-run, .block-shared");
    this.record = work.read(this.id);
    this.output = root.querySelector(".output");
    this.output.setAttribute("aria-live", "polite");
    this.builtOutput = [...this.output.childNodes];

    const listing = root.querySelector(".highlight");
    this.originalCode = listing.querySelector("code").textContent.trimEnd();
    this.editor = new Editor({
      code: this.record.code ?? this.originalCode,
      label: `Python code, block ${blocks.all.length + 1}`,
      placeholderText,
      onEdit: () => this.#handleEdit(),
      onRun: () => this.run(),
    });
    this.#createControls(runLabel);
    listing.replaceWith(this.editor.element, this.controls);
    this.output.before(this.notice);

    this.editor.element.addEventListener("focusin", () => this.startPython());
    this.controls.addEventListener("keydown", (event) => this.editor.applyHistoryShortcut(event));
  }

  #createControls(runLabel) {
    this.runButton = createButton(runLabel, () => this.run());
    this.runButton.title = "Ctrl+Enter";
    this.stopButton = createButton("Stop", () => python.stop());
    this.resetButton = createButton("Reset", () => this.#resetOrUndo());
    this.status = createElement("span", { role: "status" });
    const help = createElement("span", { className: "keyboard-help" }, KEYBOARD_HELP);
    const buttons = [this.runButton, this.stopButton, this.resetButton];
    this.controls = createElement("div", { className: "controls" }, ...buttons, help, this.status);

    this.updateButton = createButton("Update", () => this.update());
    this.noticeText = createElement("span", {}, "Out of date: the code has changed.");
    const noticeProperties = { className: "controls stale", hidden: true };
    this.notice = createElement("p", noticeProperties, this.updateButton, this.noticeText);

    for (const button of [this.runButton, this.updateButton]) {
      button.addEventListener("pointerenter", () => this.startPython());
    }
  }

  get isEdited() {
    return this.editor.code !== this.originalCode;
  }

  get isRunning() {
    return this.root.dataset.state === "running";
  }

  get isStale() {
    return !this.isRunning && this.output.hasChildNodes() && this.outputSource !== this.source;
  }

  get dependencies() {
    return blocks.findDependencies(this.root);
  }

  /** As JSON, the code that the output depends on: that of the dependencies, then this block's. */
  get source() {
    return JSON.stringify([...this.dependencies, this].map((block) => block.editor.code));
  }

  get originalSource() {
    return JSON.stringify([...this.dependencies, this].map((block) => block.originalCode));
  }

  get needsPlotting() {
    return /matplotlib|plot/.test(this.source);
  }

  startPython() {
    python.start({ plotting: this.needsPlotting });
  }

  // The saved record

  #saveRecord(record) {
    this.record = record;
    this.#updateResetLabel();
    const isSaved = work.write(this.id, record);
    if (!isSaved) this.status.textContent = "This browser is not keeping your work.";
  }

  #updateResetLabel() {
    const undoLabel = this.record.code === undefined ? "Undo reset" : "Undo replace";
    this.resetButton.textContent = this.record.undo ? undoLabel : "Reset";
  }

  #handleEdit() {
    const { passed, undo } = this.record;
    const code = this.isEdited ? this.editor.code : undefined;
    if (undo && undo.code === code && !this.isRunning) {
      this.#replaceRecord(undo);
    } else {
      this.status.textContent = "";
      // `passed` is retained so that undoing this edit makes the exercise count again.
      this.#saveRecord({ code, passed: passed ?? undo?.passed });
      blocks.notifyChange();
    }
  }

  #replaceRecord(record) {
    this.showRecord(record);
    this.#saveRecord(record);
  }

  /** Show the code of a saved `record`, with its verdict or else the build's output. */
  showRecord(record) {
    this.record = record;
    this.editor.setCode(record.code ?? this.originalCode);
    this.#updateResetLabel();
    this.showBuiltOutput();
    if (isPassed(record)) {
      this.output.replaceChildren(renderOutput(["pass", "Correct."]));
      const isImported = JSON.parse(record.passed).length === 1; // without its dependencies
      this.outputSource = isImported ? this.source : record.passed;
    }
    this.#setState("ready", this.isEdited ? "Your edit, kept in this browser" : "Editable");
  }

  showBuiltOutput() {
    this.output.replaceChildren(...this.builtOutput);
    this.outputSource = this.originalSource;
  }

  /** Replace the code. The reader's own last edit stays available for undo. */
  async replaceCode(code) {
    await this.#stopIfRunning();
    const undo = this.record.undo ?? (this.isEdited ? this.record : undefined);
    this.#replaceRecord({ code, undo });
  }

  async #resetOrUndo() {
    await this.#stopIfRunning();
    this.#replaceRecord(this.record.undo ?? { undo: this.isEdited ? this.record : undefined });
  }

  // Running

  async #stopIfRunning() {
    if (!this.isRunning) return;
    python.stop();
    await this.#completion;
  }

  /** Start running, unless already running. `options` is passed to `execute`. */
  run(options) {
    if (!this.isRunning) this.#completion = this.#runAndShow(options);
  }

  /** Run this block again, after any of its dependencies that are also stale. */
  update() {
    this.runButton.focus({ preventScroll: true });
    for (const block of this.dependencies) if (block.isStale) block.run();
    this.run();
  }

  async #runAndShow(options) {
    if (!blocks.all.some((block) => block.isRunning)) blocks.trackExecution();
    if (this.isEdited) work.requestPersistence();
    this.outputSource = this.source;
    this.output.style.minHeight = `${this.output.offsetHeight}px`; // prevents a layout shift
    this.#partialOutputs = [];
    this.#setState("running");
    this.showProgress();

    let outputs;
    let state;
    try {
      outputs = await this.execute(options);
      blocks.trackExecution();
      const hasKind = (kind) => outputs.some(([outputKind]) => outputKind === kind);
      state = (this.check ? !hasKind("pass") : hasKind("error")) ? "failed" : "done";
    } catch (error) {
      outputs = [...this.#getProgressOutputs(), ["warning", error.message]];
      state = "stopped";
    }
    clearTimeout(this.#progressTimer);
    this.#progressTimer = undefined;
    this.output.style.minHeight = "";
    this.showOutputs(outputs);
    this.#setState(state, state === "stopped" ? "" : "Ran here");
    if (this.check && state !== "stopped") {
      this.#saveRecord({
        ...this.record,
        passed: state === "done" ? this.outputSource : undefined,
      });
    }
    if (state === "done") blocks.dispatchEvent(new CustomEvent("run", { detail: this }));
  }

  /** Send the block to Python, with any extra request `fields`, and return its outputs. */
  async execute(fields = {}) {
    const { dependencies } = this;
    const above = dependencies.map(({ editor, isEdited, root }) => ({
      code: editor.code,
      mayFail: !isEdited && root.matches(".block-raises, .block-shared"),
    }));
    const outputWidth = this.output.clientWidth;
    const request = { above, code: this.editor.code, check: this.check, outputWidth, ...fields };
    const resolveBlockIndices = (outputs) =>
      outputs.map(([kind, content, index]) => [kind, content, dependencies[index]]);
    const onProgress = (outputs) => this.scheduleProgress(resolveBlockIndices(outputs));
    const onBlockStart = (index) => blocks.trackExecution(dependencies[index] ?? this);
    return resolveBlockIndices(await python.call("page", request, onProgress, onBlockStart));
  }

  // Output and status

  scheduleProgress(outputs) {
    this.#partialOutputs = outputs;
    this.#progressTimer ??= setTimeout(() => {
      this.#progressTimer = undefined;
      this.showProgress();
    }, PROGRESS_INTERVAL_MS);
  }

  #getProgressOutputs() {
    const { slowBlock } = blocks;
    if (!slowBlock || slowBlock === this) return this.#partialOutputs;
    return [...this.#partialOutputs, ["warning", SLOW_BLOCK_WARNING, slowBlock]];
  }

  showProgress() {
    this.showOutputs(this.#getProgressOutputs());
  }

  showOutputs(outputs) {
    const { output } = this;
    const isScrolledToEnd = output.scrollTop + output.clientHeight >= output.scrollHeight - 20;
    output.replaceChildren(...outputs.map((item) => renderOutput(item, this.root.dataset.alt)));
    widenProseCells(output);
    if (isScrolledToEnd) output.scrollTop = output.scrollHeight;
  }

  #setState(state, status = "") {
    this.root.dataset.state = state;
    this.status.textContent = status;
    // The `disabled` attribute would drop the keyboard focus.
    this.runButton.setAttribute("aria-disabled", this.isRunning);
    this.stopButton.setAttribute("aria-disabled", !this.isRunning);
    this.output.setAttribute("aria-busy", this.isRunning);
    blocks.notifyChange();
  }

  updateNotice() {
    this.notice.hidden = !this.isStale;
    if (this.isRunning) this.status.textContent = LOADING_STATUSES[python.state] ?? "Running…";
  }
}
