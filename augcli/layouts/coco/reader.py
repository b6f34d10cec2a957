"""Reads COCO files. A sample's native part is its entry in each file that lists it."""

import json
import posixpath
import re
from collections import Counter
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from augcli.data import NO_CLASS, Class, Classes, Dataset, Object, Sample
from augcli.data.classes import mirror_order
from augcli.data.dataset import shapes_of
from augcli.data.paths import contained, folder_of, name_of, relative, stem_of
from augcli.data.splits import held_kind
from augcli.errors import DataError, ImageError, counted, some
from augcli.layouts.base import Request
from augcli.layouts.coco.annotations import Annotation, Head, SecondBox, decode, is_second_box, read_object, without_ids
from augcli.layouts.inventory import Tree
from augcli.layouts.lists import split_of_file
from augcli.layouts.lookup import Finder, Lookup
from augcli.layouts.places import as_box, places_in, unmoved
from augcli.layouts.shapes import turned_box
from augcli.layouts.splits import split_in_fields
from augcli.pixels import Size
from augcli.store import join

_STALE_IMAGE_KEYS = ("coco_url", "flickr_url", "url", "path")
_USUAL_NAME = re.compile(r"(instances|person_keypoints)_|_annotations\.coco")
_PANOPTIC_KEYS = {"segments_info", "dp_masks"}
_MOST_IN_A_FOLDER = 200  # More are a file for each image.
_USUAL_IMAGE_KEYS = frozenset({"id", "file_name", "width", "height", "license", "date_captured", *_STALE_IMAGE_KEYS})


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


def read(tree: Tree, request: Request) -> Dataset | None:
    paths = tree.ending_in("json")
    per_folder = Counter(map(folder_of, paths))
    paths = [path for path in paths if per_folder[folder_of(path)] <= _MOST_IN_A_FOLDER]
    paths = [path for path in paths if _USUAL_NAME.match(name_of(path)) or _lists_images(tree.read(path))]
    return _Reader(tree, request).read(paths) if paths else None


def _lists_images(data: bytes) -> bool:
    data = data.replace(b"\0", b"")
    return bool(re.search(rb'"(file_name|coco_url)"\s*:', data)) and b'"images"' in data


def read_file(tree: Tree, name: str, request: Request) -> Dataset:
    return _Reader(tree, request).read([name])


def _file_name(entry: dict[str, Any]) -> str:
    """LVIS has only the address of each image, which ends in its folder and name."""
    name: str = entry["file_name"] if "file_name" in entry else "/".join(entry["coco_url"].split("/")[-2:])
    return name.replace("\\", "/")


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
        self._options = request.spec.input
        self._turns: list[tuple[Object, float]] = []

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self._searched.images)

    @cached_property
    def _searched(self) -> Tree:
        return Tree(self._tree.store, self._request.images, self._tree.skip) if self._request.images else self._tree

    def read(self, paths: list[str]) -> Dataset:
        for path in paths:
            try:
                self._add_file(path, _sections(self._tree.read(path)))
            except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
                raise DataError(f"{self._tree.show(path)} is not valid JSON: {error}.") from None
            except KeyError, TypeError, AttributeError, ValueError:
                raise DataError(
                    f"{self._tree.show(path)} is not COCO: it needs images with id and file_name, annotations with "
                    "image_id, and categories with id and name. For images alone, give their folder as IN."
                ) from None
        if any(degrees % 360 for _, degrees in self._turns):  # CVAT gives every box a rotation, if only of 0.
            for item, degrees in self._turns:
                turned = turned_box(item.box, degrees)
                item.box, item.corners = turned.box, turned.corners
                item.attributes = {key: value for key, value in (item.attributes or {}).items() if key != "rotation"}
        samples = [self._sample(location, image) for location, image in self._images.items()]
        return Dataset(
            layout="coco",
            store=self._tree.store,
            root=self._tree.root,
            samples=samples,
            classes=Classes(tuple(self._classes)),
            shapes=shapes_of(samples),
            notes=tuple(self._notes),
            claimed=frozenset(map(self._tree.location, paths)),
            native=self._files,
        )

    def _sample(self, location: str, image: _Image) -> Sample:
        first_files: dict[Any, str] = {}
        for item in image.objects if len(self._files) > 1 else ():
            item.is_echo = first_files.setdefault((item.class_index, item.box), item.native.file) != item.native.file
        indexes = (item.class_index for item in image.objects if item.class_index != NO_CLASS)
        return Sample(
            image.path,
            location,
            folder_of(image.path),
            image.split,
            classes=tuple(dict.fromkeys(self._classes[index].name for index in indexes)),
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
        split, names = split_of_file(path), list(map(_file_name, entries))
        home, elsewhere = self._home(path, split, names)
        base = relative(home, self._tree.root) if f"{home}/".startswith(self._tree.root + "/") else "images"
        kind = next((kind for kind in ("person_keypoints", "captions") if name_of(path).startswith(kind)), "instances")
        rest = {key: msgspec.json.decode(value) for key, value in sections.items()}
        self._files[path] = file = CocoFile(rest, split, base, kind)
        indexes = {plain_id(category["id"]): self._add_class(category) for category in file.categories}
        images = {plain_id(entry["id"]): self._add_image(path, entry, home, elsewhere) for entry in entries}
        if len(images) < len(entries):
            raise DataError(f"{self._tree.show(path)} gives two images the same id. Make the ids unique.")
        strays = 0
        for text in texts:
            text, head, extra = decode(text, self._options.drop)
            if image := images.get(plain_id(head.image_id)):
                count = len(image.objects)
                self._add_annotation(image, head, Annotation(path, text), indexes)
                if extra:
                    self._add_places(image, extra, path, has_object=len(image.objects) > count)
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
        try:
            if not (head.bbox or head.keypoints or head.has_outline):
                image.captions.append((native.file, without_ids(msgspec.json.decode(native.text))))
                return
            if head.category_id is None:
                raise ValueError
            if (number := plain_id(head.category_id)) not in indexes:
                indexes[number] = self._add_class({"id": number, "name": number})
            image.objects.append(read_object(head, indexes[number], native))
            if head.attributes and (degrees := head.rotation) is not None:
                self._turns.append((image.objects[-1], degrees))
        except ValueError, TypeError, IndexError, OverflowError, ImageError:
            image.problem = f"{native.file}: annotation {head.id} has a malformed box, polygon, keypoints or class"

    def _add_places(self, image: _Image, extra: dict[str, Any], path: str, has_object: bool) -> None:
        """Further boxes move with the first. Other places are refused."""
        whole, refused = image.objects[-1] if has_object else None, []
        for key in sorted({*places_in(extra, self._options.keep), *extra.keys() & _PANOPTIC_KEYS}):
            if not whole or not is_second_box(key, extra[key], whole.box):
                refused.append(key)
            elif extra[key][2] * extra[key][3]:
                whole.native.box_keys += (key,)
                image.objects.append(Object(NO_CLASS, as_box(extra[key], "xywh"), native=SecondBox(key, whole.native)))
        if refused and not image.problem:
            raise unmoved(self._tree.show(path), refused, "If another JSON file has the labels, give that as IN.")

    def _home(self, path: str, split: str, all_names: list[str]) -> tuple[str, dict[str, str]]:
        """The folder that a file's image names are relative to; or, where they fit none, each one's location."""
        names = all_names[:: max(len(all_names) // 50, 1)]
        beside = self._tree.location(folder_of(path))
        tops = [self._request.images] if self._request.images else [beside, folder_of(beside), self._tree.root]
        own = split or stem_of(path).removeprefix("instances_")
        inner = (own, join("images", split), join(split, "images"), stem_of(path), "", "images", "data", "JPEGImages")
        places = list(dict.fromkeys(join(top, folder) for top in tops for folder in (split, *inner)))
        counts = [sum(bool(self._finder.find([place], name)) for name in names) for place in places]
        home = places[counts.index(max(counts))]
        if not names or 2 * max(counts) > len(names):
            return home, {} if max(counts) == len(names) else self._further_down(home, all_names)
        found = {
            name: self._searched.location(own) for name, own in self._lookup.find_all(all_names, path).items() if own
        }
        if sum(name in found for name in names) > max(counts):
            homes = {location.removesuffix(f"/{name}") for name, location in found.items()}
            return (homes.pop(), {}) if len(homes) == 1 and len(found) > 1 else (self._searched.root, found)
        if not any(counts):
            raise DataError(
                f"Can't find the images of {self._tree.show(path)}, such as {names[0]}. "
                "Give their folder with --images."
            )
        return home, {}

    def _further_down(self, home: str, names: list[str]) -> dict[str, str]:
        """Some of the images may have been put into a folder of their own."""
        below = Tree(self._tree.store, home, self._tree.skip)
        missing = [name for name in names if "/" not in name and not self._finder.find([home], name)]
        found = Lookup(below.images).find_all(missing, "") if home != self._tree.root else {}
        return {name: below.location(path) for name, path in found.items() if path}

    def _add_image(self, path: str, entry: dict[str, Any], home: str, elsewhere: dict[str, str]) -> _Image:
        file, name = self._files[path], _file_name(entry)
        extra = {key: entry[key] for key in entry.keys() - _USUAL_IMAGE_KEYS if key not in self._options.drop}
        if extra and (places := places_in(extra, self._options.keep)):
            raise unmoved(self._tree.show(path), places)
        location = (
            elsewhere.get(name) or self._finder.find([home], name) or posixpath.normpath(posixpath.join(home, name))
        )
        if not (image := self._images.get(location)):
            image = self._images[location] = _Image(join(file.base, contained(relative(location, home))), file.split)
            try:
                declared = int(entry.get("width") or 0), int(entry.get("height") or 0)
                image.declared = declared if all(declared) else None
            except ValueError, OverflowError:
                image.problem = f"{path}: its width and height are not whole numbers; correct them"
        elif held_kind(file.split) or not image.split:
            image.split = file.split
        if extra and (own := split_in_fields(extra)) and not held_kind(image.split):
            image.split = own
        image.entries[path] = {key: entry[key] for key in entry if key not in (*_STALE_IMAGE_KEYS, *self._options.drop)}
        if "file_name" not in entry:
            image.entries[path]["coco_url"] = ""  # LVIS's loaders go by it, so each output gets its own.
        return image


def portable(dataset: Dataset, to: str) -> Dataset:
    """An object that several files list, as COCO's instances and keypoints do, becomes one."""
    groups = {path: file.kind if to == "coco" else "" for path, file in dataset.native.items()}
    keys = {item.native.key for each in dataset.samples for item in each.objects if item.class_index == NO_CLASS}
    if keys and to != "coco":
        kept = [
            replace(each, objects=[o for o in each.objects if o.class_index != NO_CLASS]) for each in dataset.samples
        ]
        dataset = replace(dataset, samples=kept).noting(f"Left out {some(sorted(keys))}, which {to} can't hold.")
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
