"""Words results for a person, on standard error, and for a program, on standard output."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from augcli.errors import counted, some

if TYPE_CHECKING:
    from augcli.runner import Failure, Summary
    from augcli.tools.check.findings import Finding


def say(text: str) -> None:
    with suppress(OSError):
        print(text, file=sys.stderr, flush=True)


def emit(data: str | bytes) -> None:
    """Write to standard output. A reader that has had enough, like `head`, does not stop the work."""
    try:
        sys.stdout.buffer.write(data.encode(errors="surrogateescape") + b"\n" if isinstance(data, str) else data)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def emit_json(result: Any) -> None:
    import dataclasses
    import json

    emit(json.dumps(dataclasses.asdict(result) if hasattr(result, "__dataclass_fields__") else result))


def printable(text: str) -> str:
    """A file's name must not be able to break a line or steer the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def say_failures(failures: Iterable[Failure | Finding], word: str = "Failed") -> None:
    for failure in failures:
        say(printable(f"{word}: {failure.path}: {failure.reason}"))


def say_summary(summary: Summary, out: str, seconds: float) -> None:
    layout = f"{summary.layout} to {summary.to}" if summary.to else summary.layout
    say(f"Layout: {layout}, {counted(summary.sources, 'source')}.")
    splits = [f"{name} ({count:,})" for name, count in summary.splits.items()]
    understood = {f"Classes ({len(summary.classes):,})": summary.classes, "Splits": splits, "Carried": summary.carried}
    for heading, items in understood.items():
        if items:
            say(printable(f"{heading}: {some(items, 8)}."))
    images = counted(summary.written, "image")
    if summary.dry_run:
        line = f"Would write {images} (about {_size(summary.estimated_bytes or 0)}) to {out}, "
        line += f"keep {summary.up_to_date:,} and remove {summary.removed:,}"
    else:
        counts = {"up to date": summary.up_to_date, "removed": summary.removed, "failed": summary.failed}
        line = f"Wrote {images} to {out} in {seconds:.1f} s"
        line += "".join(f", {count:,} {word}" for word, count in counts.items() if count)
    for text in (line + ".", *summary.notes):
        say(printable(text))


def _size(count: int) -> str:
    power = min(max((len(str(count)) - 1) // 3, 1), 4)
    return f"{count / 1000**power:.1f} {' kMGT'[power]}B"
