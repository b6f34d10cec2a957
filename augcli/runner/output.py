"""Changes OUT, in an order that a kill at any moment can't spoil."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec

from augcli.datasets import Dataset
from augcli.datasets.paths import folder_of
from augcli.errors import Refusal
from augcli.plan.indexes import Indexes
from augcli.plan.leaks import refuse_other_splits
from augcli.plan.survey import Survey
from augcli.runner.summary import Progress, Summary, notes_on_input, notes_on_output
from augcli.spec.canonical import as_data
from augcli.spec.model import Settings
from augcli.store import join
from augcli.store.manifest import FORMAT_VERSION, Header, Manifest, decode_record, prefixes_in
from augcli.workers.dispatch import Workers
from augcli.workers.executor import Lost
from augcli.workers.jobs import Job, Recipe, rehearse_outputs, write_outputs
from augcli.workers.libraries import library_versions

_LONGEST_JOB = 200
_REHEARSED = 12


class Output:
    """One prefix's part of an OUT. Making one only reads."""

    def __init__(self, dataset: Dataset, recipe: Recipe, jobs: list[Job], workers: Workers) -> None:
        self._dataset, self._recipe, self._workers = dataset, recipe, workers
        self._spec, self._store, self._root = recipe.augmenter.spec, recipe.store, recipe.root
        prefixes = [prefix for prefix in prefixes_in(self._store.entries(self._root)) if prefix != self._spec.prefix]
        self._manifest, *others = (
            Manifest(self._store, self._root, each).load() for each in [self._spec.prefix, *prefixes]
        )
        refuse_other_splits(dataset, others, workers)
        self._indexes = Indexes(dataset, recipe, self._manifest, others)
        self._indexes.refuse_other_data_sets(workers)
        self.survey = Survey(dataset, recipe, self._manifest, others, workers).take(jobs)
        self.survey.orphans += len(self._indexes.orphans)
        self._indexes.refuse_strangers(is_complete=not self.survey.todo)
        self.summary = Summary(
            dataset.layout,
            sources=len({sample.path for sample in dataset.samples}),
            held_out=len({sample.path for sample in dataset.samples if sample.held_out}),
            up_to_date=sum(len(job.copies) for job in self.survey.current),
            removed=self.survey.orphans,
            notes=notes_on_input(dataset, prefixes) + workers.notes,
        )
        self._to_write = sum(len(job.copies) for job in self.survey.todo)

    def require_overwrite(self) -> None:
        if objection := self.survey.objection():
            raise Refusal(
                f"In {self._store.show(self._root)}, this run would {objection}. "
                "Add --overwrite to allow that, or choose another prefix or OUT."
            )

    def rehearse(self, progress: Progress) -> None:
        todo = self.survey.todo
        progress.outputs(_paths(self.survey.current + todo), 0)
        tried = [job.only(job.copies[-1:]) for job in todo[:: len(todo) // _REHEARSED + 1]]
        outcomes = (outcome for _, outcome in self._workers.map(rehearse_outputs, self._recipe, tried, len(tried)))
        sizes = [outcome.size for outcome in outcomes if not isinstance(outcome, Lost) and outcome.lines]
        self.summary.dry_run, self.summary.written = True, self._to_write
        self.summary.estimated_bytes = self._to_write * sum(sizes) // max(len(sizes), 1)

    def bring_up_to_date(self, folders: set[str], progress: Progress) -> None:
        was_interrupted = bool(self._manifest.journals())
        self._clear_the_way(was_interrupted)
        progress.start(self._to_write)
        progress.outputs(_paths(self.survey.current), 0)
        has_lost_work = self._write(progress)
        if has_lost_work:
            self._remove_unrecorded()
        hashes = self._indexes.write()
        may_have_litter = was_interrupted or has_lost_work
        self._store.tidy(self._root, {"", *folders, *map(folder_of, hashes)} if may_have_litter else [""])
        self._manifest.save(self._header(hashes))
        self.summary.notes += notes_on_output(self._dataset, self._spec, self._manifest)

    def _clear_the_way(self, was_interrupted: bool) -> None:
        """Files go before their lines do. Once this is saved, no path has two lines that disagree."""
        doomed = self.survey.doomed
        if doomed or self._indexes.orphans:
            self._indexes.withdraw()
        self._delete(doomed)
        if was_interrupted or doomed or self._manifest.forgotten_folders or self._indexes.orphans:
            index_folders = map(folder_of, self._manifest.index_files)
            self._store.tidy(self._root, {*self._manifest.forgotten_folders, *index_folders})
            self._manifest.save(self._header(self._indexes.owned), is_finished=False)

    def _delete(self, outputs: list[list[str]]) -> None:
        def delete(paths: list[str]) -> None:
            for path in paths:
                self._store.delete(join(self._root, path))

        list(self._store.each(delete, outputs))

    def _write(self, progress: Progress) -> bool:
        """Returns whether a worker died, and so may have left files that the parent never heard of."""
        # A source with many copies is spread over the workers, at the cost of decoding it again.
        longest = min(max(-(-self._to_write // (2 * max(self._workers.count, 1))), 1), _LONGEST_JOB)
        total = sum(-(-len(job.copies) // longest) for job in self.survey.todo)
        has_lost_work = False
        for job, outcome in self._workers.map(write_outputs, self._recipe, _pieces(self.survey.todo, longest), total):
            if isinstance(outcome, Lost):
                self.survey.failures[job.sample.path], has_lost_work = outcome.reason, True
                continue
            if outcome.failure:
                self.survey.failures[job.sample.path] = outcome.failure
            for path, line in outcome.lines:
                self._manifest.add(path, line)
            self.summary.written += len(outcome.lines)
            progress.outputs((path for path, _ in outcome.lines), len(outcome.lines))
        return has_lost_work

    def _remove_unrecorded(self) -> None:
        for line in self._manifest.journal_lines():
            with suppress(msgspec.DecodeError):
                if (record := decode_record(line)).path not in self._manifest:
                    self._delete([list(record.files())])

    def _header(self, index_hashes: dict[str, str]) -> Header:
        spec = {name: as_data(getattr(self._spec, name)) for name in Settings.__struct_fields__}
        spec["fill"] = as_data(self._recipe.augmenter.style.fill)
        if spec["normalize"] and spec["normalize"]["statistics"]:
            spec["normalize"]["statistics"] = spec["normalize"]["statistics"].rpartition("/")[2]
        return Header(
            format_version=FORMAT_VERSION,
            spec=spec,
            libraries=library_versions(),
            plugins={plugin.name: plugin.sha256 for plugin in self._spec.plugins},
            files=index_hashes,
        )


def _paths(jobs: list[Job]) -> Iterator[str]:
    return (job.paths(copy)[0] for job in jobs for copy in job.copies)


def _pieces(jobs: list[Job], longest: int) -> Iterator[Job]:
    for job in jobs:
        if len(job.copies) <= longest:
            yield job
        else:
            yield from (job.only(job.copies[at : at + longest]) for at in range(0, len(job.copies), longest))
