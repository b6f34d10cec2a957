"""The words by which people name images and their masks, in folders and in headings."""

import re
from functools import lru_cache

from augcli.data.paths import words_of
from augcli.data.splits import split_word

IMAGE_WORD = r"images?|imgs?|jpegimages|rgb|inputs?|frames?|leftimg8bit"
MASK_WORD = r"masks?|labels?|annotations?|annot|ann|seg|segs|segmentations?|gt|ground_?truths?|trimaps?|targets?"
MASK_WORD += r"|gt(?:fine|coarse)(?:_labelids)?"  # Cityscapes.
_PLAIN_WORD = re.compile(r"images?|imgs?|jpe?g|png|data|datasets?|sets?|files?|folder|dir|split|\d+|[a-z]")
_IMAGE_HEADINGS = r"(image|img|file|filename|path)s?(id|name|path|file|filename)?"
_IMAGE_FOLDER = re.compile(r"(jpeg|png)?(images?|imgs?)", re.IGNORECASE)
_TARGET_WORD = re.compile(rf"{MASK_WORD}|truth|manual|depths?|disp|disparity|normals?|alpha|mattes?|edges?|maps?")


def is_image_folder(name: str) -> bool:
    return bool(_IMAGE_FOLDER.fullmatch(name))


@lru_cache(4096)
def is_plain(name: str) -> bool:
    """Whether a folder's name, apart from any word for a split, says nothing of what its images show."""
    return all(_PLAIN_WORD.fullmatch(word) for word in words_of(beside_split(name)))


def beside_split(name: str) -> str:
    """What a name says apart from its word for a split: leaf in leaf_test."""
    word = split_word(name)
    return " ".join(words_of(f"{name[: word.start()]} {name[word.end() :]}" if word else name))


def speaks_of_targets(text: str) -> bool:
    """Whether a name has a word for what a model learns to give, such as mask, gt or depth."""
    return any(_TARGET_WORD.fullmatch(word) for word in words_of(beside_split(text)))


def plain_heading(cell: str) -> str:
    return re.sub(r"[\s_-]", "", cell).casefold()


def heading_rank(cell: str) -> int:
    """How strongly a heading says that its column names images."""
    plain = plain_heading(cell)
    return 2 if re.fullmatch(_IMAGE_HEADINGS, plain) else {"id": 1, "label": -1, "class": -1, "": -1}.get(plain, 0)
