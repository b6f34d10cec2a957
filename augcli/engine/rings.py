"""Joins the rings of a polygon into one, for layouts that have no holes or no parts."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from augcli.pixels import Array

_FEW_PAIRS = 200_000  # Up to here, measuring every pair of points is quicker than building a tree.


def bridge(rings: Sequence[list[float]]) -> list[float]:
    """Join rings into one by going out and back along the shortest line, which encloses no area."""
    if len(rings) == 1:
        return list(rings[0])
    joined, *others = (np.array(ring, float).view(complex) for ring in rings)
    for ring in others:
        here, there = _nearest_pair(joined, ring)
        joined = np.concatenate([joined[: here + 1], ring[there:], ring[: there + 1], joined[here:]])
    flat: list[float] = joined.view(float).tolist()
    return flat


def _nearest_pair(one: Array, other: Array) -> tuple[int, int]:
    """The indexes of the two closest points, given as x + yj. Of equally close pairs it is the first."""
    near = _within_reach(one, other)
    if len(near) * len(other) > _FEW_PAIRS:
        tree = shapely.STRtree(shapely.points(other.real, other.imag))
        found, distances = tree.query_nearest(
            shapely.points(one.real[near], one.imag[near]), return_distance=True, all_matches=False
        )
        near = near[found[0, [distances.argmin()]]]
    here, there = divmod(int(_squared(one[near, None] - other).argmin()), len(other))
    return int(near[here]), there


def _within_reach(one: Array, other: Array) -> Array:
    """The indexes of the points of `one` that may be the closest to `other`."""
    from_first = _squared(one - other[0])
    reach = math.sqrt(from_first.min()) + math.sqrt(_squared(other - other[0]).max()) + 1e-6
    return np.flatnonzero(from_first <= reach * reach)


def _squared(gaps: Array) -> Array:
    squared: Array = gaps.real**2 + gaps.imag**2
    return squared
