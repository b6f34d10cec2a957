"""Writes CSVs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from augcli.data import Dataset, Sample
from augcli.data.paths import folder_name, folder_of, relative
from augcli.data.splits import plain_split
from augcli.layouts.base import Finished, Listed, Packed, Place, Writer, moved, split_folder
from augcli.layouts.masks import MaskWriter
from augcli.layouts.table.codes import Codes, new_codes
from augcli.layouts.table.columns import Columns
from augcli.layouts.table.reader import plain_split_cell
from augcli.layouts.table.sheet import path_cell, text_cell, write_sheet
from augcli.spec import Spec
from augcli.store import join

_STANDARD_PATH = "labels.csv"


def _box_cells(box: Sequence[float]) -> list[str]:
    return [f"{value:.2f}".rstrip("0").rstrip(".") for value in box]


class MirroredTable(MaskWriter):
    """An output's entry is whether `split` moved its source, and the source's rows, each with its table.

    Of rows with a box the entry has only the first. The data has each object's row, class, and box if it moved.
    """

    name = "csv"
    holds = frozenset({"classes", "several classes", "boxes", "masks"})

    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        super().__init__(dataset, spec)
        self._tables: dict[str, Columns] = {path: table.columns for path, table in dataset.native.items()}
        self._renames = dataset.renames
        # The tables pool their codes, since a flip or a mix may bring a class into one that lacks it.
        pooled: dict[str, Codes] = defaultdict(dict)
        for columns in self._tables.values():
            for at, codes in columns.codes.items():
                pooled[columns.header[at]] |= codes
        order = self.classes.names if spec.classes and spec.classes.order else []
        self._codes = {heading: new_codes(codes, self._renames, order) for heading, codes in pooled.items()}

    def place(self, sample: Sample) -> Place:
        if not self._tables[sample.native[0].table].has_class_folders:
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
        plain = [row for row in sample.native if not self._tables[row.table].has_box(row.cells)]
        boxed = [row for row in sample.native if self._tables[row.table].has_box(row.cells)]
        return sample.moved_from is not None, [(row.table, row.cells) for row in plain + boxed[:1]]

    def schema(self) -> dict[str, str]:
        headings = {
            f"column {at} of {path}": heading
            for path, columns in self._tables.items()
            for at, heading in enumerate(columns.header, 1)
        }
        return headings | super().schema()

    def index_paths(self, entries: Iterable[Any]) -> list[str]:
        return [*self._tables, *super().index_paths(())]

    def index_files(self, paths: list[str], outputs: Iterable[Listed]) -> dict[str, bytes]:
        lines: dict[str, list[tuple[list[str], str, str]]] = {path: [] for path in self._tables}
        is_resplit = False
        for output in outputs:
            is_resplit = is_resplit or output.entry[0]
            for path, row in self._rows(output):
                lines[path].append((row, output.split or "train", path_cell(output.source)))
        files = {}
        for path, columns in self._tables.items():
            adds_split = is_resplit and columns.split is None
            header = self._renamed_header(columns) + (["split"] if adds_split else [])
            rows = ([*row, split, source] if adds_split else [*row, source] for row, split, source in lines[path])
            files[path] = write_sheet(path, [[*header, _source_heading(header)], *rows])
        return files | super().index_files(paths, ())

    def _rows(self, output: Listed) -> Iterator[tuple[str, list[str]]]:
        given = [(path, _padded(cells, self._tables[path])) for path, cells in output.entry[1]]
        rows = [
            (path, cells, names) for path, cells in given if (names := self._plain_classes(path, cells)) is not None
        ]
        path, first = next((each for each in reversed(given) if self._tables[each[0]].box), given[0])
        columns = self._tables[path]
        for cells, name, box in output.data or ():
            names = [name] if name else self._renamed(columns.classes_in(cells))
            rows.append((path, _with_box(_padded(cells, columns), columns, box), names))
        # An image with no row left keeps one, with the box and its class blank.
        for table, cells, names in rows or [(path, _with_box(first, columns, ()), [])]:
            _point_at(output, cells, self._tables[table], folder_of(table))
            yield table, self._with_classes(cells, self._tables[table], names)

    def _plain_classes(self, path: str, cells: list[str]) -> list[str] | None:
        """The classes of a row that passes through. None for one with a box, or whose one class is dropped."""
        columns = self._tables[path]
        if columns.has_box(cells):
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


def _with_box(cells: list[str], columns: Columns, box: Sequence[float] | None) -> list[str]:
    """None leaves the box as it was typed, and an empty one blanks it."""
    if box is not None:
        _fill(cells, columns.box, _box_cells(box) or [""] * 4)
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
    if columns.split is not None and plain_split_cell(cells[columns.split]).lower() != output.split.lower():
        cells[columns.split] = output.split
    if not columns.sizes_are_of_boxes:
        _fill(cells, columns.size, output.size)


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
