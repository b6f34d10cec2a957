"""Images that are not grey or colour in 8 or 16 bits: many bands, signed integers, floats, or a range of their own."""

import numpy as np
from msgspec import Struct

from augcli.errors import ImageError
from augcli.pixels import Array

type Levels = tuple[float, ...]
"""The values that stand for black and white."""

WHITE = 65535
_SAMPLED_SIDE = 256


class Raster(Struct, frozen=True):
    """What an array's shape and type don't say. It never has alpha."""

    is_bands: bool = False
    """Its last axis is not red, green and blue."""
    is_planar: bool = False
    """Its file has the bands one after another."""
    has_band_axis: bool = False
    """Its file has one even for a single band."""
    no_data: float | None = None
    """A value that counts as NaN."""


def is_picture_type(pixels: Array) -> bool:
    return pixels.dtype.char in "BH"


def is_plain(pixels: Array, raster: Raster | None, levels: Levels | None) -> bool:
    """Whether it is an ordinary picture. `levels` does not bear on 8 bits."""
    if raster and (raster.is_bands or raster.no_data is not None or not is_picture_type(pixels)):
        return False
    return not levels or pixels.itemsize == 1


def has_range(pixels: Array, levels: Levels | None) -> bool:
    return bool(levels) or is_picture_type(pixels)


def range_of(pixels: Array, levels: Levels | None) -> tuple[float, float]:
    if levels and pixels.dtype != np.uint8:
        return levels[0], levels[1]
    if not is_picture_type(pixels):
        raise ImageError(
            f"its values are {pixels.dtype}, so augcli can't tell black from white; add levels: [BLACK, WHITE] to the "
            "spec, which `augcli init --for IN` suggests"
        )
    return 0, np.iinfo(pixels.dtype).max


def as_floats(pixels: Array, raster: Raster | None) -> Array:
    """A copy that loses no precision, with NaN where there is no data."""
    values: Array = pixels.astype(np.promote_types(pixels.dtype, np.float32))
    if raster and raster.no_data is not None:
        values[pixels == raster.no_data] = np.nan
    return values


def from_floats(values: Array, like: Array, raster: Raster | None) -> Array:
    if like.dtype.kind != "f":
        values = np.rint(values).clip(np.iinfo(like.dtype).min, np.iinfo(like.dtype).max)
    if raster and raster.no_data is not None:
        if like.dtype.kind != "f":  # A value that lands on it must not become a gap.
            beside = raster.no_data + (1 if raster.no_data < np.iinfo(like.dtype).max else -1)
            values = np.where(values == raster.no_data, beside, values)
        values = np.where(np.isnan(values), raster.no_data, values)
    return values.astype(like.dtype, copy=False)


def in_16_bits(values: Array, black: float, white: float) -> Array:
    """Floats as an ordinary picture. NaN is black."""
    return np.asarray(np.rint(np.nan_to_num((values - black) * (WHITE / (white - black))).clip(0, WHITE)), np.uint16)


def as_picture(pixels: Array, raster: Raster | None, levels: Levels | None, bits: int) -> Array:
    """For a format that holds only grey or colour, in so many bits. Values that it can hold stay as they are."""
    if raster and raster.is_bands:
        raise ImageError(f"its {pixels.shape[2]} bands fit only in a TIFF or an .npy; remove format")
    if is_picture_type(pixels) and (not levels or 8 * pixels.itemsize <= bits):
        return pixels
    return in_16_bits(as_floats(pixels, raster), *range_of(pixels, levels))


def viewable(pixels: Array, raster: Raster | None, levels: Levels | None = None) -> Array:
    """An ordinary picture to look at: the first three bands, or the first. With no `levels`, its own range is used."""
    if is_plain(pixels, raster, levels):
        return pixels
    if raster and raster.is_bands:
        pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    if pixels.dtype == np.uint8:
        return np.ascontiguousarray(pixels)
    black, white = levels or own_range(pixels, raster, 0.005)
    return in_16_bits(as_floats(pixels, raster), black, white)


def own_range(pixels: Array, raster: Raster | None, ignored: float = 0) -> tuple[float, float]:
    """That share of the values at each end is left out, and then only some of them are looked at."""
    step = max(min(pixels.shape[:2]) // _SAMPLED_SIDE, 1) if ignored else 1
    values = as_floats(pixels[::step, ::step], raster)
    if not (values := values[np.isfinite(values)]).size:
        return 0, 1
    low, high = np.quantile(values, (ignored, 1 - ignored)).tolist()
    return low, high if high > low else low + 1


def band_axis(shape: tuple[int, ...]) -> int | None:
    """Of an array of three axes that holds one image. None if its shape does not tell."""
    first, middle, last = shape
    if 2 * last <= min(first, middle) or (first == middle and last != first) or (last <= 4 and first > 4):
        return 2
    return 0 if 2 * first <= min(middle, last) or first < middle == last else None
