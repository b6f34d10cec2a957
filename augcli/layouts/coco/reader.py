"""Reads COCO files. A sample's native part is its entry in each file that lists it."""

import json
import posixpath
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from augcli.data import Class, Classes, Dataset, Object, Sample
from augcli.data.classes import mirror_order
from augcli.data.dataset import shapes_of
from augcli.data.paths import contained, folder_of, name_of, relative, stem_of
from augcli.data.splits import held_kind, kind_of, split_within
from augcli.errors import DataError, ImageError, counted
from augcli.layouts.base import Request
from augcli.layouts.coco.annotations import UNCARRIED, Annotation, Head, read_object, without_ids
from augcli.layouts.inventory import Finder, Tree
from augcli.layouts.splits import held_out_by_name
from augcli.pixels import Size
from augcli.store import join

_STALE_IMAGE_KEYS = ("coco_url", "flickr_url", "url", "path")
_USUAL_NAME = re.compile(r"(instances|person_keypoints)_|_annotations\.coco")
_decode_head = msgspec.json.Decoder(Head).decode


class CocoFile(NamedTuple):
    rest: dict[str, Any]
    """All but the images and the annotations."""
    split: str
    base: str
    """The folder that its file names are relative to."""
    kind: str
    """instances, person_keypoints or captions."""

    @property
    def categories(self) -> list[dict[str, Any]]:
        return self.rest.get("categories") or []


def plain_id(value: Any) -> str:
    """7, 7.0 and "7" are one id."""
    return str(value).removesuffix(".0")


def find(tree: Tree, request: Request) -> Callable[[], Dataset] | None:
    beside = set(tree.beside_images("json"))
    paths = [path for path in tree.ending_in("json") if path not in beside and path.count("/") < 4]
    paths = [path for path in paths if _USUAL_NAME.match(name_of(path)) or _lists_images(tree.read(path))]
    return (lambda: _Reader(tree, request).read(paths)) if paths else None


def _lists_images(data: bytes) -> bool:
    data = data.replace(b"\0", b"")
    return bool(re.search(rb'"file_name"\s*:', data)) and b'"images"' in data


def read_file(tree: Tree, name: str, request: Request) -> Dataset:
    """One JSON as IN. If it lies in annotations/, the data set is the folder above."""
    if name_of(tree.root).lower() == "annotations":
        tree, name = Tree(tree.store, folder_of(tree.root), tree.skip), join(name_of(tree.root), name)
    return _Reader(tree, request).read([name])


def _sections(data: bytes) -> dict[str, Raw]:
    try:
        return msgspec.json.decode(data, type=dict[str, Raw])
    except msgspec.DecodeError:  # Python's own reader also takes a byte-order mark, UTF-16 and NaN.
        return msgspec.json.decode(msgspec.json.encode(json.loads(data)), type=dict[str, Raw])


class _Image(Struct):
    """A source, while the files that list it are read."""

    path: str
    split: str
    declared: Size | None = None
    problem: str = ""
    entries: dict[str, dict[str, Any]] = {}
    objects: list[Object] = []
    captions: list[tuple[str, dict[str, Any]]] = []


class _Reader:
    def __init__(self, tree: Tree, request: Request) -> None:
        self._tree, self._request, self._finder = tree, request, Finder(tree.store)
        self._files: dict[str, CocoFile] = {}
        self._images: dict[str, _Image] = {}
        self._classes: list[Class] = []
        self._indexes: dict[str, int] = {}
        self._notes: list[str] = []

    def read(self, paths: list[str]) -> Dataset:
        for path in paths:
            try:
                self._add_file(path, _sections(self._tree.read(path)))
            except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
                raise DataError(f"{self._tree.show(path)} is not valid JSON: {error}.") from None
            except (KeyError, TypeError, AttributeError, ValueError):
                raise DataError(
                    f"{self._tree.show(path)} is not COCO: it needs images with id and file_name, annotations with "
                    "image_id, and categories with id and name. For images alone, give their folder as IN."
                ) from None
        samples = held_out_by_name([self._sample(location, image) for location, image in self._images.items()])
        return Dataset(
            layout="coco",
            store=self._tree.store,
            root=self._tree.root,
            samples=samples,
            classes=Classes(tuple(self._classes)),
            shapes=shapes_of(samples),
            notes=tuple(self._notes),
            native=self._files,
        )

    def _sample(self, location: str, image: _Image) -> Sample:
        return Sample(
            image.path,
            location,
            folder_of(image.path),
            image.split,
            classes=tuple(dict.fromkeys(self._classes[item.class_index].name for item in image.objects)),
            objects=image.objects,
            declared=image.declared,
            problem=image.problem,
            listed_in=tuple(image.entries),
            carried=image.captions,
            native=image.entries,
        )

    def _add_file(self, path: str, sections: dict[str, Raw]) -> None:
        entries = msgspec.json.decode(sections.pop("images"))
        texts = msgspec.json.decode(sections.pop("annotations", b"null"), type=list[Raw] | None) or []
        split = split_within(stem_of(path)) or next((part for part in path.split("/")[:-1] if kind_of(part)), "")
        home = self._home(path, split, [entry["file_name"] for entry in entries[:: max(len(entries) // 50, 1)]])
        base = relative(home, self._tree.root) if f"{home}/".startswith(self._tree.root + "/") else "images"
        kind = next((kind for kind in ("person_keypoints", "captions") if name_of(path).startswith(kind)), "instances")
        rest = {key: msgspec.json.decode(value) for key, value in sections.items()}
        self._files[path] = file = CocoFile(rest, split, base, kind)
        indexes = {plain_id(category["id"]): self._add_class(category) for category in file.categories}
        images = {plain_id(entry["id"]): self._add_image(path, entry, home) for entry in entries}
        if len(images) < len(entries):
            raise DataError(f"{self._tree.show(path)} gives two images the same id. Make the ids unique.")
        strays = 0
        for text in texts:
            head = _decode_head(text)
            if image := images.get(plain_id(head.image_id)):
                self._add_annotation(image, head, Annotation(path, text), indexes)
            else:
                strays += 1
        if strays:
            self._notes.append(f"{path} has {counted(strays, 'annotation')} of images that it does not list.")

    def _add_class(self, category: dict[str, Any]) -> int:
        """Files may number their categories differently, so the name is the class."""
        name, number = str(category["name"]), plain_id(category["id"])
        index = self._indexes.setdefault(name, len(self._classes))
        if index == len(self._classes):
            self._classes.append(Class(name, int(number) if number.isdecimal() else None))
        if keypoints := tuple(map(str, category.get("keypoints") or ())):
            self._classes[index] = replace(self._classes[index], keypoints=keypoints, mirror=mirror_order(keypoints))
        return index

    def _add_annotation(self, image: _Image, head: Head, native: Annotation, indexes: dict[str, int]) -> None:
        for key in UNCARRIED:
            if getattr(head, key) is not None:
                shown = self._tree.show(native.file)
                raise DataError(f"{shown} has {key}, which augcli can't move. Give another JSON file as IN.")
        try:
            if not (head.bbox or head.keypoints or head.has_outline):
                image.captions.append((native.file, without_ids(msgspec.json.decode(native.text))))
                return
            if head.category_id is None:
                raise ValueError
            if (number := plain_id(head.category_id)) not in indexes:
                indexes[number] = self._add_class({"id": number, "name": number})
            image.objects.append(read_object(head, indexes[number], native))
        except (ValueError, TypeError, IndexError, OverflowError, ImageError):
            image.problem = f"{native.file}: annotation {head.id} has a malformed box, polygon, keypoints or class"

    def _home(self, path: str, split: str, names: list[str]) -> str:
        """The folder that a file's image names are relative to."""
        beside = self._tree.location(folder_of(path))
        tops = [self._request.images] if self._request.images else [beside, folder_of(beside), self._tree.root]
        own = split or stem_of(path).removeprefix("instances_")
        inner = (own, join("images", split), join(split, "images"), stem_of(path), "", "images", "data", "JPEGImages")
        places = list(dict.fromkeys(join(top, folder) for top in tops for folder in (split, *inner)))
        counts = [sum(bool(self._finder.find([place], name)) for name in names) for place in places]
        if names and not any(counts):
            raise DataError(
                f"Can't find the images of {self._tree.show(path)}, such as {names[0]}. "
                "Give their folder with --images."
            )
        return places[counts.index(max(counts))]

    def _add_image(self, path: str, entry: dict[str, Any], home: str) -> _Image:
        file, name = self._files[path], entry["file_name"].replace("\\", "/")
        location = self._finder.find([home], name) or posixpath.normpath(posixpath.join(home, name))
        if not (image := self._images.get(location)):
            image = self._images[location] = _Image(join(file.base, contained(relative(location, home))), file.split)
            try:
                declared = int(entry.get("width") or 0), int(entry.get("height") or 0)
                image.declared = declared if all(declared) else None
            except (ValueError, OverflowError):
                image.problem = f"{path}: its width and height are not whole numbers; correct them"
        elif held_kind(file.split) or not image.split:
            image.split = file.split
        image.entries[path] = {key: entry[key] for key in entry if key not in _STALE_IMAGE_KEYS}
        return image


def portable(dataset: Dataset, to: str) -> Dataset:
    """An object that several files list, as COCO's instances and keypoints do, becomes one."""
    groups = {path: file.kind if to == "coco" else "" for path, file in dataset.native.items()}
    samples = [_without_repeats(each, groups) if len(each.listed_in) > 1 else each for each in dataset.samples]
    captions = sum(len(sample.carried) for sample in samples)
    if captions and to != "coco":
        lost = counted(captions, "caption or other annotation", "captions or other annotations")
        dataset = dataset.noting(f"Left out {lost} with no place in the picture, which {to} can't hold.")
    return replace(dataset, samples=samples)


def _without_repeats(sample: Sample, groups: dict[str, str]) -> Sample:
    objects: list[Object] = []
    places: dict[Any, int] = {}
    for item in sample.objects:
        at = places.setdefault((groups[item.native.file], item.class_index, item.box), len(objects))
        if at == len(objects) or objects[at].native.file == item.native.file:
            objects.append(item)
        else:
            first = objects[at]
            objects[at] = replace(
                first, keypoints=first.keypoints or item.keypoints, packed=first.packed or item.packed
            )
    return replace(sample, objects=objects)
