"""Reads CSVs. A data set's native part is its tables, a sample's is its rows, and an object's is its row."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from augcli.data import NO_CLASS, Class, Classes, Dataset, Layer, Object, Sample
from augcli.data.classes import in_order
from augcli.data.paths import contained, folder_of, name_of, relative, stem_of
from augcli.errors import DataError, some
from augcli.layouts.base import Request
from augcli.layouts.inventory import Finder, Tree
from augcli.layouts.numbers import parse_number
from augcli.layouts.splits import held_out_by_name, split_by_folder
from augcli.layouts.table.columns import Columns, find_columns
from augcli.layouts.table.sheet import Sheet, read_sheet
from augcli.pixels import Size
from augcli.store import join

_ROBOFLOW = ("_classes.csv", "_annotations.csv")


class Table(NamedTuple):
    sheet: Sheet
    columns: Columns


class Row(NamedTuple):
    table: str
    cells: list[str]
    number: int
    """Its place among the rows of all the tables."""


def _bases(tree: Tree, path: str, request: Request) -> list[str]:
    beside = tree.location(folder_of(path))
    return [request.images] if request.images else [beside, join(beside, "images"), join(beside, stem_of(path))]


def _sheet(tree: Tree, path: str, request: Request, finder: Finder) -> Sheet | None:
    bases, encoding = _bases(tree, path, request), request.spec.csv.encoding
    return read_sheet(tree.read(path), tree.show(path), encoding, lambda cell: bool(finder.find(bases, cell)))


def find(tree: Tree, request: Request) -> Callable[[], Dataset] | None:
    """The CSVs that make a folder a CSV data set are Roboflow's, or those at its top that name its images."""
    candidates, finder = tree.ending_in("csv", "tsv"), Finder(tree.store)
    if roboflow := [path for path in candidates if name_of(path) in _ROBOFLOW]:
        return lambda: _read(tree, roboflow, request)
    if paths := [path for path in candidates if "/" not in path and _sheet(tree, path, request, finder)]:
        return lambda: read_file(tree, tree.only(paths, "CSVs that name images"), request)
    return None


def read_file(tree: Tree, path: str, request: Request) -> Dataset:
    return _read(tree, [path], request)


def _read(tree: Tree, paths: list[str], request: Request) -> Dataset:
    reader = _Reader(tree, request)
    for path in paths:
        if not (sheet := _sheet(tree, path, request, reader.finder)):
            looked = ", ".join(map(tree.store.show, _bases(tree, path, request)))
            raise DataError(
                f"No cell of {tree.show(path)} names an image in {looked}. Give their folder with --images."
            )
        reader.add_table(path, sheet)
    return reader.dataset()


def from_frame(frame: Any, tree: Tree, request: Request) -> Dataset:
    """A pandas DataFrame, read as the CSV that it would be saved as."""

    def text(value: Any, is_missing: bool) -> str:
        if isinstance(value, list | tuple):
            return ",".join(map(str, value))
        return "" if is_missing else str(value)

    values, missing = frame.itertuples(index=False), frame.isna().itertuples(index=False)
    rows = [list(map(text, *pair)) for pair in zip(values, missing, strict=True)]
    reader = _Reader(tree, request)
    if not any(reader.finder.find(_bases(tree, "labels.csv", request), cell) for row in rows for cell in row):
        raise DataError("No cell of the DataFrame names an image. Give their folder as images=...")
    reader.add_table("labels.csv", Sheet("the DataFrame", list(map(str, frame.columns)), rows, range(len(rows))))
    return reader.dataset()


def plain_split_cell(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().rstrip(".")


class _Image(Struct):
    """A source, while its rows are read."""

    path: str
    location: str
    split: str
    rows: list[Row] = []
    classes: dict[str, None] = {}
    boxes: list[tuple[str, Object]] = []
    layers: tuple[Layer, ...] = ()
    declared: Size | None = None
    problem: str = ""


class _Reader:
    def __init__(self, tree: Tree, request: Request) -> None:
        self._tree, self._request, self.finder = tree, request, Finder(tree.store)
        self._root = request.images or tree.root
        self._tables: dict[str, Table] = {}
        self._images: list[_Image] = []
        self._filed: dict[str, dict[tuple[str, ...], _Image]] = defaultdict(dict)
        """A file is a source of its own in each class folder that it goes to."""
        self._split_names: dict[str, str] = {}

    def add_table(self, path: str, sheet: Sheet) -> None:
        bases = _bases(self._tree, path, self._request)
        columns = find_columns(sheet, self._request, lambda cell: self.finder.find(bases, cell))
        first_number = sum(len(table.sheet.rows) for table in self._tables.values())
        self._tables[path] = Table(sheet, columns)
        names = [row[columns.image].strip() for row in sheet.rows]
        # A missing file is taken to belong where the others are, so that its outputs are known as its own.
        usual = next((base for base in bases if any(self.finder.find([base], name) for name in names[:50])), bases[0])
        for number, (line, cells, name) in enumerate(zip(sheet.lines, sheet.rows, names, strict=True), first_number):
            location = self.finder.find(bases, name)
            stand_in = contained(name.replace("\\", "/")) or f"line {line}"
            image = self._image(sheet, columns, cells, location or join(usual, stand_in))
            image.rows.append(Row(path, cells, number))
            image.classes |= dict.fromkeys(columns.classes_in(cells))
            try:
                if not location:
                    raise ValueError(f"no image, or more than one, is named '{name}'")
                self._add_labels(image, columns, cells, bases)
            except ValueError as error:
                image.problem = image.problem or f"{sheet.name}:{line}: {error}"

    def _image(self, sheet: Sheet, columns: Columns, cells: list[str], location: str) -> _Image:
        path = relative(location, self._root)
        split = "" if columns.split is None else plain_split_cell(cells[columns.split])
        split = self._split_names.setdefault(
            split.lower(), split
        )  # Train and TRAIN go by the spelling that came first.
        filed, folder = self._filed[path], (split, *columns.classes_in(cells)) if columns.has_class_folders else ()
        if not (image := filed.get(folder)):
            image = filed[folder] = _Image(path, location, split)
            self._images.append(image)
        if other := next((other for other in filed.values() if other.split != split), None):
            other.problem = image.problem = f"{sheet.name} puts it in both '{other.split}' and '{split}'; keep one"
        return image

    def _add_labels(self, image: _Image, columns: Columns, cells: list[str], bases: list[str]) -> None:
        if columns.mask is not None and (name := cells[columns.mask].strip()):
            layer = self._layer(name, bases)
            if not layer or layer.location == image.location or image.layers not in ((), (layer,)):
                raise ValueError(f"'{name}' is not the one mask of this image; give the masks' folder with --masks")
            image.layers = (layer,)
        if columns.has_box(cells):
            item = Object(NO_CLASS, columns.box_in(cells), native=cells)
            image.boxes.append(("".join(columns.classes_in(cells)), item))
            if columns.size and not columns.sizes_are_of_boxes:
                width, height = (int(parse_number(cells[at])) for at in columns.size)
                image.declared = width, height

    def _layer(self, name: str, bases: list[str]) -> Layer | None:
        masks = self._request.masks
        if not (location := self.finder.find([masks] if masks else [join(bases[0], "masks"), *bases], name)):
            return None
        folder = folder_of(contained(relative(location, masks or self._root)))
        return Layer(location, join("masks", folder) if masks else folder)

    def _class_names(self) -> list[str]:
        first = next(iter(self._tables.values())).columns
        found = {name for image in self._images for name in image.classes}
        headed = [first.header[at] for at in first.classes] if len(first.classes) > 1 else []
        return headed + in_order(found - set(headed))

    def dataset(self) -> Dataset:
        names, all_columns = self._class_names(), [table.columns for table in self._tables.values()]
        indexes = {name: index for index, name in enumerate(names)}
        samples = [_sample(image, indexes) for image in self._images]
        if any(columns.split is not None for columns in all_columns):
            samples = held_out_by_name(samples)
        else:
            samples = split_by_folder(samples, self._tree.store, self._root)
        sheet, columns = next(iter(self._tables.values()))
        has_boxes = any(columns.box for columns in all_columns)
        has_labels = has_boxes or columns.classes or columns.mask is not None
        if self._request.spec.mixes and not has_labels and len(sheet.header) > 1:
            raise DataError(f"{sheet.name}: mixing needs to know the classes. Name their column in csv.label_column.")
        return Dataset(
            layout="csv",
            store=self._tree.store,
            root=self._root,
            samples=samples,
            classes=Classes.named(names),
            shapes=frozenset({"boxes"}) if has_boxes else frozenset(),
            native=self._tables,
        )


def _sample(image: _Image, indexes: dict[str, int]) -> Sample:
    for name, item in image.boxes:
        item.class_index = indexes.get(name, NO_CLASS)
    return Sample(
        image.path,
        image.location,
        folder_of(contained(image.path)),
        image.split,
        classes=tuple(image.classes),
        objects=[item for _, item in image.boxes],
        layers=image.layers,
        declared=image.declared,
        problem=image.problem,
        listed_in=(image.rows[0].table,),
        native=image.rows,
    )


def cells_of(dataset: Dataset, samples: Sequence[Sample], headings: Sequence[str], option: str) -> list[list[str]]:
    """For each sample, the cells of its first row under these headings."""
    if dataset.layout != "csv":
        raise DataError(f"{option} names a column, so the input must be a CSV or a DataFrame.")
    tables: dict[str, Table] = dataset.native
    columns = {path: [table.sheet.named(name, option) or 0 for name in headings] for path, table in tables.items()}
    return [[row.cells[at].strip() for at in columns[row.table]] for row in (sample.native[0] for sample in samples)]


def portable(dataset: Dataset, to: str) -> Dataset:
    if to == "csv":
        return dataset
    if others := sorted({name for table in dataset.native.values() for name in table.columns.others}):
        dataset = dataset.noting(f"Left out the columns that {to} can't hold: {some(others)}.")
    if dataset.has_objects and not dataset.classes.items:  # Other layouts give every object a class.
        samples = [replace(each, objects=[replace(o, class_index=0) for o in each.objects]) for each in dataset.samples]
        return replace(dataset, samples=samples, classes=Classes((Class("object"),)))
    return dataset
