"""The recorded experiments, each a list of runs whose rows make its table."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeVar

from gmicl._util import checks
from gmicl.experiments import measures
from gmicl.experiments.beyond import depth, freedom, plane
from gmicl.experiments.language import language
from gmicl.experiments.results import Results, from_text
from gmicl.experiments.stages import Measurement, Training
from gmicl.experiments.standard import DIM, MODELS
from gmicl.experiments.store import Run, key_of
from gmicl.experiments.unlabelled import unlabelled
from gmicl.models.shipped import DATA, ModelName
from gmicl.tasks.shifted import SHIFTS

T = TypeVar("T")

SEEDS = (0, 1, 2)
LENGTHS = [10, 20, 50, 100, 200, 500, 1000]
ENDLESS = 10**15  # a test length at which only the error from training is left
TRAINED = [(3, 100), (3, 200), (3, 50), (3, 20), (2, 100), (5, 100), (10, 100)]  # (c, N)
UNSHIFTED = [("standard", 0.0)]
PAIR: tuple[ModelName, ...] = ("softmax", "sparse")
SHARED_TESTS = ("curves", "depth", "unlabelled")  # these score every seed on the same tasks

_parsed = cache(from_text)  # an explorer asks for its table at every move


def _brief(values: Sequence[T], quick: bool, count: int = 1) -> Sequence[T]:
    """A quick run takes only the first values. More would add time, and try no other code."""
    return values[:count] if quick else values


def _count(quick: bool, model: str = "softmax") -> int:
    """Test prompts for each point. The one-layer models are cheap enough to get more."""
    return 4 if quick else 500 if model == "softmax" else 2000


def _scores(training: Training, tests: list[tuple[str, float]], lengths: list[int]) -> Measurement:
    arguments = {"classes": training.classes, "tests": tests, "lengths": lengths}
    arguments |= {"count": _count(training.quick, training.model), "seed": training.seed}
    return Measurement(measures.scores, arguments, (training,))


def _standard(model: ModelName, seed: int, quick: bool, prior: str = "standard") -> Training:
    return Training(model, 3, 100, prior, seed, quick)


def _theory(classes: int, length: int, lengths: list[int], quick: bool) -> Measurement:
    precision = {"rtol": 0.3, "count": 100} if quick else {"rtol": 0.01, "count": 30_000}
    arguments = {"classes": classes, "length": length, "lengths": lengths}
    return Measurement(measures.at_minimizer, arguments | precision)


def scaling(quick: bool) -> list[Run]:
    """G and the errors of W*, over c, N and M."""
    lengths = [10, 30, 100, 300, 1000, 10_000, 100_000]
    runs: list[Run] = []
    for classes in _brief((2, 3, 5, 10, 20), quick, 2):
        arguments = {"classes": classes, "rtol": 0.3 if quick else 0.01}
        runs.append(Measurement(measures.limit_of_correction, arguments))
        for length in sorted([*lengths, 20, 10**6]):
            runs.append(_theory(classes, length, [*lengths, ENDLESS], quick))
    return runs


def growth(quick: bool) -> list[Run]:
    """The limit of N·G, out to far more classes, in the plane and at the standard d."""
    rtol = 0.5 if quick else 0.02
    return [
        Measurement(measures.growth_of_correction, {"dim": d, "classes": c, "rtol": rtol})
        for c in ((10, 3, 2) if quick else (160, 80, 40, 20, 10, 5, 3, 2))
        for d in (DIM, 2)
    ]


def figure1(quick: bool) -> list[Run]:
    """The one-layer and 3-layer models over M, N and c, with the theory's prediction."""
    sizes = TRAINED[::4] if quick else TRAINED
    runs: list[Run] = [
        _scores(Training(model, classes, length, "standard", seed, quick), UNSHIFTED, LENGTHS)
        for seed in _brief(SEEDS, quick)
        for classes, length in sizes
        for model in PAIR
    ]
    return runs + [_theory(classes, length, LENGTHS, quick) for classes, length in sizes]


def figure2(quick: bool) -> list[Run]:
    """Unequal norms and differing covariances, at test time only and in training too."""
    runs: list[Run] = []
    for seed in _brief(SEEDS, quick):
        for model in PAIR:
            runs.append(_scores(_standard(model, seed, quick), UNSHIFTED, LENGTHS))
            for shift in ("norms", "covariances"):
                for prior in ("standard", shift):
                    training = _standard(model, seed, quick, prior)
                    runs.append(_scores(training, [(shift, 1.0)], LENGTHS))
        arguments = {"classes": 3, "lengths": LENGTHS, "count": _count(quick), "seed": seed}
        runs.append(Measurement(measures.covariance_rules, arguments))
    return runs


def shifts(quick: bool) -> list[Run]:
    """The standard models under each shift, as its strength grows."""
    return [
        _scores(_standard(model, seed, quick), [(shift, s / 4) for s in range(5)], LENGTHS[:5])
        for seed in _brief(SEEDS, quick)
        for model in PAIR
        for shift in SHIFTS
    ]


def curves(quick: bool) -> list[Run]:
    """The excess loss of the three models during training."""
    models: tuple[ModelName, ...] = (*PAIR, "full")
    return [_standard(model, seed, quick) for seed in SEEDS for model in models]


def rules(quick: bool) -> list[Run]:
    """How closely the 3-layer model follows the sparse model, and LDA with Λ known."""
    return [
        Measurement(
            measures.likeness,
            {"classes": 3, "lengths": LENGTHS, "count": _count(quick), "seed": seed},
            tuple(_standard(model, seed, quick) for model in PAIR),
        )
        for seed in SEEDS
    ]


def figure3(quick: bool) -> list[Run]:
    """The three transformers, the baselines and the floor, on the same prompts."""
    lengths = [5, 23] if quick else [5, 10, 15, 20, 23, 26, 30, 40, 60, 100, 200, 500, 1000]
    seeds = _brief(SEEDS, quick, 2)
    return [
        Measurement(
            measures.rivals,
            {"prior": prior, "length": length, "count": 4 if quick else 1000},
            tuple(_standard(model, seed, quick, prior) for model in MODELS for seed in seeds),
            revision=2,
        )
        for prior in ("standard", "rotated")
        for length in reversed(lengths)  # the slowest first, so that workers finish together
    ]


EXPERIMENTS: dict[str, Callable[[bool], list[Run]]] = {
    each.__name__: each
    for each in (
        scaling,
        growth,
        figure1,
        figure2,
        shifts,
        curves,
        rules,
        figure3,
        depth,
        freedom,
        plane,
        unlabelled,
        language,
    )
}


def experiment_key(name: str, quick: bool) -> str:
    """A name that changes whenever any run of the experiment does."""
    return key_of([quick, *(run.settings for run in EXPERIMENTS[name](quick))])


def trainings(runs: Sequence[Run]) -> list[Training]:
    """The models that these runs need, each once."""
    needed = (each for run in runs for each in (run, *run.models) if isinstance(each, Training))
    return list(dict.fromkeys(needed))


def recorded(name: str) -> Results:
    """Read the table that ``gmicl reproduce NAME`` wrote for this version of the package.

    Examples:
        >>> from gmicl.experiments import recorded
        >>> recorded("scaling").curve("G1_max", over="c")[0]
        [2, 3, 5, 10, 20]
    """
    path = DATA / f"{checks.choice('name', name, EXPERIMENTS)}.csv"
    return Results(_parsed(path.read_text("utf-8")).rows, independent=name not in SHARED_TESTS)
