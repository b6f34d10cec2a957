"""CSVs: a row per image, or per box, with every other cell passed through as text."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from augcli.datasets.box_rows import BoxRows, has_box, numbers_in, read_box, sizes_are_of_boxes
from augcli.datasets.columns import Columns, find_columns
from augcli.datasets.model import Annotation, Dataset, Entry, Request, Sample, in_order
from augcli.datasets.paths import contained, folder_name, folder_of, name_of, relative, stem_of
from augcli.datasets.sheet import Sheet, path_cell, read_sheet, write_sheet
from augcli.datasets.splits import hold_out_by_name, mark_folder_splits
from augcli.datasets.tree import Finder, Tree
from augcli.engine.ops import Object
from augcli.errors import DataError
from augcli.store import join

_ROBOFLOW = ("_classes.csv", "_annotations.csv")


class Table(NamedTuple):
    path: str
    sheet: Sheet
    columns: Columns
    sizes_are_of_boxes: bool
    """Its width and height columns measure each box, and not the image."""


def _bases(tree: Tree, path: str, request: Request) -> list[str]:
    beside = tree.location(folder_of(path))
    return [request.images] if request.images else [beside, join(beside, "images"), join(beside, stem_of(path))]


def _sheet(tree: Tree, path: str, request: Request, finder: Finder) -> Sheet | None:
    bases = _bases(tree, path, request)
    return read_sheet(
        tree.read(path), tree.show(path), request.spec.csv.encoding, lambda cell: bool(finder.find(bases, cell))
    )


def find_tables(tree: Tree, request: Request) -> list[str]:
    """The CSVs that make a folder a CSV data set: Roboflow's, or those at its top that name its images."""
    candidates = tree.ending_in("csv", "tsv")
    if roboflow := [path for path in candidates if name_of(path) in _ROBOFLOW]:
        return roboflow
    finder = Finder(tree.store)
    return [path for path in candidates if "/" not in path and _sheet(tree, path, request, finder)]


def read(tree: Tree, paths: list[str], request: Request) -> "TableDataset":
    if any(name_of(path) not in _ROBOFLOW for path in paths):
        tree.only(paths, "CSVs that name images")
    finder = Finder(tree.store)
    sheets = {}
    for path in paths:
        if not (sheet := _sheet(tree, path, request, finder)):
            looked = ", ".join(map(tree.store.show, _bases(tree, path, request)))
            raise DataError(
                f"No cell of {tree.show(path)} names an image in {looked}. Give their folder with --images."
            )
        sheets[path] = sheet
    return TableDataset(tree, sheets, request, finder)


class TableDataset(Dataset):
    layout = "csv"

    def __init__(self, tree: Tree, sheets: dict[str, Sheet], request: Request, finder: Finder) -> None:
        super().__init__(tree.store, request.images or tree.root, [])
        self.tables: list[Table] = []
        self.rows: list[list[tuple[Table, list[str]]]] = []
        """For each sample, the rows that name it."""
        self._tree, self._request, self._finder = tree, request, finder
        self._places: dict[str, dict[str, Sample]] = defaultdict(dict)
        self._split_names: dict[str, str] = {}
        for path, sheet in sheets.items():
            self._add_table(path, sheet)
        self._settle_splits()
        columns = self.tables[0].columns
        self.class_names = in_order(self.class_counts())
        if len(columns.classes) > 1:
            self.class_names = [self.tables[0].sheet.header[at] for at in columns.classes]
        if self.has_objects:
            self.format = BoxRows({name: [name] for name in self.class_names})
        elif request.spec.mixes and not columns.classes and columns.mask is None and len(sheet.header) > 1:
            raise DataError(f"{sheet.name}: mixing needs to know the classes. Name their column in csv.label_column.")

    @property
    def has_objects(self) -> bool:
        return any(table.columns.box for table in self.tables)

    def _add_table(self, path: str, sheet: Sheet) -> None:
        bases = _bases(self._tree, path, self._request)
        columns = find_columns(sheet, self._request, lambda cell: self._finder.find(bases, cell))
        table = Table(path, sheet, columns, sizes_are_of_boxes(sheet, columns))
        self.tables.append(table)
        cells = [row[table.columns.image].strip() for row in sheet.rows]
        locations = [self._finder.find(bases, cell) for cell in cells]
        # A missing file is taken to belong where the others are, so that its outputs are known as its own.
        usual = next((base for base in bases if any(self._finder.find([base], cell) for cell in cells[:50])), bases[0])
        for line, row, cell, location in zip(sheet.lines, sheet.rows, cells, locations, strict=True):
            problem = "" if location else f"{sheet.name}:{line}: no image, or more than one, is named '{cell}'"
            sample = self._sample(
                table, row, location or join(usual, contained(cell.replace("\\", "/")) or f"line {line}")
            )
            self.rows[sample.number].append((table, row))
            sample.classes = tuple(dict.fromkeys(sample.classes + table.columns.classes_in(sheet, row)))
            try:
                self._annotate(sample, table, row, bases)
            except ValueError as error:
                problem = problem or f"{sheet.name}:{line}: {error}"
            sample.problem = sample.problem or problem

    def _sample(self, table: Table, row: list[str], location: str) -> Sample:
        columns = table.columns
        path = relative(location, self.root)
        split = "" if columns.split is None else self._split_named(row[columns.split])
        folder = folder_of(contained(path))
        if columns.has_class_folders:
            folder = join(folder_name(split), folder_name(columns.class_in(table.sheet, row)))
        places = self._places[path]
        if not (sample := places.get(folder)):
            sample = places[folder] = Sample(
                path, location, folder, split, number=len(self.samples), listed_in=table.path
            )
            self.samples.append(sample)
            self.rows.append([])
        if other := next((other for other in places.values() if other.split != split), None):
            other.problem = sample.problem = (
                f"{table.sheet.name} puts it in both '{other.split}' and '{split}'; keep one"
            )
        return sample

    def _split_named(self, cell: str) -> str:
        """Train, TRAIN and train are one split, under the spelling that came first."""
        name = unicodedata.normalize("NFKC", cell).strip().rstrip(".")
        return self._split_names.setdefault(name.lower(), name)

    def _annotate(self, sample: Sample, table: Table, row: list[str], bases: list[str]) -> None:
        columns = table.columns
        if not columns.box and columns.mask is None:
            return
        labels = sample.annotation = sample.annotation or Annotation([])
        if columns.mask is not None and (cell := row[columns.mask].strip()):
            masks = self._request.masks
            mask = self._finder.find([masks] if masks else [join(bases[0], "masks"), *bases], cell)
            if not mask or mask == sample.location or labels.masks not in ((), (mask,)):
                raise ValueError(f"'{cell}' is not the one mask of this image; give the masks' folder with --masks")
            folder = folder_of(
                join("masks", contained(relative(mask, masks))) if masks else contained(relative(mask, self.root))
            )
            labels.masks, labels.files = (mask,), ((folder, "_mask.png" if folder == sample.folder else ".png"),)
        if has_box(row, columns):
            category = columns.class_in(table.sheet, row)
            labels.objects = [*labels.objects, Object(category, read_box(row, columns), extra=row)]
            if columns.size and not table.sizes_are_of_boxes:
                width, height = numbers_in(row, columns.size)
                labels.declared = int(width), int(height)

    def _settle_splits(self) -> None:
        if any(table.columns.split is not None for table in self.tables):
            hold_out_by_name(self.samples)
            return
        mark_folder_splits(self.samples, self.store, self.root)
        for sample in self.samples:
            if sample.split and self.rows[sample.number][0][0].columns.has_class_folders:
                sample.folder = join(sample.split, sample.folder)

    def index_paths(self) -> list[str]:
        return [table.path for table in self.tables]

    def index_files(self, entries: Iterable[Entry]) -> dict[str, bytes]:
        lines = {table.path: [self._header(table)] for table in self.tables}
        for sample, record in entries:
            if record.copy is not None and self._request.spec.mixes and not sample.annotation and self.class_names:
                continue  # Its row would give a blend one source's label. The file of weights lists it.
            for table, row in self._rows_for(sample, record.data, record.size):
                columns, here = table.columns, folder_of(table.path)
                row[columns.image] = path_cell(relative(record.path, here) if here else record.path)
                if columns.mask is not None:
                    row[columns.mask] = "".join(path_cell(relative(path, here)) for path in record.labels)
                if self._request.spec.split and columns.split is None:
                    row.append(sample.split)
                elif columns.split is not None and self._split_named(row[columns.split]) != sample.split:
                    row[columns.split] = sample.split
                lines[table.path].append([*row, path_cell(sample.path)])
        return {path: write_sheet(path, rows) for path, rows in lines.items()}

    def _header(self, table: Table) -> list[str]:
        header = table.sheet.header + ["split"] * bool(self._request.spec.split and table.columns.split is None)
        source = "source"
        while source in map(str.lower, header):
            source = "augcli_" + source
        return [*header, source]

    def _rows_for(self, sample: Sample, data: msgspec.Raw, size: tuple[int, int]) -> Iterator[tuple[Table, list[str]]]:
        table, first = self.rows[sample.number][0]
        columns = table.columns
        boxed = msgspec.json.decode(data) if columns.box else []
        rows = [(table, list(row)) for table, row in self.rows[sample.number] if not has_box(row, table.columns)]
        # An image with no row left keeps one, with the box and its class blank.
        for row, category, box in boxed if boxed or rows else [(list(first), "", ())]:
            if box is not None:
                cells = [f"{value:.2f}".rstrip("0").rstrip(".") for value in box] or [""] * 4
                _fill(row, columns.box, cells)
                if table.sizes_are_of_boxes:
                    _fill(row, columns.size, (round(box[2] - box[0]), round(box[3] - box[1])) if box else ("", ""))
            if len(columns.classes) == 1 and columns.class_in(table.sheet, row) != category:
                row[columns.classes[0]] = category
            rows.append((table, row))
        for table, row in rows:
            if not table.sizes_are_of_boxes:
                _fill(row, table.columns.size, size)
            yield table, row


def _fill(row: list[str], columns: tuple[int, ...], values: Iterable[object]) -> None:
    for at, value in zip(columns, values, strict=False):
        row[at] = str(value)


def from_frame(frame: Any, tree: Tree, request: Request) -> TableDataset:
    """A pandas DataFrame, read as the CSV that it would be saved as."""

    def text(value: Any, is_missing: bool) -> str:
        return "" if is_missing else ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)

    values, missing = frame.itertuples(index=False), frame.isna().itertuples(index=False)
    rows = [list(map(text, *pair)) for pair in zip(values, missing, strict=True)]
    sheet = Sheet("the DataFrame", [str(name) for name in frame.columns], rows, range(len(rows)))
    finder = Finder(tree.store)
    if not any(finder.find(_bases(tree, "labels.csv", request), cell) for row in rows for cell in row):
        raise DataError("No cell of the DataFrame names an image. Give their folder as images=...")
    return TableDataset(tree, {"labels.csv": sheet}, request, finder)
