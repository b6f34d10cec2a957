"""The way through a run: read IN, plan the outputs, see how OUT differs, and apply that."""

import errno
import os
from contextlib import closing
from typing import NamedTuple

from augcli.data import Dataset
from augcli.errors import DataError, Refusal, RunError, SpecError
from augcli.execution.dispatch import Workers
from augcli.layouts import check_target
from augcli.output.apply import Progress, apply, estimated_bytes, image_paths, output_count
from augcli.output.changes import Changes
from augcli.output.diff import diff
from augcli.plan.outputs import Plan, plan_outputs
from augcli.runner.inputs import Input, Location, check_output_folders, open_input
from augcli.runner.summary import Summary, notes_on_input, summarise
from augcli.spec import Spec
from augcli.store import Store, locate


class Options(NamedTuple):
    workers: int | None = None
    overwrite: bool = False
    repair: bool = False
    dry_run: bool = False
    cluster: str | None = None


def run(spec: Spec, given: Input, out: Location, options: Options, progress: Progress) -> Summary:
    _check_arguments(spec, out, options)
    store, root = locate(out)
    try:
        dataset = open_input(given, spec, options.workers, (store, root))
        if dataset.is_partial and not dataset.samples:
            return Summary(dataset.layout, 0, 0, notes=notes_on_input(dataset), dry_run=options.dry_run)
        with closing(_start_workers(spec, dataset, store, options)) as workers:
            plan = plan_outputs(dataset, spec, (store, root), workers)
            folders = check_output_folders(plan.jobs, plan.dataset, store, root)
            if options.dry_run:
                return _rehearse(plan, workers, options, progress)
            with store.lock(root):
                workers.check_shares(store, root)
                found = diff(plan, workers, options.repair)
                if objection := _objection(found.changes, store.show(root), options):
                    raise Refusal(objection)
                written = apply(plan, found, folders, workers, progress)
                return summarise(plan, found.changes, written, workers.notes)
    except OSError as error:
        raise _run_error(error, store.show(root)) from None


def _objection(changes: Changes, out: str, options: Options) -> str:
    """What the run would do that its options don't allow, with the way through."""
    objections = []
    if not options.repair and (reason := changes.repair_reason(out)):
        objections.append(
            f"{reason} Move or delete them, or add --repair, which sets them aside under names that end in .aside "
            "and writes the outputs again."
        )
    if not options.overwrite and (reason := changes.overwrite_reason()):
        objections.append(f"In {out}, this run would {reason}. Add --overwrite to allow that, or choose another OUT.")
    return " ".join(objections)


def _rehearse(plan: Plan, workers: Workers, options: Options, progress: Progress) -> Summary:
    changes, out = diff(plan, workers, options.repair).changes, plan.recipe.store.show(plan.recipe.root)
    if objection := _objection(changes, out, options._replace(overwrite=True)):
        raise Refusal(objection)
    progress.outputs(image_paths(changes.current + changes.todo), 0)
    summary = summarise(plan, changes, output_count(changes.todo), workers.notes, dry_run=True)
    summary.estimated_bytes = estimated_bytes(plan, changes.todo, workers)
    if not options.overwrite and (reason := changes.overwrite_reason()):
        summary.notes.append(f"The run needs --overwrite: it would {reason}.")
    return summary


def _check_arguments(spec: Spec, out: Location, options: Options) -> None:
    check_target(spec)
    if spec.normalize and spec.format != "npy":
        raise SpecError("normalize gives floats, which need a float format. Add format: npy to the spec.")
    if not os.fspath(out) or out == "-":
        raise DataError("OUT must name a folder.")
    if options.workers is not None and options.workers < 0:
        raise SpecError(f"workers is {options.workers}, but takes a whole number from 0.")


def _start_workers(spec: Spec, dataset: Dataset, store: Store, options: Options) -> Workers:
    batch_seconds = max(store.batch_seconds, dataset.store.batch_seconds)
    if not options.cluster:
        return Workers(options.workers, spec.plugins, batch_seconds)
    from augcli.execution.cluster import Cluster

    source = next((s.location for s in dataset.samples if s.location and dataset.store.is_file(s.location)), None)
    return Cluster(options.cluster, spec.plugins, batch_seconds, (dataset.store, source) if source else None)


def _run_error(error: OSError, out: str) -> RunError:
    advice = {
        errno.ENOSPC: "Free some space",
        errno.EDQUOT: "Free some of your quota",
        errno.EFBIG: "Raise the limit on file size",
        errno.EROFS: "Make OUT writable",
        errno.EACCES: "Make OUT writable",
        errno.EPERM: "Make OUT writable",
        errno.ENOTDIR: "Move the file that is in its way",
        errno.ENOENT: "Check the path",
        errno.EEXIST: f"Move or delete {error.filename}",
    }.get(error.errno or 0, "Mend that")
    return RunError(f"Can't write to {out}: {error.strerror or error}. {advice}; the same command then resumes.")
