// Points are [x, y], and a matrix is its two rows.

/** @param {number} count */
export function range(count) {
  const indices = [];
  for (let index = 0; index <= count - 1; index++) indices.push(index); // Array.from is many times slower
  return indices;
}
/** @type {(values: number[]) => number} */
export const total = (values) => values.reduce((sum, value) => sum + value, 0);
/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
/** @type {(a: Point, b: Point) => number} */
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1];
/** @type {(v: Point, factor: number) => Point} */
export const times = (v, factor) => [v[0] * factor, v[1] * factor];
/** @type {(a: Point, b: Point) => Point} */
export const minus = (a, b) => [a[0] - b[0], a[1] - b[1]];
/** @type {(matrix: Matrix, v: Point) => Point} */
export const apply = (matrix, v) => [dot(matrix[0], v), dot(matrix[1], v)];
/** @type {(matrix: Matrix, factor: number) => Matrix} */
export const scaled = (matrix, factor) => matrix.map((row) => times(row, factor));
/** @type {(radius: number, angle: number) => Point} */
export const polar = (radius, angle) => [radius * Math.cos(angle), radius * Math.sin(angle)];

// The eigenvalues of a symmetric matrix, the larger first, and the angle of the first one's axis.
/** @param {Matrix} matrix */
export function eigen([[xx, xy], [, yy]]) {
  const [middle, half] = [(xx + yy) / 2, Math.hypot((xx - yy) / 2, xy)];
  return { values: [middle + half, middle - half], angle: Math.atan2(2 * xy, xx - yy) / 2 };
}

/** @param {number[]} values @param {number} angle */
export function fromEigen([a, b], angle) {
  const [cos, sin] = polar(1, angle);
  const across = (a - b) * cos * sin;
  return [
    [a * cos * cos + b * sin * sin, across],
    [across, a * sin * sin + b * cos * cos],
  ];
}

// Power 0.5 colours white noise, and −1 inverts. An eigenvalue of zero stays zero.
/** @param {Matrix} matrix @param {number} exponent */
export function power(matrix, exponent) {
  const { values, angle } = eigen(matrix);
  return fromEigen(
    values.map((v) => (v > 1e-13 * values[0] ? v ** exponent : 0)),
    angle,
  );
}

// In place, because it runs many thousands of times in a frame. Returns the log of the divisor.
/** @param {number[] | Float64Array} values */
export function softmax(values) {
  let top = -Infinity;
  let sum = 0;
  for (let k = 0; k < values.length; k++) if (values[k] > top) top = values[k];
  for (let k = 0; k < values.length; k++) sum += values[k] = values[k] - top === 0 ? 1 : Math.exp(values[k] - top);
  for (let k = 0; k < values.length; k++) values[k] /= sum;
  return top + Math.log(sum);
}
