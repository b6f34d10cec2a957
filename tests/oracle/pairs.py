"""Gives each image a pair that is a copy of it, and a depth map, and checks that no spec takes them apart."""

import random
import tempfile
from collections import Counter
from contextlib import chdir
from pathlib import Path

import numpy as np
from helpers import load, photo, records, save

import augcli
from augcli.transforms import FAMILIES
from oracle import require, steps

SHARED = [
    name
    for family in ("Moves", "Sizes and crops", "Colour", "Tone", "Choice", "Mixing")
    for name in FAMILIES[family]
    if name != "copy_paste"
]
NAMES = [
    ("noisy/{}.png", "clean/{}.png", "depth/{}.png"),
    ("all/{}_a.png", "all/{}_b.png", "depth/{}.png"),
    ("{}/before.png", "{}/after.png", "{}/depth.png"),
]
DEPTHS = np.arange(1000, 60000, 977, dtype=np.uint16)


def _step(rng, depth=0):
    name = rng.choice([name for name in SHARED if depth < 2 or steps.effect_of(name) != steps.CHOOSES])
    if steps.effect_of(name) == steps.CHOOSES:
        return steps.draw_named(rng, name, {"steps": [_step(rng, depth + 1) for _ in range(rng.randint(1, 3))]})
    if rng.random() < 0.1:
        return steps.draw_named(rng, rng.choice(steps.names_with(steps.RECOLOURS)), {"applies_to": "all"})
    return steps.draw_named(rng, name, {"applies_to": "all"} if name in FAMILIES["Choice"] else {})


def play_pairs(number):
    rng, tally = random.Random(f"pairs {number}"), Counter()
    image, pair, depth = rng.choice(NAMES)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for at in range(6):
            pixels = photo(rng.randint(40, 64), rng.randint(40, 64), seed=at)
            save(f"in/{image.format(at)}", pixels)
            save(f"in/{pair.format(at)}", pixels)
            save(f"in/{depth.format(at)}", DEPTHS[pixels[..., 0] // 5])
        spec = {
            "input": {"images": image.format("{id}"), "pairs": [pair.format("{id}"), depth.format("{id}")]},
            "copies": 2,
            "seed": number,
            "keep_originals": rng.random() < 0.3,
            "fill": rng.choice(["reflect", "nearest", "wrap", 0, 90]),
            "interpolation": rng.choice(["nearest", "linear", "cubic"]),
            "transforms": [_step(rng) for _ in range(rng.randint(1, 4))],
        }
        spec |= rng.choice([{}, {}, {"tile": {"width": 30, "height": 30}}, {"split": {"val": 0.2}}])
        story = f"with {spec}. To replay: ORACLE_CASE={number} pytest tests/oracle -k replay"
        try:
            summary = augcli.run(spec, "in", "out", workers=0)
        except augcli.SpecError, augcli.DataError:
            return Counter({"pairs refused": 1})
        require(not summary.failures, f"{summary.failures} {story}")
        for record in records():
            own, copy, depths = (load(Path("out", path)) for path in (record["path"], *record["pairs"]))
            require(np.array_equal(own, copy), f"{record['path']} differs from its pair {story}")
            require(depths.shape == own.shape[:2], f"{record['path']} and its depths differ in size {story}")
            require(np.isin(depths, [0, *DEPTHS]).all(), f"the depths of {record['path']} gained a value {story}")
            tally["pairs"] += 1
    return tally
