"""The file that lets a killed run go on as if it had not stopped."""

import json
import math
import os
import time
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor, nn

from gmicl import checkpoints
from gmicl._files import user_path, write_atomically
from gmicl._packing import unpack
from gmicl.models.driver import record_of, set_record
from gmicl.training.record import add_record, as_planned
from gmicl.training.run import Run

PAUSE = 10.0  # seconds between saves, or more if saving is slow


class RunFile:
    """A model's checkpoint, with the state of the run that is training it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"checkpoint must be a path, got {type(path).__name__}")
        self._path, self._due = path, 0.0
        self._content = user_path(path).read_bytes() if user_path(path).is_file() else None
        self._state: dict[str, Any] = {}
        self._run: dict[str, Any] = {}
        self.earlier: list[dict[str, Any]] | None = None  # the record from before this run
        if self._content is not None:
            try:
                self._state, about = unpack(self._content)
                if "run" not in about:
                    raise ValueError("it holds a model, but no run")
            except ValueError as error:
                raise self._refusal(str(error)) from None
            self._run, self.earlier = about["run"], about["training"][:-1]

    def restore(self, run: Run) -> None:
        """Put everything back as it was at the last save, if there was one."""
        model, first, stepper, journal = run.model, run.first, run.update, run.journal
        settings = run.settings | {"recipe": asdict(run.recipe)}
        groups = (group for each in stepper.optimizers for group in each.param_groups)
        own = [{k: len(v) if k == "params" else repr(v) for k, v in g.items()} for g in groups]
        kind = checkpoints.architecture(model)
        now = settings | {"model": kind, "optimizer options": own}
        now = _plain(now | {"float width": str(first.query.dtype), "layers": _layers(model)})
        # The first batch stands for whatever a source does not describe.
        data = [float(part.cpu().double().abs().mean()) for part in (*first.summary, first.query)]
        start = sum(
            float(weight.detach().cpu().double().abs().sum()) for weight in model.parameters()
        )
        saved, self._run = self._run, {"settings": now, "data": data, "start": start}
        if self._content is None:
            return
        for name, value in now.items():
            if (before := saved["settings"].get(name)) != value:
                raise self._refusal(f"its run has {name} = {before!r:.200}, not {value!r:.200}")
        if not all(map(lambda a, b: math.isclose(a, b, rel_tol=1e-5), data, saved["data"])):
            raise self._refusal("its run has other data")
        record, earlier = _plain(record_of(model)), self.earlier or []
        if record[: len(earlier)] != earlier:
            raise self._refusal("its model had other training before the run than this one has had")
        since = [as_planned(entry) for entry in record[len(earlier) :]]
        if since not in ([], [_plain(run.settings)]):
            raise self._refusal("this model has had other training since, which would be lost")
        # A user's class may start at random, and so differently in each process.
        fresh = kind["built_in"] and not since
        if fresh and not math.isclose(start, saved["start"], rel_tol=1e-9):
            raise self._refusal("its run started from other weights")
        self._run["start"] = saved["start"]
        try:
            checkpoints.from_bytes(self._content, model)
        except ValueError as error:
            raise self._refusal(str(error)) from None
        set_record(model, earlier)
        state = {key.removeprefix(checkpoints.RUN): value for key, value in self._state.items()}
        journal.losses = state["losses"].tolist()
        if journal.path is not None:
            journal.path[: len(state["path"])] = state["path"]
        for at, optimizer in enumerate(stepper.optimizers):
            whole = optimizer.state_dict()
            for key, value in state.items():
                if key.startswith(f"optimizer/{at}/"):
                    index, name = key.split("/", 3)[2:]
                    whole["state"].setdefault(int(index), {})[name] = value
            for group, lr in zip(whole["param_groups"], saved["rates"][at], strict=True):
                group["lr"] = lr
            optimizer.load_state_dict(whole)
        self._content, self._state = None, {}

    def save(self, run: Run, now: bool = False) -> None:
        """Write the run as it stands, if that is due."""
        model, settings, stepper, journal = run.model, run.settings, run.update, run.journal
        start = time.monotonic()
        if start < self._due and not now:
            return
        journal.read()
        if not run.is_finite():
            return  # the next loss will show it
        state: dict[str, Tensor] = {"losses": torch.tensor(journal.losses, dtype=torch.float64)}
        if journal.path is not None:
            state["path"] = journal.path[: len(journal) + 1]
        for at, optimizer in enumerate(stepper.optimizers):
            for index, own in optimizer.state_dict()["state"].items():
                state |= {f"optimizer/{at}/{index}/{name}": value for name, value in own.items()}
        rates = [[float(group["lr"]) for group in o.param_groups] for o in stepper.optimizers]
        earlier = record_of(model)
        try:
            add_record(model, settings, len(journal), "checkpoint")
            content = checkpoints.to_bytes(model, self._run | {"rates": rates}, state)
        finally:
            set_record(model, earlier)
        write_atomically(self._path, content)
        self._due = time.monotonic() + max(PAUSE, 20 * (time.monotonic() - start))

    def _refusal(self, cause: str) -> ValueError:
        return ValueError(
            f"cannot resume from {os.fspath(self._path)}: {cause}. Delete it, or choose another"
        )


def _plain(value: Any) -> Any:
    """The value as the file would give it back."""
    return json.loads(json.dumps(value))


def _layers(model: nn.Module) -> list[str]:
    """Torch's own layers in a model, with the options that its weights do not show."""
    leaves = (each for each in model.modules() if not list(each.children()))
    return [repr(each) for each in leaves if type(each).__module__.startswith("torch.nn.")]
