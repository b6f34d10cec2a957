"""Writes VOC data sets.

An output's entry has, for each list that names it: the list, its source's line there, and its flag. Its data is the
classes that it shows and, where lists name objects, the new number of each by its old one.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from augcli.data import Dataset, Object, Sample
from augcli.data.paths import folder_name, folder_of, name_of, stem_of, without_extension
from augcli.data.splits import kind_of, plain_split, usual_kind
from augcli.layouts.base import Finished, Listed, Packed, Place, Writer, moved
from augcli.layouts.masks.names import NAMES_FILE
from augcli.layouts.masks.writer import MaskWriter
from augcli.layouts.voc import annotations
from augcli.layouts.voc.reader import ImageKey, ImageSets, image_key, image_path, keeps_its_lists, names_objects, under
from augcli.pixels import Array
from augcli.spec import Spec
from augcli.store import join

_VOID = 255


class _VocWriter(MaskWriter):
    name = "voc"
    holds = frozenset({"boxes", "pose", *annotations.FLAGS})
    lists_objects = False

    def has_xml(self, sample: Sample) -> bool:
        return True

    def pack(self, sample: Sample, output: Finished) -> Packed:
        wholes = [item for item, _ in annotations.whole_objects(output.objects)]
        rest, count = sample.carried or ("", 0)
        masks = [
            _renumbered(mask, count, wholes) if layer.kind == "instances" and count else mask
            for layer, mask in zip(sample.layers, output.masks, strict=False)
        ]
        texts = [annotations.write(output, self.classes, rest)] if self.has_xml(sample) else []
        names = sorted({self.classes.name(item.class_index) for item in wholes})
        return Packed(masks, texts, [*names, _new_numbers(sample, wholes)] if self.lists_objects else names)

    def form(self) -> Any:
        return self.lists_objects

    def index_paths(self, entries: Iterable[Any]) -> list[str]:
        return [*dict.fromkeys(path for entry in entries for path, _, _ in entry), *super().index_paths(())]

    def index_files(self, paths: list[str], outputs: Iterable[Listed]) -> dict[str, bytes]:
        lines: dict[str, list[tuple[int, str]]] = {path: [] for path in paths if path != NAMES_FILE}
        subjects = {path: name_of(path).rpartition("_")[0] for path in lines}
        names = set(self.classes.names)
        for output in outputs:
            for path, line, flag in output.entry:
                flags = _of_objects(flag, output.data[-1]) if flag and names_objects(path) else [flag]
                if flag and subjects[path] in names and not names_objects(path):
                    flags = [_flag(flag, subjects[path] in output.data)]
                lines[path] += [(line, f"{image_path(output.path).id} {each:>2}".rstrip() + "\n") for each in flags]
        ordered = {path: sorted(listed, key=lambda line: line[0]) for path, listed in lines.items()}
        files = {path: "".join(text for _, text in ordered[path]).encode(errors="surrogateescape") for path in ordered}
        return files | super().index_files(paths, ())


def _renumbered(mask: Array, count: int, kept: list[Object]) -> Array:
    """Ids follow the order of the objects, so they close ranks when one is dropped. What is left of it is void."""
    table = np.arange(np.iinfo(mask.dtype).max + 1, dtype=mask.dtype)
    table[1 : count + 1] = _VOID
    table[[item.native.number for item in kept]] = range(1, len(kept) + 1)
    return table[mask] if mask.ndim == 2 else mask


def _new_numbers(sample: Sample, kept: list[Object]) -> dict[str, int]:
    """Of the source's own objects, and not a partner's or a repeat."""
    own = {id(item.native) for item in sample.objects}
    numbered = reversed(list(enumerate(kept, 1)))
    return {str(item.native.number): number for number, item in numbered if id(item.native) in own}


def _of_objects(lines: str, numbers: dict[str, int]) -> list[str]:
    rows = (line.split() for line in lines.split("\n"))
    return [" ".join([str(numbers[number]), *flag]) for number, *flag in rows if number in numbers]


def _flag(before: str, is_present: bool) -> str:
    """A crop can take a class out of an image, and mixing can bring one in."""
    if not is_present:
        return "-1"
    return "1" if before == "-1" else before


def _list_names(split: str) -> list[str]:
    return [split, "trainval"] if split in ("train", "val") else [split]


class MirroredVoc(_VocWriter):
    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        super().__init__(dataset, spec)
        self.holds |= {"keypoints", "masks"}
        self._is_resplit = bool(spec.split)
        self._lists: dict[ImageKey, dict[str, tuple[int, str]]] = defaultdict(dict)
        sets = _renamed(dataset.native, dataset.renames)
        for path, listed in sets.items():
            for line, (key, flag) in enumerate(listed.items()):
                self._lists[key][path] = line, flag
        self._has_lists = bool(sets)
        self.lists_objects = any(names_objects(path) and any(listed.values()) for path, listed in sets.items())
        self._kept_lists = [path for path in sets if not (self._is_resplit and _family(path))]

    def _is_listable(self, sample: Sample) -> bool:
        """Whether lists tell its split, and not the folder that it lies in."""
        return self._has_lists or bool(under(sample.path, ("jpegimages",)))

    def has_xml(self, sample: Sample) -> bool:
        return sample.native is not None

    def place(self, sample: Sample) -> Place:
        files = [(layer.folder, ".png") for layer in sample.layers]
        if self.has_xml(sample):
            files.append((sample.native, ".xml"))
        if sample.moved_from is None or self._is_listable(sample):
            return Place(sample.folder, tuple(files))
        return Place(moved(sample.folder, sample), tuple((moved(folder, sample), end) for folder, end in files))

    def entry(self, sample: Sample) -> Any:
        key = image_key(sample.path)
        lists = self._lists.get(key, {})
        if not self._is_resplit:
            return [(path, line, flag) for path, (line, flag) in lists.items()]
        entry = [(path, line, flag) for path, (line, flag) in lists.items() if not _family(path)]
        families = {family: flag for path, (_, flag) in lists.items() if (family := _family(path))}
        if (kind := kind_of(sample.split)) and self._is_listable(sample):
            for family, flag in (families or {join(key[0], "ImageSets/Main/"): ""}).items():
                entry += [(f"{family}{name}.txt", 0, flag) for name in _list_names(kind)]
        return entry

    def index_paths(self, entries: Iterable[Any]) -> list[str]:
        return list(dict.fromkeys(self._kept_lists + super().index_paths(entries)))


def _family(path: str) -> str:
    """What the lists of one subject's splits share, as Main/cat_ for Main/cat_val.txt. Empty for another list."""
    split = stem_of(path).rpartition("_")[2]
    return without_extension(path).removesuffix(split) if usual_kind(split) else ""


def _renamed(sets: ImageSets, renames: dict[str, str | None]) -> ImageSets:
    """The lists of a class follow it."""
    renamed: ImageSets = {}
    for path, listed in sets.items():
        subject, _, ending = name_of(path).rpartition("_")
        if subject not in renames:
            renamed[path] = listed
        elif name := renames[subject]:
            path = join(folder_of(path), f"{folder_name(name)}_{ending}")
            renamed[path] = listed | renamed.get(path, {})
    return renamed


class StandardVoc(_VocWriter):
    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        super().__init__(dataset, spec)
        self._is_native = dataset.layout == "voc"
        if self._is_native:
            self.holds |= {"keypoints", "masks"}

    def has_xml(self, sample: Sample) -> bool:
        return not self._is_native or sample.native is not None

    def place(self, sample: Sample) -> Place:
        files = [(_mask_folder(layer.folder), ".png") for layer in sample.layers if self._is_native]
        if self.has_xml(sample):
            files.append(("Annotations", ".xml"))
        return Place("JPEGImages", tuple(files))

    def entry(self, sample: Sample) -> Any:
        names = _list_names(folder_name(plain_split(sample.split)))
        return [(f"ImageSets/Main/{name}.txt", 0, "") for name in names]


def _mask_folder(folder: str) -> str:
    return next(part for part in folder.split("/") if part.lower().startswith("segmentation"))


def standard(dataset: Dataset, spec: Spec) -> Writer:
    return (
        MirroredVoc(dataset, spec)
        if dataset.layout == "voc" and keeps_its_lists(dataset)
        else StandardVoc(dataset, spec)
    )
