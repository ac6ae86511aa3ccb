// The map of the proof, beside where W* goes when training breaks one of its assumptions.
import { apply, polar, power, range, scaled } from "../mathematics/algebra.js";
import { endlessError, trainingOf, weightOf } from "../mathematics/broken.js";
import { DASHED, DOTTED, lineKey } from "../drawing/pen.js";
import { short, whole } from "../drawing/words.js";
import { ProofMap } from "../page/proof-map.js";
import { matrixBoxes } from "../plane/controls.js";

/** @import { Pen } from "../drawing/pen.js" */
/** @import { Training } from "../mathematics/broken.js" */
/** @typedef {{W: Matrix, limit: Matrix, path: Matrix[], intact: Matrix[], limit_error: number}} Solved */
/** @typedef {Frame<Solved, ReturnType<typeof compute>>} Shown */

const LENGTHS = [1, 2, 4, 10, 20, 40, 100, 300, 1000, 3000, 10000];
const DECADES = 4;

/**
 * The worker keeps these while only N or the switches move.
 * @type {{key?: string, found: Record<string, {training: Training, path: Matrix[], limit: Matrix}>}}
 */
let kept = { found: {} };

/** @param {State} state @param {string} broken */
function* journey({ covariance, seed }, broken) {
  const key = JSON.stringify([covariance, seed]);
  if (kept.key !== key) kept = { key, found: {} };
  if (!kept.found[broken]) {
    const training = yield* trainingOf(covariance, broken, seed);
    const path = [];
    for (const N of LENGTHS) path.push(yield* weightOf(training, N));
    kept.found[broken] = { training, path, limit: yield* weightOf(training, Infinity) };
  }
  return kept.found[broken];
}

/** @param {State} state @returns {Generator<Solved | void>} */
function* solve(state) {
  const intact = yield* journey(state, "none");
  const { training, path, limit } = yield* journey(state, state.broken);
  yield {
    W: yield* weightOf(training, state.N),
    limit,
    path,
    intact: intact.path,
    limit_error: endlessError(intact.training, limit),
  };
}

/** @param {State} state @param {Solved} solved */
function compute(state, { W, limit, path, intact, limit_error }) {
  const ideal = scaled(power(state.covariance, -1), 2);
  /** ‖G‖max. @param {Matrix} matrix */
  const size = (matrix) =>
    Math.max(...matrix.flatMap((row, i) => row.map((entry, j) => Math.abs(entry - ideal[i][j]) / 2)));
  return {
    W,
    limit,
    ideal,
    limit_error,
    correction: size(W),
    limit_correction: size(limit),
    corrections: path.map(size),
    intact: intact.map(size),
  };
}

/** An entry of a matrix. Only rounding error reads as 0. @param {number} entry */
const written = (entry) =>
  Math.abs(entry) < 1e-12 ? "0" : entry.toPrecision(Math.abs(entry) < 0.995 ? 2 : 3).replace("-", "−");

/** @param {Pen} pen */
const styles = (pen) => ({
  best: { stroke: pen.symbols.W, width: 2.2 },
  limit: { stroke: pen.ink, width: 1.8, dash: DOTTED },
  ideal: { stroke: pen.symbols.noise, width: 1.8, dash: DASHED },
  intact: { stroke: pen.ink, width: 1.5, alpha: 0.45 },
});

/** @param {Pen} pen @param {Box} outer @param {Shown} frame */
function ellipses(pen, outer, { state, solved, numbers }) {
  const box = pen.titled(outer, `Where W sends the unit circle, at N = ${whole(state.N)}`);
  const [style, column] = [styles(pen), 128];
  const named = /** @type {const} */ ([
    ["best", "W*", numbers.W],
    ["limit", "limit", numbers.limit],
    ["ideal", "2Λ⁻¹", numbers.ideal],
  ]);
  const centre = [box.x + (box.w - column) / 2, box.y + box.h / 2];
  // An ellipse reaches as far along an axis as that row of its matrix is long.
  const reach = range(2).map((i) =>
    Math.max(...[...solved.path, numbers.limit, numbers.ideal].map((W) => Math.hypot(...W[i]))),
  );
  const unit = Math.min((box.w - column - 8) / reach[0], (box.h - 8) / reach[1]) / 2;
  /** @param {Matrix} W */
  const outline = (W) =>
    range(73)
      .map((at) => apply(W, polar(unit, (at * Math.PI) / 36)))
      .map(([x, y]) => [centre[0] + x, centre[1] - y]);
  pen.part("best", () => {
    for (const W of solved.path) pen.line(outline(W), { stroke: pen.symbols.W, alpha: 0.16 });
    pen.line(outline(numbers.W), { fill: pen.symbols.W, alpha: 0.1 });
  });
  named.forEach(([part, name, W], at) =>
    pen.part(part, () => {
      pen.line(outline(W), style[part]);
      const [x, y] = [box.x + box.w - 82, box.y + ((at + 0.5) * box.h) / 3];
      pen.text(name, x - 6, y, { align: "right", bold: true, colour: style[part].stroke });
      for (const [edge, inward] of [
        [x, 3],
        [x + 82, -3],
      ])
        pen.line(
          [
            [edge + inward, y - 16],
            [edge, y - 16],
            [edge, y + 16],
            [edge + inward, y + 16],
          ],
          { alpha: 0.6 },
        );
      W.flat().forEach((entry, cell) =>
        pen.text(written(entry), x + 38 + 39 * (cell % 2), y - 7 + 15 * (cell >> 1), {
          align: "right",
          size: 11.5,
          most: 35,
        }),
      );
    }),
  );
}

/** @param {Pen} pen @param {Box} outer @param {Shown} frame */
function decay(pen, outer, { state, numbers }) {
  const top = Math.log10(Math.max(...numbers.corrections, ...numbers.intact)) + 0.3;
  const ticks = range(DECADES).map((at) => Math.floor(top) - at);
  const { box, place } = pen.axes(
    pen.titled(outer, "The size of G, where W* = 2(Λ⁻¹ + G)"),
    {
      from: 0,
      to: 4,
      ticks: [0, 1, 2, 3, 4],
      label:
        state.broken === "none"
          ? "N"
          : `N, without ${state.broken === "directions" ? "means that point every way" : `equal ${state.broken}`}`,
      show: (tick) => (tick === 4 ? "10⁴" : whole(10 ** tick)),
    },
    {
      from: top - DECADES,
      to: top,
      ticks,
      show: (tick) => (tick < -2 ? `10⁻${"³⁴⁵⁶"[-3 - tick]}` : short(10 ** tick)),
    },
  );
  /** @type {(N: number, size: number) => Point} */
  const at = (N, size) => place([Math.log10(N), Math.log10(size)]);
  const style = styles(pen);
  pen.within(box, () => {
    pen.part("intact", () =>
      pen.line(
        numbers.intact.map((size, i) => at(LENGTHS[i], size)),
        style.intact,
      ),
    );
    pen.part("best", () =>
      pen.line(
        numbers.corrections.map((size, i) => at(LENGTHS[i], size)),
        style.best,
      ),
    );
    if (state.broken !== "none")
      pen.part("limit", () =>
        pen.line(
          [1, 1e4].map((N) => at(N, numbers.limit_correction)),
          style.limit,
        ),
      );
  });
  pen.part("best", () =>
    pen.marks([at(state.N, numbers.correction)], 0, 4.5, { fill: pen.symbols.W, stroke: pen.paper }),
  );
}

/** @type {View<Solved, ReturnType<typeof compute>>} */
export const view = {
  needs: ["N", "covariance", "broken", "seed"],
  solve,
  compute,

  layout: {
    wide: { height: 230, panels: { weights: [0, 0, 0.52, 1], decay: [0.52, 0, 0.48, 1] } },
    narrow: { height: 320, panels: { weights: [0, 0, 1, 0.5], decay: [0, 0.5, 1, 0.5] } },
  },
  draw: { weights: ellipses, decay },
  legend: [
    ["best", "W*", lineKey((pen) => styles(pen).best)],
    ["limit", "its limit", lineKey((pen) => styles(pen).limit)],
    ["ideal", "2Λ⁻¹", lineKey((pen) => styles(pen).ideal)],
    ["intact", "with every assumption", lineKey((pen) => styles(pen).intact)],
  ],

  say({ state, numbers }) {
    const now = `At N = ${whole(state.N)}, G's largest entry has size ${numbers.correction.toPrecision(2)}.`;
    if (state.broken === "none") return `${now} As N grows it tends to zero, and W* to 2Λ⁻¹.`;
    return (
      `${now} As N grows it tends to ${numbers.limit_correction.toPrecision(2)}. With that limit and an endless prompt, ` +
      `the mean inference error on tasks that keep every assumption is ${numbers.limit_error.toPrecision(2)}.`
    );
  },
  describe: ({ state }) => ({ broken: `broken in training: ${state.broken}` }),
  table: ({ state, solved }) => [
    ["broken", "Lambda_11", "Lambda_12", "Lambda_22", "seed", "N", "W_11", "W_12", "W_22"],
    ...[...solved.path, solved.W, solved.limit].map((W, at) => {
      const [covariance, weight] = [state.covariance, W].map(([[a, b], [, d]]) => [a, b, d]);
      return [state.broken, ...covariance, state.seed, [...LENGTHS, state.N, "inf"][at], ...weight];
    }),
  ],
  controls(kit) {
    const map = new ProofMap(kit.app);
    kit.followers.push(() => map.show());
    kit.slider("N");
    matrixBoxes(kit);
    kit.edit("seed", kit.app.rows.seed.label, ({ seed }) => ({ seed: (seed + 1) % 1e6 }));
  },
};
