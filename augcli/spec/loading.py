"""Checks a tree of values against the spec's types, and words what is wrong."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from augcli.errors import SpecError, nearest_name
from augcli.limits import MAX_SPEC_BYTES
from augcli.spec import nodes
from augcli.spec.describe import SHARED_FIELDS, accepts, members, section_of, takes_steps
from augcli.spec.model import Settings, Spec
from augcli.spec.nodes import Node
from augcli.spec.overrides import assign
from augcli.spec.peers import advice_for_step
from augcli.spec.plugins import Plugin, known_steps, read_plugins
from augcli.transforms.base import Transform
from augcli.transforms.function import Function

type SpecSource = str | os.PathLike[str] | Mapping[str, Any] | Spec

_WORDS = {"yes": True, "on": True, "no": False, "off": False}
# A field's type settles how its text is meant: 007 is a number as a seed, and text as a prefix.
_READINGS: tuple[Callable[[Node], Any], ...] = (
    lambda node: node.value,
    lambda node: node.text,
    lambda node: node.value.lower().lstrip(".") if isinstance(node.value, str) else node.value,
    lambda node: _WORDS.get(str(node.text).lower(), node.value),
)


def load_spec(source: SpecSource, plugins: Iterable[str | os.PathLike[str]] = ()) -> Spec:
    """Read and check a spec, from the path of a YAML file or from a dict. Raises SpecError."""
    if isinstance(source, Spec):
        return source
    loaded = read_plugins(plugins)
    if isinstance(source, Mapping):
        try:
            return _from_json(json.dumps(source), loaded)
        except TypeError, ValueError, RecursionError:  # It holds more than plain data, such as a function.
            return _build(nodes.from_python(source, "spec"), loaded, "")
    return _from_file(Path(source), loaded, ())


def load_spec_file(path: str, plugins: Iterable[str], assignments: tuple[str, ...]) -> Spec:
    """With each KEY=VALUE in place of what the file says."""
    return _from_file(Path(path), read_plugins(plugins), assignments)


def _from_file(path: Path, plugins: tuple[Plugin, ...], assignments: tuple[str, ...]) -> Spec:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SPEC_BYTES + 1)
    except OSError as error:
        raise SpecError(f"Can't read the spec {path}: {error.strerror}. `augcli init` prints one to save.") from None
    return parse_spec(data, str(path), plugins, str(path.absolute().parent), assignments)


# Both are cached by content, since `augment` may be given the same spec for every image.
@lru_cache(16)
def parse_spec(
    text: str | bytes,
    name: str = "spec",
    plugins: tuple[Plugin, ...] = (),
    folder: str = "",
    assignments: tuple[str, ...] = (),
) -> Spec:
    root = nodes.from_yaml(text, name)
    for assignment in assignments if isinstance(root.value, dict) else ():
        assign(root, assignment)
    return _build(root, plugins, folder)


@lru_cache(16)
def _from_json(text: str, plugins: tuple[Plugin, ...]) -> Spec:
    return _build(nodes.from_python(json.loads(text), "spec"), plugins, "")


def with_overrides(spec: Spec, **overrides: Any) -> Spec:
    """The spec with options, those that are not None, in place of its own keys."""
    given = {key: value for key, value in overrides.items() if value is not None}
    node = nodes.from_python(given, "options")
    values = _Builder(spec.plugins).fields(Settings, node, "")
    return _construct(Spec, msgspec.structs.asdict(spec) | values, node, "")


def _build(root: Node, plugins: tuple[Plugin, ...], folder: str) -> Spec:
    if not isinstance(root.value, dict):
        root.fail("a spec is a mapping of keys such as 'copies: 5' and 'transforms:'. `augcli init` prints one.")
    values = _Builder(plugins).fields(Settings, root, "")
    return _construct(Spec, values | {"plugins": plugins, "folder": folder}, root, "")


def _construct[S: msgspec.Struct](cls: type[S], values: dict[str, Any], node: Node, owner: str) -> S:
    try:
        return cls(**values)
    except (ValueError, TypeError) as error:
        # A message that starts with a key's name is shown at that key's line.
        culprit: Node = node.value.get(str(error).partition(" ")[0].rstrip(":"), node)
        culprit.fail(f"{owner}: {error}." if owner else f"{error}.")


@cache
def _field_types(cls: type[msgspec.Struct]) -> dict[str, Any]:
    return {field.name: field.type for field in msgspec.structs.fields(cls)}


@cache
def _field_info(cls: type[msgspec.Struct], key: str) -> inspect.Type:
    return inspect.type_info(_field_types(cls)[key])


class _Builder:
    def __init__(self, plugins: tuple[Plugin, ...]) -> None:
        self.known = known_steps(plugins)

    def fields(self, cls: type[msgspec.Struct], node: Node, owner: str) -> dict[str, Any]:
        types = _field_types(cls)
        values: dict[str, Any] = {}
        for key, child in node.value.items():
            if key not in types:
                advice = nearest_name(key, types)
                if key in self.known and not owner:
                    advice = f"Steps go in a list under transforms, as in 'transforms: [{key}]'."
                elif ":" in key:
                    advice = "Put a space after the colon."
                raise SpecError(f"{child.key_where}: {owner or 'the spec'} has no key '{key}'. {advice}")
            name = f"{owner}.{key}" if owner else key
            info = _field_info(cls, key)
            if takes_steps(info):
                values[key] = self.steps(child, name)
            elif section := section_of(info):
                if child.value is not None:
                    values[key] = self.section(section, child, name)
            else:
                values[key] = _convert(child, types[key], info, name)
        return values

    def section[S: msgspec.Struct](self, cls: type[S], node: Node, name: str) -> S:
        if not isinstance(node.value, dict):
            node.fail(f"{name} takes a mapping of {', '.join(_field_types(cls))}, not {node.show()}.")
        return _construct(cls, self.fields(cls, node, name), node, name)

    def steps(self, node: Node, name: str) -> tuple[Transform, ...]:
        if not isinstance(node.value, list | None):
            node.fail(f"{name} is a list. Start each step with a dash and a space, as in '- flip'.")
        return tuple(self.step(item) for item in node.value or () if item.value is not None)

    def step(self, node: Node) -> Transform:
        if isinstance(node.value, Transform):
            return node.value
        if callable(node.value):
            return Function(function=node.value)
        if isinstance(node.value, dict) and len(node.value) == 1:
            ((name, body),) = node.value.items()
        elif isinstance(node.value, str):
            name, body = node.value.lower(), Node(None, node.where)
        else:
            node.fail(
                f"{node.show()} is not one step. Give each step its own dash, and indent its parameters "
                "under its name, as in '- rotate: {degrees: [-20, 20], p: 0.5}'."
            )
        if name not in self.known:
            advice = "Put a space after the colon." if ":" in name else advice_for_step(name, self.known)
            node.fail(f"there is no step '{name}'. {advice}")
        cls = self.known[name]
        if isinstance(body.value, list) and "steps" in _field_types(cls):
            body = Node({"steps": body}, body.where)
        if not isinstance(body.value, dict | None):
            node.fail(_unnamed_value(name, cls, body))
        return self.section(cls, Node(body.value or {}, node.where), name)


def _unnamed_value(name: str, cls: type[Transform], body: Node) -> str:
    first = next((field for field in _field_types(cls) if field not in SHARED_FIELDS), "p")
    exact = f"'{name}: {{{first}: {body.show()}}}'"
    if type(body.value) not in (int, float):
        return f"'{name}: {body.show()}' needs its parameter's name, as in {exact}."
    low, high = _likely_range(cls, first, abs(body.value))
    return (
        f"'{name}: {body.show()}' is ambiguous. Write {exact} for exactly that, "
        f"or '{name}: {{{first}: [{low:g}, {high:g}]}}' for a random value in a range."
    )


def _likely_range(cls: type[Transform], field: str, size: float) -> tuple[float, float]:
    """The range that a bare number most likely stands for."""
    takes_negatives = _try(Node(-size, ""), _field_types(cls)[field]) is not _REFUSED
    if takes_negatives:
        return -size, size
    neutral = 1 if field == "factor" or size > 1 else 0
    return min(size, neutral), max(size, neutral)


_REFUSED = object()


def _plain(node: Node, reading: Callable[[Node], Any]) -> Any:
    if isinstance(node.value, list):
        return [_plain(item, reading) for item in node.value]
    if isinstance(node.value, dict):
        return {key: _plain(item, reading) for key, item in node.value.items()}
    return node.value if node.text is None or node.value is None else reading(node)


def _try(node: Node, annotation: Any) -> Any:
    """The node as a value of this type, by the first reading that fits, or _REFUSED."""
    for reading in _READINGS:
        try:
            return msgspec.convert(_plain(node, reading), annotation)
        except msgspec.ValidationError:
            continue
    return _REFUSED


def _convert(node: Node, annotation: Any, info: inspect.Type, name: str) -> Any:
    kinds = members(info)
    value = _try(node, annotation)
    if value is _REFUSED and node.text:  # A list of one needs no brackets.
        value = _try(Node([node], node.where), annotation)
    if value is _REFUSED:
        words = [word for kind in kinds if isinstance(kind, inspect.LiteralType) for word in kind.values]
        advice = nearest_name(node.value, map(str, words)) if words and isinstance(node.value, str) else ""
        complaint = f"{name} is {node.show()}, but takes {accepts(info)}."
        node.fail(f"{complaint} {advice}" if advice.startswith("Did") else complaint)
    is_range = isinstance(value, tuple) and any(getattr(kind, "max_length", 0) == 2 for kind in kinds)
    if is_range and value[0] > value[1]:
        node.fail(f"{name} is {node.show()}, a reversed range. Write [{value[1]:g}, {value[0]:g}].")
    return value
