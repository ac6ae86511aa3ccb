// Means over tasks, with their standard errors.

/**
 * @typedef {{value: number, stderr: number}} Estimate
 * @typedef {Estimate | null} Measured Null where mistakes are too rare to measure.
 */

const FEWEST = 25; // tasks that must carry a mean before its standard error is believed
const ROUNDING = 1e-12;

export class Tally {
  constructor() {
    this.count = 0;
    this.sums = new Float64Array(2);
  }

  /** @param {number} error */
  add(error) {
    this.count++;
    this.sums[0] += error;
    this.sums[1] += error * error;
  }

  /** @returns {Estimate} */
  mean() {
    const [sum, squares] = this.sums;
    const value = sum / this.count;
    return { value, stderr: Math.sqrt(Math.max(0, squares / this.count - value * value) / (this.count - 1)) };
  }

  /** @returns {Measured} */
  estimate() {
    const [sum, squares] = this.sums;
    return sum > ROUNDING * this.count && sum * sum >= FEWEST * squares ? this.mean() : null;
  }
}

/**
 * The class at which two sets of probabilities differ most. The gap there is the paper's Δ.
 * @param {ArrayLike<number>} probs
 * @param {ArrayLike<number>} truth
 */
export function worstClass(probs, truth) {
  let worst = 0;
  for (let k = 1; k < probs.length; k++) {
    if (Math.abs(probs[k] - truth[k]) > Math.abs(probs[worst] - truth[worst])) worst = k;
  }
  return worst;
}

/**
 * @param {ArrayLike<number>} probs
 * @param {ArrayLike<number>} truth
 */
export function inferenceError(probs, truth) {
  const worst = worstClass(probs, truth);
  return Math.abs(probs[worst] - truth[worst]);
}

/**
 * @param {Measured[]} estimates
 * @param {number} tolerance The largest standard error, as a share of its value.
 */
export function precise(estimates, tolerance) {
  return estimates.every((estimate) => estimate && estimate.stderr <= tolerance * estimate.value);
}

/**
 * How many tasks a job may use at most, so that it ends within seconds at any size.
 * @param {{variances: number[], c: number}} prior
 * @param {number} tolerance
 */
export function budget({ variances, c }, tolerance) {
  const d = variances.length;
  const cost = 100 + c * d + (d * d) / 8 + c * c * (2 + d / 16); // of one task, roughly
  return Math.max(4096, Math.min(30, 1e4 / cost) / tolerance ** 1.8);
}
