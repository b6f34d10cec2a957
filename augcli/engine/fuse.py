"""Merges neighbouring ops, never reordering them, so that the pixels are visited as few times as can be."""

from collections.abc import Iterable

import numpy as np

from augcli.engine.geometry import is_exact
from augcli.engine.ops import Curve, Op, Recolor, Warp
from augcli.pixels import Array


def fuse(ops: Iterable[Op]) -> list[Op]:
    runs: list[Op] = []
    for op in ops:
        if runs and type(op) is type(runs[-1]) and (merged := _merged(runs[-1], op)):
            runs[-1] = merged
        else:
            runs.append(op)
    # A window merges with the moves after it only if they stay inside it, which is known once those are merged.
    fused = runs[:1]
    for op in runs[1:]:
        last = fused[-1]
        if isinstance(op, Warp) and isinstance(last, Warp) and _can_skip_window(last, op):
            fused[-1] = last.then(op)
        else:
            fused.append(op)
    return fused


def _merged(earlier: Op, later: Op) -> Op | None:
    if isinstance(earlier, Warp) and isinstance(later, Warp):
        has_hard_edge = earlier.cuts or earlier.fill is not None or later.fill is not None
        return None if has_hard_edge else earlier.then(later)
    if isinstance(earlier, Recolor) and isinstance(later, Recolor) and _mixes_evenly(earlier.matrix):
        return Recolor(later.matrix @ np.vstack([earlier.matrix, (0, 0, 0, 1)]))
    if isinstance(earlier, Curve) and isinstance(later, Curve):
        return Curve(earlier.functions + later.functions)
    return None


def _can_skip_window(earlier: Warp, later: Warp) -> bool:
    # An exact window is kept before a resampling: it is nearly free, and stops what it cut from bleeding back in.
    return later.stays_inside(earlier.size) and (is_exact(later.matrix) or not is_exact(earlier.matrix))


def _mixes_evenly(matrix: Array) -> bool:
    """Whether it never leaves 0 to 255 and keeps greys grey, so that no clipping or greying is skipped."""
    rows = matrix.tolist()
    gain, offset = sum(rows[0][:3]), rows[0][3]
    if gain + offset / 255 > 1 + 1e-9:
        return False
    return all(min(row) >= 0 and row[3] == offset and abs(sum(row[:3]) - gain) < 1e-9 for row in rows)
