"""Sorts files into families: those of one folder and extension whose names differ only in an id."""

import glob
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from augcli.codec import READABLE
from augcli.data.paths import fold
from augcli.layouts.words import IMAGE_WORD, MASK_WORD
from augcli.store import join

_ROLE = rf"{IMAGE_WORD}|{MASK_WORD}|depth|sat|l|m|{'|'.join(READABLE)}"
_IS_ROLE = re.compile(rf"[-_. ]*(?:{_ROLE})(?:[-_]\d\d?)?[-_. ]*", re.IGNORECASE).fullmatch
# It reads a stem backwards, which is several times faster: mask_2, or _drawn, or the x2 of 7x2 or birdx2.
_LAST_WORD = re.compile(
    r"\d\d?[-_]ksam[-_. ]|\d*[a-z][a-z\d]*[-_. ]+|\d?[a-z]+(?=\d)|[2348]x(?=[a-z]{3})", re.IGNORECASE
).match
_HEAD = re.compile(rf"\D+(?=\d)|(?:{_ROLE})[-_ ](?=..)", re.IGNORECASE).match
UPLOAD_ID = re.compile(r"^[0-9a-f]{8}(-|__)(?![0-9a-f]{4}-)")
"""What Label Studio puts before the name of each file."""
_LEAST_SHARE = 0.1

Stems = dict[str, str]
"""What is left of each file's stem, by its path."""


@dataclass(eq=False)
class Family:
    """Each file is named head, id, words, extension: img_ 007 _left _mask .png."""

    folder: str
    extension: str
    ids: dict[str, str]
    """Each file's, by its path."""
    head: str = ""
    words: tuple[str, ...] = ()
    is_exact: bool = True
    """Its ids are spelt as those of its partners are, zeros and all."""

    @property
    def tail(self) -> str:
        return "".join(self.words)

    @property
    def first(self) -> str:
        return next(iter(self.ids))

    @cached_property
    def spellings(self) -> list[tuple[int, dict[str, str]]]:
        """The files by each name that a partner may know them by, with the count of letters that it leaves out."""
        spellings = []
        for head in dict.fromkeys((self.head, "")):
            for count in range(len(self.words), -1, -1):
                before, after = fold(head), fold("".join(self.words[:count]))
                loss = len(self.head + self.tail) - len(before + after)
                spellings.append((loss, {before + number + after: path for path, number in self.ids.items()}))
        if not self.is_exact and any(number.startswith("0") for number in self.ids.values()):
            loss = len(self.head + self.tail) + 1
            spellings.append((loss, {without_zeros(number): path for path, number in self.ids.items()}))
        return spellings


def without_zeros(number: str) -> str:
    return number.lstrip("0") or number[:1]


def _by_folder(paths: Iterable[str]) -> dict[tuple[str, str], Stems]:
    groups: dict[tuple[str, str], Stems] = defaultdict(dict)
    for path in paths:
        folder, _, name = path.rpartition("/")
        stem, dot, extension = name.rpartition(".")
        groups[folder, extension.lower() if dot else ""][path] = stem or name
    return groups


def _folded(stems: Stems) -> Stems:
    return {path: fold(stem) for path, stem in stems.items()}


def by_stem(paths: Iterable[str], may_have_upload_ids: bool = False) -> list[Family]:
    """Families whose ids are their whole stems."""
    found = [Family(folder, extension, _folded(stems)) for (folder, extension), stems in _by_folder(paths).items()]
    for family in found if may_have_upload_ids else ():
        if all(map(UPLOAD_ID.match, family.ids.values())):
            family.spellings.append((9, {UPLOAD_ID.sub("", stem): path for path, stem in family.ids.items()}))
    return found


def by_ids(ids: dict[str, str]) -> list[Family]:
    """Families of files whose ids are known."""
    groups = _by_folder(ids).items()
    return [Family(*place, {path: fold(ids[path]) for path in stems}, is_exact=False) for place, stems in groups]


def families(paths: Iterable[str]) -> list[Family]:
    found = []
    for (folder, extension), stems in _by_folder(paths).items():
        for last, ending_so in _grouped(stems, _last_word):
            words, rest = _without_words(ending_so, last or _shared_number(ending_so))
            for head, starting_so in _grouped(rest, _head):
                ids = {path: fold(stem[len(head) :]) for path, stem in starting_so.items()}
                found.append(Family(folder, extension, ids, head, words, is_exact=False))
    return found


def _last_word(stem: str) -> str:
    if found := _LAST_WORD(stem[::-1]):
        return stem[-found.end() :]
    return stem if stem.isalpha() and len(stem) > 1 and _IS_ROLE(stem) else ""


def _shared_number(stems: Stems) -> str:
    """Such as the channel's _0000 that follows each id."""
    found = re.search(r"(?<=\d)[-_]\d+$", next(iter(stems.values())))
    return found[0] if found and len(stems) > 1 and all(stem.endswith(found[0]) for stem in stems.values()) else ""


def _head(stem: str) -> str:
    found = _HEAD(stem)
    return found[0] if found else ""


def _grouped(stems: Stems, affix_of: Callable[[str], str]) -> Iterator[tuple[str, Stems]]:
    """By each affix that is common or that names a role; then the rest, under no affix."""
    groups: dict[str, Stems] = defaultdict(dict)
    for path, stem in stems.items():
        groups[affix_of(stem)][path] = stem
    rest = groups.pop("", {})
    for affix, members in groups.items():
        if len(members) >= min(max(2, _LEAST_SHARE * len(stems)), len(stems)) or _IS_ROLE(affix):
            yield affix, members
        else:
            rest |= members
    if rest:
        yield "", rest


def _without_words(stems: Stems, last: str) -> tuple[tuple[str, ...], Stems]:
    """The last word and any before it that all the stems share, and the stems without them."""
    words: tuple[str, ...] = ()
    while last:
        words, stems = (last, *words), {path: stem[: -len(last)] for path, stem in stems.items()}
        last = _last_word(next(iter(stems.values())))
        if not all(stem.endswith(last) and stem != last for stem in stems.values()):
            break
    return words, stems


def patterns_for(group: Sequence[Family], middle: str = "{id}") -> list[str]:
    """Patterns that match these families, to paste into a spec. With `*` as the middle, they are for `exclude`."""
    escape = glob.escape if middle == "*" else str
    kinds = defaultdict(list)
    for family in group:
        head = family.head if len({each.head for each in group}) == 1 else ""
        name = f"{escape(head)}{middle}{escape(family.tail)}" + f".{family.extension}".rstrip(".")
        kinds[name, family.folder.count("/"), not family.folder].append(escape(family.folder))
    patterns = []
    for (name, _, _), folders in kinds.items():
        folders = list(dict.fromkeys(folders))
        if len(folders) > 4:
            columns = zip(*(folder.split("/") for folder in folders), strict=True)
            folders = ["/".join(column[0] if len(set(column)) == 1 else "*" for column in columns)]
        patterns += [join(folder, name) for folder in folders]
    return patterns
