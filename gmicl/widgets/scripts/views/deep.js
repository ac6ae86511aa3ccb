// A trained 3-layer softmax transformer, beside the floor and two versions of the paper's layer.
import { clamp, eigen, power, range, scaled, softmax, total } from "../mathematics/algebra.js";
import { reader, unpack } from "../mathematics/network.js";
import { likeliest, logits, meanError, predict, studentFloor, transformer } from "../mathematics/rules.js";
import { promptOf } from "../mathematics/prompt.js";
import { CLASS_COLOURS, lineKey } from "../drawing/pen.js";
import { fixed, percent } from "../drawing/words.js";
import { planeControls } from "../plane/controls.js";
import { addHandles } from "../plane/handles.js";
import { answered, describePlane, planePanel, planeTable } from "../plane/model.js";
import { ellipseKey, Plane, PLANE_LEGEND, reachOf } from "../plane/plane.js";

/** @import { Pen } from "../drawing/pen.js" */
/** Each layer's logits at [row][column], around the origin. @typedef {{step: number[], grid: number[][][][]}} Sketch */
/** @typedef {{sketch: Sketch, errors: number[], fine: boolean}} Survey */
/**
 * @typedef {Survey & {logits: number[][], attention: number[][][], tuned: ReturnType<typeof tuned>, prior: {freedom:
 * number, spread: number}}} Solved
 */
/** @typedef {Frame<Solved, ReturnType<typeof compute>>} Shown */

const [COARSE, FINE] = [8, 26]; // rows of the grid, under a moving hand and then at rest
const WIDEST = 1.8; // of a panel, over its height
const ROOMY = 200; // the width from which a side panel has room for the examples
const SCALES = range(37).map((at) => 2 ** (at / 4 - 5));

/**
 * The worker keeps these while only the query moves.
 * @type {{key?: string, read?: ReturnType<typeof reader>, tuned?: ReturnType<typeof tuned>, survey?: Survey}}
 */
let kept = {};
/** @type {Map<unknown, ReturnType<typeof unpack>>} */
const networks = new Map();

/** @param {number[]} values */
const softened = (values) => (softmax(values), values);

/** @param {(point: Point) => number[][]} ask @param {State} state @param {number} rows */
function* sketched(ask, state, rows) {
  const [extent, columns] = [Math.max(...reachOf(state)), Math.ceil(1.5 * rows)];
  const step = [(2 * WIDEST * extent) / columns, (2 * extent) / rows];
  const grid = [];
  for (const j of range(rows + 1)) {
    grid.push(range(columns + 1).map((i) => ask([(i - columns / 2) * step[0], (j - rows / 2) * step[1]])));
    yield;
  }
  return { step, grid };
}

/**
 * The logits anywhere after a layer, by interpolation.
 * @param {Sketch} sketch
 * @param {number} layer
 * @returns {(point: Point) => number[]}
 */
export const interpolated =
  ({ step, grid }, layer) =>
  (point) => {
    const x = point[0] / step[0] + (grid[0].length - 1) / 2;
    const y = point[1] / step[1] + (grid.length - 1) / 2;
    const i = clamp(Math.floor(x), 0, grid[0].length - 2);
    const j = clamp(Math.floor(y), 0, grid.length - 2);
    /** @type {(row: number[][][], k: number) => number} */
    const along = (row, k) => row[i][layer][k] + (x - i) * (row[i + 1][layer][k] - row[i][layer][k]);
    return grid[j][i][layer].map((_, k) => (j + 1 - y) * along(grid[j], k) + (y - j) * along(grid[j + 1], k));
  };

/** @param {(point: Point, at: number) => number[]} found @param {State} state */
function errorOf(found, state) {
  const { tests, truth } = promptOf(state);
  const gaps = tests.map(({ point }, at) => {
    const probs = softened(found(point, at));
    return Math.max(...predict(truth, point).map((p, k) => Math.abs(p - probs[k])));
  });
  return total(gaps) / gaps.length;
}

/**
 * The paper's layer for isotropic noise of Λ's area, and for Λ itself. Each has the scale that suits
 * this prompt best, so that only the shape of W tells them apart.
 * @param {State} state
 */
function tuned(state) {
  const { seen, truth, tests } = promptOf(state);
  const [first, second] = eigen(state.covariance).values;
  const round = scaled(
    [
      [1, 0],
      [0, 1],
    ],
    Math.sqrt(first * second),
  );
  return [round, state.covariance].map((stored) => {
    const rules = SCALES.map((scale) => transformer(seen, scaled(power(stored, -1), scale * state.c)));
    return rules[likeliest(rules.map((rule) => -meanError(rule, truth, tests)))];
  });
}

/**
 * A coarse picture at once, and then an exact one.
 * @param {State} state
 * @param {any} model
 * @returns {Generator<Solved | void>}
 */
function* solve(state, model) {
  const { task, examples, tests } = promptOf(state);
  const key = JSON.stringify([task, examples, Math.max(...reachOf(state))]);
  const network = networks.get(model) ?? unpack(model);
  networks.set(model, network);
  const read = (kept.key === key && kept.read) || reader(network, examples);
  if (kept.key !== key) kept = { key, read };
  const rest = { ...read.trace(state.query), tuned: (kept.tuned ??= tuned(state)), prior: model.prior };
  if (!kept.survey) {
    const sketch = yield* sketched(read.logits, state, COARSE);
    kept.survey = { sketch, fine: false, errors: range(3).map((layer) => errorOf(interpolated(sketch, layer), state)) };
  }
  yield { ...kept.survey, ...rest };
  if (kept.survey.fine) return;
  const sketch = yield* sketched(read.logits, state, FINE);
  /** @type {number[][][]} */
  const exact = [];
  for (const { point } of tests) yield void exact.push(read.logits(point));
  kept.survey = { sketch, fine: true, errors: range(3).map((layer) => errorOf((_, at) => exact[at][layer], state)) };
  yield { ...kept.survey, ...rest };
}

/**
 * The logits of the round layer, of the layer that is told Γ, and of the floor.
 * @param {State} state
 * @param {Solved} solved
 */
function rivalsOf(state, { tuned, prior }) {
  const { examples, seen } = promptOf(state);
  return [...tuned.map((rule) => (/** @type {Point} */ q) => logits(rule, q)), studentFloor(examples, seen, prior)];
}

/** @param {State} state @param {Solved} solved */
function compute(state, solved) {
  const rivals = rivalsOf(state, solved).map((at) => ({ error: errorOf(at, state), probs: softened(at(state.query)) }));
  const weights = solved.attention[state.layer - 1][state.head - 1];
  return {
    ...answered(softened([...solved.logits[2]]), predict(promptOf(state).truth, state.query)),
    rivals,
    weights,
    errors: solved.errors,
    error: solved.errors[2],
    sparse_error: rivals[0].error,
    told_error: rivals[1].error,
    floor_error: rivals[2].error,
    thickest: Math.max(...weights),
  };
}

/** @param {Plane} plane @param {Shown} frame @param {(point: Point) => number[]} logitsAt */
const field = (plane, { state, solved }, logitsAt) => plane.field(logitsAt, state.c, solved.fine ? 3 : 6);

/**
 * @param {Pen} pen
 * @param {Box} outer
 * @param {Shown} frame
 * @param {string} title
 * @param {(point: Point) => number[]} logitsAt
 */
function panel(pen, outer, frame, title, logitsAt) {
  const w = Math.min(outer.w, WIDEST * (outer.h - 19));
  const plane = new Plane(pen, pen.titled({ ...outer, x: outer.x + (outer.w - w) / 2, w }, title), frame.zoom);
  const background = () => field(plane, frame, logitsAt);
  if (w > ROOMY) plane.scene(frame.state, background);
  else {
    plane.draw(() => {
      background();
      plane.truth(frame.state);
    });
  }
  return plane;
}

/** @param {number} at @param {string} name @returns {(pen: Pen, box: Box, frame: Shown) => Plane} */
const rival = (at, name) => (pen, box, frame) => {
  const error = `${box.w > ROOMY ? "error " : ""}${fixed(frame.numbers.rivals[at].error, 3)}`;
  return panel(pen, box, frame, `${name}: ${error}`, rivalsOf(frame.state, frame.solved)[at]);
};

/** @param {Plane} plane @param {Shown} frame */
function gaze(plane, { state, numbers: { weights, thickest } }) {
  promptOf(state).examples.forEach(({ point, label }, i) => {
    const share = weights[i] / thickest;
    const style = { stroke: plane.pen.onTint(CLASS_COLOURS[label]), width: 0.5 + 2.5 * share, alpha: 0.9 * share };
    if (share > 0.05) plane.pen.line([point, state.query].map(plane.place), style);
  });
}

/** @type {View<Solved, ReturnType<typeof compute>>} */
export const view = {
  needs: ["M", "c", "covariance", "white", "equal_norms", "query", "seed", "edits"],
  asset: ({ c }) => String(c),
  solve,
  compute,

  layout: {
    wide: {
      height: 350,
      panels: {
        plane: [0, 0, 0.54, 1],
        layers: [0.54, 0, 0.23, 1],
        sparse: [0.77, 0, 0.23, 1 / 3],
        told: [0.77, 1 / 3, 0.23, 1 / 3],
        floor: [0.77, 2 / 3, 0.23, 1 / 3],
      },
    },
    narrow: {
      height: 385,
      panels: {
        plane: [0, 0, 0.58, 0.76],
        sparse: [0.58, 0, 0.42, 0.253],
        told: [0.58, 0.253, 0.42, 0.253],
        floor: [0.58, 0.506, 0.42, 0.254],
        layers: [0, 0.76, 1, 0.24],
      },
    },
  },
  draw: {
    plane(pen, box, frame) {
      const w = Math.min(box.w, WIDEST * (box.h - (pen.parts.has("answer") ? 52 : 19)));
      planePanel(pen, { ...box, x: box.x + (box.w - w) / 2, w }, frame, "3 softmax layers", (plane) => {
        if (pen.parts.has("regions")) field(plane, frame, interpolated(frame.solved.sketch, 2));
        pen.part("links", () => gaze(plane, frame));
      });
    },
    sparse(pen, box, frame) {
      const plane = rival(0, "1 layer, isotropic")(pen, box, frame);
      if (!pen.parts.has("plane")) addHandles(plane, frame.state);
    },
    told: rival(1, "1 layer, told Γ"),
    floor: rival(2, "Bayes-optimal"),
    layers(pen, outer, frame) {
      frame.numbers.errors.forEach((error, layer) => {
        const across = { x: outer.x + (layer * (outer.w + 12)) / 3, w: (outer.w - 24) / 3 };
        const down = { y: outer.y + (layer * (outer.h + 7)) / 3, h: (outer.h - 14) / 3 };
        const third = { ...outer, ...(outer.w > outer.h ? across : down) };
        const { box } = panel(
          pen,
          third,
          frame,
          `After layer ${layer + 1}: ${fixed(error, 2)}`,
          interpolated(frame.solved.sketch, layer),
        );
        if (layer + 1 === frame.state.layer) pen.rect(box, { stroke: pen.ink, width: 2 });
        pen.target(box, { part: "layers", tap: () => ({ layer: layer + 1 }) });
      });
    },
  },
  legend: [
    ...PLANE_LEGEND.filter(([part]) => part !== "noise"),
    ["noise", "noise covariance Γ", ellipseKey()],
    ["links", "attention from q", lineKey({ stroke: CLASS_COLOURS[0], width: 3 })],
  ],

  say({ state, numbers: { weights, error, sparse_error, told_error, floor_error, thickest } }) {
    const shares = range(state.c).map((k) => total(weights.filter((_, i) => promptOf(state).examples[i].label === k)));
    return (
      `On this prompt the error is ${fixed(error, 2)} for three layers and ${fixed(floor_error, 2)} for the Bayes-optimal predictor. One layer has ` +
      `${fixed(sparse_error, 2)} if it takes the noise to be isotropic, and ${fixed(told_error, 2)} if it is told Γ. ` +
      `In layer ${state.layer}, head ${state.head} gives ${percent(Math.max(...shares))} ` +
      `of the attention from q to class ${likeliest(shares) + 1}, and the thickest line carries ${percent(thickest)}.`
    );
  },
  describe: describePlane,
  table: (frame) =>
    planeTable(frame, [
      ["error of one layer for isotropic noise", null, frame.numbers.sparse_error],
      ["error of one layer told the covariance", null, frame.numbers.told_error],
      ["error of the Bayes-optimal predictor", null, frame.numbers.floor_error],
      ...frame.numbers.errors.map((error, layer) => ["error after layer", layer + 1, error]),
      ...frame.numbers.weights.map((weight, at) => ["attention to example", at + 1, weight]),
    ]),
  controls: (kit) => planeControls(kit, () => ["layer", "head"].forEach((name) => kit.slider(name))),
};
