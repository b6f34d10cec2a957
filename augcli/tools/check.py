"""Audits a data set without writing anything."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import compress

from augcli.data import Sample
from augcli.data.splits import plain_split
from augcli.errors import counted, some
from augcli.execution.dispatch import Workers
from augcli.execution.executor import Lost
from augcli.layouts import writer_for
from augcli.pipeline.augmenter import Augmenter
from augcli.pipeline.source import reason_for
from augcli.plan.balance import copy_counts
from augcli.plan.names import name_jobs
from augcli.plan.prepare import prepare
from augcli.runner import Failure, Input, open_input
from augcli.runner.summary import notes_on_input
from augcli.spec import Spec

_CLIPPED = "objects that reach outside it, which are clipped"
_FLAT = "objects with no area inside it, which are dropped"
_REPEATED = "the same bytes as another of its split"


@dataclass
class Audit:
    layout: str
    sources: int
    classes: dict[str, dict[str, int]]
    """How many images of each split have each class."""
    problems: list[Failure]
    notes: list[str]


def _examine(augmenter: Augmenter, samples: list[Sample]) -> list[tuple[str, int, int] | str]:
    """Each source's hash and its counts of clipped and empty objects, or why it can't be read."""
    results: list[tuple[str, int, int] | str] = []
    for sample in samples:
        try:
            source = augmenter.open(sample, read := augmenter.read(sample))
            results.append((read.sha256, source.clipped, source.picture.labels.dropped if source.picture.labels else 0))
        except Exception as error:
            results.append(reason_for(error))
    return results


def audit(spec: Spec, given: Input, worker_count: int | None) -> Audit:
    workers = Workers(worker_count, spec.plugins)
    dataset = prepare(open_input(given, spec, worker_count), spec, workers)
    copies, balance_notes = copy_counts(dataset, spec)
    samples = [job.sample for job in name_jobs(dataset, spec, writer_for(dataset, spec), copies)]
    problems, by_hash = dict(dataset.unreadable), defaultdict(list)
    odd: dict[str, list[str]] = {_CLIPPED: [], _FLAT: [], _REPEATED: []}
    for sample, result in workers.map_in_order(_examine, Augmenter(spec, dataset), samples, len(samples)):
        if isinstance(result, Lost | str):
            problems[sample.path] = result if isinstance(result, str) else result.reason
            continue
        digest, clipped, flat = result
        by_hash[digest].append(sample)
        for what in compress((_CLIPPED, _FLAT), (clipped, flat)):
            odd[what].append(sample.path)
    for first, *rest in by_hash.values():
        for other in rest:
            if plain_split(other.split) != plain_split(first.split):
                problems[other.path] = f"the same file as {first.path}, in another split; remove one"
            elif other.path != first.path:
                odd[_REPEATED].append(other.path)
    notes = notes_on_input(dataset) + balance_notes
    notes += [f"{counted(len(paths), 'image')} with {what}: {some(paths, 3)}." for what, paths in odd.items() if paths]
    counts = Counter((name, sample.split) for sample in dataset.samples for name in sample.classes)
    classes: dict[str, dict[str, int]] = defaultdict(dict)
    for (name, split), count in sorted(counts.items()):
        classes[name][split] = count
    sources = len({sample.path for sample in dataset.samples})
    return Audit(dataset.layout, sources, dict(classes), [Failure(*each) for each in sorted(problems.items())], notes)
