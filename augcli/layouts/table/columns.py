"""Works out what each column of a sheet means."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from augcli import codec
from augcli.data.splits import held_kind, kind_of, split_word
from augcli.errors import ImageError
from augcli.layouts.splits import SPLIT_FIELDS
from augcli.layouts.table.boxes import BoxColumns, find_box, refuse_other_places
from augcli.layouts.table.codes import Codes, find_codes
from augcli.layouts.table.files import Files, file_columns
from augcli.layouts.table.sheet import Sheet
from augcli.layouts.words import beside_split, plain_heading
from augcli.pixels import Size

_CLASS_HEADINGS = ("labels", "tags", "classes", "classname", "category")
_CLASS_ID_HEADINGS = ("classid", "labelid", "categoryid", "labelname", "categoryname", "target")
_SPLIT_HEADINGS = (*SPLIT_FIELDS, "dataset", "phase", "mode", "stage", "fold", "splits")
_TRUTHS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_PAIRS = [("1", "0"), ("true", "false"), ("True", "False"), ("TRUE", "FALSE"), ("yes", "no"), ("Yes", "No")]
_OPPOSITES = dict(_PAIRS) | {no: yes for yes, no in _PAIRS}
_ENOUGH_ROWS = 20


class Columns(NamedTuple):
    header: list[str]
    image: int
    mask: int | None
    split: int | None
    flags: tuple[int, ...]
    """Columns such as is_valid, each of which says whether a row is in the split of its heading."""
    box: BoxColumns
    classes: tuple[int, ...]
    """One column of names or lists, or several of 0 and 1."""
    separator: str
    """What parts the names in one cell; empty if a cell is one name."""
    has_class_folders: bool
    codes: dict[int, Codes]
    pairs: tuple[int, ...]

    def classes_in(self, row: list[str]) -> tuple[str, ...]:
        if len(self.classes) != 1:
            return tuple(self.header[at] for at in self.classes if row[at].strip() in ("1", "1.0"))
        cell = unicodedata.normalize("NFC", row[self.classes[0]])
        names = cell.split(self.separator) if self.separator else [cell]
        return tuple(name.strip() for name in names if name.strip())

    def split_in(self, row: list[str]) -> str:
        if self.split is not None:
            return plain_split_cell(row[self.split])
        kinds = {kind_of(self.header[at]): _TRUTHS[row[at].strip().lower()] for at in self.flags}
        if not kinds:
            return ""
        unflagged = "test" if "train" in kinds else "train"
        return next((kind for kind in ("test", "val", "train") if kinds.get(kind)), unflagged)

    def flagged(self, row: list[str], split: str) -> list[str]:
        """The cells of the flag columns for a row that is in this split, spelled as they were."""
        cells = [row[at].strip() for at in self.flags]
        truths = [kind_of(self.header[at]) == (kind_of(split) or "train") for at in self.flags]
        return [
            cell if _TRUTHS.get(cell.lower()) == truth else _OPPOSITES.get(cell, _OPPOSITES.get(cell.lower(), cell))
            for cell, truth in zip(cells, truths, strict=True)
        ]

    @property
    def others(self) -> list[str]:
        """The headings of the columns that only pass through."""
        known = {
            self.image,
            self.mask,
            *self.pairs,
            self.split,
            *self.flags,
            *self.box.at,
            *self.box.size,
            *self.classes,
        }
        return [name for at, name in enumerate(self.header) if at not in known and name not in ("", "source")]


def plain_split_cell(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().rstrip(".")


def find_columns(sheet: Sheet, path: str, files: Files) -> Columns:
    request, options = files.request, files.request.spec.csv

    def size_of(row: list[str]) -> Size | None:
        with suppress(OSError, ImageError):
            return codec.probe(files.tree.store.read(files.find(path, row[image]) or "")).upright_size
        return None

    image, mask, pairs = file_columns(sheet, request, lambda cell: files.find(path, cell), files.tree.store)
    named = sheet.named(options.label_column, "csv.label_column")
    label = sheet.column("label", "class") if named is None else named
    box = find_box(sheet, request.spec, size_of)
    free = [at for at in range(len(sheet.header)) if at not in (image, mask, *pairs, *box.at, *box.size)]
    if options.group_column and (group := sheet.column(plain_heading(options.group_column))) not in (None, label):
        free = [at for at in free if at != group]
    split = sheet.named(options.split_column, "csv.split_column")
    split = _split_column(sheet, [at for at in free if at != label]) if split is None else split
    flags = _flag_columns(sheet, free) if split is None else ()
    free = [at for at in free if at not in (split, *flags)]
    if request.layout != "csv":
        refuse_other_places(sheet, [at for at in free if at != named], request.spec)
    headings = (*_CLASS_HEADINGS, "name") if box.at else _CLASS_HEADINGS
    classes = _class_columns(sheet, free, sheet.column(*headings) if label is None else label)
    if named is None and len(classes) == 1 and _holds_no_classes(sheet, classes[0], is_headed=classes[0] == label):
        classes, label = (), None
    separator = _separator(sheet, classes[0], label is not None) if len(classes) == 1 and not box.at else ""
    has_more = separator or box.at or pairs or mask is not None
    has_class_folders = label is not None and not has_more and "/" not in path
    codes = find_codes(sheet, free, classes[0]) if len(classes) == 1 and not separator else {}
    return Columns(sheet.header, image, mask, split, flags, box, classes, separator, has_class_folders, codes, pairs)


def _split_column(sheet: Sheet, free: list[int]) -> int | None:
    """One headed split; else one whose heading or cells speak of splits, where some cells are held out."""
    if (headed := sheet.column("split")) in free:
        return headed
    for at in free:
        values = {plain_split_cell(row[at]) for row in sheet.rows} - {""}
        is_headed = plain_heading(sheet.header[at]) in _SPLIT_HEADINGS or "split" in plain_heading(sheet.header[at])
        if not 1 < len(values) <= 12:
            continue
        if is_headed and any(map(kind_of, values)):
            return at
        if all(map(kind_of, values)) and any(map(held_kind, values)) and not all(map(held_kind, values)):
            return at
        if plain_heading(sheet.header[at]) in (*SPLIT_FIELDS, "datasplit") and len(values) <= 3:
            return at
    return None


def _flag_columns(sheet: Sheet, free: list[int]) -> tuple[int, ...]:
    counts = {at: Counter(_TRUTHS.get(row[at].strip().lower()) for row in sheet.rows) for at in free}
    binary = [at for at in free if set(counts[at]) == {True, False}]
    flags = []
    for at in (at for at in binary if split_word(sheet.header[at])):
        heading, rest = sheet.header[at], beside_split(sheet.header[at])
        # Among one-hot columns train is a class. Where most rows are valid, the word has its everyday meaning.
        is_class = not rest and sum(not split_word(sheet.header[other]) for other in binary) > 1
        is_usual = "valid" in heading.lower().split("_") and counts[at][True] > counts[at][False]
        if rest in ("", "is", "is image", "in", "is set", "set") and not is_class and not is_usual:
            flags.append(at)
    return tuple(flags)


def _class_columns(sheet: Sheet, free: list[int], headed: int | None) -> tuple[int, ...]:
    """A column headed like a class; else one-hot columns; else the only column left."""
    if headed is not None and headed in free:
        return (headed,)
    one_hot = [at for at in free if all(row[at].strip() in ("0", "1", "0.0", "1.0") for row in sheet.rows)]
    if len(one_hot) > 1:
        return tuple(one_hot)
    if (numbered := sheet.column(*_CLASS_ID_HEADINGS)) is not None and numbered in free:
        return (numbered,)
    # The column of sources that augcli adds holds no classes.
    left = [at for at in free if not all(codec.is_image_name(row[at]) for row in sheet.rows)]
    return tuple(left) if len(left) == 1 else ()


def _holds_no_classes(sheet: Sheet, column: int, is_headed: bool) -> bool:
    """As a number to predict does; or, under another heading, a running number or a caption."""
    values = {row[column].strip() for row in sheet.rows} - {""}
    are_numbers = all(re.fullmatch(r"[-+]?\d*\.?\d+(e[-+]?\d+)?", value) for value in values)
    if are_numbers and any(float(value) % 1 for value in values):
        return True
    if len(values) >= 5 and [row[column].strip() for row in sheet.rows] == [str(n + 1) for n in range(len(sheet.rows))]:
        return not is_headed
    is_listed = plain_heading(sheet.header[column]) in _CLASS_HEADINGS
    return not (is_headed or is_listed) and len(sheet.rows) >= _ENOUGH_ROWS and len(values) > 0.9 * len(sheet.rows)


def _separator(sheet: Sheet, column: int, is_label: bool) -> str:
    marks = "," if is_label else ",;|"
    if plain_heading(sheet.header[column]) == "tags":
        marks = ",;| "
    return next((mark for mark in marks if any(mark in row[column].strip() for row in sheet.rows)), "")
