// The Markdown file of "Download my work". Each section is a heading, a comment with the record's
// key, and the code. Files from release 0.2.0 have no comments, so their headings are looked up.

import { LEGACY_LESSONS } from "./legacy-headings.js";
import { BLOCK_IDS_BY_DIGEST } from "./legacy-ids.js";
import { LESSONS } from "./lessons.js";
import { isPassed, work } from "./work.js";

const TITLE = "# My work on the linreg course";
const SECTION_PATTERN = new RegExp(
  [
    String.raw`^## (?<heading>.*?)(?: \((?<status>passed|since reset)\))? *\n+`,
    String.raw`(?:<!-- (?<page>[^\s#]*)#(?<id>[\w-]+) -->\n+)?`,
    String.raw`(?<fence>\x60{4,})python\n(?<code>[\s\S]*?)\n\k<fence> *$`,
  ].join(""),
  "gm",
);

/** Return the code that `record` holds, even if its block has been reset. */
export function getSavedCode(record) {
  return record.code ?? record.undo?.code;
}

/** Return the 1-based position of a block in its lesson, or 0 if it is in none. */
function getBlockNumber(page, id) {
  return (LESSONS[page]?.blocks.indexOf(id) ?? -1) + 1;
}

function formatSection([page, id]) {
  const record = work.read(id, page);
  const code = getSavedCode(record);
  if (!code) return [];
  const pageTitle = LESSONS[page]?.title ?? (page || "Home");
  const blockTitle = LESSONS[page]?.exercises[id] ?? id;
  let status = isPassed(record) ? " (passed)" : "";
  if (record.code === undefined) status = " (since reset)";
  let fence = "````";
  while (code.includes(fence)) fence += "`";
  const heading = `## ${pageTitle}: ${blockTitle}${status}`;
  return [heading, `<!-- ${page}#${id} -->`, `${fence}python\n${code}\n${fence}`];
}

export function formatWorkFile() {
  const compareKeys = (left, right) =>
    left[0].localeCompare(right[0]) || getBlockNumber(...left) - getBlockNumber(...right);
  const sections = work.listKeys().sort(compareKeys).flatMap(formatSection);
  return `${[TITLE, ...sections].join("\n\n")}\n`;
}

/** Return the `page` and `id` that a release 0.2.0 heading refers to. `id` may be undefined. */
function resolveLegacyHeading(heading) {
  for (const [page, { title, exercises }] of Object.entries(LEGACY_LESSONS)) {
    if (!heading.startsWith(`${title}: `)) continue;
    const blockTitle = heading.slice(title.length + 2);
    const blockNumber = blockTitle.match(/^block (\d+)$/)?.[1];
    const ids = Object.values(BLOCK_IDS_BY_DIGEST[page]);
    const exerciseId = Object.keys(exercises).find((id) => exercises[id] === blockTitle);
    return { page, id: exerciseId ?? ids[blockNumber - 1] };
  }
  // Outside the lessons, the heading gave the page's path and did not identify the block.
  const page = heading.match(/^([\w/-]+\/): a block$/)?.[1] ?? "";
  const isKnownPage = page !== "" || heading === "Home: a block";
  const ids = isKnownPage ? Object.values(BLOCK_IDS_BY_DIGEST[page] ?? {}) : [];
  return { page, id: ids.length === 1 ? ids[0] : undefined };
}

function createRecord(code, status) {
  if (status === "since reset") return { undo: { code } };
  return status === "passed" ? { code, passed: JSON.stringify([code]) } : { code };
}

/** Return the file's sections as {heading, page, id, record}, or throw if any is unreadable. */
export function parseWorkFile(fileText) {
  const text = fileText.replaceAll(/\r\n?/g, "\n");
  if (!text.startsWith(TITLE)) {
    throw new Error("Choose a file saved by “Download my work”, such as linreg-work.md.");
  }
  const unparsedLine = text
    .slice(TITLE.length)
    .replaceAll(SECTION_PATTERN, "")
    .match(/^(##|`).*/m);
  if (unparsedLine) {
    throw new Error(`The section at “${unparsedLine[0]}” is incomplete. Download the file again.`);
  }
  return [...text.matchAll(SECTION_PATTERN)].map(({ groups }) => {
    const { heading, code, status } = groups;
    const { page, id } = groups.id ? groups : resolveLegacyHeading(heading);
    return { heading, page, id, record: createRecord(code, status) };
  });
}
