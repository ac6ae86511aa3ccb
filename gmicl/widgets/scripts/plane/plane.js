// The plane: decision regions, examples and ellipses, at a zoom that follows from the state.
import { apply, eigen, polar, power, range, softmax } from "../mathematics/algebra.js";
import { predict, region } from "../mathematics/rules.js";
import { promptOf, shiftOf, taskOf } from "../mathematics/prompt.js";
import { CLASS_COLOURS, DASHED, DOTTED, lineKey } from "../drawing/pen.js";

/** @import { Pen, Style } from "../drawing/pen.js" */
/** @import { Example, Rule, Task } from "../mathematics/rules.js" */

export const MOST_SHOWN = 500;
const NOTCH = 1.12; // between zooms, so that a small change seldom moves the axes

/** The first examples, and the last few, which may be the reader's own. @param {Example[]} examples */
export const shownOf = (examples) =>
  examples.length > MOST_SHOWN ? [...examples.slice(0, MOST_SHOWN - 50), ...examples.slice(-50)] : examples;

/** How far out a task's points mostly stay, along each axis. @param {Task} task */
export const spanOf = ({ means, covariance }) =>
  range(2).map((i) => Math.max(...means.map((mean) => Math.abs(mean[i]))) + 1.45 * Math.sqrt(covariance[i][i]));

/** How far each axis must run. A distant query waits at the edge, and does not shrink the task. @param {State} state */
export function reachOf(state) {
  const span = spanOf(taskOf(state));
  const scene = "example" in state && promptOf(state);
  const pointed = scene ? [...shownOf(scene.examples), scene.examples[scene.ringed]] : [];
  return range(2).map((i) => {
    const query = Math.min(1.1 * Math.abs(state.query?.[i] ?? 0), 1.5 * Math.max(...span));
    const needed = Math.max(span[i], query, ...pointed.map(({ point }) => 1.06 * Math.abs(point[i])));
    return NOTCH ** Math.ceil(Math.log(needed) / Math.log(NOTCH));
  });
}

export class Plane {
  /** @param {Pen} pen @param {Box} box @param {Frame["zoom"]} zoom @param {(state: State) => number[]} reaches */
  constructor(pen, box, { from, to, t }, reaches = reachOf) {
    /** @param {State} state */
    const unitOf = (state) => Math.min(...reaches(state).map((reach, i) => [box.w, box.h][i] / 2 / reach));
    this.pen = pen;
    this.box = box;
    this.unit = from === to ? unitOf(to) : unitOf(from) ** (1 - t) * unitOf(to) ** t;
    this.centre = [box.x + box.w / 2, box.y + box.h / 2];
    const [x, y] = [box.w, box.h].map((side) => (side / 2 + 4) / this.unit);
    this.corners = [
      [-x, -y],
      [x, -y],
      [x, y],
      [-x, y],
    ];
  }

  /** @type {(point: Point) => Point} */
  place = ([x, y]) => [this.centre[0] + x * this.unit, this.centre[1] - y * this.unit];
  /** @type {(at: Point) => Point} */
  unplace = ([x, y]) => [(x - this.centre[0]) / this.unit, (this.centre[1] - y) / this.unit];

  /** @param {() => void} contents */
  draw(contents) {
    this.pen.within(this.box, contents);
    this.pen.rect(this.box, { stroke: this.pen.ink, alpha: 0.35 });
  }

  /** Each class's region in its colour, which fades where the rule is unsure. @param {Rule} rule */
  regions(rule) {
    const { pen, box } = this;
    const c = rule.slopes.length;
    if (rule.slopes.flat().every((slope) => slope === 0)) return; // no class leads anywhere
    for (const k of range(c)) {
      pen.line(region(rule, k, this.corners).map(this.place), { fill: CLASS_COLOURS[k], alpha: 0.42 });
    }
    const [columns, rows] = [Math.ceil(box.w / 7), Math.ceil(box.h / 7)];
    const probs = range(c).map(() => 0.5);
    pen.wash(box, columns, rows, pen.paper, (i, j) => {
      const at = [box.x + ((i + 0.5) * box.w) / columns, box.y + ((j + 0.5) * box.h) / rows];
      predict(rule, this.unplace(at), probs);
      let most = 0;
      for (let k = 0; k < c; k++) most = Math.max(most, probs[k]);
      return (0.9 * (1 - most)) / (1 - 1 / c);
    });
  }

  /**
   * The same for a classifier with curved boundaries.
   * @param {(point: Point) => number[]} logitsAt @param {number} c @param {number} pixels Between samples.
   */
  field(logitsAt, c, pixels) {
    const { pen, box } = this;
    const [columns, rows] = [Math.ceil(box.w / pixels), Math.ceil(box.h / pixels)];
    const opacities = range(c).map(() => new Float32Array(columns * rows));
    for (let at = 0; at < columns * rows; at++) {
      const [x, y] = [((at % columns) + 0.5) / columns, (Math.floor(at / columns) + 0.5) / rows];
      const probs = logitsAt(this.unplace([box.x + x * box.w, box.y + y * box.h]));
      softmax(probs);
      const most = Math.max(...probs);
      opacities[probs.indexOf(most)][at] = 0.45 * (1 - (0.65 * (1 - most)) / (1 - 1 / c));
    }
    opacities.forEach((each, k) => pen.wash(box, columns, rows, CLASS_COLOURS[k], (i, j) => each[j * columns + i]));
  }

  /** @param {Rule} rule @param {Style} style */
  boundaries(rule, style) {
    for (const k of range(rule.slopes.length)) {
      region(rule, k, this.corners).forEach((from, at, all) => {
        // Neighbours run along their shared edge in opposite directions, so this draws it once.
        const to = all[(at + 1) % all.length];
        if (to[0] + 0.01 * to[1] > from[0] + 0.01 * from[1]) this.pen.line([from, to].map(this.place), style);
      });
    }
  }

  /** @param {State} state */
  truth(state) {
    this.boundaries(promptOf(state).truth, { dash: DASHED, width: 1.4 });
  }

  /**
   * @param {Matrix} covariance
   * @param {Style} style
   * @param {Point} centre
   * @param {number} size In standard deviations.
   */
  ellipse(covariance, style, centre = [0, 0], size = 1) {
    const root = power(covariance, 0.5);
    const points = range(48).map((at) =>
      this.place(apply(root, polar(size, (at * Math.PI) / 24)).map((v, i) => v + centre[i])),
    );
    this.pen.line(points, { closed: true, ...style });
  }

  /** @param {Example[]} examples */
  examples(examples, radius = examples.length <= 30 ? 4.5 : examples.length <= 150 ? 3 : 2) {
    const colours = CLASS_COLOURS.map((colour) => this.pen.onTint(colour));
    for (const { label, point } of shownOf(examples)) {
      const style = { fill: colours[label], stroke: radius > 2 && this.pen.paper, width: 0.8 };
      this.pen.marks([this.place(point)], label, radius, style);
    }
  }

  /**
   * The usual picture: a background, then the truth, the prompt and Λ.
   * @param {State} state
   * @param {() => void} background
   */
  scene(state, background) {
    const { pen } = this;
    const { task, examples } = promptOf(state);
    this.draw(() => {
      background();
      pen.part("clouds", () =>
        task.means.forEach((mean, k) =>
          [0.8, 1.6].forEach((size) =>
            this.ellipse(task.covariance, { fill: CLASS_COLOURS[k], alpha: 0.2 }, mean, size),
          ),
        ),
      );
      pen.part("truth", () => this.truth(state));
      pen.part("examples", () => this.examples(examples));
      pen.part("noise", () => {
        /** @param {Matrix} covariance @param {number[]} [dash] */
        const lifted = (covariance, dash) => {
          this.ellipse(covariance, { stroke: pen.paper, width: 4, alpha: 0.8 }); // off the examples
          this.ellipse(covariance, { stroke: pen.symbols.noise, width: 1.8, dash });
        };
        if (shiftOf(state)) lifted(state.covariance, DOTTED);
        lifted(task.covariance);
        // The axes that the handles end, which would otherwise pass for points.
        const { values, angle } = eigen(task.covariance);
        const [long, short] = values.map((variance, i) => polar(Math.sqrt(variance), angle + (i * Math.PI) / 2));
        pen.line([long, [0, 0], short].map(this.place), { stroke: pen.symbols.noise, width: 1 });
      });
    });
  }
}

/** A legend's key for Λ. @param {number[]} [dash] @returns {Key} */
export const ellipseKey = (dash) => (pen, x, y) => {
  const points = range(16)
    .map((at) => polar(1, (at * Math.PI) / 8))
    .map((p) => [x + 9 * p[0], y + 5 * p[1]]);
  pen.line(points, { closed: true, dash, stroke: pen.symbols.noise, width: 1.5 });
  if (!dash) pen.marks([[x + 8, y]], 3, 2.6, { fill: pen.symbols.noise });
};

/** @type {View["legend"]} */
export const PLANE_LEGEND = [
  ["means", "class mean", (pen, x, y) => pen.badge([x, y], "1", CLASS_COLOURS[0], 7)],
  [
    "clouds",
    "where its points fall",
    (pen, x, y) =>
      [4, 8].forEach((radius) => pen.marks([[x, y]], 0, radius, { fill: pen.onTint(CLASS_COLOURS[0]), alpha: 0.3 })),
  ],
  [
    "examples",
    "examples",
    (pen, x, y, c = 2) =>
      range(Math.min(c, 3)).forEach((k) =>
        pen.marks([[x - 7 + 7 * k, y]], k, 2.6, { fill: pen.onTint(CLASS_COLOURS[k]) }),
      ),
  ],
  ["query", "query", (pen, x, y) => pen.badge([x, y], "q", pen.symbols.q, 7)],
  [
    "regions",
    "prediction (strong = sure)",
    (pen, x, y) =>
      [0.12, 0.45].forEach((alpha, at) =>
        pen.rect({ x: x - 9 + 9 * at, y: y - 6, w: 9, h: 12 }, { fill: CLASS_COLOURS[0], alpha }),
      ),
  ],
  ["truth", "true boundary", lineKey({ dash: DASHED })],
  ["noise", (state) => `noise covariance ${state && shiftOf(state) ? "Γ" : "Λ"}`, ellipseKey()],
];
