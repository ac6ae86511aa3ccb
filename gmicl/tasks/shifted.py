"""Priors that break one of the paper's assumptions."""

from typing import Literal, TypeAlias, get_args

import numpy as np
import torch

from gmicl._util import checks, streams
from gmicl.tasks.mixture import Noise, Tasks
from gmicl.tasks.prior import TaskPrior

Shift: TypeAlias = Literal["norms", "shares", "covariance", "covariances", "unlabelled", "flips"]
SHIFTS: tuple[Shift, ...] = get_args(Shift)[:4]  # of the tasks; the others are of the labels


class ShiftedPrior(TaskPrior):
    r"""A prior with one assumption broken and the others kept. Its posterior is still exact.

    At strength :math:`s = 0` every shift is the original prior. With :math:`\lambda_i` for the
    eigenvalues of Λ in rising order:

    ``"norms"``
        Each mean is multiplied by its own power of 2, with an exponent uniform on :math:`[-s, s]`.
    ``"shares"``
        Each task's class priors are the softmax of :math:`c` draws from :math:`\mathcal N(0, s^2)`.
    ``"covariance"``
        All tasks have another covariance, with the eigenvalues
        :math:`\lambda_i^{1-s} \lambda_{d+1-i}^s`. At :math:`s = 1` their order is reversed.
    ``"covariances"``
        Each task has its own covariance: the same, with a random order for the reversed one.
    ``"unlabelled"``
        With chance :math:`s`, an example's label is hidden, and reads -1.
    ``"flips"``
        With chance :math:`s`, an example shows another class, any of them alike.

    ``covariance`` stays the original Λ; the sampled tasks carry their own. Queries keep their
    true labels.

    Args:
        prior: The paper's prior.
        shift: Which assumption to break.
        strength: By how much, from 0 to 10, or to 1 for a chance. The book goes to 1.

    Examples:
        >>> from gmicl import ShiftedPrior, TaskPrior
        >>> shifted = ShiftedPrior(TaskPrior([1, 4], classes=2), "covariance")
        >>> shifted.sample(1).covariance.diag().tolist()
        [4.0, 1.0]
    """

    _settings = ("shift", "strength")

    def __init__(self, prior: TaskPrior, shift: Shift, strength: float = 1.0) -> None:
        if type(prior) is not TaskPrior:
            raise TypeError(f"prior must be a plain TaskPrior, got {type(prior).__name__}")
        super().__init__(prior.covariance, prior.classes)
        self.shift = checks.choice("shift", shift, get_args(Shift))
        self._own_covariances = shift == "covariances"
        self.strength = checks.number("strength", strength, 0)
        if self.strength > (most := 10 if shift in SHIFTS else 1):
            raise ValueError(f"strength must be at most {most} for {shift!r}, got {self.strength}")
        self._variances, self._axes = torch.linalg.eigh(self.covariance)
        round_noise = self._variances[-1] <= self._variances[0] * (1 + 1e-9)
        if shift.startswith("covariance") and round_noise and self.strength:
            raise ValueError(f"shift {shift!r} reorders Λ's eigenvalues, but they are all equal")

    def sample(self, count: int, seed: int = 0) -> Tasks:
        """Draw ``count`` independent tasks."""
        count = checks.integer("count", count)
        own = self.dim**2 if self._own_covariances else 0
        checks.fits(f"count={count:,}", count * (own + self.classes * self.dim))
        rng = streams.stream(seed, "shift")
        noise, shares = self._noise, self._shares
        if self.shift == "covariance":
            noise = self._reordered(np.arange(self.dim)[::-1].copy())
        elif self.shift == "covariances":
            noise = self._reordered(rng.random((count, self.dim)).argsort(1))
        means = self._on_sphere(noise, count, seed).means
        if self.shift == "norms":
            exponents = torch.from_numpy(rng.uniform(-1, 1, (count, self.classes, 1)))
            means *= 2 ** (self.strength * exponents)
        elif self.shift == "shares":
            shares = (self.strength * streams.normal(rng, count, self.classes)).softmax(1)
        tasks = Tasks._trusted(means, noise, shares)
        if self.shift not in SHIFTS and self.strength:
            tasks._shows = self._label_chances()
        return tasks

    def _label_chances(self) -> torch.Tensor:
        """For each class, the chances that its example shows -1, 0, 1 and so on."""
        checks.fits(f"{self.shift!r} with classes={self.classes:,}", self.classes**2)
        hidden, flipped = (self.strength * (self.shift == each) for each in ("unlabelled", "flips"))
        chances = np.full((self.classes, self.classes + 1), flipped / (self.classes - 1))
        chances[:, 0] = hidden
        np.fill_diagonal(chances[:, 1:], 1 - self.strength)
        return torch.from_numpy(chances)

    def _reordered(self, order: np.ndarray) -> Noise:
        old = self._variances
        spread = (old ** (1 - self.strength) * old[order] ** self.strength).sqrt()[..., None, :]
        root = self._axes * spread
        return Noise(root @ root.mT, root, (self._axes / spread).mT)
