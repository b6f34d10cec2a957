"""The names of splits."""

import re
from functools import cache

_SPLIT = r"(?:(train)(?:ing|val)?|(val)(?:id|idation)?|(test)(?:ing)?)(?:[-_ ]?\d{4})?"


@cache
def kind_of(split: str) -> str:
    """train, val or test, for any spelling of them; empty for another name."""
    match = re.fullmatch(rf"{_SPLIT}(?:[-_](?:images?|imgs?))?", split.strip(), re.IGNORECASE)
    return match[match.lastindex or 0].lower() if match else ""


def held_kind(split: str) -> str:
    """val or test, for any spelling of them; empty for another name."""
    kind = kind_of(split)
    return "" if kind == "train" else kind


def plain_split(split: str) -> str:
    """One name for all spellings of a split. A source in no split is training data."""
    return kind_of(split) or split or "train"


def split_within(name: str) -> str:
    """The split that a file's name speaks of, as train2017 in instances_train2017."""
    match = re.search(rf"(?<![a-z]){_SPLIT}(?![a-z])", name, re.IGNORECASE)
    return match[0] if match else ""
