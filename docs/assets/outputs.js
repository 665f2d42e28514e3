// Renders the [kind, content] outputs of Python, as docs/tooling/blocks.py does at build time.

import { createElement } from "./dom.js";

const MAX_EXCERPT_LENGTH = 40;

/** `altText` describes a figure. A warning about another block links to its `sourceBlock`. */
export function renderOutput([kind, content, sourceBlock], altText) {
  if (kind === "svg") return renderFigure(content, altText);
  const className = `output-${kind}`;
  if (kind === "html") return createElement("div", { className, innerHTML: content });
  const element = createElement("pre", { className }, content.trimEnd());
  if (sourceBlock) element.append("\n", createBlockLink(sourceBlock));
  return element;
}

function renderFigure(markup, altText) {
  const figure = createElement("div", { className: "output-figure", innerHTML: markup });
  const description = figure.querySelector("svg[data-description]")?.dataset.description;
  figure.setAttribute("role", "img");
  figure.setAttribute("aria-label", altText || description || "A figure");
  return figure;
}

function createBlockLink(block) {
  const [firstLine] = block.editor.code.trim().split("\n");
  const label = `Go to the block that starts “${firstLine.slice(0, MAX_EXCERPT_LENGTH)}”`;
  return createElement("a", { href: `#${block.root.id}` }, label);
}
