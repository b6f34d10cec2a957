"""What a run tells its caller: progress as it goes, and a summary at the end."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from augcli.datasets import Dataset
from augcli.datasets.splits import kind_of
from augcli.engine.ops import Warp
from augcli.errors import AugcliError, counted, some
from augcli.pixels import Size
from augcli.spec import Spec
from augcli.store.manifest import Manifest, escape
from augcli.transforms.base import Scene, Steps, play
from augcli.transforms.draws import Draws


@dataclass(frozen=True)
class Failure:
    path: str
    reason: str


@dataclass
class Summary:
    """In a dry run, `written` and `removed` say what would be."""

    layout: str
    sources: int
    held_out: int
    written: int = 0
    up_to_date: int = 0
    removed: int = 0
    failed: int = 0
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    dry_run: bool = False
    estimated_bytes: int | None = None


class Progress:
    """Override to follow a run."""

    def start(self, to_write: int) -> None:
        """The run is past its refusals."""

    def outputs(self, paths: Iterable[str], written: int) -> None:
        """These images, relative to OUT, are there. `written` of them are new."""


def notes_on_input(dataset: Dataset, other_prefixes: list[str]) -> list[str]:
    notes = list(dataset.notes)
    if held := Counter(sample.split for sample in dataset.samples if sample.held_out):
        counts = ", ".join(f"{split} ({count:,})" for split, count in sorted(held.items()))
        notes.insert(0, f"Held out, so written once and not augmented: {counts}.")
    augmented = {sample.split for sample in dataset.samples if not sample.held_out}
    if len(augmented) > 1 and (unknown := sorted(split for split in augmented if split and not kind_of(split))):
        notes.append(f"Augmented like training data: {some(unknown)}. To hold a split out, set augment_splits.")
    if passed := dataset.passed_over:
        files = counted(len(passed), "file that is not an image", "files that are not images")
        notes.append(f"Passed over {files}: {some(passed, 3)}.")
    if other_prefixes:
        notes.append(f"OUT also holds the outputs of other prefixes: {', '.join(other_prefixes)}.")
    return notes


def notes_on_output(dataset: Dataset, spec: Spec, manifest: Manifest) -> list[str]:
    held_out = {escape(sample.path) for sample in dataset.samples if sample.held_out}
    seen, clipped = set(), {}
    sizes: tuple[set[Size], set[Size]] = set(), set()
    dropped = 0
    for facts in manifest.facts():
        # A source that is filed under two labels has the same copies in both folders, as it should.
        seen.add(hash((facts.source, facts.path.rpartition("/")[0], facts.sha256)))
        sizes[facts.source in held_out].add(facts.size)
        dropped += facts.dropped
        if facts.clipped:
            clipped[facts.source] = facts.clipped
    notes = []
    if repeats := len(manifest) - len(seen):
        notes.append(
            f"{counted(repeats, 'copy repeats', 'copies repeat')} another of the same source. Widen the ranges."
        )
    if (
        sizes[0]
        and sizes[1] - sizes[0]
        and _probe_size(spec, spec.transforms) != _probe_size(spec, spec.eval_transforms)
    ):
        (width, height), (held_width, held_height) = min(sizes[0]), min(sizes[1] - sizes[0])
        notes.append(
            f"Training and held-out images have different sizes, such as {width}x{height} and "
            f"{held_width}x{held_height}. Resize in preprocess, or add eval_transforms."
        )
    if clipped:
        notes.append(f"Clipped {counted(sum(clipped.values()), 'object')} that reached outside the image in IN.")
    if dropped:
        notes.append(f"Dropped {counted(dropped, 'object')} of which less than {spec.labels.min_visible:.0%} was left.")
    return notes


def _probe_size(spec: Spec, steps: Steps) -> Size | None:
    """What steps make of an odd size, which tells a spec's doing from sources that merely vary."""
    try:
        ops = play(
            spec.preprocess + tuple(step for step in steps if not step.partners), Draws(b""), Scene(613, 457), []
        )
    except AugcliError:
        return None
    width, height = next((op.size for op in reversed(ops) if isinstance(op, Warp)), (613, 457))
    return max(width, height), min(width, height)
