"""Works out what each column of a sheet means."""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from augcli.codec import is_image_name
from augcli.datasets.model import Request
from augcli.datasets.sheet import Sheet, heading_rank, plain_heading
from augcli.errors import DataError

_BOXES = (("xmin", "ymin", "xmax", "ymax"), ("x1", "y1", "x2", "y2"), ("left", "top", "right", "bottom"))
_PLACES = r"b?box(es)?|bbox.+|segmentation|polygons?|keypoints?|encodedpixels|rle|rlemask|[xy]|[xy](\d+|min|max|center)"
_PROBED_ROWS = 200


class Columns(NamedTuple):
    image: int
    mask: int | None
    split: int | None
    box: tuple[int, ...]
    size: tuple[int, ...]
    """The image's width and height, where they are given beside boxes."""
    classes: tuple[int, ...]
    """One column of names or lists, or several of 0 and 1."""
    separator: str
    """What parts the names in one cell; empty if a cell is one name."""
    has_class_folders: bool

    def classes_in(self, sheet: Sheet, row: list[str]) -> tuple[str, ...]:
        if len(self.classes) != 1:
            return tuple(sheet.header[at] for at in self.classes if row[at].strip() in ("1", "1.0"))
        cell = unicodedata.normalize("NFC", row[self.classes[0]])
        return tuple(
            name.strip() for name in (cell.split(self.separator) if self.separator else [cell]) if name.strip()
        )

    def class_in(self, sheet: Sheet, row: list[str]) -> str:
        """For a row with one class, or none."""
        return "".join(self.classes_in(sheet, row))


def find_columns(sheet: Sheet, request: Request, find: Callable[[str], str | None]) -> Columns:
    options = request.spec.csv

    def column(heading: str | None, option: str, *usual: str) -> int | None:
        return sheet.column(*usual) if heading is None else sheet.named(heading, f"csv.{option}")

    image, mask = _file_columns(sheet, request, find)
    split = column(options.split_column, "split_column", "split")
    label = column(options.label_column, "label_column", "label", "class")
    box = next((found for names in _BOXES if len(found := _all_of(sheet, names)) == 4), ())
    size = _all_of(sheet, ("width", "height")) or _all_of(sheet, ("imagewidth", "imageheight"))
    rest = [at for at in range(len(sheet.header)) if at not in (image, mask, split, *box)]
    if request.layout != "csv":
        _refuse_unknown_places(sheet, rest)
    named = (
        label
        if label is not None
        else sheet.column("labels", "tags", "classes", "classname", "category", "name" * bool(box) or "label")
    )
    one_hot = [at for at in rest if all(row[at].strip() in ("0", "1", "0.0", "1.0") for row in sheet.rows)]
    classes = [named] if named in rest else one_hot if len(one_hot) > 1 else rest if len(rest) == 1 else []
    separator = ""
    if len(classes) == 1 and not box:
        marks = ",;| " if plain_heading(sheet.header[classes[0] or 0]) == "tags" else ",;|" if label is None else ","
        separator = next(
            (mark for mark in marks if any(mark in row[classes[0] or 0].strip() for row in sheet.rows)), ""
        )
    has_class_folders = label is not None and not separator and not box and mask is None
    indexes = tuple(at for at in classes if at is not None)
    return Columns(image, mask, split, box, size if box else (), indexes, separator, has_class_folders)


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


def _file_columns(sheet: Sheet, request: Request, find: Callable[[str], str | None]) -> tuple[int, int | None]:
    options = request.spec.csv
    image, mask = (
        sheet.named(options.image_column, "csv.image_column"),
        sheet.named(options.mask_column, "csv.mask_column"),
    )
    probe = sheet.rows[:: max(len(sheet.rows) // _PROBED_ROWS, 1)]
    columns = range(len(sheet.header))
    if mask is None:
        headed = (at for at in columns if at != image and re.search("mask|^seg", plain_heading(sheet.header[at])))
        mask = next((at for at in headed if any(is_image_name(row[at].strip()) for row in probe)), None)
    for rows in (probe, sheet.rows):
        # The column of sources in a CSV that augcli wrote is not a second set of images.
        found = {
            at: [find(row[at]) for row in rows] for at in columns if at != mask and sheet.header[at] != "augcli_source"
        }
        counts = {at: len(set(files) - {None}) for at, files in found.items()}
        if any(counts.values()):
            break
    spelt_out = {at for at in found if any(is_image_name(row[at].strip()) for row in probe)}
    # Where files are named by bare numbers, an index or a label can name them too, by chance.
    candidates = [at for at in found if counts[at] and at in spelt_out]
    candidates = candidates or [at for at in found if 2 * counts[at] > max(counts.values())]
    ranks = {at: (at in spelt_out, at in spelt_out or heading_rank(sheet.header[at])) for at in found}
    best = max(candidates, key=lambda at: (sheet.header[at] != "source", ranks[at], counts[at], -at), default=0)
    chosen = best if image is None else image
    rivals = [
        at
        for at in found
        if at != chosen and sheet.header[at] != "source" and found[at] != found.get(chosen)
        if (at in spelt_out if request.masks else ranks[at] == ranks.get(best) and 2 * counts[at] > counts[best])
    ]
    if request.masks and mask is None:
        if len(rivals) != 1:
            raise DataError(f"{sheet.name}: --masks needs a column that names the masks. Set csv.mask_column.")
        return chosen, rivals[0]
    if rivals and image is None:
        first, second = (sheet.header[at] for at in sorted((best, rivals[0])))
        raise DataError(
            f"{sheet.name}: the columns '{first}' and '{second}' both name files. Choose the images with "
            f"csv: {{image_column: {first}}}. "
            "If the others are masks, add csv.mask_column, or their folder with --masks."
        )
    return chosen, mask
