// The controls of the views at any d.
import { element, write } from "../page/element.js";
import { exactText, proportions, SHAPES } from "./setting.js";

/** @import { Kit } from "../page/controls.js" */

/**
 * A box for Λ as text. What is pasted into it replaces what it held.
 * @param {Kit} kit @param {string} name @param {{empty: string, filled: string, placeholder: string}} words
 */
export function pasteBox(kit, name, { empty, filled, placeholder }) {
  const label = kit.name(name, element(kit.switches, "label", { className: "gmicl-paste" }));
  const words = element(label, "span");
  kit.followers.push((state) => write(words, state[name] ? filled : empty));
  const box = element(label, "textarea", { name, rows: 1, wrap: "off", spellcheck: false, placeholder });
  /** @type {WeakMap<Matrix, string>} */
  const texts = new WeakMap(); // a large matrix is too slow to write in every frame
  /** @param {State} state */
  function text({ [name]: covariance }) {
    if (covariance && !texts.has(covariance)) texts.set(covariance, exactText(covariance));
    return [texts.get(covariance) ?? ""];
  }
  const take = kit.typed(box, [box], text, () => ({ [name]: box.value.trim() ? box.value : null }));
  box.addEventListener("paste", (event) => {
    const pasted = event.clipboardData?.getData("text") ?? "";
    if (!/\d[^\d.eE]+\d/.test(pasted)) return; // one number is an edit
    event.preventDefault();
    take({ [name]: pasted });
  });
}

/** d, c and Λ. @param {Kit} kit */
export function priorControls(kit) {
  kit.slider("d");
  kit.slider("c");
  for (const name of /** @type {const} */ (["variance", "condition"])) {
    kit.slider(name, {
      value: (state) => proportions(state)[name],
      disabled: (state) => state.covariance || (name === "condition" && state.d === 1),
    });
  }
  kit.menu("shape", {
    options: (state) => [...Object.keys(SHAPES), ...(state.covariance ? ["as given"] : [])],
    value: (state) => (state.covariance ? "as given" : state.shape),
    text: (shape) => SHAPES[shape] ?? shape,
    changes: (shape) => ({ shape, covariance: null }),
  });
  pasteBox(kit, "covariance", {
    empty: "or paste Λ",
    filled: "Λ, or its diagonal. Clear it to use the grey sliders",
    placeholder: "1, 2, 4 or [[2, 1], [1, 2]]",
  });
}

/** @param {Kit} kit */
export function seedButton(kit) {
  kit.edit("seed", kit.app.rows.seed.label, ({ seed }) => ({ seed: (seed + 1) % 1e6 }));
}

/**
 * A button that copies the Python for the figure, and shows it under the controls.
 * @param {Kit} kit @param {(state: State) => string[]} lines
 */
export function pythonButton(kit, lines) {
  const { app } = kit;
  /** @param {State} state */
  const code = (state) => `${lines(state).join("\n")}\n`;
  function toggle() {
    app.set({ python: !app.state.python });
    // Where copying is not allowed, the lines can still be selected.
    if (app.state.python)
      navigator.clipboard?.writeText(code(app.state)).then(
        () => app.note("The Python is copied."),
        () => {},
      );
  }
  const button = kit.button(app.rows.python.label, toggle, "python");
  const listing = Object.assign(document.createElement("pre"), { className: "gmicl-python", tabIndex: 0 });
  kit.buttons.after(listing);
  kit.followers.push((state) => {
    button.setAttribute("aria-expanded", String(state.python));
    listing.hidden = Boolean(button.hidden) || !state.python;
    if (state.python) write(listing, code(state));
  });
}
