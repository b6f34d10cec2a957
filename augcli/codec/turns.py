"""Whether EXIF turns a picture, found without decoding it where that is possible."""

from contextlib import suppress
from typing import NamedTuple

import simplejpeg

from augcli.codec import jpeg
from augcli.codec.decoding import decode
from augcli.pixels import Size

START_BYTES = 4096
JPEG_START = b"\xff\xd8\xff"
_PNG_METADATA = (b"eXIf", b"Raw profile type exif", b"XML:com.adobe.xmp")


class Stored(NamedTuple):
    size: Size
    orientation: int

    @property
    def upright_size(self) -> Size:
        return (self.size[1], self.size[0]) if self.orientation > 4 else self.size


def may_be_turned(start: bytes) -> bool:
    """Going by the first `START_BYTES` of a JPEG, a PNG or a WebP."""
    return b"Exif\0" in start or b"eXIf" in start or start[12:16] == b"VP8X"


def probe(data: bytes) -> Stored:
    if data.startswith(JPEG_START):
        with suppress(ValueError, KeyError):
            height, width, _, _ = simplejpeg.decode_jpeg_header(data, strict=False)
            return Stored((width, height), jpeg.orientation(data))
    elif size := _size_if_upright(data):
        return Stored(size, 1)
    decoded = decode(data)
    return Stored(decoded.size, decoded.orientation)


def _size_if_upright(data: bytes) -> Size | None:
    """Of a PNG or a TIFF that has no orientation, as large ones mostly are."""
    from augcli.codec import pillow

    with suppress(pillow.UnknownFormat), pillow.opened(data) as image:
        # To read a PNG's EXIF, Pillow would decode it all.
        is_plain_png = image.format == "PNG" and not any(mark in data for mark in _PNG_METADATA)
        if is_plain_png or (image.format == "TIFF" and pillow.orientation_in(image.getexif()) == 1):
            return image.size
    return None


def is_upright_jpeg(data: bytes) -> bool:
    return data.startswith(JPEG_START) and jpeg.orientation(data) == 1
