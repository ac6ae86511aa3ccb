// A playground's state, checked against settings.toml as widgets/settings.py checks it.
import { readCovariance } from "../mathematics/matrix-text.js";
import { spectrumOf } from "../mathematics/spectrum.js";
import { whole } from "../drawing/words.js";

/** @type {(a: unknown, b: unknown) => boolean} */
export const same = (a, b) => a === b || JSON.stringify(a) === JSON.stringify(b);

/** @type {(state: State, names: string[]) => State} */
export const picked = (state, names) => Object.fromEntries(names.map((name) => [name, state[name]]));

/** The settings in which a state differs from another. @type {(state: State, base: State) => State} */
export const differences = (state, base) =>
  picked(
    state,
    Object.keys(base).filter((name) => !same(state[name], base[name])),
  );

/** @param {Row} row @param {any} value @returns {Matrix} */
function checkedCovariance({ range: [low, high], sizes: [fewest, most] = [] }, value) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const matrix = readCovariance(text, fewest === most ? most : undefined);
  if (matrix.length > most)
    throw new Error(`The covariance can have up to ${most} rows, and this has ${matrix.length}.`);
  if (spectrumOf(matrix).values.every((variance) => variance >= 0.999 * low && variance <= 1.001 * high)) return matrix;
  throw new Error(`The variances along the covariance's axes must lie between ${low} and ${whole(high)}.`);
}

/** @param {string} name @param {Row} row @param {any} value */
function checked(name, row, value) {
  if (value === null && row.default === null) return null;
  if (row.kind === "covariance") return checkedCovariance(row, value);
  const [low, high] = row.range ?? [];
  const [fewest, most] = row.sizes ?? [];
  const span = low === high ? `${low}` : `from ${whole(low)} to ${whole(high)}`;
  /** @type {Record<string, (v: any) => boolean>} */
  const is = {
    switch: (v) => typeof v === "boolean",
    choice: (v) => Boolean(row.options?.includes(v)),
    real: (v) => typeof v === "number" && v >= low && v <= high,
    whole: (v) => Number.isInteger(v) && is.real(v),
    point: (v) => Array.isArray(v) && v.length === 2 && v.every(is.real),
    points: (v) => Array.isArray(v) && v.length >= fewest && v.length <= most && v.every(is.point),
    edit: (v) => v === null || (v.length === 3 && is.point(v.slice(0, 2)) && /^\d$/.test(JSON.stringify(v[2]))),
    pin: (v) => v?.constructor === Object && Object.keys(v).every((key) => row.holds?.includes(key)),
    edits: (v) => v?.constructor === Object && Object.keys(v).every((id) => /^\d+$/.test(id) && is.edit(v[id])),
  };
  if (is[row.kind](value)) return value;
  const wanted = {
    switch: "true or false",
    choice: `one of ${row.options?.join(", ")}`,
    real: `a number ${span}`,
    whole: low === high ? span : `a whole number ${span}`,
    point: `a point with coordinates ${span}`,
    points: `${fewest} to ${most} points with coordinates ${span}`,
    pin: `values for some of ${row.holds?.join(", ")}`,
    edits: "a list of edited examples",
  };
  throw new Error(`${name} must be ${wanted[row.kind]}.`);
}

/**
 * The one way in which a state changes. It throws, with the cause, if any value is refused.
 * @param {Record<string, Row>} rows @param {State} state @param {State} changes @returns {State}
 */
export function changed(rows, state, changes) {
  const next = { ...state };
  for (const [name, value] of Object.entries(changes)) {
    if (!Object.hasOwn(rows, name)) throw new Error(`This figure has no setting ${name}.`);
    if (!same(value, state[name])) next[name] = checked(name, rows[name], value);
  }
  // A matrix sets its size, and gives way to a new one.
  for (const [name, { sets }] of Object.entries(rows)) {
    if (!sets || !next[name] || next[name].length === next[sets]) continue;
    if (name in changes) next[sets] = next[name].length;
    else next[name] = null;
  }
  // A pin is checked, and completed, as a change would be.
  for (const [name, { holds }] of Object.entries(rows)) {
    if (holds && next[name] && next[name] !== state[name]) next[name] = picked(changed(rows, next, next[name]), holds);
  }
  return next;
}

/** @type {(a: any, b: any, t: number) => any} */
const blend = (a, b, t) => (Array.isArray(b) ? b.map((each, at) => blend(a[at], each, t)) : a + t * (b - a));

/**
 * A state part of the way to another. What cannot be blended is already there.
 * @param {Record<string, Row>} rows @param {State} from @param {State} to @param {number} t
 */
export function between(rows, from, to, t) {
  const state = { ...to };
  for (const [name, b] of Object.entries(differences(to, from))) {
    const [a, { kind, scale }] = [from[name], rows[name]];
    if (a === null || b === null || scale === "none" || a.length !== b.length) continue;
    if (["switch", "choice", "edits", "pin"].includes(kind) || (kind === "whole" && scale !== "log")) continue;
    state[name] = scale === "log" ? a * (b / a) ** t : blend(a, b, t);
    if (kind === "whole") state[name] = Math.round(state[name]);
  }
  return state;
}
