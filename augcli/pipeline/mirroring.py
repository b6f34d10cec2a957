"""What a mirror does to the meaning of labels: left and right keypoints, and classes, change places."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from augcli.data import NO_CLASS, Dataset, Object
from augcli.errors import DataError, ImageError
from augcli.pipeline.aims import class_indexes, mask_ids
from augcli.pixels import Array
from augcli.spec import Spec

_NO_PAIRS = (
    "a mirror would leave left keypoints on the right, and not all left-right pairs are known. Give them in the spec, "
    "as in labels: {flip_keypoints: [[1, 2], [3, 4]]} (or [] if there are none), or as flip_idx in a YOLO YAML"
)
_OTHER_POSES = {"Left": "Right", "Right": "Left", "left": "right", "right": "left"}


class Mirroring:
    def __init__(self, spec: Spec, dataset: Dataset) -> None:
        self._keypoint_pairs, self._classes = spec.labels.flip_keypoints, dataset.classes
        self.class_indexes: dict[int, int] = {}
        self.mask_ids: dict[int, int] = {}
        for pair in spec.labels.flip_classes:
            self._add_pair(pair, dataset)
        if self.mask_ids and ("reflect" in spec.fills or spec.mixes):
            raise DataError("With labels.flip_classes on masks, use a colour as every fill, and no mixing step.")
        is_mirrored = "reflect" in spec.fills or any(step.mirrors for step in spec.all_steps)
        if is_mirrored and "keypoints" in dataset.shapes:
            self._check_orders(dataset)

    def _add_pair(self, pair: tuple[str, ...], dataset: Dataset) -> None:
        if dataset.has_masks == dataset.has_objects:
            raise DataError(
                "labels.flip_classes swaps the classes of objects, or the ids of masks where there are no objects."
            )
        swaps, find = (self.mask_ids, mask_ids) if dataset.has_masks else (self.class_indexes, class_indexes)
        for one, other in zip(*(find(word, dataset, "labels.flip_classes") for word in pair), strict=False):
            swaps |= {one: other, other: one}

    def _check_orders(self, dataset: Dataset) -> None:
        objects = (item for sample in dataset.samples for item in sample.objects)
        try:
            for class_index, values in {(item.class_index, len(item.keypoints)) for item in objects if item.keypoints}:
                self._order(class_index, values // 3)
        except ImageError as error:
            raise DataError(f"{str(error)[0].upper()}{str(error)[1:]}.") from None

    def _order(self, class_index: int, count: int) -> Sequence[int]:
        if self._keypoint_pairs is None:
            known = None if class_index == NO_CLASS else self._classes.items[class_index].mirror
            if len(order := known or (0,)) != count:
                raise ImageError(_NO_PAIRS)
            return order
        twins = {one: other for pair in self._keypoint_pairs for one, other in (pair, pair[::-1])}
        if max(twins, default=0) >= count:
            raise ImageError(f"labels.flip_keypoints names keypoint {max(twins)}, but they run from 0 to {count - 1}")
        return [twins.get(index, index) for index in range(count)]

    def identity(self) -> str:
        """What outputs depend on, of all this."""
        name = self._classes.identity
        orders = {name(index): item.mirror for index, item in enumerate(self._classes.items) if item.mirror}
        classes = {name(one): name(other) for one, other in self.class_indexes.items()}
        return repr((orders, classes | self.mask_ids))

    def of_object(self, item: Object) -> Object:
        if points := item.keypoints:
            order = self._order(item.class_index, len(points) // 3)
            points = [value for at in order for value in points[3 * at : 3 * at + 3]]
        if item.attributes and (pose := _OTHER_POSES.get(str(item.attributes.get("pose")))):
            item = replace(item, attributes=item.attributes | {"pose": pose})
        return replace(item, keypoints=points, class_index=self.class_indexes.get(item.class_index, item.class_index))

    def of_mask(self, mask: Array) -> Array:
        if not self.mask_ids:
            return mask
        if mask.ndim > 2:
            raise ImageError("labels.flip_classes needs masks of ids, and this one is in colour")
        table = np.arange(max(np.iinfo(mask.dtype).max, *self.mask_ids) + 1)
        table[list(self.mask_ids)] = list(self.mask_ids.values())
        swapped: Array = table.astype(np.uint8 if len(table) <= 256 else np.uint16)[mask]
        return swapped
