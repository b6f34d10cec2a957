"""Encodes pixels, keeping grey, alpha and 16 bits wherever the format holds them."""

import cv2
import numpy as np
import simplejpeg

from augcli.codec import jpeg, npy
from augcli.codec.decoding import Decoded
from augcli.errors import ImageError
from augcli.pixels import Array, channels_of, flatten_on_white, has_alpha, size_of, to_channels, to_depth
from augcli.rasters import Raster

_WEBP_SIDE = 16383


def encode(image: Array, format: str, quality: int, raster: Raster | None = None) -> bytes:
    """A raster goes only into a TIFF or an .npy."""
    if format == "jpg":
        return _jpeg(to_depth(flatten_on_white(image), np.uint8), quality)
    if format == "png":
        return _png(image)
    if format == "webp":
        return _webp(to_depth(image, np.uint8), quality=quality)
    if format == "tiff":
        return _tiff(image, raster)
    if format == "bmp":
        return _with_opencv(to_depth(flatten_on_white(image), np.uint8), ".bmp")
    return npy.write(image, raster)


def encode_unchanged(decoded: Decoded, data: bytes, format: str, quality: int) -> bytes:
    """An upright picture that no step touched: the same pixels exactly, without metadata."""
    if format == decoded.format == "jpg":
        return jpeg.without_metadata(data)
    if format == decoded.format == "webp":
        return _webp(decoded.pixels, lossless=True, exact=True, quality=0, method=0)
    return encode(decoded.pixels, format, quality, decoded.raster)


def _jpeg(image: Array, quality: int) -> bytes:
    if image.strides[0] < 0 or not image[0].flags.c_contiguous:  # A window's rows may lie apart.
        image = np.ascontiguousarray(image)
    encoded: bytes
    if image.ndim == 2:
        encoded = simplejpeg.encode_jpeg(image[..., None], quality, "GRAY", "Gray", False)
    else:
        encoded = simplejpeg.encode_jpeg(image, quality, "RGB", "420", False)
    return encoded


def _png(image: Array) -> bytes:
    if channels_of(image) == 2:  # kornia-rs has no grey with alpha.
        return _with_pillow(image, "PNG", compress_level=1) if image.itemsize == 1 else _png(to_channels(image, 4))
    from kornia_rs.image import Image

    return bytes(Image.frombuffer(np.ascontiguousarray(np.atleast_3d(image))).encode("png", compress_level=1))


def _webp(image: Array, **options: object) -> bytes:
    if max(size_of(image)) > _WEBP_SIDE:
        raise ImageError(f"WebP holds at most {_WEBP_SIDE:,} pixels a side; choose another format")
    return _with_pillow(image, "WEBP", **{"method": 2, **options})


def _tiff(image: Array, raster: Raster | None) -> bytes:
    from augcli.codec import tiff

    if raster:
        return tiff.write_raster(image, raster)
    if not has_alpha(image):
        return _with_opencv(image, ".tiff")
    if image.itemsize == 1:
        return _with_pillow(image, "TIFF", compression="tiff_lzw")
    return tiff.write_rgba(to_channels(image, 4))  # Few programs read 16-bit grey with alpha.


def _with_opencv(image: Array, extension: str) -> bytes:
    if image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return bytes(cv2.imencode(extension, image)[1])


def _with_pillow(image: Array, format: str, **options: object) -> bytes:
    from augcli.codec import pillow

    return pillow.save(pillow.Image.fromarray(image), format, **options)
