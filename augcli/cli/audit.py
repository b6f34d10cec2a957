"""augcli check, verify and explain"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from augcli.cli.options import PATH, input_options, json_option, set_option, source_of, workers_option
from augcli.cli.report import emit, emit_json, printable, say, say_failures
from augcli.errors import counted

if TYPE_CHECKING:
    from augcli.spec import Spec
    from augcli.tools.check import Audit

_MOST_ROWS, _MOST_EXAMPLES, _MOST_BESIDE_JSON = 16, 2, 10


@click.command()
@click.argument("first", type=PATH, metavar="[SPEC]")
@click.argument("second", type=PATH, metavar="[IN]", required=False)
@click.option("--report", type=PATH, metavar="FILE", help="Also write one HTML page, with charts and pictures.")
@workers_option
@json_option
@set_option
@input_options
def check(
    first: str, second: str | None, report: str | None, workers: int | None, as_json: bool, plugins: tuple[str, ...],
    assignments: tuple[str, ...], **where: Any,
) -> int:  # fmt: skip
    """Audit a data set, validate a spec, or both.

    It counts the classes of each split. Unreadable files, malformed labels and twins across splits are
    problems, and give exit 1. Twins with different classes, missing classes, odd boxes and blank images
    are warnings.

    \b
    Examples:
      augcli check photos/
      augcli check photos/ --report report.html
      augcli check spec.yaml
      augcli check spec.yaml photos/ --json
    """
    from augcli.execution.dispatch import Workers
    from augcli.runner import Input
    from augcli.spec import load_spec_file, parse_spec
    from augcli.tools.check import audit
    from augcli.tools.check.argument import is_spec

    has_spec = second is not None or is_spec(first)
    spec = load_spec_file(first, plugins, assignments) if has_spec else None
    if assignments and not spec:
        spec = parse_spec("{}", assignments=assignments)
    if spec and has_spec and second is None:
        if report:
            raise click.UsageError("--report needs a data set, as in: augcli check spec.yaml photos/ --report FILE")
        return _check_spec(first, spec, as_json)
    if report is not None:
        from augcli.tools.report import check_destination, write_report

        check_destination(report)
    pool = Workers(workers, spec.plugins if spec else ())
    result = audit(spec, Input(source_of(first if second is None else second), **where), pool)
    if as_json:
        emit_json(result.as_json())
    else:
        for line in _audit_lines(result):
            emit(printable(line))
    shown = result.problems[:_MOST_BESIDE_JSON] if as_json else result.problems
    say_failures(shown, "Problem")
    if more := len(result.problems) - len(shown):
        say(f"The JSON has {counted(more, 'more problem')}.")
    if report is not None:
        write_report(result, report, pool)
        say(f"Wrote {report}.")
    return 1 if result.problems else 0


def _check_spec(name: str, spec: Spec, as_json: bool) -> int:
    from augcli.layouts import check_target

    check_target(spec)
    say(f"{name} is valid: {counted(len(spec.all_steps), 'step')}, {counted(spec.copies, 'copy', 'copies')}.")
    if as_json:
        emit_json({"problems": [], "warnings": []})
    return 0


def _audit_lines(result: Audit) -> Iterator[str]:
    from augcli.tools.check.findings import KINDS, by_kind, heading
    from augcli.tools.check.table import ClassTable

    counts = counted(result.sources, "source"), counted(len(result.problems), "problem")
    warnings = [counted(len(result.warnings), "warning")] if result.warnings else []
    yield f"Layout: {', '.join([result.dataset.layout, *counts, *warnings])}."
    yield from ClassTable(result.census, _MOST_ROWS).lines()
    yield from result.notes
    for kind, findings in by_kind(result.findings).items():
        level = "Problem" if KINDS[kind].is_problem else "Warning"
        yield f"{level}: {heading(kind, len(findings))}. {KINDS[kind].advice}"
        if not KINDS[kind].is_problem:  # Problems are all listed, on standard error.
            yield from (f"  {each.path}: {each.reason}" for each in findings[:_MOST_EXAMPLES])


@click.command()
@click.argument("out", type=PATH)
@workers_option
@json_option
def verify(out: str, workers: int | None, as_json: bool) -> int:
    """Check every output against the manifest.

    It exits 1 if a file is missing or changed, or if the last run did not finish.

    \b
    Example:
      augcli verify out/
    """
    from augcli.tools.records import verify_out

    result = verify_out(out, workers)
    say_failures(result.problems, "Problem")
    say(f"Checked {counted(result.files, 'file')} in {out}: {counted(len(result.problems), 'problem')}.")
    if as_json:
        emit_json(result)
    return 1 if result.problems else 0


@click.command()
@click.argument("file", type=PATH)
@json_option
def explain(file: str, as_json: bool) -> None:
    """Show an output's source and the values drawn for it.

    \b
    Example:
      augcli explain out/cat/aug_a_0.jpg
    """
    from augcli.tools.records import describe_draws, explain_file

    facts = explain_file(file)
    if as_json:
        emit_json(facts)
        return
    copy = "none: an original or held-out image" if facts["copy"] is None else facts["copy"]
    lines = [f"source  {facts['source']}", f"copy    {copy}", f"seed    {facts['seed']}"]
    lines += [
        "size    {}x{}".format(*facts["size"]),
        f"file    {'as written' if facts['intact'] else 'missing or changed'}",
    ]
    if "window" in facts:
        lines.insert(1, "window  from {}, {} to {}, {}".format(*facts["window"]))
    heading = "steps" if facts["draws"] else "steps   none applied"
    for line in (*lines, heading, *describe_draws(facts["draws"], "  ")):
        emit(printable(line))
