"""The values of a mask as it is in memory, and the regions that they make."""

from collections import Counter
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from augcli.data.objects import Bitmap
from augcli.pixels import Array, packed_colors

_CHUNK = 1 << 22


def ids_of(mask: Array) -> Array:
    """One number for each pixel. A colour counts as 0xRRGGBB."""
    if mask.ndim == 2:
        return mask
    return packed_colors(mask) if mask.shape[2] > 2 else mask[..., 0]


def value_counts(values: Array) -> Counter[int]:
    """In parts, since NumPy counts in a copy that is eight times as large."""
    counts, flat = Counter[int](), values.reshape(-1)
    for part in (flat[start : start + _CHUNK] for start in range(0, len(flat), _CHUNK)):
        if part.itemsize > 2:
            found, totals = np.unique(part, return_counts=True)
        else:
            totals = np.bincount(part)
            found, totals = np.flatnonzero(totals), totals[totals > 0]
        counts.update(dict(zip(found.tolist(), totals.tolist(), strict=True)))
    return counts


def is_blank(mask: Array, no_class: frozenset[int]) -> bool:
    """Whether a mask shows no class."""
    ids = ids_of(mask)
    if ids.itemsize > 2:
        return value_counts(ids).keys() <= no_class
    lowest, highest, _, _ = cv2.minMaxLoc(ids)
    return {lowest, highest} <= no_class and (highest - lowest < 2 or value_counts(ids).keys() <= no_class)


def connected(where: Array) -> Iterator[Bitmap]:
    """Each connected region of a boolean array."""
    _, numbers, bounds, _ = cv2.connectedComponentsWithStats(where.view(np.uint8), connectivity=8)
    for number, (left, top, width, height, _) in enumerate(bounds[1:].tolist(), 1):
        yield Bitmap((numbers[top : top + height, left : left + width] == number).view(np.uint8), left, top)


def regions_of(mask: Array, is_wanted: Callable[[int], bool]) -> Iterator[tuple[int, Bitmap]]:
    """Each connected region of each wanted value, with that value."""
    ids = ids_of(mask)
    for value in filter(is_wanted, sorted(value_counts(ids))):
        yield from ((value, region) for region in connected(ids == value))
