"""Rules that every transform keeps. A new one is found by itself."""

import numpy as np
import pytest
import yaml
from helpers import photo

import augcli
from augcli.spec.describe import parameters, summary
from augcli.transforms import BUILT_IN

pytestmark = pytest.mark.parametrize(
    "name", [name for name in BUILT_IN if not BUILT_IN[name].pastes]
)  # That needs labels.


def through(name, image, seed=0, p=1):
    """By way of `flow`, so that a mixing step finds partners."""
    step = {name: yaml.safe_load(BUILT_IN[name].example) | {"p": p}}
    images = [image, ~image]
    return next(iter(augcli.flow({"transforms": [step]}, images, batch_size=1, shuffle=False, seed=seed, workers=0)))[0]


def test_the_same_seed_gives_the_same_bytes(name):
    assert through(name, photo(), 3).tobytes() == through(name, photo(), 3).tobytes()


def test_it_does_something_unless_p_is_0(name):
    dull = photo(120, 90) // 2 + 100
    assert np.array_equal(through(name, dull, p=0), dull)
    assert any(not np.array_equal(through(name, dull, seed), dull) for seed in range(4))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_every_kind_of_image_keeps_its_kind_and_is_not_modified(name, dtype):
    for channels in (1, 2, 3, 4):
        image = photo(channels=channels, dtype=dtype)
        result = through(name, image, channels)
        assert (result.dtype, result.shape[2]) == (dtype, channels)
        assert np.array_equal(image, photo(channels=channels, dtype=dtype))


def test_amounts_mean_the_same_at_16_bits(name):
    shallow, deep = through(name, photo(96, 64)), through(name, photo(96, 64) * np.uint16(257))
    if name == "shot_noise":  # Its draws depend on the last bit of each level.
        assert (deep / 257 - photo(96, 64)).std() == pytest.approx((shallow / 1 - photo(96, 64)).std(), rel=0.1)
    else:
        assert abs(deep / 257 - shallow).mean() < 1


def test_the_smallest_and_thinnest_images_work(name):
    for shape in ((1, 1), (1, 1, 3), (1, 1, 4), (1, 5000, 3), (5000, 1), (2, 3, 3)):
        for seed in range(3):
            assert through(name, np.full(shape, 99, np.uint8), seed).size


def test_it_explains_itself(name):
    assert summary(BUILT_IN[name]).endswith(".")
    assert all(parameter.meaning for parameter in parameters(BUILT_IN[name]))
