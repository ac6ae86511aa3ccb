"""In the site's matplotlib figures, W, q and Λ have the colours that they have in its formulas."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest import mock

from matplotlib.colors import same_color
from matplotlib.text import Text

from gmicl.plots.style import COLORS

SYMBOL = re.compile(r"((?<![A-Za-z])(?:W\*?|q)(?![A-Za-z])|Λ)")  # as in scripts/drawing/pen.js
COLOUR = {"W": COLORS["W"], "q": COLORS["q"], "Λ": COLORS["noise"]}


@contextmanager
def coloured_symbols() -> Iterator[None]:
    """Meanwhile, a black text is drawn in runs, since matplotlib gives each only one colour."""
    draw = Text.draw

    def in_runs(text: Text, renderer: Any) -> None:
        words = text.get_text()
        if "$" in words or not SYMBOL.search(words) or not same_color(text.get_color(), "black"):
            return draw(text, renderer)
        with mock.patch.object(renderer, "draw_text", partial(_runs, renderer, renderer.draw_text)):
            return draw(text, renderer)

    with mock.patch.object(Text, "draw", in_runs):
        yield


def _runs(
    renderer: Any,
    draw: Any,
    gc: Any,
    x: float,
    y: float,
    line: str,
    font: Any,
    angle: float,
    **_: Any,
) -> None:
    def width(words: str) -> float:  # between bars, or the spaces at its ends would not count
        return float(renderer.get_text_width_height_descent(f"|{words}|", font, False)[0])

    across, up = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    up, runs = -up if renderer.flipy() else up, SYMBOL.split(line)
    for at, run in enumerate(runs):
        if run.strip():
            offset = width("".join(runs[:at])) - width("")
            gc.set_foreground(COLOUR[run[0]] if at % 2 else "black")
            draw(gc, x + offset * across, y + offset * up, run, font, angle)
