"""Repeats a run in an empty folder, on paint that can be measured, to learn what each output shows.

Draws depend on the seed, the path and the step's name, and not on the pixels. So a twin with the same paths and labels
makes the same moves, though it resamples linearly, fills with black, and leaves colours alone. Only its images and its
manifest are read, never its labels.
"""

import shutil
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
import shapely
from helpers import records

import augcli
from oracle import paint
from oracle.scenes import CLASS_KINDS, IMAGE_CLASSES, OBJECT_KINDS
from oracle.specs import all_steps
from oracle.steps import MIXES, RECOLOURS, effect_of, parameters, walk
from oracle.views import View

LEAST_SHARE = 0.15  # Of a blend. A fainter layer is lost in rounding.


@dataclass
class Truth:
    """What one output shows."""

    spec: dict
    view: View
    record: dict
    """Its line in the twin's manifest."""
    size: tuple
    mixes: int
    """How many mixing steps applied."""
    layers: list = field(default_factory=list)
    """The source's first. None at all if a step spoiled the paint."""
    shares: dict | None = None
    """The share of its pixels that each class has."""
    fill_share: float = 0

    @property
    def sources(self):
        return self.view.sources

    @property
    def origin(self):
        """Its source, and a tile's window."""
        return self.record["source"], tuple(self.record.get("window", ()))

    @property
    def is_copy(self):
        return self.record["copy"] is not None

    @property
    def is_blend(self):
        """Whether its class is in a file of weights."""
        return bool(self.view.kinds & CLASS_KINDS) and self.is_copy and self.has(MIXES)

    def has(self, effect):
        """Whether the spec has such a step, applied or not."""
        return any(effect_of(name) == effect for name, _ in all_steps(self.spec))

    @cached_property
    def shown(self):
        return [source for source in self.sources if any(layer.shows(source).sum() > 3 for layer in self.layers)]


def unchanged(image):
    return image


def blackened(image):
    return np.zeros_like(image)


def _twin_fill(fill, kinds):
    # What `nearest` smears out of an object is not labelled, so it must not show as the object.
    modes = ("reflect", "wrap") if kinds & OBJECT_KINDS else ("reflect", "wrap", "nearest")
    return fill if fill in modes else 0


def _twin_step(step, kinds):
    ((name, values),) = step.items()
    if effect_of(name) == RECOLOURS:
        return unchanged  # Left out, it would let the moves on either side act as one.
    values = dict(values)
    if "fill" in values:
        values["fill"] = _twin_fill(values["fill"], kinds)
    if "steps" in values:
        values["steps"] = [_twin_step(inner, kinds) for inner in values["steps"]]
    return {name: values}


def _twin_spec(spec, kinds):
    twin = spec | {"interpolation": "linear", "format": "png"}
    if "fill" in spec:
        twin["fill"] = _twin_fill(spec["fill"], kinds)
    for key in ("preprocess", "transforms", "eval_transforms"):
        twin[key] = [_twin_step(step, kinds) for step in spec.get(key, [])]
    return twin


def _run(spec, form, scene, prefix, painter):
    """Each output's record and pixels, by path."""
    root = Path("twin")
    form.write(scene, root / "in", painter)
    try:
        augcli.run(spec, root / "in" / form.given, root / "out", workers=0, prefix=prefix)
        found = {record["path"]: record for record in records(root / "out", prefix)}
        return found, {path: _pixels(root / "out" / path) for path in found}
    finally:
        shutil.rmtree(root)


def _pixels(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[..., ::-1].astype(float)


def _applied(record, effect):
    steps = walk(record["draws"])
    return [(name, values) for name, values in steps if name in parameters() and effect_of(name) == effect]


def _blends(record):
    """The mixing steps that laid one picture over another. They record the share."""
    return [(name, values["share"]) for name, values in _applied(record, MIXES) if values.get("share")]


def _blackened_before(names, spec, twin):
    """A twin of which only the partner of a blend is left; None unless there is one such step, at the top level."""
    places = [at for at, step in enumerate(spec["transforms"]) if step.keys() & names]
    if len(places) != 1 or sum(name in names for name, _ in all_steps(spec)) != 1:
        return None
    steps = list(twin["transforms"])
    steps.insert(places[0], blackened)
    return twin | {"transforms": steps}


def _fades_into_itself(record):
    """A soft edge between two pastes of one object passes for sure paint from a third place."""
    partners = record["draws"][-1].get("partners", {}).get("sources", []) if record["draws"] else []
    pastes = [values for name, values in _applied(record, MIXES) if name == "copy_paste" and values.get("softness")]
    rects = [shapely.box(*each["rect"]) for values in pastes for each in values.get("pasted", [])]
    is_over = any(one.intersection(other).area > one.area / 2 for one, other in combinations(rects, 2))
    return is_over and len(set(partners)) < len(partners)


def _layers(record, pixels, partner):
    if _fades_into_itself(record):
        return []
    blends = _blends(record)
    if not blends:
        return [paint.Layer(pixels)]
    name, share = blends[0]
    if partner is None or _applied(record, MIXES)[-1][0] != name:
        return []
    over = paint.Layer(partner, share) if share >= LEAST_SHARE else paint.Layer(np.ones_like(partner) * paint.WHITE)
    return [paint.Layer(pixels - partner, 1 - share), over]


def truths(spec, form, scene, prefix):
    """What each output of a run shows, by its path in OUT."""

    def run(twin, painter):
        return _run(twin, form, scene, prefix, painter)

    view = View(form, scene, spec)
    twin = _twin_spec(spec, view.kinds)
    found, pixels = run(twin, paint.by_place)
    blending = {name for record in found.values() for name, _ in _blends(record)}
    partners_alone = _blackened_before(blending, spec, twin)
    partners = run(partners_alone, paint.by_place)[1] if partners_alone else {}
    names = [view.names[name] for name in IMAGE_CLASSES]
    groups = [{old for old in IMAGE_CLASSES if view.names[old] == name} for name in names]
    class_pixels = run(twin, partial(paint.by_class, groups=groups))[1] if scene.kinds & CLASS_KINDS else {}
    result = {}
    for path, record in found.items():
        size = pixels[path].shape[1::-1]
        truth = Truth(spec, view, record, size, len(_applied(record, MIXES)))
        if not _applied(record, RECOLOURS):
            truth.layers = _layers(record, pixels[path], partners.get(path))
            if class_pixels:
                *shares, covered = class_pixels[path].mean(axis=(0, 1)) / paint.WHITE
                truth.shares = {name: share for name, share in zip(names, shares, strict=True) if name}
                truth.fill_share = 1 - covered
        result[str(Path(path).with_suffix("." + spec.get("format", "png")))] = truth
    return result
