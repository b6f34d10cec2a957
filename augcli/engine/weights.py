"""Class weights: each class's share of a picture that was mixed with others.

Nothing is measured while the ops run. They are noted from the first mix on, and at the end a lattice of points is
traced back through them, to the picture that each point shows.
"""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from augcli.engine import geometry, resample
from augcli.engine.ops import Erase, Fill, Labels, Mix, Part, Remap, Stage, Style, Warp, Weights
from augcli.pixels import Array, Size

# A Fibonacci lattice on the unit square. No two points share a row or a column, so unlike a square grid it measures
# an upright edge to a thousandth, and can't fall into step with a grid of holes.
_POINTS, _STRIDE = 2584, 1597
_LATTICE = (np.array([np.arange(_POINTS), np.arange(_POINTS) * _STRIDE % _POINTS]) + 0.5) / _POINTS


def after_mix(labels: Labels, op: Mix, size: Size) -> Labels:
    """The labels with the parts' weights added, on the assumption that the picture under them is evenly mixed."""
    shares = [part.opacity * part.warp.size[0] * part.warp.size[1] / (size[0] * size[1]) for part in op.parts]
    weights = _blended(labels.weights, 1 - sum(shares), list(zip(op.parts, shares, strict=True)))
    return replace(labels, weights=weights, stages=(*labels.stages, Stage(op, size, labels.weights)))


def after_move(labels: Labels, op: Warp | Remap | Erase, size: Size, style: Style) -> Labels:
    """The labels with a note of an op that follows a mix."""
    return replace(labels, stages=(*labels.stages, Stage(op, size, labels.weights, style.fill_of(op))))


def class_weights(labels: Labels) -> Weights:
    """Each class's share of the pixels. Holes and constant fill that came after a mix belong to no class."""
    if not labels.weights or _are_exact(labels.stages):
        return labels.weights
    own, parts = _traced(labels.stages)
    shown = own + sum(share for _, share in parts)
    if not shown:
        return labels.weights
    return _blended(labels.stages[0].weights, own / shown, [(part, share / shown) for part, share in parts])


def _blended(own: Weights, own_share: float, parts: list[tuple[Part, float]]) -> Weights:
    weights = {key: weight * own_share for key, weight in own.items()}
    for part, share in parts:
        if part.picture.labels:
            for key, weight in part.picture.labels.weights.items():
                weights[key] = weights.get(key, 0) + weight * share
    return weights


def _are_exact(stages: Sequence[Stage]) -> bool:
    """Whether the weights that the mixes gave still hold."""
    uneven = [stage.op for stage in stages if not _is_even(stage)]
    if not uneven or (len(uneven) == 1 and isinstance(uneven[0], Mix)):
        return True
    # Every part of a single even blend has the same weights.
    return _is_even(stages[0]) and not any(isinstance(stage.op, Mix) for stage in stages[1:])


def _is_even(stage: Stage) -> bool:
    """Whether an op treats all of the canvas alike, as a flip, a resize or mixup does."""
    op = stage.op
    if isinstance(op, Mix):
        return all(part.warp.size == stage.size for part in op.parts)
    if isinstance(op, Warp) and geometry.is_affine(op.matrix):
        keeps_all = geometry.is_inside(geometry.mapped_bounds(op.matrix, stage.size), op.size)
        return keeps_all and op.stays_inside(stage.size)
    return False


def _traced(stages: Sequence[Stage]) -> tuple[float, list[tuple[Part, float]]]:
    """How many of the lattice's points show the first picture, and how many show each part."""
    last = stages[-1]
    width, height = last.op.size if isinstance(last.op, Warp) else last.size
    x, y = _LATTICE[0] * width, _LATTICE[1] * height
    remaining = np.ones(_POINTS)
    parts: list[tuple[Part, float]] = []
    for stage in reversed(stages):
        if isinstance(stage.op, Mix):
            for part in stage.op.parts:
                taken = np.where(_is_within(x, y, part.at, part.warp.size), remaining * part.opacity, 0)
                parts.append((part, float(taken.sum())))
                remaining -= taken
        elif isinstance(stage.op, Erase):
            holes = resample.erase(np.zeros(stage.size[::-1], np.uint8), stage.op.rects, (1,))
            remaining[_read(holes, x, y) > 0] = 0
        else:
            x, y = _origins(stage.op, x, y)
            if not isinstance(stage.fill, str):
                remaining[~_is_within(x, y, (0, 0), stage.size)] = 0
            x, y = _folded(x, stage.size[0], stage.fill), _folded(y, stage.size[1], stage.fill)
    return float(remaining.sum()), parts


def _is_within(x: Array, y: Array, corner: tuple[int, int], size: Size) -> Array:
    left, top = corner
    return (x >= left) & (x < left + size[0]) & (y >= top) & (y < top + size[1])


def _read(image: Array, x: Array, y: Array) -> Array:
    values: Array = image[y.astype(int), x.astype(int)]
    return values


def _origins(op: Warp | Remap, x: Array, y: Array) -> tuple[Array, Array]:
    """Where points of the new canvas find their colour."""
    if isinstance(op, Remap):
        offsets = _read(op.field, x, y)
        return x + offsets[:, 0], y + offsets[:, 1]
    a, b, c, d, e, f, g, h, i = geometry.invert(op.matrix)
    depth = g * x + h * y + i if g or h else i
    return (a * x + b * y + c) / depth, (d * x + e * y + f) / depth


def _folded(places: Array, side: int, fill: Fill) -> Array:
    """Places along one axis, with those outside the picture moved to the place in it that the fill shows there."""
    if fill == "wrap":
        places = places - side * np.floor(places / side)
    elif fill == "reflect":
        places = abs(places - 2 * side * np.rint(places / (2 * side)))
    folded: Array = np.minimum(np.maximum(places, 0), side - 1e-6)
    return folded
