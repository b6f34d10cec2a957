"""The hashes that tell whether an output is still current."""

import json
from collections import defaultdict
from hashlib import sha256
from typing import Any

from augcli.data import Dataset, Sample
from augcli.execution.dispatch import Workers
from augcli.layouts.base import Writer
from augcli.pipeline.augmenter import Augmenter
from augcli.pipeline.normalizer import Normalizer
from augcli.pipeline.source import Sources, hash_sources
from augcli.spec.canonical import as_data
from augcli.transforms import BUILT_IN
from augcli.transforms.base import active, revisions_of, step_name

ENGINE_REVISION = 1
"""Raise it when a change gives other outputs for every spec. For a change to one step, raise that step's."""


def digest(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def sources_digest(sources: Sources, samples: list[Sample], workers: Workers) -> str:
    distinct = {sample.path: sample for sample in samples}
    hashes = dict(zip(distinct, workers.results(hash_sources, sources, list(distinct.values())), strict=True))
    return digest([_identity(sample, hashes[sample.path]) for sample in samples])


def _identity(sample: Sample, hashes: tuple[str, str]) -> tuple[Any, ...]:
    whole = sample.path, sample.classes, hashes
    return (*whole, sample.piece.window) if sample.piece else whole


def steps_key(augmenter: Augmenter, is_copy: bool) -> dict[str, Any]:
    """What decides the pixels. It leaves out what these steps can't use, so that only what differs is redone."""
    spec = augmenter.spec
    steps = spec.preprocess + augmenter.steps(is_copy)
    key: dict[str, Any] = {"engine": ENGINE_REVISION, "labels": as_data(spec.labels, defaults=False)}
    if steps:
        uses_plugins = any(step_name(type(step)) not in BUILT_IN for step in active(steps))
        key |= {
            "steps": as_data((spec.preprocess, augmenter.steps(is_copy)), defaults=False),
            "seed": spec.seed,
            "style": {name: value for name, value in as_data(augmenter.style).items() if name != "levels"},
            "mirroring": augmenter.mirroring.identity(),
            "plugins": sorted(plugin.sha256 for plugin in spec.plugins if uses_plugins),
        }
    if aims := [augmenter.aims[words] for step in active(steps) if (words := step.aims_at()) is not None]:
        key["aims"] = [(sorted(aim.chosen or ()), sorted(aim.no_class)) for aim in aims]
    if revisions := revisions_of(steps):
        key["revisions"] = revisions
    return key


def output_keys(
    dataset: Dataset, augmenter: Augmenter, normalizer: Normalizer, writer: Writer, workers: Workers
) -> dict[tuple[bool, str], str]:
    """For the copies and for the originals of each split, a hash of all that they depend on beside their source."""
    spec = augmenter.spec
    floats = as_data(spec.normalize, defaults=False)
    if normalizer.statistics:
        floats["statistics"] = normalizer.statistics.fitted_on
    # The seed and the split count even where no step depends on them, since the manifest records them.
    common = {"normalize": floats, "seed": spec.seed}
    labels = {
        "to": spec.to,
        "levels": as_data(spec.levels),
        "classes": as_data(spec.classes or None, defaults=False),
        "legends": [as_data(legend) for legend in dataset.legends if legend],
        "form": writer.form(),
    }
    common |= {name: value for name, value in labels.items() if value}
    partners = defaultdict(list)
    for (split, *_), samples in augmenter.partners.groups.items() if augmenter.partners else ():
        if not samples[0].held_out:
            partners[split].append(sources_digest(augmenter.sources, samples, workers))
    return {
        (is_copy, split): digest([steps_key(augmenter, is_copy), common, split, partners[split] if is_copy else []])
        for split in {sample.split for sample in dataset.samples}
        for is_copy in (False, True)
    }
