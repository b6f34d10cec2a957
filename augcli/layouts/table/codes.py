"""Columns that say a row's class in another way, such as `class_id` beside `class`."""

import re
import unicodedata

from augcli.layouts.table.sheet import Sheet
from augcli.layouts.words import plain_heading

type Codes = dict[str, str]
"""Each class's cell."""

_HEADINGS = "(class|label|category)(id|idx|index|num|number|code|name)?$|^target$"


def find_codes(sheet: Sheet, free: list[int], class_column: int) -> dict[int, Codes]:
    """By column, where the heading suggests it and the cells match the classes one to one."""
    found = {}
    for at in free:
        if at != class_column and re.search(_HEADINGS, plain_heading(sheet.header[at])):
            pairs = {(unicodedata.normalize("NFC", row[class_column]).strip(), row[at].strip()) for row in sheet.rows}
            if len(pairs) == len(dict(pairs)) == len({code for _, code in pairs}):
                found[at] = dict(pairs)
    return found


def new_codes(old: Codes, renames: dict[str, str | None], order: list[str]) -> Codes:
    """An order numbers them anew. Merged classes share the code of the one whose name they take, or the lowest."""
    numbers = [int(code) for name, code in old.items() if name and code.isdecimal()]
    if order and numbers:
        first = 1 if min(numbers) else 0
        return {name: str(number) for number, name in enumerate(order, first)}
    new = {name: code for name, code in old.items() if renames.get(name, name) == name}
    for name in sorted(old, key=lambda name: (len(old[name]), old[name])):
        if renamed := renames.get(name):
            new.setdefault(renamed, old[name])
    return new
