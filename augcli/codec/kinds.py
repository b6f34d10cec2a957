"""What kind of values a file holds, going by its header."""

import re
from typing import NamedTuple

from augcli.codec import npy, tiff

_PNG_BITS_AT = 24


class Kind(NamedTuple):
    dtype: str
    bands: int
    is_bands: bool = False
    is_georeferenced: bool = False

    @property
    def has_range(self) -> bool:
        return self.dtype in ("uint8", "uint16")


def kind_of(data: bytes) -> Kind | None:
    """None for grey or colour in 8 bits. Of any file but a TIFF, the start is enough."""
    if data.startswith(npy.SIGNATURE):
        pixels, raster = npy.outline(data)
        return Kind(pixels.dtype.name, pixels[0, 0].size, raster.is_bands)
    if data.startswith(tiff.SIGNATURES):
        with tiff.first_page(data) as (page, tags):
            is_placed = any(code in page.tags for code in tiff.GEOREFERENCING)
            dtype = page.dtype.name if page.dtype is not None and tags.bits > 1 else "uint8"
            return Kind(dtype, tags.bands, tags.is_bands, is_placed)
    is_wide_png = data.startswith(b"\x89PNG") and data[_PNG_BITS_AT : _PNG_BITS_AT + 1] == b"\x10"
    is_grey = data[_PNG_BITS_AT + 1 : _PNG_BITS_AT + 2] == b"\0" if is_wide_png else data.startswith(b"P5")
    is_wide = is_wide_png or re.match(rb"P[56]\s+\d+\s+\d+\s+65535\s", data)
    return Kind("uint16", 1 if is_grey else 3) if is_wide else None
