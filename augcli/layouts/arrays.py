"""Images that are arrays already: an .npz file, or what Python passes in. A sample's native part is its y."""

import io
import zipfile
import zlib
from typing import Any

import numpy as np
from msgspec.structs import replace

from augcli.data import Classes, Dataset, Sample
from augcli.data.classes import in_order
from augcli.data.paths import folder_name
from augcli.data.splits import split_within
from augcli.errors import DataError, some
from augcli.layouts.base import Layout, Request, Writer
from augcli.layouts.folders import MirroredFolders
from augcli.layouts.inventory import Tree
from augcli.layouts.places import is_place, unmoved
from augcli.layouts.splits import held_out_by_name
from augcli.layouts.words import beside_split
from augcli.pixels import Array
from augcli.spec import Spec
from augcli.store import LocalStore, Store, join

_IMAGE_KEYS = ("x", "images", "imgs", "data")
_LABEL_KEYS = ("y", "labels", "label", "targets", "target")


def _read_npz(tree: Tree, name: str, request: Request) -> Dataset:
    """Images `x` and labels `y`, under these or other usual names, for one split or several: x_train, val_labels."""
    location, shown = tree.location(name), tree.show(name)
    try:
        source = location if tree.store.protocol == "file" else io.BytesIO(tree.store.read(location))
        with np.load(source, allow_pickle=False) as archive:
            keys = {(split_within(key).lower(), beside_split(key)): key for key in archive.files}
            images, labels = _keys_by_split(keys, _IMAGE_KEYS), _keys_by_split(keys, _LABEL_KEYS)
            if not images:
                raise DataError(f"{shown} holds {some(archive.files)}, but no images named x. Save them as x.")
            parts = {split: (archive[key], archive.get(labels.get(split, ""))) for split, key in images.items()}
            others = sorted({*archive.files} - {*images.values(), *labels.values(), *request.spec.input.drop})
            counts = {len(np.atleast_1d(x)) for x, _ in parts.values()}
            if places := [key for key in others if _is_per_image_array(archive, key, counts)]:
                raise unmoved(shown, places, may_keep=False)
    except OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error:
        raise DataError(
            f"Can't read {shown} as an .npz of plain arrays; pickled objects are never loaded. "
            "Save it with numpy.savez(x=..., y=...), using numbers or strings."
        ) from None
    dataset = _from_parts(parts, tree.store, location)
    return dataset.noting(f"Left out the other arrays: {some(others)}.") if others else dataset


def _keys_by_split(keys: dict[tuple[str, str], str], words: tuple[str, ...]) -> dict[str, str]:
    return {split: key for word in reversed(words) for (split, rest), key in keys.items() if rest == word}


def _is_per_image_array(archive: Any, key: str, counts: set[int]) -> bool:
    """Such as boxes, keypoints or masks."""
    try:
        shape = archive[key].shape
    except ValueError:  # It is pickled, as ragged lists of boxes are.
        return is_place(key, [0, 0])
    return len(shape) > 1 and shape[0] in counts and shape[1:] != (1,)


def from_arrays(x: Any, y: Any = None) -> Dataset:
    return replace(_from_parts({"": (x, y)}, LocalStore(), ""), layout="arrays")


def _from_parts(parts: dict[str, tuple[Any, Any]], store: Store, root: str) -> Dataset:
    samples = [sample for split, (x, y) in parts.items() for sample in _samples(split, x, y)]
    classes = Classes.named(in_order({name for sample in samples for name in sample.classes}))
    return Dataset(layout="npz", store=store, root=root, samples=held_out_by_name(samples), classes=classes)


def _samples(split: str, x: Any, y: Any) -> list[Sample]:
    is_stack = isinstance(x, np.ndarray) and x.ndim > 2
    images = list(_as_levels(x)) if is_stack else [_as_levels(item) for item in x]
    if images and np.iterable(y) and np.shape(next(iter(y), ()))[:2] == images[0].shape[:2]:
        raise DataError(
            "y holds masks or images, which would not move with x. Save both in folders images/ and masks/, or "
            "call augment(spec, image, masks=...) for each. For an autoencoder, use class_mode='input'."
        )
    labels = [None] * len(images) if y is None else np.atleast_1d(y)
    classes = [()] * len(images) if y is None else _classes(np.asarray(y))
    if len(classes) != len(images):
        raise DataError(f"x holds {len(images):,} images but y holds {len(classes):,} labels. Make them match.")
    is_single = all(len(names) == 1 for names in classes)
    samples = []
    for index, (image, names, label) in enumerate(zip(images, classes, labels, strict=True)):
        folder = join(split, folder_name(names[0])) if is_single else split
        path = join(split, f"{index:06d}.png")
        samples.append(Sample(path, "", folder, split, classes=names, pixels=as_image(image), native=label))
    return samples


def _classes(y: Array) -> list[tuple[str, ...]]:
    if y.ndim == 2 and y.shape[1] > 1 and np.isin(y, (0, 1)).all():
        return [tuple(map(str, np.flatnonzero(row))) for row in y]
    if y.size != len(np.atleast_1d(y)) or (y.dtype.kind == "f" and (y % 1 != 0).any()):
        return [()] * len(y)
    labels = y.astype(np.int64) if y.dtype.kind in "fb" else y
    return [(label,) for label in labels.astype(str).ravel().tolist()]


def _as_levels(values: Any) -> Array:
    array = np.asarray(values)
    if array.dtype in (np.uint8, np.uint16):
        return array
    if array.dtype.kind in "iuf" and array.size and array.min() >= 0 and 1 < array.max() <= 255:
        levels = array.astype(np.uint8)
        if (levels == array).all():
            return levels
    raise DataError(
        f"Images must be uint8 or uint16, or whole levels of 0 to 255, and these are {array.dtype}. For values "
        "of 0 to 1, pass (x * 255).round().astype('uint8') and add normalize: {rescale: 1/255} to the spec."
    )


def as_image(values: Any) -> Array:
    image = _as_levels(values)
    if not image.size or image.ndim not in (2, 3) or (image.ndim == 3 and image.shape[2] > 4):
        raise DataError(
            f"An image has the shape {image.shape}, not (height, width) or (height, width, 1 to 4 channels). "
            "Put the channels last, as with numpy.moveaxis."
        )
    return np.ascontiguousarray(image[..., 0] if image.shape[2:] == (1,) else image)


def _mirror(dataset: Dataset, spec: Spec) -> Writer:
    if any(sample.native is not None and len(sample.classes) != 1 for sample in dataset.samples):
        raise DataError("y does not give each image one class, so folders can't carry it. Use --to csv, or flow.")
    return MirroredFolders(dataset, spec)


def _portable(dataset: Dataset, to: str) -> Dataset:
    if not dataset.classes.items and any(sample.native is not None for sample in dataset.samples):
        raise DataError(f"y holds numbers to predict and not classes, which to: {to} would lose. Use a CSV, or flow.")
    return dataset


LAYOUT = Layout("npz", _mirror, extensions=("npz",), read_file=_read_npz, portable=_portable)
