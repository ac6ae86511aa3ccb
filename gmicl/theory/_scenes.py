"""Tasks and queries for estimating G, in the coordinates where that is cheapest.

In the eigenbasis of Λ, with each axis divided by its standard deviation, the noise is white and
W* is diagonal, because the prior does not change when an axis flips sign. The unknowns are the
d numbers δ = λG, and the logit of class k is Σ_i (1 + δ_i) P_ki q_i.
"""

import math
from dataclasses import dataclass

import torch
from jaxtyping import Float
from torch import Tensor

from gmicl import _random
from gmicl.tasks.prior import TaskPrior

ORDINARY = 0.3  # the share of queries drawn as usual, which caps the weights at 1 / ORDINARY


@dataclass(frozen=True, eq=False)
class Scenes:
    """One weighted query for each task."""

    means: Float[Tensor, "B c d"]
    query: Float[Tensor, "B d"]
    weight: Float[Tensor, " B"]
    logits: Float[Tensor, "B c"]  # the true ones


def draw_scenes(prior: TaskPrior, count: int, seed: int) -> Scenes:
    """Draw from a prior with a diagonal Λ, by importance sampling.

    A query far from every boundary says almost nothing about W, so most are drawn around the
    midpoint of two means, and weighted by the ratio of the true density to the one used.
    """
    classes = prior.classes
    means = prior.sample(count, seed).means / prior.covariance.diagonal().sqrt()
    rng = _random.stream(seed, "scenes")
    first = rng.integers(classes, size=count)
    offset = rng.integers(1, classes, size=count) * (rng.random(count) > ORDINARY)
    other = (first + offset) % classes
    rows = torch.arange(count)
    query = (means[rows, first] + means[rows, other]) / 2 + _random.normal(rng, count, prior.dim)

    logits = (means @ query[..., None])[..., 0]
    gram = means @ means.mT
    # The log density of N((μ_j + μ_k) / 2, I) at the query, less a term common to all pairs.
    density = (logits[:, :, None] + logits[:, None, :]) / 2 - gram / 4
    chance = torch.full_like(gram[0], math.log((1 - ORDINARY) / (classes * (classes - 1))))
    chance.fill_diagonal_(math.log(ORDINARY / classes))
    true = density.diagonal(dim1=1, dim2=2).logsumexp(-1) - math.log(classes)
    weight = (true - (density + chance).flatten(1).logsumexp(-1)).exp()
    return Scenes(means, query, weight, logits)
