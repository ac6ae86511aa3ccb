// At d = 20: the shipped 3-layer model beside the paper's layer, on fresh prompts.
import { layerComparison } from "../mathematics/any/layers.js";
import { shapedSpectrum } from "../mathematics/any/shapes.js";
import { unpack } from "../mathematics/network.js";
import { BLUE, CLASS_COLOURS, DASHED, lineKey, roundTicks } from "../drawing/pen.js";
import { fixed, short, whole } from "../drawing/words.js";
import { pasteBox, pythonButton, seedButton } from "../any/controls.js";
import { estimateText } from "../any/curves.js";
import { covarianceWords, exactText } from "../any/setting.js";

/** @import { Pen } from "../drawing/pen.js" */
/** @typedef {ReturnType<typeof layerComparison> extends Generator<infer Found> ? NonNullable<Found> : never} Solved */
/** @typedef {Frame<Solved, ReturnType<typeof compute>>} Shown */

const MODELS = {
  layer: { title: "The paper's layer", colour: BLUE },
  deep: { title: "3 softmax layers", colour: CLASS_COLOURS[2] },
};
const STANDARD = shapedSpectrum("even", 20, 3, 5).values; // as gmicl.covariance.standard
const NAMES = /** @type {const} */ (["layer", "deep"]);
/** @type {Record<string, string>} */
const SHIFTS = {
  covariance: "covariance: its variances swap ends",
  given: "covariance: to your own",
  norms: "the norms: they grow unequal",
};

/** Only three classes were trained at several lengths. @param {State} state */
const trainedLength = ({ c, N }) => (c === 3 ? N : 100);

/** A pasted Λ takes the place of the swapped one. @param {State} state */
const replaced = ({ shift, test_covariance }) => Boolean(test_covariance) && shift === "covariance";

/** @param {State} state */
const strengthOf = (state) => (replaced(state) ? 0 : state.strength);

/** @type {Map<unknown, ReturnType<typeof unpack>>} */
const networks = new Map();

/** @param {State} state @param {any} packed */
function solve(state, packed) {
  const network = networks.get(packed) ?? unpack(packed);
  networks.set(packed, network);
  const [{ c, M, seed, shift, test_covariance }, strength] = [state, strengthOf(state)];
  const models = { network, W: packed.W, variances: STANDARD };
  return layerComparison(models, {
    c,
    N: trainedLength(state),
    M,
    seed,
    shift: strength ? shift : "",
    strength,
    test_covariance,
  });
}

/** How much nearer to one half the answers lie than the truths. @param {number[][]} dots */
const cautionOf = (dots) =>
  dots.reduce((sum, [truth, answer]) => sum + Math.abs(truth - 0.5) - Math.abs(answer - 0.5), 0) / dots.length;

/** @param {State} _ @param {Solved} solved */
const compute = (_, { errors: { layer, deep, lead }, dots, prompts }) => ({
  error: deep.value,
  stderr: deep.stderr,
  sparse_error: layer.value,
  sparse_stderr: layer.stderr,
  lead: lead.value,
  lead_stderr: lead.stderr,
  caution: cautionOf(dots.deep),
  sparse_caution: cautionOf(dots.layer),
  prompts,
});

/** @param {"layer" | "deep"} name @returns {(pen: Pen, outer: Box, frame: Shown) => void} */
const agreement =
  (name) =>
  (pen, outer, { solved }) => {
    const { title, colour } = MODELS[name];
    const unit = { from: -0.03, to: 1.03, ticks: [0, 0.5, 1] };
    const { place } = pen.axes(
      pen.titled(outer, outer.w > 250 ? `${title}: predicted probability` : `${title}: predicted`),
      { ...unit, label: "true probability" },
      unit,
    );
    pen.part("diagonal", () =>
      pen.line(
        [
          [0, 0],
          [1, 1],
        ].map(place),
        { dash: DASHED, width: 1.4 },
      ),
    );
    pen.part("dots", () => {
      // Thousands of dots, so the style is set once.
      Object.assign(pen.context, { fillStyle: pen.onTint(colour), globalAlpha: 0.55 * pen.strength });
      for (const [x, y] of solved.dots[name].map(place)) {
        pen.context.beginPath();
        pen.context.arc(x, y, outer.w > 250 ? 2.2 : 1.7, 0, 2 * Math.PI);
        pen.context.fill();
      }
    });
  };

/** @param {Pen} pen @param {Box} outer @param {Shown} frame */
function bars(pen, outer, { solved: { errors, prompts } }) {
  const box = pen.titled(outer, `Mean error Δ on ${prompts} fresh prompts`);
  const [left, row] = [box.x + 104, Math.min(34, (box.h - 14) / 2)];
  // One scale for nearly all settings, so that a longer bar is a larger error.
  const most = NAMES.every((name) => errors[name].value < 0.4) ? 0.4 : 1;
  /** @param {number} error */
  const place = (error) => left + ((box.w - 104 - 44) * Math.max(0, error)) / most;
  for (const tick of roundTicks(0, most)) {
    pen.line(
      [
        [place(tick), box.y],
        [place(tick), box.y + 2 * row],
      ],
      { alpha: 0.15 },
    );
    pen.text(short(tick), place(tick), box.y + 2 * row + 8, { align: "center", size: 11 });
  }
  NAMES.forEach((name, at) => {
    const [{ value, stderr }, y] = [errors[name], box.y + (at + 0.5) * row];
    pen.text(MODELS[name].title, left - 6, y, { align: "right", most: 98 });
    pen.rect(
      { x: left, y: y - 0.35 * row, w: place(value) - left, h: 0.7 * row },
      { fill: MODELS[name].colour, alpha: 0.85 },
    );
    pen.line(
      [-2, 2].map((errors) => [place(value + errors * stderr), y]),
      { width: 1.6 },
    );
    pen.text(fixed(value, 3), Math.min(place(value + 2 * stderr) + 5, box.x + box.w - 34), y, {
      bold: true,
      halo: true,
    });
  });
}

/** @param {Shown} frame */
function say({ state, solved: { errors } }) {
  const { value, stderr } = errors.lead;
  const verdict =
    Math.abs(value) < 3 * stderr
      ? "Neither is clearly ahead"
      : value > 0
        ? "Three layers are ahead"
        : "One layer is ahead";
  return (
    `At d = 20 the three layers' error is ${estimateText(errors.deep)}, and the paper's layer has ${estimateText(errors.layer)}. ${verdict}.` +
    (state.c === 3 ? "" : ` With c = ${state.c}, only N = 100 was trained.`)
  );
}

/** @type {View<Solved, ReturnType<typeof compute>>} */
export const view = {
  needs: ["M", "N", "c", "shift", "strength", "test_covariance", "seed"],
  asset: (state) => `c${state.c}-N${trainedLength(state)}`,
  solve,
  compute,

  layout: {
    wide: { height: 350, panels: { sparse: [0, 0, 0.5, 0.74], deep: [0.5, 0, 0.5, 0.74], bars: [0, 0.74, 1, 0.26] } },
    narrow: { height: 285, panels: { sparse: [0, 0, 0.5, 0.69], deep: [0.5, 0, 0.5, 0.69], bars: [0, 0.69, 1, 0.31] } },
  },
  draw: { sparse: agreement("layer"), deep: agreement("deep"), bars },
  legend: [
    [
      "dots",
      "one class at one query",
      (pen, x, y) =>
        NAMES.forEach((name, at) =>
          pen.marks([[x - 3 + 7 * at, y]], 0, 2.5, { fill: pen.onTint(MODELS[name].colour) }),
        ),
    ],
    ["diagonal", "a perfect model", lineKey({ dash: DASHED })],
    ["bars", "two standard errors", lineKey({})],
  ],

  say,
  idle: (state) => [...(state.c === 3 ? [] : ["N"]), ...(replaced(state) ? ["strength"] : [])],
  describe: ({ state }) => ({
    N: `d = 20,  N = ${whole(trainedLength(state))}`,
    test_covariance: state.test_covariance
      ? `tested on ${covarianceWords({ covariance: state.test_covariance, d: 20 })}`
      : "",
    strength: strengthOf(state)
      ? `shift "${state.shift}" at strength ${short(state.strength)}`
      : state.test_covariance
        ? ""
        : "no change after training",
  }),
  table: ({ solved: { errors, dots } }) => [
    ["model", "mean error", "stderr", "true probability", "predicted probability"],
    ...NAMES.map((name) => [MODELS[name].title, errors[name].value, errors[name].stderr]),
    ...NAMES.flatMap((name) => dots[name].map((pair) => [MODELS[name].title, null, null, ...pair])),
  ],
  controls(kit) {
    kit.slider("M");
    kit.slider("N", { value: trainedLength, disabled: ({ c }) => c !== 3 });
    kit.slider("c");
    kit.slider("strength", { value: strengthOf, disabled: replaced });
    kit.menu("shift", {
      options: (state) => [state.test_covariance ? "given" : "covariance", "norms"],
      value: (state) => (replaced(state) ? "given" : state.shift),
      text: (shift) => SHIFTS[shift],
      changes: (shift) => ({ shift: shift === "given" ? "covariance" : shift }),
    });
    pasteBox(kit, "test_covariance", {
      empty: "or test on your own Γ",
      filled: "tested on this Γ",
      placeholder: "20 variances, or 20 × 20",
    });
    seedButton(kit);
    pythonButton(kit, (state) => [
      "import gmicl",
      "",
      `prior = gmicl.TaskPrior(${state.test_covariance ? exactText(state.test_covariance) : "gmicl.covariance.standard(20)"}, classes=${state.c})`,
      ...(strengthOf(state) ? [`prior = gmicl.ShiftedPrior(prior, "${state.shift}", strength=${state.strength})`] : []),
      'for name in ("softmax", "sparse"):',
      `    model = gmicl.pretrained(classes=${state.c}, length=${trainedLength(state)}, model=name)`,
      `    print(name, gmicl.evaluate(model, prior, length=${state.M}, count=300, queries=48).error)`,
    ]);
  },
};
