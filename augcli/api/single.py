"""augment: one array in, one array out."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple, overload

import numpy as np
from msgspec.structs import replace

from augcli.codec import Decoded
from augcli.data import NO_CLASS, Classes, Dataset, Layer, Object, Sample
from augcli.engine.ops import Labels, Pair, Picture
from augcli.engine.pairs import pair_of
from augcli.errors import DataError, ImageError, SpecError
from augcli.execution.dispatch import Workers
from augcli.layouts.arrays import as_image
from augcli.pipeline.augmenter import ORIGINAL, Augmenter, Variant
from augcli.pipeline.normalizer import Normalizer
from augcli.pipeline.source import Source
from augcli.pixels import Array, Size, size_of
from augcli.plan.statistics import make_normalizer
from augcli.rasters import Raster, band_axis, is_picture_type
from augcli.spec import Spec, SpecSource, load_spec
from augcli.store import LocalStore

_NO_FILE = Sample("", "", "")
_WITH_MASK = Sample("", "", "", layers=(Layer("", ""),))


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
    pairs: Sequence[Array] = ()


def _named_classes(spec: Spec) -> list[str]:
    lists = (*spec.labels.flip_classes, *(step.aims_at() or () for step in spec.all_steps))
    return list(dict.fromkeys(name for names in lists for name in names))


@lru_cache(8)
def _prepared(spec: Spec, has_objects: bool) -> tuple[Augmenter, Normalizer | None]:
    """Its only classes are those that the spec names. The others need no index."""
    if spec.normalize and spec.normalize.needs_statistics and not spec.normalize.statistics:
        raise SpecError("augment has no data set to fit normalize on. Name a run's file in normalize.statistics.")
    if spec.tile:
        raise SpecError("tile makes many images of one, and augment gives one. Use run or flow, or leave that key out.")
    names = _named_classes(spec)
    dataset = Dataset(
        layout="arrays",
        store=LocalStore(),
        root="",
        samples=[] if has_objects else [_WITH_MASK],
        classes=Classes.named(names),
        shapes=frozenset({"boxes"}) if has_objects else frozenset(),
        mask_fill=spec.labels.mask_fill or 0,
    )
    swapped = (name for pair in spec.labels.flip_classes for name in pair)
    if not has_objects and not all(map(str.isdecimal, swapped)):  # They are the classes of boxes, and it has none.
        spec = replace(spec, labels=replace(spec.labels, flip_classes=()))
    augmenter = Augmenter(spec, dataset, mixes=False)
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
    pairs: Any = None,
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
    pairs: Any = None,
) -> Array | Augmented:
    """Map an RGB (or grey, or RGBA) array to a new one. Given any labels, return them with it.

    Without a seed each call draws anew. With an output's recorded seed it repeats that output.
    `training=False` applies eval_transforms in place of transforms.
    """
    loaded = load_spec(spec)
    picture = _as_picture(image, takes_any_type=bool(loaded.levels))
    pixels = picture.pixels
    has_objects = boxes is not None or keypoints is not None
    if keypoints is not None and boxes is None:  # They ride on a box around the whole image, which must stay.
        loaded = replace(loaded, labels=replace(loaded.labels, min_visible=0, min_size=0))
    augmenter, normalizer = _prepared(loaded, has_objects)
    given_masks, given_pairs = _as_list(masks), _as_list(pairs)
    if given_pairs:
        picture.pairs = tuple(_as_pair(each, picture, loaded) for each in given_pairs)
    if has_objects or masks is not None or pairs is not None:
        picture.labels = _labels(loaded, size_of(pixels), given_masks, boxes, classes, keypoints)
    seed = int.from_bytes(os.urandom(6)) if seed is None else int(seed)
    source = Source(picture, Decoded(pixels, picture.size))
    variant = augmenter.finish(_NO_FILE, source, augmenter.preprocess(picture, seed), 0 if training else ORIGINAL, seed)
    result = _result(variant.pixels, variant.raster, image, normalizer)
    if picture.labels is None:
        return result
    labelled = with_labels(result, variant, np.shape(keypoints)[-2] if np.size(keypoints) > 1 else 0)
    moved_pairs = [
        _result(pair.picture.pixels, pair.picture.raster, like, None if pair.is_measurement else normalizer)
        for pair, like in zip(variant.pairs, given_pairs, strict=True)
    ]
    moved = [mask.astype(like.dtype) for mask, like in zip(variant.masks, given_masks, strict=True)]
    if boxes is None and keypoints is not None:
        points = labelled.keypoints[0] if variant.objects else np.zeros(labelled.keypoints.shape[1:])
        return Augmented(result, moved, np.zeros((0, 4)), [], points, [], moved_pairs)
    swapped = augmenter.sources.dataset.classes
    given = {} if classes is None else dict(enumerate(classes))
    names = [_class_of(item, given.get(item.native, 0), swapped) for item in variant.objects]
    return labelled._replace(
        masks=moved, classes=names, kept=[item.native for item in variant.objects], pairs=moved_pairs
    )


def _as_picture(image: Any, takes_any_type: bool) -> Picture:
    """Whole levels of 0 to 255 are taken for 8 bits, whatever their type, unless it `takes_any_type` as it is."""
    array = np.asarray(image)
    is_numbers = array.ndim in (2, 3) and array.size and array.dtype.kind in "uif"
    is_bands = array.ndim == 3 and array.shape[2] > 4 and band_axis(array.shape) == 2
    if is_numbers and (is_bands or (array.shape[2:] <= (4,) and not is_picture_type(array))):
        if not (is_bands or takes_any_type):
            with suppress(DataError):
                return Picture(as_image(array))
        pixels = np.ascontiguousarray(array[..., 0] if array.shape[2:] == (1,) else array)
        return Picture(pixels, raster=Raster(pixels.ndim == 3 and pixels.shape[2] != 3))
    return Picture(as_image(array))


def _as_pair(pair: Array, image: Picture, spec: Spec) -> Pair:
    try:
        return pair_of(image, _as_picture(pair, takes_any_type=True), spec.says_pairs_are_photos)
    except ImageError as error:
        raise DataError(f"The image and a pair don't fit: {error}.") from None


def _result(pixels: Array, raster: Raster | None, given: Any, normalizer: Normalizer | None) -> Array:
    if normalizer:
        return normalizer(pixels, raster)
    result = _own(pixels, given) if isinstance(given, np.ndarray) else pixels.copy()
    return result[..., None] if result.ndim == 2 and np.ndim(given) == 3 else result


def _as_list(masks: Any) -> list[Array]:
    if masks is None:
        return []
    return [masks] if isinstance(masks, np.ndarray) else list(map(np.asarray, masks))


def _class_of(item: Object, given: Any, swapped: Classes) -> Any:
    """The class as it was given, unless a mirror swapped it. A number stays a number."""
    name = swapped.name(item.class_index)
    if not name or name == str(given):
        return given
    return int(name) if name.isdecimal() and not isinstance(given, str) else name


def _own(result: Array, given: Array) -> Array:
    is_borrowed = np.may_share_memory(result, given) or not result.flags.writeable
    return result.copy() if is_borrowed else np.ascontiguousarray(result)


def with_labels(image: Array, variant: Variant, points: int) -> Augmented:
    """Its classes and `kept` are left for the caller."""
    objects = variant.objects
    keypoints = np.zeros((len(objects), 3 * points))
    for row, item in zip(keypoints, objects, strict=True):
        row[: len(item.keypoints or ())] = item.keypoints or ()
    boxes = np.array([item.box for item in objects], float).reshape(-1, 4)
    return Augmented(image, variant.masks, boxes, [], keypoints.reshape(len(objects), points, 3), [])


def _labels(spec: Spec, size: Size, masks: Any, boxes: Any, classes: Sequence[Any] | None, keypoints: Any) -> Labels:
    from augcli.engine.objects import shape_objects, trim_to_canvas

    if spec.classes:
        raise SpecError("classes needs a whole data set. Use run or flow, or leave that key out for augment.")
    if boxes is None:
        boxes = [] if keypoints is None else [(0, 0, *size)]
    indexes = {name: index for index, name in enumerate(_named_classes(spec))}
    try:
        corners = np.array(boxes, float).reshape(len(boxes), 4)
        names = [0] * len(corners) if classes is None else classes
        rows = enumerate(zip(names, corners.tolist(), _poses(keypoints, len(corners)), strict=True))
        objects = [
            Object(indexes.get(str(name), NO_CLASS), tuple(box), keypoints=pose, native=index)
            for index, (name, box, pose) in rows
        ]
    except ValueError, IndexError, TypeError:
        raise DataError(
            "boxes must be (objects, 4), classes one for each box, and keypoints (objects, points, 2 or 3)."
        ) from None
    if not np.isfinite(corners).all() or (corners[:, 2:] < corners[:, :2]).any():
        raise DataError("A box ends before it starts. Give left, top, right and bottom, in pixels.")
    labels = trim_to_canvas(shape_objects(objects, size, spec.labels.box_fit == "ellipse"), size)[0]
    return replace(labels, masks=tuple(_as_mask(mask, size) for mask in masks))


def _poses(keypoints: Any, count: int) -> list[Any]:
    if keypoints is None or not count:
        return [None] * count
    points = np.array(keypoints, float).reshape(count, *np.shape(keypoints)[-2:])
    if points.shape[2] == 2:
        points = np.dstack([points, np.full(points.shape[:2], 2)])
    poses: list[Any] = points.reshape(count, points.shape[1] * 3).tolist()
    return poses


def _as_mask(mask: Array, size: Size) -> Array:
    if mask.ndim not in (2, 3) or size_of(mask) != size or mask.shape[2:] not in ((), (3,)):
        raise DataError(
            f"A mask has the shape {mask.shape}, not the image's {size[::-1]}. Give several masks as a list."
        )
    ids = mask.astype(np.uint8 if mask.itemsize == 1 else np.uint16)
    if ids.dtype != mask.dtype and (ids != mask).any():
        raise DataError("A mask must hold whole numbers from 0 to 65,535.")
    return ids
