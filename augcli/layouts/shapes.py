"""Shapes as labelling tools give them, to objects and back. Angles are in degrees, clockwise."""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from augcli.data import NO_CLASS, Object
from augcli.data.objects import Box

_ELLIPSE_POINTS = 64

Point = tuple[float, float]


def rounded(values: Iterable[float]) -> list[float]:
    return [round(value * 100) / 100 for value in values]


def box_around(points: Sequence[float]) -> Box:
    """Raises ValueError unless they are x, y, x, y..."""
    if len(points) % 2 or not math.isfinite(sum(points)):
        raise ValueError("its points are not pairs of numbers")
    xs, ys = points[::2], points[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def polygon(points: list[float]) -> Object:
    if len(points) < 6:
        raise ValueError("a polygon has fewer than three points")
    return Object(NO_CLASS, box_around(points), rings=(points,))


def oriented(corners: list[float]) -> Object:
    if len(corners) != 8:
        raise ValueError("an oriented box does not have four corners")
    return Object(NO_CLASS, box_around(corners), corners=corners)


def corners_of(box: Box) -> list[float]:
    left, top, right, bottom = box
    return [left, top, right, top, right, bottom, left, bottom]


def turned(points: Sequence[float], degrees: float, about: Point) -> list[float]:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    offsets = ((x - about[0], y - about[1]) for x, y in zip(points[::2], points[1::2], strict=True))
    return [value for x, y in offsets for value in (about[0] + x * cos - y * sin, about[1] + x * sin + y * cos)]


def turned_box(box: Box, degrees: float, about: Point | None = None) -> Object:
    """About its centre, unless another point is given."""
    centre = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    return oriented(turned(corners_of(box), degrees, about or centre))


def ellipse(centre: Point, radii: Point, degrees: float = 0) -> Object:
    angles = np.arange(_ELLIPSE_POINTS) * math.tau / _ELLIPSE_POINTS
    points = np.column_stack([np.cos(angles), np.sin(angles)]) * radii + centre
    return polygon(turned(points.ravel().tolist(), degrees, centre))


def as_circle(ring: list[float]) -> tuple[Point, float] | None:
    """The centre and the radius of a ring that `ellipse` made, if it is still whole and round."""
    points = np.reshape(ring, (-1, 2))
    centre = points.mean(axis=0)
    radii = np.linalg.norm(points - centre, axis=1)
    return (tuple(centre.tolist()), float(radii.mean())) if len(ring) > 8 and np.ptp(radii) < 0.05 else None


def as_turned_box(corners: list[float], is_mirrored: bool) -> tuple[Box, float]:
    """The box before it is turned about its centre, and the angle. Its width lies along the first edge."""
    (x, y), (width, height), degrees = cv2.minAreaRect(np.array(corners, np.float32).reshape(4, 2))
    first = math.degrees(math.atan2(corners[3] - corners[1], corners[2] - corners[0])) + (180 if is_mirrored else 0)
    quarters = round((first - degrees) / 90)
    if quarters % 2:
        width, height = height, width
    return (x - width / 2, y - height / 2, x + width / 2, y + height / 2), round(degrees + 90 * quarters, 2) % 360


def rings_of(item: Object) -> list[list[float]]:
    """An object's outline as polygons without holes, whatever its shape."""
    if item.bitmap:
        from augcli.engine.objects import bridge, traced_polygons

        return [bridge(rings) for rings in traced_polygons(item)]
    return list(item.rings) or [item.corners or corners_of(item.box)]


def four_corners(item: Object) -> list[float]:
    """Its own, or those of the smallest rectangle around it."""
    if item.corners or not (item.rings or item.bitmap):
        return item.corners or corners_of(item.box)
    points = np.array([value for ring in rings_of(item) for value in ring], np.float32).reshape(-1, 2)
    corners: list[float] = cv2.boxPoints(cv2.minAreaRect(points)).ravel().tolist()
    return corners
