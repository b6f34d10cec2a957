"""What a worker sees in one source."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from msgspec import Struct

from augcli import codec
from augcli.data import Dataset, Object, Sample
from augcli.engine.ops import Labels
from augcli.engine.values import value_counts
from augcli.errors import counted
from augcli.pipeline.masks import form_of, values_of
from augcli.pipeline.source import Source, SourceBytes, Sources, as_viewable, reason_for
from augcli.pixels import Array, Size, flatten_on_white
from augcli.tools.check.findings import Finding
from augcli.twins.cache import Look
from augcli.twins.finder import look_of

MAP_SIDE = 32

_TINY_SIDE, _TINY_AREA = 2, 25  # A box is tiny under either, in pixels.
_SAME_BOX = 0.95  # Intersection over union.
_BLANK_RANGE = 2
_MOST_MASK_VALUES = 256


class Seen(Struct):
    findings: list[Finding]
    digest: str = ""
    look: Look | None = None
    size: Size | None = None
    boxes: Array | None = None
    """In pixels of the upright picture."""
    mask_pixels: dict[str, int] = {}
    """By the name of each class."""
    mask_map: Array | None = None
    """Where its first mask is not 0, in levels of 0 to 255."""


def examine(sources: Sources, samples: list[Sample]) -> list[Seen]:
    reads = sources.read_all(samples)
    return [_examined(sources, sample, read) for sample, read in zip(samples, reads, strict=True)]


def _examined(sources: Sources, sample: Sample, read: SourceBytes | str) -> Seen:
    if isinstance(read, str):
        return Seen([Finding("malformed" if sample.problem else "unreadable", [sample.path], read)])
    try:
        source = sources.open(sample, read, glance=True)
    except Exception as error:
        kind = "malformed" if _can_be_decoded(sources, sample, read) else "unreadable"
        return Seen([Finding(kind, [sample.path], reason_for(error))])
    decoded = as_viewable(source.decoded)
    seen = Seen([], read.sha256, look_of(decoded), source.picture.size)
    if _is_blank(decoded.pixels):
        seen.findings.append(Finding("blank", [sample.path], "it has one colour"))
    if labels := source.picture.labels:
        _look_at_objects(seen, sample.path, source, labels, sources.dataset)
        _look_at_masks(seen, sample, source, labels, sources.dataset)
    return seen


def _can_be_decoded(sources: Sources, sample: Sample, read: SourceBytes) -> bool:
    try:
        return bool(sources.glimpse(sample, read, 1))
    except Exception:
        return False


def _is_blank(pixels: Array) -> bool:
    """A row settles it for nearly every picture."""
    parts = (np.atleast_3d(flatten_on_white(part)) for part in (pixels[len(pixels) // 2 :][:1], pixels))
    return all(np.ptp(part[..., channel]) <= _BLANK_RANGE for part in parts for channel in range(part.shape[2]))


def _look_at_objects(seen: Seen, path: str, source: Source, labels: Labels, dataset: Dataset) -> None:
    if source.clipped:
        seen.findings.append(Finding("outside_box", [path], f"{counted(source.clipped, 'object')} partly outside it"))
    if labels.dropped:
        seen.findings.append(Finding("empty_box", [path], f"{counted(labels.dropped, 'object')} with no area in it"))
    objects, size = labels.objects, source.picture.size
    if len(labels.regions):
        from augcli.engine.objects import settle

        objects = settle(labels, size, 0, 0)[0]
    if not (objects := [item for item in objects if not item.is_crowd and not item.is_echo]):
        return
    seen.boxes = boxes = np.array([item.box for item in objects], np.float32)
    sides = boxes[:, 2:] - boxes[:, :2]
    tiny = np.flatnonzero((sides.min(axis=1) < _TINY_SIDE) | (sides.prod(axis=1) < _TINY_AREA)).tolist()
    for kind, word, odd in (
        ("tiny_box", "is tiny", tiny),
        ("repeated_box", "is there twice", _repeats(objects, boxes)),
    ):
        if odd:
            left, top, right, bottom = objects[odd[0]].box
            name = dataset.classes.name(objects[odd[0]].class_index) or "a box"
            reason = f"{name} of {right - left:.3g}x{bottom - top:.3g} pixels at {left:.0f}, {top:.0f} {word}"
            reason += f", like {len(odd) - 1:,} more" if odd[1:] else ""
            seen.findings.append(Finding(kind, [path], reason, (boxes[odd[:20]] / (size * 2)).tolist()))


def _repeats(objects: Sequence[Object], boxes: Array) -> list[int]:
    """Those that lie on another of their class."""
    repeats, areas = set(), (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    for one, other in _with_near_left_edges(boxes):
        shared = np.minimum(boxes[one, 2:], boxes[other, 2:]) - np.maximum(boxes[one, :2], boxes[other, :2])
        overlap = shared.clip(0).prod(axis=1)
        is_same = overlap > _SAME_BOX * (areas[one] + areas[other] - overlap)
        pairs = zip(one[is_same].tolist(), other[is_same].tolist(), strict=True)
        repeats |= {max(pair) for pair in pairs if len({objects[at].class_index for at in pair}) == 1}
    return sorted(repeats)


def _with_near_left_edges(boxes: Array) -> Iterator[tuple[Array, Array]]:
    """Pairs of indexes. Boxes that coincide start together, so only neighbours in that order need comparing."""
    order = np.argsort(boxes[:, 0], kind="stable")
    lefts, slack = boxes[order, 0], (1 - _SAME_BOX) * (boxes[order, 2] - boxes[order, 0])
    for gap in range(1, len(boxes)):
        if not (near := np.flatnonzero(lefts[gap:] - lefts[:-gap] <= slack[:-gap])).size:
            return
        yield order[near], order[near + gap]


def _look_at_masks(seen: Seen, sample: Sample, source: Source, labels: Labels, dataset: Dataset) -> None:
    kinds = [layer.kind for layer in sample.layers] or ["classes"]  # One that is painted from objects has no file.
    masks = [mask for mask, kind in zip(source.masks, kinds, strict=False) if kind == "classes"]
    seen.mask_pixels = {}
    for number, mask in enumerate(masks, 1):
        for name, count in _pixels_by_class(mask, dataset.mask_names if number == 1 else ()).items():
            seen.mask_pixels[name if number == 1 else f"{name} in mask {number}"] = count
    if masks:
        coarse = cv2.resize(labels.masks[0], (4 * MAP_SIDE, 4 * MAP_SIDE), interpolation=cv2.INTER_NEAREST)
        is_set = np.atleast_3d(coarse)[..., :3].any(axis=2) * np.uint8(255)
        seen.mask_map = cv2.resize(is_set, (MAP_SIDE, MAP_SIDE), interpolation=cv2.INTER_AREA)


def _pixels_by_class(mask: codec.Mask, names: Sequence[str]) -> dict[str, int]:
    counts = value_counts(values_of(mask, "ids"))
    if form_of(mask) == "color":
        return {f"#{color:06x}": count for color, count in counts.most_common(_MOST_MASK_VALUES)}
    return {names[value] if value < len(names) else str(value): counts[value] for value in sorted(counts)}
