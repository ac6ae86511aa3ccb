"""The workbench: the live figure of the errors, in the reader's own setting."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from gmicl import covariance
from gmicl._util import checks
from gmicl._util.checks import Array
from gmicl._util.files import write_atomically
from gmicl.plots.export import export, format_of
from gmicl.widgets.figure import Playground
from gmicl.widgets.settings import State
from gmicl.widgets.tours import Step

BANDED = "2 on the diagonal, 1 beside it"
NAMED: dict[str, Callable[[int], Array]] = {
    BANDED: lambda d: 2 * np.eye(d) + np.eye(d, k=1) + np.eye(d, k=-1),
    "variances from 1 to 5": covariance.standard,
    "the same, rotated": lambda d: covariance.rotated(covariance.standard(d)),
    "the identity": covariance.isotropic,
}
CODE = """\
import gmicl

covariance = {covariance}
prior = gmicl.TaskPrior(covariance, classes={c})
best = gmicl.minimizer(prior, length={N}, rtol=0.03, max_tasks=600_000).value
model = gmicl.SparseTransformer.from_weight(best, classes={c})
print(gmicl.evaluate(model, prior, length={M}, count=30_000, queries=3).error)
rivals = {{"LDA": gmicl.LDA({c}), "floor": gmicl.PosteriorPredictive(prior)}}
print(gmicl.compare(rivals, prior, lengths={M}, count=300, queries=3))"""


class Workbench(Playground):
    """The :class:`Playground` that :func:`workbench` returns."""

    def __init__(self, values: dict[str, Any], *, tries: Sequence[Step] = ()) -> None:
        self._named = _name_in(values)
        super().__init__("errors", values, tries=tries)

    @property
    def values(self) -> dict[str, Any]:
        """The five arguments of :func:`workbench`, as the screen has them."""
        return {name: getattr(self, name) for name in ("d", "c", "N", "M", "covariance")}

    @property
    def code(self) -> str:
        """The lines of gmicl that measure the error on screen, and those of two rivals."""
        matrix, variances = self.covariance, self.covariance.diag()
        rows = "".join(f"    {row},\n" for row in matrix.tolist())
        written = variances.tolist() if matrix.equal(variances.diag()) else f"[\n{rows}]"
        return CODE.format_map(self.values | {"covariance": written})

    def save(self, path: str | os.PathLike[str], **values: Any) -> None:
        """Save the layer's curve, now or at other ``values``, in the format of the ending."""
        kind = format_of(path)
        write_atomically(path, export(self._still(self._changed(self._state, values)), kind))

    def set(self, **settings: Any) -> None:
        """Change several settings at once. If one is refused, none changes."""
        super().set(**settings)
        if "covariance" in settings:
            self._named = _name_in(settings)

    def _changed(self, state: State, settings: Mapping[str, Any]) -> State:
        name = _name_in(settings)
        if self._named and state["covariance"] and "d" in settings and "covariance" not in settings:
            replaced = not np.allclose(state["covariance"], NAMED[self._named](state["d"]))
            name = None if replaced else self._named
        if name:
            d = super()._changed(state, {"d": settings.get("d", state["d"])})["d"]
            settings = {**settings, "covariance": NAMED[name](d)}
        return super()._changed(state, settings)


def _name_in(settings: Mapping[str, Any]) -> str | None:
    """Λ's name, if it is given by one. Text with no digit can be nothing else."""
    given = settings.get("covariance")
    if isinstance(given, str) and (given in NAMED or not re.search(r"\d", given)):
        return checks.choice("covariance", given, NAMED)
    return None


def workbench(
    *,
    d: int = 5,
    c: int = 4,
    N: int = 250,
    M: int = 40,
    covariance: Array | str | None = BANDED,
    tries: Sequence[Step] = (),
) -> Workbench:
    """Show ``playground("errors")`` in a setting of your own, with the lines that compute it.

    Args:
        d: The dimension. A Λ that is given in numbers has its own.
        c: Classes.
        N: Examples in a training prompt.
        M: Examples in a test prompt.
        covariance: Λ, as a matrix, as variances or as text. Or one of the names
            ``"2 on the diagonal, 1 beside it"``, ``"variances from 1 to 5"``,
            ``"the same, rotated"`` and ``"the identity"``, which follow an assignment to ``d``.
            With None, the sliders set it.
        tries: As for :func:`playground`.

    Examples:
        >>> from gmicl.widgets import workbench
        >>> bench = workbench(covariance=[1, 4])
        >>> bench.M = 500
        >>> bench.values["d"], bench.values["M"]
        (2, 500)
    """
    values = {"c": c, "N": N, "M": M, "covariance": covariance}
    if covariance is None or _name_in(values):
        values["d"] = d
    bench = Workbench(values, tries=tries)
    bench._ipython_display_()
    return bench
