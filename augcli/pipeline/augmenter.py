"""Takes a source through a spec. Runs, previews, `augment` and `flow` all come through here."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from augcli.data import Dataset, Object, Sample
from augcli.engine.ops import Cutout, Fill, Kinds, Labels, Op, Pair, Picture, Style
from augcli.engine.pairs import grid_for
from augcli.engine.render import render
from augcli.engine.values import is_blank
from augcli.engine.weights import class_weights
from augcli.errors import DataError, ImageError
from augcli.pipeline.aims import aims_of
from augcli.pipeline.cutting import Cutter
from augcli.pipeline.mirroring import Mirroring
from augcli.pipeline.partners import Partners
from augcli.pipeline.source import Source, SourceBytes, Sources, readable
from augcli.pixels import Array, Size
from augcli.rasters import Raster
from augcli.spec import Spec
from augcli.transforms.base import Scene, Steps, Transform, play
from augcli.transforms.draws import COPIES_PER_SOURCE, Draws, first_copy_seed, source_seed
from augcli.transforms.mixing import pastes_in
from augcli.transforms.sizes import Resize

if TYPE_CHECKING:
    from augcli.engine.lifting import Loan

ORIGINAL = -1
"""The copy number of a held-out image or a kept original."""


class Variant(Struct):
    """One finished picture."""

    copy: int
    seed: int
    source: Source
    pixels: Array
    size: Size
    draws: list[dict[str, Any]]
    raster: Raster | None = None
    pairs: tuple[Pair, ...] = ()
    objects: list[Object] = []
    masks: list[Array] = []
    weights: dict[str, float] = {}
    dropped: int = 0
    unlabelled: int = 0
    """How many of the dropped objects are still partly in sight."""
    pastes: tuple[int, int] = (0, 0)
    """How many objects were pasted into it, and for how many there was no room."""
    is_emptied: bool = False
    """It had objects, or classes in its mask, and has none left."""


def fill_for(spec: Spec, dataset: Dataset) -> Fill:
    """A reflection would show objects again, and would mirror the classes of masks that have a side."""
    if spec.fill is not None:
        return spec.fill
    return 0 if dataset.has_objects or spec.labels.flip_classes else "reflect"


type _Base = tuple[Picture, list[dict[str, Any]]]
"""A picture after `preprocess`, with what that drew."""


class _Whole(Struct):
    """A source that pieces are cut from."""

    key: tuple[str, ...]
    source: Source
    base: _Base
    cutter: Cutter


class Augmenter:
    def __init__(self, spec: Spec, dataset: Dataset, mixes: bool = True) -> None:
        """Without `mixes` it travels light, and can't make copies under a spec that mixes."""
        self.spec, self.sources = spec, Sources(dataset, spec.labels.box_fit == "ellipse", spec.says_pairs_are_photos)
        self.mirroring, self.aims = Mirroring(spec, dataset), aims_of(spec, dataset)
        self.style = Style(fill_for(spec, dataset), spec.interpolation, dataset.mask_fill, spec.levels)
        self.partners = Partners(dataset) if spec.mixes and mixes else None
        self._pastes = spec.pastes
        self._resizes = {is_copy: self._leading_resize(self.steps(is_copy)) for is_copy in (False, True)}
        self._last: _Whole | tuple[tuple[str, ...], str] | None = None
        """The source of the last piece, or why it could not be opened."""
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
        return readable(self.sources.read(sample))

    def variants(
        self, sample: Sample, read: SourceBytes, copies: Iterable[int], glance: bool = False
    ) -> Iterator[Variant]:
        """A source is decoded and preprocessed once for all its copies, and for pieces that follow one another."""
        first_seed = source_seed(self.spec.seed, sample.name)
        base, decoded_for = None, None
        for copy in copies:
            resize = self._resizes[copy != ORIGINAL]
            if base is None or resize is not decoded_for:
                (source, base), decoded_for = self._start(sample, read, resize, glance), resize
            yield self.finish(sample, source, base, copy, first_seed + max(copy, 0), read)

    def _start(
        self, sample: Sample, read: SourceBytes, resize: Transform | None, glance: bool = False, keeps: bool = True
    ) -> tuple[Source, _Base]:
        """With `keeps`, the source of a piece stays open for the next one."""
        if not (piece := sample.piece):
            source = self.sources.open(sample, read, resize, glance)
            return source, self.preprocess(self._weighted(source.picture, sample), self._seed_of(sample))
        whole = self._whole(sample, read, keeps)
        if whole.cutter.size != piece.canvas:
            raise ImageError("its size is not what it was when the run began; run the command again")
        picture = self._weighted(whole.cutter.cut(whole.base[0], piece.window), sample)
        if piece.is_object:
            return whole.source, self.preprocess(picture, source_seed(self.spec.seed, sample.name))
        return whole.source, (picture, whole.base[1])

    def _seed_of(self, sample: Sample) -> int:
        return source_seed(self.spec.seed, sample.path)

    def _weighted(self, picture: Picture, sample: Sample) -> Picture:
        if not self.partners:
            return picture
        return replace(
            picture, labels=replace(picture.labels or Labels([]), weights=dict.fromkeys(sample.classes, 1.0))
        )

    def _whole(self, sample: Sample, read: SourceBytes, keeps: bool) -> _Whole:
        key, last = (sample.path, read.sha256, read.labels_sha256), self._last
        if isinstance(last, _Whole) and last.key == key:
            return last
        if isinstance(last, tuple) and last[0] == key:
            raise ImageError(last[1])
        if not keeps:
            return self._open_whole(sample, read, key)
        self._last = last = None  # Two large pictures may not fit in memory.
        try:
            self._last = whole = self._open_whole(sample, read, key)
        except ImageError as error:
            self._last = key, str(error)
            raise
        return whole

    def _open_whole(self, sample: Sample, read: SourceBytes, key: tuple[str, ...]) -> _Whole:
        is_preprocessed = not (sample.piece and sample.piece.is_object)
        source = self.sources.open(sample, read, self._leading_resize(()) if is_preprocessed else None)
        base = self.preprocess(source.picture, self._seed_of(sample)) if is_preprocessed else (source.picture, [])
        return _Whole(key, source, base, Cutter(base[0].labels, base[0].size))

    def outline(self, sample: Sample, read: SourceBytes) -> Scene:
        """A whole source's size and labels after `preprocess`, for which its pixels need not be decoded."""
        scene = replace(self.sources.outline(sample, read), style=self.style, aims=self.aims)
        scene = scene.after(self._preprocessing(scene, self._seed_of(sample), []))
        return replace(scene, labels=scene.labels_now(), earlier=None)

    def _scene(self, picture: Picture) -> Scene:
        grid = grid_for([pair.scale for pair in picture.pairs]) if picture.pairs else 0
        return Scene(*picture.size, picture.labels, self.style, None, self.aims, None, grid)

    def _preprocessing(self, scene: Scene, seed: int, draws: list[dict[str, Any]]) -> list[Op]:
        return play(self.spec.preprocess, Draws(b"preprocess %d" % first_copy_seed(seed)), scene, draws)

    def preprocess(self, picture: Picture, seed: int) -> _Base:
        draws: list[dict[str, Any]] = []
        if self.spec.preprocess:
            picture = render(picture, self._preprocessing(self._scene(picture), seed, draws), self.style)
        return picture, draws

    def finish(
        self, sample: Sample, source: Source, base: _Base, copy: int, seed: int, read: SourceBytes | None = None
    ) -> Variant:
        picture, draws = base[0], base[1].copy()
        partners: list[str] = []
        scene = self._scene(picture)
        if self.partners:
            scene.partner = lambda number: self._partner(sample, read, number, partners)
            scene.lender = lambda kinds, number: self._borrowed(sample, kinds, number, partners)
        rng = Draws((b"evaluate %d" if copy == ORIGINAL else b"%d") % seed, seed % COPIES_PER_SOURCE)
        picture = render(picture, play(self.steps(copy != ORIGINAL), rng, scene, draws), self.style)
        if partners:
            draws.append({"partners": {"sources": [path.encode(errors="replace").decode() for path in partners]}})
        variant = Variant(copy, seed, source, picture.pixels, picture.size, draws, picture.raster, picture.pairs)
        if self._pastes:
            variant.pastes = pastes_in(draws)
        if picture.labels:
            self._settle(variant, picture.labels, base[0].labels or picture.labels)
        return variant

    def _settle(self, variant: Variant, labels: Labels, before: Labels) -> None:
        variant.weights, variant.dropped = class_weights(labels), labels.dropped
        variant.masks = [self.mirroring.of_mask(mask) if labels.mirrored else mask for mask in labels.masks]
        variant.objects = labels.objects
        if len(labels.regions):
            from augcli.engine.objects import settle

            options = self.spec.labels
            objects, variant.dropped = settle(labels, variant.size, options.min_visible, options.min_size)
            variant.objects = [self.mirroring.of_object(item) if item.mirrored else item for item in objects]
            variant.unlabelled = variant.dropped - labels.dropped
        if before.objects or not labels.masks:
            variant.is_emptied = bool(before.objects) and not variant.objects
        else:
            no_class = self.sources.dataset.no_class
            variant.is_emptied = is_blank(labels.masks[0], no_class) and not is_blank(before.masks[0], no_class)

    def _partner(self, sample: Sample, read: SourceBytes | None, number: int, chosen: list[str]) -> Picture:
        """Another readable source of the split; failing that, the source itself."""
        assert self.partners
        for other in self.partners.candidates(sample, number):
            try:
                own = read if read and other.path == sample.path else self.read(other)
                picture = self._start(other, own, self._leading_resize(()), keeps=False)[1][0]
            except ImageError:
                continue
            chosen.append(other.path)
            return picture
        raise ImageError("no partner to mix it with can be read")

    def _borrowed(self, sample: Sample, kinds: Kinds, number: int, chosen: list[str]) -> Cutout | None:
        assert self.partners
        if not (found := self.partners.loan(sample, kinds, number, self._lift)):
            return None
        chosen.append(found[0].path)
        return found[1].cutout(self.spec.labels.min_visible)

    def _lift(self, lender: Sample, kinds: Kinds) -> list[Loan]:
        from augcli.engine.lifting import loans_of

        try:
            return list(loans_of(self._whole(lender, self.read(lender), keeps=False).base[0], kinds))
        except ImageError:
            return []


def _refuse_numbered_objects(dataset: Dataset) -> None:
    if any(layer.kind == "instances" for sample in dataset.samples for layer in sample.layers):
        raise DataError("Object masks number each object once. Use a colour as every fill, and no mixing step.")
