"""Progress bars. One of ``progress`` appears only once work has taken two seconds."""

import io
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

from tqdm import tqdm

DELAY = 2.0


class _InCell(tqdm):  # type: ignore[type-arg]
    """A line of a cell's output, rewritten in place. A widget would not survive saving."""

    @staticmethod
    def status_printer(file: Any) -> Callable[[str], None]:
        from IPython.display import display

        def shown(line: str) -> dict[str, str]:
            return {"text/plain": line, "text/html": line and f"<pre>{escape(line)}</pre>"}

        output = display(shown(""), raw=True, display_id=True)
        return lambda line: output.update(shown(line), raw=True)


def in_notebook() -> bool:
    """Whether this is a notebook's kernel."""
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def bar(*arguments: Any, **options: Any) -> Any:
    """A ``tqdm``, for a terminal or a notebook."""
    if in_notebook():
        options |= {"file": io.StringIO(), "ascii": False, "mininterval": 0.3}
        return _InCell(*arguments, **options)
    return tqdm(*arguments, **options)


@contextmanager
def progress(description: str, unit: str) -> Iterator[Callable[[int, int], None]]:
    """Yield ``report(done, total)``. Setting ``GMICL_PROGRESS=0`` turns the bar off."""
    # tqdm's own delay would still add an output for every call behind a slider.
    started = time.monotonic()
    enabled = os.environ.get("GMICL_PROGRESS") != "0"
    shown: Any = None

    def report(done: int, total: int) -> None:
        nonlocal shown
        if shown is not None:
            shown.total = total
            shown.update(done - shown.n)
        elif enabled and done < total and time.monotonic() - started >= DELAY:
            shown = bar(desc=description, unit=unit, initial=done, total=total, leave=False)

    try:
        yield report
    finally:
        if shown is not None:
            shown.close()
