"""Moves objects and masks with the pixels."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import shapely
from msgspec.structs import replace

from augcli.data.objects import Bitmap, Box
from augcli.engine import bitmaps, cuts, fields, geometry, keypoints, regions, resample
from augcli.engine.geometry import IDENTITY, Matrix, Rect
from augcli.engine.holes import Holes
from augcli.engine.ops import Erase, Fill, Labels, Part, Remap, Style, Warp
from augcli.errors import ImageError
from augcli.pixels import Array, Size

_EDGE_STEP = 4  # Pixels between the points at which a bent edge is followed.
_MOST_TILES = 400


def follow(labels: Labels, op: Warp | Remap | Erase, size: Size, style: Style) -> Labels:
    """The labels after an op that met a canvas of `size`."""
    if isinstance(op, Erase):
        return _erase(labels, op.rects, size, style)
    if isinstance(op, Warp) and op.matrix == IDENTITY and op.size == size:
        return labels
    fill = style.fill_of(op)
    if labels.masks:
        labels = _move_masks(labels, op, size, fill if isinstance(fill, str) else style.mask_fill)
    if not labels.objects:
        return labels
    if isinstance(op, Remap):
        reach = float(abs(op.field).max())
        tiles = _tiles((-reach, -reach, size[0] + reach, size[1] + reach), size, fill)
        copies = [cuts.clip(_bend_objects(labels, op.field, tile), size) for tile in tiles]
    else:
        tiles = _tiles(geometry.source_bounds(op.matrix, op.size), size, fill)
        warps = [Warp(geometry.multiply(op.matrix, tile), op.size) for tile in tiles]
        copies = [cuts.clip(_warp_objects(labels, warp), op.size) for warp in warps]
    return _with_objects_of(*copies)


def paste(under: Labels, over: Labels, part: Part, size: Size) -> Labels:
    """The objects and masks after a part, whose labels are `over`, is painted on a canvas of `size`."""
    # A mask can't hold two ids in a pixel, so it stays as it is under a part that shows through.
    if part.opacity == 1:
        under = paste_masks(under, over, part.rect)
        if under.objects:
            under = cuts.cover(under, part.rect, size)
    return with_objects_at(under, over, part.at, size)


def with_objects_at(under: Labels, over: Labels, at: tuple[int, int], size: Size) -> Labels:
    under = replace(under, dropped=under.dropped + over.dropped)
    if not over.objects:
        return under
    return _with_objects_of(under, _warp_objects(over, Warp(geometry.translation(*at), size)))


def _move_masks(labels: Labels, op: Warp | Remap, size: Size, fill: Fill) -> Labels:
    is_constant = not isinstance(fill, str)
    if isinstance(op, Remap):
        masks = tuple(resample.remap_mask(mask, op.field, fill) for mask in labels.masks)
        is_filled = is_constant and fields.reads_outside(op.field)
        return replace(labels, masks=masks, mask_filled=labels.mask_filled or is_filled)
    masks = tuple(resample.warp_mask(mask, op, fill) for mask in labels.masks)
    is_filled = is_constant and op.reads_outside(size)
    mirrored = labels.mirrored != geometry.mirrors(op.matrix)
    return replace(labels, masks=masks, mask_filled=labels.mask_filled or is_filled, mirrored=mirrored)


def paste_masks(under: Labels, over: Labels, rect: Rect, stencil: Array | None = None) -> Labels:
    if _mask_kinds(under) != _mask_kinds(over):
        raise ImageError("its mask and its mixing partner's are of different kinds; save all masks the same way")
    masks, where = tuple(mask.copy() for mask in under.masks), ... if stencil is None else stencil > 0
    for mask, painted in zip(masks, over.masks, strict=True):
        resample.window_of(mask, rect)[where] = painted[where]
    return replace(under, masks=masks, mask_filled=under.mask_filled or over.mask_filled)


def _mask_kinds(labels: Labels) -> list[tuple[object, ...]]:
    return [(mask.dtype, mask.shape[2:]) for mask in labels.masks]


def _tiles(read: Box, size: Size, fill: Fill) -> list[Matrix]:
    """The move to the picture itself, then to each repeat of it that the fill shows within `read`."""
    if fill not in ("reflect", "wrap"):
        return [IDENTITY]
    if (read[2] - read[0]) * (read[3] - read[1]) > _MOST_TILES * size[0] * size[1]:
        raise ImageError(f"fill: {fill} would repeat the objects hundreds of times; use a colour as the fill")

    def repeats(low: float, high: float, side: int) -> list[tuple[int, int]]:
        indexes = range(math.floor(low / side + 1e-9), math.ceil(high / side - 1e-9))
        return [(-1, (i + 1) * side) if fill == "reflect" and i % 2 else (1, i * side) for i in indexes]

    across, down = repeats(read[0], read[2], size[0]), repeats(read[1], read[3], size[1])
    tiles: list[Matrix] = [(a, 0, x, 0, e, y, 0, 0, 1) for a, x in across for e, y in down]
    return [IDENTITY, *(tile for tile in tiles if tile != IDENTITY)]


def _with_objects_of(labels: Labels, *others: Labels) -> Labels:
    if not others:
        return labels
    everyone = labels, *others
    objects = [item for each in everyone for item in each.objects]
    return replace(labels, objects=objects, regions=np.concatenate([each.regions for each in everyone]))


def _project(matrix: Matrix, points: Array) -> Array:
    square = np.array(matrix, float).reshape(3, 3)
    mapped: Array = points @ square[:2, :2].T + square[:2, 2]
    if geometry.is_affine(matrix):
        return mapped
    # A point past the horizon stays far outside, on its own side.
    projected: Array = mapped / np.maximum(points @ square[2, :2] + square[2, 2], 1e-6)[:, None]
    return projected


def _warp_objects(labels: Labels, warp: Warp) -> Labels:
    move_points = partial(_project, warp.matrix)
    move_shapes = partial(shapely.transform, transformation=move_points)
    move_bitmap = partial(bitmaps.warp, op=warp)
    return _move_objects(labels, move_points, move_shapes, move_bitmap, geometry.mirrors(warp.matrix))


def _bend_objects(labels: Labels, field: Array, tile: Matrix) -> Labels:
    def move_points(points: Array) -> Array:
        return fields.destinations(field, _project(tile, points))

    def move_shapes(shapes: Array) -> Array:
        # Unless it is mended first, a polygon that crosses itself loses a lobe when points are added to its edges.
        moved: Array = shapely.transform(shapely.segmentize(regions.mended(shapes), _EDGE_STEP), move_points)
        return moved

    move_bitmap = partial(bitmaps.bend, field=field, tile=tile)
    return _move_objects(labels, move_points, move_shapes, move_bitmap, geometry.mirrors(tile))


def _move_objects(
    labels: Labels,
    move_points: Callable[[Array], Array],
    move_shapes: Callable[[Array], Array],
    move_bitmap: Callable[[Bitmap], Bitmap],
    mirrors: bool,
) -> Labels:
    objects = [replace(item, moved=True, mirrored=item.mirrored != mirrors) for item in labels.objects]
    moved_holes: dict[Holes, Holes] = {}
    for item in objects:
        if item.corners:
            item.corners = move_points(np.reshape(item.corners, (-1, 2))).ravel().tolist()
        if item.keypoints:
            item.keypoints = keypoints.moved(item.keypoints, move_points)
        if item.bitmap is not None:
            item.bitmap = move_bitmap(item.bitmap)
        if item.holes is not None:
            if item.holes not in moved_holes:
                moved_holes[item.holes] = item.holes.moved(move_shapes)
            item.holes = moved_holes[item.holes]
    return replace(labels, objects=objects, regions=move_shapes(labels.regions))


def _erase(labels: Labels, rects: list[Rect], size: Size, style: Style) -> Labels:
    """Masks get the fill. Objects keep their outlines under a hole, as under anything that hides them."""
    rects = [rect for rect in rects if geometry.has_pixels(rect, size)]
    if not rects:
        return labels
    if labels.masks:
        masks = tuple(resample.erase(mask, rects, resample.mask_paint(mask, style.mask_fill)) for mask in labels.masks)
        labels = replace(labels, masks=masks, mask_filled=True)
    if not labels.objects:
        return labels
    holes = Holes.of_rects(rects)
    joined = {old: old.joined(holes) for old in {item.holes for item in labels.objects} if old is not None}
    objects = [replace(item) for item in labels.objects]
    for item, is_touched in zip(objects, shapely.intersects(holes.shape, labels.regions), strict=True):
        if item.holes is not None:
            item.holes = joined[item.holes]
        elif is_touched:
            item.holes = holes
        if item.keypoints:
            item.keypoints = keypoints.hidden_under(item.keypoints, holes.shape, size)
    return replace(labels, objects=objects)
