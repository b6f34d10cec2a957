"""Writes CSVs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from augcli.data import Dataset, Sample
from augcli.data.paths import folder_name, folder_of, name_of, relative, relocated
from augcli.data.splits import kind_of, plain_split
from augcli.errors import DataError
from augcli.layouts.base import Finished, Listed, Packed, Place, Writer, moved, split_folder, unpoolable
from augcli.layouts.cells import path_cell, text_cell, write_sheet
from augcli.layouts.lists import split_of_file
from augcli.layouts.masks.writer import MaskWriter
from augcli.layouts.places import from_box
from augcli.layouts.table.boxes import BoxColumns
from augcli.layouts.table.codes import Codes, new_codes
from augcli.layouts.table.columns import Columns, plain_split_cell
from augcli.pixels import Size
from augcli.spec import Spec
from augcli.store import join

_STANDARD_PATH = "labels.csv"


def _box_cells(box: Sequence[float], digits: int = 2) -> list[str]:
    return [f"{value:.{digits}f}".rstrip("0").rstrip(".") for value in box]


class MirroredTable(MaskWriter):
    """An output's entry is whether `split` moved its source, the source's rows, each with its table, and for a table
    that stands for one split, the one that they go to.

    Of rows with a box the entry has only the first. The data has each object's row, class, and box if it moved.
    """

    name = "csv"
    holds = frozenset({"classes", "several classes", "boxes", "masks"})

    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        super().__init__(dataset, spec)
        self._tables: dict[str, Columns] = {path: table.columns for path, table in dataset.native.items()}
        self._renames = dataset.renames
        sheets = {path: table.sheet for path, table in dataset.native.items()}
        self._forms = {path: (sheet.has_header, sheet.delimiter) for path, sheet in sheets.items()}
        self._origins: dict[str, str] = {}
        """Each table of OUT, with the one of IN that it comes from."""
        # With no header, or for Hugging Face, a column can't tell the splits apart.
        self._of_one_split = {
            path
            for path, sheet in sheets.items()
            if not sheet.has_header or name_of(path) == "metadata.csv" or (len(sheets) > 1 and split_of_file(path))
        }
        if (
            spec.split
            and spec.split.redo
            and len({tuple(self._tables[path].header) for path in self._pooled(dataset)}) > 1
        ):
            raise DataError(unpoolable("tables have different columns", "csv"))
        # The tables pool their codes, since a flip or a mix may bring a class into one that lacks it.
        pooled: dict[str, Codes] = defaultdict(dict)
        for columns in self._tables.values():
            for at, codes in columns.codes.items():
                pooled[columns.header[at]] |= codes
        order = self.classes.names if spec.classes and spec.classes.order else []
        self._codes = {heading: new_codes(codes, self._renames, order) for heading, codes in pooled.items()}

    def _pooled(self, dataset: Dataset) -> set[str]:
        """The tables that rows move between."""
        moving = [sample for sample in dataset.samples if sample.moved_from is not None]
        moves = {(sample.native[0].table, sample.split) for sample in moving}
        pairs = ((table, _table_for(table, split)) for table, split in moves if table in self._of_one_split)
        return {table for pair in pairs for table in pair if table in self._tables}

    def place(self, sample: Sample) -> Place:
        if sample.layers or not self._tables[sample.native[0].table].has_class_folders:
            return super().place(sample)
        split = sample.split if sample.moved_from is None else sample.moved_from
        return Place(moved(join(folder_name(split), folder_name("".join(sample.classes))), sample))

    def pack(self, sample: Sample, output: Finished) -> Packed:
        boxes = [
            (item.native, self.classes.name(item.class_index), item.box if item.moved else None)
            for item in output.objects
        ]
        return Packed(output.masks, data=boxes or None)

    def entry(self, sample: Sample) -> Any:
        plain = [row for row in sample.native if not self._tables[row.table].box.has_box(row.cells)]
        boxed = [row for row in sample.native if self._tables[row.table].box.has_box(row.cells)]
        rows, table = [(row.table, row.cells) for row in plain + boxed[:1]], sample.native[0].table
        if sample.moved_from is None or table not in self._of_one_split:
            return sample.moved_from is not None, rows
        return True, rows, _table_for(table, sample.split)

    def schema(self) -> dict[str, str]:
        headings = {
            f"column {at} of {path}": heading
            for path, columns in self._tables.items()
            for at, heading in enumerate(columns.header, 1)
        }
        return headings | super().schema()

    def index_paths(self, entries: Iterable[Any]) -> list[str]:
        moved_to = {entry[2]: entry[1][0][0] for entry in entries if len(entry) > 2}
        parted = {origin for origin in moved_to.values() if not split_of_file(origin)}
        self._origins = moved_to | {path: path for path in self._tables if path not in parted}
        return [*self._origins, *super().index_paths(())]

    def index_files(self, paths: list[str], outputs: Iterable[Listed]) -> dict[str, bytes]:
        lines: dict[str, list[tuple[list[str], str, str]]] = {path: [] for path in self._origins}
        is_resplit = False
        for output in outputs:
            is_resplit = is_resplit or (output.entry[0] and len(output.entry) < 3)
            for path, row in self._rows(output):
                lines[path].append((row, output.split or "train", path_cell(output.source)))
        files = {}
        for path, origin in self._origins.items():
            columns, (has_header, delimiter) = self._tables[origin], self._forms[origin]
            if not has_header:
                files[path] = write_sheet(path, (row for row, _, _ in lines[path]), delimiter)
                continue
            adds_split = is_resplit and columns.split is None
            header = self._renamed_header(columns) + (["split"] if adds_split else [])
            rows = ([*row, split, source] if adds_split else [*row, source] for row, split, source in lines[path])
            files[path] = write_sheet(path, [[*header, _source_heading(header)], *rows], delimiter)
        return files | super().index_files(paths, ())

    def _rows(self, output: Listed) -> Iterator[tuple[str, list[str]]]:
        given = [(path, _padded(cells, self._tables[path])) for path, cells in output.entry[1]]
        rows = [
            (path, cells, names) for path, cells in given if (names := self._plain_classes(path, cells)) is not None
        ]
        path, first = next((each for each in reversed(given) if self._tables[each[0]].box.at), given[0])
        columns = self._tables[path]
        for cells, name, box in output.data or ():
            names = [name] if name else self._renamed(columns.classes_in(cells))
            rows.append((path, _with_box(_padded(cells, columns), columns.box, box, output.size), names))
        # An image with no row left keeps one, with the box and its class blank.
        for table, cells, names in rows or [(path, _with_box(first, columns.box, (), output.size), [])]:
            target = output.entry[2] if len(output.entry) > 2 else table
            _point_at(output, cells, self._tables[table], folder_of(target))
            yield target, self._with_classes(cells, self._tables[table], names)

    def _plain_classes(self, path: str, cells: list[str]) -> list[str] | None:
        """The classes of a row that passes through. None for one with a box, or whose one class is dropped."""
        columns = self._tables[path]
        if columns.box.has_box(cells):
            return None
        before = columns.classes_in(cells)
        after = self._renamed(before)
        is_multi_label = columns.separator or len(columns.classes) > 1
        return after if after or not before or is_multi_label else None

    def _renamed(self, names: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(new for name in names if (new := self._renames.get(name, name))))

    def _renamed_header(self, columns: Columns) -> list[str]:
        if not self._renames or len(columns.classes) < 2:
            return columns.header
        return _in_place_of(columns.header, columns.classes, list(map(text_cell, self.classes.names)))

    def _with_classes(self, cells: list[str], columns: Columns, names: list[str]) -> list[str]:
        if len(columns.classes) > 1 and self._renames:
            return _in_place_of(cells, columns.classes, [str(int(name in names)) for name in self.classes.names])
        if self._renames or list(columns.classes_in(cells)) != names:
            for at in columns.codes:
                cells[at] = self._codes[columns.header[at]].get("".join(names), "")
        if list(columns.classes_in(cells)) == names:
            return cells
        if len(columns.classes) == 1:
            cells[columns.classes[0]] = text_cell(columns.separator.join(names))
        else:
            _fill(cells, columns.classes, (int(columns.header[at] in names) for at in columns.classes))
        return cells


def _table_for(table: str, split: str) -> str:
    return relocated(table, split_of_file(table), split)


def _padded(cells: list[str], columns: Columns) -> list[str]:
    """A copy of a row, which may have been recorded before the table gained a column."""
    return (cells + [""] * len(columns.header))[: len(columns.header)]


def _fill(cells: list[str], columns: tuple[int, ...], values: Iterable[object]) -> None:
    for at, value in zip(columns, values, strict=False):
        cells[at] = str(value)


def _in_place_of(cells: list[str], columns: tuple[int, ...], values: list[str]) -> list[str]:
    return (
        cells[: columns[0]] + values + [cell for at, cell in enumerate(cells) if at > columns[0] and at not in columns]
    )


def _with_box(cells: list[str], columns: BoxColumns, box: Sequence[float] | None, size: Size) -> list[str]:
    """None leaves the box as it was typed, and an empty one blanks it."""
    if box is None:
        return cells
    values = from_box(box, columns.format) if box else []
    if columns.in_fractions:
        values = [value / side for value, side in zip(values, size * 2, strict=False)]
    _fill(cells, columns.at, _box_cells(values, 6 if columns.in_fractions else 2) or [""] * 4)
    if columns.area is not None:
        cells[columns.area] = _box_cells([(box[2] - box[0]) * (box[3] - box[1])])[0] if box else ""
    if columns.sizes_are_of_boxes:
        _fill(cells, columns.size, (round(box[2] - box[0]), round(box[3] - box[1])) if box else ("", ""))
    return cells


def _point_at(output: Listed, cells: list[str], columns: Columns, here: str) -> None:
    """Make a row of the source's speak of one of its outputs."""
    cells[columns.image] = path_cell(relative(output.path, here) if here else output.path)
    if columns.mask is not None:
        cells[columns.mask] = "".join(path_cell(relative(path, here)) for path in output.label_paths)
    _fill(cells, columns.pairs, (path_cell(relative(path, here)) for path in output.pair_paths))
    if columns.split is not None and not _says(plain_split_cell(cells[columns.split]), output.split):
        cells[columns.split] = output.split
    if output.entry[0]:
        _fill(cells, columns.flags, columns.flagged(cells, output.split))
    if not columns.box.sizes_are_of_boxes:
        _fill(cells, columns.box.size, output.size)


def _says(cell: str, split: str) -> bool:
    return cell.lower() == split.lower() or (bool(kind_of(cell)) and kind_of(cell) == kind_of(split))


def _source_heading(header: list[str]) -> str:
    heading = "source"
    while heading in map(str.lower, header):
        heading = "augcli_" + heading
    return heading


class StandardTable(MaskWriter):
    """One CSV for a data set of another layout. An output's entry is its classes, and its data its boxes."""

    name = "csv"
    may_have_class_folders = False

    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        super().__init__(dataset, spec)
        if dataset.has_objects:
            self.holds = frozenset({"boxes"})
            self._header = ["filename", "width", "height", "class", "xmin", "ymin", "xmax", "ymax"]
        elif dataset.has_masks:
            self.holds = frozenset({"masks"})
            self._header = ["image", "mask"]
        elif any(len(sample.classes) > 1 for sample in dataset.samples):
            self.holds = frozenset({"classes", "several classes"})
            self._header = ["image", *map(text_cell, self.classes.names)]
        else:
            self.holds = frozenset({"classes"})
            self._header = ["image", "label"]

    def place(self, sample: Sample) -> Place:
        split = split_folder(sample) if sample.split else ""
        return Place(join("images", split), ((join("masks", split), ".png"),) if sample.layers else ())

    def pack(self, sample: Sample, output: Finished) -> Packed:
        boxes = [[text_cell(self.classes.name(item.class_index)), *_box_cells(item.box)] for item in output.objects]
        return Packed(output.masks, data=boxes or None)

    def entry(self, sample: Sample) -> Any:
        return sample.classes if "classes" in self.holds else ()

    def schema(self) -> dict[str, str]:
        return {f"column {at}": heading for at, heading in enumerate(self._header, 1)} | super().schema()

    def index_paths(self, entries: Iterable[Any]) -> list[str]:
        return [_STANDARD_PATH, *super().index_paths(())]

    def index_files(self, paths: list[str], outputs: Iterable[Listed]) -> dict[str, bytes]:
        rows = [
            [path_cell(output.path), *cells, text_cell(plain_split(output.split)), path_cell(output.source)]
            for output in outputs
            for cells in self._label_cells(output)
        ]
        table = write_sheet(_STANDARD_PATH, [[*self._header, "split", "source"], *rows])
        return {_STANDARD_PATH: table} | super().index_files(paths, ())

    def _label_cells(self, output: Listed) -> list[list[object]]:
        if "boxes" in self.holds:
            return [[*output.size, *cells] for cells in output.data or [[""] * 5]]
        if "masks" in self.holds:
            return [["".join(output.label_paths)]]
        if "several classes" in self.holds:
            return [[int(name in output.entry) for name in self.classes.names]]
        return [[text_cell("".join(output.entry))]]


def standard(dataset: Dataset, spec: Spec) -> Writer:
    return (MirroredTable if dataset.layout == "csv" else StandardTable)(dataset, spec)
