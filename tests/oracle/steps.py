"""Finds the steps in the schema, learns what each does by trying it, and draws their parameters."""

import json
import random
import subprocess
import sys
from functools import cache

import numpy as np

import augcli

RECOLOURS, HIDES, MOVES, MOVES_AND_RECOLOURS, MIXES, CHOOSES = (
    "recolours", "hides", "moves", "moves and recolours", "mixes", "chooses",
)  # fmt: skip
SIDES = range(16, 100)
# The schema's bounds are far wider than suits a small picture. A number comes from one of these, within them.
WINDOWS = [(0.05, 0.45), (0.3, 1), (0.6, 1.7), (-0.3, 0.3), (0, 4), (2, 12), (20, 64), (-40, 40), (-180, 180)]
_BOX = (9, 7, 25, 21)
_NUMBERS = np.arange(1, 40 * 48 + 1, dtype=np.uint16).reshape(40, 48)


@cache
def schema():
    done = subprocess.run([sys.executable, "-m", "augcli", "schema"], capture_output=True, check=True)
    return json.loads(done.stdout)


@cache
def parameters():
    """The schema of each parameter of each step."""
    named = next(option for option in schema()["$defs"]["step"]["anyOf"] if "properties" in option)
    return {name: body["anyOf"][0]["properties"] for name, body in named["properties"].items()}


def _color_of(numbers):
    return np.dstack([numbers % 256, numbers // 256 * 30, numbers * 37 % 256]).astype(np.uint8)


def _try(step, seed, **boxes):
    """A step on a picture whose mask numbers its pixels."""
    labels = {"mask_fill": 0, "flip_keypoints": []}
    spec = {"transforms": [step], "fill": 0, "interpolation": "nearest", "labels": labels}
    return augcli.augment(spec, _color_of(_NUMBERS), seed, masks=[_NUMBERS], **boxes)


@cache
def effect_of(name):
    if "steps" in parameters()[name]:
        return CHOOSES
    try:
        results = [_try({name: {"p": 1}}, seed, boxes=[_BOX], classes=["cat"]) for seed in range(24)]
    except augcli.SpecError as error:
        assert "data set" in str(error), f"{name} can't be tried with its defaults: {error}"
        return MIXES
    if any(map(_is_moved, results)):
        recoloured = any((result.image != _color_of(result.masks[0])).mean() > 0.3 for result in results)
        # A step that never moves labels in some draws, yet changes the pixels in them, has colour steps within it.
        return MOVES_AND_RECOLOURS if recoloured and not all(map(_is_moved, results)) else MOVES
    return HIDES if any((result.masks[0] == 0).any() for result in results) else RECOLOURS


def _is_moved(result):
    mask = result.masks[0]
    if mask.shape != _NUMBERS.shape or not np.isin(result.boxes, _BOX).all():
        return True
    return bool(((mask != _NUMBERS) & (mask != 0)).any())


@cache
def names_with(*effects):
    return [name for name in parameters() if effect_of(name) in effects]


def walk(steps):
    """The name and values of every step, at any depth, of a spec's list or a manifest's draws."""
    for step in steps:
        ((name, values),) = step.items()
        yield name, values
        yield from walk(values.get("steps", []))


def draw_step(rng, effects, depth=0):
    """A step with one of these effects. Repeat an effect to make it likelier."""
    effect = rng.choice([effect for effect in effects if effect != CHOOSES or depth < 2])
    name = rng.choice(names_with(effect))
    # Its own stream, so that a change to one step's limits leaves the rest of a case alone.
    rng = random.Random(rng.random())
    fixed = {}
    if effect == CHOOSES:
        fixed["steps"] = [draw_step(rng, effects, depth + 1) for _ in range(rng.randint(1, 3))]
    # A twin stands in for a colour step with one that always applies. A choice around it still gives it a chance.
    fixed["p"] = 1 if effect == RECOLOURS else rng.choice([1, 1, 1, 0.6])
    return draw_named(rng, name, fixed)


def draw_named(rng, name, fixed):
    """A step with the `fixed` values, and drawn or default ones for the rest."""
    for _ in range(2000):
        keys = [key for key in parameters()[name] if key not in (*fixed, "applies_to") and rng.random() < 0.55]
        # Parameters that go together, like a width and a height, tend to need the same window.
        windows = rng.sample(WINDOWS, 2)
        step = {name: {key: draw_value(rng, parameters()[name][key], rng.choice(windows)) for key in keys} | fixed}
        if _is_usable(step, effect_of(name)):
            return step
    raise AssertionError(f"no parameters were found with which {name} suits a small picture")


def _is_usable(step, effect):
    try:
        augcli.load_spec({"transforms": [step]})
    except augcli.SpecError:
        return False
    if effect in (MIXES, CHOOSES, RECOLOURS):
        return True
    ((name, values),) = step.items()
    for seed in range(3):
        mask = _try({name: values | {"p": 1}}, seed, boxes=[_BOX], classes=["cat"]).masks[0]
        if not all(side in SIDES for side in mask.shape) or len(np.unique(mask)) < 500:
            return False
    return True


def draw_value(rng, rule, window):
    if "anyOf" in rule:
        options = [option for option in rule["anyOf"] if "$ref" not in option and option.get("type") != "null"]
        return draw_value(rng, rng.choice(options), window)
    if "enum" in rule:
        return rng.choice(rule["enum"])
    if rule["type"] == "boolean":
        return rng.random() < 0.5
    if rule["type"] == "object":
        key = rng.choices(["choice", "each"], [5, 1])[0]  # The only mapping that a step takes.
        return {key: draw_value(rng, rule["properties"][key], window)}
    if rule["type"] == "array":
        count = rng.randint(rule.get("minItems", 1), rule.get("maxItems", 3))
        return sorted(draw_value(rng, rule["items"], window) for _ in range(count))
    if rule["type"] in ("number", "integer"):
        return _draw_number(rng, rule, window)
    return rng.choice(["cat", "dog"])  # The only text that a step takes is a class.


def _draw_number(rng, rule, window):
    lowest = rule.get("minimum", rule.get("exclusiveMinimum", -np.inf))
    highest = rule.get("maximum", rule.get("exclusiveMaximum", np.inf))
    low, high = max(window[0], lowest), min(window[1], highest)
    if low > high:
        low, high = lowest, min(highest, lowest + 64)
    value = rng.uniform(low, high)
    # Never a float of 0, with which a step may leave itself out.
    return round(value) if rule["type"] == "integer" else round(value, 3) or 0.001
