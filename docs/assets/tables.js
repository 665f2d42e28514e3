// Table layout on a narrow screen.

import { createElement } from "./dom.js";

const MIN_PROSE_LENGTH = 30; // characters in a cell

/** Give long cells a minimum width, so that a table scrolls before it wraps at every word. */
export function widenProseCells(root) {
  for (const cell of root.querySelectorAll("td:not(.linenos, .code)")) {
    const { length } = cell.textContent;
    if (length > 12) cell.style.minWidth = `${Math.min(length / 3, 14)}em`;
  }
}

/** Mark each Markdown table that has prose, which site.css shows as labelled rows on a phone. */
export function labelProseTables(root) {
  for (const table of root.querySelectorAll("table:not([class], .output table)")) {
    const cells = [...table.querySelectorAll("td")];
    if (!table.tHead || cells.every((cell) => cell.textContent.length < MIN_PROSE_LENGTH)) continue;
    table.dataset.prose = "";
    for (const cell of cells) {
      const header = table.tHead.rows[0].cells[cell.cellIndex];
      if (!cell.hasChildNodes() || !header.hasChildNodes()) continue;
      const headerContent = header.cloneNode(true).childNodes;
      cell.prepend(createElement("span", { className: "cell-label" }, ...headerContent));
    }
  }
}
