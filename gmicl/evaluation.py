"""Score any predictor on any source."""

import copy
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Literal, TypeAlias

import torch
from jaxtyping import Float
from torch import Tensor, nn

from gmicl import _checks, _random
from gmicl._checks import Array
from gmicl._progress import progress
from gmicl.estimate import Estimate, tally
from gmicl.models.driver import Driver
from gmicl.models.predicting import Predictor, check_sizes, classes_of, placement, predict
from gmicl.tasks.prompts import Prompts, check_fixed
from gmicl.tasks.sources import Sampler, Source
from gmicl.tasks.summaries import EXAMPLES, Batch

Metric: TypeAlias = Literal["error", "total_variation", "excess_loss", "log_loss", "accuracy"]
CLIP = 1e-12
FEW = 10  # tasks; a mean that rests on fewer is too skewed for ±2 standard errors to cover it
METRICS: dict[Metric, str] = {  # each score's name for readers
    "error": "mean error Δ",
    "total_variation": "total variation",
    "excess_loss": "excess loss",
    "log_loss": "log loss",
    "accuracy": "accuracy",
}


@dataclass(frozen=True)
class Scores:
    r"""A predictor's mean scores, each an :class:`Estimate` with its standard error over tasks.

    The first three compare the prediction :math:`\hat y` with the true posterior :math:`p`,
    and are None for a source that has none. Losses clip probabilities at :math:`10^{-12}`.

    Attributes:
        error: The paper's inference error, :math:`\max_k |\hat y_k - p_k|`.
        total_variation: :math:`\frac12 \sum_k |\hat y_k - p_k|`. It equals ``error`` for up to
            three classes, and is at least that beyond.
        excess_loss: The log loss above the truth's, :math:`\sum_k p_k \log(p_k / \hat y_k)`.
        log_loss: The cross-entropy on the queries' labels.
        accuracy: How often the most probable class is the query's label.
    """

    error: Estimate[float] | None
    total_variation: Estimate[float] | None
    excess_loss: Estimate[float] | None
    log_loss: Estimate[float]
    accuracy: Estimate[float]

    def __repr__(self) -> str:
        return "\n".join(f"{name:<16}{score}" for name, score in vars(self).items())


def inference_error(probs: Array, posterior: Array) -> Float[Tensor, "..."]:
    r"""The paper's inference error for each query, :math:`\Delta = \max_k |\hat y_k - p_k|`.

    Args:
        probs: Predicted probabilities, ``(..., c)``.
        posterior: The true ones, of the same shape.

    Examples:
        >>> from gmicl import inference_error
        >>> inference_error([[0.5, 0.25, 0.25]], [[1, 0, 0]]).tolist()
        [0.5]
    """
    if posterior is None:
        raise TypeError("posterior is None: these prompts have no true probabilities")
    probs = _checks.probabilities("probs", probs)
    truth = _checks.probabilities("posterior", posterior)
    if probs.shape != truth.shape:
        raise ValueError(
            f"probs has the shape {tuple(probs.shape)}, but posterior has {tuple(truth.shape)}"
        )
    return (probs - truth).abs().amax(-1)


def task_scores(probs: Tensor, batch: Prompts | Batch) -> dict[str, Tensor]:
    """Each score for each task, ``(B,)``, averaged over its queries."""
    label, truth = batch.query_label.cpu(), batch.posterior
    log_probs = probs.clamp_min(CLIP).log()
    scores = {
        "log_loss": -log_probs.gather(-1, label[..., None])[..., 0],
        "accuracy": (probs.argmax(-1) == label).double(),
    }
    if truth is not None:
        gap = (probs - truth).abs()
        scores["error"] = gap.amax(-1)
        scores["total_variation"] = gap.sum(-1) / 2
        scores["excess_loss"] = (truth * (truth.clamp_min(CLIP).log() - log_probs)).sum(-1)
    return {name: score.mean(1) for name, score in scores.items()}


def warn_if_rare(scores: Mapping[str, Estimate[float]], count: int, whose: str = "") -> None:
    """Warn if a few of the tasks carry a mean, whose standard error is then unreliable too."""
    carried = {}
    for name in filter(scores.__contains__, METRICS):
        score = scores[name]
        mean = 1 - score.value if name == "accuracy" else score.value
        if count >= FEW and score.stderr > 0 and mean > 0:
            # (Σx)² / Σx², the number of equal terms that would give the same relative error
            tasks = 1 / (1 / count + (score.stderr / mean) ** 2)
            if tasks < min(FEW, max(1.5, count / 25)):
                carried[name] = tasks
    if carried:
        warnings.warn(
            f"about {max(1, round(min(carried.values())))} of the {count:,} tasks carry the "
            f"{', '.join(carried)}{whose}. Mistakes are rare here, so the standard errors may "
            "be far too small; raise queries or count",
            RuntimeWarning,
            stacklevel=3,
        )


def evaluate(
    predictor: Predictor | nn.Module,
    source: Source | Prompts,
    length: int | None = None,
    count: int = 10_000,
    queries: int = 1,
    seed: int = 0,
) -> Scores:
    """Score a predictor on fresh prompts, or on a fixed sample.

    On a prior or on fixed tasks, the models with linear attention are scored through sums drawn
    from their exact distribution, at the same cost for any length.

    Args:
        predictor: Anything with ``predict``, or a module whose ``forward`` returns logits.
        source: Where the prompts come from. Given :class:`Prompts` instead, exactly those are
            scored, and ``length``, ``count`` and ``queries`` are not needed.
        length: The number of examples in a prompt, ``M``.
        count: The number of prompts. Memory does not grow with it.
        queries: Queries for each prompt. They share a task, so they are averaged before the
            standard error is taken.
        seed: The source of randomness.

    Warns:
        RuntimeWarning: If mistakes are so rare that a few tasks carry a score.

    Examples:
        >>> from gmicl import SparseTransformer, TaskPrior, evaluate
        >>> untrained = SparseTransformer(dim=2, classes=2)
        >>> scores = evaluate(untrained, TaskPrior([1, 4], 2), length=100)
        >>> round(scores.log_loss.value, 4)  # log 2
        0.6931
    """
    driver = Driver(predictor) if isinstance(predictor, nn.Module) else None
    summary = driver.summary if driver and not isinstance(source, Prompts) else EXAMPLES
    batches: Iterable[Batch]
    if isinstance(source, Prompts):
        check_fixed(source, length)
        count, classes = len(source), classes_of(predictor, source)
        batches = _slices(source, classes)
    else:
        sampler = Sampler(source, length, queries)
        count, classes = _checks.integer("count", count), sampler.classes
        check_sizes(predictor, sampler.dim, classes)
        batches = (batch for batch, _ in sampler.batches(count, seed, "evaluate", summary))

    wide = None
    if driver and summary is not EXAMPLES:
        wide = copy.deepcopy(driver.module).cpu().double()

    def scored(batch: Batch) -> dict[str, Tensor]:
        if wide is not None:
            logits = Driver(wide).logits(batch.map(lambda part: part.cpu().double()), classes)
            return task_scores(_checks.floats("the prediction", logits).softmax(-1), batch)
        x, y = batch.summary
        return task_scores(predict(predictor, x, y, batch.query, classes), batch)

    device = placement(driver.module)[0] if driver else None
    with _random.seeded_torch(seed, "evaluate: torch", device), torch.no_grad():
        whole = {name: mean.scalar() for name, mean in tally(map(scored, batches)).items()}
    warn_if_rare(whole, count)
    scores: dict[str, Any] = {name: whole.get(name) for name in METRICS}
    return Scores(**scores)


def _slices(prompts: Prompts, classes: int) -> Iterator[Batch]:
    """Go through a fixed sample in chunks that a deep model has room for."""
    (count, length, dim), whole = prompts.x.shape, EXAMPLES.of(prompts, classes)
    size = EXAMPLES.chunk_size(length, prompts.query.shape[1], dim, 1)
    with progress("evaluate", "task") as report:
        for start in range(0, count, size):
            report(start, count)
            yield whole.map(itemgetter(slice(start, start + size)))
