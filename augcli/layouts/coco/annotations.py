"""One COCO annotation, to an object and back."""

import math
from typing import Any

import msgspec
from msgspec import Raw, Struct

from augcli.codec.polygons import read_rings
from augcli.codec.runs import encode_runs
from augcli.data import Object
from augcli.data.objects import Box
from augcli.layouts.places import from_box
from augcli.layouts.shapes import as_turned_box, rounded
from augcli.pixels import Size

_NOTHING = Raw(b"null")
_SURELY_AN_OUTLINE = 256  # Bytes. Any shorter text is decoded, to see whether it holds one.


class Head(Struct, gc=False, forbid_unknown_fields=True):
    """What planning needs of an annotation. Outlines stay text, which takes a quarter of the memory."""

    image_id: Any
    id: Any = None
    category_id: Any = None
    bbox: Any = None
    segmentation: Raw = _NOTHING
    keypoints: Any = None
    iscrowd: Any = 0
    attributes: Any = None
    area: Raw = _NOTHING
    num_keypoints: Raw = _NOTHING

    @property
    def rotation(self) -> float | None:
        """CVAT turns a box clockwise about its centre."""
        degrees = self.attributes.get("rotation") if isinstance(self.attributes, dict) else None
        return degrees if isinstance(degrees, int | float) and self.bbox and not self.has_outline else None

    @property
    def has_outline(self) -> bool:
        if len(self.segmentation) > _SURELY_AN_OUTLINE:
            return True
        outline = msgspec.json.decode(self.segmentation)
        return bool(outline if isinstance(outline, dict) else read_rings(outline))


class _LooseHead(Head, gc=False, forbid_unknown_fields=False):
    pass


_decode_head = msgspec.json.Decoder(Head).decode
_decode_loosely = msgspec.json.Decoder(_LooseHead).decode
_decode_fields = msgspec.json.Decoder(dict[str, Raw]).decode


def decode(text: Raw, drop: tuple[str, ...]) -> tuple[Raw, Head, dict[str, Any]]:
    """An annotation's text without the fields to drop, its head, and those of its fields that are not COCO's own."""
    if drop:
        text = Raw(msgspec.json.encode({key: raw for key, raw in _decode_fields(text).items() if key not in drop}))
    try:
        return text, _decode_head(text), {}
    except msgspec.ValidationError:
        extra = {key: raw for key, raw in _decode_fields(text).items() if key not in Head.__struct_fields__}
        return text, _decode_loosely(text), {key: msgspec.json.decode(raw) for key, raw in extra.items()}


class SecondBox(Struct, frozen=True):
    """The native part of a further box of an annotation, such as vis_bbox. It moves as an object of no class."""

    key: str
    of: Annotation

    @property
    def file(self) -> str:
        return self.of.file


def is_second_box(key: str, value: Any, first: Box) -> bool:
    """Whether a field is named as a box, and lies on the first when read as COCO's are."""
    is_numbers = isinstance(value, list) and len(value) == 4 and all(isinstance(each, int | float) for each in value)
    if not (is_numbers and key.lower().endswith("box")):
        return False
    left, top, width, height = value
    across, down = min(left + width, first[2]) - max(left, first[0]), min(top + height, first[3]) - max(top, first[1])
    smaller = min(width * height, (first[2] - first[0]) * (first[3] - first[1]))
    return bool(width * height == 0 or (min(width, height, across, down) > 0 and across * down >= 0.5 * smaller))


def with_second_boxes(objects: list[Object]) -> list[tuple[Object, dict[str, Object]]]:
    """Each object that has a class, with what is left of its further boxes."""
    wholes: list[tuple[Object, dict[str, Object]]] = []
    for item in objects:
        if not isinstance(item.native, SecondBox):
            wholes.append((item, {}))
        elif wholes and wholes[-1][0].native is item.native.of:
            wholes[-1][1].setdefault(item.native.key, item)
    return wholes


class Annotation:
    """An object's native part: its file, and its text, which is decoded when a worker first needs it."""

    __slots__ = ("_fields", "box_keys", "file", "text")

    def __init__(self, file: str, text: Raw) -> None:
        self.file, self.text = file, text
        self.box_keys: tuple[str, ...] = ()
        self._fields: dict[str, Any] | None = None

    def fields(self) -> dict[str, Any]:
        """All but the ids that are made anew, and the polygons, which the object holds."""
        if self._fields is None:
            self._fields = fields = without_ids(msgspec.json.decode(self.text))
            if not fields.get("bbox"):
                fields.pop("bbox", None)
            has_list = "segmentation" in fields and not isinstance(fields["segmentation"], dict)
            if has_list and not read_rings(fields.pop("segmentation")):
                fields["segmentation"] = []
        return self._fields

    def identity(self) -> Any:
        return [self.file, self.fields()]


def without_ids(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in ("id", "image_id")}


def read_object(head: Head, class_index: int, native: Annotation) -> Object:
    """Raises ValueError, TypeError or ImageError for a malformed one."""
    keypoints = [float(value) for value in head.keypoints] if head.keypoints else []
    if len(keypoints) % 3:
        raise ValueError
    box = _box(head, keypoints)
    if not math.isfinite(sum(box) + sum(keypoints)) or box[2] < box[0] or box[3] < box[1]:
        raise ValueError
    return Object(
        class_index,
        box,
        keypoints=keypoints or None,
        packed=head.segmentation if head.has_outline else None,
        is_crowd=head.iscrowd in (1, "1"),
        attributes=head.attributes if isinstance(head.attributes, dict) else None,
        native=native,
    )


def _box(head: Head, keypoints: list[float]) -> Box:
    if head.bbox:
        left, top, width, height = map(float, head.bbox)
        return left, top, left + width, top + height
    outline = msgspec.json.decode(head.segmentation)
    if isinstance(outline, dict):
        return 0, 0, 0, 0  # It is found when the mask is decoded.
    seen = [value for at in range(0, len(keypoints), 3) if keypoints[at + 2] for value in keypoints[at : at + 2]]
    points = [value for ring in read_rings(outline) for value in ring] or seen
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])


def write_object(item: Object, boxes: dict[str, Object], category_id: Any, size: Size) -> dict[str, Any]:
    """An object that has not moved keeps the very numbers that it was read with."""
    given = dict(item.native.fields()) if item.native else _neutral_fields(item)
    given.pop("category_id", None)
    left, top, right, bottom = rounded(item.box) if item.moved else item.box
    computed: dict[str, Any] = {"bbox": rounded((left, top, right - left, bottom - top)), "area": 0}
    if item.moved or "area" not in given:
        computed["area"] = round(_area(item, given.get("area"), (right - left) * (bottom - top)), 2)
    computed |= _second_boxes(item, boxes)
    if item.native and item.corners:
        computed |= _turned_fields(item, given["attributes"])
    elif outline := _outline(item, given.get("segmentation"), size):
        computed["segmentation"] = outline
    elif not item.native:
        computed["segmentation"] = []
    if item.keypoints:
        computed |= _keypoint_fields(item.keypoints)
    # A hole or a mixed-in window hides keypoints without moving anything.
    if item.keypoints and list(map(float, given.get("keypoints") or ())) != item.keypoints:
        given |= _keypoint_fields(item.keypoints)
    merged = given | computed if item.moved else computed | given
    return {"iscrowd": 0, **merged, "category_id": category_id}


def _second_boxes(item: Object, boxes: dict[str, Object]) -> dict[str, Any]:
    """One that has left the picture is empty."""
    keys = item.native.box_keys if item.native else ()
    return {key: rounded(from_box(boxes[key].box, "xywh")) if key in boxes else [0, 0, 0, 0] for key in keys}


def _turned_fields(item: Object, attributes: dict[str, Any]) -> dict[str, Any]:
    box, degrees = as_turned_box(item.corners or [], item.mirrored)
    return {"bbox": rounded(from_box(box, "xywh")), "attributes": attributes | {"rotation": degrees}}


def _neutral_fields(item: Object) -> dict[str, Any]:
    fields: dict[str, Any] = {"iscrowd": int(item.is_crowd)}
    if item.attributes:
        fields["attributes"] = item.attributes
    return fields


def _area(item: Object, given: Any, of_box: float) -> float:
    if item.bitmap or item.rings or item.corners:
        from augcli.engine.objects import covered_area

        return covered_area(item)
    # An area that came with keypoints is that of a mask which the file leaves out.
    return given * item.area_ratio if isinstance(given, int | float) and given > 0 else of_box


def _outline(item: Object, given: Any, size: Size) -> Any:
    if bitmap := item.bitmap:
        if not given and (rings := _rings_without_holes(item)):
            return rings
        is_plain = isinstance(given, dict) and isinstance(given["counts"], list)
        return encode_runs(bitmap.pixels, bitmap.left, bitmap.top, size, compressed=not is_plain)
    if item.native and not item.moved:
        return list(item.rings)
    return [rounded(ring) for ring in ([item.corners] if item.corners else item.rings)]


def _rings_without_holes(item: Object) -> list[list[float]]:
    """More tools read polygons than run lengths, but a polygon can't have a hole."""
    from augcli.engine.objects import traced_polygons

    polygons = traced_polygons(item)
    return [rings[0] for rings in polygons] if all(len(rings) == 1 for rings in polygons) else []


def _keypoint_fields(keypoints: list[float]) -> dict[str, Any]:
    values: list[float] = []
    for at in range(0, len(keypoints), 3):
        x, y, flag = keypoints[at : at + 3]
        values += (*rounded((x, y)), int(flag)) if flag else (0, 0, 0)
    return {"keypoints": values, "num_keypoints": sum(flag > 0 for flag in keypoints[2::3])}
