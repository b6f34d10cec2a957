"""The patterns of the spec's `exclude` and `input`."""

import fnmatch
import re
from collections.abc import Callable
from functools import cache

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{id}": "(?P<id>.*)"}


def _trimmed(pattern: str) -> str:
    return pattern.replace("\\", "/").removeprefix("./")


def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """A pattern matches a path, a folder above it or, from any depth, the end of either."""
    if not patterns:
        return lambda path: False
    trimmed = (_trimmed(pattern).removeprefix("**/").strip("/") for pattern in patterns)
    globs = [glob for pattern in trimmed for glob in {pattern, pattern.replace("/**/", "/")}]
    match = re.compile("|".join(map(fnmatch.translate, globs)), re.IGNORECASE).match

    @cache
    def is_matched(path: str) -> bool:
        parts = path.split("/")
        if any(match("/".join(parts[at:])) for at in range(len(parts))):
            return True
        return len(parts) > 1 and is_matched("/".join(parts[:-1]))

    return is_matched


def ids_by_pattern(pattern: str, paths: list[str]) -> dict[str, str]:
    """The paths that a pattern of `input` matches from the top of IN, each with its {id}. A folder takes all below."""
    pieces = re.split(r"(\*\*/|\*\*|\*|\?|\{id\})", _trimmed(pattern).strip("/"))
    expression = "".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces)
    below = "" if "{id}" in pieces else "(?:/.*)?"
    match = re.compile(expression + below, re.IGNORECASE | re.DOTALL).fullmatch
    return {path: found.groupdict().get("id", path) for path in paths if (found := match(path))}
