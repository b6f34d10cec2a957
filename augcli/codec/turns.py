"""Whether EXIF turns a picture, found without decoding it where that is possible."""

from contextlib import suppress
from typing import NamedTuple

import simplejpeg

from augcli.codec import jpeg
from augcli.codec.decoding import decode
from augcli.pixels import Size

START_BYTES = 4096
JPEG_START = b"\xff\xd8\xff"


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
    decoded = decode(data)
    return Stored(decoded.size, decoded.orientation)


def is_upright_jpeg(data: bytes) -> bool:
    return data.startswith(JPEG_START) and jpeg.orientation(data) == 1
