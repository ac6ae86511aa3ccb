// The forward pass of gmicl.SoftmaxTransformer, one token at a time.
import { range, softmax } from "./algebra.js";

/** @typedef {{weight: Float32Array, bias: Float32Array, out: Float64Array}} Part */

// widgets/networks.py sends each tensor as float32 in base64, under its name in torch.
/** @param {{weights: Record<string, string>, layers: number, heads: number, scale: number, gain: number}} packed */
export function unpack({ weights, layers, heads, scale, gain }) {
  /** @param {string} name */
  const read = (name) => new Float32Array(Uint8Array.from(atob(weights[name]), (sign) => sign.charCodeAt(0)).buffer);
  /** @param {string} name @returns {Part} */
  const part = (name) => {
    const bias = read(`${name}.bias`);
    return { weight: read(`${name}.weight`), bias, out: new Float64Array(bias.length) };
  };
  const names = ["attention_norm", "to_query", "to_key_value", "merge", "mlp_norm", "mlp.0", "mlp.2"];
  const blocks = range(layers).map((at) => Object.fromEntries(names.map((name) => [name, part(`blocks.${at}.${name}`)])));
  return { blocks, heads, scale, gain, embed: part("embed"), norm: part("head.0"), head: part("head.1") };
}

// These two write into their part's own buffer, since a frame calls them many thousands of times.
/** @param {Part} part @param {Float64Array} input */
function dense({ weight, bias, out }, input) {
  for (let row = 0, at = 0; row < out.length; row++) {
    let sum = bias[row];
    for (let i = 0; i < input.length; i++) sum += weight[at++] * input[i];
    out[row] = sum;
  }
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
function tokenOf({ embed, head, scale, gain }, [x, y], label) {
  const column = new Float64Array(2 + head.out.length);
  [column[0], column[1]] = [x / scale, y / scale];
  if (label !== undefined) column[2 + label] = gain;
  return dense(embed, column).slice();
}

// Updates a token in place, and leaves each head's weights on the examples in `attention`.
/** @param {Record<string, Part>} block @param {{pairs: Float64Array, attention: Float64Array[], mixed: Float64Array}} memory @param {Float64Array} token */
function throughBlock(block, { pairs, attention, mixed }, token) {
  const asks = dense(block.to_query, normalised(block.attention_norm, token));
  const width = token.length;
  const size = width / attention.length;
  mixed.fill(0);
  for (let head = 0; head < attention.length; head++) {
    const weights = attention[head];
    const from = head * size;
    for (let i = 0; i < weights.length; i++) {
      let score = 0;
      for (let j = from, at = 2 * width * i + from; j < from + size; j++) score += asks[j] * pairs[at++];
      weights[i] = score / Math.sqrt(size);
    }
    softmax(weights);
    for (let i = 0; i < weights.length; i++) {
      const weight = weights[i];
      for (let j = from, at = 2 * width * i + width + from; j < from + size; j++) mixed[j] += weight * pairs[at++];
    }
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
    const pairs = new Float64Array(2 * width * tokens.length);
    tokens.forEach((token, i) => pairs.set(dense(block.to_key_value, normalised(block.attention_norm, token)), 2 * width * i));
    const memory = { pairs, attention: range(heads).map(() => new Float64Array(tokens.length)), mixed: new Float64Array(width) };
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
