"""The training loss as a function of W, with its derivatives and curvature."""

import copy
import math
from collections.abc import Iterator
from typing import Self

import torch
from jaxtyping import Float
from torch import Tensor

from gmicl._util import checks, streams
from gmicl._util.checks import Array
from gmicl._util.progress import progress
from gmicl.estimate import Estimate, RunningMean
from gmicl.models.sparse import sparse_logits
from gmicl.tasks.prior import TaskPrior
from gmicl.tasks.prompts import Prompts, check_classes
from gmicl.tasks.summaries import CLASS_SUMS, Targets
from gmicl.theory._softmax import cross_entropy, newton, spread

BATCHES = 32
MOST_DIM = 100  # for the Hessian, whose eigenvalues cost d⁶


class Risk:
    r"""The sparse transformer's mean cross-entropy on a fixed sample, as a function of :math:`W`.

    Values are exact for the sample. Their standard errors say how far they may be from those of
    the expected loss :math:`L`. The sample is not weighted, so it may lack the rare mistakes that
    decide :math:`W^*`. The methods that need the Hessian are limited to d = 100.

    Args:
        prompts: The sample.
        classes: The number of classes.
        targets: ``"sampled"`` gives the paper's empirical risk, and ``"soft"`` uses the true
            posterior. :func:`gmicl.train` minimises the same function on the same prompts.

    Examples:
        >>> from gmicl import TaskPrior
        >>> from gmicl.theory import Risk
        >>> risk = Risk(TaskPrior([1, 4], 2).draw(1000, length=50), classes=2)
        >>> best = risk.minimizer()
        >>> bool(risk.gradient(best).value.abs().max() < 1e-10)
        True
        >>> alpha, top = risk.curvature(best)
        >>> 0 < alpha < top < risk.trace_bound().value
        True
    """

    def __init__(self, prompts: Prompts, classes: int, *, targets: Targets = "sampled") -> None:
        if not isinstance(prompts, Prompts):
            raise TypeError(f"prompts must be Prompts, got {type(prompts).__name__}")
        classes = checks.integer("classes", classes, 2)
        check_classes(prompts, classes)
        batch = CLASS_SUMS.of(prompts, classes).map(lambda part: part.detach().cpu().double())
        (self._sums,), self._query = batch.summary, batch.query
        self._target = batch.target(targets, classes)

    @classmethod
    def sample(cls, prior: TaskPrior, length: float, count: int = 20_000, seed: int = 0) -> Self:
        r"""Stand in for the expected loss :math:`L`, with ``count`` tasks and soft targets.

        ``length=math.inf`` gives the limit :math:`\tilde L`. One seed gives the same tasks and
        queries at every length, so :meth:`losses` can be compared task by task.
        """
        if not isinstance(prior, TaskPrior):
            raise TypeError(f"prior must be a TaskPrior, got {type(prior).__name__}")
        seed = streams.subseed(seed, "risk")
        tasks = prior.sample(count, seed)
        endless = length == math.inf
        batch = CLASS_SUMS.draw_from(
            tasks, 1 if endless else checks.integer("length", length), 1, seed
        )
        risk = cls.__new__(cls)
        risk._sums = tasks._endless_sums() if endless else batch.summary[0]
        risk._query, risk._target = batch.query, batch.target("soft", prior.classes)
        return risk

    def losses(self, weight: Array) -> Float[Tensor, " B"]:
        """The loss on each task, ``(B,)``."""
        return cross_entropy(self._logits(self._weight(weight)), self._target).mean(1)

    def loss(self, weight: Array) -> Estimate[float]:
        """The mean loss."""
        return Estimate.mean_of(self.losses(weight))

    def gradient(self, weight: Array) -> Estimate[Tensor]:
        """The gradient, ``(d, d)``."""
        residual = self._logits(self._weight(weight)).softmax(-1) - self._target
        mean = RunningMean()
        for rows in self._chunks():
            pull = (residual[rows] @ self._sums[rows]).mT @ self._query[rows]
            mean.add(pull / self._query.shape[1])
        return mean.tensor()

    def hessian(self, weight: Array) -> Estimate[Tensor]:
        """The Hessian in ``weight.flatten()``, ``(d², d²)``.

        Its standard errors come from splitting the tasks into 32 batches.
        """
        weight = self._weight(weight)
        count = len(self._sums)
        mean, total = RunningMean(), torch.zeros((), dtype=torch.float64)
        with progress("Hessian", "task") as report:
            for batch in torch.arange(count).tensor_split(min(BATCHES, count)):
                report(int(batch[0]), count)
                part = self._hessian(weight, int(batch[0]), int(batch[-1]) + 1)
                mean.add(part[None])
                total = total + part * len(batch) / count
        return Estimate(total, mean.tensor().stderr)

    def trace_bound(self) -> Estimate[float]:
        r"""The proof's bound :math:`l` on the curvature anywhere (Lemmas D.5 and F.6).

        .. math:: l = c^{-2} \sum_{k<j} \mathbb E \, \|P_k - P_j\|^2 \|q\|^2

        where :math:`P_k` is :math:`c/N` times the sum of the examples of class :math:`k`.
        """
        centred = self._sums - self._sums.mean(1, keepdim=True)
        pairs = self._sums.shape[1] * centred.square().sum((1, 2))
        return Estimate.mean_of(pairs[:, None] * self._query.square().sum(-1))

    def curvature(self, weight: Array, radius: float = 0.0) -> tuple[float, float]:
        r"""The sample's smallest and largest curvature within ``radius`` of ``weight``.

        With no radius these are the extreme eigenvalues of the Hessian. Over a ball, in the
        Frobenius norm, they come from a local search that starts at the centre and at both ends
        of the line to zero. The true range can only be wider, so an envelope built on this
        :math:`\alpha` is at least as demanding as the theorem's.
        """
        centre = self._weight(weight)
        radius = checks.number("radius", radius, 0)
        if radius == 0:
            values = torch.linalg.eigvalsh(self._hessian(centre))
            return float(values[0]), float(values[-1])
        size = float(centre.norm())
        outward = centre / size if size else torch.eye(len(centre)).double() / len(centre) ** 0.5
        near, far = centre - min(radius, size) * outward, centre + radius * outward
        low = min(self._extreme(start, centre, radius, -1) for start in (centre, far))
        return low, max(self._extreme(start, centre, radius, +1) for start in (centre, near))

    def minimizer(self) -> Float[Tensor, "d d"]:
        """The sample's own minimiser, to working precision, by Newton's method.

        Raises:
            RuntimeError: If there is no single one, because the sample is separable or too small.
        """
        dim = self._query.shape[-1]
        no_minimiser = RuntimeError(
            "this sample's risk has no single minimiser: its labels are separable, or it leaves "
            "some direction of W free. Use more tasks, or targets='soft'"
        )
        # The Hessian's condition number is about the square of Λ's, so both sides are whitened.
        maps = []
        for vectors in (self._sums - self._sums.mean(1, keepdim=True), self._query):
            _, sizes, axes = torch.linalg.svd(vectors.flatten(0, 1), full_matrices=False)
            if len(sizes) < dim or sizes[-1] <= 1e-12 * sizes[0]:
                raise no_minimiser
            maps.append(axes.T / sizes)
        white, (left, right) = copy.copy(self), maps
        white._sums, white._query = self._sums @ left, self._query @ right

        def terms(point: Tensor) -> tuple[float, Tensor, Tensor]:
            weight = point.view(dim, dim)
            logits = white._logits(weight)
            # One W that gets every label right proves it: scaling W up would gain for ever.
            if (white._target[logits == logits.amax(-1, keepdim=True)] == 1).all():
                raise no_minimiser
            gradient = white._pull_back(logits.softmax(-1) - white._target).flatten()
            return float(white.losses(weight).mean()), gradient, white._hessian(weight)

        point = newton(terms, torch.zeros(dim * dim, dtype=torch.float64), rtol=1e-8)
        if point is not None:
            low, high = white.curvature(point.view(dim, dim))
            if low > 1e-13 * high:
                best: Tensor = left @ point.view(dim, dim) @ right.T
                return best
        raise no_minimiser

    def _weight(self, weight: Array) -> Tensor:
        return checks.square("weight", weight, self._query.shape[-1]).cpu().double()

    def _logits(self, weight: Tensor) -> Tensor:
        return sparse_logits(self._sums, weight, self._query)

    def _chunks(self, start: int = 0, stop: int | None = None) -> Iterator[slice]:
        count, queries, dim = self._query.shape
        stop = count if stop is None else stop
        size = max(1, 2**20 // (queries * dim * max(dim, self._sums.shape[1])))
        return (slice(at, min(at + size, stop)) for at in range(start, stop, size))

    def _hessian(self, weight: Tensor, start: int = 0, stop: int | None = None) -> Tensor:
        """The mean of A ⊗ qqᵀ, with A the covariance of the class sums under the prediction."""
        dim = len(weight)
        if dim > MOST_DIM:
            raise ValueError(
                f"the Hessian has d⁴ entries, and at d = {dim} would take hours; the limit is "
                f"d = {MOST_DIM}. The loss, the gradient and trace_bound work at any size"
            )
        checks.fits(f"the Hessian for dim={dim}", dim**4)
        i, j = torch.triu_indices(dim, dim)  # both factors are symmetric, so half of each will do
        total, seen = weight.new_zeros(len(i), len(i)), 0
        chunks = list(self._chunks(start, stop))
        with progress("Hessian", "chunk") as report:
            for done, rows in enumerate(chunks):
                report(done, len(chunks))
                sums, query = self._sums[rows], self._query[rows]
                probs = sparse_logits(sums, weight.detach(), query).softmax(-1)
                root = spread(probs, sums[:, None]).flatten(0, 1)
                covariances = (root.mT @ root).flatten(1)[:, i * dim + j]
                points = query.flatten(0, 1).T.contiguous()
                total.addmm_(covariances.T, (points[i] * points[j]).T)
                seen += len(root)
        place = torch.empty(dim, dim, dtype=torch.long)
        place[i, j] = place[j, i] = torch.arange(len(i))
        return total[place[:, None, :, None], place[:, None]].view(dim**2, dim**2) / seen

    def _extreme(self, point: Tensor, centre: Tensor, radius: float, sign: int) -> float:
        """Push one extreme eigenvalue further out, by projected gradient steps."""
        end, best, step = (-1 if sign > 0 else 0), -sign * math.inf, radius / 2
        trial, slope = point.detach(), torch.zeros_like(point)
        for _ in range(24):
            values, vectors = torch.linalg.eigh(self._hessian(trial))
            if sign * float(values[end]) > sign * best:
                best, point = float(values[end]), trial
                slope = sign * self._curvature_slope(point, vectors[:, end].view_as(point))
            else:
                step /= 2
            if step < radius / 200 or not slope.any():
                break
            offset = point + step * slope / slope.norm() - centre.detach()
            trial = centre.detach() + offset * min(1.0, radius / float(offset.norm() + 1e-300))
        return best

    def _curvature_slope(self, weight: Tensor, direction: Tensor) -> Tensor:
        """The gradient in W of the curvature along a fixed direction."""
        probs, change = self._logits(weight).softmax(-1), self._logits(direction)
        squares = (change - (probs * change).sum(-1, keepdim=True)).square()
        return self._pull_back(probs * (squares - (probs * squares).sum(-1, keepdim=True)))

    def _pull_back(self, slope: Float[Tensor, "B Q c"]) -> Float[Tensor, "d d"]:
        """Turn each query's gradient in its logits into the mean gradient in W."""
        query = self._query.flatten(0, 1)
        return (slope @ self._sums).flatten(0, 1).T @ query / len(query)
