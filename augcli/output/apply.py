"""Changes OUT, in an order that a kill at any moment can't spoil."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count

import msgspec
from msgspec.structs import replace

from augcli.codec import is_image_name
from augcli.data.paths import folder_of
from augcli.execution.dispatch import Workers
from augcli.execution.executor import Lost
from augcli.execution.libraries import library_versions
from augcli.output.changes import Edits
from augcli.output.diff import Diff
from augcli.output.hashing import hash_file
from augcli.output.indexes import hashes_of, weights_file, weights_name
from augcli.output.making import rehearse_outputs, write_outputs
from augcli.output.manifest import FORMAT_VERSION, Header, decode_record
from augcli.output.neighbours import schema_of
from augcli.plan.names import Job
from augcli.plan.outputs import Plan
from augcli.spec.canonical import as_data
from augcli.spec.model import Settings
from augcli.store import join
from augcli.twins.cache import save_cache

ASIDE = ".aside"
"""Ends the name of a file that was set aside, so that no loader takes it for an image."""

_LONGEST_JOB = 200
_REHEARSED = 12


class Progress:
    """Override to follow a run."""

    def start(self, to_write: int) -> None:
        """The run is past its refusals."""

    def outputs(self, paths: Iterable[str], written: int) -> None:
        """These images, relative to OUT, are there. `written` of them are new."""


def output_count(jobs: list[Job]) -> int:
    return sum(len(job.copies) for job in jobs)


def image_paths(jobs: list[Job]) -> Iterator[str]:
    return (job.paths(copy)[0] for job in jobs for copy in job.copies)


def estimated_bytes(plan: Plan, todo: list[Job], workers: Workers) -> int:
    tried = [job.only(job.copies[-1:]) for job in todo[:: len(todo) // _REHEARSED + 1]]
    outcomes = (outcome for _, outcome in workers.map(rehearse_outputs, plan.recipe, tried, len(tried)))
    sizes = [outcome.size for outcome in outcomes if not isinstance(outcome, Lost) and outcome.lines]
    return output_count(todo) * sum(sizes) // max(len(sizes), 1)


def apply(plan: Plan, found: Diff, folders: set[str], workers: Workers, progress: Progress) -> int:
    """Bring OUT up to date, and return how many images were written. `folders` are all that the plan writes to."""
    return _Application(plan, found, workers).run(folders, progress)


class _Application:
    def __init__(self, plan: Plan, found: Diff, workers: Workers) -> None:
        self._plan, self._workers = plan, workers
        self._changes, self._indexes = found
        self._store, self._root, self._manifest = plan.recipe.store, plan.recipe.root, found.changes.own.manifest

    def run(self, folders: set[str], progress: Progress) -> int:
        was_interrupted = bool(self._manifest.journals())
        self._clear_the_way(was_interrupted)
        save_cache(self._plan.twins, self._store, self._root, self._plan.spec.prefix)
        progress.start(output_count(self._changes.todo))
        progress.outputs(image_paths(self._changes.current), 0)
        written, has_lost_work = self._write(progress)
        if has_lost_work:
            self._remove_unrecorded()
        hashes = self._indexes.write()
        may_have_litter = was_interrupted or has_lost_work
        self._store.tidy(self._root, {"", *folders, *map(folder_of, hashes)} if may_have_litter else [""])
        self._manifest.save(self._header(hashes))
        return written

    def _clear_the_way(self, was_interrupted: bool) -> None:
        """Files go before their lines do. Once this is saved, no path has two lines that disagree."""
        changes, indexes = self._changes, self._indexes
        aside = changes.aside
        removes = bool(changes.doomed or aside or indexes.orphans)
        if removes:
            indexes.withdraw()
        # An image never stands without its labels, so images go first.
        self._set_aside([path for path in aside if is_image_name(path)])
        self._delete(changes.doomed)
        self._set_aside([path for path in aside if not is_image_name(path)])
        indexes.forget(aside)
        for other in changes.others:
            self._edit_other(other)
        has_dropped = bool(changes.own.dropped)
        changes.own.make()
        # Without a header, the labels in a journal count as IN's own.
        needs_header = not self._manifest.header and self._plan.spec.relabels
        if was_interrupted or removes or has_dropped or needs_header:
            self._store.tidy(self._root, {*changes.forgotten_folders, *map(folder_of, indexes.earlier)})
            self._manifest.save(self._header(indexes.owned), is_finished=False)

    def _set_aside(self, paths: list[str]) -> None:
        for location in (join(self._root, path) for path in paths):
            names = (f"{location}{ASIDE}{number or ''}" for number in count())
            with suppress(FileNotFoundError):
                self._store.move(location, next(name for name in names if not self._store.is_file(name)))

    def _delete(self, outputs: list[list[str]]) -> None:
        def delete(paths: list[str]) -> None:
            for path in paths:
                self._store.delete(join(self._root, path))

        list(self._store.each(delete, outputs))

    def _edit_other(self, other: Edits) -> None:
        """Another prefix's manifest loses the outputs that were removed, and the index files that are gone."""
        manifest = other.manifest
        header = manifest.header or Header(format_version=FORMAT_VERSION)
        gone = self._indexes.earlier - set(self._indexes.paths) | self._indexes.withdraw_from(other)
        if not (other.dropped or other.renewed or other.left != header.left or gone & manifest.index_files.keys()):
            return
        now = {path: hash_file(self._store, join(self._root, path)) for path in manifest.index_files.keys() - gone}
        files = {path: min(own & {now[path]} or own) for path, own in manifest.index_files.items() if path in now}
        is_finished = not manifest.journals()
        other.make()
        if (name := weights_name(manifest.prefix)) in files and now[name] == files[name]:
            content = weights_file(self._plan, other)
            files |= hashes_of({name: content})
            manifest.promise_index_files({name: files[name]})
            self._store.replace(join(self._root, name), [content])
        if not len(manifest):  # Nothing is left that its ids or columns could be wrong for.
            header = replace(header, layout="", schema={})
        manifest.save(replace(header, files=files, left=other.left), is_finished)

    def _write(self, progress: Progress) -> tuple[int, bool]:
        """The count of images written, and whether a worker died, which may leave files that are on no record."""
        todo, failures = self._changes.todo, self._changes.failures
        # A source with many copies is spread over the workers, at the cost of decoding it again.
        longest = min(max(-(-output_count(todo) // (2 * max(self._workers.count, 1))), 1), _LONGEST_JOB)
        total = sum(-(-len(job.copies) // longest) for job in todo)
        written, has_lost_work = 0, False
        together = self._plan.dataset.pieces_by("sample.path")
        for job, outcome in self._workers.map(write_outputs, self._plan.recipe, _parts(todo, longest), total, together):
            if isinstance(outcome, Lost):
                failures[job.sample.path], has_lost_work = outcome.reason, True
                continue
            if outcome.failure:
                failures[job.sample.path] = outcome.failure
            for path, line in outcome.lines:
                self._manifest.add(path, line)
            written += len(outcome.lines)
            progress.outputs((path for path, _ in outcome.lines), len(outcome.lines))
        return written, has_lost_work

    def _remove_unrecorded(self) -> None:
        for line, _ in self._manifest.journal_lines():
            with suppress(msgspec.DecodeError):
                if (record := decode_record(line)).path not in self._manifest:
                    self._delete([[path for path in record.files() if path not in record.adopted]])

    def _header(self, index_hashes: dict[str, str]) -> Header:
        plan = self._plan
        spec = {name: as_data(getattr(plan.spec, name)) for name in Settings.__struct_fields__}
        spec["fill"] = as_data(plan.recipe.augmenter.style.fill)
        if spec["normalize"] and spec["normalize"]["statistics"]:
            spec["normalize"]["statistics"] = spec["normalize"]["statistics"].rpartition("/")[2]
        return Header(
            format_version=FORMAT_VERSION,
            spec=spec,
            libraries=library_versions(),
            plugins={plugin.name: plugin.sha256 for plugin in plan.spec.plugins},
            layout=plan.recipe.writer.name,
            schema=schema_of(plan),
            files=index_hashes,
            adopted=sorted(self._indexes.adopted & set(self._indexes.paths)),
            left=dict(sorted(self._changes.own.left.items())),
        )


def _parts(jobs: list[Job], longest: int) -> Iterator[Job]:
    for job in jobs:
        if len(job.copies) <= longest:
            yield job
        else:
            yield from (job.only(job.copies[at : at + longest]) for at in range(0, len(job.copies), longest))
