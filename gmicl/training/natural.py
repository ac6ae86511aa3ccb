"""Natural gradient descent, for a model whose logits are ``left @ W @ right`` in each weight W.

The loss's Hessian in W is then close to a Kronecker product of two small matrices: the second
moments of ``left`` and of ``right``, over the queries that are in doubt. Dividing the gradient by
them makes a step the same in any units and at any rotation. The product is far off along W itself,
which sharpens every answer and changes none, so that direction gets a Newton step of its own.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gmicl.models.driver import Driver
from gmicl.models.optimizers import PlainDescent
from gmicl.models.recipe import Recipe
from gmicl.tasks.summaries import Batch
from gmicl.training.replicas import Replicas

DOUBTFUL = 0.7  # the fraction of queries that are drawn between two class means
EARLY = 12  # steps that find the way. Then the rates fall as PACE / t, which averages the noise
PACE, SCALE_PACE = 1.8, 6.0
REACH = 0.5  # the largest move of the logits, relative to their size
RENEWAL = 4  # later steps between two measurements of the Kronecker factors
LEAST = 100  # steps before a run may end by itself
RELATIVE, ABSOLUTE = 0.03, 2e-4  # the excess loss that noise may then add: the larger of these
UNKNOWN = 0.1  # stands for the excess loss of prompts that have no posterior


def natural_recipe(dim: int) -> Recipe:
    """The most steps that a run takes, each with enough prompts to see every direction."""
    return Recipe(3000, max(256, 8 * dim), queries=12, optimizer="natural", clip=None)


class Seen(NamedTuple):
    """A batch that has been through the model. Queries come last, where sums are fast."""

    batch: Batch
    logits: Tensor  # (B, c, Q)
    probs: Tensor
    weight: Tensor  # each query's part of the loss, (B, 1, Q)


class NaturalGradient(PlainDescent):
    """Call :meth:`look` after each backward pass, and then :meth:`step`."""

    def __init__(
        self,
        driver: Driver,
        replicas: Replicas,
        logits_of: Callable[[Batch], Tensor],
        lr: float | None,
    ) -> None:
        super().__init__(driver.module.parameters(), lr or 1.0)
        self._driver, self._weights = driver, self.param_groups[0]["params"]
        self._replicas, self._logits_of = replicas, logits_of
        # Running means. They stay out of self.state, which torch would round to the weights' width.
        self._means: list[dict[str, Any]] = [{} for _ in self._weights]
        self._steps = 0

    @property
    def needed(self) -> int:
        """The steps after which little noise is left in the weights, as far as it can tell."""
        if self._steps < LEAST:
            return LEAST
        # Near the minimum a Newton step hopes to gain half its decrement, and all of that is noise.
        noise = sum(means["decrement"] for means in self._means) / 2
        return max(LEAST, int(noise / max(RELATIVE * self._means[-1]["excess"], ABSOLUTE)))

    def look(self, batch: Batch, logits: Tensor) -> None:
        """Keep what the next step measures the curvature on."""
        logits = logits.detach().mT.contiguous()
        logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
        weight = torch.ones_like(logits[:, 0]) if batch.weight is None else batch.weight
        self._seen = Seen(batch, logits, logits.softmax(1), weight[:, None] / weight.numel())

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        if not all(weight.grad.isfinite().all() for weight in self._weights):
            self._weights[-1].fill_(math.nan)  # as any optimiser would, so that the loss reports it
            return
        self._steps += 1
        # The last weight starts alone: while it is near zero, the loss says nothing of the others.
        moving = list(range(len(self._weights)))[0 if self._steps > EARLY else -1 :]
        if self._steps <= EARLY + 1 or self._steps % RENEWAL == 0:
            self._measure(moving)
        for at, move in [(at, self._move(at)) for at in moving]:
            self._weights[at].sub_(move)

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"means": self._means, "steps": self._steps}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._means, self._steps = state_dict["means"], state_dict["steps"]

    def _measure(self, moving: list[int]) -> None:
        """Bring the Kronecker factors and the excess loss up to date."""
        batch, logits, probs, weight = self._seen
        assert self._driver.sides is not None
        sides, mass = self._driver.sides(batch), probs * weight
        slope = _wide(mass.sum(2).diag_embed() - mass @ probs.mT)  # of the softmax, in each prompt
        doubt = _wide((mass * (1 - probs)).sum(1)).flatten()
        excess = UNKNOWN
        if batch.posterior is not None:
            truth = batch.posterior.mT
            losses = truth * (truth.clamp_min(1e-30).log() - logits.log_softmax(1))
            excess = float((losses * weight).sum())
        # The curvature falls fast as the model grows sure, so old batches must soon be forgotten.
        rate = 3 / (self._steps + 2) if self._steps <= EARLY else 32 / (self._steps + 64)
        for at in moving:
            means, (left, right) = self._means[at], map(_wide, sides[at])
            left, right = left - left.mean(1, keepdim=True), right.flatten(0, 1)
            now = self._agreed(
                left=left.flatten(0, 1).T @ (slope @ left).flatten(0, 1),
                right=right.T @ (right * doubt[:, None]),
                doubt=float(doubt.sum()),
                excess=excess,
            )
            _follow(means, now, rate)
            means["left inverse"] = _inverse(means["left"], self._steps * len(left))
            means["right inverse"] = _inverse(means["right"], self._steps * len(right))

    def _move(self, at: int) -> Tensor:
        """What to take from one weight."""
        batch, logits, probs, share = self._seen
        weight, means = self._weights[at], self._means[at]
        gradient, before = _wide(weight.grad), weight.clone()
        direction = means["left inverse"] @ gradient @ means["right inverse"] * means["doubt"]
        decrement, pull = float((gradient * direction).sum()), float((weight.grad * weight).sum())

        # How the logits change along the direction, and along the weight itself.
        weight += (direction := direction.to(weight))
        changes = torch.stack([self._logits_of(batch).mT - logits, logits])
        weight.copy_(before)
        changes -= changes.mean(2, keepdim=True)
        spread = changes - (changes * probs).sum(2, keepdim=True)
        bend, scale_bend = (spread.square() * (probs * share)).sum((1, 2, 3)).tolist()
        now = self._agreed(stiffness=bend / (decrement or 1), scale_bend=scale_bend)

        # The rates come from earlier batches. A batch that chose its own would bias the result.
        known = now | (means if self._steps > 5 else {})
        _follow(means, now | {"decrement": decrement}, 3 / (self._steps + 2))
        late = max(0, self._steps - EARLY) + 2 * (at < len(self._weights) - 1)
        rate = 1 / (max(known["stiffness"], 0.5) + late / PACE)
        shrink = pull / (known["scale_bend"] or 1) / (2 + late / SCALE_PACE)

        def size(change: Tensor) -> float:
            return float((change.square().mean(1, keepdim=True) * share).sum().sqrt())

        sizes = self._agreed(
            move=size(rate * changes[0] + shrink * changes[1]), now=size(changes[1])
        )
        trusted = min(1, REACH * max(1, sizes["now"]) / (sizes["move"] or 1))
        move: Tensor = self.param_groups[0]["lr"] * trusted * (rate * direction + shrink * weight)
        return move

    def _agreed(self, **values: Any) -> dict[str, Any]:
        """The mean of each value over the replicas, which must all take the same step."""
        each = self._replicas.gathered(values)
        return {name: sum(one[name] for one in each) / len(each) for name in values}


def _wide(tensor: Tensor) -> Tensor:
    return tensor.cpu().double()


def _follow(means: dict[str, Any], now: dict[str, Any], rate: float) -> None:
    for name, value in now.items():
        means[name] = (1 - rate) * means.get(name, value) + rate * value


def _inverse(moment: Tensor, samples: int) -> Tensor:
    """Invert it where it is not zero. Until there are enough samples, lean on its diagonal."""
    moment = (moment + moment.T) / 2  # or rounding would turn its null directions into steep ones
    units = moment.diag().where(moment.diag() > 0, math.inf).rsqrt()
    ridge = torch.eye(len(moment)) * math.exp(-samples / len(moment))
    inverse: Tensor = torch.linalg.pinv(
        units[:, None] * moment * units + ridge, rtol=1e-11, hermitian=True
    )
    return units[:, None] * inverse * units
