"""Keypoints, as flat lists of x, y and visibility. One that is absent is always 0, 0, 0."""

from collections.abc import Callable
from typing import Any

import numpy as np
import shapely

from augcli.pixels import Array, Size

_HIDDEN = 1
_OVERSHOOT = 0.01  # Pixels by which a point on the edge may be outside it, through rounding.


def moved(keypoints: list[float], move: Callable[[Array], Array]) -> list[float]:
    points = _rows(keypoints)
    is_present = points[:, 2] != 0
    points[is_present, :2] = move(points[is_present, :2])
    return _flat(points)


def on_canvas(keypoints: list[float], size: Size) -> list[float]:
    """Points outside the canvas become absent."""
    points = _rows(keypoints)
    is_inside = (points[:, :2] >= -_OVERSHOOT) & (points[:, :2] <= np.add(size, _OVERSHOOT))
    points[~is_inside.all(axis=1) | (points[:, 2] == 0)] = 0
    return _flat(points)


def hidden_under(keypoints: list[float], cover: Any, size: Size) -> list[float]:
    points = _rows(keypoints)
    is_under = _is_under(points, cover, size)
    points[is_under, 2] = np.minimum(points[is_under, 2], _HIDDEN)
    return _flat(points)


def removed_under(keypoints: list[float], cover: Any, size: Size) -> list[float]:
    points = _rows(keypoints)
    points[_is_under(points, cover, size)] = 0
    return _flat(points)


def only_under(keypoints: list[float], cover: Any) -> list[float]:
    points = _rows(keypoints)
    points[~shapely.intersects_xy(cover, points[:, 0], points[:, 1])] = 0
    return _flat(points)


def _is_under(points: Array, cover: Any, size: Size) -> Array:
    """Whether each point's pixel is covered. That settles points on the cover's edge, and on the canvas's."""
    centers = np.floor(points[:, :2]).clip(0, np.subtract(size, 1)) + 0.5
    is_under: Array = shapely.contains_xy(cover, centers[:, 0], centers[:, 1])
    return is_under


def _rows(keypoints: list[float]) -> Array:
    return np.array(keypoints, float).reshape(-1, 3)


def _flat(points: Array) -> list[float]:
    flat: list[float] = points.ravel().tolist()
    return flat
