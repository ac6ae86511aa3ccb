"""The model that the paper analyses."""

from typing import Self

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.optim import Optimizer

from gmicl._util import checks
from gmicl._util.checks import Array
from gmicl.models.base import Trace, Transformer
from gmicl.models.optimizers import WhitenedAdam, check_float32, whitening
from gmicl.models.recipe import Recipe, standard_optimizers
from gmicl.tasks.prompts import class_sums
from gmicl.tasks.summaries import CLASS_SUMS, Batch


def sparse_logits(
    sums: Float[Tensor, "B c d"], weight: Float[Tensor, "d d"], query: Float[Tensor, "B Q d"]
) -> Float[Tensor, "B Q c"]:
    """The logit of class k is ``sums[k] @ weight @ query``."""
    if query.shape[-2] > sums.shape[-2]:
        return (sums @ weight @ query.mT).mT  # a product with few columns is slower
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
    _linear_in = ("weight",)

    def __init__(self, dim: int, classes: int) -> None:
        super().__init__(dim, classes)
        checks.fits(f"dim={self.dim:,}", self.dim**2)
        self.weight = nn.Parameter(torch.zeros(self.dim, self.dim))

    @classmethod
    def from_weight(cls, weight: Array, classes: int) -> Self:
        """Build the model with a copy of the given :math:`W`, keeping its float width."""
        weight = checks.square("weight", weight)
        model = cls(len(weight), classes)
        model.weight = nn.Parameter(weight.detach().clone(memory_format=torch.contiguous_format))
        return model

    def forward(self, x: Array, y: Array, query: Array) -> Float[Tensor, "B Q c"]:
        """Map examples ``(B, M, d)``, labels ``(B, M)`` and queries ``(B, Q, d)`` to logits."""
        x, y, query = self._inputs(x, y, query)
        sums = class_sums(x, y, self.classes)  # (1/M) Σ_i e_{y_i} x_iᵀ, of shape (B, c, d)
        logits = (sums @ self.weight @ query.mT).mT
        return logits.to(query).contiguous()

    def _logits(self, summary: tuple[Tensor, ...], query: Tensor) -> Tensor:
        """The shortcut: the same, from class sums that were drawn without their examples."""
        return sparse_logits(summary[0], self.weight, query)

    @staticmethod
    def _least_weights(dim: int, classes: int) -> int:
        return dim**2

    def _trace(self, x: Tensor, y: Tensor, query: Tensor) -> Trace:
        scores = query @ self.weight.T @ x.mT
        return Trace(scores[None, :, None] / x.shape[1], self(x, y, query)[None])

    def _sides(self, summary: tuple[Tensor, ...], query: Tensor) -> list[tuple[Tensor, Tensor]]:
        return [(summary[0], query)]

    def _begin(self, first: Batch, recipe: Recipe | None, lr: float | None) -> list[Optimizer]:
        if recipe and recipe.optimizer == "natural":
            check_float32(first)
        if recipe is None or recipe.optimizer != "adam":
            return standard_optimizers(self, recipe, lr)
        # Adam moves each entry by about lr a step, and the whitened W must reach about c. The
        # entries' noise adds up in a logit, so beyond d = 20 each must move less.
        lr = lr or recipe.adam_rate * self.classes * min(1, 20 / self.dim)
        if [id(p) for p in self.parameters() if p.requires_grad] != [id(self.weight)]:
            return standard_optimizers(self, recipe, lr)
        check_float32(first)
        return [WhitenedAdam([self.weight], lr, whitening(first), both_sides=True)]
