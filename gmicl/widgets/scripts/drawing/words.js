// Numbers as the figures write them.

/** With a true minus sign, and none on zero. @param {number} value */
export const fixed = (value, digits = 2) =>
  value
    .toFixed(digits)
    .replace(/^-(?=.*[1-9])/, "−")
    .replace("-", "");
/** @param {number} value */
export const percent = (value) => `${fixed(100 * value, 0)}%`;
/** @param {number} count */
export const whole = (count) => count.toLocaleString("en-US");
/** As in "1 step" and "2 steps". @param {number} count @param {string} noun */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
/** To three significant digits. @param {number} value */
export const short = (value) => String(Number(value.toPrecision(3))).replace(/^-/, "−");
/** @param {Matrix} matrix */
export const matrixText = (matrix) => `[${matrix.map((row) => row.map(short).join(" ")).join("; ")}]`;
