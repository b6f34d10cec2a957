"""Takes a source through a spec. Runs, previews, `augment` and `flow` all come through here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from augcli.datasets import Dataset, Sample
from augcli.engine.ops import Fill, Labels, Object, Picture, Style
from augcli.engine.render import render
from augcli.engine.weights import class_weights
from augcli.errors import ImageError
from augcli.pixels import Array
from augcli.spec import Spec
from augcli.transforms.base import Scene, Steps, Transform, play
from augcli.transforms.draws import Draws, first_copy_seed, source_seed
from augcli.transforms.sizes import Resize
from augcli.workers.mirroring import Mirroring
from augcli.workers.source import Raw, Source, open_source, read_source

ORIGINAL = -1
"""The copy number of a held-out image or a kept original."""


class Variant(Struct):
    """One finished picture."""

    copy: int
    seed: int
    source: Source
    pixels: Array
    draws: list[dict[str, Any]]
    objects: list[Object] = []
    masks: list[Array] = []
    weights: dict[str, float] = {}
    dropped: int = 0


class Augmenter:
    def __init__(self, spec: Spec, dataset: Dataset) -> None:
        self.spec, self.store, self.format = spec, dataset.store, dataset.format
        self.mirroring = Mirroring(spec, dataset)
        usual_fill: Fill = 0 if dataset.has_objects or self.mirroring.mask_ids else "reflect"
        self.style = Style(usual_fill if spec.fill is None else spec.fill, spec.interpolation, spec.labels.mask_fill)
        self.partners: dict[tuple[str, str], list[Sample]] = defaultdict(list)
        """The sources that can be mixed with one another, if the spec mixes."""
        for sample in dataset.samples if spec.mixes else ():
            self.partners[sample.split, sample.listed_in].append(sample)
        self._resizes = {is_copy: self._leading_resize(self.steps(is_copy)) for is_copy in (False, True)}

    def steps(self, is_copy: bool) -> Steps:
        return self.spec.transforms if is_copy else self.spec.eval_transforms

    def _leading_resize(self, steps: Steps) -> Transform | None:
        first = next(iter(self.spec.preprocess + steps), None)
        if type(first) is not Resize or first.p < 1 or self.spec.interpolation == "nearest":
            return None
        values = first.width, first.height, first.longest, first.shortest, first.mode
        return first if all(isinstance(value, int | str | None) for value in values) else None

    def read(self, sample: Sample) -> Raw:
        raw = read_source(self.store, sample)
        if isinstance(raw, str):
            raise ImageError(raw)
        return raw

    def open(self, sample: Sample, raw: Raw, resize: Transform | None = None) -> Source:
        source = open_source(sample, raw, self.format, self.spec.labels.box_fit == "ellipse", resize)
        if self.partners:
            labels = source.picture.labels or Labels([])
            source.picture.labels = replace(labels, weights=dict.fromkeys(sample.classes, 1.0))
        return source

    def variants(self, sample: Sample, raw: Raw, copies: Iterable[int]) -> Iterator[Variant]:
        """A source is decoded and preprocessed once for all its copies."""
        first_seed = source_seed(self.spec.seed, sample.path)
        base, decoded_for = None, None
        for copy in copies:
            resize = self._resizes[copy != ORIGINAL]
            if base is None or resize is not decoded_for:
                source, decoded_for = self.open(sample, raw, resize), resize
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
        variant = Variant(copy, seed, source, picture.pixels, draws)
        if labels := picture.labels:
            variant.weights = class_weights(labels)
            variant.masks = [self.mirroring.of_mask(mask) if labels.mirrored else mask for mask in labels.masks]
            variant.dropped = labels.dropped
            if labels.objects:
                from augcli.engine.objects import settle

                options = self.spec.labels
                objects, variant.dropped = settle(labels, picture.size, options.min_visible, options.min_size)
                variant.objects = [self.mirroring.of_object(item) if item.mirrored else item for item in objects]
        return variant

    def _partner(self, sample: Sample, number: int, chosen: list[str]) -> Picture:
        """Another readable source of the split; failing that, the source itself."""
        pool = self.partners[sample.split, sample.listed_in]
        nearby = (pool[(number + step) % len(pool)] for step in range(min(len(pool), 50)))
        for other in [*(other for other in nearby if other.path != sample.path), sample]:
            try:
                opened = self.open(other, self.read(other), self._leading_resize(()))
            except ImageError:
                continue
            chosen.append(other.path.encode(errors="replace").decode())
            return self.preprocess(opened.picture, source_seed(self.spec.seed, other.path))[0]
        raise ImageError("no partner to mix it with can be read")
