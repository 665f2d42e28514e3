// The lesson index that docs/tooling/lessons.py generates.

import { SITE_URL } from "./work.js";

export async function fetchJson(path) {
  const response = await fetch(new URL(path, SITE_URL), { cache: "no-cache" });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response.json();
}

/** By page path: `title`, `notebook` (a path), `blocks` (ids) and `exercises` (titles by id). */
export const LESSONS = await fetchJson("assets/vendor/lessons.json");
