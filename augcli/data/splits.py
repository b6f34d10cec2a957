"""The names of splits."""

import re
from functools import lru_cache

_USUAL = r"(?:(train)(?:ing|val)?|(val)(?:id|idation)?|(test)(?:ing)?)(?:[-_ ]?\d{4})?"
_SPELLINGS = {
    "train": r"train(?:ing)?(?:[-_ ]?val(?:id|idation)?)?|trn|(?-i:(?<=[a-z])Tr$)",
    "val": r"val(?:id|idate|idation)?|dev(?:el)?",
    "test": r"test(?:ing)?|eval(?:uation)?|h[eo]ld[-_ ]?out|pred(?:ict|ictions?)?|unseen|tst|(?-i:(?<=[a-z])Ts$)",
}
_GLUED = r"(?i:set|data|dataset|image|img|annot|annotation|label|mask|list|file|gt)s?(?![a-z])"
_CASE_CHANGE = r"(?<=[a-z])(?=[A-Z])"
_WORD = re.compile(
    rf"(?:(?<![A-Za-z])|{_CASE_CHANGE})"
    rf"(?i:{'|'.join(f'(?P<{kind}>{spelling})' for kind, spelling in _SPELLINGS.items())})"
    rf"(?:(?![A-Za-z])|{_CASE_CHANGE}|(?={_GLUED}))"
)


@lru_cache(4096)
def split_word(name: str) -> re.Match[str] | None:
    """The word of a name that speaks of a split, as in leaf_test, testA or devset. train_test_split has none."""
    words = list(_WORD.finditer(name))
    is_mixed = len({word.lastgroup == "train" for word in words}) > 1
    return words[0] if words and not is_mixed else None


def kind_of(split: str) -> str:
    """train, val or test, for a name with any word for them; empty for another name."""
    word = split_word(split)
    return word.lastgroup or "" if word else ""


def usual_kind(name: str) -> str:
    """As `kind_of`, for a name that is nothing but a usual word for a split, such as Valid or train2017."""
    match = re.fullmatch(rf"{_USUAL}(?:[-_](?:images?|imgs?))?", name.strip(), re.IGNORECASE)
    return match[match.lastindex or 0].lower() if match else ""


def held_kind(split: str) -> str:
    """val or test, for any spelling of them; empty for another name."""
    kind = kind_of(split)
    return "" if kind == "train" else kind


def plain_split(split: str) -> str:
    """One name for all spellings of a split. A source in no split is training data."""
    return kind_of(split) or split or "train"


def split_order(split: str) -> tuple[int, str]:
    """A key that puts training first and tests last."""
    return ("", "val", "test").index(held_kind(split)), split


def split_within(name: str) -> str:
    """The split that a file's name speaks of, as train2017 in instances_train2017."""
    if not (word := split_word(name)):
        return ""
    year = re.match(r"[-_ ]?\d{4}(?![a-z])", name[word.end() :], re.IGNORECASE)
    return word[0] + (year[0] if year else "")


def renamed_split(name: str, new: str) -> str:
    """The name with another word for its split: leaf_train becomes leaf_val."""
    word = split_word(name)
    return name[: word.start()] + new + name[word.end() :] if word else name
