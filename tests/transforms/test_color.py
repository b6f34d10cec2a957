import numpy as np
import pytest
from helpers import apply, gap, photo
from PIL import Image, ImageEnhance, ImageOps
from scipy.spatial.transform import Rotation

IMAGE = photo(96, 64)
ENHANCERS = {"brightness": ImageEnhance.Brightness, "contrast": ImageEnhance.Contrast, "saturation": ImageEnhance.Color}


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    "chain",
    [
        *([(name, factor)] for name in ENHANCERS for factor in (0, 0.6, 1.5)),
        [("brightness", 1.4), ("contrast", 0.6)],
        [("brightness", 1.8), ("brightness", 0.5)],
        [("saturation", 2), ("brightness", 0.7), ("contrast", 1.2)],
        [("brightness", 0.7), ("saturation", 0.4)],
    ],
    ids=str,
)
def test_factors_agree_with_pillow_which_clips_in_between(chain, channels):
    image = photo(96, 64, channels=channels)
    expected = Image.fromarray(image)
    for name, factor in chain:
        expected = ENHANCERS[name](expected).enhance(factor)
    assert gap(apply(image, *({name: {"factor": factor}} for name, factor in chain)), expected) <= len(chain) + 0.5


@pytest.mark.parametrize(
    ("steps", "reference", "rounding"),
    [
        (["invert"], ImageOps.invert, 0),
        (["equalize"], ImageOps.equalize, 0),
        (["autocontrast"], ImageOps.autocontrast, 1),
        ([{"autocontrast": {"cutoff": 0.1}}], lambda image: ImageOps.autocontrast(image, 10), 1),
        ([{"posterize": {"bits": 3}}], lambda image: ImageOps.posterize(image, 3), 0),
        ([{"solarize": {"threshold": 128}}], ImageOps.solarize, 0),
        (["grayscale"], lambda image: image.convert("L").convert("RGB"), 1),
        ([{"gamma": {"gamma": 2.2}}], lambda image: 255 * (np.asarray(image) / 255) ** 2.2, 0.5),
        ([{"channel_shift": {"levels": -60}}], lambda image: (np.asarray(image) - 60.0).clip(0), 0),
        ([{"white_balance": {"warmth": 0.2}}], lambda image: (np.asarray(image) * (1.2, 1, 0.8)).clip(0, 255), 0.6),
        (
            [{"solarize": {"threshold": 128}}, {"posterize": {"bits": 4}}, "equalize", "invert"],
            lambda image: ImageOps.invert(ImageOps.equalize(ImageOps.posterize(ImageOps.solarize(image), 4))),
            0,
        ),
    ],
)
def test_tone_steps_agree_with_pillow_or_numpy(steps, reference, rounding):
    dull = IMAGE // 4 * 3 + 20
    assert gap(apply(dull, *steps), reference(Image.fromarray(dull))) <= rounding


def test_hue_turns_about_the_grey_axis():
    swatches = np.array([[(255, 0, 0), (0, 255, 0), (90, 90, 90)]], np.uint8)
    assert apply(swatches, {"hue": {"degrees": 120}}).tolist() == [[[0, 255, 0], [0, 0, 255], [90, 90, 90]]]
    turn = Rotation.from_rotvec(np.full(3, 40 / 3**0.5), degrees=True).as_matrix()
    assert gap(apply(IMAGE, {"hue": {"degrees": 40}}), (IMAGE @ turn.T).clip(0, 255)) <= 1
    assert gap(apply(IMAGE[..., 0], {"hue": {"degrees": 77}}), IMAGE[..., 0]) == 0


def test_color_jitter_takes_its_parts_in_a_random_order():
    steps = [{"brightness": {"factor": 1.9}}, {"contrast": {"factor": 0.5}}]
    jitter = {"color_jitter": {"brightness": 1.9, "contrast": 0.5}}
    results = {apply(IMAGE, jitter, seed=seed).tobytes() for seed in range(12)}
    assert results == {apply(IMAGE, *steps).tobytes(), apply(IMAGE, *steps[::-1]).tobytes()}


def test_channel_shuffle_gives_every_order():
    pixel = np.array([[(1, 2, 3)]], np.uint8)
    orders = {tuple(apply(pixel, "channel_shuffle", seed=seed)[0, 0]) for seed in range(60)}
    assert len(orders) == 6
    assert all(sorted(order) == [1, 2, 3] for order in orders)


def test_clahe_raises_local_contrast():
    dull = photo(128, 128, channels=1) // 8 + 100
    assert apply(dull, {"clahe": {"clip_limit": 4, "tiles": 2}}).std() > 2 * dull.std()


@pytest.mark.parametrize("step", ["color_jitter", "invert", "gamma", "equalize", "clahe", "noise", "salt_pepper"])
def test_alpha_is_left_alone(step):
    image = photo(channels=4)
    assert gap(apply(image, step), np.dstack([apply(image[..., :3], step), image[..., 3]])) == 0
