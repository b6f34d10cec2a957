"""The geometry of pairs: an image's op on a pair's canvas, and moves that fall on whole pixels of both."""

import math
from collections.abc import Sequence

import cv2
from msgspec.structs import replace

from augcli.engine.geometry import Matrix, Rect, is_exact, multiply, scaling, translation
from augcli.engine.ops import Erase, Op, Pair, Part, Picture, Remap, Warp
from augcli.errors import ImageError
from augcli.pixels import Size


def scale_between(image: Size, pair: Size) -> float:
    small, large = sorted((image[0], pair[0]))
    # 512 beside 170 is a scale of 3 with two pixels cut off, more likely than one of 3.01.
    has_remainder = 0 < large % small < large // small
    if has_remainder or pair[0] * image[1] != pair[1] * image[0]:
        raise ImageError(
            f"it is {image[0]}x{image[1]} and its pair is {pair[0]}x{pair[1]}, which is no exact scale across "
            "and down; crop the larger to a whole multiple of the smaller"
        )
    return pair[0] / image[0]


def pair_of(image: Picture, other: Picture, says_photo: bool, is_depth: bool = False) -> Pair:
    """One wide channel is a measurement, unless the spec `says_photo` and the image is of the same kind."""
    is_like_image = image.pixels.ndim == 2 and image.pixels.dtype == other.pixels.dtype
    is_wide_grey = other.pixels.ndim == 2 and other.pixels.itemsize > 1
    is_measurement = is_depth or (is_wide_grey and not (says_photo and is_like_image))
    return Pair(other, scale_between(image.size, other.size), is_measurement)


def grid_for(scales: Sequence[float]) -> int:
    """The fewest pixels of the image that make whole ones in each smaller pair; 0 with no pairs."""
    steps = (1 / scale for scale in scales)
    return math.lcm(*(round(step) for step in steps if abs(step - round(step)) < 1e-9)) if scales else 0


def size_for(pair: Pair, size: Size) -> Size:
    return max(round(size[0] * pair.scale), 1), max(round(size[1] * pair.scale), 1)


def _between(before: Size, after: Size) -> Matrix:
    return scaling(after[0] / before[0], after[1] / before[1])


def _rect_on(rect: Rect, canvas: Size, own: Size) -> Rect:
    left, top, right, bottom = (round(rect[at] * own[at % 2] / canvas[at % 2]) for at in range(4))
    return left, top, right, bottom


def _tidy(matrix: Matrix) -> Matrix:
    """Whole numbers that arithmetic has left a little off make a copy a resampling."""
    return tuple(round(value) if abs(value - round(value)) < 1e-9 else value for value in matrix)  # type: ignore[return-value]


def op_for(pair: Pair, op: Warp | Remap | Erase, size: Size) -> Warp | Remap | Erase:
    """`size` is that of the image's canvas as the op meets it."""
    own = pair.picture.size
    if pair.scale == 1:
        return op
    if isinstance(op, Erase):
        return replace(op, rects=[_rect_on(rect, size, own) for rect in op.rects])
    if isinstance(op, Remap):
        factors = own[0] / size[0], own[1] / size[1], 0, 0
        return Remap(cv2.multiply(cv2.resize(op.field, own, interpolation=cv2.INTER_LINEAR), factors))
    after = size_for(pair, op.size)
    return replace(
        op, matrix=_tidy(multiply(_between(op.size, after), multiply(op.matrix, _between(own, size)))), size=after
    )


def part_for(pair: Pair, part: Part, theirs: Pair, size: Size) -> Part:
    """What is painted over a pair, where `part` is painted over its image. `theirs` is that part's own pair."""
    if pair.scale == theirs.scale == 1:
        return replace(part, picture=theirs.picture)
    left, top, right, bottom = _rect_on(part.rect, size, pair.picture.size)
    onto_image = multiply(
        translation(*part.at), multiply(part.warp.matrix, _between(theirs.picture.size, part.picture.size))
    )
    matrix = multiply(translation(-left, -top), multiply(_between(size, pair.picture.size), onto_image))
    return Part(
        theirs.picture, Warp(_tidy(matrix), (right - left, bottom - top), fill="nearest"), (left, top), part.opacity
    )


def on_grid(ops: list[Op], size: Size, grid: int) -> list[Op]:
    """One step's ops, with every canvas and every window's corner at a multiple of `grid`."""
    snapped, drawn_for = [], size
    for op in ops:
        if isinstance(op, Warp):
            after = max(op.size[0] // grid, 1) * grid, max(op.size[1] // grid, 1) * grid
            if is_exact(op.matrix) and (op.cuts or drawn_for == size):
                a, b, c, d, e, f, g, h, i = op.matrix
                matrix: Matrix = a, b, math.ceil(c / grid) * grid, d, e, math.ceil(f / grid) * grid, g, h, i
            else:
                matrix = multiply(_between(op.size, after), multiply(op.matrix, _between(size, drawn_for)))
            op, drawn_for, size = replace(op, matrix=_tidy(matrix), size=after), op.size, after
        snapped.append(op)
    return snapped
