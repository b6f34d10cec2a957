"""Gives objects their shapes before the first op, and reads boxes and polygons off them after the last."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import shapely
from msgspec.structs import replace

from augcli.data.objects import Box, Object
from augcli.engine import bitmaps, geometry, regions
from augcli.engine.cuts import clip
from augcli.engine.geometry import Rect
from augcli.engine.ops import Kinds, Labels
from augcli.engine.rings import bridge
from augcli.engine.values import ids_of, regions_of, value_counts
from augcli.pixels import Array, Size

__all__ = [
    "area_within",
    "boxes_of",
    "boxes_of_kinds",
    "bridge",
    "covered_area",
    "settle",
    "shape_objects",
    "traced_polygons",
    "trim_to_canvas",
]

_ROUNDING = 0.51  # Pixels by which a label may overshoot the edge without being worth a mention.
_THINNEST = 0.05  # Pixels. A box that is any thinner would be written with no width.
_THIN, _STRETCH = 20, 4  # Times as long as the object is wide: all of it, and a piece.
_NOISE = 1e-6  # The error that arithmetic may leave in a length or a ratio.
_CIRCLE = np.array([(math.cos(k * math.pi / 16), math.sin(k * math.pi / 16)) for k in range(32)])


def shape_objects(objects: Sequence[Object], size: Size, ellipses: bool) -> Labels:
    """Copies of the objects, each with the most exact region that its label gives."""
    shapes = shapely.box(*np.array([item.box for item in objects], float).reshape(-1, 4).T)
    for index, item in enumerate(objects):
        if item.rings:
            shapes[index] = regions.of_rings(item.rings)
        elif item.corners:
            shapes[index] = regions.of_rings([item.corners])
        elif item.bitmap is not None:
            shapes[index] = regions.of_bitmap(item.bitmap)
        elif ellipses:
            left, top, right, bottom = np.clip(item.box, 0, size * 2)
            radii = (right - left) / 2, (bottom - top) / 2
            shapes[index] = shapely.polygons((_CIRCLE + 1) * radii + (left, top))
    areas = shapely.area(_measurable(objects, shapes)).tolist()
    rows = zip(objects, shapes, areas, strict=True)
    return Labels([replace(item, source_region=shape, source_area=area) for item, shape, area in rows], shapes)


def trim_to_canvas(labels: Labels, size: Size) -> tuple[Labels, int]:
    """Clip labels as they were read, and count those that stuck out. What is left of each counts as all of it."""
    flat = shapely.area(shapely.convex_hull(labels.regions)) <= 0
    if flat.any():
        objects = [item for item, is_flat in zip(labels.objects, flat, strict=True) if not is_flat]
        labels = replace(labels, objects=objects, regions=labels.regions[~flat], dropped=int(flat.sum()))
    bounds = shapely.bounds(labels.regions)
    outside = (bounds[:, :2] < -_ROUNDING) | (bounds[:, 2:] > np.add(size, _ROUNDING))
    trimmed = clip(labels, size)
    for item, region in zip(trimmed.objects, trimmed.regions, strict=True):
        item.visible, item.source_region = 1.0, region
    return trimmed, int(outside.any(axis=1).sum())


def settle(labels: Labels, size: Size, min_visible: float, min_size: float) -> tuple[list[Object], int]:
    """The objects to write, with boxes and polygons brought up to date, and how many were dropped."""
    if not labels.objects:
        return [], labels.dropped
    shapes = _measurable(labels.objects, labels.regions)
    areas, boxes = shapely.area(shapes).tolist(), shapely.bounds(labels.regions).tolist()
    half_picture = size[0] * size[1] / 2 - _NOISE
    kept = []
    for index, (item, area) in enumerate(zip(labels.objects, areas, strict=True)):
        unhidden = 1.0 if item.holes is None else _unhidden_share(item, shapes[index], area)
        visible = item.visible * unhidden
        is_plain_to_see = visible >= min_visible or area * unhidden >= half_picture
        if not visible or not (is_plain_to_see or (unhidden >= min_visible and _is_a_stretch(item, boxes[index]))):
            continue
        result = replace(item, visible=visible, holes=None, source_region=None)
        if item.moved:
            result.area_ratio = area / item.source_area if item.source_area else 1.0
            _read_off(result, labels.regions[index], tuple(boxes[index]), size)
            if _is_too_small(result, item, shapes[index], min_size):
                continue
        kept.append(result)
    return kept, labels.dropped + len(labels.objects) - len(kept)


def covered_area(item: Object) -> float:
    """The area of an object's bitmap, polygons, oriented box or box. What polygons overlap counts once."""
    if item.bitmap is not None:
        return int(np.count_nonzero(item.bitmap.pixels))
    if item.rings:
        return _area_of(regions.of_rings(item.rings))
    if item.corners:
        return _area_of(regions.of_rings([item.corners]))
    left, top, right, bottom = item.box
    return (right - left) * (bottom - top)


def traced_polygons(item: Object) -> list[list[list[float]]]:
    """The exact outline of an object's bitmap: for each piece, its outer ring and then its holes."""
    assert item.bitmap is not None
    return [_rings_of(polygon) for polygon in regions.polygons_in(regions.of_bitmap(item.bitmap).simplify(0))]


def boxes_of(labels: Labels) -> list[Box]:
    """The objects' boxes; or, where there are none, a box around all that is not 0 in each mask."""
    if labels.objects:
        return [tuple(box) for box in shapely.bounds(labels.regions).tolist()]
    rects = (cv2.boundingRect(np.atleast_3d(mask)[..., :3].any(axis=2).view(np.uint8)) for mask in labels.masks)
    return [(left, top, left + width, top + height) for left, top, width, height in rects if width]


def boxes_of_kinds(labels: Labels, kinds: Kinds) -> list[Box]:
    """Of the objects of some classes, or of a mask's connected regions of them."""
    if not kinds.are_objects:
        return [bitmaps.box_of(region) for mask in labels.masks[:1] for _, region in regions_of(mask, kinds.has)]
    chosen = [index for index, item in enumerate(labels.objects) if kinds.has(item.class_index)]
    return [tuple(labels.regions[index].bounds) for index in chosen]


def area_within(labels: Labels, kinds: Kinds | None, rect: Rect) -> float:
    """How much of a rectangle some classes cover. Without any, that is all objects, or all that is not 0 in a mask."""
    if labels.objects:
        chosen = [at for at, item in enumerate(labels.objects) if not kinds or kinds.has(item.class_index)]
        return float(
            shapely.area(shapely.intersection(regions.mended(labels.regions[chosen]), shapely.box(*rect))).sum()
        )
    counts = value_counts(ids_of(labels.masks[0][max(rect[1], 0) : rect[3], max(rect[0], 0) : rect[2]]))
    return sum(count for value, count in counts.items() if (kinds.has(value) if kinds else value))


def _measurable(objects: Sequence[Object], shapes: Array) -> Array:
    """The regions, mended where need be. Plain boxes can't cross themselves, and are spared the check."""
    if any(item.rings or item.corners or item.holes for item in objects):
        return regions.mended(shapes)
    return shapes


def _area_of(region: Any) -> float:
    return float(regions.mended_one(region).area)


def _is_a_stretch(item: Object, box: Box) -> bool:
    """Whether it is a fair length of something thin, such as a crack or a road, however small a share of it that is."""
    if not (item.rings or item.corners or item.bitmap):
        return False
    left, top, right, bottom = item.source_region.bounds
    mean_width = 2 * item.source_area / item.source_region.length
    length = math.hypot(box[2] - box[0], box[3] - box[1])
    return bool(math.hypot(right - left, bottom - top) > _THIN * mean_width and length > _STRETCH * mean_width)


def _unhidden_share(item: Object, region: Any, area: float) -> float:
    share: float = (area - item.holes.area_within(region)) / max(area, 1e-9)
    return share if share > 1e-9 else 0


def _is_too_small(result: Object, item: Object, region: Any, min_size: float) -> bool:
    """Whether the steps left an object too small. `result` is `item` as it would be written."""
    left, top, right, bottom = result.box
    side = min(right - left, bottom - top)
    if side < _THINNEST:
        return True
    if result.corners:
        side = _narrowest(np.reshape(result.corners, (-1, 2)))
    if side >= min_size - _NOISE:
        return False
    source_side = _source_side(item)
    if source_side >= min_size - _NOISE or item.visible < 1 - _NOISE:
        return True
    # It was this small in the source, and is uncut. It stays unless it was scaled down, or squeezed along one axis.
    source = item.source_region
    is_squeezed = side < source_side - _NOISE and region.length > source.length * (1 + _NOISE)
    return bool(is_squeezed or region.area < _area_of(source) * (1 - _NOISE))


def _source_side(item: Object) -> float:
    """The shorter side that an object had before the first step."""
    if item.corners:
        return _narrowest(shapely.get_coordinates(item.source_region.convex_hull))
    left, top, right, bottom = item.source_region.bounds
    return float(min(right - left, bottom - top))


def _narrowest(corners: Array) -> float:
    """The least width of a convex polygon, across any of its edges. For a rectangle it is the shorter side."""
    edges = np.roll(corners, -1, axis=0) - corners
    lengths = np.hypot(*edges.T)
    normals = edges[lengths > _NOISE, ::-1] * (1, -1) / lengths[lengths > _NOISE, None]
    return float(np.ptp(corners @ normals.T, axis=0).min()) if len(normals) else 0.0


def _read_off(item: Object, region: Any, box: Box, size: Size) -> None:
    item.box = box
    if item.bitmap is not None:
        item.box = bitmaps.box_of(item.bitmap)
    elif item.corners:
        item.corners = _fit_corners(item.corners, region, size)
    elif item.rings:
        item.rings = tuple(bridge(_rings_of(polygon)) for polygon in regions.polygons_in(region))


def _rings_of(polygon: Any) -> list[list[float]]:
    return [shapely.get_coordinates(ring)[:-1].ravel().tolist() for ring in shapely.get_rings(polygon)]


def _fit_corners(corners: list[float], region: Any, size: Size) -> list[float]:
    """Four corners around what is left of an oriented box, keeping its direction and staying on the canvas."""
    points = np.reshape(corners, (4, 2))
    sides = np.array([points[1] - points[0], points[3] - points[0]])
    is_on_canvas = geometry.is_inside((*points.min(axis=0), *points.max(axis=0)), size)
    is_whole = is_on_canvas and region.area >= 0.99 * shapely.polygons(points).area
    if not is_whole and abs(np.linalg.det(sides)) > 1e-9:
        along = (shapely.get_coordinates(region) - points[0]) @ np.linalg.inv(sides)
        (u0, v0), (u1, v1) = along.min(axis=0), along.max(axis=0)
        points = np.array([(u0, v0), (u1, v0), (u1, v1), (u0, v1)]) @ sides + points[0]
    fitted: list[float] = points.clip(0, size).ravel().tolist()
    return fitted
