"""What the trained model predicts on a given task, and how far that is from the truth."""

import math

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from gmicl._util import checks, streams
from gmicl._util.checks import Array
from gmicl.estimate import Estimate, RunningMean
from gmicl.models.sparse import sparse_logits
from gmicl.tasks.mixture import Noise, Tasks, check_queries

_NODES, _WEIGHTS = map(torch.from_numpy, np.polynomial.legendre.leggauss(32))


def _arguments(
    tasks: Tasks, query: Array, weight: Array, any_labels: bool = False
) -> tuple[Tensor, Tensor]:
    if not isinstance(tasks, Tasks):
        raise TypeError(f"tasks must be Tasks, got {type(tasks).__name__}")
    if tasks._shows is not None and not any_labels:
        raise ValueError("this formula needs tasks with no missing or flipped labels; use evaluate")
    weight = checks.square("weight", weight, tasks.dim).detach().cpu().double()
    return check_queries(tasks, query), weight


def limit_prediction(tasks: Tasks, query: Array, weight: Array) -> Float[Tensor, "B Q c"]:
    r"""The sparse model's prediction from an endless test prompt, ``(B, Q, c)``.

    .. math:: \hat y = \operatorname{softmax}_k(\pi_k \, \mu_k^\top W q)

    The tasks may break any assumption. With :func:`limit_weight` for :math:`W`, this is the limit
    of Remarks 3.7 and G.2. It does not depend on the tasks' own covariance.

    Under the shift ``"unlabelled"`` of strength :math:`s`, the logits shrink by :math:`1 - s`.
    Under ``"flips"``, their differences shrink by :math:`1 - sc/(c - 1)`.

    Args:
        tasks: The test tasks.
        query: ``(B, Q, d)``, or ``(Q, d)`` for the same points in every task.
        weight: The model's :math:`W`.

    Examples:
        >>> from gmicl import Tasks
        >>> from gmicl.theory import limit_prediction
        >>> tasks = Tasks([[-1.0], [1.0]], covariance=[1.0])
        >>> limit_prediction(tasks, [[0.5]], [[2.0]]).allclose(tasks.posterior([[0.5]]))
        True
    """
    query, weight = _arguments(tasks, query, weight, any_labels=True)
    return sparse_logits(tasks._endless_sums(), weight, query).softmax(-1)


def error_bound(tasks: Tasks, query: Array, weight: Array, length: int) -> Float[Tensor, "B Q"]:
    r"""Theorem 3.6's bound on the expected error at each query, without its :math:`o(\cdot)` term.

    The formula is our reconstruction from the theorem's proof.
    The tasks must have two classes, equal class priors and equal norms. :math:`G` is
    :math:`W/2 - \Lambda^{-1}`, and ``length`` is :math:`M`.

    Examples:
        >>> from gmicl import Tasks
        >>> from gmicl.theory import binary_error, error_bound
        >>> tasks = Tasks([[-1.0], [1.0]], covariance=[1.0])
        >>> given = (tasks, [[0.5]], [[1.9]], 1000)
        >>> bool(binary_error(*given) < error_bound(*given))
        True
    """
    query, weight = _arguments(tasks, query, weight)
    length = checks.integer("length", length)
    _need_two_classes(tasks)
    inverse = _assumed_inverse(tasks)
    variances, axes = torch.linalg.eigh(tasks.covariance)
    inverse_root = axes / variances.sqrt()[..., None, :] @ axes.mT
    m, u = tasks.means[:, 1:] - tasks.means[:, :1], 2 * tasks.means.sum(1, keepdim=True)
    a = (m @ inverse * query).sum(-1)
    largest = (weight / 2 - inverse).abs().amax((-2, -1))[..., None]
    from_training = largest * m.abs().sum(-1) * query.abs().sum(-1)
    from_counts = (u @ inverse * query).sum(-1).abs() / 2
    from_noise = 2 * math.sqrt(2 / math.pi) * (query.abs() @ inverse_root.abs()).sum(-1)
    slope = a.sigmoid() * (-a).sigmoid()
    bound: Tensor = slope * (from_training + (from_counts + from_noise) / math.sqrt(length))
    return bound


def binary_error(tasks: Tasks, query: Array, weight: Array, length: int) -> Float[Tensor, "B Q"]:
    """The exact expected error at each query, over prompts of ``length`` examples.

    Given the class counts the logit is Gaussian, so this is a binomial sum of one-dimensional
    integrals, good to about 1e-9. The tasks must have two classes, and may break any assumption.
    The cost grows as the square root of ``length``.
    """
    query, weight = _arguments(tasks, query, weight)
    length = checks.integer("length", length)
    _need_two_classes(tasks)
    direction = query @ weight.T
    first, second = (direction @ tasks.means.mT).unbind(-1)
    sd = (direction @ tasks.covariance * direction).sum(-1).sqrt() / math.sqrt(length)
    share = tasks.class_probs[..., 1, None].expand_as(sd)
    # Counts further than this from their mean have a total probability below 1e-13.
    terms = min(length + 1, 2 * math.ceil(4 * math.sqrt(length)) + 1)
    checks.fits(f"length={length:,}", 160 * terms)
    columns = torch.stack([first, second, sd, share, tasks.posterior(query)[..., 1]], -1)
    errors = []
    for chunk in columns.reshape(-1, 5, 1).split(max(1, 2000 // terms)):
        low, high, spread, p, truth = chunk.unbind(1)
        lowest = ((length * p).round() - terms // 2).clamp(0, length + 1 - terms)
        n = lowest + torch.arange(terms)
        rest = length - n
        logs = n.xlogy(p) + rest.xlogy(1 - p) - (n + 1).lgamma() - (rest + 1).lgamma()
        gaps = _mean_gap((n * high - rest * low) / length, spread, truth)
        errors.append((logs.softmax(1) * gaps).sum(1))
    return torch.cat(errors).view_as(sd)


def _mean_gap(mean: Tensor, sd: Tensor, truth: Tensor) -> Tensor:
    """E|σ(mean + sd·Z) − truth|, by Gauss–Legendre on the pieces between its sharp places."""
    sd = sd.clamp_min(1e-300)
    sharp = [(level - mean) / sd for level in (truth.logit(), -12, 0, 12)]
    ends = [torch.full_like(mean, end) for end in (-7.5, 7.5)]
    edges = torch.stack([*sharp, *ends], -1).clamp(-7.5, 7.5).sort(-1).values
    half = edges.diff() / 2
    z = torch.addcmul(edges[..., :-1, None], half[..., None], 1 + _NODES)
    mean, sd, truth = (part[..., None, None] for part in (mean, sd, truth))
    gap = torch.addcmul(mean, sd, z).sigmoid_().sub(truth).abs()
    pieces = (gap * z.square().mul_(-0.5).exp_()) @ _WEIGHTS
    return (half * pieces).sum(-1) / math.sqrt(2 * math.pi)


def leading_error(
    tasks: Tasks, query: Array, weight: Array, length: int, *, draws: int = 64, seed: int = 0
) -> Estimate[Tensor]:
    r"""The expected error at each query to leading order, ``(B, Q)``, for any number of classes.

    .. math:: \mathbb E\,\Delta \approx \mathbb E\,\|J (z - a)\|_{\max}, \qquad
        z - a \sim \mathcal N(\mu^\top G q,\ \Sigma / M)

    :math:`J` is the softmax's Jacobian at the true logits, and :math:`\Sigma/M` the covariance of
    the logits over prompts. The tasks must have equal class priors and equal norms. The mean is
    taken over ``draws`` values of :math:`z`; a few are enough if it is then averaged over tasks.
    """
    query, weight = _arguments(tasks, query, weight)
    length, draws = checks.integer("length", length), checks.integer("draws", draws)
    inverse = _assumed_inverse(tasks)
    logits = query @ inverse @ tasks.means.mT
    bias = sparse_logits(tasks.means, weight / tasks.classes, query) - logits
    reach = (query @ inverse * query).sum(-1, keepdim=True).sqrt()
    probs = logits.softmax(-1)
    rng, mean = streams.stream(seed, "leading error"), RunningMean()
    size = max(1, 2**18 // logits.numel())
    for start in range(0, draws, size):
        counts, noise = streams.normal(rng, 2, min(size, draws - start), *logits.shape)
        scatter = logits * (counts - counts.mean(-1, keepdim=True)) + reach * noise
        z = bias + math.sqrt(tasks.classes / length) * scatter
        mean.add((probs * (z - (probs * z).sum(-1, keepdim=True))).abs().amax(-1))
    return mean.tensor()


def _need_two_classes(tasks: Tasks) -> None:
    if tasks.classes != 2:
        raise ValueError(f"tasks must have two classes, got {tasks.classes}; see leading_error")


def _assumed_inverse(tasks: Tasks) -> Tensor:
    """Return Λ⁻¹, if the tasks keep the assumptions that the error's expansion needs."""
    noise = Noise.of(tasks.covariance)
    norms = noise.whiten(tasks.means).square().sum(-1)
    if not torch.allclose(norms, norms[:, :1], rtol=1e-5):
        raise ValueError("tasks must have means of equal Λ⁻¹-norm for this formula to apply")
    if (tasks.class_probs - 1 / tasks.classes).abs().max() > 1e-6:
        raise ValueError("tasks must have equal class priors for this formula to apply")
    return noise.inverse
