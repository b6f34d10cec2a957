"""COCO's run-length masks. A mask is held as the patch around its pixels, so that its canvas costs no memory.

The counts go down each column in turn, and alternate between zeros and ones, starting with zeros.
"""

from typing import Any

import numpy as np

from augcli.errors import ImageError
from augcli.limits import check_size
from augcli.pixels import Array, Size

# In compressed counts, each character holds five bits of a number, lowest first.
_FIRST_CHARACTER = ord("0")
_BITS, _NEGATIVE, _CONTINUES = 0x1F, 0x10, 0x20
_MOST_BITS = 35
_WRITTEN_IN_FULL = 3  # Later counts are written as the difference from the last but one.


def decode_runs(encoded: dict[str, Any], expected: Size | None = None) -> tuple[Array, int, int]:
    """The smallest patch of 0 and 1 that holds the mask, and its left and top. An empty mask gives an empty patch."""
    width, height = _size(encoded)
    if expected and (width, height) != expected:
        raise ImageError(f"a run-length mask is not of the image's size, {expected[0]}x{expected[1]}")
    counts = _counts(encoded)
    if sum(counts) != width * height or min(counts) < 0:
        raise ImageError(f"a run-length mask does not add up to its size, {width}x{height}; export the labels again")
    lengths = np.array(counts, np.int64)
    starts = np.cumsum(lengths) - lengths
    starts, lengths = starts[1::2], lengths[1::2]
    return _patch(starts[lengths > 0], lengths[lengths > 0], height)


def encode_runs(pixels: Array, left: int, top: int, size: Size, compressed: bool) -> dict[str, Any]:
    """A patch that lies on a canvas of `size`, as a COCO segmentation."""
    width, height = size
    columns, rows = np.nonzero(np.diff(pixels.T.astype(bool), axis=1, prepend=False, append=False))
    # A run that ends at the foot of one column and one that starts at the head of the next are the same run.
    changes, repeats = np.unique((columns + left) * height + rows + top, return_counts=True)
    changes = changes[(repeats == 1) & (changes < width * height)]
    counts = np.diff(changes, prepend=0, append=width * height).tolist()
    if compressed:
        return {"size": [height, width], "counts": _compress(counts)}
    return {"counts": counts, "size": [height, width]}


def _size(encoded: dict[str, Any]) -> Size:
    size = encoded.get("size")
    if not isinstance(size, list | tuple) or len(size) != 2 or not all(type(side) is int and side > 0 for side in size):
        raise ImageError("a run-length mask needs a size of two whole numbers, [height, width]")
    height, width = size
    check_size(width, height, "a run-length mask is")
    return width, height


def _counts(encoded: dict[str, Any]) -> list[int]:
    counts = encoded.get("counts")
    if isinstance(counts, str):
        return _decompress(counts.encode(errors="surrogatepass"))
    if isinstance(counts, bytes):
        return _decompress(counts)
    if isinstance(counts, list) and all(type(count) is int for count in counts):
        return counts
    raise ImageError("a run-length mask needs counts, as text or as a list of whole numbers")


def _patch(starts: Array, lengths: Array, canvas_height: int) -> tuple[Array, int, int]:
    if not len(starts):
        return np.zeros((0, 0), np.uint8), 0, 0
    columns, rows = np.divmod(starts, canvas_height)
    left, right = int(columns[0]), int(starts[-1] + lengths[-1] - 1) // canvas_height + 1
    top, bottom = int(rows.min()), int((rows + lengths).max())
    if bottom > canvas_height:  # A run goes on into the next column.
        top, bottom = 0, canvas_height
    width, height = right - left, bottom - top
    starts = (columns - left) * height + rows - top
    counts = np.diff(np.column_stack([starts, starts + lengths]).ravel(), prepend=0, append=width * height)
    flat = np.repeat((np.arange(len(counts)) % 2).astype(np.uint8), counts)
    return np.ascontiguousarray(flat.reshape(width, height).T), left, top


def _decompress(text: bytes) -> list[int]:
    counts: list[int] = []
    value = shift = 0
    for character in text:
        code = character - _FIRST_CHARACTER
        if not 0 <= code < 2 * _CONTINUES or shift >= _MOST_BITS:
            raise ImageError("a run-length mask has malformed counts; export the labels again")
        value |= (code & _BITS) << shift
        shift += 5
        if code & _CONTINUES:
            continue
        if code & _NEGATIVE:
            value -= 1 << shift
        if len(counts) >= _WRITTEN_IN_FULL:
            value += counts[-2]
        counts.append(value)
        value = shift = 0
    if shift:
        raise ImageError("a run-length mask is cut short; export the labels again")
    return counts


def _compress(counts: list[int]) -> str:
    text = bytearray()
    for index, count in enumerate(counts):
        value = count - counts[index - 2] if index >= _WRITTEN_IN_FULL else count
        while not -_NEGATIVE <= value < _NEGATIVE:
            text.append(_FIRST_CHARACTER + (value & _BITS | _CONTINUES))
            value >>= 5
        text.append(_FIRST_CHARACTER + (value & _BITS))
    return text.decode()
