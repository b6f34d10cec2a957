"""What a spec would make of a data set: the counts before and after, sample copies, and what is dropped."""

from collections import Counter
from typing import NamedTuple

from augcli.data import Dataset
from augcli.data.splits import plain_split, split_order
from augcli.errors import counted
from augcli.execution.dispatch import Workers
from augcli.execution.executor import Lost
from augcli.pipeline.augmenter import ORIGINAL, Augmenter
from augcli.pipeline.source import reason_for
from augcli.plan.balance import instances_of
from augcli.plan.names import Job
from augcli.runner.outcome import planned_counts
from augcli.tools.check import Audit
from augcli.tools.report.pictures import Picture, Request, drawn, thumbnails
from augcli.transforms.draws import source_seed

_SOURCES_TRIED, _COPIES_TRIED, _ROWS, _LEFT_OUT_SHOWN = 48, 4, 5, 10


class Row(NamedTuple):
    name: str
    before: int
    after: int


class Trial(NamedTuple):
    """Some outputs of one source."""

    pictures: list[Picture]
    kept: int = 0
    dropped: int = 0


class Changes(NamedTuple):
    splits: list[Row]
    classes: list[Row]
    hidden_classes: int
    samples: list[list[Picture]]
    """A source, then its copies."""
    outputs_tried: int
    objects_kept: int
    objects_dropped: int
    with_drops: list[list[Picture]]
    left_out: int
    left_out_pictures: list[Picture]


def changes_of(audit: Audit, most_classes: int, workers: Workers) -> Changes:
    training = [job for job in audit.jobs if job.copies and not job.sample.held_out and not job.sample.problem]
    training.sort(key=lambda job: source_seed(audit.spec.seed, job.sample.name))
    jobs = [job.only(job.copies[-_COPIES_TRIED:]) for job in training[:_SOURCES_TRIED]]
    outcomes = workers.map_in_order(_try, Augmenter(audit.spec, audit.planned), jobs, len(jobs))
    trials = [(job.sample.path, trial) for job, trial in outcomes if not isinstance(trial, Lost)]
    staying = {sample.path for sample in audit.dataset.samples}
    gone = list(dict.fromkeys(sample.path for sample in audit.given.samples if sample.path not in staying))
    classes = _classes(audit)

    def rows(chosen: list[tuple[str, Trial]]) -> list[list[Picture]]:
        sources = thumbnails(audit.dataset, [Request(path) for path, _ in chosen], workers)
        return [[source, *trial.pictures] for source, (_, trial) in zip(sources, chosen, strict=True)]

    return Changes(
        splits=_splits(audit),
        classes=classes[:most_classes],
        hidden_classes=max(len(classes) - most_classes, 0),
        samples=rows(trials[:_ROWS]),
        outputs_tried=sum(len(trial.pictures) for _, trial in trials),
        objects_kept=sum(trial.kept for _, trial in trials),
        objects_dropped=sum(trial.dropped for _, trial in trials),
        with_drops=rows([each for each in trials[_ROWS:] if each[1].dropped][:_ROWS]),
        left_out=len(gone),
        left_out_pictures=thumbnails(audit.given, list(map(Request, gone[:_LEFT_OUT_SHOWN])), workers),
    )


def _splits(audit: Audit) -> list[Row]:
    before, after = Counter(plain_split(sample.split) for sample in audit.given.samples), Counter[str]()
    for job in audit.jobs:
        after[plain_split(job.sample.split)] += 0 if job.sample.problem else len(job.copies)
    return [Row(side, before[side], after[side]) for side in sorted(before.keys() | after.keys(), key=split_order)]


def _in_training(dataset: Dataset) -> Counter[str]:
    counts = Counter[str]()
    for sample in dataset.samples:
        if not sample.held_out:
            counts.update(instances_of(sample, dataset))
    return counts


def _classes(audit: Audit) -> list[Row]:
    before, after = _in_training(audit.given), planned_counts(audit.jobs, audit.planned)
    names = sorted(before.keys() | after.keys(), key=lambda name: (-before[name], name))
    return [Row(name, before[name], after[name]) for name in names]


def _try(augmenter: Augmenter, jobs: list[Job]) -> list[Trial]:
    return [_trial(augmenter, job) for job in jobs]


def _trial(augmenter: Augmenter, job: Job) -> Trial:
    pictures, kept, dropped = [], 0, 0
    try:
        for variant in augmenter.variants(job.sample, augmenter.read(job.sample), job.copies):
            caption = "original" if variant.copy == ORIGINAL else f"copy {variant.copy}"
            detail = f"{counted(variant.dropped, 'object')} dropped" if variant.dropped else ""
            pictures.append(Picture(drawn(variant, augmenter.sources.dataset.classes), caption, detail))
            kept, dropped = kept + len(variant.objects), dropped + variant.dropped
    except Exception as error:
        pictures.append(Picture("", "It would fail", reason_for(error)))
    return Trial(pictures, kept, dropped)
