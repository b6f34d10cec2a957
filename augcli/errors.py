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


def nearest_name(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name closest to a wrong one."""
    from difflib import get_close_matches

    names = sorted(valid)
    if close := get_close_matches(name.lower()[:100], names, n=1, cutoff=0.5):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {some(names, 60)}."


def some(items: Sequence[str], most: int = 5) -> str:
    """The first few of a list that may be long."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def missing_extra(feature: str, extra: str) -> str:
    return f"{feature} needs the '{extra}' extra. Install it with: pip install 'augcli[{extra}]'"
