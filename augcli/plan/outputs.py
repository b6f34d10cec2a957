"""The plan of a run: every output that OUT should hold, and all that it takes to make one."""

from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import Any

from msgspec import Raw, Struct

from augcli.data import Dataset
from augcli.execution.dispatch import Workers
from augcli.layouts import writer_for
from augcli.layouts.base import Writer
from augcli.pipeline.augmenter import ORIGINAL, Augmenter
from augcli.pipeline.normalizer import Normalizer
from augcli.pipeline.source import SourceBytes
from augcli.plan.balance import copy_counts
from augcli.plan.groups import Relatives
from augcli.plan.keys import output_keys
from augcli.plan.names import Job, name_jobs
from augcli.plan.prepare import in_parts, prepare_whole
from augcli.plan.statistics import make_normalizer, notes_on_fit, statistics_name
from augcli.spec import Spec
from augcli.store import Store, join
from augcli.text import from_json
from augcli.twins.cache import Cache, load_cache


class Recipe(Struct, frozen=True):
    """All that the jobs of one run share. It travels to the workers."""

    augmenter: Augmenter
    normalizer: Normalizer
    writer: Writer
    store: Store
    root: str
    keys: dict[tuple[bool, str], str]

    def key(self, job: Job, read: SourceBytes, is_copy: bool) -> str:
        """A hash of all that an output depends on."""
        quality = self.augmenter.spec.quality if job.format in ("jpg", "webp") or job.sample.pairs else 0
        text = f"{self.keys[is_copy, job.sample.split]} {quality} {read.sha256} {read.labels_sha256} {job.sample.path}"
        if piece := job.sample.piece:
            text += f" {piece.window} {piece.is_object}"
        return blake2b(text.encode(errors="surrogateescape"), digest_size=16).hexdigest()


class Plan(Struct, frozen=True):
    spec: Spec
    dataset: Dataset
    jobs: list[Job]
    """One for each sample, even one that gets no output."""
    recipe: Recipe
    notes: list[str]
    order: dict[str, int]
    """Each source's place in IN, which is its place in the index files. Those that the spec leaves out have one too."""
    twins: Cache | None = None
    """For the next run, if this one looked for twins."""

    def entries(self) -> Iterator[Any]:
        """What the index files say of each source that gets a listed output."""
        listed = (job for job in self.jobs if job.copies and not (job.is_blend and job.copies[0] != ORIGINAL))
        return decoded_entries(job.entry for job in listed)


def decoded_entries(entries: Iterable[Raw]) -> Iterator[Any]:
    """Each different one once."""
    return (from_json(text) for text in dict.fromkeys(map(bytes, entries)) if text != b"null")


def plan_outputs(given: Dataset, spec: Spec, out: tuple[Store, str], workers: Workers) -> Plan:
    store, root = out
    seeks_twins = spec.dedupe or (spec.split and spec.split.twins)
    relatives = Relatives(given, workers, load_cache(store, root, spec.prefix) if seeks_twins else None)
    dataset = in_parts(prepare_whole(given, spec, workers, relatives=relatives), spec, workers, needs_classes=False)
    order = {path: place for place, path in enumerate(dict.fromkeys(sample.path for sample in given.samples))}
    augmenter, writer = Augmenter(spec, dataset), writer_for(dataset, spec)
    jobs = name_jobs(dataset, spec, writer, copy_counts(dataset, spec))
    normalizer = make_normalizer(dataset, augmenter, workers, (store, join(root, statistics_name(spec.prefix))))
    notes = notes_on_fit(dataset, normalizer, spec.normalize)
    keys = output_keys(dataset, augmenter, normalizer, writer, workers)
    recipe = Recipe(augmenter, normalizer, writer, store, root, keys)
    return Plan(spec, dataset, jobs, recipe, notes, order, relatives.finder.cache if seeks_twins else None)
