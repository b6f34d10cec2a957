"""The spec's `split` and `augment_splits`: which sources are held out."""

import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from augcli.data import Dataset, Sample
from augcli.data.paths import name_of
from augcli.data.splits import held_kind, kind_of
from augcli.errors import DataError, nearest_name
from augcli.execution.dispatch import Workers
from augcli.pipeline.source import Sources, hash_sources
from augcli.plan.ancestry import ancestors
from augcli.plan.balance import rarest_class
from augcli.spec import Spec
from augcli.spec.model import Split
from augcli.transforms.draws import source_seed

Group = list[Sample]


def with_splits(dataset: Dataset, spec: Spec, workers: Workers) -> Dataset:
    if spec.split:
        dataset = _split(dataset, spec.split, spec.seed, workers)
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


def _split(dataset: Dataset, split: Split, seed: int, workers: Workers) -> Dataset:
    shares = {name: share for name, share in (("test", split.test), ("val", split.val)) if share}
    if taken := shares.keys() & {kind_of(sample.split) for sample in dataset.samples if sample.is_labelled}:
        raise DataError(f"The data set has a {min(taken)} split already. Remove {min(taken)} from split in the spec.")
    pool = [sample for sample in dataset.samples if kind_of(sample.split) == "train"]
    pool = pool or [sample for sample in dataset.samples if not held_kind(sample.split)]
    hashes = [image for image, _ in workers.results(hash_sources, Sources(dataset), pool)]
    sides = _sides(_strata(pool, _inseparable(pool, hashes, split.group, ancestors(dataset)), seed), shares)
    samples = [_moved(sample, sides.get(id(sample))) for sample in dataset.samples]
    empty = sorted(shares.keys() - sides.values())
    notes = [f"The {name} split is empty: there are too few sources, or groups, for its share." for name in empty]
    return replace(dataset, samples=samples).noting(*notes)


def _moved(sample: Sample, side: str | None) -> Sample:
    if side and side != kind_of(sample.split):
        sample = replace(sample, split=side, moved_from=sample.split)
    return replace(sample, held_out=bool(held_kind(sample.split)))


def _strata(pool: Sequence[Sample], groups: list[Group], seed: int) -> list[list[Group]]:
    """The groups of each class, in a seeded order. A group goes by its rarest class."""
    rarest, strata = rarest_class(pool), defaultdict(list)
    for group in sorted(groups, key=lambda group: min((source_seed(seed, "split/" + s.path), s.path) for s in group)):
        strata[rarest(group) or ""].append(group)
    return [strata[name] for name in sorted(strata)]


def _sides(strata: list[list[Group]], shares: dict[str, float]) -> dict[int, str]:
    """Each sample's split, by the sample's identity."""
    sides: dict[int, str] = {}
    owed = dict.fromkeys(shares, 0.0)
    for groups in strata:
        total = sum(map(len, groups))
        for name, share in shares.items():
            # What rounding leaves over is carried to the next class, so that many small classes still add up.
            owed[name] += share * total
            remaining: list[Group] = []
            for at, group in enumerate(groups):
                leaves_training = bool(remaining) or at < len(groups) - 1
                if len(group) < 2 * owed[name] + 1e-9 and leaves_training:
                    owed[name] -= len(group)
                    sides |= dict.fromkeys(map(id, group), name)
                else:
                    remaining.append(group)
            groups, owed[name] = remaining, max(min(owed[name], 1), -1)
        sides |= {id(sample): "train" for group in groups for sample in group}
    return sides


def _inseparable(
    samples: list[Sample], hashes: list[str], pattern: str | None, made_from: dict[str, list[str]]
) -> list[Group]:
    """Groups that must stay on one side: equal bytes, a shared match, or copies of one photo."""
    leaders = list(range(len(samples)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    first_with: dict[tuple[str, str], int] = {}
    for index, (sample, digest) in enumerate(zip(samples, hashes, strict=True)):
        match = re.search(pattern, sample.path) if pattern else None
        photo, is_copy, _ = name_of(sample.path).partition(".rf.")
        ties = {"bytes": digest, "group": match and match[1 if match.re.groups else 0], "photo": is_copy and photo}
        for kind, value in [*ties.items(), *(("source", path) for path in made_from.get(sample.path, ()))]:
            if value:
                leaders[leader(index)] = leader(first_with.setdefault((kind, value), index))
    if pattern and not any(kind == "group" for kind, _ in first_with):
        raise DataError(f"split.group matches no path, such as {samples[0].path}. Correct the regular expression.")
    groups = defaultdict(list)
    for index, sample in enumerate(samples):
        groups[leader(index)].append(sample)
    return list(groups.values())
