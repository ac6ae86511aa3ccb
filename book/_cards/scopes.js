// Which symbols and terms are in use where: a section's, its page's and the book's.

const PAGE = `${location.pathname.split("/").pop()}`.replace(/\.html$/, "") || "index";
/** An object of the API has its anchor on its first line. */
const PARTS = "[id], dl.py";

/** The scopes around an element, innermost first. @param {Element} element */
export function scopesOf(element) {
  const given = element.closest("[data-scope]")?.getAttribute("data-scope");
  if (typeof given === "string") return [...given.split(" "), ""];
  const ids = [];
  for (let part = element.closest(PARTS); part; part = part.parentElement?.closest(PARTS) ?? null)
    ids.push(part.id || part.children[0].id);
  return [...ids.map((id) => `${PAGE}#${id}`), PAGE, ""];
}

/**
 * Looks a key up among the entries of these scopes.
 * @param {Declared[]} entries @param {(form: string) => string[]} keysOf
 * @returns {(key: string, scopes: string[]) => Declared | undefined}
 */
export function dictionary(entries, keysOf) {
  /** @type {Map<string, Declared>} */
  const known = new Map();
  for (const entry of entries) {
    for (const key of entry.forms.flatMap(keysOf)) entry.only.forEach((scope) => known.set(`${scope} ${key}`, entry));
  }
  return (key, scopes) => scopes.map((scope) => known.get(`${scope} ${key}`)).find(Boolean);
}
