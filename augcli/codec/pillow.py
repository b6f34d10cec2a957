"""Reads every format but JPEG, by content."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np
from PIL import Image as Image
from PIL import UnidentifiedImageError

from augcli.codec import tiff
from augcli.errors import ImageError, missing_extra
from augcli.limits import check_size
from augcli.pixels import Array, join_alpha

_ORIENTATION = 0x112
_STRIP_PIXELS = 1 << 20
_PNG_BITS_AT, _PNG_COLOR_TYPE_AT, _PNG_GREY_WITH_ALPHA = 24, 25, 4
_FORMATS = ["PNG", "JPEG", "GIF", "BMP", "PPM", "WEBP", "TIFF", "AVIF"]
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


class UnknownFormat(ImageError):
    """Pillow does not recognise the file."""


def exif_orientation(segment: bytes) -> int:
    exif = Image.Exif()
    try:
        with warnings.catch_warnings(action="ignore"):
            exif.load(segment)
            return orientation_in(exif)
    except Exception:  # Viewers show a picture with broken EXIF as it is stored.
        return 1


def orientation_in(exif: Image.Exif) -> int:
    value = exif.get(_ORIENTATION, 1)
    return int(value) if value in range(1, 9) else 1


@contextmanager
def opened(data: bytes) -> Iterator[Image.Image]:
    """A single picture within the size limit, not yet decoded. Whatever Pillow raises becomes an ImageError."""
    formats = _FORMATS
    if data[4:8] == b"ftyp" and data[8:12] in _HEIF_BRANDS and b"avif" not in data[8:40]:
        formats = [_heif_format()]
    own_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=formats) as image:
            check_size(*image.size)
            if image.format not in ("MPO", "HEIF") and getattr(image, "n_frames", 1) > 1:
                if image.format != "TIFF":
                    raise ImageError(tiff.SEVERAL_PAGES)
                with tiff.first_page(data):  # It takes a file whose other pages are only overviews.
                    pass
            yield image
    except UnidentifiedImageError:
        raise UnknownFormat("not an image in a format that augcli reads; replace or exclude it") from None
    except ImageError, MemoryError:
        raise
    except Exception as error:
        raise ImageError(f"damaged image ({error}); replace or exclude it") from None
    finally:
        Image.MAX_IMAGE_PIXELS = own_limit


def _heif_format() -> str:
    try:
        import pillow_heif
    except ImportError:
        raise ImageError(missing_extra("HEIC", "heic")) from None
    pillow_heif.register_heif_opener()
    return "HEIF"


def read(image: Image.Image, data: bytes) -> tuple[Array, int]:
    """The pixels, and the EXIF orientation that is still to be applied to them."""
    if image.format == "TIFF":
        return _read_tiff(image, data), 1
    image.load()
    if _is_wide_color(image, data):
        pixels = _read_wide_color(image, data)
    elif _is_wide_grey(image):
        pixels = _read_wide_grey(image)
    else:
        if image.format == "PNG":
            _widen_transparent_level(image, data[_PNG_BITS_AT])
        pixels = _read_8_bits(image)
    return pixels, orientation_in(image.getexif())


def _read_tiff(image: Image.Image, data: bytes) -> Array:
    """Upright pixels, since Pillow turns a TIFF as it loads it."""
    tags = tiff.Tags.from_numbers(getattr(image, "tag_v2", {}))
    if tags.is_beyond_pillow or tags.is_raster:
        return tiff.read(data)
    if tags.is_planar or (tags.photometric == tiff.YCBCR and image.mode != "YCbCr"):
        image = _opened_with_libtiff(data)
    image.load()
    if not _is_wide_grey(image):
        return _read_8_bits(image)
    pixels = _read_wide_grey(image)
    if tags.bits < 16:
        pixels = np.rint(pixels * (65535 / (2**tags.bits - 1))).astype(np.uint16)
    return ~pixels if tags.photometric == tiff.WHITE_IS_ZERO else pixels


def _opened_with_libtiff(data: bytes) -> Image.Image:
    """Pillow's own reader for uncompressed files garbles some planes, and in older versions YCbCr."""
    from PIL import TiffImagePlugin

    own_setting, TiffImagePlugin.READ_LIBTIFF = TiffImagePlugin.READ_LIBTIFF, True
    try:
        return Image.open(io.BytesIO(data), formats=["TIFF"])
    finally:
        TiffImagePlugin.READ_LIBTIFF = own_setting


def _is_wide_color(image: Image.Image, data: bytes) -> bool:
    if image.mode not in ("RGB", "RGBA", "LA"):
        return False
    if image.format == "PPM":
        return data.split(maxsplit=4)[3] == b"65535"
    return image.format == "PNG" and data[_PNG_BITS_AT] == 16


def _read_wide_color(image: Image.Image, data: bytes) -> Array:
    """Pillow cuts 16-bit colour down to 8 bits, so these come from OpenCV."""
    pixels: Array = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if image.format == "PNG" and data[_PNG_COLOR_TYPE_AT] == _PNG_GREY_WITH_ALPHA:  # OpenCV makes it BGRA.
        return np.ascontiguousarray(pixels[..., 2:])
    ordered: Array = cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGBA if image.has_transparency_data else cv2.COLOR_BGR2RGB)
    return ordered


def _is_wide_grey(image: Image.Image) -> bool:
    return image.mode == "F" or image.mode.startswith("I")


def _read_wide_grey(image: Image.Image) -> Array:
    if image.mode == "F":
        raise ImageError("its pixels are floats; save it as a TIFF")
    pixels: Array = np.asarray(image).astype(np.uint16)
    if "transparency" in image.info:
        return join_alpha(pixels, np.where(pixels == image.info["transparency"], 0, 65535).astype(np.uint16))
    return pixels


def _widen_transparent_level(image: Image.Image, bits: int) -> None:
    """Pillow scales the levels of a 2- or 4-bit grey PNG to 8 bits, but not the transparent level."""
    if image.mode == "L" and image.info.get("transparency", 255) < 2**bits < 256:
        image.info["transparency"] *= 255 // (2**bits - 1)


def _read_8_bits(image: Image.Image) -> Array:
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if image.has_transparency_data:
        mode += "A"
    rows = max(_STRIP_PIXELS // image.width, 1)
    if image.height <= rows:
        return np.asarray(image if image.mode == mode else image.convert(mode))
    # Pillow hands over its pixels through two copies, so a large picture comes in strips.
    pixels = np.empty((image.height, image.width, len(mode)), np.uint8)
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        pixels[top : top + rows] = np.atleast_3d(np.asarray(strip.convert(mode)))
    return pixels[..., 0] if mode == "L" else pixels


def save(image: Image.Image, format: str, **options: object) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()
