// The forward pass of gmicl.SoftmaxTransformer, one token at a time.
import { range, softmax } from "./algebra.js";
import { inner } from "./any/linear.js";
import { bytesOf } from "./bytes.js";

/** @typedef {{weight: Float64Array, bias: Float64Array, out: Float64Array}} Part */

// widgets/views/networks.py sends each tensor as float32 in base64, under its name in torch.
/** @param {{weights: Record<string, string>, layers: number, heads: number, scale: number, gain: number}} packed */
export function unpack({ weights, layers, heads, scale, gain }) {
  /** @param {string} name */
  const read = (name) => new Float64Array(new Float32Array(bytesOf(weights[name]).buffer));
  /** @param {string} name @returns {Part} */
  const part = (name) => {
    const bias = read(`${name}.bias`);
    return { weight: read(`${name}.weight`), bias, out: new Float64Array(bias.length) };
  };
  const names = ["attention_norm", "to_query", "to_key_value", "merge", "mlp_norm", "mlp.0", "mlp.2"];
  const blocks = range(layers).map((at) =>
    Object.fromEntries(names.map((name) => [name, part(`blocks.${at}.${name}`)])),
  );
  return { blocks, heads, scale, gain, embed: part("embed"), norm: part("head.0"), head: part("head.1") };
}

// These two write into their part's own buffer, since a frame calls them many thousands of times.
/** @param {Part} part @param {Float64Array} input */
function dense({ weight, bias, out }, input) {
  const size = input.length;
  let row = 0;
  // Four rows at a time share each input, and their sums do not wait for one another.
  for (; row + 3 < out.length; row += 4) {
    let a = 0,
      b = 0,
      c = 0,
      d = 0;
    for (let i = 0, at = row * size; i < size; i++, at++) {
      const x = input[i];
      a += weight[at] * x;
      b += weight[at + size] * x;
      c += weight[at + 2 * size] * x;
      d += weight[at + 3 * size] * x;
    }
    out[row] = a;
    out[row + 1] = b;
    out[row + 2] = c;
    out[row + 3] = d;
  }
  for (; row < out.length; row++) out[row] = inner(weight, row * size, input, 0, size);
  for (let i = 0; i < out.length; i++) out[i] += bias[i];
  return out;
}

/** @param {Part} part @param {Float64Array} input */
function normalised({ weight, bias, out }, input) {
  const size = input.length;
  let mean = 0;
  let variance = 0;
  for (let i = 0; i < size; i++) mean += input[i] / size;
  for (let i = 0; i < size; i++) variance += ((input[i] - mean) * (input[i] - mean)) / size;
  const factor = 1 / Math.sqrt(variance + 1e-5);
  for (let i = 0; i < size; i++) out[i] = (input[i] - mean) * factor * weight[i] + bias[i];
  return out;
}

// x·Φ(x), with the tail of erf from Abramowitz and Stegun's 7.1.26, good to 1.5e-7.
/** @param {number} x */
function gelu(x) {
  const t = 1 / (1 + 0.3275911 * Math.SQRT1_2 * Math.abs(x));
  const tail = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
  return Math.max(x, 0) - 0.5 * Math.abs(x) * tail * Math.exp(-0.5 * x * x);
}

/** @param {ReturnType<typeof unpack>} network @param {Point} point @param {number} [label] */
function tokenOf({ embed, head, scale, gain }, point, label) {
  const column = new Float64Array(point.length + head.out.length);
  for (let i = 0; i < point.length; i++) column[i] = point[i] / scale;
  if (label !== undefined) column[point.length + label] = gain;
  return dense(embed, column).slice();
}

// Updates a token in place, and leaves each head's weights on the examples in `attention`.
/**
 * @param {Record<string, Part>} block
 * @param {{keys: Float64Array, values: Float64Array, attention: Float64Array[], mixed: Float64Array}} memory
 * @param {Float64Array} token
 */
function throughBlock(block, { keys, values, attention, mixed }, token) {
  const asks = dense(block.to_query, normalised(block.attention_norm, token));
  const width = token.length;
  const size = width / attention.length;
  for (let head = 0; head < attention.length; head++) {
    const weights = attention[head];
    const from = head * size;
    for (let i = 0; i < weights.length; i++)
      weights[i] = inner(asks, from, keys, width * i + from, size) / Math.sqrt(size);
    softmax(weights);
    for (let j = from; j < from + size; j++) mixed[j] = inner(weights, 0, values, j * weights.length, weights.length);
  }
  const merged = dense(block.merge, mixed);
  for (let i = 0; i < width; i++) token[i] += merged[i];
  const hidden = dense(block["mlp.0"], normalised(block.mlp_norm, token));
  for (let i = 0; i < hidden.length; i++) hidden[i] = gelu(hidden[i]);
  const change = dense(block["mlp.2"], hidden);
  for (let i = 0; i < width; i++) token[i] += change[i];
}

// Reads a prompt once. The function that it returns gives a query's logits after each layer.
/** @param {ReturnType<typeof unpack>} network @param {{point: Point, label: number}[]} examples */
export function reader(network, examples) {
  const { blocks, heads, norm, head } = network;
  const tokens = examples.map(({ point, label }) => tokenOf(network, point, label));
  const width = tokens[0].length;
  const memories = blocks.map((block, depth) => {
    // Keys go token by token and values coordinate by coordinate, so that both are read in order.
    const [keys, values] = range(2).map(() => new Float64Array(width * tokens.length));
    tokens.forEach((token, i) => {
      const pair = dense(block.to_key_value, normalised(block.attention_norm, token));
      for (let j = 0; j < width; j++) {
        keys[i * width + j] = pair[j];
        values[j * tokens.length + i] = pair[width + j];
      }
    });
    const memory = {
      keys,
      values,
      attention: range(heads).map(() => new Float64Array(tokens.length)),
      mixed: new Float64Array(width),
    };
    if (depth < blocks.length - 1) for (const token of tokens) throughBlock(block, memory, token);
    return memory;
  });
  /** @param {Point} query */
  const logits = (query) => {
    const token = tokenOf(network, query);
    return blocks.map((block, depth) => {
      throughBlock(block, memories[depth], token);
      return Array.from(dense(head, normalised(norm, token)));
    });
  };
  /** @param {Point} query */
  const trace = (query) => ({
    logits: logits(query),
    attention: memories.map(({ attention }) => attention.map((weights) => Array.from(weights))),
  });
  return { logits, trace };
}
