// One playground. Its picture, controls, tour and sentence are all made from its one state.
import { Kit } from "./controls.js";
import { element, flash, write, writeWhole } from "./element.js";
import { Entered } from "./entered.js";
import { Hand } from "./hand.js";
import { addLinks } from "./links.js";
import { Picture } from "./picture.js";
import { Solver } from "./solver.js";
import { between, changed, differences, picked, same } from "./state.js";
import { Tour, tourRows } from "./tour.js";

const [GLIDE_MS, ZOOM_MS] = [700, 200];

export class App {
  /** What is drawn now. @type {Frame | undefined} */
  frame;
  /** A move towards the state. @type {{from: State, zoom: State, started: number, ms: number} | undefined} */
  motion;
  /** A setting that is running to the end of its range. @type {{name: string, last: number} | undefined} */
  playing;
  /** What the pointer previews, without changing the state. @type {State | undefined} */
  peeked;
  /** The part under the pointer, and whether the pointer is in the picture. @type {{part?: string, drawn?: boolean}} */
  pointed = {};
  request = 0;
  reported = "";

  /** @param {HTMLElement} root @param {Figure} figure @param {Loader} load @param {Host} host */
  constructor(root, figure, load, host) {
    this.root = Object.assign(root, { playground: this, tabIndex: -1 });
    this.figure = figure;
    this.load = load;
    this.host = host;
    this.rows = { ...figure.rows, ...tourRows(figure) };
    /** @type {State} */
    this.start = { ...figure.start, tour: 0, guess: 0 };
    /** @type {State} */
    this.state = this.shown = this.start;
    this.solver = new Solver(load, figure.view, host, (problem) => {
      if (problem) this.warn(problem);
      this.redraw();
    });
    this.view = this.solver.view;

    root.dataset.lmSuppressShortcuts = "true"; // or JupyterLab takes the keys
    const live = element(root, "div", { className: "gmicl-running" });
    const stage = element(live, "div", { className: "gmicl-stage" });
    this.picture = new Picture(stage, figure, this.view);
    this.hand = new Hand(stage, this);
    this.tour = new Tour(live, this);
    this.kit = new Kit(live, this);
    this.view.controls(this.kit);
    this.kit.button("Reset", () => this.set(this.start));
    const links = element(this.kit.buttons, "div", { className: "gmicl-links" });
    this.status = element(links, "span", { className: "gmicl-note" }, { role: "status" });
    addLinks(links, this);
    // What comes and goes stands after the controls, so that it can neither move one nor cover the picture.
    this.alert = element(live, "p", { className: "gmicl-alert" }, { role: "alert" });
    this.entered = new Entered(live, this);
    this.tour.invite(live);
    this.sentence = element(this.view.leads ? this.kit.top : live, "p", { className: "gmicl-say" });
    root.classList.add("gmicl-awake");

    this.closing = new AbortController();
    this.watch(this.closing.signal);
  }

  /** @param {AbortSignal} signal */
  watch(signal) {
    const redraw = () => this.redraw();
    const [sizes, themes] = [new ResizeObserver(redraw), new MutationObserver(redraw)];
    const sight = new IntersectionObserver((entries) => {
      this.solver.visible = entries[entries.length - 1].isIntersecting;
      redraw();
    });
    for (const observer of [sizes, sight]) observer.observe(this.root);
    for (const node of [document.documentElement, document.body]) themes.observe(node, { attributes: true });
    signal.addEventListener("abort", () => [sizes, themes, sight].forEach((observer) => observer.disconnect()));
    // Whatever was measured before the typeface arrived is measured again.
    document.fonts.addEventListener("loadingdone", () => ((this.tour.width = 0), redraw()), { signal });
    const print = () => this.frame && this.picture.print(this.root, this.frame);
    window.addEventListener("beforeprint", print, { signal });
    matchMedia("print").addEventListener("change", print, { signal });
  }

  close() {
    this.closing.abort();
    this.solver.close();
    cancelAnimationFrame(this.request);
  }

  /**
   * Change the state, for controls, links, history and Python alike. A refused value changes
   * nothing, and gets a message.
   * @param {State} changes
   * @returns {boolean} Whether they were taken.
   */
  change(changes) {
    const before = this.state;
    try {
      this.state = changed(this.rows, before, this.entered.returning(changes));
    } catch (error) {
      this.warn(/** @type {Error} */ (error).message);
      return false;
    }
    this.entered.follow(before, changes);
    if (this.playing && this.playing.name in changes) this.playing = undefined;
    this.motion = this.peeked = undefined;
    this.warn("");
    return true;
  }

  /** Change the state, and have the host keep it. @param {State} changes @param {string} [run] */
  set(changes, run) {
    const taken = this.change(changes);
    if (taken) this.host.keep(this.state, run);
    return taken;
  }

  /** The same, with the picture moving there smoothly. @param {State} changes */
  glide(changes) {
    const from = this.shown;
    this.set(changes);
    // A setting with a pace keeps it on its way up.
    const paces = Object.entries(differences(this.state, from)).map(
      ([name, to]) => (this.rows[name].pace ?? 0) * (to - from[name]) || 0,
    );
    this.move(from, from, Math.max(GLIDE_MS, ...paces));
  }

  /** @param {State} from @param {State} zoom @param {number} ms */
  move(from, zoom, ms = ZOOM_MS) {
    if (!matchMedia("(prefers-reduced-motion: reduce)").matches)
      this.motion = { from, zoom, ms, started: performance.now() };
  }

  /** Run a setting to the end of its range, or pause it. @param {string} name */
  play(name) {
    const [low, high] = this.rows[name].range;
    const paused = this.playing;
    this.set({ [name]: paused || this.state[name] < high ? this.state[name] : low }, name);
    if (!paused) this.playing = { name, last: performance.now() };
  }

  /** @param {State | undefined} changes */
  peek(changes) {
    if (same(changes, this.peeked)) return;
    this.peeked = changes;
    this.redraw();
  }

  /** @param {string} [part] @param {boolean} [drawn] */
  point(part, drawn) {
    if (part === this.pointed.part) return;
    this.pointed = { part, drawn };
    this.redraw();
  }

  /** Say that something went well. @param {string} message */
  note(message) {
    flash(this.status, message);
  }

  /** Say what went wrong, until the next change. @param {string} message */
  warn(message) {
    write(this.alert, message);
    this.redraw();
  }

  redraw() {
    if (this.closing.signal.aborted) return;
    if (this.solver.busy || this.state !== this.shown) this.root.setAttribute("aria-busy", "true");
    this.request ||= requestAnimationFrame(() => this.draw());
  }

  /** @param {number} now */
  advance(now) {
    const { playing } = this;
    if (!playing || !this.solver.visible || this.solver.busy) return void (playing && (playing.last = now));
    const { name, last } = playing;
    const { range, pace = 0 } = this.rows[name];
    const value = Math.min(range[1], this.state[name] + ((range[1] - range[0]) * (now - last)) / pace);
    this.set({ [name]: Number(value.toFixed(4)) }, name);
    if (value < range[1]) this.playing = { name, last: now };
  }

  draw() {
    cancelAnimationFrame(this.request);
    const now = performance.now();
    this.advance(now);
    this.request = 0;
    const { state, motion, solver, view } = this;
    const t = motion && solver.visible ? Math.min(1, (now - motion.started) / motion.ms) : 1;
    const eased = t * t * (3 - 2 * t);
    if (t === 1) this.motion = undefined;
    this.shown = this.motion ? between(this.rows, this.motion.from, state, eased) : state;
    const wanted = this.peeked ? { ...this.shown, ...this.peeked } : this.shown;
    solver.want(wanted);

    if (solver.result) {
      // The picture waits for the settings that its result belongs to, so no label is ever wrong.
      const { job, solved } = solver.result;
      const mixed = same(job.state, solver.wanted) ? wanted : { ...wanted, ...job.state };
      const kept = this.frame?.solved === solved && same(this.frame?.state, mixed) ? this.frame : undefined;
      const drawn = kept?.state ?? mixed;
      const to = this.hand.held?.state ?? (this.motion ? state : drawn);
      const zoom = { from: this.motion?.zoom ?? to, to, t: eased };
      this.frame = {
        state: drawn,
        solved,
        numbers: kept?.numbers ?? view.compute(drawn, solved),
        done: Boolean(job.done),
        zoom,
      };
      writeWhole(this.sentence, view.say(this.frame));
    }

    const step = this.tour.step;
    const { part, drawn } = this.pointed;
    const pen = this.picture.draw(this.frame, step, part && !drawn ? [part] : (step?.light ?? []), eased);
    if (pen) this.hand.show(pen);
    this.root.classList.toggle("gmicl-touring", Boolean(step));
    this.kit.show(this.shown, this.frame, step);
    this.entered.show();
    this.tour.show(this.frame);
    for (const term of this.root.querySelectorAll("[data-part]")) {
      term.classList.toggle("gmicl-lit", term.getAttribute("data-part") === part);
    }

    const moving = Boolean(this.motion || (this.playing && solver.visible));
    this.root.setAttribute("aria-busy", String(moving || solver.busy || document.fonts.status === "loading"));
    if (moving) this.redraw();
    else if (!this.peeked) this.report();
  }

  report() {
    if (!this.frame?.numbers.W) return;
    const report = {
      state: picked(this.frame.state, [...this.view.needs, ...(this.view.moves ?? [])]),
      W: this.frame.numbers.W,
    };
    if (this.host.settled && this.reported !== (this.reported = JSON.stringify(report))) this.host.settled(report);
  }
}
