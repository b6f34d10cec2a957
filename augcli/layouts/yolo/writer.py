"""Writes YOLO data sets.

An output's entry is its split's key in the YAML, the folder that the YAML lists it by, and its own folder.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import yaml

from augcli.data import Dataset, Sample
from augcli.data.dataset import Shape
from augcli.data.paths import name_of
from augcli.data.splits import kind_of
from augcli.errors import DataError, some
from augcli.layouts.base import Finished, Listed, Packed, Place, Writer, moved, split_folder
from augcli.layouts.lists import is_for_both
from augcli.layouts.masks.names import as_lines
from augcli.layouts.yolo.config import SPLITS
from augcli.layouts.yolo.darknet import write_data_file
from augcli.layouts.yolo.reader import YoloSet, label_folder
from augcli.layouts.yolo.rows import RowFormat
from augcli.spec import Spec

_BOXES = RowFormat("boxes")


class _YoloWriter(Writer):
    name = "yolo"
    writes_lists = True

    def __init__(self, dataset: Dataset, spec: Spec, native: YoloSet) -> None:
        super().__init__(dataset, spec)
        self.native, self.has_rows = native, dataset.has_objects
        self.names = self.classes.names or list(dataset.mask_names)
        if not self.names:
            self.names = [native.config.names.get(at, str(at)) for at in range(native.config.count or 0)]
        if dataset.renames and native.config.masks_dir and (self.has_rows or "label_mapping" in native.config.rest):
            raise DataError(
                "classes can't renumber YOLO masks that have label files or a label_mapping. Add --to masks."
            )
        self._name_files = {path: as_lines(self.names) if dataset.renames else text for path, text in native.name_files}
        self.list_names: dict[str, str] = {}
        """Those that IN gave its lists, by their keys in the YAML."""

    def _list_name(self, key: str) -> str:
        return self.list_names.get(key, f"{key}.txt")

    def home(self, sample: Sample) -> str:
        raise NotImplementedError

    def format_for(self, output: Finished) -> RowFormat:
        return self.native.rows

    def pack(self, sample: Sample, output: Finished) -> Packed:
        format = self.format_for(output)
        text = "".join([format.write(item, output.size) for item in output.objects])
        return Packed(output.masks, [text.encode()] if self.has_rows else [])

    def entry(self, sample: Sample) -> Any:
        return _key(sample), self.home(sample), self.place(sample).folder

    def form(self) -> Any:
        return self.native.rows

    def schema(self) -> dict[str, str]:
        rows = {"the kind of row": " ".join(map(str, self.native.rows))}
        return rows | {f"class {number}": name for number, name in enumerate(self.names)}

    def notes(self, samples: Sequence[Sample]) -> list[str]:
        if any(kind_of(sample.split) == "val" for sample in samples):
            return []
        alias = dict(self.native.aliases).get("val")
        cause = "The YAML validates on its training images" if alias else "There is no val split, which trainers need"
        return [f"{cause}. Add split: {{val: 0.2}} to the spec to hold some out."]

    def index_paths(self, entries: Iterable[Any]) -> list[str]:
        lists = [self._list_name(key) for key, homes in _homes(entries).items() if "" in homes]
        data_files = [self.native.data_file.path] if self.native.data_file else []
        return [*lists, *self._name_files, *data_files, self.native.config_path]

    def index_files(self, paths: list[str], outputs: Iterable[Listed]) -> dict[str, bytes]:
        entries, lines = set(), defaultdict(list)
        for output in outputs:
            entries.add(tuple(output.entry))
            lines[self._list_name(output.entry[0])].append(f"./{output.path}\n")
        files = {path: "".join(lines[path]).encode(errors="surrogateescape") for path in paths}
        files |= self._name_files
        if data_file := self.native.data_file:
            lists = {key: self._list_name(key) for key in SPLITS if self._list_name(key) in paths}
            files[data_file.path] = write_data_file(data_file, len(self.names), lists, next(iter(self._name_files), ""))
        # With no path key, trainers look beside the YAML, so OUT can be moved.
        config = self._split_keys(_homes(entries), paths) | self._class_keys() | self.native.config.rest
        text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None)
        return files | {self.native.config_path: text.encode()}

    def _split_keys(self, homes: dict[str, set[str]], paths: list[str]) -> dict[str, Any]:
        def value(key: str) -> Any:
            if self._list_name(key) in paths:
                return self._list_name(key)
            return sorted(homes[key]) if len(homes[key]) > 1 else min(homes[key])

        keys = {key: value(key) for key in homes}
        for split, earlier in self.native.aliases:
            if earlier in keys:
                keys.setdefault(split, value(earlier))
        return {"train": None, "val": None} | keys  # Ultralytics refuses a YAML that lacks either.

    def _class_keys(self) -> dict[str, Any]:
        keys: dict[str, Any] = {"nc": len(self.names), "names": self.names}
        rows, items = self.native.rows, self.classes.items
        if rows.points:
            keys["kpt_shape"] = [rows.points, rows.dimensions]
            orders = {item.mirror for item in items if item.keypoints or item.mirror}
            if len(orders) == 1 and (order := orders.pop()):
                keys["flip_idx"] = list(order)
            if names := {index: list(item.keypoints) for index, item in enumerate(items) if item.keypoints}:
                keys["kpt_names"] = names
        if self.native.config.masks_dir:
            keys["masks_dir"] = self.native.config.masks_dir
        return keys


def _key(sample: Sample) -> str:
    return kind_of(sample.split) or (f"test_{split_folder(sample)}" if sample.held_out else "train")


def _homes(entries: Iterable[Sequence[str]]) -> dict[str, set[str]]:
    """The folders that the YAML names for each split. An empty name calls for a list file."""
    homes, folders = defaultdict(set), defaultdict(set)
    for key, home, folder in entries:
        homes[key].add(home)
        folders[key].add(f"{folder}/")
    for key, own in homes.items():
        starts = tuple("" if home == "." else f"{home}/" for home in own)
        if not all(folder.startswith(starts) == (other == key) for other in folders for folder in folders[other]):
            own.add("")  # Its folders don't hold exactly its images.
    return {key: homes[key] for key in [*SPLITS, *sorted(homes)] if key in homes}


class MirroredYolo(_YoloWriter):
    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        super().__init__(dataset, spec, dataset.native)
        named = [each for each in dataset.lists if each.split and not each.key and not is_for_both(each.split)]
        self._has_lists = not self.native.has_yaml and bool(dataset.lists or self.native.data_file)
        if self._has_lists:
            names = {kind_of(each.split): name_of(each.path) for each in named}
            self.list_names = names if len(set(names.values())) == len(names) else {}
        self._other_lists = sorted({each.path for each in dataset.lists} - set(self.list_names.values()))

    def notes(self, samples: Sequence[Sample]) -> list[str]:
        note = f"OUT's YAML and the lists at its top take the place of {some(self._other_lists, 3)}."
        return ([note] if self._other_lists else []) + super().notes(samples)

    def place(self, sample: Sample) -> Place:
        files = [(moved(layer.folder, sample), ".png") for layer in sample.layers]
        if self.has_rows:
            files.append((moved(label_folder(sample.folder, self.native, sample.label_file), sample), ".txt"))
        return Place(moved(sample.folder, sample), tuple(files))

    def home(self, sample: Sample) -> str:
        return posixpath.normpath(moved(sample.native, sample)) if sample.native and not self._has_lists else ""

    def format_for(self, output: Finished) -> RowFormat:
        """A file of boxes among files of polygons stays one. Boxes that are mixed in with polygons become polygons."""
        has_only_boxes = self.native.rows.kind == "polygons" and not any(item.rings for item in output.objects)
        return _BOXES if has_only_boxes else self.native.rows


class StandardYolo(_YoloWriter):
    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        native = dataset.native if dataset.layout == "yolo" else YoloSet()
        rows = _row_format(dataset, spec.labels.kind)
        super().__init__(dataset, spec, YoloSet(native.config, rows=rows, aliases=native.aliases))
        self.holds = frozenset({"boxes", rows.kind})
        if rows.kind == "polygons":
            self.holds |= {"oriented"}
        if native.config.masks_dir:
            self.holds |= {"masks"}

    def place(self, sample: Sample) -> Place:
        split, masks_dir = split_folder(sample), self.native.config.masks_dir
        files = [(f"{masks_dir}/{split}", ".png")] if masks_dir and sample.layers else []
        if self.has_rows:
            files.append((f"labels/{split}", ".txt"))
        return Place(self.home(sample), tuple(files))

    def home(self, sample: Sample) -> str:
        return f"images/{split_folder(sample)}"

    def notes(self, samples: Sequence[Sample]) -> list[str]:
        objects = (item for sample in samples for item in sample.objects)
        plain = self.native.rows.kind == "polygons" and sum(not (o.rings or o.packed or o.corners) for o in objects)
        notes = [f"Objects with only a box are written as rectangles, since others have polygons: {plain:,}."]
        return (notes if plain else []) + super().notes(samples)


def _row_format(dataset: Dataset, kind: Shape | None) -> RowFormat:
    if dataset.layout == "yolo" and kind in (None, dataset.native.rows.kind):
        rows: RowFormat = dataset.native.rows
        return rows
    shapes = dataset.shapes or frozenset[Shape]({"boxes", "polygons"})  # Masks become polygons.
    outlines: list[Shape] = [shape for shape in ("polygons", "oriented") if shape in shapes]
    if kind is None:
        return RowFormat(outlines[0]) if outlines else _BOXES
    if kind not in shapes and (kind == "keypoints" or not outlines):
        raise DataError(f"labels.kind is {kind}, and IN has only {' and '.join(sorted(shapes))}. Remove labels.kind.")
    if kind != "keypoints":
        return RowFormat(kind)
    return RowFormat(kind, max(len(item.keypoints or ()) for each in dataset.samples for item in each.objects) // 3)
