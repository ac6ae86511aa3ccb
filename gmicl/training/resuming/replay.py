"""Show that two runs are the same, by a step that both take, but for rounding."""

import math
import warnings
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import dropout, pad
from torch.optim.lr_scheduler import ReduceLROnPlateau

from gmicl._util import streams
from gmicl.training.step import Trainer

Outcome: TypeAlias = dict[str, list[float]]

CLOSE = 1e-3  # a relative change in a step's outcome that is always put down to rounding
ROUNDING = 2e-6  # how far another machine may move a number in float32
CAUSES = {
    "batch": "other data, so the source has changed",
    "loss": "another loss, so the forward pass has changed, or something that it reads",
    "gradient": "another gradient, so the model has changed",
    "update": "another update, so the optimiser has changed",
    "rate": "another rate, so the schedule has changed",
}
UNSTEADY = "another result each time, so it draws from a generator that is not its own attribute"


def _mixed(count: int) -> Tensor:
    """Numbers of about unit size that look random, and are the same on every machine."""
    waves = np.cos(np.arange(count, dtype=np.float64) ** 2)
    return torch.from_numpy((waves + np.sign(waves)) / 1.5)


_MIX = _mixed(8 * 1024).view(1024, 8)


def sketch(*parts: Tensor) -> list[float]:
    """Eight sums with mixed signs. Two sketches are about as far apart as their tensors are."""
    rows = [torch.zeros(1, 8, dtype=torch.float64, device="cpu")]
    for part in parts:
        for piece in part.detach().to_dense().flatten().split(2**20):
            numbers = piece.cpu().real.double().nan_to_num(0, 0, 0)
            rows.append(pad(numbers, (0, -len(piece) % 1024)).view(-1, 1024) @ _MIX)
    sums = torch.cat(rows)
    return (_mixed(len(sums)) @ sums).tolist()


def alike(first: Any, second: Any) -> bool:
    """Whether two pieces of JSON data are equal, but for the rounding of floats."""
    if type(first) is type(second) is dict:
        return first.keys() == second.keys() and all(alike(first[k], second[k]) for k in first)
    if type(first) is type(second) and type(first) in (list, float) and first != second:
        one, other = np.array(first, object), np.array(second, object)
        if one.shape == other.shape and {*map(type, [*one.flat, *other.flat])} == {float}:
            return math.dist(one.flat, other.flat) <= ROUNDING * math.hypot(*one.flat)
        return len(first) == len(second) and all(map(alike, first, second))
    return bool(first == second)


def observed(trainer: Trainer, index: int) -> tuple[tuple[Tensor, float], Outcome]:
    """Take a step. Return what it does, and sketches of all that went in and came out."""
    weights = list(trainer.model.parameters())
    before, result = sketch(*weights), trainer.step(index)
    batch = trainer.batches[index % trainer.recipe.steps]
    return result, {
        "batch": sketch(*batch.summary, batch.query, batch.query_label),
        "loss": sketch(result[0]),
        "gradient": sketch(*(each.grad for each in weights if each.grad is not None)),
        "update": np.subtract(sketch(*weights), before).tolist(),
        "rate": [float(group.get("lr") or 0) for group in trainer.optimizers[0].param_groups],
    }


def difference(trainer: Trainer, index: int, recorded: Outcome, restore: Callable[[], None]) -> str:
    """What first differs when a recorded step is repeated, if anything does.

    Near a minimum, or on ill-conditioned data, rounding moves a gradient far. How far is measured,
    by shaking the weights before the step. ``restore`` goes back to where that starts.
    """
    weights = list(trainer.model.parameters())
    stored = torch.finfo(trainer.batches.first.query.dtype).eps
    cast = torch.finfo(trainer.autocast).eps / 8 if trainer.autocast else 0  # it tips some over

    def repeat(shaking: float) -> Outcome:
        restore()
        for weight in weights:
            shake = shaking * _mixed(weight.numel()).view(weight.shape)
            weight.data += shake.to(weight) * weight.data
        return observed(trainer, index)[1]

    found, shaken, again = repeat(0), repeat(max(ROUNDING, stored, cast)), repeat(0)
    for name, cause in CAUSES.items():
        # A step that differs each time, with no shaking, earns no allowance by that.
        moved = math.dist(found[name], shaken[name]) - 3 * math.dist(found[name], again[name])
        allowed = CLOSE * math.hypot(*recorded[name]) + 10 * max(0, moved)
        if name == "update":  # which is rounded with the weights
            allowed += 2 * stored * math.hypot(*sketch(*weights))
        if math.dist(recorded[name], found[name]) > allowed:
            return cause if math.dist(found[name], again[name]) <= allowed else UNSTEADY
    return ""


def schedule(trainer: Trainer) -> list[float]:
    """A sketch of every rate that the user's scheduler will set. The caller must rewind it."""
    scheduler = trainer.scheduler
    rates: list[float] = []
    if scheduler and not isinstance(scheduler, ReduceLROnPlateau):
        with warnings.catch_warnings(action="ignore"):  # that no update came between its steps
            for _ in range(trainer.recipe.steps - 1):
                scheduler.step()
                rates += map(float, scheduler.get_last_lr())
    return sketch(torch.tensor(rates, dtype=torch.float64))


def drew(trainer: Trainer, index: int, cause: str) -> bool:
    """Whether torch's random numbers could explain a difference in the step that was just taken."""
    if cause == CAUSES["batch"]:
        return trainer.batches.on_device
    after = torch.rand(4, device=trainer.device)
    trainer.reseed(index)
    return not after.equal(torch.rand(4, device=trainer.device))


def noise(device: torch.device) -> list[float]:
    """A sketch of torch's random numbers, which differ between kinds of hardware."""
    with streams.seeded_torch(0, "noise", device):
        count = 2**10 if device.type == "cpu" else 2**21  # GPUs part ways only on large tensors
        return sketch(dropout(torch.randn(count, dtype=torch.float32, device=device)))
