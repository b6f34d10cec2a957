"""NumPy's .npy files, each with one image."""

import io
import math

import numpy as np

from augcli.errors import ImageError
from augcli.limits import MAX_BANDS, check_size
from augcli.pixels import Array
from augcli.rasters import Raster, band_axis

SIGNATURE = b"\x93NUMPY"
HEADER_BYTES = 4096
_LEAST_SIDE = 8


def outline(start: bytes) -> tuple[Array, Raster]:
    """From the header alone: an array of the image's shape and type that takes no memory, with its bands last."""
    try:
        file = io.BytesIO(start)
        major, _ = np.lib.format.read_magic(file)
        read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
        shape, _, dtype = read_header(file)
    except ValueError as error:
        raise ImageError(f"damaged array ({error}); replace or exclude it") from None
    if dtype.kind not in "buif" or len(shape) not in (2, 3) or not math.prod(shape):
        raise ImageError(f"it holds {dtype} in the shape {shape}, and not one image; save each image by itself")
    if (axis := band_axis(shape) if len(shape) == 3 else 2) is None:
        raise ImageError(f"its shape {shape} does not tell which axis has the bands; save it as a TIFF")
    pixels = _with_bands_last(np.broadcast_to(np.zeros((), _native(dtype)), shape), axis == 0)
    check_size(pixels.shape[1], pixels.shape[0], bands=pixels[0, 0].size)
    return pixels, Raster(pixels.ndim == 3 and pixels.shape[2] != 3, is_planar=axis == 0, has_band_axis=len(shape) == 3)


def _native(dtype: np.dtype) -> np.dtype:
    return np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")


def _with_bands_last(array: Array, is_planar: bool) -> Array:
    array = np.moveaxis(array, 0, -1) if is_planar else array
    return array[..., 0] if array.shape[2:] == (1,) else array


def holds_an_image(start: bytes) -> bool:
    """And not, say, labels or keypoints."""
    try:
        pixels, _ = outline(start)
    except ImageError:
        return False
    return bool(min(pixels.shape[:2]) >= _LEAST_SIDE and pixels[0, 0].size <= MAX_BANDS)


def read(data: bytes, raster: Raster) -> Array:
    try:
        array = np.load(io.BytesIO(data), allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise ImageError(f"damaged array ({error}); replace or exclude it") from None
    return np.ascontiguousarray(_with_bands_last(array, raster.is_planar), _native(array.dtype))


def write(pixels: Array, raster: Raster | None) -> bytes:
    if raster and raster.has_band_axis:
        pixels = np.moveaxis(np.atleast_3d(pixels), -1, 0) if raster.is_planar else np.atleast_3d(pixels)
    buffer = io.BytesIO()
    np.save(buffer, np.ascontiguousarray(pixels), allow_pickle=False)
    return buffer.getvalue()
