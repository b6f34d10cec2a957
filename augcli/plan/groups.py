"""Which sources must stay on one side of a split."""

import re
from collections.abc import Hashable, Sequence

from augcli.data import Dataset, Sample
from augcli.data.paths import name_of
from augcli.errors import DataError
from augcli.execution.dispatch import Workers
from augcli.layouts.table.reader import values_under
from augcli.plan.ancestry import Ancestry
from augcli.spec import Spec
from augcli.twins import Likeness, TwinFinder, grouped
from augcli.twins.cache import Cache

type Group = list[Sample]


class Relatives:
    """All that ties the sources of a data set together. It is worked out once, for whoever asks."""

    def __init__(self, dataset: Dataset, workers: Workers, earlier: Cache | None = None) -> None:
        self.finder, self.ancestry = TwinFinder(dataset, workers, earlier), Ancestry(dataset)

    def same_pictures(self, samples: Sequence[Sample], least: Likeness | None) -> list[list[Hashable]]:
        """For each sample, the marks that it shares with its twins and with the other outputs of its sources.

        With no `least` likeness, twins are files with the same bytes.
        """
        if self.ancestry.damaged:
            raise DataError(
                f"{self.ancestry.damaged[0]} is damaged, so augcli can't tell which images are copies of one photo. "
                "Restore it, or use the original data set instead."
            )
        words = self.finder.sets(samples, least) if least else [sample.path for sample in samples]
        rows = zip(samples, self.finder.digests(samples), words, strict=True)
        return [[("twins", word), *self.ancestry.marks(sample, digest)] for sample, digest, word in rows]

    def inseparable(self, dataset: Dataset, pool: Sequence[Sample], spec: Spec, twins: bool) -> list[Group]:
        marks = self.same_pictures(pool, Likeness.SCENE if twins else None)
        for own, names in zip(marks, named_groups(dataset, pool, spec), strict=True):
            own += (("group", name) for name in names)
        for own, sample in zip(marks, pool, strict=True):
            own += (("pair", pair.location) for pair in sample.pairs)
            photo, is_roboflow_copy, _ = name_of(sample.path).partition(".rf.")
            if is_roboflow_copy:
                own.append(("photo", photo))
        return grouped(pool, marks)


def named_groups(dataset: Dataset, samples: Sequence[Sample], spec: Spec) -> list[set[str]]:
    """The groups that `split.group` and `csv.group_column` give each sample."""
    names: list[set[str]] = [set() for _ in samples]
    if pattern := spec.split and spec.split.group:
        for own, sample in zip(names, samples, strict=True):
            if (match := re.search(pattern, sample.path)) and (name := match[1 if match.re.groups else 0]):
                own.add(name)
        if not any(names):
            raise DataError(f"split.group matches no path, such as {samples[0].path}. Correct the regular expression.")
    if column := spec.csv.group_column:
        values = values_under(dataset, samples, column, "csv.group_column")
        if not any(values):
            raise DataError(f"csv.group_column names '{column}', whose cells are empty. Name another column.")
        for own, cells in zip(names, values, strict=True):
            own.update(f"{column} {_plain(cell)}" for cell in cells)
    return names


def _plain(cell: str) -> str:
    """P01 and p01 are one patient, and so are 7 and the 7.0 that pandas writes."""
    return re.sub(r"(?<=\d)[.,]0+$", "", cell.casefold())
