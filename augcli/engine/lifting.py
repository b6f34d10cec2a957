"""Lifts objects out of one picture, to be pasted into others."""

import math
from collections.abc import Collection, Iterator
from typing import Any

import cv2
import numpy as np
import shapely
from msgspec import Struct
from msgspec.structs import replace

from augcli.data import NO_CLASS, Object
from augcli.data.objects import Bitmap
from augcli.engine import bitmaps, cuts, regions, resample
from augcli.engine.follow import follow
from augcli.engine.geometry import Rect, translation
from augcli.engine.ops import MOST_SOFTNESS, Cutout, Kinds, Labels, Picture, Style, Warp
from augcli.engine.values import ids_of, regions_of
from augcli.pixels import Array, Size, size_of
from augcli.rasters import Raster

_SUBPIXEL_BITS = 4
_WHOLE = 0.99


class Loan(Struct, frozen=True):
    """An object with a copy of the pixels around it. Most are never pasted, so its labels are cut only when it is."""

    pixels: Array
    masks: tuple[Array, ...]
    corner: tuple[int, int]
    stencil: Array
    shape: Any
    """Where it lies in its own picture, if the labels have objects."""
    labels: Labels
    index: int | None
    raster: Raster | None

    def cutout(self, min_visible: float) -> Cutout:
        """Other objects come along as far as they lie within it, unless less than that share of them does."""
        window = Warp(translation(-self.corner[0], -self.corner[1]), size_of(self.pixels))
        labels, shape = Labels([]), None
        if self.index is not None:
            kept = cuts.only_within(self.labels, self.index, self.shape, Bitmap(self.stencil, *self.corner))
            enough = [at for at, item in enumerate(kept.objects) if item.visible >= min(min_visible, _WHOLE)]
            kept = Labels([kept.objects[at] for at in enough], kept.regions[enough])
            labels = follow(kept, window, (0, 0), Style(0))
            shape = shapely.transform(self.shape, lambda points: points - self.corner)
        return Cutout(
            Picture(self.pixels, replace(labels, masks=self.masks, dropped=0), raster=self.raster), self.stencil, shape
        )


def can_be_lifted(item: Object) -> bool:
    return item.class_index != NO_CLASS and item.visible > _WHOLE and not (item.is_crowd or item.is_echo or item.holes)


def loans_of(picture: Picture, kinds: Kinds) -> Iterator[Loan]:
    labels = picture.labels or Labels([])
    if not kinds.are_objects:
        for _, region in regions_of(labels.masks[0], kinds.has) if labels.masks else ():
            rect = _around(bitmaps.box_of(region), picture.size)
            yield _loan(picture, rect, bitmaps.within(region, rect), None, None)
        return
    for index, item in enumerate(labels.objects):
        if kinds.has(item.class_index) and can_be_lifted(item):
            has_outline = bool(item.rings or item.corners or item.bitmap)
            shape = regions.mended_one(labels.regions[index]) if has_outline else labels.regions[index].envelope
            rect = _around(shape.bounds, picture.size)
            stencil = _filled(shape, rect)
            if labels.masks and not has_outline:
                stencil, shape = _by_mask(stencil, shape, rect, labels.masks[0], kinds.no_class)
            yield _loan(picture, rect, stencil, shape, index)


def _loan(picture: Picture, rect: Rect, stencil: Array, shape: Any, index: int | None) -> Loan:
    assert picture.labels
    pixels, *masks = (resample.window_of(each, rect).copy() for each in (picture.pixels, *picture.labels.masks))
    return Loan(
        pixels, tuple(masks), rect[:2], stencil, shape, replace(picture.labels, masks=()), index, picture.raster
    )


def _around(box: tuple[float, ...], size: Size) -> Rect:
    """With room for a soft edge."""
    left, top = (max(math.floor(value) - MOST_SOFTNESS, 0) for value in box[:2])
    right, bottom = (min(math.ceil(value) + MOST_SOFTNESS, side) for value, side in zip(box[2:], size, strict=True))
    return left, top, right, bottom


def _filled(shape: Any, rect: Rect) -> Array:
    """The pixels of a rectangle that a shape lies on. Even the thinnest has some."""
    stencil = np.zeros((rect[3] - rect[1], rect[2] - rect[0]), np.uint8)
    inner = shape.buffer(-0.25, join_style="mitre")  # Or an edge between two pixels would take both.
    for polygon in regions.polygons_in(inner if inner.area > shape.area / 2 else shape):
        rings = (shapely.get_coordinates(ring) - rect[:2] - 0.5 for ring in shapely.get_rings(polygon))
        points = [np.rint(ring * 2**_SUBPIXEL_BITS).astype(np.int32) for ring in rings]
        cv2.fillPoly(stencil, points, (1,), cv2.LINE_8, _SUBPIXEL_BITS)
    return stencil


def _by_mask(stencil: Array, box: Any, rect: Rect, mask: Array, no_class: Collection[int]) -> tuple[Array, Any]:
    """A box less its background, unless the mask shows nothing in it."""
    tight = stencil & ~np.isin(ids_of(resample.window_of(mask, rect)), list(no_class))
    return (tight, regions.of_bitmap(Bitmap(tight, *rect[:2]))) if tight.any() else (stencil, box)
