"""Reads CSVs. A data set's native part is its tables, a sample's is its rows, and an object's is its row."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from augcli.data import NO_CLASS, Class, Classes, Dataset, Layer, Object, Sample
from augcli.data.classes import in_order
from augcli.data.paths import contained, folder_name, folder_of, relative
from augcli.data.splits import held_kind
from augcli.errors import DataError, some
from augcli.layouts.base import Request
from augcli.layouts.inventory import Tree
from augcli.layouts.lists import leaving_out, split_of_file
from augcli.layouts.masks.names import with_mask_names
from augcli.layouts.numbers import parse_number
from augcli.layouts.pairs import pair_layer
from augcli.layouts.table.columns import Columns, find_columns
from augcli.layouts.table.files import Files
from augcli.layouts.table.sheet import Sheet
from augcli.pixels import Size
from augcli.store import join


class Table(NamedTuple):
    sheet: Sheet
    columns: Columns


class Row(NamedTuple):
    table: str
    cells: list[str]
    number: int
    """Its place among the rows of all the tables."""


def read_file(tree: Tree, path: str, request: Request) -> Dataset:
    files = Files(tree, request)
    if not (sheet := files.sheet(path)):
        raise DataError(
            f"No row of {tree.show(path)} names an image in {tree.store.show(request.images or tree.root)} and labels "
            "it. Give their folder with --images. A plain list of names is carried when that folder is IN."
        )
    return read_tables(files, {path: sheet})


def read_tables(files: Files, sheets: dict[str, Sheet]) -> Dataset:
    reader = _Reader(files)
    for path, sheet in sheets.items():
        # A table by itself is written back as it came, whatever its name says.
        reader.add_table(path, sheet, split_of_file(path) if len(sheets) > 1 or files.request.spec.to else "")
    return with_mask_names(files.tree, reader.dataset()).claiming(map(files.tree.location, sheets))


def from_frame(frame: Any, tree: Tree, request: Request) -> Dataset:
    """A pandas DataFrame, read as the CSV that it would be saved as."""

    def text(value: Any, is_missing: bool) -> str:
        if isinstance(value, list | tuple):
            return ",".join(map(str, value))
        return "" if is_missing else str(value)

    values, missing = frame.itertuples(index=False), frame.isna().itertuples(index=False)
    rows = [list(map(text, *pair, strict=False)) for pair in zip(values, missing, strict=True)]
    files = Files(tree, request)
    if not any(files.find("labels.csv", cell) for row in rows for cell in row):
        raise DataError("No cell of the DataFrame names an image. Give their folder as images=...")
    sheet = Sheet("the DataFrame", list(map(str, frame.columns)), rows, range(len(rows)))
    return read_tables(files, {"labels.csv": sheet.without(request.spec.input.drop)})


class _Image(Struct):
    """A source, while its rows are read."""

    path: str
    location: str
    split: str
    rows: list[Row] = []
    classes: dict[str, None] = {}
    boxes: list[tuple[str, Object]] = []
    layers: tuple[Layer, ...] = ()
    pairs: tuple[Layer, ...] = ()
    declared: Size | None = None
    problem: str = ""


class _Reader:
    def __init__(self, files: Files) -> None:
        self._tree, self._request, self._files = files.tree, files.request, files
        self._root = files.request.images or files.tree.root
        self._tables: dict[str, Table] = {}
        self._images: list[_Image] = []
        self._filed: dict[str, dict[tuple[str, ...], _Image]] = defaultdict(dict)
        """A file is a source of its own in each class folder that it goes to."""
        self._split_names: dict[str, str] = {}

    def add_table(self, path: str, sheet: Sheet, split: str) -> None:
        bases, columns = self._files.bases(path), find_columns(sheet, path, self._files)
        first_number = sum(len(table.sheet.rows) for table in self._tables.values())
        self._tables[path] = Table(sheet, columns)
        names = [row[columns.image].strip() for row in sheet.rows]
        # A missing file is taken to belong where the others are, so that its outputs are known as its own.
        finder, found = self._files.finder, self._files.find_all(path, names)
        usual = next((base for base in bases if any(finder.find([base], name) for name in names[:50])), bases[0])
        for number, (line, cells, name) in enumerate(zip(sheet.lines, sheet.rows, names, strict=True), first_number):
            location = found[name] or self._files.in_folder(
                path, name, columns.split_in(cells), *columns.classes_in(cells)
            )
            stand_in = contained(name.replace("\\", "/")).strip("/") or f"line {line}"
            image = self._image(sheet, columns, cells, location or join(usual, stand_in), split)
            image.rows.append(Row(path, cells, number))
            image.classes |= dict.fromkeys(columns.classes_in(cells))
            try:
                if not location:
                    raise ValueError(f"no image, or more than one, is named '{name}'")
                self._add_labels(image, columns, cells, path)
            except ValueError as error:
                image.problem = image.problem or f"{sheet.name}:{line}: {error}"

    def _image(self, sheet: Sheet, columns: Columns, cells: list[str], location: str, split: str) -> _Image:
        path = relative(location, self._root)
        split = columns.split_in(cells) or split
        # Train and TRAIN go by the spelling that came first.
        split = self._split_names.setdefault(split.lower(), split)
        filed, folder = self._filed[path], (split, *columns.classes_in(cells)) if columns.has_class_folders else ()
        if not (image := filed.get(folder)):
            image = filed[folder] = _Image(path, location, split)
            self._images.append(image)
        if other := next((other for other in filed.values() if other.split != split), None):
            other.problem = image.problem = f"{sheet.name} puts it in both '{other.split}' and '{split}'; keep one"
        return image

    def _add_labels(self, image: _Image, columns: Columns, cells: list[str], path: str) -> None:
        if columns.mask is not None and (name := cells[columns.mask].strip()):
            layer = self._layer(name, path)
            if not layer or layer.location == image.location or image.layers not in ((), (layer,)):
                raise ValueError(f"'{name}' is not the one mask of this image; give the masks' folder with --masks")
            image.layers = (layer,)
        if any(cells[at].strip() for at in columns.pairs) or (columns.pairs and not held_kind(image.split)):
            pairs = tuple(self._pair(cells[at].strip(), columns.header[at], path, image) for at in columns.pairs)
            if image.pairs not in ((), pairs):
                raise ValueError("its rows name different pairs; give each pair a copy of the image")
            image.pairs = pairs
        if columns.box.has_box(cells):
            item = Object(NO_CLASS, columns.box.box_in(cells), native=cells)
            image.boxes.append(("".join(columns.classes_in(cells)), item))
            if columns.box.size and not columns.box.sizes_are_of_boxes:
                width, height = (int(parse_number(cells[at])) for at in columns.box.size)
                image.declared = width, height

    def _pair(self, name: str, heading: str, path: str, image: _Image) -> Layer:
        if not (location := self._files.find(path, name)):
            raise ValueError(f"no file, or more than one, is named '{name}', its pair")
        folder, is_beside = (
            folder_of(contained(relative(location, self._root))),
            folder_of(location) == folder_of(image.location),
        )
        return pair_layer(location, folder, folder_name(heading) if is_beside else "")

    def _layer(self, name: str, path: str) -> Layer | None:
        masks, bases = self._request.masks, self._files.bases(path)
        location = self._files.finder.find([masks] if masks else [join(bases[0], "masks"), *bases], name)
        if not (location := location or (None if masks else self._files.find(path, name))):
            return None
        folder = folder_of(contained(relative(location, masks or self._root)))
        return Layer(location, join("masks", folder) if masks else folder)

    def _class_names(self) -> list[str]:
        one_hot = (table.columns for table in self._tables.values() if len(table.columns.classes) > 1)
        found = {name for image in self._images for name in image.classes}
        headed = list(dict.fromkeys(columns.header[at] for columns in one_hot for at in columns.classes))
        return headed + in_order(found - set(headed))

    def dataset(self) -> Dataset:
        names, all_columns = self._class_names(), [table.columns for table in self._tables.values()]
        indexes = {name: index for index, name in enumerate(names)}
        samples = [_sample(image, indexes) for image in self._images]
        sheet, columns = max(self._tables.values(), key=lambda table: len(table.columns.classes))
        has_boxes = any(columns.box.at for columns in all_columns)
        units = {columns.box.in_fractions for columns in all_columns if columns.box.at}
        if len(units) > 1:
            raise DataError(f"{some(list(self._tables))} have boxes in pixels and in fractions. Give them all alike.")
        has_labels = has_boxes or columns.classes or columns.mask is not None or columns.pairs
        if self._request.spec.mixes and not has_labels and len(sheet.header) > 1:
            raise DataError(f"{sheet.name}: mixing needs to know the classes. Name their column in csv.label_column.")
        return Dataset(
            layout="csv",
            store=self._tree.store,
            root=self._root,
            samples=samples,
            classes=Classes.named(names),
            shapes=frozenset({"boxes"}) if has_boxes else frozenset(),
            in_fractions=True in units,
            other_fields=frozenset(name for columns in all_columns for name in columns.others),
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
        pairs=image.pairs,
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
    rows = [sample.native[0] for sample in samples]
    sheets = {row.table: tables[row.table].sheet for row in rows}
    columns = {path: [sheet.named(name, option) or 0 for name in headings] for path, sheet in sheets.items()}
    return [[row.cells[at].strip() for at in columns[row.table]] for row in rows]


def values_under(dataset: Dataset, samples: Sequence[Sample], heading: str, option: str) -> list[set[str]]:
    """For each sample, what any of its rows has in that column."""
    if dataset.layout != "csv":
        raise DataError(f"{option} names a column, so the input must be a CSV. To group by path, use split.group.")
    tables = {row.table for sample in samples for row in sample.native or ()}
    columns = {path: dataset.native[path].sheet.named(heading, option) for path in sorted(tables)}
    return [{row.cells[columns[row.table]].strip() for row in sample.native or ()} - {""} for sample in samples]


def portable(dataset: Dataset, to: str) -> Dataset:
    if to == "csv":
        return dataset
    boxed = {path for path, table in dataset.native.items() if table.columns.box.at}
    if boxed and (bare := [sample for sample in dataset.samples if sample.listed_in[0] not in boxed]):
        samples = [sample for sample in dataset.samples if sample.listed_in[0] in boxed]
        dataset = leaving_out(dataset, bare, "only a table without boxes lists").with_only(samples)
    if others := sorted(dataset.other_fields):
        dataset = dataset.noting(f"Left out the columns that {to} can't hold: {some(others)}.")
    if dataset.has_objects and not dataset.classes.items:  # Other layouts give every object a class.
        samples = [replace(each, objects=[replace(o, class_index=0) for o in each.objects]) for each in dataset.samples]
        return replace(dataset, samples=samples, classes=Classes((Class("object"),)))
    return dataset
