"""The one form that images take in memory, and conversions between its variants.

An image is an array of 8 or 16 bits: (height, width) for grey, or with a last axis of 2 (grey and
alpha), 3 (RGB) or 4 (RGBA). Alpha is straight.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Size = tuple[int, int]
"""Width, then height."""
type Color = float | tuple[float, ...]
"""One level, or red, green and blue."""

LUMA = (0.299, 0.587, 0.114)


def size_of(image: Array) -> Size:
    return image.shape[1], image.shape[0]


def channels_of(image: Array) -> int:
    return 1 if image.ndim == 2 else int(image.shape[2])


def has_alpha(image: Array) -> bool:
    return image.ndim == 3 and image.shape[2] != 3


def level_of(image: Array) -> int:
    """How many of the image's units make one level of 0 to 255."""
    return 1 if image.itemsize == 1 else 257


def packed_colors(colors: Array) -> Array:
    """Each colour of 8 bits as the number 0xRRGGBB."""
    red, green, blue = (colors[..., channel].astype(np.uint32) for channel in range(3))
    packed: Array = red << 16 | green << 8 | blue
    return packed


def split_alpha(image: Array) -> tuple[Array, Array]:
    color = cv2.extractChannel(image, 0) if image.shape[2] == 2 else cv2.cvtColor(image, cv2.COLOR_RGBA2RGB)
    return color, cv2.extractChannel(image, image.shape[2] - 1)


def join_alpha(color: Array, alpha: Array) -> Array:
    joined: Array = cv2.merge([color, alpha])
    return joined


def to_depth(image: Array, dtype: Any) -> Array:
    if image.dtype == dtype:
        return image
    scaled: Array = cv2.convertScaleAbs(image, alpha=1 / 257) if dtype == np.uint8 else image * np.uint16(257)
    return scaled


def flatten_on_white(image: Array) -> Array:
    if not has_alpha(image):
        return image
    color, alpha = split_alpha(image)
    coverage = cv2.merge([alpha] * channels_of(color))
    flat: Array = ~cv2.multiply(~color, coverage, scale=1 / (255 * level_of(image)))
    return flat


def to_channels(image: Array, channels: int) -> Array:
    have = channels_of(image)
    if have == channels:
        return image
    if channels in (2, 4):
        opaque = np.full(image.shape[:2], 255 * level_of(image), image.dtype)
        color, alpha = split_alpha(image) if has_alpha(image) else (image, opaque)
        return join_alpha(to_channels(color, channels - 1), alpha)
    if has_alpha(image):
        return to_channels(flatten_on_white(image), channels)
    converted: Array = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB if have == 1 else cv2.COLOR_RGB2GRAY)
    return converted
