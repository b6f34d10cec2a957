"""Light and weather. Sizes are shares of the picture's longer side, so that each looks the same at any size.

Each effect is a small map of how much of the picture gets through, which is then enlarged and laid over it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from augcli.pixels import Array, Size, channels_of, level_of, size_of, to_channels, to_depth

_SOFT_SIDE, _EDGED_SIDE, _FINE_SIDE = 96, 224, 1600
_DOT = np.array([0.45, 1, 0.45], np.float32)


class Flakes(NamedTuple):
    """One layer of drops or flakes, all at about the same distance."""

    density: float
    """In a square of the longer side."""
    width: float
    length: float
    opacity: float


def _generator(seed: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(seed))


def _map_size(image: Array, side: int) -> Size:
    width, height = size_of(image)
    factor = min(side / max(width, height), 1)
    return max(round(width * factor), 1), max(round(height * factor), 1)


def _places(size: Size) -> tuple[Array, Array]:
    """Each column's and each row's distance from the centre."""
    across, down = ((np.arange(side, dtype=np.float32) + (1 - side) / 2) / max(size) for side in size)
    return across[None], down[:, None]


def _clouds(size: Size, seed: int, coarsest: int) -> Array:
    """Noise with a deviation of about 1, whose largest blotches fit so many times along the longer side."""
    generator, total = _generator(seed), np.zeros(size[::-1], np.float32)
    for octave in range(3):
        shape = [side * (coarsest << octave) // max(size) + 2 for side in size[::-1]]
        coarse = generator.standard_normal(shape, np.float32) / 2**octave
        total += cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
    return total


def _veiled(image: Array, clear: Array, level: float) -> Array:
    """`clear` is the share of the picture that gets through, from 0 to 1. The rest is a grey of that level."""
    white = 255 * level_of(image)
    shares = cv2.multiply(clear, (white,) * 4, dtype=cv2.CV_8U if image.itemsize == 1 else cv2.CV_16U)
    return _veiled_in_levels(image, shares, level)


def _veiled_in_levels(image: Array, shares: Array, level: float) -> Array:
    if shares.ndim > image.ndim:
        shares = to_channels(shares, 1)
    shares = to_channels(cv2.resize(shares, size_of(image), interpolation=cv2.INTER_LINEAR), channels_of(image))
    veiled: Array = cv2.multiply(image, shares, scale=1 / (255 * level_of(image)))
    if level:
        cv2.addWeighted(veiled, 1, shares, -level / 255, level * level_of(image), veiled)
    return veiled


def fog(image: Array, density: float, seed: int) -> Array:
    """It is thicker towards the top, where a scene is mostly farther away."""
    size = _map_size(image, _SOFT_SIDE)
    distance = np.linspace(1.35, 0.65, size[1], dtype=np.float32)[:, None] * np.exp(0.22 * _clouds(size, seed, 3))
    return _veiled(image, np.power(np.float32(1 - density), distance), 215)


def precipitation(
    image: Array, layers: Sequence[Flakes], degrees: float, haze: float, level: float, seed: int
) -> Array:
    size, generator = _map_size(image, _FINE_SIDE), _generator(seed)
    clear = np.full(size[::-1], round(255 * (1 - haze)), np.uint8)
    for layer in layers:
        if layer.length * max(size) > 0.5:  # Finer ones would be lost in the haze.
            cv2.subtract(clear, _falling(size, layer, degrees, generator), clear)
    return _veiled_in_levels(image, to_depth(clear, image.dtype), level)


def _falling(size: Size, layer: Flakes, degrees: float, generator: np.random.Generator) -> Array:
    """Round dots on a coarse grid, which is then stretched along their way."""
    side = max(size)
    across, along = (max(length * side / 2, 1) for length in (layer.width, layer.length))
    is_round = across == along == 1  # Then the grid is the picture's own.
    cos, sin = (1, 0) if is_round else (math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
    columns = int((size[0] * cos + size[1] * abs(sin)) / across) + 4
    rows = int((size[0] * abs(sin) + size[1] * cos) / along) + 4
    count = min(round(layer.density * columns * across * rows * along / side**2), columns * rows // 8)
    # One that is thinner than a pixel is fainter, as it would be in a photo.
    opacity = layer.opacity * min(layer.width * side / 2, 1) ** 0.45
    grid, (places, strengths) = np.zeros(rows * columns, np.uint8), generator.random((2, count))
    grid[(places * len(grid)).astype(np.intp)] = (0.3 + 0.7 * strengths) * (255 * opacity)
    dots = cv2.sepFilter2D(grid.reshape(rows, columns), -1, _DOT, _DOT)
    if is_round:
        return np.asarray(dots[2 : 2 + size[1], 2 : 2 + size[0]])
    a, b, d, e = cos * across, sin * along, -sin * across, cos * along
    c, f = (size[0] - a * columns - b * rows) / 2, (size[1] - d * columns - e * rows) / 2
    stretched: Array = cv2.warpAffine(dots, np.array([[a, b, c], [d, e, f]]), size)
    return stretched


def shadow(
    image: Array, bands: Sequence[tuple[float, float, float]], darkness: float, softness: float, seed: int
) -> Array:
    """Each band has a direction in degrees, its middle's distance from the centre, and a width."""
    size = _map_size(image, _EDGED_SIDE)
    (x, y), lit = _places(size), np.ones(size[::-1], np.float32)
    ragged = _clouds(size, seed, 4) * np.float32(0.012)
    for degrees, distance, width in bands:
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        outside = np.abs(x * cos + (y * sin - distance) + ragged) - width / 2
        np.minimum(lit, outside * (1 / max(softness, 1 / max(size))) + 0.5, out=lit)
    return _veiled(image, 1 - darkness + darkness * np.maximum(lit, 0), 0)


def glare(image: Array, x: float, y: float, radius: float, strength: float) -> Array:
    """A white core with a warm bloom, at shares of the width and the height."""
    size = _map_size(image, _SOFT_SIDE)
    across, down = _places(size)
    squares = (across - (x - 0.5) * size[0] / max(size)) ** 2 + (down - (y - 0.5) * size[1] / max(size)) ** 2
    light = 4 * np.exp(squares * (-6 / radius**2)) + 1.2 / (1 + squares * (1.5 / radius**2))
    return _veiled(image, np.exp(light[..., None] * np.array([-1, -0.82, -0.55], np.float32) * strength), 255)


def vignette(image: Array, darkness: float, start: float) -> Array:
    across, down = _places(_map_size(image, _SOFT_SIDE))
    radii = np.hypot(across, down)
    outward = ((radii / max(radii.max(), 1e-6) - start) / (1 - start)).clip(0)
    return _veiled(image, 1 - darkness * outward**2, 0)
