"""The best that any learner can do, when it knows where the tasks come from."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import pad

from gmicl._util import checks
from gmicl._util.overrides import untouched
from gmicl.baselines._sphere import RADII, STRETCH, log_evidence
from gmicl.baselines.base import Baseline
from gmicl.tasks import TaskPrior, Tasks, WishartPrior
from gmicl.tasks.mixture import Noise
from gmicl.tasks.prior import is_plain
from gmicl.tasks.prompts import membership

IMPOSSIBLE = -1e200
BLOCK = 512  # tasks of a pool at a time, so that many prompts share each pass through its memory


class PosteriorPredictive(Baseline):
    r"""The probability of each class given the prompt, when tasks come from ``prior``.

    On that prior nothing has a lower expected log loss, so this is the Bayes-optimal predictor.
    It is not the best for the inference error, nor on any other source. It leaves out unlabelled
    examples, so it is no bound for a predictor that uses them.

    Under the paper's prior the means are integrated out by quadrature, to about 1e-4 in
    probability. Under a :class:`WishartPrior` each class has a Student density, in closed form.
    Every prompt has a posterior, so short prompts and missing classes need no special rule.

    Args:
        prior: A :class:`TaskPrior` or a :class:`WishartPrior`, whose settings are taken as known.
            Or :class:`Tasks`, as a finite pool: the result is then the best predictor that has
            memorised those tasks, and expects no others.
        seed: Has no effect, since nothing is drawn.
        draws: Has no effect either.

    Examples:
        >>> from gmicl import PosteriorPredictive, TaskPrior
        >>> floor = PosteriorPredictive(TaskPrior([1.0], classes=2))
        >>> floor.predict([[[-1.0], [1.0]]], [[0, 1]], [[[0.5]]]).round(decimals=2)
        tensor([[[0.4200, 0.5800]]], dtype=torch.float64)
    """

    def __init__(self, prior: TaskPrior | Tasks, seed: int = 0, *, draws: int = 256) -> None:
        floor = floor_of(prior)
        if floor is None:
            raise TypeError(
                f"no Bayes-optimal predictor is known for this {type(prior).__name__}: prior must "
                "be the paper's TaskPrior, a WishartPrior, or Tasks whose labels are not flipped. "
                "To use this as a baseline on another source, pass the prior that it should assume"
            )
        super().__init__(prior.classes)
        checks.integer("seed", seed, 0), checks.integer("draws", draws)
        self.dim, self._floor = prior.dim, floor
        self._pool = min(len(prior), BLOCK) if isinstance(prior, Tasks) else 0

    def __repr__(self) -> str:
        return f"PosteriorPredictive(dim={self.dim}, classes={self.classes})"

    def _floats(self, length: int, dim: int, queries: int) -> int:
        pool = queries * max(self._pool * self.classes, dim * dim) if self._pool else 0
        return max(pool, max(length, dim, queries * self.classes) * max(dim, self.classes))

    def _predict(self, x: Tensor, y: Tensor, query: Tensor) -> Tensor:
        probs = self._floor(x, y, query).softmax(-1)
        if probs.isnan().any():
            if self._pool:
                raise ValueError("no task of the pool could have given these examples")
            raise ValueError(
                "the points lie too many standard deviations from the origin for float64 to "
                "resolve the posterior; check the scale of the covariance"
            )
        return probs

    _guess = _predict  # the query alone may say something of its class


def floor_of(source: object) -> Callable[[Tensor, Tensor, Tensor], Tensor] | None:
    """A source's floor, as logits, unless it has none or a user's code may change its tasks."""
    if is_plain(source):
        return partial(on_sphere, source)
    if isinstance(source, WishartPrior) and untouched(source, WishartPrior, "sample", "draw"):
        return partial(conjugate, source)
    if isinstance(source, Tasks) and untouched(source, Tasks, "prompts", "draw", "posterior"):
        flips = source._shows is not None and not source._shows[0, 0]
        return None if flips else Memorised(source)
    return None


def on_sphere(prior: TaskPrior, x: Tensor, y: Tensor, query: Tensor) -> Tensor:
    """The paper's prior. With the noise whitened, all its means lie on one sphere."""
    variances, axes = torch.linalg.eigh(prior.covariance)
    whiten = axes / variances.sqrt()
    sums = (membership(y, prior.classes).double() @ x @ whiten)[:, None]  # (B, 1, c, d)
    joined = sums + (query @ whiten)[:, :, None]  # (B, Q, c, d)
    # One row for each query and each class that it might join.
    own = torch.eye(prior.classes, dtype=torch.bool)
    first = joined[:, :, :1].where(own[:, :1], sums[:, :, :1])  # (B, Q, c, d)
    sizes = joined.norm(dim=3)[:, :, None].where(own, sums.norm(dim=3)[:, :, None])[..., 1:]
    rows = max(1, 2**18 // (RADII * max(prior.dim, prior.classes, STRETCH)))
    parts = zip(first.flatten(0, 2).split(rows), sizes.flatten(0, 2).split(rows), strict=True)
    logs = [log_evidence(variances, *part, x.shape[1] + 1) for part in parts]
    return torch.cat(logs).view(joined.shape[:3])


def conjugate(prior: WishartPrior, x: Tensor, y: Tensor, query: Tensor) -> Tensor:
    """The Wishart prior, under which each class has a Student density."""
    members = membership(y, prior.classes).double()
    counts = members.sum(2)
    weight = counts + 1 / prior.spread
    means, certainty = members @ x / weight[..., None], weight / (weight + 1)
    # Σxxᵀ − Σ_k s_k s_kᵀ/κ_k, as a sum of squares, which cannot cancel.
    rows = torch.cat([x - members.mT @ means, means / prior.spread**0.5], 1)
    try:
        scatter = Noise.of(prior.freedom * prior.covariance + rows.mT @ rows)
    except torch.linalg.LinAlgError:  # type: ignore[attr-defined]
        return torch.full((*query.shape[:2], prior.classes), torch.nan)
    gaps = scatter.whiten(query)[:, :, None] - scatter.whiten(means)[:, None]  # (B, Q, c, d)
    tails = (certainty[:, None] * gaps.square().sum(3)).log1p()
    offsets = prior.dim / 2 * certainty.log()
    if prior.concentration is not None:
        offsets += (prior.concentration + counts).log()
    logits: Tensor = offsets[:, None] - (prior.freedom + x.shape[1] + 1) / 2 * tails
    return logits


class Memorised:
    """A finite pool, whose tasks are weighed by the likelihood of the examples and the query."""

    def __init__(self, pool: Tasks) -> None:
        self.centre = pool.means.mean((0, 1))  # far from the origin, the terms below would cancel
        means, self.precision = pool.means - self.centre, pool._noise.inverse
        slopes = means @ self.precision  # (K, c, d)
        offsets = self.precision.logdet().reshape(-1, 1) / 2 - (slopes * means).sum(2) / 2
        # A share of zero gets a finite logarithm, since a count of zero multiplies it.
        offsets += pool.class_probs.log().clamp_min(IMPOSSIBLE)
        self.lines = torch.cat([slopes, offsets[..., None]], 2)  # (K, c, d + 1)

    def __call__(self, x: Tensor, y: Tensor, query: Tensor) -> Tensor:
        x, query = x - self.centre, query - self.centre
        sums = membership(y, self.lines.shape[1]).double() @ pad(x, (0, 1), value=1)
        asked, total = pad(query, (0, 1), value=1), torch.tensor(-torch.inf)
        if own := self.precision.ndim == 3:  # else this term is the same for every task
            squares = ((x.mT @ x)[:, None] + query[..., None] * query[:, :, None]).flatten(2) / 2
        for at in range(0, len(self.lines), BLOCK):
            lines = self.lines[at : at + BLOCK]
            weights = (sums.flatten(1) @ lines.flatten(1).T)[:, None]  # (B, 1, K)
            if own:
                weights = weights - squares @ self.precision[at : at + BLOCK].flatten(1).T
            joint = torch.einsum("bqd,kcd->bqck", asked, lines) + weights[:, :, None]
            total = total.logaddexp(joint.logsumexp(3))
        return total.where(total > IMPOSSIBLE / 2, -torch.inf)
