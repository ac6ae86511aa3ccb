"""All that a step changes: weights, optimisers, a scheduler, and plain attributes."""

import copy
import json
import zlib
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from gmicl.models import checkpoints
from gmicl.models.modules import unwrapped
from gmicl.models.packing import flattened, restored
from gmicl.training.resuming.replay import sketch
from gmicl.training.step import Trainer

_COMPILED = ("_is_torch_compile", "torchdynamo_force_dynamic")  # torch.compile's marks
_NOT_OWN = {*dir(nn.Module()), *_COMPILED, "training_record"} - {"training"}


class Snapshot(NamedTuple):
    """A model's checkpoint, and the rest of a run as JSON data that points to tensors."""

    model: bytes
    data: Any
    tensors: dict[str, Tensor]


class State:
    """Copies a run's state, and puts it back."""

    def __init__(self, trainer: Trainer) -> None:
        model, self._trainer = trainer.model, trainer
        layers = [(k, v) for k, v in model.named_modules(prefix="model") if unwrapped(v) is v]
        named = [*layers, *model.named_parameters("model"), ("source", trainer.batches.source)]
        self._holders: dict[str, Any] = {k.replace("._orig_mod", ""): v for k, v in named}

    def attributes(self) -> dict[str, Any]:
        """Those of the layers and the source, under names such as ``model.head.temperature``."""
        found = {}
        for name, holder in self._holders.items():
            for key, value in _own(holder).items():
                if isinstance(value, torch.Generator | np.random.RandomState):
                    value = value.get_state()
                elif isinstance(value, np.random.Generator):
                    value = value.bit_generator.state
                found[f"{name}.{key}"] = value
        return found

    def take(self, names: Container[str]) -> Snapshot:
        """A copy, with the attributes of those names."""
        trainer, optimizers = self._trainer, []
        for optimizer in trainer.optimizers:
            state = _shard(optimizer).state_dict()
            groups = zip(optimizer.param_groups, state["param_groups"], strict=True)
            options = [storable(own | live | {"params": own["params"]}) for live, own in groups]
            optimizers.append(state | {"param_groups": options})
        scheduler = trainer.scheduler and storable(trainer.scheduler.state_dict())
        attributes = storable({k: v for k, v in self.attributes().items() if k in names})
        whole = {"optimizers": optimizers, "scheduler": scheduler, "attributes": attributes}
        tensors: dict[str, Tensor] = {}
        data = flattened(whole, tensors)
        copies = {name: value.detach().to("cpu", copy=True) for name, value in tensors.items()}
        return Snapshot(checkpoints.to_bytes(trainer.model), data, copies)

    def put(self, snapshot: Snapshot) -> None:
        """Go back to a copy."""
        trainer = self._trainer
        whole = restored(snapshot.data, copy.deepcopy(snapshot.tensors), trainer.device)
        checkpoints.from_bytes(snapshot.model, trainer.model)
        for optimizer, state in zip(trainer.optimizers, whole["optimizers"], strict=True):
            shard = _shard(optimizer)
            groups = zip(shard.param_groups, state["param_groups"], strict=True)
            shard.load_state_dict(state | {"param_groups": [live | own for live, own in groups]})
            for live, own in zip(optimizer.param_groups, shard.param_groups, strict=True):
                live.update(own | {"params": live["params"]})
        if trainer.scheduler:
            trainer.scheduler.load_state_dict(whole["scheduler"])
        now = self.attributes()
        for path, value in whole["attributes"].items():
            name, _, key = path.rpartition(".")
            if name in self._holders and (path not in now or mark(now[path]) != mark(value)):
                _assign(self._holders[name], key, value)
        trainer.batches.held = -1  # so that a source with a state draws, as it did from there

    @contextmanager
    def borrowed(self, changed: Container[str]) -> Iterator[None]:
        """Undo all that happens inside, to the model and to the source's ``changed`` attributes."""
        before = self.take([k for k in self.attributes() if k.startswith("model.") or k in changed])
        layers = [(vars(each), set(vars(each))) for each in self._trainer.model.modules()]
        self._trainer.batches.held = -1
        try:
            yield
        finally:
            self.put(before)
            for own, names in layers:
                for name in own.keys() - names:
                    del own[name]


def mark(value: Any) -> Any:
    """A value in brief: itself, or a hash and a sketch. What no file can hold has only its type."""
    tensors: dict[str, Tensor] = {}
    with suppress(TypeError):
        data = flattened(value, tensors)
        if not isinstance(data, dict):
            return data
        # A copy of a tensor with a gradient would lose its link to the weights.
        if not any(each.requires_grad for each in tensors.values()):
            text = json.dumps(data).replace('"device"', '"cpu"')
            return {"hash": zlib.crc32(text.encode()), "sketch": sketch(*tensors.values())}
    return type(value).__name__


def _own(holder: Any) -> dict[str, Any]:
    if isinstance(holder, nn.Parameter):
        return {"requires_grad": holder.requires_grad}
    own = getattr(holder, "__dict__", {})
    own = {k: v for k, v in own.items() if not type(v).__module__.startswith("gmicl.")}
    if not isinstance(holder, nn.Module):
        return own
    if type(holder).__module__.startswith("torch."):  # its tensors derive from its weights
        own = {key: value for key, value in own.items() if not isinstance(value, Tensor)}
    return {key: value for key, value in own.items() if key not in _NOT_OWN} | holder._buffers


def _assign(holder: Any, key: str, value: Any) -> None:
    """In place where that can be done, since a callback may hold the same object."""
    old = getattr(holder, key, None)
    if isinstance(old, torch.Generator | np.random.RandomState):
        old.set_state(value)
    elif isinstance(old, np.random.Generator):
        old.bit_generator.state = value
    elif type(old) is type(value) is list:
        old[:] = value
    elif type(old) is type(value) is dict:
        old.clear()
        old.update(value)
    else:
        setattr(holder, key, value)


def _shard(optimizer: Any) -> Any:
    """The part of a ZeroRedundancyOptimizer that this replica holds, or any other one whole."""
    return optimizer.optim if hasattr(optimizer, "consolidate_state_dict") else optimizer


def storable(values: Mapping[str, Any]) -> dict[str, Any]:
    """What a file can hold. The rest, such as functions, comes from the user's code again."""
    if "_schedulers" in values:  # the parts of a chain
        values = {**values, "_schedulers": list(map(storable, values["_schedulers"]))}
    return {k: v for k, v in values.items() if isinstance(v, str) or not isinstance(mark(v), str)}
