"""How many copies each source gets."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from augcli.data import Dataset, Sample
from augcli.errors import DataError, counted, some
from augcli.limits import MAX_COPIES
from augcli.spec import Spec
from augcli.transforms.draws import source_seed


def rarest_class(samples: Sequence[Sample]) -> Callable[[Sequence[Sample]], str | None]:
    """A function that gives the class of a group which is rarest among these samples."""
    counts = Counter(name for sample in samples for name in sample.classes)

    def rarest(group: Sequence[Sample]) -> str | None:
        names = (name for sample in group for name in sample.classes)
        return min(names, key=lambda name: (counts[name], name), default=None)

    return rarest


def copy_counts(dataset: Dataset, spec: Spec) -> tuple[list[int], list[str]]:
    """For each sample its number of augmented copies, and notes for the summary."""
    counts = [0 if sample.held_out else spec.copies for sample in dataset.samples]
    if not spec.balance:
        return counts, []
    classes = _members(dataset)
    if len(classes) == 1 and spec.balance is True:
        is_one_folder = dataset.layout == "folders" and not dataset.renames
        advice = "Give the folder that holds the class folders" if is_one_folder else "Remove balance from the spec"
        raise DataError(f"balance finds only the class '{min(classes)}'. {advice}.")
    originals = int(spec.keep_originals)
    largest = max(map(len, classes.values())) * (spec.copies + originals)
    target = largest if spec.balance is True else spec.balance
    for name, members in classes.items():
        each, extra = divmod(max(target - originals * len(members), 0), len(members))
        if each >= MAX_COPIES:
            raise DataError(f"balance would need over {MAX_COPIES:,} copies of each image of '{name}'. Lower it.")
        members.sort(key=lambda index: source_seed(spec.seed, "balance/" + dataset.samples[index].path))
        for rank, index in enumerate(members):
            counts[index] = each + 1 if rank < extra else each
    return counts, [f"Balanced to {counted(target, 'output')} a class: {some(sorted(classes))}."]


def _members(dataset: Dataset) -> dict[str, list[int]]:
    """The indexes of the training sources, each under its rarest class."""
    rarest, classes = rarest_class([sample for sample in dataset.samples if not sample.held_out]), defaultdict(list)
    for index, sample in enumerate(dataset.samples):
        if not sample.held_out and not sample.problem and (name := rarest([sample])) is not None:
            classes[name].append(index)
    if not classes:
        raise DataError("balance needs classes, and this data set has none. Use class folders or csv.label_column.")
    return classes
