"""3x3 matrices as plain tuples, which multiply faster than arrays this small.

Coordinates are continuous: x runs from 0 to the width and y down from 0 to the height.
"""

import math

from augcli.data.objects import Box
from augcli.pixels import Size

type Matrix = tuple[float, float, float, float, float, float, float, float, float]
type Point = tuple[float, float]
type Rect = tuple[int, int, int, int]
"""A box of whole pixels."""

IDENTITY: Matrix = (1, 0, 0, 0, 1, 0, 0, 0, 1)
EPSILON = 1e-7


def multiply(later: Matrix, earlier: Matrix) -> Matrix:
    a, b, c, d, e, f, g, h, i = later
    j, k, m, n, p, q, r, s, t = earlier
    return (
        a * j + b * n + c * r, a * k + b * p + c * s, a * m + b * q + c * t,
        d * j + e * n + f * r, d * k + e * p + f * s, d * m + e * q + f * t,
        g * j + h * n + i * r, g * k + h * p + i * s, g * m + h * q + i * t,
    )  # fmt: skip


def determinant(matrix: Matrix) -> float:
    a, b, c, d, e, f, g, h, i = matrix
    return a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)


def mirrors(matrix: Matrix) -> bool:
    return determinant(matrix) < 0


def invert(matrix: Matrix) -> Matrix:
    a, b, c, d, e, f, g, h, i = matrix
    k = 1 / determinant(matrix)
    return (
        (e * i - f * h) * k, (c * h - b * i) * k, (b * f - c * e) * k,
        (f * g - d * i) * k, (a * i - c * g) * k, (c * d - a * f) * k,
        (d * h - e * g) * k, (b * g - a * h) * k, (a * e - b * d) * k,
    )  # fmt: skip


def translation(x: float, y: float) -> Matrix:
    return (1, 0, x, 0, 1, y, 0, 0, 1)


def scaling(x: float, y: float) -> Matrix:
    return (x, 0, 0, 0, y, 0, 0, 0, 1)


def rotation(degrees: float) -> Matrix:
    """Counter-clockwise as seen on the screen, where y points down."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    if degrees % 90 == 0:
        cos, sin = round(cos), round(sin)
    return (cos, sin, 0, -sin, cos, 0, 0, 0, 1)


def centered(linear: Matrix, before: Size, after: Size) -> Matrix:
    """Apply a linear map about the middle, which lands on the middle of the new canvas."""
    a, b, _, d, e, *_ = linear
    x, y = before[0] / 2, before[1] / 2
    return (a, b, after[0] / 2 - a * x - b * y, d, e, after[1] / 2 - d * x - e * y, 0, 0, 1)


def is_affine(matrix: Matrix) -> bool:
    return matrix[6] == 0 and matrix[7] == 0


def map_point(matrix: Matrix, x: float, y: float) -> Point:
    a, b, c, d, e, f, g, h, i = matrix
    w = g * x + h * y + i
    return (a * x + b * y + c) / w, (d * x + e * y + f) / w


def mapped_bounds(matrix: Matrix, size: Size) -> Box:
    """The box around a canvas after the map; endless if the canvas crosses a perspective's horizon."""
    width, height = size
    a, b, c, d, e, f, g, h, i = matrix
    if g == 0 and h == 0:
        left, right = (c + a * width, c) if a < 0 else (c, c + a * width)
        top, bottom = (f + d * width, f) if d < 0 else (f, f + d * width)
        left, right = (left + b * height, right) if b < 0 else (left, right + b * height)
        top, bottom = (top + e * height, bottom) if e < 0 else (top, bottom + e * height)
        return left / i, top / i, right / i, bottom / i
    corners = ((0, 0), (width, 0), (width, height), (0, height))
    if any(g * x + h * y + i <= EPSILON for x, y in corners):
        return -math.inf, -math.inf, math.inf, math.inf
    xs, ys = zip(*(map_point(matrix, x, y) for x, y in corners), strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def source_bounds(matrix: Matrix, size: Size) -> Box:
    """The box around all that the map brings onto a canvas."""
    a, b, c, d, e, f, g, h, _ = matrix
    if b or d or g or h:
        return mapped_bounds(invert(matrix), size)
    x, y, other_x, other_y = -c / a, -f / e, (size[0] - c) / a, (size[1] - f) / e
    left, right = (x, other_x) if a > 0 else (other_x, x)
    top, bottom = (y, other_y) if e > 0 else (other_y, y)
    return left, top, right, bottom


def is_inside(box: Box, size: Size) -> bool:
    left, top, right, bottom = box
    return left > -EPSILON and top > -EPSILON and right < size[0] + EPSILON and bottom < size[1] + EPSILON


def has_pixels(rect: Rect, size: Size) -> bool:
    """Whether a rectangle covers any pixel of a canvas."""
    left, top, right, bottom = rect
    return max(left, 0) < min(right, size[0]) and max(top, 0) < min(bottom, size[1])


def is_exact(matrix: Matrix) -> bool:
    """Whether the map only flips, turns by quarters and shifts by whole pixels."""
    a, b, c, d, e, f, g, h, _ = matrix
    if c % 1 or f % 1 or g or h:
        return False
    keeps_axes = a * b == 0 and d * e == 0
    return keeps_axes and a * a + b * b == 1 and d * d + e * e == 1
