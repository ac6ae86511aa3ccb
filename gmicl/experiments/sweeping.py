"""Run a user's function over a grid of settings, and keep the results."""

import inspect
import itertools
import os
import pickle
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

from gmicl._util import checks
from gmicl._util.files import write_atomically
from gmicl.estimate import Estimate
from gmicl.experiments._pickling import packed, unpacked
from gmicl.experiments._tidy import MEASURED
from gmicl.experiments.dispatch import complete
from gmicl.experiments.results import Results, Row, row
from gmicl.experiments.store import Run, Store, read_versioned, unless_held, write_versioned
from gmicl.experiments.workers import workers
from gmicl.scoring.evaluation import Scores


def sweep(
    run: Callable[..., Scores | Mapping[str, Any]],
    grid: Mapping[str, Any],
    folder: str | os.PathLike[str],
    jobs: int | None = None,
    scheduler: str | None = None,
    *,
    version: str | None = None,
    rerun: bool = False,
) -> Results:
    """Call ``run(**settings)`` for every combination of settings, in parallel.

    Each result is kept as it arrives. Under the same ``version``, a call resumes after a kill,
    and a larger grid runs only its new points. Each call rewrites ``results.csv`` with its table,
    so make any edits in a copy.

    Args:
        run: Returns :class:`Scores`, or a dictionary of numbers or :class:`Estimate` values. A
            plain number gets the standard error 0. It runs in other processes, on one thread,
            and of torch's global settings it inherits only the default dtype. Each point gets
            its own copy of what ``run`` uses, and its own repeatable stream from any random
            generator. Warnings come back to the caller.
        grid: For each argument of ``run``, a list of numbers, texts, truth values or None.
            :class:`~gmicl.experiments.Results` averages over the one named ``seed``.
        folder: Where the results are kept.
        jobs: How many points run at once. The default is one a core.
        scheduler: The address of a Dask cluster to run them on.
        version: Your name for ``run`` and all that it depends on. Results are reused only under
            their name, so change it when you change the code, the data or a package. Without
            it, every point is computed, and a line gives the name that resumes the call.
        rerun: Reuse nothing, even under this ``version``. Its old files move to a new folder
            under ``earlier``. To resume such a sweep, call it without ``rerun``.

    Raises:
        RuntimeError: If points failed, once all the others are done. It gives their settings.

    Examples:
        >>> import tempfile, gmicl
        >>> def run(M):
        ...     return gmicl.evaluate(gmicl.LDA(2), gmicl.TaskPrior([1, 4], 2), M, count=200)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     results = gmicl.sweep(run, {"M": [10, 100]}, folder, jobs=1, version="v1")
        >>> results.curve("error", over="M")[0]
        [10, 100]
    """
    axes = _axes(run, grid)
    if jobs is not None and scheduler is not None:
        raise ValueError("give jobs or scheduler, not both: a cluster has its own workers")
    jobs = -1 if jobs in (None, -1) else checks.integer("jobs", jobs)
    try:
        function = packed(run)
    except (pickle.PicklingError, TypeError, ValueError) as error:
        raise TypeError(
            f"run uses something that cannot be copied to other processes ({error}); "
            "make that inside run"
        ) from None
    store = Store(folder)
    with store.locked(), workers(jobs, scheduler) as pool:
        version = _claim(store, version, axes, rerun)
        points = [
            _Point(version, dict(zip(axes, values, strict=True)))
            for values in itertools.product(*axes.values())
        ]
        try:
            complete(store, {"sweep": points}, pool, "give another version", shared=[function])
        finally:
            results = Results(r for p in points if store.has(p) for r in store.report(p)["rows"])
            if results.rows:
                with unless_held(table := store.folder / "results.csv"):
                    write_atomically(table, results.to_text(exact=True))
    return results


@dataclass(frozen=True, eq=False)
class _Point(Run):
    version: str
    arguments: dict[str, Any]

    @property
    def settings(self) -> dict[str, Any]:
        return {"function": self.version, "arguments": self.arguments}

    @property
    def labels(self) -> Row:
        return self.arguments

    def __call__(self, device: str, *saved: bytes) -> tuple[list[Row], None]:
        found = unpacked(saved[0], self.arguments)(**self.arguments)
        if isinstance(found, Scores):
            found = {name: score for name, score in vars(found).items() if score is not None}
        names = list(found) if isinstance(found, Mapping) else []
        if not names or not all(isinstance(name, str) and name for name in names):
            raise TypeError(
                'run must return Scores, or names with their numbers as in {"loss": 0.5}; '
                f"got {found!r:.80}"
            )
        return [row(name, _estimate(name, value)) for name, value in found.items()], None


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _estimate(name: str, found: Any) -> Estimate[float]:
    parts = (found.value, found.stderr) if isinstance(found, Estimate) else (found, 0.0)
    value, stderr = map(_plain, parts)
    if not isinstance(value, Real) or not isinstance(stderr, Real):
        raise TypeError(f"{name!r} must be one number or one Estimate, got {found!r:.80}")
    return Estimate(float(value), float(stderr))


def _axes(run: object, grid: object) -> dict[str, list[Any]]:
    """The grid as lists of plain values, each once."""
    if not callable(run):
        raise TypeError(f"run must be a function, got {type(run).__name__}")
    if not isinstance(grid, Mapping) or not grid:
        raise TypeError('grid must map settings to their values, as in {"N": [20, 100]}')
    try:
        inspect.signature(run).bind(**grid)
    except TypeError as error:
        raise TypeError(f"run cannot be called with the settings {list(grid)}: {error}") from None
    axes = {}
    for name, given in grid.items():
        if name in MEASURED:
            raise ValueError(
                f"a setting cannot be named {name!r}, which is a column of the results"
            )
        given = _plain(given)
        several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
        values = list(map(_plain, given if several else [given]))
        for value in values:
            if not isinstance(value, int | float | str | None) or value != value:
                raise TypeError(
                    f"the values of {name} must be numbers, texts, truth values or None, so that "
                    f"a table can hold them; got {value!r:.60}. Give each a name, and look it up "
                    "inside run"
                )
        if not values:
            raise ValueError(f"the grid has no values for {name}")
        axes[name] = list(dict.fromkeys(values))
        truths = {value for value in values if isinstance(value, bool)}
        if truths & {value for value in values if not isinstance(value, bool)}:
            raise ValueError(f"{name} has True and 1, or False and 0, which a table would merge")
    return axes


def _claim(store: Store, given: str | None, axes: dict[str, list[Any]], rerun: bool) -> str:
    """Make the folder this call's, unless its files are someone else's, and return the version."""
    manifest, table = store.folder / "manifest.json", store.folder / "results.csv"
    try:
        before = read_versioned(manifest).get("function") if manifest.exists() else None
    except ValueError as error:
        raise ValueError(f"{error}, or choose another folder") from None
    if before is None and (manifest.exists() or table.exists()):
        raise FileExistsError(f"{store.folder} holds results that no sweep wrote; choose another")
    version, aside = _stamp() if given is None else str(given), store.folder / "earlier" / _stamp()
    notes = [f"To resume this call, pass version={version!r}."] if given is None else []
    kept = _versions(store) if rerun or version != before else {}
    if kept and version not in kept.values():
        earlier = before if before in kept.values() else next(iter(kept.values()))
        notes.append(f"To take up the earlier results, pass version={earlier!r}.")
    elif kept and rerun:
        aside.mkdir(parents=True)
        store.runs.rename(aside / "runs")  # all at once, so that a kill leaves none to be reused
        store.runs.mkdir()
        for path in list(aside.glob("runs/*")):
            if kept.get(path.name) != version:
                path.rename(store.runs / path.name)
        notes.append(f"The earlier results are kept in {aside}.")
    if notes:
        print("sweep:", *notes, file=sys.stderr)
    if aside.exists() or (version != before and table.exists()):
        aside.mkdir(parents=True, exist_ok=True)
        for path in filter(Path.exists, (table, manifest)):
            shutil.copy2(path, aside)
        with unless_held(table):
            table.unlink(missing_ok=True)
    with unless_held(manifest):
        write_versioned(manifest, {"function": version, "grid": axes})
    return version


def _stamp() -> str:
    return f"{time.strftime('%Y-%m-%dT%H%M%SZ', time.gmtime())}-{uuid.uuid4().hex[:4]}"


def _versions(store: Store) -> dict[str, str]:
    """The version of each finished point, by its file's name, with the newest first."""
    reports = sorted(store.runs.glob("*.json"), key=os.path.getmtime, reverse=True)
    found = {path.name: read_versioned(path).get("settings", {}) for path in reports}
    return {name: each["function"] for name, each in found.items() if "function" in each}
