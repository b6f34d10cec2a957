"""A picture's signature: its coarse pattern in a few bytes, which survives resizing, saving and brightening.

It is the low frequencies of a grey thumbnail. A mirror only changes their signs and a quarter turn transposes them,
so one signature stands for all eight views of a picture.
"""

from typing import NamedTuple

import cv2
import numpy as np

from augcli.codec import Decoded
from augcli.pipeline.source import GLANCED_SIDE
from augcli.pixels import Array, Size, flatten_on_white, level_of, to_channels

THUMBNAIL_SIDE = GLANCED_SIDE
FREQUENCIES = 12
SIGNATURE_BYTES = FREQUENCIES**2

_RADIUS = np.hypot(*np.indices((FREQUENCIES, FREQUENCIES)))
_WEIGHTS = np.minimum(_RADIUS, 7).astype(np.float32)  # Photos are mostly slow gradients, which tell little.
_FLAT = 0.1  # Below this, a thumbnail has only rounding in it.


class View(NamedTuple):
    """One of the eight ways to lay a picture down."""

    transposes: bool
    flips_rows: bool
    flips_columns: bool

    def of(self, picture: Array) -> Array:
        picture = picture.swapaxes(0, 1) if self.transposes else picture
        return np.ascontiguousarray(picture[:: -1 if self.flips_rows else 1, :: -1 if self.flips_columns else 1])


VIEWS = [View(*map(bool, bits)) for bits in np.ndindex(2, 2, 2)]
_ALTERNATING = (-1.0) ** np.arange(FREQUENCIES)
_SIGNS = np.array(
    [np.outer(_ALTERNATING**view.flips_rows, _ALTERNATING**view.flips_columns).ravel() for view in VIEWS[:4]],
    np.float32,
).T


def shrunk(decoded: Decoded, size: Size) -> Array:
    """The stored picture at that size, in grey or colour, as floats from 0 to 255."""
    pixels = flatten_on_white(decoded.pixels)
    # A JPEG that is decoded at a fraction has a last row and column that lie partly outside the picture.
    across, down = (new * decoded.reduction / old for new, old in zip(size, decoded.size, strict=True))
    method = cv2.INTER_AREA if max(across, down) <= 1 else cv2.INTER_LINEAR
    small: Array = cv2.resize(pixels, None, fx=across, fy=down, interpolation=method)[: size[1], : size[0]]
    return small.astype(np.float32) / level_of(pixels)


def signature_of(decoded: Decoded) -> bytes:
    """Zeros for a picture with no pattern, which resembles no other."""
    thumbnail = to_channels(shrunk(decoded, (THUMBNAIL_SIDE, THUMBNAIL_SIDE)), 1)
    pattern = cv2.dct(thumbnail)[:FREQUENCIES, :FREQUENCIES] * _WEIGHTS
    if (peak := np.abs(pattern).max()) < _FLAT:
        return bytes(SIGNATURE_BYTES)
    return bytes(np.rint(pattern * (127 / peak)).astype(np.int8))


def as_matrix(signatures: bytes) -> Array:
    return np.frombuffer(signatures, np.int8).reshape(-1, SIGNATURE_BYTES)


def unit_rows(rows: Array) -> Array:
    rows = rows.astype(np.float32)
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    return rows


def transposed(rows: Array) -> Array:
    return rows.reshape(-1, FREQUENCIES, FREQUENCIES).swapaxes(1, 2).reshape(rows.shape)


def resemblance(first: Array, second: Array) -> Array:
    """For each pair of signatures, the correlation of the first with each of the VIEWS of the second."""
    first, second = unit_rows(first), unit_rows(second)
    return np.hstack([(first * second) @ _SIGNS, (first * transposed(second)) @ _SIGNS])
