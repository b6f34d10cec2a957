"""Writes CSVs that are safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from types import SimpleNamespace

_FORMULA_STARTS = tuple("=+-@\t\r ")


def path_cell(path: str) -> str:
    """A spreadsheet would run a name such as =1+1. With ./ before it, it is text and still the same file."""
    return "./" + path if path.startswith(_FORMULA_STARTS) else path


def text_cell(text: str) -> str:
    """A name that no CSV of IN held, marked as text if a spreadsheet would run it."""
    return "'" + text if text.startswith(_FORMULA_STARTS) and not re.fullmatch(r"[-+]?[\d.]+", text) else text


def write_sheet(path: str, rows: Iterable[Sequence[object]], delimiter: str = ",") -> bytes:
    """`delimiter` counts if it is a space, or if the extension does not say."""
    if delimiter == " ":
        return "".join(" ".join(map(str, row)).rstrip() + "\n" for row in rows).encode(errors="surrogateescape")
    delimiter = {".csv": ",", ".tsv": "\t"}.get(path[-4:].lower(), delimiter)
    # The csv module quotes only the line breaks that its own line ending has, so that is changed afterwards.
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append), delimiter=delimiter, lineterminator="\r\n").writerows(rows)
    return "".join(line[:-2] + "\n" for line in lines).encode(errors="surrogateescape")
