"""augcli run"""

import time
from contextlib import closing

import click

from augcli.cli.options import PATH, input_options, json_option, source_of, workers_option
from augcli.cli.report import emit_json, say_failures, say_summary


@click.command()
@click.argument("spec", type=PATH)
@click.argument("source", type=PATH, metavar="IN")
@click.argument("out", type=PATH)
@click.option("-n", "--copies", type=int, metavar="N", help="Copies of each image. Overrides the spec.")
@click.option("--seed", type=int, metavar="N", help="Overrides the spec.")
@click.option("--prefix", help="Starts each copy's name. Overrides the spec.")
@click.option("--format", metavar="NAME", help="jpg, png, webp, tiff, bmp or npy. Overrides the spec.")
@workers_option
@click.option("--overwrite", is_flag=True, help="Replace and remove augcli's own outdated outputs.")
@click.option("--dry-run", is_flag=True, help="Say what would be written, kept and removed.")
@json_option
@click.option("--print", "print_paths", is_flag=True, help="Print each output's path as it appears.")
@click.option("-0", "--null", is_flag=True, help="Paths that are read and printed end in NUL, not a new line.")
@click.option("-q", "--quiet", is_flag=True, help="Say nothing but failures and errors.")
@input_options
@click.option("--cluster", metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
def run(
    spec: str,
    source: str,
    out: str,
    workers: int | None,
    overwrite: bool,
    dry_run: bool,
    as_json: bool,
    print_paths: bool,
    null: bool,
    quiet: bool,
    images: str | None,
    masks: str | None,
    layout: str | None,
    plugins: tuple[str, ...],
    cluster: str | None,
    **overrides: int | str | None,
) -> int:
    """Write the augmented data set.

    IN is a folder, an image, a CSV, a YOLO, COCO or VOC data set, an .npz, or - for paths on
    standard input. IN and OUT may be s3:// URLs. Run the same command again to resume or top up.

    \b
    Examples:
      augcli run spec.yaml photos/ out/
      augcli run spec.yaml labels.csv out/ --images photos/ -n 10
      augcli run spec.yaml dataset/data.yaml out/ --overwrite
      find in -name '*.jpg' -print0 | augcli run spec.yaml - out/ --images in -0 --print

    \b
    Exit codes:
      0  everything is there        2         bad input or a refusal; nothing was written
      1  some of it failed          130, 143  interrupted or terminated
    """
    if as_json and print_paths:
        raise click.UsageError("--json and --print both write to standard output. Choose one.")
    start = time.monotonic()
    from augcli import runner
    from augcli.cli.progress import TerminalProgress
    from augcli.spec import load_spec, with_overrides

    loaded = with_overrides(load_spec(spec, plugins), **overrides)
    given = runner.Input(source_of(source, null), images, masks, layout)
    with closing(TerminalProgress(out, (b"\0" if null else b"\n") if print_paths else None, quiet)) as progress:
        summary = runner.run(loaded, given, out, runner.Options(workers, overwrite, dry_run, cluster), progress)
    if not quiet:
        say_summary(summary, out, time.monotonic() - start)
    say_failures(summary.failures)
    if as_json:
        emit_json(summary)
    return 1 if summary.failed else 0
