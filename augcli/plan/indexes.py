"""The files that list or describe a whole OUT: CSVs, COCO files, image sets, weights and statistics."""

from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256

import msgspec

from augcli.datasets import Dataset
from augcli.datasets.model import Entry
from augcli.datasets.paths import folder_of
from augcli.datasets.sheet import path_cell, write_sheet
from augcli.errors import Refusal
from augcli.plan.names import blends_classes
from augcli.plan.survey import clash
from augcli.store import join
from augcli.store.manifest import Manifest
from augcli.workers.dispatch import Workers
from augcli.workers.inspection import EMPTY, hash_files, hash_sources
from augcli.workers.jobs import Recipe


def statistics_name(prefix: str) -> str:
    return f"{prefix}.statistics.npz"


class Indexes:
    def __init__(self, dataset: Dataset, recipe: Recipe, manifest: Manifest, others: list[Manifest]) -> None:
        self._dataset, self._recipe, self._manifest = dataset, recipe, manifest
        spec = recipe.augmenter.spec
        self._weights = f"{spec.prefix}.labels.csv" if blends_classes(dataset, spec) else None
        self._statistics = statistics_name(spec.prefix) if recipe.normalizer.statistics else None
        self._layouts = dataset.index_paths()
        self._paths = [*self._layouts, *filter(None, (self._weights, self._statistics))]
        # Runs with other prefixes on the same data set share its index, which lists the outputs of all.
        self._sharers = [other for other in others if other.index_files.keys() & set(self._paths)]
        earlier = [path for path in manifest.index_files if not any(path in other.index_files for other in others)]
        self._found = hash_files((recipe.store, recipe.root), [list({*self._paths, *earlier})])[0]
        known = [manifest, *self._sharers]
        self.owned = {
            path: digest
            for path, digest in self._found.items()
            if digest == EMPTY or any(digest in each.index_files.get(path, ()) for each in known)
        }
        self.orphans = sorted(self.owned.keys() - self._paths)

    def refuse_other_data_sets(self, workers: Workers) -> None:
        if not self._sharers:
            return
        samples = self._dataset.samples
        hashes = workers.results(hash_sources, self._dataset.store, samples)
        known = {(sample.path, image) for sample, (image, _) in zip(samples, hashes, strict=True)}
        known |= {(record.source, record.source_sha256) for record in self._manifest.records()}
        for other in self._sharers:
            if stranger := next((r for r in other.records() if (r.source, r.source_sha256) not in known), None):
                raise Refusal(
                    f"{self._paths[0]} in OUT lists the outputs of the prefix '{other.prefix}', whose source "
                    f"{stranger.source} is not in this data set, or has changed. Choose another OUT."
                )

    def refuse_strangers(self, is_complete: bool) -> None:
        """An index that is not on record may stay only if it is what the run would write."""
        if strange := [path for path in self._paths if path in self._found and path not in self.owned]:
            hashes = _hashes(self._contents()) if is_complete else {}
            if differing := [path for path in strange if hashes.get(path) != self._found[path]]:
                raise clash([self._recipe.store.show(join(self._recipe.root, path)) for path in differing])

    def withdraw(self) -> None:
        """Before outputs are removed or replaced, so that no index lists what is not there."""
        for path in [path for path in self.owned if path != self._statistics]:
            self._recipe.store.delete(join(self._recipe.root, path))
            del self.owned[path], self._found[path]

    def write(self) -> dict[str, str]:
        """Bring the files up to date, and return their hashes."""
        contents = self._contents()
        hashes = _hashes(contents)
        if changed := [path for path in contents if self._found.get(path) != hashes[path]]:
            self._manifest.promise_index_files(hashes)
        store = self._recipe.store
        for path in changed:
            location = join(self._recipe.root, path)
            if path in self._found:
                store.replace(location, [contents[path]])
            else:
                store.create(location, contents[path])
        return hashes

    def _contents(self) -> dict[str, bytes]:
        contents = self._dataset.index_files(self._entries(self._sharers)) if self._layouts else {}
        if self._weights:
            contents[self._weights] = write_sheet(self._weights, self._weight_rows())
        if self._statistics and self._recipe.normalizer.statistics:
            contents[self._statistics] = self._recipe.normalizer.statistics.to_bytes()
        return contents

    def _entries(self, sharers: list[Manifest]) -> Iterator[Entry]:
        """Outputs in the order of their sources, then by prefix and copy."""
        samples = defaultdict(list)
        for number, sample in enumerate(self._dataset.samples):
            samples[sample.path].append(number)
        current = {record.source: record.source_sha256 for record in self._manifest.records()} if sharers else {}
        manifests = sorted([self._manifest, *sharers], key=lambda manifest: manifest.prefix)
        order: dict[str, tuple[int, int, int]] = {}
        for rank, manifest in enumerate(manifests):
            for record in manifest.records():
                is_whole = manifest is self._manifest or (
                    current.get(record.source) == record.source_sha256
                    and self._recipe.store.is_file(join(self._recipe.root, record.path))
                )
                if is_whole and (numbers := samples.get(record.source)):
                    folder = folder_of(record.path)
                    number = next((n for n in numbers if self._dataset.samples[n].folder == folder), numbers[0])
                    order.setdefault(record.path, (number, -1 if record.copy is None else rank, rank))
        for path, (number, _, rank) in sorted(order.items(), key=lambda item: (item[1], len(item[0]), item[0])):
            if found := manifests[rank].get(path):
                yield self._dataset.samples[number], found

    def _weight_rows(self) -> Iterator[list[object]]:
        names = self._dataset.class_names
        yield ["image", *(f"weight_{name}" for name in names), "split", "source"]
        for sample, record in self._entries([]):
            weights = msgspec.json.decode(record.data) or dict.fromkeys(sample.classes, 1)
            cells = [f"{weights.get(name, 0):g}" for name in names]
            yield [path_cell(record.path), *cells, path_cell(sample.split), path_cell(sample.path)]


def _hashes(contents: dict[str, bytes]) -> dict[str, str]:
    return {path: sha256(content).hexdigest() for path, content in contents.items()}
