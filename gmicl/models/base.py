"""What the built-in models share, and what each may make its own."""

from typing import Any, ClassVar, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.optim import Optimizer

from gmicl._util import checks
from gmicl._util.checks import Array
from gmicl.models.logits import answers
from gmicl.models.modules import placed
from gmicl.models.recipe import Recipe, standard_optimizers
from gmicl.tasks.prompts import check_inputs, chunk_size
from gmicl.tasks.summaries import EXAMPLES, Batch, Summary

BUILT_IN: dict[str, type["Transformer"]] = {}  # filled as the package defines them


class Trace(NamedTuple):
    """A forward pass, layer by layer.

    Attributes:
        attention: The weight that each query gives each example, ``(layers, B, heads, Q, M)``.
            In a linear layer it is the score divided by ``M``, and may be negative.
        logits: What the model's head reads after each layer, ``(layers, B, Q, c)``.
    """

    attention: Tensor
    logits: Tensor


class Transformer(nn.Module):
    """A classifier for prompts of any length, with ``dim`` dimensions and ``classes`` classes."""

    recipe = Recipe()
    _reads: ClassVar[Summary] = EXAMPLES
    _watched: ClassVar[str | None] = None  # names the weights whose path a history keeps
    _linear_in: ClassVar[tuple[str, ...]] = ()  # names the weights that _sides describes
    _methods: ClassVar[dict[str, object]] = {}  # as the package defined them

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("gmicl.models."):
            BUILT_IN[cls.__name__] = cls
            cls._methods = {name: getattr(cls, name) for name in ("forward", "predict", "__call__")}

    def __init__(self, dim: int, classes: int) -> None:
        super().__init__()
        self.dim = checks.integer("dim", dim)
        self.classes = checks.classes(classes)

    def forward(self, x: Array, y: Array, query: Array) -> Float[Tensor, "B Q c"]:
        """Map examples ``(B, M, d)``, labels ``(B, M)`` and queries ``(B, Q, d)`` to logits."""
        x, y, query = self._inputs(x, y, query)
        return self._logits(self._reads.reduce(x, y, self.classes), query).contiguous()

    @torch.no_grad()
    def predict(self, x: Array, y: Array, query: Array) -> Float[Tensor, "B Q c"]:
        """Return class probabilities, ``(B, Q, c)``, in float64 on the CPU."""
        x, y, query = check_inputs(x, y, query)
        size = chunk_size(x.shape[1] + query.shape[1], max(x.shape[2], 64))  # a token widens
        chunks = zip(x.split(size), y.split(size), query.split(size), strict=True)
        return torch.cat([answers(self, *chunk, self.classes) for chunk in chunks])

    @torch.no_grad()
    def trace(self, x: Array, y: Array, query: Array) -> Trace:
        """Return each layer's attention and logits, as a :class:`gmicl.models.Trace`."""
        if not self._keeps("forward") and type(self).trace is Transformer.trace:
            raise TypeError(f"{type(self).__name__} has its own forward, which trace would skip")
        x, y, query = self._inputs(x, y, query)
        checks.fits(f"tracing {len(x):,} prompts", 8 * y.numel() * query.shape[1])
        return self._trace(x, y, query)

    def extra_repr(self) -> str:
        return f"dim={self.dim}, classes={self.classes}"

    def _keeps(self, *methods: str) -> bool:
        """Whether these are still the package's own, which a shortcut may stand in for."""
        now = {name: vars(self).get(name, getattr(type(self), name)) for name in methods}
        return now.items() <= self._methods.items()

    def _inputs(self, x: Array, y: Array, query: Array) -> list[Tensor]:
        x, y, query = check_inputs(x, y, query, self.dim, self.classes)
        return placed(self, x, y, query)

    # A model defines these three.

    @staticmethod
    def _least_weights(*sizes: Any, **named: Any) -> int:
        """A lower bound on the number of weights. Its arguments are those that rebuild it."""
        raise NotImplementedError

    def _logits(self, summary: tuple[Tensor, ...], query: Tensor) -> Tensor:
        """The forward pass, from the summary that ``_reads`` names."""
        raise NotImplementedError

    def _trace(self, x: Tensor, y: Tensor, query: Tensor) -> Trace:
        raise NotImplementedError

    # And it may override these.

    def _sides(self, summary: tuple[Tensor, ...], query: Tensor) -> list[tuple[Tensor, Tensor]]:
        """For each weight W, the ``left`` ``(B, c, m)`` and ``right`` ``(B, Q, n)`` for which the
        logits are about ``left @ W @ right``. With them, it trains by natural gradient."""
        raise NotImplementedError

    def _begin(self, first: Batch, recipe: Recipe | None, lr: float | None) -> list[Optimizer]:
        """Learn what it needs from a run's first batch, and make the optimisers of its recipe.

        There is no recipe if the user brings an optimiser.
        """
        return standard_optimizers(self, recipe, lr)
