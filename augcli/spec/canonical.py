"""A spec as plain data, the same however it was typed. Manifests record it, and reruns compare it."""

from typing import Any

import msgspec

from augcli.spec.fingerprint import fingerprint
from augcli.transforms.base import Transform, step_name
from augcli.transforms.params import Choice


def as_data(value: Any, defaults: bool = True) -> Any:
    """Without `defaults`, fields left at theirs are omitted, so that adding a parameter makes nothing stale."""
    if isinstance(value, Choice):
        return {"each" if value.each else "choice": as_data(value.values)}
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
        return fingerprint(value)
    return value
