"""The spec's `split` and `augment_splits`: which sources are held out."""

import json
from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from augcli.data import Dataset, Sample
from augcli.data.splits import held_kind, kind_of, renamed_split, split_word
from augcli.errors import DataError, counted, nearest_name, some
from augcli.plan.dividing import Division
from augcli.plan.groups import Group, Relatives
from augcli.spec import Spec
from augcli.spec.canonical import as_data
from augcli.spec.model import Split

_LARGE_GROUP = 10


def with_splits(dataset: Dataset, spec: Spec, relatives: Relatives) -> Dataset:
    if spec.split:
        dataset = _split(dataset, spec.split, spec, relatives)
    if spec.augment_splits is not None:
        dataset = _augmenting(dataset, spec.augment_splits)
    return dataset


def _spellings(split: str) -> set[str]:
    return {split.lower(), kind_of(split)} - {""}


def _augmenting(dataset: Dataset, names: tuple[str, ...]) -> Dataset:
    splits, chosen = {sample.split for sample in dataset.samples} - {""}, set()
    for name in names:
        meant = {split for split in splits if _spellings(name) & _spellings(split)}
        is_all_training = not splits and kind_of(name) == "train"
        if not (meant or is_all_training or dataset.is_partial):
            advice = nearest_name(name, splits) if splits else "It has no splits; remove augment_splits."
            raise DataError(f"augment_splits names '{name}', which is no split of this data set. {advice}")
        chosen |= meant
    samples = [replace(sample, held_out=sample.split not in {"", *chosen}) for sample in dataset.samples]
    return replace(dataset, samples=samples)


def _split(dataset: Dataset, split: Split, spec: Spec, relatives: Relatives) -> Dataset:
    pool = _all_labelled(dataset) if split.redo else _training_part(dataset, split)
    shares = split.shares or _shares_in(pool)
    groups = relatives.inseparable(dataset, pool, spec, split.twins)
    has_one_class_each = not dataset.has_objects and all(len(sample.classes) < 2 for sample in pool)
    division = Division(groups, spec.seed, has_one_class_each)
    if split.folds:
        division.hold_out({"test": split.test} if split.test else {})
        division.hold_out_fold(split.folds, split.fold)
    else:
        division.hold_out(shares)

    def advice() -> str:
        by_bytes = relatives.inseparable(dataset, pool, spec, twins=False)
        return _advice(groups, by_bytes, split, has_mixes=any(len(sample.made_from) > 1 for sample in pool))

    _refuse_empty(division, split, shares, advice)
    sides = {id(sample): side for group, side in zip(division.groups, division.sides, strict=True) for sample in group}
    words = _words_for_splits(pool) if split.redo else None
    samples = [_moved(sample, sides.get(id(sample)), words) for sample in dataset.samples]
    notes = _notes(division, split, shares, advice)
    largest = max(map(len, groups))
    # Such a group takes its classes and objects to one side, even where the count of images comes out right.
    if largest >= max(_LARGE_GROUP, len(pool) / 20) and (cause := advice()).startswith("Twins"):
        notes += [] if any(cause in note for note in notes) else [cause]
    return replace(dataset, samples=samples).noting(*notes)


def _training_part(dataset: Dataset, split: Split) -> list[Sample]:
    if taken := split.shares.keys() & {kind_of(sample.split) for sample in dataset.samples if sample.is_labelled}:
        sides = sorted(taken, reverse=True)
        keys = " and ".join("folds" if split.folds and side == "val" else side for side in sides)
        raise DataError(
            f"The data set has a {' and a '.join(sides)} split already. Remove {keys} from split in the spec, "
            "or add redo: true to it, which pools all splits and divides them anew."
        )
    pool = [sample for sample in dataset.samples if kind_of(sample.split) == "train"]
    pool = pool or [sample for sample in dataset.samples if not held_kind(sample.split)]
    if not pool:
        raise DataError("All of IN is held out, so there is nothing to divide. Add redo: true to split in the spec.")
    return pool


def _all_labelled(dataset: Dataset) -> list[Sample]:
    """A held-out split with no labels at all, as a competition's test set, stays as it is."""
    samples = [sample for sample in dataset.samples if sample.is_labelled]
    labelled = {sample.split for sample in samples if sample.classes or sample.objects or sample.layers or sample.pairs}
    return [sample for sample in samples if not labelled or sample.split in labelled or not held_kind(sample.split)]


def _shares_in(pool: list[Sample]) -> dict[str, float]:
    counts = Counter(held_kind(sample.split) for sample in pool)
    if not counts[""] or len(counts) < 2:
        raise DataError(
            "IN has no splits whose shares redo could keep. Give them, as in split: {redo: true, val: 0.2}."
        )
    return {side: counts[side] / len(pool) for side in ("test", "val") if counts[side]}


def _words_for_splits(pool: list[Sample]) -> dict[str, str]:
    """IN's own word for each kind, so that what moves to `valid` lands beside what stays there."""
    commonest_last = reversed(Counter(sample.split for sample in pool).most_common())
    return {kind_of(name): word[0] for name, _ in commonest_last if (word := split_word(name))}


def _moved(sample: Sample, side: str | None, words: dict[str, str] | None) -> Sample:
    if side and side != kind_of(sample.split):
        name = side
        if words is not None:
            name = words.get(side, side)
            name = renamed_split(sample.split, name) if kind_of(sample.split) else name
        sample = replace(sample, split=name, moved_from=sample.split)
    return replace(sample, held_out=bool(held_kind(sample.split)))


def _refuse_empty(division: Division, split: Split, shares: dict[str, float], advice: Callable[[], str]) -> None:
    if split.folds and len(division.groups) - division.sides.count("test") < split.folds:
        raise DataError(f"split can't make {split.folds} folds. {advice()}")
    if empty := [side for side in shares if side not in division.sides]:
        raise DataError(f"split can hold nothing out for {empty[-1]}. {advice()}")


def _advice(groups: list[Group], by_bytes: list[Group], split: Split, has_mixes: bool) -> str:
    """Why the groups are too few or too large, and what to do."""
    largest = max(groups, key=len)
    tied = f"{counted(len(largest), 'source')} ({some([sample.path for sample in largest], 3)})"
    if len(largest) > max(map(len, by_bytes)):
        keys = ", ".join(f"{key}: {json.dumps(value)}" for key, value in as_data(split, defaults=False).items())
        return (
            f"Twins chain {tied} into one group, as the frames of a video or a fixed camera do. Frames of one video "
            f"leak, so hold out whole videos if you can. To go by bytes alone, write split: {{{keys}, twins: false}}"
        )
    if has_mixes and len(largest) > 1:
        return f"Earlier outputs that mix their sources tie {tied} together. Split the original data set instead."
    sources = counted(sum(map(len, groups)), "source")
    if len(largest) > 1:
        return (
            f"The {sources} make only {counted(len(groups), 'group')}, one of {tied}. Add others, or group them less."
        )
    return f"It has {sources}, and a class with only one keeps it for training. Add more, or remove split."


def _notes(division: Division, split: Split, shares: dict[str, float], advice: Callable[[], str]) -> list[str]:
    notes, total = [], sum(map(len, division.groups))
    for side, share in sorted(shares.items(), reverse=True):
        size, wanted = division.size(side), division.wanted(share)
        if abs(size - wanted) > max(wanted / 3, 1):
            cause = advice() if size < wanted else "That keeps groups whole, and gives it every class that it can have."
            notes.append(f"The {side} split has {size / total:.0%} of the sources, and not {share:.0%}. {cause}")
    for side in ("train", *sorted(shares, reverse=True)):
        if lacking := division.lacking(side):
            cause = (
                "fewer groups than there are folds" if split.folds and side == "val" else "too few sources or groups"
            )
            notes.append(
                f"The {side} split lacks {counted(len(lacking), 'class', 'classes')} with {cause}: {some(lacking)}."
            )
    return notes
