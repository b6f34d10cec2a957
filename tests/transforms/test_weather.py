import cv2
import numpy as np
import pytest
from helpers import apply, gap, photo

import augcli

GREY = np.full((150, 200, 3), 100, np.uint8)


@pytest.mark.parametrize("name", ["fog", "shadow", "glare", "vignette"])
def test_it_looks_the_same_at_any_size(name):
    large = apply(np.full((1500, 2000, 3), 100, np.uint8), name)
    small = apply(GREY, name)
    assert (
        abs(cv2.resize(large, (200, 150), interpolation=cv2.INTER_AREA) - small.astype(int)).mean()
        < 1
        < gap(small, GREY)
    )


@pytest.mark.parametrize("name", ["rain", "snow"])
def test_what_falls_brightens_by_its_amount_at_any_size(name):
    def gain(side, amount):
        return apply(np.full((side, side), 100, np.uint8), {name: {"amount": amount}}).mean() - 100

    assert 0 == gain(224, 0) < gain(224, 0.3) < gain(224, 0.9) < 2 * gain(2000, 0.9) < 4 * gain(224, 0.9)


def test_rain_falls_at_its_slant():
    streaks = apply(np.zeros((400, 400), np.uint8), {"rain": {"amount": 0.5, "degrees": 45}}).astype(float)
    along, across = (abs(streaks - np.roll(streaks, (4, step), (0, 1))).mean() for step in (4, -4))
    assert 2 * along < across


def test_fog_takes_its_share_of_the_contrast_and_more_at_the_top():
    black, white = (apply(np.full((90, 120), level, np.uint8), {"fog": {"density": 0.5}}) for level in (0, 255))
    left = (white - black.astype(float)) / 255
    assert left.mean() == pytest.approx(0.5, abs=0.06) and left[:20].mean() < left[-20:].mean()


def test_a_shadow_takes_its_share_and_leaves_the_rest():
    shaded = apply(GREY, {"shadow": {"darkness": 0.4, "count": 1, "softness": 0.01}})
    assert (shaded.min(), shaded.max()) == (60, 100)


def test_glare_is_white_at_its_place_and_warm_around_it():
    lit = apply(GREY, {"glare": {"strength": 1, "radius": 0.15, "x": 0.25, "y": 0.4}}).astype(int)
    assert lit[60, 50].min() > 240 and lit[60, 85, 0] > lit[60, 85, 2] > lit[-1, -1, 2] >= 100


def test_a_vignette_follows_its_formula():
    rows, columns = np.indices((150, 200))
    radii = np.hypot(rows - 74.5, columns - 99.5) / np.hypot(74.5, 99.5)
    expected = 100 * (1 - 0.6 * ((radii - 0.2) / 0.8).clip(0) ** 2)
    assert gap(apply(GREY, {"vignette": {"darkness": 0.6}})[..., 0], expected) < 2


def test_aug_mix_moves_pixels_only_where_no_label_would_be_left_behind():
    image = np.pad(photo(20, 20, channels=1) // 2 + 120, 30)
    spec = {"transforms": [{"aug_mix": {"magnitude": 30}}]}
    for masks, spreads in ((None, True), (image, False)):
        results = [augcli.augment(spec, image, seed, masks=masks) for seed in range(10)]
        margins = [getattr(result, "image", result)[:27] for result in results]
        assert any(np.ptp(margin) for margin in margins) == spreads
