"""The cross-entropy of a softmax, its curvature, and Newton's method on it."""

from collections.abc import Callable

import torch
from jaxtyping import Float
from torch import Tensor


def log_softmax(logits: Tensor) -> Tensor:
    """Along the last axis. Torch is several times as fast if that short axis comes first."""
    return logits.movedim(-1, 0).log_softmax(0).movedim(0, -1).contiguous()


def cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    """The loss along the last axis."""
    return -(target * log_softmax(logits)).sum(-1)


def spread(probs: Float[Tensor, "*B c"], features: Float[Tensor, "*B c d"]) -> Tensor:
    """Return R with RᵀR = Fᵀ(diag(p) − ppᵀ)F, the covariance of the features F under p."""
    return probs.sqrt()[..., None] * (features - probs[..., None, :] @ features)


def newton(
    terms: Callable[[Tensor], tuple[float, Tensor, Tensor]],
    start: Tensor,
    rtol: float,
    origins: tuple[Tensor | float, ...] = (0.0,),
) -> Tensor | None:
    """Minimise a convex function, given its value, gradient and Hessian.

    Stops once a step is below ``rtol`` times the point's distance from each of the ``origins``.
    The Hessian measures both, so units do not matter. Returns None if that never happens.
    """
    point = start
    value, gradient, hessian = terms(point)
    for _ in range(60):
        factor, singular = torch.linalg.cholesky_ex(hessian)
        if singular:
            return None
        step = torch.cholesky_solve(gradient[:, None], factor)[:, 0]
        if all((step @ factor).norm() <= rtol * ((point - o) @ factor).norm() for o in origins):
            return point - step
        for _ in range(30):
            trial = terms(point - step)
            if trial[0] <= value + 1e-13 * abs(value):  # near the end, gains are below rounding
                break
            step = step / 2
        else:
            return None
        point, (value, gradient, hessian) = point - step, trial
    return None
