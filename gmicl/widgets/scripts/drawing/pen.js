// Drawing on a canvas, in CSS pixels. A pen also collects what the reader can drag or point at.
import { polar, range } from "../mathematics/algebra.js";
import PALETTE from "../../../plots/palette.json" with { type: "json" };

/**
 * @typedef {{fill?: string, stroke?: string | false, width?: number, dash?: number[], alpha?: number, closed?:
 * boolean}} Style
 */
/** @typedef {{from: number, to: number, ticks: number[], label?: string, show?: (tick: number) => string}} Axis */

export const CLASS_COLOURS = PALETTE.classes;
export const BLUE = PALETTE.curves.sparse;
export const RED = PALETTE.curves.prediction;
export const PINK = PALETTE.curves.bound;
export const GREY = PALETTE.curves.guide;
export const DASHED = [5, 4];
export const DOTTED = [1.5, 3];
const GLOW = PALETTE.light.glow;
const DIMMED = 0.4;
const ALIGNED = { left: 0, center: 0.5, right: 1 };
/** The symbols that have a colour, where they stand alone. */
const SYMBOL = /((?<![A-Za-z])(?:W\*?|q)(?![A-Za-z])|Λ)/;

/** @param {number} size */
export const font = (size, bold = false) => `${bold ? 600 : 400} ${size}px "Gmicl Sans", sans-serif`;

/** The page's two colours, and one for each symbol that suits them. @param {string} ink @param {string} paper */
export function palette(ink, paper) {
  const dark = Number(paper.match(/\d+/)?.[0]) < 128;
  return { ink, paper, symbols: PALETTE[dark ? "dark" : "light"] };
}

/** @type {(box: Box, at: Point) => boolean} */
export const covers = ({ x, y, w, h }, at) => at[0] >= x && at[0] <= x + w && at[1] >= y && at[1] <= y + h;

/** What is left of a box inside its axes' labels. @type {(outer: Box) => Box} */
export const plotBox = ({ x, y, w, h }) => ({ x: x + 34, y: y + 3, w: w - 44, h: h - 32 });

export class Pen {
  /** @type {HTMLCanvasElement | undefined} */
  static tile;
  /** @type {Handle[]} */
  handles = [];
  /** The later of two has the pointer. @type {Target[]} */
  targets = [];
  strength = 1;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {ReturnType<typeof palette>} colours
   * @param {Set<string>} parts
   * @param {string[]} lit
   */
  constructor(canvas, { ink, paper, symbols }, parts, lit) {
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.ink = ink;
    this.paper = paper;
    this.symbols = symbols;
    this.parts = parts;
    this.lit = lit;
  }

  /** @param {number} width @param {number} height @param {number} ratio */
  begin(width, height, ratio) {
    const { canvas } = this.context;
    const [w, h] = [width, height].map((side) => Math.round(side * ratio));
    if (canvas.width !== w || canvas.height !== h) Object.assign(canvas, { width: w, height: h });
    this.context.textRendering = "geometricPrecision"; // or small letters are spaced by whole pixels
    this.context.setTransform(ratio, 0, 0, ratio, 0, 0);
    this.rect({ x: 0, y: 0, w: width + 1, h: height + 1 }, { fill: this.paper });
  }

  /** Draw a part if it is shown, and fainter if another is lit. @param {string} name @param {() => void} draw */
  part(name, draw) {
    if (!this.parts.has(name)) return;
    const { strength } = this;
    if (this.lit.length && !this.lit.includes(name)) this.strength *= DIMMED;
    draw();
    this.strength = strength;
  }

  /** A colour for marks on its own tint, which on dark paper it must outshine. @param {string} colour As #rrggbb. */
  onTint(colour) {
    // Orange is bright enough, and would turn into the colour of Λ.
    if (this.symbols !== PALETTE.dark || colour === CLASS_COLOURS[1]) return colour;
    const channels = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
    return `rgb(${channels.map((channel) => Math.round(channel + 0.4 * (255 - channel)))})`;
  }

  /** @param {Box} box */
  glow({ x, y, w, h }) {
    this.rect({ x: x - 3, y, w: w + 6, h: h + 3 }, { fill: GLOW, alpha: 0.2 });
  }

  /** Light a part that is a line of text, without dimming the rest. @param {string} name @param {Box} box */
  underlay(name, box) {
    if (this.lit.includes(name)) this.glow(box);
    this.lit = this.lit.filter((part) => part !== name);
  }

  /** @param {Box} box @param {Omit<Target, "covers">} target */
  target(box, target) {
    this.targets.push({ covers: (at) => covers(box, at), ...target });
  }

  /** @param {Handle} handle */
  handle(handle) {
    if (this.parts.has(handle.part)) this.handles.push(handle);
  }

  /** Draw a handle at `at`, on a string from `home`. @param {Handle} handle @param {Point} home @param {Point} at */
  drawHandle(handle, home, at) {
    this.within(handle.box, () => this.line([home, at]));
    if (this.lit.includes(handle.part)) this.marks([at], 0, 16, { fill: GLOW, alpha: 0.7 });
    handle.draw(at);
  }

  /** @param {Style} style */
  paint({ fill, stroke, width = 1, dash = [], alpha = 1 }) {
    const { context } = this;
    context.globalAlpha = alpha * this.strength;
    if (fill) {
      context.fillStyle = fill;
      context.fill();
    }
    if (stroke) {
      const strokeStyle = stroke === BLUE ? this.onTint(stroke) : stroke; // a thin line of it is lost in the dark
      // A dash of no length is a dot. The first stands half a gap in, so that no edge cuts it.
      const [lineCap, lineDashOffset] = dash[0] === 0 ? ["round", dash[1] / 2] : ["butt", 0];
      Object.assign(context, { strokeStyle, lineWidth: width, lineJoin: "round", lineCap, lineDashOffset });
      context.setLineDash(dash);
      context.stroke();
    }
  }

  /** @param {Point[]} points @param {boolean} [closed] */
  trace(points, closed) {
    points.forEach((p, at) => (at ? this.context.lineTo(p[0], p[1]) : this.context.moveTo(p[0], p[1])));
    if (closed) this.context.closePath();
  }

  /** @param {Point[]} points @param {Style} style */
  line(points, style = {}) {
    this.context.beginPath();
    this.trace(points, style.closed);
    this.paint({ stroke: !style.fill && this.ink, ...style });
  }

  /** @param {Box} box @param {Style} style */
  rect({ x, y, w, h }, style) {
    this.context.beginPath();
    this.context.rect(x, y, w, h);
    this.paint(style);
  }

  /**
   * Classes differ in shape as well as in colour: 0 is a circle, and the rest are polygons.
   * @param {Point[]} points @param {number} shape @param {number} radius @param {Style} style
   */
  marks(points, shape, radius, style) {
    const [sides, turn, size] = [[0], [4, 0.25, 1.25], [3, -0.5, 1.4], [4, 0, 1.3], [3, 0.5, 1.4]][shape % 5];
    const corners = range(sides).map((at) => polar(size * radius, Math.PI * (turn + (2 * at) / sides)));
    for (const [x, y] of points) {
      this.context.beginPath();
      if (sides)
        this.trace(
          corners.map((p) => [x + p[0], y + p[1]]),
          true,
        );
      else this.context.arc(x, y, radius, 0, 2 * Math.PI);
      this.paint(style);
    }
  }

  /** Also sets the font. @param {string} words */
  measure(words, size = 12, bold = false) {
    this.context.font = font(size, bold);
    return this.context.measureText(words).width;
  }

  /** @param {string} words @param {number} width */
  wrap(words, width) {
    const lines = [""];
    for (const word of words.split(" ")) {
      if (this.measure(`${lines.at(-1)}${word}`) > width) lines.push("");
      lines[lines.length - 1] += `${word} `;
    }
    return lines;
  }

  /**
   * Unless a colour is given, W, q and Λ take their own. Words wider than `most` are set smaller.
   * @param {string} words @param {number} x @param {number} y
   * @param {{align?: keyof ALIGNED, size?: number, bold?: boolean, colour?: string, halo?: boolean, most?: number}}
   * options
   */
  text(words, x, y, { align = "left", size = 12, bold, colour, halo, most = Infinity } = {}) {
    const { context, symbols } = this;
    const whole = this.measure(words, size, bold);
    const width = whole > most ? this.measure(words, (size * most) / whole, bold) : whole;
    let left = x - width * ALIGNED[align];
    Object.assign(context, { textAlign: "left", textBaseline: "middle", globalAlpha: this.strength });
    if (halo) {
      Object.assign(context, { strokeStyle: this.paper, lineWidth: 3 });
      context.setLineDash([]);
      context.strokeText(words, left, y);
    }
    (colour ? [words] : words.split(SYMBOL)).forEach((run, at) => {
      context.fillStyle =
        at % 2 ? (run === "Λ" ? symbols.noise : run === "q" ? symbols.q : symbols.W) : (colour ?? this.ink);
      context.fillText(run, left, y);
      left += context.measureText(run).width;
    });
  }

  /**
   * Words on a patch of paper, so that no line or dot beside them reads as a sign.
   * @param {string} words @param {number} x @param {number} y
   * @param {{align: keyof ALIGNED, size?: number, bold?: boolean, colour?: string}} options
   */
  tag(words, x, y, options) {
    const { align, size = 12, bold } = options;
    const width = this.measure(words, size, bold);
    const left = x - width * ALIGNED[align];
    this.rect({ x: left - 3, y: y - size / 2, w: width + 6, h: size }, { fill: this.paper, alpha: 0.9 });
    this.text(words, x, y, options);
  }

  /** @param {Point} at @param {string} words @param {string} fill */
  badge([x, y], words, fill, radius = 10) {
    this.marks([[x, y]], 0, radius, { fill, stroke: this.ink, width: 1.5 });
    const colour =
      fill === this.symbols.q
        ? this.paper
        : [PALETTE.curves.regression, PALETTE.curves.full].includes(fill)
          ? "#000"
          : "#fff";
    this.text(words, x, y + 0.5, { align: "center", bold: true, colour, size: radius + 2 });
  }

  /** @param {Box} box @param {() => void} draw */
  within(box, draw) {
    this.context.save();
    this.rect(box, {});
    this.context.clip();
    draw();
    this.context.restore();
  }

  /** Write a panel's title, and return the box that is left under it. @param {Box} box @param {string} title */
  titled(box, title) {
    this.text(title, box.x, box.y + 9, { bold: true, most: box.w });
    return { ...box, y: box.y + 19, h: box.h - 19 };
  }

  /**
   * Stretch a grid of opacities in one colour smoothly over a box. Row 0 is at the top.
   * @param {Box} box @param {number} columns @param {number} rows @param {string} colour
   * @param {(column: number, row: number) => number} opacity
   */
  wash(box, columns, rows, colour, opacity) {
    const tile = Object.assign((Pen.tile ??= document.createElement("canvas")), { width: columns, height: rows });
    const context = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d", { willReadFrequently: true }));
    context.fillStyle = colour;
    context.fillRect(0, 0, columns, rows);
    const image = context.getImageData(0, 0, columns, rows);
    for (let at = 0; at < columns * rows; at++) {
      image.data[4 * at + 3] = 255 * opacity(at % columns, Math.floor(at / columns));
    }
    context.putImageData(image, 0, 0);
    this.context.globalAlpha = this.strength;
    this.context.drawImage(tile, box.x, box.y, box.w, box.h);
  }

  /** Draw axes, and return their box and a map into it. @param {Box} outer @param {Axis} across @param {Axis} up */
  axes(outer, across, up, ruled = true) {
    const box = plotBox(outer);
    /** @type {(axis: Axis, value: number) => number} */
    const share = (axis, value) => (value - axis.from) / (axis.to - axis.from);
    /** @type {(point: Point) => Point} */
    const place = ([x, y]) => [box.x + box.w * share(across, x), box.y + box.h * (1 - share(up, y))];
    /** @type {(axis: Axis, tick: number) => string} */
    const name = (axis, tick) => axis.show?.(tick) ?? String(tick).replace("-", "−");
    for (const tick of up.ticks) {
      const y = place([0, tick])[1];
      if (ruled)
        this.line(
          [
            [box.x, y],
            [box.x + box.w, y],
          ],
          { alpha: 0.12 },
        );
      this.text(name(up, tick), box.x - 4, y, { align: "right", size: 11 });
    }
    for (const tick of across.ticks) {
      this.text(name(across, tick), place([tick, 0])[0], box.y + box.h + 9, { align: "center", size: 11 });
    }
    this.line(
      [
        [box.x, box.y],
        [box.x, box.y + box.h],
        [box.x + box.w, box.y + box.h],
      ],
      { alpha: 0.6 },
    );
    this.text(across.label ?? "", box.x + box.w / 2, box.y + box.h + 22, { align: "center", size: 11, most: outer.w });
    return { box, place };
  }
}

/** Three or so round numbers between two values. @param {number} from @param {number} to */
export function roundTicks(from, to) {
  const unit = 10 ** Math.floor(Math.log10((to - from) / 2));
  const step = unit * ([1, 2, 5].find((factor) => (to - from) / (unit * factor) < 4.5) ?? 10);
  const first = Math.ceil(from / step);
  return range(Math.floor(to / step) - first + 1).map((at) => Number(((first + at) * step).toPrecision(6)));
}

/** A legend's key for a line. @param {Style | ((pen: Pen) => Style)} style @returns {Key} */
export function lineKey(style) {
  return (pen, x, y) =>
    pen.line(
      [
        [x - 9, y],
        [x + 9, y],
      ],
      { width: 1.6, ...(typeof style === "function" ? style(pen) : style) },
    );
}
