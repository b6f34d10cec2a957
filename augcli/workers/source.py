"""Reads one source and turns it into an upright picture with its labels."""

from collections.abc import Iterator
from hashlib import sha256

import msgspec
from msgspec import Struct

from augcli import codec
from augcli.datasets.model import Annotation, LabelFormat, Sample
from augcli.engine.geometry import centered, multiply, scaling
from augcli.engine.ops import Labels, Object, Picture, Style, Warp
from augcli.engine.render import labels_after
from augcli.engine.resample import warp_mask
from augcli.errors import ImageError
from augcli.limits import check_size
from augcli.pixels import Array, Size, size_of
from augcli.store import Store
from augcli.transforms.base import Scene, Transform
from augcli.transforms.draws import Draws
from augcli.workers import memory

_ORIENTATIONS = {
    1: (1, 0, 0, 1), 2: (-1, 0, 0, 1), 3: (-1, 0, 0, -1), 4: (1, 0, 0, -1),
    5: (0, 1, 1, 0), 6: (0, -1, 1, 0), 7: (0, -1, -1, 0), 8: (0, 1, -1, 0),
}  # fmt: skip


class Raw(Struct):
    """A source's bytes."""

    data: bytes
    masks: list[bytes]
    sha256: str
    labels_sha256: str


class Source(Struct):
    picture: Picture
    decoded: codec.Decoded
    masks: list[codec.Mask] = []
    clipped: int = 0
    """Objects that stuck out of the image as they were read."""


def read_source(store: Store, sample: Sample) -> Raw | str:
    """The bytes, or why they can't be had."""
    if sample.problem:
        return sample.problem
    labels = sample.annotation
    try:
        data = b"" if sample.pixels is not None else store.read(sample.location)
        masks = [store.read(location) for location in labels.masks] if labels else []
    except OSError as error:
        return f"can't read {'it' if error.filename in (None, sample.location) else error.filename}: {error.strerror}"
    digest = sha256(data)
    if sample.pixels is not None:
        digest.update(f"{sample.pixels.shape}".encode() + sample.pixels.tobytes())
    content = labels and msgspec.msgpack.encode([labels.objects, labels.declared, labels.extra, masks])
    return Raw(data, masks, digest.hexdigest(), sha256(content).hexdigest() if content else "")


def read_sources(store: Store, samples: list[Sample]) -> Iterator[Raw | str]:
    store.expect(sample.location for sample in samples[1:])  # The disk works while the first is processed.
    return store.each(lambda sample: read_source(store, sample), samples)


def reason_for(error: Exception) -> str:
    if isinstance(error, MemoryError) or "Insufficient memory" in str(error):
        return "out of memory; use fewer workers or a smaller size"
    return str(error) if isinstance(error, ImageError) else f"{type(error).__name__}: {str(error).strip()}"


def open_source(sample: Sample, raw: Raw, format: LabelFormat, ellipses: bool, resize: Transform | None) -> Source:
    """`resize` is a fixed step that is sure to come first, so a JPEG need not be decoded any larger."""

    def admit(size: Size, reducible: bool) -> int:
        reduction = 1
        if resize and reducible:
            shrink = resize.draw(Draws(b""), Scene(*size))[0]
            assert isinstance(shrink, Warp)
            most = min(size[0] / shrink.size[0], size[1] / shrink.size[1])
            reduction = next((factor for factor in (8, 4, 2) if factor <= most), 1)
        memory.reserve(size[0] * size[1] // reduction**2)
        return reduction

    if sample.pixels is None:
        decoded = codec.decode(raw.data, admit)
    else:
        decoded = codec.Decoded(sample.pixels, size_of(sample.pixels))
        check_size(*decoded.size)
    picture = Picture(decoded.pixels)
    if decoded.reduction > 1:
        turn = upright(decoded.orientation, decoded.size)
        picture.enlarge = Warp(multiply(turn.matrix, scaling(decoded.reduction, decoded.reduction)), turn.size)
    elif decoded.orientation != 1:
        picture.pixels = warp_mask(decoded.pixels, upright(decoded.orientation, decoded.size), 0)
    source = Source(picture, decoded)
    if sample.annotation:
        _attach_labels(source, sample.annotation, raw, format, ellipses)
    return source


def upright(orientation: int, stored: Size) -> Warp:
    a, b, d, e = _ORIENTATIONS[orientation]
    size = (stored[1], stored[0]) if b else stored
    return Warp(centered((a, b, 0, d, e, 0, 0, 0, 1), stored, size), size)


def _attach_labels(source: Source, annotation: Annotation, raw: Raw, format: LabelFormat, ellipses: bool) -> None:
    from augcli.engine.objects import shape_objects, trim_to_canvas

    size, stored = source.picture.size, source.decoded.size
    turn = upright(source.decoded.orientation, stored)
    frame = annotation.declared or size
    if frame not in (size, stored) and annotation.objects:
        raise ImageError(
            f"its labels are for an image of {_shown(frame)}, but it is {_shown(size)}; correct one of them"
        )
    objects = [format.unpack(item, frame) for item in annotation.objects]
    if annotation.fractions:
        objects = [_scaled(item, size) for item in objects]
    labels, source.clipped = trim_to_canvas(shape_objects(objects, frame, ellipses), frame)
    if frame != size and objects:
        labels = labels_after(labels, stored, [turn], Style(0))
    try:
        source.masks = [codec.decode_mask(data) for data in raw.masks]
    except ImageError as error:
        raise ImageError(f"its mask: {error}") from None
    masks = tuple(_upright_mask(mask, turn, stored) for mask in source.masks)
    source.picture.labels = Labels(labels.objects, labels.regions, masks, dropped=labels.dropped)


def _upright_mask(mask: codec.Mask, turn: Warp, stored: Size) -> Array:
    pixels = warp_mask(mask.pixels, upright(mask.orientation, size_of(mask.pixels)), 0)
    if size_of(pixels) == turn.size:
        return pixels
    if size_of(pixels) == stored:
        return warp_mask(pixels, turn, 0)
    raise ImageError(f"its mask is {_shown(size_of(pixels))}, but it is {_shown(turn.size)}; make them the same size")


def _scaled(item: Object, size: Size) -> Object:
    def times(values: list[float], factors: tuple[float, ...]) -> list[float]:
        return [value * factors[at % len(factors)] for at, value in enumerate(values)]

    x, y = size
    left, top, right, bottom = item.box
    return msgspec.structs.replace(
        item,
        box=(left * x, top * y, right * x, bottom * y),
        rings=tuple(times(ring, (x, y)) for ring in item.rings),
        corners=item.corners and times(item.corners, (x, y)),
        keypoints=item.keypoints and times(item.keypoints, (x, y, 1)),
    )


def _shown(size: Size) -> str:
    return f"{size[0]}x{size[1]}"
