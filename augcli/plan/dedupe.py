"""The spec's `dedupe`."""

import numpy as np

from augcli.data import Dataset, Sample
from augcli.data.splits import held_kind
from augcli.errors import counted, some
from augcli.twins import Likeness, TwinFinder, grouped
from augcli.twins.search import LEAST_RESEMBLANCE
from augcli.twins.signatures import as_matrix, resemblance


def without_twins(dataset: Dataset, finder: TwinFinder) -> Dataset:
    words = finder.sets(dataset.samples, Likeness.PICTURE)
    kept_for: dict[str, Sample] = {}
    for twins in grouped(dataset.samples, ([word] for word in words)):
        if len(twins) > 1:
            kept_for |= _stand_ins(sorted(twins, key=lambda sample: _rank(sample, finder)), finder)
    gone = [sample for sample in dataset.samples if sample.path in kept_for]
    if not gone:
        return dataset.noting("dedupe found no twins.")
    examples = [f"{path} for {kept.path}" for path, kept in sorted(kept_for.items())]
    notes = [f"Left out {counted(len(kept_for), 'twin')}, under dedupe: {some(examples, 3)}."]
    if differing := sorted({each.path for each in gone if set(each.classes) - set(kept_for[each.path].classes)}):
        notes.append(
            f"Left out with them the classes of {counted(len(differing), 'twin')}, which the one that stays lacks: "
            f"{some(differing, 3)}. `augcli check --report` shows them side by side."
        )
    return dataset.with_only([sample for sample in dataset.samples if sample.path not in kept_for]).noting(*notes)


def _rank(sample: Sample, finder: TwinFinder) -> tuple[object, ...]:
    """The lowest stays: a sound one, then a held-out one, then the best labelled, then the largest."""
    width, height = finder.look(sample).size
    side = ("test", "val", "").index(held_kind(sample.split)) if sample.held_out else 3
    is_bare = not (sample.classes or sample.layers)
    return bool(sample.problem), side, is_bare, -len(sample.objects), -width * height, len(sample.path), sample.path


def _stand_ins(twins: list[Sample], finder: TwinFinder) -> dict[str, Sample]:
    """For each that goes, the one that stays. The ends of a slow fade are tied, and yet no twins."""
    signatures = as_matrix(b"".join(finder.look(sample).signature for sample in twins))
    digests = np.array(finder.digests(twins))
    waiting, stand_ins = np.arange(len(twins)), dict[str, Sample]()
    while len(waiting):
        first = waiting[0]
        is_alike = resemblance(signatures[[first]], signatures[waiting]).max(axis=1) > LEAST_RESEMBLANCE
        is_alike |= digests[waiting] == digests[first]
        stand_ins |= {twins[at].path: twins[first] for at in waiting[is_alike] if twins[at].path != twins[first].path}
        waiting = waiting[~is_alike]
    return stand_ins
