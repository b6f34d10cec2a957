"""Tells which images are masks: by the names of their folders or files, or else by their pixels."""

import re
from collections import defaultdict
from collections.abc import Sequence

from augcli.data.paths import name_of
from augcli.layouts.families import Family
from augcli.layouts.inventory import Tree
from augcli.layouts.likeness import Kin
from augcli.layouts.matching import Link, links
from augcli.layouts.words import IMAGE_WORD, MASK_WORD
from augcli.store import join

_SURE_TAIL = re.compile(r".*[-_. ](?:mask|seg|segmentation|gt)(?:[-_]\d\d?)?", re.IGNORECASE)


def _holds_images_for(images: str, masks: str) -> bool:
    """Whether two folders are named as images and their masks: train_images and train_masks."""
    if not (match := re.fullmatch(rf"(.*?)[-_ ]?(?:{MASK_WORD})((?:[-_ ].*)?)", masks, re.IGNORECASE)):
        return False
    before, after = map(re.escape, match.groups())
    word = rf"[-_ ]?(?:{IMAGE_WORD})"
    return bool(re.fullmatch(rf"{before}(?:{word})?{after}" if before else word + after, images, re.IGNORECASE))


def named_folders(tree: Tree) -> dict[str, str]:
    """Each folder that is named as the masks of one beside it, with that one."""
    children = defaultdict(set)
    for folder in tree.folders:
        parts = folder.split("/")
        for depth, name in enumerate(parts):
            children["/".join(parts[:depth])].add(name)
    return {
        join(parent, masks): join(parent, images)
        for parent, names in children.items()
        for masks in names
        if re.search(MASK_WORD, masks, re.IGNORECASE)
        for images in sorted(names)
        if _holds_images_for(images, masks)
    }


def mask_families(families: Sequence[Family], roots: Sequence[str], kin: Sequence[Kin]) -> list[Family]:
    """`roots` are the folders that are named as those of masks."""
    starts = tuple(f"{root}/" for root in roots)
    named = {family for family in families if f"{family.folder}/".startswith(starts)}
    marked = [family for family in families if _SURE_TAIL.fullmatch(family.tail)]
    unmarked = [family for family in families if not _SURE_TAIL.fullmatch(family.tail)]
    named |= {link.follower for link in links(marked, unmarked) if not any(link.fork)} if marked else set()
    photos = {link.follower for each in kin if each.verdict == "pair" and each.is_colour for link in each.links}
    named -= {family for family in photos if "mask" not in f"{name_of(family.folder)}{family.tail}".lower()}
    seen = [link for each in kin if each.verdict == "mask" for link in each.links]
    named |= {link.follower for link in seen}
    roles = list(dict.fromkeys(map(_role, seen)))[:100]
    return [family for family in families if family in named or any(_has_role(family, *role) for role in roles)]


def _role(link: Link) -> tuple[str, str | None, str, str]:
    """What sets a mask apart from its image: its folder, the head of its name, its last word and its extension."""
    mask, (folder, _) = link.follower, link.fork
    head = mask.head if not folder and mask.head != link.leader.head else None
    # With nothing but its extension to tell it by, a file in another folder may be a photo.
    place = "" if head or mask.words else f"//{mask.folder}//"
    return f"/{folder}/" if folder else place, head, "".join(mask.words[-1:]), mask.extension


def _has_role(family: Family, place: str, head: str | None, word: str, extension: str) -> bool:
    """So a mask is known as one where its image is missing too."""
    is_there = place in f"//{family.folder}//"
    is_named = head in (None, family.head) and "".join(family.words[-1:]) == word
    return is_there and is_named and family.extension == extension
