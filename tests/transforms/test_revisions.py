"""Pins what each step draws. If that changes and the step's revision does not, reruns keep outdated outputs."""

import json
from functools import partial
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
import shapely
import yaml
from helpers import save

import augcli
from augcli.data.objects import Object
from augcli.engine import fields
from augcli.engine.objects import shape_objects
from augcli.engine.ops import Curve, Cutout, Kinds, Labels, Picture, Style
from augcli.transforms import BUILT_IN
from augcli.transforms.base import Scene, play, revisions_of
from augcli.transforms.draws import Draws

TABLE = Path(__file__).with_name("revisions.txt")
PINNED = {line.split()[0]: line.split()[1:] for line in TABLE.read_text().splitlines() if not line.startswith("#")}
SIZE = (40, 30)
AIMS = {(): Kinds(None, frozenset(), are_objects=True)}
LEVELS = np.arange(0, 256, 5.0)[:, None]


def steps_of(*steps):
    return augcli.load_spec({"transforms": steps}).transforms


def numbers_in(value):
    """An op or a record as plain data, rounded so that the last bits of arithmetic don't count."""
    if isinstance(value, Curve):
        return numbers_in([function(LEVELS) for function in value.functions])
    if isinstance(value, shapely.Geometry):
        return numbers_in(value.bounds)
    if isinstance(value, Picture):
        return value.size
    if isinstance(value, msgspec.Struct):
        changed = [field.name for field in msgspec.structs.fields(value) if not is_default(value, field)]
        return [type(value).__name__, *(numbers_in(getattr(value, name)) for name in changed)]
    if isinstance(value, partial):
        return numbers_in([*value.args, *value.keywords.values()])
    if isinstance(value, dict):
        return {key: numbers_in(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return numbers_in(value.tolist())
    if isinstance(value, list | tuple):
        return [numbers_in(item) for item in value]
    if isinstance(value, float):
        return round(value * 1e4)
    if isinstance(value, int):
        return value * 10**4
    return "function" if callable(value) else value


def is_default(op, field):
    value = getattr(op, field.name)
    return field.name in ("on_bands", "is_tone") or (not isinstance(value, np.ndarray) and value == field.default)


def partner(number):
    return Picture(np.zeros((20 + number % 17, 20 + number % 31), np.uint8))


def lender(kinds, number):
    stencil = np.ones((4 + number % 7, 4 + number % 5), np.uint8)
    return Cutout(Picture(stencil, Labels([])), stencil, shapely.box(0, 0, *stencil.shape[::-1]))


def digest_of(steps):
    labels = shape_objects([Object(0, (3, 4, 15, 12)), Object(0, (22, 10, 38, 28))], SIZE, False)
    drawn = []
    for step in steps:
        for seed in range(150 if step.plays else 12):
            record = []
            ops = play([step], Draws(b"%d" % seed), Scene(*SIZE, labels, Style(), partner, AIMS, lender), record)
            drawn.append(numbers_in([record, ops]))
    return sha256(json.dumps(drawn).encode()).hexdigest()[:16]


@pytest.fixture
def bumps_in_place_of_fields(monkeypatch):
    """How OpenCV enlarges the bumps of `elastic` depends on its version and on the CPU."""
    opencv = SimpleNamespace(**vars(fields.cv2) | {"resize": lambda bumps, *_, **__: bumps})
    monkeypatch.setattr(fields, "cv2", opencv)


@pytest.mark.usefixtures("bumps_in_place_of_fields")
@pytest.mark.parametrize("name", BUILT_IN)
def test_a_step_draws_what_it_drew_at_this_revision(name):
    example = yaml.safe_load(BUILT_IN[name].example)
    defaults = {key: value for key, value in example.items() if key == "steps"}
    steps = steps_of({name: example}, {name: defaults})
    inner = [f"{other}:{number}" for other, number in revisions_of(steps).items() if other != name]
    revision, digest = ",".join([str(BUILT_IN[name].revision), *inner]), digest_of(steps)
    row = f"{name} {revision} {digest}"
    assert name in PINNED and PINNED[name][0] == revision, f"Put this row in {TABLE.name}: {row}"
    assert PINNED[name][1] == digest, (
        f"`{name}` draws other values than it did at revision {revision}, so its earlier outputs would pass as up to "
        f"date. Undo the change, or raise `revision` in its class. If only its example changed, use the row: {row}"
    )


def test_the_table_lists_no_other_step():
    assert set(PINNED) <= set(BUILT_IN)


def test_revisions_are_those_of_the_steps_that_can_be_applied(monkeypatch):
    assert revisions_of(steps_of("flip", "rand_augment", {"mixup": {"p": 0}})) == {}
    assert revisions_of(steps_of({"one_of": ["blur", {"sequence": ["cutmix"]}]})) == {"cutmix": 2}
    monkeypatch.setattr(BUILT_IN["solarize"], "revision", 3)
    assert revisions_of(steps_of("flip", "trivial_augment")) == {"solarize": 3, "trivial_augment": 2}


def test_a_new_revision_makes_only_its_own_outputs_stale(monkeypatch):
    def rerun():
        spec = {"transforms": ["blur"], "eval_transforms": ["gamma"], "keep_originals": True, "copies": 2}
        return augcli.run(spec, "in", "out", workers=0, overwrite=True).written

    save("in/a.png")
    assert rerun() == 3
    monkeypatch.setattr(BUILT_IN["flip"], "revision", 2)
    assert rerun() == 0
    monkeypatch.setattr(BUILT_IN["blur"], "revision", 2)
    monkeypatch.setattr(BUILT_IN["blur"], "draw", BUILT_IN["invert"].draw)
    assert rerun() == 2
