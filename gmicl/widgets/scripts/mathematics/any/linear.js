// Linear algebra on flat arrays, row by row. A symmetric matrix keeps only its lower triangle.

/**
 * The dot product of `size` entries of `a` and of `b`, from the given places.
 * @param {Float64Array} a
 * @param {number} atA
 * @param {Float64Array} b
 * @param {number} atB
 * @param {number} size
 */
export function inner(a, atA, b, atB, size) {
  // Two sums, four terms at a time, keep the processor from waiting on each addition.
  let even = 0;
  let odd = 0;
  const end = atA + size;
  for (; atA + 3 < end; atA += 4, atB += 4) {
    even += a[atA] * b[atB] + a[atA + 2] * b[atB + 2];
    odd += a[atA + 1] * b[atB + 1] + a[atA + 3] * b[atB + 3];
  }
  while (atA < end) even += a[atA++] * b[atB++];
  return even + odd;
}

/**
 * Adds factor · v vᵀ to a symmetric matrix.
 * @param {Float64Array} matrix
 * @param {Float64Array} v
 * @param {number} factor
 */
export function addOuter(matrix, v, factor) {
  const size = v.length;
  for (let i = 0; i < size; i++) {
    const scaled = factor * v[i];
    for (let j = 0, at = i * size; j <= i; j++) matrix[at + j] += scaled * v[j];
  }
}

/**
 * The product of a symmetric matrix and a vector.
 * @param {Float64Array} matrix
 * @param {Float64Array} v
 */
export function product(matrix, v) {
  const size = v.length;
  return v.map((_, i) => v.reduce((sum, entry, j) => sum + entry * matrix[Math.max(i, j) * size + Math.min(i, j)], 0));
}

/**
 * vᵀ A v, for a symmetric A.
 * @param {Float64Array} matrix
 * @param {Float64Array} v
 */
export function quadratic(matrix, v) {
  return inner(v, 0, product(matrix, v), 0, v.length);
}

/**
 * Replaces a symmetric matrix by its Cholesky factor L. A direction that rounding has swamped gets
 * an infinite pivot, so that solving ignores it.
 * @param {Float64Array} matrix
 * @param {number} size
 * @returns {boolean} Whether every direction was kept.
 */
export function factorise(matrix, size) {
  let whole = true;
  for (let i = 0; i < size; i++) {
    const row = i * size;
    for (let j = 0; j < i; j++) {
      matrix[row + j] = (matrix[row + j] - inner(matrix, row, matrix, j * size, j)) / matrix[j * size + j];
    }
    const left = matrix[row + i] - inner(matrix, row, matrix, row, i);
    const kept = left > 1e-13 * matrix[row + i];
    matrix[row + i] = kept ? Math.sqrt(left) : Infinity;
    whole &&= kept;
  }
  return whole;
}

/**
 * Replaces the first `size` entries of v by L⁻¹v.
 * @param {Float64Array} factor
 * @param {Float64Array} v
 * @param {number} size
 */
export function solveLower(factor, v, size) {
  for (let i = 0; i < size; i++) v[i] = (v[i] - inner(factor, i * size, v, 0, i)) / factor[i * size + i];
}

/**
 * Replaces the first `size` entries of v by (L Lᵀ)⁻¹v.
 * @param {Float64Array} factor
 * @param {Float64Array} v
 * @param {number} size
 */
export function solve(factor, v, size) {
  solveLower(factor, v, size);
  for (let i = size - 1; i >= 0; i--) {
    const entry = (v[i] /= factor[i * size + i]);
    for (let j = 0; j < i; j++) v[j] -= entry * factor[i * size + j];
  }
  return v;
}

/** @param {Float64Array} values */
export const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
