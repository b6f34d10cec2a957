"""Decodes a file by its content, whatever its name says."""

from collections.abc import Callable

import simplejpeg
from msgspec import Struct

from augcli.codec import jpeg
from augcli.codec.foreign import foreign_by_content
from augcli.errors import ImageError
from augcli.limits import check_size
from augcli.pixels import Array, Size, size_of
from augcli.rasters import Raster


class Decoded(Struct):
    """A picture as it is stored: not yet upright, and maybe at a fraction of its size."""

    pixels: Array
    size: Size
    format: str = "png"
    orientation: int = 1
    reduction: int = 1
    raster: Raster | None = None


Admit = Callable[[Size, bool], int]
"""Called before decoding with the size, and whether it can be reduced. Returns the reduction: 1, 2, 4 or 8."""


def decode(data: bytes, admit: Admit = lambda size, reducible: 1) -> Decoded:
    if not data:
        raise ImageError("the file is empty; replace or exclude it")
    if data.startswith(b"\xff\xd8\xff") and (decoded := _decode_jpeg(data, admit)):
        return decoded
    from augcli.codec import pillow, tiff

    if decoded := decode_raster(data, admit):
        return decoded
    try:
        with pillow.opened(data) as image:
            admit(image.size, False)
            pixels, orientation = pillow.read(image, data)
            format = "jpg" if image.format in ("JPEG", "MPO") else str(image.format).lower()
    except pillow.UnknownFormat as error:
        if not data.startswith(tiff.SIGNATURES):
            raise ImageError(f"it is {kind}") if (kind := foreign_by_content(data)) else error from None
        pixels, orientation, format = tiff.read(data, lambda size: admit(size, False)), 1, "tiff"
    return Decoded(pixels, size_of(pixels), format, orientation)


def decode_raster(data: bytes, admit: Admit = lambda size, reducible: 1) -> Decoded | None:
    """An .npy, or a TIFF that is no ordinary picture. None for any other file."""
    from augcli.codec import npy, tiff

    if data.startswith(npy.SIGNATURE):
        outline, raster = npy.outline(data[: npy.HEADER_BYTES])
        admit(size_of(outline), False)
        return Decoded(npy.read(data, raster), size_of(outline), "npy", raster=raster)
    if data.startswith(tiff.SIGNATURES) and (found := tiff.read_raster(data, lambda size: admit(size, False))):
        return Decoded(found[0], size_of(found[0]), "tiff", raster=found[1])
    return None


def _decode_jpeg(data: bytes, admit: Admit) -> Decoded | None:
    """None for the rare kinds that simplejpeg does not take, such as CMYK or unusual subsampling."""
    try:
        height, width, colorspace, _ = simplejpeg.decode_jpeg_header(data, strict=False)
    except ValueError, KeyError:
        return None
    if colorspace in ("CMYK", "YCCK"):
        return None
    check_size(width, height)
    orientation = jpeg.orientation(data)
    reduction = admit((height, width) if orientation > 4 else (width, height), True)
    if min(width, height) < 8 * reduction:
        reduction = 1
    options: dict[str, object] = {"colorspace": "GRAY" if colorspace == "Gray" else "RGB"}
    if reduction > 1:
        options |= {"min_width": -(-width // reduction), "min_height": -(-height // reduction)}
    try:
        pixels = _jpeg_pixels(data, options)
    except ValueError as error:
        raise ImageError(f"damaged JPEG ({error}); replace or exclude it") from None
    return Decoded(pixels[..., 0] if colorspace == "Gray" else pixels, (width, height), "jpg", orientation, reduction)


def _jpeg_pixels(data: bytes, options: dict[str, object]) -> Array:
    pixels: Array
    try:
        pixels = simplejpeg.decode_jpeg(data, **options)
    except ValueError as complaint:
        if not jpeg.is_harmless(str(complaint), data):
            raise
        pixels = simplejpeg.decode_jpeg(data, strict=False, **options)
    return pixels
