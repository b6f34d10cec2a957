"""Class weights against the pixels: each class is one colour channel, and fill and holes are black."""

import subprocess
import sys

import numpy as np
import pytest

import augcli

PICTURES = [np.full((150, 200, 3), color, np.uint8) for color in np.eye(3, dtype=np.uint8) * 255] * 4
CLASSES = ["a", "b", "c"] * 4
FAR_SHIFT = {"shift": {"x": [-0.6, 0.6], "y": [-0.6, 0.6]}}
LATER = [
    ([{"resized_crop": {"width": 120, "height": 120}}], 0),
    ([{"crop": {"fraction": 0.5}}, "flip", "rotate90"], 0),
    *(([FAR_SHIFT, {"rotate": {"degrees": [-90, 90]}}], fill) for fill in (0, "reflect", "wrap", "nearest")),
    ([{"zoom": {"factor": 0.4}}, FAR_SHIFT], "reflect"),
    ([{"perspective": {"amount": 0.2}}], 0),
    *(([{"lens_distortion": {"strength": 0.5}}], fill) for fill in (0, "wrap")),
    ([{"pad": {"pixels": 60, "fill": "nearest"}}, FAR_SHIFT], 0),
    ([{"cutout": {"width": 0.7, "height": 0.7}}], 0),
    ([{"grid_dropout": {"cells": 2, "fraction": 0.7}}, "transpose"], 0),
    (["cutmix"], 0),
    (["mosaic", "mixup", {"crop": {"fraction": 0.6}}], 0),
    ([{"cutout": {"width": 0.6, "height": 0.6}}, "mixup"], 0),
]


def outputs(steps, **keys):
    """Each output with its weights."""
    spec = {"transforms": steps, **keys}
    batches = augcli.flow(spec, (PICTURES, CLASSES), batch_size=1, shuffle=False, seed=1, workers=0)
    return [(images[0], weights[0]) for images, weights in batches]


@pytest.mark.parametrize("mix", ["mosaic", "cutmix", "mixup"])
@pytest.mark.parametrize(("later", "fill"), LATER, ids=str)
def test_weights_follow_the_pixels_through_later_steps(mix, later, fill):
    for image, weights in outputs([mix, *later], fill=fill):
        paint = image.sum(axis=(0, 1))
        assert weights.sum() == pytest.approx(1)
        assert weights == pytest.approx(paint / paint.sum(), abs=0.015)


@pytest.mark.parametrize("later", [[], ["flip", "rotate90", "resize", "brightness"]], ids=str)
def test_weights_are_exact_where_nothing_after_the_mix_changes_the_shares(later):
    for (image, _), (_, weights) in zip(outputs(["cutmix"]), outputs(["cutmix", *later]), strict=True):
        assert weights == pytest.approx(image.mean(axis=(0, 1)) / 255, abs=1e-6)


def test_a_picture_that_is_all_hole_keeps_the_weights_of_its_mix():
    hidden = outputs(["cutmix", {"cutout": {"width": 1, "height": 1}}])
    assert np.array_equal([weights for _, weights in hidden], [weights for _, weights in outputs(["cutmix"])])


def test_mixing_classes_does_not_load_shapely():
    script = """
import sys, numpy, augcli
data = numpy.zeros((4, 9, 9, 3), "uint8"), list("abab")
list(augcli.flow({"transforms": ["mosaic", "rotate"]}, data, workers=0))
assert "shapely" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
