"""Builds what a run's jobs share, with the keys that tell whether an output is still current."""

import json
from collections import defaultdict
from hashlib import sha256
from typing import Any

from augcli.datasets import Dataset, Sample
from augcli.spec.canonical import as_data
from augcli.store import Store
from augcli.transforms import BUILT_IN
from augcli.transforms.base import active, revisions_of, step_name
from augcli.workers.augmenter import Augmenter
from augcli.workers.dispatch import Workers
from augcli.workers.inspection import hash_sources
from augcli.workers.jobs import Recipe
from augcli.workers.normalizer import Normalizer

ENGINE_REVISION = 1
"""Raise it when a change to the code, or to a default, gives other outputs for the same spec."""


def digest(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def sources_digest(dataset: Dataset, samples: list[Sample], workers: Workers) -> str:
    hashes = workers.results(hash_sources, dataset.store, samples)
    return digest([(sample.path, sample.classes, found) for sample, found in zip(samples, hashes, strict=True)])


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
            "style": as_data(augmenter.style),
            "mirroring": repr((augmenter.mirroring.orders, augmenter.mirroring.classes)),
            "plugins": sorted(plugin.sha256 for plugin in spec.plugins if uses_plugins),
        }
    if revisions := revisions_of(steps):
        key["revisions"] = revisions
    return key


def make_recipe(
    dataset: Dataset, augmenter: Augmenter, normalizer: Normalizer, out: tuple[Store, str], workers: Workers
) -> Recipe:
    spec = augmenter.spec
    floats = as_data(spec.normalize, defaults=False)
    if normalizer.statistics:
        floats["statistics"] = normalizer.statistics.fitted_on
    # The seed and the split count even where no step depends on them, since the manifest records them.
    common = {"normalize": floats, "seed": spec.seed}
    partners = defaultdict(list)
    for (split, _), samples in augmenter.partners.items():
        partners[split].append(sources_digest(dataset, samples, workers))
    keys = {
        (is_copy, split): digest([steps_key(augmenter, is_copy), common, split, partners[split] * is_copy])
        for split in {sample.split for sample in dataset.samples}
        for is_copy in (False, True)
    }
    return Recipe(augmenter, normalizer, *out, keys)
