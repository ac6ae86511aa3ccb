"""Each recorded experiment's figure, under its name, for the book and ``gmicl reproduce``."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from gmicl._util import checks
from gmicl.estimate import Estimate
from gmicl.experiments import Results, recorded
from gmicl.experiments.beyond import FREEDOM, LAYERS, SHARED
from gmicl.experiments.catalogue import EXPERIMENTS
from gmicl.experiments.language import MODELS as LANGUAGE_MODELS
from gmicl.experiments.language import Case
from gmicl.experiments.standard import DIM, MODELS
from gmicl.plots.comparisons import error_axes, looks
from gmicl.plots.export import styled
from gmicl.plots.pieces import band, log_axes
from gmicl.plots.style import COLORS, shades
from gmicl.scoring.evaluation import METRICS, Metric

PAIR = ("sparse", "softmax")
SHAPES = {"standard": "Λ diagonal", "rotated": "Λ rotated"}
SETTINGS = {"M": "M, examples in the prompt", "c": "c, classes", "tilt": "correlation of the noise"}
# The experiments on the Wishart prior have two kinds of deep model to tell apart.
WISHART = {"sparse": "paper's layer", "softmax": "3 softmax layers", "linear": "linear layers"}


def _look(method: str, names: Mapping[Any, str] = MODELS, **changes: Any) -> dict[str, Any]:
    (look,) = looks([names.get(method, method)]).values()
    return look | {"ms": 4} | changes


def _label_grid(axes: Iterable[Axes], metric: Metric) -> None:
    for ax in axes:
        error_axes(ax, metric)
        ax.label_outer()


def _legend_below(fig: Figure, ax: Axes, columns: int = 3) -> None:
    fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=columns)


def scaling(fig: Figure, results: Results) -> None:
    """‖G‖max against N for each c, and against N/c."""
    axes = fig.subplots(1, 2, sharey=True)
    classes, _ = results.curve("G1_max", "c")
    for c, color in zip(classes, shades(len(classes)), strict=True):
        lengths, sizes = results.curve("G_max", "N", c=c)
        band(axes[0], lengths, sizes, color=color, label=f"c = {c}", ms=3)
        band(axes[1], np.divide(lengths, c), sizes, color=color, ms=3)
    axes[0].set(xlabel="N, examples in a training prompt", ylabel="largest entry of G, in size")
    axes[1].set(xlabel="N / c, examples for each class")
    for ax in axes:
        log_axes(ax)
    axes[0].legend(loc="lower left")


def growth(fig: Figure, results: Results) -> None:
    """‖G₁‖max / c against c, which would be flat if G grew as c."""
    fig.set_size_inches(6.4, 2.8)
    ax = fig.subplots()
    for d, color in zip((2, DIM), shades(2), strict=True):
        classes, sizes = results.curve("G1_max", "c", d=d)
        each = [Estimate(s.value / c, s.stderr / c) for c, s in zip(classes, sizes, strict=True)]
        band(ax, classes, each, color=color, label=f"d = {d}")
    log_axes(ax, "x")
    ax.set(xlabel="c, classes", ylabel="largest entry of N·G / c", xticks=classes, ylim=0)
    ax.legend(loc="lower right")


def figure1(fig: Figure, results: Results) -> None:
    """The error over M: one column for each model, one row for N and one for c."""
    fig.set_size_inches(6.4, 6)
    grid = fig.subplots(2, 2, sharex=True, sharey="row")
    for axes, (varied, fixed, at) in zip(grid, (("N", "c", 3), ("c", "N", 100)), strict=True):
        values, _ = results.curve("G_max", varied, **{fixed: at})
        for ax, model in zip(axes, PAIR, strict=True):
            colors = shades(len(values), "sparse" if model == "sparse" else "deep")
            for value, color in zip(values, colors, strict=True):
                where = {varied: value, fixed: at}
                curve = results.curve("error", "M", model=model, **where)
                band(ax, *curve, color=color, label=f"{varied} = {value}", ms=3)
                if model == "sparse":
                    guess = results.curve("predicted", "M", **where)
                    band(ax, *guess, color=color, ls=":", lw=1.3, marker="")
            ax.set_title(f"{_look(model)['label']}, {fixed} = {at}")
            ax.legend(loc="lower left", ncols=2, handlelength=1, columnspacing=0.8, borderaxespad=0)
    _label_grid(grid.flat, "error")
    dotted = ax.plot([], [], ":", color=COLORS["guide"], label="our approximation")
    fig.legend(handles=dotted, loc="outside lower center")


def figure2(fig: Figure, results: Results) -> None:
    """The error over M with each shift: one row for each, one column for how it was trained."""
    fig.set_size_inches(6.4, 6)
    grid = fig.subplots(2, 2, sharex=True, sharey=True)
    titles = {"norms": "(a) Unequal norms", "covariances": "(b) Differing Γ"}
    for axes, (shift, title) in zip(grid, titles.items(), strict=True):
        for ax, trained_on in zip(axes, ("standard", shift), strict=True):
            for model in PAIR:
                where = {"model": model, "trained_on": trained_on, "tested_on": shift}
                band(ax, *results.curve("error", "M", **where), **_look(model))
                plain = results.curve("error", "M", model=model, tested_on="standard")
                band(ax, *plain, color=_look(model)["color"], ls="--", lw=1.1, marker="")
            when = "in training too" if trained_on == shift else "at test time only"
            ax.set_title(f"{title},\n{when}")
    _label_grid(grid.flat, "error")
    ax.plot([], [], "--", color=COLORS["guide"], lw=1.1, label="without the change")
    _legend_below(fig, ax)


def shifts(fig: Figure, results: Results) -> None:
    """The error at M = 100 against the strength of each shift."""
    fig.set_size_inches(6.4, 4.8)
    grid = fig.subplots(2, 2, sharex=True, sharey=True)
    titles = {
        "norms": "Unequal norms",
        "shares": "Unequal class priors",
        "covariance": "Another covariance",
        "covariances": "A new Γ for each task",
    }
    for ax, (shift, title) in zip(grid.flat, titles.items(), strict=True):
        for model in PAIR:
            curve = results.curve("error", "strength", model=model, tested_on=shift, M=100)
            band(ax, *curve, **_look(model))
        ax.set(title=title, xlabel="strength of the shift", ylabel="mean error Δ")
        ax.label_outer()
    grid[0, 0].set_ylim(0)
    _legend_below(fig, ax)


def curves(fig: Figure, results: Results) -> None:
    """The excess loss during training."""
    ax = fig.subplots()
    for model in MODELS:
        # Seeds share their validation prompts, so averaging them would understate the error.
        for seed in sorted({row["seed"] for row in results.rows}):
            look = _look(model, lw=1, ms=2.5) | ({"label": None} if seed else {})
            steps, losses = results.curve("excess_loss", "step", model=model, seed=seed)
            band(ax, steps, losses, **look)
    log_axes(ax)
    ax.set(xlabel="training step", ylabel="excess loss at M = 100", yticks=[0.03, 0.1, 0.3, 1])
    ax.legend()


def rules(fig: Figure, results: Results) -> None:
    """How far the 3-layer model is from each candidate rule."""
    left, right = fig.subplots(1, 2)
    for ax, metric in ((left, "gap"), (right, "unexplained")):
        for rule, method in (("sparse", "sparse"), ("lda_known", "LDA, Λ known")):
            band(ax, *results.curve(metric, "M", rule=rule), **_look(method))
        log_axes(ax, "x")
        ax.set(xlabel=SETTINGS["M"], ylim=0)
    left.set(title="Probabilities", ylabel="mean distance to 3 layers")
    right.set(title="Logits", ylabel="variance unexplained")
    right.yaxis.set_major_formatter(PercentFormatter(1, 0))
    _legend_below(fig, left)


def figure3(fig: Figure, results: Results) -> None:
    """Every method over M: one row for each score, one column for each covariance."""
    fig.set_size_inches(6.4, 7.2)
    grid = fig.subplots(2, 2, sharex=True, sharey="row")
    metrics: tuple[Metric, ...] = ("error", "excess_loss")
    for axes, metric in zip(grid, metrics, strict=True):
        for ax, (prior, title) in zip(axes, SHAPES.items(), strict=True):
            for name, look in looks(dict.fromkeys(row["method"] for row in results.rows)).items():
                band(ax, *results.curve(metric, "M", method=name, prior=prior), ms=3, **look)
            ax.set_title(title)
        _label_grid(axes, metric)
    _legend_below(fig, ax)


def depth(fig: Figure, results: Results) -> None:
    """The excess loss against the number of linear layers, with the rivals as levels."""
    fig.set_size_inches(6.4, 4.6)
    ax = fig.subplots()
    # Seeds share their test prompts, so averaging them would understate the error.
    for seed in (0, 1, 2):
        layers, losses = results.curve("excess_loss", "layers", method="linear", seed=seed)
        look = _look("linear", WISHART, lw=1) | ({"label": None} if seed else {})
        band(ax, layers, losses, zorder=3, **look)
    for method in ("sparse", "LDA", "LDA, shrunk", "LDA, tuned", "softmax", "floor"):
        level = results.estimate("excess_loss", method=method).value
        ax.axhline(level, **_look(method, WISHART, marker="", lw=1.2))
    log_axes(ax, "y")
    ax.set(xlabel="layers", xticks=layers, ylabel="excess loss")
    if ax.get_ylim()[1] < 1:
        ax.set_yticks([0.07, 0.1, 0.15, 0.2, 0.3, 0.4])
    fig.legend(loc="outside lower center", ncols=3)


def freedom(fig: Figure, results: Results, nu: int = FREEDOM, length: int = 100) -> None:
    """The excess loss over M at one ν, and over ν at one M."""
    fig.set_size_inches(6.4, 3.9)
    left, right = fig.subplots(1, 2, sharey=True)
    rivals = ("sparse", "linear", "LDA, tuned", "floor, if Γ were Λ", "floor")
    for method in rivals:
        look = _look(method, WISHART)
        look["label"] = f"{LAYERS} linear layers" if method == "linear" else look["label"]
        band(left, *results.curve("excess_loss", "M", method=method, freedom=nu), **look)
        stops, losses = results.curve("excess_loss", "freedom", method=method, M=length)
        band(right, range(len(stops)), losses, **look)
    names = ["∞" if stop == SHARED else str(stop) for stop in stops]
    error_axes(left, "excess_loss")
    drawn = [r for r in results.rows if r["metric"] == "excess_loss" and r["method"] in rivals]
    left.set(title=f"ν = {names[stops.index(nu)]}", xlabel="M = N, examples")
    left.set_ylim(0.7 * min(r["value"] for r in drawn), 1.4 * max(r["value"] for r in drawn))
    log_axes(left, "y")
    right.set_xticks(range(len(stops)), names)
    right.set(title=f"M = {length:,}", xlabel="ν, degrees of freedom")
    for ax, at in ((left, length), (right, stops.index(nu))):
        ax.axvline(at, color=COLORS["guide"], lw=6, alpha=0.2, zorder=0)
    _legend_below(fig, left)


def plane(fig: Figure, results: Results) -> None:
    """The excess loss of the playground's models over M, for each c."""
    fig.set_size_inches(6.4, 3.2)
    classes = sorted({each["c"] for each in results.rows})
    axes = fig.subplots(1, len(classes), sharey=True, squeeze=False)[0]
    for ax, c in zip(axes, classes, strict=True):
        for method in ("sparse", "softmax", "floor"):
            lengths, losses = results.curve("excess_loss", "M", method=method, c=c)
            band(ax, lengths, losses, **_look(method, WISHART))
    _label_grid(axes, "excess_loss")
    for ax, c in zip(axes, classes, strict=True):
        ax.set(title=f"c = {c}", xlabel="M, examples", xticks=lengths)
    _legend_below(fig, ax)


def unlabelled(fig: Figure, results: Results, points: int = 100, layers: int = 8) -> None:
    """The accuracy over the unlabelled points at one depth, and over the depth at one number."""
    fig.set_size_inches(6.4, 3.6)
    left, right = fig.subplots(1, 2, sharey=True)
    stack = _look("linear", WISHART)
    for method, look in {
        "linear": stack,
        "EM": _look("LDA") | {"label": "EM"},
        "labels only": _look("floor") | {"label": "best rule from the labels alone"},
        "truth": {"color": COLORS["guide"], "ls": ":", "marker": "", "label": "true posterior"},
    }.items():
        where = {"method": method} | ({"layers": layers} if look is stack else {})
        stops, scores = results.curve("accuracy", "unlabelled", **where)
        band(left, range(len(stops)), scores, **look)
        if look is not stack:
            right.axhline(scores[stops.index(points)].value, **look | {"marker": ""})
    depths, scores = results.curve("accuracy", "layers", method="linear", unlabelled=points)
    band(right, range(len(depths)), scores, **stack)
    for ax, ticks, at in ((left, stops, points), (right, depths, layers)):
        ax.set_xticks(range(len(ticks)), [f"{tick:,}" for tick in ticks])
        ax.axvline(ticks.index(at), color=COLORS["guide"], lw=6, alpha=0.2, zorder=0)
    drawn = [r["value"] for r in results.rows if r["metric"] == "accuracy"]
    left.set_ylim(min(drawn) - 0.015, max(drawn) + 0.015)
    left.set(title=f"depth {layers}", xlabel="unlabelled points", ylabel="accuracy")
    right.set(title=f"{points:,} unlabelled points", xlabel="layers")
    _legend_below(fig, left, 2)


def language(fig: Figure, results: Results, over: str = "M", metric: Metric = "error") -> None:
    """A score of the language models, with bands, and of their rivals, over one setting."""
    ax, where = fig.subplots(), {k: value for k, value in Case()._asdict().items() if k != over}
    names = dict.fromkeys(row["method"] for row in results.rows if "only" not in row["method"])
    for name, look in looks(names).items():
        places, scores = results.curve(metric, over, method=name, **where)
        if name in LANGUAGE_MODELS:
            band(ax, places, scores, **look)
        else:
            ax.plot(places, [each.value for each in scores], **_look(name, lw=1, ms=3))
    if over == "M":
        log_axes(ax, "x")
    ax.set(xlabel=SETTINGS[over], ylabel=METRICS[metric], xticks=places)
    fig.legend(loc="outside right center")


def ranking(
    fig: Figure,
    length: int,
    metric: Metric = "error",
    prior: Literal["standard", "rotated"] = "standard",
) -> None:
    """Rank the methods of Figure 3 at one recorded prompt length, on an empty ``fig``.

    Each bar ends in two standard errors of its paired difference from the sparse model.
    """
    results, where = recorded("figure3"), {"M": length, "prior": prior}
    names = dict.fromkeys(row["method"] for row in results.rows)
    scores = {name: results.estimate(metric, method=name, **where).value for name in names}
    order = sorted(names, key=scores.__getitem__, reverse=metric != "accuracy")
    fig.set_size_inches(6.4, 3.6)
    ax, own = fig.subplots(), scores[MODELS["sparse"]]
    end = 1 if metric == "accuracy" else min(max(scores.values()), 4 * own)
    for at, (name, look) in enumerate(looks(order).items()):
        text, value, stderr = f"{scores[name]:#.3g}", min(scores[name], end), 0.0
        if name != MODELS["sparse"]:
            gap = results.estimate(f"{metric}_less_sparse", method=name, **where)
            digits = max(2, -math.floor(math.log10(gap.stderr or 1)))
            text += f"  ({gap:+.{digits}f})".replace("-", "−")
            stderr = gap.stderr * (scores[name] <= end)
        hatch = "//" if scores[name] > end else None  # cut short
        ax.barh(at, value, 0.7, xerr=2 * stderr, color=look["color"], alpha=0.55, hatch=hatch)
        ax.text(1.1 * end, at, text, va="center")
    ax.axvline(own, color=COLORS["sparse"], ls=":", lw=1.2)
    ax.set_yticks(range(len(order)), [look["label"] for look in looks(order).values()])
    ax.set(xlim=(0, 2.15 * end), xticks=MaxNLocator(3).tick_values(0, end)[:-1])
    ax.spines["bottom"].set_bounds(0, end)
    ax.set_xlabel(f"{METRICS[metric]} (and its difference from the sparse model)")
    ax.set_title(f"M = {length:,}, {SHAPES[prior]}: the best is at the top")


def experiment(fig: Figure, name: str, results: Results | None = None, **view: Any) -> None:
    """Draw an experiment's figure on an empty ``fig``, from the recorded results by default.

    The figure of ``"freedom"`` also takes the ``nu`` and the ``length`` to show. That of
    ``"language"`` takes a ``metric``, and ``over``: ``"M"``, ``"c"`` or ``"tilt"``. That of
    ``"unlabelled"`` takes the numbers of ``points`` and ``layers``.
    """
    globals()[checks.choice("name", name, EXPERIMENTS)](fig, results or recorded(name), **view)


def pdf(name: str, results: Results) -> bytes:
    """An experiment's figure in the book's style."""
    return styled(lambda fig: experiment(fig, name, results), "pdf")
