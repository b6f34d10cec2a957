"""Runs a list of ops over a picture and its labels."""

from collections.abc import Iterable
from functools import partial

import cv2
from msgspec.structs import replace

from augcli.engine import resample, weights
from augcli.engine.color import on_color, paint_for, premultiplied, tone
from augcli.engine.fuse import fuse
from augcli.engine.ops import Erase, Filter, Labels, Mix, Op, Part, Paste, Picture, Remap, Style, Warp
from augcli.errors import ImageError
from augcli.limits import check_size
from augcli.pixels import Array, Size, channels_of, size_of, to_channels, to_depth


def render(picture: Picture, ops: Iterable[Op], style: Style) -> Picture:
    """The picture after the ops. Its pixels are the very same array if no op had anything to do."""
    for op in fuse(ops):
        if isinstance(op, Mix):
            picture = _mix(picture, op, style)
            continue
        if isinstance(op, Paste):
            picture = _paste(picture, op, style)
            continue
        pixels = _change_pixels(picture, op, style)
        picture = Picture(pixels, picture.labels and _follow(picture.labels, op, picture.size, style))
    return picture


def blend_of_versions(image: Array, versions: list[tuple[float, list[Op]]], style: Style) -> Array:
    """Each version has its share and its ops. The image itself has what is left."""
    blend, blended = image, 1 - sum(share for share, _ in versions)
    for share, ops in versions:
        blended += share
        weight = share / max(blended, 1e-9)
        blend = cv2.addWeighted(blend, 1 - weight, render(Picture(image), ops, style).pixels, weight, 0)
    return blend


def labels_after(labels: Labels, size: Size, ops: Iterable[Op], style: Style) -> Labels:
    """The labels alone after the ops, for steps that aim at objects."""
    for op in fuse(ops):
        if isinstance(op, Mix):
            labels = _mix_labels(labels, size, op, style)
        elif isinstance(op, Paste):
            from augcli.engine.pasting import labels_under

            labels = labels_under(labels, op, size, style)
        else:
            labels = _follow(labels, op, size, style)
            size = op.size if isinstance(op, Warp) else size
    return labels


def _change_pixels(picture: Picture, op: Op, style: Style) -> Array:
    image = picture.pixels
    if isinstance(op, Warp):
        check_size(*op.size, subject="a step would make the image")
        warp = picture.enlarge.then(op) if picture.enlarge else op
        return resample.warp_image(image, warp, style.fill_of(op), style.interpolation)
    if isinstance(op, Filter):
        apply = premultiplied if op.blends else on_color
        return apply(partial(_checked, op), image)
    if isinstance(op, Remap):
        return resample.remap_image(image, op.field, style.fill, style.interpolation)
    if isinstance(op, Erase):
        return resample.erase(image, op.rects, paint_for(image, op.color))
    assert not isinstance(op, Mix | Paste)
    return on_color(partial(tone, op), image)


def _checked(op: Filter, image: Array) -> Array:
    # Every copy of a source starts from the same array, so a plugin must not be able to write to it.
    shared = image.view()
    shared.flags.writeable = False
    result = op.function(shared)
    if getattr(result, "shape", None) != image.shape or result.dtype != image.dtype:
        raise ImageError(f"a filter must return an array like the one it gets: {image.dtype} of {image.shape}")
    return result


def _follow(labels: Labels, op: Op, size: Size, style: Style) -> Labels:
    if not isinstance(op, (Warp, Remap, Erase)):
        return labels
    if labels.stages:
        labels = weights.after_move(labels, op, size, style)
    if not _has_objects_or_masks(labels):
        return labels
    from augcli.engine.follow import follow  # Shapely is loaded only for labelled data.

    return follow(labels, op, size, style)


def _mix(picture: Picture, op: Mix, style: Style) -> Picture:
    canvas = picture.pixels.copy()
    for part in op.parts:
        painted, window = _painted(part, canvas, style), resample.window_of(canvas, part.rect)
        window[:] = painted if part.opacity == 1 else _blend(window, painted, part.opacity)
    return Picture(canvas, picture.labels and _mix_labels(picture.labels, size_of(canvas), op, style))


def _paste(picture: Picture, op: Paste, style: Style) -> Picture:
    from augcli.engine.pasting import blend_into

    canvas = picture.pixels.copy()
    blend_into(resample.window_of(canvas, op.part.rect), _painted(op.part, canvas, style), op)
    return Picture(canvas, picture.labels and labels_after(picture.labels, picture.size, [op], style))


def _painted(part: Part, canvas: Array, style: Style) -> Array:
    painted = _change_pixels(part.picture, part.warp, style)
    return to_channels(to_depth(painted, canvas.dtype), channels_of(canvas))


def _blend(under: Array, over: Array, opacity: float) -> Array:
    def halves(both: Array) -> Array:
        blended: Array = cv2.addWeighted(both[: len(under)], 1 - opacity, both[len(under) :], opacity, 0)
        return blended

    return premultiplied(halves, cv2.vconcat([under, over]))


def _mix_labels(labels: Labels, size: Size, op: Mix, style: Style) -> Labels:
    for part in op.parts:
        other = part.picture.labels
        assert other is not None
        if _has_objects_or_masks(labels) or _has_objects_or_masks(other):
            from augcli.engine.follow import paste

            labels = paste(labels, _follow(other, part.warp, part.picture.size, style), part, size)
        elif other.dropped:
            labels = replace(labels, dropped=labels.dropped + other.dropped)
    return weights.after_mix(labels, op, size)


def _has_objects_or_masks(labels: Labels) -> bool:
    return bool(labels.objects or labels.masks)
