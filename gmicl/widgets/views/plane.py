"""The views in the plane."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor

from gmicl import theory
from gmicl._util import checks
from gmicl.baselines import LDA, PosteriorPredictive
from gmicl.experiments.beyond import wishart
from gmicl.models import SparseTransformer, pretrained
from gmicl.plots.pieces import heatmap
from gmicl.plots.plane import examples, regions
from gmicl.plots.style import CLASS_COLORS, COLORS
from gmicl.scoring.evaluation import inference_error
from gmicl.tasks import Prompts, Tasks
from gmicl.widgets.settings import State
from gmicl.widgets.views import networks
from gmicl.widgets.views.base import View
from gmicl.widgets.views.drawn import prompt_of, root_of, shift_of, task_of


class Plane(View):
    """One task and one prompt, in two dimensions."""

    def changed(self, settings: Mapping[str, Any]) -> State:
        """The state with these settings. ``means`` sets the white means, c and ``equal_norms``."""
        plain = {name: value for name, value in settings.items() if name != "means"}
        if plain.get("test_covariance") is not None and "shifted" in self.state:
            plain = {"shifted": True} | plain
        if "edits" in self.state and plain.get("seed", self.state["seed"]) != self.state["seed"]:
            plain = {"edits": {}} | plain
        if "means" in settings:
            means = checks.doubles("means", settings["means"]).squeeze()
            if means.shape[1:] != (2,) or not 2 <= len(means) <= 10:
                raise ValueError("means must be 2 to 10 points in the plane")
            if plain.get("c", len(means)) != len(means):
                raise ValueError(f"c is {plain['c']}, but there are {len(means)} means")
            white = means @ root_of(super().changed(plain)).inverse()
            equal = self.state["equal_norms"] and white.norm(dim=1).allclose(white[0].norm())
            plain = {"white": white, "c": len(means), "equal_norms": equal} | plain
        return super().changed(plain)

    def readings(self) -> State:
        """Each setting as the screen has it, and the means."""
        shifted = {"test_covariance": shift_of(self.state)} if "shifted" in self.state else {}
        return self.state | {"means": self.task.means[0].tolist()} | shifted

    @cached_property
    def task(self) -> Tasks:
        """The task on screen."""
        return task_of(self.state)

    @cached_property
    def prompt(self) -> Prompts:
        """The prompt on screen."""
        return prompt_of(self.state)

    def _rule(self, ax: Axes, title: str, predict: Callable[[Tensor], Tensor]) -> None:
        task = self.task
        extent = float(task.means.abs().max() + 2 * task.covariance.diag().max().sqrt())
        regions(ax, predict, extent, truth=task.posterior)
        ax.annotate(
            "q", self.state["query"], ha="center", va="center", weight="bold", c=COLORS["q"]
        )
        ax.set_title(title)

    def _reader(self, ax: Axes, title: str = "The transformer", model: Any = None) -> None:
        x, y = self.prompt.x, self.prompt.y
        self._rule(ax, title, lambda query: (model or self.model).predict(x, y, query))
        examples(ax, x[0, :500], y[0, :500], size=26 if y.shape[1] <= 60 else 9)


class Training(Plane):
    """A trained layer's decision regions on one prompt, and its weights beside the ideal ones."""

    def draw(self, fig: Figure) -> None:
        axes = fig.subplot_mosaic("PPW\nPPI")
        self._reader(axes["P"])
        ideal = theory.limit_weight(self.prior)
        for key, title, matrix in (("W", "W*", self.model.weight.detach()), ("I", "cΛ⁻¹", ideal)):
            heatmap(axes[key], matrix, float(ideal.abs().max()), numbers=True)
            axes[key].set_title(title, color=COLORS["W" if key == "W" else "noise"])


class Attention(Plane):
    """Lines from the query to a prompt's examples, their scores' sums by class, and the softmax."""

    def draw(self, fig: Figure) -> None:
        axes, p = fig.subplot_mosaic("PS\nPA"), self.prompt
        self._reader(axes["P"], "The query attends to every example")
        for point, label in zip(p.x[0, :60], p.y[0], strict=False):
            axes["P"].plot(*torch.stack([point, p.query[0, 0]]).T, color=CLASS_COLORS[label], lw=1)
        logits = self.model.trace(p.x, p.y, p.query).logits.flatten()
        classes = [str(k + 1) for k in range(len(logits))]
        axes["S"].bar(classes, logits.tolist(), color=CLASS_COLORS)
        axes["S"].set_title("Sum by class")
        axes["A"].bar(classes, logits.softmax(0).tolist(), color=CLASS_COLORS)
        axes["A"].set_title("Softmax")


class Descent(Plane):
    """The distance of gradient descent from the minimiser, and the classifier that it ends at."""

    def draw(self, fig: Figure) -> None:
        risk, share = theory.Risk.sample(self.prior, self.state["N"], 3000), self.state["step"]
        best = risk.minimizer()
        step = risk.trace_bound().value ** (share - 1) * (4 / risk.curvature(best)[1]) ** share
        path = [torch.zeros_like(best)]
        while len(path) <= 200:
            path.append(path[-1] - step * risk.gradient(path[-1]).value)
        plane, curve = fig.subplots(1, 2)
        self._reader(plane, "After 200 steps", SparseTransformer.from_weight(path[-1], 2))
        curve.semilogy([((w - best).norm() / best.norm()) ** 2 for w in path], COLORS["W"])
        curve.set(title="Squared distance to W*", xlabel=f"steps of size {step:.2g}")
        curve.set_ylim(bottom=1e-8)


class ManyPrompts(Plane):
    """The probability that many prompts give between two means, with their limit and the truth."""

    def draw(self, fig: Figure) -> None:
        plane, ax = fig.subplots(1, 2)
        self._reader(plane, "One prompt")
        along, p = torch.linspace(0, 1, 41).double(), self.task.draw(40, self.state["M"])
        line = self.task.means[:, :1].lerp(self.task.means[:, 1:], along[:, None])
        answers = self.model.predict(p.x, p.y, line.expand(40, -1, -1))
        limit = theory.limit_prediction(self.task, line, self.model.weight.detach())
        ax.plot(along, answers[..., 1].T, color=COLORS["sparse"], alpha=0.3, lw=1)
        ax.plot(along, limit[0, :, 1], color=COLORS["bound"], label="endless prompt")
        ax.plot(along, self.task.posterior(line)[0, :, 1], "k--", label="truth")
        ax.set(title="40 prompts", xlabel="from mean 1 to mean 2", ylabel="probability of class 2")
        ax.legend()


class Assumptions(Plane):
    """A trained layer's decision regions, beside those predicted for endless prompts."""

    def draw(self, fig: Figure) -> None:
        plane, limit = fig.subplots(1, 2)
        self._reader(plane)
        ideal = theory.limit_weight(self.prior)
        self._rule(limit, "Its limit", lambda q: theory.limit_prediction(self.task, q, ideal))


class Ladder(Plane):
    """The decision regions of LDA and of the trained layer, on one prompt."""

    def draw(self, fig: Figure) -> None:
        first, last = fig.subplots(1, 2)
        self._reader(first, "LDA", LDA(self.state["c"]))
        self._reader(last)


class Deep(Plane):
    """The regions of three layers, the Bayes-optimal rule, and one layer, told Γ or not."""

    def assets(self) -> dict[str, Any]:
        """The trained models, by their number of classes."""
        return networks.packed()

    @property
    def prior(self) -> Any:
        """The tasks that the models were trained on, each with a covariance of its own."""
        return wishart("plane", self.state["c"])

    @cached_property
    def model(self) -> Any:
        """The pretrained 3-layer model."""
        return pretrained(self.state["c"], networks.LONGEST, "plane")

    def draw(self, fig: Figure) -> None:
        axes, noise = fig.subplot_mosaic("RTDF"), self.task.covariance
        self._reader(axes["D"], "3 softmax layers")
        isotropic = noise.det().sqrt() * torch.eye(2)
        self._reader(axes["R"], "1 layer, isotropic", self._tuned(isotropic))
        self._reader(axes["T"], "1 layer, told Γ", self._tuned(noise))
        self._reader(axes["F"], "Bayes-optimal", PosteriorPredictive(self.prior))

    def _tuned(self, stored: Tensor) -> SparseTransformer:
        """The layer for this noise, at the scale that suits the prompt best."""
        c, p, query = self.state["c"], self.prompt, self.task.draw(1, 1, queries=600).query
        truth = self.task.posterior(query)
        scales = c * torch.logspace(-5, 4, 37, base=2)
        layers = (SparseTransformer.from_weight(s * stored.inverse(), c) for s in scales)
        return min(layers, key=lambda m: inference_error(m.predict(p.x, p.y, query), truth).mean())
