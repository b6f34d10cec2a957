"""A starter spec that fits a data set."""

import textwrap
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from augcli import codec
from augcli.data import Dataset
from augcli.errors import DataError, ImageError
from augcli.execution.dispatch import Workers
from augcli.layouts import writer_for
from augcli.layouts.doubt import Doubt, as_yaml, merged, one_line
from augcli.pipeline.augmenter import Augmenter
from augcli.pixels import Array, size_of
from augcli.plan.prepare import prepare
from augcli.plan.rasters import suggested_levels
from augcli.rasters import viewable
from augcli.runner import Input, open_input
from augcli.spec import load_spec
from augcli.spec.loading import parse_spec
from augcli.tools.presets import presets

_MOST_DOUBTS = 8
_LOOKED_AT = 12
_SMALL = 64


class Fitted(NamedTuple):
    text: str
    doubts: list[Doubt]
    """The text takes the first choice of each, and has the others as comments."""


def spec_for(source: str) -> Fitted:
    dataset, settings, doubts = _opened(source)
    blocks = [_comments(doubt) for doubt in doubts]
    ending = "\n".join(["", *blocks, as_yaml(settings), ""]) if doubts else ""
    if levels := suggested_levels(dataset, Workers(None)):
        ending += (
            f"levels: {levels}   # CHECK: the values that stand for black and white, going by some of the images\n"
        )
    texts = [presets()[name] + ending for name in _presets_for(dataset)]
    for text in texts[:-1]:
        with suppress(DataError):
            spec = parse_spec(text)
            Augmenter(spec, prepared := prepare(dataset, spec, Workers(None)))
            writer_for(prepared, spec)
            return Fitted(text, doubts)
    return Fitted(texts[-1], doubts)


def _opened(source: str) -> tuple[Dataset, dict[str, Any], list[Doubt]]:
    settings: dict[str, Any] = {}
    doubts: list[Doubt] = []
    while True:
        try:
            spec = load_spec(settings)
            dataset = open_input(Input(source), spec, None)
            writer_for(prepare(dataset, spec, Workers(None)), spec)
            return dataset, settings, doubts
        except Doubt as doubt:
            if len(doubts) == _MOST_DOUBTS:
                raise
            doubts.append(doubt)
            settings = merged(settings, doubt.choices[0].settings)


def _comments(doubt: Doubt) -> str:
    first, *others = doubt.choices
    lines = textwrap.wrap(one_line(f"CHECK: {doubt.seen} The keys below say: {first.meaning}"), 116)
    for meaning, settings in others:
        lines += [one_line(f"Or: {meaning}"), *(f"  {line}" for line in as_yaml(settings).split("\n"))]
    return "\n".join(f"# {line}" for line in lines)


def _presets_for(dataset: Dataset) -> list[str]:
    """The best first. The last fits any labels, since it neither mirrors nor mixes."""
    if dataset.has_pairs:
        return ["pairs"]
    if any(decoded.raster and decoded.raster.is_bands for decoded in _some_decoded(dataset)):
        return ["bands"]
    if "oriented" in dataset.shapes:
        return ["aerial", "unmirrored"]
    if dataset.has_masks:
        return ["segmentation", "unmirrored"]
    if dataset.has_objects:
        return ["detection", "basic", "unmirrored"]
    pictures = [viewable(each.pixels, each.raster) for each in _some_decoded(dataset)]
    if pictures and all(map(_is_page, pictures)):
        return ["documents"]
    if {each.shape for each in pictures} == {(32, 32, 3)}:
        return ["cifar10"]
    are_glyphs = all(each.ndim == 2 and max(each.shape) <= _SMALL for each in pictures)
    has_captions = dataset.layout in ("sidecars", "huggingface") and not dataset.classes.items
    return ["unmirrored" if are_glyphs or has_captions else "basic"]


def _some_decoded(dataset: Dataset) -> list[codec.Decoded]:
    pictures = []
    for sample in dataset.samples[:: len(dataset.samples) // _LOOKED_AT + 1]:
        with suppress(OSError, ImageError):
            given = sample.pixels
            data = dataset.store.read(sample.location) if given is None else b""
            pictures.append(codec.decode(data) if given is None else codec.Decoded(given, size_of(given)))
    return pictures


def _is_page(picture: Array) -> bool:
    """Large, and nearly all of it paper."""
    darkest = np.atleast_3d(picture)[::4, ::4, :3].min(axis=2)
    return min(picture.shape[:2]) >= 500 and bool((darkest > 0.75 * np.iinfo(picture.dtype).max).mean() > 0.85)
