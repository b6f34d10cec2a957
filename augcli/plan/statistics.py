"""Fits the means, deviations and whitening of `normalize` on the training sources, in one pass."""

import json
import posixpath
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from augcli.data import Dataset, Sample
from augcli.data.splits import held_kind
from augcli.errors import DataError, ImageError, Refusal, SpecError
from augcli.execution.dispatch import Workers
from augcli.execution.executor import Lost
from augcli.limits import MAX_ZCA_VALUES
from augcli.pipeline.augmenter import ORIGINAL, Augmenter
from augcli.pipeline.normalizer import Normalizer, Statistics, color_and_alpha, divisor, per_sample
from augcli.pipeline.source import readable
from augcli.pixels import Array
from augcli.plan.keys import digest, sources_digest, steps_key
from augcli.spec import Normalize
from augcli.store import Store, is_url, locate

_BLOCK = 512


class _Moments(NamedTuple):
    shape: tuple[int, ...]
    sums: Array
    """Of each channel's values, and of their squares."""
    values: Array | None


def statistics_name(prefix: str) -> str:
    return f"{prefix}.statistics.npz"


def make_normalizer(
    dataset: Dataset, augmenter: Augmenter, workers: Workers, saved: tuple[Store, str] | None = None
) -> Normalizer:
    """`saved` is where an earlier run may have left statistics for these same sources."""
    options, levels = augmenter.spec.normalize, augmenter.spec.levels
    if not options or not options.needs_statistics:
        return Normalizer(options, None, levels)
    if options.statistics:
        return Normalizer(options, _given(options, augmenter.spec.folder), levels)
    training = _training(dataset)
    steps = steps_key(augmenter, False)
    fitted_on = digest(
        [sources_digest(augmenter.sources, training, workers), steps, _settings(options), *(levels or ())]
    )
    if saved:
        with suppress(OSError, SpecError):
            if (earlier := Statistics.from_bytes(saved[0].read(saved[1]), "")).fitted_on == fitted_on:
                return Normalizer(options, earlier, levels)
    return Normalizer(options, _fit(training, augmenter, options, workers, fitted_on), levels)


def _training(dataset: Dataset) -> list[Sample]:
    augmented = [sample for sample in dataset.samples if not sample.held_out]
    return [sample for sample in augmented if not held_kind(sample.split)] or augmented


def notes_on_fit(dataset: Dataset, normalizer: Normalizer, options: Normalize | None) -> list[str]:
    if not (options and normalizer.statistics) or options.statistics:
        return []
    images, values = len(_training(dataset)), len(normalizer.statistics.whitening)
    if images > values or options.zca_epsilon >= 0.01:
        return []
    return [
        f"ZCA was fitted on {images:,} images of {values:,} values, so whatever they lack is multiplied by "
        f"{options.zca_epsilon**-0.5:,.0f}. Raise zca_epsilon, to about 0.01 for levels of 0 to 1."
    ]


def _settings(options: Normalize) -> str:
    names = ["rescale", "samplewise_center", "samplewise_std", "per_image_standardization"]
    if options.zca:
        names += ["zca", "zca_epsilon", "featurewise_std"]
    return json.dumps({name: float(getattr(options, name)) for name in names})


def _given(options: Normalize, folder: str) -> Statistics:
    name = str(options.statistics)
    store, path = locate(name if is_url(name) else posixpath.join(folder, name))
    try:
        statistics = Statistics.from_bytes(store.read(path), name)
    except OSError as error:
        raise SpecError(f"Can't read normalize.statistics, {store.show(path)}: {error.strerror}.") from None
    fitted = json.loads(statistics.settings)
    if differing := [key for key, value in json.loads(_settings(options)).items() if fitted.get(key, 0) != value]:
        raise SpecError(f"{name} was fitted with another {differing[0]}. Use the same normalize options, or fit anew.")
    return statistics


def _measure(augmenter: Augmenter, samples: list[Sample]) -> list[_Moments | None]:
    options = augmenter.spec.normalize
    assert options
    measured: list[_Moments | None] = []
    for sample, read in zip(samples, augmenter.sources.read_all(samples), strict=True):
        try:
            variant = next(augmenter.variants(sample, readable(read), [ORIGINAL]))
        except ImageError:
            measured.append(None)  # The run names it when it fails again.
            continue
        values = per_sample(color_and_alpha(variant.pixels, variant.raster, augmenter.spec.levels)[0], options)
        if variant.raster:  # A gap counts as its band's mean.
            values = np.where(np.isnan(values), np.nan_to_num(np.nanmean(values, axis=(0, 1))), values)
        planes = np.ascontiguousarray(values.reshape(-1, values.shape[2]).T, np.float64)
        sums = np.array([planes.sum(axis=1), (planes * planes).sum(axis=1)])
        measured.append(_Moments(values.shape, sums, values if options.zca and values.size <= MAX_ZCA_VALUES else None))
    return measured


def _fit(
    samples: list[Sample], augmenter: Augmenter, options: Normalize, workers: Workers, fitted_on: str
) -> Statistics:
    """Sums are taken in the order of the sources, so that they don't depend on the workers."""
    sums, pixels, covariance = np.zeros((2, 1)), 0, _Covariance()
    together = augmenter.sources.dataset.pieces_by("path")
    for sample, moments in workers.map_in_order(_measure, augmenter, samples, len(samples), together):
        if moments and not isinstance(moments, Lost):
            sums, pixels = sums + moments.sums, pixels + moments.shape[0] * moments.shape[1]
            if options.zca:
                covariance.add(sample, moments)
    if not pixels:
        raise DataError("There is no readable training image to fit normalize on. `augcli check` lists the causes.")
    mean = sums[0] / pixels
    std = np.sqrt((sums[1] / pixels - mean * mean).clip(0))
    whitening = covariance.whitening(mean, divisor(std, options), options.zca_epsilon) if options.zca else np.empty(0)
    return Statistics(mean, std, whitening.astype(np.float32), covariance.shape, _settings(options), fitted_on)


class _Covariance:
    def __init__(self) -> None:
        self.shape: tuple[int, ...] = ()
        self._rows: list[Array] = []
        self._count = 0
        self._total: Array = np.zeros(())
        self._products: Array = np.zeros(())

    def add(self, sample: Sample, moments: _Moments) -> None:
        if moments.values is None:
            height, width, channels = moments.shape
            gigabytes = 5 * 8 * (width * height * channels) ** 2 / 1e9  # Five matrices of doubles.
            raise Refusal(
                f"ZCA on images of {width}x{height}x{channels} would need {gigabytes:,.0f} GB "
                f"of memory. The limit is {MAX_ZCA_VALUES:,} values, or 64x64 in colour: add a resize to preprocess."
            )
        self.shape = self.shape or moments.shape
        if moments.shape != self.shape:
            raise DataError(
                f"ZCA needs images of one size and kind, but {sample.path} has the shape {moments.shape} and "
                f"others {self.shape}. Add a resize to preprocess, and keep grey and colour images apart."
            )
        self._rows.append(moments.values.ravel())
        if len(self._rows) == _BLOCK:
            self._fold()

    def _fold(self) -> None:
        if self._rows:
            block, self._rows = np.array(self._rows, np.float64), []
            self._count += len(block)
            self._total, self._products = self._total + block.sum(axis=0), self._products + block.T @ block

    def whitening(self, mean: Array, spread: Array, epsilon: float) -> Array:
        self._fold()
        average = self._total / self._count
        # Images are centred on each channel's mean, as in Keras, and not on each position's.
        offset = average - np.resize(mean, average.size)
        covariance = self._products / self._count - np.outer(average, average) + np.outer(offset, offset)
        scale = np.resize(spread, average.size)
        eigenvalues, vectors = np.linalg.eigh(covariance / np.outer(scale, scale))
        matrix: Array = (vectors / np.sqrt(eigenvalues.clip(0) + epsilon)) @ vectors.T
        return matrix
