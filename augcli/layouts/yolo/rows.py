"""The rows of a YOLO label file: boxes, polygons, oriented boxes and poses, in fractions of the image."""

import math
import re
from collections.abc import Sequence
from itertools import cycle
from operator import truediv
from typing import NamedTuple

from augcli.data import Object
from augcli.data.dataset import Shape
from augcli.layouts.shapes import four_corners, rings_of
from augcli.pixels import Size

Row = tuple[int, list[float]]
"""A line's number, and its values."""

# With no flag to say so, a point is hidden by a value below 0. Ultralytics refuses any below -0.01.
_HIDDEN = "-0.001 -0.001"


def parse_rows(data: bytes) -> list[Row]:
    """Raises ValueError with a message that starts with the line."""
    try:
        lines = data.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ValueError("1: not UTF-8 text; save it with the UTF-8 encoding") from None
    rows = []
    for number, line in enumerate(lines, 1):
        try:
            values = [float(word) for word in _words(line)]
        except ValueError:
            values = [math.nan]
        if not math.isfinite(sum(values)):
            raise ValueError(f"{number}: '{line.strip()[:60]}' is not a row of numbers")
        if values:
            rows.append((number, values))
    return rows


def _words(line: str) -> list[str]:
    words = line.partition("#")[0].replace(";", " ").split()
    if "," not in line:
        return words
    # Between spaces a comma is a decimal mark, unless it ends the value.
    if len(words) == 1 or ", " in line:
        words = re.split(r",\s*", " ".join(words))
    return [word.replace(",", ".") for word in words if word]


class RowFormat(NamedTuple):
    kind: Shape
    points: int = 0
    dimensions: int = 3

    def read(self, row: Row, class_count: int) -> Object:
        """Raises ValueError with a message that starts with the line."""
        number, (class_id, *values) = row
        if class_id % 1 or not 0 <= class_id < class_count:
            raise ValueError(f"{number}: the class is {class_id:g}, not a whole number from 0 to {class_count - 1}")
        if len(values) == 4 + self.points * self.dimensions and self.kind != "oriented":
            if min(values[2:4]) < 0:
                raise ValueError(f"{number}: the box has a negative size")
            item = self._box(int(class_id), values)
        elif (self.kind, len(values)) == ("oriented", 8):
            item = _around(int(class_id), values)
            item.corners = values
        elif self.kind == "polygons" and len(values) >= 6 and len(values) % 2 == 0:
            item = _around(int(class_id), values)
            item.rings = (values,)
        else:
            raise ValueError(f"{number}: {len(values) + 1} values don't make a row of {self.kind}")
        if max(map(abs, values)) > 2:
            raise ValueError(f"{number}: coordinates must be fractions of the image, from 0 to 1, not pixels")
        return item

    def _box(self, class_index: int, values: list[float]) -> Object:
        x, y, width, height = values[:4]
        item = Object(class_index, (x - width / 2, y - height / 2, x + width / 2, y + height / 2))
        if self.points:
            item.keypoints = []
            for at in range(4, len(values), self.dimensions):
                x, y, *flag = values[at : at + self.dimensions]
                is_seen = min(x, y) >= 0 and max(x, y) > 0
                item.keypoints += x, y, *(flag or [2 if is_seen else 0])
        return item

    def write(self, item: Object, size: Size) -> str:
        left, top, right, bottom = item.box
        points: Sequence[float] = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        if self.kind == "polygons":
            points = _polygon(item)
        elif self.kind == "oriented":
            points = four_corners(item)
        text = f"{item.class_index} {_fractions(points, size)}"
        if self.points:
            text = " ".join([text, *self._keypoint_words(item.keypoints or [], size)])
        return text + "\n"

    def _keypoint_words(self, keypoints: list[float], size: Size) -> list[str]:
        words: list[str] = []
        for at in range(0, 3 * self.points, 3):
            x, y, flag = keypoints[at : at + 3] or (0, 0, 0)
            if self.dimensions == 2:
                words.append(_fractions((x, y), size) if flag == 2 else _HIDDEN)
            else:
                words.append(f"{_fractions((x, y), size)} {flag:g}" if flag else "0 0 0")
        return words


def _around(class_index: int, values: list[float]) -> Object:
    xs, ys = values[::2], values[1::2]
    return Object(class_index, (min(xs), min(ys), max(xs), max(ys)))


def _polygon(item: Object) -> list[float]:
    """One ring, whatever the object's shape."""
    from augcli.engine.rings import bridge

    return bridge(rings_of(item))


def _fractions(points: Sequence[float], size: Size) -> str:
    fractions = tuple(map(truediv, points, cycle(size)))
    if min(fractions) <= 0 or max(fractions) > 1:
        fractions = tuple(min(max(0.0, value), 1) for value in fractions)
    return ("%.6f " * len(fractions) % fractions)[:-1]
