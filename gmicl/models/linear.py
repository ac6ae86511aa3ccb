"""The paper's layer, stacked."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from gmicl._util import checks, streams
from gmicl._util.precision import full_precision
from gmicl.models.base import Trace, Transformer
from gmicl.models.recipe import Recipe
from gmicl.tasks.summaries import SECOND_MOMENTS, marked_tokens

PARTS = HEADS = 3  # a head for each part lets a layer mix the parts in any way


class LinearTransformer(Transformer):
    r"""Layers of linear attention with 18 numbers each, and no MLPs.

    A token has three parts, :math:`E_i = (x, \sqrt{c}\, e_y, 1)`, with :math:`e_y = 0` if it has no
    label. In :math:`\tilde E_i` each part is divided by its root mean square over the examples.
    Each head of a layer adds to token :math:`j`

    .. math:: W^V \frac1M \sum_i E_i \, (\tilde E_i^\top W^{KQ} \tilde E_j),

    where :math:`W^V` and :math:`W^{KQ}` multiply each part by one number. The logits are a learned
    multiple of the query's label part. So no weight can store a covariance or a unit, and the
    prompt enters only through its second moments: a training step costs the same at any length.
    A cloud far more elongated than those of training, as that of a very short prompt is, makes the
    layers overshoot. The answer is then finite, but sure and often wrong.

    Args:
        dim: The dimension, ``d``.
        classes: The number of classes, ``c``.
        layers: The number of layers.
        seed: Chooses the starting weights.

    Attributes:
        value: The numbers of each :math:`W^V`, ``(layers, heads, parts)``.
        key_query: Those of each :math:`W^{KQ}`.
        log_gain: The logarithm of the multiple.

    Examples:
        >>> from gmicl import LinearTransformer
        >>> LinearTransformer(dim=20, classes=3, layers=6).value.shape
        torch.Size([6, 3, 3])
    """

    recipe = Recipe(steps=800, batch_size=32, queries=64, adam_rate=0.03, clip=0.3)
    _reads = SECOND_MOMENTS

    def __init__(self, dim: int, classes: int, layers: int = 3, seed: int = 0) -> None:
        super().__init__(dim, classes)
        self.layers = checks.integer("layers", layers)
        size = self.layers * (self.dim + self.classes + 1) ** 2
        checks.fits(f"layers={self.layers:,} with dim={self.dim:,}", size)
        rng, shape = streams.stream(seed, "linear transformer"), (self.layers, HEADS, PARTS)
        self.value = nn.Parameter(0.1 * streams.normal(rng, *shape).float())
        self.key_query = nn.Parameter(0.1 * streams.normal(rng, *shape).float())
        self.log_gain = nn.Parameter(torch.tensor(4.0).log())

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, layers={self.layers}"

    @staticmethod
    def _least_weights(dim: int, classes: int, layers: int) -> int:
        return 2 * layers * HEADS * PARTS

    def _logits(self, summary: tuple[Tensor, ...], query: Tensor) -> Tensor:
        maps, _ = self._maps(summary[0])
        return self._head(maps[-1], query)

    def _trace(self, x: Tensor, y: Tensor, query: Tensor) -> Trace:
        (moments,) = SECOND_MOMENTS.reduce(x, y, self.classes)
        maps, sizes = self._maps(moments)
        examples = marked_tokens(x, y, self.classes).to(moments) @ self._embedding(moments).T
        attention = [
            (self._asking(query.to(before)) @ before.mT)[:, None]
            * (keys[:, None] / size[:, None])
            @ (before @ examples.mT)[:, None]
            for before, size, keys in zip(
                maps, sizes, self.key_query.to(examples) @ self._parts(examples), strict=False
            )
        ]
        logits = torch.stack([self._head(after, query) for after in maps[1:]])
        return Trace((torch.stack(attention) / x.shape[1]).to(query), logits)

    def _maps(self, moments: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """The matrix that takes a token through the first 0, 1, … layers, and each layer's mean
        square of the parts, ``(B, 1, d + c + 1)``."""
        moments = moments.to(torch.promote_types(moments.dtype, torch.float32))
        parts, embedding = self._parts(moments), self._embedding(moments)
        unit = torch.eye(len(embedding)).to(moments)
        maps, sizes = [unit.expand(len(moments), -1, -1)], []
        with full_precision(moments.device):  # whitening needs the digits
            within = parts.T @ (parts / parts.sum(1, keepdim=True))  # averages over each part
            mixes = parts.T @ (self.value.mT @ self.key_query).to(parts) @ parts
            moments = embedding @ moments @ embedding.T
            for mix in mixes:
                size = (moments.diagonal(dim1=1, dim2=2) @ within).clamp_min(1e-30)[:, None]
                step = unit + mix * moments / size
                moments = step @ moments @ step.mT
                maps.append(step @ maps[-1])
                sizes.append(size)
        return maps, sizes

    def _head(self, through: Tensor, query: Tensor) -> Float[Tensor, "B Q c"]:
        labels = through[:, self.dim : -1] @ self._asking(query.to(through)).mT
        return (self.log_gain.exp() * labels).mT.to(query)

    def _parts(self, like: Tensor) -> Float[Tensor, "3 d+c+1"]:
        """Marks the coordinates of each part."""
        parts: Tensor = torch.block_diag(*map(like.new_ones, (self.dim, self.classes, 1)))
        return parts

    def _embedding(self, moments: Tensor) -> Tensor:
        """Takes (x, e_y) to a token. The constant sums e_y and any mark of a missing label."""
        point, label, mark = self._parts(moments)
        matrix = torch.cat([(point + label * self.classes**0.5).diag()[:-1], (label + mark)[None]])
        return matrix[:, : moments.shape[-1]]

    def _asking(self, query: Tensor) -> Float[Tensor, "B Q d+c+1"]:
        unlabelled = nn.functional.pad(query, (0, self.classes))
        return nn.functional.pad(unlabelled, (0, 1), value=1)
