"""Checks of the training theorems and of their lemmas."""

import math
from functools import lru_cache, partial

import torch
from torch import Tensor

from gmicl import theory
from gmicl.claims.findings import Criterion, exact, ratio
from gmicl.claims.setting import LONG, Setting
from gmicl.estimate import Estimate
from gmicl.experiments import recorded
from gmicl.models import SparseTransformer
from gmicl.tasks import TaskPrior
from gmicl.training import train

SHORT = 20  # the prompt length of the descent checks; κ grows with it
CLASSES, MANY = (2, 3, 5, 10), (40, 80, 160)


@lru_cache  # the theorem and its corollary share one run
class Descent:
    """Full-batch descent at d = 2, where the envelope falls in a few thousand steps."""

    def __init__(self, setting: Setting, classes: int) -> None:
        prompts = TaskPrior([1, 2], classes).draw(500, SHORT, seed=setting.seed("descent"))
        risk = theory.Risk(prompts, classes, targets="soft")
        self.goal, step = risk.minimizer(), 1 / risk.trace_bound().value
        alpha, _ = risk.curvature(self.goal, float(self.goal.norm()))
        self.kappa = 1 / (step * alpha)
        model = SparseTransformer(2, classes).double()
        self._train = partial(train, model, prompts, optimizer="gd", lr=step, targets="soft")
        self._distances: list[float] = []

    def distances(self, steps: int) -> Tensor:
        """The distance to the sample's minimiser after each step; infinite if the run diverges."""
        if steps > len(self._distances):  # it goes on from where the last check stopped
            try:
                path = self._train(steps=steps - len(self._distances)).weights
            except RuntimeError:
                return torch.full((steps,), math.inf)
            assert path is not None
            self._distances += (path[1:] - self.goal).norm(dim=(1, 2)).tolist()
        return torch.tensor(self._distances[:steps], dtype=torch.float64)


def descent(setting: Setting, classes: int) -> list[Criterion]:
    """Theorems 3.3 and 4.3, part 1."""
    run = Descent(setting, classes)
    steps = math.ceil(run.kappa * math.log(100))
    envelope = run.goal.square().sum() * (-torch.arange(1, steps + 1).double() / run.kappa).exp()
    worst = float((run.distances(steps).square() / envelope).max())
    risk = setting.sample(classes, 100)
    steepest = exact(risk.curvature(torch.zeros(setting.dim, setting.dim))[1])
    return [
        Criterion("worst squared distance / envelope, d = 2", exact(worst), high=1),
        Criterion(
            "l / largest curvature at W = 0",
            ratio(risk.trace_bound(), steepest),
            high=10,
            caveat="the proof's step size is far smaller than it needs to be",
        ),
    ]


def stopping_time(setting: Setting) -> list[Criterion]:
    """Corollary 3.4."""
    run = Descent(setting, 2)
    steps = max(1, math.ceil(2 * run.kappa * math.log(SHORT * run.goal.norm())))
    left = SHORT * float(run.distances(steps)[-1])
    return [Criterion("N × distance after T steps, d = 2", exact(left), high=1)]


def correction_in_length(setting: Setting, classes: int) -> list[Criterion]:
    """Theorem 3.3, part 2."""

    def slope(lengths: tuple[int, int]) -> Estimate[float]:
        return theory.power(lengths, [setting.correction(classes, n) for n in lengths])

    return [
        Criterion("power of N in ‖G‖max, N = 10⁴ to 10⁶", slope(LONG), -1.1, -0.9),
        Criterion(
            "the same, N = 10 to 20", slope((10, 20)), high=-0.9, caveat="the rate in N starts late"
        ),
    ]


def correction_in_both(setting: Setting) -> list[Criterion]:
    """Theorem 4.3, part 2. The rate in c is tested at d = 2, where it sets in within reach."""
    few = theory.power(CLASSES, [setting.correction(classes, LONG[1]) for classes in CLASSES])
    growth = recorded("growth")  # of N‖G‖max in the limit, since many classes are slow
    many = theory.power(MANY, [growth.estimate("G1_max", d=2, c=classes) for classes in MANY])
    return [
        *correction_in_length(setting, setting.classes),
        Criterion("power of c in ‖G‖max, c = 40 to 160, recorded at d = 2", many, high=1.1),
        Criterion("power of c in ‖G‖max, c = 2 to 10", few, low=0.5),
        Criterion(
            "the same, against the theorem's", few, high=1, caveat="the rate in c starts late"
        ),
    ]


def _ranges(setting: Setting, classes: int) -> tuple[theory.Risk, list[tuple[float, float]]]:
    risk, ideal = setting.sample(classes, 100), theory.limit_weight(setting.prior(classes))
    return risk, [risk.curvature(scale * ideal) for scale in (0, 0.25, 1)]


def convexity(setting: Setting, classes: int) -> list[Criterion]:
    """Lemmas D.2 and F.3. Rounding alone would give about 1e-16."""
    least = min(low / high for low, high in _ranges(setting, classes)[1])
    return [Criterion("least / greatest curvature, worst of three W", exact(least), low=1e-9)]


def smoothness(setting: Setting, classes: int) -> list[Criterion]:
    """Lemmas D.5 and F.6."""
    risk, ranges = _ranges(setting, classes)
    share = ratio(exact(max(high for _, high in ranges)), risk.trace_bound())
    return [Criterion("greatest curvature / l, worst of three W", share, high=1)]


def limiting_loss(setting: Setting, classes: int) -> list[Criterion]:
    """Lemmas D.3 and F.4. L − L̃ falls as 1/N, though the paper uses only 1/√N in F.4."""
    ideal = theory.limit_weight(setting.prior(classes))
    limit = setting.sample(classes, math.inf)
    gaps = [
        Estimate.mean_of(setting.sample(classes, length).losses(ideal) - limit.losses(ideal))
        for length in LONG
    ]
    falls = theory.power(LONG, gaps) if min(gap.value for gap in gaps) > 0 else exact(math.nan)
    pull = exact(float(limit.gradient(ideal).value.abs().max()))
    return [
        Criterion("power of N in the loss less its limit, at cΛ⁻¹", falls, high=-0.9),
        Criterion("largest entry of the limit's gradient there", pull, high=1e-10),
    ]
