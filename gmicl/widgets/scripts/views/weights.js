// At any d: W* beside cΛ⁻¹, the gap G between them, and how G shrinks with N.
import { weightCurves } from "../mathematics/any/weights.js";
import { BLUE, DASHED, lineKey, RED } from "../drawing/pen.js";
import { percent, short, whole } from "../drawing/words.js";
import { priorControls, pythonButton, seedButton } from "../any/controls.js";
import { Chart, estimateText, pointKey, valuesOf } from "../any/curves.js";
import { covarianceWords, idleShape, PRIOR_NEEDS, priorLines, spectrumAt, UNSOLVED } from "../any/setting.js";

/** @import { Pen } from "../drawing/pen.js" */
/** @typedef {ReturnType<typeof weightCurves> extends Generator<infer Found> ? NonNullable<Found> : never} Solved */
/** @typedef {Frame<Solved, ReturnType<typeof compute>>} Shown */

const MEASURED = { stroke: BLUE, width: 2.4 };
const RATE = { dash: DASHED, width: 1.4 };

/** @param {Matrix} matrix */
const largestOf = (matrix) => Math.max(...matrix.map((row) => Math.max(Math.max(...row), -Math.min(...row))));

/** @type {WeakMap<Matrix, HTMLCanvasElement>} */
const tiles = new WeakMap();

/** A pixel for each entry, kept since there may be thousands. @param {Matrix} matrix @param {number} most */
function tileOf(matrix, most) {
  const known = tiles.get(matrix);
  if (known) return known;
  const size = matrix.length;
  const image = new ImageData(size, size);
  const [red, blue] = [RED, BLUE].map((colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)));
  for (let at = 0; at < size * size; at++) {
    const entry = matrix[Math.floor(at / size)][at % size];
    image.data.set(entry > 0 ? red : blue, 4 * at);
    image.data[4 * at + 3] = (255 * Math.abs(entry)) / most;
  }
  const tile = Object.assign(document.createElement("canvas"), { width: size, height: size });
  tile.getContext("2d", { willReadFrequently: true })?.putImageData(image, 0, 0);
  tiles.set(matrix, tile);
  return tile;
}

/** @param {State} state @param {Solved} solved */
function compute({ N }, { best, curve }) {
  const last = curve[curve.length - 1];
  return {
    W: best?.weight,
    gap: best?.size.value,
    stderr: best?.size.stderr,
    scaled_gap: best && N * best.size.value,
    constant: last.estimate ? last.length * last.estimate.value : undefined,
    scale: best?.share.value,
  };
}

/**
 * An entry to some digits. It is 0 only if it is mere rounding beside its own row and column.
 * @param {Matrix} matrix @param {number} i @param {number} j @param {number} digits
 */
function entryText(matrix, i, j, digits) {
  const entry = Number(Number(matrix[i][j].toPrecision(12)).toPrecision(digits)); // equal entries round alike
  if (entry ** 2 <= 1e-24 * Math.abs(matrix[i][i] * matrix[j][j])) return "0";
  return Math.abs(entry) < 1e-3 || Math.abs(entry) >= 1e5
    ? entry.toExponential().replace("+", "").replaceAll("-", "−")
    : short(entry);
}

/**
 * A matrix in colours, which are full at `most`. Its entries are written too if they have room.
 * @param {Pen} pen @param {Box} outer @param {string} title
 * @param {Matrix | undefined} matrix @param {number} [most]
 */
function heatmap(pen, outer, title, matrix, most) {
  const side = Math.min(outer.w, outer.h - 36);
  const [box, middle] = [
    { x: outer.x + (outer.w - side) / 2, y: outer.y + 19, w: side, h: side },
    outer.x + outer.w / 2,
  ];
  pen.text(title, middle, outer.y + 9, { bold: true, align: "center", most: outer.w });
  pen.rect(box, { stroke: pen.ink, alpha: 0.4 });
  if (!matrix) return pen.text("not solved", middle, box.y + side / 2, { align: "center" });
  const [cell, own] = [side / matrix.length, largestOf(matrix)];
  const written = cell >= 26;
  Object.assign(pen.context, { imageSmoothingEnabled: false, globalAlpha: pen.strength * (written ? 0.6 : 1) });
  pen.context.drawImage(tileOf(matrix, Math.max(own, most ?? 0)), box.x, box.y, side, side);
  pen.context.imageSmoothingEnabled = true;
  const style = /** @type {const} */ ({ align: "center", size: Math.min(15, 4 + cell / 4.5), most: cell - 2 });
  /** @param {number} i @param {number} j */
  const text = (i, j) => entryText(matrix, i, j, cell > 45 ? 3 : 2);
  if (written)
    matrix.forEach((row, i) =>
      row.forEach((_, j) => pen.text(text(i, j), box.x + (j + 0.5) * cell, box.y + (i + 0.5) * cell, style)),
    );
  pen.text(`max |entry| ${short(own)}`, middle, box.y + side + 10, { align: "center", size: 11, most: outer.w });
}

/** @param {Pen} pen @param {Box} outer @param {Shown} frame */
function decay(pen, outer, { state, solved: { curve, best, ideal }, numbers: { constant } }) {
  const values = valuesOf(curve);
  // G cannot be larger than Λ⁻¹. Until the curve is whole, that fixes the axis.
  const chart = new Chart(
    pen,
    pen.titled(outer, "The size of G: its largest entry"),
    "N, examples in a training prompt",
    [...values, ...[0.99, 1e-4].map((factor) => (factor * largestOf(ideal)) / state.c)],
    curve.some(({ estimate }) => estimate === null)
      ? "Where the curve is missing, too few queries are in doubt to solve for W*."
      : "",
  );
  pen.part(
    "rate",
    () =>
      constant &&
      pen.within(chart.box, () =>
        pen.line(
          [1, 1e6].map((N) => chart.place(N, constant / N)),
          RATE,
        ),
      ),
  );
  pen.part("measured", () => chart.curve(curve, MEASURED));
  chart.ownPoint("N", state.N, best?.size, BLUE);
}

/** @param {string} fill @returns {Key} */
const cellKey = (fill) => (pen, x, y) => pen.rect({ x: x - 5, y: y - 5, w: 10, h: 10 }, { fill, alpha: 0.8 });

/** @param {number} share */
const shareText = (share) =>
  share > 0.995 || share < 0.005
    ? `${Math.abs(100 * (1 - share)).toPrecision(2)}% ${share < 1 ? "below" : "above"}`
    : `${percent(share)} of`;

/** @type {View<Solved, ReturnType<typeof compute>>} */
export const view = {
  needs: [...PRIOR_NEEDS, "N"],
  solve: (state) => weightCurves(spectrumAt(state), { c: state.c, N: state.N, seed: state.seed }),
  compute,

  layout: {
    wide: {
      height: 370,
      panels: {
        best: [0, 0, 1 / 3, 0.5],
        ideal: [1 / 3, 0, 1 / 3, 0.5],
        gap: [2 / 3, 0, 1 / 3, 0.5],
        decay: [0, 0.5, 1, 0.5],
      },
    },
    narrow: {
      height: 320,
      panels: {
        best: [0, 0, 1 / 3, 0.46],
        ideal: [1 / 3, 0, 1 / 3, 0.46],
        gap: [2 / 3, 0, 1 / 3, 0.46],
        decay: [0, 0.46, 1, 0.54],
      },
    },
  },
  draw: {
    best: (pen, box, { solved }) => heatmap(pen, box, "W*, trained", solved.best?.weight, largestOf(solved.ideal)),
    ideal: (pen, box, { solved }) => heatmap(pen, box, "cΛ⁻¹, ideal", solved.ideal),
    gap: (pen, box, { solved }) => heatmap(pen, box, "G = W*/c − Λ⁻¹", solved.best?.gap),
    decay,
  },
  legend: [
    ["best", "positive", cellKey(RED)],
    ["best", "negative", cellKey(BLUE)],
    ["point", "your setting", pointKey(BLUE)],
    ["measured", "measured", lineKey(MEASURED)],
    ["rate", "the theorem's 1/N, through the last point", lineKey(RATE)],
  ],

  say({ state, solved: { best }, numbers: { constant } }) {
    if (!best) return UNSOLVED;
    return (
      `With N = ${whole(state.N)}, W* is ${shareText(best.share.value)} cΛ⁻¹ on average over Λ's axes, and the size of G is ${estimateText(best.size)}. ` +
      `N times that is ${short(state.N * best.size.value)}${constant && state.N < 1e6 ? `, and at N = 1,000,000 it is about ${(constant < 1 ? short : whole)(Number(constant.toPrecision(2)))}` : ""}.`
    );
  },
  leads: true,
  idle: idleShape,
  describe: ({ state }) => ({ covariance: covarianceWords(state) }),
  table({ state: { N }, solved: { curve, best, ideal } }) {
    const matrices = Object.entries({ "W*": best?.weight ?? [], ideal, G: best?.gap ?? [] });
    return [
      ["quantity", "N", "row", "column", "value", "stderr"],
      ...curve.flatMap(({ length, estimate }) =>
        estimate ? [["size of G", length, null, null, estimate.value, estimate.stderr]] : [],
      ),
      ...matrices.flatMap(([name, matrix]) =>
        matrix.flatMap((row, i) => row.map((entry, j) => [name, N, i + 1, j + 1, entry])),
      ),
    ];
  },
  controls(kit) {
    kit.slider("N");
    priorControls(kit);
    seedButton(kit);
    pythonButton(kit, (state) => [
      ...priorLines(state),
      `best = gmicl.minimizer(prior, length=${state.N})  # best.value is W*`,
      "print(float(best.correction.value.abs().max()))  # the size of G",
    ]);
  },
};
