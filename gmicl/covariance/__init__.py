"""Builders for the covariance Λ. Each returns a float64 matrix of shape ``(d, d)``."""

import math
import warnings

import torch
from jaxtyping import Float
from torch import Tensor

from gmicl._util import checks, streams
from gmicl._util.checks import Array
from gmicl.covariance.text import Rows, readings

__all__ = ["conditioned", "isotropic", "matrix", "parse", "rotated", "standard"]


def matrix(covariance: Array) -> Float[Tensor, "d d"]:
    """Check any matrix, or ``d`` variances, and return it as a covariance.

    An asymmetry as small as rounding is averaged away.

    Raises:
        ValueError: If it is not square, finite, symmetric and positive definite.

    Examples:
        >>> from gmicl.covariance import matrix
        >>> matrix([1, 4]).tolist()
        [[1.0, 0.0], [0.0, 4.0]]
    """
    return checked(covariance, batched=False)


def parse(text: str, dim: int | None = None) -> Float[Tensor, "d d"]:
    """Read a typed covariance, of ``dim`` dimensions if that is given.

    Rows end at a semicolon, a line break or a closing bracket, and spaces or commas part the
    numbers. A single row or column holds variances, or all the entries if it can only be those, as
    ``1 0 0 1`` can. What NumPy, pandas, torch, R, MATLAB and spreadsheets print can be pasted as it
    is, with the names of its rows and columns.

    Decimal commas are read as such where nothing else fits, and refused where both readings do.
    If commas alone part the numbers, as in ``2,1;1,2`` or ``1,4``, they are separators.

    Examples:
        >>> from gmicl.covariance import parse
        >>> parse("2 0.5; 0.5 1").equal(parse("array([[2. , 0.5], [0.5, 1. ]])"))
        True
        >>> parse("1,5 2,5", dim=2).diag().tolist()
        [1.5, 2.5]
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be a string, got {type(text).__name__}")

    def built(rows: Rows) -> Tensor:
        entries = [entry for row in rows for entry in row]
        if len(rows) != 1 and any(len(row) != 1 for row in rows):
            return checks.square("covariance", matrix(rows), dim)
        side = math.isqrt(len(entries))
        if side**2 == len(entries) > 1 and (side == dim if dim else min(entries) <= 0):
            return matrix([entries[at : at + side] for at in range(0, side**2, side)])
        return checks.square("covariance", matrix(entries), dim)

    apart, decimal = readings(text)
    if decimal is None:
        return built(apart)
    if max(map(len, decimal)) == 1:  # nothing but commas parts the numbers
        bare = "[" not in text and "(" not in text
        if (bare and len(apart) > 2) or len(apart) == dim == 1:  # a column, or a single number
            return built(decimal)
        try:
            result = built(apart)
        except ValueError as error:
            raise ValueError(f"{error}. If its commas are decimal marks, write points") from None
        if len(apart) == 1 and dim is None and bare:
            note = "is read as two variances. If the comma is a decimal mark, write a point"
            warnings.warn(f"{text.strip()} {note}", stacklevel=2)
        return result
    size = len(apart[0])
    if len(apart) > 1:  # at most one reading is square
        return built(apart if size == len(apart) else decimal)
    two_rows = (dim, size) == (2, 4) and apart[0][1] == apart[0][2]  # as in 2,1 1,2
    if "\t" in text or not (dim in (None, size) or two_rows):  # a spreadsheet's cell is one number
        return built(decimal)
    if dim != size:
        raise ValueError(
            f"the commas may be decimal marks (d = {len(decimal[0])}) or separators "
            f"(d = {dim or size}); "
            "write decimals with a point, or put a space after each comma that separates"
        )
    return built(apart)


def isotropic(dim: int, variance: float = 1.0) -> Float[Tensor, "d d"]:
    """The same variance in every direction."""
    return checks.positive("variance", variance) * torch.ones_like(_ramp(dim)).diag()


def conditioned(dim: int, condition: float, *, variance: float = 1.0) -> Float[Tensor, "d d"]:
    """A diagonal matrix with a given ratio of largest to smallest variance.

    The variances rise in equal ratios, and ``variance`` is their geometric mean.

    Examples:
        >>> from gmicl.covariance import conditioned
        >>> conditioned(3, 16).diag().tolist()
        [0.25, 1.0, 4.0]
    """
    ramp = _ramp(dim)
    condition = checks.number("condition", condition, 1)
    if len(ramp) == 1 and condition != 1:
        raise ValueError(f"condition must be 1 when dim is 1, got {condition:g}")
    return matrix(checks.positive("variance", variance) * condition ** (ramp - 0.5))


def standard(dim: int = 20) -> Float[Tensor, "d d"]:
    """The book's standard choice: variances in even steps from 1 to 5.

    Examples:
        >>> from gmicl.covariance import standard
        >>> standard(3).diag().tolist()
        [1.0, 3.0, 5.0]
    """
    return (1 + 4 * _ramp(dim)).diag()


def rotated(
    covariance: Array, degrees: float | None = None, *, seed: int = 0
) -> Float[Tensor, "d d"]:
    """Turn a covariance, keeping its eigenvalues.

    Args:
        covariance: A matrix or ``d`` variances.
        degrees: The angle, anticlockwise in the plane of the first and last coordinates.
            Without it, the rotation is uniformly random.
        seed: Chooses the random rotation.

    Examples:
        >>> from gmicl.covariance import rotated
        >>> rotated([1, 3], 45).round(decimals=6).tolist()
        [[2.0, -1.0], [-1.0, 2.0]]
    """
    start = matrix(covariance)
    dim = len(start)
    if degrees is None:
        q, r = torch.linalg.qr(streams.normal(streams.stream(seed, "rotation"), dim, dim))
        turn = q * r.diagonal().sign()  # without the signs, QR is not uniform
    else:
        angle = math.radians(checks.number("degrees", degrees))
        turn = torch.eye(dim, dtype=torch.float64)
        if dim > 1:
            turn[0, 0] = turn[-1, -1] = math.cos(angle)
            turn[-1, 0], turn[0, -1] = math.sin(angle), -math.sin(angle)
    return matrix(turn @ start @ turn.T)


def _ramp(dim: int) -> Tensor:
    dim = checks.integer("dim", dim)
    checks.fits(f"dim={dim}", dim * dim)
    return torch.linspace(0, 1, dim, dtype=torch.float64)


def checked(covariance: Array, *, batched: bool) -> Tensor:
    """Do the work of :func:`matrix`, for a stack of matrices too if ``batched``."""
    if isinstance(covariance, str):
        raise TypeError("covariance must hold real numbers. gmicl.covariance.parse reads text")
    value = checks.doubles("covariance", covariance)
    if value.ndim == 1:
        checks.fits(f"a covariance of {len(value)} dimensions", len(value) ** 2)
        value = value.diag()
    shapes = "(d,), (d, d) or (B, d, d)" if batched else "(d,) or (d, d)"
    if not 2 <= value.ndim <= 2 + batched or value.shape[-1] != value.shape[-2]:
        raise ValueError(f"covariance must have shape {shapes}, got {tuple(value.shape)}")
    if value.numel() == 0:
        raise ValueError("covariance is empty")
    spread = value.diagonal(dim1=-2, dim2=-1).abs().sqrt()
    gap = (value - value.mT).abs()
    if (gap > 1e-5 * spread[..., None] * spread[..., None, :]).any():
        raise ValueError(
            f"covariance must be symmetric, but differs from its transpose by {gap.max():.3g}"
        )
    value = (value + value.mT) / 2
    eigenvalues = torch.linalg.eigvalsh(value).reshape(-1, value.shape[-1])
    low, high = eigenvalues[:, 0], eigenvalues[:, -1]
    bad = low <= 1e-14 * high.abs()
    if bad.any():
        worst = float(low[bad].min())
        note = ", which is zero to working precision" if worst > 0 else ""
        raise ValueError(
            f"covariance must be positive definite, but has the eigenvalue {worst:.3g}{note}"
        )
    return value
