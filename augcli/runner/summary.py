"""What a run tells its caller at the end."""

from collections import Counter
from dataclasses import dataclass, field

from augcli.codec.foreign import foreign_by_name
from augcli.data import Dataset
from augcli.data.splits import split_order
from augcli.engine.ops import Warp
from augcli.errors import AugcliError, counted, some
from augcli.output.apply import ASIDE, output_count
from augcli.output.changes import Changes
from augcli.output.indexes import weights_name
from augcli.output.manifest import Manifest
from augcli.pixels import Size
from augcli.plan.outputs import Plan
from augcli.runner.outcome import note_on_balance, notes_on_leaks
from augcli.spec import LabelOptions, Spec
from augcli.store import join
from augcli.text import escape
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
    to: str | None = None
    """OUT's layout, if the spec names one."""
    classes: list[str] = field(default_factory=list)
    splits: dict[str, int] = field(default_factory=dict)
    """The count of sources in each, if there are any."""
    carried: list[str] = field(default_factory=list)
    """The kinds of label that OUT has."""

    @property
    def left_out(self) -> list[str]:
        """The notes on labels and images that OUT does not get."""
        return [note for note in self.notes if note.startswith("Left out")]


def summarise(plan: Plan, changes: Changes, written: int, worker_notes: list[str], dry_run: bool = False) -> Summary:
    dataset = plan.dataset
    notes = notes_on_input(dataset) + plan.notes + _notes_on_changes(changes, dry_run) + worker_notes
    if not dry_run:
        notes += _notes_on_output(dataset, plan.spec, changes.own.manifest)
        notes += notes_on_leaks(plan, changes.own.manifest)
    if plan.spec.balance:
        notes.append(note_on_balance(plan, None if dry_run else changes.own.manifest))
    if any(job.is_blend for job in plan.jobs[:1]):
        notes.append(f"Mixed copies have no one class, so train from {weights_name(plan.spec.prefix)}.")
    return Summary(
        dataset.layout,
        sources=len({sample.path for sample in dataset.samples}),
        held_out=len({sample.path for sample in dataset.samples if sample.held_out}),
        written=written,
        up_to_date=output_count(changes.current),
        removed=changes.removed,
        failed=len(changes.failures),
        failures=[Failure(*failure) for failure in sorted(changes.failures.items())],
        notes=notes + plan.recipe.writer.notes(dataset.samples),
        dry_run=dry_run,
        to=plan.spec.to,
        classes=dataset.classes.names or list(dataset.mask_names),
        splits=sources_by_split(dataset),
        carried=_carried(dataset, plan),
    )


def sources_by_split(dataset: Dataset) -> dict[str, int]:
    counts = Counter(split for split, _ in {(sample.split, sample.path) for sample in dataset.samples})
    in_order = sorted(counts, key=split_order)
    return {split or "none": counts[split] for split in in_order} if any(counts) else {}


def _carried(dataset: Dataset, plan: Plan) -> list[str]:
    names = {"boxes": "boxes", "polygons": "polygons", "oriented": "oriented boxes", "keypoints": "keypoints"}
    holds = plan.recipe.writer.holds if plan.spec.to else dataset.shapes
    kinds = [name for shape, name in names.items() if shape in dataset.shapes & holds]
    if dataset.has_masks:
        counts = {len(sample.layers) for sample in dataset.samples if sample.layers} or {1}
        most = f"up to {max(counts)}" if len(counts) > 1 else max(counts)
        kinds.append(f"{most} masks for each image" if max(counts) > 1 else "masks")
    if most := max((len(sample.pairs) for sample in dataset.samples), default=0):
        kinds.append(f"{most} pairs for each image" if most > 1 else "pairs")
    if not dataset.has_objects and dataset.classes.items and dataset.derive != "masks":
        kinds.append("classes")
    if dataset.layout == "sidecars" and any(sample.carried for sample in dataset.samples):
        kinds.append("the files beside each image")
    if not plan.spec.to:
        kinds += list(dataset.native) if dataset.layout == "csv" else []
        kinds += dict.fromkeys(each.path for each in dataset.lists if not plan.recipe.writer.writes_lists)
    return kinds


def notes_on_input(dataset: Dataset) -> list[str]:
    notes = list(dataset.notes)
    if held := Counter(split for split, _ in {(each.split, each.path) for each in dataset.samples if each.held_out}):
        counts = ", ".join(f"{split} ({count:,})" for split, count in sorted(held.items()))
        notes.insert(0, f"Held out, so written once and not augmented: {counts}.")
    if passed := dataset.passed_over:
        files = counted(len(passed), "file that is not an image", "files that are not images")
        notes.append(f"Passed over {files}: {some(passed, 3)}.")
    if foreign := next((path for path in passed if foreign_by_name(path)), None):
        notes.append(f"Left out {foreign}: it is {foreign_by_name(foreign)}.")
    return notes


def _notes_on_changes(changes: Changes, dry_run: bool) -> list[str]:
    notes = []
    if prefixes := [other.manifest.prefix for other in changes.others]:
        notes.append(f"OUT also holds the outputs of other prefixes: {', '.join(prefixes)}.")
    for prefix, count in sorted(changes.evicted.items()):
        notes.append(
            f"The prefix '{prefix}' loses {counted(count, 'output')} that no longer fit. Run it again with --overwrite."
        )
    for manifest in (other.manifest for other in changes.others if not dry_run):
        lacking = [path for path in manifest.index_files if not manifest.store.is_file(join(manifest.root, path))]
        if lacking:  # A run that was killed may have withdrawn them.
            notes.append(f"The prefix '{manifest.prefix}' lacks {some(lacking, 3)}. Run it again.")
    if aside := sorted(changes.aside):
        verb = "Would set" if dry_run else "Set"
        notes.append(f"{verb} aside {counted(len(aside), 'file')}, with {ASIDE} after the name: {some(aside, 3)}.")
    if left := sorted(changes.own.left):
        notes.append(f"OUT keeps {counted(len(left), 'image')} of yours that the run no longer makes: {some(left, 3)}.")
    return notes


def _notes_on_output(dataset: Dataset, spec: Spec, manifest: Manifest) -> list[str]:
    held_out = {escape(sample.path) for sample in dataset.samples if sample.held_out}
    seen, clipped, losses = set(), {}, Counter[str]()
    training_sizes, held_sizes = set[Size](), set[Size]()
    for output in manifest.tallies():
        # A source that is filed under two labels has the same copies in both folders, as it should.
        seen.add(hash((output.source, output.window, output.path.rpartition("/")[0], output.sha256)))
        (held_sizes if output.source in held_out else training_sizes).add(output.size)
        if output.dropped or output.emptied:
            losses.update(gone=output.dropped - output.unlabelled, unlabelled=output.unlabelled, emptied=output.emptied)
        if output.pasted or output.unpasted:
            losses.update(pasted=output.pasted, unpasted=output.unpasted)
        if output.clipped:
            clipped[output.source] = output.clipped
    notes = []
    if repeats := len(manifest) - len(seen):
        notes.append(
            f"{counted(repeats, 'copy repeats', 'copies repeat')} another of the same source. Widen the ranges."
        )
    notes += _notes_on_sizes(spec, training_sizes, held_sizes - training_sizes)
    if clipped:
        notes.append(f"Clipped {counted(sum(clipped.values()), 'object')} that reached outside the image in IN.")
    return notes + _notes_on_losses(losses, spec.labels)


def _notes_on_losses(losses: Counter[str], options: LabelOptions) -> list[str]:
    notes = [f"Pasted {counted(losses['pasted'], 'object')}."] if losses["pasted"] else []
    if losses["unpasted"] > losses["pasted"] / 10:
        notes.append(
            f"copy_paste found no room for {counted(losses['unpasted'], 'object')}. Lower scale or raise max_cover."
        )
    if losses["gone"]:
        notes.append(f"Dropped {counted(losses['gone'], 'object')} that left the picture or got covered whole.")
    if losses["unlabelled"]:
        notes.append(
            f"Dropped {counted(losses['unlabelled'], 'object')} still partly in sight, of which less than "
            f"{options.min_visible:.0%} or {options.min_size:g} pixels across was left. "
            "labels.min_visible and labels.min_size decide that."
        )
    if losses["emptied"]:
        notes.append(f"{counted(losses['emptied'], 'output is', 'outputs are')} left with no label.")
    return notes


def _notes_on_sizes(spec: Spec, training: set[Size], only_held: set[Size]) -> list[str]:
    if not (training and only_held) or _probe_size(spec, spec.transforms) == _probe_size(spec, spec.eval_transforms):
        return []
    (width, height), (held_width, held_height) = min(training), min(only_held)
    return [
        f"Training and held-out images have different sizes, such as {width}x{height} and "
        f"{held_width}x{held_height}. Resize in preprocess, or add eval_transforms."
    ]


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
