"""Audits a data set without writing anything."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from augcli.datasets import Sample
from augcli.datasets.splits import kind_of
from augcli.errors import counted, some
from augcli.plan.names import name_jobs
from augcli.plan.selection import select
from augcli.runner import Failure, Input, open_input
from augcli.runner.summary import notes_on_input
from augcli.spec import Spec
from augcli.workers.augmenter import Augmenter
from augcli.workers.dispatch import Workers
from augcli.workers.executor import Lost
from augcli.workers.source import reason_for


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
            source = augmenter.open(sample, raw := augmenter.read(sample))
            results.append((raw.sha256, source.clipped, source.picture.labels.dropped if source.picture.labels else 0))
        except Exception as error:
            results.append(reason_for(error))
    return results


def audit(spec: Spec, given: Input, worker_count: int | None) -> Audit:
    dataset, workers = open_input(given, spec), Workers(worker_count, spec.plugins)
    select(dataset, spec, workers)
    name_jobs(dataset, spec)  # For its refusals.
    problems, notes, twins = dict(dataset.unreadable), notes_on_input(dataset, []), defaultdict(list)
    odd = defaultdict[str, list[str]](list)
    for sample, result in workers.map_in_order(
        _examine, Augmenter(spec, dataset), dataset.samples, len(dataset.samples)
    ):
        if isinstance(result, Lost | str):
            problems[sample.path] = result if isinstance(result, str) else result.reason
            continue
        twins[result[0]].append(sample)
        odd["objects that reach outside it, which are clipped"] += [sample.path] * bool(result[1])
        odd["objects with no area inside it, which are dropped"] += [sample.path] * bool(result[2])
    for first, *rest in twins.values():
        for other in rest:
            if (kind_of(other.split) or other.split) != (kind_of(first.split) or first.split):
                problems[other.path] = f"the same file as {first.path}, in another split; remove one"
            elif other.path != first.path:
                odd["the same bytes as another of its split"].append(other.path)
    notes += [f"{counted(len(paths), 'image')} with {what}: {some(paths, 3)}." for what, paths in odd.items() if paths]
    counts = Counter((name, sample.split) for sample in dataset.samples for name in sample.classes)
    classes: dict[str, dict[str, int]] = defaultdict(dict)
    for (name, split), count in sorted(counts.items()):
        classes[name][split] = count
    sources = len({sample.path for sample in dataset.samples})
    return Audit(dataset.layout, sources, dict(classes), [Failure(*each) for each in sorted(problems.items())], notes)
