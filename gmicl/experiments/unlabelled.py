"""The experiment on unlabelled examples: stacks of linear layers, beside EM."""

from torch import Tensor

from gmicl.baselines import PosteriorPredictive
from gmicl.estimate import Estimate
from gmicl.experiments.results import Row, row
from gmicl.experiments.stages import Measurement
from gmicl.experiments.standard import DIM
from gmicl.experiments.store import Run
from gmicl.models import LinearTransformer
from gmicl.scoring.comparison import compare
from gmicl.tasks import ShiftedPrior, TaskPrior, Tasks
from gmicl.tasks.prompts import membership
from gmicl.training import train

CLASSES, LABELS, ROUNDS = 3, 15, 30
VARIANCE = 3  # the standard Λ's mean. A stack cannot store a Λ, so this one is isotropic


class ExpectationMaximisation:
    """It knows the noise and the class priors, and takes each mean to be N(0, I)."""

    def predict(self, x: Tensor, y: Tensor, query: Tensor) -> Tensor:
        """Start from the labels. Then give the other points to the classes in shares, and refit."""
        members = known = membership(y, CLASSES).double()
        for _ in range(ROUNDS):
            task = Tasks(members @ x / (members.sum(2, True) + VARIANCE), [VARIANCE] * DIM)
            members = known.where(y[:, None] >= 0, task.posterior(x).mT)
        return task.posterior(query)


def with_unlabelled(extra: int, depths: list[int], seeds: int, steps: int, count: int) -> list[Row]:
    """Train stacks on prompts with ``extra`` unlabelled points on average, and score them."""
    clean, length = TaskPrior([VARIANCE] * DIM, CLASSES), LABELS + extra
    source = ShiftedPrior(clean, "unlabelled", extra / length)
    named: dict[str, object] = {
        "EM": ExpectationMaximisation(),
        "labels only": PosteriorPredictive(clean),
    }
    columns: dict[str, Row] = {name: {"method": name} for name in named}
    for layers in depths:
        for seed in range(seeds):
            named[f"{layers}, {seed}"] = stack = LinearTransformer(DIM, CLASSES, layers, seed)
            columns[f"{layers}, {seed}"] = {"method": "linear", "layers": layers, "seed": seed}
            train(stack, source, length, steps, seed)
    table = compare(named, source, length, count, queries=8)
    best = Estimate.mean_of(clean.draw(5 * count, 1, 8).posterior.amax(-1))  # type: ignore[union-attr]
    rows = [row("accuracy", best, method="truth", unlabelled=extra)]
    for name, where in columns.items():
        for metric in ("accuracy", "excess_loss"):
            score = table.score(name, length, metric)
            gap = table.difference(name, "EM", length, metric)
            rows.append(row(metric, score, unlabelled=extra, **where))
            rows.append(row(f"{metric}_less_em", gap, unlabelled=extra, **where))
    return rows


def unlabelled(quick: bool) -> list[Run]:
    """One to eight linear layers and EM, as unlabelled points join fifteen labelled ones."""
    full = {"depths": [1, 2, 4, 8], "seeds": 3, "steps": 800, "count": 4000}
    sizes = {"depths": [1, 8], "seeds": 1, "steps": 8, "count": 4} if quick else full
    extras = (100,) if quick else (1000, 300, 100, 30, 0)
    return [Measurement(with_unlabelled, {"extra": extra} | sizes) for extra in extras]
