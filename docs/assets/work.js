// The reader's work in localStorage: one record per block, keyed by page path and block id.
// A record has up to three fields:
//   code    the edited code
//   passed  a JSON array of the code that last passed the check: the dependencies', then the answer
//   undo    the record from before a reset or a replacement

import { BLOCK_IDS_BY_DIGEST } from "./legacy-ids.js";

export const SITE_URL = new URL("..", import.meta.url);

export function getPagePath(url) {
  return url.pathname.slice(SITE_URL.pathname.length).replace(/index\.html$/, "");
}

export const CURRENT_PAGE = getPagePath(location);

const KEY_PREFIX = `linreg ${SITE_URL.pathname} `; // two courses may share a host
const DOWNLOADED_KEY = `linreg-downloaded ${SITE_URL.pathname}`;
const getKey = (id, page = CURRENT_PAGE) => `${KEY_PREFIX}${page}#${id}`;

/** Return whether the record's current code is the answer that passed its check. */
export function isPassed({ code, passed }) {
  return passed !== undefined && JSON.parse(passed).at(-1) === code;
}

/** Return the result of `operation`, or `fallback` if storage is forbidden or full. */
function tryStorage(operation, fallback) {
  try {
    return operation();
  } catch {
    return fallback;
  }
}

/** Dispatches "change" at every change, and also "replace" at those not made by a block here. */
class WorkStore extends EventTarget {
  #hasRequestedPersistence = false;

  read(id, page) {
    return tryStorage(() => JSON.parse(localStorage.getItem(getKey(id, page)))) ?? {};
  }

  /** Return whether the browser stored `record`. */
  write(id, record, page) {
    const [key, text] = [getKey(id, page), JSON.stringify(record)];
    const isStored = tryStorage(() => {
      if (text === (localStorage.getItem(key) ?? "{}")) return true;
      if (text === "{}") localStorage.removeItem(key);
      else localStorage.setItem(key, text);
      localStorage.removeItem(DOWNLOADED_KEY);
      return true;
    }, false);
    this.dispatchEvent(new Event("change"));
    return isStored;
  }

  /** Return the [page, id] of every record, even of a block that the site no longer has. */
  listKeys() {
    const keys = tryStorage(() => Object.keys(localStorage), []);
    return keys
      .filter((key) => key.startsWith(KEY_PREFIX))
      .sort()
      .map((key) => key.slice(KEY_PREFIX.length).split("#"));
  }

  clear() {
    for (const [page, id] of this.listKeys()) localStorage.removeItem(getKey(id, page));
    this.notifyReplace();
  }

  notifyReplace() {
    for (const type of ["replace", "change"]) this.dispatchEvent(new Event(type));
  }

  get hasChangedSinceDownload() {
    const hasCode = this.listKeys().some(([page, id]) => this.read(id, page).code);
    return hasCode && localStorage.getItem(DOWNLOADED_KEY) === null;
  }

  markDownloaded() {
    tryStorage(() => localStorage.setItem(DOWNLOADED_KEY, "true"));
    this.dispatchEvent(new Event("change"));
  }

  /** Ask the browser, once per page load, not to evict this site's storage. */
  requestPersistence() {
    if (this.#hasRequestedPersistence) return;
    this.#hasRequestedPersistence = true;
    // A refusal needs no handling: the reminder to download a copy is shown in either case.
    navigator.storage?.persist?.().catch(() => {});
  }
}

export const work = new WorkStore();

/**
 * Move each record from its release 0.2.0 digest key to its id key. A record stays under its digest,
 * where "Download my work" still finds it, if the id key holds a different record or storage is full.
 */
function migrateDigestKeys() {
  for (const [page, digest] of work.listKeys()) {
    const id = BLOCK_IDS_BY_DIGEST[page]?.[digest];
    if (!id) continue;
    const [digestKey, idKey] = [getKey(digest, page), getKey(id, page)];
    const record = localStorage.getItem(digestKey);
    if (record === null) continue; // another tab has just migrated it
    try {
      if (localStorage.getItem(idKey) === null) localStorage.setItem(idKey, record);
    } catch {
      continue; // the quota is exceeded, so the next page load retries
    }
    if (localStorage.getItem(idKey) === record) localStorage.removeItem(digestKey);
  }
}

migrateDigestKeys();

addEventListener("storage", () => work.notifyReplace()); // a change in another tab
addEventListener("pageshow", (event) => {
  if (event.persisted) work.notifyReplace(); // restored from the back-forward cache
});
