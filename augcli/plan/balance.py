"""How many copies each source gets."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from augcli.data import Dataset, Sample
from augcli.errors import DataError
from augcli.limits import MAX_COPIES
from augcli.pixels import Array
from augcli.spec import Spec
from augcli.transforms.draws import source_seed

MOST_REPEATS = 10
_ROUNDS = 12  # More would drive every image to one end of the range, for little further gain.


def rarest_class(samples: Sequence[Sample]) -> Callable[[Sequence[Sample]], str | None]:
    """A function that gives the class of a group which is rarest among these samples."""
    counts = Counter(name for sample in samples for name in sample.classes)

    def rarest(group: Sequence[Sample]) -> str | None:
        names = (name for sample in group for name in sample.classes)
        return min(names, key=lambda name: (counts[name], name), default=None)

    return rarest


def copy_counts(dataset: Dataset, spec: Spec) -> list[int]:
    """For each sample its number of augmented copies."""
    counts = [0 if sample.held_out else spec.copies for sample in dataset.samples]
    if not spec.balance:
        return counts
    classes = _members(dataset)
    names = {name for members in classes.values() for at in members for name in dataset.samples[at].classes}
    if len(names if dataset.has_objects else classes) == 1 and spec.balance is True:
        is_one_folder = dataset.layout == "folders" and not dataset.renames
        advice = "Give the folder that holds the class folders" if is_one_folder else "Remove balance from the spec"
        raise DataError(f"balance finds only the class '{min(classes)}'. {advice}.")
    if spec.balance is True and dataset.has_objects:
        return _by_instances(dataset, spec, counts)
    originals = int(spec.keep_originals)
    largest = max(map(len, classes.values())) * (spec.copies + originals)
    target = largest if spec.balance is True else spec.balance
    for name, members in classes.items():
        each, extra = divmod(max(target - originals * len(members), 0), len(members))
        if each >= MAX_COPIES:
            raise DataError(f"balance would need over {MAX_COPIES:,} copies of each image of '{name}'. Lower it.")
        members.sort(key=lambda index: source_seed(spec.seed, "balance/" + dataset.samples[index].name))
        for rank, index in enumerate(members):
            counts[index] = each + 1 if rank < extra else each
    return counts


def instances_of(sample: Sample, dataset: Dataset) -> Counter[str]:
    """Its objects of each class. Where it has none listed, each of its classes counts once."""
    if sample.piece and dataset.has_objects:
        return Counter(dataset.classes.name(index) for index, count in sample.piece.counts for _ in range(count))
    return dataset.classes.count_names(sample.objects) if sample.objects else Counter(sample.classes)


def with_partner_weights(dataset: Dataset, spec: Spec) -> Dataset:
    """Partners that were drawn evenly would undo most of a balance by objects."""
    if not (spec.balance is True and spec.mixes and dataset.has_objects):
        return dataset
    pairs = zip(dataset.samples, copy_counts(dataset, spec), strict=True)
    return replace(
        dataset, samples=[replace(sample, weight=max(round(count / spec.copies), 1)) for sample, count in pairs]
    )


def _by_instances(dataset: Dataset, spec: Spec, counts: list[int]) -> list[int]:
    """An image is repeated as far as its own mix of objects evens out the whole."""
    if not spec.copies:
        raise DataError(f"balance gives an image up to {MOST_REPEATS} times copies, which is 0. Raise copies.")
    numbers: dict[str, int] = {}
    rows = [
        (index, numbers.setdefault(name, len(numbers)), count)
        for index, sample in enumerate(dataset.samples)
        if not sample.held_out and not sample.problem
        for name, count in instances_of(sample, dataset).items()
    ]
    if not rows:
        return counts
    images, classes, instances = np.array(rows).T
    holders, images = np.unique(images, return_inverse=True)
    originals = int(spec.keep_originals)
    least, most = spec.copies + originals, min(MOST_REPEATS * spec.copies, MAX_COPIES) + originals

    def shares(outputs: Array) -> Array:
        totals = np.bincount(classes, instances * outputs[images])
        return np.asarray(totals / totals.sum())

    outputs = best = np.full(len(holders), float(least))
    unbalanced = shares(outputs).min()
    for _ in range(_ROUNDS):
        # Over 1 for an image whose objects are, on average, of classes with less than an even share.
        pull = np.bincount(images, instances / (shares(outputs)[classes] * len(numbers))) / np.bincount(
            images, instances
        )
        outputs = (outputs * pull).clip(least, most)
        outputs *= least / outputs.min()
        if shares(outputs.round()).min() >= unbalanced:
            best = outputs.round()
    for index, count in zip(holders.tolist(), best.tolist(), strict=True):
        counts[index] = int(count) - originals
    return counts


def _members(dataset: Dataset) -> dict[str, list[int]]:
    """The indexes of the training sources, each under its rarest class."""
    rarest, classes = rarest_class([sample for sample in dataset.samples if not sample.held_out]), defaultdict(list)
    for index, sample in enumerate(dataset.samples):
        if not sample.held_out and not sample.problem and (name := rarest([sample])) is not None:
            classes[name].append(index)
    if not classes:
        raise DataError("balance needs classes, and this data set has none. Use class folders or csv.label_column.")
    return classes
