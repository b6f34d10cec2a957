"""Finds what earlier runs left in OUT that would put one picture in two splits."""

from collections import defaultdict
from functools import cached_property

from msgspec.structs import replace

from augcli.data.splits import plain_split
from augcli.execution.dispatch import Workers
from augcli.output.manifest import Manifest, Origin
from augcli.pipeline.source import hash_sources
from augcli.plan.outputs import Plan


class Sides:
    """The split that the plan gives each picture, known by its path or by its bytes."""

    def __init__(self, plan: Plan, workers: Workers) -> None:
        self._plan, self._workers = plan, workers
        self._by_path = {sample.path: plain_split(sample.split) for sample in plan.dataset.samples}

    @cached_property
    def hashes(self) -> dict[str, str]:
        """Of each source's image, even if its labels are malformed."""
        sources = {sample.path: sample for sample in self._plan.dataset.samples}.values()
        samples = [replace(each, problem="", objects=(), layers=(), pairs=(), carried=None) for each in sources]
        found = self._workers.results(hash_sources, self._plan.recipe.augmenter.sources, samples)
        return {sample.path: image for sample, (image, _) in zip(samples, found, strict=True)}

    @cached_property
    def _by_hash(self) -> dict[str, set[str]]:
        sides = defaultdict(set)
        for path, digest in self.hashes.items():
            if digest:
                sides[digest].add(self._by_path[path])
        return dict(sides)

    def has(self, digest: str) -> bool:
        return digest in self._by_hash

    def leak(self, origin: Origin, hashes: dict[str, str], is_same_set: bool) -> str:
        """In words, how an earlier output shows a picture that is now in another split; empty if it does not.

        `hashes` has those of its partners. Another data set may use the same paths for other pictures.
        """
        side = plain_split(origin.split)
        shown = [(origin.source, origin.source_sha256), *((path, hashes.get(path, "")) for path in origin.partners)]
        for path, digest in shown:
            is_in_place = path in self._by_path and self.hashes[path] == digest
            if digest in self._by_hash and not is_in_place:
                sides = self._by_hash[digest]
            elif is_in_place or (is_same_set and path in self._by_path):
                sides = {self._by_path[path]}
            else:
                continue
            if side not in sides:
                return f"{path} in {side}, and this run would put it in {min(sides)}"
        return ""


def source_hashes(manifest: Manifest) -> dict[str, str]:
    return {record.source: record.source_sha256 for record in manifest.records()}
