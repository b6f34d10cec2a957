"""Masks hold ids, so they keep their palette and depth and are always written as PNG."""

import numpy as np
from msgspec import Struct

from augcli.codec.decoding import decode_raster
from augcli.codec.encoding import encode
from augcli.errors import ImageError
from augcli.pixels import Array


class Mask(Struct):
    pixels: Array
    orientation: int = 1
    palette: list[int] | None = None
    one_bit: bool = False


def decode_mask(data: bytes) -> Mask:
    from augcli.codec import pillow

    if decoded := decode_raster(data):
        return Mask(_as_ids(decoded.pixels))
    with pillow.opened(data) as image:
        image.info.pop("transparency", None)
        pixels, orientation = pillow.read(image, data)
        if image.mode in ("P", "1"):
            return Mask(np.asarray(image).astype(np.uint8), orientation, image.getpalette(), image.mode == "1")
        return Mask(pixels, orientation)


def _as_ids(values: Array) -> Array:
    ids = np.nan_to_num(values).clip(0, 65535).astype(np.uint16)
    if values.ndim > 2 or (ids != values).any():
        raise ImageError(
            "a mask has one band of whole numbers from 0 to 65,535; if it is a measurement, name it as a pair"
        )
    return ids.astype(np.uint8) if values.itemsize == 1 or (values.dtype != np.uint16 and ids.max() < 256) else ids


def encode_mask(pixels: Array, like: Mask) -> bytes:
    if like.palette is None and not like.one_bit:
        return encode(pixels, "png", 100)
    from augcli.codec import pillow

    fits_one_bit = like.one_bit and pixels.max() <= 1  # The fill may be a third value.
    image = pillow.Image.fromarray(pixels.astype(bool) if fits_one_bit else pixels)
    if like.palette:
        # A palette too short for an id, such as the fill, would have it cut down to fewer bits.
        image.putpalette(like.palette + [0] * (3 * (int(pixels.max()) + 1) - len(like.palette)))
    return pillow.save(image, "PNG", compress_level=1)
