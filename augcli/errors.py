"""What can go wrong. Each message is meant for the user as it stands: it names the cause and the fix."""

from collections.abc import Iterable, Sequence


class AugcliError(Exception):
    """The base of every error that augcli raises on purpose."""


class SpecError(AugcliError):
    """The spec, or an option that overrides it, is not valid."""


class DataError(AugcliError):
    """The input is not a data set that augcli can carry."""


class Refusal(AugcliError):
    """The run would lose or mix up files, so it did not start."""


class ImageError(AugcliError):
    """One source can't be processed. A run records this and goes on."""


class RunError(AugcliError):
    """The run could not go on. The same command resumes it."""


def close_name(name: str, valid: Iterable[str]) -> str | None:
    """The valid name that a wrong one may be a slip for."""
    from difflib import get_close_matches

    spellings = {each.lower(): each for each in sorted(valid)}
    close = get_close_matches(name.lower()[:100], spellings, n=1, cutoff=0.7)
    close = close or [
        each for each in spellings if name.lower() in each.split("_") or sorted(name.lower()) == sorted(each)
    ]
    return spellings[close[0]] if close else None


def nearest_name(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name closest to a wrong one, or else all of them."""
    names = sorted(valid)
    if close := close_name(name, names):
        return f"Did you mean '{close}'?"
    return f"Choose from: {some(names, 60)}."


def some(items: Sequence[str], most: int = 5) -> str:
    """The first few of a list that may be long."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def missing_extra(feature: str, extra: str) -> str:
    return f"{feature} needs the '{extra}' extra. Install it with: pip install 'augcli[{extra}]'"
