"""The columns of a sheet that hold a box, and those that hold other places."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from augcli.data.objects import Box
from augcli.layouts.numbers import parse_number
from augcli.layouts.places import BoxFormat, are_fractions, as_box, box_format, coordinate_names, is_place, unmoved
from augcli.layouts.table.sheet import Sheet
from augcli.layouts.words import plain_heading
from augcli.pixels import Size
from augcli.spec import Spec

_LEADS = ("", "roi", "bbox", "box", "bb", "bndbox", "rect")
_CORNERS = [("xmin", "ymin"), ("x1", "y1"), ("left", "top"), ("minx", "miny"), ("xtl", "ytl"), ("x0", "y0")]
_FAR_CORNERS = [("xmax", "ymax"), ("x2", "y2"), ("right", "bottom"), ("maxx", "maxy"), ("xbr", "ybr"), ("x1", "y1")]
_CENTRES = [("cx", "cy"), ("xc", "yc"), *((f"x{c}", f"y{c}") for c in ("center", "centre"))]
_CENTRES += [(f"{c}x", f"{c}y") for c in ("center", "centre")]
_SIDES = [("w", "h"), ("width", "height")]
_FORMS: list[tuple[tuple[str, ...], list[BoxFormat]]] = []
_FORMS += [((*near, *far), ["xyxy"]) for near, far in zip(_CORNERS, _FAR_CORNERS, strict=True)]
_FORMS += [((*corner, *sides), ["xywh"]) for corner, sides in product(_CORNERS, _SIDES)]
_FORMS += [((*centre, *sides), ["cxcywh"]) for centre, sides in product(_CENTRES, _SIDES)]
_FORMS += [(("x", "y", *sides), ["xywh", "cxcywh"]) for sides in _SIDES]
_PLACES = r"b?box(es)?|bbox.+|segmentation|polygons?|keypoints?|encodedpixels|rle|rlemask|[xy]|[xy](\d+|min|max|center)"
_ROW_OF_NUMBERS = re.compile(r"[\[( ]*(-?\d[\d.]*[,; ()\[\]]+){3,}-?\d[\d.]*[\]) ]*")
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?|nan", re.IGNORECASE)
_PROBED_ROWS = 200


class BoxColumns(NamedTuple):
    at: tuple[int, ...] = ()
    format: BoxFormat = "xyxy"
    in_fractions: bool = False
    size: tuple[int, ...] = ()
    """A width and a height, where they are given beside the box."""
    sizes_are_of_boxes: bool = False
    """They measure each box, and not the image."""
    area: int | None = None

    def has_box(self, row: list[str]) -> bool:
        return any(row[at].strip() for at in self.at)

    def box_in(self, row: list[str]) -> Box:
        values = [parse_number(row[at]) for at in self.at]
        if are_fractions([values]) and not self.in_fractions:
            raise ValueError("the box is in fractions, and others are in pixels; give them all alike")
        return as_box(values, self.format)


def _numbers(sheet: Sheet, columns: Sequence[int]) -> list[list[float]]:
    rows = []
    for row in sheet.rows:
        with suppress(ValueError):
            rows.append([parse_number(row[at]) for at in columns])
    return rows


def _all_of(sheet: Sheet, headings: Sequence[str]) -> tuple[int, ...]:
    plain = [re.sub(r"[\W_]", "", heading).casefold() for heading in sheet.header]
    return tuple(map(plain.index, headings)) if set(headings) <= set(plain) else ()


def find_box(sheet: Sheet, spec: Spec, size_of: Callable[[list[str]], Size | None]) -> BoxColumns:
    """`size_of` gives the size of a row's image."""
    forms = ((_all_of(sheet, [lead + name for name in names]), each) for names, each in _FORMS for lead in _LEADS)
    at, formats = next((form for form in forms if form[0]), ((), []))
    is_quadrilateral = any(_all_of(sheet, (f"{lead}x3", f"{lead}y3")) for lead in _LEADS)
    if not at or is_quadrilateral or {sheet.header[each] for each in at} & set(spec.input.keep):
        return BoxColumns()
    if formats != ["xyxy"] and _measure_images(sheet, at[2:], size_of):
        return BoxColumns()  # A point, beside the size of its image.
    boxes = _numbers(sheet, at)
    format = box_format(boxes, formats, spec, sheet.name) if len(formats) > 1 else formats[0]
    sizes = (_all_of(sheet, (f"{lead}width", f"{lead}height")) for lead in ("", "image", "img"))
    size = next((each for each in sizes if each and each[0] not in at), ())
    box = BoxColumns(at, format, are_fractions(boxes), size)
    area = sheet.column("area")
    return box._replace(
        sizes_are_of_boxes=bool(size) and format == "xyxy" and _sizes_are_of_boxes(sheet, at + size),
        area=area if area is not None and _is_area(sheet, box, area) else None,
    )


def _measure_images(sheet: Sheet, sides: Sequence[int], size_of: Callable[[list[str]], Size | None]) -> bool:
    probe = sheet.rows[:: len(sheet.rows) // 3 + 1]
    return all([row[at].strip() for at in sides] == list(map(str, size_of(row) or ())) for row in probe)


def _is_area(sheet: Sheet, box: BoxColumns, column: int) -> bool:
    """Not, for example, a polygon's. The sides may count both ends."""
    for *values, area in _numbers(sheet, (*box.at, column)):
        with suppress(ValueError):
            left, top, right, bottom = as_box(values, box.format)
            width, height = right - left, bottom - top
            if box.in_fractions or not width * height * 0.99 - 1 <= area <= (width + 1) * (height + 1):
                return False
    return True


def _sizes_are_of_boxes(sheet: Sheet, columns: tuple[int, ...]) -> bool:
    """A box over the whole image fits both readings, so the other boxes decide."""
    rows = _numbers(sheet, columns)
    all_fit = all(abs(w - right + left) <= 1 and abs(h - bottom + top) <= 1 for left, top, right, bottom, w, h in rows)
    return all_fit and any(max(row[:2]) > 1 for row in rows)


def refuse_other_places(sheet: Sheet, columns: list[int], spec: Spec) -> None:
    """By their headings, or by what their cells hold."""
    probe = sheet.rows[:: len(sheet.rows) // _PROBED_ROWS + 1]
    cells = {sheet.header[at]: [row[at].strip() for row in probe if row[at].strip()] for at in columns}
    cells = {heading: each for heading, each in cells.items() if heading not in spec.input.keep}
    named = [name for name in cells if re.fullmatch(_PLACES, plain_heading(name))]
    named = [name for name in named if len(named) > 1 or not re.fullmatch(r"[xy]\d*", plain_heading(name))]
    found = {*named, *coordinate_names(cells), *(name for name in cells if _holds_shapes(name, cells[name]))}
    found.update(_numbered_series(cells))
    if found:
        advice = "Boxes are moved under headings such as xmin, ymin, xmax, ymax, and masks in a column of files."
        raise unmoved(sheet.name, [name for name in cells if name in found], advice)


def _numbered_series(cells: dict[str, list[str]]) -> list[str]:
    """Columns of numbers whose headings only count them, as keypoints have: 0, 1, 2, 3 or p1, p2, p3, p4."""
    series = defaultdict(list)
    for heading, values in cells.items():
        is_numeric = all(map(_NUMBER.fullmatch, values)) and not set(values) <= {"0", "1", "0.0", "1.0"}
        if is_numeric and (counted := re.fullmatch(r"(\D*)\d+", heading)):
            series[counted[1]].append(heading)
    return [heading for headings in series.values() if len(headings) >= 4 for heading in headings]


def _holds_shapes(heading: str, cells: list[str]) -> bool:
    is_one_hot = all(set(cell) <= set("01.,; []") for cell in cells)
    if cells and not is_one_hot and all(map(_ROW_OF_NUMBERS.fullmatch, cells)):
        return True
    for cell in cells:
        with suppress(ValueError, RecursionError):
            if is_place(heading, json.loads(cell.replace("'", '"')) if cell[0] in "[{" else cell):
                return True
    return False
