"""The model that the paper analyses."""

import warnings
from typing import Self

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.optim import Optimizer

from gmicl import _checks
from gmicl._checks import Array
from gmicl.models.base import Trace, Transformer
from gmicl.models.optimizers import WhitenedAdam
from gmicl.models.recipe import Recipe, standard_optimizers
from gmicl.tasks.summaries import CLASS_SUMS, Batch


def sparse_logits(
    sums: Float[Tensor, "B c d"], weight: Float[Tensor, "d d"], query: Float[Tensor, "B Q d"]
) -> Float[Tensor, "B Q c"]:
    """The logit of class k is ``sums[k] @ weight @ query``."""
    if query.shape[-2] == 1:  # torch is slow at many tiny matrix products
        return (query @ weight.T * sums).sum(-1).unsqueeze(-2)
    return query @ weight.T @ sums.mT


class SparseTransformer(Transformer):
    r"""One linear attention layer in the paper's sparse form.

    .. math:: \hat y = \operatorname{softmax}\Bigl(\frac1M \sum_{i=1}^M e_{y_i} x_i^\top W q\Bigr)

    With two classes this is the paper's binary model, with the same :math:`W`.

    Attributes:
        dim: The dimension, ``d``.
        classes: The number of classes, ``c``.
        weight: The one parameter :math:`W`, ``(d, d)``. It starts from zero.

    Examples:
        >>> from gmicl import SparseTransformer
        >>> model = SparseTransformer.from_weight([[2.0]], classes=2)
        >>> model.predict(x=[[[-1.0], [1.0]]], y=[[0, 1]], query=[[[0.5]]])
        tensor([[[0.2689, 0.7311]]], dtype=torch.float64)
    """

    # Class sums are cheap, so it gets many tasks and one query each.
    recipe = Recipe(steps=1000, batch_size=512, queries=1, adam_rate=0.04, clip=None)
    _reads = CLASS_SUMS
    _watched = "weight"

    def __init__(self, dim: int, classes: int) -> None:
        super().__init__(dim, classes)
        _checks.fits(f"dim={self.dim:,}", self.dim**2)
        self.weight = nn.Parameter(torch.zeros(self.dim, self.dim))

    @classmethod
    def from_weight(cls, weight: Array, classes: int) -> Self:
        """Build the model with a copy of the given :math:`W`, keeping its float width."""
        weight = _checks.square("weight", weight)
        model = cls(len(weight), classes)
        model.weight = nn.Parameter(weight.detach().clone(memory_format=torch.contiguous_format))
        return model

    @staticmethod
    def _least_weights(dim: int, classes: int) -> int:
        return dim**2

    def _logits(self, summary: tuple[Tensor, ...], query: Tensor) -> Tensor:
        return sparse_logits(summary[0], self.weight, query)

    def _trace(self, x: Tensor, y: Tensor, query: Tensor) -> Trace:
        scores = query @ self.weight.T @ x.mT
        return Trace(scores[None, :, None] / x.shape[1], self(x, y, query)[None])

    def _begin(self, first: Batch, recipe: Recipe | None, lr: float | None) -> list[Optimizer]:
        if recipe is None or recipe.optimizer != "adam":
            return standard_optimizers(self, recipe, lr)
        seen = recipe.steps * recipe.batch_size * recipe.queries
        if recipe == self.recipe and seen < 100 * self.dim**2:
            warnings.warn(
                f"the recipe's {seen:,} queries are too few to fix the {self.dim**2:,} entries of "
                "W, which will end far from W*. Raise steps or queries, or use gmicl.minimizer",
                stacklevel=3,
            )
        # Adam moves each entry by about lr a step, and the whitened W must reach about c. The
        # entries' noise adds up in a logit, so beyond d = 20 each must move less.
        lr = lr or recipe.adam_rate * self.classes * min(1, 20 / self.dim)
        if [id(p) for p in self.parameters() if p.requires_grad] != [id(self.weight)]:
            return standard_optimizers(self, recipe, lr)
        return [WhitenedAdam(self.weight, _whitening(first), lr)]


def _whitening(batch: Batch) -> Float[Tensor, "d d"]:
    """A matrix A for which the rows of ``query @ A`` have about the identity's second moment."""
    query = batch.query
    points = query.flatten(0, 1).cpu().double()
    # Other data may have features that are seldom on, and whitening those would wreck a step.
    gaussian = batch.posterior is not None and (points != 0).double().mean(0).min() > 0.5
    units = points.square().mean(0).sqrt() if gaussian else torch.ones_like(points[0])
    points = points / (units := units.where(units > 0, 1))
    variances, axes = torch.linalg.eigh(points.T @ points / len(points))
    if len(points) < 4 * len(axes):  # too few to tell directions apart
        variances = variances.mean().expand_as(variances)
    usual = float(variances.mean()) or 1.0  # for a direction that the data hardly has
    variances = variances.where(variances > (1e-14 * variances.max() if gaussian else usual), usual)
    condition = float(variances.max() / variances.min())
    if query.dtype == torch.float32 and condition * torch.finfo(query.dtype).eps > 0.3:
        raise ValueError(
            f"the points' covariance has a condition number of about {condition:.0e} along "
            "oblique axes, so rounding to float32 would swamp W. Train model.double()"
        )
    whiten: Tensor = axes / variances.sqrt() @ axes.T / units[:, None]
    return whiten.to(query)
