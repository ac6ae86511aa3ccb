// At any d: the error against the test length or the training length.
import { errorCurves } from "../mathematics/any/errors.js";
import { fromSpectrum } from "../mathematics/spectrum.js";
import { BLUE, DASHED, GREY, lineKey, PINK, RED } from "../drawing/pen.js";
import { short, whole } from "../drawing/words.js";
import { priorControls, pythonButton, seedButton } from "../any/controls.js";
import { Chart, estimateText, pointKey, valuesOf } from "../any/curves.js";
import { covarianceWords, idleShape, PRIOR_NEEDS, priorAt, priorLines, spectrumAt, UNSOLVED } from "../any/setting.js";
import { write } from "../page/element.js";
import { picked } from "../page/state.js";

/** @import { Pen, Style } from "../drawing/pen.js" */
/**
 * @typedef {ReturnType<typeof errorCurves> extends Generator<infer Found> ? NonNullable<Found> & {W?: Matrix} : never}
 * Solved
 */
/** @typedef {Frame<Solved, ReturnType<typeof compute>>} Shown */

/**
 * In the legend's order. The first is drawn on top, and dashes over solid lines.
 * @type {[keyof Solved["curves"], string, Style][]}
 */
const CURVES = [
  ["layer", "the trained layer", { stroke: BLUE, width: 2.6 }],
  ["limit", "its limit as M grows", { stroke: BLUE, width: 1.4, dash: DASHED }],
  // The dots are wider than the layer's line, or the two would blend to grey.
  ["prediction", "our approximation", { stroke: RED, width: 4, dash: [0, 9] }],
  ["lda", "LDA", { stroke: PINK, width: 1.8 }],
  ["known", "LDA, Λ known", { stroke: PINK, width: 1.4, dash: [8, 3, 2, 3] }],
  ["pinned", "pinned", { stroke: GREY, width: 2.6 }],
];

/** @param {State} state */
const settingAt = (state) => ({ prior: priorAt(state), N: state.N, M: state.M });

/** @param {State} state @returns {Generator<Solved | void>} */
function* solve(state) {
  const { values, axes } = spectrumAt(state);
  const pinned = state.pinned && settingAt({ ...state, ...state.pinned });
  for (const found of errorCurves(settingAt(state), state.against, pinned)) {
    const entries = found?.delta?.map((delta, i) => (state.c * (1 + delta)) / values[i]);
    yield found && { ...found, W: entries && fromSpectrum(entries, axes) };
  }
}

/** @param {State} state @param {Solved} solved */
function compute({ d }, { own, delta, W }) {
  return {
    W,
    error: own.layer?.value,
    stderr: own.layer?.stderr,
    limit_error: own.limit?.value,
    prediction: own.prediction?.value,
    lda_error: own.lda?.value,
    known_error: own.known?.value,
    pinned_error: own.pinned?.value,
    scale: delta && 1 + delta.reduce((sum, entry) => sum + entry) / d,
  };
}

/** A setting in words, piece by piece. @param {State} state */
const pieces = (state) => [
  ...["d", "c", "N", "M"].map((name) => `${name} = ${whole(state[name])}`),
  covarianceWords(state),
];

/** How the pinned setting differs from the present one. @param {State} state */
function pinnedWords(state) {
  const now = pieces(state);
  return (
    pieces(state.pinned)
      .filter((piece) => !now.includes(piece))
      .join(", ") || "this setting"
  );
}

/** What is pinned, and why a curve has gaps. @param {Pen} pen @param {State} state @param {Solved} solved */
function noteOn(pen, state, solved) {
  const broken = CURVES.some(
    ([name]) => pen.parts.has(name) && solved.curves[name].some(({ estimate }) => estimate === null),
  );
  const notes = [
    state.pinned && pen.parts.has("pinned") && `Pinned: ${pinnedWords(state)}.`,
    !solved.delta && "W* cannot be solved: the classes hardly overlap.",
    pen.parts.has("prediction") && solved.strays && "Our approximation is hidden where it is 2× off.",
    broken && "Where a curve is missing, mistakes are too rare to measure.",
  ];
  return notes.filter(Boolean).join(" ");
}

/** @param {Pen} pen @param {Box} outer @param {Shown} frame */
function curves(pen, outer, { state, solved }) {
  const { against, pinned } = state;
  const { own } = solved;
  const held = against === "M" ? "N" : "M";
  const title = `Mean error Δ at d = ${state.d}, c = ${state.c} and ${held} = ${whole(state[held])}`;
  // Against N the limit falls for ever, and would flatten the curves that level off.
  const framed = CURVES.filter(
    ([name]) => name === "layer" || name === "pinned" || (name === "limit") === (against === "M"),
  );
  const values = framed.flatMap(([name]) => valuesOf(solved.curves[name]));
  const label = against === "M" ? "M, examples in the prompt" : "N, examples in a training prompt";
  const span = [1, against === "M" ? 1e-3 : 1e-2, ...values.filter((value) => value < 1)];
  const chart = new Chart(pen, pen.titled(outer, title), label, span, noteOn(pen, state, solved));
  const layers = CURVES.toReversed().sort((a, b) => Number("dash" in a[2]) - Number("dash" in b[2]));
  for (const [name, , style] of layers) pen.part(name, () => chart.curve(solved.curves[name], style));
  const rival = own.pinned && pen.parts.has("pinned") ? chart.place(pinned[against], own.pinned.value) : undefined;
  const point = chart.place(state[against], own.layer?.value ?? 1);
  pen.part("pinned", () => {
    if (!rival || !own.pinned) return;
    pen.marks([rival], 0, 4.5, { fill: GREY });
    if (`${rival}` !== `${point}`) chart.label(rival, `pinned: ${estimateText(own.pinned)}`, { rival: point });
  });
  chart.ownPoint(against, state[against], own.layer, BLUE, rival);
}

/** @param {Shown} frame */
function say({ state, solved: { own, delta } }) {
  if (!delta) return UNSOLVED;
  const lengths = `With N = ${whole(state.N)} and M = ${whole(state.M)}`;
  if (!own.layer) return `${lengths} the layer's mistakes are too rare to measure. Make Λ larger, or d or M smaller.`;
  return [
    `${lengths} the layer's error is ${estimateText(own.layer)}.`,
    own.prediction
      ? `Our approximation gives ${short(own.prediction.value)}.`
      : "Our approximation does not hold here.",
    own.limit && `An endless prompt leaves ${estimateText(own.limit)}.`,
    own.lda && `LDA has ${estimateText(own.lda)}.`,
    own.pinned && `The pinned setting has ${estimateText(own.pinned)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** @param {Shown} frame */
function table({ state, solved }) {
  const rows = CURVES.flatMap(([name, words]) => {
    const setting = name === "pinned" ? state.pinned : state;
    return solved.curves[name].flatMap(({ length, estimate }) => {
      const { d, c, N, M } = /** @type {State} */ ({ ...setting, [state.against]: length });
      const [curve, covariance] = [words, covarianceWords(setting ?? state)].map((text) =>
        text.replaceAll("Λ", "covariance"),
      );
      return estimate ? [[curve, d, c, N, M, estimate.value, estimate.stderr, covariance, state.seed]] : [];
    });
  });
  return [["curve", "d", "c", "N", "M", "error", "stderr", "covariance", "seed"], ...rows];
}

/** @type {View<Solved, ReturnType<typeof compute>>} */
export const view = {
  needs: [...PRIOR_NEEDS, "N", "M", "against", "pinned"],
  solve,
  compute,

  layout: {
    wide: { height: 310, panels: { curves: [0, 0, 1, 1] } },
    narrow: { height: 260, panels: { curves: [0, 0, 1, 1] } },
  },
  draw: { curves },
  legend: [
    ["point", "your setting", pointKey(BLUE)],
    ...CURVES.map(([name, words, style]) => {
      /** @param {Shown} frame */
      const drawn = ({ state }) => name !== "pinned" || Boolean(state.pinned);
      return /** @type {View["legend"][0]} */ ([name, words, lineKey(style), drawn]);
    }),
  ],

  say,
  leads: true,
  idle: idleShape,
  describe: ({ state }) => ({
    covariance: covarianceWords(state),
    pinned: state.pinned ? `pinned: ${pieces(state.pinned).join(", ")}` : "",
  }),
  table,
  controls(kit) {
    kit.slider("M");
    kit.slider("N");
    kit.menu("against");
    priorControls(kit);
    const pin = kit.edit("pinned", "Pin curve", (state) => ({
      pinned: state.pinned ? null : picked(state, kit.app.rows.pinned.holds ?? []),
    }));
    pin.classList.add("gmicl-main", "gmicl-pin");
    kit.followers.push((state) => write(pin, state.pinned ? "Unpin" : "Pin curve"));
    seedButton(kit);
    pythonButton(kit, (state) => [
      ...priorLines(state),
      `best = gmicl.minimizer(prior, length=${state.N}, rtol=0.05)`,
      "model = gmicl.SparseTransformer.from_weight(best.value, prior.classes)",
      `print(gmicl.evaluate(model, prior, length=${state.M}, count=100_000).error)`,
    ]);
  },
};
