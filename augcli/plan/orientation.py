"""Whether labels are for the upright picture or the stored one, where EXIF turns it: one reading for a data set."""

from typing import Literal, NamedTuple

from msgspec.structs import replace

from augcli import codec
from augcli.codec.turns import START_BYTES, Stored, may_be_turned
from augcli.data import Dataset, Sample
from augcli.errors import ImageError, counted
from augcli.execution.dispatch import Workers
from augcli.pixels import Size
from augcli.spec import Spec
from augcli.store import Store

Evidence = Literal["upright", "stored", "only stored", "contradictory", "none"]

_OVERSHOOT = 2  # Pixels by which a box may stick out of a picture that it was drawn on.
_UNCLEAR = (
    "EXIF turns it, and this data set's labels don't show whether they are for the upright picture or the stored "
    "one; look with `augcli preview`, under labels: {orientation: upright} and labels: {orientation: stored}"
)


class _Turned(NamedTuple):
    image: Stored
    mask_size: Size | None


def with_orientations(dataset: Dataset, whole: Dataset, spec: Spec, workers: Workers) -> Dataset:
    """`whole` has the excluded sources too, which may be the only ones that show the reading."""
    if given := spec.labels.orientation:
        dataset = replace(dataset, samples=[replace(sample, orientation=given) for sample in dataset.samples])
    samples = list(dataset.samples)
    turned = _turned_among(samples, dataset.store, spec, workers)
    evidence = {} if given else {index: _evidence(samples[index], each) for index, each in turned.items()}
    seen = set(evidence.values())
    if seen == {"none"}:
        kept = {sample.path for sample in samples}
        others = [sample for sample in whole.samples if sample.path not in kept]
        found = _turned_among(others, dataset.store, spec, workers)
        seen |= {_evidence(others[index], each) for index, each in found.items()}
    for index, own in evidence.items():
        samples[index] = _read_as(samples[index], _reading(own, seen))
    dataset = replace(dataset, samples=samples)
    return _without_loss(dataset, list(turned)) if spec.only_converts and turned else dataset


def _turned_among(samples: list[Sample], store: Store, spec: Spec, workers: Workers) -> dict[int, _Turned]:
    """By their indexes, of those for which it matters."""
    doubtful = {
        index: (sample.location, sample.layers[0].location if sample.layers else "")
        for index, sample in enumerate(samples)
        if sample.location and (spec.only_converts or (not sample.orientation and (sample.declared or sample.layers)))
    }
    found = workers.for_quick_work(len(doubtful), store).results(_probe, store, list(doubtful.values()))
    return {index: each for index, each in zip(doubtful, found, strict=True) if each}


def _probe(store: Store, files: list[tuple[str, str]]) -> list[_Turned | None]:
    def probe_one(locations: tuple[str, str]) -> _Turned | None:
        image, mask = locations
        try:
            if not may_be_turned(store.read_start(image, START_BYTES)):
                return None
            if (stored := codec.probe(store.read(image))).orientation == 1:
                return None
            own = codec.probe(store.read(mask)) if mask else None
        except OSError, ImageError:
            return None  # The run names it when it fails again.
        return _Turned(stored, own.size if own and own.orientation == 1 else None)

    return list(store.each(probe_one, files))


def _evidence(sample: Sample, turned: _Turned) -> Evidence:
    stored, upright = turned.image.size, turned.image.upright_size
    said = sample.declared if sample.objects else turned.mask_size
    if stored == upright or said not in (stored, upright):
        return "none"
    if said == upright:
        return "upright"
    if not sample.objects or (_fits(sample, stored) and not _fits(sample, upright)):
        return "only stored"
    return "contradictory" if _fits(sample, upright) and not _fits(sample, stored) else "stored"


def _fits(sample: Sample, size: Size) -> bool:
    return all(item.box[2] <= size[0] + _OVERSHOOT and item.box[3] <= size[1] + _OVERSHOOT for item in sample.objects)


def _reading(own: Evidence, seen: set[Evidence]) -> Literal["upright", "stored"] | None:
    """None where it is unclear. A tool that declares the stored size may still have shown the upright picture."""
    if own == "upright":
        return "upright"
    if own == "only stored":
        return "stored"
    if "contradictory" in seen:
        return None
    if own == "stored":
        return "stored"
    if not seen & {"stored", "only stored"}:
        return "upright"
    return None if "upright" in seen else "stored"


def _read_as(sample: Sample, reading: Literal["upright", "stored"] | None) -> Sample:
    if not (sample.objects or sample.layers):
        return sample
    return replace(sample, orientation=reading) if reading else replace(sample, problem=sample.problem or _UNCLEAR)


def _without_loss(dataset: Dataset, turned: list[int]) -> Dataset:
    """A JPEG can't be turned upright without changing its pixels."""
    samples = list(dataset.samples)
    lossy = [index for index in turned if codec.output_format(samples[index].path, None)[0] in ("jpg", "webp")]
    for index in lossy:
        samples[index] = replace(samples[index], format="png")
    note = f"{counted(len(lossy), 'image')} that EXIF turns: written upright as PNG, which keeps every pixel."
    return replace(dataset, samples=samples).noting(note) if lossy else dataset
