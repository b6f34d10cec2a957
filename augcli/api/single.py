"""augment: one array in, one array out."""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, overload

import numpy as np
from msgspec.structs import replace

from augcli.codec import Decoded
from augcli.datasets import Dataset, Sample
from augcli.datasets.arrays import as_image
from augcli.datasets.model import LabelFormat
from augcli.engine.ops import Labels, Object, Picture
from augcli.errors import DataError, SpecError
from augcli.pixels import Array, Size, size_of
from augcli.plan.statistics import make_normalizer
from augcli.spec import Spec, SpecSource, load_spec
from augcli.store import LocalStore
from augcli.workers.augmenter import ORIGINAL, Augmenter, Variant
from augcli.workers.dispatch import Workers
from augcli.workers.normalizer import Normalizer
from augcli.workers.source import Source

_NO_FILE = Sample("", "", "")


class Augmented(NamedTuple):
    image: Array
    masks: list[Array]
    boxes: Array
    """(objects, 4): left, top, right and bottom, in pixels."""
    classes: list[Any]
    keypoints: Array
    """(objects, points, 3), or (points, 3) if they came without boxes: x, y and visibility."""
    kept: list[int]
    """For each box, its index among those that were given."""


class _InMemory(Dataset):
    def __init__(self, spec: Spec, has_objects: bool) -> None:
        super().__init__(LocalStore(), "", [])
        self._has_objects = has_objects
        names = [name for pair in spec.labels.flip_classes for name in pair]
        self.format = LabelFormat({name: [name, *([int(name)] if name.isdecimal() else [])] for name in names})

    @property
    def has_objects(self) -> bool:
        return self._has_objects


@lru_cache(8)
def _prepared(spec: Spec, has_objects: bool) -> tuple[Augmenter, Normalizer | None]:
    if spec.normalize and spec.normalize.needs_statistics and not spec.normalize.statistics:
        raise SpecError("augment has no data set to fit normalize on. Name a run's file in normalize.statistics.")
    dataset = _InMemory(spec, has_objects)
    augmenter = Augmenter(spec, dataset)
    return augmenter, make_normalizer(dataset, augmenter, Workers(0)) if spec.normalize else None


@overload
def augment(spec: SpecSource, image: Any, seed: int | None = None, *, training: bool = True) -> Array: ...
@overload
def augment(
    spec: SpecSource,
    image: Any,
    seed: int | None = None,
    *,
    training: bool = True,
    masks: Any = None,
    boxes: Any = None,
    classes: Sequence[Any] | None = None,
    keypoints: Any = None,
) -> Augmented: ...
def augment(
    spec: SpecSource,
    image: Any,
    seed: int | None = None,
    *,
    training: bool = True,
    masks: Any = None,
    boxes: Any = None,
    classes: Sequence[Any] | None = None,
    keypoints: Any = None,
) -> Array | Augmented:
    """Map an RGB (or grey, or RGBA) array to a new one. Given any labels, return them with it.

    Without a seed each call draws anew. With an output's recorded seed it repeats that output.
    `training=False` applies eval_transforms in place of transforms.
    """
    loaded, pixels = load_spec(spec), as_image(image)
    has_objects = boxes is not None or keypoints is not None
    if keypoints is not None and boxes is None:  # They ride on a box around the whole image, which must stay.
        loaded = replace(loaded, labels=replace(loaded.labels, min_visible=0, min_size=0))
    augmenter, normalizer = _prepared(loaded, has_objects)
    picture = Picture(pixels)
    if has_objects or masks is not None:
        given = [] if masks is None else [masks] if isinstance(masks, np.ndarray) else list(map(np.asarray, masks))
        picture.labels = _labels(loaded, size_of(pixels), given, boxes, classes, keypoints)
    seed = int.from_bytes(os.urandom(6)) if seed is None else int(seed)
    source = Source(picture, Decoded(pixels, picture.size))
    variant = augmenter.finish(_NO_FILE, source, augmenter.preprocess(picture, seed), 0 if training else ORIGINAL, seed)
    result = normalizer(variant.pixels) if normalizer else _own(variant.pixels, pixels)
    if not normalizer and np.ndim(image) == 3 and result.ndim == 2:
        result = result[..., None]
    if picture.labels is None:
        return result
    labelled = with_labels(result, variant, np.shape(keypoints)[-2] if np.size(keypoints) > 1 else 0)
    labelled = labelled._replace(
        masks=[moved.astype(mask.dtype) for moved, mask in zip(variant.masks, given, strict=True)]
    )
    if boxes is None and keypoints is not None:
        points = labelled.keypoints[0] if variant.objects else np.zeros(labelled.keypoints.shape[1:])
        return labelled._replace(boxes=np.zeros((0, 4)), classes=[], kept=[], keypoints=points)
    return labelled


def _own(result: Array, given: Array) -> Array:
    is_borrowed = np.may_share_memory(result, given) or not result.flags.writeable
    return result.copy() if is_borrowed else np.ascontiguousarray(result)


def with_labels(image: Array, variant: Variant, points: int) -> Augmented:
    objects = variant.objects
    keypoints = np.array([item.keypoints or [0] * 3 * points for item in objects], float).reshape(
        len(objects), points, 3
    )
    boxes = np.array([item.box for item in objects], float).reshape(-1, 4)
    return Augmented(
        image, variant.masks, boxes, [item.category for item in objects], keypoints, [item.extra for item in objects]
    )


def _labels(spec: Spec, size: Size, masks: Any, boxes: Any, classes: Sequence[Any] | None, keypoints: Any) -> Labels:
    from augcli.engine.objects import shape_objects, trim_to_canvas

    try:
        corners = (
            np.array([] if keypoints is None else [(0, 0, *size)], float) if boxes is None else np.array(boxes, float)
        )
        corners = corners.reshape(len(corners), 4)
        points: Any = [None] * len(corners)
        if keypoints is not None and len(corners):
            points = np.array(keypoints, float).reshape(len(corners), *np.shape(keypoints)[-2:])
            points = np.dstack([points, np.full(points.shape[:2], 2)]) if points.shape[2] == 2 else points
            points = points.reshape(len(corners), points.shape[1] * 3).tolist()
        names = [0] * len(corners) if classes is None else classes
        rows = enumerate(zip(names, corners.tolist(), points, strict=True))
        objects = [Object(name, tuple(box), keypoints=pose, extra=index) for index, (name, box, pose) in rows]
    except (ValueError, IndexError):
        raise DataError(
            "boxes must be (objects, 4), classes one for each box, and keypoints (objects, points, 2 or 3)."
        ) from None
    if not np.isfinite(corners).all() or (corners[:, 2:] < corners[:, :2]).any():
        raise DataError("A box ends before it starts. Give left, top, right and bottom, in pixels.")
    labels = trim_to_canvas(shape_objects(objects, size, spec.labels.box_fit == "ellipse"), size)[0]
    return replace(labels, masks=tuple(_as_mask(mask, size) for mask in masks))


def _as_mask(mask: Array, size: Size) -> Array:
    if mask.ndim not in (2, 3) or size_of(mask) != size or mask.shape[2:] not in ((), (3,)):
        raise DataError(
            f"A mask has the shape {mask.shape}, not the image's {size[::-1]}. Give several masks as a list."
        )
    ids = mask.astype(np.uint8 if mask.itemsize == 1 else np.uint16)
    if ids.dtype != mask.dtype and (ids != mask).any():
        raise DataError("A mask must hold whole numbers from 0 to 65,535.")
    return ids
