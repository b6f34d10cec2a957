"""Takes away the parts of objects that leave the canvas, or that another picture is painted over."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from msgspec.structs import replace

from augcli.engine import bitmaps, geometry, keypoints, regions
from augcli.engine.geometry import Rect
from augcli.engine.ops import Labels
from augcli.pixels import Array, Size

_SLIVER = 0.004  # Pixels. Rounding, in label files and in moves, leaves strips up to this thin along a cut.

_Cut = Callable[[Array, float], Array]
"""Maps regions to what is left of them. The number moves the edge of the cut that much further into them."""


def clip(labels: Labels, size: Size) -> Labels:
    """Cut objects down to the canvas. They are changed in place, so the caller must own them."""
    for item in labels.objects:
        if item.keypoints:
            item.keypoints = keypoints.on_canvas(item.keypoints, size)
    bounds = shapely.bounds(labels.regions).tolist()
    crossing = [index for index, box in enumerate(bounds) if not geometry.is_inside(box, size)]
    if not crossing:
        return labels
    # A box that is cut for the first time stays convex, so no sliver can hang from it.
    concave = [index for index in crossing if labels.objects[index].rings or labels.objects[index].visible < 1]
    canvas = (0, 0, *size)
    return _cut(labels, crossing, concave, lambda whole, extra: shapely.intersection(whole, _grown(canvas, -extra)))


def cover(labels: Labels, rect: Rect, size: Size) -> Labels:
    """Cut a rectangle out of the objects."""
    window = _grown(rect, 0)
    labels = replace(labels, objects=[replace(item) for item in labels.objects])
    for item in labels.objects:
        if item.keypoints:
            item.keypoints = keypoints.removed_under(item.keypoints, window, size)
        if item.bitmap is not None:
            item.bitmap = bitmaps.erase(item.bitmap, rect)
    covered = np.flatnonzero(shapely.intersects(labels.regions, window)).tolist()
    return _cut(labels, covered, covered, lambda whole, extra: shapely.difference(whole, _grown(rect, extra)))


@lru_cache(16)
def _grown(rect: Rect, margin: float) -> Any:
    left, top, right, bottom = rect
    return shapely.box(left - margin, top - margin, right + margin, bottom + margin)


def _cut(labels: Labels, indexes: list[int], may_leave_slivers: list[int], cut: _Cut) -> Labels:
    wholes, pieces = labels.regions.copy(), labels.regions.copy()
    wholes[indexes] = regions.normalized(wholes[indexes])
    pieces[indexes] = cut(wholes[indexes], 0)
    if may_leave_slivers:
        pieces[may_leave_slivers] = _without_slivers(pieces[may_leave_slivers], cut(wholes[may_leave_slivers], _SLIVER))
    before, after = shapely.area(np.array([wholes, pieces])).tolist()
    for index in indexes:
        item = labels.objects[index]
        item.visible *= after[index] / max(before[index], after[index]) if after[index] > 1e-9 else 0
        item.moved = True
    kept = [index for index, item in enumerate(labels.objects) if item.visible]
    dropped = labels.dropped + len(labels.objects) - len(kept)
    return replace(labels, objects=[labels.objects[index] for index in kept], regions=pieces[kept], dropped=dropped)


def _without_slivers(pieces: Array, closer_cut: Array) -> Array:
    """A sliver shows in no pixel, but would stretch the box. Where one does, the closer cut is taken."""
    is_stretched = (abs(shapely.bounds(pieces) - shapely.bounds(closer_cut)) > 0.5).any(axis=1)
    return np.where(is_stretched, closer_cut, pieces)
