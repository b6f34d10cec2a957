"""Displacement fields for remaps, and where they send a point. No field here folds the picture."""

import cv2
import numpy as np

from augcli.pixels import Array, Size, size_of

STEEPEST = 1 / 6
"""The largest displacement, as a share of the spacing of bumps, that is sure not to fold."""


def elastic_field(size: Size, pixels: float, spacing: float, seed: int) -> Array:
    columns, rows = (max(int(side / spacing), 1) for side in size)
    reach = min(pixels, STEEPEST * min(size[0] / columns, size[1] / rows))
    bumps = np.random.Generator(np.random.SFC64(seed)).uniform(-reach, reach, (rows, columns, 2))
    field: Array = cv2.resize(bumps.astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
    return field


def lens_field(size: Size, strength: float) -> Array:
    x, y = (np.arange(side, dtype=np.float32) + np.float32(0.5 - side / 2) for side in size)
    per_square = np.float32(4 * strength / (size[0] ** 2 + size[1] ** 2))
    bulge = (x * x * per_square)[None] + (y * y * per_square)[:, None]
    field: Array = cv2.merge([bulge * x[None], bulge * y[:, None]])
    return field


def destinations(field: Array, points: Array) -> Array:
    """Where points of the old picture land. The field is indexed by new position, so it is inverted by steps."""
    landed = points.astype(float)
    for _ in range(80):
        error = landed + _sample(field, landed) - points
        landed -= 0.6 * error
        if not len(error) or abs(error).max() < 0.01:
            break
    return landed


def reads_outside(field: Array) -> bool:
    """Whether any new pixel finds its colour outside the picture. As no field folds, the outermost pixels tell."""
    width, height = size_of(field)
    across, down = np.arange(width) + 0.5, np.arange(height)[:, None] + 0.5
    xs = np.concatenate([field[[0, -1], :, 0] + across, field[:, [0, -1], 0] + across[[0, -1]]], axis=None)
    ys = np.concatenate([field[[0, -1], :, 1] + down[[0, -1]], field[:, [0, -1], 1] + down], axis=None)
    return bool(xs.min() < 0 or ys.min() < 0 or xs.max() > width or ys.max() > height)


def _sample(field: Array, points: Array) -> Array:
    last = np.subtract(size_of(field), 1)
    at = (points - 0.5).clip(0, last)
    low = at.astype(int)
    (x0, y0), (x1, y1) = low.T, np.minimum(low + 1, last).T
    across, down = (at - low).T[:, :, None]
    top = field[y0, x0] * (1 - across) + field[y0, x1] * across
    bottom = field[y1, x0] * (1 - across) + field[y1, x1] * across
    sampled: Array = top * (1 - down) + bottom * down
    return sampled
