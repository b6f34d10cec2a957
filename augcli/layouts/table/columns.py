"""Works out what each column of a sheet means."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from augcli.codec import is_image_name
from augcli.data.objects import Box
from augcli.errors import DataError
from augcli.layouts.base import Request
from augcli.layouts.numbers import parse_number
from augcli.layouts.table.codes import Codes, find_codes
from augcli.layouts.table.sheet import Sheet, heading_rank, plain_heading

_BOXES = (("xmin", "ymin", "xmax", "ymax"), ("x1", "y1", "x2", "y2"), ("left", "top", "right", "bottom"))
_PLACES = r"b?box(es)?|bbox.+|segmentation|polygons?|keypoints?|encodedpixels|rle|rlemask|[xy]|[xy](\d+|min|max|center)"
_CLASS_HEADINGS = ("labels", "tags", "classes", "classname", "category")
_PROBED_ROWS = 200

FindFile = Callable[[str], str | None]


class Columns(NamedTuple):
    header: list[str]
    image: int
    mask: int | None
    split: int | None
    box: tuple[int, ...]
    size: tuple[int, ...]
    """A width and a height, where they are given beside boxes."""
    sizes_are_of_boxes: bool
    """They measure each box, and not the image."""
    classes: tuple[int, ...]
    """One column of names or lists, or several of 0 and 1."""
    separator: str
    """What parts the names in one cell; empty if a cell is one name."""
    has_class_folders: bool
    codes: dict[int, Codes]
    area: int | None
    """A column with the area of each box."""

    def classes_in(self, row: list[str]) -> tuple[str, ...]:
        if len(self.classes) != 1:
            return tuple(self.header[at] for at in self.classes if row[at].strip() in ("1", "1.0"))
        cell = unicodedata.normalize("NFC", row[self.classes[0]])
        names = cell.split(self.separator) if self.separator else [cell]
        return tuple(name.strip() for name in names if name.strip())

    def has_box(self, row: list[str]) -> bool:
        return any(row[at].strip() for at in self.box)

    def box_in(self, row: list[str]) -> Box:
        left, top, right, bottom = (parse_number(row[at]) for at in self.box)
        if right < left or bottom < top:
            raise ValueError("the box ends before it starts; the columns are xmin, ymin, xmax, ymax")
        if max(right, bottom) <= 1 and (right % 1 or bottom % 1):
            raise ValueError("the box is in fractions; give it in pixels")
        return left, top, right, bottom

    @property
    def others(self) -> list[str]:
        """The headings of the columns that only pass through."""
        known = {self.image, self.mask, self.split, *self.box, *self.size, *self.classes}
        return [name for at, name in enumerate(self.header) if at not in known and name not in ("", "source")]


def find_columns(sheet: Sheet, request: Request, find: FindFile) -> Columns:
    options = request.spec.csv

    def column(heading: str | None, option: str, *usual: str) -> int | None:
        return sheet.column(*usual) if heading is None else sheet.named(heading, f"csv.{option}")

    image, mask = _file_columns(sheet, request, find)
    split = column(options.split_column, "split_column", "split")
    label = column(options.label_column, "label_column", "label", "class")
    box = next((found for names in _BOXES if (found := _all_of(sheet, names))), ())
    size = (_all_of(sheet, ("width", "height")) or _all_of(sheet, ("imagewidth", "imageheight"))) if box else ()
    free = [at for at in range(len(sheet.header)) if at not in (image, mask, split, *box)]
    if request.layout != "csv":
        _refuse_unknown_places(sheet, free)
    headings = (*_CLASS_HEADINGS, "name") if box else _CLASS_HEADINGS
    classes = _class_columns(sheet, free, sheet.column(*headings) if label is None else label)
    separator = _separator(sheet, classes[0], label is not None) if len(classes) == 1 and not box else ""
    has_class_folders = label is not None and not separator and not box and mask is None
    are_of_boxes = bool(size) and _sizes_are_of_boxes(sheet, box + size)
    area = sheet.column("area") if box and _is_area(sheet, box, sheet.column("area")) else None
    codes = find_codes(sheet, free, classes[0]) if len(classes) == 1 and not separator else {}
    return Columns(
        sheet.header, image, mask, split, box, size, are_of_boxes, classes, separator, has_class_folders, codes, area
    )


def _is_area(sheet: Sheet, box: tuple[int, ...], column: int | None) -> bool:
    """Not, for example, a polygon's. The sides may count both ends."""
    if column is None:
        return False
    for row in sheet.rows:
        with suppress(ValueError):
            left, top, right, bottom, area = (parse_number(row[at]) for at in (*box, column))
            width, height = right - left, bottom - top
            if not width * height * 0.99 - 1 <= area <= (width + 1) * (height + 1):
                return False
    return True


def _class_columns(sheet: Sheet, free: list[int], headed: int | None) -> tuple[int, ...]:
    """A column headed like a class; else one-hot columns; else the only column left."""
    if headed is not None and headed in free:
        return (headed,)
    one_hot = [at for at in free if all(row[at].strip() in ("0", "1", "0.0", "1.0") for row in sheet.rows)]
    if len(one_hot) > 1:
        return tuple(one_hot)
    # The column of sources that augcli adds holds no classes.
    left = [at for at in free if not all(is_image_name(row[at]) for row in sheet.rows)]
    return tuple(left) if len(left) == 1 else ()


def _separator(sheet: Sheet, column: int, is_label: bool) -> str:
    marks = "," if is_label else ",;|"
    if plain_heading(sheet.header[column]) == "tags":
        marks = ",;| "
    return next((mark for mark in marks if any(mark in row[column].strip() for row in sheet.rows)), "")


def _sizes_are_of_boxes(sheet: Sheet, columns: tuple[int, ...]) -> bool:
    """A box over the whole image fits both readings, so the other boxes decide."""
    has_fitting_box = False
    for row in sheet.rows:
        with suppress(ValueError):
            left, top, right, bottom, width, height = (parse_number(row[at]) for at in columns)
            if abs(width - right + left) > 1 or abs(height - bottom + top) > 1:
                return False
            has_fitting_box = has_fitting_box or max(left, top) > 1
    return has_fitting_box


def _all_of(sheet: Sheet, headings: tuple[str, ...]) -> tuple[int, ...]:
    found = tuple(at for heading in headings if (at := sheet.column(heading)) is not None)
    return found if len(found) == len(headings) else ()


def _refuse_unknown_places(sheet: Sheet, columns: list[int]) -> None:
    headings = [sheet.header[at] for at in columns]
    places = [name for name in headings if re.fullmatch(_PLACES, plain_heading(name)) or re.search("_[xy]$", name)]
    if len(places) > 1 or (places and not re.fullmatch(r"[xy]\d*|.*_[xy]", places[0].lower())):
        raise DataError(
            f"{sheet.name}: the columns {', '.join(places[:6])} look like places in the image, which would no longer "
            "be true after a move. Give boxes as xmin, ymin, xmax, ymax, or add --layout csv to pass them through."
        )


class _FileColumn(NamedTuple):
    """How well a column's cells name files."""

    at: int
    files: list[str | None]
    found: int
    has_extensions: bool
    rank: tuple[bool, int]


def _file_columns(sheet: Sheet, request: Request, find: FindFile) -> tuple[int, int | None]:
    """The columns of the images and of their masks."""
    image = sheet.named(request.spec.csv.image_column, "csv.image_column")
    mask = sheet.named(request.spec.csv.mask_column, "csv.mask_column")
    probe = sheet.rows[:: max(len(sheet.rows) // _PROBED_ROWS, 1)]
    spelt_out = {at for at in range(len(sheet.header)) if any(is_image_name(row[at].strip()) for row in probe)}
    if mask is None:
        headed = (at for at in spelt_out - {image} if re.search("mask|^seg", plain_heading(sheet.header[at])))
        mask = min(headed, default=None)
    columns = _rated(sheet, probe, mask, spelt_out, find)
    if not any(column.found for column in columns):
        columns = _rated(sheet, sheet.rows, mask, spelt_out, find)
    best = _likeliest(sheet, columns)
    chosen = next((column for column in columns if column.at == image), best)
    others = [column for column in columns if column.files != chosen.files and sheet.header[column.at] != "source"]
    if request.masks:
        rivals = [column.at for column in others if column.has_extensions]
    else:
        rivals = [column.at for column in others if column.rank == best.rank and 2 * column.found > best.found]
    if request.masks and mask is None:
        if len(rivals) != 1:
            raise DataError(f"{sheet.name}: --masks needs a column that names the masks. Set csv.mask_column.")
        return chosen.at, rivals[0]
    if rivals and image is None:
        first, second = (sheet.header[at] for at in sorted((best.at, rivals[0])))
        raise DataError(
            f"{sheet.name}: the columns '{first}' and '{second}' both name files. Choose the images with "
            f"csv: {{image_column: {first}}}. "
            "If the others are masks, add csv.mask_column, or their folder with --masks."
        )
    return chosen.at if image is None else image, mask


def _rated(
    sheet: Sheet, rows: list[list[str]], mask: int | None, spelt_out: set[int], find: FindFile
) -> list[_FileColumn]:
    columns = []
    for at, heading in enumerate(sheet.header):
        # The column of sources in a CSV that augcli wrote is not a second set of images.
        if at != mask and heading != "augcli_source":
            files = [find(row[at]) for row in rows]
            rank = (True, 0) if at in spelt_out else (False, heading_rank(heading))
            columns.append(_FileColumn(at, files, len(set(files) - {None}), at in spelt_out, rank))
    if not columns:
        raise DataError(f"{sheet.name} has no column of images. Name it in csv.image_column.")
    return columns


def _likeliest(sheet: Sheet, columns: list[_FileColumn]) -> _FileColumn:
    """Where files are named by bare numbers, an index or a label can name them too, by chance."""
    most = max(column.found for column in columns)
    candidates = [column for column in columns if column.found and column.has_extensions]
    candidates = candidates or [column for column in columns if 2 * column.found > most] or columns[:1]
    return max(candidates, key=lambda each: (sheet.header[each.at] != "source", each.rank, each.found, -each.at))
