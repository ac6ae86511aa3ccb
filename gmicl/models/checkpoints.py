"""Save and load models as safetensors files, which hold no code."""

import copy
import inspect
import os
from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from gmicl._util.files import user_path, write_atomically
from gmicl.models.base import BUILT_IN
from gmicl.models.modules import record_of, set_record, unwrapped
from gmicl.models.packing import pack, unpack

RUN = "gmicl.run/"  # starts the names of what an unfinished run needs beside the model


def save(model: nn.Module, path: str | os.PathLike[str]) -> None:
    """Write a model's weights, its architecture and its ``training_record``, atomically.

    Raises:
        TypeError: If its ``state_dict`` holds something other than dense tensors and JSON data.
        ValueError: If a weight is NaN.

    Examples:
        >>> import tempfile
        >>> from gmicl import SparseTransformer, load, save
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     save(SparseTransformer(dim=2, classes=3), f"{folder}/model.safetensors")
        ...     load(f"{folder}/model.safetensors")
        SparseTransformer(dim=2, classes=3)
    """
    write_atomically(path, to_bytes(model))


def load(path: str | os.PathLike[str], into: nn.Module | None = None) -> nn.Module:
    """Read a model that :func:`save` wrote.

    Args:
        path: The file.
        into: An instance to fill, which a class of your own needs. It keeps its device and float
            width, and is left as it was if the file does not fit. Without it, the model is built
            on the CPU, in its saved float width.

    Raises:
        ValueError: If the file is damaged, foreign, from a newer gmicl, or for another model.
    """
    try:
        return from_bytes(user_path(path).read_bytes(), into)
    except ValueError as error:
        raise ValueError(f"cannot load {os.fspath(path)}: {error}") from None


def to_bytes(model: nn.Module) -> bytes:
    """The content of a checkpoint."""
    if not isinstance(model, nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, got {type(model).__name__}")
    model = unwrapped(model)
    state = model.state_dict()
    _check_weights(model, state)
    about = {"architecture": architecture(model), "training": record_of(model)}
    return pack({_plain(key): value for key, value in state.items()}, about)


def _plain(key: str) -> str:
    """A weight's name, as it is whether or not any part of the model is compiled."""
    return key.replace("_orig_mod.", "")


def from_bytes(content: bytes, into: nn.Module | None = None) -> nn.Module:
    """The model in a checkpoint's content."""
    if into is not None and not isinstance(into, nn.Module):
        raise TypeError(f"into must be an instance of torch.nn.Module, got {into!r:.60}")
    state, about = unpack(content)
    state = {_plain(key): value for key, value in state.items() if not key.startswith(RUN)}
    try:
        saved, record = about["architecture"], list(about["training"])
        name, sizes = saved["type"], dict(saved["arguments"])
        model = _rebuilt(saved, state) if into is None else unwrapped(into)
    except (KeyError, TypeError) as error:
        raise ValueError(f"its description of the model is damaged ({error})") from None
    for key, own in architecture(model)["arguments"].items():
        if sizes.get(key, own) != own:
            raise ValueError(f"it has {key}={sizes[key]}, but into has {key}={own}")
    if name in ("DataParallel", "DistributedDataParallel"):  # the first release saved these
        state = {key.removeprefix("module."): value for key, value in state.items()}
    names = {_plain(key): key for key in model.state_dict()}
    state = {names.get(key, key): value for key, value in state.items()}
    _check_weights(model, state)
    _fill(model, state, name, assign=into is None)
    set_record(model, record)
    return model if into is None else into


def architecture(model: nn.Module) -> dict[str, Any]:
    """A model's class and, for a built-in one or its subclass, the sizes that it was given."""
    model = unwrapped(model)
    ours = next((kind for kind in BUILT_IN.values() if isinstance(model, kind)), None)
    sizes = inspect.signature(ours._least_weights).parameters if ours else ()
    arguments = {name: getattr(model, name) for name in sizes}
    return {"type": type(model).__name__, "built_in": type(model) is ours, "arguments": arguments}


def _rebuilt(saved: Mapping[str, Any], state: Mapping[str, Any]) -> nn.Module:
    """The built-in model that :func:`architecture` described."""
    if not saved["built_in"]:
        raise ValueError(f"it holds a {saved['type']}, so pass one: into={saved['type']}(...)")
    kind, sizes = BUILT_IN[saved["type"]], saved["arguments"]
    held = sum(value.numel() for value in state.values() if isinstance(value, Tensor))
    if kind._least_weights(**sizes) > held:  # before the memory is spent
        raise ValueError(f"it is damaged: {held:,} weights are too few for {sizes}")
    return kind(**sizes)


def _fill(model: nn.Module, state: Mapping[str, Any], name: str, assign: bool) -> None:
    """Load the state, or leave the model as it was."""
    before = {k: copy.deepcopy(v) for k, v in model.state_dict().items() if not is_lazy(v)}
    try:
        model.load_state_dict(state, assign=assign)  # which checks the names and the shapes
        first_name: dict[Tensor, str] = {}
        for key, weight in model.named_parameters(remove_duplicate=False):
            if key not in state:  # a hook may store it under another name
                continue
            if not state[first_name.setdefault(weight, key)].equal(state[key]):
                raise ValueError(f"{key} is tied to {first_name[weight]} only here")
            if weight.isinf().sum() > state[key].isinf().sum().item():
                raise ValueError(f"{key} is too large for {weight.dtype}")
    except Exception as error:
        model.load_state_dict(before, strict=False)
        raise ValueError(f"its {name} does not fit this {type(model).__name__}: {error}") from error


def _check_weights(model: nn.Module, state: Mapping[str, Any]) -> None:
    """Refuse weights that no training leaves. A user's buffers and masks may hold anything."""
    ours = architecture(model)["built_in"]
    for name in state if ours else dict(model.named_parameters()):
        value = state.get(name)
        if not isinstance(value, Tensor) or is_lazy(value):
            continue
        if value.isnan().any() or (ours and value.isinf().any()):
            raise ValueError(f"the weights {name} hold NaN or infinity")
