"""augcli run and convert"""

import time
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from augcli.cli.options import PATH, input_options, json_option, set_option, source_of, workers_option
from augcli.cli.report import emit_json, printable, say, say_failures, say_summary
from augcli.errors import DataError

if TYPE_CHECKING:
    from augcli.spec import Spec

_WITH_A_SPEC = "save that with copies: 0 and keep_originals: true, and use `augcli run SPEC IN OUT --to`."
_TO_HELP = "The layout of OUT, such as yolo, coco, voc, masks, csv, labelme or huggingface."


def _writing_options[F: Callable[..., Any]](command: F) -> F:
    options = [
        workers_option,
        click.option("--overwrite", is_flag=True, help="Replace and remove augcli's own outdated outputs."),
        click.option("--repair", is_flag=True, help="Set aside damaged or edited files, and write them again."),
        click.option("--dry-run", is_flag=True, help="Say what would be written, kept and removed."),
        json_option,
        click.option("--print", "print_paths", is_flag=True, help="Print each output's path as it appears."),
        click.option("-0", "--null", is_flag=True, help="Paths that are read and printed end in NUL, not a new line."),
        click.option("-q", "--quiet", is_flag=True, help="Say nothing but errors, failures and what is left out."),
        input_options,
        click.option("--cluster", metavar="ADDRESS", help="Run on the Dask scheduler at this address."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.argument("spec", type=PATH)
@click.argument("source", type=PATH, metavar="IN")
@click.argument("out", type=PATH)
@click.option("-n", "--copies", type=int, metavar="N", help="Copies of each image. Overrides the spec.")
@click.option("--seed", type=int, metavar="N", help="Overrides the spec.")
@click.option("--prefix", help="Starts each copy's name. Overrides the spec.")
@click.option("--format", metavar="NAME", help="jpg, png, webp, tiff, bmp or npy. Overrides the spec.")
@click.option("--to", metavar="NAME", help=f"{_TO_HELP} Overrides the spec.")
@set_option
@_writing_options
def run(spec: str, plugins: tuple[str, ...], assignments: tuple[str, ...], **options: Any) -> int:
    """Write the augmented data set.

    IN is a folder, an image, a CSV, a labelled data set, an archive, an .npz, or - for paths on
    standard input. IN and OUT may be s3:// URLs. Run the same command again to resume or top up.

    \b
    Examples:
      augcli run spec.yaml photos/ out/
      augcli run spec.yaml labels.csv out/ --images photos/ -n 10
      augcli run spec.yaml dataset/data.yaml out/ --overwrite
      augcli run spec.yaml VOC2012/ out/ --to yolo --set split.val=0.1
      find in -name '*.jpg' -print0 | augcli run spec.yaml - out/ --images in -0 --print

    \b
    Exit codes:
      0  everything is there        2         bad input or a refusal; nothing was written
      1  some of it failed          130, 143  interrupted or terminated
    """
    start = time.monotonic()
    from augcli.spec import load_spec_file, with_overrides

    overrides = {name: options.pop(name) for name in ("copies", "seed", "prefix", "format", "to")}
    return _write(with_overrides(load_spec_file(spec, plugins, assignments), **overrides), start, **options)


@click.command()
@click.argument("source", type=PATH, metavar="IN")
@click.argument("out", type=PATH)
@click.option("--to", metavar="NAME", required=True, help=_TO_HELP)
@_writing_options
def convert(to: str, plugins: tuple[str, ...], **options: Any) -> int:
    """Write a data set in another layout.

    Each source is written once, with its pixels untouched. It is `run` with no steps and no copies.
    To rename or drop classes too, give `run` a spec with classes, copies: 0 and keep_originals: true.

    \b
    Examples:
      augcli convert VOC2012/ out/ --to yolo
      augcli convert annotations/instances_train.json out/ --to masks
    """
    start = time.monotonic()
    from augcli.spec import load_spec, with_overrides

    spec = with_overrides(load_spec({"copies": 0, "keep_originals": True}, plugins), to=to)
    try:
        return _write(spec, start, **options)
    except DataError as error:
        if " the spec" not in str(error):
            raise
        gap = "\n\n# " if "\n" in str(error) else " "
        raise DataError(f"{error}{gap}convert takes no spec: {_WITH_A_SPEC}") from None


def _write(
    spec: Spec, start: float, *, source: str, out: str, images: str | None, masks: str | None, layout: str | None,
    pairs: tuple[str, ...], as_json: bool, print_paths: bool, null: bool, quiet: bool, **options: Any,
) -> int:  # fmt: skip
    from augcli import runner
    from augcli.cli.progress import TerminalProgress

    if as_json and print_paths:
        raise click.UsageError("--json and --print both write to standard output. Choose one.")
    given, ending = runner.Input(source_of(source, null), images, masks, layout, pairs), b"\0" if null else b"\n"
    with closing(TerminalProgress(out, ending if print_paths else None, quiet)) as progress:
        summary = runner.run(spec, given, out, runner.Options(**options), progress)
    if not quiet:
        say_summary(summary, out, time.monotonic() - start)
    for note in summary.left_out if quiet else ():
        say(printable(note))
    say_failures(summary.failures)
    if as_json:
        emit_json(summary)
    return 1 if summary.failed else 0
