"""A model's checkpoint, with the state of the run that is training it.

It holds the state after some step, and the outcome of the next. A resume takes that next step
again, and goes on only if the outcome is the same.
"""

import itertools
import json
import os
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from gmicl._util.files import user_path, write_atomically
from gmicl.models.checkpoints import RUN, architecture
from gmicl.models.modules import record_of, set_record
from gmicl.models.packing import VERSION, pack, unpack
from gmicl.training.history import Journal
from gmicl.training.replicas import Replicas
from gmicl.training.resuming import older_formats, replay
from gmicl.training.resuming.state import Snapshot, State, mark, storable
from gmicl.training.step import Trainer

PAUSE = 10.0  # seconds between saves, or more if saving is slow
UNSEEN = (
    "the optimiser has a scheduler that train cannot save. Let the optimiser's function return "
    "(optimizer, scheduler), and do not step it yourself"
)


class RunFile:
    """Saves a run, and resumes it only if it is the same run.

    Attributes:
        earlier: The model's record from before this run.
        default_optimizer: The optimiser that the stored run took by default, if it did.
    """

    def __init__(self, path: str | os.PathLike[str], model: nn.Module, replicas: Replicas) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"checkpoint must be a path, got {type(path).__name__}")
        self._path, self._replicas = os.fspath(path), replicas
        self.earlier, self.default_optimizer = record_of(model), None
        self._due, self._next, self._saved_at = False, 0.0, 0
        # Replicas all resume from the first one's file, and of those that share a path one writes.
        self._writes = replicas.gathered(self._path).index(self._path) == replicas.rank
        found = not replicas.rank and user_path(path).is_file()
        self._content = replicas.gathered(user_path(path).read_bytes() if found else None)[0]
        if self._content is not None:
            with self._refusing():
                self._tensors, self._about = unpack(self._content)
                if "run" not in self._about:
                    raise ValueError("it holds a model, but no run")
            *self.earlier, entry = self._about["training"]
            self.default_optimizer = self._about["run"].get("default", entry["optimizer"])

    def begin(self, trainer: Trainer, journal: Journal, start: dict[str, Any]) -> None:
        """Note what the run starts from, such as the weights ``start``, and resume if it can."""
        self._trainer, self._journal, self._state = trainer, journal, State(trainer)
        self.default_optimizer = None if trainer.asked_optimizer else trainer.recipe.optimizer
        start = {f"model.{key}".replace("._orig_mod", ""): value for key, value in start.items()}
        self._marks = {k: mark(start.get(k, v)) for k, v in self._state.attributes().items()}
        self._part: dict[str, Any] = {"facts": self._facts(start), "changed": []}
        self._part["start"] = replay.sketch(*filter(torch.is_tensor, start.values()))
        if trainer.scheduler:
            with self._state.borrowed(()):
                self._part["facts"]["the schedule"] = {"sketch": replay.schedule(trainer)}
        if self._content is not None:
            self._resume(self._content)
        elif self._unseen_scheduler():
            warnings.warn(f"if this run stops, it cannot resume: {UNSEEN}", stacklevel=3)

    def step(self, index: int) -> tuple[Tensor, float]:
        """Take the trainer's step. If a save is due, write the state before it, and its outcome."""
        if not self._due or not (snapshot := self._snapshot()):
            return self._trainer.step(index)
        entry = self._trainer.entry(index, "checkpoint")
        result, outcome = replay.observed(self._trainer, index)
        started = time.monotonic()
        self._write(snapshot, entry, outcome)
        self._next = time.monotonic() + max(PAUSE, 20 * (time.monotonic() - started))
        return result

    @contextmanager
    def between_steps(self) -> Iterator[None]:
        """Save the run if the callback stops it, in any replica."""
        try:
            yield
        except BaseException:
            self._replicas.gathered((True, False))
            self.save()
            raise
        flags = self._replicas.gathered((False, time.monotonic() >= self._next))
        stopped, self._due = map(any, zip(*flags, strict=True))
        if stopped:
            self.save()
            raise RuntimeError("the callback of another replica stopped the run")

    def save(self) -> None:
        """Write a run that ends here. The next step is taken only to record it, and is undone."""
        trainer, done, outcome = self._trainer, self._journal.done, None
        if snapshot := self._snapshot():
            # The work is saved even if no step can follow it.
            with self._state.borrowed(self._part["changed"]), suppress(Exception):
                outcome = replay.observed(trainer, done)[1]
            self._write(snapshot, trainer.entry(done, "checkpoint"), outcome)

    def discard(self) -> str:
        """Move a diverged run aside, so that it does not stand in the way of a lower rate."""
        path, said = Path(os.path.realpath(user_path(self._path))), ""
        names = (path.with_name(f"{path.name}.diverged-{n}") for n in itertools.count(1))
        if self._writes:
            with suppress(OSError):
                aside = path.rename(next(name for name in names if not name.exists()))
                said = f", and the run's last save is now {aside}"
        return self._replicas.gathered(said)[0]

    def _facts(self, start: dict[str, Any]) -> dict[str, Any]:
        """What one step could not show, because the file overwrites it or the step misses it."""
        trainer, scheduler = self._trainer, self._trainer.scheduler
        facts = _as_planned(trainer.settings) | {
            "lr": trainer.asked_lr,
            "steps": None if trainer.open_ended else trainer.recipe.steps,
            "recipe": asdict(trainer.recipe),
            "scheduler": scheduler and type(scheduler).__name__,
            "autocast": trainer.autocast,
            "model": architecture(trainer.model),
            "float width": trainer.batches.first.query.dtype,
        }
        own = trainer.optimizers[0].param_groups if callable(trainer.asked_optimizer) else []
        options = {f"optimizer[{at}]": group for at, group in enumerate(own)}
        options["scheduler"] = scheduler.state_dict() if scheduler else {}
        marks = {f"{k}.{n}": mark(v) for k in options for n, v in storable(options[k]).items()}
        # Text may only name a run, and buffers may start at random, unless they are one number.
        random = {k for k, v in start.items() if torch.is_tensor(v) and v.numel() > 1}
        marks |= {k: v for k, v in self._marks.items() if k not in random and type(v) is not str}
        return dict(json.loads(json.dumps(facts | marks, default=str)))

    def _snapshot(self) -> Snapshot | None:
        """The present state, unless it is saved already, or the next loss will show an overflow."""
        finite = all(weight.isfinite().all() for weight in self._trainer.model.parameters())
        if not finite or self._journal.done == self._saved_at:
            return None
        now = self._state.attributes()
        changed = [name for name in now if mark(now[name]) != self._marks.get(name)]
        self._part["changed"] = sorted({*self._part["changed"], *changed})
        return self._state.take(self._part["changed"])

    def _write(self, snapshot: Snapshot, entry: dict[str, Any], outcome: Any) -> None:
        replicas = self._replicas
        part = self._part | {"state": snapshot.data, "step": outcome}
        part["noise"] = replay.noise(replicas.device)
        # A tensor that all replicas have is stored once, and any other under its replica's rank.
        sketches = {k: replay.sketch(v) for k, v in snapshot.tensors.items() if replicas.group}
        others, tensors = replicas.gathered(sketches), snapshot.tensors | self._journal.state()
        apart = [k for k in sketches if any(each.get(k) != sketches[k] for each in others)]
        own = {f"{replicas.rank}/{name}": tensors.pop(name) for name in apart}
        parts, owns = zip(*replicas.gathered((part, own)), strict=True)
        weights, about = unpack(snapshot.model)
        weights |= {RUN + name: value for each in (tensors, *owns) for name, value in each.items()}
        about |= {"version": VERSION, "training": [*self.earlier, entry]}
        about["run"] = {"default": self.default_optimizer, "replicas": parts}
        try:
            if self._writes:
                write_atomically(self._path, pack(weights, about))
        except OSError as error:
            if not self._saved_at and isinstance(error, FileNotFoundError | IsADirectoryError):
                raise  # the path is wrong, so no later save would do better
            cause = f"step {self._journal.done:,} could not be saved in {self._path} ({error})"
            warnings.warn(f"{cause}. The training is unharmed", stacklevel=4)
        self._saved_at = self._journal.done
        replicas.gathered(None)  # so that any of them can load the file

    def _resume(self, content: bytes) -> None:
        """Put everything back as it was at the last save, and say so."""
        trainer, replicas, run = self._trainer, self._replicas, self._about["run"]
        tensors = {k.removeprefix(RUN): v for k, v in self._tensors.items() if k.startswith(RUN)}
        tensors |= {name.removeprefix(f"{replicas.rank}/"): v for name, v in tensors.items()}
        entry, done = _as_planned(self._about["training"][-1]), len(tensors["losses"])
        record = json.loads(json.dumps(replicas.gathered(record_of(trainer.model))[0]))
        before, since = record[: len(self.earlier)], record[len(self.earlier) :]
        with self._refusing():
            parts = (
                run.get("replicas")
                or [older_formats.upgraded(run, tensors, trainer)] * replicas.count
            )
            if len(parts) != replicas.count:
                raise ValueError(f"its run has {len(parts)} replicas, not {replicas.count}")
            part = self._part | parts[replicas.rank]
            if not replay.alike(before, self.earlier):
                raise ValueError("its model had other training before the run than this one has")
            if since and not replay.alike(list(map(_as_planned, since)), [entry]):
                raise ValueError("this model has had other training since, which would be lost")
            # What the run itself changes may differ in an object that has been through it.
            free = [name for name in part["changed"] if since or name.startswith("source.")]
            _check_same(part["facts"], self._part["facts"], free)
            other = not since and not replay.alike(part["start"], self._part["start"])
            if other and architecture(trainer.model)["built_in"]:  # a user's may start at random
                raise ValueError("its run started from other weights")

        snapshot = Snapshot(content, part["state"], tensors)
        trainer.settings["lr"] = entry["lr"]
        with self._state.borrowed(part["changed"]):
            note = self._repeat(part, snapshot)
        self._state.put(snapshot)
        set_record(trainer.model, self.earlier)
        self._journal.restore(tensors)
        self._part |= {"start": part["start"], "changed": part["changed"]}
        self._part["facts"] |= {k: v for k, v in part["facts"].items() if k in free}
        self._content, self._tensors, self._saved_at = None, {}, done
        line = f"resumed at step {done:,} of {'at most ' * trainer.open_ended}{entry['steps']:,}"
        line = line if done < entry["steps"] else f"loaded a finished run of {done:,} steps"
        began = ", which began with other weights" * other
        if not replicas.rank:
            print(f"{line} from {self._path}{began}{note}")

    def _repeat(self, part: dict[str, Any], snapshot: Snapshot) -> str:
        """Refuse unless the recorded step comes out the same. Return a note if that is unknown."""
        trainer, restore = self._trainer, partial(self._state.put, snapshot)
        with self._refusing():
            restore()
            if self._unseen_scheduler():
                raise ValueError(f"{UNSEEN}. Then start afresh; gmicl.load still opens this file")
        if not part.get("step"):
            return ". It records no step, so a change to your code would not be seen"
        with self._refusing():
            index = len(snapshot.tensors["losses"])
            cause = replay.difference(trainer, index, part["step"], restore)
            elsewhere = not replay.alike(part["noise"], replay.noise(trainer.device))
            if cause and not (elsewhere and replay.drew(trainer, index, cause)):
                raise ValueError(f"a recorded step now gives {cause}")
        return ". This device draws other random numbers, so no step was compared" * bool(cause)

    def _unseen_scheduler(self) -> bool:
        groups = self._trainer.optimizers[0].param_groups
        return not self._trainer.scheduler and any("initial_lr" in group for group in groups)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        """Turn a ValueError in any replica into a refusal in all."""
        cause = ""
        try:
            yield
        except ValueError as error:
            cause = str(error)
        if cause := next(filter(None, self._replicas.gathered(cause)), ""):
            raise ValueError(
                f"cannot resume from {self._path}: {cause}. Delete it, or choose another"
            )


def _check_same(saved: dict[str, Any], now: dict[str, Any], free: list[str]) -> None:
    for name, value in now.items():
        if name not in free and not replay.alike(before := saved.get(name, value), value):
            found = f"{name} = {before!s:.200}, not {value!s:.200}"
            if name in ("lr", "steps"):
                found = found.replace(f"{name} = None", f"the default {name}")
                found = found.replace("None", "the default")
            elif isinstance(value, dict) and "sketch" in value:
                found = f"other data in {name}"
            raise ValueError(f"its run has {found}")


def _as_planned(entry: dict[str, Any]) -> dict[str, Any]:
    """A record's entry as it would be had its run not stopped early, on any device."""
    kept = {k: v for k, v in entry.items() if k not in ("planned_steps", "stopped_by", "device")}
    return kept | {"steps": entry.get("planned_steps", entry["steps"])}
