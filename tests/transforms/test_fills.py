"""What each step says about fills and holes, against what it does to a mask."""

import numpy as np
import pytest
import yaml

import augcli
from augcli.engine.ops import Labels, Picture, Style
from augcli.engine.render import render
from augcli.plugin import Transform
from augcli.transforms import BUILT_IN
from augcli.transforms.base import Scene, active, play
from augcli.transforms.draws import Draws

FILLED = 255
STEPS = [
    *({name: yaml.safe_load(kind.example)} for name, kind in BUILT_IN.items() if not kind.pastes),
    *({name: {"width": 40, "height": 40}} for name in ("crop", "object_crop")),
    *({"resize": {"width": 50, "height": 20, "mode": mode}} for mode in ("stretch", "pad", "crop")),
    {"resize": {"width": 50, "height": 20, "mode": "pad", "fill": "wrap"}},
    {"pad": {"fill": "reflect"}},
    {"zoom": {"factor": [1, 3]}},
    {"shift": {"x": [-1, 1], "unit": "pixels"}},
    {"one_of": ["flip", {"rotate": {"p": 0}}]},
]


def picture(width, height):
    return Picture(np.zeros((height, width), np.uint8), Labels([], masks=(np.ones((height, width), np.uint8),)))


def shows_fill(steps, fill):
    """Whether any draw paints the mask's fill."""
    style, shown = Style(fill, mask_fill=FILLED), False
    for seed in range(60):
        source = picture(*[(47, 31), (16, 61), (3, 2)][seed % 3])
        scene = Scene(*source.size, source.labels, style, lambda number: picture(9 + number % 50, 33))
        labels = render(source, play(steps, Draws(b"%d" % seed), scene, []), style).labels
        assert labels.mask_filled == (labels.masks[0] == FILLED).any()
        shown |= labels.mask_filled
    return shown


@pytest.mark.parametrize("step", STEPS, ids=str)
def test_a_step_knows_whether_it_can_paint_the_fill_into_a_mask(step):
    steps = augcli.load_spec({"transforms": [step]}).transforms
    own_fills = [fill for each in active(steps) for fill in each.own_fills()]
    paints_anyway = any(each.erases for each in active(steps)) or any(not isinstance(fill, str) for fill in own_fills)
    assert shows_fill(steps, "reflect") == paints_anyway
    assert shows_fill(steps, 0) == (paints_anyway or steps[0].can_uncover())


def test_own_fills_are_those_that_can_show():
    steps = [{"pad": {"fill": "wrap"}}, {"resize": {"mode": {"choice": ["crop", "pad"]}}}, {"resize": {"fill": 9}}]
    assert [step.own_fills() for step in augcli.load_spec({"transforms": steps}).transforms] == [("wrap",), (0,), ()]


def test_a_plugin_step_is_taken_to_uncover():
    class Unknown(Transform):
        pass

    assert Unknown().can_uncover()
