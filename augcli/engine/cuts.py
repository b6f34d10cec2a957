"""Takes away the parts of objects that leave the canvas, or that another picture is painted over."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
import shapely
from msgspec.structs import replace

from augcli.data.objects import Bitmap, Box, Object
from augcli.engine import bitmaps, geometry, keypoints, regions
from augcli.engine.geometry import Rect
from augcli.engine.ops import Labels
from augcli.pixels import Array, Size

_SLIVER = 0.004  # Pixels. Rounding, in label files and in moves, leaves strips up to this thin along a cut.


def clip(labels: Labels, size: Size) -> Labels:
    """Cut objects down to the canvas. They are changed in place, so the caller must own them."""
    for item in labels.objects:
        if item.keypoints:
            item.keypoints = keypoints.on_canvas(item.keypoints, size)
    bounds = shapely.bounds(labels.regions).tolist()
    crossing = [index for index, box in enumerate(bounds) if not geometry.is_inside(box, size)]
    if not crossing:
        return labels
    canvas = (0, 0, *size)
    if _are_convex([labels.objects[index] for index in crossing]):
        return _cut(labels, crossing, lambda wholes: shapely.intersection(wholes, _grown(canvas, 0)))
    return _cut(labels, crossing, partial(_without_slivers, shapely.intersection, canvas, _grown(canvas, -_SLIVER)))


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
    return _cut(labels, covered, partial(_without_slivers, shapely.difference, rect, _grown(rect, _SLIVER)))


def near(labels: Labels, box: Box) -> list[int]:
    """The indexes of the objects whose bounds overlap a box."""
    bounds = shapely.bounds(labels.regions)
    found: list[int] = np.flatnonzero(((bounds[:, :2] < box[2:]) & (bounds[:, 2:] > box[:2])).all(axis=1)).tolist()
    return found


def cover_with(labels: Labels, shape: Any, stencil: Bitmap, size: Size) -> Labels:
    """Cut any shape out of the objects. The stencil has its pixels."""
    labels, covered = replace(labels, objects=labels.objects.copy()), near(labels, shape.bounds)
    for index in covered:
        item = labels.objects[index] = replace(labels.objects[index])
        if item.keypoints:
            item.keypoints = keypoints.removed_under(item.keypoints, shape, size)
        if item.bitmap is not None:
            item.bitmap = bitmaps.where(item.bitmap, stencil, 0)
    return _cut(labels, covered, lambda wholes: _areas_of(shapely.difference(wholes, shape))) if covered else labels


def only_within(labels: Labels, index: int, shape: Any, stencil: Bitmap) -> Labels:
    """One object, and what its shape holds of the others."""
    found = sorted({index, *near(labels, shape.bounds)})
    labels = Labels([replace(labels.objects[at]) for at in found], labels.regions[found])
    others = [place for place, at in enumerate(found) if at != index]
    for item in (labels.objects[place] for place in others):
        if item.keypoints:
            item.keypoints = keypoints.only_under(item.keypoints, shape)
        if item.bitmap is not None:
            item.bitmap = bitmaps.where(item.bitmap, stencil, 1)
    return _cut(labels, others, lambda wholes: _areas_of(shapely.intersection(wholes, shape))) if others else labels


def _areas_of(shapes: Array) -> Array:
    """Where two outlines share an edge, a cut leaves lines and slivers, which would stretch a box."""
    solid = ([part for part in regions.polygons_in(each) if part.area > _SLIVER * part.length] for each in shapes)
    return np.array([shapely.MultiPolygon(parts) for parts in solid])


@lru_cache(16)
def _grown(rect: Rect, margin: float) -> Any:
    left, top, right, bottom = rect
    return shapely.box(left - margin, top - margin, right + margin, bottom + margin)


def _cut(labels: Labels, indexes: list[int], cut: Callable[[Array], Array]) -> Labels:
    """`cut` maps valid regions to what is left of them."""
    objects = [labels.objects[index] for index in indexes]
    wholes = labels.regions[indexes]
    if not _are_convex(objects):
        wholes = regions.normalized(wholes)
    elif not shapely.is_valid(wholes).all():  # A bend can fold a box.
        wholes = regions.rebuilt(wholes)
    pieces = cut(wholes)
    for item, before, after in zip(objects, shapely.area(wholes).tolist(), shapely.area(pieces).tolist(), strict=True):
        item.visible *= after / max(before, after) if after > 1e-9 else 0
        item.moved = True
    shapes = labels.regions.copy()
    shapes[indexes] = pieces
    kept = [index for index, item in enumerate(labels.objects) if item.visible]
    dropped = labels.dropped + len(labels.objects) - len(kept)
    return replace(labels, objects=[labels.objects[index] for index in kept], regions=shapes[kept], dropped=dropped)


def _are_convex(objects: list[Object]) -> bool:
    """Whether all are plain boxes that nothing has cut. They are the most common, and need the fewest checks."""
    return all(item.visible == 1 and not (item.rings or item.corners or item.bitmap) for item in objects)


def _without_slivers(operation: Callable[[Any, Any], Any], rect: Rect, closer_rect: Any, wholes: Array) -> Array:
    """A set operation with a rectangle. A sliver shows in no pixel but stretches a box, so it is cut off too."""
    pieces: Array = operation(wholes, _grown(rect, 0))
    for index in _lying_along(wholes, rect):
        closer = operation(wholes[index], closer_rect)
        if (abs(shapely.bounds(pieces[index]) - shapely.bounds(closer)) > 0.5).any():
            pieces[index] = closer
    return pieces


def _lying_along(shapes: Array, rect: Rect) -> set[int]:
    """The indexes of the shapes that have an edge on the line of one of a rectangle's sides."""
    points, owners = shapely.get_coordinates(shapes, return_index=True)
    is_near = abs(np.hstack([points, points]) - rect) < _SLIVER
    return set(owners[1:][(is_near[1:] & is_near[:-1]).any(axis=1)].tolist())
