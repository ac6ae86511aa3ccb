// Break the three assumptions, and compare the model with its predicted limit.
import { power, range, scaled } from "../mathematics/algebra.js";
import { endless, meanError } from "../mathematics/rules.js";
import { promptOf } from "../mathematics/prompt.js";
import { CLASS_COLOURS, DOTTED } from "../drawing/pen.js";
import { fixed, percent } from "../drawing/words.js";
import { planeControls } from "../plane/controls.js";
import {
  describePlane,
  hasUnequalNorms,
  planePanel,
  planeTable,
  queryBars,
  scored,
  scoredModel,
  solveWeight,
  WEIGHT_NEEDS,
} from "../plane/model.js";
import { ellipseKey, Plane, PLANE_LEGEND } from "../plane/plane.js";

/** @param {State} state @param {{W: Matrix}} solved */
function compute(state, { W }) {
  const { task, tests } = promptOf(state);
  const [model, limit] = [
    scoredModel(state, W),
    scored(endless(task, scaled(power(state.covariance, -1), state.c)), state),
  ];
  return { ...model, limit, limit_error: limit.error, limit_gap: meanError(model.rule, limit.rule, tests) };
}

/** @type {View<{W: Matrix}, ReturnType<typeof compute>>} */
export const view = {
  needs: WEIGHT_NEEDS,
  solve: solveWeight,
  compute,

  layout: {
    wide: { height: 330, panels: { plane: [0, 0, 0.5, 1], limit: [0.5, 0, 0.5, 1] } },
    narrow: { height: 375, panels: { plane: [0, 0, 1, 0.58], limit: [0, 0.58, 1, 0.42] } },
  },
  draw: {
    plane: (pen, box, frame) => planePanel(pen, box, frame, "The transformer"),
    limit(pen, outer, { state, numbers: { limit }, zoom }) {
      const box = pen.titled(outer, `Its predicted limit, N = M = ∞: error ${fixed(limit.error, 3)}`);
      const plane = new Plane(pen, { ...box, h: box.h - (outer.y > 1 ? 18 : 33) }, zoom);
      plane.draw(() => {
        plane.regions(limit.rule);
        plane.truth(state);
        promptOf(state).task.means.forEach((mean, k) =>
          pen.badge(plane.place(mean), String(k + 1), CLASS_COLOURS[k], 7),
        );
      });
      queryBars(pen, { ...box, y: plane.box.y + plane.box.h + 3, h: 15 }, [["limit at q", limit.probs]]);
    },
  },
  legend: [...PLANE_LEGEND, ["noise", "Λ, if Γ differs", ellipseKey(DOTTED)]],

  say({ state }) {
    const { shares, covariance } = promptOf(state).task;
    const broken = [
      hasUnequalNorms(state) &&
        "Unequal norms move the true boundaries off the origin, where the model's cannot follow.",
      Math.abs(shares[0] * state.c - 1) > 1e-9 &&
        `The model sees class 1's mean scaled by ${state.c} times its prior: about ${fixed(shares[0] * state.c)}.`,
      String(covariance) !== String(state.covariance) && "W still holds the Λ of training, not Γ.",
    ].filter(Boolean);
    return broken.length
      ? `${broken.join(" ")} Longer prompts lead to the limit, not to the truth.`
      : "All three assumptions hold, so the limit is the truth. What is left comes from N and M.";
  },
  describe: describePlane,
  table: (frame) => planeTable(frame, [["error of the limit", null, frame.numbers.limit_error]]),

  controls: (kit) =>
    planeControls(kit, () =>
      kit.slider("share", {
        // Equal shares, which are null, have the middle stop.
        stops: ({ c }) =>
          range(41).map((at) => (at === 20 ? null : Number((1 / (1 + (c - 1) * 10 ** ((20 - at) / 20))).toFixed(3)))),
        value: ({ share, c }) => share ?? 1 / c,
        text: ({ share, c }) => percent(share ?? 1 / c),
      }),
    ),
};
