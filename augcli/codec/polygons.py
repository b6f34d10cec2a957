"""COCO's polygons: lists of x, y, x, y..."""

import math
from collections.abc import Sequence
from typing import Any

from augcli.codec.runs import decode_runs
from augcli.errors import ImageError
from augcli.pixels import Array, Size


def read_rings(segmentation: Any) -> tuple[list[float], ...]:
    """From a list of rings, or one ring alone. Those of fewer than three points are left out."""
    try:
        is_one_ring = segmentation and not isinstance(segmentation[0], list)
        parts = [segmentation] if is_one_ring else segmentation or []
        rings = tuple(list(map(float, ring)) for ring in parts if len(ring) >= 6)
        if all(len(ring) % 2 == 0 and math.isfinite(sum(ring)) for ring in rings):
            return rings
    except ValueError, TypeError, KeyError, OverflowError:
        pass
    raise ImageError("one of its polygons is malformed; it takes an even count of numbers, x, y, x, y...")


def fill_rings(rings: Sequence[list[float]], size: Size) -> tuple[Array, int, int]:
    """The pixels that COCO's own tools count as inside, as a patch with its left and top."""
    from pycocotools import mask

    return decode_runs(mask.merge(mask.frPyObjects(list(rings), size[1], size[0])))
