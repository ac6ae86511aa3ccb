"""A prior with none of the paper's assumptions."""

import math

import torch

from gmicl._util import checks, streams
from gmicl._util.checks import Array
from gmicl.tasks.mixture import Noise, Tasks
from gmicl.tasks.prior import TaskPrior


class WishartPrior(TaskPrior):
    r"""Tasks that each have their own covariance, unequal norms and, if asked, unequal priors.

    This is the textbook conjugate prior, not the paper's. Each task draws

    .. math:: \Gamma^{-1} \sim \operatorname{Wishart}(\nu, \Lambda^{-1} / \nu), \qquad
        \mu_k \sim \mathcal N(0, \rho \Gamma), \qquad
        (\pi_k) \sim \operatorname{Dirichlet}(\beta),

    and its points have the covariance Γ. :class:`PosteriorPredictive` is Bayes-optimal here.

    Args:
        covariance: Λ, the inverse of the mean of :math:`\Gamma^{-1}`.
        classes: The number of classes, from 2 to 1,000,000.
        freedom: ν, above ``d + 1``. The larger it is, the closer every Γ is to Λ.
        spread: ρ. The larger it is, the further apart the classes lie.
        concentration: β. The smaller it is, the more the priors differ. They are equal by default.

    Examples:
        >>> from gmicl import WishartPrior
        >>> prior = WishartPrior([1, 1], classes=3, freedom=5)
        >>> prior.sample(100).covariance.shape
        torch.Size([100, 2, 2])
    """

    _own_covariances = True
    _settings = ("freedom", "spread", "concentration")

    def __init__(
        self,
        covariance: Array,
        classes: int,
        freedom: float,
        spread: float = 0.4,
        concentration: float | None = None,
    ) -> None:
        super().__init__(covariance, classes)
        if isinstance(freedom, float) and freedom == math.inf:
            raise ValueError("freedom must be finite; 1e12 gives all tasks one covariance")
        self.freedom = checks.number("freedom", freedom)
        if self.freedom <= self.dim + 1:
            raise ValueError(
                f"freedom must be above d + 1 = {self.dim + 1}, or the tasks' covariances have "
                f"no mean; got {self.freedom:g}"
            )
        self.spread = checks.positive("spread", spread)
        self.concentration = (
            None if concentration is None else checks.positive("concentration", concentration)
        )

    def sample(self, count: int, seed: int = 0) -> Tasks:
        """Draw ``count`` independent tasks."""
        count = checks.integer("count", count)
        checks.fits(f"count={count:,}", count * self.dim * (2 * self.dim + self.classes))
        stream = streams.Stream(seed, "wishart")
        white = stream.normal(count, self.classes, self.dim)
        freedom = torch.full((count,), self.freedom, dtype=torch.float64)
        factor = stream.wishart_root(freedom, self.dim).mT / math.sqrt(self.freedom)
        root = torch.linalg.solve_triangular(factor, self._noise.root, upper=True, left=False)
        noise = Noise(root @ root.mT, root, factor @ self._noise.inverse_root)
        shares = self._shares
        if self.concentration is not None:
            alphas = [self.concentration] * self.classes
            shares = torch.from_numpy(stream.rng.dirichlet(alphas, count))
        return Tasks._trusted(noise.colour(white * math.sqrt(self.spread)), noise, shares)
