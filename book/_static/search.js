// Puts a statement first when the query holds its number, and typesets the previews.

/** @typedef {[page: string, title: string, anchor: string, note: null, score: number, file: string]} Hit */

/**
 * The parts of Sphinx's searchtools.js that are read or replaced here.
 * @typedef {object} SphinxSearch
 * @property {{docnames: string[], filenames: string[], titles: string[],
 *   indexentries: Record<string, [number, string][]>}} _index
 * @property {(query: string) => unknown[]} _parseQuery The query, then its sets of words.
 * @property {(query: string, ...terms: unknown[]) => Hit[]} _performSearch The best comes last.
 * @property {(html: string, words: Set<string>, anchor: string) => Element} makeSearchSummary
 */

/* global Search, MathJax */
// @ts-expect-error: searchtools.js declares it
const search = /** @type {SphinxSearch} */ (Search);
// @ts-expect-error: MathJax's script declares it
const typesetter = /** @type {{tex2svg(tex: string, options: object): Element}} */ (MathJax);

/**
 * How the index entry of the statement that a query asks for must end. The paper numbers its
 * theorems, lemmas and the like in one series, so only figures and equations need their kind.
 * @param {string} query
 */
function askedFor(query) {
  const text = query.toLowerCase();
  const plain = text.match(/\b(fig|eq)[a-z]*\W*(\d+)(?![.,]?\d)/);
  if (plain) return `${plain[1] === "fig" ? "figure" : "equation"} ${plain[2]}`;
  const series = text.match(/(?<!\d)(\d)[.,] ?(\d+)/) ?? text.match(/(?:\b|lemma|remark)([a-z])\.? ?(\d+)\b/);
  return series && ` ${series[1]}.${series[2]}`;
}

// Sphinx would take the D of "D.2" for a word, and light up every d on the page.
const parseWords = search._parseQuery;
/** @type {SphinxSearch["_parseQuery"]} */
search._parseQuery = (query) => parseWords(query.replace(/\b[a-z]\. ?\d+/i, "")).with(0, query);

const searchWords = search._performSearch;
/** @type {SphinxSearch["_performSearch"]} */
search._performSearch = (query, ...terms) => {
  const { docnames, filenames, titles, indexentries } = search._index;
  const hits = searchWords(query, ...terms);
  const ending = askedFor(query);
  const name = Object.keys(indexentries).find((entry) => ending && entry.endsWith(ending));
  if (!name) return hits;
  const [[page, id]] = indexentries[name];
  const title = `${name.replace(/\b\w/g, (letter) => letter.toUpperCase())}, in ${titles[page]}`;
  // Sphinx would list the same statement again, under the title of its page.
  const others = hits.filter(([, , anchor]) => anchor !== `#${id}`);
  return [...others, [docnames[page], title, `#${id}`, null, 100, filenames[page]]];
};

/** @type {SphinxSearch["makeSearchSummary"]} */
search.makeSearchSummary = (html, words, anchor) => {
  const page = new DOMParser().parseFromString(html, "text/html");
  const extras = ".headerlink, script, style, .cell_input, details.hide, .gmicl-explorer, .gmicl-playground, .gmicl-links";
  page.querySelectorAll(extras).forEach((part) => part.remove());
  const target = page.getElementById(anchor.slice(1));
  const blocks = [...((target?.closest("section") ?? page.querySelector("article"))?.querySelectorAll("p") ?? [])];
  /** @param {Element} block */
  const matches = (block) => [...words].filter((word) => block.textContent?.toLowerCase().includes(word)).length;
  const block = target?.closest("p, blockquote") ?? blocks.sort((a, b) => matches(b) - matches(a))[0];

  const preview = Object.assign(document.createElement("div"), { className: "context" });
  preview.append(...(block?.childNodes ?? []));
  preview.querySelectorAll("a").forEach((link) => link.replaceWith(...link.childNodes));
  for (const formula of preview.querySelectorAll(".math")) {
    const tex = String(formula.textContent).trim().replace(/^\\[([]|\\[)\]]$/g, "");
    formula.replaceChildren(typesetter.tex2svg(tex, { display: formula.tagName === "DIV" }));
  }
  return preview;
};
