"""flow: batches of arrays, drawn anew each epoch."""

import itertools
import os
from collections.abc import Generator, Iterable, Sequence
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from augcli.api.single import with_labels
from augcli.api.targets import Targets, column_values, weights_of
from augcli.data import Classes, Dataset, Sample
from augcli.data.splits import held_kind, kind_of
from augcli.engine.ops import Pair
from augcli.errors import DataError, ImageError, RunError, SpecError, nearest_name
from augcli.execution.dispatch import Workers
from augcli.execution.executor import Lost
from augcli.pipeline.augmenter import ORIGINAL, Augmenter, Variant
from augcli.pipeline.normalizer import Normalizer
from augcli.pipeline.source import reason_for
from augcli.pixels import Array, to_channels, to_depth
from augcli.plan.balance import copy_counts
from augcli.plan.prepare import in_parts, prepare_whole
from augcli.plan.rasters import refuse_low_range
from augcli.plan.statistics import make_normalizer
from augcli.rasters import Raster, as_picture, is_plain
from augcli.runner import Input, open_input
from augcli.spec import Spec, SpecSource, load_spec, with_overrides
from augcli.transforms.draws import COPIES_PER_SOURCE, source_seed

_CHANNELS = {"rgb": 3, "grayscale": 1, "rgba": 4}
_Draw = tuple[int, int]
"""A sample's number and a copy number."""


class _Batcher(NamedTuple):
    """Builds batches, in the workers."""

    augmenter: Augmenter
    normalizer: Normalizer | None
    samples: list[Sample]
    targets: Targets
    weights: Array | None
    channels: int | None

    def batch(self, draws: list[_Draw]) -> Any:
        numbers = [number for number, _ in draws]
        samples = [self.samples[number] for number in numbers]
        variants = [self._variant(sample, copy) for sample, (_, copy) in zip(samples, draws, strict=True)]
        images: Any = _stacked([self._image(variant.pixels, variant.raster) for variant in variants], samples)
        pairs = [
            _stacked(list(map(self._pair, own)), samples)
            for own in zip(*(each.pairs for each in variants), strict=True)
        ]
        if pairs and self.targets.mode != "pairs":
            images = images, *pairs
        labels: Any
        if self.targets.mode is None:
            return images if self.weights is None else (images, self.weights[numbers])
        if self.targets.mode == "input":
            labels = deepcopy(images)
        elif self.targets.mode == "pairs":
            labels = pairs[0] if len(pairs) == 1 else tuple(pairs)
        elif self.targets.mode == "masks":
            labels = _stacked([variant.masks[0] for variant in variants], samples)
        elif self.targets.mode == "objects":
            labels = [self._objects(variant) for variant in variants]
        else:
            labels = self.targets.of(numbers, samples, [variant.weights for variant in variants])
        return (images, labels) if self.weights is None else (images, labels, self.weights[numbers])

    def _variant(self, sample: Sample, copy: int) -> Variant:
        try:
            return next(self.augmenter.variants(sample, self.augmenter.read(sample), [copy]))
        except Exception as error:
            raise ImageError(f"{sample.path}: {reason_for(error)}") from None

    def _image(self, pixels: Array, raster: Raster | None) -> Array:
        """Bands and floats keep their kind, unless `normalize` makes floats of them."""
        levels = self.augmenter.spec.levels
        if raster and not is_plain(pixels, raster, None):
            return self.normalizer(pixels, raster) if self.normalizer else np.atleast_3d(pixels)
        pixels = to_channels(pixels, self.channels) if self.channels else pixels
        if self.normalizer:
            return self.normalizer(pixels)
        return np.atleast_3d(to_depth(as_picture(pixels, None, levels, 8), np.uint8) if self.channels else pixels)

    def _pair(self, pair: Pair) -> Array:
        pixels = pair.picture.pixels
        return np.atleast_3d(pixels) if pair.is_measurement else self._image(pixels, pair.picture.raster)

    def _objects(self, variant: Variant) -> dict[str, Any]:
        points = max((len(item.keypoints or ()) // 3 for item in variant.objects), default=0)
        labelled = with_labels(variant.pixels, variant, points)
        classes = np.array([item.class_index for item in variant.objects], np.int64)
        polygons = [[item.corners] if item.corners else item.rings or [] for item in variant.objects]
        return {
            "boxes": labelled.boxes,
            "classes": classes,
            "keypoints": labelled.keypoints,
            "polygons": polygons,
            "masks": variant.masks,
        }


def _stacked(arrays: list[Array], samples: list[Sample]) -> Array:
    for array, sample in zip(arrays, samples, strict=True):
        if (array.shape, array.dtype) != (arrays[0].shape, arrays[0].dtype):
            raise DataError(
                f"A batch needs images of one size and kind, but {samples[0].path} is {arrays[0].shape} and "
                f"{sample.path} is {array.shape}. Pass target_size, or add a resize to the spec's preprocess."
            )
    return np.stack(arrays)


def _build(batcher: _Batcher, batches: list[list[_Draw]]) -> list[Any]:
    return [batcher.batch(draws) for draws in batches]


class Flow:
    """Each pass over it is one epoch, with new draws."""

    def __init__(self, batcher: _Batcher, counts: list[int], batch_size: int, shuffle: bool, workers: Workers) -> None:
        self._batcher, self._counts, self._shuffle, self._workers = batcher, counts, shuffle, workers
        self.batch_size = batch_size
        self.epoch = 0
        """The number of the next pass. Set it to repeat or resume one."""
        self.class_names = batcher.targets.names
        self.class_indices = {name: index for index, name in enumerate(self.class_names)}
        self.filenames = [
            sample.path for sample, count in zip(batcher.samples, counts, strict=True) for _ in range(count)
        ]
        """The source of each image of an epoch, in the order that shuffle=False gives."""

    def __len__(self) -> int:
        return -(-len(self.filenames) // self.batch_size)

    def __iter__(self) -> Generator[Any]:
        return self._batches(self._next_epoch())

    def repeat(self) -> Generator[Any]:
        """Epoch after epoch without end, as Keras's `fit` takes with `steps_per_epoch=len(flow)`."""
        return self._batches(itertools.chain.from_iterable(self._next_epoch() for _ in itertools.count()), endless=True)

    def _next_epoch(self) -> list[list[_Draw]]:
        epoch, self.epoch = self.epoch, self.epoch + 1
        draws = [
            (number, ORIGINAL if sample.held_out else (epoch * count + repeat) % COPIES_PER_SOURCE)
            for number, (sample, count) in enumerate(zip(self._batcher.samples, self._counts, strict=True))
            for repeat in range(count)
        ]
        if self._shuffle:
            generator = np.random.default_rng(source_seed(self._batcher.augmenter.spec.seed, f"epoch {epoch}"))
            draws = [draws[at] for at in generator.permutation(len(draws)).tolist()]
        return [draws[at : at + self.batch_size] for at in range(0, len(draws), self.batch_size)]

    def _batches(self, batches: Iterable[list[_Draw]], endless: bool = False) -> Generator[Any]:
        for draws, batch in self._workers.map_in_order(_build, self._batcher, batches, 2**62 if endless else len(self)):
            if isinstance(batch, Lost):
                raise RunError(
                    f"The batch that starts with {self._batcher.samples[draws[0][0]].path} failed: {batch.reason}."
                )
            yield batch


def flow(
    spec: SpecSource,
    input: Any,
    y: Any = None,
    *,
    batch_size: int = 32,
    shuffle: bool = True,
    subset: str | None = None,
    seed: int | None = None,
    class_mode: str | None = "auto",
    classes: Sequence[str] | None = None,
    sample_weight: Any = None,
    target_size: tuple[int, int] | None = None,
    color_mode: str | None = None,
    x_col: str | None = None,
    y_col: str | Sequence[str] | None = None,
    images: str | os.PathLike[str] | None = None,
    masks: str | os.PathLike[str] | None = None,
    pairs: Iterable[str | os.PathLike[str]] = (),
    layout: str | None = None,
    plugins: Iterable[str | os.PathLike[str]] = (),
    workers: int | None = None,
) -> Flow:
    """Batches of augmented images with their labels. docs/python.md describes each option."""
    if batch_size < 1:
        raise SpecError(f"batch_size is {batch_size}, but takes a whole number from 1.")
    if target_size is not None and np.shape(target_size) != (2,):
        raise SpecError(f"target_size is {target_size}, but takes (height, width).")
    if color_mode not in (None, *_CHANNELS):
        raise SpecError(f"There is no color_mode '{color_mode}'. {nearest_name(str(color_mode), _CHANNELS)}")
    columns = [y_col] if isinstance(y_col, str) else list(y_col or ())
    unseeded = _for_flow(load_spec(spec, plugins), target_size, x_col, columns)
    loaded = with_overrides(unseeded, seed=seed)
    given = open_input(Input(input if y is None else (input, y), images, masks, layout, pairs), loaded, workers)
    if len(columns) > 1 and class_mode != "raw":
        given = _with_classes_from(given, columns)
    pool = Workers(workers, loaded.plugins)
    # The split goes by the spec's own seed, or flows with different seeds would train on each other's validation.
    narrow = None if classes is None else partial(_with_only, list(map(str, classes)))
    dataset = in_parts(prepare_whole(given, unseeded, pool, narrow), loaded, pool)
    if failure := next(iter(dataset.unreadable.items()), None):
        raise ImageError("{}: {}".format(*failure))
    if not (loaded.normalize or loaded.levels):  # Ordinary pictures then come in 8 bits.
        refuse_low_range(dataset, pool)
    augmenter = Augmenter(loaded, dataset)
    normalizer = make_normalizer(dataset, augmenter, pool) if loaded.normalize else None
    has_training = not all(held_kind(sample.split) for sample in dataset.samples)
    counts = zip(dataset.samples, copy_counts(dataset, loaded), strict=True)
    chosen = [
        (sample, 1 if sample.held_out else count) for sample, count in counts if _is_in(sample, subset, has_training)
    ]
    if not chosen:
        raise DataError(
            f"The input has no {subset or 'training'} images. Add split to the spec, or choose another subset."
        )
    samples = [sample for sample, _ in chosen]
    targets = Targets(dataset, samples, class_mode, columns, loaded.mixes)
    weights = None if sample_weight is None else weights_of(given, samples, sample_weight)
    channels = _CHANNELS[color_mode or "rgb"] if color_mode or samples[0].pixels is None else None
    batcher = _Batcher(augmenter, normalizer, samples, targets, weights, channels)
    return Flow(batcher, [count for _, count in chosen], batch_size, shuffle, pool)


def _for_flow(spec: Spec, target_size: tuple[int, int] | None, x_col: str | None, y_col: list[str]) -> Spec:
    """An epoch shows each source once and writes nothing, so `copies`, `keep_originals` and `to` have no part in it."""
    if target_size:
        resize = load_spec({"preprocess": [{"resize": {"height": target_size[0], "width": target_size[1]}}]}).preprocess
        if spec.tile:  # It is the tiles that are to have that size.
            spec = replace(spec, transforms=resize + spec.transforms, eval_transforms=resize + spec.eval_transforms)
        else:
            spec = replace(spec, preprocess=spec.preprocess + resize)
    label_column = y_col[0] if len(y_col) == 1 else spec.csv.label_column
    options = replace(spec.csv, image_column=x_col or spec.csv.image_column, label_column=label_column)
    labels = replace(spec.labels, kind=None) if spec.to == "yolo" else spec.labels  # There it says what to write.
    return replace(spec, copies=1, keep_originals=False, to=None, format=None, csv=options, labels=labels)


def _with_classes_from(dataset: Dataset, columns: list[str]) -> Dataset:
    dataset = replace(dataset, samples=[sample for sample in dataset.samples if sample.is_labelled])
    rows = column_values(dataset, dataset.samples, columns, "y_col").tolist()
    samples = [
        replace(sample, classes=tuple(name for name, value in zip(columns, row, strict=True) if value == 1))
        for sample, row in zip(dataset.samples, rows, strict=True)
    ]
    return replace(dataset, samples=samples, classes=Classes.named(columns))


def _with_only(names: list[str], dataset: Dataset) -> Dataset:
    if dataset.has_objects:
        raise DataError("The option classes chooses among the classes of images. For objects, use the spec's classes.")
    known = dataset.classes.names
    if unknown := [name for name in names if name not in known]:
        raise DataError(f"classes names '{unknown[0]}', which no image has. {nearest_name(unknown[0], known)}")
    samples = (replace(each, classes=tuple(name for name in each.classes if name in names)) for each in dataset.samples)
    return replace(dataset, samples=[sample for sample in samples if sample.classes], classes=Classes.named(names))


def _is_in(sample: Sample, subset: str | None, has_training: bool) -> bool:
    """By split, and not by whether the split is augmented."""
    kind = kind_of(sample.split)
    if subset is None or kind_of(subset) == "train":
        return kind == "train" or not (sample.held_out or (kind and has_training))
    return subset == sample.split or (kind_of(subset) or subset) == kind
