"""COCO JSON files, and the images that they list."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec

from augcli.datasets.coco_annotations import CocoAnnotations, mirror_order, read_object
from augcli.datasets.model import Annotation, Dataset, Entry, Request, Sample
from augcli.datasets.paths import contained, folder_of, name_of, relative, relocated, stem_of
from augcli.datasets.splits import held_kind, hold_out_by_name, kind_of, split_within
from augcli.datasets.tree import Finder, Tree
from augcli.errors import DataError, counted
from augcli.store import join

_STALE_IMAGE_KEYS = ("coco_url", "flickr_url", "url", "path")
_USUAL_NAME = re.compile(r"(instances|person_keypoints)_|_annotations\.coco")
_UNCARRIED = ("segments_info", "dp_masks", "face_kpts", "foot_kpts", "lefthand_kpts")


def find_files(tree: Tree) -> list[str]:
    beside = set(tree.beside_images("json"))
    paths = [path for path in tree.ending_in("json") if path not in beside and path.count("/") < 4]
    return [path for path in paths if _USUAL_NAME.match(name_of(path)) or _lists_images(tree.read(path))]


def _lists_images(data: bytes) -> bool:
    data = data.replace(b"\0", b"")
    return bool(re.search(rb'"file_name"\s*:', data)) and b'"images"' in data


def _id(value: Any) -> str:
    """7, 7.0 and "7" are one id."""
    return str(value).removesuffix(".0")


class _File(NamedTuple):
    path: str
    rest: dict[str, Any]
    """All but the images and the annotations."""
    split: str
    base: str
    """The folder of OUT that its file names are relative to."""


class CocoDataset(Dataset):
    layout = "coco"

    def __init__(self, tree: Tree, paths: list[str], request: Request) -> None:
        super().__init__(tree.store, tree.root, [])
        self.format = CocoAnnotations()
        self._tree, self._request, self._finder = tree, request, Finder(tree.store)
        self._files: list[_File] = []
        self._images: list[dict[int, dict[str, Any]]] = []
        """For each sample, its entry in each file that lists it."""
        self._by_location: dict[str, Sample] = {}
        for path in paths:
            try:
                self._add_file(path, json.loads(tree.read(path)))
            except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
                raise DataError(f"{tree.show(path)} is not valid JSON: {error}.") from None
            except (KeyError, TypeError, AttributeError, ValueError):
                raise DataError(
                    f"{tree.show(path)} is not COCO: it needs images with id and file_name, annotations with "
                    "image_id, and categories with id and name. For images alone, give their folder as IN."
                ) from None
        hold_out_by_name(self.samples)

    @property
    def has_objects(self) -> bool:
        return any(sample.annotation and sample.annotation.objects for sample in self.samples)

    def _add_file(self, path: str, content: dict[str, Any]) -> None:
        number, shown = len(self._files), self._tree.show(path)
        images, annotations = content.pop("images"), content.pop("annotations", None) or []
        split = split_within(stem_of(path)) or next((part for part in path.split("/")[:-1] if kind_of(part)), "")
        home = self._home(path, split, [image["file_name"] for image in images[:: max(len(images) // 50, 1)]])
        is_inside = f"{home}/".startswith(self.root + "/")
        self._files.append(_File(path, content, split, relative(home, self.root) if is_inside else "images"))
        categories = self._add_categories(number, content.get("categories") or [])
        by_id = {_id(image["id"]): self._sample(number, image, home) for image in images}
        if len(by_id) < len(images):
            raise DataError(f"{shown} gives two images the same id. Make the ids unique.")
        strays = 0
        for source in annotations:
            if kept := [key for key in _UNCARRIED if key in source]:
                raise DataError(f"{shown} has {kept[0]}, which augcli can't move. Give another JSON file as IN.")
            if not (sample := by_id.get(_id(source["image_id"]))):
                strays += 1
                continue
            labels = sample.annotation
            assert labels and isinstance(labels.objects, list)
            if not any(source.get(key) for key in ("bbox", "segmentation", "keypoints")):
                labels.extra.append((number, {key: source[key] for key in source if key not in ("id", "image_id")}))
                continue
            try:
                given = source["category_id"]
                category, name = categories.get(_id(given), (given, str(given)))
                labels.objects.append(read_object((number, category), source))
                sample.classes += (name,) * (name not in sample.classes)
            except (ValueError, TypeError, KeyError, IndexError):
                sample.problem = (
                    f"{path}: annotation {source.get('id')} has a malformed box, polygon, keypoints or class"
                )
        if strays:
            self.notes.append(f"{path} has {counted(strays, 'annotation')} of images that it does not list.")

    def _add_categories(self, number: int, categories: list[dict[str, Any]]) -> dict[str, tuple[Any, str]]:
        for category in categories:
            for name in {str(category["id"]), str(category["name"])}:
                self.format.class_ids.setdefault(name, []).append((number, category["id"]))
            if order := mirror_order(category.get("keypoints") or []):
                self.format.mirrored_keypoints[number, category["id"]] = order
        self.class_names = list(dict.fromkeys([*self.class_names, *(str(entry["name"]) for entry in categories)]))
        return {_id(category["id"]): (category["id"], str(category["name"])) for category in categories}

    def _home(self, path: str, split: str, names: list[str]) -> str:
        """The folder that a file's image names are relative to."""
        beside = self._tree.location(folder_of(path))
        tops = [self._request.images] if self._request.images else [beside, folder_of(beside), self.root]
        inner = (split, join("images", split), join(split, "images"), stem_of(path), "", "images", "data", "JPEGImages")
        places = list(dict.fromkeys(join(top, folder) for top in tops for folder in inner))
        counts = [sum(bool(self._finder.find([place], name)) for name in names) for place in places]
        if names and not any(counts):
            raise DataError(
                f"Can't find the images of {self._tree.show(path)}, such as {names[0]}. "
                "Give their folder with --images."
            )
        return places[counts.index(max(counts))]

    def _sample(self, number: int, image: dict[str, Any], home: str) -> Sample:
        file, name = self._files[number], image["file_name"].replace("\\", "/")
        location = self._finder.find([home], name) or posixpath.normpath(posixpath.join(home, name))
        if not (sample := self._by_location.get(location)):
            path = join(file.base, contained(relative(location, home)))
            labels = Annotation([], extra=[])
            sample = Sample(path, location, folder_of(path), file.split, annotation=labels, number=len(self.samples))
            try:
                declared = int(image.get("width") or 0), int(image.get("height") or 0)
                labels.declared = declared if all(declared) else None
            except (ValueError, OverflowError):
                sample.problem = f"{file.path}: its width and height are not whole numbers; correct them"
            self._by_location[location] = sample
            self.samples.append(sample)
            self._images.append({})
        elif held_kind(file.split) or not sample.split:
            sample.split = file.split
        sample.listed_in += f"{number} "
        self._images[sample.number][number] = {key: image[key] for key in image if key not in _STALE_IMAGE_KEYS}
        return sample

    def _place(self, number: int, sample: Sample) -> tuple[str, str]:
        """The file that lists a sample's outputs, and its base. A spec's split moves both."""
        file = self._files[number]
        if not self._request.spec.split or kind_of(file.split) == kind_of(sample.split):
            return file.path, file.base
        return relocated(file.path, file.split, sample.split), relocated(file.base, file.split, sample.split)

    def _listed_in(self) -> dict[str, int]:
        own = {} if self._request.spec.split else {file.path: number for number, file in enumerate(self._files)}
        return own | {self._place(number, s)[0]: number for s in self.samples for number in self._images[s.number]}

    def index_paths(self) -> list[str]:
        return list(self._listed_in())

    def index_files(self, entries: Iterable[Entry]) -> dict[str, bytes]:
        images, annotations = defaultdict[str, list[Any]](list), defaultdict[str, list[Any]](list)
        for image_id, (sample, record) in enumerate(entries, 1):
            places = {number: self._place(number, sample) for number in self._images[sample.number]}
            for number, (path, base) in places.items():
                fresh = {
                    "id": image_id,
                    "file_name": relative(record.path, base),
                    "width": record.size[0],
                    "height": record.size[1],
                }
                images[path].append(self._images[sample.number][number] | fresh)
            for number, annotation in msgspec.json.decode(record.data):
                listed = annotations[places[number][0]]
                encoded = msgspec.json.encode({"id": len(listed) + 1, "image_id": image_id, **annotation})
                listed.append(msgspec.Raw(encoded))
        empty: dict[str, Any] = {"info": {}, "licenses": [], "categories": []}
        return {
            path: msgspec.json.encode(
                empty | self._files[number].rest | {"images": images[path], "annotations": annotations[path]}
            )
            for path, number in self._listed_in().items()
        }


def read_file(tree: Tree, name: str, request: Request) -> CocoDataset:
    """One JSON as IN. If it lies in annotations/, the data set is the folder above."""
    if name_of(tree.root).lower() == "annotations":
        tree, name = Tree(tree.store, folder_of(tree.root), tree.skip), join(name_of(tree.root), name)
    return CocoDataset(tree, [name], request)
