"""A user's own code, by name: ``FILE.py:NAME``, ``module:NAME``, or an object from Python."""

import dataclasses
import functools
import hashlib
import importlib
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pljax._files import digest
from pljax.errors import InputError, unknown_name

_OBJECTS: dict[str, Any] = {}
_IMPORTED: dict[str, str] = {}  # each module's checksum when it was first met
_DEEPEST = 8


def is_own(name: str) -> bool:
    return ":" in name or "@" in name


@functools.cache
def _executed(path: Path, checksum: str, package: str | None = None) -> types.ModuleType:
    """Once for each content, so that an edit takes effect within one process."""
    module = types.ModuleType(f"_pljax_user_{path.stem}")
    module.__file__, module.__package__ = str(path), package
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _module(source: str) -> types.ModuleType:
    if source.endswith(".py"):
        if not Path(source).is_file():
            raise InputError(f"There is no file {source}. Name your code as FILE.py:NAME.")
        return _executed(Path(source).resolve(), digest(Path(source)))
    if not all(part.isidentifier() for part in source.split(".")):
        raise InputError(f"{source!r} is not a module's name. Name your code as FILE.py:NAME.")
    try:
        module = importlib.import_module(source)
    except ModuleNotFoundError as error:
        # Unlike `python -m pljax`, the `pljax` script does not search the current folder.
        if (nearby := Path(*source.split(".")).with_suffix(".py")).is_file():
            return _module(str(nearby))
        raise InputError(
            f"Cannot import {source!r}: {error}. Install it, or name its file as FILE.py:NAME."
        ) from None
    if file := getattr(module, "__file__", None):
        checksum = digest(Path(file))
        if _IMPORTED.setdefault(source, checksum) != checksum:
            return _executed(Path(file), checksum, module.__package__)
    return module


def find(name: str) -> Any:
    if name in _OBJECTS:
        return _OBJECTS[name]
    source, _, attribute = name.rpartition(":")
    if not source:
        raise InputError(f"{name} was an object in another Python session. Pass it again.")
    module = _module(source)
    if not hasattr(module, attribute):
        public = [each for each in vars(module) if not each.startswith("_")]
        raise unknown_name(f"name in {source}", attribute, public)
    return getattr(module, attribute)


def fingerprint(name: str) -> str:
    """Changes when the code does. An object's name has changed by then."""
    file = None if name in _OBJECTS else _module(name.rpartition(":")[0]).__file__
    return digest(Path(file)) if file else name


def _parts(value: Any, home: str | None, depth: int = 0) -> Iterator[object]:
    """What an object's behaviour depends on. Classes and helpers count from its `home` module."""
    inner: Any = ()
    if isinstance(value, types.FunctionType):
        yield value.__qualname__
        inner = [cell.cell_contents for cell in value.__closure__ or ()]
        if value.__module__ == home or not str(value.__module__).startswith(
            ("pljax", "jax", "flax")
        ):
            used = [value.__globals__.get(name) for name in value.__code__.co_names]
            inner += [value.__code__, value.__defaults__, value.__kwdefaults__]
            inner += used if value.__module__ == home else []
    elif isinstance(value, types.CodeType):
        yield value.co_code, value.co_names
        inner = value.co_consts
    elif isinstance(value, functools.partial):
        inner = value.func, value.args, value.keywords
    elif isinstance(value, type):
        yield value.__qualname__
        members = vars(value).values() if value.__module__ == home else ()
        inner = [each for each in members if isinstance(each, types.FunctionType)]
    elif isinstance(value, dict | list | tuple):
        inner = value.items() if isinstance(value, dict) else value
    elif isinstance(value, str | int | float | None):
        yield value
    elif hasattr(value, "__array__") and "key" not in str(getattr(value, "dtype", "")):
        yield value.__array__().tobytes()
    elif dataclasses.is_dataclass(value):
        inner = [type(value), *(getattr(value, each.name) for each in dataclasses.fields(value))]
    elif not isinstance(value, types.ModuleType):
        inner = type(value), getattr(value, "__dict__", None)
    for each in inner if depth < _DEEPEST else ():
        yield from _parts(each, home, depth + 1)


def name_of(value: Any) -> str:
    """``NAME@CHECKSUM``, under which `find` has it from now on. An edit gives another name."""
    home = getattr(value, "__module__", None)
    checksum = hashlib.sha256(repr(list(_parts(value, home))).encode()).hexdigest()
    name = f"{getattr(value, '__name__', type(value).__name__).strip('<>')}@{checksum[:8]}"
    _OBJECTS[name] = value
    return name
