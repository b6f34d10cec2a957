"""Paints a cut-out object over a picture, and over its labels."""

from typing import Any

import cv2
import numpy as np
import shapely.affinity
from msgspec.structs import replace

from augcli.data.objects import Bitmap
from augcli.engine import cuts, follow, geometry, regions, resample
from augcli.engine.ops import Labels, Paste, Style
from augcli.engine.values import ids_of, value_counts
from augcli.pixels import Array, Size

_COARSE_SCALE = 1.25


def opacity_of(op: Paste) -> Array:
    """The edge fades outwards, so that the thinnest object is as plain as it was."""
    outside = cv2.distanceTransform(1 - _stencil(op), cv2.DIST_L2, cv2.DIST_MASK_3)
    return np.asarray((1 - outside / (op.softness + 0.9)).clip(0))


def labels_under(labels: Labels, op: Paste, size: Size, style: Style) -> Labels:
    """The labels after the paste."""
    picture, stencil = op.part.picture, _stencil(op)
    assert picture.labels
    over = follow.follow(picture.labels, op.part.warp, picture.size, replace(style, fill=0))
    labels = follow.paste_masks(labels, over, op.part.rect, stencil)
    if labels.objects:
        # Pixels are covered whole, so no sliver beside the outline is left of what lies under it.
        covered = _shape(op).buffer(0.5, join_style="mitre", mitre_limit=1.5)
        labels = cuts.cover_with(labels, covered, Bitmap(stencil, *op.part.at), size)
    return follow.with_objects_at(labels, over, op.part.at, size)


def most_hidden(labels: Labels, op: Paste, no_class: frozenset[int]) -> float:
    """The largest share that a paste would hide of any object, or without objects, of any class in the mask."""
    if op.shape is not None:
        shape = _shape(op)
        near = regions.mended(labels.regions[cuts.near(labels, shape.bounds)]) if labels.objects else ()
        return max((each.intersection(shape).area / max(each.area, 1e-9) for each in near), default=0)
    hidden = value_counts(ids_of(resample.window_of(labels.masks[0], op.part.rect))[_stencil(op) > 0])
    ids = ids_of(labels.masks[0]) if hidden.keys() - no_class else None
    return max((hidden[value] / np.count_nonzero(ids == value) for value in hidden.keys() - no_class), default=0)


def _stencil(op: Paste) -> Array:
    stencil = resample.warp_mask(op.stencil, op.part.warp, 0)
    if op.shape is None or op.part.warp.matrix[0] <= _COARSE_SCALE:
        return stencil
    # Enlarged, the pixels along the outline would cover more of their neighbours than the labels lose.
    rows, columns = np.nonzero(stencil)
    left, top = op.part.at
    trimmed = np.zeros_like(stencil)
    trimmed[rows, columns] = shapely.contains_xy(_shape(op).buffer(0.7), columns + left + 0.5, rows + top + 0.5)
    return trimmed


def _shape(op: Paste) -> Any:
    a, b, c, d, e, f, *_ = geometry.multiply(geometry.translation(*op.part.at), op.part.warp.matrix)
    return regions.mended_one(shapely.affinity.affine_transform(op.shape, (a, b, d, e, c, f)))
