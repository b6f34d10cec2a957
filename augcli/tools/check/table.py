"""The table of classes, for a terminal and for the report."""

from typing import NamedTuple

from augcli.data.splits import split_order
from augcli.tools.check.census import Census, Counts


class Measure(NamedTuple):
    unit: str
    counts: Counts

    def total(self, name: str) -> int:
        return sum(self.counts.get(name, {}).values())

    def cell(self, name: str, split: str) -> str:
        count = self.counts.get(name, {}).get(split, 0)
        if self.unit != "pixels":
            return f"{count:,}"
        # Each of an image's masks covers it once.
        mask = name.partition(" in mask ")[2]
        whole = sum(own.get(split, 0) for each, own in self.counts.items() if each.partition(" in mask ")[2] == mask)
        share = count / max(whole, 1)
        return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


class ClassTable:
    """With more classes than rows, it has the commonest and the rarest."""

    def __init__(self, census: Census, most_rows: int) -> None:
        counts = {"images": census.images, "objects": census.instances, "pixels": census.pixels}
        self.measures = [Measure(unit, each) for unit, each in counts.items() if each]
        self.splits = sorted({split for each in counts["images"].values() for split in each}, key=split_order)
        self.main = self.measures[1] if self.measures[1:] else Measure("images", counts["images"])
        names = sorted(counts["images"], key=lambda name: -self.main.total(name))
        self.hidden = max(len(names) - most_rows, 0)
        self.first = names[: most_rows // 2] if self.hidden else names
        self.last = names[len(self.first) + self.hidden :]

    def lines(self) -> list[str]:
        if not self.first:
            return []
        columns = [(measure, split) for measure in self.measures for split in self.splits]
        units = ["", *(measure.unit if split == self.splits[0] else "" for measure, split in columns)]
        rows = [units, ["class", *(split or "none" for _, split in columns)]]
        if self.splits == [""]:
            rows = [["class", *units[1:]]]
        for name in self.first + self.last:
            rows.append([_cut(name), *(measure.cell(name, split) for measure, split in columns)])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  " + "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:], strict=False)]).rstrip()
            for name, *cells in rows
        ]
        if self.hidden:
            lines.insert(len(lines) - len(self.last), f"  ... {self.hidden:,} more; --json has them all")
        return lines


def _cut(name: str, most: int = 32) -> str:
    return name if len(name) <= most else name[: most - 3] + "..."
