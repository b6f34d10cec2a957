"""Moves and cuts the pixels of run-length objects. The work follows a patch's area, not the canvas's."""

import math

import cv2
import numpy as np

from augcli.data.objects import Bitmap, Box
from augcli.engine import geometry, resample
from augcli.engine.fields import destinations
from augcli.engine.geometry import Matrix, Rect, multiply, translation
from augcli.engine.ops import Warp
from augcli.pixels import Array, Size, size_of

_EMPTY = Bitmap(np.zeros((0, 0), np.uint8), 0, 0)
_MARGIN = 2  # Pixels around the place where a patch is expected to land.
_EDGE_STEP = 4  # Pixels between the points at which a patch's edge is followed through a bend.


def warp(bitmap: Bitmap, op: Warp) -> Bitmap:
    if not bitmap.pixels.size:
        return bitmap
    bitmap = _on_even_corner(bitmap)
    to_canvas = multiply(op.matrix, translation(bitmap.left, bitmap.top))
    left, top, right, bottom = _rect_around(geometry.mapped_bounds(to_canvas, size_of(bitmap.pixels)), op.size)
    if right <= left or bottom <= top:
        return _EMPTY
    to_window = Warp(multiply(translation(-left, -top), to_canvas), (right - left, bottom - top))
    return _trimmed(resample.warp_mask(bitmap.pixels, to_window, 0), left, top)


def bend(bitmap: Bitmap, field: Array, tile: Matrix) -> Bitmap:
    """The bitmap after a remap. `tile` first shifts or mirrors it to one of the fill's repeats of the picture."""
    if not bitmap.pixels.size:
        return bitmap
    bitmap = _on_even_corner(bitmap)
    signs, start = np.array([(tile[0], tile[4]), (tile[2], tile[5])], np.float32)
    edge = destinations(field, _edge_points(bitmap) * signs + start)
    left, top, right, bottom = _rect_around((*edge.min(axis=0), *edge.max(axis=0)), size_of(field))
    if right <= left or bottom <= top:
        return _EMPTY
    centers = np.dstack(np.meshgrid(np.arange(left, right), np.arange(top, bottom))).astype(np.float32) + 0.5
    corner = np.array((bitmap.left, bitmap.top), np.float32)
    # OpenCV puts whole coordinates at the centres of pixels.
    read = (centers + field[top:bottom, left:right] - start) * signs - corner - 0.5
    return _trimmed(cv2.remap(bitmap.pixels, read, None, cv2.INTER_NEAREST), left, top)


def erase(bitmap: Bitmap, rect: Rect) -> Bitmap:
    if not bitmap.pixels.size:
        return bitmap
    left, top, right, bottom = rect
    within = left - bitmap.left, top - bitmap.top, right - bitmap.left, bottom - bitmap.top
    return _trimmed(resample.erase(bitmap.pixels, [within], (0,)), bitmap.left, bitmap.top)


def within(bitmap: Bitmap, rect: Rect) -> Array:
    """The bitmap as a mask of a rectangle."""
    left, top, right, bottom = rect
    if not bitmap.pixels.size:
        return np.zeros((bottom - top, right - left), np.uint8)
    window = Warp(translation(bitmap.left - left, bitmap.top - top), (right - left, bottom - top))
    return resample.warp_mask(bitmap.pixels, window, 0)


def where(bitmap: Bitmap, stencil: Bitmap, value: int) -> Bitmap:
    """The part of a bitmap at which a stencil has that value."""
    if not bitmap.pixels.size:
        return bitmap
    width, height = size_of(bitmap.pixels)
    there = within(stencil, (bitmap.left, bitmap.top, bitmap.left + width, bitmap.top + height))
    return _trimmed(bitmap.pixels & (there == value), bitmap.left, bitmap.top)


def box_of(bitmap: Bitmap) -> Rect:
    """The box around the pixels that are set."""
    if not bitmap.pixels.size:
        return 0, 0, 0, 0
    x, y, width, height = cv2.boundingRect(bitmap.pixels)
    left, top = bitmap.left + x, bitmap.top + y
    return left, top, left + width, top + height


def on_canvas(bitmap: Bitmap, size: Size) -> Array:
    """The bitmap as a mask of the whole canvas."""
    canvas = np.zeros(size[::-1], np.uint8)
    width, height = size_of(bitmap.pixels)
    canvas[bitmap.top : bitmap.top + height, bitmap.left : bitmap.left + width] = bitmap.pixels
    return canvas


def _on_even_corner(bitmap: Bitmap) -> Bitmap:
    """OpenCV rounds a half to the even pixel, so a patch at an odd place would be sampled unlike a whole mask."""
    before, above = bitmap.left % 2, bitmap.top % 2
    pixels = cv2.copyMakeBorder(bitmap.pixels, above, 0, before, 0, cv2.BORDER_CONSTANT)
    return Bitmap(pixels, bitmap.left - before, bitmap.top - above)


def _edge_points(bitmap: Bitmap) -> Array:
    width, height = size_of(bitmap.pixels)
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height), (0, 0)]) + np.array((bitmap.left, bitmap.top))
    points = np.linspace(corners[:-1], corners[1:], max(width, height) // _EDGE_STEP + 2)
    return points.reshape(-1, 2)


def _rect_around(box: Box, size: Size) -> Rect:
    """The canvas's pixels in and around a box, which may be endless."""
    width, height = size
    left, top, right, bottom = box
    return (
        math.floor(max(left - _MARGIN, 0)),
        math.floor(max(top - _MARGIN, 0)),
        math.ceil(min(right + _MARGIN, width)),
        math.ceil(min(bottom + _MARGIN, height)),
    )


def _trimmed(pixels: Array, left: int, top: int) -> Bitmap:
    x, y, width, height = cv2.boundingRect(pixels)
    return Bitmap(pixels[y : y + height, x : x + width].copy(), left + x, top + y)
