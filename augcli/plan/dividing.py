"""Deals groups of sources to the splits, by shares or by folds."""

from collections import Counter, defaultdict

from augcli.plan.balance import rarest_class
from augcli.plan.groups import Group
from augcli.transforms.draws import source_seed


class Division:
    """Each class gets its share as nearly as whole groups allow, and is in as many splits as it has groups for."""

    def __init__(self, groups: list[Group], seed: int, has_one_class_each: bool) -> None:
        """With `has_one_class_each`, a class with a single group always trains, and counts towards no share."""
        self.groups = sorted(
            groups, key=lambda group: min((source_seed(seed, "split/" + s.path), s.path) for s in group)
        )
        self.sides = ["train"] * len(groups)
        self._has_one_class_each = has_one_class_each
        self._classes = [{name for sample in group for name in sample.classes} for group in self.groups]
        rarest = rarest_class([sample for group in groups for sample in group])
        self._stratum_of = [rarest(group) or "" for group in self.groups]
        self._strata: dict[str, list[int]] = defaultdict(list)
        self._holders: dict[str, list[int]] = defaultdict(list)
        for index, names in enumerate(self._classes):
            self._strata[self._stratum_of[index]].append(index)
            for name in names:
                self._holders[name].append(index)
        self._groups_with = Counter({("train", name): len(holders) for name, holders in self._holders.items()})
        self._order = ["train"]
        """The splits that a class needs, the most pressing first."""

    def hold_out(self, shares: dict[str, float]) -> None:
        self._order = ["train", *(side for side in ("val", "test") if side in shares)]
        self._deal(shares)
        grown = {side for side in self._order if self._give_every_class(side)}
        for side, share in shares.items():
            if side in grown:
                self._trim(side, share)
            self._top_up(side, share)

    def hold_out_fold(self, folds: int, fold: int) -> None:
        """The folds don't depend on which is held out, so each group is held out in exactly one."""
        totals, of_class = [0] * folds, defaultdict[str, list[int]](lambda: [0] * folds)
        for stratum in sorted(self._strata, key=lambda name: (len(self._strata[name]), name)):
            training = [index for index in self._strata[stratum] if self.sides[index] == "train"]
            for index in sorted(training, key=lambda index: -len(self.groups[index])):
                _, _, emptiest = min(zip(of_class[stratum], totals, range(folds), strict=True))
                totals[emptiest] += len(self.groups[index])
                for name in self._classes[index] | {stratum}:
                    of_class[name][emptiest] += len(self.groups[index])
                if emptiest == fold:
                    self._move(index, "val")

    def size(self, side: str) -> int:
        return sum(len(group) for group, own in zip(self.groups, self.sides, strict=True) if own == side)

    def wanted(self, share: float) -> int:
        divisible = (len(group) for index, group in enumerate(self.groups) if not self._must_train(index))
        return max(int(share * sum(divisible) + 0.5 + 1e-9), 1)

    def lacking(self, side: str) -> list[str]:
        return sorted(name for name in self._holders if not self._groups_with[side, name])

    def _move(self, index: int, side: str) -> None:
        for name in self._classes[index]:
            self._groups_with[self.sides[index], name] -= 1
            self._groups_with[side, name] += 1
        self.sides[index] = side

    def _deal(self, shares: dict[str, float]) -> None:
        owed = dict.fromkeys(shares, 0.0)
        for stratum in sorted(self._strata):
            members = self._strata[stratum]
            total = sum(len(self.groups[index]) for index in members)
            for side, share in shares.items():
                # What rounding leaves over is carried to the next class, so that many small classes still add up.
                owed[side] += share * total
                remaining: list[int] = []
                for index in members:
                    leaves_training = bool(remaining) or index != members[-1]
                    if len(self.groups[index]) < 2 * owed[side] + 1e-9 and leaves_training:
                        owed[side] -= len(self.groups[index])
                        self._move(index, side)
                    else:
                        remaining.append(index)
                members, owed[side] = remaining, max(min(owed[side], 1), -1)

    def _needs(self, name: str, side: str) -> bool:
        return len(self._holders[name]) > max(self._order.index(side), 1 if side == "train" else 0)

    def _sole_classes(self, index: int) -> int:
        """How many classes no other group has."""
        return sum(len(self._holders[name]) == 1 for name in self._classes[index])

    def _must_train(self, index: int) -> bool:
        return self._has_one_class_each and self._sole_classes(index) > 0

    def _may_leave(self, index: int) -> bool:
        side = self.sides[index]
        is_needed = any(self._groups_with[side, name] == 1 and self._needs(name, side) for name in self._classes[index])
        return not is_needed and not self._must_train(index)

    def _give_every_class(self, side: str) -> bool:
        """Returns whether any group had to move."""
        later, has_moved = self._order[self._order.index(side) + 1 :], False

        def worth(index: int) -> tuple[bool, float, int]:
            brought = sum(
                self._needs(name, side) and not self._groups_with[side, name] for name in self._classes[index]
            )
            return self._may_leave(index), brought / len(self.groups[index]), -self._sole_classes(index)

        for name in sorted(self._holders, key=lambda name: (len(self._holders[name]), name)):
            if self._needs(name, side) and not self._groups_with[side, name]:
                free = [index for index in self._holders[name] if self.sides[index] in later or self._may_leave(index)]
                if free:
                    self._move(max(free, key=worth), side)
                    has_moved = True
        return has_moved

    def _trim(self, side: str, share: float) -> None:
        """Make up for the rare classes with groups that were dealt by rounding up."""
        excess = self.size(side) - self.wanted(share)
        for members in self._strata.values():
            held = [index for index in members if self.sides[index] == side]
            due = int(share * sum(len(self.groups[index]) for index in members) + 1e-9)
            spare = sum(len(self.groups[index]) for index in held) - due
            for index in reversed(held):
                if (size := len(self.groups[index])) <= min(spare, excess) and self._may_leave(index):
                    self._move(index, "train")
                    spare, excess = spare - size, excess - size

    def _top_up(self, side: str, share: float) -> None:
        owed, training = self.wanted(share) - self.size(side), self.sides.count("train")
        for index in sorted(range(len(self.groups)), key=self._sole_classes) if owed > 0 else ():
            size = len(self.groups[index])
            if self.sides[index] == "train" and training > 1 and size < 2 * owed and self._may_leave(index):
                self._move(index, side)
                owed, training = owed - size, training - 1
        if side not in self.sides and training > 1:
            free = [index for index, own in enumerate(self.sides) if own == "train" and self._may_leave(index)]
            if free:
                self._move(min(free, key=lambda index: len(self.groups[index])), side)
