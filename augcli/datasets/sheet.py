"""Reads a CSV as people save it into a header and rows, and writes one that is safe in a spreadsheet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from augcli.codec import is_image_name
from augcli.errors import DataError, nearest_name

_DELIMITERS = ",\t;|"
_PROBED_ROWS = 200
_IMAGE_HEADINGS = r"(image|img|file|filename|path)s?(id|name|path|file|filename)?"


class Sheet(NamedTuple):
    name: str
    header: list[str]
    rows: list[list[str]]
    lines: Sequence[int]

    def column(self, *headings: str) -> int | None:
        plain = [plain_heading(cell) for cell in self.header]
        return next((plain.index(heading) for heading in headings if heading in plain), None)

    def named(self, heading: str | None, option: str) -> int | None:
        """The column that an option names, if it is given."""
        if heading is None:
            return None
        column = self.header.index(heading) if heading in self.header else self.column(plain_heading(heading))
        if column is None:
            raise DataError(f"{self.name} has no column '{heading}' for {option}. {nearest_name(heading, self.header)}")
        return column


def plain_heading(cell: str) -> str:
    return re.sub(r"[\s_-]", "", cell).casefold()


def heading_rank(cell: str) -> int:
    """How strongly a heading says that its column names images."""
    plain = plain_heading(cell)
    return 2 if re.fullmatch(_IMAGE_HEADINGS, plain) else {"id": 1, "label": -1, "class": -1, "": -1}.get(plain, 0)


def _numbered_rows(text: str, delimiter: str, name: str) -> Iterable[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{name}:{line}: not valid CSV ({error}). Look for a quote that is never closed.") from None


def read_sheet(data: bytes, name: str, encoding: str, names_file: Callable[[str], bool]) -> Sheet | None:
    """None if no cell names an image. The rows that do show which separator is meant and where the header is."""
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise DataError(
            f"{name} is not {encoding} text. Save it as CSV UTF-8, or name its encoding in the spec, "
            "as in csv: {encoding: cp1252} or csv: {encoding: utf-16}."
        ) from None
    for probed in (_PROBED_ROWS, None):
        heads = {
            mark: list(islice(_numbered_rows(text, mark, name), probed))
            for mark in _DELIMITERS
            if mark in text[:65536] + ","
        }
        hits = {
            mark: [
                (index, column)
                for index, (_, row) in enumerate(head)
                for column, cell in enumerate(row)
                if names_file(cell)
            ]
            for mark, head in heads.items()
        }
        delimiter = max(hits, key=lambda mark: len(hits[mark]))
        if hits[delimiter]:
            break
    else:
        return None
    column = Counter(column for _, column in hits[delimiter]).most_common(1)[0][0]
    first = min(index for index, at in hits[delimiter] if at == column)
    numbered = list(_numbered_rows(text, delimiter, name))
    top = _header_index([row for _, row in numbered[: first + _PROBED_ROWS]], first, column, name)
    return _rectangular(name, [cell.strip() for cell in numbered[top][1]], numbered[top + 1 :])


def _header_index(rows: list[list[str]], first: int, column: int, name: str) -> int:
    """Going up from the first row whose file exists, past rows whose files are missing."""
    values = {(at, cell) for row in rows[first:] for at, cell in enumerate(row) if cell.strip()}
    for index in reversed(range(first)):
        cell = "".join(rows[index][column : column + 1]).strip()
        if heading_rank(cell) > 0:
            return index
        if cell and not (is_image_name(cell) or cell[-1].isdigit() or values & set(enumerate(rows[index]))):
            return index
    if (
        first
        and not is_image_name("".join(rows[0][column : column + 1]).strip())
        and not values & set(enumerate(rows[0]))
    ):
        return 0
    raise DataError(f"{name} has no header row. Add one that names the columns, as in: image,label")


def _rectangular(name: str, header: list[str], numbered: list[tuple[int, list[str]]]) -> Sheet:
    width = len(header)
    while not header[width - 1] and not any("".join(row[width - 1 : width]).strip() for _, row in numbered):
        width -= 1  # Spreadsheets pad rows with empty columns.
    for line, row in numbered:
        if any(map(str.strip, row[width:])):
            raise DataError(
                f"{name}:{line}: the row has {len(row)} cells and the header {width}. "
                "Put a value that holds the separator in double quotes."
            )
    rows = [row[:width] + [""] * (width - len(row)) for _, row in numbered]
    return Sheet(name, header[:width], rows, [line for line, _ in numbered])


def path_cell(path: str) -> str:
    """A spreadsheet would run a name such as =1+1. With ./ before it, it is text and still the same file."""
    return "./" + path if path.startswith(tuple("=+-@\t\r ")) else path


def write_sheet(path: str, rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter="\t" if path.lower().endswith(".tsv") else ",", lineterminator="\n").writerows(rows)
    return text.getvalue().encode(errors="surrogateescape")
