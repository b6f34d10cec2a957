"""A refusal that prints the lines of a spec which settle it."""

import json
import re
from typing import Any, NamedTuple

from augcli.errors import DataError
from augcli.spec import Spec
from augcli.spec.canonical import as_data


class Choice(NamedTuple):
    meaning: str
    settings: dict[str, Any]


class Doubt(DataError):
    """IN can be read in more than one way. The likeliest choice comes first."""

    def __init__(self, seen: str, *choices: Choice) -> None:
        super().__init__(seen)
        self.seen, self.choices = seen, choices

    def __str__(self) -> str:
        request = "Add one of these to the spec:" if len(self.choices) > 1 else "To go on, add this to the spec:"
        blocks = [f"# {one_line(meaning)}\n{as_yaml(settings)}" for meaning, settings in self.choices]
        return "\n\n".join([f"{one_line(self.seen)} {request}", *blocks])

    def beside(self, spec: Spec) -> Doubt:
        """With what the spec has under the same keys, so that a choice can take their place."""
        own = as_data(spec, defaults=False) if spec.exclude or spec.input != Spec().input else {}
        choices = (
            Choice(meaning, merged({key: own[key] for key in settings if key in own}, settings))
            for meaning, settings in self.choices
        )
        return Doubt(self.seen, *choices)


def merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict) and new:
        return old | {key: merged(old.get(key), value) for key, value in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        return list(dict.fromkeys(old + new))
    return new


def one_line(text: str) -> str:
    """A file's name must not end a comment, or steer the terminal."""
    return re.sub(r"[\0-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    return json.dumps(value, ensure_ascii=not str(value).isprintable())


def as_yaml(settings: dict[str, Any]) -> str:
    lines = []
    for key, value in settings.items():
        if isinstance(value, dict):
            lines += [f"{key}:", *(f"  {name}: {_flow(each)}" for name, each in value.items())]
        else:
            lines.append(f"{key}: {_flow(value)}")
    return "\n".join(lines)
