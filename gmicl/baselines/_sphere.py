"""The evidence for labelled points under the paper's prior, whose means share one sphere.

Everything is whitened, in the eigenbasis of Λ. The first mean ν has the precisions λ, and the
others are uniform on the sphere of radius r = ‖ν‖. With n points and the class sums s_j,

    evidence ∝ ∫ exp(−νᵀλν/2 + s₀ᵀν − n r²/2) Π_{j>0} ψ(r‖s_j‖) dν.

Adding any tilt τ to λ makes this the mean of a function of r under a Gaussian. The density of r
there comes from its Laplace transform, and what is left is an integral over r alone.
"""

import math
from functools import cache

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

RADII, NODES = 32, 80  # the points along the radius, and along the contour
REACH = 5.5  # of the radii, in standard deviations
STRETCH = 20  # nodes at a time
FAINT = -60  # the log of a term that is too small to matter
SPACING = 1e-3  # of the table of ψ, in log(1 + t); interpolation then errs by about 1e-6

_ROOTS, _WEIGHTS = map(torch.from_numpy, np.polynomial.legendre.leggauss(RADII))
# Half a hyperbola that leans π/12 to the left. No factor of the transform grows up to π/4.
_ANGLES = 0.18 * (torch.arange(NODES, dtype=torch.float64) + 0.5) + 1j * math.pi / 12
_CONTOUR, _TANGENT = math.sin(math.pi / 12) + 1j * _ANGLES.sinh(), _ANGLES.cosh()


def log_evidence(
    variances: Float[Tensor, " d"],
    first: Float[Tensor, "R d"],
    sizes: Float[Tensor, "R c-1"],
    count: int,
) -> Float[Tensor, " R"]:
    """Up to a constant, given the first class's sum and the lengths of the others' sums."""
    dim, squares = len(variances), first.square()
    precision = _tilted(variances, squares, sizes, count)
    offsets = squares / precision.square()
    mean = (offsets + 1 / precision).sum(1, keepdim=True)  # of r², under the tilted Gaussian
    variance = ((4 * offsets + 2 / precision) / precision).sum(1, keepdim=True)
    bend = (_push(0.99 * mean, sizes, dim) - _push(1.01 * mean, sizes, dim)) / (0.04 * mean)
    reach = REACH / (1 / variance + bend).sqrt()  # the other classes narrow r² further
    low, high = (mean - reach).clamp_min(0).sqrt(), mean.sqrt() + reach / (2 * mean.sqrt())
    radius = low + (high - low) * (1 + _ROOTS) / 2  # (R, RADII)

    logs = (precision[:, :1] - variances[0] - count) * radius.square() / 2
    logs += log_sphere_mean(radius[:, None] * sizes[..., None], dim).sum(1)
    top = logs.amax(1, keepdim=True)
    scale = torch.minimum(3 / variance.sqrt(), precision[:, :1] / 2)  # well clear of the poles
    density = _density(radius.square(), precision, squares, scale)
    integral = (density * (logs - top).exp() * radius * (high - low)) @ _WEIGHTS
    return integral.log() + top[:, 0] + (squares / precision - precision.log()).sum(1) / 2


def _push(square: Tensor, sizes: Tensor, dim: int) -> Float[Tensor, "R 1"]:
    """Twice the slope of Σ log ψ in r², nearly. An error here only moves the nodes a little."""
    squares = sizes.square()
    below = (dim - 1) / 2 + ((dim + 1) ** 2 / 4 + square * squares).sqrt()
    return (squares / below).sum(1, keepdim=True)


def _tilted(variances: Tensor, squares: Tensor, sizes: Tensor, count: int) -> Float[Tensor, "R d"]:
    """The precisions λ + τ whose Gaussian has its mean r² where the integrand peaks."""
    gaps, most = variances - variances[0], float(variances[0]) + count
    log, step = torch.full_like(squares[:, :1], math.log(most) - 16), 8.0
    for _ in range(22):  # bisection on the log of the least precision
        least = log.exp()
        spread = (gaps + least).reciprocal_()
        square = (squares * spread).add_(1).mul_(spread).sum(1, keepdim=True)
        log += step * (most - least - _push(square, sizes, len(gaps))).sign()
        step /= 2
    return gaps + log.exp()


def _density(square: Tensor, precision: Tensor, squares: Tensor, scale: Tensor) -> Tensor:
    """The density of r² under the tilted Gaussian, up to a constant, by a contour integral."""
    density, half = torch.zeros_like(square), square[..., None] / 2
    start = (squares / precision - precision.log()).sum(1, keepdim=True) / 2
    for contour, tangent in zip(_CONTOUR.split(STRETCH), _TANGENT.split(STRETCH), strict=True):
        # In real arithmetic, which is several times as fast as torch's complex.
        across, up = scale * contour.real, scale * contour.imag  # (R, STRETCH)
        real = precision[:, None] + across[..., None]  # (R, STRETCH, d)
        size = real.square().add_(up.square()[..., None])
        pull = squares[:, None] / size
        level = (pull * real).sum(2) / 2 - size.log_().sum(2) / 4 + tangent.abs().log() - start
        turn = (real.div_(up[..., None]).atan_().sum(2) - math.pi / 2 * real.shape[2]) / 2
        turn += tangent.angle() - up * pull.sum(2) / 2
        logs = torch.addcmul(level[:, None], half, across[:, None]).clamp_min_(FAINT)
        waves = torch.addcmul(turn[:, None], half, up[:, None]).cos_()
        density += waves.mul_(logs.exp()).sum(2)
        if (logs[..., -1] == FAINT).all():  # the terms have died away, and do not come back
            break
    return scale * density


def log_sphere_mean(t: Tensor, dim: int) -> Tensor:
    """log ψ(t), where ψ(t) is the mean of exp(t·v₁) over unit vectors v."""
    table, slopes = _table(dim)
    place = t.log1p().div_(SPACING)
    index = place.long().clamp_(max=len(slopes) - 1)  # beyond the table, the line goes on
    return place.sub_(index).mul_(slopes.take(index)).add_(table.take(index)).add_(t)


@cache
def _table(dim: int) -> tuple[Tensor, Tensor]:
    """log ψ(t) − t, tabulated because Bessel functions are slow."""
    from scipy import special

    t, order = np.expm1(np.arange(1, 18_000) * SPACING), dim / 2 - 1
    bessel = special.ive(order, t)
    small = bessel < 1e-280  # the series serves where the Bessel function underflows
    values = math.lgamma(dim / 2) + order * np.log(2 / t) + np.log(np.where(small, 1, bessel))
    k = np.arange(1, dim + 1)
    series = np.log(t[small, None] ** 2 / 4 / k / (order + k))
    values[small] = np.logaddexp(0, special.logsumexp(series.cumsum(1), 1)) - t[small]
    table = torch.from_numpy(np.concatenate([[0.0], values]))
    return table, table.diff()
