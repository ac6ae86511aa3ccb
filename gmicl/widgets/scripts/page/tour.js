// A guided tour, and the "Try it" paragraph. Which step is on show is part of the state.
import { fixed, short, whole } from "../drawing/words.js";
import { pointable } from "./controls.js";
import { element, write } from "./element.js";
import { same } from "./state.js";

/** @import { App } from "./app.js" */

const NUMBER = /\{(\w+)(?::([^{}]*))?\}/g;
/** A number, and the noun that it counts, up to the noun's plural ending. */
const COUNTED = /(\{(\w+)\}(?: \w+)? (?:example|point|prompt|step|task|dimension|class))(e?s)\b/g;
const [CHANGED, RETURN] = ["You have changed the figure.", '<a href="#">Restart this step</a>.'];

/**
 * The step, from 1 or 0 for none, and likewise the reader's guess.
 * @param {Figure} figure
 * @returns {Record<string, Row>}
 */
export function tourRows({ tour }) {
  /** @type {(most: number) => Row} */
  const counter = (most) => ({ kind: "whole", label: "", default: 0, range: [0, most] });
  return { tour: counter(tour.length), guess: counter(Math.max(0, ...tour.map(({ guess }) => guess.length))) };
}

/** The state in which a step's words are true. @param {Figure} figure @param {number} number @returns {State} */
export function stateAt({ tour, start }, number) {
  return { ...(tour[number - 1]?.state ?? start), tour: number, guess: 0 };
}

/** A number in one of Python's formats. @param {any} value @param {string} style */
function formatted(value, style) {
  const [, digits, kind] = style.match(/\.(\d)([f%])/) ?? [];
  if (typeof value !== "number") return value === undefined ? "…" : String(value);
  if (!kind) return Number.isInteger(value) ? whole(value) : short(value);
  return kind === "%" ? `${fixed(100 * value, Number(digits))}%` : fixed(value, Number(digits));
}

/**
 * What the card says in this state: the step's words, unless they have given way, and a reply.
 * @param {Step} step @param {State} state
 */
function saying(step, state) {
  /** @param {string} name */
  const moved = (name) => !same(state[name], step.state[name]);
  const ended = step.until.filter(moved);
  if (ended.length) {
    const replies = ended.map((name) => step.notice[name]);
    return { stays: false, reply: `${replies.every(Boolean) ? replies.at(-1) : CHANGED} ${RETURN}` };
  }
  const noticed = Object.keys(step.notice).findLast(moved);
  return { stays: true, reply: (noticed ? step.notice[noticed] : step.guess[state.guess - 1]?.[1]) ?? "" };
}

export class Tour {
  /** What the card was last filled and measured for. */
  filled = "";
  width = 0;

  /** @param {HTMLElement} parent @param {App} app */
  constructor(parent, app) {
    this.app = app;
    this.steps = app.figure.tour;
    // A figure without a tour has no card in the page.
    const home = this.steps.length ? parent : document.createElement("div");
    // It is drawn above the picture, but comes after it for Tab, which then leads from a handle to Next.
    this.card = element(
      home,
      "div",
      { className: "gmicl-tour", tabIndex: -1 },
      { role: "group", "aria-label": "Guided tour" },
    );
    const bar = element(this.card, "div", { className: "gmicl-row" });
    /**
     * @type {(parent: HTMLElement, textContent: string, className: string, onclick: () => void) => HTMLButtonElement}
     */
    const button = (parent, textContent, className, onclick) =>
      element(parent, "button", { type: "button", textContent, className, onclick });
    this.back = button(bar, "Back", "", () => this.go(app.state.tour - 1));
    this.next = button(bar, "Next", "gmicl-main", () => this.go(app.state.tour + 1));
    this.count = element(bar, "span", { className: "gmicl-count" });
    button(bar, "Leave the tour", "gmicl-quiet", () => this.swap({ tour: 0, guess: 0 }, this.again));
    this.words = element(
      this.card,
      "div",
      { className: "gmicl-step" },
      { "aria-live": "polite", "aria-atomic": "true" },
    );
    const above = element(home, "div", { className: "gmicl-row" });
    home.prepend(above);
    this.again = button(above, "Take the tour", "", () => this.swap(stateAt(app.figure, 1), this.next));
    app.root.addEventListener("keydown", (event) => this.key(event));
  }

  /** @returns {Step | undefined} */
  get step() {
    return this.steps[this.app.state.tour - 1];
  }

  /** @param {number} number */
  go(number) {
    if (number >= 1 && number <= this.steps.length) this.app.glide(stateAt(this.app.figure, number));
  }

  /**
   * Enter or leave the tour, and pass the focus to a button that is still there.
   * @param {State} changes
   * @param {HTMLElement} heir
   */
  swap(changes, heir) {
    this.app.glide(changes);
    this.app.draw();
    heir.focus({ preventScroll: true });
  }

  /** @param {KeyboardEvent} event */
  key(event) {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const taken = /** @type {Element} */ (event.target).matches("input, select, textarea");
    if (!by || !this.step || taken || event.altKey || event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    event.stopPropagation(); // or the theme turns the page
    this.go(this.app.state.tour + by);
  }

  /**
   * Append a step's words, with their symbols coloured and their pointers live.
   * @param {HTMLElement} parent
   * @param {string} html
   * @param {() => void} [act]
   */
  add(parent, html, act) {
    const innerHTML = html
      .replace(COUNTED, '$1<span data-plural="$2">$3</span>')
      .replace(NUMBER, '<span data-number="$1" data-format="$2">00.000</span>');
    const made = element(parent, "span", { innerHTML });
    for (const symbol of made.querySelectorAll("mi")) symbol.setAttribute("data-symbol", `${symbol.textContent}`);
    for (const link of made.querySelectorAll('a[href^="#"]')) {
      const address = `${link.getAttribute("href")}`;
      const term = document.createElement("span");
      term.append(...link.childNodes);
      link.replaceWith(term);
      if (address !== "#") pointable(term, address.slice(1), this.app);
      else if (act) {
        // Not a button, which could not break across lines.
        Object.assign(term, { className: "gmicl-go", role: "button", tabIndex: 0, onclick: act });
        term.onkeydown = (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), act());
      }
    }
    return made;
  }

  /** @param {HTMLElement} parent */
  invite(parent) {
    const { app } = this;
    if (!app.figure.tries.length) return;
    const paragraph = app.kit.name("", element(parent, "p", { className: "gmicl-tries" }));
    element(paragraph, "strong", { textContent: "Try it." });
    for (const { words, changes } of app.figure.tries) this.add(paragraph, ` ${words}`, () => app.glide(changes));
  }

  /** @param {Step} step @param {ReturnType<typeof saying>} said @param {number} guess */
  fill(step, { stays, reply }, guess) {
    this.words.replaceChildren();
    if (stays) this.ask(step, guess);
    if (reply) this.add(this.words, reply, () => this.go(this.app.state.tour)).className = "gmicl-reply";
  }

  /** A step's words, and the guesses that it offers. @param {Step} step @param {number} guess */
  ask(step, guess) {
    this.add(this.words, step.words);
    step.guess.forEach(([label], at) => {
      const onclick = () => this.app.set({ guess: at + 1 });
      this.words.append(" ");
      element(
        this.words,
        "button",
        { type: "button", textContent: label, onclick },
        { "aria-pressed": String(guess === at + 1) },
      );
    });
  }

  /** Make the card as tall as its longest step, so that the picture never moves. */
  measure() {
    this.words.style.minHeight = "";
    const copies = this.steps.flatMap((step) => {
      const guesses = step.guess.map((_, at) => ({ guess: at + 1 }));
      const moves = [...Object.keys(step.notice), ...step.until].map((name) => ({ [name]: undefined }));
      return [{}, ...guesses, ...moves].map((changes) => {
        this.fill(step, saying(step, { ...step.state, ...changes }), 0);
        return /** @type {HTMLElement} */ (this.words.cloneNode(true));
      });
    });
    this.card.append(...copies); // all at once, so that the page is laid out once
    this.words.style.minHeight = `${Math.max(...copies.map((copy) => copy.offsetHeight))}px`;
    copies.forEach((copy) => copy.remove());
    this.filled = "";
  }

  /** @param {Frame | undefined} frame */
  show(frame) {
    const { step, app, card } = this;
    const { state } = app;
    card.hidden = !step;
    this.again.hidden = Boolean(step);
    if (step) {
      if (this.width !== (this.width = card.clientWidth)) this.measure();
      const said = saying(step, state);
      const focused = card.contains(document.activeElement);
      if (this.filled !== (this.filled = `${state.tour} ${state.guess} ${said.reply}`))
        this.fill(step, said, state.guess);
      this.back.disabled = state.tour === 1;
      this.next.disabled = state.tour === this.steps.length;
      // The keys must go on working when the focused button is disabled or replaced.
      if (focused && !card.querySelector(":focus:enabled, span:focus, a:focus")) card.focus({ preventScroll: true });
      write(this.count, `${state.tour} of ${this.steps.length}`);
      card.style.setProperty("--gmicl-done", `${(100 * state.tour) / this.steps.length}%`);
    }
    /** @param {string | null} name */
    const valueOf = (name) => frame?.numbers[`${name}`] ?? frame?.state[`${name}`];
    for (const place of app.root.querySelectorAll("[data-number]")) {
      write(place, formatted(valueOf(place.getAttribute("data-number")), `${place.getAttribute("data-format")}`));
    }
    for (const ending of app.root.querySelectorAll("[data-plural]")) {
      ending.toggleAttribute("hidden", valueOf(ending.getAttribute("data-plural")) === 1);
    }
  }
}
