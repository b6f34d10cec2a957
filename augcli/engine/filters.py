"""The pixel work behind the detail and tone steps. Each function keeps the image's shape and type."""

import math
from functools import partial

import cv2
import numpy as np

from augcli import codec
from augcli.engine.color import on_color
from augcli.engine.geometry import scaling
from augcli.engine.ops import Curve, Filter, Gain, Warp
from augcli.engine.resample import warp_image
from augcli.pixels import LUMA, Array, channels_of, level_of, size_of, to_channels, to_depth

_LEVELS = np.arange(256)
_ENDS = np.array([0, 255])


def gaussian_blur(image: Array, sigma: float) -> Array:
    kernel = cv2.getGaussianKernel(2 * max(round(3 * sigma), 1) + 1, sigma, cv2.CV_32F)
    # A float kernel is both faster and more exact than GaussianBlur's fixed-point one.
    blurred: Array = cv2.sepFilter2D(image, -1, kernel, kernel, borderType=cv2.BORDER_REFLECT)
    return blurred


def sharpen(image: Array, amount: float, sigma: float) -> Array:
    sharp: Array = cv2.addWeighted(image, 1 + amount, gaussian_blur(image, sigma), -amount, 0)
    return sharp


def motion_blur(image: Array, length: float, degrees: float) -> Array:
    x, y = _offsets(math.ceil((length - 1) / 2))
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    along, across = abs(x * cos - y * sin), abs(x * sin + y * cos)
    return _convolve(image, (length / 2 + 0.5 - along).clip(0, 1) * (1 - across).round(6).clip(0, 1))


def defocus(image: Array, radius: float) -> Array:
    return _convolve(image, (radius + 0.5 - np.hypot(*_offsets(math.ceil(radius - 0.5)))).clip(0, 1))


def _offsets(reach: int) -> tuple[Array, Array]:
    steps = np.arange(-reach, reach + 1.0)
    return steps[None], steps[:, None]


def _convolve(image: Array, kernel: Array) -> Array:
    blurred: Array = cv2.filter2D(image, -1, kernel / kernel.sum(), borderType=cv2.BORDER_REFLECT)
    return blurred


def median_blur(image: Array, radius: int) -> Array:
    side = 2 * radius + 1
    if (radius <= 2 and image.itemsize <= 4) or image.itemsize == 1:
        blurred: Array = cv2.medianBlur(image, side)
        return blurred
    # OpenCV has no wide median for 16 bits.
    padded = cv2.copyMakeBorder(image, radius, radius, radius, radius, cv2.BORDER_REPLICATE)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side), axis=(0, 1))
    return np.stack([np.median(row, axis=(-2, -1)).astype(image.dtype) for row in windows])


def downscale(image: Array, factor: float) -> Array:
    width, height = size_of(image)
    small = max(round(width * factor), 1), max(round(height * factor), 1)
    shrunk = warp_image(image, Warp(scaling(small[0] / width, small[1] / height), small), "nearest", "linear")
    restored: Array = cv2.resize(shrunk, (width, height), interpolation=cv2.INTER_LINEAR)
    return restored


def jpeg_damage(image: Array, quality: int) -> Array:
    def round_trip(color: Array) -> Array:
        return to_depth(codec.decode(codec.encode(color, "jpg", quality)).pixels, color.dtype)

    return on_color(round_trip, image)


def clahe(image: Array, clip_limit: float, tiles: int) -> Array:
    def equalized(plane: Array) -> Array:
        # Over 65,536 bins the clip limit would mean something else, so the change is found at 8 bits.
        coarse = to_depth(plane, np.uint8)
        result: Array = cv2.createCLAHE(clip_limit, (tiles, tiles)).apply(coarse)
        if plane.itemsize == 2:
            result = cv2.add(plane, (result.astype(np.int32) - coarse) * 257, dtype=cv2.CV_16U)
        return result

    if image.ndim == 2:
        return equalized(image)
    planes = cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)
    cv2.insertChannel(equalized(cv2.extractChannel(planes, 0)), planes, 0)
    colored: Array = cv2.cvtColor(planes, cv2.COLOR_YCrCb2RGB)
    return colored


def clahe_curves(image: Array, clip_limit: float, tiles: int) -> Filter:
    """The curves that CLAHE gives a picture's tiles, to lay over it and its pairs. OpenCV does not hand its own out."""
    grey = to_channels(to_depth(image, np.uint8), 1)
    parts = [
        part
        for rows in np.array_split(grey, min(tiles, len(grey)))
        for part in np.array_split(rows, min(tiles, grey.shape[1]), axis=1)
    ]
    counts = np.array([np.bincount(part.ravel(), minlength=256) / part.size for part in parts])
    clipped = counts.clip(max=clip_limit / 256)
    curves = 255 * np.cumsum(clipped + (1 - clipped.sum(axis=1, keepdims=True)) / 256, axis=1)
    changes = (curves - _LEVELS).astype(np.float32).reshape(min(tiles, len(grey)), -1, 256)
    return Filter(partial(_with_curves, changes=changes))


def _with_curves(image: Array, changes: Array) -> Array:
    """Each pixel's brightness changes as the curves of the four nearest tiles say."""
    grey, total = to_channels(to_depth(image, np.uint8), 1), np.zeros(image.shape[:2], np.float32)
    down, across = (
        ((np.arange(side) + 0.5) * count / side - 0.5).clip(0, count - 1)
        for side, count in zip(grey.shape, changes.shape, strict=False)
    )
    for rows, row_shares in ((np.floor(down), 1 - down % 1), (np.ceil(down), down % 1)):
        for columns, shares in ((np.floor(across), 1 - across % 1), (np.ceil(across), across % 1)):
            total += changes[rows.astype(int)[:, None], columns.astype(int), grey] * np.outer(row_shares, shares)
    changed = image + (total if image.ndim == 2 else total[..., None]) * level_of(image)
    return np.asarray(np.rint(changed).clip(0, 255 * level_of(image)), image.dtype)


def contrast(image: Array, factor: float) -> Gain:
    red, green, blue, _ = cv2.mean(image)
    grey = red if image.ndim == 2 else LUMA[0] * red + LUMA[1] * green + LUMA[2] * blue
    return Gain(factor, (1 - factor) * grey / level_of(image))


def equalize(image: Array) -> Curve:
    tables = []
    for counts in _histograms(image):
        step = (counts.sum() - counts[counts > 0][-1]) // 255
        tables.append((np.cumsum(counts) - counts + step // 2) // step if step else _LEVELS)
    return Curve([lambda levels: _interpolate(levels, [(_LEVELS, table) for table in tables])])


def autocontrast(image: Array, cutoff: float) -> Curve:
    spans = []
    for counts in _histograms(image, 255 * level_of(image) + 1):
        ignored = int(counts.sum() * cutoff)
        low = np.searchsorted(np.cumsum(counts), ignored, "right")
        high = len(counts) - 1 - np.searchsorted(np.cumsum(counts[::-1]), ignored, "right")
        spans.append((np.array([low, high]) / level_of(image) if high > low else _ENDS, _ENDS))
    return Curve([lambda levels: _interpolate(levels, spans)])


def _histograms(image: Array, bins: int = 256) -> list[Array]:
    span = [0, 255 * level_of(image) + 1]
    return [
        cv2.calcHist([image], [channel], None, [bins], span).ravel().astype(np.int64)
        for channel in range(channels_of(image))
    ]


def _interpolate(levels: Array, curves: list[tuple[Array, Array]]) -> Array:
    """Levels mapped by a piecewise linear curve for each channel."""
    return np.stack([np.interp(levels[:, 0], *curve) for curve in curves], axis=1)
