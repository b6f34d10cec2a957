"""The spec's `exclude`."""

from msgspec.structs import replace

from augcli.data import Dataset
from augcli.errors import counted
from augcli.layouts.patterns import matcher


def without_excluded(dataset: Dataset, patterns: tuple[str, ...]) -> Dataset:
    if not patterns:
        return dataset
    is_excluded = matcher(patterns)
    kept = [sample for sample in dataset.samples if not is_excluded(sample.path)]
    return replace(
        dataset.with_only(kept),
        unreadable={path: why for path, why in dataset.unreadable.items() if not is_excluded(path)},
        unlisted_names=frozenset(path for path in dataset.unlisted_names if not is_excluded(path)),
    ).noting(f"{counted(len(dataset.samples) - len(kept), 'source')} left out by exclude.")
