// Symmetric matrices of any size, by their eigenvalues and axes.

/** @typedef {{values: number[], axes: number[][]}} Spectrum The rows of `axes` are eigenvectors. */

/**
 * @param {ArrayLike<number>} values
 * @returns {number[][]}
 */
export function diagonalMatrix(values) {
  return Array.from(values, (value, i) => Array.from(values, (_, j) => (i === j ? value : 0)));
}

/**
 * Jacobi's rotations, which keep small eigenvalues accurate. The values rise.
 * @param {number[][]} matrix
 * @returns {Spectrum}
 */
export function spectrumOf(matrix) {
  const rows = matrix.map((row) => Float64Array.from(row));
  const axes = diagonalMatrix(rows.map(() => 1)).map((row) => Float64Array.from(row));
  for (let sweep = 0, turned = true; turned && sweep < 60; sweep++) {
    turned = false;
    for (let p = 0; p < rows.length; p++) {
      for (let q = 0; q < p; q++) {
        const [pp, qq, pq] = [rows[p][p], rows[q][q], rows[p][q]];
        if (Math.abs(pq) <= 1e-16 * Math.sqrt(Math.abs(pp)) * Math.sqrt(Math.abs(qq))) continue;
        turned = true;
        const slant = (qq - pp) / (2 * pq);
        const tangent = (slant < 0 ? -1 : 1) / (Math.abs(slant) + Math.hypot(slant, 1));
        turnRows(axes[p], axes[q], tangent);
        turnRows(rows[p], rows[q], tangent);
        rows[p][p] = pp - tangent * pq;
        rows[q][q] = qq + tangent * pq;
        rows[p][q] = rows[q][p] = 0;
        for (let i = 0; i < rows.length; i++) {
          rows[i][p] = rows[p][i];
          rows[i][q] = rows[q][i];
        }
      }
    }
  }
  const order = rows.map((_, i) => i).sort((i, j) => rows[i][i] - rows[j][j]);
  return { values: order.map((i) => rows[i][i]), axes: order.map((i) => Array.from(axes[i])) };
}

/**
 * @param {Float64Array} first
 * @param {Float64Array} second
 * @param {number} tangent
 */
function turnRows(first, second, tangent) {
  const cos = 1 / Math.hypot(tangent, 1);
  const sin = tangent * cos;
  for (let i = 0; i < first.length; i++) {
    const kept = first[i];
    first[i] = cos * kept - sin * second[i];
    second[i] = sin * kept + cos * second[i];
  }
}

/**
 * The matrix that has these eigenvalues on these axes.
 * @param {ArrayLike<number>} values
 * @param {number[][]} axes
 * @returns {number[][]}
 */
export function fromSpectrum(values, axes) {
  const matrix = diagonalMatrix(axes.map(() => 0));
  axes.forEach((axis, k) => {
    for (let i = 0; i < axis.length; i++) {
      const factor = values[k] * axis[i];
      if (factor !== 0) for (let j = 0; j < axis.length; j++) matrix[i][j] += factor * axis[j];
    }
  });
  return matrix;
}
