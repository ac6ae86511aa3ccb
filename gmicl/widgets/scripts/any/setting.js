// The setting that the views "errors" and "weights" share: d, c and Λ, named or pasted.
import { shapedSpectrum } from "../mathematics/any/shapes.js";
import { crc32 } from "../mathematics/bytes.js";
import { spectrumOf } from "../mathematics/spectrum.js";
import { matrixText, short } from "../drawing/words.js";

export const PRIOR_NEEDS = ["d", "c", "shape", "variance", "condition", "covariance", "seed"];
/** @type {Record<string, string>} */
export const SHAPES = {
  even: "evenly spaced",
  ratios: "log-spaced",
  spike: "one above the rest",
  correlated: "even, on rotated axes",
};
export const UNSOLVED =
  "W* cannot be solved here: the classes hardly overlap, so almost no query is in doubt. Make Λ larger or d smaller.";

/** A state's matrix is never changed in place. @type {WeakMap<Matrix, ReturnType<typeof spectrumOf>>} */
const spectra = new WeakMap();

/** Λ's eigenvalues and axes. @param {State} state */
export function spectrumAt({ covariance, shape, d, variance, condition }) {
  if (!covariance) return shapedSpectrum(shape, d, variance, condition);
  const spectrum = spectra.get(covariance) ?? spectrumOf(covariance);
  spectra.set(covariance, spectrum);
  return spectrum;
}

/** @param {State} state */
export const priorAt = (state) => ({ variances: spectrumAt(state).values, c: state.c, seed: state.seed });

/** Λ's mean variance and condition number, whether it is named or pasted. @param {State} state */
export function proportions(state) {
  if (!state.covariance) return { variance: state.variance, condition: state.d > 1 ? state.condition : 1 };
  const { values } = spectrumAt(state);
  return { variance: values.reduce((sum, value) => sum + value) / state.d, condition: values[state.d - 1] / values[0] };
}

/** @param {Matrix} matrix */
const isDiagonal = (matrix) => matrix.every((row, i) => row.every((entry, j) => i === j || entry === 0));

/** A pasted Λ with every digit, as its variances if it is diagonal. @param {Matrix} matrix */
export const exactText = (matrix) =>
  JSON.stringify(isDiagonal(matrix) ? matrix.map((row, i) => row[i]) : matrix).replaceAll(",", ", ");

/** @type {WeakMap<Matrix, string>} */
const marks = new WeakMap();

/** Eight signs that tell a matrix from those that its words also fit. @param {Matrix} matrix */
function markOf(matrix) {
  const mark =
    marks.get(matrix) ??
    crc32(new TextEncoder().encode(JSON.stringify(matrix)))
      .toString(16)
      .padStart(8, "0");
  marks.set(matrix, mark);
  return `#${mark}`;
}

/** Words that no other Λ of this size has. @param {State} state */
export function covarianceWords(state) {
  const { covariance, shape, d } = state;
  const { variance, condition } = proportions(state);
  if (!covariance) return `Λ: ${SHAPES[shape]}, mean variance ${variance}, condition ${condition}`;
  if (d > 4)
    return `Λ: as given (${markOf(covariance)}), mean variance ${short(variance)}, condition ${short(condition)}`;
  const exact = covariance.flat().every((/** @type {number} */ entry) => entry === Number(entry.toPrecision(3)));
  return exact ? `Λ = ${matrixText(covariance)}` : `Λ ≈ ${matrixText(covariance)} (${markOf(covariance)})`;
}

/** A given Λ stands in for the named one. @param {State} state */
export const idleShape = ({ covariance }) => (covariance ? ["shape", "variance", "condition"] : []);

/** The lines of Python that define `prior`. @param {State} state */
export function priorLines({ covariance, shape, d, c, variance, condition }) {
  if (covariance) return ["import gmicl", "", `prior = gmicl.TaskPrior(${exactText(covariance)}, classes=${c})`];
  const steps = `np.linspace(1, ${condition}, ${d})`;
  const profile = { ratios: `np.geomspace(1, ${condition}, ${d})`, spike: `np.r_[np.ones(${d - 1}), ${condition}]` };
  const turned = shape === "correlated";
  return [
    "import numpy as np",
    ...(turned ? ["from scipy.fft import dct"] : []),
    "import gmicl",
    "",
    `variances = ${profile[/** @type {"ratios" | "spike"} */ (shape)] ?? steps}`,
    `variances *= ${variance} / variances.mean()`,
    ...(turned ? [`axes = dct(np.eye(${d}), norm="ortho")[:, ::-1]`] : []),
    `prior = gmicl.TaskPrior(${turned ? "axes * variances @ axes.T" : "variances"}, classes=${c})`,
  ];
}
