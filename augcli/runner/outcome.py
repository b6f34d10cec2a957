"""What the summary says of the splits and the balance that came out."""

from collections import Counter, defaultdict

from augcli.data import Dataset
from augcli.data.splits import plain_split
from augcli.errors import counted, some
from augcli.output.manifest import Manifest
from augcli.plan.balance import instances_of
from augcli.plan.names import Job
from augcli.plan.outputs import Plan
from augcli.text import escape, unescape


def notes_on_leaks(plan: Plan, manifest: Manifest) -> list[str]:
    """By bytes alone, since the records have those hashes already."""
    if len({plain_split(sample.split) for sample in plan.dataset.samples}) < 2:
        return []
    sides: dict[str, dict[str, str]] = defaultdict(dict)
    for output in manifest.tallies():
        sides[output.source_sha256].setdefault(plain_split(output.split), output.source)
    if not (shared := sorted(" = ".join(sorted(paths.values())) for paths in sides.values() if len(paths) > 1)):
        return []
    return [
        f"IN's splits leak: {counted(len(shared), 'image is', 'images are')} in more than one, byte for byte: "
        f"{unescape(some(shared, 2))}. `augcli check` finds their twins too, and dedupe: true leaves them out."
    ]


def planned_counts(jobs: list[Job], dataset: Dataset) -> Counter[str]:
    """The instances of each class in the training outputs, if no step drops or adds any."""
    counts: Counter[str] = Counter()
    for job in jobs:
        if not job.sample.held_out and not job.sample.problem:
            counts.update({name: count * len(job.copies) for name, count in instances_of(job.sample, dataset).items()})
    return counts


def note_on_balance(plan: Plan, manifest: Manifest | None) -> str:
    """With no manifest, what is planned."""
    dataset = plan.dataset
    counts_objects = dataset.has_objects or dataset.derive == "objects"
    counts = planned_counts(plan.jobs, dataset)
    if manifest is not None:
        counts = Counter(dict.fromkeys(counts, 0))
        counts.update(_written_objects(plan, manifest) if counts_objects else _written_images(plan, manifest))
    rarest_first = [f"{name} {counts[name]:,}" for name in sorted(counts, key=lambda name: (counts[name], name))]
    shown = rarest_first if len(counts) <= 8 else [*rarest_first[:4], "...", *rarest_first[-3:]]
    unit = "objects" if counts_objects else "outputs"
    heading = f"Balanced to these training {unit}"
    if manifest is None:
        heading = f"Would balance to these training {unit}" + (", before steps drop any" if counts_objects else "")
    return f"{heading}: {', '.join(shown)}."


def _written_objects(plan: Plan, manifest: Manifest) -> Counter[str]:
    held_out = {escape(sample.path) for sample in plan.dataset.samples if sample.held_out}
    classes, counts = plan.recipe.writer.classes, Counter[str]()
    for output in manifest.tallies():
        if output.source not in held_out:
            counts.update(output.objects)
    names = {classes.word(index): name for index, name in enumerate(classes.names)}
    return Counter({names.get(word, word): count for word, count in counts.items()})


def _written_images(plan: Plan, manifest: Manifest) -> Counter[str]:
    counts: Counter[str] = Counter()
    for job in (job for job in plan.jobs if not job.sample.held_out):
        written = sum(job.paths(copy)[0] in manifest for copy in job.copies)
        counts.update(dict.fromkeys(job.sample.classes, written))
    return counts
