"""Which sources take part, in which split, and with how many copies each."""

import fnmatch
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache

from augcli.datasets import Dataset, Sample
from augcli.datasets.paths import name_of
from augcli.datasets.splits import held_kind, kind_of
from augcli.errors import DataError, counted, nearest_name, some
from augcli.limits import MAX_COPIES
from augcli.spec import Spec
from augcli.spec.model import Split
from augcli.transforms.draws import source_seed
from augcli.workers.dispatch import Workers
from augcli.workers.inspection import hash_sources


def select(dataset: Dataset, spec: Spec, workers: Workers) -> None:
    """Apply `exclude`, `split` and `augment_splits` to the data set's samples."""
    fits = spec.normalize and spec.normalize.needs_statistics and not spec.normalize.statistics
    if dataset.is_partial and (spec.split or spec.balance or spec.mixes or fits):
        raise DataError(
            "split, balance, mixing and fitted statistics need the whole data set. Give a folder, not a list."
        )
    if spec.exclude:
        is_excluded = _matcher(spec.exclude)
        kept = [sample for sample in dataset.samples if not is_excluded(sample.path)]
        dataset.notes.append(f"{counted(len(dataset.samples) - len(kept), 'source')} left out by exclude.")
        dataset.samples = kept
        dataset.unreadable = {path: why for path, why in dataset.unreadable.items() if not is_excluded(path)}
        dataset.unlisted_names = {path for path in dataset.unlisted_names if not is_excluded(path)}
        if dataset.layout == "folders":
            remaining = dataset.class_counts()
            dataset.class_names = [name for name in dataset.class_names if name in remaining]
    if not dataset.samples and not dataset.is_partial:
        cause = "; ".join(f"{path or 'it'}: {why}" for path, why in list(dataset.unreadable.items())[:1])
        cause = cause or ("Check the path, and exclude" if spec.exclude else "Check the path")
        raise DataError(f"There are no images in {dataset.store.show(dataset.root)}. {cause}.")
    if spec.split:
        _split(dataset, spec.split, spec.seed, workers)
    if spec.augment_splits is not None:
        _choose_splits(dataset, spec.augment_splits)


def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """A pattern matches a path, a folder above it or, from any depth, the end of either."""
    trimmed = (pattern.replace("\\", "/").removeprefix("./").removeprefix("**/").strip("/") for pattern in patterns)
    globs = [glob for pattern in trimmed for glob in {pattern, pattern.replace("/**/", "/")}]
    match = re.compile("|".join(map(fnmatch.translate, globs)), re.IGNORECASE).match

    @cache
    def is_excluded(path: str) -> bool:
        parts = path.split("/")
        return any(match("/".join(parts[at:])) for at in range(len(parts))) or (
            len(parts) > 1 and is_excluded("/".join(parts[:-1]))
        )

    return is_excluded


def _choose_splits(dataset: Dataset, names: tuple[str, ...]) -> None:
    def spellings(split: str) -> set[str]:
        return {split.lower(), kind_of(split)} - {""}

    splits = {sample.split for sample in dataset.samples} - {""}
    for name in names:
        if (
            not dataset.is_partial
            and (splits or kind_of(name) != "train")
            and not any(spellings(name) & spellings(s) for s in splits)
        ):
            advice = nearest_name(name, splits) if splits else "It has no splits; remove augment_splits."
            raise DataError(f"augment_splits names '{name}', which is no split of this data set. {advice}")
    chosen = {split for split in splits if any(spellings(name) & spellings(split) for name in names)}
    for sample in dataset.samples:
        sample.held_out = bool(sample.split) and sample.split not in chosen


def _rarest_class(samples: list[Sample]) -> Callable[[list[Sample]], str | None]:
    counts = Counter(name for sample in samples for name in sample.classes)
    return lambda group: min((name for s in group for name in s.classes), key=lambda n: (counts[n], n), default=None)


def _split(dataset: Dataset, split: Split, seed: int, workers: Workers) -> None:
    shares = {name: share for name, share in (("test", split.test), ("val", split.val)) if share}
    if taken := shares.keys() & {kind_of(sample.split) for sample in dataset.samples}:
        raise DataError(f"The data set has a {min(taken)} split already. Remove {min(taken)} from split in the spec.")
    samples = [sample for sample in dataset.samples if kind_of(sample.split) == "train"]
    samples = samples or [sample for sample in dataset.samples if not held_kind(sample.split)]
    hashes = [image for image, _ in workers.results(hash_sources, dataset.store, samples)]
    rarest, strata = _rarest_class(samples), defaultdict(list)
    for group in _inseparable(samples, hashes, split.group):
        strata[rarest(group) or ""].append(group)
    owed = dict.fromkeys(shares, 0.0)
    for _, groups in sorted(strata.items()):
        groups.sort(key=lambda group: min((source_seed(seed, "split/" + s.path), s.path) for s in group))
        total = sum(map(len, groups))
        for name, share in shares.items():
            # What rounding leaves over is carried to the next class, so that many small classes still add up.
            owed[name] += share * total
            remaining: list[list[Sample]] = []
            for at, group in enumerate(groups):
                if len(group) < 2 * owed[name] + 1e-9 and (remaining or at < len(groups) - 1):
                    owed[name] -= len(group)
                    _move(dataset, group, name)
                else:
                    remaining.append(group)
            groups, owed[name] = remaining, max(min(owed[name], 1), -1)
        _move(dataset, [sample for group in groups for sample in group], "train")
    for sample in dataset.samples:
        sample.held_out = bool(held_kind(sample.split))
    for name in sorted(shares.keys() - {kind_of(sample.split) for sample in samples}):
        dataset.notes.append(f"The {name} split is empty: there are too few sources, or groups, for its share.")


def _move(dataset: Dataset, samples: list[Sample], split: str) -> None:
    for sample in samples:
        if kind_of(sample.split) != split:
            dataset.move(sample, split)


def _inseparable(samples: list[Sample], hashes: list[str], pattern: str | None) -> list[list[Sample]]:
    """Groups that must stay on one side: equal bytes, a shared match, or Roboflow's copies of one photo."""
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
        for kind, value in ties.items():
            if value:
                leaders[leader(index)] = leader(first_with.setdefault((kind, value), index))
    if pattern and not any(kind == "group" for kind, _ in first_with):
        raise DataError(f"split.group matches no path, such as {samples[0].path}. Correct the regular expression.")
    groups = defaultdict(list)
    for index, sample in enumerate(samples):
        groups[leader(index)].append(sample)
    return list(groups.values())


def copy_counts(dataset: Dataset, spec: Spec) -> list[int]:
    """For each sample, how many augmented copies it gets."""
    counts = [0 if sample.held_out else spec.copies for sample in dataset.samples]
    if not spec.balance:
        return counts
    training = [sample for sample in dataset.samples if not sample.held_out]
    rarest, classes = _rarest_class(training), defaultdict(list)
    for index, sample in enumerate(dataset.samples):
        if not sample.held_out and not sample.problem and sample.classes:
            classes[rarest([sample])].append(index)
    if not classes:
        raise DataError("balance needs classes, and this data set has none. Use class folders or csv.label_column.")
    names = sorted(map(str, classes))
    if len(names) == 1 and spec.balance is True:
        raise DataError(f"balance finds only the class '{names[0]}'. Give the folder that holds the class folders.")
    largest = max(map(len, classes.values())) * (spec.copies + spec.keep_originals)
    target = largest if spec.balance is True else spec.balance
    dataset.notes.append(f"Balanced to {counted(target, 'output')} a class: {some(names)}.")
    for name, members in classes.items():
        each, extra = divmod(max(target - spec.keep_originals * len(members), 0), len(members))
        if each >= MAX_COPIES:
            raise DataError(f"balance would need over {MAX_COPIES:,} copies of each image of '{name}'. Lower it.")
        members.sort(key=lambda index: source_seed(spec.seed, "balance/" + dataset.samples[index].path))
        for rank, index in enumerate(members):
            counts[index] = each + (rank < extra)
    return counts
