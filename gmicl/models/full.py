"""The paper's layer with nothing fixed."""

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from gmicl._util import checks, streams
from gmicl.models.base import Trace, Transformer
from gmicl.models.optimizers import check_float32
from gmicl.models.recipe import Recipe, standard_optimizers
from gmicl.tasks.prompts import tokens
from gmicl.tasks.summaries import ROWS, Batch

START = 0.02  # the size of the starting weights


class FullTransformer(Transformer):
    r"""One linear attention layer with every entry of :math:`W^V` and :math:`W^{KQ}` trainable.

    It computes :func:`gmicl.attention.layer` for each query apart. The weights start small and
    random, because zero is a saddle point. From there, ``optimizer="adam"`` usually finds the
    sparse form by itself, but may end in a local minimum in which points and labels trade places.
    So default training first puts an untrained model beside the sparse form with :math:`W = 0`, and
    trains every entry from there. The prompt enters only through its second moments and its length,
    so on a prior a step costs the same at any length.

    Attributes:
        value: :math:`W^V`, ``(d + c, d + c)``. Its first ``d`` rows never reach the output.
        key_query: :math:`W^{KQ}`, of the same shape. Its last ``c`` columns meet only the query's
            empty label.

    Examples:
        >>> from gmicl import FullTransformer
        >>> FullTransformer(dim=2, classes=3).value.shape
        torch.Size([5, 5])
    """

    recipe = Recipe(steps=2000, batch_size=64, queries=32, adam_rate=0.02)
    _reads = ROWS
    _linear_in = ("value", "key_query")

    def __init__(self, dim: int, classes: int, seed: int = 0) -> None:
        super().__init__(dim, classes)
        size = self.dim + self.classes
        checks.fits(f"dim={self.dim:,} with classes={self.classes:,}", 2 * size**2)
        rng = streams.stream(seed, "full transformer")
        self.value = nn.Parameter(START * streams.normal(rng, size, size).float())
        self.key_query = nn.Parameter(START * streams.normal(rng, size, size).float())

    @torch.no_grad()
    def canonical(self) -> tuple[Tensor, Tensor]:
        r"""Return :math:`W^V` and :math:`W^{KQ}` in a form that compares with the sparse one.

        Entries that get no gradient become NaN. The label rows of :math:`W^V` are centred across
        the classes, which the softmax cannot see. A common factor, with its sign, then moves
        between the matrices so that the label block's trace is :math:`c - 1`, as that of the
        centred identity is. None of this changes a prediction.
        """
        d = self.dim
        value, key_query = (checks.doubles("weights", w) for w in (self.value, self.key_query))
        value[d:] -= value[d:].mean(0)
        scale = value[d:, d:].trace() / (self.classes - 1)
        value[:d], key_query[:, d:] = torch.nan, torch.nan
        return value / scale, key_query * scale

    @staticmethod
    def _least_weights(dim: int, classes: int) -> int:
        return 2 * (dim + classes) ** 2

    def _logits(self, summary: tuple[Tensor, ...], query: Tensor) -> Tensor:
        (rows, one_over_length), d = summary, self.dim
        # The classes come first, since a product with few columns is slower.
        label_rows = self.value[d:].expand(len(rows), -1, -1)  # (B, c, d+c)
        from_examples = label_rows @ rows.mT @ rows @ self.key_query[:, :d] @ query.mT  # (B, c, Q)
        own_score = (query @ self.key_query[:d, :d] * query).sum(-1)[:, None] * one_over_length
        return (from_examples + own_score * (label_rows[..., :d] @ query.mT)).mT

    def _trace(self, x: Tensor, y: Tensor, query: Tensor) -> Trace:
        scores = query @ self.key_query[:, : self.dim].T @ tokens(x, y, self.classes).mT
        return Trace(scores[None, :, None] / x.shape[1], self(x, y, query)[None])

    def _sides(self, summary: tuple[Tensor, ...], query: Tensor) -> list[tuple[Tensor, Tensor]]:
        (rows, one_over_length), d, pad = summary, self.dim, (0, self.classes)
        moments, probe = rows.mT @ rows, query @ self.key_query[:, :d].T
        own_score = (probe[..., :d] * query).sum(-1, keepdim=True) * one_over_length
        token = nn.functional.pad(query, pad)
        label_rows = torch.eye(len(self.value)).to(rows)[d:].expand(len(rows), -1, -1)
        return [
            (label_rows, probe @ moments + own_score * token),
            (self.value[d:] @ moments, token),
        ]

    def _begin(self, first: Batch, recipe: Recipe | None, lr: float | None) -> list[Optimizer]:
        if recipe and recipe.optimizer == "adam" and lr is None:
            # Adam moves each entry by about lr a step, and two factors must reach c / variance.
            variance = float(first.query.square().mean()) or 1.0
            lr = recipe.adam_rate * (self.classes / variance) ** 0.5
        if recipe and recipe.optimizer == "natural":
            check_float32(first)
            small = all(weight.abs().max() < 6 * START for weight in self.parameters())
            if small and not getattr(self, "training_record", None):
                self._start_beside_sparse_form(float(first.query.norm(dim=-1).max()) or 1.0)
        return standard_optimizers(self, recipe, lr)

    @torch.no_grad()
    def _start_beside_sparse_form(self, unit: float) -> None:
        """Put the random start in the points' units, and let the values copy the labels."""
        d = self.dim
        self.value[:, :d] /= unit
        self.key_query[:, :d] /= unit
        self.key_query[:d] /= unit
        self.value[d:, d:].diagonal().add_(1)
