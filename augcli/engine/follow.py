"""Moves labels with the pixels. This is the only code that does."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import shapely
from msgspec.structs import replace

from augcli.engine import geometry, resample
from augcli.engine.fields import destinations
from augcli.engine.geometry import IDENTITY, Box, Matrix, Rect
from augcli.engine.ops import Erase, Fill, Labels, Object, Part, Remap, Style, Warp
from augcli.errors import ImageError
from augcli.pixels import Array, Size

_EDGE_STEP = 4  # Pixels between the points at which a bent edge is followed.
_MOST_TILES = 400


def follow(labels: Labels, op: Warp | Remap | Erase, size: Size, style: Style) -> Labels:
    """The labels after an op that met a canvas of `size`."""
    if isinstance(op, Erase):
        return _erase(labels, op.rects, style)
    fill = op.fill if isinstance(op, Warp) and op.fill is not None else style.fill
    mask_fill = fill if isinstance(fill, str) else style.mask_fill
    if isinstance(op, Remap):
        masks = tuple(resample.remap_mask(mask, op.field, mask_fill) for mask in labels.masks)
        reach = float(abs(op.field).max())
        tiles = _tiles((-reach, -reach, size[0] + reach, size[1] + reach), size, fill)
        return _gather(replace(labels, masks=masks), [_bend(labels, op.field, tile, size) for tile in tiles], size)
    if op.matrix == IDENTITY and op.size == size:
        return labels
    masks = tuple(resample.warp_mask(mask, op, mask_fill) for mask in labels.masks)
    mirrored = labels.mirrored != (geometry.determinant(op.matrix) < 0)
    tiles = _tiles(geometry.source_bounds(op.matrix, op.size), size, fill) if labels.objects else []
    copies = [_warp(labels, Warp(geometry.multiply(op.matrix, tile), op.size)) for tile in tiles]
    return _gather(replace(labels, masks=masks, mirrored=mirrored), copies, op.size)


def _tiles(read: Box, size: Size, fill: Fill) -> list[Matrix]:
    """The picture itself, then each repeat of it that the fill shows. Their objects are labelled too."""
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


def _project(matrix: Matrix, points: Array) -> Array:
    square = np.array(matrix, float).reshape(3, 3)
    mapped: Array = points @ square[:2, :2].T + square[:2, 2]
    if geometry.is_affine(matrix):
        return mapped
    # A point past the horizon stays far outside, on its own side.
    projected: Array = mapped / np.maximum(points @ square[2, :2] + square[2, 2], 1e-6)[:, None]
    return projected


def _warp(labels: Labels, warp: Warp) -> Labels:
    mirrors = geometry.determinant(warp.matrix) < 0
    return _move(labels, partial(_project, warp.matrix), lambda bitmap: resample.warp_mask(bitmap, warp, 0), mirrors)


def _bend(labels: Labels, field: Array, tile: Matrix, size: Size) -> Labels:
    def move_bitmap(bitmap: Array) -> Array:
        signs, start = np.array([(tile[0], tile[4]), (tile[2], tile[5])], np.float32)
        here = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) + 0.5 for side in size)))
        return resample.remap_mask(bitmap, (here + field - start) * signs - here, 0)

    dense = replace(labels, regions=shapely.segmentize(labels.regions, _EDGE_STEP))
    mirrors = geometry.determinant(tile) < 0
    return _move(dense, lambda points: destinations(field, _project(tile, points)), move_bitmap, mirrors)


def _move(
    labels: Labels, move_points: Callable[[Array], Array], move_bitmap: Callable[[Array], Array], mirrors: bool
) -> Labels:
    objects = [replace(item, moved=True, mirrored=item.mirrored != mirrors) for item in labels.objects]
    for item in objects:
        if item.corners:
            item.corners = move_points(np.reshape(item.corners, (-1, 2))).ravel().tolist()
        if item.keypoints:
            points = np.array(item.keypoints, float).reshape(-1, 3)
            points[:, :2] = move_points(points[:, :2])
            item.keypoints = points.ravel().tolist()
        if item.bitmap is not None:
            item.bitmap = move_bitmap(item.bitmap)
        if item.holes is not None:
            item.holes = shapely.transform(item.holes, move_points)
    return Labels(objects, shapely.transform(labels.regions, move_points))


def _gather(labels: Labels, copies: list[Labels], size: Size) -> Labels:
    if not labels.objects:
        return labels
    own, *repeats = (clip(copy, size) for copy in copies)
    if repeats:
        own.objects += [item for copy in repeats for item in copy.objects]
        own.regions = np.concatenate([own.regions, *(copy.regions for copy in repeats)])
    return replace(labels, objects=own.objects, regions=own.regions, dropped=labels.dropped + own.dropped)


def clip(labels: Labels, size: Size) -> Labels:
    """Cut objects, which the caller must own, down to the canvas."""
    width, height = size
    for item in labels.objects:
        if item.keypoints:
            points = np.array(item.keypoints, float).reshape(-1, 3)
            points[((points[:, :2] < -0.01) | (points[:, :2] > (width + 0.01, height + 0.01))).any(axis=1)] = 0
            item.keypoints = points.ravel().tolist()
    bounds = shapely.bounds(labels.regions).tolist()
    crossing = [index for index, box in enumerate(bounds) if not geometry.is_inside(box, size)]
    if not crossing:
        return labels
    canvas = shapely.box(0, 0, width, height)
    return _cut(labels, crossing, lambda regions: shapely.intersection(valid(regions), canvas))


def valid(regions: Any) -> Any:
    """Drawn polygons often cross or touch themselves, which set operations refuse."""
    return shapely.make_valid(regions, method="structure", keep_collapsed=False)


def _cut(labels: Labels, indexes: list[int], cut: Callable[[Array], Array]) -> Labels:
    regions = labels.regions.copy()
    before = shapely.area(regions[indexes]).tolist()
    regions[indexes] = pieces = cut(regions[indexes])
    for index, whole, left in zip(indexes, before, shapely.area(pieces).tolist(), strict=True):
        item = labels.objects[index]
        item.visible *= left / max(whole, left) if left > 1e-9 else 0
        item.moved = True
    kept = [index for index, item in enumerate(labels.objects) if item.visible]
    dropped = labels.dropped + len(labels.objects) - len(kept)
    return replace(labels, objects=[labels.objects[index] for index in kept], regions=regions[kept], dropped=dropped)


def _erase(labels: Labels, rects: list[Rect], style: Style) -> Labels:
    """Objects keep their outlines under a hole, as under anything that hides them."""
    masks = tuple(resample.erase(mask, rects, resample.mask_paint(mask, style.mask_fill)) for mask in labels.masks)
    if not labels.objects or not rects:
        return replace(labels, masks=masks)
    holes = shapely.union_all(shapely.box(*np.transpose(rects)))
    objects = [replace(item) for item in labels.objects]
    for item, touched in zip(objects, shapely.intersects(labels.regions, holes), strict=True):
        if touched:
            item.holes = holes if item.holes is None else shapely.union(valid(item.holes), holes)
        _cover_keypoints(item, holes, hidden=True)
    return replace(labels, objects=objects, masks=masks)


def _cover_keypoints(item: Object, cover: object, hidden: bool) -> None:
    if item.keypoints:
        points = np.array(item.keypoints, float).reshape(-1, 3)
        under = shapely.contains_xy(cover, points[:, 0], points[:, 1])
        if hidden:
            points[under, 2] = np.minimum(points[under, 2], 1)
        else:
            points[under] = 0
        item.keypoints = points.ravel().tolist()


def paste(under: Labels, over: Labels, part: Part, size: Size) -> Labels:
    """The objects and masks after a part, whose labels are `over`, is painted on a canvas of `size`."""
    (left, top), (width, height) = part.at, part.warp.size
    rect = left, top, left + width, top + height
    if [(mask.dtype, mask.shape[2:]) for mask in under.masks] != [(m.dtype, m.shape[2:]) for m in over.masks]:
        raise ImageError("its mask and its mixing partner's are of different kinds; save all masks the same way")
    masks = tuple(mask.copy() for mask in under.masks)
    for mask, painted in zip(masks, over.masks, strict=True):
        mask[top : top + height, left : left + width] = painted
    if part.opacity == 1 and under.objects:
        window = shapely.box(*rect)
        under = replace(under, objects=[replace(item) for item in under.objects])
        for item in under.objects:
            _cover_keypoints(item, window, hidden=False)
            if item.bitmap is not None:
                item.bitmap = resample.erase(item.bitmap, [rect], (0,))
        covered = np.flatnonzero(shapely.intersects(under.regions, window)).tolist()
        under = _cut(under, covered, lambda regions: shapely.difference(valid(regions), window))
    placed = _warp(over, Warp(geometry.translation(left, top), size))
    regions = np.concatenate([under.regions, placed.regions])
    return replace(under, objects=under.objects + placed.objects, regions=regions, masks=masks)
