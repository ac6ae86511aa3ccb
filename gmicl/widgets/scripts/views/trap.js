// Lemma D.3: L lies between L̃ and L̃ + C/N, so W* is caught in a level set of L̃.
// Weights are in units of 2Λ⁻¹, and losses are measured from the least of L̃.
import { clamp, dot, minus, polar, range, total } from "../mathematics/algebra.js";
import { rayFrom, reach } from "../mathematics/levels.js";
import { drawPrompts, idealOf, mirrored, plus, product, remembering, sampleOf, size } from "../mathematics/proofs.js";
import { risk } from "../mathematics/training.js";
import { arrow, cross, star } from "../drawing/marks.js";
import { BLUE, CLASS_COLOURS, DASHED, lineKey, RED, roundTicks } from "../drawing/pen.js";
import { short } from "../drawing/words.js";
import {
  crossKey,
  HALF,
  LENGTHS,
  patchKey,
  proofControls,
  proofTable,
  ratesChart,
  rough,
  starKey,
  threePanels,
  weightPlane,
} from "../proofs/parts.js";

/** @import { Pen } from "../drawing/pen.js" */
/** @import { Ray } from "../mathematics/levels.js" */
/** @import { Prompt } from "../mathematics/proofs.js" */
/** @typedef {{best: Point, ceiling: number, radius: number, distance: number, rim: Point[]}} Caught */
/**
 * @typedef {Caught & {chain: number[], edges: number[], slice: {t: number, limit: number, loss: number, upper:
 * number}[], contours: Point[][], rates: Caught[]}} Solved
 */
/** @typedef {Frame<Solved, ReturnType<typeof compute>>} Shown */

const [TASKS, RAYS, ONES] = [4000, 60, [1, 1]];
const [LOSS, LIMIT, CEILING] = [
  { stroke: RED, width: 2.2 },
  { stroke: BLUE, width: 2.2 },
  { stroke: CLASS_COLOURS[2], width: 2 },
];
const [TRAP, BAND] = [
  { fill: CLASS_COLOURS[2], alpha: 0.2 },
  { fill: BLUE, alpha: 0.18 },
];

/** C(W)/N: an eighth of the mean square of the noise in the logit. @param {Prompt[]} prompts @param {Point} w */
const allowance = (prompts, w) =>
  total(prompts.map(({ error, q }) => (dot(product(error, q), w) / 2) ** 2)) / prompts.length / 8;

/** A level set of L̃, with one point on each ray from 2Λ⁻¹. @param {Ray[]} rays @param {number} level */
const levelSet = (rays, level) =>
  rays.map((ray, at) => plus(ONES, polar(reach(ray, level), (2 * Math.PI * at) / RAYS)));

/** @param {Matrix} covariance @param {number} N @param {Ray[]} rays */
function* caught(covariance, N, rays) {
  const [
    ideal,
    {
      prompts,
      sample,
      best: { w },
    },
  ] = [idealOf(covariance), yield* mirrored(covariance, N, TASKS)];
  const [best, ceiling] = [w.map((entry, i) => entry / ideal[i]), allowance(prompts, ideal)];
  const rim = levelSet(rays, ceiling);
  const found = {
    best,
    ceiling,
    rim,
    radius: Math.max(...rim.map((each) => size(minus(each, ONES)))),
    distance: size(minus(best, ONES)),
  };
  return { prompts, sample, found };
}

/** All that does not depend on N. */
const limitOf = remembering(function* (/** @type {Matrix} */ covariance) {
  const [ideal, endless] = [idealOf(covariance), sampleOf(yield* drawPrompts(covariance, 1, TASKS), [0])];
  const least = (yield* risk(endless, ideal)).loss;
  /** @param {Point} at */
  function* excess(at, sample = endless) {
    return (yield* risk(sample, product(ideal, at))).loss - least;
  }
  /** @param {number} angle */
  const ray = (angle) => rayFrom(endless, { w: ideal, loss: least }, product(ideal, polar(1, angle)));
  const [rays, rates] = /** @type {[Ray[], Caught[]]} */ ([[], []]);
  for (const at of range(RAYS)) rays.push(yield* ray((2 * Math.PI * at) / RAYS));
  for (const N of LENGTHS) rates.push((yield* caught(covariance, N, rays)).found);
  return {
    ideal,
    excess,
    ray,
    rays,
    rates,
    contours: range(6).map((k) => levelSet(rays, (Math.LN2 - least) / 3 ** (k - 1))),
  };
});

/** @param {State} state @returns {Generator<Solved | void>} */
function* solve({ covariance, N }) {
  const { ideal, excess, ray, rays, rates, contours } = yield* limitOf(covariance);
  const { prompts, sample, found } = yield* caught(covariance, N, rays);
  const { best, ceiling } = found;
  // The slice runs from W* through 2Λ⁻¹, and a little past the trap at both ends.
  const angle = Math.atan2(1 - best[1], 1 - best[0]);
  const edges = [-reach(yield* ray(angle + Math.PI), ceiling), reach(yield* ray(angle), ceiling)];
  const [from, to] = edges.map((edge) => clamp(1.3 * edge, -1.4 * HALF, 1.4 * HALF));
  const slice = [];
  for (const t of range(41).map((at) => from + ((to - from) * at) / 40)) {
    const at = plus(ONES, polar(t, angle));
    const limit = yield* excess(at);
    slice.push({ t, limit, loss: yield* excess(at, sample), upper: limit + allowance(prompts, product(ideal, at)) });
  }
  yield {
    ...found,
    edges,
    slice,
    contours,
    rates,
    chain: [yield* excess(best), yield* excess(best, sample), yield* excess(ONES, sample)],
  };
}

/** @param {State} _ @param {Solved} solved */
function compute(_, { ceiling, radius, distance, chain: [limit_at_best, loss_at_best, loss_at_ideal], slice }) {
  const between = slice.every(({ limit, loss, upper }) => limit <= loss + 1e-13 && loss <= upper + 1e-13);
  return { ceiling, radius, distance, limit_at_best, loss_at_best, loss_at_ideal, between };
}

/** @param {Pen} pen @param {Box} outer @param {Shown} frame */
function cut(pen, outer, { solved: { slice, edges, ceiling, distance, chain } }) {
  const [from, to] = [slice[0].t, slice[slice.length - 1].t];
  const top = Math.min(1.7 * ceiling, 3 * Math.max(...slice.map(({ loss }) => loss)));
  const { box, place } = pen.axes(
    pen.titled(outer, "Loss above min L̃"),
    {
      from,
      to,
      ticks: roundTicks(from, to).filter((tick) => !tick || outer.w > 220),
      show: (tick) => (tick ? short(tick) : "2Λ⁻¹"),
      label: "offset, on the line through W*",
    },
    {
      from: -0.05 * top,
      to: top,
      ticks: ceiling < top && pen.parts.has("band") ? [0, ceiling] : [0],
      show: (tick) => (tick ? "C/N" : "0"),
    },
  );
  /** @param {"limit" | "loss" | "upper"} name */
  const curve = (name) => slice.map((each) => place([each.t, Math.min(each[name], 9 * top)]));
  const [left, right] = edges.map((edge) => place([edge, Math.min(ceiling, 2 * top)]));
  pen.within(box, () => {
    pen.part("trap", () => {
      pen.rect({ x: left[0], y: box.y + box.h - 6, w: right[0] - left[0], h: 6 }, { ...TRAP, alpha: 0.6 });
      pen.line([[left[0], box.y + box.h], left, right, [right[0], box.y + box.h]], CEILING);
      if (ceiling >= top)
        pen.text(`↑ C/N = ${rough(ceiling)}`, box.x + box.w / 2, box.y + 9, { align: "center", size: 11 });
    });
    pen.part("band", () => {
      pen.line([...curve("limit"), ...curve("upper").reverse()], BAND);
      pen.line(curve("upper"), { stroke: BLUE, dash: DASHED });
    });
    pen.part("limit", () => pen.line(curve("limit"), LIMIT));
    pen.part("loss", () => pen.line(curve("loss"), LOSS));
    pen.part("chain", () => {
      const stairs = [
        [-distance, chain[0]],
        [-distance, chain[1]],
        [0, chain[2]],
        [0, Math.min(ceiling, 2 * top)],
      ].map(place);
      stairs.slice(1).forEach((to, at) => arrow(pen, stairs[at], to, { width: 2 }));
      pen.marks([stairs[0]], 0, 3.5, { fill: pen.ink });
    });
    pen.part("ideal", () => cross(pen, place([0, 0])));
    pen.part("best", () => star(pen, place([-distance, chain[1]])));
  });
}

/** @param {Pen} pen @param {Box} outer @param {Shown} frame */
function levels(pen, outer, { solved: { contours, rim, best } }) {
  const { box, place, nameUp } = weightPlane(pen, outer, "Level sets of L̃");
  pen.within(box, () => {
    for (const loop of contours)
      pen.line(loop.map(place), { stroke: pen.symbols.accent, alpha: 0.5, width: 0.9, closed: true });
    pen.part("trap", () => [TRAP, CEILING].forEach((style) => pen.line(rim.map(place), { ...style, closed: true })));
    pen.part("ideal", () => cross(pen, place(ONES)));
    pen.part("best", () => star(pen, place(best)));
  });
  nameUp();
}

/** @param {Pen} pen @param {Box} outer @param {Shown} frame */
const rates = (pen, outer, { state, solved }) =>
  ratesChart(pen, pen.titled(outer, "Distance from 2Λ⁻¹"), state.N, [
    {
      part: "trap",
      values: solved.rates.map(({ radius }) => radius),
      now: solved.radius,
      style: CEILING,
      rate: "1/√N",
    },
    {
      part: "best",
      values: solved.rates.map(({ distance }) => distance),
      now: solved.distance,
      style: { stroke: pen.symbols.W },
      rate: "1/N",
    },
  ]);

/** @type {View<Solved, ReturnType<typeof compute>>} */
export const view = {
  needs: ["N", "covariance"],
  solve,
  compute,

  layout: threePanels("slice", "levels", "rates"),
  draw: { slice: cut, levels, rates },
  legend: [
    ["limit", "L̃", lineKey(LIMIT)],
    ["loss", "L", lineKey(LOSS)],
    ["band", "up to L̃ + C(W)/N", patchKey(BAND)],
    ["trap", "the trap", patchKey({ ...CEILING, ...TRAP, alpha: 0.7 })],
    ["best", "W*", starKey],
    ["ideal", "2Λ⁻¹", crossKey],
  ],

  say: ({ numbers: { limit_at_best, loss_at_best, loss_at_ideal, ceiling, radius, distance } }) =>
    `Above min L̃, L̃(W*) ≤ L(W*) ≤ L(2Λ⁻¹) ≤ C/N reads ${[limit_at_best, loss_at_best, loss_at_ideal, ceiling].map(rough).join(" ≤ ")}. ` +
    `In the picture's units the trap reaches ${rough(radius)} from 2Λ⁻¹, and W* is ${rough(distance)} from it.`,
  describe: () => ({}),
  table: (frame) =>
    proofTable(frame, [
      ...frame.solved.slice.map(({ t, limit, loss }) => ["the limit and the loss at distance", t, limit, loss]),
      ...frame.solved.rates.map(({ radius, distance }, at) => [
        "radius and distance at N",
        LENGTHS[at],
        radius,
        distance,
      ]),
    ]),
  controls: proofControls,
};
