"""The way through a run: open IN, plan, look at OUT, and have the workers write what is missing."""

import errno
import os
from contextlib import closing, nullcontext
from typing import NamedTuple

from augcli.datasets import Dataset
from augcli.errors import DataError, RunError, SpecError
from augcli.plan.indexes import statistics_name
from augcli.plan.names import name_jobs
from augcli.plan.recipe import make_recipe
from augcli.plan.selection import select
from augcli.plan.statistics import make_normalizer
from augcli.runner.inputs import Input, Location, check_output_folders, open_input
from augcli.runner.output import Output
from augcli.runner.summary import Failure, Progress, Summary, notes_on_input
from augcli.spec import Spec
from augcli.store import Store, join, locate
from augcli.workers.augmenter import Augmenter
from augcli.workers.dispatch import Workers


class Options(NamedTuple):
    workers: int | None = None
    overwrite: bool = False
    dry_run: bool = False
    cluster: str | None = None


def run(spec: Spec, given: Input, out: Location, options: Options, progress: Progress) -> Summary:
    _check_arguments(spec, out, options)
    store, root = locate(out)
    try:
        dataset = open_input(given, spec, (store, root))
        if dataset.is_partial and not dataset.samples:
            return Summary(dataset.layout, 0, 0, notes=notes_on_input(dataset, []), dry_run=options.dry_run)
        with closing(_start_workers(spec, dataset, store, options)) as workers:
            return _run(spec, dataset, store, root, workers, options, progress)
    except OSError as error:
        raise _run_error(error, store.show(root)) from None


def _run(
    spec: Spec, dataset: Dataset, store: Store, root: str, workers: Workers, options: Options, progress: Progress
) -> Summary:
    select(dataset, spec, workers)
    augmenter = Augmenter(spec, dataset)
    jobs = name_jobs(dataset, spec)
    dataset.index_paths()  # It may refuse, and must do so before OUT is made.
    folders = check_output_folders(jobs, dataset, store, root)
    normalizer = make_normalizer(dataset, augmenter, workers, (store, join(root, statistics_name(spec.prefix))))
    recipe = make_recipe(dataset, augmenter, normalizer, (store, root), workers)

    with nullcontext() if options.dry_run else store.lock(root):
        if not options.dry_run:
            workers.check_shares(store, root)
        output = Output(dataset, recipe, jobs, workers)
        if options.dry_run:
            output.rehearse(progress)
            if (objection := output.survey.objection()) and not options.overwrite:
                output.summary.notes.append(f"The run needs --overwrite: it would {objection}.")
        else:
            if not options.overwrite:
                output.require_overwrite()
            output.bring_up_to_date(folders, progress)

    output.summary.failures = [Failure(*failure) for failure in sorted(output.survey.failures.items())]
    output.summary.failed = len(output.summary.failures)
    return output.summary


def _check_arguments(spec: Spec, out: Location, options: Options) -> None:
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
    from augcli.workers.cluster import Cluster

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
