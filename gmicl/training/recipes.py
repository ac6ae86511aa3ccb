"""Settle a run's settings, from the arguments of ``train`` and the model's recipe."""

import copy
import warnings
from collections.abc import Callable, Iterable
from typing import TypeAlias

import torch
from torch import nn
from torch.optim import LBFGS, Optimizer

from gmicl import _checks
from gmicl.models.predicting import placement
from gmicl.models.recipe import OPTIMIZERS, Recipe, recipe_for

__all__ = ["OPTIMIZERS", "OwnOptimizer", "Recipe", "recipe_for"]

OwnOptimizer: TypeAlias = Callable[[Iterable[nn.Parameter]], Optimizer]


def settled(model: nn.Module, optimizer: object, **sizes: int | None) -> Recipe:
    """The model's recipe, with the settings that were given in place of its own."""
    if not any(parameter.requires_grad for parameter in model.parameters()):
        raise ValueError("model has no parameters to train")
    if isinstance(optimizer, Optimizer):
        raise TypeError(
            "optimizer must be a name or a function that makes one, such as "
            "lambda parameters: torch.optim.AdamW(parameters)"
        )
    if optimizer != "gd" and not callable(optimizer) and placement(model)[1] == torch.float16:
        raise ValueError(
            "Adam's moments underflow in float16; keep the model in float32, and train inside "
            "torch.autocast"
        )
    if not isinstance(own := getattr(model, "recipe", None), Recipe | None):
        kind = type(own).__name__
        warnings.warn(f"model.recipe is ignored: it is a {kind}, not a gmicl.Recipe", stacklevel=3)
    recipe = copy.copy(own) if isinstance(own, Recipe) else Recipe()
    vars(recipe).update({k: _checks.integer(k, v) for k, v in sizes.items() if v is not None})
    if optimizer is not None and not callable(optimizer):
        vars(recipe)["optimizer"] = _checks.choice("optimizer", optimizer, OPTIMIZERS)
    return recipe


def rate_of(optimizers: list[Optimizer]) -> float:
    """The learning rate that a run's record and log report."""
    return float(optimizers[0].param_groups[0].get("lr") or 0)


def own_optimizer(make: OwnOptimizer, model: nn.Module, lr: float | None) -> Optimizer:
    """The user's optimiser, if it can train this model."""
    parameters = [p for p in model.parameters() if p.requires_grad]
    optimizer = make(iter(parameters))
    if not isinstance(optimizer, Optimizer):
        found = type(optimizer).__name__
        raise TypeError(f"optimizer must return a torch.optim.Optimizer, got {found}")
    if isinstance(optimizer, LBFGS):
        raise TypeError("optimizer must step without a closure, which LBFGS cannot")
    if set(parameters).isdisjoint(p for group in optimizer.param_groups for p in group["params"]):
        raise ValueError("optimizer holds none of this model's parameters; make it from them")
    for group in optimizer.param_groups if lr else ():
        group["lr"] = lr
    return optimizer
