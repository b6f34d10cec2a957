"""What a mirror does to the meaning of labels: left and right keypoints, and classes, change places."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from augcli.datasets import Dataset
from augcli.engine.ops import Object
from augcli.errors import DataError, ImageError, nearest_name
from augcli.pixels import Array
from augcli.spec import Spec

_NO_PAIRS = (
    "a mirror would leave left keypoints on the right, and no left-right pairs are known. Give them in the spec, "
    "as in labels: {flip_keypoints: [[1, 2], [3, 4]]} (or [] if there are none), or as flip_idx in a YOLO YAML"
)


class Mirroring:
    def __init__(self, spec: Spec, dataset: Dataset) -> None:
        self.keypoint_pairs = spec.labels.flip_keypoints
        self.orders = dataset.format.mirrored_keypoints
        self.classes: dict[Any, Any] = {}
        self.mask_ids: dict[int, int] = {}
        annotations = [sample.annotation for sample in dataset.samples if sample.annotation]
        has_masks = any(labels.masks for labels in annotations)
        for pair in spec.labels.flip_classes:
            self._add_pair(pair, dataset, has_masks)
        if self.mask_ids and (spec.fill == "reflect" or spec.mixes):
            raise DataError("With labels.flip_classes on masks, use a colour as the fill, and no mixing step.")
        if spec.fill == "reflect" or any(step.mirrors for step in spec.all_steps):
            posed = {
                (item.category, len(item.keypoints)) for each in annotations for item in each.objects if item.keypoints
            }
            try:
                for category, values in posed:
                    self._order(category, values // 3)
            except ImageError as error:
                raise DataError(f"{str(error)[0].upper()}{str(error)[1:]}.") from None

    def _add_pair(self, pair: tuple[str, ...], dataset: Dataset, has_masks: bool) -> None:
        known = dataset.format.class_ids
        if has_masks and not dataset.has_objects and all(name.isdecimal() for name in pair):
            one, other = map(int, pair)
            self.mask_ids |= {one: other, other: one}
            return
        if has_masks or not known:
            raise DataError(
                "labels.flip_classes swaps the classes of objects, or the ids of masks where there are no objects."
            )
        for name in pair:
            if name not in known:
                raise DataError(
                    f"labels.flip_classes names '{name}', which is no class here. {nearest_name(name, known)}"
                )
        for one, other in zip(known[pair[0]], known[pair[1]], strict=False):
            self.classes |= {one: other, other: one}

    def _order(self, category: Any, count: int) -> list[int]:
        if self.keypoint_pairs is None:
            if len(order := self.orders.get(category, [0])) != count:
                raise ImageError(_NO_PAIRS)
            return order
        twins = {one: other for pair in self.keypoint_pairs for one, other in (pair, pair[::-1])}
        if max(twins, default=0) >= count:
            raise ImageError(f"labels.flip_keypoints names keypoint {max(twins)}, but they run from 0 to {count - 1}")
        return [twins.get(index, index) for index in range(count)]

    def of_object(self, item: Object) -> Object:
        points = item.keypoints
        if points:
            points = [
                value for at in self._order(item.category, len(points) // 3) for value in points[3 * at : 3 * at + 3]
            ]
        return replace(item, keypoints=points, category=self.classes.get(item.category, item.category))

    def of_mask(self, mask: Array) -> Array:
        if not self.mask_ids:
            return mask
        if mask.ndim > 2:
            raise ImageError("labels.flip_classes needs masks of ids, and this one is in colour")
        return np.select([mask == one for one in self.mask_ids], list(self.mask_ids.values()), mask).astype(mask.dtype)
