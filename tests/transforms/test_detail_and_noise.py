import io

import numpy as np
import pytest
from helpers import apply, gap, photo
from PIL import Image
from scipy import ndimage, stats

GRAIN = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)
GREY = np.full((300, 300, 3), 128, np.uint8)


def smoothed(sigma):
    return ndimage.gaussian_filter(GRAIN.astype(float), (sigma, sigma, 0), mode="reflect")


@pytest.mark.parametrize("sigma", [0.3, 0.5, 0.8, 1.1, 1.5, 4, 12])
def test_blur_agrees_with_scipy(sigma):
    assert gap(apply(GRAIN, {"blur": {"sigma": sigma}}), smoothed(sigma)) <= 1


def test_sharpen_is_an_unsharp_mask():
    assert gap(apply(GRAIN, {"sharpen": {"amount": 1, "sigma": 1}}), (2.0 * GRAIN - smoothed(1)).clip(0, 255)) <= 1


@pytest.mark.parametrize("radius", [1, 2, 4])
@pytest.mark.parametrize("level", [np.uint8(1), np.uint16(257)])
def test_median_blur_agrees_with_scipy(radius, level):
    expected = ndimage.median_filter(GRAIN * level, (2 * radius + 1, 2 * radius + 1, 1), mode="nearest")
    assert gap(apply(GRAIN * level, {"median_blur": {"radius": radius}}), expected) == 0


@pytest.mark.parametrize(("degrees", "axis"), [(0, 1), (90, 0)])
def test_motion_blur_averages_along_its_line(degrees, axis):
    expected = ndimage.uniform_filter1d(GRAIN.astype(float), 5, axis, mode="reflect")
    assert gap(apply(GRAIN, {"motion_blur": {"length": 5, "degrees": degrees}}), expected) <= 1


def test_defocus_spreads_a_point_over_a_disc():
    point = np.zeros((21, 21), np.uint16)
    point[10, 10] = 60000
    result, distance = apply(point, {"defocus": {"radius": 5}}), np.hypot(*(np.indices((21, 21)) - 10))
    assert result[distance < 4.5] == pytest.approx(60000 / (np.pi * 25), rel=0.02)
    assert not result[distance > 5.5].any()


def test_downscale_loses_grain_and_keeps_the_picture():
    assert apply(GRAIN, {"downscale": {"factor": 0.25}}).std() < GRAIN.std() / 3
    assert abs(apply(photo(), {"downscale": {"factor": 0.5}}) - photo().astype(float)).mean() < 4


def test_jpeg_agrees_with_pillow():
    buffer = io.BytesIO()
    Image.fromarray(photo()).save(buffer, "JPEG", quality=20)
    assert gap(apply(photo(), {"jpeg": {"quality": 20}}), Image.open(buffer)) <= 1


@pytest.mark.parametrize("sigma", [1, 4, 10, 25])
@pytest.mark.parametrize(("kind", "kurtosis"), [("gaussian", 0), ("uniform", -1.2)])
def test_noise_has_its_deviation_and_its_shape(sigma, kind, kurtosis):
    noise = apply(GREY, {"noise": {"sigma": sigma, "kind": kind}}) - 128.0
    assert noise.mean() == pytest.approx(0, abs=sigma / 100)
    assert noise.std() == pytest.approx(sigma, rel=0.01, abs=0.1)
    assert stats.kurtosis(noise, None) == pytest.approx(kurtosis, abs=0.05 if sigma > 1 else 0.4)


def test_gaussian_noise_has_tails_and_no_pattern():
    one, other = (apply(GREY, {"noise": {"sigma": 10}}, seed=seed).ravel() - 128.0 for seed in (0, 1))
    assert (abs(one) > 35.5).mean() == pytest.approx(2 * stats.norm.sf(3.55), rel=0.3)
    spectrum = np.fft.rfft(one)
    for partner in (spectrum, np.fft.rfft(other)):
        assert abs(np.fft.irfft(spectrum * partner.conj())[1:]).max() < 0.012 * one @ one


def test_noise_clips_and_can_be_colourless():
    assert apply(GREY * 0, {"noise": {"sigma": 10}}).max() < 60
    assert apply(GREY * 0 + 255, {"noise": {"sigma": 10}}).min() > 195
    assert not np.ptp(apply(GREY, {"noise": {"per_channel": False}}), axis=2).any()


def test_salt_and_pepper_hit_their_share():
    levels, counts = np.unique(apply(GREY, {"salt_pepper": {"fraction": 0.1}}), return_counts=True)
    assert levels.tolist() == [0, 128, 255]
    assert counts / GREY.size == pytest.approx([0.05, 0.9, 0.05], abs=0.003)


@pytest.mark.parametrize(("level", "photons"), [(32, 200), (128, 200), (128, 50), (4, 60), (100, 5000)])
def test_shot_noise_is_poisson(level, photons):
    counts = apply(GREY * 0 + level, {"shot_noise": {"photons": photons}}).astype(float) * photons / 255
    assert (counts.mean(), counts.var()) == pytest.approx([level * photons / 255] * 2, rel=0.05)


def test_cutout_and_grid_dropout_hide_their_share():
    assert (apply(GREY, {"cutout": {"width": 30, "height": 20, "unit": "pixels", "fill": 7}}) == 7).sum() == 3 * 600
    assert (apply(GREY, {"grid_dropout": {"cells": 5, "fraction": 0.5}}) == 0).mean() == 0.25
