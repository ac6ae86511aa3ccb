// Two classes: the path of gradient descent on the loss, and its distance to W*.
import { clamp, dot, eigen, fromEigen, minus, range } from "../mathematics/algebra.js";
import { descend, leastCurvature, minimum, risk, sampleTasks, traceBound } from "../mathematics/training.js";
import { BLUE, lineKey, PINK, roundTicks } from "../drawing/pen.js";
import { fixed, whole } from "../drawing/words.js";
import { planeControls } from "../plane/controls.js";
import { describePlane, planePanel, planeTable, scoredModel } from "../plane/model.js";
import { PLANE_LEGEND } from "../plane/plane.js";

/** @import { Pen } from "../drawing/pen.js" */
/** @import { Sample } from "../mathematics/training.js" */
/** @typedef {{W: Matrix, path: Point[], losses: number[], best: Point, ideal: Point, spans: number[][], shades: number[], eta: number, bound: number, alpha: number, stable: number}} Solved */
/** @typedef {Frame<Solved, ReturnType<typeof compute>>} Shown */

const [STEPS, GRID, SHADES, DECADES] = [200, 11, 90, 8];

/** The worker keeps these while only the step moves. @type {{key?: string, ground?: any, spans?: string, shades?: number[]}} */
let kept = {};

/** @param {State} state */
function* landscape({ covariance, N }) {
  const { values, angle } = eigen(covariance);
  const sample = yield* sampleTasks(values, 2, N, 1500);
  const best = yield* minimum(sample, values, N);
  const alpha = yield* leastCurvature(sample, best.w);
  return { sample, best, angle, alpha, ideal: values.map((v) => 2 / v), bound: traceBound(sample), stable: 2 / eigen(best.hessian).values[0] };
}

/** The grid at a place between its points, by cubics, which keep the contours round. @param {number[]} grid @param {number} x @param {number} y */
function smoothly(grid, x, y) {
  /** @type {(at: number, value: (index: number) => number) => number} */
  const along = (at, value) => {
    const i = clamp(Math.floor(at) - 1, 0, GRID - 4);
    const t = at - i;
    const [a, b, c] = [t - 1, t - 2, t - 3];
    return (t * a * b * value(i + 3) - a * b * c * value(i)) / 6 + (t * c * (b * value(i + 1) - a * value(i + 2))) / 2;
  };
  return along(y, (j) => along(x, (i) => grid[j * GRID + i]));
}

/** Opacities that step up as the excess loss doubles. @param {Sample} sample @param {number} least @param {number[][]} spans */
function* contours(sample, least, spans) {
  /** @type {number[]} */
  const losses = [];
  for (const at of range(GRID * GRID)) {
    const shares = [at % GRID, GRID - 1 - Math.floor(at / GRID)].map((i) => (i + 0.5) / GRID);
    losses.push((yield* risk(sample, spans.map(([from, to], i) => from + shares[i] * (to - from)))).loss);
  }
  return range(SHADES * SHADES).map((at) => {
    const [x, y] = [at % SHADES, Math.floor(at / SHADES)].map((i) => ((i + 0.5) * GRID) / SHADES - 0.5);
    const level = Math.log2(Math.max(1e-9, smoothly(losses, x, y) - least) / (Math.LN2 - least));
    return 0.045 * clamp(Math.floor(level) + 8, 0, 9);
  });
}

/** @param {State} state @returns {Generator<Solved | void>} */
function* solve(state) {
  const key = JSON.stringify([state.N, state.covariance]);
  if (kept.key !== key) kept = { key, ground: yield* landscape(state) };
  const { sample, best, angle, ideal, bound, alpha, stable } = kept.ground;
  const eta = (1 / bound) ** (1 - state.step) * (2 * stable) ** state.step;
  const steps = yield* descend(sample, eta, STEPS);
  const path = steps.map(({ w }) => w);
  // The axes hold the whole path, and grow in notches.
  const spans = range(2).map((i) => {
    const shares = path.map((w) => w[i] / ideal[i]);
    return [Math.floor(2 * Math.min(...shares) + 0.1) / 2 - 0.12, Math.ceil(2 * Math.max(1.25, ...shares) - 0.6) / 2 + 0.45].map((share) => share * ideal[i]);
  });
  const shades = (kept.spans === String(spans) && kept.shades) || (yield* contours(sample, best.loss, spans));
  Object.assign(kept, { spans: String(spans), shades });
  yield { W: fromEigen(path[STEPS], angle), path, losses: steps.map(({ loss }) => loss), best: best.w, ideal, spans, shades, eta, bound, alpha, stable };
}

/** @param {State} state @param {Solved} solved */
function compute(state, { W, path, best, ideal, eta, bound, alpha, stable }) {
  const distances = path.map((w) => dot(minus(w, best), minus(w, best)) / dot(best, best));
  const scale = (best[0] / ideal[0] + best[1] / ideal[1]) / 2; // of W*, wherever descent ends
  return { ...scoredModel(state, W), scale, shortfall: 1 - scale, distances, eta, stable, factor: eta * bound, kappa: bound / alpha, left: Math.sqrt(distances[STEPS]) };
}

/** @type {(pen: Pen, at: Point, size: number) => void} */
const star = (pen, [x, y], size) =>
  pen.line(
    range(10).map((at) => [Math.sin, Math.cos].map((f) => f((at * Math.PI) / 5) * size * (at % 2 ? 0.45 : 1))).map((p) => [x + p[0], y - p[1]]),
    { fill: pen.symbols.W, stroke: pen.paper, closed: true },
  );
/** @type {(pen: Pen, at: Point) => void} */
const cross = (pen, [x, y]) => [1, -1].forEach((s) => pen.line([[x - 5, y - 5 * s], [x + 5, y + 5 * s]], { width: 2.5, stroke: pen.symbols.noise }));

/** @param {Pen} pen @param {Box} outer @param {Shown} frame */
function surface(pen, outer, { solved: { spans, shades, path, ideal, best } }) {
  const [across, up] = spans.map(([from, to]) => ({ from, to, ticks: roundTicks(from, to) }));
  const { box, place } = pen.axes(pen.titled(outer, "The loss, over W"), { ...across, label: "W along Λ's long axis" }, up);
  pen.wash(box, SHADES, SHADES, pen.ink, (i, j) => shades[j * SHADES + i]);
  pen.text("along the short axis", box.x + 4, box.y + 8, { size: 11, halo: true });
  pen.part("path", () => {
    pen.line(path.map(place), { stroke: BLUE, width: 1.2, alpha: 0.8 });
    pen.marks(path.map(place), 0, 1.8, { fill: BLUE });
  });
  pen.part("ideal", () => cross(pen, place(ideal)));
  pen.part("best", () => star(pen, place(best), 8));
}

/** @param {Pen} pen @param {Box} outer @param {Shown} frame */
function distances(pen, outer, { numbers }) {
  const top = Math.max(1, Math.log10(Math.max(...numbers.distances)) + 0.3);
  const { box, place } = pen.axes(
    pen.titled(outer, "Squared distance to W*"),
    { from: 0, to: STEPS, ticks: [0, STEPS / 2, STEPS], label: "step t" },
    { from: -DECADES, to: top, ticks: [0, -4, -8], show: (tick) => (tick === -8 ? "10⁻⁸" : tick ? "10⁻⁴" : "1") },
  );
  pen.within(box, () => {
    pen.part("envelope", () => pen.line([0, STEPS].map((t) => place([t, -t / numbers.kappa / Math.LN10])), { stroke: PINK, width: 2.5 }));
    pen.part("path", () => pen.line(numbers.distances.map((v, t) => place([t, Math.log10(v + 1e-30)])), { stroke: BLUE, width: 1.6 }));
  });
}

/** @type {View<Solved, ReturnType<typeof compute>>} */
export const view = {
  needs: ["N", "covariance", "step"],
  solve,
  compute,

  layout: {
    wide: { height: 290, panels: { loss: [0, 0, 0.36, 1], distance: [0.36, 0, 0.32, 1], plane: [0.68, 0, 0.32, 1] } },
    narrow: { height: 365, panels: { loss: [0, 0, 0.52, 0.47], distance: [0.52, 0, 0.48, 0.47], plane: [0, 0.47, 1, 0.53] } },
  },
  draw: { loss: surface, distance: distances, plane: (pen, box, frame) => planePanel(pen, box, frame, `After ${STEPS} steps`) },
  legend: [
    ["loss", "higher loss", (pen, x, y) => pen.rect({ x: x - 8, y: y - 6, w: 16, h: 12 }, { fill: pen.ink, alpha: 0.35 })],
    ["path", "descent", lineKey({ stroke: BLUE })],
    ["best", "W*", (pen, x, y) => star(pen, [x, y], 7)],
    ["ideal", "2Λ⁻¹", (pen, x, y) => cross(pen, [x, y])],
    ["envelope", "the theorem's envelope", lineKey({ stroke: PINK, width: 2.5 })],
    ...PLANE_LEGEND,
  ],

  say({ numbers: { eta, factor, stable, left, kappa } }) {
    const size = factor < 1.001 ? "the proof's step" : `${fixed(factor, factor < 10 ? 1 : 0)} times the proof's step`;
    const end =
      eta > stable
        ? `Steps above ${stable.toPrecision(2)} cannot settle, so descent overshoots for ever.`
        : `W ends ${left < 0.001 ? "within 0.1% of" : `${fixed(100 * left, 1)}% from`} W*. Steps above ${stable.toPrecision(2)} cannot settle.`;
    return (
      `The step η = ${eta.toPrecision(2)} is ${size}. ${end} N and Λ change the loss's curvature, and so both ends of the slider, and η with them. ` +
      `The envelope, for the proof's step, takes κ = ${whole(Math.round(kappa))} steps to fall by a factor of e.`
    );
  },
  describe: (frame) => ({ ...describePlane(frame), step: `η = ${frame.numbers.eta.toPrecision(2)}` }),
  table: (frame) => planeTable(frame, frame.solved.losses.map((loss, t) => ["loss and squared distance at step", t, loss, frame.numbers.distances[t]])),
  controls: (kit) => planeControls(kit, () => kit.slider("step", { text: (_, frame) => frame?.numbers.eta.toPrecision(2) ?? "…" })),
};
