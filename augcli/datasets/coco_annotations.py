"""One COCO annotation, to an object and back."""

import math
import re
import warnings
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from augcli.datasets.model import Annotation, LabelFormat, Output
from augcli.engine.ops import Object
from augcli.errors import ImageError
from augcli.limits import check_size
from augcli.pixels import Array


class CocoAnnotations(LabelFormat):
    """A category is its file's number and its id there. An object's `extra` is the rest of its annotation."""

    def unpack(self, item: Object) -> Object:
        encoded = item.extra.get("segmentation")
        return (
            msgspec.structs.replace(item, bitmap=_decode_runs(encoded))
            if isinstance(encoded, dict) and encoded
            else item
        )

    def pack(self, annotation: Annotation, output: Output) -> tuple[list[bytes], Any]:
        return [], [(item.category[0], _annotation(item)) for item in output.objects] + annotation.extra


def _decode_runs(encoded: dict[str, Any]) -> Array:
    height, width = encoded["size"]
    check_size(width, height, "a run-length mask is")
    counts = encoded["counts"]
    if isinstance(counts, list):
        if sum(counts) != width * height or min(counts) < 0:
            raise ImageError("a run-length mask does not add up to its size")
        flat = np.repeat((np.arange(len(counts)) % 2).astype(np.uint8), counts)
        return np.ascontiguousarray(flat.reshape(width, height).T)
    from pycocotools import mask

    with warnings.catch_warnings(action="ignore"):
        return np.ascontiguousarray(mask.decode(encoded))


def _encode_runs(bitmap: Array, like: dict[str, Any]) -> dict[str, Any]:
    if isinstance(like["counts"], list):
        changes = np.flatnonzero(np.diff(bitmap.T.ravel(), prepend=0))
        return {"counts": np.diff(changes, prepend=0, append=bitmap.size).tolist(), "size": bitmap.shape}
    from pycocotools import mask

    return {"size": bitmap.shape, "counts": mask.encode(np.asfortranarray(bitmap))["counts"].decode()}


def _rounded(values: Iterable[float]) -> list[float]:
    return [round(value * 100) / 100 for value in values]


def _annotation(item: Object) -> dict[str, Any]:
    left, top, right, bottom = _rounded(item.box) if item.moved else item.box
    computed: dict[str, Any] = {
        "bbox": _rounded((left, top, right - left, bottom - top)),
        "area": (right - left) * (bottom - top),
    }
    if item.bitmap is not None:
        computed["area"] = int(np.count_nonzero(item.bitmap))
        computed["segmentation"] = _encode_runs(item.bitmap, item.extra["segmentation"])
    elif item.rings:
        rings = [np.reshape(ring, (-1, 2)).T for ring in item.rings]
        computed["area"] = float(sum(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 for x, y in rings))
        computed["segmentation"] = [_rounded(ring) if item.moved else ring for ring in item.rings]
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
