"""The checkpoint format: tensors and JSON in a safetensors file, with a version and a checksum."""

import hashlib
import json
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

VERSION = 3  # of a file that holds a run; a model alone is written as version 1


def pack(state: Mapping[str, Any], about: dict[str, Any]) -> bytes:
    """A safetensors file of ``state``. What is not a tensor goes into its JSON, with ``about``."""
    weights, extra = {}, {}
    for name, value in state.items():
        if nn.parameter.is_lazy(value):
            raise ValueError(f"{name} has no values yet; run the model once before saving it")
        if isinstance(value, Tensor):
            # A copy, because safetensors refuses weights that share memory.
            weights[name] = value.detach().cpu().to_dense().contiguous().clone()
            if value.layout != torch.strided or not _storable(value.dtype):
                kind = f"{value.layout} tensor of {value.dtype}"
                raise TypeError(f"{name} is a {kind}, which a checkpoint cannot hold")
        elif _is_json(value):
            extra[name] = value
        else:
            raise TypeError(
                f"{name} is {value!r:.40}, but a checkpoint holds only tensors and what JSON keeps "
                "exactly: numbers, strings, lists, and dictionaries with strings for keys"
            )
    about = {"version": 1, **about} | ({"extra_state": extra} if extra else {})
    about["sha256"] = _checksum(weights, about)
    return safetensors.torch.save(weights, {"gmicl": json.dumps(about)})


def unpack(content: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    """Undo :func:`pack`."""
    if len(content) < 9:
        raise ValueError(f"it is truncated, with only {len(content)} bytes")
    if content[8:9] != b"{":  # the format is a length of eight bytes, and then a JSON header
        raise ValueError("it is not a safetensors file, and gmicl reads no other kind")
    try:
        weights = safetensors.torch.load(content)
    except SafetensorError as error:
        raise ValueError(f"it is truncated or damaged ({error})") from None
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    text = (header.get("__metadata__") or {}).get("gmicl")
    if text is None:
        raise ValueError("it is a safetensors file, but not one that gmicl.save wrote")
    try:
        about = json.loads(text)
        newer = about["version"] > VERSION
    except (KeyError, TypeError, ValueError):
        raise ValueError("its description of the model is damaged") from None
    if newer:
        raise ValueError(
            f"it has format version {about['version']}, newer than this gmicl's {VERSION}; "
            "upgrade gmicl"
        )
    weights = {name: weight.clone() for name, weight in weights.items()}
    known = {"version", "architecture", "training", "extra_state", "run", "sha256"}
    stated = about.pop("sha256", None)  # the first release wrote none
    if about.keys() - known or stated not in (None, _checksum(weights, about)):
        raise ValueError("it is damaged: its checksum does not match its content")
    return weights | about.get("extra_state", {}), about


def flattened(value: Any, tensors: dict[str, Any]) -> Any:
    """Nested containers as JSON data that keeps their types. Their tensors go into ``tensors``."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool | int | float | str | None):
        return value
    if isinstance(value, np.ndarray):
        return {"array": flattened(torch.from_numpy(value.copy()), tensors)}
    if isinstance(value, Tensor):
        tensors[name := f"state/{len(tensors)}"] = value
        return {"cpu" if value.is_cpu else "device": name}
    if type(value) in (list, tuple, dict):
        items = value.items() if type(value) is dict else value
        return {type(value).__name__: [flattened(item, tensors) for item in items]}
    raise TypeError(
        f"a checkpoint cannot hold {value!r:.40}: it is not made of tensors and numbers"
    )


def restored(data: Any, tensors: Mapping[str, Tensor], device: torch.device) -> Any:
    """Undo :func:`flattened`. Tensors that were not on the CPU go to ``device``."""
    if not isinstance(data, dict):
        return data
    ((kind, content),) = data.items()
    if kind == "array":
        return restored(content, tensors, device).numpy()
    if kind in ("cpu", "device"):
        return tensors[content].to("cpu" if kind == "cpu" else device)
    items = [restored(item, tensors, device) for item in content]
    return {"list": list, "tuple": tuple, "dict": dict}[kind](items)


@cache
def _storable(dtype: torch.dtype) -> bool:
    try:
        safetensors.torch.load(safetensors.torch.save({"": torch.zeros(1, dtype=dtype)}))
    except (KeyError, RuntimeError, SafetensorError, ValueError):
        return False
    return True


def _is_json(value: object) -> bool:
    try:
        return bool(json.loads(json.dumps(value)) == value)
    except (TypeError, ValueError):
        return False


def _checksum(weights: Mapping[str, Tensor], about: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(about, sort_keys=True).encode())
    for name, weight in sorted(weights.items()):
        digest.update(f"{name} {weight.dtype} {list(weight.shape)}".encode())
        digest.update(weight.flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()
