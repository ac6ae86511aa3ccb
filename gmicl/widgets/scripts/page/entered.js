// The last Λ that the reader entered. Whatever takes its place, it can be had back. It is no part
// of the state, so a link never passes on a matrix that is not on screen.
import { element, write } from "./element.js";
import { same } from "./state.js";

/** @import { App } from "./app.js" */

export class Entered {
  /** By the name of their setting. @type {State} */
  matrices = {};
  /** Those that gave way only to another size, and come back with their own. */
  outgrown = new Set();

  /** @param {HTMLElement} parent @param {App} app */
  constructor(parent, app) {
    this.app = app;
    for (const [name, { sets }] of Object.entries(app.rows)) {
      if (sets && app.start[name]) this.matrices[name] = app.start[name];
    }
    this.line = element(parent, "div", { className: "gmicl-row gmicl-aside", hidden: true });
    this.words = element(this.line, "span");
    const onclick = () => {
      app.set(this.matrices);
      app.root.focus({ preventScroll: true }); // the button is about to go
    };
    element(this.line, "button", { type: "button", textContent: "Bring it back", onclick });
  }

  /** Take these settings' values as the reader's, unless they are the author's. @param {string[]} names */
  keep(names) {
    const { figure, rows, state } = this.app;
    const authored = [figure.start, ...[...figure.tour, ...figure.tries].map((step) => step.state)];
    for (const name of names.filter((name) => rows[name]?.kind === "covariance" && state[name])) {
      if (!authored.some((each) => same(each[name], state[name]))) this.matrices[name] = state[name];
    }
  }

  /** These changes, with any matrix whose size they return to. @param {State} changes @returns {State} */
  returning(changes) {
    const fits = [...this.outgrown].filter(
      (name) => changes[`${this.app.rows[name].sets}`] === this.matrices[name].length,
    );
    return { ...Object.fromEntries(fits.map((name) => [name, this.matrices[name]])), ...changes };
  }

  /** Learn from a change that was taken. @param {State} before @param {State} changes */
  follow(before, changes) {
    const { rows, state } = this.app;
    for (const name of Object.keys(rows).filter((name) => rows[name].sets)) {
      if (name in changes || state[name]) this.outgrown.delete(name);
      else if (before[name] && same(before[name], this.matrices[name])) this.outgrown.add(name);
      // Nothing can drag such a matrix, so a new one was entered, be it in Python.
      if (state[name] !== before[name]) this.keep([name]);
    }
  }

  show() {
    const [aside] = Object.entries(this.matrices).flatMap(([name, matrix]) =>
      same(matrix, this.app.state[name]) ? [] : [matrix],
    );
    if (aside && this.line.hidden) this.app.note("The matrix is kept, below."); // the line may be off screen
    this.line.hidden = !aside;
    write(this.words, aside ? `The ${aside.length} × ${aside.length} matrix is set aside.` : "");
  }
}
