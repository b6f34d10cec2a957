"""Disjoint sets of numbers."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence


class Sets:
    """A set goes by its lowest member, whatever the order of the ties."""

    def __init__(self, count: int) -> None:
        self._leaders = list(range(count))

    def leader(self, member: int) -> int:
        leaders = self._leaders
        while leaders[member] != member:
            leaders[member] = leaders[leaders[member]]
            member = leaders[member]
        return member

    def tie(self, one: int, other: int) -> None:
        low, high = sorted((self.leader(one), self.leader(other)))
        self._leaders[high] = low

    def leaders(self) -> list[int]:
        return list(map(self.leader, range(len(self._leaders))))


def grouped[T](items: Sequence[T], marks: Iterable[Iterable[Hashable]]) -> list[list[T]]:
    """Items that share a mark are in one group. `marks` has those of each item."""
    sets, first_with = Sets(len(items)), dict[Hashable, int]()
    for index, own in enumerate(marks):
        for mark in own:
            if (first := first_with.setdefault(mark, index)) != index:
                sets.tie(first, index)
    groups = defaultdict(list)
    for item, leader in zip(items, sets.leaders(), strict=True):
        groups[leader].append(item)
    return list(groups.values())
