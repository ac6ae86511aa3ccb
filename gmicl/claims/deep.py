"""Checks of the paper's Section 5, on the pretrained models. Without those, none is run."""

import math
from functools import lru_cache

from gmicl.baselines.lineup import linear_rules
from gmicl.claims.findings import Criterion, ratio
from gmicl.claims.setting import Setting
from gmicl.estimate import Estimate
from gmicl.experiments.catalogue import TRAINED
from gmicl.experiments.standard import DIM, MODELS, prior_for
from gmicl.models.shipped import ModelName, pretrained
from gmicl.scoring.comparison import compare

NAMES: dict[ModelName, str] = {"sparse": "1 layer", "softmax": "3 layers"}
CLEARLY = 0.95  # a ratio that a tie cannot reach by chance
Point = tuple[int, int, int]  # (c, N, M)


@lru_cache
def _error(setting: Setting, model: ModelName, at: Point, shift: str) -> Estimate[float]:
    classes, trained, tested = at
    network = pretrained(classes, trained, model=model)
    return setting.error(network, prior_for(classes, shift), tested, count=400, queries=64)


def _falls(setting: Setting, name: str, worse: Point, better: Point) -> list[Criterion]:
    if setting.dim != DIM or not {worse[:2], better[:2]} <= set(TRAINED):
        return []
    shares = {
        model: ratio(*(_error(setting, model, at, "standard") for at in (better, worse)))
        for model in NAMES
    }
    return [Criterion(f"{NAMES[m]}: {name}", share, high=CLEARLY) for m, share in shares.items()]


def in_test_length(setting: Setting) -> list[Criterion]:
    """Figure 1, over M."""
    c = setting.classes
    return _falls(setting, "error at M = 200 / at 20", (c, 100, 20), (c, 100, 200))


def in_training_length(setting: Setting) -> list[Criterion]:
    """Figure 1, over N."""
    c = setting.classes
    return _falls(setting, "error at N = 200 / at 20, M = 200", (c, 20, 200), (c, 200, 200))


def in_classes(setting: Setting) -> list[Criterion]:
    """Figure 1, over c."""
    return _falls(setting, "error at c = 2 / at 10", (10, 100, 100), (2, 100, 100))


def robustness(setting: Setting, shift: str) -> list[Criterion]:
    """Figure 2, with the shift at test time only."""
    if (setting.dim, setting.classes) != (DIM, 3):
        return []
    criteria, factor, rise = [], {}, {}
    for model, label in NAMES.items():
        before, after = (_error(setting, model, (3, 100, 100), s) for s in ("standard", shift))
        factor[model] = ratio(after, before)
        rise[model] = Estimate(after.value - before.value, math.hypot(after.stderr, before.stderr))
        criteria.append(Criterion(f"{label}: error with the shift / without", factor[model], 1.1))
    # Three layers have the lower error with no shift at all, so only its rise tests the claim.
    caveat = None
    if shift == "covariances":
        caveat = (
            "we do not find three layers more tolerant, as the paper does: they lose about as "
            "much as one, and more relative to their own error"
        )
    loses, relative = (ratio(each["softmax"], each["sparse"]) for each in (rise, factor))
    return [
        *criteria,
        Criterion("rise in error, 3 layers / 1 layer", loses, high=0.5, caveat=caveat),
        Criterion("factor on the error, 3 layers / 1 layer", relative, high=CLEARLY, caveat=caveat),
    ]


def against_baselines(setting: Setting) -> list[Criterion]:
    """Figure 3, with softmax regression tuned on separate tasks."""
    if (setting.dim, setting.classes) != (DIM, 3):
        return []
    prior = prior_for(3)
    rivals = linear_rules(prior, seed=setting.seed("tuning"))
    models: dict[str, object] = {kind: pretrained(3, 100, model=kind) for kind in MODELS}
    table = compare({**models, **rivals}, prior, 100, 1000, setting.seed("compare"), queries=32)
    errors = {name: table.score(name, 100) for name in table.names}
    worst = max((errors[kind] for kind in MODELS), key=float)
    return [
        *(
            Criterion(f"worst of 3 / {name}, M = 100", ratio(worst, errors[name]), high=CLEARLY)
            for name in ("LDA", "softmax regression")
        ),
        Criterion(
            "worst of 3 / LDA with shrinkage",
            ratio(worst, errors["LDA, shrunk"]),
            high=1,
            caveat="with Λ diagonal, LDA with shrinkage beats one layer",
        ),
    ]
