"""The spec's `exclude`."""

import fnmatch
import re
from collections.abc import Callable
from functools import cache

from msgspec.structs import replace

from augcli.data import Classes, Dataset
from augcli.errors import counted


def without_excluded(dataset: Dataset, patterns: tuple[str, ...]) -> Dataset:
    if not patterns:
        return dataset
    is_excluded = _matcher(patterns)
    kept = [sample for sample in dataset.samples if not is_excluded(sample.path)]
    classes = dataset.classes
    if dataset.layout == "folders":  # A class there is nothing but a folder with images.
        classes = Classes.named(sorted({name for sample in kept for name in sample.classes}))
    return replace(
        dataset,
        samples=kept,
        classes=classes,
        unreadable={path: why for path, why in dataset.unreadable.items() if not is_excluded(path)},
        unlisted_names=frozenset(path for path in dataset.unlisted_names if not is_excluded(path)),
    ).noting(f"{counted(len(dataset.samples) - len(kept), 'source')} left out by exclude.")


def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """A pattern matches a path, a folder above it or, from any depth, the end of either."""
    trimmed = (pattern.replace("\\", "/").removeprefix("./").removeprefix("**/").strip("/") for pattern in patterns)
    globs = [glob for pattern in trimmed for glob in {pattern, pattern.replace("/**/", "/")}]
    match = re.compile("|".join(map(fnmatch.translate, globs)), re.IGNORECASE).match

    @cache
    def is_excluded(path: str) -> bool:
        parts = path.split("/")
        if any(match("/".join(parts[at:])) for at in range(len(parts))):
            return True
        return len(parts) > 1 and is_excluded("/".join(parts[:-1]))

    return is_excluded
