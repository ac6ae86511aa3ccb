import numpy as np
import pytest
import torch
from reference import TILTED, assert_mean, assert_same_mean, bayes
from scipy.stats import wishart

import gmicl
from gmicl import WishartPrior
from gmicl.tasks.sources import Sampler
from gmicl.tasks.summaries import EXAMPLES, ROWS, SECOND_MOMENTS


def test_its_tasks_have_the_stated_law():
    tasks = WishartPrior(TILTED, 3, freedom=7.5, spread=2, concentration=0.5).sample(20_000)
    precision = tasks.covariance.inverse().numpy()
    literal = wishart(7.5, np.linalg.inv(TILTED) / 7.5).rvs(20_000, 0)
    assert_mean(precision, np.linalg.inv(TILTED))
    assert_same_mean(precision**2, literal**2)
    means = tasks.means.numpy()
    assert_mean(means @ precision @ means.transpose(0, 2, 1), 2 * 3 * np.eye(3))
    assert_mean(tasks.class_probs.square(), 0.5 * 1.5 / (1.5 * 2.5))


def test_each_task_has_its_own_posterior():
    tasks = WishartPrior(TILTED, 3, 6, concentration=1).sample(3)
    p = tasks.prompts(1, queries=5)
    for b in range(3):
        parts = (tasks.means[b, None], tasks.covariance[b], p.query[b, None], tasks.class_probs[b])
        np.testing.assert_allclose(p.posterior[b], bayes(*(t.numpy() for t in parts))[0], atol=1e-9)


@pytest.mark.parametrize("length", [1, 2, 4, 7, 40])
@pytest.mark.parametrize(
    "prior", [WishartPrior(TILTED, 3, 20, concentration=0.7), gmicl.TaskPrior(TILTED, 3)], ids=str
)
def test_second_moments_are_drawn_as_literal_prompts_give_them(prior, length):
    drawn = SECOND_MOMENTS.draw_from(prior.sample(20_000, 1), length, 1, 1).summary[0].numpy()
    p = prior.draw(20_000, length, seed=2)
    tokens = np.concatenate([p.x, np.eye(3)[p.y]], 2)
    literal = tokens.transpose(0, 2, 1) @ tokens / length
    np.testing.assert_allclose(SECOND_MOMENTS.reduce(*EXAMPLES.of(p, 3).summary, 3)[0], literal)
    for moment in (lambda C: C, np.square, lambda C: C @ C):
        assert_same_mean(moment(drawn), moment(literal))
    rows, one_over_length = ROWS.draw_from(prior.sample(20_000, 1), length, 1, 1).summary
    assert_same_mean((rows.mT @ rows).square(), literal**2)
    assert rows.shape[1] == min(length, 6)
    assert (one_over_length == 1 / length).all()
    assert np.linalg.matrix_rank(drawn[:100], 1e-9).max() == min(length, 6)


@pytest.mark.parametrize(
    "source",
    [
        WishartPrior([1] * 100, 2, 200),
        gmicl.ShiftedPrior(gmicl.TaskPrior(range(1, 101), 2), "covariances"),
        gmicl.Tasks(torch.eye(2, 100), torch.eye(100).expand(2, -1, -1)),
    ],
    ids=lambda source: type(source).__name__,
)
def test_a_chunk_counts_the_tasks_own_matrices(source):
    sizes = [len(batch.query) for batch, _ in Sampler(source, 2, 1).batches(106, 0, "test")]
    assert sum(sizes) == 106
    assert max(sizes) * 100**2 <= 2**20


def test_a_large_freedom_gives_one_covariance():
    assert (
        WishartPrior(TILTED, 2, 1e12).sample(5).covariance.allclose(torch.tensor(TILTED), atol=1e-4)
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"freedom": 4}, r"above d \+ 1 = 4"),
        ({"freedom": np.inf}, "must be finite"),
        ({"freedom": 9, "spread": 0}, "spread"),
        ({"freedom": 9, "concentration": -1}, "concentration"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        WishartPrior(TILTED, 3, **settings)
