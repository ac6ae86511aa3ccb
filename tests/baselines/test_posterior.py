import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import assert_mean
from scipy.integrate import quad
from scipy.linalg import sqrtm
from scipy.special import logsumexp, softmax

import gmicl
from gmicl import PosteriorPredictive, TaskPrior
from gmicl.baselines._sphere import log_sphere_mean


def brute_force(covariance, classes, x, y, query):
    """Sum over a polar grid for every mean, with no Bessel function and no transform."""
    dim, root, inverse = len(covariance), sqrtm(covariance), np.linalg.inv(covariance)
    angles = np.linspace(0, 2 * np.pi, 160, endpoint=False)
    turns = np.array([[-1.0], [1.0]]) if dim == 1 else np.stack([np.cos(angles), np.sin(angles)], 1)
    points = np.vstack([x, query])
    radius = (np.arange(500) + 0.5) / 500 * (5 + np.sqrt((points @ inverse * points).sum(1).max()))
    means = radius[:, None, None] * turns @ root
    slopes, squares = means @ inverse, (means**2).sum(2)
    norms = (slopes * means).sum(2)

    def evidence(labels):
        total = (dim - 1) * np.log(radius)
        for k in range(classes):
            own = points[labels == k]
            logs = slopes @ own.sum(0) - len(own) * norms / 2
            total = total + logsumexp(logs - (k == 0) * squares / 2, 1)
        return logsumexp(total)

    return softmax([evidence(np.append(y, k)) for k in range(classes)])


def test_the_first_class_may_be_missing():
    x, y = [[1.5, 0], [1.4, 1], [-1.5, 0], [-1.3, -1]], [1, 1, 2, 2]
    found = PosteriorPredictive(TaskPrior([0.2, 5], 3)).predict([x], [y], [[[1.5, 0]]])
    np.testing.assert_allclose(found[0, 0], [0.360, 0.640, 0], atol=5e-4)


PATTERNS = [p for c in (2, 3, 4) for p in itertools.product((0, 1), repeat=c) if any(p)]


@pytest.mark.parametrize("present", PATTERNS, ids=str)
@settings(max_examples=5)
@given(st.lists(st.floats(-2, 2), min_size=1, max_size=2), st.integers(1, 40), st.integers(0, 999))
def test_it_equals_quadrature_whichever_classes_are_missing(present, logs, length, seed):
    covariance = gmicl.covariance.rotated(np.exp(logs), seed=seed)
    prior = TaskPrior(covariance, len(present))
    task = prior.sample(1, seed)
    p = gmicl.Tasks(task.means, covariance, np.divide(present, sum(present))).prompts(length)
    query = task.prompts(1, seed=seed).query
    parts = (part[0].numpy() for part in (p.x, p.y, query))
    expected = brute_force(covariance.numpy(), len(present), *parts)
    ours = PosteriorPredictive(prior).predict(p.x, p.y, query)
    np.testing.assert_allclose(ours[0, 0], expected, atol=3e-4)


@pytest.mark.parametrize("labels", [[0, 1], [1, 2], [2, 2]])
def test_in_twenty_dimensions_it_equals_an_average_over_sampled_tasks(labels):
    covariance = 2 * gmicl.covariance.standard(20).numpy()
    prior, inverse = TaskPrior(covariance, 3), np.linalg.inv(covariance)
    points = prior.draw(1, 3).x[0].numpy()
    means = prior.sample(100_000).means.numpy()
    slopes = means @ inverse
    likelihood = np.exp(slopes @ points.T - (slopes * means).sum(2, keepdims=True) / 2)
    joint = (likelihood[:, labels[0], 0] * likelihood[:, labels[1], 1])[:, None] * likelihood[
        ..., 2
    ]
    ours = PosteriorPredictive(prior).predict([points[:2]], [labels], [points[2:]])[0, 0]
    assert_mean(joint - ours.numpy() * joint.sum(1, keepdims=True), 0)


def test_it_has_a_lower_log_loss_than_lda_with_everything_known():
    prior = TaskPrior([0.5, 1, 2, 4], 3)
    rivals = {
        "floor": PosteriorPredictive(prior),
        "LDA": gmicl.LDA(3, prior.covariance, [1 / 3] * 3),
    }
    table = gmicl.compare(rivals, prior, 10, 1000, queries=4)
    gap = table.difference("LDA", "floor", 10, "excess_loss")
    assert gap.value > 4 * gap.stderr


@pytest.mark.parametrize("dim", [3, 20, 600])
@pytest.mark.parametrize("t", [0.01, 3.0, 400.0])
def test_the_sphere_mean_equals_its_integral(dim, t):
    def integral(t):
        return quad(
            lambda v: np.exp(t * (v - 1)) * (1 - v * v) ** (dim / 2 - 1.5), -1, 1, epsabs=0
        )[0]

    expected = t + np.log(integral(t) / integral(0))
    assert float(log_sphere_mean(torch.tensor(t).double(), dim)) == pytest.approx(
        expected, abs=1e-4
    )


def test_it_refuses_a_prior_that_it_is_not_exact_for():
    with pytest.raises(TypeError, match="paper's TaskPrior"):
        PosteriorPredictive(gmicl.ShiftedPrior(TaskPrior([1, 2], 2), "norms"))


@pytest.mark.parametrize("variance", [1, 1e-2, 1e-4, 1e-6])
@pytest.mark.parametrize("length", [2, 200, 20_000])
def test_on_a_line_it_equals_the_sum_over_signs_however_sharp_the_prompt(variance, length):
    """At d = 1 the means are ±μ, so each choice of signs leaves a Gaussian integral."""
    prior = TaskPrior([variance], 3)
    p = prior.draw(8, length, queries=3)
    signs = np.array([(1, *rest) for rest in itertools.product((1, -1), repeat=2)])
    sums = (np.eye(3)[p.y] * p.x.numpy()).sum(1)
    signed = (sums @ signs.T)[:, None, None] + p.query.numpy()[..., None] * signs.T
    evidence = logsumexp(signed**2 / (2 * variance * (length + 1 + variance)), 3)
    ours = PosteriorPredictive(prior).predict(p.x, p.y, p.query)
    np.testing.assert_allclose(ours, softmax(evidence, 2), atol=3e-4)


def test_it_is_sure_of_classes_that_lie_far_apart():
    prior = TaskPrior([1e-6] * 30, 3)
    p = prior.draw(4, 2000, queries=3)
    np.testing.assert_allclose(PosteriorPredictive(prior).predict(p.x, p.y, p.query), p.posterior)
