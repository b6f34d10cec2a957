"""Tells twins from pictures that only look alike, such as two solar cells or two handwritten ones.

Look-alikes share their outlines, and twins their texture too. docs/performance.md has what these thresholds achieve.
"""

from enum import IntEnum

import cv2
import numpy as np

from augcli.codec import Decoded
from augcli.pixels import Array, Size, size_of, to_channels
from augcli.twins.signatures import THUMBNAIL_SIDE, View, shrunk

COMPARED_SIDE = 240

_BLOCK = 8
_BUSY_AGREEMENT, _BUSY_AGREEMENT_AT_ONE_SIZE = 0.7, 0.9
_BLOCK_AGREEMENT = 0.8
_AGREEING_SHARE = 0.75
# What may be left once the tones are matched, as a share of the contrast. Resizing leaves more than saving does.
_MOST_LEFT, _MOST_LEFT_IF_RESIZED, _MOST_LEFT_ANYWHERE = 0.055, 0.12, 0.8
_FAINTEST_SPOT = 0.33  # Of the contrast. Saving at quality 60 stays below it.
_COLORFUL = 12  # Levels by which the channels depart from grey.
_TONES = 32


class Likeness(IntEnum):
    NONE = 0
    SCENE = 1
    """One picture but for a small part, as two frames of a video or of a fixed camera are."""
    PICTURE = 2


def likeness(first: Decoded, second: Decoded, view: View) -> Likeness:
    """`view` is the one that lays the second over the first."""
    second_size = second.size[::-1] if view.transposes else second.size
    width, height = (_compared_length(*lengths) for lengths in zip(first.size, second_size, strict=True))
    one = shrunk(first, (width, height))
    other = view.of(shrunk(second, (height, width) if view.transposes else (width, height)))
    greys = to_channels(one, 1), to_channels(other, 1)
    if (busy := _busy_agreement(*greys)) < _BUSY_AGREEMENT:
        return Likeness.NONE
    pair = greys if one.ndim != other.ndim else (one, other)
    small = [_resized(each, (min(width, 64), min(height, 64))) for each in pair]
    if _colors_differ(*small):
        return Likeness.NONE
    left, most_left = min(_left_over(*small), _left_over(*reversed(small)))
    if first.size != second_size:
        is_twin = left < _MOST_LEFT_IF_RESIZED or _most_parts_agree(*greys)
    else:
        is_twin = left < _MOST_LEFT or (busy > _BUSY_AGREEMENT_AT_ONE_SIZE and _most_parts_agree(*greys))
    if not is_twin:
        return Likeness.NONE
    has_changed = _differ_in_a_spot(*pair) if first.size == second_size else most_left > _MOST_LEFT_ANYWHERE
    return Likeness.SCENE if has_changed else Likeness.PICTURE


def _compared_length(*lengths: int) -> int:
    """Whole blocks, at half of it too."""
    return max(min(*lengths, COMPARED_SIDE) // (2 * _BLOCK) * (2 * _BLOCK), THUMBNAIL_SIDE)


def _resized(picture: Array, size: Size) -> Array:
    small: Array = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    return small


def _texture(grey: Array) -> Array:
    """Each block less the means of its rows and columns, which takes out gradients and straight lines."""
    blocks = grey.reshape(len(grey) // _BLOCK, _BLOCK, -1, _BLOCK).swapaxes(1, 2).reshape(-1, _BLOCK, _BLOCK)
    centring = np.eye(_BLOCK, dtype=np.float32) - 1 / _BLOCK
    texture: Array = (centring @ blocks @ centring).reshape(len(blocks), -1)
    return texture


def _agreements(one: Array, other: Array) -> tuple[Array, Array]:
    """For each block, how its textures correlate, and the strength of the stronger."""
    textures = _texture(one), _texture(other)
    strengths = np.linalg.norm(textures, axis=2)
    # The constant makes blocks that hold nothing but rounding disagree.
    return (textures[0] * textures[1]).sum(axis=1) / (strengths.prod(axis=0) + 0.1), strengths.max(axis=0)


def _busy_agreement(one: Array, other: Array) -> float:
    agreements, strengths = _agreements(one, other)
    is_busy = strengths >= max(np.median(strengths), strengths.max() / 20)
    return float(np.median(agreements[is_busy]))


def _most_parts_agree(one: Array, other: Array) -> bool:
    """At half the size, where the noise of saving is weaker than the texture of quiet parts."""
    if np.median(one) in (one.min(), one.max()):  # A drawing on a blank ground has outlines and no texture.
        return False
    width, height = (max(length // 2 // _BLOCK * _BLOCK, THUMBNAIL_SIDE) for length in size_of(one))
    agreements, _ = _agreements(_resized(one, (width, height)), _resized(other, (width, height)))
    return bool((agreements > _BLOCK_AGREEMENT).mean() > _AGREEING_SHARE)


def _colors_differ(one: Array, other: Array) -> bool:
    """As those of one shirt in red and in blue do. A grey copy has none to differ."""
    if one.ndim == 2:
        return False
    first, second = (each - each.mean(axis=2, keepdims=True) for each in (one, other))
    is_colorful = np.minimum(np.abs(first).max(axis=2), np.abs(second).max(axis=2)) > _COLORFUL
    first, second = first[is_colorful], second[is_colorful]
    cosines = (first * second).sum(axis=1) / (np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1))
    return bool((cosines < 0.3).sum() > is_colorful.size / 20)


def _left_over(one: Array, other: Array) -> tuple[float, float]:
    """The typical and the largest difference once one has the other's tones, as shares of the other's contrast."""
    first, second = (_resized(each, (THUMBNAIL_SIDE, THUMBNAIL_SIDE)) for each in _toned_greys(one, other))
    difference = (first - second) / (second.std() + 1e-6)
    return float(difference.std()), float(np.abs(difference).max())


def _differ_in_a_spot(*pair: Array) -> bool:
    """As two photos from a fixed camera do, where a pawn has become a rook."""
    for one, other in (pair, pair[::-1]):
        first, second = (cv2.blur(each, (3, 3)) for each in _toned_greys(one, other))
        # A level that the other picture has within a pixel's reach is no difference.
        beyond = [
            np.maximum(a - cv2.dilate(b, None), cv2.erode(b, None) - a) for a, b in ((first, second), (second, first))
        ]
        left = np.maximum(*beyond) / (second.std() + 1e-6)
        if left.max() < _FAINTEST_SPOT or left.max() < min(4 * np.quantile(left, 0.99), _MOST_LEFT_ANYWHERE):
            return False
    return True


def _toned_greys(one: Array, other: Array) -> tuple[Array, Array]:
    """Both in grey, the first with the tones of the other."""
    channels = zip(cv2.split(one), cv2.split(other), strict=True)
    return to_channels(cv2.merge([_with_tones_of(*pair) for pair in channels]), 1), to_channels(other, 1)


def _with_tones_of(channel: Array, other: Array) -> Array:
    tones = (channel * ((_TONES - 1) / (channel.max() + 1e-6))).astype(np.intp).ravel()
    counts = np.bincount(tones)
    before, after = (np.bincount(tones, each.ravel())[counts > 0] / counts[counts > 0] for each in (channel, other))
    return np.interp(channel, before, after).astype(np.float32)
