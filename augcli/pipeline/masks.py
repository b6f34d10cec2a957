"""The values of masks: reading them with one meaning, and turning masks into objects and objects into masks."""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np

from augcli.codec import Mask
from augcli.data import Legend, Object
from augcli.data.objects import Bitmap
from augcli.engine.values import connected, ids_of, value_counts
from augcli.errors import ImageError
from augcli.pixels import Array, Size, packed_colors, to_depth

Form = Literal["bit", "grey", "palette", "grey in colour", "color"]
GREY = 0x010101
"""Times a level, it is that grey as a colour."""


def form_of(mask: Mask) -> Form:
    if mask.one_bit:
        return "bit"
    if mask.palette is not None:
        return "palette"
    if mask.pixels.ndim == 2:
        return "grey"
    is_grey = mask.pixels.shape[2] < 3 or not np.ptp(mask.pixels[..., :3], axis=2).any()
    return "grey in colour" if is_grey else "color"


def palette_colors(mask: Mask) -> Array:
    """The colour of each index, as 0xRRGGBB."""
    return packed_colors(np.array([*(mask.palette or ()), *[0] * 768][:768], np.uint8).reshape(256, 3))


def values_of(mask: Mask, reading: str, white: int = 1) -> Array:
    """One number for each pixel: its id, its grey level or its colour."""
    form, pixels = form_of(mask), mask.pixels
    if form == "bit":
        return pixels * np.uint32(white)
    if form == "palette" and reading != "ids":
        colors = palette_colors(mask)
        values: Array = (colors if reading == "colors" else colors & 255)[pixels]
        return values
    if form == "color":
        return packed_colors(to_depth(pixels, np.uint8))
    levels = np.atleast_3d(pixels)[..., 0]
    return levels * np.uint32(GREY) if reading == "colors" else levels


def as_rgb(color: int) -> tuple[int, int, int]:
    return color >> 16, color >> 8 & 255, color & 255


def rewritten(mask: Mask, legend: Legend) -> Mask:
    values = values_of(mask, legend.reading, legend.white)
    known = np.array(sorted(legend.table), np.uint32)
    places = np.searchsorted(known, values).clip(max=len(known) - 1)
    if (known[places] != values).any():
        raise ImageError("it has a value that it did not have when the run began; run the command again")
    written = [legend.table[value] for value in known.tolist()]
    if legend.writes == "colors":
        return Mask(np.array(list(map(as_rgb, written)), np.uint8)[places], mask.orientation)
    ids = np.array(written, np.uint8 if max(written) < 256 else np.uint16)[places]
    return Mask(ids, mask.orientation, list(legend.palette) or None)


def without_background(instances: Array, classes: Array) -> Array:
    """An object mask less the objects whose class has become the background."""
    if instances.shape[:2] != classes.shape[:2]:
        raise ImageError("its class mask and its object mask differ in size; make them the same size")
    kept = instances.copy()
    kept[~np.atleast_3d(classes).any(axis=2)] = 0
    return kept


def objects_in(ids: Array, instances: Array | None = None) -> list[Object]:
    """An object for each of the instances, or else each connected region. Id n is of the class of index n - 1."""
    instances = None if instances is None else ids_of(instances)
    objects = []
    for value in sorted(value_counts(ids).keys() - {0}):
        of_class = ids == value
        if instances is not None:
            for number in np.unique(instances[of_class & (instances > 0)]):
                pixels = (of_class & (instances == number)).view(np.uint8)
                left, top, width, height = cv2.boundingRect(pixels)
                objects.append(
                    _object(value, Bitmap(pixels[top : top + height, left : left + width].copy(), left, top))
                )
            of_class &= instances == 0
        objects += (_object(value, region) for region in connected(of_class))
    return objects


def _object(value: int, bitmap: Bitmap) -> Object:
    height, width = bitmap.pixels.shape
    return Object(value - 1, (bitmap.left, bitmap.top, bitmap.left + width, bitmap.top + height), bitmap=bitmap)


def painted(objects: Sequence[Object], size: Size, class_count: int) -> Array:
    """A mask of the objects' classes. The largest are painted first, so that small ones stay in sight."""
    from augcli.codec.polygons import fill_rings

    patches = [(item.bitmap or Bitmap(*fill_rings(item.rings, size)), item.class_index) for item in objects]
    mask = np.zeros(size[::-1], np.uint8 if class_count < 255 else np.uint16)
    for patch, class_index in sorted(patches, key=lambda pair: -np.count_nonzero(pair[0].pixels)):
        height, width = patch.pixels.shape
        mask[patch.top : patch.top + height, patch.left : patch.left + width][patch.pixels > 0] = class_index + 1
    return mask
