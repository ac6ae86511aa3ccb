// The canvas: which panels and parts it has, where they go, and the legend beneath them.
import { Pen, palette } from "../drawing/pen.js";
import { element } from "./element.js";
import { drawHandles } from "./hand.js";

const GAP = 7; // around each panel
const NARROW = 560;

/**
 * The places of some of a view's panels, the first being the largest.
 * @param {string[]} names
 * @param {boolean} narrow
 * @returns {Layout}
 */
function arranged(names, narrow) {
  const rest = names.length - 1;
  const first = !rest ? 1 : narrow && rest > 1 ? 0.58 : 0.52;
  const places = names.map((_, at) => (at ? [first, (at - 1) / rest, 1 - first, 1 / rest] : [0, 0, first, 1]));
  return {
    height: narrow ? (rest ? 330 : 250) : 310,
    panels: Object.fromEntries(places.map(([x, y, w, h], at) => [names[at], narrow ? [y, x, h, w] : [x, y, w, h]])),
  };
}

/** @param {Pen} pen @param {{label: string}[]} entries @param {number} width */
function layLegend(pen, entries, width) {
  let [x, y] = [0, 12];
  const places = entries.map(({ label }) => {
    const size = 25 + pen.measure(label, 11.5);
    if (x > 0 && x + size > width) [x, y] = [0, y + 16];
    x += size + 10;
    return [x - size - 10, y];
  });
  return { places, height: y + 10 };
}

export class Picture {
  /** Where each panel was when the last move began, and is now. @type {Record<string, Box>[]} */
  boxes = [{}, {}];
  /** @type {Step | undefined} */
  step;

  /** @param {HTMLElement} stage @param {Figure} figure @param {View} view */
  constructor(stage, figure, view) {
    this.stage = stage;
    this.figure = figure;
    this.view = view;
    this.canvas = element(
      stage,
      "canvas",
      {},
      { role: "img", "aria-label": "The live figure, which the words beside it describe" },
    );
  }

  /** The layout, and every part that is drawn. @param {Step | undefined} step @param {number} width */
  plan(step, width) {
    const { panels, extras = [] } = this.figure;
    const whole = this.view.layout[width < NARROW ? "narrow" : "wide"];
    const asked = step?.show.filter((name) => name in panels) ?? [];
    const usual = Object.keys(whole.panels).filter((name) => !step?.hide.includes(name));
    const chosen = asked.length ? asked : usual;
    const all = chosen.toSorted().join() === Object.keys(whole.panels).sort().join();
    const parts = chosen.flatMap((name) => panels[name]).filter((part) => !step?.hide.includes(part));
    return {
      layout: all ? whole : arranged(chosen, width < NARROW),
      parts: new Set([...chosen, ...parts.filter((part) => !extras.includes(part) || step?.show.includes(part))]),
    };
  }

  /**
   * Size a canvas and draw on it.
   * @param {HTMLCanvasElement} canvas @param {Frame | undefined} frame
   * @param {{width: number, colours: ReturnType<typeof palette>, step?: Step, lit?: string[], t?: number, ratio?:
   * number}} options
   */
  paint(canvas, frame, { width, colours, step, lit = [], t = 1, ratio = devicePixelRatio }) {
    const { layout, parts } = this.plan(step, width);
    const pen = new Pen(
      canvas,
      colours,
      parts,
      lit.filter((part) => parts.has(part) && !(part in layout.panels)),
    );
    const possible = this.view.legend
      .filter(([part]) => parts.has(part))
      .map(([, label, key, drawn]) => ({ label: typeof label === "string" ? label : label(frame?.state), key, drawn }));
    const entries = possible.filter(({ drawn }) => !drawn || (frame && drawn(frame)));
    const legend = layLegend(pen, entries, width);
    const height = layout.height + layLegend(pen, possible, width).height; // or the controls would move
    pen.begin(width, height, ratio);
    /** @type {Record<string, Box>} */
    const boxes = {};
    for (const [name, [x, y, w, h]] of Object.entries(layout.panels)) {
      const [across, down] = [width + 2 * GAP, layout.height + GAP];
      const box = (boxes[name] = { x: x * across + 1, y: y * down, w: w * across - 2 * GAP - 2, h: h * down - GAP });
      const from = t < 1 ? this.boxes[0][name] : undefined;
      if (from)
        for (const side of /** @type {const} */ (["x", "y", "w", "h"])) box[side] += (1 - t) * (from[side] - box[side]);
      pen.strength = from ? 1 : t ** 3; // a new panel fades in as the others make room
      pen.target(box, { part: name });
      if (lit.includes(name)) pen.glow(box);
      if (frame) this.view.draw[name](pen, box, frame);
    }
    pen.strength = 1;
    if (!frame) pen.text("Computing…", width / 2, layout.height / 2, { align: "center" });
    entries.forEach(({ label, key }, at) => {
      const [x, y] = legend.places[at];
      key(pen, x + 10, layout.height + y, frame?.state.c);
      pen.text(label, x + 24, layout.height + y, { size: 11.5 });
    });
    return { pen, boxes, height };
  }

  /** @param {Frame | undefined} frame @param {Step | undefined} step @param {string[]} lit @param {number} t */
  draw(frame, step, lit, t) {
    const width = this.stage.clientWidth;
    if (!width) return;
    if (step !== this.step || t === 1) this.boxes[0] = this.boxes[1];
    this.step = step;
    const { color, backgroundColor } = getComputedStyle(this.canvas);
    const colours = palette(color, backgroundColor);
    const { pen, boxes, height } = this.paint(this.canvas, frame, { width, colours, step, lit, t });
    this.boxes[1] = boxes;
    this.canvas.style.height = `${height}px`;
    const { style } = /** @type {HTMLElement} */ (this.stage.parentElement);
    style.setProperty("--gmicl-picture", `${height}px`);
    for (const [name, colour] of Object.entries(colours.symbols)) style.setProperty(`--gmicl-${name}`, colour);
    return pen;
  }

  /**
   * Put the whole figure, at the reader's settings and on white, in place of the still.
   * @param {HTMLElement} root
   * @param {Frame} frame
   */
  print(root, frame) {
    const canvas = document.createElement("canvas");
    const still = root.querySelector(".gmicl-still img");
    if (!still) return;
    drawHandles(
      this.paint(canvas, frame, { width: 700, colours: palette("#222", "rgb(255, 255, 255)"), ratio: 2 }).pen,
    );
    still.setAttribute("src", canvas.toDataURL());
  }
}
