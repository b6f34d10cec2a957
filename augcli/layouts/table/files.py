"""Finds the columns of a sheet that name images and masks, and the files that they name."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from augcli.codec import is_image_name
from augcli.data.paths import folder_of, stem_of
from augcli.errors import DataError, ImageError
from augcli.layouts.base import Request
from augcli.layouts.inventory import Tree
from augcli.layouts.likeness import looks_like_a_mask
from augcli.layouts.lookup import Finder, Lookup
from augcli.layouts.table.sheet import Sheet, read_sheet
from augcli.layouts.words import heading_rank, names_a_target, plain_heading
from augcli.store import Store, join

_PROBED_ROWS = 200

FindFile = Callable[[str], str | None]


class Files:
    """The images that tables name: where their cells say, or failing that, anywhere under the folder."""

    def __init__(self, tree: Tree, request: Request) -> None:
        self.tree, self.request, self.finder = tree, request, Finder(tree.store)
        self._images = Tree(tree.store, request.images, tree.skip) if request.images else tree
        self.searched: set[str] = set()
        """The tables whose images are not where their cells say."""

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self._images.images)

    def bases(self, path: str) -> list[str]:
        beside = self.tree.location(folder_of(path))
        return (
            [self.request.images]
            if self.request.images
            else [beside, join(beside, "images"), join(beside, stem_of(path))]
        )

    def find(self, path: str, cell: str) -> str | None:
        """The location of the image that a cell of this table names."""
        if path not in self.searched:
            return self.finder.find(self.bases(path), cell)
        found = self._lookup.find(cell, path)
        return found and self._images.location(found)

    def find_all(self, path: str, cells: list[str]) -> dict[str, str | None]:
        if path not in self.searched:
            bases = self.bases(path)
            return {cell: self.finder.find(bases, cell) for cell in cells}
        return {cell: own and self._images.location(own) for cell, own in self._lookup.find_all(cells, path).items()}

    def in_folder(self, path: str, cell: str, *folders: str) -> str | None:
        """Where several folders have an image of that name, its split or its class may say which is meant."""
        names = (f"{folder}/{cell}" for folder in folders if folder and path in self.searched)
        found = next(filter(None, (self._lookup.find(name, path, needs_folder=True) for name in names)), None)
        return found and self._images.location(found)

    def sheet(self, path: str) -> Sheet | None:
        """None if it names no image."""
        data, spec = self.tree.read(path), self.request.spec

        def read(is_wanted: Callable[[str], object]) -> Sheet | None:
            def names_file(cell: str) -> bool:
                return bool(
                    is_wanted(cell) and (self._lookup.has(cell) if path in self.searched else self.find(path, cell))
                )

            return read_sheet(data, self.tree.show(path), spec.csv.encoding, names_file)

        if not (sheet := read(bool)):
            self.searched.add(path)
            # Among all the files, a bare number or word may name one by chance. Its heading must then say so.
            sheet = read(lambda cell: is_image_name(cell.strip()) or re.search(r"/|\D\d|\d[^\W\d]", cell))
            sheet = sheet or _headed(read(bool), lambda cell: self.find(path, cell))
        return sheet and sheet.without(spec.input.drop)


def _headed(sheet: Sheet | None, find: FindFile) -> Sheet | None:
    headed = [at for at, heading in enumerate(sheet.header) if heading_rank(heading) > 0] if sheet else []
    return sheet if sheet and sheet.has_header and any(find(row[at]) for at in headed for row in sheet.rows) else None


class _FileColumn(NamedTuple):
    """How well a column's cells name files."""

    at: int
    files: list[str | None]
    found: int
    has_extensions: bool
    rank: tuple[bool, int]


def file_columns(
    sheet: Sheet, request: Request, find: FindFile, store: Store
) -> tuple[int, int | None, tuple[int, ...]]:
    """The columns of the images, of their masks and of their pairs."""
    image = sheet.named(request.spec.csv.image_column, "csv.image_column")
    mask = sheet.named(request.spec.csv.mask_column, "csv.mask_column")
    probe = sheet.rows[:: max(len(sheet.rows) // _PROBED_ROWS, 1)]
    spelt_out = {at for at in range(len(sheet.header)) if any(is_image_name(row[at].strip()) for row in probe)}
    if mask is None:
        headed = (at for at in spelt_out - {image} if re.search("mask|^seg", plain_heading(sheet.header[at])))
        mask = min(headed, default=None)
    named = (sheet.named(heading, "csv.pair_column") for heading in request.spec.csv.pair_column)
    pairs = tuple(at for at in named if at is not None)
    if not (pairs or request.masks):
        pairs = _plain_pairs(sheet, probe, sorted(spelt_out - {mask}), image, find, store)
    columns = _rated(sheet, probe, {mask, *pairs}, spelt_out, find)
    if not any(column.found for column in columns):
        columns = _rated(sheet, sheet.rows, {mask, *pairs}, spelt_out, find)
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
        return chosen.at, rivals[0], pairs
    if rivals and image is None:
        first, second = (sheet.header[at] for at in sorted((best.at, rivals[0])))
        raise DataError(
            f"{sheet.name}: the columns '{first}' and '{second}' both name files. Choose the images with "
            f"csv: {{image_column: {first}}}. "
            f"If the others move with them, add pair_column: {second} to that, or for masks, mask_column: {second}."
        )
    return chosen.at if image is None else image, mask, pairs


def _plain_pairs(
    sheet: Sheet, rows: list[list[str]], files: list[int], image: int | None, find: FindFile, store: Store
) -> tuple[int, ...]:
    """Columns of files that are headed like a target, beside another of files, unless those look like masks."""

    def holds_pictures(at: int) -> bool:
        verdicts = []
        for location in filter(None, (find(row[at].strip()) for row in rows[:3])):
            with suppress(OSError, ImageError):
                verdicts.append(not looks_like_a_mask(store.read(location)))
        return any(verdicts)

    targets = [at for at in files if at != image and names_a_target(sheet.header[at])]
    return tuple(filter(holds_pictures, targets)) if len(targets) < len(files) else ()


def _rated(
    sheet: Sheet, rows: list[list[str]], taken: set[int | None], spelt_out: set[int], find: FindFile
) -> list[_FileColumn]:
    columns = []
    for at, heading in enumerate(sheet.header):
        # The column of sources in a CSV that augcli wrote is not a second set of images.
        if at not in taken and heading != "augcli_source":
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
