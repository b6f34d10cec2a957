"""Compares a plan with its own prefix's outputs in OUT, by hashes."""

from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from augcli.data.paths import folder_of, name_of
from augcli.execution.dispatch import Workers
from augcli.execution.executor import Lost
from augcli.output.changes import Changes
from augcli.output.hashing import FilesToHash, HashedFiles, hash_files, hash_outputs, is_void
from augcli.output.making import described, rehearse_outputs
from augcli.output.manifest import Record, decode_record, encode_record
from augcli.output.neighbours import Neighbours
from augcli.pipeline.augmenter import ORIGINAL
from augcli.plan.names import Job
from augcli.plan.outputs import Plan
from augcli.store import join


class Comparison:
    def __init__(self, plan: Plan, changes: Changes, neighbours: Neighbours, workers: Workers) -> None:
        self._plan, self._changes, self._neighbours, self._workers = plan, changes, neighbours, workers
        self._recipe, self._manifest = plan.recipe, changes.own.manifest
        self._unclaimed = set(self._manifest)
        self._occupied: list[tuple[Job, dict[str, str], Record | None]] = []
        """Outputs to write where other files are, with the hashes of those and the output's earlier record."""
        self._names_in = lru_cache(256)(lambda folder: plan.recipe.store.entries(join(plan.recipe.root, folder)))
        self.kept: list[str] = []
        """Outputs that stay although the plan did not vouch for them, since their source can't be read."""

    def run(self) -> None:
        failures, total = self._changes.failures, len(self._plan.jobs)
        together = self._plan.dataset.pieces_by("job.sample.path")
        for request, found in self._workers.map(hash_outputs, self._recipe, self._requests(), total, together):
            if isinstance(found, Lost) or found.failure:
                failures[request.job.sample.path] = found.reason if isinstance(found, Lost) else found.failure
            else:
                self._compare(request.job, found)
        self._find_unreadable()
        self._settle_unclaimed()
        self._settle_occupied()

    def _requests(self) -> Iterator[FilesToHash]:
        is_fresh = not self._names_in("") and not len(self._manifest)
        for job in self._plan.jobs:
            if not job.copies:
                continue
            if job.sample.problem:
                self._changes.failures[job.sample.path] = job.sample.problem
            elif not is_fresh and (request := self._request(job)):
                yield request
            else:
                self._changes.todo.append(job)

    def _request(self, job: Job) -> FilesToHash | None:
        request = FilesToHash(job, [])
        for copy in job.copies:
            paths = job.paths(copy)
            if paths[0] not in self._manifest:
                request.paths += [path for path in paths if name_of(path) in self._names_in(folder_of(path))]
                continue
            if not request.recorded_key or copy <= 0 or len(paths) > 1 or self._may_have_had_labels:
                record = self._manifest.get(paths[0])
                assert record
                request.recorded_source, request.recorded_key = record.source_sha256, record.key
                paths += record.labels.keys() - paths
            request.paths += paths
        return request if request.paths else None

    @property
    def _may_have_had_labels(self) -> bool:
        header = self._manifest.header
        return not header or header.layout != "folders"

    def _compare(self, job: Job, found: HashedFiles) -> None:
        current, todo = [], []
        for copy in job.copies:
            paths = job.paths(copy)
            record = self._claim(job, paths[0])
            is_same = bool(record and record.key == found.keys[copy != ORIGINAL] and paths == list(record.files()))
            if record and is_same and all(found.hashes.get(path) == own for path, own in record.files().items()):
                self._describe_anew(record, job)
                current.append(copy)
                continue
            ours = self._release(record, found.hashes) if record else []
            if record and ours and not is_same:
                self._changes.stale[_reason(record, found)] += 1
            if others := self._others_at(paths, ours, found.hashes):
                self._occupied.append((replace(job, copies=[copy]), others, record))
            else:
                todo.append(copy)
        for copies, jobs in ((current, self._changes.current), (todo, self._changes.todo)):
            if copies:
                jobs.append(job.only(copies))

    def _claim(self, job: Job, path: str) -> Record | None:
        record = self._manifest.get(path)
        if record and self._plan.dataset.is_partial and record.source != job.sample.path:
            return None  # It is the output of a source that this list does not name.
        self._unclaimed.discard(path)
        return record

    def _describe_anew(self, record: Record, job: Job) -> None:
        """A cell of a CSV, say, may change without making any output stale."""
        before = record.entry, record.classes, record.made_from, record.inherited
        described(record, job)
        if before != (record.entry, record.classes, record.made_from, False):
            self._changes.own.renewed[record.path] = encode_record(replace(record, inherited=False))

    def _others_at(self, paths: list[str], ours: list[str], hashes: dict[str, str]) -> dict[str, str]:
        """The files at these paths that are not going. Empty images go."""
        present = [path for path in paths if path in hashes and path not in ours]
        if void := [path for path in present if is_void(path, hashes[path])]:
            self._changes.doomed.append(void)
        return {path: hashes[path] for path in present if path not in void}

    def _release(self, record: Record, hashes: dict[str, str]) -> list[str]:
        """Drop a record, and doom those of its files that are augcli's alone. Returns those."""
        self._changes.own.dropped.add(record.path)
        if self._neighbours.holders(record.path):
            return []
        return self._changes.release(record, hashes, self._changes.own)

    def _find_unreadable(self) -> None:
        """A source whose outputs all move to other paths has not been looked at yet."""
        records = (self._manifest.get(path) for path in self._unclaimed)
        recorded = {record.source: record.source_sha256 for record in records if record}
        failures, todo = self._changes.failures, self._changes.todo
        jobs = {job.sample.path: job for job in todo if job.sample.path in recorded}
        requests = [FilesToHash(job, [], recorded[path]) for path, job in jobs.items()]
        for request, found in zip(requests, self._workers.results(hash_outputs, self._recipe, requests), strict=True):
            if found.failure:
                failures[request.job.sample.path] = found.failure
        self._changes.todo = [job for job in todo if job.sample.path not in failures] if requests else todo

    def _settle_unclaimed(self) -> None:
        """Outputs that the plan does not have are orphans, unless their source is unreadable or just not listed."""
        dataset, changes = self._plan.dataset, self._changes
        listed = {sample.path for sample in dataset.samples} if dataset.is_partial else None

        def is_kept(source: str) -> bool:
            if (listed is not None and source not in listed) or source in changes.failures:
                return True
            while source:
                if (source := folder_of(source)) in dataset.unreadable:
                    return True
            return False

        records = (self._manifest.get(path) for path in sorted(self._unclaimed))
        # What a finished run recorded needs no second look if it is only being kept.
        is_trusted = listed is not None and not self._manifest.journals()
        groups = [list(record.files()) for record in records if record and not (is_trusted and is_kept(record.source))]
        place = self._recipe.store, self._recipe.root
        for paths, hashes in zip(groups, self._workers.results(hash_files, place, groups), strict=True):
            record = self._manifest.get(paths[0])
            assert record
            if not is_kept(record.source):
                changes.stale["orphan"] += bool(self._release(record, hashes))
            elif record.path not in hashes or is_void(record.path, hashes[record.path]):
                self._release(record, hashes)
        self.kept = sorted(self._unclaimed - changes.own.dropped)

    def _settle_occupied(self) -> None:
        """A file that is in the way may stay only if it has the very bytes that the run would give it."""
        doomed = {path for paths in self._changes.doomed for path in paths} if self._occupied else set()
        occupied = []
        for job, hashes, record in self._occupied:
            if staying := {path: digest for path, digest in hashes.items() if path not in doomed}:
                occupied.append((job, staying, record))
            else:
                self._changes.todo.append(job)
        found = {id(job): (hashes, record) for job, hashes, record in occupied}
        jobs, together = (each[0] for each in occupied), self._plan.dataset.pieces_by("sample.path")
        for job, outcome in self._workers.map_in_order(rehearse_outputs, self._recipe, jobs, len(occupied), together):
            if isinstance(outcome, Lost) or outcome.failure:
                reason = outcome.reason if isinstance(outcome, Lost) else outcome.failure
                self._changes.failures[job.sample.path] = reason
            else:
                self._take_over(job, decode_record(outcome.lines[0][1]), *found[id(job)])

    def _take_over(self, job: Job, record: Record, hashes: dict[str, str], earlier: Record | None) -> None:
        wanted = record.files()
        records = [*filter(None, [earlier]), *self._neighbours.records_at(record.path)]
        written = {path for each in records for path, own in each.files().items() if hashes.get(path) == own}
        theirs = {path for each in records for path in each.adopted}
        differing = [path for path, digest in hashes.items() if wanted[path] != digest]
        outdated = [path for path in differing if path in written - theirs]
        if outdated or any(each.data != record.data for each in records):
            is_evicting = self._neighbours.evict_at(record.path)
            if not is_evicting and earlier and earlier.key != record.key:
                self._changes.stale["spec"] += 1
        if outdated:
            self._changes.doomed.append(outdated)
        self._changes.in_the_way += [path for path in differing if path not in outdated]
        if record.copy is None:  # Only augcli makes copies, but an original may be the user's own.
            theirs |= hashes.keys() - written
        record.adopted = tuple(path for path in wanted if path in theirs and hashes.get(path) == wanted[path])
        self._changes.own.left.pop(record.path, None)
        if hashes == wanted:
            self._changes.own.renewed[record.path] = encode_record(record)
            self._changes.current.append(job)
        else:
            self._changes.todo.append(replace(job, adopted=record.adopted))


def _reason(record: Record, found: HashedFiles) -> str:
    if record.source_sha256 != found.source_sha256:
        return "source"
    return "release" if record.inherited else "spec"
