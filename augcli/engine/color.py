"""Recolourings, curves and flat colours, at either depth, and the two ways to treat alpha."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from augcli.engine.ops import Adaptive, Color, Curve, Recolor
from augcli.pixels import LUMA, Array, channels_of, has_alpha, join_alpha, level_of, split_alpha, to_depth


def on_color(function: Callable[[Array], Array], image: Array) -> Array:
    """Apply a function to the colour channels, leaving alpha alone."""
    if not has_alpha(image):
        return function(image)
    color, alpha = split_alpha(image)
    return join_alpha(function(color), alpha)


def premultiplied(function: Callable[[Array], Array], image: Array) -> Array:
    """Apply a function that blends pixels, so that colour hidden under transparency can't leak out."""
    if not has_alpha(image):
        return function(image)
    # 16 bits keep the colour of faint pixels through the round trip.
    color, alpha = split_alpha(to_depth(image, np.uint16))
    count = channels_of(color)
    weighted = cv2.multiply(color, cv2.merge([alpha] * count), scale=1 / 65535)
    color, alpha = split_alpha(function(join_alpha(weighted, alpha)))
    straight = cv2.divide(color, cv2.merge([alpha] * count), scale=65535)
    return to_depth(join_alpha(straight, alpha), image.dtype)


def paint_for(image: Array, color: Color) -> tuple[float, ...]:
    """A colour as one opaque pixel of this image."""
    return _paint(channels_of(image), level_of(image), color)


@lru_cache(64)
def _paint(channels: int, level: int, color: Color) -> tuple[float, ...]:
    rgb = color if isinstance(color, tuple) else (color,) * 3
    levels = rgb if channels >= 3 else (float(np.dot(LUMA, rgb)),)
    return tuple(round(value * level) for value in (*levels, 255)[:channels])


def tone(op: Recolor | Curve | Adaptive, image: Array) -> Array:
    if isinstance(op, Adaptive):
        op = op.choose(image)
    return _recolor(op.matrix, image) if isinstance(op, Recolor) else _curve(op, image)


def _recolor(matrix: Array, image: Array) -> Array:
    if image.itemsize == 2:
        matrix = matrix * (1, 1, 1, 257)
    recolored: Array
    if image.ndim == 2:
        row = np.dot(LUMA, matrix)
        recolored = cv2.addWeighted(image, row[:3].sum(), image, 0, row[3])
    elif image.itemsize == 1 and matrix[0, 1] == 0:
        # OpenCV hands a diagonal matrix to a loop that is many times slower than its general one.
        recolored = cv2.transform(image, matrix + _OFF_DIAGONAL)
    else:
        recolored = cv2.transform(image, matrix)
    return recolored


_OFF_DIAGONAL = np.array([[0, 1e-6, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]])


def _curve(curve: Curve, image: Array) -> Array:
    level = level_of(image)
    table: Array = np.arange(255 * level + 1.0)[:, None]
    for function in curve.functions:
        table = np.rint(function(table / level) * level).clip(0, 255 * level)
    if table.shape[1] == 3 and image.ndim == 2:
        table = np.rint(table @ LUMA)[:, None]
    mapped: Array = cv2.LUT(image, np.ascontiguousarray(table[None], image.dtype))
    return mapped
