"""How a model is trained when nothing else is said."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from torch import Tensor, nn
from torch.optim import Optimizer

from gmicl._util import checks
from gmicl.models.optimizers import Muon, PlainDescent, adam

OptimizerName: TypeAlias = Literal["adam", "gd", "muon", "natural"]
OPTIMIZERS: tuple[OptimizerName, ...] = get_args(OptimizerName)


@dataclass(frozen=True)
class Recipe:
    """What :func:`train` uses for the settings that it is not given.

    Any module can have one, as its attribute ``recipe``. The one-layer models use theirs once an
    ``optimizer`` or an ``lr`` is named, or you replace it. Otherwise they train by ``"natural"``.

    Attributes:
        steps: The number of updates.
        batch_size: Prompts for each step.
        queries: Queries for each prompt.
        optimizer: One of the names that :func:`train` takes.
        adam_rate: The learning rate of ``"adam"``. One-layer models scale it to their data.
        muon_rate: That of ``"muon"``.
        warm_up: A step's rate is the lower of two lines. One rises to the full rate over this
            share of the steps, and the other falls from it to zero over them all.
        clip: The largest norm of the gradient, or None.

    Examples:
        >>> import torch
        >>> from gmicl import Recipe
        >>> class Mine(torch.nn.Module):
        ...     recipe = Recipe(steps=3000, batch_size=16, queries=64, optimizer="muon")
    """

    steps: int = 1000
    batch_size: int = 32
    queries: int = 16
    optimizer: OptimizerName = "adam"
    adam_rate: float = 3e-3
    muon_rate: float = 7e-3
    warm_up: float = 0.05
    clip: float | None = 1.0

    def __post_init__(self) -> None:
        for name in ("steps", "batch_size", "queries"):
            vars(self)[name] = checks.integer(name, getattr(self, name))
        for name in ("adam_rate", "muon_rate"):
            vars(self)[name] = checks.positive(name, getattr(self, name))
        vars(self)["clip"] = None if self.clip is None else checks.positive("clip", self.clip)
        vars(self)["warm_up"] = checks.number("warm_up", self.warm_up, 0)
        if self.warm_up > 1:
            raise ValueError(f"warm_up is a share of the steps, so at most 1, got {self.warm_up:g}")
        checks.choice("optimizer", self.optimizer, OPTIMIZERS)


def recipe_for(model: nn.Module) -> Recipe:
    """A module's own recipe, or the general one."""
    own = getattr(model, "recipe", None)
    return own if isinstance(own, Recipe) else Recipe()


def standard_optimizers(
    model: nn.Module, recipe: Recipe | None, lr: float | None, for_adam: Collection[Tensor] = ()
) -> list[Optimizer]:
    """The optimisers that a recipe names. Muon takes every matrix that is not ``for_adam``."""
    if recipe is None or recipe.optimizer == "natural":  # train makes that one
        return []
    parameters = [p for p in model.parameters() if p.requires_grad]
    if recipe.optimizer == "gd":
        if lr is None:
            raise ValueError("optimizer='gd' needs lr, the size of its step")
        return [PlainDescent(parameters, lr)]
    if recipe.optimizer == "adam":
        return [adam(parameters, lr or recipe.adam_rate)]
    lr = lr or recipe.muon_rate
    matrices = {id(p) for p in parameters if p.ndim == 2} - set(map(id, for_adam))
    return [
        adam((p for p in parameters if id(p) not in matrices), lr),
        Muon((p for p in parameters if id(p) in matrices), lr),
    ]
