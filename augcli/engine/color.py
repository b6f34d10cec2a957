"""Recolourings, curves and flat colours, at either depth, and the two ways to treat alpha."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np
import stringzilla

from augcli.engine.ops import Adaptive, Curve, Filter, Gain, Recolor
from augcli.pixels import LUMA, Array, Color, channels_of, has_alpha, join_alpha, level_of, split_alpha, to_depth

_EVERY_BYTE = np.arange(256, dtype=np.uint8)[None]
_OFF_DIAGONAL = np.array([[0, 1e-6, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]])
_OPENCV_HAS_16_BIT_TABLES = cv2.getVersionMajor() >= 5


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


def tone(op: Recolor | Gain | Curve | Adaptive, image: Array) -> Array:
    if isinstance(op, Adaptive):
        chosen = op.choose(image)
        return chosen.function(image) if isinstance(chosen, Filter) else tone(chosen, image)
    if isinstance(op, Gain):
        return _gain(op.factor, op.offset, image)
    if isinstance(op, Recolor):
        return _recolor(op.matrix, image)
    return _curve(op, image)


def _gain(factor: float, offset: float, image: Array) -> Array:
    values = _EVERY_BYTE if image.itemsize == 1 else image
    scaled: Array = cv2.addWeighted(values, factor, values, 0, offset * level_of(image))
    return _look_up(image, scaled) if image.itemsize == 1 else scaled


def _recolor(matrix: Array, image: Array) -> Array:
    if image.ndim == 2:
        *gains, offset = np.dot(LUMA, matrix).tolist()
        return _gain(sum(gains), offset, image)
    if image.itemsize == 2:
        matrix = matrix * (1, 1, 1, 257)
    elif matrix[0, 1] == 0:
        # OpenCV hands a diagonal matrix to a loop that is many times slower than its general one.
        matrix = matrix + _OFF_DIAGONAL
    recolored: Array = cv2.transform(image, matrix)
    return recolored


def _curve(curve: Curve, image: Array) -> Array:
    level = level_of(image)
    table: Array = np.arange(255 * level + 1.0)[:, None]
    for function in curve.functions:
        table = function(table) if level == 1 else function(table / level) * level
        table = np.minimum(np.maximum(np.rint(table), 0), 255 * level)
    if table.shape[1] == 3 and image.ndim == 2:
        table = np.rint(table @ LUMA)[:, None]
    table = table.astype(image.dtype)
    if table.shape[1] == 1:
        return _look_up(image, table)
    mapped: Array = cv2.merge(list(map(_look_up, cv2.split(image), table.T, strict=False)))
    return mapped


def _look_up(image: Array, table: Array) -> Array:
    if image.itemsize == 2:
        return look_up_16_bits(image, table)
    # StringZilla maps bytes with vector shuffles, ten times as fast as OpenCV.
    mapped = np.empty(image.shape, np.uint8)
    stringzilla.translate(image.ravel().data, table.tobytes(), out=mapped.ravel().data)
    return mapped


def look_up_16_bits(indexes: Array, table: Array, out: Array | None = None) -> Array:
    """The entry of a table of 65,536 for each 16-bit index."""
    if _OPENCV_HAS_16_BIT_TABLES:
        entries: Array = cv2.LUT(indexes, table, out)
        return entries
    # No index is out of range, and "clip" spares NumPy its checks and a buffer.
    return table.take(indexes, out=out, mode="clip")
