"""The files that list or describe a whole OUT: the layout's own, the weights of blends, and fitted statistics.

The lists are built from the manifests' records, so they come out the same whichever prefix ran last.
"""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import chain

from augcli.layouts.base import Listed
from augcli.layouts.cells import path_cell, write_sheet
from augcli.output.changes import Changes, Edits
from augcli.output.hashing import EMPTY, hash_file, hash_files, is_void
from augcli.output.manifest import Record, decode_record
from augcli.plan.outputs import Plan, decoded_entries
from augcli.plan.statistics import statistics_name
from augcli.store import join
from augcli.text import NULL, from_json


def weights_name(prefix: str) -> str:
    return f"{prefix}.labels.csv"


def hashes_of(contents: dict[str, bytes]) -> dict[str, str]:
    return {path: sha256(content).hexdigest() for path, content in contents.items()}


class Indexes:
    """Making one only reads."""

    def __init__(self, plan: Plan, changes: Changes, sharers: list[Edits], kept: list[Record]) -> None:
        """`kept` has the prefix's own records that the plan does not vouch for."""
        self._plan, self._own, self._sharers = plan, changes.own, sharers
        self._store, self._root, prefix = plan.recipe.store, plan.recipe.root, plan.spec.prefix
        others = chain(kept, *(other.staying() for other in sharers))
        entries = chain(plan.entries(), decoded_entries(record.entry for record in others))
        self._layouts = plan.recipe.writer.index_paths(entries)
        has_blends = any(job.is_blend for job in plan.jobs[:1]) or any(_is_blend(record) for record in kept)
        self._weights = weights_name(prefix) if has_blends else None
        self._statistics = statistics_name(prefix) if plan.recipe.normalizer.statistics else None
        self.paths = [*self._layouts, *filter(None, (self._weights, self._statistics))]
        manifests = [self._own.manifest, *(other.manifest for other in sharers)]
        private = {name(other.manifest.prefix) for other in sharers for name in (weights_name, statistics_name)}
        self.earlier = {path for manifest in manifests for path in manifest.index_files} - private
        self._found = hash_files((self._store, self._root), [list({*self.paths, *self.earlier})])[0]
        self.adopted = {
            path for each in manifests if each.header for path in each.header.adopted if path in self._found
        }
        self.owned = {
            path: digest
            for path, digest in self._found.items()
            if path not in self.adopted
            if is_void(path, digest) or any(digest in each.index_files.get(path, ()) for each in manifests)
        }
        self.orphans = sorted(self.owned.keys() - self.paths)

    def in_the_way(self, is_complete: bool) -> list[str]:
        """A file that is not on record may stay only if it is what the run would write."""
        if not (strange := [path for path in self.paths if path in self._found and path not in self.owned]):
            return []
        now = hashes_of(self._contents())
        # While outputs are missing, only a file that would be the same without any is known to stay as it is.
        bare = now if is_complete else hashes_of(self._plan.recipe.writer.index_files(self._layouts, ()))
        same = {
            path
            for path in strange
            if self._found[path] == now[path] == bare.get(path) and (is_complete or self._found[path] != EMPTY)
        }
        dataset = self._plan.dataset
        self.adopted = (self.adopted & same) | {
            path for path in same if hash_file(dataset.store, join(dataset.root, path)) == self._found[path]
        }
        self.owned |= {path: self._found[path] for path in same - self.adopted}
        return [path for path in strange if path not in same]

    def forget(self, paths: Iterable[str]) -> None:
        """They have been set aside."""
        for path in paths:
            self._found.pop(path, None)

    def withdraw(self) -> None:
        """Before outputs are removed or replaced, so that no index lists what is not there."""
        for path in [path for path in self.owned if path != self._statistics]:
            self._store.delete(join(self._root, path))
            del self.owned[path], self._found[path]

    def withdraw_from(self, other: Edits) -> set[str]:
        """Remove the lists of a prefix that loses outputs, if this run can't write them anew. Returns their paths."""
        if not other.dropped or other in self._sharers:
            return set()
        recorded, prefix = other.manifest.index_files, other.manifest.prefix
        adopted = other.manifest.header.adopted if other.manifest.header else ()
        lists = recorded.keys() - {weights_name(prefix), statistics_name(prefix), *adopted}
        unedited = {path for path in lists if hash_file(self._store, join(self._root, path)) in recorded[path]}
        for path in unedited:
            self._store.delete(join(self._root, path))
        return unedited

    def write(self) -> dict[str, str]:
        """Bring the files up to date, and return their hashes."""
        contents = self._contents()
        hashes = hashes_of(contents)
        changed = [path for path in contents if self._found.get(path) != hashes[path]]
        if changed:
            self._own.manifest.promise_index_files(hashes)
        for path in changed:
            if path in self.owned:
                self._store.replace(join(self._root, path), [contents[path]])
            else:
                self._store.create(join(self._root, path), contents[path])
        return hashes

    def _contents(self) -> dict[str, bytes]:
        contents = self._plan.recipe.writer.index_files(self._layouts, self._listed()) if self._layouts else {}
        if self._weights:
            contents[self._weights] = weights_file(self._plan, self._own)
        if self._statistics and self._plan.recipe.normalizer.statistics:
            contents[self._statistics] = self._plan.recipe.normalizer.statistics.to_bytes()
        return contents

    def _listed(self) -> Iterator[Listed]:
        prefixes = sorted([self._own, *self._sharers], key=lambda edits: edits.manifest.prefix)
        for record in _in_order(self._plan, prefixes, self._own):
            if record.entry != NULL:
                entry, data = from_json(bytes(record.entry)), from_json(bytes(record.data))
                labels = [path for path in record.labels if path not in record.pairs]
                yield Listed(record.path, record.source, record.split, record.size, labels, entry, data, record.pairs)


def _is_blend(record: Record) -> bool:
    return record.classes is not None and record.copy is not None


def _in_order(plan: Plan, prefixes: list[Edits], own: Edits | None) -> Iterator[Record]:
    """Outputs that are on disk, in the order of their sources, then by prefix and copy."""
    store, root, last = plan.recipe.store, plan.recipe.root, len(plan.order)
    places: dict[str, tuple[int, str, int, int]] = {}
    for rank, edits in enumerate(prefixes):
        for record in edits.staying():
            if edits is own or (record.path not in places and store.is_file(join(root, record.path))):
                source = plan.order.get(record.source, last), record.source
                places[record.path] = *source, -1 if record.copy is None else rank, rank
    for path in sorted(places, key=lambda path: (places[path][:3], len(path), path)):
        edits = prefixes[places[path][3]]
        found = decode_record(edits.renewed[path]) if path in edits.renewed else edits.manifest.get(path)
        assert found
        yield found


def weights_file(plan: Plan, edits: Edits) -> bytes:
    """Each class's weight in every output of one prefix."""
    own = edits if edits.manifest.prefix == plan.spec.prefix else None
    rows = []
    for record in _in_order(plan, [edits], own):
        weights = from_json(bytes(record.data)) if _is_blend(record) else None
        rows.append((record.path, weights or dict.fromkeys(record.classes or (), 1), record.split, record.source))
    known = plan.dataset.classes.names
    names = known + sorted({name for _, weights, _, _ in rows for name in weights} - set(known))
    header = ["image", *(f"weight_{name}" for name in names), "split", "source"]
    cells = (
        [path_cell(path), *(f"{weights.get(name, 0):g}" for name in names), path_cell(split), path_cell(source)]
        for path, weights, split, source in rows
    )
    return write_sheet(weights_name(edits.manifest.prefix), chain([header], cells))
