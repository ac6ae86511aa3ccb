"""Run a chapter in this process, on tiny samples, and then edit it or run its cells again.

An edit runs its own cell, and the later ones that read something which has changed. Claims only
leave notes, as they do for a reader.
"""

import ast
import inspect
import io
import json
from contextlib import contextmanager, nullcontext, redirect_stdout
from functools import wraps
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest

import gmicl
from gmicl import plots, widgets
from gmicl.baselines import Tuned
from gmicl.claims import catalogue
from gmicl.experiments import sweeping

BOOK = Path(__file__).parents[1] / "book"


def picture(figure):
    """A figure's words, and a checksum of what it draws."""
    drawn = [line.get_xydata() for line in figure.findobj(plt.Line2D)]
    for axes in figure.axes:
        drawn += [each.get_offsets() for each in axes.collections]
        drawn += [each.get_array() for each in axes.images]
    words = [text.get_text() for text in figure.findobj(plt.Text)]
    return "\n".join([*words, str(hash(tuple(np.asarray(each).tobytes() for each in drawn)))])


class Names(dict):
    """A chapter's variables, which note what a cell takes from earlier cells and what it sets."""

    def __getitem__(self, name):
        if name not in self.written:
            self.read.add(name)
        return super().__getitem__(name)

    def __setitem__(self, name, value):
        self.written[name] = value
        super().__setitem__(name, value)

    def run(self, source):
        """Run a cell, and return what it prints, its value and its figures, as text."""
        self.read, self.written = set(), {}
        *body, last = ast.parse(source).body
        if isinstance(last, ast.Expr):
            last = ast.parse(f"_shown = ({ast.unparse(last)})").body[0]
        try:
            with redirect_stdout(io.StringIO()) as printed:
                exec(compile(ast.Module([*body, last], []), "cell", "exec"), self)
            figures = [plt.figure(number) for number in plt.get_fignums()]
        finally:
            plt.close("all")
        value = self.written.get("_shown")
        shown = str(getattr(value, "data", value))
        return "\n".join([printed.getvalue(), shown, *map(picture, figures)])


class Chapter:
    def __init__(self, name):
        cells = json.loads((BOOK / f"{name}.ipynb").read_text("utf-8"))["cells"]
        cells = [cell for cell in cells if cell["cell_type"] == "code"]
        self.sources = ["".join(cell["source"]) for cell in cells]
        self.folded = ["hide-input" in cell["metadata"].get("tags", []) for cell in cells]
        self.names, self.first, self.outputs = Names(__name__="__main__"), [], []
        for source in self.sources:
            self.outputs.append(self.names.run(source))
            self.first.append((self.names.read, self.names.written))

    def go_to(self, at):
        """Give the variables the values that they first had before this cell."""
        self.names.clear()
        self.names.update(__name__="__main__")
        for _, written in self.first[:at]:
            self.names.update(written)

    def edit(self, replacements):
        """Run the edited cell, and return its place and its output."""
        (at,) = (
            at
            for at, source in enumerate(self.sources)
            if not self.folded[at] and all(old in source for old in replacements)
        )
        self.go_to(at)
        source = self.sources[at]
        for old, new in replacements.items():
            source = source.replace(old, new)
        output = self.names.run(source)
        self.edited = dict(self.names)
        return at, output

    def run_on(self, at):
        """The outputs of the cells that the one just run affects."""
        changed = set(self.names.written)
        for source, (read, written) in list(zip(self.sources, self.first, strict=True))[at + 1 :]:
            if read & changed:
                yield self.names.run(source)
                changed |= self.names.written.keys()
            else:
                self.names.update(written)
                changed -= written.keys()


def given(function, **fixed):
    """The function with these arguments, whatever its caller asks for."""

    @wraps(function)
    def cheap(*arguments, **named):
        call = inspect.signature(function).bind(*arguments, **named)
        call.arguments.update(fixed)
        return function(*call.args, **call.kwargs)

    return cheap


def evaluate(predictor, source, *arguments, **named):
    if isinstance(source, gmicl.Prompts):
        parts = source.x, source.y, source.query, source.query_label, source.posterior
        return gmicl.scoring.evaluation.evaluate(
            predictor, gmicl.Prompts(*(part[:4] for part in parts))
        )
    return given(gmicl.scoring.evaluation.evaluate, count=20)(
        predictor, source, *arguments, **named
    )


def in_this_process(calls):
    for at, call in enumerate(calls):
        yield at, SimpleNamespace(result=call)


def display(*shown, **options):
    print(*(getattr(each, "data", each) for each in shown))


def explore(draw, **controls):
    draw(plt.figure(), **widgets.explorer.explore(draw, **controls).values)


@contextmanager
def tiny_samples():
    with pytest.MonkeyPatch.context() as patch, plt.rc_context({"backend": "agg"}):
        patch.delenv("GMICL_STRICT")
        patch.setattr(gmicl, "train", given(gmicl.train, steps=3))
        patch.setattr(gmicl, "compare", given(gmicl.compare, count=8, queries=2))
        patch.setattr(gmicl, "evaluate", evaluate)
        patch.setattr(Tuned, "__init__", given(Tuned.__init__, count=4, queries=2))
        patch.setattr(gmicl, "minimizer", given(gmicl.minimizer, rtol=1))
        patch.setattr(gmicl, "first_order", given(gmicl.first_order, rtol=1))
        patch.setattr(gmicl.theory.Risk, "sample", given(gmicl.theory.Risk.sample, count=1000))
        patch.setattr(sweeping, "workers", lambda *where: nullcontext(in_this_process))
        patch.setattr(plots, "show", lambda name, data=None: None)
        patch.setattr(widgets, "explore", explore)
        patch.setattr(catalogue, "CLAIMS", dict([*catalogue.CLAIMS.items()][:2]))
        patch.setattr("IPython.get_ipython", lambda: None)
        patch.setattr("IPython.display.display", display)
        yield
