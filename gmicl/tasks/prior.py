"""The distribution of training tasks."""

from functools import partial
from typing import Any, TypeGuard

from jaxtyping import Float
from torch import Tensor

from gmicl._util import checks, streams
from gmicl._util.checks import Array
from gmicl._util.overrides import untouched
from gmicl.covariance import matrix
from gmicl.tasks.mixture import Noise, Tasks, TaskSampler, equal_shares
from gmicl.tasks.prompts import Prompts


class TaskPrior:
    r"""The paper's distribution of training tasks (Assumptions 3.2 and 4.2).

    The first mean is :math:`\mu_1 \sim \mathcal N(0, I)`. Each other one is
    :math:`\mu_k = \Lambda^{1/2} U_k \Lambda^{-1/2} \mu_1` with :math:`U_k` a uniformly random
    orthogonal matrix, so all :math:`\mu_k^\top \Lambda^{-1} \mu_k` are equal. The classes are
    equally likely.

    Args:
        covariance: Λ, as a ``(d, d)`` matrix or ``d`` variances.
        classes: The number of classes, from 2 to 1,000,000.

    Examples:
        >>> from gmicl import TaskPrior
        >>> prior = TaskPrior([0.5, 1, 2, 4], classes=3)
        >>> prior.sample(100).means.shape
        torch.Size([100, 3, 4])
        >>> prior.draw(100, length=20)
        Prompts(count=100, length=20, queries=1, dim=4)
    """

    _settings: tuple[str, ...] = ()  # a subclass's own, for its repr and its record

    def __init__(self, covariance: Array, classes: int) -> None:
        self._noise = Noise.of(matrix(covariance))
        self._classes = checks.classes(classes)
        self._shares = equal_shares(self._classes)

    @property
    def covariance(self) -> Float[Tensor, "d d"]:
        """The covariance Λ, ``(d, d)``."""
        return self._noise.matrix.clone()

    @property
    def classes(self) -> int:
        """The number of classes, ``c``."""
        return self._classes

    @property
    def dim(self) -> int:
        """The dimension, ``d``."""
        return len(self._noise.matrix)

    def __repr__(self) -> str:
        values = {name: getattr(self, name) for name in ("dim", "classes", *self._settings)}
        shown = (f"{name}={value!r}" for name, value in values.items() if value is not None)
        return f"{type(self).__name__}({', '.join(shown)})"

    def sample(self, count: int, seed: int = 0) -> Tasks:
        """Draw ``count`` independent tasks."""
        return self._on_sphere(self._noise, checks.integer("count", count), seed)

    def draw(self, count: int, length: int, queries: int = 1, seed: int = 0) -> Prompts:
        """Draw ``count`` prompts, each from a fresh task."""
        return self.sample(count, seed).prompts(length, queries, seed)

    def _description(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in self._settings}
        return {"covariance": self._noise.matrix.tolist()} | own

    def _task_sampler(self) -> TaskSampler | None:
        if untouched(self, TaskPrior, "draw", "sample"):
            return partial(self._on_sphere, self._noise)
        if untouched(self, TaskPrior, "draw"):
            return lambda count, seed, like: self.sample(count, seed)
        return None

    def _on_sphere(self, noise: Noise, count: int, seed: int, like: Tensor | None = None) -> Tasks:
        """Draw tasks whose means have equal norms under this noise."""
        classes, dim = self.classes, self.dim
        checks.fits(f"count={count:,} with classes={classes:,}", count * classes * dim)
        draws = streams.Stream(seed, "means", like).normal(count, classes, dim)
        first = draws[:, :1]
        radius = noise.whiten(first).norm(dim=-1, keepdim=True)
        # A random rotation of a vector is a uniform point on its sphere: no matrix is needed.
        stretch = radius / draws.norm(dim=-1, keepdim=True).clamp_min(1e-30)
        means = noise.colour(draws).mul_(stretch)
        means[:, :1] = first
        return Tasks._trusted(means, noise, self._shares)


def is_plain(source: object) -> TypeGuard[TaskPrior]:
    """Whether a source draws exactly the paper's tasks."""
    return untouched(source, TaskPrior, "sample", "draw")
