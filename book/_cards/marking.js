// Finds what has a card in a part of the page: formulas, terms, references, and symbols in plain text.
import { dictionary, scopesOf } from "./scopes.js";
import { symbolAt, symbolsOf } from "./symbols.js";

const { terms, statements, addresses } = GMICL_TABLE;
export const HOSTS = "[data-explained]";
/** @type {WeakMap<Element, Item[]>} */
const found = new WeakMap();
/** @param {Element | null | undefined} host */
export const itemsOf = (host) => (host && found.get(host)) ?? [];

export const FORMULAS = "mjx-container, .gmicl-whole, math:not(mjx-container *, .gmicl-whole *)";
const OFF = '[data-cards="off"]';
const NO_WORDS = `${OFF}, ${HOSTS}, .math, math, svg, button, select, textarea, code, pre, script, style, dl.py, h1, [data-part]`;
const FIGURES = ".gmicl-playground, .gmicl-explorer";
const termAt = dictionary(terms, (form) => [form.toLowerCase(), `${form.toLowerCase()}s`]);

/** @param {string[]} phrases */
const anyOf = (phrases) =>
  phrases
    .toSorted((a, b) => b.length - a.length)
    .map((each) =>
      each
        .replace(/[.*+?()]/g, "\\$&")
        .replaceAll(" ", "\\s+")
        .replaceAll("'", "['’]"),
    )
    .join("|") || "(?!)";
const WORDS = new RegExp(
  [
    `(?<![\\p{L}\\d])(?:(?<name>${anyOf(Object.keys(addresses))})|(?<term>(?:${anyOf(terms.flatMap(({ forms }) => forms))})s?))(?![\\p{L}\\d])`,
    "(?<letter>\\p{Script=Greek}|(?<![a-z'’.-])[b-hj-rt-z](?![a-z'’]|\\.[a-z\\d]))(?<accent>\\p{M})?(?<sub>[₀-₉])?(?<sup>\\*|⁻¹)?",
  ].join("|"),
  "giu",
);

/** An address that keeps the figures' settings if it is on this page. @param {string} href */
export function near(href) {
  const { pathname, hash } = new URL(href, location.href);
  return pathname === location.pathname && hash ? hash : href;
}

/** @param {HTMLElement} host @param {Item[]} items */
function register(host, items) {
  if (!host.matches("a")) host.tabIndex = -1; // MathJax makes each formula a stop
  if (!items.length) return;
  found.set(host, items);
  host.dataset.explained = "";
}

/**
 * The terms that have been underlined, with the section in which each last was.
 * @type {Map<Declared, Element | null>}
 */
const underlined = new Map();

/**
 * A term is underlined once in a section, or once in all if it is everywhere.
 * @param {Declared} term
 * @param {Element} place
 */
function isFirst(term, place) {
  if (term.phrase || place.closest(`${FIGURES}, .gmicl-card, a, h2, h3, summary, table`)) return false;
  const section = term.everyday ? null : place.closest("article > section > section");
  if (underlined.get(term) === section) return false;
  underlined.set(term, section);
  return !place.matches("em:not(p > :only-child)"); // the text is defining it
}

/** The element that explains a match, if anything does. @param {RegExpExecArray} match @param {Element} place */
function explained(match, place) {
  const { name, term, letter, accent = "", sub = "", sup = "" } = match.groups ?? {};
  const spaced = match[0].replace(/\s+/g, " ");
  /** @type {Entry | undefined} */
  let entry;
  /** @type {HTMLElement} */
  let host = document.createElement("span");
  if (name) {
    // The build has linked all but a statement's own name, and what a figure writes as it runs.
    entry = place.closest(`${FIGURES}, .gmicl-proof-map, summary`) ? statements[addresses[spaced]] : undefined;
    if (entry && !place.closest("a, summary, label, [role=button]"))
      host = Object.assign(document.createElement("a"), { href: near(entry.href) });
  } else if (term) {
    const declared = termAt(spaced.toLowerCase().replace("’", "'"), scopesOf(place));
    if (declared?.row === place.closest("[data-row]")?.getAttribute("data-row")) return; // its own card
    if (declared && isFirst(declared, place)) host.className = "gmicl-term";
    entry = declared;
  } else if (/\p{Script=Greek}/u.test(letter) || place.closest(`${FIGURES}, p > em:only-child, .cell_output, h2, h3`)) {
    // Labels, tables and captions write their symbols as plain letters.
    entry = symbolAt(`${letter}${accent}_${sub.normalize("NFKC")}^${sup === "⁻¹" ? "-1" : sup}`, scopesOf(place));
  }
  if (!entry) return;
  host.textContent = match[0];
  if ("colour" in entry) host.dataset.colour = `${entry.colour}`;
  register(host, [{ host, parts: [host], entry }]);
  return host;
}

/** @param {Text} text */
function markWords(text) {
  const place = text.parentElement;
  if (!place || place.closest(NO_WORDS)) return;
  /** @type {(string | Element)[]} */
  const pieces = [];
  let done = 0;
  for (const match of text.data.matchAll(WORDS)) {
    const host = explained(match, place);
    if (!host) continue;
    pieces.push(text.data.slice(done, match.index), host);
    done = match.index + match[0].length;
  }
  if (!pieces.length) return;
  // One node for one, so that a flex or grid parent keeps its layout.
  const whole = document.createElement("gmicl-words");
  whole.append(...pieces, text.data.slice(done));
  text.replaceWith(whole);
}

/** Give cards to all that is new in a node. @param {Node} node */
export function mark(node) {
  if (node instanceof Text) return markWords(node);
  if (!(node instanceof Element) || node.closest(`${OFF}, gmicl-words`)) return;
  /** @param {string} selector */
  const fresh = (selector) =>
    /** @type {HTMLElement[]} */ ([node, ...node.querySelectorAll(selector)]).filter(
      (each) => each.matches(selector) && !found.has(each),
    );

  for (const host of fresh(FORMULAS)) {
    register(
      host,
      host.closest(OFF) ? [] : symbolsOf(host, host.querySelector('[data-mml-node="math"], math') ?? host),
    );
  }
  for (const link of fresh("a[data-card]")) {
    const entry = statements[`${link.dataset.card}`];
    register(link, entry ? [{ host: link, parts: [link], entry }] : []);
    // A tour takes "#…" for a part of its figure, so its links name their page. That would reload it.
    link.setAttribute("href", near(`${link.getAttribute("href")}`));
  }
  const skip = (/** @type {Node} */ each) =>
    each instanceof Text
      ? NodeFilter.FILTER_ACCEPT
      : /** @type {Element} */ (each).matches(NO_WORDS)
        ? NodeFilter.FILTER_REJECT
        : NodeFilter.FILTER_SKIP;
  const walker = document.createTreeWalker(node, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT, skip);
  const texts = [];
  while (walker.nextNode()) texts.push(/** @type {Text} */ (walker.currentNode));
  texts.forEach(markWords);
}
