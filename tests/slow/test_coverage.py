"""Two standard errors cover the truth where mistakes are rare, and so are the tasks behind them."""

import numpy as np
import pytest
from scipy.special import log_softmax

import gmicl

DIM, LENGTH = 100, 100
PRIOR = gmicl.TaskPrior([1] * DIM, 3)
MODEL = gmicl.SparseTransformer.from_weight(3 * np.eye(DIM), 3)


@pytest.fixture(scope="module")
def truth():
    """By ordinary queries, in the six dimensions that the means and their sums' noise span."""
    rng, count, found = np.random.default_rng(0), 20_000, []
    for _ in range(60):
        vectors = np.tril(rng.normal(size=(count, 6, 6)), -1)  # Bartlett's decomposition
        vectors += np.sqrt(rng.chisquare(DIM - np.arange(6), (count, 6)))[..., None] * np.eye(6)
        norms = np.linalg.norm(vectors[:, :3], axis=2, keepdims=True)
        means = vectors[:, :3] * norms[:, :1] / norms
        counts = rng.multinomial(LENGTH, [1 / 3] * 3, count)[..., None]
        sums = (counts * means + np.sqrt(counts) * vectors[:, 3:]) / LENGTH
        query = np.repeat(means, 3, 1) + rng.normal(size=(count, 9, 6))
        ours, best = (log_softmax(each @ query.swapaxes(1, 2), 1) for each in (3 * sums, means))
        error = abs(np.exp(ours) - np.exp(best)).max(1).mean()
        found.append([error, (np.exp(best) * (best - ours)).sum(1).mean()])
    return dict(zip(("error", "excess_loss"), np.mean(found, 0), strict=True))


class Opaque(gmicl.TaskPrior):
    """The same prior, with queries that cannot be moved. Three examples hold a prompt's sums."""

    def draw(self, count, length, queries=1, seed=0):
        tasks, rng = self.sample(count, seed), np.random.default_rng(seed)
        counts = rng.multinomial(LENGTH, [1 / 3] * 3, count)[..., None]
        sums = rng.normal(counts * tasks.means.numpy(), np.sqrt(counts)) / LENGTH
        p = tasks.prompts(1, queries, seed)
        return gmicl.Prompts(3 * sums, [range(3)] * count, p.query, p.query_label, p.posterior)


@pytest.mark.parametrize("opaque", [False, True])
def test_the_bars_cover_rare_mistakes(truth, opaque):
    source, length = (Opaque([1] * DIM, 3), 3) if opaque else (PRIOR, LENGTH)
    runs = [gmicl.evaluate(MODEL, source, length, 3000, seed=seed) for seed in range(40)]
    for name, right in truth.items():
        found = [getattr(each, name) for each in runs]
        assert sum(abs(each.value - right) < 2 * each.stderr for each in found) >= 34
        assert np.median([each.stderr for each in found]) < 20 * right
        assert opaque or np.median([each.value for each in found]) > right / 10
