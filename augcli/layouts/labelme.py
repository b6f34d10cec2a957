"""LabelMe: a JSON file for each image."""

import json
import math
import zlib
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import count
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from augcli.data import NO_CLASS, Dataset, Object, Sample
from augcli.data.paths import relative
from augcli.errors import counted
from augcli.layouts import shapes
from augcli.layouts.base import Finished, Layout, Packed, Place, Request, Writer, moved, split_folder
from augcli.layouts.inventory import Tree
from augcli.layouts.label_files import LabelFile, find_label_files, read_label_files
from augcli.layouts.places import places_in
from augcli.spec.model import InputOptions

_WRITTEN_ANEW = ("shapes", "imagePath", "imageData", "imageWidth", "imageHeight")
_ORIENTED = ("oriented_rectangle", "rotation")
_MOVABLE = ("rectangle", "polygon", "circle", *_ORIENTED)
_NEW_FILE = {"version": "5.5.0", "flags": {}}


class _Shape(Struct, frozen=True):
    """An object's native part."""

    fields: dict[str, Any]
    """All but its label."""
    number: int
    """Its place in its file."""
    file: int
    """A checksum of that file, which tells its groups from those of a mixing partner."""


def _is_labelme(start: bytes) -> bool:
    has_own_key = any(key in start for key in (b'"imagePath"', b'"shape_type"', b'"imageData"', b'"points"'))
    return has_own_key and (b'"shapes"' in start or b'"imageData"' in start)


def _read(tree: Tree, request: Request) -> Dataset | None:
    found = find_label_files(tree, request, tree.ending_in("json"), _is_labelme)
    if not found:
        return None
    return read_label_files(tree, request, "labelme", found, partial(parse, options=request.spec.input))


def parse(data: bytes, options: InputOptions) -> LabelFile:
    try:
        return _file(json.loads(data), zlib.crc32(data), options)
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise ValueError(f" not valid JSON ({error})") from None
    except KeyError, TypeError, AttributeError, IndexError, OverflowError:
        raise ValueError(" not LabelMe, whose shapes each have a label and points") from None
    except ValueError as error:
        raise ValueError(f" {error}") from None


def _file(content: dict[str, Any], checksum: int, options: InputOptions) -> LabelFile:
    rest = {key: content[key] for key in content if key not in (*_WRITTEN_ANEW, *options.drop)}
    objects, names, unmoved = [], [], set(places_in(rest, options.keep))
    for number, shape in enumerate(content["shapes"]):
        if (kind := shape.get("shape_type") or "polygon") in options.drop:
            continue
        if kind not in _MOVABLE:
            unmoved.add(str(kind))
            continue
        item = _object(kind, [float(value) for x, y in shape["points"] for value in (x, y)])
        fields = {key: shape[key] for key in shape if key not in ("label", *options.drop)} | {"shape_type": kind}
        item.native = _Shape(fields, number, checksum)
        item.attributes = {name: True for name, is_set in (shape.get("flags") or {}).items() if is_set} or None
        unmoved.update(places_in(fields, ("points", *options.keep)))
        objects.append(item)
        names.append(shape["label"].strip())
    size = int(content.get("imageWidth") or 0), int(content.get("imageHeight") or 0)
    return LabelFile(objects, names, size if all(size) else None, rest, tuple(unmoved))


def _object(kind: str, points: list[float]) -> Object:
    if kind == "polygon":
        return shapes.polygon(points)
    if kind in _ORIENTED:
        return shapes.oriented(points)
    if len(points) != 4 and (kind, len(points)) != ("rectangle", 8):
        raise ValueError(f"a {kind} does not have two points")
    if kind == "rectangle":
        return Object(NO_CLASS, shapes.box_around(points))
    radius = math.dist(points[:2], points[2:])
    return shapes.ellipse((points[0], points[1]), (radius, radius))


def _outlines(item: Object) -> list[tuple[str, list[float]]]:
    """The type and the points of each shape that an object is written as."""
    kind = item.native.fields["shape_type"] if item.native else ""
    if kind == "circle" and len(item.rings) == 1 and (circle := shapes.as_circle(item.rings[0])):
        (x, y), radius = circle
        return [(kind, [x, y, x + radius, y])]
    if item.rings or item.bitmap or item.corners:
        return [(kind if kind in _ORIENTED else "polygon", ring) for ring in shapes.rings_of(item)]
    has_four_points = item.native and len(item.native.fields["points"]) == 4
    return [("rectangle", shapes.corners_of(item.box) if has_four_points else list(item.box))]


class MirroredLabelMe(Writer):
    name = "labelme"
    holds = frozenset({"boxes", "polygons", "oriented", "truncated", "difficult", "occluded"})

    def place(self, sample: Sample) -> Place:
        return Place(moved(sample.folder, sample), ((moved(sample.native, sample), ".json"),))

    def pack(self, sample: Sample, output: Finished) -> Packed:
        listed: list[dict[str, Any]] = []
        groups = _Groups()
        for item in output.objects:
            listed += self._shapes(item, groups)
        image = relative(output.path, self.place(sample).label_files[0][0])
        width, height = output.size
        fields = {"shapes": listed, "imagePath": image, "imageData": None, "imageHeight": height, "imageWidth": width}
        text = json.dumps((sample.carried or _NEW_FILE) | fields, ensure_ascii=False, indent=2)
        return Packed((), [text.encode(errors="backslashreplace")])

    def _shapes(self, item: Object, groups: _Groups) -> list[dict[str, Any]]:
        flags = {name: True for name, value in (item.attributes or {}).items() if name in self.holds and value}
        fields = item.native.fields if item.native else {"points": [], "flags": flags}
        shape = {"label": self.classes.name(item.class_index)} | fields
        outlines = _outlines(item)
        shape["group_id"] = groups.of(item, is_in_pieces=len(outlines) > 1)
        if item.native and not item.moved:
            return [shape]
        if item.corners and "direction" in shape:
            shape["direction"] = math.radians(shapes.as_turned_box(item.corners, is_mirrored=False)[1])
        return [shape | {"shape_type": kind, "points": _pairs(points)} for kind, points in outlines]


def _pairs(points: list[float]) -> list[list[float]]:
    return [shapes.rounded(points[at : at + 2]) for at in range(0, len(points), 2)]


class _Groups:
    """Shapes with one group id are one object, so a partner's, or a reflection's, need ids of their own."""

    def __init__(self) -> None:
        self._ids: dict[Any, Any] = {}
        self._repeats: Counter[tuple[int, int]] = Counter()

    def of(self, item: Object, is_in_pieces: bool) -> Any:
        given = item.native.fields.get("group_id") if item.native else None
        if given is None and not is_in_pieces:
            return None
        key: Any = id(item)
        if given is not None:
            self._repeats[item.native.file, item.native.number] += 1
            key = str(given), item.native.file, self._repeats[item.native.file, item.native.number]
        if key not in self._ids:
            taken = list(self._ids.values())
            is_free = given is not None and given not in taken
            self._ids[key] = given if is_free else next(number for number in count(1) if number not in taken)
        return self._ids[key]


class StandardLabelMe(MirroredLabelMe):
    def place(self, sample: Sample) -> Place:
        return Place(split_folder(sample), ((split_folder(sample), ".json"),))


def _portable(dataset: Dataset, to: str) -> Dataset:
    if to == "labelme":
        return dataset
    if flagged := sum(any(((sample.carried or {}).get("flags") or {}).values()) for sample in dataset.samples):
        dataset = dataset.noting(f"Left out the flags of {counted(flagged, 'whole image')}, which {to} can't hold.")
    return replace(dataset, samples=[replace(each, objects=_grouped(each.objects)) for each in dataset.samples])


def _grouped(objects: Sequence[Object]) -> list[Object]:
    """Polygons of one class and group are the pieces of one object."""
    wholes: dict[Any, Object] = {}
    for item in objects:
        group = item.native.fields.get("group_id")
        key = (item.class_index, str(group)) if item.rings and group is not None else id(item)
        rings = wholes[key].rings + item.rings if key in wholes else ()
        points = [value for ring in rings for value in ring]
        wholes[key] = replace(wholes[key], rings=rings, box=shapes.box_around(points)) if rings else item
    return list(wholes.values())


LAYOUT = Layout("labelme", MirroredLabelMe, StandardLabelMe, _read, portable=_portable)
