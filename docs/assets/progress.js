// Progress badges in the course's contents, and the toolbar that exports, imports and clears work.

import { createButton, createElement, createFilePicker, downloadFile } from "./dom.js";
import { LESSONS } from "./lessons.js";
import { downloadNotebook } from "./notebook.js";
import { CURRENT_PAGE, getPagePath, isPassed, SITE_URL, work } from "./work.js";
import { formatWorkFile } from "./work-file.js";
import { importWork } from "./work-import.js";

const IS_LESSON = CURRENT_PAGE in LESSONS;
const IS_HOME = CURRENT_PAGE === "";
const REMINDER_TEXT =
  "Your latest work is only in this browser, which may delete it (Safari does after 7 days " +
  "without a visit). Download a copy.";

const status = createElement("span", { role: "status" });
const message = createElement("p", { className: "message", role: "alert" });
const reminder = createElement("p", { className: "reminder" }, REMINDER_TEXT);

async function handleNotebookDownload() {
  try {
    message.textContent = "";
    await downloadNotebook(CURRENT_PAGE);
  } catch (error) {
    message.textContent = `The notebook could not be downloaded (${error.message}). Try again.`;
  }
}

function downloadWork() {
  downloadFile("linreg-work.md", formatWorkFile());
  work.markDownloaded();
}

async function handleImport(file) {
  message.textContent = "";
  try {
    message.textContent = await importWork(file);
  } catch (error) {
    message.textContent = `Nothing was imported from ${file.name}. ${error.message}`;
  }
}

function clearWork() {
  const question = "Clear your edits and passed exercises from every page? This cannot be undone.";
  if (confirm(question)) work.clear();
}

function createToolbar() {
  const buttons = [
    createButton("Download my work", downloadWork),
    ...createFilePicker("Import my work", ".md,.txt", handleImport),
    createButton("Clear my work", clearWork),
  ];
  if (IS_LESSON) buttons.unshift(createButton("Download as a notebook", handleNotebookDownload));
  return createElement(
    "div",
    { className: "controls work" },
    ...buttons,
    status,
    message,
    reminder,
  );
}

function countExercises(pages) {
  const records = pages.flatMap((page) =>
    Object.keys(LESSONS[page].exercises).map((id) => work.read(id, page)),
  );
  const [passedCount, totalCount] = [records.filter(isPassed).length, records.length];
  return {
    passedCount,
    totalCount,
    label: `${passedCount} of ${totalCount} coding exercises passed`,
  };
}

/** Append a badge to each entry for a lesson in the menu or the home page's course list. */
function createBadges() {
  const links = [...document.querySelectorAll(".md-nav--primary a")];
  if (IS_HOME) {
    const isNumbered = (link) => /^\d+\. /.test(link.textContent);
    links.push(...[...document.querySelectorAll("article a")].filter(isNumbered));
  }
  const badges = [];
  for (const link of links) {
    const page = getPagePath(link);
    if (link.origin !== SITE_URL.origin || link.hash || !(page in LESSONS)) continue;
    // On a phone, the menu shows the current page as a label instead of a link.
    const label = link.parentElement.querySelector(":scope > label.md-nav__link");
    for (const entry of [link, label].filter(Boolean)) {
      const element = createElement("span", { className: "done", role: "img" });
      entry.append(element);
      badges.push({ page, element });
    }
  }
  return badges;
}

function showProgress(badges) {
  for (const { page, element } of badges) {
    const { passedCount, totalCount, label } = countExercises([page]);
    const textContent = passedCount === totalCount ? "✓" : `${passedCount}/${totalCount}`;
    Object.assign(element, { textContent, hidden: !passedCount, ariaLabel: label, title: label });
  }
  if (IS_LESSON || IS_HOME) {
    const { totalCount, label } = countExercises(IS_HOME ? Object.keys(LESSONS) : [CURRENT_PAGE]);
    status.textContent = totalCount ? label : "";
  }
  reminder.hidden = !work.hasChangedSinceDownload;
}

if (IS_LESSON || IS_HOME || document.querySelector(".block[data-id]")) {
  document.querySelector("article").append(createToolbar());
}
const badges = createBadges();
work.addEventListener("change", () => showProgress(badges));
showProgress(badges);
