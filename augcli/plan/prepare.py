"""From the data set that IN holds to the one that a spec asks for. `run`, `flow`, `check` and `preview` share it."""

from collections.abc import Callable

from augcli.codec.foreign import foreign_by_name
from augcli.data import Dataset
from augcli.errors import DataError
from augcli.execution.dispatch import Workers
from augcli.plan.balance import with_partner_weights
from augcli.plan.classes import Renaming, noting_near_names, with_classes
from augcli.plan.conversion import converted, route_for
from augcli.plan.dedupe import without_twins
from augcli.plan.exclusion import without_excluded
from augcli.plan.groups import Relatives
from augcli.plan.legends import mask_classes, with_legends
from augcli.plan.mask_survey import survey_masks
from augcli.plan.orientation import with_orientations
from augcli.plan.pieces import in_pieces
from augcli.plan.rasters import with_checked_rasters
from augcli.plan.splits import with_splits
from augcli.spec import Spec


def prepare(dataset: Dataset, spec: Spec, workers: Workers) -> Dataset:
    return in_parts(prepare_whole(dataset, spec, workers), spec, workers)


def in_parts(dataset: Dataset, spec: Spec, workers: Workers, needs_classes: bool = True) -> Dataset:
    """The second half of `prepare`, after which a sample may be a tile or an object."""
    return with_partner_weights(in_pieces(dataset, spec, workers, needs_classes), spec)


def prepare_whole(
    dataset: Dataset,
    spec: Spec,
    workers: Workers,
    narrow: Callable[[Dataset], Dataset] | None = None,
    relatives: Relatives | None = None,
) -> Dataset:
    """The first half of `prepare`. `narrow` may leave further sources out, before the split.

    `relatives` is for a caller that needs them too.
    """
    relatives = relatives or Relatives(dataset, workers)
    _refuse_partial(dataset, spec)
    whole, dataset = dataset, _not_empty(without_excluded(dataset, spec.exclude), spec)
    route = route_for(dataset, spec)
    dataset = with_checked_rasters(dataset, spec, workers)
    dataset = with_orientations(dataset, whole, spec, workers)
    surveys = survey_masks(dataset, spec, route, workers)
    renaming = Renaming(spec.classes, [dataset.classes, mask_classes(surveys)])
    dataset = noting_near_names(with_classes(dataset, renaming))
    if narrow:
        dataset = narrow(dataset)
    if spec.dedupe:
        dataset = without_twins(dataset, relatives.finder)
    dataset = with_splits(relatives.ancestry.traced(_not_empty(dataset, spec)), spec, relatives)
    return with_legends(converted(dataset, spec, route), spec, surveys, renaming)


def _refuse_partial(dataset: Dataset, spec: Spec) -> None:
    fits = spec.normalize and spec.normalize.needs_statistics and not spec.normalize.statistics
    if dataset.is_partial and (spec.split or spec.dedupe or spec.balance or spec.mixes or fits):
        raise DataError(
            "split, dedupe, balance, mixing and fitted statistics need the whole data set. Give a folder, not a list."
        )


def _not_empty(dataset: Dataset, spec: Spec) -> Dataset:
    if dataset.samples or dataset.is_partial:
        return dataset
    advice = "Check the path, and exclude" if spec.exclude else "Check the path"
    if packed := [path for path in dataset.passed_over if path.lower().endswith((".npz", ".zip", ".tar", "gz"))]:
        advice = f"If they are in {packed[0]}, give that file as IN"
    if foreign := next((path for path in dataset.passed_over if foreign_by_name(path)), None):
        advice = f"{foreign} is {foreign_by_name(foreign)}"
    if dataset.renames:
        advice = "Those that it has are all of classes that the spec drops"
    for path, why in list(dataset.unreadable.items())[:1]:
        advice = f"{path or 'it'}: {why}"
    raise DataError(f"There are no images in {dataset.store.show(dataset.root)}. {advice}.")
