"""Gives objects their shapes before the first op, and reads boxes and polygons off them after the last."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import shapely
from msgspec.structs import replace

from augcli.engine import geometry
from augcli.engine.follow import clip, valid
from augcli.engine.geometry import Box
from augcli.engine.ops import Labels, Object
from augcli.pixels import Array, Size

_ROUNDING = 0.51  # Pixels by which a label may overshoot the edge without being worth a mention.
_CIRCLE = np.array([(math.cos(k * math.pi / 16), math.sin(k * math.pi / 16)) for k in range(32)])


def shape_objects(objects: Sequence[Object], size: Size, ellipses: bool) -> Labels:
    regions = shapely.box(*np.array([item.box for item in objects], float).reshape(-1, 4).T)
    for index, item in enumerate(objects):
        if item.rings or item.corners:
            rings = [np.reshape(ring, (-1, 2)) for ring in item.rings or [item.corners or []]]
            regions[index] = shapely.multipolygons([shapely.polygons(ring) for ring in rings])
        elif item.bitmap is not None:
            regions[index] = _outline(item.bitmap)
        elif ellipses:
            left, top, right, bottom = np.clip(item.box, 0, size * 2)
            radii = (right - left) / 2, (bottom - top) / 2
            regions[index] = shapely.polygons((_CIRCLE + 1) * radii + (left, top))
    return Labels([replace(item) for item in objects], regions)


def trim_to_canvas(labels: Labels, size: Size) -> tuple[Labels, int]:
    """Clip labels as they were read, and count those that stuck out. What was never seen was not cut off."""
    flat = shapely.area(shapely.convex_hull(labels.regions)) <= 0
    if flat.any():
        objects = [item for item, is_flat in zip(labels.objects, flat, strict=True) if not is_flat]
        labels = replace(labels, objects=objects, regions=labels.regions[~flat], dropped=int(flat.sum()))
    bounds = shapely.bounds(labels.regions)
    outside = (bounds[:, :2] < -_ROUNDING) | (bounds[:, 2:] > np.add(size, _ROUNDING))
    trimmed = clip(labels, size)
    for item in trimmed.objects:
        item.visible = 1.0
    return trimmed, int(outside.any(axis=1).sum())


def _outline(bitmap: Array) -> Any:
    """A bitmap's exact outline, as the union of its runs of pixels."""
    rows, columns = np.nonzero(np.diff(bitmap.astype(bool), axis=1, prepend=False, append=False))
    return shapely.union_all(shapely.box(columns[::2], rows[::2], columns[1::2], rows[::2] + 1)).simplify(0)


def settle(labels: Labels, size: Size, min_visible: float) -> tuple[list[Object], int]:
    """The objects to write, with boxes and polygons brought up to date, and how many were dropped."""
    kept = []
    for item, region, box in zip(labels.objects, labels.regions, shapely.bounds(labels.regions).tolist(), strict=True):
        if item.holes is not None:
            whole = valid(region)
            seen = shapely.difference(whole, valid(item.holes)).area / max(whole.area, 1e-9)
            item = replace(item, visible=item.visible * seen)
        if item.visible < min_visible or not item.visible:
            continue
        if item.moved:
            item = _read_off(item, region, (box[0], box[1], box[2], box[3]), size)
            if min(item.box[2] - item.box[0], item.box[3] - item.box[1]) < 0.05:
                continue
        kept.append(item)
    return kept, labels.dropped + len(labels.objects) - len(kept)


def _read_off(item: Object, region: Any, box: Box, size: Size) -> Object:
    if item.bitmap is not None:
        left, top, width, height = cv2.boundingRect(item.bitmap)
        return replace(item, box=(left, top, left + width, top + height))
    if item.corners:
        return replace(item, box=box, corners=_fit_corners(item.corners, region, size))
    if item.rings:
        pieces = [piece for piece in shapely.get_parts(region) if piece.geom_type == "Polygon" and not piece.is_empty]
        return replace(item, box=box, rings=tuple(_one_ring(piece) for piece in pieces))
    return replace(item, box=box)


def _one_ring(polygon: Any) -> list[float]:
    return bridge([shapely.get_coordinates(ring)[:-1].ravel().tolist() for ring in shapely.get_rings(polygon)])


def bridge(rings: Sequence[list[float]]) -> list[float]:
    """Join rings into one by going out and back along the shortest line, which encloses no area."""
    joined = np.reshape(rings[0], (-1, 2))
    for ring in (np.reshape(ring, (-1, 2)) for ring in rings[1:]):
        gaps = ((joined[:, None] - ring[None]) ** 2).sum(axis=2)
        here, there = divmod(int(gaps.argmin()), len(ring))
        joined = np.concatenate([joined[: here + 1], ring[there:], ring[: there + 1], joined[here:]])
    flat: list[float] = joined.ravel().tolist()
    return flat


def _fit_corners(corners: list[float], region: Any, size: Size) -> list[float]:
    """Four corners around what is left of an oriented box, keeping its direction and staying on the canvas."""
    points = np.reshape(corners, (4, 2))
    sides = np.array([points[1] - points[0], points[3] - points[0]])
    is_whole = geometry.is_inside((*points.min(axis=0), *points.max(axis=0)), size) and (
        region.area >= 0.99 * shapely.polygons(points).area
    )
    if not is_whole and abs(np.linalg.det(sides)) > 1e-9:
        along = (shapely.get_coordinates(region) - points[0]) @ np.linalg.inv(sides)
        (u0, v0), (u1, v1) = along.min(axis=0), along.max(axis=0)
        points = np.array([(u0, v0), (u1, v0), (u1, v1), (u0, v1)]) @ sides + points[0]
    fitted: list[float] = points.clip(0, size).ravel().tolist()
    return fitted


def boxes_of(labels: Labels) -> list[Box]:
    if labels.objects:
        return [tuple(box) for box in shapely.bounds(labels.regions).tolist()]
    rects = (cv2.boundingRect(np.atleast_3d(mask)[..., :3].any(axis=2).view(np.uint8)) for mask in labels.masks)
    return [(left, top, left + width, top + height) for left, top, width, height in rects if width]
