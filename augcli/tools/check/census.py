"""Counts of a data set's classes, sizes and places."""

from collections import Counter, defaultdict

import numpy as np

from augcli.data import Dataset, Sample
from augcli.data.classes import in_order
from augcli.data.splits import split_order
from augcli.pixels import Size
from augcli.tools.check.examining import MAP_SIDE, Seen

type Counts = dict[str, dict[str, int]]
"""For each class, a count for each split that has any."""

BOX_SIDES = np.array([0, 4, 8, 16, 32, 64, 128, 256, 512, 1024])
"""Where each step of the histogram of boxes starts, as the side of a square of their area."""

_EXAMPLES = 3


class Census:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._images, self._instances, self._pixels = (Counter[tuple[str, str]]() for _ in range(3))
        self._counted: set[str] = set()
        self.examples: dict[str, list[str]] = defaultdict(list)
        """The first few paths of each class."""
        self.sizes: Counter[Size] = Counter()
        self.box_sides = np.zeros(len(BOX_SIDES), np.int64)
        self.objects_per_image: Counter[int] = Counter()
        self.centres = np.zeros((MAP_SIDE, MAP_SIDE), np.int64)
        self.mask_cover = np.zeros((MAP_SIDE, MAP_SIDE), np.int64)

    @property
    def images(self) -> Counts:
        return _nested(self._images)

    @property
    def instances(self) -> Counts:
        return _nested(self._instances)

    @property
    def pixels(self) -> Counts:
        return _nested(self._pixels)

    def add(self, sample: Sample, seen: Seen) -> None:
        for name in {*sample.classes, *seen.mask_pixels}:
            self._images[name, sample.split] += 1
            if len(self.examples[name]) < _EXAMPLES:
                self.examples[name].append(sample.path)
        for name, count in self._dataset.classes.count_names(sample.objects).items():
            self._instances[name, sample.split] += count
        for name, count in seen.mask_pixels.items():
            self._pixels[name, sample.split] += count
        if seen.size and sample.path not in self._counted:
            self._counted.add(sample.path)
            self._add_shapes(seen, seen.size)

    def _add_shapes(self, seen: Seen, size: Size) -> None:
        self.sizes[size] += 1
        self.objects_per_image[0 if seen.boxes is None else len(seen.boxes)] += 1
        if seen.mask_map is not None:
            self.mask_cover += seen.mask_map
        if seen.boxes is not None:
            starts, ends = seen.boxes[:, :2], seen.boxes[:, 2:]
            sides = np.sqrt((ends - starts).prod(axis=1))
            np.add.at(self.box_sides, np.searchsorted(BOX_SIDES, sides, "right") - 1, 1)
            columns, rows = ((starts + ends) * (MAP_SIDE / 2) / size).astype(int).clip(0, MAP_SIDE - 1).T
            np.add.at(self.centres, (rows, columns), 1)


def _nested(counts: Counter[tuple[str, str]]) -> Counts:
    nested: Counts = {name: {} for name in in_order({name for name, _ in counts})}
    for name, split in sorted(counts, key=lambda key: split_order(key[1])):
        nested[name][split] = counts[name, split]
    return nested
