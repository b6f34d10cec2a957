"""What one op does to one image's pixels, whatever their kind."""

from collections.abc import Sequence
from functools import partial

import cv2
from msgspec.structs import replace

from augcli.engine import bands, resample
from augcli.engine.bands import Shading
from augcli.engine.color import on_color, paint_for, premultiplied, tone
from augcli.engine.ops import Adaptive, Blend, Erase, Filter, Mix, Op, Part, Paste, Picture, Remap, Scoped, Style, Warp
from augcli.errors import ImageError
from augcli.limits import check_size
from augcli.pixels import Array, channels_of, has_alpha, split_alpha, to_channels, to_depth
from augcli.rasters import is_plain


def _is_plain(picture: Picture, style: Style) -> bool:
    if picture.raster is None and style.levels is None:
        return True
    if picture.raster is None and has_alpha(picture.pixels) and picture.pixels.itemsize > 1:
        raise ImageError("levels does not go with alpha; save it without, or remove levels")
    return is_plain(picture.pixels, picture.raster, style.levels)


def changed(picture: Picture, op: Op, style: Style) -> Array:
    image, plain = picture.pixels, _is_plain(picture, style)
    if isinstance(op, Warp):
        check_size(*op.size, subject="a step would make the image")
        if not plain:
            return bands.moved(picture, op, style)
        warp = picture.enlarge.then(op) if picture.enlarge else op
        return resample.warp_image(image, warp, style.fill_of(op), style.interpolation)
    if isinstance(op, Remap):
        if not plain:
            return bands.moved(picture, op, style)
        return resample.remap_image(image, op.field, style.fill, style.interpolation)
    if isinstance(op, Erase):
        return (
            resample.erase(image, op.rects, paint_for(image, op.color)) if plain else bands.erased(picture, op, style)
        )
    if isinstance(op, (Mix, Paste)):
        return _painted_over(picture, op, style)
    assert not isinstance(op, (Blend, Scoped))
    return _shaded(op, image) if plain else bands.shaded(picture, [op], style.levels)


def _shaded(op: Shading, image: Array) -> Array:
    if isinstance(op, Filter):
        return (premultiplied if op.blends else on_color)(partial(_checked, op), image)
    return on_color(partial(tone, op), image)


def _checked(op: Filter, image: Array) -> Array:
    # Every copy of a source starts from the same array, so a plugin must not be able to write to it.
    shared = image.view()
    shared.flags.writeable = False
    result = op.function(shared)
    if getattr(result, "shape", None) != image.shape or result.dtype != image.dtype:
        raise ImageError(f"a filter must return an array like the one it gets: {image.dtype} of {image.shape}")
    return result


def chosen_by(picture: Picture, op: Adaptive, style: Style) -> list[Shading]:
    """The curve that a picture decides, or one for each of its bands."""
    if not _is_plain(picture, style):
        return [op.choose(plane) for plane in bands.planes_of(picture, style.levels)]
    return [op.choose(split_alpha(picture.pixels)[0] if has_alpha(picture.pixels) else picture.pixels)]


def shaded(picture: Picture, ops: Sequence[Shading], style: Style) -> Array:
    return _shaded(ops[0], picture.pixels) if _is_plain(picture, style) else bands.shaded(picture, ops, style.levels)


def measured(picture: Picture, op: Warp | Remap | Mix, style: Style) -> Array:
    """A measurement gains no value but 0, which is its fill."""
    if not isinstance(op, Mix):
        fill = style.fill_of(op)
        return bands.copied_bands(
            picture.pixels, op, [fill if isinstance(fill, str) else 0] * channels_of(picture.pixels)
        )
    canvas = picture.pixels.copy()
    for part in op.parts:
        resample.window_of(canvas, part.rect)[:] = _like(measured(part.picture, part.warp, style), canvas)
    return canvas


def _painted_over(picture: Picture, op: Mix | Paste, style: Style) -> Array:
    canvas = picture.pixels.copy()
    for part in op.parts if isinstance(op, Mix) else [op.part]:
        painted, window = _painted(part, picture, style), resample.window_of(canvas, part.rect)
        under = Picture(window, raster=picture.raster)
        if isinstance(op, Paste):
            from augcli.engine.pasting import opacity_of

            window[:] = bands.blended(under, painted, opacity_of(op) if window.ndim == 2 else opacity_of(op)[..., None])
        else:
            window[:] = painted if part.opacity == 1 else blended(under, painted, part.opacity, style)
    return canvas


def _painted(part: Part, under: Picture, style: Style) -> Array:
    painted = changed(replace(part.picture, pairs=()), part.warp, style)
    if _is_plain(under, style) and _is_plain(part.picture, style):
        return to_channels(to_depth(painted, under.pixels.dtype), channels_of(under.pixels))
    return _like(painted, under.pixels)


def _like(painted: Array, canvas: Array) -> Array:
    if (painted.dtype, painted.shape[2:]) != (canvas.dtype, canvas.shape[2:]):
        raise ImageError("it and its mixing partner differ in type or in bands; save all images the same way")
    return painted


def blended(under: Picture, over: Array, opacity: float, style: Style) -> Array:
    if not _is_plain(under, style):
        return bands.blended(under, over, opacity)

    def halves(both: Array) -> Array:
        blend: Array = cv2.addWeighted(both[: len(over)], 1 - opacity, both[len(over) :], opacity, 0)
        return blend

    return premultiplied(halves, cv2.vconcat([under.pixels, over]))
