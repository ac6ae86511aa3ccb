// The estimation error: P = m + hu + g, for one prompt and for many.
import { apply, dot, minus, range, times, total } from "../mathematics/algebra.js";
import { directionsOf, errorSource, imbalances, plus, size } from "../mathematics/proofs.js";
import { tally } from "../mathematics/rules.js";
import { examplesOf, taskOf } from "../mathematics/prompt.js";
import { arrow } from "../drawing/marks.js";
import { CLASS_COLOURS, DASHED, lineKey } from "../drawing/pen.js";
import { fixed, whole } from "../drawing/words.js";
import { addHandles } from "../plane/handles.js";
import { MOST_SHOWN, PLANE_LEGEND, Plane } from "../plane/plane.js";
import { COUNTS, describeMeans, dotKey, proofControls, proofTable, rough, twoPanels } from "../proofs/parts.js";

/** @import { Pen } from "../drawing/pen.js" */
/** @typedef {Frame<unknown, ReturnType<typeof compute>>} Shown */

const PROMPTS = 400;
const FITTED = 20; // the axes hold the cloud at this N, and stay as it shrinks

/** The covariance of P. @param {State} state @param {number} N */
function scatterOf(state, N) {
  const { u } = directionsOf(taskOf(state).means);
  return range(2).map((i) => range(2).map((j) => ((u[i] * u[j]) / 4 + 4 * state.covariance[i][j]) / N));
}

/** @param {State} state */
function compute(state) {
  const [{ N, seed, covariance }, task] = [state, taskOf(state)];
  const { m, u } = directionsOf(task.means);
  const { counts, sums } = tally(examplesOf(task, N, seed), 2);
  const [h, P] = [counts[1] / N - 0.5, times(minus(sums[1], sums[0]), 2 / N)];
  const next = errorSource(N, seed);
  const cloud = range(PROMPTS)
    .map(next)
    .map((each) => ({ h: each.h, P: plus(plus(m, u, each.h), apply(task.root, each.white)) }));
  const spread = Math.sqrt(total(cloud.map((each) => size(minus(each.P, m)) ** 2)) / PROMPTS);
  const [from_counts, from_noise] = [dot(u, u) / 4, 4 * (covariance[0][0] + covariance[1][1])].map((square) =>
    Math.sqrt(square / N),
  );
  return {
    m,
    u,
    h,
    P,
    cloud,
    count: counts[1],
    spread,
    from_counts,
    from_noise,
    predicted: Math.hypot(from_counts, from_noise),
  };
}

/**
 * An arrow with its name beside it, near the tip if the arrow is long.
 * @param {Plane} plane @param {Point} from @param {Point} to @param {string} name @param {string} colour
 * @param {{short?: number, shun?: Point}} [options] The pixels to leave at the tip, and a point that the name keeps
 * away from.
 */
function named({ pen, place }, from, to, name, colour, { short = 0, shun = [0, 0] } = {}) {
  const along = minus(place(to), place(from));
  if (size(along) <= short) return;
  const [length, unit] = [size(along) - short, times(along, 1 / size(along))];
  arrow(pen, place(from), plus(place(from), unit, length), { stroke: colour, width: 2 });
  const [beside, across] = [plus(place(from), unit, Math.max(length / 2, length - 85)), [-unit[1], unit[0]]];
  const side = dot(across, minus(beside, place(shun))) < -1 ? -1 : 1;
  const [x, y] = plus(beside, across, side * (7 + 3 * name.length));
  if (length > 14) pen.tag(name, x, y, { align: "center", bold: true, size: 14, colour });
}

/** @param {Pen} pen @param {Box} outer @param {Shown} frame */
function prompt(pen, outer, { state, zoom, numbers: { u } }) {
  const task = taskOf(state);
  /** Close about the means and Λ, since the arrows matter more than the farthest examples. @param {State} fitted */
  const reaches = (fitted) =>
    range(2).map(
      (i) =>
        Math.max(...taskOf(fitted).means.map((mean) => Math.abs(mean[i])), Math.sqrt(fitted.covariance[i][i])) * 1.3,
    );
  const plane = new Plane(
    pen,
    pen.titled(outer, state.N > MOST_SHOWN ? `One prompt: its first ${MOST_SHOWN} examples` : "One prompt"),
    zoom,
    reaches,
  );
  plane.draw(() => {
    pen.part("examples", () => plane.examples(examplesOf(task, Math.min(state.N, MOST_SHOWN), state.seed)));
    pen.part("noise", () => plane.ellipse(task.covariance, { stroke: pen.symbols.noise, width: 1.8 }));
    pen.part("m", () => named(plane, task.means[0], task.means[1], "m", pen.ink, { short: 11 }));
    pen.part("u", () => named(plane, [0, 0], times(u, 0.25), "u/4", COUNTS));
    pen.marks([plane.centre], 0, 2.5, { fill: pen.ink });
  });
  addHandles(plane, state);
}

/** @param {Pen} pen @param {Box} outer @param {Shown} frame */
function cloud(pen, outer, { state, zoom, numbers: { m, u, h, P, cloud } }) {
  /** The plane is centred on m. @param {State} fitted */
  const reaches = (fitted) => scatterOf(fitted, Math.min(fitted.N, FITTED)).map((row, i) => 2.7 * Math.sqrt(row[i]));
  const plane = new Plane(
    pen,
    pen.titled(outer, pen.parts.has("dots") ? `P, from ${PROMPTS} prompts` : "Its P"),
    zoom,
    reaches,
  );
  /** @param {Point} point */
  const place = (point) => plane.place(minus(point, m));
  plane.draw(() => {
    pen.part("dots", () => {
      for (const each of cloud)
        pen.marks([place(each.P)], 0, 2, {
          fill: each.h ? CLASS_COLOURS[Number(each.h > 0)] : CLASS_COLOURS[4],
          alpha: 0.55,
        });
    });
    pen.part("beads", () => {
      const law = imbalances(state.N);
      const most = Math.max(...law.map(({ chance }) => chance));
      for (const each of law)
        pen.marks([plane.place(times(u, each.h))], 0, 5.5 * Math.sqrt(each.chance / most), {
          fill: COUNTS,
          stroke: pen.paper,
        });
    });
    pen.part("ellipse", () => plane.ellipse(scatterOf(state, state.N), { dash: DASHED, width: 1.4 }, [0, 0], 2));
    pen.part("m", () => named(plane, times(m, -1), [0, 0], "m", pen.ink));
    pen.part("split", () => {
      named(plane, [0, 0], times(u, h), "hu", COUNTS, { shun: minus(P, m) });
      named(plane, times(u, h), minus(P, m), "g", pen.symbols.noise);
      pen.marks([place(P)], 0, 3.5, { fill: pen.ink, stroke: pen.paper });
      const [x, y] = plus(place(P), minus(place(P), plane.centre), 12 / (size(minus(place(P), plane.centre)) || 1));
      pen.text("P", x, y, { align: "center", bold: true, size: 14, halo: true });
    });
    pen.marks([place([0, 0])], 0, 2.5, { fill: pen.ink });
  });
}

/** @type {View<boolean, ReturnType<typeof compute>>} */
export const view = {
  needs: [],
  solve: () => [true],
  compute,

  layout: twoPanels("task", "cloud", 0.5),
  draw: { task: prompt, cloud },
  legend: [
    ...PLANE_LEGEND.filter(([part]) => part !== "examples"),
    ["dots", "more of class 1", dotKey(CLASS_COLOURS[0])],
    ["dots", "more of class 2", dotKey(CLASS_COLOURS[1])],
    ["beads", "m + hu", dotKey(COUNTS)],
    ["ellipse", "two standard deviations", lineKey({ dash: DASHED })],
  ],

  say: ({ state, numbers: { count, h, spread, from_counts, from_noise, predicted } }) =>
    `This prompt has ${whole(count)} of ${whole(state.N)} in class 2, so h = ${fixed(h, 3)}. In root mean square, hu has the size ${rough(from_counts)} ` +
    `and g the size ${rough(from_noise)}, which together give ${rough(predicted)}. The ${PROMPTS} prompts lie ${rough(spread)} from m.`,
  describe: describeMeans,
  table: (frame) =>
    proofTable(
      frame,
      frame.numbers.cloud.map(({ P }, at) => ["P of prompt", at + 1, ...P]),
    ),
  controls: proofControls,
};
