"""Writes COCO files.

An output's entry has, for each file that lists it: that file, the folder that its names are relative to, the file of
IN that it comes from, and the image's other fields. Its data pairs each annotation with that file of IN.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Any

import msgspec

from augcli.data import Dataset, Object, Sample
from augcli.data.paths import relative, relocated
from augcli.data.splits import kind_of
from augcli.errors import DataError, ImageError
from augcli.layouts.base import Finished, Listed, Packed, Place, Writer, split_folder, unpoolable
from augcli.layouts.coco.annotations import with_second_boxes, write_object
from augcli.layouts.coco.reader import CocoFile, plain_id
from augcli.layouts.splits import with_split_field
from augcli.spec import Spec

_EMPTY: dict[str, Any] = {"info": {}, "licenses": [], "categories": []}


class _CocoWriter(Writer):
    name = "coco"

    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        super().__init__(dataset, spec)
        self.files: dict[str, CocoFile] = dataset.native if dataset.layout == "coco" else {}
        self.renames = dataset.renames
        self.ids: list[Any] = list(range(1, len(self.classes.items) + 1))

    def category_id(self, item: Object) -> Any:
        return self.ids[item.class_index]

    def categories(self, origin: str) -> list[dict[str, Any]]:
        """For the files that come from this one of IN."""
        raise NotImplementedError

    def renumbered(self, categories: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
        """Of categories that are merged, the first gives the other fields."""
        by_name: dict[str | None, dict[str, Any]] = {}
        for category in categories:
            by_name.setdefault(self.renames.get(name := str(category["name"]), name), category)
        named = zip(self.classes.names, self.ids, strict=True)
        return [by_name[name] | {"id": number, "name": name} for name, number in named if name in by_name]

    def pack(self, sample: Sample, output: Finished) -> Packed:
        annotations = [
            (item.native.file if item.native else "", write_object(item, boxes, self.category_id(item), output.size))
            for item, boxes in with_second_boxes(output.objects)
        ]
        return Packed((), data=annotations + (sample.carried or []))

    def upgraded(self, data: Any) -> Any:
        origins = list(self.files)
        return [(origins[number], annotation) for number, annotation in data if number < len(origins)]

    def schema(self) -> dict[str, str]:
        return {
            f"category {category['id']} {origin}".strip(): str(category["name"])
            for origin in self.files or [""]
            for category in self.categories(origin)
        }

    def index_paths(self, entries: Iterable[Any]) -> list[str]:
        return list(dict.fromkeys(path for entry in entries for path, *_ in entry))

    def index_files(self, paths: list[str], outputs: Iterable[Listed]) -> dict[str, bytes]:
        images, annotations = defaultdict[str, list[Any]](list), defaultdict[str, list[Any]](list)
        origins = {path: path for path in self.files}
        for image_id, output in enumerate(outputs, 1):
            files = {origin: path for path, _, origin, _ in output.entry}
            for path, (_, base, origin, fields) in {each[0]: each for each in output.entry}.items():
                origins.setdefault(path, origin)
                name, (width, height) = relative(output.path, base), output.size
                images[path].append(fields | {"id": image_id, "file_name": name, "width": width, "height": height})
                if "coco_url" in fields:
                    images[path][-1]["coco_url"] = "/".join(output.path.split("/")[-2:])
            for origin, annotation in (each for each in output.data if each[0] in files):
                listed = annotations[files[origin]]
                encoded = msgspec.json.encode({"id": len(listed) + 1, "image_id": image_id, **annotation})
                listed.append(msgspec.Raw(encoded))
        return {
            path: msgspec.json.encode(
                self._rest(origins.get(path, "")) | {"images": images[path], "annotations": annotations[path]}
            )
            for path in paths
        }

    def _rest(self, origin: str) -> dict[str, Any]:
        origin = origin if origin in self.files else next(iter(self.files), "")
        rest = self.files[origin].rest if origin else {}
        return _EMPTY | rest | {"categories": self.categories(origin)}


class MirroredCoco(_CocoWriter):
    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        super().__init__(dataset, spec)
        self._is_resplit = bool(spec.split)
        self._given = {
            path: {plain_id(category["id"]): category for category in file.categories}
            for path, file in self.files.items()
        }
        lists = {(file.kind, tuple(sorted(self._names_by_id(path)))) for path, file in self.files.items()}
        if spec.split and spec.split.redo and len(lists) > len({kind for kind, _ in lists}):
            raise DataError(unpoolable("files have different categories", "coco"))

    def _names_by_id(self, origin: str) -> list[tuple[str, str]]:
        return [(str(category["id"]), str(category["name"])) for category in self.categories(origin)]

    def category_id(self, item: Object) -> Any:
        if self.renames:
            return super().category_id(item)
        name, number = self.classes.name(item.class_index), item.native.fields()["category_id"]
        given = self._given[item.native.file]
        own = given.get(plain_id(number), {"id": number, "name": plain_id(number)})
        for category in chain([own], given.values()):
            if str(category["name"]) == name:
                return category["id"]
        raise ImageError(f"a mirror gives the class '{name}', which {item.native.file} lacks; add that category")

    def categories(self, origin: str) -> list[dict[str, Any]]:
        given = self.files[origin].categories
        return self.renumbered(given) if self.renames else given

    def entry(self, sample: Sample) -> Any:
        entries = sample.native.items()
        return [(*self._moved(origin, sample), origin, with_split_field(fields, sample)) for origin, fields in entries]

    def _moved(self, origin: str, sample: Sample) -> tuple[str, str]:
        file = self.files[origin]
        if sample.moved_from is None or kind_of(file.split) == kind_of(sample.split):
            return origin, file.base
        base = relocated(file.base, sample.moved_from, sample.split)
        is_above = f"{self.place(sample).folder}/".startswith(f"{base}/")
        return relocated(origin, file.split, sample.split), base if is_above else file.base

    def index_paths(self, entries: Iterable[Any]) -> list[str]:
        own = [] if self._is_resplit else list(self.files)
        return list(dict.fromkeys(own + super().index_paths(entries)))


class StandardCoco(_CocoWriter):
    holds = frozenset({"boxes", "polygons", "oriented", "keypoints", "crowds", "attributes"})

    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        super().__init__(dataset, spec)
        given = [item.id for item in self.classes.items]
        if self.files and not self.renames and None not in given and len(set(given)) == len(given):
            self.ids = given
        self._has_instances = any(file.kind == "instances" for file in self.files.values())

    def place(self, sample: Sample) -> Place:
        return Place(split_folder(sample))

    def form(self) -> Any:
        return self.ids if self.files else None

    def _kind(self, origin: str) -> str:
        return self.files[origin].kind if self._has_instances else "instances"

    def entry(self, sample: Sample) -> Any:
        split = split_folder(sample)
        origins = sample.native if self.files else {"": {}}
        return [
            (f"annotations/{self._kind(origin)}_{split}.json", split, origin, with_split_field(fields, sample))
            for origin, fields in origins.items()
        ]

    def categories(self, origin: str) -> list[dict[str, Any]]:
        if self.files:
            alike = (file for path, file in self.files.items() if self._kind(path) == self._kind(origin))
            return self.renumbered(category for file in alike for category in file.categories)
        categories: list[dict[str, Any]] = []
        for item, number in zip(self.classes.items, self.ids, strict=True):
            categories.append({"id": number, "name": item.name, "supercategory": ""})
            if item.keypoints:
                categories[-1] |= {"keypoints": item.keypoints, "skeleton": []}
        return categories
