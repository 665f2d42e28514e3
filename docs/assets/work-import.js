// Merges a downloaded work file into this browser's work. The reader resolves every conflict.

import { createButton, createElement } from "./dom.js";
import { isPassed, work } from "./work.js";
import { getSavedCode, parseWorkFile } from "./work-file.js";

const MAX_FILE_BYTES = 10e6; // more than localStorage can hold

const formatBlockCount = (count) => `${count} ${count === 1 ? "block" : "blocks"}`;

/** Return an id under which to store a section whose block is unknown: the same one every time. */
function findUnmatchedId({ page, record }, usedKeys) {
  for (let number = 1; ; number += 1) {
    const id = `imported-${number}`;
    const savedCode = getSavedCode(work.read(id, page));
    const isAvailable = savedCode === undefined || savedCode === getSavedCode(record);
    if (isAvailable && !usedKeys.has(`${page}#${id}`)) return id;
  }
}

/** Return `sections` with unique keys, and with the record that each key now holds as `existing`. */
function assignKeys(sections) {
  const usedKeys = new Set();
  return sections.map((section) => {
    const { page } = section;
    const isUnmatched = section.id === undefined || usedKeys.has(`${page}#${section.id}`);
    const id = isUnmatched ? findUnmatchedId(section, usedKeys) : section.id;
    usedKeys.add(`${page}#${id}`);
    return { ...section, id, isUnmatched, existing: work.read(id, page) };
  });
}

function isConflict({ existing, record }) {
  return Boolean(getSavedCode(existing)) && getSavedCode(existing) !== getSavedCode(record);
}

function addsInformation({ existing, record }) {
  if (!getSavedCode(existing)) return true;
  if (existing.code === undefined) return record.code !== undefined;
  return isPassed(record) && !isPassed(existing);
}

/** Return the choices for one `conflict`, with this browser's version selected. */
function createConflictFieldset(conflict, index) {
  const createChoice = (label, record, checked) => {
    const radio = createElement("input", { type: "radio", name: `conflict-${index}`, checked });
    const text = isPassed(record) ? ` ${label} (passed)` : ` ${label}`;
    return createElement("label", {}, radio, text, createElement("pre", {}, getSavedCode(record)));
  };
  return createElement(
    "fieldset",
    {},
    createElement("legend", {}, conflict.heading),
    createChoice("Keep this browser's", conflict.existing, true),
    createChoice("Use the file's", conflict.record, false),
  );
}

/** Resolve to the `conflicts` in which the reader chooses the file, or to undefined on Cancel. */
function askToResolve(conflicts) {
  const fieldsets = conflicts.map(createConflictFieldset);
  const title = `The file and this browser differ in ${formatBlockCount(conflicts.length)}`;
  const dialog = createElement("dialog", { className: "conflicts", ariaLabel: title });
  const getFileRadio = (fieldset) => fieldset.querySelectorAll("input")[1];
  const selectAllFromFile = () => {
    for (const fieldset of fieldsets) getFileRadio(fieldset).checked = true;
  };
  const buttons = [
    createButton("Import", () => dialog.close("import")),
    createButton("Select all from the file", selectAllFromFile),
    createButton("Cancel", () => dialog.close()),
  ];
  const controls = createElement("div", { className: "controls" }, ...buttons);
  dialog.append(createElement("h3", {}, title), ...fieldsets, controls);
  document.querySelector("article").append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      const chosen = conflicts.filter((_, index) => getFileRadio(fieldsets[index]).checked);
      dialog.remove();
      resolve(dialog.returnValue === "import" ? chosen : undefined);
    });
  });
}

/** Return the record to store for `section`. Code that it replaces stays available for undo. */
function mergeRecords(section) {
  const { existing, record } = section;
  if (!isConflict(section)) return { ...(existing.code && existing), ...record };
  return { ...(record.undo ?? record), undo: existing.code ? existing : existing.undo };
}

/** Import `file`, and return a summary for the reader. Throw if it is not a valid work file. */
export async function importWork(file) {
  if (file.size > MAX_FILE_BYTES) {
    throw new Error(`It is over ${MAX_FILE_BYTES / 1e6} MB. Choose your linreg-work.md.`);
  }
  const sections = assignKeys(parseWorkFile(await file.text()));
  const conflicts = sections.filter(isConflict);
  const replacements = conflicts.length ? await askToResolve(conflicts) : [];
  if (!replacements) return "Nothing was imported.";

  const additions = sections.filter((section) => !isConflict(section) && addsInformation(section));
  const changes = [...additions, ...replacements];
  const stored = changes.filter((change) =>
    work.write(change.id, mergeRecords(change), change.page),
  );
  work.notifyReplace();
  work.requestPersistence();

  const unmatched = sections.filter((section) => section.isUnmatched);
  const unmatchedHeadings = [...new Set(unmatched.map((section) => section.heading))].join("; ");
  const counts = [
    ["Already here", sections.length - conflicts.length - additions.length],
    ["Kept this browser's version", conflicts.length - replacements.length],
    [
      "Not saved, because this browser's storage is full or blocked",
      changes.length - stored.length,
    ],
    [
      `Not matched to a block, so only in “Download my work” (${unmatchedHeadings})`,
      unmatched.length,
    ],
  ];
  const details = counts
    .filter(([, count]) => count)
    .map(([label, count]) => `${label}: ${count}.`);
  return [`Imported ${formatBlockCount(stored.length)}.`, ...details].join(" ");
}
