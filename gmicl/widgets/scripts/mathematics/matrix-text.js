// Reads a matrix as people type it, or as other programs print it. This follows covariance/text.py
// and covariance.parse step by step, and tests/matrix_spellings.json holds both to one list.
import { range } from "./algebra.js";
import { diagonalMatrix, spectrumOf } from "./spectrum.js";

const LARGEST = 200;
const AROUND = new RegExp(
  [
    /^\s*[\p{L}\p{N}_]+\s*=(\s*\d+×\d+)?/u, // MATLAB's "ans =", or "ans = 2×2"
    /^\s*Parameter containing:/u,
    /(?<![^\n])(# |```)[^\n]*/u, // a comment, or Markdown's fence
    /\[\d+,\](?= )|\ndtype: \w+/u, // R's number of a row, and the end of a Series
    /,\s*(dtype|device|grad_fn|requires_grad)=[^,)]*/u,
    /(?<![\w.])[\w.]*(array|tensor|matrix|diag|float\d+)(?=\()/u,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gu",
);
/** @type {[RegExp, string][]} */
const REFUSED = [
  [/\.\.\.|…/, "entries left out (...); print it in full, with .tolist()"],
  [/\d\u202f\d|^(?=.*\t).*\d[ \u00a0]\d{3}\b/s, "a space within a number; remove it"],
  [/^\s*\[1\] +[\d.]/, "R's labels, such as [1]; remove them"],
  [/diag\(\s*\d+\s*\)/, "diag of one number; write out the variances"],
];
const FACTOR = /^\s*(\d[\d.]*e[-+]\d+)\s*\*/; // MATLAB prints a common factor first
// MATLAB, R and pandas print a wide matrix in blocks of columns, each under a heading.
const BLOCK = /Columns? \d+(?: through \d+)?:?|\[,\d+\]|\n\r?\n(?= +\p{L})/u;
const NAME = /^(?!(inf|infinity|nan?|n\/a|none|null)(?![\p{L}\p{N}_]))\p{L}/iu;
/** If a table's last line has the first, the second finds its cells. */
const CELL = [
  [/\t/, /[^\t]+/gu],
  [/;./, /"[^"]*"|[^;]+/gu],
  [/, |^(?!.*\s[-+]?\d+(,\d+)?$).*,/, /"[^"]*"|[^,]+/gu],
  [/^/, /"[^"]*"|\p{L}(?:\S| (?![\s\d.+-]))*|\S+/gu], // spaces, which a name may hold too
];
const DECIMAL = /^[-+]?\d+(,\d+)?([eE][-+]?\d+)?$/;
const THOUSANDS = /^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/;
const POINTS_AND_COMMA = /^[-+]?\d+(\.\d{3})*,\d+$/;
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

/**
 * A square matrix. A single row or column holds its diagonal, or all its entries if it can only be those.
 * @param {string} text
 * @param {number} [dim] The size that it must have, which also settles what a comma means.
 * @returns {number[][]}
 */
export function readMatrix(text, dim) {
  return chosenReading(text, dim, (rows) => squareOf(rows, dim));
}

/**
 * As `readMatrix`, but checked as a covariance, and with rounding's asymmetry averaged away.
 * @param {string} text
 * @param {number} [dim]
 * @returns {number[][]}
 */
export function readCovariance(text, dim) {
  return chosenReading(text, dim, (rows) => checkCovariance(squareOf(rows, dim)));
}

/**
 * Throws unless the matrix is finite, symmetric and positive definite.
 * @param {number[][]} matrix
 * @returns {number[][]} The matrix, made exactly symmetric.
 */
export function checkCovariance(matrix) {
  if (!matrix.flat().every(Number.isFinite)) throw new Error("The covariance must be finite");
  const spreads = matrix.map((row, i) => Math.sqrt(Math.abs(row[i])));
  matrix.forEach((row, i) =>
    row.forEach((entry, j) => {
      if (Math.abs(entry - matrix[j][i]) <= 1e-5 * spreads[i] * spreads[j]) return;
      throw new Error(
        `The covariance must be symmetric, but has ${entry} in row ${i + 1} and ${matrix[j][i]} in row ${j + 1}`,
      );
    }),
  );
  const symmetric = matrix.map((row, i) => row.map((entry, j) => (entry + matrix[j][i]) / 2));
  const { values } = spectrumOf(symmetric);
  if (values[0] > 1e-14 * Math.abs(values[values.length - 1])) return symmetric;
  const note = values[0] > 0 ? ", which is zero to working precision" : "";
  throw new Error(
    `The covariance must be positive definite, but has the eigenvalue ${Number(values[0].toPrecision(3))}${note}`,
  );
}

/** @param {unknown[][]} rows */
const widest = (rows) => rows.reduce((most, row) => Math.max(most, row.length), 0);

/**
 * @param {number[][]} rows
 * @param {number | undefined} dim
 */
function squareOf(rows, dim) {
  if (rows.length === 0) throw new Error("The covariance is empty");
  const flat = rows.length === 1 || widest(rows) === 1;
  if (rows.some((row) => row.length !== rows[0].length)) {
    throw new Error("The covariance must be rectangular, but its rows differ in length");
  }
  const [entries, side] = [rows.flat(), Math.sqrt(rows.length * rows[0].length)];
  if (flat && Number.isInteger(side) && side > 1 && (dim ? side === dim : entries.some((entry) => entry <= 0))) {
    return squareOf(
      range(side).map((i) => entries.slice(i * side, (i + 1) * side)),
      dim,
    );
  }
  if (!flat && rows.length !== rows[0].length) {
    throw new Error(`The covariance must have a square shape, but is ${rows.length} × ${rows[0].length}`);
  }
  const size = Math.max(rows.length, rows[0].length);
  if (dim !== undefined && size !== dim) {
    throw new Error(`The covariance must have the shape ${dim} × ${dim}, but is ${size} × ${size}`);
  }
  if (size > LARGEST) throw new Error(`The covariance is too large: it has ${size} dimensions`);
  return flat ? diagonalMatrix(entries) : rows;
}

/**
 * Decimal commas are read as such where nothing else fits, and refused where both readings do.
 * @param {string} text
 * @param {number | undefined} dim
 * @param {(rows: number[][]) => number[][]} built
 */
function chosenReading(text, dim, built) {
  const { apart, decimal } = readings(text);
  if (!decimal) return built(apart);
  if (widest(decimal) === 1) {
    // Nothing but commas parts the numbers.
    const bare = !/[[(]/.test(text);
    if ((bare && apart.length > 2) || (apart.length === 1 && dim === 1)) return built(decimal);
    try {
      return built(apart);
    } catch (error) {
      throw new Error(`${/** @type {Error} */ (error).message}. If its commas are decimal marks, write points`);
    }
  }
  const size = apart[0].length;
  if (apart.length > 1) return built(size === apart.length ? apart : decimal); // at most one is square
  const twoRows = dim === 2 && size === 4 && apart[0][1] === apart[0][2]; // as in 2,1 1,2
  if (text.includes("\t") || ((dim ?? size) !== size && !twoRows)) return built(decimal); // a cell holds one number
  if (dim === size) return built(apart);
  throw new Error(
    `The commas may be decimal marks (d = ${decimal[0].length}) or separators (d = ${dim ?? size}); ` +
      "write decimals with a point, or put a space after each comma that separates",
  );
}

/**
 * The rows with commas read as separators, and as decimal marks if they may be those.
 * @param {string} typed
 * @returns {{apart: number[][], decimal?: number[][]}}
 */
function readings(typed) {
  let text = typed.replaceAll("−", "-").replaceAll("\ufeff", "");
  text = text.replace(/[！-～]/g, (wide) => wide.normalize("NFKC"));
  for (const [pattern, cause] of REFUSED) if (pattern.test(text)) throw new Error(`The covariance has ${cause}`);
  text = text.replace(AROUND, "");
  const factor = numberIn(FACTOR.exec(text)?.[1] ?? "1");
  text = text.replace(FACTOR, "");
  const blocks = text
    .split(BLOCK)
    .map((block) => cellsIn(unlabelled(block)))
    .filter((rows) => rows.length > 0);
  if (blocks.some((rows) => rows.length !== blocks[0].length)) {
    throw new Error("The covariance has blocks of columns that differ in height");
  }
  const cells = (blocks[0] ?? []).map((_, i) => blocks.flatMap((rows) => rows[i]));
  /** @param {(cell: string) => string | string[]} words */
  const numbers = (words) => cells.map((row) => row.flatMap(words).map((word) => factor * numberIn(word)));

  const apart = numbers((cell) => cell.split(","));
  const doubtful = cells.flat().filter((cell) => cell.includes(","));
  if (doubtful.length === 0) return { apart };
  /** @param {RegExp} pattern */
  const allAre = (pattern) => doubtful.every((cell) => pattern.test(cell));
  // Something else parts the numbers, or the commas would give a tall matrix.
  const within = widest(cells) > 1 || (cells.length > 2 && widest(apart) <= 2);
  const doubt = `The comma in ${doubtful[0]} may be a decimal mark`;
  if (within && allAre(THOUSANDS)) {
    throw new Error(`${doubt} or part the thousands; write a point for the first, and nothing for the second`);
  }
  if (within && text.includes(".") && !text.includes(", ") && allAre(POINTS_AND_COMMA)) {
    throw new Error(`${doubt}, and the points may part the thousands; write numbers such as 1250.5`);
  }
  if (text.includes(".") || !allAre(DECIMAL)) return { apart };
  return { apart, decimal: numbers((cell) => cell.replace(",", ".")) };
}

/** @param {string[]} words */
const counts = (words) =>
  words.length > 1 && words.every((word, at) => /^\d+$/.test(word) && Number(word) === Number(words[0]) + at);

/**
 * A table without its title, and the names of its columns and rows.
 * @param {string} text
 */
function unlabelled(text) {
  const lines = text
    .split(/[\r\n]/)
    .filter((line) => /[\p{L}\p{N}_]/u.test(line))
    .map((line) => line.trim());
  if (lines.length < 2) return text;
  const [, cell] = /** @type {RegExp[]} */ (CELL.find(([mark]) => mark.test(lines[lines.length - 1])));
  const rows = lines.map((line) =>
    (line.match(cell) ?? []).map((each) => each.replace(/^[" \\]+|[" \\]+$/g, "")).filter(Boolean),
  );
  /** @param {string} word */
  const isName = (word) => NAME.test(word);
  const top = rows.findIndex((row) => !row.every(isName));
  if (top < 0) return text; // words alone, which will be refused
  const [firsts, width] = [rows.slice(top).map(([first]) => first), rows[rows.length - 1].length];
  /** @param {number} from */
  const withoutFirsts = (from) =>
    lines
      .slice(from)
      .map((line) => line.replace(new RegExp(cell.source, "u"), "").replace(/^[,;]+/, ""))
      .join("\n");

  // Numbers may name the rows, if they count upwards or stand among names.
  const labels = firsts.slice(1);
  const headed = `${rows[top].slice(-labels.length)}` === `${labels}` && width === firsts.length;
  if (headed && (counts(labels) || labels.some(isName))) return withoutFirsts(top + 1);
  const counted = top > 0 && counts(firsts) && width === firsts.length + 1;
  if (counted || (firsts.length > 1 && firsts.every(isName))) return withoutFirsts(top);
  return top ? lines.slice(top).join("\n") : text;
}

/**
 * Rows of words. A comma between two digits stays inside its word.
 * @param {string} block
 * @returns {string[][]}
 */
function cellsIn(block) {
  const lines = block
    .split(/[\r\n]/)
    .filter((line) => line.trim())
    .map((line) => line.trim().replace(/;+$/, ""));
  const text = lines.join("\n");
  let rows = text.split(/[;\n\])]/);
  if (/\[\s*\[/.test(text)) {
    rows = text.split(/[;\]]/); // the brackets end the rows, and lines may wrap
  } else if (lines.length > 1 && lines.every((line) => line.split(";").length === lines.length)) {
    rows = lines.map((line) => line.replaceAll(";", " ")); // a spreadsheet's CSV
  } else if (/^\(?\[[^\];\n]{55,}\n[^\];]*\]\)?$/.test(text) && lines[0].split(/\s+/).length !== lines.length) {
    rows = [text]; // one long row that has wrapped
  }
  return rows
    .map((row) => [...(row.match(/(?:[^\s,[\]()"']|(?<=\d),(?=\d))+/g) ?? [])])
    .filter((row) => row.length > 0);
}

/** @param {string} word */
function numberIn(word) {
  if (/^[-+]?(inf|infinity|nan)$/i.test(word)) throw new Error(`The covariance must be finite, but holds ${word}`);
  const plain = word.replace(/(?<=\d)_(?=\d)/g, "");
  if (!NUMBER.test(plain)) throw new Error(`The covariance holds '${word}', not a number; try 2 0.5; 0.5 1`);
  return Number(plain);
}
