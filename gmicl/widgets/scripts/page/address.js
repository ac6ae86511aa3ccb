// The page's address as the store of its figures' settings: ?lengths.M=30#explore-lengths.
// A server refuses a long address, so long pairs follow the anchor, which it never sees:
// #explore-lengths?lengths.M=30. A page must have one copy of this module, since its figures share one history.

/** @typedef {Record<string, string>} Pairs */
/** @typedef {{search: string, anchor: string | undefined, fresh: boolean}} Write */

// Safari throws after 100 writes in 30 seconds. These allow 50.
const GAP_MS = 750;
const BURST = 10;
const LONGEST_QUERY = 1500; // some servers stop at 2,048

/** The state of an entry that the page has been at. A jump makes one with none. */
const VISITED = {};

/** @type {Write[]} The end of the present entry, then at most one fresh entry. */
let waiting = [];
/** @type {{prefix: string, run: string | undefined} | null} What made the newest entry. */
let author = null;
/** @type {{prefix: string, callback: (values: Pairs) => void}[]} */
const followers = [];
let written = stored();
let paidUntil = 0;
let timer = 0;

const presentAnchor = () => location.hash.slice(1).split("?")[0];

/** The address's pairs, wherever they stand. */
function stored() {
  return [location.search.slice(1), location.hash.split("?")[1]].filter(Boolean).join("&");
}

const newest = () => waiting.at(-1)?.search ?? stored();

/** @param {string} search @param {string} prefix @returns {Pairs} */
function pairsIn(search, prefix) {
  const own = [...new URLSearchParams(search)].filter(([key]) => key.startsWith(`${prefix}.`));
  return Object.fromEntries(own.map(([key, value]) => [key.slice(prefix.length + 1), value]));
}

/** @param {Pairs} a @param {Pairs} b */
const same = (a, b) => Object.keys({ ...a, ...b }).every((name) => a[name] === b[name]);

/** @param {string} search @param {string} [anchor] */
function addressOf(search, anchor) {
  const url = new URL(location.href);
  const pairs = search.replace(/%5B|%5D|%2C/g, decodeURIComponent);
  const long = pairs.length > LONGEST_QUERY;
  url.search = long ? "" : pairs;
  url.hash = (anchor || presentAnchor()) + (long ? `?${pairs}` : "");
  return url.href;
}

/** Write what waits, as far as the rate allows. @param {boolean} [urgent] Whatever the rate. */
function flush(urgent = false) {
  clearTimeout(timer);
  while (waiting.length) {
    const now = performance.now();
    const early = paidUntil - now - (BURST - 1) * GAP_MS;
    if (early > 0 && !urgent) {
      timer = window.setTimeout(flush, early);
      return;
    }
    paidUntil = Math.max(paidUntil, now) + GAP_MS;
    const { search, anchor, fresh } = waiting[0];
    try {
      history[fresh ? "pushState" : "replaceState"](VISITED, "", addressOf(search, anchor));
    } catch {
      timer = window.setTimeout(flush, GAP_MS);
      return;
    }
    written = stored();
    waiting.shift();
  }
}

/**
 * Make `values` the pairs of `prefix`. If they are that already, nothing happens.
 * @param {string} prefix
 * @param {Pairs} values
 * @param {{anchor?: string, run?: string}} [options] `anchor` is the id that the address points at.
 *   Consecutive calls with one prefix and one `run` are one step for Back.
 */
export function remember(prefix, values, { anchor, run } = {}) {
  if (same(values, recall(prefix))) return;
  const pairs = new URLSearchParams(newest());
  for (const name of Object.keys(recall(prefix))) pairs.delete(`${prefix}.${name}`);
  for (const [name, value] of Object.entries(values)) pairs.set(`${prefix}.${name}`, value);
  const fresh = !run || author?.prefix !== prefix || author.run !== run;
  author = { prefix, run };
  // Entries that come faster than they can be written are merged, so the address never lags far.
  const last = waiting.at(-1);
  if (last && (last.fresh || !fresh)) Object.assign(last, { search: `${pairs}`, anchor });
  else waiting.push({ search: `${pairs}`, anchor, fresh });
  flush();
}

/** The pairs of `prefix`, written yet or not. @param {string} prefix */
export function recall(prefix) {
  return pairsIn(newest(), prefix);
}

/**
 * Call back whenever Back or Forward changes the pairs of `prefix`.
 * @param {string} prefix @param {(values: Pairs) => void} callback
 */
export function follow(prefix, callback) {
  followers.push({ prefix, callback });
}

/** The address of what is on screen, pointing at the id `anchor`. @param {string} anchor */
export function linkTo(anchor) {
  return addressOf(newest(), anchor);
}

/**
 * Copy `linkTo(anchor)` and resolve to it. If the clipboard refuses, the error's `link` holds it.
 * @param {string} anchor
 */
export async function copyLink(anchor) {
  const link = linkTo(anchor);
  try {
    await navigator.clipboard.writeText(link);
  } catch (cause) {
    throw Object.assign(new Error("the link could not be copied"), { cause, link });
  }
  return link;
}

/** Go to an anchor that pairs follow, which the browser cannot find. */
function showAnchor() {
  if (location.hash.includes("?")) document.getElementById(presentAnchor())?.scrollIntoView({ behavior: "instant" });
}

const arrived = !history.state; // not by a reload or Back, which keep the reader's place
history.replaceState(VISITED, "");

// A browser restores that place as soon as the page is long enough. So the page stays short until its
// formulas and figures have their heights.
if (!arrived) {
  const { classList } = document.documentElement;
  classList.add("gmicl-returning");
  addEventListener("DOMContentLoaded", () => classList.remove("gmicl-returning"));
}

/** Do so for a reader who has come by a link, once the page's content is there. */
export const scrollToAnchor = () => arrived && showAnchor();

// Browsers also send this for a jump to a heading, which must lose neither what waits, nor the pairs
// that followed the last anchor.
window.addEventListener("popstate", () => {
  const before = waiting.at(-1)?.search ?? written;
  const unvisited = !history.state;
  const jumped = stored() === written || (unvisited && !location.hash.includes("?"));
  const search = jumped ? before : stored();
  waiting = unvisited || search !== stored() ? [{ search, anchor: undefined, fresh: false }] : [];
  timer = window.setTimeout(flush); // once the browser has scrolled
  if (unvisited) showAnchor();
  written = stored();
  author = null;
  for (const { prefix, callback } of followers) {
    if (!same(pairsIn(before, prefix), recall(prefix))) callback(recall(prefix));
  }
});

// The entry that a link leaves must be complete, for the reader who comes back to it.
document.addEventListener("click", ({ target }) => {
  if (target instanceof Element && target.closest("a[href]")) flush(true);
});
