"""Moves pixels: exactly where that is possible, and without aliasing where it is not."""

import math
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from augcli.data.objects import Box
from augcli.engine import geometry
from augcli.engine.color import paint_for, premultiplied
from augcli.engine.geometry import Matrix, Rect, multiply, scaling, translation
from augcli.engine.ops import Fill, Interpolation, Warp
from augcli.limits import MAX_SIDE
from augcli.pixels import Array, Color, Size, channels_of, size_of

_BORDERS = {"reflect": cv2.BORDER_REFLECT, "nearest": cv2.BORDER_REPLICATE, "wrap": cv2.BORDER_WRAP}
_FLAGS = {"nearest": cv2.INTER_NEAREST, "linear": cv2.INTER_LINEAR, "cubic": cv2.INTER_CUBIC}
_FLIP_CODES = {(True, False): 1, (False, True): 0, (True, True): -1}
_REACH = 2  # Pixels that the widest kernel reads past a point.
_ALIASING_STARTS = 1.3
_FEW_PIXELS = 4000

Painter = Callable[[Array, Color], tuple[float, ...]]


def warp_image(image: Array, warp: Warp, fill: Fill, interpolation: Interpolation) -> Array:
    if geometry.is_exact(warp.matrix):
        return _copy(image, warp, fill, paint_for)
    if interpolation == "nearest":
        return _resample(image, warp, fill, interpolation, paint_for)
    return premultiplied(lambda pixels: _resample(pixels, warp, fill, interpolation, paint_for), image)


def warp_mask(mask: Array, warp: Warp, fill: Fill) -> Array:
    if geometry.is_exact(warp.matrix):
        return _copy(mask, warp, fill, mask_paint)
    return _resample(mask, warp, fill, "nearest", mask_paint)


def remap_image(image: Array, field: Array, fill: Fill, interpolation: Interpolation) -> Array:
    return premultiplied(partial(_remap, field, fill, interpolation, paint_for), image)


def remap_mask(mask: Array, field: Array, fill: Fill) -> Array:
    return _remap(field, fill, "nearest", mask_paint, mask)


def window_of(image: Array, rect: Rect) -> Array:
    """A view of a rectangle within the image, or the very image if that is all of it."""
    left, top, right, bottom = rect
    return image if rect == (0, 0, *size_of(image)) else image[top:bottom, left:right]


def erase(image: Array, rects: list[Rect], paint: tuple[float, ...]) -> Array:
    erased = image.copy()
    for left, top, right, bottom in rects:
        if right > left and bottom > top:
            cv2.rectangle(erased, (left, top), (right - 1, bottom - 1), paint, cv2.FILLED)
    return erased


def mask_paint(mask: Array, value: Color) -> tuple[float, ...]:
    """A fill as one pixel of this mask. A mask holds ids, so the value is never scaled or greyed."""
    color = value if isinstance(value, tuple) else (value,) * 3
    return (*color, 255)[: channels_of(mask)]


def _border(image: Array, fill: Fill, paint: Painter) -> tuple[int, tuple[float, ...]]:
    return (_BORDERS[fill], (0,)) if isinstance(fill, str) else (cv2.BORDER_CONSTANT, paint(image, fill))


def _remap(field: Array, fill: Fill, interpolation: Interpolation, paint: Painter, image: Array) -> Array:
    mode, value = _border(image, fill, paint)
    flags = _FLAGS[interpolation] | cv2.WARP_RELATIVE_MAP
    bent: Array = cv2.remap(image, field, None, flags, borderMode=mode, borderValue=value)
    return bent


def _copy(image: Array, warp: Warp, fill: Fill, paint: Painter) -> Array:
    """Apply a warp of flips, quarter turns and whole-pixel shifts, without resampling."""
    a, b, c, d, e, f, _, _, _ = warp.matrix
    width, height = warp.size
    flips_x, flips_y = a + b < 0, d + e < 0
    # The window is cut in the source's own orientation, so that only its pixels are turned.
    left = int(c) - width if flips_x else -int(c)
    top = int(f) - height if flips_y else -int(f)
    if b:
        image = cv2.transpose(_window(image, top, left, height, width, fill, paint))
    else:
        image = _window(image, left, top, width, height, fill, paint)
    if flips_x or flips_y:
        image = cv2.flip(image, _FLIP_CODES[flips_x, flips_y])
    return image


def _window(image: Array, left: int, top: int, width: int, height: int, fill: Fill, paint: Painter) -> Array:
    """A rectangle of the image, filled where it lies outside."""
    rows, columns = image.shape[:2]
    if left >= 0 and top >= 0 and left + width <= columns and top + height <= rows:
        return image if width == columns and height == rows else image[top : top + height, left : left + width]
    above, below = max(-top, 0), max(top + height - rows, 0)
    before, after = max(-left, 0), max(left + width - columns, 0)
    mode, value = _border(image, fill, paint)
    if above + below > height or before + after > width:
        # Far from the picture, padding all the way there would take memory without bound.
        shift = np.array([[1.0, 0, -left], [0, 1, -top]])
        far: Array = cv2.warpAffine(image, shift, (width, height), None, cv2.INTER_NEAREST, mode, value)
        return far
    padded: Array
    if fill == "reflect" and rows * (before + after) > _FEW_PIXELS and max(before, after) <= columns:
        padded = _reflected(image, above, below, before, after)
    else:
        padded = cv2.copyMakeBorder(image, above, below, before, after, mode, None, value)
    return padded[top + above : top + above + height, left + before : left + before + width]


def _reflected(image: Array, above: int, below: int, before: int, after: int) -> Array:
    """The image with a reflected border. The sides are flipped, which is faster than OpenCV's own border."""
    rows, columns = image.shape[:2]
    padded = np.empty((above + rows + below, before + columns + after, *image.shape[2:]), image.dtype)
    cv2.copyMakeBorder(image, above, below, 0, 0, cv2.BORDER_REFLECT, padded[:, before : before + columns])
    if before:
        cv2.flip(padded[:, before : 2 * before], 1, padded[:, :before])
    if after:
        cv2.flip(padded[:, -2 * after : -after], 1, padded[:, -after:])
    return padded


def _resample(image: Array, warp: Warp, fill: Fill, interpolation: Interpolation, paint: Painter) -> Array:
    inverse = geometry.invert(warp.matrix)
    read = geometry.mapped_bounds(inverse, warp.size)
    covers = geometry.is_inside(read, size_of(image))
    if interpolation != "nearest":
        x_step, y_step = _steps(inverse, warp.size)
        if x_step > _ALIASING_STARTS or y_step > _ALIASING_STARTS:
            if covers:
                image, inverse = _trim(image, inverse, read, 2 * max(x_step, y_step))
            image, inverse = _smooth(image, inverse, x_step, y_step)
            read = geometry.mapped_bounds(inverse, warp.size)
    # The fill must not tint the edge of a picture that covers the canvas.
    mode, value = _border(image, "nearest" if covers else fill, paint)
    if not covers and _is_compact(read, warp.size):
        # OpenCV is up to four times faster if it never reads past the edge, so lay the fill out first.
        left, top = math.floor(read[0]) - _REACH, math.floor(read[1]) - _REACH
        width, height = math.ceil(read[2]) + _REACH - left, math.ceil(read[3]) + _REACH - top
        image = _window(image, left, top, width, height, fill, paint)
        inverse, mode = multiply(translation(-left, -top), inverse), cv2.BORDER_REPLICATE
    # OpenCV puts whole coordinates at the centres of pixels.
    matrix = np.array(multiply(translation(-0.5, -0.5), multiply(inverse, translation(0.5, 0.5)))).reshape(3, 3)
    flags = _FLAGS[interpolation] | cv2.WARP_INVERSE_MAP
    moved: Array
    if geometry.is_affine(inverse):
        moved = cv2.warpAffine(image, matrix[:2], warp.size, None, flags, mode, value)
    else:
        moved = cv2.warpPerspective(image, matrix, warp.size, None, flags, mode, value)
    return moved


def _is_compact(read: Box, size: Size) -> bool:
    width, height = read[2] - read[0], read[3] - read[1]
    return width * height <= 6 * size[0] * size[1] and max(width, height) < MAX_SIDE


def _steps(inverse: Matrix, size: Size) -> tuple[float, float]:
    """How many source pixels, along each source axis, fall on one pixel in the middle of the canvas."""
    if geometry.is_affine(inverse):
        return math.hypot(inverse[0], inverse[1]), math.hypot(inverse[3], inverse[4])
    x, y = size[0] / 2, size[1] / 2
    here, right, below = (geometry.map_point(inverse, *at) for at in ((x, y), (x + 1, y), (x, y + 1)))
    return math.hypot(right[0] - here[0], below[0] - here[0]), math.hypot(right[1] - here[1], below[1] - here[1])


def _trim(image: Array, inverse: Matrix, read: Box, margin: float) -> tuple[Array, Matrix]:
    """Crop the image to the part that the warp reads, so that less of it is smoothed."""
    width, height = size_of(image)
    left, top = (int(min(max(low - margin, 0), end - 1)) for low, end in ((read[0], width), (read[1], height)))
    right, bottom = (int(min(max(high + margin, 0), end)) + 1 for high, end in ((read[2], width), (read[3], height)))
    return image[top:bottom, left:right], multiply(translation(-left, -top), inverse)


def _smooth(image: Array, inverse: Matrix, x_step: float, y_step: float) -> tuple[Array, Matrix]:
    """Prevent aliasing: halve the image until the step is under 2 pixels, then blur it for the step that is left."""
    while True:
        width, height = size_of(image)
        across = 2 if x_step >= 2 and width > 1 else 1
        down = 2 if y_step >= 2 and height > 1 else 1
        if across == down == 1:
            break
        if width % across or height % down:
            image = cv2.copyMakeBorder(image, 0, height % down, 0, width % across, cv2.BORDER_REPLICATE)
        image = cv2.resize(image, (-(-width // across), -(-height // down)), interpolation=cv2.INTER_LINEAR)
        inverse = multiply(scaling(1 / across, 1 / down), inverse)
        x_step, y_step = x_step / across, y_step / down
    if x_step > _ALIASING_STARTS or y_step > _ALIASING_STARTS:
        image = cv2.sepFilter2D(image, -1, _low_pass(x_step), _low_pass(y_step), borderType=cv2.BORDER_REFLECT)
    return image, inverse


def _low_pass(step: float) -> Array:
    """A three-tap kernel with a variance of (step^2 - 1) / 4, and at most [1/4, 1/2, 1/4]."""
    side = min((step * step - 1) / 8, 0.25) if step > _ALIASING_STARTS else 0
    return np.array([side, 1 - 2 * side, side], np.float32)
