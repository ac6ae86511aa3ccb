// Two classes: the path of gradient descent on the loss, its distance to W*, and its classifier.
import { apply, clamp, dot, eigen, fromEigen, minus, polar, power, range } from "../mathematics/algebra.js";
import { rayFrom, reach } from "../mathematics/levels.js";
import { descend, leastCurvature, minimum, sampleTasks, traceBound } from "../mathematics/training.js";
import { drawContours, stretched } from "../drawing/contours.js";
import { cross, star } from "../drawing/marks.js";
import { DASHED, lineKey, PINK, roundTicks, plotBox } from "../drawing/pen.js";
import { counted, fixed, whole } from "../drawing/words.js";
import { planeControls } from "../plane/controls.js";
import { describePlane, planePanel, planeTable, scoredModel, stepAt, trainedAt } from "../plane/model.js";
import { PLANE_LEGEND } from "../plane/plane.js";

/** @import { Pen } from "../drawing/pen.js" */
/** @import { Sample } from "../mathematics/training.js" */
/**
 * @typedef {{angle: number, path: Point[], losses: number[], best: Point, ideal: Point, spans: number[][], rings:
 * Point[][], eta: number, bound: number, alpha: number, stable: number}} Solved
 */
/** @typedef {Frame<Solved, ReturnType<typeof compute>>} Shown */

const [STEPS, DECADES, RAYS] = [200, 8, 32];
const ENVELOPE = { stroke: PINK, width: 2.2, dash: DASHED };
/** Excess losses, as fractions of that at W = 0. Near W* their contours are evenly spaced. */
const LEVELS = [...range(13).map((at) => ((at + 0.5) / 6.5) ** 2), 5, 7, 10];

/** The worker keeps the landscape while only the step moves. @type {{key?: string, ground?: any}} */
let kept = {};

/** @param {Sample} sample @param {{w: Point, loss: number, hessian: Matrix}} best */
function* contours(sample, best) {
  // In these units the contours near W* are circles, whose radius does not depend on Λ or N.
  const [root, depth] = [power(best.hessian, -0.5), Math.LN2 - best.loss];
  /** @type {(ray: number, far: number) => Point} */
  const along = (ray, far) => apply(root, polar(far * Math.sqrt(depth), (2 * Math.PI * ray) / RAYS));
  /** @type {import("../mathematics/levels.js").Ray[]} */
  const rays = [];
  for (const ray of range(RAYS)) rays.push(yield* rayFrom(sample, best, along(ray, 1)));
  const crossings = LEVELS.map((level) => rays.map((ray) => reach(ray, level * depth)));
  return crossings.map((fars) =>
    stretched([...fars, fars[0]].map(Math.log), 4 * RAYS + 1).map((far, i) =>
      minus(best.w, along(i / 4, -Math.exp(far))),
    ),
  );
}

/** @param {State} state */
function* landscape({ covariance, N }) {
  const { values, angle } = eigen(covariance);
  const sample = yield* sampleTasks(values, 2, N, 1500);
  const best = yield* minimum(sample, values, N);
  const [alpha, rings] = [yield* leastCurvature(sample, best.w), yield* contours(sample, best)];
  return {
    sample,
    best,
    angle,
    alpha,
    rings,
    ideal: values.map((v) => 2 / v),
    bound: traceBound(sample),
    stable: 2 / eigen(best.hessian).values[0],
  };
}

/** @param {State} state @returns {Generator<Solved | void>} */
function* solve(state) {
  const key = JSON.stringify([state.N, state.covariance]);
  if (kept.key !== key) kept = { key, ground: yield* landscape(state) };
  const { sample, best, angle, ideal, bound, alpha, stable, rings } = kept.ground;
  const eta = (1 / bound) ** (1 - state.step) * (2 * stable) ** state.step;
  const steps = yield* descend(sample, eta, STEPS);
  const path = steps.map(({ w }) => w);
  // The axes hold the whole path, and grow in notches.
  const spans = range(2).map((i) => {
    const parts = path.map((w) => w[i] / ideal[i]);
    return [
      Math.floor(4 * Math.min(...parts) + 0.2) / 4 - 0.12,
      Math.ceil(4 * Math.max(1, ...parts) - 0.2) / 4 + 0.15,
    ].map((part) => part * ideal[i]);
  });
  yield {
    angle,
    path,
    losses: steps.map(({ loss }) => loss),
    best: best.w,
    ideal,
    spans,
    rings,
    eta,
    bound,
    alpha,
    stable,
  };
}

/** @param {State} state @param {Solved} solved */
function compute(state, { angle, path, best, ideal, eta, bound, alpha, stable }) {
  const distances = path.map((w) => dot(minus(w, best), minus(w, best)) / dot(best, best));
  const scale = (best[0] / ideal[0] + best[1] / ideal[1]) / 2; // of W*, wherever descent ends
  const steps = stepAt(state.trained, STEPS);
  const model = scoredModel(state, fromEigen(path[steps], angle));
  return {
    ...model,
    steps,
    scale,
    shortfall: 1 - scale,
    distances,
    eta,
    stable,
    factor: eta * bound,
    kappa: bound / alpha,
    left: Math.sqrt(distances[STEPS]),
  };
}

/** The W that the classifier has. @type {(pen: Pen, at: Point, radius?: number) => void} */
const present = (pen, at, radius = 5) => pen.marks([at], 0, radius, { stroke: pen.ink, width: 1.4 });

/**
 * The path so far, and faintly the rest.
 * @param {Pen} pen
 * @param {Point[]} points
 * @param {number} steps
 * @param {number} [radius]
 */
function travelled(pen, points, steps, radius) {
  pen.line(points, { stroke: pen.symbols.W, alpha: 0.2 });
  pen.line(points.slice(0, steps + 1), { stroke: pen.symbols.W, width: 1.3 });
  present(pen, points[steps], radius);
}

/** @param {Pen} pen @param {Box} outer @param {Shown} frame */
function surface(pen, outer, { solved: { spans, rings, path, ideal, best }, numbers }) {
  // One scale for both axes, or a step would not cross the contours at a right angle.
  const panel = pen.titled(outer, "The loss, over W");
  const sides = [plotBox(panel).h, plotBox(panel).w];
  const unit = Math.min(...spans.map(([from, to], i) => sides[i] / (to - from)));
  const [up, across] = spans.map(([low, high], i) => {
    const [from, to] = [-1, 1].map((sign) => (low + high + (sign * sides[i]) / unit) / 2);
    return { from, to, ticks: roundTicks(from, to) };
  });
  const axes = pen.axes(panel, { ...across, label: "W along Λ's short axis" }, up, false);
  /** @type {(w: Point) => Point} */
  const place = ([long, short]) => axes.place([short, long]);
  /** @type {(w: Point) => Point} */
  const inBox = ([long, short]) => [
    (short - across.from) / (across.to - across.from),
    (long - up.from) / (up.to - up.from),
  ];
  drawContours(
    pen,
    axes.box,
    rings.map((ring) => [ring.map(inBox)]),
    { colour: pen.symbols.accent, tint: 0.02, alpha: 0.5, width: 0.8 },
  );
  pen.text("W along Λ's long axis", axes.box.x + 4, axes.box.y + 8, { size: 11, halo: true });
  const points = path.map(place);
  pen.part("path", () => {
    pen.marks(points.slice(0, numbers.steps + 1), 0, 2.1, { fill: pen.symbols.W });
    travelled(pen, points, numbers.steps, 10); // wide enough to ring the star
    pen.target(axes.box, {
      part: "loss",
      peek(at) {
        const lengths = points.map((point) => Math.round(Math.hypot(...minus(point, at))));
        return { trained: trainedAt(lengths.indexOf(Math.min(...lengths)), STEPS) };
      },
    });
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
    pen.part("envelope", () =>
      pen.line(
        [0, STEPS].map((t) => place([t, -t / numbers.kappa / Math.LN10])),
        ENVELOPE,
      ),
    );
    pen.part("path", () =>
      travelled(
        pen,
        numbers.distances.map((v, t) => place([t, Math.log10(v + 1e-30)])),
        numbers.steps,
      ),
    );
  });
  pen.target(outer, {
    part: "distance",
    peek: ([x]) => ({ trained: trainedAt(Math.round(STEPS * clamp((x - box.x) / box.w, 0, 1)), STEPS) }),
  });
}

/** @type {View<Solved, ReturnType<typeof compute>>} */
export const view = {
  needs: ["N", "covariance", "step"],
  moves: ["trained"],
  solve,
  compute,

  layout: {
    wide: {
      height: 350,
      panels: { loss: [0, 0, 0.56, 0.64], distance: [0, 0.64, 0.56, 0.36], plane: [0.56, 0, 0.44, 1] },
    },
    narrow: {
      height: 365,
      panels: { loss: [0, 0, 1, 0.46], distance: [0, 0.46, 0.44, 0.54], plane: [0.44, 0.46, 0.56, 0.54] },
    },
  },
  draw: {
    loss: surface,
    distance: distances,
    plane: (pen, box, frame) => planePanel(pen, box, frame, `One prompt, step ${frame.numbers.steps}`),
  },
  legend: [
    [
      "loss",
      "contours of the loss",
      (pen, x, y) =>
        [3.5, 7].forEach((radius) =>
          pen.marks([[x, y]], 0, radius, { fill: pen.symbols.accent, stroke: pen.symbols.accent, alpha: 0.25 }),
        ),
    ],
    ["path", "descent", lineKey((pen) => ({ stroke: pen.symbols.W }))],
    ["path", "the present W", (pen, x, y) => present(pen, [x, y])],
    ["best", "W*", (pen, x, y) => star(pen, [x, y], 7)],
    ["ideal", "2Λ⁻¹", (pen, x, y) => cross(pen, [x, y])],
    ["envelope", "the theorem's envelope", lineKey(ENVELOPE)],
    ...PLANE_LEGEND,
  ],

  say({ numbers: { eta, factor, stable, left, kappa } }) {
    const size = factor < 1.001 ? "the proof's" : `${fixed(factor, factor < 10 ? 1 : 0)} times the proof's`;
    const end =
      eta > stable
        ? `Step sizes above ${stable.toPrecision(2)} cannot settle, so descent overshoots for ever.`
        : `W ends ${left < 0.001 ? "within 0.1% of" : `${fixed(100 * left, 1)}% from`} W*. Step sizes above ${stable.toPrecision(2)} cannot settle.`;
    return (
      `The step size η = ${eta.toPrecision(2)} is ${size}. ${end} N and Λ change the loss's curvature, and so both ends of the slider, and η with them. ` +
      `The envelope, for the proof's step size, takes κ = ${whole(Math.round(kappa))} steps to fall by a factor of e.`
    );
  },
  describe: (frame) => ({
    ...describePlane(frame),
    step: `η = ${frame.numbers.eta.toPrecision(2)}`,
    trained: `after ${counted(frame.numbers.steps, "step")}`,
  }),
  table: (frame) =>
    planeTable(
      frame,
      frame.solved.losses.map((loss, t) => ["loss and squared distance at step", t, loss, frame.numbers.distances[t]]),
    ),
  controls: (kit) =>
    planeControls(kit, () => {
      kit.slider("step", { text: (_, frame) => frame?.numbers.eta.toPrecision(2) ?? "…" });
      kit.player("trained");
    }),
};
