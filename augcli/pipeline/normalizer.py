"""Turns levels into floats, last of all, in Keras's order."""

import io
import math
import zipfile
from typing import NamedTuple

import numpy as np

from augcli.errors import ImageError, SpecError
from augcli.pixels import Array, has_alpha, level_of, split_alpha
from augcli.rasters import Levels, Raster, as_floats, has_range, is_plain, range_of
from augcli.spec import Normalize

STATISTICS_VERSION = 1
_EPSILON = 1e-6


class Statistics(NamedTuple):
    """What was fitted on the training sources. docs/normalize.md gives the file's format."""

    mean: Array
    std: Array
    whitening: Array
    """Empty without ZCA."""
    shape: tuple[int, ...]
    """The height, width and channels that the whitening is for."""
    settings: str
    """The options that the figures hold for."""
    fitted_on: str
    """A hash of the sources and the steps that they went through."""

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, format_version=STATISTICS_VERSION, **self._asdict())
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> Statistics:
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as file:
                if (version := int(file["format_version"])) > STATISTICS_VERSION:
                    raise SpecError(
                        f"{name} has format version {version}, newer than this augcli reads. Upgrade augcli."
                    )
                shape = tuple(file["shape"].tolist())
                return cls(
                    file["mean"], file["std"], file["whitening"], shape, str(file["settings"]), str(file["fitted_on"])
                )
        except ValueError, KeyError, TypeError, OSError, EOFError, zipfile.BadZipFile:
            raise SpecError(
                f"{name} is not a statistics file. Name the .statistics.npz that a run left in its OUT."
            ) from None


def color_and_alpha(image: Array, raster: Raster | None, levels: Levels | None) -> tuple[Array, Array | None]:
    """An image that is no ordinary picture comes as floats: in levels of 0 to 255, or with no range as they are."""
    if is_plain(image, raster, levels):
        return split_alpha(image) if has_alpha(image) else (image, None)
    black, white = range_of(image, levels) if has_range(image, levels) else (0, 255)
    return ((as_floats(image, raster) - black) * (255 / (white - black))).astype(np.float32), None


def per_sample(color: Array, options: Normalize) -> Array:
    """The steps that need no other image. The result always has a channel axis."""
    is_float = color.dtype.kind == "f"
    values: Array = np.atleast_3d(color) * np.float32(options.rescale / (1 if is_float else level_of(color)))
    mean, std = (np.nanmean, np.nanstd) if is_float else (np.mean, np.std)
    if options.samplewise_center or options.samplewise_std or options.per_image_standardization:
        values -= mean(values, dtype=np.float64)
    if options.samplewise_std or options.per_image_standardization:
        deviation = float(std(values, dtype=np.float64))
        values /= deviation + _EPSILON if options.samplewise_std else max(deviation, 1 / math.sqrt(values.size))
    return values


def divisor(statistics_std: Array, options: Normalize) -> Array:
    return statistics_std + _EPSILON if options.featurewise_std else np.ones_like(statistics_std)


class Normalizer:
    def __init__(self, options: Normalize | None, statistics: Statistics | None, levels: Levels | None) -> None:
        self.options, self.statistics, self._levels = options or Normalize(), statistics, levels

    def __call__(self, image: Array, raster: Raster | None = None) -> Array:
        options, fitted = self.options, self.statistics
        color, alpha = color_and_alpha(image, raster, self._levels)
        values = per_sample(color, options)
        if fitted:
            values = _standardised(values, fitted.mean, divisor(fitted.std, options))
        elif options.mean is not None or options.std is not None:
            values = _standardised(values, np.array(options.mean or 0), np.array(options.std or 1))
        if fitted and options.zca:
            if values.shape != fitted.shape:
                raise ImageError(
                    f"ZCA was fitted on images of shape {fitted.shape}, and this is {values.shape}; resize it"
                )
            values = (fitted.whitening @ values.ravel()).reshape(values.shape)
        if alpha is not None:
            values = np.dstack([values, alpha * np.float32(options.rescale / level_of(alpha))])
        return np.ascontiguousarray(values.transpose(2, 0, 1) if options.channels == "first" else values, options.dtype)


def _standardised(values: Array, mean: Array, deviation: Array) -> Array:
    height, width, channels = values.shape
    if len({channels, mean.size, deviation.size} - {1}) > 1:
        raise ImageError(f"normalize has figures for {max(mean.size, deviation.size)} bands, and it has {channels}")
    channels = max(channels, mean.size, deviation.size)
    # Row by row, since NumPy is slow to broadcast over an axis of three.
    rows = np.broadcast_to(values, (height, width, channels)).reshape(height, -1)
    centre, spread = (np.resize(each.astype(np.float32), width * channels) for each in (mean, deviation))
    result: Array = ((rows - centre) / spread).reshape(height, width, channels)
    return result
