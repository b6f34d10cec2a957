"""Checks a TIFF's bands, and reads and writes the kinds that Pillow and OpenCV get wrong."""

import io
import logging
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import cv2
import numpy as np

from augcli.errors import ImageError
from augcli.limits import check_size
from augcli.pixels import Array, Size, channels_of, join_alpha, split_alpha

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK, YCBCR = 0, 1, 2, 3, 5, 6
_COLOR_BANDS = {WHITE_IS_ZERO: 1, _BLACK_IS_ZERO: 1, _PALETTE: 1, _CMYK: 4}  # The others have three.
_PREMULTIPLIED = 1
_ALPHA_KINDS = (_PREMULTIPLIED, 2, 999)  # Corel Draw writes 999 for 2.
# For each orientation: whether to swap the axes, then the step down the rows and along the columns.
_UPRIGHT = {
    2: (False, 1, -1), 3: (False, -1, -1), 4: (False, -1, 1),
    5: (True, 1, 1), 6: (True, 1, -1), 7: (True, -1, -1), 8: (True, -1, 1),
}  # fmt: skip

# Without a handler, Python would print the readers' complaints beside the ImageError that reports them.
logging.getLogger("tifffile").addHandler(logging.NullHandler())
logging.getLogger("PIL.TiffImagePlugin").addHandler(logging.NullHandler())


class Tags(NamedTuple):
    """What a TIFF says about its pixels."""

    bits: int
    photometric: int
    orientation: int
    bands: int
    is_planar: bool
    extra_kind: int
    is_unsigned: bool

    @classmethod
    def from_numbers(cls, tags: Mapping[int, Any]) -> Tags:
        def first(number: int, default: int) -> int:
            return int(next(iter(np.ravel(tags.get(number, ()))), default))

        return cls(
            bits=first(258, 1),
            photometric=first(262, _BLACK_IS_ZERO),
            orientation=first(274, 1),
            bands=first(277, 1),
            is_planar=first(284, 1) == 2,
            extra_kind=first(338, 0),
            is_unsigned=first(339, 1) == 1,
        )

    @property
    def extra_bands(self) -> int:
        return self.bands - _COLOR_BANDS.get(self.photometric, 3)

    @property
    def is_grey_or_rgb(self) -> bool:
        return self.photometric in (WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB) and self.bits in (8, 16)

    @property
    def is_beyond_pillow(self) -> bool:
        """Pillow cuts 16-bit colour down to 8 bits, and fails on some planes of alpha."""
        if self.bands == 1 or not self.is_grey_or_rgb:
            return False
        return self.bits == 16 or (self.is_planar and self.extra_bands > 0)

    def check(self) -> None:
        if not self.is_unsigned or self.bits > 16:
            raise ImageError("its pixels are floats, signed or 32 bits wide; convert it to 8 or 16 unsigned bits")
        if self.extra_bands > 1:
            raise ImageError(
                f"it has {self.bands} bands, and augcli reads only grey or colour, with or without alpha; "
                "save the bands that you want as a grey or RGB image"
            )
        if self.extra_bands == 1 and self.extra_kind not in _ALPHA_KINDS:
            raise ImageError(
                f"its band {self.bands} is not marked as alpha, and augcli can't keep other bands; save it without "
                "that band, or if it is alpha, as PNG or with the TIFF tag ExtraSamples set to 2"
            )


def read(data: bytes, admit: Callable[[Size], object] = lambda size: None) -> Array:
    """The upright pixels of a grey or RGB TIFF. `admit` is told their size before they are decoded."""
    import tifffile

    try:
        with tifffile.TiffFile(io.BytesIO(data)) as file:
            if not file.pages:
                raise ValueError("it holds no picture")
            page = file.pages.first
            tags = Tags.from_numbers({tag.code: tag.value for tag in page.tags})
            tags.check()
            if len(file.pages) > 1 or page.imagedepth > 1:
                raise ImageError("it has several frames or pages; save the ones that you want as single images")
            if not tags.is_grey_or_rgb:
                raise ImageError("a kind of TIFF that augcli does not read; convert it to grey or RGB of 8 or 16 bits")
            check_size(page.imagewidth, page.imagelength)
            admit((page.imagewidth, page.imagelength))
            _check_complete(page, len(data))
            planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
            return _as_image(planes, tags)
    except ImageError, MemoryError:
        raise
    except Exception as error:
        raise ImageError(f"damaged image ({error}); replace or exclude it") from None


def _check_complete(page: Any, file_size: int) -> None:
    """tifffile would make up black pixels for a strip or tile that is missing."""
    chunks = zip(page.dataoffsets, page.databytecounts, strict=True)
    present = sum(1 for start, length in chunks if start and length and start + length <= file_size)
    if present < np.prod(page.chunked):
        raise ValueError("some of its pixels are missing")


def _as_image(planes: Array, tags: Tags) -> Array:
    """`planes` has the axes plane, row, column and band. A file uses either the first or the last."""
    pixels = np.moveaxis(planes[..., 0], 0, -1) if tags.is_planar else planes[0]
    swaps_axes, down, across = _UPRIGHT.get(tags.orientation, (False, 1, 1))
    if swaps_axes:
        pixels = pixels.swapaxes(0, 1)
    pixels = np.ascontiguousarray(pixels[::down, ::across])
    if tags.photometric == WHITE_IS_ZERO:
        pixels[..., 0] = ~pixels[..., 0]
    if tags.extra_bands == 1 and tags.extra_kind == _PREMULTIPLIED:
        return _with_straight_alpha(pixels)
    return pixels[..., 0] if tags.bands == 1 else pixels


def _with_straight_alpha(pixels: Array) -> Array:
    color, alpha = split_alpha(pixels)
    coverage = cv2.merge([alpha] * channels_of(color))
    if pixels.itemsize == 2:
        return join_alpha(cv2.divide(color, coverage, scale=65535), alpha)
    # Rounded down, as Pillow does it for the same picture with its bands interleaved.
    straight = np.where(coverage, color * np.uint16(255) // coverage.clip(1), 0)
    return join_alpha(straight.clip(0, 255).astype(np.uint8), alpha)


def write_rgba(image: Array) -> bytes:
    """OpenCV would not mark the fourth band as alpha."""
    import tifffile

    buffer = io.BytesIO()
    tifffile.imwrite(
        buffer,
        image,
        photometric="rgb",
        extrasamples=["unassalpha"],
        compression="lzw",
        predictor=True,
        metadata=None,
        software=False,
        maxworkers=1,
    )
    return buffer.getvalue()
