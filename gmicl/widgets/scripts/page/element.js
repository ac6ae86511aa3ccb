/**
 * Append a new element.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent @param {Tag} tag @param {object} [properties]
 * @param {Record<string, string>} [attributes] @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(parent, tag, properties = {}, attributes = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  parent.append(made);
  return made;
}

/**
 * Leaves equal text alone, which keeps a selection and spares a screen reader.
 * @type {(node: Node, text: string) => void}
 */
export const write = (node, text) => void (node.textContent !== text && (node.textContent = text));

/** Write a sentence whose estimates and settings stay on one line. @param {Element} node @param {string} text */
export function writeWhole(node, text) {
  if (node.textContent === text) return;
  node.replaceChildren();
  text.split(/(\S+ [±=] \S+)/).forEach((run, at) => {
    if (at % 2) element(node, "span", { textContent: run, className: "gmicl-whole" });
    else node.append(run);
  });
}

const NOTE_MS = 3000;
/** @type {WeakMap<Node, number>} */
const timers = new WeakMap();

/** Write a note that leaves by itself. @param {Node} node @param {string} text */
export function flash(node, text) {
  clearTimeout(timers.get(node));
  write(node, text);
  timers.set(
    node,
    window.setTimeout(() => node.textContent === text && write(node, ""), NOTE_MS),
  );
}
