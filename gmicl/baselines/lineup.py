"""The book's line-up of baselines, each at its best."""

from collections.abc import Iterable, Iterator, Mapping

from jaxtyping import Float
from torch import Tensor

from gmicl._util import checks
from gmicl._util.checks import Array
from gmicl.baselines.lda import LDA
from gmicl.baselines.posterior import PosteriorPredictive, floor_of
from gmicl.baselines.regression import SoftmaxRegression
from gmicl.baselines.wrapped import FromSklearn
from gmicl.estimate import tally
from gmicl.models.attempts import Attempts
from gmicl.models.predicting import Predictor, check_sizes, predict
from gmicl.tasks import Source, TaskPrior, WishartPrior
from gmicl.tasks.mixture import equal_shares
from gmicl.tasks.prior import is_plain
from gmicl.tasks.prompts import check_inputs
from gmicl.tasks.sources import Sampler
from gmicl.tasks.summaries import Batch

PENALTIES = (0.01, 0.03, 0.1, 0.3, 1, 3, 30)  # softmax regression's C
NEIGHBOURS = (1, 3, 7, 15, 40)
SHRINKAGES = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0)


class Tuned:
    """For each prompt length, whichever candidate does best on separate validation tasks.

    Best is by the mean squared error between the probabilities and the one-hot label. Unlike the
    log loss, that stays useful for a method that gives some classes probability zero.

    Args:
        candidates: Predictors, such as one method at several settings.
        source: Where the validation tasks come from.
            With :class:`gmicl.Episodes`, give it other rows than those to be scored.
        count: How many.
        queries: Queries for each.
        seed: Chooses them, independently of the draws that any seed gives ``compare``.

    Examples:
        >>> from gmicl import SoftmaxRegression, TaskPrior
        >>> from gmicl.baselines import Tuned
        >>> options = [SoftmaxRegression(2, C) for C in (1e-4, 1)]
        >>> Tuned(options, TaskPrior([1, 4], classes=2)).choice(length=50)
        SoftmaxRegression(classes=2, C=1)
    """

    def __init__(
        self,
        candidates: Iterable[Predictor],
        source: Source,
        *,
        count: int = 100,
        queries: int = 16,
        seed: int = 0,
    ) -> None:
        self._candidates, self._source = list(candidates), source
        if not self._candidates or isinstance(candidates, Mapping):
            raise ValueError("candidates must be a list of at least one predictor")
        sampler = Sampler(source, 1, queries)
        self.dim, self.classes, self._queries = sampler.dim, sampler.classes, sampler.queries
        for candidate in self._candidates:
            check_sizes(candidate, self.dim, self.classes)
        self._count, self._seed = checks.integer("count", count), checks.integer("seed", seed, 0)
        self._chosen: dict[int, Predictor] = {}

    def __repr__(self) -> str:
        return f"Tuned({self._candidates[0]} and {len(self._candidates) - 1} more)"

    def choice(self, length: int) -> Predictor:
        """The candidate that is used for prompts of this length."""
        sampler = Sampler(self._source, length, self._queries)
        if sampler.length not in self._chosen:
            batches = sampler.batches(self._count, self._seed, "validation")
            attempts = [Attempts() for _ in self._candidates]
            costs = tally(dict(self._costs(batch, attempts)) for batch, _ in batches)
            best = min(costs, key=lambda at: (attempts[at].never_ran, costs[at].scalar().value))
            self._chosen[sampler.length] = self._candidates[best]
        return self._chosen[sampler.length]

    def predict(self, x: Array, y: Array, query: Array) -> Float[Tensor, "B Q c"]:
        """Return class probabilities, ``(B, Q, c)``, in float64 on the CPU."""
        x, y, query = check_inputs(x, y, query, self.dim, self.classes)
        return predict(self.choice(x.shape[1]), x, y, query, self.classes)

    def _costs(self, batch: Batch, attempts: list[Attempts]) -> Iterator[tuple[int, Tensor]]:
        (x, y), target = batch.summary, batch.target("sampled", self.classes).cpu()
        for at, candidate in enumerate(self._candidates):
            with attempts[at].counting():
                probs = predict(candidate, x, y, batch.query, self.classes)
            yield at, (probs - target).square().sum((1, 2))


def linear_rules(source: Source, *, queries: int = 16, seed: int = 0) -> dict[str, Predictor]:
    """LDA, and softmax regression tuned on the source. They need no scikit-learn."""
    classes = Sampler(source, 1, 1).classes
    regressions = [SoftmaxRegression(classes, C) for C in PENALTIES]
    return {
        "LDA": LDA(classes),
        "LDA, shrunk": LDA(classes, shrinkage="auto"),
        "softmax regression": Tuned(regressions, source, queries=queries, seed=seed),
    }


def standard(source: Source, *, queries: int = 16, seed: int = 0) -> dict[str, Predictor]:
    """The baselines of Figure 3 by name, ready for :func:`gmicl.compare`.

    Softmax regression and nearest neighbours are :class:`Tuned` on the source, with these
    ``queries`` and ``seed``. The paper's own :class:`gmicl.TaskPrior` adds LDA with Λ known and
    the Bayes-optimal predictor, as ``"floor"``. A :class:`gmicl.WishartPrior` adds that, and LDA
    with its shrinkage tuned.

    Examples:
        >>> from gmicl import TaskPrior
        >>> from gmicl.baselines import standard
        >>> list(standard(TaskPrior([1, 4], classes=2)))[-2:]
        ['LDA, Λ known', 'floor']
    """
    from sklearn.neighbors import KNeighborsClassifier

    classes = Sampler(source, 1, 1).classes
    # Brute force is scikit-learn's choice from d = 16 on, and has the least overhead below that.
    votes = [FromSklearn(KNeighborsClassifier(k, algorithm="brute"), classes) for k in NEIGHBOURS]
    lineup = linear_rules(source, queries=queries, seed=seed)
    lineup["nearest neighbours"] = Tuned(votes, source, count=40, queries=queries, seed=seed)
    if is_plain(source):
        lineup["LDA, Λ known"] = LDA(classes, source.covariance, equal_shares(classes))
    if isinstance(source, WishartPrior):
        shares = equal_shares(classes) if source.concentration is None else None
        shrunk = [LDA(classes, class_probs=shares, shrinkage=amount) for amount in SHRINKAGES]
        lineup["LDA, tuned"] = Tuned(shrunk, source, count=400, queries=4 * queries, seed=seed)
    if isinstance(source, TaskPrior) and floor_of(source):
        lineup["floor"] = PosteriorPredictive(source)
    return lineup
