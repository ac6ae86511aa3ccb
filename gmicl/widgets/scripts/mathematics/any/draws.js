// Random numbers by the hundred million, which the plane's generator is too slow and short for.

// The ziggurat of Marsaglia and Tsang: 128 strips of equal area cover the normal density.
const STRIPS = 128;
const TAIL = 3.442619855899;
const AREA = 9.91256303526217e-3;
/** @param {number} x */
const bell = (x) => Math.exp(-0.5 * x * x);
const edges = new Float64Array(STRIPS + 1);
edges.set([AREA / bell(TAIL), TAIL]);
for (let i = 2; i < STRIPS; i++) edges[i] = Math.sqrt(-2 * Math.log(AREA / edges[i - 1] + bell(edges[i - 1])));

const PURPOSES = ["training tasks", "training counts", "test tasks", "test prompts"];

export class Draws {
  /**
   * @param {number} seed
   * @param {"training tasks" | "training counts" | "test tasks" | "test prompts"} purpose
   *   Each purpose has a stream of its own.
   */
  constructor(seed, purpose) {
    this.state = Int32Array.of(0x9e3779b9, seed, PURPOSES.indexOf(purpose), 1);
    for (let i = 0; i < 20; i++) this.bits();
  }

  /** 32 random bits, from the generator sfc32. */
  bits() {
    const state = this.state;
    const b = state[1];
    const c = state[2];
    const result = (((state[0] + b) | 0) + state[3]) | 0;
    state[0] = b ^ (b >>> 9);
    state[1] = c + (c << 3);
    state[2] = ((c << 21) | (c >>> 11)) + result;
    state[3] += 1;
    return result;
  }

  uniform() {
    return (this.bits() + 0.5) / 2 ** 32 + 0.5;
  }

  /** @param {number} count */
  below(count) {
    return Math.floor(this.uniform() * count);
  }

  /** @returns {number} */
  normal() {
    const bits = this.bits();
    const strip = bits & (STRIPS - 1);
    const x = ((bits >> 7) + 0.5) * 2 ** -24 * edges[strip];
    return Math.abs(x) < edges[strip + 1] ? x : this.nearEdge(x, strip);
  }

  /**
   * The rest of `normal`, which one draw in forty needs.
   * @param {number} x
   * @param {number} strip
   */
  nearEdge(x, strip) {
    while (strip === 0) {
      const beyond = -Math.log(this.uniform()) / TAIL;
      if (-2 * Math.log(this.uniform()) > beyond * beyond) return Math.sign(x) * (TAIL + beyond);
    }
    const low = bell(edges[strip]);
    return low + this.uniform() * (bell(edges[strip + 1]) - low) < bell(x) ? x : this.normal();
  }

  /** @param {Float64Array} values */
  fillNormal(values) {
    for (let i = 0; i < values.length; i++) values[i] = this.normal();
  }

  /**
   * The length of a vector of this many standard normals, by Marsaglia and Tsang's gamma method.
   * @param {number} freedom
   */
  chi(freedom) {
    if (freedom === 1) return Math.abs(this.normal());
    const shape = freedom / 2 - 1 / 3;
    const step = 1 / Math.sqrt(9 * shape);
    for (;;) {
      const x = this.normal();
      const root = 1 + step * x;
      if (root <= 0) continue;
      const cube = root * root * root;
      const u = this.uniform();
      if (u < 1 - 0.0331 * x * x * x * x || Math.log(u) < 0.5 * x * x + shape * (1 - cube + Math.log(cube))) {
        return Math.sqrt(2 * shape * cube);
      }
    }
  }
}
