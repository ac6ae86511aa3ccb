"""The functions behind the recorded tables, each on a small case worked another way."""

import numpy as np
import pytest
import torch
from reference import assert_agree, assert_within, bayes, literal_prediction, literal_prompts

import gmicl
from gmicl import Estimate, SparseTransformer
from gmicl.experiments import Results, measures, stages, standard
from gmicl.experiments.unlabelled import VARIANCE, ExpectationMaximisation

VARIANCES = np.linspace(1, 5, 3)
COVARIANCE, IDEAL = np.diag(VARIANCES), np.diag(3 / VARIANCES)


@pytest.fixture(autouse=True)
def three_dimensions(monkeypatch):
    monkeypatch.setattr(standard, "DIM", 3)


def error(probs, truth):
    return Estimate.mean_of(np.abs(probs - truth).max(-1))


def lda(x, y, query, covariance):
    members = np.eye(3)[y]
    means = members.transpose(0, 2, 1) @ x / np.maximum(members.sum(1), 1)[..., None]
    return bayes(means, covariance, query)


def test_the_constants_that_decide_the_records_are_as_recorded():
    """If this fails on purpose, raise the revisions in stages.py and record again."""
    assert gmicl.covariance.standard(20).diag().numpy() == pytest.approx(np.linspace(1, 5, 20))
    sample = gmicl.TaskPrior(COVARIANCE, 3).draw(16, 10, 4)
    for kind, loss in ((gmicl.SoftmaxTransformer, 0.8527529), (gmicl.FullTransformer, 1.0158923)):
        found = gmicl.train(
            kind(3, 3).double(), sample, None, 12, optimizer=kind.recipe.optimizer
        ).loss[-1]
        assert float(found) == pytest.approx(loss, abs=2e-6)


def test_an_unknown_model_is_refused():
    with pytest.raises(ValueError, match="model must be one of"):
        stages.Training("sprase", 3, 100, "standard", 0, True)


def test_the_limit_of_the_correction_is_that_of_the_minimiser():
    found = Results(measures.limit_of_correction(3, 0.03))
    far = gmicl.minimizer(gmicl.TaskPrior(COVARIANCE, 3), 10**6, 0.03).correction
    for metric, each in (("G1_max", far.max_norm()), ("G1_trace", far.trace)):
        assert_agree(found.estimate(metric, c=3), Estimate(1e6 * each.value, 1e6 * each.stderr))


def test_the_scores_of_the_minimiser_are_those_on_literal_prompts():
    found = Results(measures.at_minimizer(3, 30, [10, 10**5], 0.02, 4000))
    best = gmicl.minimizer(gmicl.TaskPrior(COVARIANCE, 3), 30, 0.01)
    x, y, query, _, truth = literal_prompts(COVARIANCE, 3, 4000, 10, seed=0)
    probs = literal_prediction(x, y, query, best.value.numpy(), 3)
    assert_agree(found.estimate("error", M=10), error(probs, truth))
    assert_agree(found.estimate("G_trace"), best.correction.trace)
    ratio = found.estimate("predicted", M=10).value / found.estimate("error", M=10).value
    assert found.estimate("predicted_ratio", M=10).value == pytest.approx(ratio)


def test_scores_are_labelled_with_their_shift():
    model = SparseTransformer.from_weight(IDEAL, 3)
    found = Results(measures.scores(model, 3, [("standard", 0), ("covariance", 1)], [20], 2000, 0))
    for shift, covariance in (("standard", COVARIANCE), ("covariance", np.diag(VARIANCES[::-1]))):
        x, y, query, _, truth = literal_prompts(covariance, 3, 8000, 20, seed=1)
        expected = error(literal_prediction(x, y, query, IDEAL, 3), truth)
        assert_agree(found.estimate("error", tested_on=shift), expected)


def test_the_covariance_rules_are_lda_with_the_tasks_own_and_with_the_average():
    found = Results(measures.covariance_rules(3, [300], 400, 0))
    # The prior does not change when the axes are reordered, so one order stands for all.
    x, y, query, _, truth = literal_prompts(COVARIANCE, 3, 3000, 300, seed=2)
    for rule, covariance in (("lda_known", COVARIANCE), ("lda_average", 3 * np.eye(3))):
        assert_agree(
            found.estimate("error", model=rule), error(lda(x, y, query, covariance), truth)
        )


def test_likeness_finds_a_multiple_of_a_rule():
    sparse, double = (SparseTransformer.from_weight(k * IDEAL, 3) for k in (1, 2))
    found = Results(measures.likeness(double, sparse, 3, [20], 500, 0))
    assert found.estimate("unexplained", rule="sparse").value < 1e-12
    assert found.estimate("unexplained", rule="lda_known").value > 0.05
    x, y, query, _, _ = literal_prompts(COVARIANCE, 3, 4000, 20, seed=3)
    probs = literal_prediction(x, y, query, 2 * IDEAL, 3)
    assert_agree(
        found.estimate("gap", rule="lda_known"), error(probs, lda(x, y, query, COVARIANCE))
    )


def test_rivals_keeps_each_kind_with_its_seeds_and_pairs_the_differences():
    scales = [1, 1, 0, 0, 0.5, 2]
    models = [SparseTransformer.from_weight(k * torch.tensor(IDEAL), 3) for k in scales]
    found = Results(measures.rivals(*models, prior="standard", length=12, count=60))
    x, y, query, _, truth = literal_prompts(COVARIANCE, 3, 4000, 12, seed=4)
    literal = [error(literal_prediction(x, y, query, k * IDEAL, 3), truth) for k in scales]
    sparse, full, deep = (found.estimate("error", method=name) for name in standard.MODELS.values())
    assert_agree(sparse, literal[0])
    assert_agree(full, literal[2])
    between_seeds = abs(literal[4].value - literal[5].value) / 2
    assert_within(deep.stderr, between_seeds, sparse.stderr, sigmas=2)
    gap = found.estimate("error_less_sparse", method=standard.MODELS["full"])
    assert gap.value == pytest.approx(full.value - sparse.value)


def test_em_finds_the_true_posterior_from_a_few_labels_and_many_points():
    tasks = gmicl.Tasks(4 * torch.eye(3, 20), [VARIANCE] * 20)
    p = tasks.prompts(10_000, queries=200)
    y = p.y.where(torch.arange(10_000) < 30, -1)
    errors = [
        gmicl.inference_error(ExpectationMaximisation().predict(x, y, p.query), p.posterior).mean()
        for x, y in ((p.x, y), (p.x[:, :30], y[:, :30]))
    ]
    assert errors[0] < 0.02 < 0.1 < errors[1]
