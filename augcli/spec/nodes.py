"""A spec's text, or dict, as a tree of values that remember their lines.

PyYAML's own values won't do: it reads 1e-6 as text, `no` as false and 010 as 8, and it keeps
the last of two equal keys.
"""

import math
import numbers
import os
import re
from collections.abc import Mapping
from typing import Any, NoReturn

import yaml
from msgspec import Struct

from augcli.errors import SpecError
from augcli.limits import MAX_SPEC_BYTES, MAX_SPEC_DEPTH, MAX_SPEC_VALUES

_DECIMAL = r"[-+]?(?:\d[\d_]{0,30}\.?\d{0,30}|\.\d{1,30})(?:[eE][-+]?\d{1,3})?"
NUMBER_PATTERN = rf"^({_DECIMAL})(?: */ *({_DECIMAL}))?$"


class Node(Struct):
    """`value` is a scalar, a list of nodes, or a dict of them by key. `text` is a scalar as it was typed."""

    value: Any
    where: str
    text: str | None = None
    key_where: str = ""

    def fail(self, message: str) -> NoReturn:
        raise SpecError(f"{self.where}: {message}")

    def show(self) -> str:
        if isinstance(self.value, list):
            shown = "[" + ", ".join(item.show() for item in self.value) + "]"
        elif isinstance(self.value, dict):
            shown = "{" + ", ".join(f"{key}: {item.show()}" for key, item in self.value.items()) + "}"
        else:
            shown = repr(self.value) if self.text is None else self.text
        if not shown:
            return "empty"
        return shown if len(shown) <= 80 else shown[:77] + "..."


def _scalar(text: str) -> Any:
    if not (match := re.match(NUMBER_PATTERN, text, re.ASCII)):
        return {"true": True, "false": False}.get(text.lower(), text)
    top, bottom = (part.replace("_", "") for part in match.groups("1"))
    if top.lstrip("+-").isdigit() and bottom == "1":
        return int(top)
    value = float(top) / float(bottom) if float(bottom) else math.inf
    if not math.isfinite(value):
        return text
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


class _Reader:
    def __init__(self, name: str) -> None:
        self.name = name
        self.count = 0

    def enter(self, where: str, depth: int) -> None:
        self.count += 1
        if depth > MAX_SPEC_DEPTH or self.count > MAX_SPEC_VALUES:
            raise SpecError(
                f"{where}: a spec holds at most {MAX_SPEC_VALUES:,} values, nested {MAX_SPEC_DEPTH} deep, "
                "with aliases counted as expanded. Make it smaller."
            )

    def add(self, mapping: dict[str, Node], key: str, node: Node, where: str, parent: str) -> None:
        # The keys under rename are the names of classes, where letter case counts.
        key = key if parent.strip().lower() == "rename" else key.strip().lower()
        if key in mapping:
            raise SpecError(f"{where}: '{key}' is given twice. Remove one.")
        node.key_where = where
        mapping[key] = node

    def from_yaml(self, source: yaml.Node, depth: int = 0, parent: str = "") -> Node:
        where = f"{self.name}:{source.start_mark.line + 1}"
        self.enter(where, depth)
        if "python" in source.tag or not source.tag.startswith("tag:yaml.org"):
            raise SpecError(f"{where}: a spec is plain data. Remove the tag {source.tag}.")
        if isinstance(source, yaml.ScalarNode):
            return Node(None if source.tag.endswith(":null") else _scalar(source.value), where, source.value)
        if isinstance(source, yaml.SequenceNode):
            return Node([self.from_yaml(item, depth + 1) for item in source.value], where)
        own: dict[str, Node] = {}
        inherited: dict[str, Node] = {}
        for key_source, value_source in source.value:
            key = self.from_yaml(key_source, depth + 1)
            value = self.from_yaml(value_source, depth + 1, key.text or "")
            if key.text is None:
                key.fail(f"{key.show()} can't be a key. Keys are plain names.")
            if key.text != "<<":
                self.add(own, key.text, value, key.where, parent)
                continue
            for merged in value.value if isinstance(value.value, list) else [value]:
                if not isinstance(merged.value, dict):
                    merged.fail("'<<' takes a mapping, as in <<: *name.")
                inherited = merged.value | inherited
        return Node(inherited | own, where)

    def from_python(self, source: Any, depth: int = 0, parent: str = "") -> Node:
        self.enter(self.name, depth)
        if hasattr(source, "tolist"):
            source = source.tolist()
        if isinstance(source, Mapping):
            mapping: dict[str, Node] = {}
            for key, value in source.items():
                self.add(mapping, str(key), self.from_python(value, depth + 1, str(key)), self.name, parent)
            return Node(mapping, self.name)
        if isinstance(source, list | tuple):
            return Node([self.from_python(item, depth + 1) for item in source], self.name)
        if isinstance(source, str | numbers.Real | os.PathLike):
            return Node(_scalar(str(source)), self.name, str(source))
        return Node(source, self.name)


def from_python(source: Any, name: str) -> Node:
    return _Reader(name).from_python(source)


def from_yaml(data: bytes | str, name: str, parent: str = "") -> Node:
    """`parent` is the key that the text stands under, if it is a part of a spec."""
    if len(data) > MAX_SPEC_BYTES:
        raise SpecError(f"{name}: a spec is at most {MAX_SPEC_BYTES // 1000} kB. Is this the right file?")
    try:
        root = yaml.compose(data, yaml.SafeLoader)
    except RecursionError:
        raise SpecError(f"{name}: a spec nests at most {MAX_SPEC_DEPTH} deep. Make it flatter.") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise SpecError(yaml_complaint(error, name)) from None
    if root is None:
        raise SpecError(f"{name}: the spec is empty. `augcli init` prints one to start from.")
    return _Reader(name).from_yaml(root, parent=parent)


def yaml_complaint(error: Exception, name: str) -> str:
    if isinstance(error, yaml.reader.ReaderError):
        return f"{name}: not plain UTF-8 text ({error.reason}). Save it with the UTF-8 encoding."
    if not isinstance(error, yaml.MarkedYAMLError) or not error.problem_mark:
        return f"{name}: not valid YAML: {error}."
    problem = str(error.problem)
    if "'\\t'" in problem:
        advice = "Use spaces, not tabs."
    elif "\xa0" in (error.problem_mark.buffer or ""):
        advice = "Replace the file's no-break spaces, which come with text from web pages, by plain ones."
    elif "alias" in f"{problem} {error.context}":
        advice = "Put a pattern that starts with * in quotes."
    else:
        advice = "Check the indentation, the brackets, and that a space follows each colon."
    return f"{name}:{error.problem_mark.line + 1}: not valid YAML: {problem}. {advice}"
