"""One COCO annotation, to an object and back."""

import math
import re
from collections.abc import Iterable
from typing import Any

import msgspec

from augcli.codec.runs import decode_runs, encode_runs
from augcli.datasets.model import Annotation, LabelFormat, Output
from augcli.engine.ops import Bitmap, Object
from augcli.pixels import Size


class CocoAnnotations(LabelFormat):
    """A category is its file's number and its id there. An object's `extra` is the rest of its annotation."""

    def unpack(self, item: Object, size: Size) -> Object:
        encoded = item.extra.get("segmentation")
        return (
            msgspec.structs.replace(item, bitmap=Bitmap(*decode_runs(encoded, size)))
            if isinstance(encoded, dict) and encoded
            else item
        )

    def pack(self, annotation: Annotation, output: Output) -> tuple[list[bytes], Any]:
        return [], [(item.category[0], _annotation(item, output.size)) for item in output.objects] + annotation.extra


def _rounded(values: Iterable[float]) -> list[float]:
    return [round(value * 100) / 100 for value in values]


def _annotation(item: Object, size: Size) -> dict[str, Any]:
    from augcli.engine.objects import covered_area

    left, top, right, bottom = _rounded(item.box) if item.moved else item.box
    computed: dict[str, Any] = {
        "bbox": _rounded((left, top, right - left, bottom - top)),
        "area": (right - left) * (bottom - top),
    }
    if item.bitmap is not None:
        computed["area"] = covered_area(item)
        compressed = not isinstance(item.extra["segmentation"]["counts"], list)
        computed["segmentation"] = encode_runs(item.bitmap.pixels, item.bitmap.left, item.bitmap.top, size, compressed)
    elif item.rings:
        computed["area"] = covered_area(item)
        computed["segmentation"] = [_rounded(ring) if item.moved else ring for ring in item.rings]
    elif isinstance(given := item.extra.get("area"), int | float) and given > 0:
        computed["area"] = given * item.area_ratio
    computed["area"] = round(computed["area"], 2)
    if item.keypoints:
        triples = [item.keypoints[at : at + 3] for at in range(0, len(item.keypoints), 3)]
        computed["keypoints"] = [
            v for x, y, flag in triples for v in ((*_rounded((x, y)), int(flag)) if flag else (0, 0, 0))
        ]
        computed["num_keypoints"] = sum(flag > 0 for _, _, flag in triples)
    merged = item.extra | computed if item.moved else computed | item.extra
    return {"iscrowd": 0, **merged, "category_id": item.category[1]}


def read_object(category: tuple[int, Any], source: dict[str, Any]) -> Object:
    extra = {key: value for key, value in source.items() if key not in ("id", "image_id", "category_id")}
    outline, rings = source.get("segmentation"), []
    if not isinstance(outline, dict) and "segmentation" in source:
        parts = [outline] if outline and not isinstance(outline[0], list) else outline or []
        rings = [[float(value) for value in ring] for ring in parts if len(ring) >= 6]
        del extra["segmentation"]
        extra |= {} if rings else {"segmentation": []}
    keypoints = [float(value) for value in source.get("keypoints") or ()]
    if any(len(ring) % 2 for ring in rings) or len(keypoints) % 3:
        raise ValueError
    if source.get("bbox"):
        left, top, width, height = map(float, source["bbox"])
        box = left, top, left + width, top + height
    else:
        extra.pop("bbox", None)
        seen = [value for at in range(0, len(keypoints), 3) if keypoints[at + 2] for value in keypoints[at : at + 2]]
        points = [value for ring in rings for value in ring] or seen or ([0, 0] if isinstance(outline, dict) else [])
        box = min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])
    if not math.isfinite(sum(box) + sum(map(sum, rings)) + sum(keypoints)) or box[2] < box[0] or box[3] < box[1]:
        raise ValueError
    return Object(category, box, tuple(rings), keypoints=keypoints or None, extra=extra)


def mirror_order(names: list[str]) -> list[int]:
    """Where each keypoint's twin is, going by left and right in their names; empty if none has one."""
    swaps = {"left": "right", "right": "left", "l": "r", "r": "l"}
    plain = [str(name).lower() for name in names]
    twins = [re.sub(r"left|right|(?<![a-z])[lr](?![a-z])", lambda side: swaps[side[0]], name) for name in plain]
    order = [plain.index(twin) if twin in plain else at for at, twin in enumerate(twins)]
    return order if order != sorted(order) else []
