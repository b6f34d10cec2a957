"""What a run will do to OUT. `diff` works it out, and `apply` does it."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct, field

from augcli.data.paths import folder_of
from augcli.errors import counted, some
from augcli.output.hashing import is_void
from augcli.output.manifest import Manifest, Origin, Record, decode_record
from augcli.plan.names import Job

_REASONS = {
    "spec": "replace {} because the spec or the labels changed",
    "release": "replace {} of an earlier augcli, because this one makes them otherwise or the spec changed",
    "source": "replace {} whose source changed",
    "orphan": "remove {} that it no longer makes",
    "unfit": "set aside {} that it can't make again, and that would leak held-out pictures or have other labels",
}


class Edits(Struct):
    """To one prefix's manifest."""

    manifest: Manifest
    dropped: set[str] = set()
    renewed: dict[str, bytes] = {}
    """Lines to add or replace, by their output's path."""
    left: dict[str, Origin] = {}

    def staying(self) -> Iterator[Record]:
        """The records that the manifest has once the edits are made."""
        yield from (
            each for each in self.manifest.records() if each.path not in self.dropped and each.path not in self.renewed
        )
        yield from map(decode_record, self.renewed.values())

    def make(self) -> None:
        for path in self.dropped:
            self.manifest.remove(path)
        for path, line in self.renewed.items():
            self.manifest.add(path, line)
        self.dropped, self.renewed = set(), {}


class Changes(Struct):
    own: Edits
    others: list[Edits] = []
    todo: list[Job] = []
    current: list[Job] = []
    failures: dict[str, str] = {}
    doomed: list[list[str]] = []
    """Files of augcli's own that must go first, each output's image before its labels."""
    in_the_way: list[str] = []
    """Files that are not as augcli wrote them, where the run must write."""
    leaking: list[str] = []
    """Images that are not augcli's to delete, and would put one picture in two splits."""
    misleading: list[str] = []
    """Files that are not augcli's to delete, and are damaged or have labels that would mean something else."""
    set_aside: list[str] = []
    forgotten_folders: set[str] = set()
    stale: Counter[str] = field(default_factory=Counter)
    """Counts of earlier outputs, by the reason that they go."""
    evicted: Counter[str] = field(default_factory=Counter)
    """Counts of other prefixes' outputs that go, by prefix."""

    def release(self, record: Record, hashes: dict[str, str], edits: Edits) -> list[str]:
        """Doom those files of a dropped record that are still as augcli wrote them. Returns those."""
        self.forgotten_folders.update(map(folder_of, record.files()))
        image = hashes.get(record.path)
        if is_void(record.path, image):
            self.doomed.append([record.path])
        elif image and (image != record.sha256 or record.path in record.adopted):
            edits.left[record.path] = record.origin()
            return []  # An image that stays keeps its labels.
        ours = [path for path, own in record.files().items() if hashes.get(path) == own and path not in record.adopted]
        if ours:
            self.doomed.append(ours)
        return ours

    @property
    def aside(self) -> list[str]:
        return list(dict.fromkeys(self.in_the_way + self.leaking + self.misleading + self.set_aside))

    @property
    def removed(self) -> int:
        return self.stale["orphan"] + self.stale["unfit"] + self.evicted.total()

    def overwrite_reason(self) -> str:
        """What the run would do that needs --overwrite, if anything."""
        reasons = [
            text.format(counted(self.stale[key], "earlier output")) for key, text in _REASONS.items() if self.stale[key]
        ]
        reasons += [
            f"remove {counted(count, 'output')} of the prefix '{prefix}' that no longer fit this run's splits or labels"
            for prefix, count in sorted(self.evicted.items())
        ]
        return ", and ".join(reasons)

    def repair_reason(self, shown_out: str) -> str:
        """Why the run needs --repair, if it does."""

        def listed(paths: list[str]) -> str:
            return f"{counted(len(paths), 'file')} ({some([f'{shown_out}/{path}' for path in sorted(paths)], 3)})"

        reasons = []
        if self.in_the_way:
            reasons.append(
                f"This run would replace {listed(self.in_the_way)} that augcli did not write, or that were edited "
                "or damaged since."
            )
        if self.leaking:
            reasons.append(
                f"One picture could be in two splits, which leaks it, through {listed(self.leaking)} left from an "
                "earlier run, which augcli can't be sure are its own."
            )
        if self.misleading:
            reasons.append(
                f"A trainer would misread {listed(self.misleading)} that this run no longer makes, and that augcli "
                "can't be sure are its own: they are damaged, or have the classes or the layout of an earlier run."
            )
        return " ".join(reasons)
