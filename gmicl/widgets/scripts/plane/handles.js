// What the reader can drag in the plane: the means, the query, the axes of Λ, and an example.
import { apply, clamp, eigen, fromEigen, minus, polar, power, range, times } from "../mathematics/algebra.js";
import { equalised, promptOf, shiftOf, taskOf, whiteMeans } from "../mathematics/prompt.js";
import { CLASS_COLOURS, covers } from "../drawing/pen.js";
import { shownOf, spanOf } from "./plane.js";

/** @import { Plane } from "./plane.js" */

const SMALL = 230; // pixels
const VARIANCES = [0.053, 24.9]; // that a drag reaches, which leaves room for rounding

/** To keep links short. @type {(point: Point) => Point} */
export const rounded = (point) => point.map((v) => Number(v.toFixed(3)));

/**
 * The changes that give the task on screen a new Λ. A query that it would leave far behind comes along.
 * @param {State} state
 * @param {Matrix} matrix
 */
export function reshaped(state, matrix) {
  const changes = { [shiftOf(state) ? "test_covariance" : "covariance"]: matrix };
  if (!state.query) return changes;
  const far = Math.max(...state.query.map(Math.abs)) / Math.max(...spanOf(taskOf({ ...state, ...changes })));
  return far > 1.3 ? { ...changes, query: rounded(times(state.query, 0.8 / far)) } : changes;
}

/** @param {Plane} plane @param {State} drawn */
export function addHandles({ pen, box, place, unplace }, drawn) {
  const { covariance, means } = taskOf(drawn);
  // In a small plane, marks of the usual size would hide the ellipse. They stay as easy to grab.
  const [badge, diamond] = Math.min(box.w, box.h) < SMALL ? [7.5, 3.6] : [10, 5.5];
  means.forEach((mean, k) =>
    pen.handle({
      name: `Mean ${k + 1}`,
      part: "means",
      box,
      at: place(mean),
      note: drawn.equal_norms ? "The others follow, to keep the norms equal" : undefined,
      draw: (at) => pen.badge(at, String(k + 1), CLASS_COLOURS[k], badge),
      move(to, state) {
        const moved = whiteMeans(state).map((old, j) => (j === k ? apply(power(covariance, -0.5), unplace(to)) : old));
        const white = state.equal_norms && k < state.c ? equalised(moved, k) : moved;
        return { white: [...white.map(rounded), ...(state.white?.slice(state.c) ?? [])] };
      },
    }),
  );
  if (drawn.query) {
    pen.handle({
      name: "Query",
      part: "query",
      box,
      at: place(drawn.query),
      draw: (at) => pen.badge(at, "q", pen.symbols.q, badge),
      move: (to) => ({ query: rounded(unplace(to)) }),
    });
  }
  const { values, angle } = eigen(covariance);
  for (const i of range(2)) {
    const turn = (i * Math.PI) / 2;
    pen.handle({
      name: `Axis ${i + 1} of the covariance`,
      part: "noise",
      group: "axes", // they swap names as one passes the other in length
      box,
      at: place(polar(Math.sqrt(values[i]), angle + turn)),
      draw: (at) => pen.marks([at], 3, diamond, { fill: pen.symbols.noise, stroke: pen.paper, width: 1.5 }),
      move(to, state) {
        const [x, y] = unplace(to);
        const variances = values.with(i, clamp(x * x + y * y, VARIANCES[0], VARIANCES[1]));
        return reshaped(state, fromEigen(variances, Math.atan2(y, x) - turn).map(rounded));
      },
    });
  }
}

/**
 * Ring the chosen example, and let the reader choose another.
 * @param {Plane} plane @param {State} state @param {(choose: (at: Point) => State) => Omit<Target, "covers">} actions
 */
export function addRing({ pen, box, place }, state, actions) {
  const { examples, ringed } = promptOf(state);
  if (!pen.parts.has("ring")) return;
  const { point, label } = examples[ringed];
  pen.within(box, () =>
    pen.part("ring", () => {
      pen.marks([place(point)], label, 4.5, { fill: pen.onTint(CLASS_COLOURS[label]), stroke: pen.paper });
      pen.marks([place(point)], 0, 8.5, { stroke: pen.ink, width: 2 });
    }),
  );
  /** @type {(point: Point, at: Point) => number} */
  const gap = (point, at) => Math.hypot(...minus(place(point), at));
  /** @param {Point} at */
  const nearest = (at) =>
    shownOf(examples).reduce((a, b) => (gap(b.point, at) < gap(a.point, at) ? b : a), examples[ringed]);
  pen.targets.push({
    part: "ring",
    covers: (at, reach) => covers(box, at) && gap(nearest(at).point, at) < reach,
    ...actions((at) => ({ example: examples.indexOf(nearest(at)) + 1 })),
  });
}
