"""The optimisers that the models' recipes use, beyond torch's own."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor
from torch.optim import Optimizer

from gmicl.tasks.summaries import Batch

BETAS = (0.9, 0.99)  # Adam's
MOMENTUM, DECAY = 0.9, 0.1  # Muon's


class PlainDescent(Optimizer):
    """Gradient descent with a constant step.

    torch's SGD and its ``add_param_group`` import its compiler, which takes longer than most runs.
    """

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        self.param_groups.append(self.defaults | param_group)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            if weight.grad is not None:
                weight.sub_(weight.grad, alpha=group["lr"])


def adam(parameters: Iterable[Tensor], lr: float) -> Optimizer:
    """Adam, which here accepts an empty list."""
    return torch.optim.Adam([{"params": list(parameters)}], lr, BETAS, foreach=True)


def whitening(batch: Batch) -> Float[Tensor, "d d"]:
    """A matrix A for which the rows of ``query @ A`` have about the identity's second moment."""
    variances, axes, units = _spectrum(batch)
    whiten: Tensor = axes / variances.sqrt() @ axes.T / units[:, None]
    return whiten.to(batch.query)


def check_float32(batch: Batch) -> None:
    """Refuse points whose inverse covariance a weight cannot hold."""
    variances, width = _spectrum(batch)[0], batch.query.dtype
    condition = float(variances.max() / variances.min())
    if width == torch.float32 and condition * torch.finfo(width).eps > 0.3:
        raise ValueError(
            f"the points' covariance has a condition number of about {condition:.0e} along "
            "oblique axes, so rounding to float32 would swamp W. Train model.double()"
        )


def _spectrum(batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """The queries' variances and their axes, after each feature is divided by its unit."""
    points = batch.query.flatten(0, 1).cpu().double()
    # Other data may have features that are seldom on, and whitening those would wreck a step.
    gaussian = batch.posterior is not None and (points != 0).double().mean(0).min() > 0.5
    units = points.square().mean(0).sqrt() if gaussian else torch.ones_like(points[0])
    points = points / (units := units.where(units > 0, 1))
    variances, axes = torch.linalg.eigh(points.T @ points / len(points))
    if len(points) < 4 * len(axes):  # too few to tell directions apart
        variances = variances.mean().expand_as(variances)
    usual = float(variances.mean()) or 1.0  # for a direction that the data hardly has
    variances = variances.where(variances > (1e-14 * variances.max() if gaussian else usual), usual)
    return variances, axes, units


class WhitenedAdam(torch.optim.Adam):
    """Adam in coordinates where the points are white, so that one rate suits any Λ.

    The first weight's leading columns are V Aᵀ, or A V Aᵀ if points meet it on ``both_sides``, and
    Adam works on V. A is in ``state``, so a run that was saved without one goes on without it.
    """

    def __init__(
        self, parameters: list[Tensor], lr: float, whiten: Tensor, both_sides: bool = False
    ) -> None:
        super().__init__(parameters, lr, BETAS, foreach=len(parameters) > 1)
        self.state["points"] = {"whiten": whiten}  # type: ignore[index]
        self._both_sides = both_sides

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        weight, whiten = self.param_groups[0]["params"][0], self.state["points"].get("whiten")  # type: ignore[index]
        if whiten is None or weight.grad is None:
            super().step()
            return
        columns, gradient = weight[:, : len(whiten)], weight.grad[:, : len(whiten)]
        gradient.copy_((whiten.T @ gradient if self._both_sides else gradient) @ whiten)
        before = columns.clone()
        columns.zero_()  # so that Adam leaves its step there
        super().step()
        columns.copy_(before + (whiten @ columns if self._both_sides else columns) @ whiten.T)


class Muon(Optimizer):
    """Momentum whose update to each matrix is made nearly orthogonal.

    torch.optim.Muon does the same, but one matrix at a time, in bfloat16, which is slow on most
    laptops, and only in recent versions of torch. The polynomial's coefficients are its own.
    """

    def __init__(self, matrices: Iterable[Tensor], lr: float = 0.0) -> None:
        super().__init__([{"params": list(matrices)}], {"lr": lr})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        lr, groups = self.param_groups[0]["lr"], defaultdict(list)
        for matrix in self.param_groups[0]["params"]:
            if matrix.grad is not None:
                if not (state := self.state[matrix]):
                    state["momentum"] = torch.zeros_like(matrix)
                momentum = state["momentum"].lerp_(matrix.grad, 1 - MOMENTUM)
                ahead, (rows, columns) = matrix.grad.lerp(momentum, MOMENTUM), matrix.shape
                wide = (matrix.T, ahead.T) if rows > columns else (matrix, ahead)
                groups[wide[0].shape].append((*wide, max(1, rows / columns) ** 0.5))
        for group in groups.values():  # matrices of one shape are done together
            updates = orthogonalised(torch.stack([ahead for _, ahead, _ in group]))
            for (view, _, gain), update in zip(group, updates, strict=True):
                view.mul_(1 - lr * DECAY).sub_(update, alpha=lr * gain)


def orthogonalised(matrices: Tensor) -> Tensor:
    """Push the singular values of a stack of wide matrices towards one, by Newton–Schulz steps."""
    x: Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x
