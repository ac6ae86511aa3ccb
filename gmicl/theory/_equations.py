"""The equations that G solves, on one chunk of tasks. See ``_proposal`` for the coordinates.

The unknowns are δ's coefficients in a basis, whose first column is all ones.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import torch
from jaxtyping import Float
from torch import Tensor

from gmicl._util import streams
from gmicl.theory._proposal import Sample
from gmicl.theory._softmax import log_softmax, spread

BLUR = 0.3  # which overstates the blurred curvature by about 4%


class Terms(NamedTuple):
    """A convex objective at one value of δ, summed over tasks unless it has an axis for them."""

    value: float
    gradients: Float[Tensor, "B K"]
    hessian: Float[Tensor, "K K"]
    leverage: Float[Tensor, " B"]  # each task's part of the Hessian's trace


Objective: TypeAlias = Callable[[Tensor], Terms]


def smooth_basis(variances: Tensor, rtol: float) -> Float[Tensor, "d K"]:
    """A basis for δ, which by symmetry is one smooth function of each axis's log variance.

    Axes of nearly equal variance then share their evidence, and K hardly grows with d. It keeps
    each principal component of such functions that is large enough to show at this precision.
    """
    logs = variances.log()
    kernel = (-(logs[:, None] - logs).square() / 8).exp()
    kernel = kernel - kernel.mean(0) - kernel.mean(1, keepdim=True) + kernel.mean()
    sizes, shapes = torch.linalg.eigh(kernel)
    kept = shapes[:, sizes > max(1e-10, min(rtol, 0.02) ** 2)]
    return torch.cat([torch.ones_like(logs)[:, None], kept * len(logs) ** 0.5], 1)


def _curvature(probs: Tensor, features: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    root = spread(probs, features) * weight.sqrt()[:, None, None]
    return root.flatten(0, 1).T @ root.flatten(0, 1), root.square().sum((1, 2))


def paired_loss(sample: Sample, basis: Tensor, length: float, seed: int) -> Objective:
    """The training loss L, with the noise of order 1/√N cancelled within each task.

    Each task is used with both signs of the noise in its class sums, and with every cyclic shift
    of its class counts. All 2c versions have the true distribution, and their first-order
    deviations sum to zero. So G, which is of order 1/N, keeps its relative precision.
    """
    count, classes, dim = sample.means.shape
    rng = streams.stream(seed, "pairs")
    signal = sample.means * sample.query[:, None] @ basis  # (B, c, K)
    noise = streams.normal(rng, count, classes, dim).mul_(sample.query[:, None]) @ basis
    counts = torch.stack([sample.counts.roll(shift, 1) for shift in range(classes)], 1)
    gain = (counts * classes / length).repeat(1, 2, 1)  # (B, 2c, c)
    jitter = counts.sqrt() * classes / length
    jitter = torch.cat([jitter, -jitter], 1)
    truth = sample.logits.softmax(-1)[:, None]
    weight, calibrated, ones = sample.weight, sample.calibrated, torch.eye(basis.shape[1])[0]
    pick, rows = torch.from_numpy(rng.random((count, 1))), torch.arange(count)

    def terms(delta: Tensor) -> Terms:
        scale = ones + delta
        logits = gain * (signal @ scale)[:, None] + jitter * (noise @ scale)[:, None]
        log_probs = log_softmax(logits)
        probs = log_probs.exp()
        residual = probs - truth
        gradients = (residual * gain).mean(1, keepdim=True) @ signal
        gradients += (residual * jitter).mean(1, keepdim=True) @ noise
        # Where the model is overconfident, its loss bends sharply in a strip that few tasks hit.
        # Blurring widens the strip and keeps the total bend, so that the Hessian settles.
        blur = (BLUR * scale[0] / calibrated).clamp_min(1)[:, None, None]
        blurred = probs if blur.max() == 1 else log_softmax(logits / blur).exp()
        # Nothing cancels in the Hessian, so one version is enough, picked in proportion to doubt.
        doubt = (blurred * (1 - blurred)).sum(2) + 1e-300
        running = doubt.cumsum(1)
        one = rows, (running[:, :-1] < pick * running[:, -1:]).sum(1)
        features = gain[one][..., None] * signal + jitter[one][..., None] * noise
        if blurred is not probs:  # scaling W moves no boundary
            features[..., 0] -= (1 - 1 / blur[:, 0]) * logits[one] / scale[0]
        share = weight * doubt.mean(1) / doubt[one] / blur[:, 0, 0]
        return Terms(
            float(-(truth * log_probs).sum(2).mean(1) @ weight),
            gradients[:, 0] * weight[:, None],
            *_curvature(blurred[one], features, share),
        )

    return terms


def leading_order(sample: Sample, basis: Tensor) -> Objective:
    """The quadratic ½ δᵀSδ + Rᵀδ whose minimiser is the limit of Nδ. It needs no more draws.

    R is N times the gradient of L at cΛ⁻¹, from the second-order Taylor expansion in the noise
    of the class sums, and S is the Hessian of the limiting loss there.
    """
    a, query, weight = sample.logits, sample.query, sample.weight
    classes = a.shape[1]
    p = a.softmax(-1)
    eye = torch.eye(classes, dtype=a.dtype)
    jacobian = p[:, :, None] * (eye - p[:, None, :])  # J = diag(p) − ppᵀ
    imbalance = classes * eye - 1  # N times the covariance of the scaled counts
    noise = imbalance * a[:, :, None] * a[:, None, :]  # Σ, N times that of the logits
    noise = noise + classes * eye * query.square().sum(1)[:, None, None]
    offsets = eye - p[:, None, :]  # row k is e_k − p
    bend = (offsets @ noise * offsets).sum(2) - (jacobian * noise).sum((1, 2))[:, None]
    on_means = p * bend / 2 + (jacobian * imbalance * a[:, None, :]).sum(2)
    features = sample.means * query[:, None] @ basis
    on_query = classes * (p * (1 - p)).sum(1, keepdim=True)
    pull = (on_means[:, None] @ features)[:, 0] + on_query * (query.square() @ basis)
    hessian, leverage = _curvature(p, features, weight)

    def terms(delta: Tensor) -> Terms:
        push = ((jacobian @ (features @ delta)[..., None]).mT @ features)[:, 0]
        value = float(weight @ (pull + push / 2) @ delta)
        return Terms(value, (pull + push) * weight[:, None], hessian, leverage)

    return terms
