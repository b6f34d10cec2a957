"""A spec as plain data, the same however it was typed. Manifests record it, and reruns compare it."""

import hashlib
from functools import partial
from types import CodeType, FunctionType
from typing import Any

import msgspec

from augcli.transforms.base import Transform, step_name


def as_data(value: Any, defaults: bool = True) -> Any:
    """Without `defaults`, fields left at theirs are omitted, so that adding a parameter makes nothing stale."""
    if isinstance(value, msgspec.Struct):
        data = {
            field.name: as_data(getattr(value, field.name), defaults)
            for field in msgspec.structs.fields(value)
            if defaults or getattr(value, field.name) != field.default
        }
        return {step_name(type(value)): data} if isinstance(value, Transform) else data
    if isinstance(value, dict):
        return {str(key): as_data(item, defaults) for key, item in sorted(value.items())}
    if isinstance(value, tuple | list):
        return [as_data(item, defaults) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if callable(value):
        return hashlib.sha256(_fingerprint(value, set()).encode(errors="replace")).hexdigest()
    return value


def _fingerprint(value: Any, seen: set[int]) -> str:
    """A function's code and the values that it refers to. Libraries that it calls count by name alone."""
    if isinstance(value, str | bytes | int | float | None):
        return repr(value)
    if hasattr(value, "tobytes") and not isinstance(value, type):
        return hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, tuple | list | dict | set | frozenset):
        parts = [_fingerprint(item, seen) for item in (value.items() if isinstance(value, dict) else value)]
        return repr(sorted(parts) if isinstance(value, set | frozenset) else parts)
    if id(value) in seen:
        return "itself"
    seen = seen | {id(value)}
    if isinstance(value, CodeType):
        return _fingerprint((value.co_code, value.co_consts, value.co_names), seen)
    if isinstance(value, partial):
        return _fingerprint((value.func, value.args, value.keywords), seen)
    if isinstance(value, FunctionType):
        named = [value.__globals__.get(name) for name in value.__code__.co_names]
        own = [item for item in named if getattr(item, "__module__", value.__module__) == value.__module__]
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return _fingerprint((value.__code__, value.__defaults__, value.__kwdefaults__, cells, own), seen)
    if callable(value) and not hasattr(value, "__name__"):
        return _fingerprint((type(value).__call__, getattr(value, "__dict__", None)), seen)
    return str(getattr(value, "__name__", type(value).__name__))
