"""An audit as one HTML page that needs no network."""

from collections import Counter
from importlib.resources import files
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from augcli.data.paths import name_of
from augcli.errors import DataError, Refusal, counted
from augcli.execution.dispatch import Workers
from augcli.runner.summary import sources_by_split
from augcli.tools.check import Audit
from augcli.tools.check.findings import KINDS, Finding, by_kind, heading
from augcli.tools.check.table import ClassTable
from augcli.tools.report import charts
from augcli.tools.report.changes import changes_of
from augcli.tools.report.pictures import Picture, Request, thumbnails
from augcli.version import __version__

_MARK = '<meta name="generator" content="augcli'
# With these, the page stays under 10 MB for a data set of any size.
_MOST_CLASSES, _MOST_PICTURES, _MOST_SIDE_BY_SIDE, _MOST_LISTED, _MOST_EXAMPLES = 200, 400, 4, 500, 12
_LONGEST_TEXT = 300


class Case(NamedTuple):
    finding: Finding
    pictures: list[Picture]


class Section(NamedTuple):
    kind: str
    total: int
    cases: list[Case]
    listed: list[Finding]
    """Those after the cases, which get a line and no picture."""


def check_destination(destination: str) -> None:
    path = Path(destination)
    try:
        if path.is_dir() or not destination.lower().endswith((".html", ".htm")):
            raise DataError(f"The report is one page, so {destination} must be a file that ends in .html.")
        if path.is_file() and path.stat().st_size and _MARK.encode() not in path.read_bytes()[:1024]:
            raise Refusal(
                f"{destination} exists and is not an augcli report. Move or delete it, or choose another name."
            )
    except OSError as error:
        raise DataError(f"Can't read {destination}: {error.strerror}. Choose another name for the report.") from None


def write_report(audit: Audit, destination: str, workers: Workers) -> None:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"number": "{:,}".format, "short": _short}
    template = environment.from_string(files(__package__).joinpath("page.html.jinja").read_text("utf-8"))
    page = template.render(_content(audit, workers))
    try:
        Path(destination).parent.mkdir(parents=True, exist_ok=True)
        Path(destination).write_text(page, "utf-8", errors="replace")
    except OSError as error:
        raise DataError(f"Can't write {destination}: {error.strerror}. Choose another place for the report.") from None


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"


def _content(audit: Audit, workers: Workers) -> dict[str, Any]:
    census, dataset = audit.census, audit.dataset
    table = ClassTable(census, _MOST_CLASSES)
    return {
        "version": __version__,
        "name": name_of(dataset.root) or "the data set",
        "audit": audit,
        "splits": sources_by_split(dataset),
        "class_count": len(census.images),
        "object_count": sum(sum(each.values()) for each in census.instances.values()),
        "table": table,
        "charts": charts.charts_of(census, dataset.has_objects),
        "maps": charts.maps_of(census),
        "examples": _examples(audit, table, workers),
        "sections": _sections(audit, workers),
        "changes": changes_of(audit, _MOST_CLASSES, workers) if audit.jobs else None,
        "kinds": KINDS,
        "heading": heading,
        "counted": counted,
    }


def _examples(audit: Audit, table: ClassTable, workers: Workers) -> list[Picture]:
    """Of as many classes as there is room for, the rarest first."""
    of_classes = [audit.census.examples[name] for name in reversed(table.first + table.last)]
    paths = [own[turn] for turn in range(3) for own in of_classes if len(own) > turn]
    samples = audit.dataset.samples
    paths += [sample.path for sample in samples[:: len(samples) // _MOST_EXAMPLES + 1]]
    requests = [Request(path) for path in list(dict.fromkeys(paths))[:_MOST_EXAMPLES]]
    return [each for each in thumbnails(audit.dataset, requests, workers) if each.uri]


def _sections(audit: Audit, workers: Workers) -> list[Section]:
    kinds = by_kind(audit.findings)
    shown, requests = Counter[str](), list[list[Request]]()
    room = _MOST_PICTURES
    # The kinds take turns, so that each has pictures however many findings another has.
    turns = sorted(
        ((turn, finding) for each in kinds.values() for turn, finding in enumerate(each[:room])), key=itemgetter(0)
    )
    chosen = []
    for _, finding in turns:
        paths = [] if finding.kind == "unreadable" else finding.paths[:_MOST_SIDE_BY_SIDE]
        if (room := room - max(len(paths), 1)) < 0:
            break
        shown[finding.kind] += 1
        chosen.append(finding)
        requests.append([Request(path, finding.places) for path in paths])
    pictures = iter(thumbnails(audit.dataset, [request for own in requests for request in own], workers))
    cases = [Case(finding, [next(pictures) for _ in own]) for finding, own in zip(chosen, requests, strict=True)]
    return [
        Section(
            kind,
            len(findings),
            [case for case in cases if case.finding.kind == kind],
            findings[shown[kind] :][:_MOST_LISTED],
        )
        for kind, findings in kinds.items()
    ]
