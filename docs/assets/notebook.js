// Downloads a lesson's notebook, with the reader's code in its cells.

import { downloadFile } from "./dom.js";
import { fetchJson, LESSONS } from "./lessons.js";
import { SITE_URL, work } from "./work.js";

const SITE_URL_PLACEHOLDER = "{{site_url}}"; // written by docs/tooling/notebooks.py

export async function downloadNotebook(page) {
  const path = LESSONS[page].notebook;
  const notebook = await fetchJson(path);
  for (const cell of notebook.cells) {
    cell.source = cell.source.join("").replaceAll(SITE_URL_PLACEHOLDER, SITE_URL.href);
    const id = cell.metadata.block_id;
    const code = id && work.read(id, page).code;
    if (code === undefined) continue;
    const magicLine = cell.source.match(/^%%exercise.*\n/)?.[0] ?? "";
    cell.source = magicLine + (code || "pass"); // IPython rejects a cell magic with an empty body
    delete cell.metadata.jupyter; // expands the cell
  }
  downloadFile(path.split("/").at(-1), JSON.stringify(notebook, null, 1));
}
