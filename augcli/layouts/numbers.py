"""Coordinates as people type them."""

import math
import re
from functools import lru_cache

_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")


@lru_cache(8192)  # Coordinates are mostly the same few thousand whole numbers.
def parse_number(text: str) -> float:
    """A comma is a decimal mark. Raises ValueError with what is wrong."""
    text = text.strip()
    if "," in text and _THOUSANDS.fullmatch(text):
        raise ValueError(f"'{text}' may mean thousands or decimals; write it without the comma, or with a point")
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"'{text[:40]}' is not a number")
    return number
