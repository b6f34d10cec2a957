"""Reads metadata.jsonl files. A sample's native part is its lines, and an object's its value in each list."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from augcli.data import NO_CLASS, Classes, Dataset, Layer, Object, Sample
from augcli.data.classes import in_order
from augcli.data.paths import contained, folder_of, name_of, relative
from augcli.errors import DataError, some
from augcli.layouts.base import Request
from augcli.layouts.inventory import Tree
from augcli.layouts.lookup import Finder
from augcli.layouts.masks.names import with_mask_names
from augcli.layouts.places import BoxFormat, are_fractions, as_box, box_format, places_in, unmoved
from augcli.layouts.shapes import box_around
from augcli.layouts.splits import split_in_fields
from augcli.layouts.words import MASK_WORD
from augcli.spec import Spec
from augcli.store import join

FILE = "metadata.jsonl"
CLASS_KEYS = ("categories", "category", "labels", "label", "category_id")
_MASK_KEY = re.compile(rf"(?:{MASK_WORD})_file_name", re.IGNORECASE)
_ENOUGH_BOXES = 10

Fields = dict[str, Any]


class Line(NamedTuple):
    file: str
    number: int
    fields: Fields

    @property
    def objects(self) -> dict[str, list[Any]]:
        """As a list for each field, though a file may have an entry for each object."""
        given = self.fields.get("objects") or {}
        return {key: [each[key] for each in given] for key in given[0]} if isinstance(given, list) else given

    @property
    def mask_key(self) -> str | None:
        return next(filter(_MASK_KEY.fullmatch, self.fields), None)


def read(tree: Tree, request: Request) -> Dataset | None:
    paths = [path for path in tree.ending_in("jsonl") if name_of(path).lower() == FILE]
    return _read(tree, paths, request.spec) if paths else None


def read_file(tree: Tree, path: str, request: Request) -> Dataset | None:
    return _read(tree, [path], request.spec) if b'"file_name"' in tree.start(path) else None


def _lines(tree: Tree, path: str, spec: Spec) -> Iterator[Line]:
    for number, text in enumerate(tree.read(path).splitlines(), 1):
        if not text.removeprefix(b"\xef\xbb\xbf").strip():
            continue
        try:
            line = Line(path, number, _without(json.loads(text), spec.input.drop))
            lists = line.objects
            if not isinstance(line.fields["file_name"], str) or len({len(each) for each in lists.values()}) > 1:
                raise ValueError
            if not all(isinstance(each, list) for each in lists.values()):
                raise ValueError
        except ValueError, KeyError, TypeError, AttributeError, RecursionError:
            raise DataError(
                f"{tree.show(path)}:{number}: each line must be a JSON object in UTF-8 with a file_name, as in "
                '{"file_name": "a.jpg", "objects": {"bbox": [[8, 8, 20, 10]], "label": [0]}}'
            ) from None
        _refuse_places(line, tree.show(path), spec.input.keep)
        yield line


def _without(fields: Fields, drop: tuple[str, ...]) -> Fields:
    kept = {key: value for key, value in fields.items() if key not in drop}
    if drop and isinstance(kept.get("objects"), dict | list):
        kept["objects"] = {key: value for key, value in Line("", 0, kept).objects.items() if key not in drop}
    return kept


def _refuse_places(line: Line, shown: str, keep: tuple[str, ...]) -> None:
    first = {key: values[0] for key, values in line.objects.items() if values}
    places = places_in(line.fields, ("objects", *keep)) + places_in(first, ("bbox", *keep))
    places += [key for key in line.fields if key.endswith("_file_name") and key not in (line.mask_key, *keep)]
    if places:
        raise unmoved(shown, places)


def _format_of(lines: list[Line], spec: Spec, shown: str) -> tuple[BoxFormat, bool]:
    """Hugging Face's guide has COCO's boxes, but nothing holds people to that."""
    given = (box for line in lines for box in line.objects.get("bbox", ()) if isinstance(box, list) and len(box) == 4)
    boxes = list({tuple(box) for box in given if all(isinstance(value, int | float) for value in box)})
    if are_fractions(boxes):
        return box_format(boxes, ["cxcywh", "xywh", "xyxy"], spec, shown), True
    return box_format(boxes, ["xywh", "xyxy"] if len(boxes) >= _ENOUGH_BOXES else ["xywh"], spec, shown), False


def _read(tree: Tree, paths: list[str], spec: Spec) -> Dataset:
    lines, finder = [line for path in paths for line in _lines(tree, path, spec)], Finder(tree.store)
    format, in_fractions = _format_of(lines, spec, tree.show(paths[0]))
    by_location: dict[str, list[Line]] = {}
    for line in lines:
        home, name = tree.location(folder_of(line.file)), line.fields["file_name"]
        location = finder.find([home], name) or join(home, contained(name.replace("\\", "/")).strip("/") or "unnamed")
        by_location.setdefault(location, []).append(line)
    has_objects = any("bbox" in line.objects for line in lines)
    names = in_order({name for line in lines for name in _class_names(line, has_objects)})
    reader = _Samples(tree, finder, format, {name: index for index, name in enumerate(names)}, has_objects)
    dataset = Dataset(
        layout="huggingface",
        store=tree.store,
        root=tree.root,
        samples=[reader.sample(location, own) for location, own in by_location.items()],
        classes=Classes.named(names),
        shapes=frozenset({"boxes"}) if has_objects else frozenset(),
        in_fractions=in_fractions,
        claimed=frozenset(map(tree.location, paths)),
        native=format,
    )
    return with_mask_names(tree, dataset)


def class_key(fields: Fields) -> str | None:
    return next((key for key in CLASS_KEYS if key in fields), None)


def _class_names(line: Line, has_objects: bool) -> list[str]:
    """Of each object, or else of the whole image. A number to predict is no class."""
    fields = line.objects if has_objects else line.fields
    value = (
        fields[key] if (key := class_key(fields)) else ["object"] * len(fields.get("bbox", ()) if has_objects else ())
    )
    values = value if isinstance(value, list) else [value]
    return [str(each) for each in values if has_objects or isinstance(each, str | int)]


class _Samples(NamedTuple):
    tree: Tree
    finder: Finder
    format: BoxFormat
    indexes: dict[str, int]
    has_objects: bool

    def sample(self, location: str, lines: list[Line]) -> Sample:
        path, first = relative(location, self.tree.root), lines[0]
        names = tuple(dict.fromkeys(name for line in lines for name in _class_names(line, self.has_objects)))
        sample = Sample(
            path, location, folder_of(contained(path)), classes=names, listed_in=(first.file,), native=lines
        )
        sample = replace(sample, split=split_in_fields(first.fields))
        try:
            if self.has_objects and len(lines) > 1:
                raise ValueError("it has several lines; put its objects in one")
            return replace(sample, objects=self._objects(first), layers=self._layers(first))
        except (ValueError, TypeError, OverflowError) as error:
            reason = (
                str(error) if isinstance(error, ValueError) and "unpack" not in str(error) else "a box is malformed"
            )
            return replace(sample, problem=f"{first.file}:{first.number}: {reason}")

    def _objects(self, line: Line) -> list[Object]:
        lists, objects = line.objects, []
        for at, (box, name) in enumerate(zip(lists.get("bbox", ()), _class_names(line, True), strict=False)):
            place = box_around(as_box(list(map(float, box)), self.format))
            objects.append(
                Object(self.indexes.get(name, NO_CLASS), place, native={key: lists[key][at] for key in lists})
            )
        return objects

    def _layers(self, line: Line) -> tuple[Layer, ...]:
        if not line.mask_key or not (name := line.fields[line.mask_key]):
            return ()
        if not (location := self.finder.find([self.tree.location(folder_of(line.file))], str(name))):
            raise ValueError(f"no mask is named '{name}'")
        return (Layer(location, folder_of(contained(relative(location, self.tree.root)))),)


def portable(dataset: Dataset, to: str) -> Dataset:
    lines = [line for sample in dataset.samples for line in sample.native]
    fields = {key for line in lines for key in (*line.fields, *line.objects) if key != line.mask_key}
    lost = sorted(fields - {"file_name", "objects", "bbox", "area", "id", *CLASS_KEYS})
    return (
        dataset.noting(f"Left out the fields that {to} can't hold: {some(lost)}.")
        if lost and to != "huggingface"
        else dataset
    )
