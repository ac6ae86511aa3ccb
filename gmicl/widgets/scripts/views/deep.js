// A trained 3-layer softmax transformer, beside the paper's layer and the floor.
import { clamp, range, softmax, total } from "../mathematics/algebra.js";
import { reader, unpack } from "../mathematics/network.js";
import { likeliest, logits, predict, studentFloor, transformer } from "../mathematics/rules.js";
import { sceneOf } from "../mathematics/scene.js";
import { CLASS_COLOURS, lineKey } from "../drawing/pen.js";
import { fixed, percent } from "../drawing/words.js";
import { planeControls } from "../plane/controls.js";
import { answered, describePlane, planePanel, planeTable } from "../plane/model.js";
import { Plane, PLANE_LEGEND, reachOf } from "../plane/plane.js";

/** @import { Pen } from "../drawing/pen.js" */
/** Each layer's logits at [row][column], around the origin. @typedef {{step: number[], grid: number[][][][]}} Sketch */
/** @typedef {{sketch: Sketch, errors: number[], fine: boolean}} Survey */
/** @typedef {Survey & {logits: number[][], attention: number[][][], sparse: Matrix, prior: {freedom: number, spread: number}}} Solved */
/** @typedef {Frame<Solved, ReturnType<typeof compute>>} Shown */

const [COARSE, FINE] = [8, 26]; // rows of the grid, under a moving hand and then at rest
const WIDEST = 1.8; // of a panel, over its height

/** The worker keeps these while only the query moves. @type {{key?: string, read?: ReturnType<typeof reader>, survey?: Survey}} */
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

/** The logits anywhere after a layer, by interpolation. @param {Sketch} sketch @param {number} layer @returns {(point: Point) => number[]} */
export const interpolated = ({ step, grid }, layer) => (point) => {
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
  const { tests, truth } = sceneOf(state);
  const gaps = tests.map(({ point }, at) => {
    const probs = softened(found(point, at));
    return Math.max(...predict(truth, point).map((p, k) => Math.abs(p - probs[k])));
  });
  return total(gaps) / gaps.length;
}

/** A coarse picture at once, and then an exact one. @param {State} state @param {any} model @returns {Generator<Solved | void>} */
function* solve(state, model) {
  const { task, examples, tests } = sceneOf(state);
  const key = JSON.stringify([task, examples, Math.max(...reachOf(state))]);
  const network = networks.get(model) ?? unpack(model);
  networks.set(model, network);
  const read = (kept.key === key && kept.read) || reader(network, examples);
  if (kept.key !== key) kept = { key, read };
  const rest = { ...read.trace(state.query), sparse: model.W, prior: model.prior };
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

/** The logits of the paper's layer and of the floor. @param {State} state @param {Solved} solved */
function rivalsOf(state, { sparse, prior }) {
  const { examples, seen } = sceneOf(state);
  const rule = transformer(seen, sparse);
  return [(/** @type {Point} */ q) => logits(rule, q), studentFloor(examples, seen, prior)];
}

/** @param {State} state @param {Solved} solved */
function compute(state, solved) {
  const rivals = rivalsOf(state, solved).map((at) => ({ error: errorOf(at, state), probs: softened(at(state.query)) }));
  const weights = solved.attention[state.layer - 1][state.head - 1];
  return {
    ...answered(softened([...solved.logits[2]]), predict(sceneOf(state).truth, state.query)),
    rivals,
    weights,
    errors: solved.errors,
    error: solved.errors[2],
    sparse_error: rivals[0].error,
    floor_error: rivals[1].error,
    thickest: Math.max(...weights),
  };
}

/** @param {Plane} plane @param {Shown} frame @param {(point: Point) => number[]} logitsAt */
const field = (plane, { state, solved }, logitsAt) => plane.field(logitsAt, state.c, solved.fine ? 3 : 6);

/** @param {Pen} pen @param {Box} outer @param {Shown} frame @param {string} title @param {(point: Point) => number[]} logitsAt */
function panel(pen, outer, frame, title, logitsAt) {
  const box = pen.titled(outer, title);
  const plane = new Plane(pen, { ...box, w: Math.min(box.w, WIDEST * box.h), h: Math.min(box.h, box.w) }, frame.zoom);
  plane.draw(() => {
    field(plane, frame, logitsAt);
    plane.truth(frame.state);
  });
  return plane.box;
}

/** @param {Plane} plane @param {Shown} frame */
function gaze(plane, { state, numbers: { weights, thickest } }) {
  sceneOf(state).examples.forEach(({ point, label }, i) => {
    const share = weights[i] / thickest;
    const style = { stroke: CLASS_COLOURS[label], width: 0.5 + 2.5 * share, alpha: 0.9 * share };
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
    wide: { height: 350, panels: { plane: [0, 0, 0.52, 1], sparse: [0.52, 0, 0.24, 0.56], floor: [0.76, 0, 0.24, 0.56], layers: [0.52, 0.56, 0.48, 0.44] } },
    narrow: { height: 365, panels: { plane: [0, 0, 0.63, 0.7], sparse: [0.63, 0, 0.37, 0.35], floor: [0.63, 0.35, 0.37, 0.35], layers: [0, 0.7, 1, 0.3] } },
  },
  draw: {
    plane(pen, box, frame) {
      const w = Math.min(box.w, WIDEST * (box.h - 52));
      planePanel(pen, { ...box, x: box.x + (box.w - w) / 2, w }, frame, "3 softmax layers", (plane) => {
        if (pen.parts.has("regions")) field(plane, frame, interpolated(frame.solved.sketch, 2));
        pen.part("links", () => gaze(plane, frame));
      });
    },
    sparse: (pen, box, frame) => panel(pen, box, frame, `Paper's layer: ${fixed(frame.numbers.sparse_error, 3)}`, rivalsOf(frame.state, frame.solved)[0]),
    floor: (pen, box, frame) => panel(pen, box, frame, `Floor: ${fixed(frame.numbers.floor_error, 3)}`, rivalsOf(frame.state, frame.solved)[1]),
    layers(pen, outer, frame) {
      frame.numbers.errors.forEach((error, layer) => {
        const third = { ...outer, x: outer.x + (layer * (outer.w + 12)) / 3, w: (outer.w - 24) / 3 };
        const box = panel(pen, third, frame, `Layer ${layer + 1}: ${fixed(error, 2)}`, interpolated(frame.solved.sketch, layer));
        if (layer + 1 === frame.state.layer) pen.rect(box, { stroke: pen.ink, width: 2 });
        pen.target(box, { part: "layers", tap: () => ({ layer: layer + 1 }) });
      });
    },
  },
  legend: [...PLANE_LEGEND, ["links", "attention from q", lineKey({ stroke: CLASS_COLOURS[0], width: 3 })]],

  say({ state, numbers: { weights, error, sparse_error, floor_error, thickest } }) {
    const shares = range(state.c).map((k) => total(weights.filter((_, i) => sceneOf(state).examples[i].label === k)));
    return (
      `On this prompt the error is ${fixed(error, 2)} for three layers, ${fixed(sparse_error, 2)} for the paper's layer ` +
      `and ${fixed(floor_error, 2)} for the floor. In layer ${state.layer}, head ${state.head} gives ${percent(Math.max(...shares))} ` +
      `of the attention from q to class ${likeliest(shares) + 1}, and the thickest line carries ${percent(thickest)}.`
    );
  },
  describe: describePlane,
  table: (frame) =>
    planeTable(frame, [
      ["error of the paper's layer", null, frame.numbers.sparse_error],
      ["error of the floor", null, frame.numbers.floor_error],
      ...frame.numbers.errors.map((error, layer) => ["error after layer", layer + 1, error]),
      ...frame.numbers.weights.map((weight, at) => ["attention to example", at + 1, weight]),
    ]),
  controls: (kit) => planeControls(kit, () => ["layer", "head"].forEach((name) => kit.slider(name))),
};
