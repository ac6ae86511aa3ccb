// The shapes that the scripts share.

type Point = number[];
type Matrix = number[][];
type Box = { x: number; y: number; w: number; h: number };

/** Everything that the reader can change: a value for each of a view's rows in settings.toml. */
type State = Record<string, any>;

interface Row {
  kind: "whole" | "real" | "switch" | "choice" | "point" | "points" | "covariance" | "edits" | "pin";
  label: string;
  default: any;
  range: number[];
  symbol?: string;
  scale?: "log" | "none";
  pace?: number;
  sizes?: number[];
  sets?: string;
  holds?: string[];
  options?: (string | number)[];
}

/** A step of a tour, as widgets/tours.py resolves it. Its words are HTML. */
interface Step {
  words: string;
  state: State;
  /** Only the settings that it names. They are all that a "Try it" link changes. */
  changes: State;
  show: string[];
  hide: string[];
  light: string[];
  guess: string[][];
  notice: Record<string, string>;
  until: string[];
}

/** All that Python says about one playground. */
interface Figure {
  view: string;
  rows: Record<string, Row>;
  start: State;
  panels: Record<string, string[]>;
  extras?: string[];
  tour: Step[];
  tries: Step[];
  assets: any;
}

/** The site or a notebook. */
interface Host {
  /** Store the state. Calls in a row with one `run` are one step for Back. */
  keep(state: State, run?: string): void;
  asset(name: string): Promise<unknown>;
  copyLink?(): Promise<string>;
  settled?(report: { state: State; W: Matrix }): void;
}

type Loader = ((module: string) => any) & { source: string };

/** One picture's worth. The numbers belong to this state, which may trail the controls' a little. */
interface Frame<Solved = any, Numbers = any> {
  state: State;
  solved: Solved;
  numbers: Numbers;
  /** Whether the view's `solve` has finished. */
  done: boolean;
  /** Axes are fitted to `to`, or during a move to a share `t` of the way there from `from`. */
  zoom: { from: State; to: State; t: number };
}

type Layout = { height: number; panels: Record<string, number[]> };
type Key = (pen: import("./drawing/pen.js").Pen, x: number, y: number, classes?: number) => void;
type Cell = string | number | null | undefined;

interface View<Solved = any, Numbers = any> {
  /** The settings that `solve` reads. It is given no others. */
  needs: string[];
  /** Slow work, in the worker. It yields nothing to pause, and ever better results as plain data. */
  solve(state: State, asset: any): Iterable<Solved | void>;
  /** The name of the data, among the Python half's assets, that `solve` takes. */
  asset?(state: State): string;
  /** Quick work, for every frame. Its result is plain data, with `W` if Python may ask for it. */
  compute(state: State, solved: Solved): Numbers;
  /** Settings beyond `needs` on which that W depends. */
  moves?: string[];
  /** Each panel's place, as shares [x, y, w, h]. */
  layout: { wide: Layout; narrow: Layout };
  /** For each panel, what draws it in a box. */
  draw: Record<string, (pen: import("./drawing/pen.js").Pen, box: Box, frame: Frame<Solved, Numbers>) => void>;
  /** Entries [part, words, key], and perhaps a test of whether the picture has that part now. */
  legend: [string, string | ((state?: State) => string), Key, ((frame: Frame<Solved, Numbers>) => boolean)?][];
  say(frame: Frame<Solved, Numbers>): string;
  /** Whether that sentence is the figure's result, and stands right under the picture. */
  leads?: boolean;
  /** Settings that the state keeps, but that have no effect on it. Saved files leave them out. */
  idle?(state: State): string[];
  /** What a saved picture prints for settings without a symbol, or instead; "" for nothing. */
  describe(frame: Frame<Solved, Numbers>): Record<string, string>;
  /** The figure's data, headings first. */
  table(frame: Frame<Solved, Numbers>): Cell[][];
  controls(kit: import("./page/controls.js").Kit): void;
}

/** Something to drag, in pixels. */
interface Handle {
  name: string;
  part: string;
  at: Point;
  box: Box;
  move(to: Point, state: State): State;
  draw(at: Point): void;
  /** While one of a group is held, the others are not drawn. */
  group?: string;
  /** Said in its panel while it is held or has the focus. */
  note?: string;
}

/** Something to point at. Each action gives changes to the state. */
interface Target {
  covers(at: Point, reach: number): boolean;
  part?: string;
  hover?(at: Point): State;
  /** Shown only while the pointer is here. A tap keeps it. */
  peek?(at: Point): State;
  tap?(at: Point, state: State): State;
  /** The name of a handle that a press takes hold of, after the tap's changes. */
  grabs?: string;
}
