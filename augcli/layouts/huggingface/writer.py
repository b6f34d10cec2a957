"""Writes metadata.jsonl files. An output's entry is its file and its lines there, and its data its objects."""

from collections.abc import Iterable
from typing import Any

from augcli.data import Dataset, Object, Sample
from augcli.data.paths import folder_of, relative
from augcli.layouts.base import Finished, Listed, Packed, Place, Writer, moved, split_folder
from augcli.layouts.huggingface.reader import FILE, Fields, Line, class_key
from augcli.layouts.masks.writer import MaskWriter
from augcli.layouts.places import from_box
from augcli.layouts.shapes import rounded
from augcli.layouts.sidecars import refuse_mixing
from augcli.layouts.splits import with_split_field
from augcli.spec import Spec
from augcli.text import to_json


class _MetadataWriter(MaskWriter):
    name = "huggingface"
    may_have_class_folders = False

    def index_paths(self, entries: Iterable[Any]) -> list[str]:
        return [*dict.fromkeys(path for path, _ in entries), *super().index_paths(())]

    def index_files(self, paths: list[str], outputs: Iterable[Listed]) -> dict[str, bytes]:
        lines: dict[str, list[bytes]] = {path: [] for path in paths}
        for output in outputs:
            path, given = output.entry
            lines[path] += [to_json(_line(fields, output, folder_of(path))) + b"\n" for fields in given]
        return {path: b"".join(lines[path]) for path in paths} | super().index_files(paths, ())


def _line(fields: Fields, output: Listed, here: str) -> Fields:
    fields = fields | {"file_name": relative(output.path, here)}
    fields |= {key: side for key, side in zip(("width", "height"), output.size, strict=True) if key in fields}
    if (key := Line("", 0, fields).mask_key) and output.label_paths:
        fields[key] = relative(output.label_paths[0], here)
    objects = output.data or []
    if isinstance(fields.get("objects"), dict):
        keys = dict.fromkeys([*fields["objects"], *(key for each in objects for key in each)])
        fields["objects"] = {key: [each.get(key) for each in objects] for key in keys}
    elif objects or "objects" in fields:
        fields["objects"] = objects
    return fields


class MirroredMetadata(_MetadataWriter):
    holds = frozenset({"classes", "several classes", "boxes", "masks"})

    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        super().__init__(dataset, spec)
        self._format, self._in_fractions, self._renames = dataset.native, dataset.in_fractions, dataset.renames
        self._has_objects = dataset.has_objects

    def entry(self, sample: Sample) -> Any:
        return moved(sample.native[0].file, sample), [
            with_split_field(self._fields(line), sample) for line in sample.native
        ]

    def _fields(self, line: Line) -> Fields:
        fields = dict(line.fields)
        if self._has_objects:
            is_listed = isinstance(fields.get("objects"), list)
            fields["objects"] = [] if is_listed else {key: [] for key in line.objects}
        elif self._renames and (key := class_key(fields)):
            given = fields[key] if isinstance(fields[key], list) else [fields[key]]
            names = list(dict.fromkeys(new for name in given if (new := self._renames.get(str(name)))))
            fields[key] = names if isinstance(fields[key], list) else next(iter(names), None)
        return fields

    def pack(self, sample: Sample, output: Finished) -> Packed:
        return Packed(output.masks, data=[self._object(item, output) for item in output.objects] or None)

    def _object(self, item: Object, output: Finished) -> Fields:
        fields, name = dict(item.native), self.classes.name(item.class_index)
        if (key := class_key(fields)) and (self._renames or str(fields[key]) != name):
            fields[key] = int(name) if isinstance(fields[key], int) and not self._renames else name
        if item.moved:
            box = from_box(item.box, self._format)
            fractions = [round(value / side, 6) for value, side in zip(box, output.size * 2, strict=True)]
            fields["bbox"] = fractions if self._in_fractions else rounded(box)
            if isinstance(fields.get("area"), int | float):
                fields["area"] = round(fields["area"] * item.area_ratio, 2)
        return fields


class StandardMetadata(_MetadataWriter):
    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        super().__init__(dataset, spec)
        if dataset.layout == "sidecars":
            refuse_mixing(spec)
        if dataset.has_objects:
            self.holds = frozenset({"boxes"})
        elif dataset.has_masks:
            self.holds = frozenset({"masks"})
        else:
            is_multi_label = any(len(sample.classes) > 1 for sample in dataset.samples)
            self.holds = frozenset({"classes", "several classes"} if is_multi_label else {"classes"})

    def place(self, sample: Sample) -> Place:
        split = split_folder(sample)
        return Place(split, ((split, "_mask.png"),) if sample.layers else ())

    def entry(self, sample: Sample) -> Any:
        fields: Fields = {"file_name": ""}
        if "boxes" in self.holds:
            fields["objects"] = {"bbox": [], "categories": []}
        elif "masks" in self.holds:
            fields["mask_file_name"] = None
        elif "several classes" in self.holds:
            fields["labels"] = sample.classes
        elif self.classes.items:
            fields["label"] = next(iter(sample.classes), None)
        if isinstance(sample.carried, str):
            fields["text"] = sample.carried
        return f"{split_folder(sample)}/{FILE}", [fields]

    def pack(self, sample: Sample, output: Finished) -> Packed:
        objects = [
            {"bbox": rounded(from_box(item.box, "xywh")), "categories": self.classes.name(item.class_index)}
            for item in output.objects
        ]
        return Packed(output.masks, data=objects or None)


def standard(dataset: Dataset, spec: Spec) -> Writer:
    return (MirroredMetadata if dataset.layout == "huggingface" else StandardMetadata)(dataset, spec)
