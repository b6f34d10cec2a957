"""Reads every format but JPEG, by content."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np
from PIL import Image as Image
from PIL import UnidentifiedImageError

from augcli.errors import ImageError, missing_extra
from augcli.limits import check_size
from augcli.pixels import Array, has_alpha, join_alpha

_ORIENTATION, _BITS_PER_SAMPLE, _PHOTOMETRIC, _EXTRA_SAMPLES, _SAMPLE_FORMAT = 0x112, 258, 262, 338, 339
_FORMATS = ["PNG", "JPEG", "GIF", "BMP", "PPM", "WEBP", "TIFF", "AVIF"]
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


def exif_orientation(segment: bytes) -> int:
    exif = Image.Exif()
    try:
        with warnings.catch_warnings(action="ignore"):
            exif.load(segment)
            return _valid_orientation(exif)
    except Exception:  # Viewers show a picture with broken EXIF as it is stored.
        return 1


def _valid_orientation(exif: Image.Exif) -> int:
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
                raise ImageError("it has several frames or pages; save the ones that you want as single images")
            yield image
    except UnidentifiedImageError:
        raise ImageError("not an image in a format that augcli reads; replace or exclude it") from None
    except (ImageError, MemoryError):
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
    wide = _is_wide_color(image, data)
    image.load()
    pixels = _read_wide_color(image, data) if wide else _read_plain(image, data)
    return pixels, _valid_orientation(image.getexif())


def _is_wide_color(image: Image.Image, data: bytes) -> bool:
    if image.mode not in ("RGB", "RGBA", "LA"):
        return False
    if image.format == "PPM":
        return data.split(maxsplit=4)[3] == b"65535"
    return _bits(image, data) == 16


def _bits(image: Image.Image, data: bytes) -> int:
    return data[24] if image.format == "PNG" else int(_tag(image, _BITS_PER_SAMPLE, 8))


def _tag(image: Image.Image, number: int, default: int) -> int:
    return int(np.ravel(getattr(image, "tag_v2", {}).get(number, default))[0])


def _read_wide_color(image: Image.Image, data: bytes) -> Array:
    """Pillow cuts 16-bit colour down to 8 bits, so these come from OpenCV."""
    pixels: Array = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if image.format == "PNG" and data[25] == 4:  # Grey with alpha, which OpenCV widens.
        return np.ascontiguousarray(pixels[..., 2:])
    pixels = cv2.cvtColor(
        pixels, cv2.COLOR_BGRA2RGBA if image.mode != "RGB" or "transparency" in image.info else cv2.COLOR_BGR2RGB
    )
    if has_alpha(pixels) and _tag(image, _EXTRA_SAMPLES, 0) == 1:  # Stored premultiplied.
        alpha = pixels[..., 3].copy()
        return join_alpha(cv2.divide(pixels[..., :3].copy(), cv2.merge([alpha] * 3), scale=65535), alpha)
    return pixels


def _read_plain(image: Image.Image, data: bytes) -> Array:
    if image.mode == "F" or image.mode.startswith("I"):
        return _read_wide_grey(image, data)
    is_grey = image.mode in ("1", "L", "LA", "La")
    if (
        image.mode == "L"
        and image.format == "PNG"
        and image.info.get("transparency", 255) < 2 ** _bits(image, data) < 256
    ):
        # Pillow widens the levels of 2- and 4-bit files, but not the transparent one.
        image.info["transparency"] *= 255 // (2 ** _bits(image, data) - 1)
    mode = ("L" if is_grey else "RGB") + ("A" if image.has_transparency_data else "")
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _read_wide_grey(image: Image.Image, data: bytes) -> Array:
    bits = 16 if image.format == "PPM" else _bits(image, data)
    if image.mode == "F" or bits > 16 or _tag(image, _SAMPLE_FORMAT, 1) != 1:
        raise ImageError("its pixels are floats, signed or 32 bits wide; convert it to 8 or 16 unsigned bits")
    pixels: Array = np.asarray(image).astype(np.uint16)
    if bits < 16:
        pixels = np.rint(pixels * (65535 / (2**bits - 1))).astype(np.uint16)
    if _tag(image, _PHOTOMETRIC, 1) == 0:  # White is zero.
        pixels = ~pixels
    if "transparency" in image.info:
        return join_alpha(pixels, np.where(pixels == image.info["transparency"], 0, 65535).astype(np.uint16))
    return pixels


def save(image: Image.Image, format: str, **options: object) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()
