"""The classes of a data set."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal

from msgspec import Struct

from augcli.data.objects import Object

NO_CLASS = -1
"""The class index of an object that has none, such as a part in VOC."""

_OTHER_SIDE = {"left": "right", "right": "left", "l": "r", "r": "l"}
_SIDE = re.compile(r"(?i:left|right)|[LR]|(?<![A-Za-z])[lr]|[lr](?![a-z])")
_SURE_SIDE = re.compile(r"(?<![a-z])(left|right)|(?<![a-z])[lr](?![a-z])", re.IGNORECASE)


class Class(Struct, frozen=True):
    name: str
    id: int | None = None
    """The number that label files give it, if they number their classes."""
    keypoints: tuple[str, ...] = ()
    mirror: tuple[int, ...] | None = None
    """The order that a mirror gives its keypoints, if that is known."""


class Classes(Struct, frozen=True):
    """An object's class index is a place in `items`."""

    items: tuple[Class, ...] = ()
    written_as: Literal["names", "ids", "both"] = "names"
    """What of a class its outputs' labels hold, and so what they depend on. An id there is the class's index."""

    @classmethod
    def named(cls, names: Iterable[str]) -> Classes:
        return cls(tuple(Class(name) for name in names))

    @property
    def names(self) -> list[str]:
        return [item.name for item in self.items]

    def name(self, index: int) -> str:
        return "" if index == NO_CLASS else self.items[index].name

    def names_of(self, objects: Iterable[Object]) -> tuple[str, ...]:
        """The classes that these objects have, each once."""
        indexes = (item.class_index for item in objects if item.class_index != NO_CLASS)
        return tuple(dict.fromkeys(self.items[index].name for index in indexes))

    def count(self, objects: Iterable[Object]) -> Counter[int]:
        """How many objects there are of each class index."""
        return Counter(item.class_index for item in objects if item.class_index != NO_CLASS and not item.is_echo)

    def count_names(self, objects: Iterable[Object]) -> Counter[str]:
        counts = Counter[str]()
        for index, count in self.count(objects).items():
            counts[self.items[index].name] += count
        return counts

    def find(self, word: str) -> list[int]:
        """The indexes of the classes with that name, or else with that id."""
        if named := [index for index, item in enumerate(self.items) if item.name == word]:
            return named
        if any(item.name.isdecimal() and item.name != str(item.id) for item in self.items):
            return []  # Where names are numbers too, a number is a name.
        return [index for index, item in enumerate(self.items) if item.id is not None and str(item.id) == word]

    def word(self, index: int) -> str:
        """What stands for a class in a record, and stays true as long as its labels do."""
        return str(index) if self.written_as == "ids" else self.name(index)

    def identity(self, index: int) -> Any:
        if self.written_as == "names":
            return self.name(index)
        return index if self.written_as == "ids" else (index, self.name(index))


def in_order(names: Collection[str]) -> list[str]:
    """Names that are all numbers go by value, so that 2 comes before 10."""
    if all(name.removeprefix("-").isdecimal() for name in names):
        return sorted(names, key=int)
    return sorted(names)


def mirror_order(names: Sequence[str]) -> tuple[int, ...] | None:
    """Each keypoint's twin, going by left and right in the names. None unless every side has its other."""
    places = {name.lower(): index for index, name in enumerate(names)}
    order = []
    for index, name in enumerate(names):
        twins = {places[twin] for twin in _with_other_side(name) if twin in places}
        if len(twins) > 1 or (not twins and _SURE_SIDE.search(name)):
            return None
        order.append(twins.pop() if twins else index)
    is_paired = all(order[twin] == index for index, twin in enumerate(order))
    return tuple(order) if is_paired and order != sorted(order) else None


def _with_other_side(name: str) -> set[str]:
    """The name with one of its marks of a side swapped: left_ear, LFpaw, rhip or earL."""
    return {
        (name[: side.start()] + _OTHER_SIDE[side[0].lower()] + name[side.end() :]).lower()
        for side in _SIDE.finditer(name)
    }
