"""Applies ops to an image that is no ordinary picture, by handing its bands to the code for those that are.

Moves and blurs work on each band as floats. Other changes work in 16 bits between black and white.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from augcli.engine import geometry, resample
from augcli.engine.color import tone
from augcli.engine.ops import Adaptive, Curve, Erase, Fill, Filter, Gain, Picture, Recolor, Remap, Style, Warp
from augcli.errors import ImageError
from augcli.pixels import LUMA, Array, Color, channels_of
from augcli.rasters import WHITE, Levels, as_floats, from_floats, has_range, in_16_bits, range_of

type Shading = Recolor | Gain | Curve | Adaptive | Filter


def _bands_of(pixels: Array) -> list[Array]:
    return [np.ascontiguousarray(band) for band in np.moveaxis(np.atleast_3d(pixels), 2, 0)]


def _joined(bands: Sequence[Array]) -> Array:
    return bands[0] if len(bands) == 1 else np.dstack(bands)


def values_of(color: Color, picture: Picture, levels: Levels | None) -> list[float]:
    """A colour in levels of 0 to 255, as a value for each band. With no known range, black is 0."""
    count, rgb = channels_of(picture.pixels), color if isinstance(color, tuple) else (color,) * 3
    if not any(rgb) and not has_range(picture.pixels, levels):
        return [0] * count
    black, white = range_of(picture.pixels, levels)
    is_rgb = count == 3 and not (picture.raster and picture.raster.is_bands)
    return [black + level / 255 * (white - black) for level in (rgb if is_rgb else [np.dot(LUMA, rgb)] * count)]


def moved(picture: Picture, op: Warp | Remap, style: Style) -> Array:
    if isinstance(op, Warp) and (rect := _plain_window(op, picture)):
        return resample.window_of(picture.pixels, rect)
    fill = style.fill_of(op)
    fills = [fill] * channels_of(picture.pixels) if isinstance(fill, str) else values_of(fill, picture, style.levels)
    if style.interpolation == "nearest" or (isinstance(op, Warp) and geometry.is_exact(op.matrix)):
        return copied_bands(picture.pixels, op, fills)

    def resampled(band: Array, fill: Fill) -> Array:
        offset = band.dtype.type(0 if isinstance(fill, str) else fill)  # So that the fill is 0.
        own_fill = fill if isinstance(fill, str) else 0
        if isinstance(op, Warp):
            return np.asarray(resample.warp_image(band - offset, op, own_fill, style.interpolation) + offset)
        return np.asarray(resample.remap_image(band - offset, op.field, own_fill, style.interpolation) + offset)

    return _in_floats(picture, [partial(resampled, fill=own) for own in fills], style.levels)


def _plain_window(op: Warp, picture: Picture) -> geometry.Rect | None:
    """The rectangle that an op copies, if that is all that it does. A tile must not cost a pass over its source."""
    left, top = -int(op.matrix[2]), -int(op.matrix[5])
    is_window = op.matrix == geometry.translation(-left, -top) and op.stays_inside(picture.size)
    return (left, top, left + op.size[0], top + op.size[1]) if is_window else None


def copied_bands(pixels: Array, op: Warp | Remap, fills: Sequence[Fill]) -> Array:
    return _joined([_copied(band, op, fill) for band, fill in zip(_bands_of(pixels), fills, strict=True)])


def _copied(band: Array, op: Warp | Remap, fill: Fill) -> Array:
    """A band after a move by nearest neighbour. Its bits go as those of a mask, so that no value changes."""
    word = np.uint8 if band.itemsize == 1 else np.uint16
    words = np.ascontiguousarray(band).view(word).reshape(*band.shape, -1)
    if not isinstance(fill, str):
        fill = tuple(from_floats(np.array([fill], float), band, None).view(word).tolist())
    words = words[..., 0] if words.shape[2] == 1 else words
    result = resample.warp_mask(words, op, fill) if isinstance(op, Warp) else resample.remap_mask(words, op.field, fill)
    return np.ascontiguousarray(result).reshape(len(result), -1).view(band.dtype)


def _in_floats(picture: Picture, functions: Sequence[Callable[[Array], Array]], levels: Levels | None) -> Array:
    """Ringing takes no value further beyond black or white than the band's own are."""
    results = []
    for band, function in zip(_bands_of(picture.pixels), functions, strict=True):
        values = as_floats(band, picture.raster)
        result = function(values)
        if levels and band.dtype != np.uint8:
            result = result.clip(np.nanmin(values, initial=levels[0]), np.nanmax(values, initial=levels[1]))
        results.append(from_floats(result, band, picture.raster))
    return _joined(results)


def erased(picture: Picture, op: Erase, style: Style) -> Array:
    pixels = picture.pixels.copy()
    paint = from_floats(np.array(values_of(op.color, picture, style.levels), float), pixels, None)
    for left, top, right, bottom in op.rects:
        pixels[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)] = paint
    return pixels


def blended(under: Picture, over: Array, opacity: float | Array) -> Array:
    """Where the opacity is 0 or 1, the other's NaN does not show."""
    first, second = as_floats(under.pixels, under.raster), as_floats(over, under.raster)
    mixed = from_floats(first + opacity * (second - first), over, under.raster)
    return np.where(opacity == 0, under.pixels, np.where(opacity == 1, over, mixed))


def planes_of(picture: Picture, levels: Levels | None) -> list[Array]:
    """As ordinary pictures: one in grey or colour, or else one for each band."""
    black, white = range_of(picture.pixels, levels)
    parts = _bands_of(picture.pixels) if picture.raster and picture.raster.is_bands else [picture.pixels]
    return [in_16_bits(_without_gaps(as_floats(part, picture.raster)), black, white) for part in parts]


def _without_gaps(values: Array) -> Array:
    """Gaps get an even sample of the other values, so that they sway no mean or histogram."""
    for band in np.moveaxis(np.atleast_3d(values), 2, 0):
        gaps = np.isnan(band)
        if gaps.any() and (known := band[~gaps]).size:
            band[gaps] = known[np.linspace(0, known.size - 1, gaps.sum()).astype(int)]
    return values


def shaded(picture: Picture, ops: Sequence[Shading], levels: Levels | None) -> Array:
    """`ops` has one for each of its planes, or one for them all."""
    op, (black, white) = ops[0], range_of(picture.pixels, levels)
    if isinstance(op, Filter) and op.on_bands == "floats":
        return _in_floats(picture, [partial(_around_gaps, op.function)] * channels_of(picture.pixels), levels)
    if isinstance(op, Recolor) and picture.raster and picture.raster.is_bands:
        raise ImageError(f"a step needs red, green and blue, and it has {channels_of(picture.pixels)} other bands")
    planes = planes_of(picture, levels)
    if isinstance(op, Filter) and op.on_bands == "apart":
        planes = np.split(op.function(np.concatenate(planes)), len(planes))
    else:
        planes = [_shaded_plane(ops[at % len(ops)], plane) for at, plane in enumerate(planes)]
    values = black + _joined(planes) * ((white - black) / WHITE)
    values[np.isnan(as_floats(picture.pixels, picture.raster))] = np.nan
    return from_floats(values, picture.pixels, picture.raster)


def _shaded_plane(op: Shading, plane: Array) -> Array:
    return op.function(plane) if isinstance(op, Filter) else tone(op, plane)


def _around_gaps(function: Callable[[Array], Array], band: Array) -> Array:
    """A wide filter works by Fourier transform, which would spread one NaN over the whole band."""
    gaps = ~np.isfinite(band)
    if not gaps.any():
        return function(band)
    is_reached = gaps | (np.abs(function(gaps.astype(band.dtype))) > 1e-6)
    return np.where(is_reached, np.nan, function(np.where(gaps, 0, band)))
