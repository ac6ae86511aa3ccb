// The worker's side: it runs a view's `solve` for one slice at a time, when page/solver.js asks.

const SLICE_MS = 25;

/** @param {View} view */
export function serve(view) {
  /** @type {Record<string, unknown>} */
  const assets = {};
  /** @type {Iterator<unknown>} */
  let job;
  self.onmessage = ({ data: { state, name, asset } }) => {
    try {
      if (asset) assets[name] = asset;
      if (state) job = view.solve(state, assets[name])[Symbol.iterator]();
      const end = performance.now() + SLICE_MS;
      let step = job.next();
      while (!step.done && !step.value && performance.now() < end) step = job.next();
      self.postMessage(step.done ? { done: true } : { solved: step.value });
    } catch (error) {
      self.postMessage({ done: true, problem: /** @type {Error} */ (error).message });
    }
  };
}
