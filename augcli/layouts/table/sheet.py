"""Reads a CSV as people save it, or a list with a label after each name, into a header and rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from augcli.codec import is_image_name
from augcli.errors import DataError, nearest_name
from augcli.layouts.words import heading_rank, plain_heading

_DELIMITERS = ",\t;| "
_PROBED_ROWS = 200
_LONE_RETURN = "\udc0d"  # No decoded text holds it.


class Sheet(NamedTuple):
    name: str
    header: list[str]
    rows: list[list[str]]
    lines: Sequence[int]
    has_header: bool = True
    delimiter: str = ","

    def without(self, headings: Collection[str]) -> Sheet:
        kept = [at for at, heading in enumerate(self.header) if heading not in headings]
        if len(kept) == len(self.header):
            return self
        rows = [[row[at] for at in kept] for row in self.rows]
        return self._replace(header=[self.header[at] for at in kept], rows=rows)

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


def _numbered_rows(text: str, delimiter: str, name: str) -> Iterable[tuple[int, list[str]]]:
    if delimiter == " ":
        yield from _spaced_rows(text)
        return
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{name}:{line}: not valid CSV ({error}). Look for a quote that is never closed.") from None


def _spaced_rows(text: str) -> Iterable[tuple[int, list[str]]]:
    """A name may have spaces of its own, up to its extension."""
    for number, line in enumerate(text.splitlines(), 1):
        words = line.split()
        end = next((at + 1 for at, word in enumerate(words[:-1]) if is_image_name(word)), 1)
        if words and not line.startswith("#"):
            yield number, words if words[0].isdecimal() else [" ".join(words[:end]), *words[end:]]


def read_sheet(data: bytes, name: str, encoding: str, names_file: Callable[[str], bool]) -> Sheet | None:
    """None if no cell names an image, or all do. Those that do show the separator, and where the header is."""
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise DataError(
            f"{name} is not {encoding} text. Save it as CSV UTF-8, or name its encoding in the spec, "
            "as in csv: {encoding: cp1252} or csv: {encoding: utf-16}."
        ) from None
    if re.match(r"[^\r\n]*\r?\n", text):  # Lines end in a line feed, so a carriage return alone is part of a cell.
        text = re.sub(r"\r(?!\r*\n|\Z)", _LONE_RETURN, text)
    delimiter, hits = _named_files(text, name, names_file, _PROBED_ROWS)
    if not hits:
        delimiter, hits = _named_files(text, name, names_file, None)
    if not hits:
        return None
    column = Counter(column for _, column in hits).most_common(1)[0][0]
    first = min(index for index, at in hits if at == column)
    numbered = list(_numbered_rows(text, delimiter, name))
    if '"' in text:
        _refuse_open_quotes(numbered, delimiter, name, names_file)
    if _LONE_RETURN in text:
        numbered = [(line, [cell.replace(_LONE_RETURN, "\r") for cell in row]) for line, row in numbered]
    top = _header_index([row for _, row in numbered[: first + _PROBED_ROWS]], first, column)
    if top is None:
        return _without_header(name, numbered, column, delimiter)
    sheet = _rectangular(name, [cell.strip() for cell in numbered[top][1]], numbered[top + 1 :])
    return sheet._replace(delimiter=delimiter)


def _without_header(name: str, numbered: list[tuple[int, list[str]]], column: int, delimiter: str) -> Sheet | None:
    """Words, flags of 0 and 1, and one number need none. More numbers might be a place."""
    others = [[cell.strip() for at, cell in enumerate(row) if at != column and cell.strip()] for _, row in numbered]
    if all(is_image_name(cell) for cells in others for cell in cells):
        return None
    width = max(map(len, others)) + 1
    numbers = [re.findall(r"(?<![\w.])-?\d[\d.]*(?![\w.])", " ".join(cells)) for cells in others]
    if 4 * sum(len(each) > 1 and not set(each) <= {"0", "1"} for each in numbers) > len(numbers):
        raise DataError(
            f"{name} has no header row, and its numbers may be places in the image. Add one that names its {width} "
            "columns, as in: image,label"
        )
    header = [f"column {at + 1}" if at != column else "image" for at in range(max(width, column + 1))]
    return _rectangular(name, header, numbered)._replace(has_header=False, delimiter=delimiter)


def _named_files(
    text: str, name: str, names_file: Callable[[str], bool], row_count: int | None
) -> tuple[str, list[tuple[int, int]]]:
    """The separator under which most cells name files, and the row and column of each such cell."""
    hits: dict[str, list[tuple[int, int]]] = {}
    for mark in _DELIMITERS:
        is_needless = mark == " " and any(hits.values())  # Spaces are the last resort.
        if mark == "," or (mark in text[:65536] and not is_needless):
            rows = enumerate(islice(_numbered_rows(text, mark, name), row_count))
            hits[mark] = [(index, at) for index, (_, row) in rows for at, cell in enumerate(row) if names_file(cell)]
    return max(hits.items(), key=lambda item: len(item[1]))


def _refuse_open_quotes(
    numbered: list[tuple[int, list[str]]], delimiter: str, name: str, names_file: Callable[[str], bool]
) -> None:
    """A quote that is never closed takes the rows after it into one cell."""
    for line, row in numbered:
        swallowed = [inner for cell in row if "\n" in cell or "\r" in cell for inner in cell.splitlines()[1:]]
        cells = (cell.strip('" ') for inner in swallowed for cell in inner.split(delimiter))
        if any(names_file(cell) or is_image_name(cell) for cell in cells):
            raise DataError(f"{name}:{line}: a quote is never closed, so the rows after it are in one cell. Close it.")


def _header_index(rows: list[list[str]], first: int, column: int) -> int | None:
    """Going up from the first row whose file exists, past rows whose files are missing."""
    values = {(at, cell) for row in rows[first:] for at, cell in enumerate(row) if cell.strip()}
    for index in reversed(range(first)):
        cell = "".join(rows[index][column : column + 1]).strip()
        if heading_rank(cell) > 0:
            return index
        if cell and not (is_image_name(cell) or cell[-1].isdigit() or values & set(enumerate(rows[index]))):
            return index
    top_cell = "".join(rows[0][column : column + 1]).strip()
    if first and not is_image_name(top_cell) and not values & set(enumerate(rows[0])):
        return 0
    return None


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
