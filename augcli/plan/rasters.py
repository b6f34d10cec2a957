"""Refuses, before anything is written, a spec that does not fit the sources' bands, type or range."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from augcli import codec
from augcli.codec.kinds import Kind, kind_of
from augcli.data import Dataset
from augcli.errors import DataError, ImageError, counted
from augcli.execution.dispatch import Workers
from augcli.rasters import own_range
from augcli.spec import Spec
from augcli.store import Store
from augcli.transforms import SHADING, changes_values
from augcli.transforms.base import step_name

_LOOKED_AT = 24
_LOWEST_SIXTEENTH = 4096
_EIGHT_BITS = ("jpg", "jpeg", "webp", "bmp")


class _File(NamedTuple):
    path: str
    location: str
    is_pair: bool
    kind: Kind


def with_checked_rasters(dataset: Dataset, spec: Spec, workers: Workers) -> Dataset:
    files = _survey(dataset, False, workers)
    for file in {(each.is_pair, each.kind): each for each in reversed(files)}.values():
        if cause := _objection(file, spec, lambda: _rounded(*_range_of(_unranged(files), dataset.store))):
            raise DataError(cause)
    _refuse_unclear_pairs(dataset, spec)
    if spec.format in _EIGHT_BITS and not spec.levels:
        refuse_low_range(dataset, workers)
    if placed := sum(each.kind.is_georeferenced for each in files):
        return dataset.noting(
            f"Left out the georeferencing of {counted(placed, 'TIFF')}, which a move would make wrong."
        )
    return dataset


def refuse_low_range(dataset: Dataset, workers: Workers) -> None:
    """For pictures that are about to become 8 bits."""
    pictures = [each for each in _survey(dataset, True, workers) if not each.kind.is_bands]
    if levels := _low_range(pictures, dataset.store):
        raise DataError(
            "IN's 16-bit values are all low, so they would be nearly black in 8 bits. Say in the spec which values are "
            f"black and white, as in levels: {levels}"
        )


def suggested_levels(dataset: Dataset, workers: Workers) -> list[float] | None:
    """For sources that need them, or that use only a small part of 16 bits."""
    files = [each for each in _survey(dataset, True, workers) if not each.is_pair]
    if unranged := _unranged(files):
        return _rounded(*_range_of(unranged, dataset.store))
    return _low_range(files, dataset.store, 4 * _LOWEST_SIXTEENTH)


def _survey(dataset: Dataset, with_wide_pictures: bool, workers: Workers) -> list[_File]:
    """The files that are not of 8 bits in grey or colour, or that are georeferenced."""
    extensions = (".tif", ".tiff", ".npy", *((".png", ".pgm", ".ppm") if with_wide_pictures else ()))
    named = [(sample.path, sample.location, False) for sample in dataset.samples]
    named += [(f"The pair of {each.path}", pair.location, True) for each in dataset.samples for pair in each.pairs]
    named = [each for each in named if each[1][-5:].lower().endswith(extensions)]
    if not named:
        return []
    kinds = workers.for_quick_work(len(named), dataset.store).results(_look, dataset.store, [each[1] for each in named])
    return [_File(*each, kind) for each, kind in zip(named, kinds, strict=True) if kind]


def _look(store: Store, locations: list[str]) -> list[Kind | None]:
    def look_at(location: str) -> Kind | None:
        is_tiff = location.lower().endswith((".tif", ".tiff"))
        with suppress(OSError, ImageError):  # The run names it when it fails again.
            return kind_of(store.read(location) if is_tiff else store.read_start(location, 4096))
        return None

    return list(store.each(look_at, locations))


def _unranged(files: list[_File]) -> list[_File]:
    unranged = [each for each in files if not each.kind.has_range]
    return [each for each in unranged if not each.is_pair] or unranged


def _refuse_unclear_pairs(dataset: Dataset, spec: Spec) -> None:
    """Two pictures of one wide channel may be a noisy and a clean scan, or an infrared picture and its depths."""
    step = next((step for step in spec.all_steps if type(step) in SHADING and not step.applies_to), None)
    sample = next((each for each in dataset.samples if each.pairs), None)
    if not (step and sample) or spec.says_pairs_are_photos:
        return
    image, *pairs = _look(
        dataset.store, [sample.location, *(each.location for each in sample.pairs if each.kind == "pair")]
    )
    if (
        image
        and image.bands == 1
        and image.dtype != "uint8"
        and any(pair and (pair.bands, pair.dtype) == (1, image.dtype) for pair in pairs)
    ):
        raise DataError(
            f"{sample.path} and its pair both have one channel of {image.dtype}, so the pair may be a photo or a "
            f"measurement. Give {step_name(type(step))} applies_to: all for a photo, or else applies_to: image."
        )


def _objection(file: _File, spec: Spec, suggestion: Callable[[], list[float]]) -> str:
    kind = file.kind
    if file.is_pair and kind.bands == 1 and kind.dtype != "uint8":
        return ""  # A measurement is only moved.
    steps = [step for step in spec.all_steps if not (file.is_pair and step.applies_to == "image")]
    if kind.is_bands and (step := next((step for step in steps if step.needs_color()), None)):
        return (
            f"{step_name(type(step))} needs red, green and blue, and {file.path} has {kind.bands} other bands. "
            "Remove that step; `augcli init bands` prints a spec that fits."
        )
    is_converted = not file.is_pair and spec.format not in (None, "tif", "tiff", "npy")
    if kind.is_bands and is_converted:
        return f"format: {spec.format} can't hold the {kind.bands} bands of {file.path}. Remove it, or use tiff or npy."
    users = [step_name(type(step)) for step in steps if changes_values(step)]
    users += [f"format: {spec.format}"] if is_converted else []
    if users and not (kind.has_range or spec.levels):
        return (
            f"{file.path} has {kind.dtype} values, and {users[0]} needs to know which are black and white. Say so in "
            f"the spec, as in levels: {suggestion()}"
        )
    return ""


def _range_of(files: list[_File], store: Store) -> tuple[float, float]:
    ranges = []
    for file in files[:: len(files) // _LOOKED_AT + 1]:
        with suppress(OSError, ImageError):
            decoded = codec.decode(store.read(file.location))
            ranges.append(own_range(decoded.pixels, decoded.raster))
    return (min(low for low, _ in ranges), max(high for _, high in ranges)) if ranges else (0, 65535)


def _low_range(files: list[_File], store: Store, below: int = _LOWEST_SIXTEENTH) -> list[float] | None:
    """The range of the fewest bits that hold 16-bit values which are all low."""
    wide = [each for each in files if each.kind.dtype == "uint16" and not each.is_pair]
    if not wide or (highest := _range_of(wide, store)[1]) >= below:
        return None
    return [0, 2 ** max(int(highest).bit_length(), 8) - 1]


def _rounded(low: float, high: float) -> list[float]:
    """Outwards, to two figures of the range. Values that come near 0 are taken to start there."""
    low = 0 if 0 < low < high / 2 else low
    unit = 10 ** (np.floor(np.log10(high - low)) - 1)
    ends = (float(f"{value:.6g}") for value in (np.floor(low / unit) * unit, np.ceil(high / unit - 1e-9) * unit))
    return [int(value) if value.is_integer() else value for value in ends]
