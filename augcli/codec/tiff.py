"""Reads and writes the kinds of TIFF that Pillow and OpenCV get wrong."""

import io
import logging
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

import cv2
import numpy as np

from augcli.errors import ImageError
from augcli.limits import check_size
from augcli.pixels import Array, Size, channels_of, join_alpha, split_alpha
from augcli.rasters import Raster

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK, YCBCR = 0, 1, 2, 3, 5, 6
_COLOR_BANDS = {WHITE_IS_ZERO: 1, _BLACK_IS_ZERO: 1, _PALETTE: 1, _CMYK: 4}  # The others have three.
GEOREFERENCING = (33550, 33922, 34264, 34735)
SEVERAL_PAGES = "it has several frames or pages; save the ones that you want as single images, or as the bands of one"
_UNKNOWN_KIND = "a kind of TIFF that augcli does not read; convert it to grey, RGB or plain bands"
_NO_DATA = 42113  # GDAL's tag.
_MOST_OVERVIEWS = 40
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


class SeveralPages(ImageError):
    """A TIFF has more than one picture and its overviews."""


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

    @property
    def is_bands(self) -> bool:
        """Whether its bands are other than grey or colour, with or without alpha."""
        has_alpha = self.extra_bands == 1 and self.extra_kind in _ALPHA_KINDS and self.is_unsigned and self.bits <= 16
        return self.extra_bands > 0 and not has_alpha

    @property
    def is_raster(self) -> bool:
        return self.is_bands or not self.is_unsigned or self.bits > 16


@contextmanager
def first_page(data: bytes) -> Iterator[tuple[Any, Tags]]:
    """Of a file with one picture. Whatever tifffile raises becomes an ImageError."""
    import tifffile

    try:
        with tifffile.TiffFile(io.BytesIO(data)) as file:
            if not file.pages:
                raise ValueError("it holds no picture")
            page, *others = (each.aspage() for each in islice(file.pages, _MOST_OVERVIEWS))
            if page.imagedepth > 1 or not all(each.is_reduced or each.is_mask for each in others):
                raise SeveralPages(SEVERAL_PAGES)
            yield page, Tags.from_numbers({tag.code: tag.value for tag in page.tags})
    except ImageError, MemoryError:
        raise
    except Exception as error:
        raise ImageError(f"damaged image ({error}); replace or exclude it") from None


def _planes(page: Any, tags: Tags, file_size: int, admit: Callable[[Size], object]) -> Array:
    check_size(page.imagewidth, page.imagelength, bands=tags.bands)
    admit((page.imagewidth, page.imagelength))
    _check_complete(page, file_size)
    planes: Array = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    return planes


def read(data: bytes, admit: Callable[[Size], object] = lambda size: None) -> Array:
    """The upright pixels of a grey or RGB TIFF. `admit` is told their size before they are decoded."""
    with first_page(data) as (page, tags):
        if not tags.is_grey_or_rgb or tags.is_raster:
            raise ImageError(_UNKNOWN_KIND)
        return _as_image(_planes(page, tags, len(data), admit), tags)


def read_raster(data: bytes, admit: Callable[[Size], object]) -> tuple[Array, Raster] | None:
    """None for an ordinary picture, and for a file that only Pillow may be able to read."""
    is_raster = False
    try:
        with first_page(data) as (page, tags):
            has_gaps = _NO_DATA in page.tags and tags.bits == 16 and not tags.extra_bands and tags.is_grey_or_rgb
            if not (is_raster := tags.is_raster or has_gaps):
                return None
            if tags.photometric not in (WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB) or page.dtype.kind not in "uif":
                raise ImageError(_UNKNOWN_KIND)
            pixels = _upright(_planes(page, tags, len(data), admit), tags)
            no_data = float(page.tags[_NO_DATA].value) if _NO_DATA in page.tags else math.nan
            raster = Raster(tags.is_bands, tags.is_planar, no_data=None if math.isnan(no_data) else no_data)
            return pixels[..., 0] if tags.bands == 1 else pixels, raster
    except ImageError as error:
        if is_raster or isinstance(error, SeveralPages):
            raise
        return None


def _check_complete(page: Any, file_size: int) -> None:
    """tifffile would make up black pixels for a strip or tile that is missing."""
    chunks = zip(page.dataoffsets, page.databytecounts, strict=True)
    present = sum(1 for start, length in chunks if start and length and start + length <= file_size)
    if present < np.prod(page.chunked):
        raise ValueError("some of its pixels are missing")


def _upright(planes: Array, tags: Tags) -> Array:
    """`planes` has the axes plane, row, column and band. A file uses either the first or the last."""
    pixels = np.moveaxis(planes[..., 0], 0, -1) if tags.is_planar else planes[0]
    swaps_axes, down, across = _UPRIGHT.get(tags.orientation, (False, 1, 1))
    if swaps_axes:
        pixels = pixels.swapaxes(0, 1)
    return np.ascontiguousarray(pixels[::down, ::across])


def _as_image(planes: Array, tags: Tags) -> Array:
    pixels = _upright(planes, tags)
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
    return _write(image, photometric="rgb", extrasamples=["unassalpha"], compression="lzw", predictor=True)


def write_raster(pixels: Array, raster: Raster) -> bytes:
    options: dict[str, Any] = {"photometric": "minisblack" if raster.is_bands or pixels.ndim == 2 else "rgb"}
    if pixels.ndim == 3:
        options["planarconfig"] = "separate" if raster.is_planar else "contig"
        pixels = np.moveaxis(pixels, -1, 0) if raster.is_planar else pixels
    if raster.no_data is not None:
        options["extratags"] = [(_NO_DATA, "s", 0, f"{raster.no_data:.17g}", True)]
    # Of the compressions that keep every value, this alone can be read with no further library.
    return _write(pixels, compression="zlib", compressionargs={"level": 1}, **options)


def _write(image: Array, **options: Any) -> bytes:
    import tifffile

    buffer = io.BytesIO()
    tifffile.imwrite(buffer, image, metadata=None, software=False, maxworkers=1, **options)
    return buffer.getvalue()
