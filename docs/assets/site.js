// The entry point of every page: it renders the maths, and imports the modules that the page needs.

import { createElement } from "./dom.js";
import { labelProseTables, widenProseCells } from "./tables.js";

function renderFormula(formula) {
  const { tex } = formula.dataset;
  // At KaTeX's default line spacing, the fractions of a derivation touch.
  const isDerivation = tex.includes("{aligned}") && !tex.includes("matrix}");
  window.katex.render(tex, formula, {
    macros: { "\\arraystretch": isDerivation ? "1.5" : "1" },
    displayMode: formula.tagName === "DIV",
    throwOnError: false,
  });
}

widenProseCells(document);
labelProseTables(document);
for (const formula of document.querySelectorAll(".arithmatex")) renderFormula(formula);

// A lesson includes an object's documentation in order to show its source.
if (/\/course\/\d[^/]*\/[^/]*$/.test(location.pathname)) {
  for (const source of document.querySelectorAll("details.mkdocstrings-source")) source.open = true;
}

// The theme listens on the window for single-letter shortcuts, such as "n" for the next page.
document.addEventListener("keydown", (event) => {
  if (event.target.closest?.(".block, .controls, dialog, [data-chart]")) event.stopPropagation();
});

const modules = ["./progress.js"];
if (document.querySelector(".block[data-id]")) modules.push("./blocks.js");
if (document.querySelector("[data-chart]")) modules.push("./playground.js");

await Promise.all(modules.map((path) => import(path))).catch((error) => {
  const text = "Part of this page could not be downloaded. Reload it to try again.";
  const alert = createElement("p", { className: "stale", role: "alert" }, text);
  document.querySelector("article").prepend(alert);
  throw error;
});
document.documentElement.dataset.scripts = "loaded"; // the browser tests wait for this
