// Work that improves in stages, and is remembered between the reader's moves. A job's stages
// depend on its key alone, so the final picture depends neither on the clock nor on earlier moves.

const REST_MS = 30; // between the first results. Later ones change less, and wait longer
const WHOLE_MS = 120; // a first picture waits this long for all its curves, so that a drag does not flicker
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

  /** @returns {boolean} Whether there is a new stage, or the job has ended. */
  step() {
    const { value, done } = this.work.next();
    if (value) this.stages.push(value);
    this.done = Boolean(done);
    return Boolean(value || done);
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
 * Works on the jobs until all are done, and yields their summary whenever it has improved. Each gets
 * its first stage in turn. After that the first job, which the sentence speaks of, keeps ahead.
 * @template S
 * @param {Job<any>[]} wanted
 * @param {() => S} summary
 * @returns {Generator<S | undefined, void>}
 */
export function* improving(wanted, summary) {
  forget();
  /** @param {Job<any>} job */
  const progress = (job) => job.stages.length / (job === wanted[0] ? 3 : 1);
  /** @param {Job<any>} job */
  const begun = (job) => job.done || job.stages.length > 0;
  const started = performance.now();
  let [news, told] = [true, -Infinity];
  for (let open; (open = wanted.filter((job) => !job.done)).length > 0;) {
    const now = performance.now();
    const ready = wanted.every(begun) || (begun(wanted[0]) && now > started + WHOLE_MS);
    if (ready && news && now > told + Math.max(REST_MS, (now - started) / 4)) {
      [news, told] = [false, now];
      yield summary();
    } else yield;
    const job = open.reduce((behind, each) => (progress(each) < progress(behind) ? each : behind));
    news = job.step() || news;
  }
  yield summary();
}
