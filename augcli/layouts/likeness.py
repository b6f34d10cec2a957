"""Tells by their pixels whether two families of images belong together. Equal names alone prove nothing."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal, NamedTuple

import cv2
import numpy as np

from augcli import codec
from augcli.data.splits import renamed_split
from augcli.errors import ImageError
from augcli.layouts.families import Family
from augcli.layouts.inventory import Tree
from augcli.layouts.matching import Link, links
from augcli.layouts.words import is_input_and_target, speaks_of_targets
from augcli.pixels import Array, Size
from augcli.rasters import viewable

Verdict = Literal["mask", "maybe mask", "pair"]

_LOOKED_AT = 12
_MOST_KINDS = 60
_SIDE = 128
_FLAT = 0.8
"""The share of equal neighbours from which a picture may be a mask."""
_PHOTO = 0.5
_FEW_VALUES = 32
_PAIR_GAIN = 0.25
"""By how much the edges of pairs correlate more than those of unrelated pictures."""
_MASK_GAIN = 0.03


class Kin(NamedTuple):
    """Links of one kind, whose followers are masks of their leaders or second pictures of the same scenes."""

    verdict: Verdict
    links: list[Link]
    is_colour: bool


class _Glance(NamedTuple):
    size: Size
    """The shorter side first, since EXIF may turn only one of two."""
    form: tuple[int, bool]
    """Its bytes for each value, and whether it has colour."""
    flatness: float
    values: int
    edges: Array

    @property
    def is_flat(self) -> bool:
        return self.flatness >= (_FLAT if self.values <= _FEW_VALUES else 0.9)


def _glance(data: bytes) -> _Glance:
    def reduction(size: Size, is_reducible: bool) -> int:
        return next((factor for factor in (8, 4, 2) if is_reducible and min(size) >= factor * _SIDE), 1)

    decoded = codec.decode(data, reduction)
    whole = np.atleast_3d(viewable(decoded.pixels, decoded.raster))[..., :3]
    rows = np.ascontiguousarray(whole[:: max(whole.shape[0] // _SIDE, 1)])
    packed = sum(rows[..., at].astype(np.int64) << 16 * at for at in range(rows.shape[2]))
    flatness = float(np.mean(np.diff(packed) == 0)) if rows.shape[1] > 1 else 1.0
    some = np.sort(np.ravel(packed)[:: 1 if flatness >= _FLAT else 16])
    values = int(np.count_nonzero(np.diff(some))) + 1
    small = np.atleast_3d(cv2.resize(rows.astype(np.float32), (32, 32), interpolation=cv2.INTER_AREA))
    edges = np.hypot(*np.gradient(small, axis=(0, 1))).sum(axis=2).ravel()
    edges -= edges.mean()
    edges /= np.linalg.norm(edges) or 1
    form = whole.itemsize, rows.shape[2] == 3 and bool((rows[..., 0] != rows[..., 1]).any())
    size = min(decoded.size), max(decoded.size)
    return _Glance(size, form, flatness, values, edges)


def looks_like_a_mask(data: bytes) -> bool:
    return _glance(data).is_flat


def _kind(link: Link) -> tuple[str, ...]:
    ours, theirs = link.follower, link.leader
    heads = (ours.head, theirs.head) if ours.head != theirs.head and link.loss else ("", "")
    own_id = re.escape(ours.ids[ours.first]) if len(ours.ids) == 1 else "^$"  # Each case may have folders of its own.
    sides = (re.sub(own_id, "", renamed_split(side, "")) for side in link.fork)
    return *sides, *heads, ours.tail, theirs.tail, ours.extension, theirs.extension


def _are_named_alike(link: Link) -> bool:
    """As two class folders are."""
    ours, theirs = link.follower, link.leader
    is_same_form = (ours.tail, ours.extension) == (theirs.tail, theirs.extension)
    return is_same_form and not speaks_of_targets(" ".join([*link.fork, ours.head, theirs.head]))


def _is_most(link: Link) -> bool:
    return len(link.pairs) >= 0.8 * min(len(link.follower.ids), len(link.leader.ids))


def find_kin(tree: Tree, families: Sequence[Family]) -> list[Kin]:
    @cache
    def look(path: str) -> _Glance | None:
        try:
            return _glance(tree.store.read(tree.location(path)))
        except OSError, ImageError:
            return None  # The run names it when it fails again.

    by_ends = {(link.follower, link.leader): link for link in links(families, families, is_quick=True)}
    for (follower, leader), link in list(by_ends.items()):  # A few files find their many partners, but not these them.
        turned = {theirs: ours for ours, theirs in link.pairs.items()}
        by_ends.setdefault((leader, follower), Link(leader, follower, turned, link.loss))
    kinds = defaultdict(list)
    for link in filter(_is_most, by_ends.values()):
        kinds[_kind(link)].append(link)
    least = min(3, sum(len(family.ids) for family in families) // 3)
    counts = {kind: sum(len(link.pairs) for link in group) for kind, group in kinds.items()}
    likeliest = sorted(
        (kind for kind in kinds if counts[kind] >= least), key=lambda kind: (-counts[kind], sorted(kind))
    )
    likeliest.sort(key=lambda kind: _are_named_alike(kinds[kind][0]))
    return [kin for kind in likeliest[:_MOST_KINDS] if (kin := _judged(kinds[kind], look))]


def _judged(group: list[Link], look: Callable[[str], _Glance | None]) -> Kin | None:
    pairs = sorted(pair for link in group for pair in link.pairs.items())
    seen: list[tuple[_Glance, _Glance]] = []
    is_named = speaks_of_targets(difference(group[0]))
    for follower, leader in pairs[:: max(len(pairs) // _LOOKED_AT, 1)][:_LOOKED_AT]:
        if (ours := look(follower)) and (theirs := look(leader)):
            seen.append((ours, theirs))
        if len(seen) == 3 and not any(_may_belong(*pair, is_named) for pair in seen):
            return None  # As most class folders do, after three looks.
    if not seen or np.mean([_has_shape_of(*pair) for pair in seen]) < 0.75:
        return None
    verdict = _verdict(seen, is_named, is_beside=not any(group[0].fork))
    is_target = is_input_and_target(difference(group[0], 1), difference(group[0]))
    if is_target and not is_named:
        # A clean page is as flat as a mask, and a target may be the same as its input.
        is_alike = np.median([ours.edges @ theirs.edges for ours, theirs in seen]) > 2 * _PAIR_GAIN
        verdict = "pair" if verdict or is_alike else None
    elif is_target and not verdict and all(ours.form[1] and ours.flatness < _PHOTO for ours, _ in seen):
        verdict = "pair"  # Photos that are named as targets are no masks, however little they match.
    strays = [link for link in group if len(link.pairs) < 3]
    if verdict == "mask" and len(strays) < min(len(group), _LOOKED_AT):  # Such as a README's figure in two formats.
        group = [link for link in group if link not in strays or _is_flat(look(min(link.pairs)))]
    return Kin(verdict, group, all(each.form[1] for pair in seen for each in pair)) if verdict else None


def _is_flat(glance: _Glance | None) -> bool:
    return not glance or (glance.is_flat and (glance.values <= 256 or glance.flatness > 0.97))


def difference(link: Link, side: int = 0) -> str:
    """What of its path sets the follower apart from the leader; or for side 1, the other way round."""
    ours, theirs = (link.leader, link.follower) if side else (link.follower, link.leader)
    affixes = {ours.head, ours.tail} - {theirs.head, theirs.tail}
    return " ".join([link.fork[side], *sorted(affixes)])


def _has_shape_of(ours: _Glance, theirs: _Glance) -> bool:
    return abs(ours.size[0] * theirs.size[1] / (ours.size[1] * theirs.size[0]) - 1) < 0.02


def _may_belong(ours: _Glance, theirs: _Glance, is_named: bool) -> bool:
    is_alike = float(ours.edges @ theirs.edges) > _PAIR_GAIN
    return _has_shape_of(ours, theirs) and (ours.is_flat or is_named or is_alike)


def _verdict(seen: list[tuple[_Glance, _Glance]], is_named: bool, is_beside: bool) -> Verdict | None:
    ours, theirs = [pair[0] for pair in seen], [pair[1] for pair in seen]
    agreement = np.array([each.edges for each in ours]) @ np.array([each.edges for each in theirs]).T
    unrelated = agreement[~np.eye(len(seen), dtype=bool)]
    gain = np.diag(agreement).mean() - (unrelated.mean() if unrelated.size else 0.6)
    is_same_size = np.mean([one.size == other.size for one, other in seen]) >= 0.9
    sizes_tie = bool(is_same_size) and len({each.size for each in ours}) >= 4
    our_flat, their_flat = (np.mean([each.is_flat for each in side]) >= 0.75 for side in (ours, theirs))
    if our_flat and _is_plainer(ours, theirs, is_named):
        has_one_shape = len({each.edges.tobytes() for each in ours}) == 1
        is_sure = is_named or is_beside or sizes_tie or has_one_shape or gain > _MASK_GAIN
        if is_same_size or is_named:
            return "mask" if is_sure else "maybe mask"
    if their_flat and not our_flat:
        return None  # It is judged the other way round.
    are_repeats = all(np.array_equal(one.edges, other.edges) for one, other in seen)
    if not is_named and (are_repeats or len(seen) < 3):
        return None
    is_other_form = is_named and {each.form for each in ours}.isdisjoint(each.form for each in theirs)
    return "pair" if gain > _PAIR_GAIN or (sizes_tie and is_named) or is_other_form else None


def _is_plainer(ours: list[_Glance], theirs: list[_Glance], is_named: bool) -> bool:
    """Drawings and scans are flat too, and two masks of one image are not masks of each other."""
    our_values, their_values = (np.median([each.values for each in side]) for side in (ours, theirs))
    our_changes, their_changes = (1 - np.mean([each.flatness for each in side]) for side in (ours, theirs))
    if their_values <= _FEW_VALUES and their_changes < 1 - _FLAT:
        return False
    return bool(their_changes > 3 * our_changes or (is_named and their_values > our_values))
