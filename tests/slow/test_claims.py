"""Each check must notice a fault that is planted for it."""

from functools import cache
from types import SimpleNamespace

import pytest
import torch

import gmicl
from gmicl import Estimate, theory
from gmicl.claims import deep, training
from gmicl.claims.catalogue import CLAIMS, finding
from gmicl.claims.findings import CAVEAT, FAILS, HOLDS, NOT_RUN
from gmicl.claims.setting import Setting as Unshared

OPTIMA = {}


class Setting(Unshared):
    """Keeps what was solved for the next test. Every fault is planted downstream of that."""

    def __init__(self, dim, classes, seed):
        super().__init__(dim, classes, seed)
        self._optima = OPTIMA.setdefault((dim, seed), {})

    def plant(self, patch):
        """Replace what the checks call, for a fault that lies outside the setting."""


class FastGrowth(Setting):
    def plant(self, patch):
        def estimate(name, d, c):
            right = gmicl.experiments.recorded("growth").estimate(name, d=d, c=c)
            return Estimate(c**0.2 * right.value, c**0.2 * right.stderr)

        patch(training, "recorded", lambda name: SimpleNamespace(estimate=estimate))


class WrongScale(Setting):
    def weight(self, classes, length):
        right = super().weight(classes, length)
        return Estimate(1.3 * right.value, right.stderr)


class UnequalNorms(Setting):
    def test_tasks(self, classes):
        return gmicl.ShiftedPrior(self.prior(classes), "norms")


class LargeStep(Setting):
    def plant(self, patch):
        patch(training, "train", lambda *on, lr, **rest: gmicl.train(*on, lr=1000 * lr, **rest))


class RankDeficient(Setting):
    def sample(self, classes, length):
        return theory.Risk.sample(self.prior(classes), length, count=3)


class Understated(Setting):
    def plant(self, patch):
        right = theory.Risk.trace_bound
        patch(theory.Risk, "trace_bound", lambda risk: Estimate(right(risk).value / 1e4, 0.0))


class Untrained(Setting):
    spared = ()

    def plant(self, patch):
        def pretrained(classes, length, model):
            if classes in self.spared:
                return gmicl.pretrained(classes, length, model=model)
            return gmicl.SparseTransformer.from_weight(torch.zeros(20, 20), classes)

        patch(deep, "pretrained", pretrained)


class UntrainedBinary(Untrained):
    spared = (10,)


class NoShift(Setting):
    def plant(self, patch):
        patch(deep, "prior_for", lambda classes, shift: self.prior(classes))


class NoDepth(Setting):
    def plant(self, patch):
        patch(deep, "pretrained", lambda *sizes, model: gmicl.pretrained(*sizes, model="sparse"))


class NoGrowth(Setting):
    def correction(self, classes, length):
        return super().correction(2, length)

    def model(self, classes, length):
        return super().model(2, length)

    def test_tasks(self, classes):
        return self.prior(2)


FAULTS = [
    (NoShift, ["Figure 2 (a)", "Figure 2 (b)"]),
    (NoDepth, ["Figure 2 (a)"]),
    (NoGrowth, ["Theorem 4.3 (2)", "Theorem 4.5"]),
    (FastGrowth, ["Theorem 4.3 (2)"]),
    (LargeStep, ["Theorem 3.3 (1)", "Theorem 4.3 (1)", "Corollary 3.4"]),
    (WrongScale, ["Theorem 3.3 (2)", "Theorem 4.3 (2)", "Theorem 3.6", "Remark 3.7", "Remark 3.8"]),
    (UnequalNorms, ["Theorem 3.6", "Theorem 4.5", "Remark 3.8", "Lemma D.3", "Lemma F.4"]),
    (RankDeficient, ["Lemma D.2", "Lemma F.3"]),
    (Understated, ["Lemma D.5", "Lemma F.6"]),
    (Untrained, ["Figure 1 (M)", "Figure 1 (N)", "Figure 2 (a)", "Figure 2 (b)", "Figure 3"]),
    (UntrainedBinary, ["Figure 1 (c)"]),
]


@cache
def verdict_without_a_fault(claim):
    return finding(claim, Setting(10, 3, 0)).verdict


def test_every_claim_has_a_fault():
    assert {claim for _, claims in FAULTS for claim in claims} == set(CLAIMS)


CASES = sorted(((fault, c) for fault, claims in FAULTS for c in claims), key=lambda case: case[1])


@pytest.mark.parametrize(("fault", "claim"), CASES)
def test_a_fault_changes_the_verdict(fault, claim, monkeypatch):
    # The scorecard's page asserts that the figures' claims hold at d = 20 without a fault.
    dim = 20 if claim.startswith("Figure") else 10
    if dim == 10:
        assert verdict_without_a_fault(claim) in (HOLDS, CAVEAT)
    setting = fault(dim, 3, 0)
    setting.plant(monkeypatch.setattr)
    assert finding(claim, setting).verdict == FAILS


def test_growth_below_an_upper_bound_does_not_refute_it():
    found = finding("Theorem 4.5", Setting(3, 4, 0))
    assert found.verdict == CAVEAT
    assert any("more slowly" in each.caveat for each in found.criteria if not each.met)


def test_a_setting_with_no_trained_model_is_not_run():
    for setting in (Setting(5, 3, 0), Setting(20, 4, 0)):
        assert {finding(c, setting).verdict for c in ("Figure 1 (M)", "Figure 3")} == {NOT_RUN}
