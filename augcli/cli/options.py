"""Options that several commands share."""

import os
import sys
from collections.abc import Callable
from typing import Any

import click

PATH = click.Path(readable=False)
"""It checks nothing, since a URL is no file, but it lets shells complete file names."""

plugin_option = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    type=PATH,
    metavar="FILE",
    help="A Python file of your own steps. May be repeated.",
)
set_option = click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Override a key of the spec, as in split.val=0.1."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
workers_option = click.option(
    "-j", "--workers", type=click.IntRange(1, 1024), metavar="N", help="Worker processes. [default: usable CPUs]"
)


def input_options[F: Callable[..., Any]](command: F) -> F:
    for option in (
        plugin_option,
        click.option("--layout", metavar="NAME", help="Read IN as this layout, such as folders or yolo."),
        click.option("--pair", "pairs", multiple=True, type=PATH, metavar="DIR", help="A folder of second pictures."),
        click.option("--masks", type=PATH, metavar="DIR", help="The folder of masks."),
        click.option(
            "--images", type=PATH, metavar="DIR", help="Where the images of a CSV, a COCO file or a list are."
        ),
    ):
        command = option(command)
    return command


def source_of(argument: str, null: bool = False) -> str | list[str]:
    """IN itself, or for `-` the paths on standard input."""
    if argument != "-":
        return argument
    if sys.stdin.isatty():
        raise click.UsageError("IN is -, so pipe paths in, as in: find in -name '*.jpg' | augcli run spec.yaml - out")
    data = sys.stdin.buffer.read().removeprefix(b"\xef\xbb\xbf")
    if not null and b"\0" in data:
        raise click.UsageError("The list holds NUL bytes. Add -0 if they part the paths, or save the list as UTF-8.")
    return [os.fsdecode(path) for path in (data.split(b"\0") if null else data.splitlines())]
