"""Which photos the images of IN were made from, where IN holds the OUT of an earlier run."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from augcli.data import Dataset, Sample
from augcli.data.paths import folder_of
from augcli.errors import counted
from augcli.store import join
from augcli.text import from_json

MANIFEST_SUFFIX = ".manifest.jsonl"

_LEVELS_ABOVE = 3  # IN may be a part of an OUT, such as out/images/train.


class _Line(msgspec.Struct):
    """What every version of the manifest says of an output. Its header has none of it."""

    path: str = ""
    sha256: str = ""
    source: str = ""
    source_sha256: str = ""
    made_from: tuple[str, ...] = ()
    draws: list[dict[str, Any]] = []


def partners_in(draws: list[dict[str, Any]]) -> list[str]:
    """The sources that were mixed into an output."""
    return [source for step in draws for source in step.get("partners", {}).get("sources", ())]


class Ancestry:
    """An image's ancestors are the hashes of all that have a share in it, through any number of runs."""

    def __init__(self, dataset: Dataset) -> None:
        self._store = dataset.store
        self._by_location: dict[str, tuple[str, ...]] = {}
        self._by_digest: dict[str, tuple[str, ...]] = {}
        self.damaged: list[str] = []
        """Manifests that can't be read."""
        for location in sorted(_manifests(dataset)):
            try:
                self._read(location)
            except OSError, msgspec.DecodeError, UnicodeDecodeError:
                self.damaged.append(self._store.show(location))

    def _read(self, location: str) -> None:
        decode, made = msgspec.json.Decoder(_Line).decode, []
        of_source: dict[str, tuple[str, ...]] = {}
        for line in (from_json(text, decode) for text in self._store.lines(location) if text.strip()):
            if line.path:
                of_source.setdefault(line.source, (line.source_sha256, *line.made_from))
                made.append((line.path, line.sha256, [line.source, *partners_in(line.draws)]))
        for path, digest, sources in made:
            # A partner with no output of its own is known only by its path.
            ancestors = tuple(sorted({each for source in sources for each in of_source.get(source, (source,))}))
            self._by_location[join(folder_of(location), path)] = self._by_digest[digest] = ancestors

    def marks(self, sample: Sample, digest: str) -> list[str]:
        """What it shares with its ancestors and their other outputs, even if it was moved since."""
        return [*filter(None, [digest]), *sample.made_from, *self._by_digest.get(digest, ())]

    def traced(self, dataset: Dataset) -> Dataset:
        """The data set with the ancestors of each of its samples."""
        if not self._by_location:
            return dataset
        samples = [replace(each, made_from=self._by_location.get(each.location, ())) for each in dataset.samples]
        if not (outputs := {sample.path for sample in samples if sample.made_from}):
            return dataset
        return replace(dataset, samples=samples).noting(
            f"IN holds {counted(len(outputs), 'earlier output')} of augcli. "
            "Under split, those of one source stay on one side."
        )


def _manifests(dataset: Dataset) -> set[str]:
    locations = [*(join(dataset.root, path) for path in dataset.passed_over), *_around(dataset)]
    return {each for each in locations if each.endswith(MANIFEST_SUFFIX) and "/." not in each[len(folder_of(each)) :]}


def _around(dataset: Dataset) -> Iterator[str]:
    folder = dataset.root
    for _ in range(1 + _LEVELS_ABOVE if dataset.store.protocol == "file" else 1):
        with suppress(OSError):
            yield from (join(folder, name) for name in dataset.store.entries(folder) if name.endswith(MANIFEST_SUFFIX))
        if not (folder := folder_of(folder)):
            return
