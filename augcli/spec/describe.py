"""Reads the spec's types for people and for editors: what a field takes, and the JSON Schema."""

import json
import re
from collections.abc import Mapping
from inspect import cleandoc
from typing import Any, NamedTuple

import msgspec
from msgspec import inspect

from augcli.spec.canonical import as_data
from augcli.spec.model import Settings
from augcli.spec.nodes import NUMBER_PATTERN
from augcli.transforms.base import Transform, step_name
from augcli.transforms.params import Choice

SHARED_FIELDS = Transform.__struct_fields__
"""The parameters that every step has."""


class Parameter(NamedTuple):
    name: str
    takes: str
    default: str
    meaning: str


def members(info: inspect.Type) -> list[inspect.Type]:
    """The alternatives of a type, without descriptions."""
    if isinstance(info, inspect.Metadata):
        return members(info.type)
    if isinstance(info, inspect.UnionType):
        return [member for kind in info.types for member in members(kind)]
    return [info]


def takes_steps(info: inspect.Type) -> bool:
    return getattr(getattr(members(info)[0], "item_type", None), "cls", None) is Transform


def section_of(info: inspect.Type) -> type[msgspec.Struct] | None:
    first = members(info)[0]
    return first.cls if isinstance(first, inspect.StructType) else None


def accepts(info: inspect.Type) -> str:
    if takes_steps(info):
        return "a list of steps"
    if section_of(info):
        return "a mapping"
    *others, last = [_phrase(kind) for kind in members(info) if not isinstance(kind, inspect.NoneType)]
    return f"{', '.join(others)} or {last}" if others else last


def _phrase(kind: inspect.Type) -> str:
    if isinstance(kind, inspect.IntType | inspect.FloatType):
        bounds = (
            ("from", kind.ge),
            ("above", kind.gt),
            ("up to" if kind.ge is None else "to", kind.le),
            ("to under", kind.lt),
        )
        noun = "a whole number" if isinstance(kind, inspect.IntType) else "a number"
        return " ".join([noun, *(f"{word} {as_data(bound):,}" for word, bound in bounds if bound is not None)])
    if isinstance(kind, inspect.LiteralType):
        return " | ".join(map(str, kind.values))
    if isinstance(kind, inspect.VarTupleType):
        if isinstance(kind.item_type, inspect.VarTupleType):
            return "a list of pairs"
        return {2: "[low, high]", 3: "[red, green, blue]"}.get(kind.max_length or 0, "a list")
    if isinstance(kind, inspect.DictType):
        return "{old: new, ...}"
    phrases = {inspect.StructType: "{choice: [...]}", inspect.BoolType: "true | false", inspect.StrType: "text"}
    return phrases.get(type(kind), "a value")


def _fields(cls: type[msgspec.Struct]) -> list[inspect.Field]:
    info = inspect.type_info(cls)
    assert isinstance(info, inspect.StructType)
    return sorted(info.fields, key=lambda field: field.name in SHARED_FIELDS)


def _meaning(field: inspect.Field) -> str:
    return str((getattr(field.type, "extra_json_schema", None) or {}).get("description", ""))


def parameters(cls: type[msgspec.Struct]) -> list[Parameter]:
    def default(field: inspect.Field) -> str:
        unset = field.default in (None, (), msgspec.NODEFAULT) or section_of(field.type)
        return "" if unset else re.sub(r'"|(?<=\.\d{3})\d+', "", json.dumps(as_data(field.default)))

    return [Parameter(field.name, accepts(field.type), default(field), _meaning(field)) for field in _fields(cls)]


def range_fields(cls: type[msgspec.Struct]) -> list[str]:
    """The parameters that take a choice, and so a range if they are numbers."""
    return [
        field.name
        for field in _fields(cls)
        if any(isinstance(kind, inspect.StructType) for kind in members(field.type))
    ]


def summary(step: type[Transform]) -> str:
    return " ".join(cleandoc(step.__doc__ or "").split())


def example(step: type[Transform]) -> str:
    name = step_name(step)
    return f"- {name}" if step.example == "{}" else f"- {name}: {step.example}"


def json_schema(steps: Mapping[str, type[Transform]]) -> dict[str, Any]:
    def body(step: type[Transform]) -> dict[str, Any]:
        short = [_STEPS] if "steps" in step.__struct_fields__ else []
        return {"description": summary(step), "anyOf": [_object(step), {"type": "null"}, *short]}

    named = {"type": "object", **_ONE_KEY, "additionalProperties": False}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "augcli spec",
        **_object(Settings),
        "$defs": {
            "step": {"anyOf": [{"enum": list(steps)}, named | {"properties": {k: body(v) for k, v in steps.items()}}]},
            "fraction": {"type": "string", "pattern": NUMBER_PATTERN},
        },
    }


_ONE_KEY = {"minProperties": 1, "maxProperties": 1}
_STEPS = {"type": ["array", "null"], "items": {"$ref": "#/$defs/step"}}


def _object(cls: type[msgspec.Struct]) -> dict[str, Any]:
    properties = {field.name: {"description": _meaning(field), **_schema(field.type)} for field in _fields(cls)}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _schema(info: inspect.Type) -> dict[str, Any]:
    """msgspec's own generator can't name steps by key, nor take 1/255 as a number."""
    if takes_steps(info):
        return _STEPS
    options = [option for kind in members(info) for option in _options(kind)]
    return options[0] if len(options) == 1 else {"anyOf": options}


def _options(kind: inspect.Type) -> list[dict[str, Any]]:
    if isinstance(kind, inspect.IntType | inspect.FloatType):
        bounds = _given(minimum=kind.ge, exclusiveMinimum=kind.gt, maximum=kind.le, exclusiveMaximum=kind.lt)
        if isinstance(kind, inspect.IntType):
            return [{"type": "integer", **bounds}]
        return [{"type": "number", **bounds}, {"$ref": "#/$defs/fraction"}]
    if isinstance(kind, inspect.VarTupleType):
        item = _schema(kind.item_type)
        array = {"type": "array", "items": item, **_given(minItems=kind.min_length, maxItems=kind.max_length)}
        return [array, item] if isinstance(kind.item_type, inspect.StrType) and not kind.min_length else [array]
    if isinstance(kind, inspect.DictType):
        return [{"type": "object", "additionalProperties": _schema(kind.value_type)}]
    if isinstance(kind, inspect.LiteralType):
        return [{"enum": list(kind.values)}]
    if isinstance(kind, inspect.StructType):
        return [_object(kind.cls) | (_ONE_KEY if _is_choice(kind) else {})]
    names = {inspect.BoolType: "boolean", inspect.StrType: ["string", "number"], inspect.NoneType: "null"}
    return [_given(type=names.get(type(kind)))]


def _is_choice(kind: inspect.StructType) -> bool:
    return [field.name for field in kind.fields] == list(Choice.__struct_fields__)


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
