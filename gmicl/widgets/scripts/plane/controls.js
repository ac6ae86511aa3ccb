// The controls that the views in the plane share.
import { readCovariance } from "../mathematics/matrix-text.js";
import { range } from "../mathematics/algebra.js";
import { promptOf, shiftOf } from "../mathematics/prompt.js";
import { element, write } from "../page/element.js";
import { reshaped } from "./handles.js";

/** @import { Kit } from "../page/controls.js" */

const ENTRIES = ["first variance", "covariance", "covariance again", "second variance"];

/** One number, perhaps with a decimal comma, or else NaN. @param {string} text */
const readNumber = (text) =>
  Number(
    text
      .trim()
      .replace(/[−–]/g, "-")
      .replace(/^([-+]?\d+),(\d+(e[-+]?\d+)?)$/i, "$1.$2") || NaN,
  );

/** The four entries of the covariance on screen. Any of the boxes also takes a whole matrix. @param {Kit} kit */
export function matrixBoxes(kit) {
  const { app } = kit;
  const group = kit.name(
    "covariance",
    element(kit.switches, "span", { className: "gmicl-matrix" }, { role: "group", "aria-label": "Covariance matrix" }),
  );
  const label = element(group, "span");
  kit.followers.push((state) => {
    label.dataset.symbol = shiftOf(state) ? "Γ" : app.rows.covariance.symbol;
    write(label, `${label.dataset.symbol} =`);
  });
  const boxes = ENTRIES.map((name) => element(group, "input", { type: "text" }, { "aria-label": `Matrix: ${name}` }));
  /** @param {string} text */
  function read(text) {
    try {
      return reshaped(app.state, readCovariance(text, 2));
    } catch {
      return { [shiftOf(app.state) ? "test_covariance" : "covariance"]: text }; // to be refused with its cause
    }
  }
  const take = kit.typed(
    group,
    boxes,
    (state) =>
      (shiftOf(state) ?? state.covariance)
        .flat()
        .map((/** @type {number} */ entry) => String(Number(entry.toPrecision(6)))),
    () => {
      const [a, b, c, d] = boxes.map(({ value }) => readNumber(value));
      return read(boxes.find(({ value }) => Number.isNaN(readNumber(value)))?.value ?? `${a} ${b}; ${c} ${d}`);
    },
  );
  boxes.forEach((box, at) => {
    box.addEventListener("input", () => at % 3 && (boxes[3 - at].value = box.value));
    // Several numbers that arrive at once are the matrix, whatever the box held.
    /** @param {Event} event @param {string | null | undefined} text */
    const arrive = (event, text) => {
      if (!text || !/\d[^\d.]+\d/.test(text) || !Number.isNaN(readNumber(text))) return;
      event.preventDefault();
      take(read(text));
    };
    box.addEventListener("paste", (event) => arrive(event, event.clipboardData?.getData("text")));
    box.addEventListener("beforeinput", (event) => arrive(event, event.data));
  });
}

/** A covariance after a quarter turn. @type {(covariance: Matrix) => Matrix} */
const turned = ([[first, tilt], [, second]]) => [
  [second, -tilt || 0],
  [-tilt || 0, first],
];

/** @param {Kit} kit @param {() => void} [own] Adds the view's own controls. */
export function planeControls(kit, own) {
  for (const name of ["M", "N", "c"]) kit.slider(name);
  matrixBoxes(kit);
  kit.toggle("equal_norms");
  if ("shifted" in kit.app.rows) {
    kit.toggle("shifted", {
      isOn: (state) => Boolean(shiftOf(state)),
      changes: (shifted, state) => ({ shifted, test_covariance: state.test_covariance ?? turned(state.covariance) }),
    });
  }
  own?.();
  kit.edit("seed", kit.app.rows.seed.label, ({ seed }) => ({ seed: (seed + 1) % 1e6, edits: {} }));
}

/** @param {Kit} kit */
export function ringSlider(kit) {
  /** @param {State} state */
  const count = (state) => promptOf(state).examples.length;
  kit.slider("example", {
    stops: (state) => range(count(state)).map((at) => at + 1),
    value: (state) => Math.min(state.example, count(state)),
  });
}
