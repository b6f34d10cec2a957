"""The rows of a YOLO label file: boxes, polygons, oriented boxes and poses, in fractions of the image."""

import math
import re
from typing import Any

from augcli.datasets.model import Annotation, LabelFormat, Output
from augcli.engine.ops import Object
from augcli.pixels import Size

Row = tuple[int, list[float]]
"""A line's number, and its values."""


def parse_rows(data: bytes) -> list[Row]:
    """Raises ValueError with a message that starts with the line."""
    try:
        lines = data.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ValueError("1: not UTF-8 text; save it with the UTF-8 encoding") from None
    rows = []
    for number, line in enumerate(lines, 1):
        words = line.partition("#")[0].replace(";", " ").split()
        if "," in line:
            # Between spaces a comma is a decimal mark, unless it ends the value.
            words = re.split(r",\s*", " ".join(words)) if len(words) == 1 or ", " in line else words
            words = [word.replace(",", ".") for word in words if word]
        try:
            values = [float(word) for word in words]
        except ValueError:
            values = [math.nan]
        if not math.isfinite(sum(values)):
            raise ValueError(f"{number}: '{line.strip()[:60]}' is not a row of numbers")
        if values:
            rows.append((number, values))
    return rows


def guess_keypoint_shape(rows: list[list[float]]) -> tuple[int, int] | None:
    """Without a YAML, poses show by every third value after the box being 0, 1 or 2."""
    lengths = {len(row) for row in rows}
    if len(lengths) != 1 or (extra := lengths.pop() - 5) <= 0 or extra % 3:
        return None
    return (extra // 3, 3) if all(flag in (0, 1, 2) for row in rows for flag in row[7::3]) else None


class YoloRows(LabelFormat):
    kind: str = "boxes"
    keypoint_shape: tuple[int, int] = (0, 3)
    class_count: int | None = None

    def read(self, row: Row) -> Object:
        number, (category, *values) = row
        if category < 0 or category % 1 or (self.class_count is not None and category >= self.class_count):
            known = "a whole number from 0" + (f" to {self.class_count - 1}" if self.class_count else "")
            raise ValueError(f"{number}: the class is {category:g}, not {known}")
        count, dimensions = self.keypoint_shape
        if len(values) == 4 + count * dimensions and self.kind != "oriented":
            x, y, width, height = places = values[:4]
            item = Object(int(category), (x - width / 2, y - height / 2, x + width / 2, y + height / 2))
            if count:
                points = [values[at : at + dimensions] for at in range(4, len(values), dimensions)]
                item.keypoints = [
                    value for x, y, *flag in points for value in (x, y, *(flag or [2 * (x > 0 or y > 0)]))
                ]
                places = [*places, *item.keypoints[::3], *item.keypoints[1::3]]
            if min(width, height) < 0:
                raise ValueError(f"{number}: the box has a negative size")
        elif (self.kind, len(values)) == ("oriented", 8) or (
            self.kind == "polygons" and len(values) >= 6 and len(values) % 2 == 0
        ):
            xs, ys, places = values[::2], values[1::2], values
            item = Object(int(category), (min(xs), min(ys), max(xs), max(ys)))
            item.corners, item.rings = (values, ()) if self.kind == "oriented" else (None, (values,))
        else:
            raise ValueError(f"{number}: {len(values) + 1} values don't make a row of {self.kind}")
        if max(map(abs, places)) > 2:
            raise ValueError(f"{number}: coordinates must be fractions of the image, from 0 to 1, not pixels")
        return item

    def pack(self, annotation: Annotation, output: Output) -> tuple[list[bytes], Any]:
        return ["".join(self._line(item, output.size) for item in output.objects).encode()], None

    def _line(self, item: Object, size: Size) -> str:
        if item.rings:
            from augcli.engine.objects import bridge

            points = bridge(item.rings)
        else:
            left, top, right, bottom = item.box
            points = item.corners or [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
        words = [_fraction(value / size[at % 2]) for at, value in enumerate(points)]
        for at in range(0, len(item.keypoints or ()), 3):
            x, y, flag = (item.keypoints or [])[at : at + 3]
            seen = [_fraction(x / size[0]), _fraction(y / size[1]), f"{flag:g}"] if flag else ["0"] * 3
            words += seen[: self.keypoint_shape[1]]
        return f"{item.category} {' '.join(words)}\n"


def _fraction(value: float) -> str:
    return f"{min(max(0.0, value), 1):.6f}"
