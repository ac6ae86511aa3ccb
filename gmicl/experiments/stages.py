"""The two stages of a recorded experiment: training one model, and making one measurement."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from torch import nn

from gmicl._util import checks
from gmicl.experiments.results import Row, row
from gmicl.experiments.standard import DIM, MODELS, prior_for
from gmicl.experiments.store import Run, key_of
from gmicl.models import FullTransformer, SoftmaxTransformer, SparseTransformer, checkpoints
from gmicl.models.recipe import Recipe, recipe_for
from gmicl.models.shipped import ModelName
from gmicl.scoring.evaluation import evaluate
from gmicl.tasks import TaskPrior
from gmicl.training import train

# Keys hold every setting, but not the code. Raise these when a change to it alters the results;
# tests/experiments/test_measures.py notices a change to the constants.
TRAINING_REVISION = 1
MEASURING_REVISION = 1


@dataclass(frozen=True)
class Training(Run):
    """Train one model with its own ``recipe``, and score it now and then on the way."""

    model: ModelName
    classes: int
    length: int
    prior: str
    seed: int
    quick: bool
    makes_model = True

    def __post_init__(self) -> None:
        checks.choice("model", self.model, MODELS)

    def build(self) -> nn.Module:
        """The untrained model."""
        if self.model == "sparse":
            return SparseTransformer(DIM, self.classes)
        kind = FullTransformer if self.model == "full" else SoftmaxTransformer
        return kind(DIM, self.classes, seed=self.seed)

    def source(self) -> TaskPrior:
        """What it is trained on."""
        return prior_for(self.classes, self.prior)

    def lengths(self) -> list[int]:
        """The lengths of its training prompts."""
        return [self.length]

    def recipe(self) -> Recipe:
        """How it is trained."""
        return recipe_for(self.build())

    @property
    def shipped(self) -> bool:
        """Whether ``pretrained`` offers it."""
        return self.seed == 0

    @cached_property
    def settings(self) -> dict[str, Any]:
        model, recipe = self.build(), asdict(self.recipe())
        if self.quick:
            recipe["steps"] //= 100
        return asdict(self) | {
            "architecture": checkpoints.architecture(model),
            "recipe": recipe,
            "validation": {"count": 8 if self.quick else 200, "queries": 64},
            "revision": TRAINING_REVISION,
        }

    @property
    def labels(self) -> Row:
        """The columns that name this model in a table."""
        return {
            "model": self.model,
            "c": self.classes,
            "N": self.length,
            "trained_on": self.prior,
            "seed": self.seed,
        }

    def __call__(self, device: str, *saved: bytes) -> tuple[list[Row], bytes]:
        model, source = self.build(), self.source()
        steps, rows = self.settings["recipe"]["steps"], []
        marks = set(np.geomspace(steps / 200, steps, 14).round().astype(int).tolist())

        def validate(step: int) -> None:
            if step in marks:
                scores = evaluate(model, source, self.length, **self.settings["validation"])
                assert scores.excess_loss is not None
                rows.append(row("excess_loss", scores.excess_loss, step=step))

        options: dict[str, Any] = {"optimizer": self.recipe().optimizer, "callback": validate}
        train(model, source, self.lengths(), steps, self.seed, device=device, **options)
        return rows, checkpoints.to_bytes(model)


@dataclass(frozen=True, eq=False)
class Measurement(Run):
    """Call ``function(*models, **arguments)`` for its rows. The first model names them."""

    function: Callable[..., list[Row]]
    arguments: dict[str, Any]
    models: tuple[Training, ...] = ()
    revision: int = MEASURING_REVISION  # raised for one measurement, when its code changes

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "measure": self.function.__name__,
            "arguments": self.arguments,
            "models": [key_of(model.settings) for model in self.models],
            "revision": self.revision,
        }

    @property
    def labels(self) -> Row:
        """The columns to add to each row; none if it pools several seeds."""
        return self.models[0].labels if len({m.seed for m in self.models}) == 1 else {}

    def __call__(self, device: str, *saved: bytes) -> tuple[list[Row], None]:
        models = [checkpoints.from_bytes(content).to(device) for content in saved]
        return self.function(*models, **self.arguments), None
