"""Fixed Gaussian mixtures: their true posterior, and prompts drawn from them."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from gmicl._util import checks, streams
from gmicl._util.checks import Array
from gmicl._util.overrides import untouched
from gmicl.covariance import checked
from gmicl.tasks.prompts import Prompts

# Draws ``count`` tasks from ``seed``. It may give them the device and width of a tensor ``like``.
TaskSampler: TypeAlias = Callable[[int, int, Tensor | None], "Tasks"]


@dataclass(frozen=True, eq=False)
class Noise:
    """A checked covariance LLᵀ, factored once. Points are rows."""

    matrix: Tensor
    root: Tensor
    inverse_root: Tensor
    diagonal: bool = False  # which saves the matrix products

    @classmethod
    def of(cls, matrix: Tensor) -> "Noise":
        root = torch.linalg.cholesky(matrix)
        eye = torch.eye(matrix.shape[-1], dtype=matrix.dtype)
        diagonal = matrix.ndim == 2 and matrix.equal(matrix * eye)
        return cls(matrix, root, torch.linalg.solve_triangular(root, eye, upper=False), diagonal)

    @property
    def inverse(self) -> Tensor:
        return self.inverse_root.mT @ self.inverse_root

    def colour(self, white: Tensor) -> Tensor:
        root = self.root.to(white)
        return white * root.diag() if self.diagonal else white @ root.mT

    def whiten(self, points: Tensor) -> Tensor:
        inverse = self.inverse_root.to(points)
        return points * inverse.diag() if self.diagonal else points @ inverse.mT


class Tasks:
    r"""A batch of ``B`` Gaussian mixtures, each with ``c`` classes in ``d`` dimensions.

    A label is drawn with the probabilities :math:`\pi_k`, and then
    :math:`x \mid y = k \sim \mathcal N(\mu_k, \Lambda)`. Nothing here requires the paper's
    assumptions, so this is also how to break them.

    Args:
        means: ``(c, d)`` for one task, or ``(B, c, d)``.
        covariance: ``d`` variances, a ``(d, d)`` matrix, or ``(B, d, d)`` for one a task.
        class_probs: The class priors, ``(c,)`` or ``(B, c)``. Equal by default.

    Examples:
        >>> from gmicl import Tasks
        >>> tasks = Tasks([[-1, 0], [1, 0]], covariance=[1, 4])
        >>> tasks.prompts(length=10, queries=3)
        Prompts(count=1, length=10, queries=3, dim=2)
        >>> tasks.posterior([[0, 5]]).tolist()
        [[[0.5, 0.5]]]
    """

    # If labels can be missing or wrong: each class's chances to show -1, 0, 1, …, ``(c, c + 1)``.
    _shows: Tensor | None = None

    def __init__(self, means: Array, covariance: Array, class_probs: Array | None = None) -> None:
        means = checks.doubles("means", means)
        if means.ndim not in (2, 3) or means.numel() == 0:
            raise ValueError(f"means must have shape (c, d) or (B, c, d), got {tuple(means.shape)}")
        classes, dim = means.shape[-2:]
        if classes < 2:
            raise ValueError(f"means must hold at least two classes, got {classes}")
        matrix = checked(covariance, batched=True)
        if matrix.shape[-1] != dim:
            raise ValueError(f"covariance has {matrix.shape[-1]} dimensions, but means has {dim}")
        shares = equal_shares(classes)
        if class_probs is not None:
            shares = checks.probabilities("class_probs", class_probs)
            if shares.ndim > 2 or shares.shape[-1] != classes:
                raise ValueError(
                    f"class_probs must have shape ({classes},) or (B, {classes}) to match means, "
                    f"got {tuple(shares.shape)}"
                )
        parts = {"means": (means, 3), "covariance": (matrix, 3), "class_probs": (shares, 2)}
        counts = {name: len(part) for name, (part, ndim) in parts.items() if part.ndim == ndim}
        if len(set(counts.values())) > 1:
            found = ", ".join(f"{name} has {count}" for name, count in counts.items())
            raise ValueError(f"the numbers of tasks disagree: {found}")
        self._means = means.expand(max(counts.values(), default=1), classes, dim)
        self._noise, self._shares = Noise.of(matrix), shares

    @staticmethod
    def on_ellipse(covariance: Array, degrees: Array, *, radius: float = 1.0) -> "Tasks":
        r"""Build one task in the plane whose means have equal norms, as the paper assumes.

        Mean :math:`k` is ``radius`` times :math:`\Lambda^{1/2} (\cos \theta_k, \sin \theta_k)`,
        with ``degrees`` for the angles.

        Examples:
            >>> from gmicl import Tasks
            >>> Tasks.on_ellipse([4, 1], degrees=[0, 90]).means.round().tolist()
            [[[2.0, 0.0], [0.0, 1.0]]]
        """
        matrix, angles = checked(covariance, batched=False), checks.doubles("degrees", degrees)
        if len(matrix) != 2 or angles.ndim != 1:
            raise ValueError("on_ellipse needs a 2 × 2 covariance and one angle for each class")
        variances, axes = torch.linalg.eigh(matrix)
        circle = torch.stack([angles.deg2rad().cos(), angles.deg2rad().sin()], 1)
        root = axes * variances.sqrt() @ axes.T
        return Tasks(checks.positive("radius", radius) * circle @ root, matrix)

    @classmethod
    def _trusted(cls, means: Tensor, noise: Noise, shares: Tensor) -> "Tasks":
        """Build from parts that are already checked, as each training step does."""
        tasks = cls.__new__(cls)
        tasks._means, tasks._noise, tasks._shares = means, noise, shares
        return tasks

    @property
    def means(self) -> Float[Tensor, "B c d"]:
        """The class means, ``(B, c, d)``."""
        return self._means

    @property
    def covariance(self) -> Tensor:
        """The covariance, ``(d, d)`` or ``(B, d, d)``."""
        return self._noise.matrix.clone()

    @property
    def class_probs(self) -> Tensor:
        """The class priors, ``(c,)`` or ``(B, c)``."""
        return self._shares.clone()

    @property
    def classes(self) -> int:
        """The number of classes, ``c``."""
        return self._means.shape[1]

    @property
    def dim(self) -> int:
        """The dimension, ``d``."""
        return self._means.shape[2]

    def __len__(self) -> int:
        return len(self._means)

    def __repr__(self) -> str:
        return f"Tasks(count={len(self)}, classes={self.classes}, dim={self.dim})"

    def posterior(self, query: Array) -> Float[Tensor, "B Q c"]:
        r"""The true class probabilities at ``query``, which is ``(B, Q, d)`` or ``(Q, d)``.

        .. math:: \Pr(y = k \mid q) = \operatorname{softmax}_k\bigl(\mu_k^\top \Lambda^{-1} q
            - \tfrac12 \mu_k^\top \Lambda^{-1} \mu_k + \log \pi_k\bigr)
        """
        return self._posterior(check_queries(self, query))

    def prompts(self, length: int, queries: int = 1, seed: int = 0) -> Prompts:
        """Draw one prompt from each task, with ``length`` examples and ``queries`` queries."""
        length, queries = checks.integer("length", length), checks.integer("queries", queries)
        self._check_room(length, queries)
        stream = streams.Stream(seed, "prompts")
        query, query_label = self._points(queries, stream)
        x, y = self._points(length, stream)
        return Prompts(x, self._shown(y, stream), query, query_label, self.posterior(query))

    def draw(self, count: int, length: int, queries: int = 1, seed: int = 0) -> Prompts:
        """Draw ``count`` prompts, each from one of these tasks picked at random."""
        return self._pick(count, seed).prompts(length, queries, seed)

    @property
    def _own_covariances(self) -> bool:
        return self._noise.matrix.ndim == 3

    def _task_sampler(self) -> TaskSampler | None:
        if untouched(self, Tasks, "draw", "prompts", "posterior"):
            return lambda count, seed, like: self._pick(count, seed)
        return None

    def _description(self) -> dict[str, Any]:
        shows = {} if self._shows is None else {"shows": self._shows.tolist()}
        return {"count": len(self)} | shows

    def _check_room(self, length: int, queries: int) -> None:
        sizes = f"length={length:,} and queries={queries:,}" if length else f"queries={queries:,}"
        size = len(self) * (length + queries) * (self.dim + self.classes)
        checks.fits(f"drawing {len(self):,} prompts with {sizes}", size)

    def _pick(self, count: int, seed: int) -> "Tasks":
        count = checks.integer("count", count)
        checks.fits(f"count={count:,}", count * self.classes * self.dim)
        rows = streams.stream(seed, "pick").integers(len(self), size=count)
        taken = copy.copy(self)  # so that a subclass keeps its methods and attributes
        taken._means = self._means[rows]
        if self._own_covariances:
            noise = self._noise
            taken._noise = Noise(noise.matrix[rows], noise.root[rows], noise.inverse_root[rows])
        if self._shares.ndim == 2:
            taken._shares = self._shares[rows]
        return taken

    def _points(self, count: int, stream: streams.Stream) -> tuple[Tensor, Tensor]:
        """Draw ``count`` points from each task, with their labels."""
        y = stream.labels(self._shares, len(self), count)
        x = self._noise.colour(stream.normal(len(self), count, self.dim))
        return x.add_(of_class(self._means.to(x), y)), y

    def _shown(self, y: Tensor, stream: streams.Stream) -> Tensor:
        """The labels that examples of the classes ``y`` show."""
        if self._shows is None:
            return y
        return stream.labels(self._shows[y.cpu()], *y.shape, 1)[..., 0] - 1

    def _groups(self) -> tuple[Tensor, Float[Tensor, "B G d"], Int[Tensor, " G"]]:
        """The chance, mean and label of each group: the examples that share a class and a label."""
        if self._shows is None:
            return self._shares, self._means, torch.arange(self.classes)
        own, column = self._shows.nonzero().T
        checks.fits(f"flips among {self.classes:,} classes", len(self) * len(own) * self.dim)
        return self._shares[..., own] * self._shows[own, column], self._means[:, own], column - 1

    def _endless_sums(self) -> Float[Tensor, "B c d"]:
        """Each label's sum over the prompt's length, as that grows without end."""
        sums = self._shares[..., None] * self._means
        return sums if self._shows is None else self._shows[:, 1:].T @ sums

    def _posterior(self, query: Tensor) -> Float[Tensor, "B Q c"]:
        means, log_shares = self._noise.whiten(self._means).to(query), self._shares.log().to(query)
        query = self._noise.whiten(query)
        # The squares of far points cancel badly, so the origin moves to the means.
        origin = (means[:, :1] + means[:, -1:]) / 2
        gaps = means - origin
        offsets: Tensor = log_shares - gaps.norm(dim=-1) ** 2 / 2
        logits = (query - origin) @ gaps.mT + offsets[:, None]
        # If those lie far apart too, it moves to each query's own. A GPU does not wait to see.
        if logits.is_cpu and logits.max() > 1e4:
            origin = means.gather(1, logits.argmax(-1, keepdim=True).expand_as(query))
            for k, mean in enumerate(means.split(1, 1)):
                gap = mean - origin
                logits[..., k] = ((query - origin - gap / 2) * gap).sum(-1)
            logits += log_shares[..., None, :]
        # A softmax along a short last axis is several times as slow.
        return logits.transpose(0, 2).softmax(0).transpose(0, 2).contiguous()


def check_queries(tasks: Tasks, query: Array) -> Float[Tensor, "B Q d"]:
    """Check query points against tasks, and give each task its own."""
    points = checks.doubles("query", query)
    stacked = points.ndim == 3 and len(points) == len(tasks)
    if not (stacked or points.ndim == 2) or points.shape[-1] != tasks.dim:
        raise ValueError(
            f"query must have shape ({len(tasks)}, Q, {tasks.dim}) or (Q, {tasks.dim}) "
            f"to match the tasks, got {tuple(points.shape)}"
        )
    return points.expand(len(tasks), -1, -1)


def of_class(rows: Float[Tensor, "B c d"], label: Int[Tensor, "B Q"]) -> Float[Tensor, "B Q d"]:
    """Pick each label's row. This is several times as fast as ``gather``."""
    count, classes, dim = rows.shape
    index = label + classes * torch.arange(count, device=label.device)[:, None]
    return rows.flatten(0, 1).index_select(0, index.flatten()).view(*label.shape, dim)


def equal_shares(classes: int) -> Tensor:
    """The class priors that the paper assumes."""
    return torch.full((classes,), 1 / classes, dtype=torch.float64)


def class_counts(
    rng: np.random.Generator, length: int, shares: Tensor, count: int
) -> Float[Tensor, "B c"]:
    """Draw how many examples fall in each class."""
    if length > 2**53:
        raise ValueError(f"length must be at most 2**53, got {length:.3g}")
    # NumPy's sampler takes constant time; torch's takes time in proportion to the length.
    return torch.from_numpy(rng.multinomial(length, shares.numpy(), size=count)).double()
