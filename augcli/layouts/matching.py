"""Ties files to the images that they are named after: masks, and label files."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from augcli.data.paths import folder_of, name_of, words_of
from augcli.data.splits import kind_of
from augcli.layouts.families import Family
from augcli.layouts.words import beside_split, is_image_folder, is_plain

_MOST_RIVALS = 8
"""An id that more families have is a running number, as in class folders. It ties only those in parallel folders."""
_PROBES = 10


class Link(NamedTuple):
    follower: Family
    leader: Family
    pairs: dict[str, str]
    """The follower's files, each with the leader's that it is named after."""
    loss: int
    """The letters of their names that do not match."""

    @property
    def grade(self) -> tuple[object, ...]:
        folder = self.leader.folder
        return affinity(self.follower.folder, folder), -self.loss, is_image_folder(name_of(folder))

    @property
    def fork(self) -> tuple[str, str]:
        """The parts of the two folders that differ: masks and images, for masks/cat and images/cat."""
        ours, theirs = _parts(self.follower.folder), _parts(self.leader.folder)
        start = _shared(ours, theirs)
        end = _shared(ours[start:][::-1], theirs[start:][::-1])
        return "/".join(ours[start : len(ours) - end]), "/".join(theirs[start : len(theirs) - end])


def _parts(folder: str) -> list[str]:
    return folder.split("/") if folder else []


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def shared_end(one: str, other: str) -> int:
    return _shared(_parts(one)[::-1], _parts(other)[::-1])


@lru_cache(4096)
def _split_of(folder: str) -> str:
    return next(filter(None, map(kind_of, reversed(_parts(folder)))), "")


@lru_cache(4096)
def affinity(labels: str, images: str) -> tuple[bool, int, bool, int]:
    """How parallel a folder of labels or masks is to one of images. Greater is more so."""
    parts = _shared(_parts(labels), _parts(images)) + shared_end(labels, images)
    ours, theirs = (set(words_of(beside_split(name_of(folder)))) for folder in (labels, images))
    # label_2 goes with image_2, but xml does not go with xml_drawn.
    words = len(ours & theirs) if all(map(is_plain, theirs - ours)) else 0
    return labels == images, parts, _split_of(labels) == _split_of(images), words


class _Leaders:
    def __init__(self, leaders: Sequence[Family], wanted: set[str]) -> None:
        self._leaders = leaders
        self.holders: dict[str, dict[Family, None]] = defaultdict(dict)
        for leader in leaders:
            for _, files in leader.spellings:
                for key in files.keys() & wanted:
                    self.holders[key][leader] = None

    @cached_property
    def _by_place(self) -> dict[tuple[str, ...], list[Family]]:
        found = defaultdict(list)
        for leader in self._leaders:
            for place in _places(leader.folder):
                found[place].append(leader)
        return found

    def near(self, folder: str) -> Iterator[Family]:
        own, *around = _places(folder)
        yield from self._by_place.get(own, ())
        for place in (*around, (folder_of(folder),)):
            if len(found := self._by_place.get(place, ())) <= _MOST_RIVALS:
                yield from found


def _places(folder: str) -> list[tuple[str, ...]]:
    """A folder, then its last name, and its path with each part in turn left open."""
    parts = _parts(folder)
    return [(folder,), ("", name_of(folder)), *((*parts[:at], "/", *parts[at + 1 :]) for at in range(len(parts)))]


def _keys(family: Family, is_quick: bool) -> list[str]:
    step = max(len(family.ids) // _PROBES, 1) if is_quick else 1
    return [key for _, files in family.spellings for key in islice(files, 0, None, step)]


def links(followers: Sequence[Family], leaders: Sequence[Family], is_quick: bool = False) -> list[Link]:
    """Between families of one split that share ids. A quick search may miss those that share only a few."""
    keys = {family: _keys(family, is_quick) for family in followers}
    index = _Leaders(leaders, {key for each in keys.values() for key in each})
    found = []
    for follower in followers:
        groups = [group for key in keys[follower] if (group := index.holders.get(key))]
        hits = Counter(leader for group in groups if len(group) <= _MOST_RIVALS for leader in group)
        least = min(len(follower.ids), _PROBES) / 2 if is_quick else 1
        candidates = [leader for leader, count in hits.items() if count >= least]
        if any(len(group) > _MOST_RIVALS for group in groups):
            candidates += index.near(follower.folder)
        for leader in dict.fromkeys(candidates):
            splits = {_split_of(follower.folder), _split_of(leader.folder)} - {""}
            if leader is not follower and len(splits) < 2 and (link := _link(follower, leader)):
                found.append(link)
    return found


def _link(follower: Family, leader: Family) -> Link | None:
    """By the spellings under which the most files match."""
    trials = [
        (ours.keys() & theirs.keys(), our_loss + their_loss, ours, theirs)
        for our_loss, ours in follower.spellings
        for their_loss, theirs in leader.spellings
    ]
    shared, loss, ours, theirs = max(trials, key=lambda trial: (len(trial[0]), -trial[1]))
    return Link(follower, leader, {ours[key]: theirs[key] for key in sorted(shared)}, loss) if shared else None


class Assignment(NamedTuple):
    links: list[Link]
    rivals: list[tuple[Link, Link]]
    """Links of one family to two others, of which neither is the likelier."""


def assign(found: Sequence[Link]) -> Assignment:
    """The links that are meant. A file whose image is missing must not go to a namesake in another folder."""
    by_follower = defaultdict(list)
    for link in sorted(_most_parallel(found), key=lambda link: link.grade, reverse=True):
        by_follower[link.follower].append(link)
    chosen, rivals = [], []
    for best, *others in by_follower.values():
        taken = dict.fromkeys(best.pairs, best)
        chosen.append(best)
        for link in others:
            contested = link.pairs.keys() & taken.keys()
            holder = taken[min(contested)] if contested else None
            if holder and holder.grade == link.grade:
                rivals.append((holder, link))
            elif not holder and link.loss <= best.loss + 1:  # One folder of masks may serve several of images.
                chosen.append(link)
                taken |= dict.fromkeys(link.pairs, link)
    return Assignment(chosen, rivals)


def _drops_head(link: Link) -> bool:
    return bool(link.loss and link.follower.head and link.follower.head != link.leader.head)


def _most_parallel(found: Sequence[Link]) -> list[Link]:
    """Where masks/cat goes with images/cat, masks/dog does not; nor does dog_1.png, where cat_1.png has cat_1.jpg."""

    def trees(link: Link) -> tuple[str, ...]:
        return tuple(side.partition("/")[0] for side in link.fork)

    def slot(link: Link) -> tuple[object, ...]:
        return link.leader, link.follower.folder, link.follower.tail

    parallel = {link.fork for link in found if link.fork == trees(link)}
    least_loss: dict[tuple[object, ...], int] = {}
    for link in found:
        least_loss[slot(link)] = min(least_loss.get(slot(link), link.loss), link.loss)
    headed = {slot(link)[1:] for link in found if link.follower.head and link.follower.head == link.leader.head}
    straight = [link for link in found if "/" not in link.fork[0] or trees(link) not in parallel]
    straight = [link for link in straight if slot(link)[1:] not in headed or not _drops_head(link)]
    return [link for link in straight if link.loss <= least_loss[slot(link)] + 1]
