"""Paths as text, with `/` between their parts."""

import posixpath
import re
import unicodedata

from augcli.data.splits import kind_of, renamed_split, split_word
from augcli.store import join


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def stem_of(path: str) -> str:
    name = name_of(path)
    return name.rpartition(".")[0] or name


def without_extension(path: str) -> str:
    return join(folder_of(path), stem_of(path))


def relocated(path: str, old: str, new: str) -> str:
    """A path under another split: train2017/ becomes val2017/, and a path without a split goes under one."""
    if old == new:
        return path
    word = found[0] if (found := split_word(new)) else new
    if old and (found := re.search(rf"(?<![^\W_]){re.escape(old)}(?![^\W_])", path)):
        return path[: found.start()] + (renamed_split(old, word) if kind_of(old) else new) + path[found.end() :]
    parts = path.split("/")
    for at, part in enumerate(parts if kind_of(old) else ()):
        if kind_of(part) == kind_of(old):  # As the masks of x_train lie in y_train.
            return "/".join([*parts[:at], renamed_split(part, word), *parts[at + 1 :]])
    return join(new, path)


def relative(location: str, root: str) -> str:
    if location.startswith(root + "/"):
        return location[len(root) + 1 :]
    return posixpath.relpath("/" + location.lstrip("/"), "/" + root.lstrip("/")).removesuffix(".")


def contained(path: str) -> str:
    """A relative path with the steps that would climb out of OUT left off."""
    return "/".join(part for part in path.split("/") if part not in ("", ".", "..")) if ".." in path else path


def fold(name: str) -> str:
    """A name as a file system that ignores case and accents' encodings sees it."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def folder_name(label: str) -> str:
    """A label as one visible folder, with what would make it a path written as in a URL."""
    return re.sub(r"^\.|[/\\\0]", lambda mark: f"%{ord(mark[0]):02X}", label)


def words_of(name: str) -> list[str]:
    """In lower case: gtFine_val2017 has gt, fine, val and 2017."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+", name)]
