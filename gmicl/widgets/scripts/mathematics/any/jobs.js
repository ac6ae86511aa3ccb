// Work that improves in stages, and is remembered between the reader's moves. A job's stages
// depend on its key alone, so the final picture depends neither on the clock nor on earlier moves.

const SLICE = 20; // milliseconds between results
const KEPT = 300;

/** @template T */
export class Job {
  /** @param {Generator<T | undefined, void>} work Yields each stage, and nothing when it only pauses. */
  constructor(work) {
    this.work = work;
    /** @type {T[]} */
    this.stages = [];
    this.done = false;
    this.wanted = true;
  }

  /** @returns {T | undefined} */
  get latest() {
    return this.stages.at(-1);
  }

  step() {
    const { value, done } = this.work.next();
    if (value) this.stages.push(value);
    this.done = Boolean(done);
  }

  /**
   * Works until there is such a stage, or the job ends without it.
   * @param {number} index
   * @returns {Generator<undefined, T | undefined>}
   */
  *stage(index) {
    while (!this.done && this.stages.length <= index) {
      this.step();
      yield;
    }
    return this.stages[index];
  }
}

/** @type {Map<string, Job<any>>} */
const jobs = new Map();

/**
 * @template T
 * @param {unknown[]} identity All that the work depends on.
 * @param {() => Generator<T | undefined, void>} start
 * @returns {Job<T>}
 */
export function remembered(identity, start) {
  const key = JSON.stringify(identity);
  const job = jobs.get(key) ?? new Job(start());
  job.wanted = true;
  jobs.delete(key); // so that the map is in order of use
  jobs.set(key, job);
  return job;
}

/** Drops the oldest jobs, and those left before their first stage, which may hold a large sample. */
function forget() {
  for (const [key, job] of jobs) {
    if (jobs.size > KEPT || !(job.wanted || job.done || job.latest)) jobs.delete(key);
    job.wanted = false;
  }
}

/**
 * Works on the jobs until all are done, and yields their summary at short intervals. Each gets its
 * first stage in turn. After that the first job, which the sentence speaks of, keeps ahead.
 * @template S
 * @param {Job<any>[]} wanted
 * @param {() => S} summary
 * @returns {Generator<S & {settled: boolean}, void>}
 */
export function* improving(wanted, summary) {
  forget();
  /** @param {Job<any>} job */
  const progress = (job) => job.stages.length / (job === wanted[0] ? 3 : 1);
  for (let open = wanted.filter((job) => !job.done), until = performance.now() + SLICE; open.length > 0; ) {
    open.reduce((behind, job) => (progress(job) < progress(behind) ? job : behind)).step();
    open = open.filter((job) => !job.done);
    if (performance.now() < until) continue;
    yield { ...summary(), settled: false };
    until = performance.now() + SLICE;
  }
  yield { ...summary(), settled: true };
}
