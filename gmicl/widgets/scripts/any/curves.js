// Estimates against a prompt's length, on logarithmic axes.
import { clamp, range } from "../mathematics/algebra.js";

/** @import { Pen, Style } from "../drawing/pen.js" */
/** @import { Curve } from "../mathematics/any/errors.js" */
/** @import { Estimate } from "../mathematics/any/tally.js" */

const DECADES = 6;

/** "0.176 ± 0.002", to the digit of the standard error. @param {Estimate} estimate */
export function estimateText({ value, stderr }) {
  const digits = clamp(-Math.floor(Math.log10(stderr / 1.95)), 0, 20);
  return `${value.toFixed(digits)} ± ${stderr.toFixed(digits)}`;
}

/** @param {number} power */
function powerText(power) {
  if (power > -3 && power < 4) return String(Number(`1e${power}`));
  return `10${[...String(power)].map((sign) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[Number(sign)] ?? "⁻").join("")}`;
}

/** @param {Curve} curve */
export const valuesOf = (curve) => curve.flatMap(({ estimate }) => (estimate ? [estimate.value] : []));

export class Chart {
  /**
   * @param {Pen} pen @param {Box} outer
   * @param {string} label Of the lengths.
   * @param {number[]} values The vertical axis takes the whole decades that hold them.
   * @param {string} note It stands above the axes, where no curve can cross it.
   */
  constructor(pen, outer, label, values, note = "") {
    const lines = note ? pen.wrap(note, outer.w) : [];
    lines.forEach((line, at) => pen.text(line, outer.x, outer.y + 6 + 15 * at));
    const above = 4 + 15 * lines.length;
    const [from, to] = [Math.floor(Math.log10(Math.min(...values))), Math.ceil(Math.log10(Math.max(...values)))];
    const stride = Math.ceil(((to - from) * 18) / (outer.h - above - 28));
    const ticks = range(Math.floor((to - from) / stride) + 1).map((at) => to - stride * at);
    const across = { from: 0, to: DECADES, ticks: range(DECADES + 1), label, show: powerText };
    const { box, place } = pen.axes({ ...outer, y: outer.y + above, h: outer.h - above }, across, {
      from,
      to,
      ticks,
      show: powerText,
    });
    this.pen = pen;
    this.box = box;
    /** @type {(length: number, value: number) => Point} */
    this.place = (length, value) => place([Math.log10(length), Math.max(from - 1, Math.log10(Math.max(0, value)))]);
  }

  /**
   * A line in its band of two standard errors. It breaks where there is no estimate.
   * @param {Curve} curve
   * @param {Style} style
   */
  curve(curve, style) {
    /** @type {{length: number, estimate: Estimate}[][]} */
    const runs = [[]];
    for (const { length, estimate } of curve) {
      if (estimate) runs[runs.length - 1].push({ length, estimate });
      else runs.push([]);
    }
    this.pen.within(this.box, () => {
      for (const run of runs) {
        /** @param {number} errors */
        const edge = (errors) =>
          run.map(({ length, estimate }) => this.place(length, estimate.value + errors * estimate.stderr));
        this.pen.line([...edge(2), ...edge(-2).reverse()], { fill: style.stroke || this.pen.ink, alpha: 0.25 });
        if (run.length === 1) this.pen.marks(edge(0), 0, 2, { fill: style.stroke || this.pen.ink });
        else this.pen.line(edge(0), style);
      }
    });
  }

  /**
   * Write beside a point, on the side away from a `rival` that is near.
   * @param {Point} at @param {string} words @param {{rival?: Point, bold?: boolean}} options
   */
  label([x, y], words, { rival, bold }) {
    const { pen, box } = this;
    const width = pen.measure(words) + 20;
    const atEdge = x + width > box.x + box.w;
    const crowded = rival && rival[1] !== y && Math.abs(rival[1] - y) < 45 && Math.abs(rival[0] - x) < 150;
    // The curves fall to the right, which leaves room above on that side and below on the other.
    const roomLeft = x - width > box.x;
    const below = crowded ? rival[1] < y : (y < box.y + 18 && roomLeft) || (atEdge && y < box.y + box.h - 22);
    const flipped = atEdge || (below && roomLeft);
    const height = clamp(y + (below ? 14 : -13), box.y + 2, box.y + box.h - 6);
    pen.tag(words, x + (flipped ? -11 : 11), height, { align: flipped ? "right" : "left", bold });
  }

  /**
   * Mark the reader's own point. A drag of it, or a tap on the chart, sets its length.
   * @param {string} name "M" or "N". @param {number} length
   * @param {Estimate | null | undefined} estimate @param {string} fill
   * @param {Point} [rival] Another labelled point.
   */
  ownPoint(name, length, estimate, fill, rival) {
    const { pen, box } = this;
    const at = this.place(length, estimate?.value ?? 1);
    /** @param {Point} to */
    const move = ([x]) => {
      const wanted = 10 ** (DECADES * clamp((x - box.x) / box.w, 0, 1));
      // At short lengths an arrow key moves by less than one example, and would round back.
      const stuck = Math.round(wanted) === length && Math.abs(x - at[0]) > 4 && Math.abs(x - at[0]) < 6;
      return { [name]: Number((stuck ? length + Math.sign(wanted - length) : Math.round(wanted)).toPrecision(2)) };
    };
    pen.part("point", () => {
      pen.line(
        [
          [at[0], box.y],
          [at[0], box.y + box.h],
        ],
        { alpha: 0.3 },
      );
      pen.target(box, { tap: move });
      if (!estimate) return;
      const { strength } = pen;
      this.label(at, estimateText(estimate), { rival, bold: true });
      const draw = () => pen.marks([at], 0, 6, { fill, stroke: pen.ink, width: 1.5, alpha: strength });
      const reach = { x: box.x - 10, y: box.y - 10, w: box.w + 20, h: box.h + 20 };
      pen.handle({ name, part: "point", at, box: reach, move, draw });
    });
  }
}

/** A legend's key for the reader's own point. @param {string} fill @returns {Key} */
export const pointKey = (fill) => (pen, x, y) => pen.marks([[x, y]], 0, 5, { fill, stroke: pen.ink, width: 1.5 });
