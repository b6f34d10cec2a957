"""The cells of a CSV row that hold a box."""

import math
from contextlib import suppress
from typing import Any

from augcli.datasets.columns import Columns
from augcli.datasets.model import Annotation, LabelFormat, Output
from augcli.datasets.sheet import Sheet
from augcli.engine.geometry import Box


class BoxRows(LabelFormat):
    def pack(self, annotation: Annotation, output: Output) -> tuple[list[bytes], Any]:
        return [], [(item.extra, item.category, item.box if item.moved else None) for item in output.objects]


def has_box(row: list[str], columns: Columns) -> bool:
    return any(row[at].strip() for at in columns.box)


def sizes_are_of_boxes(sheet: Sheet, columns: Columns) -> bool:
    """A box over the whole image fits both readings, so the other boxes decide."""
    votes = []
    for row in sheet.rows if columns.size else ():
        with suppress(ValueError):
            left, top, right, bottom, width, height = numbers_in(row, columns.box + columns.size)
            fits = abs(width - right + left) <= 1 and abs(height - bottom + top) <= 1
            votes += [fits] if not fits or left > 1 or top > 1 else []
    return bool(votes) and all(votes)


def numbers_in(row: list[str], columns: tuple[int, ...]) -> list[float]:
    cells = [row[at].strip() for at in columns]
    try:
        numbers = [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)):
        raise ValueError(f"{cells} are not all numbers")
    return numbers


def read_box(row: list[str], columns: Columns) -> Box:
    left, top, right, bottom = numbers_in(row, columns.box)
    if right < left or bottom < top:
        raise ValueError("the box ends before it starts; the columns are xmin, ymin, xmax, ymax")
    if right <= 1 >= bottom and (right % 1 or bottom % 1):
        raise ValueError("the box is in fractions; give it in pixels")
    return left, top, right, bottom
