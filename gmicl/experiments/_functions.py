"""A user's function as bytes for a worker, and as a name that changes whenever it does."""

import dis
import functools
import importlib.util
import inspect
import io
import pickle
import random
import sys
import sysconfig
import types
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import torch
from joblib.hashing import NumpyHasher

_LIBRARIES = (Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1])
_CACHED = type(functools.cache(len))
_GENERATOR = np.random.BitGenerator | random.Random | torch.Generator
_DEFINED = types.FunctionType | type | types.ModuleType
_WRAPPER: Any = property | functools.cached_property | staticmethod | classmethod
_LAYOUT = ("__file__", "__cached__", "__doc__", "__firstlineno__", "__annotate")


def _is_users_file(file: object) -> bool:
    if not (isinstance(file, str) and file.endswith(".py")):
        return False
    installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return not installed and not any(map(Path(file).is_relative_to, _LIBRARIES))


def _users_folders(folders: Iterable[str]) -> list[Path]:
    return [Path(folder) for folder in folders if _is_users_file(f"{folder}/.py")]


def _is_users(module: str | None) -> bool:
    if module == "__main__" or module not in sys.modules:
        return True
    own = getattr(sys.modules[module], "__dict__", {})
    if own.get("__file__") is None and getattr(own.get("__spec__"), "origin", 0) is None:
        return bool(_users_folders(own.get("__path__", ())))
    return _is_users_file(own.get("__file__"))


def packed(function: object) -> bytes:
    """What ``pickle.loads`` makes a copy from, even of a function defined in a notebook.

    The user's modules go along as they are in memory, since a worker's own may be older or newer.
    One that cannot be copied is imported there instead.
    """
    with suppress(pickle.PicklingError, TypeError), ExitStack() as undo:
        for name in set(sys.modules) - cloudpickle.list_registry_pickle_by_value():
            module = sys.modules[name]
            if isinstance(module, types.ModuleType) and _is_users(name) and module.__name__ == name:
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        return _Packer.bytes_of(function)
    return _Packer.bytes_of(function)


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    @classmethod
    def bytes_of(cls, obj: object) -> bytes:
        cls(file := io.BytesIO()).dump(obj)
        return file.getvalue()

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, _GENERATOR):
            warnings.warn(
                "run carries a random generator that was made outside it. Each point gets a fresh "
                "copy, so all draw the same numbers. Put seed in the grid, and make the generator "
                "inside run, as in rng = np.random.default_rng(seed)",
                stacklevel=6,
            )
        if isinstance(obj, _CACHED) and _is_users(obj.__module__):  # else sent by its name alone
            return functools.cache, (obj.__wrapped__,)
        if isinstance(obj, functools.cached_property):  # which holds a lock before Python 3.12
            return type(obj), (obj.func,), {"attrname": obj.attrname}
        return super().reducer_override(obj)


def fingerprint(function: object, *, rough: bool = False) -> str:
    """Follows globals, closures and the user's own modules. Comments and layout do not count.

    A ``rough`` one lacks the details, and is what a manifest with no ``fingerprint`` holds.
    """
    return str(_Hasher(rough).hash(function))[:12]


def _names(code: types.CodeType, *operations: str) -> Iterator[str]:
    """The names that this code, and the code inside it, uses in these operations."""
    yield from (each.argval for each in dis.get_instructions(code) if each.opname in operations)
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _names(inner, *operations)


def _details(obj: Any) -> Any:
    """What can change an answer, though joblib or the forms below drop it or put it in order."""
    match obj:
        case dict():
            return list(obj)
        case set() | frozenset():  # the order of texts differs in each process
            return sorted(obj, key=repr), [each for each in obj if isinstance(each, int | float)]
        case torch.Tensor():
            strides = obj.layout == torch.strided and obj.stride()
            return obj.requires_grad, str(obj.device), strides, vars(obj)
        case np.ndarray():
            return obj.flags.writeable, getattr(obj, "__dict__", None)  # such as a mask
        case types.CodeType():
            counts = obj.co_argcount, obj.co_posonlyargcount, obj.co_kwonlyargcount
            return counts, obj.co_flags & inspect.CO_VARARGS, obj.co_exceptiontable
        case property():
            return obj.fset, obj.fdel
    return None


def _is_nameless(obj: Any) -> bool:
    """Whether no import would find it, as with a function or class that a library makes on call."""
    if isinstance(obj, types.ModuleType) or (
        isinstance(obj, type) and "__module__" not in vars(obj)
    ):
        return False
    found: object = sys.modules[obj.__module__]
    for name in obj.__qualname__.split("."):
        found = getattr(found, name, None)
    return getattr(found, "__func__", found) is not obj


class _Hasher(NumpyHasher):  # type: ignore[misc]
    """Pickle names a function without looking inside, and a tensor by its address."""

    def __init__(self, rough: bool) -> None:
        super().__init__()
        self._rough = rough
        self._seen: dict[int, tuple[int, object]] = {}  # held, so that no id is used twice
        self._imported: set[str] = set()

    def memoize(self, obj: object) -> None:
        if not isinstance(obj, tuple | frozenset):  # whether equal ones are shared is chance
            super().memoize(obj)

    def save(self, obj: Any) -> None:
        met = self._seen.get(id(obj))
        if isinstance(obj, _DEFINED | dict | set | torch.Tensor | np.ndarray):
            self._seen.setdefault(id(obj), (len(self._seen), obj))
        if not self._rough:
            self.write(type(obj).__name__.encode())
            if met:
                self.write(b"met before, as number %d;" % met[0])
                return
            if details := _details(obj):
                super().save(details)
        if isinstance(obj, torch.Tensor):
            flat = obj.detach().cpu().to_dense().flatten()
            flat = flat.clone(memory_format=torch.contiguous_format)
            obj = obj.shape[:], str(obj.dtype), flat.view(torch.uint8).numpy()
        elif isinstance(obj, frozenset):
            obj = set(obj)  # which joblib puts in order
        elif isinstance(obj, types.CodeType):
            obj = obj.co_code, obj.co_consts, obj.co_names, obj.co_varnames
        elif isinstance(obj, _DEFINED):
            home = obj.__name__ if isinstance(obj, types.ModuleType) else obj.__module__
            opened = not met and (_is_users(home) or (not self._rough and _is_nameless(obj)))
            obj = self._contents(obj) if opened else (home, getattr(obj, "__qualname__", ""))
        elif isinstance(obj, _WRAPPER):
            obj = [getattr(obj, name, None) for name in ("fget", "func", "__func__")]
        elif isinstance(obj, types.MethodType):
            obj = [obj.__func__, obj.__self__]
        elif isinstance(obj, _CACHED):
            obj = [obj.__wrapped__]
        super().save(obj)

    def _contents(self, obj: Any) -> tuple[Any, ...]:
        special = types.FunctionType if self._rough else _DEFINED | _WRAPPER | str | int | float
        own = {
            name: member
            for name, member in vars(obj).items()
            if isinstance(member, special) or not name.startswith(("__", "_abc_"))
            if not name.startswith(_LAYOUT)
        } | ({} if self._rough else {"__name__": obj.__name__, "__class__": type(obj)})
        if not isinstance(obj, types.FunctionType):
            return getattr(obj, "__bases__", ()), own
        code, known = obj.__code__, obj.__globals__
        used = {
            name: known[name] for name in _names(code, "LOAD_GLOBAL", "LOAD_NAME") if name in known
        }
        enclosed = [cell.cell_contents for cell in obj.__closure__ or ()]
        imported = [*self._imports(code, known.get("__package__") or "")]
        return code, obj.__defaults__, obj.__kwdefaults__, own, enclosed, used, imported

    def _imports(self, code: types.CodeType, package: str = "") -> Iterator[types.CodeType]:
        """The user's files that the code may import as it runs, and those that they import."""
        names = [*_names(code, "IMPORT_NAME")]
        for name in filter(None, names and [*names, package]):  # an import may be relative
            spec = importlib.util.find_spec(name.partition(".")[0])
            if spec and spec.name not in self._imported:
                self._imported.add(spec.name)
                folders = _users_folders(spec.submodule_search_locations or ())
                files = sorted(file for folder in folders for file in folder.rglob("*.py"))
                for file in files or map(Path, filter(_is_users_file, [spec.origin or ""])):
                    yield (compiled := compile(file.read_bytes(), file, "exec"))
                    yield from self._imports(compiled)
