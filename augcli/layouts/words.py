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
_INPUT_WORDS = {
    "lr", "lq", "low", "lowres", "noisy", "noise", "noised", "input", "inputs", "blur", "blurry", "blurred", "hazy",
    "haze", "rain", "rainy", "degraded",
}  # fmt: skip
_TARGET_WORDS = {
    "hr", "hq", "high", "highres", "gt", "groundtruth", "truth", "clean", "clear", "sharp", "target", "targets",
    "norain", "restored", "denoised", "deblurred",
}  # fmt: skip
_DEPTH_WORDS = {"depth", "depths", "disp", "disparity"}
_IMAGE_OR_PLAIN = re.compile(rf"{IMAGE_WORD}|colou?rs?|{_PLAIN_WORD.pattern}").fullmatch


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


def is_input_and_target(first: str, second: str) -> bool:
    """Whether two names plainly say that the first picture is given, and that the second is to be made of it."""
    given, wanted = (set(words_of(name)) for name in (first, second))
    is_given = given & _INPUT_WORDS or (wanted & _DEPTH_WORDS and all(map(_IMAGE_OR_PLAIN, given)))
    return bool(is_given and wanted & (_TARGET_WORDS | _DEPTH_WORDS) and not wanted & _INPUT_WORDS)


def speaks_of_depth(text: str) -> bool:
    return not _DEPTH_WORDS.isdisjoint(words_of(text))


def names_a_target(heading: str) -> bool:
    return bool(set(words_of(heading)) & (_TARGET_WORDS | _DEPTH_WORDS))


def plain_heading(cell: str) -> str:
    return re.sub(r"[\s_-]", "", cell).casefold()


def heading_rank(cell: str) -> int:
    """How strongly a heading says that its column names images."""
    plain = plain_heading(cell)
    return 2 if re.fullmatch(_IMAGE_HEADINGS, plain) else {"id": 1, "label": -1, "class": -1, "": -1}.get(plain, 0)
