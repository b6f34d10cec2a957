"""Images that are arrays already: an .npz file, or what Python passes in."""

import io
import zipfile
import zlib
from typing import Any

import numpy as np

from augcli.datasets.model import Dataset, Sample, in_order
from augcli.datasets.paths import folder_name
from augcli.datasets.splits import hold_out_by_name, kind_of
from augcli.errors import DataError, some
from augcli.pixels import Array
from augcli.store import LocalStore, Store, join


def read_npz(store: Store, location: str) -> Dataset:
    """Images `x` and labels `y`, or pairs such as `x_train` and `y_train`."""
    shown = store.show(location)
    try:
        source = location if store.protocol == "file" else io.BytesIO(store.read(location))
        with np.load(source, allow_pickle=False) as archive:
            keys = {name.lower(): name for name in archive.files}
            splits = [key[2:] for key in keys if key == "x" or (key.startswith("x_") and kind_of(key[2:]))]
            if not splits:
                raise DataError(f"{shown} holds {some(archive.files)}, but no images named x. Save them as x.")
            parts = {
                split: tuple(
                    archive[keys[key]] if (key := f"{axis}_{split}".strip("_")) in keys else None for axis in "xy"
                )
                for split in splits
            }
    except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        raise DataError(
            f"Can't read {shown} as an .npz of plain arrays; pickled objects are never loaded. "
            "Save it with numpy.savez(x=..., y=...), using numbers or strings."
        ) from None
    dataset = _from_parts(parts, store, location)
    dataset.layout = "npz"
    return dataset


def from_arrays(x: Any, y: Any = None) -> Dataset:
    dataset = _from_parts({"": (x, y)}, LocalStore(), "")
    dataset.layout = "arrays"
    return dataset


def _from_parts(parts: dict[str, Any], store: Store, root: str) -> Dataset:
    samples: list[Sample] = []
    for split, (x, y) in parts.items():
        images = list(_as_levels(x)) if isinstance(x, np.ndarray) and x.ndim > 2 else [_as_levels(item) for item in x]
        if np.iterable(y) and any(
            np.shape(label)[:2] == image.shape[:2] for label, image in zip(y, images[:1], strict=False)
        ):
            raise DataError(
                "y holds masks or images, which would not move with x. Save both in folders images/ and masks/, or "
                "call augment(spec, image, masks=...) for each. For an autoencoder, use class_mode='input'."
            )
        classes = [()] * len(images) if y is None else _classes(np.asarray(y))
        if len(classes) != len(images):
            raise DataError(f"x holds {len(images):,} images but y holds {len(classes):,} labels. Make them match.")
        is_single = all(len(names) == 1 for names in classes)
        for index, (image, names) in enumerate(zip(images, classes, strict=True)):
            folder = join(split, folder_name(names[0]) if is_single else "")
            path = join(split, f"{index:06d}.png")
            samples.append(Sample(path, "", folder, split, classes=names, pixels=as_image(image), number=len(samples)))
    hold_out_by_name(samples)
    dataset = ArrayDataset(store, root, samples)
    dataset.class_names = in_order(dataset.class_names)
    dataset.labels = [label for _, y in parts.values() if y is not None for label in np.asarray(y)]
    return dataset


class ArrayDataset(Dataset):
    labels: list[Any]
    """Each sample's y, as it was given."""

    def index_paths(self) -> list[str]:
        if self.labels and any(len(sample.classes) != 1 for sample in self.samples):
            raise DataError("y does not give each image one class, so folders can't carry it. Use a CSV, or flow.")
        return []


def _classes(y: Array) -> list[tuple[str, ...]]:
    if y.ndim == 2 and y.shape[1] > 1 and np.isin(y, (0, 1)).all():
        return [tuple(map(str, np.flatnonzero(row))) for row in y]
    if y.size != len(np.atleast_1d(y)) or (y.dtype.kind == "f" and (y % 1 != 0).any()):
        return [()] * len(y)
    return [(label,) for label in (y.astype(np.int64) if y.dtype.kind in "fb" else y).astype(str).ravel().tolist()]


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
