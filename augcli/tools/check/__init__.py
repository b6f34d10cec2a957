"""Audits a data set without writing anything."""

from dataclasses import dataclass
from typing import Any

from augcli.data import Dataset
from augcli.execution.dispatch import Workers
from augcli.execution.executor import Lost
from augcli.layouts import writer_for
from augcli.pipeline.augmenter import Augmenter
from augcli.pipeline.source import Sources
from augcli.plan.balance import copy_counts
from augcli.plan.groups import Relatives
from augcli.plan.names import Job, name_jobs
from augcli.plan.prepare import in_parts, prepare_whole
from augcli.runner import Input, open_input
from augcli.runner.summary import notes_on_input, sources_by_split
from augcli.spec import Spec
from augcli.tools.check import findings
from augcli.tools.check.census import Census
from augcli.tools.check.examining import examine
from augcli.tools.check.findings import Finding


@dataclass
class Audit:
    spec: Spec
    given: Dataset
    dataset: Dataset
    """As the spec leaves it, with each source whole."""
    planned: Dataset
    """With tiles or cut-out objects in their place."""
    jobs: list[Job]
    """Empty without a spec."""
    census: Census
    findings: list[Finding]
    notes: list[str]

    @property
    def sources(self) -> int:
        return len({sample.path for sample in self.dataset.samples})

    @property
    def problems(self) -> list[Finding]:
        return [each for each in self.findings if each.is_problem]

    @property
    def warnings(self) -> list[Finding]:
        return [each for each in self.findings if not each.is_problem]

    def as_json(self) -> dict[str, Any]:
        return {
            "layout": self.dataset.layout,
            "sources": self.sources,
            "splits": sources_by_split(self.dataset),
            "classes": self.census.images,
            "instances": self.census.instances,
            "pixels": self.census.pixels,
            "problems": [each.as_json() for each in self.problems],
            "warnings": [each.as_json() for each in self.warnings],
            "notes": self.notes,
        }


def audit(spec: Spec | None, source: Input, workers: Workers) -> Audit:
    settings = spec or Spec()
    given = open_input(source, settings, workers.count)
    relatives = Relatives(given, workers)
    dataset = prepare_whole(given, settings, workers, relatives=relatives)
    planned = in_parts(dataset, settings, workers)
    Augmenter(settings, planned)  # It refuses steps that don't fit the labels.
    jobs = name_jobs(planned, spec, writer_for(planned, spec), copy_counts(planned, spec)) if spec else []
    samples = [job.sample for job in jobs] if jobs and not planned.is_cut else dataset.samples
    census = Census(dataset)
    found = [Finding("unreadable", [path], why) for path, why in dataset.unreadable.items()]
    for sample, seen in workers.map_in_order(examine, Sources(dataset), samples, len(samples)):
        if isinstance(seen, Lost):
            found.append(Finding("unreadable", [sample.path], seen.reason))
            continue
        found += seen.findings
        census.add(sample, seen)
        if seen.look:
            relatives.finder.learn(sample, seen.digest, seen.look)
    found += findings.among_relatives(dataset, settings, relatives)
    # Stray values would each be a class that some split lacks.
    found += list(findings.stray_mask_values(census)) or findings.missing_classes(census)
    return Audit(settings, given, dataset, planned, jobs, census, findings.in_order(found), notes_on_input(planned))
