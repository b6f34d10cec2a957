"""Tells what the rows of a YOLO data set hold, since they don't say."""

from collections.abc import Callable

import numpy as np

from augcli.data.dataset import Shape
from augcli.errors import DataError
from augcli.layouts.yolo.rows import RowFormat
from augcli.pixels import Array, Size

Values = list[float]

# Oriented boxes that people draw corner by corner, as in DOTA, are off square by a few degrees.
_USUAL_SKEW, _MOST_SKEW = 6, 12
_PROBED_IMAGES = 100
_SLACK = 0.02


def row_format(
    files: dict[str, list[Values]],
    kind: Shape | None,
    keypoint_shape: tuple[int, int] | None,
    size_of: Callable[[str], Size | None],
) -> RowFormat:
    """`files` has the rows of each image, `kind` is the spec's word, and `keypoint_shape` the YAML's."""
    rows = [row for each in files.values() for row in each]
    if kind and kind != "keypoints":
        return RowFormat(kind)
    if shape := keypoint_shape or _flagged_shape(rows):
        return RowFormat("keypoints", *shape)
    # One malformed row must not decide how all the others are read.
    lengths = {len(row) for row in rows if len(row) % 2 and len(row) >= 5}
    may_be_poses = len(lengths) == 1 and lengths != {5} and _may_be_poses([row for row in rows if len(row) in lengths])
    if kind == "keypoints":
        if not may_be_poses:
            raise DataError(
                "labels.kind is keypoints, and the YOLO rows don't look like poses. If they are, add kpt_shape to the "
                "data set YAML, as in kpt_shape: [17, 3]."
            )
        return RowFormat("keypoints", (min(lengths) - 5) // 2, 2)
    if not lengths - {5}:
        return RowFormat("boxes")
    if lengths == {9} and _are_rectangles(files, size_of):
        return RowFormat("oriented")
    if may_be_poses:
        count = (min(lengths) - 5) // 2
        raise DataError(
            f"The YOLO rows may be polygons, or boxes with {count} keypoints of two values. Say which in the spec, "
            "with labels: {kind: polygons} or labels: {kind: keypoints}."
        )
    return RowFormat("polygons")


def _flagged_shape(rows: list[Values]) -> tuple[int, int] | None:
    """Poses of three values show by every third one after the box being 0, 1 or 2."""
    lengths = {len(row) for row in rows}
    if len(lengths) != 1 or (extra := lengths.pop() - 5) <= 0 or extra % 3:
        return None
    return (extra // 3, 3) if all(flag in (0, 1, 2) for row in rows for flag in row[7::3]) else None


def _may_be_poses(values: list[Values]) -> bool:
    """Whether the first four values make a box in the picture, and the points after them lie in that box."""
    rows = np.array(values)
    centers, halves = rows[:, None, 1:3], rows[:, None, 3:5] / 2
    points = rows[:, 5:].reshape(len(rows), -1, 2)
    is_in_picture = (abs(centers - 0.5) + halves <= 0.5 + _SLACK).all(axis=2)
    is_in_box = (abs(points - centers) <= 1.25 * halves + _SLACK).all(axis=2)
    is_hidden = (points <= 0).all(axis=2)
    return bool(is_in_picture.mean() >= 0.9 and (is_in_box | is_hidden).mean() >= 0.8)


def _are_rectangles(files: dict[str, list[Values]], size_of: Callable[[str], Size | None]) -> bool:
    """Raises DataError where only some are, or where they are only nearly so."""
    skews, bends = [], []
    names = [name for name, rows in files.items() if any(len(row) == 9 for row in rows)]
    for name in names[:: len(names) // _PROBED_IMAGES + 1]:
        if not (size := size_of(name)):
            continue  # It fails by name later.
        corners = np.array([row[1:] for row in files[name] if len(row) == 9]).reshape(-1, 4, 2)
        # A picture that was stretched from a square has its right angles in the fractions.
        skew = np.minimum(_skew(corners * size), _skew(corners))
        is_clipped = ((corners <= 0) | (corners >= 1)).any(axis=(1, 2)) & (skew > _USUAL_SKEW)
        skews += skew[~is_clipped].tolist()
        bends += _bend(corners[~is_clipped]).tolist()
    share = np.mean(np.array(skews) <= _MOST_SKEW) if skews else 0.7
    if share >= 0.9 and np.median(skews) <= _USUAL_SKEW:
        return True
    if share <= 0.5 and np.median(bends) > 0.01:
        return False
    raise DataError(
        "Every YOLO row has four corners, and they are not plainly rectangles. Say what they are in the spec, "
        "with labels: {kind: oriented} or labels: {kind: polygons}."
    )


def _skew(corners: Array) -> Array:
    """For each shape, the most degrees by which a corner is off square."""
    sides = np.roll(corners, -1, axis=1) - corners
    directions = sides / np.maximum(np.linalg.norm(sides, axis=2, keepdims=True), 1e-12)
    cosines = (directions * np.roll(directions, 1, axis=1)).sum(axis=2)
    skew: Array = np.degrees(np.arcsin(abs(cosines).clip(0, 1))).max(axis=1)
    return skew


def _bend(corners: Array) -> Array:
    """How far each shape is from a parallelogram, which is what stretching makes of an oriented box."""
    miss = np.linalg.norm(corners[:, 0] + corners[:, 2] - corners[:, 1] - corners[:, 3], axis=1)
    bend: Array = miss / np.maximum(np.ptp(corners, axis=1).max(axis=1, initial=0), 1e-12)
    return bend
