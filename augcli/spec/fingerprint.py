"""A hash of a function step that changes with its code, or with any value that it can read.

Manifests hold these hashes, so a change to the text of a plain function makes its outputs stale.
"""

import copyreg
import hashlib
import logging
import os
import random
import sys
import types
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

_MOST_OBJECTS = 200_000
_METHODS = (types.MethodType, types.BuiltinMethodType, types.MethodWrapperType)
_NAMED = (types.ModuleType, types.MethodDescriptorType, types.WrapperDescriptorType, logging.Logger)


def fingerprint(function: object) -> str:
    """Where a value can't be looked into, the hash is random, so that the outputs never count as up to date."""
    try:
        text = _Describer().text(function)
    except Exception:  # Looking into an object runs its own code, which may raise anything.
        return os.urandom(32).hex()
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


class _Describer:
    """Writes a value as text that is the same in every process."""

    def __init__(self) -> None:
        self._enclosing: set[int] = set()
        self._count = 0

    def text(self, value: Any) -> str:
        if isinstance(value, str | bytes | int | float | None):
            return repr(value)
        if isinstance(value, np.generic):
            return hashlib.sha256(value.tobytes()).hexdigest()
        if type(value) in (tuple, list):
            return repr([self.text(item) for item in value])
        if type(value) is dict:
            return self.text(list(value.items()))
        if type(value) in (set, frozenset):
            return repr(sorted(self.text(item) for item in value))
        return self._object_text(value)

    def _object_text(self, value: Any) -> str:
        if id(value) in self._enclosing:
            return "itself"
        self._count += 1
        if self._count > _MOST_OBJECTS:
            raise OverflowError("too many objects to look into")
        parts = _parts(value)
        if parts is None:
            return str(getattr(value, "__name__", type(value).__name__))
        self._enclosing.add(id(value))
        text = self.text(parts)
        self._enclosing.remove(id(value))
        return text


def _parts(value: Any) -> tuple[Any, ...] | None:
    """The values that decide what an object does, or None if its name says all."""
    if isinstance(value, _NAMED) or type(value) in (object, types.EllipsisType):
        return None
    if isinstance(value, types.CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, types.FunctionType):
        return _function_parts(value)
    if isinstance(value, _METHODS):
        return _method_parts(value)
    if isinstance(value, type):
        return _class_parts(value)
    if type(value) is partial:
        return value.func, value.args, value.keywords
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    return _instance_parts(value)


def _function_parts(function: types.FunctionType) -> tuple[Any, ...]:
    code = function.__code__
    named = [function.__globals__.get(name) for name in code.co_names]
    own = [value for value in named if not _is_imported(value, function)]
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    parts = (code, function.__defaults__, function.__kwdefaults__, cells, own)
    if _is_library(function):
        return parts
    return *parts, *_other_state(function)


def _other_state(function: types.FunctionType) -> Iterator[tuple[str, Any]]:
    """Its attributes, objects of other modules' classes, and the globals that only its inner code reads."""
    yield from (item for item in vars(function).items() if item[0] != "__wrapped__")
    for name in dict.fromkeys(_names_in(function.__code__)):
        value = function.__globals__.get(name)
        if _is_imported(value, function):
            if _holds_state(value):
                yield name, value
        elif name not in function.__code__.co_names and not isinstance(value, types.ModuleType | np.ufunc | None):
            yield name, value


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


def _is_imported(value: Any, function: types.FunctionType) -> bool:
    return getattr(value, "__module__", function.__module__) != function.__module__


def _holds_state(value: Any) -> bool:
    """Whether an imported value is more than a function or class that its module defines once."""
    if isinstance(value, types.FunctionType | type):
        return "<" in value.__qualname__  # As in <lambda> and <locals>.
    return _parts(value) is not None


def _method_parts(method: Any) -> tuple[Any, ...] | None:
    owner = method.__self__
    # The global generators are seeded for each call, so their state decides nothing.
    generators = (getattr(draw, "__self__", None) for draw in (random.random, np.random.random))
    if isinstance(owner, types.ModuleType | None) or any(owner is generator for generator in generators):
        return None
    return getattr(method, "__func__", method.__name__), owner


def _class_parts(cls: type) -> tuple[Any, ...] | None:
    if _is_library(cls):
        return None
    members = [(name, _unwrapped(member)) for name, member in vars(cls).items() if name != "__annotate_func__"]
    # Python keeps its own notes on a class under such names, and adds some while a program runs.
    written = [(name, member) for name, member in members if callable(member) or not name.startswith(("__", "_abc_"))]
    return cls.__name__, cls.__bases__, written


def _unwrapped(member: Any) -> Any:
    if isinstance(member, staticmethod | classmethod):
        return member.__func__
    if isinstance(member, property):
        return member.fget
    return member.func if isinstance(member, cached_property) else member


def _instance_parts(value: Any) -> tuple[Any, ...] | None:
    """What pickle would save, which covers slots and the objects of compiled libraries."""
    reducer = copyreg.dispatch_table.get(type(value))
    reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(reduced, str):  # It is saved by name, as is a function under a cache.
        wrapped = getattr(value, "__wrapped__", None)
        return None if wrapped is None or _is_library(wrapped) else (wrapped,)
    saved = [list(part) if isinstance(part, Iterator) else part for part in reduced[1:]]
    cls = type(value)
    call = cls.__call__ if callable(value) else None
    return cls.__module__, cls, call, getattr(reduced[0], "__name__", ""), saved


def _is_library(definition: Any) -> bool:
    """Whether a function or class is Python's own, or an installed package's."""
    module = str(getattr(definition, "__module__", "builtins"))
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return module.partition(".")[0] in sys.stdlib_module_names or "site-packages" in file or "dist-packages" in file
