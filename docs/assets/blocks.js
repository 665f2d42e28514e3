// Makes the page's blocks editable, and keeps them in step with the saved work and with Python.

import { Block, blocks } from "./block.js";
import { createElement } from "./dom.js";
import { FigureBlock } from "./figure-block.js";
import { python } from "./python.js";
import { SubmissionBlock } from "./submission-block.js";
import { work } from "./work.js";

function createBlock(root) {
  if (root.matches(".block-figure")) return new FigureBlock(root);
  if (root.matches(".block-submission")) return new SubmissionBlock(root);
  return new Block(root);
}

/** Add a notice to a build-only block's `output`, shown while a block above it is edited. */
function addBuiltOutputNotice(output) {
  const text = "This shows the original code and data, without your edits above.";
  const notice = createElement("p", { className: "stale", hidden: true }, text);
  output.before(notice);
  blocks.addEventListener("change", () => {
    notice.hidden = !blocks.findDependencies(notice).some((block) => block.isEdited);
  });
}

for (const root of document.querySelectorAll(".block[data-id]")) blocks.all.push(createBlock(root));
for (const output of document.querySelectorAll(".block-python.block-build > .output:not(:empty)")) {
  addBuiltOutputNotice(output);
}
for (const block of blocks.all) block.showRecord(block.record);

work.addEventListener("replace", () => {
  for (const block of blocks.all) {
    const record = work.read(block.id);
    const hasChanged = JSON.stringify(record) !== JSON.stringify(block.record);
    if (hasChanged && !block.isRunning) block.showRecord(record);
  }
});

python.addEventListener("statechange", () => blocks.notifyChange());
