"""The floors of the Wishart prior and of a finite pool."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import TILTED, assert_mean
from scipy.special import gammaln, logsumexp, softmax
from scipy.stats import gamma, multivariate_normal, norm

import gmicl
from gmicl import PosteriorPredictive, Tasks, WishartPrior


def integrated(prior, x, y):
    """The log evidence at d = 1, by a grid over the precision and each mean."""
    precision = np.geomspace(1e-4, 100, 400)[:, None]
    width, white = precision**-0.5, np.linspace(-14, 14, 1200)
    scale = 2 / (prior.freedom * float(prior.covariance))
    total = gamma.logpdf(precision, prior.freedom / 2, scale=scale)[:, 0] + np.log(precision[:, 0])
    for k in range(prior.classes):
        logs = norm.logpdf(white, 0, prior.spread**0.5) + 0 * width
        for point in x[y == k]:
            logs -= (point / width - white) ** 2 / 2 + np.log(width)  # but for a constant
        total += logsumexp(logs, 1)
        if prior.concentration:
            total += gammaln(prior.concentration + (y == k).sum())
    return logsumexp(total)


@settings(max_examples=8)
@given(st.integers(1, 6), st.floats(2.5, 12), st.sampled_from([None, 0.6]), st.integers(0, 99))
def test_the_wishart_floor_is_the_integral(length, freedom, concentration, seed):
    prior = WishartPrior([1.7], 3, freedom, 1.5, concentration)
    p = prior.draw(1, length, seed=seed)
    x = np.append(p.x, p.query)
    expected = softmax([integrated(prior, x, np.append(p.y, k)) for k in range(3)])
    found = PosteriorPredictive(prior).predict(p.x, p.y, p.query)
    np.testing.assert_allclose(found[0, 0], expected, atol=1e-5)


@pytest.mark.parametrize("length", [2, 15])
@pytest.mark.parametrize("pool", [False, True])
def test_a_floor_is_calibrated(pool, length):
    source = WishartPrior(TILTED, 3, 6, 1, concentration=2)
    source = source.sample(30) if pool else source
    p = source.draw(20_000, length, seed=1)
    probs = PosteriorPredictive(source).predict(p.x, p.y, p.query)[:, 0].numpy()
    for low in np.arange(0, 1, 0.2):
        assert_mean((p.posterior[:, 0].numpy() - probs) * (abs(probs - low - 0.1) < 0.1), 0)


def test_the_line_up_has_tuned_lda_and_nothing_beats_the_floor():
    prior = WishartPrior([1] * 5, 3, 10)
    lineup = gmicl.baselines.standard(prior)
    table = gmicl.compare(lineup, prior, [20], count=200)
    ranked = sorted(lineup, key=lambda name: table.score(name, 20, "excess_loss").value)
    assert ranked[0] == "floor"
    assert ranked.index("LDA, tuned") < ranked.index("LDA")


@given(st.booleans(), st.integers(1, 8), st.integers(0, 99))
def test_a_pools_floor_weighs_its_tasks_by_their_likelihood(own_noise, length, seed):
    drawn = WishartPrior(TILTED, 3, 9, concentration=3).sample(4, seed)
    pool = drawn if own_noise else Tasks(drawn.means, TILTED)
    p = pool.draw(1, length, seed=seed)
    noises, shares = pool.covariance.expand(4, 3, 3), pool.class_probs.expand(4, 3).numpy()

    def joint(t, point, k):
        return shares[t, k] * multivariate_normal(pool.means[t, k], noises[t]).pdf(point)

    examples = list(zip(p.x[0], p.y[0].tolist(), strict=True))
    expected = sum(
        np.prod([joint(t, *each) for each in examples])
        * np.array([joint(t, p.query[0, 0], k) for k in range(3)])
        for t in range(4)
    )
    with patch("gmicl.baselines.posterior.BLOCK", 3):
        found = PosteriorPredictive(pool).predict(p.x, p.y, p.query)[0, 0]
    np.testing.assert_allclose(found, expected / expected.sum(), atol=1e-9)


def test_a_pool_of_one_is_the_truth_even_with_an_empty_class():
    task = Tasks(1e7 + np.eye(3), TILTED, [0.5, 0, 0.5])
    p, floor = task.draw(3, 5, 4), PosteriorPredictive(task)
    np.testing.assert_allclose(floor.predict(p.x, p.y, p.query), p.posterior, atol=1e-7)
    with pytest.raises(ValueError, match="no task of the pool"):
        floor.predict(p.x, p.y * 0 + 1, p.query)
