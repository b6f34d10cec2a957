"""augcli check, verify and explain"""

import click

from augcli.cli.options import PATH, input_options, json_option, source_of, workers_option
from augcli.cli.report import emit, emit_json, printable, say, say_failures
from augcli.errors import counted


@click.command()
@click.argument("spec", type=PATH)
@click.argument("source", type=PATH, metavar="[IN]", required=False)
@workers_option
@json_option
@input_options
def check(
    spec: str, source: str | None, workers: int | None, as_json: bool, plugins: tuple[str, ...], **where: str | None
) -> int:
    """Validate a spec, and audit the data if IN is given.

    It finds unreadable images, bad labels and files repeated across splits, and counts the classes.
    It exits 1 if it finds a problem.

    \b
    Examples:
      augcli check spec.yaml
      augcli check spec.yaml photos/
    """
    from augcli.layouts import check_target
    from augcli.runner import Input
    from augcli.spec import load_spec
    from augcli.tools.check import audit

    loaded = load_spec(spec, plugins)
    if source is None:
        check_target(loaded)
        say(f"{spec} is valid: {counted(len(loaded.all_steps), 'step')}, {counted(loaded.copies, 'copy', 'copies')}.")
        if as_json:
            emit_json({"problems": []})
        return 0
    result = audit(loaded, Input(source_of(source), **where), workers)
    if as_json:
        emit_json(result)
    else:
        emit(
            f"Layout: {result.layout}, {counted(result.sources, 'source')}, {counted(len(result.problems), 'problem')}."
        )
        for line in (*_class_table(result.classes), *result.notes):
            emit(printable(line))
    say_failures(result.problems, "Problem")
    return 1 if result.problems else 0


def _class_table(classes: dict[str, dict[str, int]]) -> list[str]:
    splits = sorted({split for counts in classes.values() for split in counts})
    width = max(map(len, ["class", *classes]))
    rows = [["class", *(split or "images" for split in splits)]]
    rows += [[name, *(f"{counts.get(split, 0):,}" for split in splits)] for name, counts in classes.items()]
    return [f"  {name:<{width}}" + "".join(f" {cell:>10}" for cell in cells) for name, *cells in rows if classes]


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
    heading = "steps" if facts["draws"] else "steps   none applied"
    for line in (*lines, heading, *describe_draws(facts["draws"], "  ")):
        emit(printable(line))
