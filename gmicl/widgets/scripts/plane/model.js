// The trained layer on the prompt in the plane: its weights, its scores, its panel and its words.
import { apply, dot, eigen, fromEigen, minus, polar, range } from "../mathematics/algebra.js";
import { likeliest, meanError, predict, transformer } from "../mathematics/rules.js";
import { promptOf, shiftOf, whiteMeans } from "../mathematics/prompt.js";
import { minimum, sampleTasks } from "../mathematics/training.js";
import { CLASS_COLOURS } from "../drawing/pen.js";
import { counted, fixed, matrixText, percent, short, whole } from "../drawing/words.js";
import { addHandles } from "./handles.js";
import { MOST_SHOWN, Plane } from "./plane.js";

/** @import { Pen } from "../drawing/pen.js" */
/** @import { Rule } from "../mathematics/rules.js" */
/** @typedef {ReturnType<typeof scored>} Scored */

export const WEIGHT_NEEDS = ["N", "c", "covariance"];
export const MOST_LINKED = 60;

/** @param {State} state */
export function* findWeight({ covariance, c, N }) {
  const { values, angle } = eigen(covariance);
  const sample = yield* sampleTasks(values, c, N, 9000);
  const best = yield* minimum(sample, values, N);
  return { sample, best, angle, W: fromEigen(best.w, angle) };
}

/** @param {State} state */
export function* solveWeight(state) {
  yield { W: (yield* findWeight(state)).W };
}

// The first steps change the most, so `trained` counts them on a log scale.
/** @type {(trained: number, last: number) => number} */
export const stepAt = (trained, last) => Math.floor((last + 1) ** trained + 1e-9) - 1;
/** @type {(step: number, last: number) => number} */
export const trainedAt = (step, last) => Math.min(1, Math.ceil((1e4 * Math.log(step + 1)) / Math.log(last + 1)) / 1e4);

/**
 * What two answers at the query say: the class chosen, from 1, and its probability in each.
 * @param {number[]} probs
 * @param {number[]} truth
 */
export function answered(probs, truth) {
  const k = likeliest(probs);
  return { probs, truth, choice: k + 1, sure: probs[k], true_chance: truth[k] };
}

/** @param {Rule} rule @param {State} state */
export function scored(rule, state) {
  const { truth, tests } = promptOf(state);
  return {
    rule,
    error: meanError(rule, truth, tests),
    ...answered(predict(rule, state.query), predict(truth, state.query)),
  };
}

/** The size of W as a share of cΛ⁻¹, on average over Λ's axes. @param {State} state @param {Matrix} W */
export const scaleOf = ({ covariance, c }, W) => (dot(covariance[0], W[0]) + dot(covariance[1], W[1])) / (2 * c);

/** @param {State} state @param {Matrix} W */
export const scoredModel = (state, W) => ({
  W,
  scale: scaleOf(state, W),
  ...scored(transformer(promptOf(state).seen, W), state),
});

/** Each example's score xᵀWq. @param {State} state @param {Matrix} W */
export function scoresOf(state, W) {
  const probe = apply(W, state.query);
  return promptOf(state).examples.map(({ point }) => dot(point, probe));
}

/** Lines from the query, as thick as the scores. @param {Plane} plane @param {State} state @param {Matrix} W */
export function links(plane, state, W) {
  const [{ examples, ringed }, probe] = [promptOf(state), apply(W, state.query)];
  const linked = [...new Set([...range(Math.min(examples.length, MOST_LINKED)), ringed])].map((i) => examples[i]);
  const most = Math.max(1, ...linked.map(({ point }) => Math.abs(dot(point, probe))));
  const thin = linked.length > 20 ? 0.4 : 1;
  // A score is positive on the query's side of the origin.
  for (const turn of [0, Math.PI / 2])
    plane.pen.line(
      [-6, 6].map((arm) => minus(plane.centre, polar(arm, turn))),
      { width: 1.5 },
    );
  for (const { point, label } of linked) {
    const score = dot(point, probe);
    plane.pen.line([point, state.query].map(plane.place), {
      stroke: plane.pen.onTint(CLASS_COLOURS[label]),
      width: 1 + (4 * thin * Math.abs(score)) / most,
      dash: score < 0 ? [3, 4] : [],
      alpha: score ? 0.8 * thin : 0,
    });
  }
}

/**
 * One bar for each [name, probabilities], split by class.
 * @param {Pen} pen
 * @param {Box} box
 * @param {[string, number[]][]} bars
 */
export function queryBars(pen, box, bars) {
  const [left, height] = [box.x + 68, box.h / bars.length];
  bars.forEach(([name, probs], at) => {
    const y = box.y + at * height;
    pen.text(name, box.x, y + height / 2, { size: 11.5 });
    let x = left;
    probs.forEach((p, k) => {
      const w = p * (box.x + box.w - left);
      pen.rect({ x, y: y + 1, w, h: height - 2 }, { fill: CLASS_COLOURS[k], alpha: 0.45 });
      if (w > 30)
        pen.text(`${w > 90 ? `class ${k + 1}: ` : ""}${percent(p)}`, x + w / 2, y + height / 2, {
          align: "center",
          size: 11,
        });
      x += w;
    });
  });
}

/**
 * The main panel: a titled plane with its handles, and the probabilities at the query beneath it.
 * @param {Pen} pen @param {Box} outer
 * @param {Frame<any, {error: number, probs: number[], truth: number[], rule?: Rule}>} frame
 * @param {string} title @param {(plane: Plane) => void} [beneath] Drawn under the examples.
 */
export function planePanel(pen, outer, { state, numbers, zoom }, title, beneath) {
  const { rule, error, probs, truth } = numbers;
  const has = pen.parts.has.bind(pen.parts);
  const [name, score] = [
    has("regions") || !has("examples") ? title : "A prompt",
    has("error") ? `: error ${fixed(error, 3)}` : "",
  ];
  const box = pen.titled(outer, `${has("regions") || has("examples") || has("boundaries") ? name : "A task"}${score}`);
  /** @type {[string, number[]][]} */
  const bars = !has("answer")
    ? []
    : has("truth")
      ? [
          ["model at q", probs],
          ["truth at q", truth],
        ]
      : [["model at q", probs]];
  const spare = 15 * bars.length;
  const strip = { ...box, y: box.y + box.h - spare, h: spare };
  pen.underlay("answer", strip);
  pen.underlay("error", { ...outer, h: 15 });
  const plane = new Plane(pen, { ...box, h: box.h - spare - (spare && 3) }, zoom);
  plane.scene(state, () => {
    if (rule && has("regions")) plane.regions(rule); // never dimmed, since its depth has a meaning
    beneath?.(plane);
  });
  queryBars(pen, strip, bars);
  if (has("examples") && promptOf(state).examples.length > MOST_SHOWN) {
    pen.text(`${MOST_SHOWN} of the examples are shown`, box.x + 4, box.y + 9, { size: 11, halo: true });
  }
  addHandles(plane, state);
  return plane;
}

/** @param {State} state */
export function hasUnequalNorms(state) {
  const norms = whiteMeans(state).map((mean) => Math.hypot(...mean));
  return Math.max(...norms) - Math.min(...norms) > 0.005; // more than a link's rounding
}

/**
 * A sentence on the answer at q.
 * @param {State} state
 * @param {Scored} numbers
 * @param {Rule} limit What the rule tends to on an endless prompt.
 */
export function verdict(state, { choice, sure, true_chance, truth }, limit) {
  const right = likeliest(truth);
  const told = `At q the model gives ${percent(sure)} to class ${choice}`;
  if (choice === right + 1) return `${told}, and the truth is ${percent(true_chance)}.`;
  const cause =
    likeliest(predict(limit, state.query)) === right
      ? "A long enough prompt would put that right."
      : `No length of prompt would put that right${hasUnequalNorms(state) ? ": with unequal norms the true boundaries miss the origin, and the model's cannot" : ""}.`;
  return `${told}, but the truth favours class ${right + 1} (${percent(truth[right])}). ${cause}`;
}

/** For a saved picture. @param {Frame} frame @returns {Record<string, string>} */
export function describePlane({ state }) {
  const { examples, ringed, task } = promptOf(state);
  const edited = examples.some(({ id }) => id in state.edits) || examples.length !== state.M;
  return {
    ...(edited && { M: `${counted(examples.length, "example")} (${whole(state.M)} drawn, then edited)` }),
    ...(shiftOf(state) && {
      covariance: `Λ in training = ${matrixText(state.covariance)}`,
      test_covariance: `Γ of this task = ${matrixText(task.covariance)}`,
    }),
    white: `means = ${task.means.map((mean) => `(${mean.map((v) => fixed(v)).join(", ")})`).join(" ")}`,
    share: state.share ? `prior of class 1 = ${short(100 * state.share)}%` : "",
    example: `ringed example = ${whole(ringed + 1)}`,
  };
}

/**
 * The points in the plane, the answers at q and W, before a view's own rows.
 * @param {Frame} frame
 * @param {Cell[][]} own
 * @returns {Cell[][]}
 */
export function planeTable({ state, numbers: { W, probs, truth, error } }, own = []) {
  const { task, examples } = promptOf(state);
  /** @type {(what: string, rows: number[][]) => Cell[][]} */
  const numbered = (what, rows) => rows.map((row, at) => [what, at + 1, ...row]);
  return [
    ["what", "which", "first", "second"],
    ...numbered("mean of class", task.means),
    ...numbered("covariance row", task.covariance),
    ...numbered("training covariance row", shiftOf(state) ? state.covariance : []),
    ...numbered("W row", W ?? []),
    ["query", null, ...state.query],
    ...numbered(
      "model and truth at the query for class",
      range(state.c).map((k) => [probs[k], truth[k]]),
    ),
    ["error", null, error],
    ...own,
    ...examples.map(({ label, point }) => ["example of class", label + 1, ...point]),
  ];
}
