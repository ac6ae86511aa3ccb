"""A user's function as bytes, from which each point of a sweep gets a copy of its own."""

import functools
import io
import marshal
import pickle
import random
import sys
import sysconfig
import types
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import torch
from numpy.random import BitGenerator, Generator, RandomState, SeedSequence

from gmicl.experiments.store import key_of

_LIBRARIES = (Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1])
_CACHED = type(functools.cache(len))
_GENERATORS = (Generator, BitGenerator, RandomState, SeedSequence, random.Random, torch.Generator)


def packed(function: object) -> bytes:
    """A function with all that it uses, even one that was defined in a notebook.

    The user's modules go along as they are in memory, since a worker's own may be older or newer.
    If one cannot be copied, they are imported there instead.
    """
    with suppress(pickle.PicklingError, TypeError), ExitStack() as undo:
        for name in set(sys.modules) - cloudpickle.list_registry_pickle_by_value():
            module = sys.modules[name]
            if isinstance(module, types.ModuleType) and _is_users(name) and module.__name__ == name:
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        return _Packer.bytes_of(function)
    return _Packer.bytes_of(function)


def unpacked(content: bytes, settings: dict[str, Any]) -> Any:
    """A fresh copy, so that what one point changes cannot reach the next.

    Copies of a generator would all draw the same numbers. So each, and each global one, gets a
    seed from the state that the caller's had and from the point's ``settings``.
    """
    function, generators, (of_numpy, of_python, of_torch), width = pickle.loads(content)

    def seed(origin: int) -> int:
        return int(key_of([origin, settings]), 16)

    for generator in generators:
        _reseed(generator, seed)
    np.random.seed(divmod(seed(of_numpy), 2**32))  # noqa: NPY002
    random.seed(seed(of_python))
    torch.manual_seed(seed(of_torch))
    torch.set_default_dtype(width)
    return function


def _reseed(generator: Any, seed: Callable[[int], int]) -> None:
    """In place, since the function holds it. What it would draw next stands for its state."""
    match generator:
        case Generator():
            _reseed(generator.bit_generator, seed)
        case BitGenerator():
            fresh = type(generator)(seed(generator.random_raw()))
            generator.state = fresh.state
        case RandomState():
            RandomState.__init__(generator, divmod(seed(zlib.crc32(generator.bytes(4))), 2**32))
        case SeedSequence():  # it hands out children by number, so start elsewhere
            first = seed(generator.n_children_spawned) % 2**31
            SeedSequence.__init__(generator, **generator.state | {"n_children_spawned": first})
        case random.Random():
            generator.seed(seed(generator.getrandbits(64)))
        case torch.Generator():
            drawn = torch.randint(2**62, (), generator=generator, device=generator.device)
            generator.manual_seed(seed(int(drawn)))


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    generators: list[Any]

    @classmethod
    def bytes_of(cls, function: object) -> bytes:
        states = np.random.get_state(), random.getstate(), torch.get_rng_state().tolist()  # noqa: NPY002
        origins = [zlib.crc32(pickle.dumps(state)) for state in states]
        packer = cls(file := io.BytesIO())
        packer.generators = []  # filled while the function is written, so it comes after that
        packer.dump((function, packer.generators, origins, torch.get_default_dtype()))
        return file.getvalue()

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, _GENERATORS):
            self.generators.append(obj)
        if isinstance(obj, types.CodeType):  # cloudpickle drops the file's name from tracebacks
            return marshal.loads, (marshal.dumps(obj),)
        if isinstance(obj, _CACHED) and _is_users(obj.__module__):  # else sent by its name alone
            return functools.cache, (obj.__wrapped__,)
        if isinstance(obj, functools.cached_property):  # which holds a lock before Python 3.12
            return type(obj), (obj.func,), {"attrname": obj.attrname}
        return super().reducer_override(obj)


def _is_users(module: str | None) -> bool:
    """Whether a module is the user's own, and no part of Python, gmicl or an installed package."""
    if module == "__main__" or module not in sys.modules:
        return True
    own = getattr(sys.modules[module], "__dict__", {})
    if file := own.get("__file__"):
        return str(file).endswith(".py") and _is_users_path(Path(file))
    namespace = getattr(own.get("__spec__"), "origin", "built-in") is None  # a bare folder
    return namespace and any(_is_users_path(Path(folder)) for folder in own.get("__path__", ()))


def _is_users_path(path: Path) -> bool:
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return not installed and not any(map(path.is_relative_to, _LIBRARIES))
