"""The other prefixes of an OUT, and which of their outputs can't stay beside this run's.

A prefix that is new to OUT must fit in with them. One that is there already may have to change along with the data
set, so with --overwrite it removes what no longer fits, and the others are run again after it.
"""

from collections import defaultdict
from functools import cached_property
from itertools import islice

from msgspec.structs import replace

from augcli.data.paths import folder_of
from augcli.errors import Refusal
from augcli.execution.dispatch import Workers
from augcli.output.changes import Changes, Edits
from augcli.output.hashing import hash_files
from augcli.output.leaks import Sides, source_hashes
from augcli.output.manifest import Manifest, Record, encode_record
from augcli.pipeline.augmenter import ORIGINAL
from augcli.plan.names import Job
from augcli.plan.outputs import Plan
from augcli.spec.canonical import as_data


def schema_of(plan: Plan) -> dict[str, str]:
    classes = str(as_data(plan.spec.classes or None, defaults=False))
    return plan.recipe.writer.schema() | {"the spec's classes": classes}


def mismatch(manifest: Manifest, plan: Plan) -> str:
    """Why the labels of a manifest's outputs would mean something else beside this plan's, if they would."""
    header, writer, schema = manifest.header, plan.recipe.writer, schema_of(plan)
    if not header or not header.layout:  # Version 1 does not say, but it had no `to` and no `classes`.
        return "wrote IN's own layout and classes" if len(manifest) and plan.spec.relabels else ""
    if header.layout != writer.name:
        return f"wrote {header.layout}, and this run writes {writer.name}"
    for key, value in header.schema.items():
        if schema.get(key) != value:
            return f"has '{value}' as {key}, and this run has '{schema.get(key, 'nothing')}'"
    return ""


class Neighbours:
    def __init__(self, plan: Plan, changes: Changes, sides: Sides, index_paths: set[str]) -> None:
        self._plan, self._changes, self._sides = plan, changes, sides
        own = changes.own.manifest
        self._is_new = own.header is None and not own.journals()
        self._evicted: list[tuple[Edits, Record]] = []
        self.sharers = [other for other in changes.others if other.manifest.index_files.keys() & index_paths]
        """Those whose outputs are in the same index files."""
        self.misfits: list[Edits] = []
        """Those that share files or folders with this run, and whose labels mean something else."""
        self._same_set: set[str] = set()
        for other in changes.others:
            self._examine(other)

    def _examine(self, other: Edits) -> None:
        hashes = source_hashes(other.manifest)
        own = source_hashes(self._changes.own.manifest)
        if any(self._sides.has(digest) or own.get(path) == digest for path, digest in hashes.items()):
            self._same_set.add(other.manifest.prefix)
        is_entwined = other in self.sharers or self._shares_folders(other)
        if is_entwined and hashes:
            self._refuse_other_data_set(other, hashes)
        difference = mismatch(other.manifest, self._plan) if is_entwined else ""
        if difference:
            self.misfits.append(other)
        jobs = defaultdict(list)
        for job in self._plan.jobs if other in self.sharers else ():
            jobs[job.sample.path].append(job)
        for record in other.manifest.records():
            leak = self._sides.leak(record.origin(), hashes, other.manifest.prefix in self._same_set)
            if leak:
                self._evict(other, record, f"has {leak}, which leaks it. Use the same seed and split as that run")
            elif difference:
                self._evict(other, record, f"{difference}. Give both the same data set, to and classes")
            elif ours := self._rival_for_labels(record):
                self._evict(
                    other, record, f"has {record.path}, whose label files {ours} needs. Give both the same format"
                )
            elif record.source in jobs and self._sides.hashes[record.source] == record.source_sha256:
                self._follow_source(other, record, jobs[record.source])

    @cached_property
    def _originals_by_label(self) -> dict[str, str]:
        labelled = (job for job in self._plan.jobs if job.place.label_files and ORIGINAL in job.copies[:1])
        return {label: paths[0] for paths in (job.paths(ORIGINAL) for job in labelled) for label in paths[1:]}

    def _rival_for_labels(self, record: Record) -> str | None:
        """An original of this run's that differs from another prefix's only in its extension."""
        images = map(self._originals_by_label.get, record.labels)
        return next((image for image in images if image not in (None, record.path)), None)

    def _shares_folders(self, other: Edits) -> bool:
        """Whether a loader that reads one's folders would meet the other's images, where labels give those meaning."""
        has_label_files = any(job.place.label_files for job in self._plan.jobs)
        if not has_label_files and not any(record.labels for record in islice(other.manifest.records(), 100)):
            return False
        ours = {job.place.folder + "/" for job in self._plan.jobs}
        theirs = {folder_of(path) + "/" for path in other.manifest}
        return any(one.startswith(tuple(theirs)) for one in ours) or any(one.startswith(tuple(ours)) for one in theirs)

    def _refuse_other_data_set(self, other: Edits, hashes: dict[str, str]) -> None:
        if other.manifest.prefix in self._same_set and not self._is_new:
            return
        for path, digest in hashes.items():
            is_left_out = path in self._plan.order and path not in self._sides.hashes
            if not (is_left_out or self._sides.has(digest)):
                raise Refusal(
                    f"This run would share files or folders of OUT with the prefix '{other.manifest.prefix}', whose "
                    f"source {path} is not in this data set, or has changed. Choose another OUT; or, if it is the "
                    f"same data set, first run '{other.manifest.prefix}' again with --overwrite."
                )

    def _follow_source(self, other: Edits, record: Record, jobs: list[Job]) -> None:
        """A label that is corrected in a shared index is corrected for every prefix."""
        if record.classes is not None and record.copy is not None:
            return
        if not (job := next((job for job in jobs if job.place.folder == folder_of(record.path)), None)):
            cause = f"has {record.source} in the folder '{folder_of(record.path)}', and this run would put it in"
            self._evict(other, record, f"{cause} '{jobs[0].place.folder}'. Give both the same split and classes")
        elif record.entry != job.entry and not job.sample.problem:
            classes = None if record.classes is None else job.sample.classes
            other.renewed[record.path] = encode_record(replace(record, entry=job.entry, classes=classes))

    def _evict(self, other: Edits, record: Record, cause: str) -> None:
        prefix = other.manifest.prefix
        if self._is_new or prefix not in self._same_set:
            raise Refusal(
                f"The prefix '{prefix}' {cause}, or choose another OUT. If the data set has changed since, first "
                f"run '{prefix}' again with --overwrite."
            )
        other.dropped.add(record.path)
        other.renewed.pop(record.path, None)
        self._evicted.append((other, record))
        self._changes.evicted[prefix] += 1

    def holders(self, path: str) -> list[Edits]:
        """The other prefixes that have an output at this path too, as they may a held-out image."""
        return [other for other in self._changes.others if path in other.manifest and path not in other.dropped]

    def records_at(self, path: str) -> list[Record]:
        return [record for other in self._changes.others if (record := other.manifest.get(path))]

    def evict_at(self, path: str) -> bool:
        """This run writes other bytes at the path. Returns whether any other prefix had it."""
        for other in self.holders(path):
            record = other.manifest.get(path)
            assert record
            self._evict(
                other,
                record,
                f"wrote {path} otherwise than this run would. Give both the same preprocess and eval_transforms",
            )
        return bool(self.records_at(path))

    def doom_evicted(self, workers: Workers) -> None:
        """But for files that this run keeps or has dealt with, and those that a third prefix keeps."""
        if not self._evicted:
            return
        changes, own = self._changes, self._changes.own
        ours = {job.paths(copy)[0] for job in changes.current + changes.todo for copy in job.copies}
        ours |= set(own.manifest) - own.dropped
        gone = [
            (other, record)
            for other, record in self._evicted
            if record.path not in ours and not self.holders(record.path)
        ]
        place, groups = (own.manifest.store, own.manifest.root), [list(record.files()) for _, record in gone]
        for (other, record), hashes in zip(gone, workers.results(hash_files, place, groups), strict=True):
            changes.release(record, hashes, other)
