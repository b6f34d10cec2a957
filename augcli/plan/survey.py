"""Compares the plan with what is in OUT, by hashes. It changes nothing on disk."""

from collections.abc import Iterator
from functools import lru_cache

from augcli.datasets import Dataset
from augcli.datasets.paths import folder_of
from augcli.errors import Refusal, counted, some
from augcli.store import join
from augcli.store.manifest import Manifest, Record, decode_record
from augcli.workers.augmenter import ORIGINAL
from augcli.workers.dispatch import Workers
from augcli.workers.executor import Lost
from augcli.workers.inspection import EMPTY, Finding, Inquiry, hash_files, inspect
from augcli.workers.jobs import Job, Recipe, rehearse_outputs


def clash(shown: list[str]) -> Refusal:
    return Refusal(
        f"augcli did not write {some(shown, 3)}, or it was edited since, and this run would replace it. "
        "Move or delete it, or choose another prefix or OUT."
    )


class Survey:
    """After it, the manifest holds in memory only the outputs that stay."""

    def __init__(
        self, dataset: Dataset, recipe: Recipe, manifest: Manifest, others: list[Manifest], workers: Workers
    ) -> None:
        self._dataset, self._recipe, self._workers = dataset, recipe, workers
        self._manifest, self._others = manifest, others
        self.todo: list[Job] = []
        self.current: list[Job] = []
        self.failures: dict[str, str] = dict(dataset.unreadable)
        self.doomed: list[list[str]] = []
        """Files of augcli's own that must go first, each output's image before its labels."""
        self.stale_by_spec = self.stale_by_source = self.orphans = 0
        self._unclaimed = set(manifest)
        self._suspects: list[tuple[Job, dict[str, str]]] = []
        self._names_in = lru_cache(256)(lambda folder: recipe.store.entries(join(recipe.root, folder)))

    def take(self, jobs: list[Job]) -> "Survey":
        for inquiry, finding in self._workers.map(inspect, self._recipe, self._inquiries(jobs), len(jobs)):
            if isinstance(finding, Lost) or finding.failure:
                self.failures[inquiry.job.sample.path] = (
                    finding.reason if isinstance(finding, Lost) else finding.failure
                )
            else:
                self._judge(inquiry.job, finding)
        self._settle_unclaimed()
        self._settle_suspects()
        return self

    def _inquiries(self, jobs: list[Job]) -> Iterator[Inquiry]:
        is_fresh = not self._names_in("") and not len(self._manifest)
        for job in jobs:
            if job.sample.problem:
                self.failures[job.sample.path] = job.sample.problem
            elif not is_fresh and (inquiry := self._inquiry(job)):
                yield inquiry
            else:
                self.todo.append(job)

    def _inquiry(self, job: Job) -> Inquiry | None:
        inquiry = Inquiry(job, [], "", "")
        for copy in job.copies:
            paths = job.paths(copy)
            if paths[0] not in self._manifest:
                inquiry.paths += [path for path in paths if path.rpartition("/")[2] in self._names_in(folder_of(path))]
                continue
            if not inquiry.known_key or job.sample.annotation or copy <= 0:
                record = self._manifest.get(paths[0])
                assert record
                inquiry.known_source, inquiry.known_key = record.source_sha256, record.key
                paths += record.labels.keys() - paths
            inquiry.paths += paths
        return inquiry if inquiry.paths else None

    def _judge(self, job: Job, finding: Finding) -> None:
        hashes, current, todo = finding.hashes, [], []
        for copy in job.copies:
            paths = job.paths(copy)
            record = self._manifest.get(paths[0])
            if record and self._dataset.is_partial and record.source != job.sample.path:
                record = None  # It is the output of a source that this list does not name.
            else:
                self._unclaimed.discard(paths[0])
            recorded = record.files() if record else {}
            is_same = record and record.key == finding.keys[copy != ORIGINAL] and paths == list(recorded)
            if is_same and all(hashes.get(path) == digest for path, digest in recorded.items()):
                current.append(copy)
                continue
            ours = self._release(record, hashes) if record else []
            if record and ours and not is_same:
                changed_source = record.source_sha256 != finding.source_sha256
                self.stale_by_source += changed_source
                self.stale_by_spec += not changed_source
            if empty := [path for path in paths if hashes.get(path) == EMPTY and path not in ours]:
                self.doomed.append(empty)
            if strange := {path: hashes[path] for path in paths if path in hashes and path not in ours + empty}:
                self._suspects.append((job.only([copy]), strange))
            else:
                todo.append(copy)
        for copies, jobs in ((current, self.current), (todo, self.todo)):
            if copies:
                jobs.append(job if len(copies) == len(job.copies) else job.only(copies))

    def _release(self, record: Record, hashes: dict[str, str]) -> list[str]:
        """Drop a record, and doom those of its files that are still as augcli wrote them. Returns those."""
        self._manifest.remove(record)
        is_shared = any(record.path in other for other in self._others)
        if is_shared or hashes.get(record.path) not in (None, EMPTY, record.sha256):
            return []  # An image that stays keeps its labels.
        ours = [path for path, digest in record.files().items() if hashes.get(path) == digest]
        if empty_image := [record.path] * (hashes.get(record.path) == EMPTY):
            self.doomed.append(empty_image)
        self.doomed += [ours] if ours else []
        return ours

    def _settle_unclaimed(self) -> None:
        """Outputs that the plan does not have: orphans, unless their source is unreadable or just not listed."""
        listed = {sample.path for sample in self._dataset.samples} if self._dataset.is_partial else None

        def is_kept(source: str) -> bool:
            if listed is not None and source not in listed:
                return True
            return source in self.failures or (bool(source) and is_kept_folder(folder_of(source)))

        def is_kept_folder(folder: str) -> bool:
            return folder in self._dataset.unreadable or (bool(folder) and is_kept_folder(folder_of(folder)))

        # What a finished run recorded needs no second look if it is only being kept.
        is_trusted = listed is not None and not self._manifest.journals()
        records = (self._manifest.get(path) for path in sorted(self._unclaimed))
        groups = [list(record.files()) for record in records if record and not (is_trusted and is_kept(record.source))]
        place = self._recipe.store, self._recipe.root
        for paths, hashes in zip(groups, self._workers.results(hash_files, place, groups), strict=True):
            record = self._manifest.get(paths[0])
            assert record
            if not is_kept(record.source):
                self.orphans += bool(self._release(record, hashes))
            elif hashes.get(record.path) in (None, EMPTY):
                self._release(record, hashes)

    def _settle_suspects(self) -> None:
        """A file that is not on record may stay only if it has the very bytes that the run would give it."""
        doomed = {path for paths in self.doomed for path in paths} if self._suspects else set()
        strange = {}
        for job, hashes in self._suspects:
            if left := {path: digest for path, digest in hashes.items() if path not in doomed}:
                strange[id(job)] = left
            else:
                self.todo.append(job)
        jobs = [job for job, _ in self._suspects if id(job) in strange]
        for job, outcome in self._workers.map_in_order(rehearse_outputs, self._recipe, jobs, len(jobs)):
            if isinstance(outcome, Lost) or outcome.failure:
                self.failures[job.sample.path] = outcome.reason if isinstance(outcome, Lost) else outcome.failure
                continue
            path, line = outcome.lines[0]
            found, wanted = strange[id(job)], decode_record(line).files()
            if differing := [name for name, digest in found.items() if wanted[name] != digest]:
                raise clash([self._recipe.store.show(join(self._recipe.root, name)) for name in differing])
            if found == wanted:
                self._manifest.add(path, line)
            (self.current if found == wanted else self.todo).append(job)

    def objection(self) -> str:
        """Why the run needs --overwrite, if it does."""
        reasons = (
            (self.stale_by_spec, "replace {} because the spec or the labels changed"),
            (self.stale_by_source, "replace {} whose source changed"),
            (self.orphans, "remove {} that it no longer makes"),
        )
        return ", and ".join(text.format(counted(count, "earlier output")) for count, text in reasons if count)
