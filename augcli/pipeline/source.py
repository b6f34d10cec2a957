"""Reads one source and turns it into an upright picture with its labels."""

from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from itertools import groupby
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from augcli import codec
from augcli.codec.turns import Stored
from augcli.data import Dataset, Object, Sample
from augcli.data.objects import Bitmap
from augcli.engine.geometry import centered, multiply, scaling
from augcli.engine.ops import Labels, Picture, Style, Warp
from augcli.engine.pairs import grid_for, pair_of, scale_between
from augcli.engine.render import labels_after
from augcli.engine.resample import warp_mask
from augcli.errors import ImageError
from augcli.execution import memory
from augcli.limits import check_size
from augcli.pipeline import masks
from augcli.pixels import Array, Size, size_of
from augcli.rasters import viewable
from augcli.transforms.base import Scene, Transform
from augcli.transforms.draws import Draws

_ORIENTATIONS = {
    1: (1, 0, 0, 1), 2: (-1, 0, 0, 1), 3: (-1, 0, 0, -1), 4: (1, 0, 0, -1),
    5: (0, 1, 1, 0), 6: (0, -1, 1, 0), 7: (0, -1, -1, 0), 8: (0, 1, -1, 0),
}  # fmt: skip
GLANCED_SIDE = 32
_NOT_FOR_WORKERS: dict[str, Any] = {"passed_over": (), "claimed": frozenset(), "lists": ()}
# Large ids and other values of JSON that MessagePack lacks rule that format out.
_encode_labels = msgspec.json.Encoder(enc_hook=lambda native: native.identity()).encode


class SourceBytes(Struct):
    data: bytes
    masks: list[bytes]
    sha256: str
    labels_sha256: str
    """Of its masks and pairs too."""
    pairs: list[bytes] = []


class Source(Struct):
    picture: Picture
    decoded: codec.Decoded
    masks: list[codec.Mask] = []
    """Each mask as it was stored, for its palette and depth."""
    clipped: int = 0
    """Objects that stuck out of the image as they were read."""
    pairs: list[codec.Decoded] = []


def readable(read: SourceBytes | str) -> SourceBytes:
    if isinstance(read, str):
        raise ImageError(read)
    return read


def reason_for(error: Exception) -> str:
    if isinstance(error, MemoryError) or "Insufficient memory" in str(error):
        return "out of memory; use fewer workers or a smaller size"
    return str(error) if isinstance(error, ImageError) else f"{type(error).__name__}: {str(error).strip()}"


def upright(orientation: int, stored: Size) -> Warp:
    a, b, d, e = _ORIENTATIONS[orientation]
    size = (stored[1], stored[0]) if b else stored
    return Warp(centered((a, b, 0, d, e, 0, 0, 0, 1), stored, size), size)


class Sources:
    """Opens the sources of one data set. It holds none of its samples, so that it travels light."""

    def __init__(self, dataset: Dataset, ellipses: bool = False, pairs_are_photos: bool = False) -> None:
        self._pairs_are_photos = pairs_are_photos
        self.dataset, self._ellipses = replace(dataset, samples=(), native=None, **_NOT_FOR_WORKERS), ellipses

    def read(self, sample: Sample) -> SourceBytes | str:
        """The bytes, or why they can't be had."""
        if sample.problem:
            return sample.problem
        store = self.dataset.store
        try:
            data = b"" if sample.pixels is not None else store.read(sample.location)
            layers = [store.read(layer.location) for layer in sample.layers + sample.pairs]
        except OSError as error:
            subject = "it" if error.filename in (None, sample.location) else error.filename
            return f"can't read {subject}: {error.strerror}"
        digest = sha256(data)
        if sample.pixels is not None:
            digest.update(f"{sample.pixels.shape}".encode() + sample.pixels.tobytes())
        try:
            count, labels = len(sample.layers), self._labels_digest(sample, layers)
            return SourceBytes(data, layers[:count], digest.hexdigest(), labels, layers[count:])
        except ImageError as error:
            return str(error)

    def read_all(self, samples: Sequence[Sample]) -> Iterator[SourceBytes | str]:
        store = self.dataset.store
        if self.dataset.is_cut:  # The pieces of a source follow one another, and it is read once for them all.
            runs = [list(run) for _, run in groupby(samples, attrgetter("path"))]
            reads = zip(runs, store.each(self.read, [run[0] for run in runs]), strict=True)
            return (read for run, read in reads for _ in run)
        store.expect(sample.location for sample in samples[1:])  # The disk works while the first is processed.
        return store.each(self.read, samples)

    def _labels_digest(self, sample: Sample, layers: list[bytes]) -> str:
        if not (layers or sample.objects or sample.carried or self.dataset.shapes or self.dataset.derive):
            return ""
        objects = [self._identity(item) for item in sample.objects]
        masks = [sha256(data).hexdigest() for data in layers]
        return sha256(_encode_labels([objects, masks, sample.declared, sample.orientation, sample.carried])).hexdigest()

    def _identity(self, item: Object) -> tuple[Any, ...]:
        outline = msgspec.json.decode(item.packed) if item.packed else item.rings or item.corners
        kind = self.dataset.classes.identity(item.class_index)
        return kind, item.box, outline, item.keypoints, item.is_crowd, item.attributes, item.native

    def glimpse(self, sample: Sample, read: SourceBytes, least_side: int) -> codec.Decoded:
        """The stored picture alone. A JPEG is decoded at the smallest fraction that keeps so many pixels on a side."""
        return as_viewable(_decoded(sample, read, lambda size: _largest_reduction(min(size) / least_side)))

    def open(self, sample: Sample, read: SourceBytes, resize: Transform | None = None, glance: bool = False) -> Source:
        """`resize` is a fixed step that is sure to come first, so a JPEG need not be decoded any larger.

        With `glance` no step will follow and its pixels are not needed, so it is decoded only to find damage.
        """
        if sample.pairs:
            return self._with_pairs(sample, read)
        if resize:
            decoded = _decoded(sample, read, lambda size: _reduction_for(resize, size))
        else:
            decoded = _decoded(sample, read, lambda size: _largest_reduction(min(size) / GLANCED_SIDE) if glance else 1)
        source = Source(_upright_picture(decoded), decoded)
        if glance and self._has_only_sound_boxes(sample, decoded.size):
            source.picture.labels = Labels(list(sample.objects))  # Regions would take half as long as decoding.
        elif read.labels_sha256:
            self._attach_labels(source, sample, read)
        return source

    def _with_pairs(self, sample: Sample, read: SourceBytes) -> Source:
        """All are decoded at their full size, so that they are resampled alike."""
        source = self.open(replace(sample, pairs=()), read)
        try:
            source.pairs = [_decoded(sample, replace(read, data=data), lambda size: 1) for data in read.pairs]
        except ImageError as error:
            raise ImageError(f"its pair: {error}") from None
        source.picture.pairs = tuple(
            pair_of(source.picture, _upright_picture(decoded), self._pairs_are_photos, layer.kind == "depth")
            for decoded, layer in zip(source.pairs, sample.pairs, strict=True)
        )
        return source

    def outline(self, sample: Sample, read: SourceBytes) -> Scene:
        """The upright size, the labels and the pairs' grid. Where the format allows it, the pixels are not decoded."""
        stored = codec.probe(read.data) if sample.pixels is None else Stored(size_of(sample.pixels), 1)
        check_size(*stored.size)
        nothing = np.empty((0, 0))
        source = Source(Picture(nothing), codec.Decoded(nothing, stored.size, orientation=stored.orientation))
        if read.labels_sha256:
            self._attach_labels(source, sample, read)
        scales = [scale_between(stored.upright_size, codec.probe(data).upright_size) for data in read.pairs]
        return Scene(*stored.upright_size, source.picture.labels, grid=grid_for(scales))

    def _has_only_sound_boxes(self, sample: Sample, size: Size) -> bool:
        """Whether an upright source's labels are boxes in pixels, none of which needs trimming."""
        if sample.layers or self.dataset.in_fractions or self.dataset.derive or sample.declared not in (None, size):
            return False
        width, height = size
        for item in sample.objects:
            left, top, right, bottom = item.box
            is_inside = 0 <= left < right <= width and 0 <= top < bottom <= height
            if not is_inside or item.rings or item.packed or item.corners or item.keypoints:
                return False
        return True

    def _attach_labels(self, source: Source, sample: Sample, read: SourceBytes) -> None:
        from augcli.engine.objects import shape_objects, trim_to_canvas

        stored = source.decoded.size
        turn = upright(source.decoded.orientation, stored)
        _check_declared(sample, stored, turn.size)
        is_stored = source.decoded.orientation != 1 and _is_for_stored(sample, stored, turn.size)
        frame = stored if is_stored else turn.size
        objects = [
            _in_pixels(item, frame) if self.dataset.in_fractions else _unpacked(item, frame) for item in sample.objects
        ]
        source.masks = self._masks(sample, read)
        if self.dataset.derive == "masks":
            source.masks, objects = [codec.Mask(masks.painted(objects, frame, len(self.dataset.classes.items)))], []
        layers = tuple(_upright_mask(mask, turn, stored, is_stored) for mask in source.masks)
        if self.dataset.derive == "objects":
            objects, frame, is_stored = masks.objects_in(*layers), turn.size, False
            source.masks, layers = [], ()
        labels, source.clipped = trim_to_canvas(shape_objects(objects, frame, self._ellipses), frame)
        if is_stored and objects:
            labels = labels_after(labels, stored, [turn], Style(0))
        source.picture.labels = Labels(labels.objects, labels.regions, layers, dropped=labels.dropped)

    def _masks(self, sample: Sample, read: SourceBytes) -> list[codec.Mask]:
        legends, decoded = self.dataset.legends or (None,), []
        places = iter(range(len(sample.layers)))
        try:
            for layer, data in zip(sample.layers, read.masks, strict=True):
                mask = codec.decode_mask(data)
                legend = legends[min(next(places), len(legends) - 1)] if layer.kind == "classes" else None
                decoded.append(masks.rewritten(mask, legend) if legend else mask)
        except ImageError as error:
            raise ImageError(f"its mask: {error}") from None
        if self.dataset.renames and not sample.carried:
            pairs = zip(sample.layers, decoded, strict=True)
            for mask in (mask for layer, mask in pairs if layer.kind == "instances" and mask is not decoded[0]):
                mask.pixels = masks.without_background(mask.pixels, decoded[0].pixels)
        return decoded


def as_viewable(decoded: codec.Decoded) -> codec.Decoded:
    return replace(decoded, pixels=viewable(decoded.pixels, decoded.raster), raster=None) if decoded.raster else decoded


def hash_sources(sources: Sources, samples: list[Sample]) -> list[tuple[str, str]]:
    """The hashes of each source's image and labels; empty where it can't be read."""
    return [
        ("", "") if isinstance(read, str) else (read.sha256, read.labels_sha256) for read in sources.read_all(samples)
    ]


def _decoded(sample: Sample, read: SourceBytes, reduction_for: Callable[[Size], int]) -> codec.Decoded:
    def admit(size: Size, reducible: bool) -> int:
        reduction = reduction_for(size) if reducible else 1
        memory.reserve(size[0] * size[1] // reduction**2)
        return reduction

    if sample.pixels is None:
        return codec.decode(read.data, admit)
    check_size(*size_of(sample.pixels))
    return codec.Decoded(sample.pixels, size_of(sample.pixels))


def _reduction_for(resize: Transform, size: Size) -> int:
    shrink = resize.draw(Draws(b""), Scene(*size))[0]
    assert isinstance(shrink, Warp)
    return _largest_reduction(min(size[0] / shrink.size[0], size[1] / shrink.size[1]))


def _largest_reduction(most: float) -> int:
    return next((factor for factor in (8, 4, 2) if factor <= most), 1)


def _upright_picture(decoded: codec.Decoded) -> Picture:
    if decoded.reduction > 1:
        turn = upright(decoded.orientation, decoded.size)
        enlarge = Warp(multiply(turn.matrix, scaling(decoded.reduction, decoded.reduction)), turn.size)
        return Picture(decoded.pixels, enlarge=enlarge)
    if decoded.orientation != 1:
        return Picture(warp_mask(decoded.pixels, upright(decoded.orientation, decoded.size), 0))
    return Picture(decoded.pixels, None, None, decoded.raster)


def _is_for_stored(sample: Sample, stored: Size, upright_size: Size) -> bool:
    if sample.orientation:
        return sample.orientation == "stored"
    return sample.declared == stored != upright_size


def _check_declared(sample: Sample, stored: Size, upright_size: Size) -> None:
    if sample.objects and sample.declared not in (None, stored, upright_size):
        raise ImageError(
            f"its labels are for an image of {_shown(sample.declared)}, but it is {_shown(upright_size)}; "
            "correct one of them"
        )


def _upright_mask(mask: codec.Mask, turn: Warp, stored: Size, is_stored: bool) -> Array:
    """A mask with an orientation of its own is upright once that is applied."""
    pixels = warp_mask(mask.pixels, upright(mask.orientation, size_of(mask.pixels)), 0)
    size = size_of(pixels)
    if size == stored and (size != turn.size or (is_stored and mask.orientation == 1)):
        return warp_mask(pixels, turn, 0)
    if size != turn.size:
        raise ImageError(f"its mask is {_shown(size)}, but it is {_shown(turn.size)}; make them the same size")
    return pixels


def _unpacked(item: Object, size: Size) -> Object:
    if not item.packed:
        return item
    from augcli.codec.polygons import read_rings
    from augcli.codec.runs import decode_runs
    from augcli.engine.bitmaps import box_of

    outline = msgspec.json.decode(item.packed)
    if not isinstance(outline, dict):
        return replace(item, rings=read_rings(outline), packed=None)
    bitmap = Bitmap(*decode_runs(outline, size))
    return replace(item, box=item.box if any(item.box) else box_of(bitmap), bitmap=bitmap, packed=None)


def _in_pixels(item: Object, size: Size) -> Object:
    def times(values: list[float], factors: tuple[float, ...]) -> list[float]:
        return [value * factors[at % len(factors)] for at, value in enumerate(values)]

    x, y = size
    left, top, right, bottom = item.box
    return replace(
        item,
        box=(left * x, top * y, right * x, bottom * y),
        rings=tuple(times(ring, (x, y)) for ring in item.rings),
        corners=item.corners and times(item.corners, (x, y)),
        keypoints=item.keypoints and times(item.keypoints, (x, y, 1)),
    )


def _shown(size: Size | None) -> str:
    return "x".join(map(str, size or ()))
