"""Draws contact sheets: rows of captioned tiles, with labels painted in."""

import colorsys
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from augcli.data import Classes, Object
from augcli.engine import bitmaps
from augcli.engine.resample import warp_image, warp_mask
from augcli.pixels import Array, size_of, to_channels, to_depth
from augcli.transforms.sizes import scaled, times

_GAP, _LINE = 8, 15
_PAPER, _INK = (245, 245, 245), (30, 30, 30)


class Tile(NamedTuple):
    image: Image.Image
    caption: str


def _color(number: int) -> tuple[int, int, int]:
    hue = number * 0.618034 % 1  # Near numbers get hues that lie far apart.
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.7, 1))
    return red, green, blue


def _tinted(image: Array, mask: Array) -> Array:
    """Each id but 0 in a colour of its own; a colour mask in its own colours."""
    if mask.ndim == 3:
        paint = to_depth(to_channels(mask, 3), np.uint8)
    else:
        ids, places = np.unique(mask, return_inverse=True)
        paint = np.array([_color(int(value)) if value else (0, 0, 0) for value in ids], np.uint8)[places]
    return np.where(paint.any(axis=2, keepdims=True), cv2.addWeighted(image, 0.6, paint, 0.4, 0), image)


def tile(
    pixels: Array,
    caption: str,
    side: int,
    objects: Sequence[Object],
    masks: Sequence[Array],
    classes: Classes,
) -> Tile:
    factor = side / max(size_of(pixels))
    fit = scaled(size_of(pixels), times(size_of(pixels), factor))
    shown = warp_image(to_depth(to_channels(pixels, 3), np.uint8), fit, 0, "nearest" if factor > 2 else "linear")
    for mask in masks[:1]:
        shown = _tinted(shown, warp_mask(mask, fit, 0))
    for bitmap in (item.bitmap for item in objects if item.bitmap is not None):
        shown = _tinted(shown, bitmaps.on_canvas(bitmaps.warp(bitmap, fit), fit.size))
    image = Image.fromarray(np.ascontiguousarray(shown))
    pen, font = ImageDraw.Draw(image, "RGBA"), ImageFont.load_default(10)
    for item in objects:
        name = classes.name(item.class_index)
        color, box = _color(item.class_index), [value * factor for value in item.box]
        for ring in item.rings or [item.corners or []]:
            if ring:
                pen.polygon([value * factor for value in ring], (*color, 70), color)
        if not item.corners:
            pen.rectangle(box, outline=color)
        for x, y, seen in np.reshape(item.keypoints or [], (-1, 3)).tolist():
            if seen:
                pen.circle((x * factor, y * factor), 2, "yellow" if seen == 2 else "gray", "black")
        if box[2] - box[0] > 24:
            pen.text((box[0] + 2, box[1] + 1), name, color, font, stroke_width=1, stroke_fill="black")
    return Tile(image, caption)


def stacked(tiles: Sequence[Tile]) -> Tile:
    """Each under the one before it, with the first's caption."""
    image = Image.new("RGB", (tiles[0].image.width, sum(each.image.height + 2 for each in tiles) - 2), _PAPER)
    for at, each in enumerate(tiles):
        image.paste(each.image, (0, at * (tiles[0].image.height + 2)))
    return Tile(image, tiles[0].caption)


def sheet(rows: Sequence[Sequence[Tile]]) -> Image.Image:
    """A caption has a line of the sheet for each of its own, cut to the width of its tile's column."""
    font = ImageFont.load_default(12)
    column = max(each.image.width for row in rows for each in row)
    heights = [
        (max(each.image.height for each in row), _LINE * max(each.caption.count("\n") + 1 for each in row))
        for row in rows
    ]
    size = (
        _GAP + (column + _GAP) * max(map(len, rows)),
        _GAP + sum(picture + text + _GAP + 2 for picture, text in heights),
    )
    canvas = Image.new("RGB", size, _PAPER)
    pen, top = ImageDraw.Draw(canvas), _GAP
    for row, (picture, text) in zip(rows, heights, strict=True):
        for at, each in enumerate(row):
            left = _GAP + at * (column + _GAP)
            canvas.paste(each.image, (left, top))
            for number, line in enumerate(each.caption.encode(errors="replace").decode().split("\n")):
                while font.getlength(line) > column:
                    line = "..." + line[4:]
                pen.text((left, top + picture + 2 + number * _LINE), line, _INK, font)
        top += picture + text + _GAP + 2
    return canvas
