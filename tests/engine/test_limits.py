"""Very many objects, points and holes, each in a process with little memory."""

import json
import resource
from pathlib import Path

import numpy as np
import pytest
from coco_sets import make_coco
from helpers import TURN, cli, spec_file

MEMORY = 2_000_000_000
WIDTH, HEIGHT = 2000, 1500
CANVAS = np.zeros((HEIGHT, WIDTH), np.uint8)


def written(*steps, **keys):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))

    cli("run", spec_file(transforms=steps, **keys), "in", "out", "-j", 1, preexec_fn=cap_memory)
    return json.loads(Path("out/annotations.json").read_text())["annotations"]


def corners(count):
    return np.random.default_rng(0).integers(300, 1100, (count, 2)).tolist()


def square_runs(left, top, side):
    counts = [left * HEIGHT + top, *[side, HEIGHT - side] * side]
    counts[-1] += WIDTH * HEIGHT - sum(counts)
    return {"size": [HEIGHT, WIDTH], "counts": counts}


@pytest.mark.parametrize("step", [TURN, "elastic"], ids=str)
def test_run_length_objects_take_memory_by_their_own_areas(step):
    make_coco([{"segmentation": square_runs(left, top, 20)} for left, top in corners(1000)], CANVAS)
    areas = [each["area"] for each in written(step)]
    assert len(areas) == 1000
    assert np.mean(areas) == pytest.approx(400, rel=0.02)


def test_a_polygon_of_very_many_points_under_cutmix():
    angles = np.linspace(0, 2 * np.pi, 20_000, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    # A disc with a hole, drawn as one ring. What a window leaves of it has long rings or pieces to join.
    rings = [(circle * radius + (1000, 750)).round(3).ravel().tolist() for radius in (740, 700)]
    make_coco([{"segmentation": [rings[0] + rings[0][:2] + rings[1] + rings[1][:2]]}], CANVAS, images=2)
    assert sum(each["area"] for each in written("cutmix")) == pytest.approx(2 * np.pi * (740**2 - 700**2), rel=0.001)


def test_very_many_boxes_under_very_many_holes():
    make_coco([{"bbox": [left, top, 60, 60]} for left, top in corners(5000)], CANVAS)
    assert len(written({"grid_dropout": {"cells": 50}}, TURN)) == 5000
