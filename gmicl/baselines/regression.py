"""Softmax regression with a ridge penalty, by Newton's method on many prompts at once."""

import itertools

import torch
from jaxtyping import Float
from torch import Tensor

from gmicl._util import checks
from gmicl.baselines.base import Baseline

MOST_STEPS = 200
DIRECT = 500  # the most unknowns for which the Hessian is formed and factored


class SoftmaxRegression(Baseline):
    r"""scikit-learn's ``LogisticRegression``, solved to convergence. Its ``alpha`` is ``1 / C``.

    It minimises ``C`` times the summed cross-entropy plus half the squared weights. The
    intercepts are not penalised.

    The model is fitted to the classes that the prompt holds. A missing class gets probability
    zero, so a single class gets one. The penalty keeps the weights finite on separable data, with
    one example a class and with M < d. A constant feature gets no weight, so identical points
    give the class frequencies.

    Args:
        classes: The number of classes, ``c``.
        C: The inverse strength of the penalty.

    Examples:
        >>> from gmicl import SoftmaxRegression
        >>> SoftmaxRegression(classes=3).predict([[[-1.0], [1.0]]], [[0, 2]], [[[0.5]]])
        tensor([[[0.4164, 0.0000, 0.5836]]], dtype=torch.float64)
    """

    def __init__(self, classes: int, C: float = 1.0) -> None:
        super().__init__(classes)
        self.C = checks.positive("C", C)

    def __repr__(self) -> str:
        return f"SoftmaxRegression(classes={self.classes}, C={self.C:g})"

    def _floats(self, length: int, dim: int, queries: int) -> int:
        unknowns = (self.classes - 1) * (min(dim, length) + 1)
        return max((length + queries) * max(dim, self.classes), min(unknowns, DIRECT) ** 2)

    def _predict(self, x: Tensor, y: Tensor, query: Tensor) -> Tensor:
        centre = x.mean(1, keepdim=True)  # the free intercepts absorb this
        x, query = x - centre, query - centre
        if x.shape[1] < x.shape[2]:  # the weights lie in the span of the examples
            span = torch.linalg.qr(x.mT).Q
            x, query = x @ span, query @ span
        x, query = (torch.nn.functional.pad(each, (0, 1), value=1) for each in (x, query))
        members = torch.nn.functional.one_hot(y, self.classes).double()
        present = members.any(1)
        probs = present[:, None].expand(-1, query.shape[1], -1).double()
        for held in present.sum(1).unique().tolist():
            if held == 1:
                continue
            rows = present.sum(1) == held
            columns = present[rows].nonzero()[:, 1].view(-1, 1, held)
            targets = members[rows].gather(2, columns.expand(-1, x.shape[1], -1))
            # With two classes scikit-learn penalises the difference of the two weight vectors.
            weights = _fit(x[rows], targets, (2 if held == 2 else 1) / self.C)
            found = (query[rows] @ weights).softmax(-1)
            probs[rows] = probs[rows].scatter(2, columns.expand_as(found), found)
        return probs


def _fit(x: Float[Tensor, "B M d"], targets: Tensor, penalty: float) -> Float[Tensor, "B d c"]:
    """The weights, with the intercepts last. Each row sums to zero, which leaves c − 1 unknowns."""
    count, _, dim = x.shape
    classes = targets.shape[2]
    centred = torch.eye(classes).double()[:, 1:] - 1 / classes
    basis: Tensor = torch.linalg.qr(centred).Q  # (c, c − 1)
    ridge = torch.full((dim, 1), penalty, dtype=torch.float64)
    ridge[-1] = 0

    def objective(weights: Tensor) -> tuple[Tensor, Tensor]:
        log_probs = (basis @ weights.mT @ x.mT).log_softmax(1).mT  # faster along the long axis
        cost = (ridge * weights.square()).sum((1, 2)) / 2 - (targets * log_probs).sum((1, 2))
        return cost, log_probs.exp()

    solution = x.new_zeros(count, dim, classes - 1)
    rows, weights = torch.arange(count), solution.clone()
    cost, probs = objective(weights)
    for _ in range(MOST_STEPS):
        gradient = x.mT @ ((probs - targets) @ basis) + ridge * weights
        solve = _newton_step if gradient[0].numel() <= DIRECT else _conjugate_step
        step = solve(x, probs, basis, ridge, gradient)
        gain, start = (gradient * step).sum((1, 2)), cost
        for _ in range(40):
            cost, probs = objective(weights - step)
            too_far = ~(cost <= start * (1 + 1e-13) + 1e-15)
            if not too_far.any():
                break
            step[too_far] /= 2
        solution[rows] = weights = weights - step
        going = gain > 1e-10 * cost + 1e-14
        if not going.any():
            return solution @ basis.T
        if not going.all():
            state = (rows, x, targets, weights, cost, probs)
            rows, x, targets, weights, cost, probs = (part[going] for part in state)
    raise RuntimeError(
        f"softmax regression did not converge in {MOST_STEPS} steps; use a smaller C"
    )


def _newton_step(
    x: Tensor, probs: Tensor, basis: Tensor, ridge: Tensor, gradient: Tensor
) -> Tensor:
    count, dim, free = gradient.shape
    mean = probs @ basis
    hessian = x.new_empty(count, free, dim, free, dim)
    for a, b in itertools.combinations_with_replacement(range(free), 2):
        curvature = probs @ (basis[:, a] * basis[:, b]) - mean[..., a] * mean[..., b]
        hessian[:, a, :, b] = hessian[:, b, :, a] = x.mT @ (x * curvature[..., None])
    hessian = hessian.view(count, free * dim, free * dim)
    diagonal = hessian.diagonal(dim1=1, dim2=2)
    # Saturated probabilities leave directions with no curvature, or less than none by rounding.
    diagonal += ridge[:, 0].repeat(free) + 1e-14 * x.square().sum(1).repeat(1, free)
    step = torch.cholesky_solve(gradient.mT.reshape(count, -1, 1), torch.linalg.cholesky(hessian))
    return step.view(count, free, dim).mT


def _conjugate_step(
    x: Tensor, probs: Tensor, basis: Tensor, ridge: Tensor, gradient: Tensor
) -> Tensor:
    """Nearly the same step, by conjugate gradients, which need only products with the Hessian."""

    def inner(left: Tensor, right: Tensor) -> Tensor:
        return (left * right).sum((1, 2), keepdim=True).clamp_min(1e-300)

    # The preconditioner gives every class the same curvature at a point.
    doubt = (probs * (1 - probs)).sum(2, keepdim=True) / basis.shape[1] + 1e-12
    root = torch.linalg.cholesky(x.mT @ (x * doubt) + ridge[:, 0].diag())
    step, residual = torch.zeros_like(gradient), gradient
    direction = torch.cholesky_solve(residual, root)
    size = start = inner(residual, direction)
    for _ in range(200):
        change = x @ direction @ basis.T
        change = probs * (change - (probs * change).sum(2, keepdim=True))
        bent = x.mT @ (change @ basis) + ridge * direction
        length = (size > 1e-4 * start) * size / inner(direction, bent)
        if not length.any():
            break
        step, residual = step + length * direction, residual - length * bent
        scaled, before = torch.cholesky_solve(residual, root), size
        size = inner(residual, scaled)
        direction = scaled + size / before * direction
    return step
