"""Takes a source through a spec. Runs, previews, `augment` and `flow` all come through here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from augcli.data import Dataset, Object, Sample
from augcli.engine.ops import Fill, Labels, Picture, Style
from augcli.engine.render import render
from augcli.engine.weights import class_weights
from augcli.errors import DataError, ImageError
from augcli.pipeline.mirroring import Mirroring
from augcli.pipeline.source import Source, SourceBytes, Sources
from augcli.pixels import Array, Size
from augcli.spec import Spec
from augcli.transforms.base import Scene, Steps, Transform, play
from augcli.transforms.draws import Draws, first_copy_seed, source_seed
from augcli.transforms.sizes import Resize

ORIGINAL = -1
"""The copy number of a held-out image or a kept original."""

_PARTNERS_TRIED = 50


class Variant(Struct):
    """One finished picture."""

    copy: int
    seed: int
    source: Source
    pixels: Array
    size: Size
    draws: list[dict[str, Any]]
    objects: list[Object] = []
    masks: list[Array] = []
    weights: dict[str, float] = {}
    dropped: int = 0


def fill_for(spec: Spec, dataset: Dataset) -> Fill:
    """A reflection would show objects again, and would mirror the classes of masks that have a side."""
    if spec.fill is not None:
        return spec.fill
    return 0 if dataset.has_objects or spec.labels.flip_classes else "reflect"


def _mixing_group(sample: Sample) -> tuple[Any, ...]:
    """Sources can be mixed if they are of one split and have the same kinds of label."""
    return sample.split, sample.listed_in, tuple(layer.kind for layer in sample.layers)


class Augmenter:
    def __init__(self, spec: Spec, dataset: Dataset) -> None:
        self.spec, self.sources = spec, Sources(dataset, spec.labels.box_fit == "ellipse")
        self.mirroring = Mirroring(spec, dataset)
        self.style = Style(fill_for(spec, dataset), spec.interpolation, dataset.mask_fill)
        self.partners: dict[tuple[Any, ...], list[Sample]] = defaultdict(list)
        """The sources that can be mixed with one another, if the spec mixes."""
        for sample in dataset.samples if spec.mixes else ():
            self.partners[_mixing_group(sample)] += [sample] * sample.weight
        self._resizes = {is_copy: self._leading_resize(self.steps(is_copy)) for is_copy in (False, True)}
        if (
            dataset.has_objects
            and not dataset.derive
            and (spec.mixes or "reflect" in spec.fills or "wrap" in spec.fills)
        ):
            _refuse_numbered_objects(dataset)

    def steps(self, is_copy: bool) -> Steps:
        return self.spec.transforms if is_copy else self.spec.eval_transforms

    def _leading_resize(self, steps: Steps) -> Transform | None:
        first = next(iter(self.spec.preprocess + steps), None)
        if type(first) is not Resize or first.p < 1 or self.spec.interpolation == "nearest":
            return None
        values = first.width, first.height, first.longest, first.shortest, first.mode
        return first if all(isinstance(value, int | str | None) for value in values) else None

    def read(self, sample: Sample) -> SourceBytes:
        read = self.sources.read(sample)
        if isinstance(read, str):
            raise ImageError(read)
        return read

    def open(self, sample: Sample, read: SourceBytes, resize: Transform | None = None, glance: bool = False) -> Source:
        source = self.sources.open(sample, read, resize, glance)
        if self.partners:
            labels = source.picture.labels or Labels([])
            source.picture.labels = replace(labels, weights=dict.fromkeys(sample.classes, 1.0))
        return source

    def variants(
        self, sample: Sample, read: SourceBytes, copies: Iterable[int], glance: bool = False
    ) -> Iterator[Variant]:
        """A source is decoded and preprocessed once for all its copies."""
        first_seed = source_seed(self.spec.seed, sample.path)
        base, decoded_for = None, None
        for copy in copies:
            resize = self._resizes[copy != ORIGINAL]
            if base is None or resize is not decoded_for:
                source, decoded_for = self.open(sample, read, resize, glance), resize
                base = self.preprocess(source.picture, first_seed)
            yield self.finish(sample, source, base, copy, first_seed + max(copy, 0))

    def preprocess(self, picture: Picture, seed: int) -> tuple[Picture, list[dict[str, Any]]]:
        draws: list[dict[str, Any]] = []
        if self.spec.preprocess:
            scene = Scene(*picture.size, picture.labels, self.style)
            rng = Draws(b"preprocess %d" % first_copy_seed(seed))
            picture = render(picture, play(self.spec.preprocess, rng, scene, draws), self.style)
        return picture, draws

    def finish(
        self, sample: Sample, source: Source, base: tuple[Picture, list[dict[str, Any]]], copy: int, seed: int
    ) -> Variant:
        picture, draws = base[0], base[1].copy()
        partners: list[str] = []
        scene = Scene(*picture.size, picture.labels, self.style)
        if self.partners:
            scene.partner = lambda number: self._partner(sample, number, partners)
        rng = Draws((b"evaluate %d" if copy == ORIGINAL else b"%d") % seed)
        picture = render(picture, play(self.steps(copy != ORIGINAL), rng, scene, draws), self.style)
        if partners:
            draws.append({"partners": {"sources": partners}})
        variant = Variant(copy, seed, source, picture.pixels, picture.size, draws)
        if picture.labels:
            self._settle(variant, picture.labels)
        return variant

    def _settle(self, variant: Variant, labels: Labels) -> None:
        variant.weights, variant.dropped = class_weights(labels), labels.dropped
        variant.masks = [self.mirroring.of_mask(mask) if labels.mirrored else mask for mask in labels.masks]
        variant.objects = labels.objects
        if len(labels.regions):
            from augcli.engine.objects import settle

            options = self.spec.labels
            objects, variant.dropped = settle(labels, variant.size, options.min_visible, options.min_size)
            variant.objects = [self.mirroring.of_object(item) if item.mirrored else item for item in objects]

    def _partner(self, sample: Sample, number: int, chosen: list[str]) -> Picture:
        """Another readable source of the split; failing that, the source itself."""
        pool = self.partners[_mixing_group(sample)]
        nearby = (pool[(number + step) % len(pool)] for step in range(min(len(pool), _PARTNERS_TRIED)))
        for other in [*(other for other in nearby if other.path != sample.path), sample]:
            try:
                opened = self.open(other, self.read(other), self._leading_resize(()))
            except ImageError:
                continue
            chosen.append(other.path.encode(errors="replace").decode())
            return self.preprocess(opened.picture, source_seed(self.spec.seed, other.path))[0]
        raise ImageError("no partner to mix it with can be read")


def _refuse_numbered_objects(dataset: Dataset) -> None:
    if any(layer.kind == "instances" for sample in dataset.samples for layer in sample.layers):
        raise DataError("Object masks number each object once. Use a colour as every fill, and no mixing step.")
