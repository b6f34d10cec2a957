"""Runs a list of ops over a picture, its pairs and its labels."""

from collections.abc import Callable, Iterable
from functools import partial

from msgspec.structs import replace

from augcli.engine import painting, pairs, weights
from augcli.engine.fuse import fuse
from augcli.engine.ops import (
    Adaptive,
    Blend,
    Erase,
    Filter,
    Labels,
    Mix,
    Op,
    Pair,
    Paste,
    Picture,
    Remap,
    Scoped,
    Style,
    Warp,
)  # fmt: skip
from augcli.errors import ImageError
from augcli.pixels import Size


def render(picture: Picture, ops: Iterable[Op], style: Style) -> Picture:
    """The picture after the ops. Its pixels are the very same array if no op had anything to do."""
    for op in fuse(ops):
        if picture.pairs or type(op) is Blend:
            picture = _with_pairs(picture, op, style)
            continue
        labels = picture.labels and _labels_after(picture.labels, op, picture.size, style)
        picture = Picture(painting.changed(picture, op, style), labels, None, picture.raster)
    return picture


def labels_after(labels: Labels, size: Size, ops: Iterable[Op], style: Style) -> Labels:
    """The labels alone after the ops, for steps that aim at objects."""
    for op in fuse(ops):
        labels = _labels_after(labels, op, size, style)
        size = op.size if isinstance(op, Warp) else size
    return labels


def _with_pairs(picture: Picture, op: Op, style: Style) -> Picture:
    labels = picture.labels and _labels_after(picture.labels, op, picture.size, style)
    is_shared = not isinstance(op, Filter | Erase) or (isinstance(op, Filter) and op.is_tone)
    if isinstance(op, Scoped):
        is_shared = op.reaches_pairs
        op = op.op
    if isinstance(op, Blend):
        blend = _blended(replace(picture, labels=None), op, style)
        return replace(blend, labels=labels, pairs=blend.pairs if is_shared else picture.pairs)
    if isinstance(op, Adaptive):  # The image decides the curve for all.
        chosen = painting.chosen_by(picture, op, style)

        def shaded(each: Picture) -> Picture:
            return replace(each, pixels=painting.shaded(each, chosen, style))

        others = (_photo(pair, shaded) if is_shared else pair for pair in picture.pairs)
        return replace(shaded(picture), pairs=tuple(others))
    others = (_pair_after(picture, at, op, style) if is_shared else pair for at, pair in enumerate(picture.pairs))
    return Picture(painting.changed(picture, op, style), labels, None, picture.raster, tuple(others))


def _photo(pair: Pair, change: Callable[[Picture], Picture]) -> Pair:
    return pair if pair.is_measurement else replace(pair, picture=change(pair.picture))


def _pair_after(picture: Picture, number: int, op: Op, style: Style) -> Pair:
    pair = picture.pairs[number]
    if isinstance(op, Mix):
        if any(len(part.picture.pairs) != len(picture.pairs) for part in op.parts):
            raise ImageError("it and its mixing partner have different numbers of pairs")
        parts = (pairs.part_for(pair, part, part.picture.pairs[number], picture.size) for part in op.parts)
        # Two depths have no meaningful blend, so a measurement stays as it is under a part that shows through.
        op = Mix([part for part in parts if min(part.warp.size) and (part.opacity == 1 or not pair.is_measurement)])
    elif isinstance(op, Warp | Remap | Erase):
        op = pairs.op_for(pair, op, picture.size)
    if not pair.is_measurement:
        return replace(pair, picture=render(pair.picture, [op], style))
    if isinstance(op, Warp | Remap | Mix):
        return replace(pair, picture=replace(pair.picture, pixels=painting.measured(pair.picture, op, style)))
    return pair


def _blended(picture: Picture, op: Blend, style: Style) -> Picture:
    blend, total = picture, 1 - sum(share for share, _ in op.versions)
    for share, ops in op.versions:
        total += share
        version, opacity = render(picture, ops, style), share / max(total, 1e-9)
        others = (
            _photo(own, partial(_under, over=other.picture, opacity=opacity, style=style))
            for own, other in zip(blend.pairs, version.pairs, strict=True)
        )
        blend = replace(_under(blend, version, opacity, style), pairs=tuple(others))
    return blend


def _under(under: Picture, over: Picture, opacity: float, style: Style) -> Picture:
    return replace(under, pixels=painting.blended(under, over.pixels, opacity, style))


def _labels_after(labels: Labels, op: Op, size: Size, style: Style) -> Labels:
    if isinstance(op, (Warp, Remap, Erase)):
        return _follow(labels, op, size, style)
    if isinstance(op, Mix):
        return _mix_labels(labels, size, op, style)
    if isinstance(op, Paste):
        from augcli.engine.pasting import labels_under

        return labels_under(labels, op, size, style)
    return _labels_after(labels, op.op, size, style) if isinstance(op, Scoped) else labels


def _follow(labels: Labels, op: Warp | Remap | Erase, size: Size, style: Style) -> Labels:
    if labels.stages:
        labels = weights.after_move(labels, op, size, style)
    if not _has_objects_or_masks(labels):
        return labels
    from augcli.engine.follow import follow  # Shapely is loaded only for labelled data.

    return follow(labels, op, size, style)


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
