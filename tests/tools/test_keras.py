"""Each argument's translation is held to what it draws, as seen on points and pixels."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import cli, gap, photo
from scipy import stats

import augcli
from augcli.spec import parse_spec
from augcli.spec.canonical import as_data
from augcli.tools.keras import translate

IMAGE = np.full((60, 100, 3), (100, 110, 120), np.uint8)


def spec_for(arguments):
    return parse_spec(translate(f"ImageDataGenerator({arguments})"))


def drawn(arguments, count=500):
    """The shift of the centre, and where a step right and a step down go, for each draw."""
    spec = parse_spec(translate(f"ImageDataGenerator({arguments})") + "\nlabels: {flip_keypoints: []}")
    points = [(50, 30), (51, 30), (50, 31)]
    moved = np.array([augcli.augment(spec, IMAGE, seed, keypoints=points).keypoints[:, :2] for seed in range(count)])
    return moved[:, 0] - points[0], moved[:, 1] - moved[:, 0], moved[:, 2] - moved[:, 0]


def is_uniform(values, low, high):
    within = low - 1e-4 <= values.min() and values.max() <= high + 1e-4
    return within and stats.kstest(values, stats.uniform(low, high - low).cdf).statistic < 0.08


def shares(values):
    return {value: count / len(values) for value, count in Counter(values.round(6).tolist()).items()}


def test_rotation_is_about_the_centre():
    shift, right, _ = drawn("rotation_range=40")
    assert is_uniform(np.degrees(np.arctan2(right[:, 1], right[:, 0])), -40, 40)
    assert abs(shift).max() < 1e-6


def test_float_shifts_are_fractions_under_1_and_pixels_from_1():
    shift = drawn("width_shift_range=0.2, height_shift_range=3.0")[0]
    assert is_uniform(shift[:, 0], -20, 20)
    assert is_uniform(shift[:, 1], -3, 3)
    assert abs(np.corrcoef(shift.T)[0, 1]) < 0.15


def test_int_and_list_shifts_take_a_value_and_a_sign():
    shift = drawn("width_shift_range=3, height_shift_range=[0.1, 0.2]")[0]
    assert shares(shift[:, 0]) == pytest.approx({-2: 1 / 6, -1: 1 / 6, 0: 1 / 3, 1: 1 / 6, 2: 1 / 6}, abs=0.06)
    assert shares(shift[:, 1]) == pytest.approx(dict.fromkeys((-12, -6, 6, 12), 0.25), abs=0.06)
    assert set(drawn("width_shift_range=20")[0][:, 0]) == set(range(-19, 20))


def test_shear_is_in_degrees():
    down = drawn("shear_range=10")[2]
    assert is_uniform(np.degrees(np.arctan2(down[:, 0], down[:, 1])), -10, 10)
    assert "next to nothing" in translate("ImageDataGenerator(shear_range=0.2)")


@pytest.mark.parametrize(("value", "low", "high"), [("0.3", 0.7, 1.3), ("[0.5, 1]", 0.5, 1)])
def test_zoom_is_inverse_and_drawn_for_each_axis(value, low, high):
    _, right, down = drawn(f"zoom_range={value}")
    assert is_uniform(1 / right[:, 0], low, high)
    assert is_uniform(1 / down[:, 1], low, high)
    assert abs(np.corrcoef(right[:, 0], down[:, 1])[0, 1]) < 0.15


def test_each_flip_comes_half_the_time():
    _, right, down = drawn("horizontal_flip=True, vertical_flip=True")
    assert shares(right[:, 0] + 2 * down[:, 1]) == pytest.approx(dict.fromkeys((-3, -1, 1, 3), 0.25), abs=0.06)


def test_channel_shift_is_one_draw_and_brightness_a_factor():
    def pixels(arguments):
        spec = spec_for(arguments)
        return np.array([augcli.augment(spec, IMAGE, seed)[0, 0] for seed in range(500)], float)

    added = pixels("channel_shift_range=50") - IMAGE[0, 0]
    assert is_uniform(added[:, 0], -50, 50)
    assert not np.ptp(added, axis=1).any()
    assert is_uniform(pixels("brightness_range=(0.5, 1.5)")[:, 0] / 100, 0.5, 1.5)


@pytest.mark.parametrize(
    ("arguments", "mode"),
    [
        ("", {"mode": "edge"}),
        ("fill_mode='reflect'", {"mode": "symmetric"}),
        ("fill_mode='wrap'", {"mode": "wrap"}),
        ("fill_mode='constant', cval=9", {"constant_values": 9}),
    ],
)
def test_fill_modes(arguments, mode):
    row = np.arange(1, 7, dtype=np.uint8)[None]
    padded, result = np.pad(row[0], 2, **mode), augcli.augment(spec_for(f"width_shift_range=[2], {arguments}"), row)
    assert min(gap(result[0], padded[:6]), gap(result[0], padded[4:])) == 0


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("rescale=1./255", {"rescale": 1 / 255}),
        ("True, True", {"featurewise_center": True, "samplewise_center": True}),
        ("samplewise_std_normalization=True", {"samplewise_std": True}),
        ("featurewise_std_normalization=True", {"featurewise_std": True}),
        ("zca_whitening=True, zca_epsilon=1", {"zca": True, "zca_epsilon": 1e-4}),
        ("data_format='channels_first', dtype='float16'", {"channels": "first", "dtype": "float16"}),
    ],
)
def test_normalising_arguments(arguments, expected):
    assert as_data(spec_for(arguments).normalize, defaults=False) == expected


def test_zca_gives_what_keras_3_gives_and_names_the_difference():
    images = np.stack([photo(4, 4, seed) // 4 for seed in range(2000)])
    text = translate("ImageDataGenerator(zca_whitening=True, rescale=1/255)")
    ours = next(iter(augcli.flow(parse_spec(text), images, batch_size=2000, shuffle=False, workers=0)))
    centred = (images / 255 - (images / 255).mean(axis=(0, 1, 2))).reshape(2000, -1)
    u, s, _ = np.linalg.svd(centred.T, full_matrices=False)
    assert gap(ours.reshape(2000, -1), centred @ (u * np.sqrt(2000) / (s + 1e-6)) @ u.T) < 0.001
    assert "# ZCA differs from Keras 3's" in text


def test_the_call_is_never_run_and_what_is_left_is_commented():
    call = "gen = keras.ImageDataGenerator(validation_split=.2, preprocessing_function=open('ran', 'w'))\n"
    text = cli("init", "--from-keras", call + "gen.flow_from_directory('x', target_size=(10, 20))").stdout
    spec = parse_spec(text)
    assert "# Not carried over: preprocessing_function" in text
    assert (spec.split.val, spec.preprocess[0].width, Path("ran").exists()) == (0.2, 20, False)
    assert "Did you mean 'zoom_range'" in cli("init", "--from-keras", "ImageDataGenerator(zoom=1)", code=2).stderr


@pytest.mark.parametrize(("arguments", "size"), [("'d', (150, 100)", (150, 100)), ("'d'", (256, 256))])
def test_the_target_size_is_found_by_position_or_default(arguments, size):
    (resize,) = parse_spec(translate(f"ImageDataGenerator().flow_from_directory({arguments})")).preprocess
    assert (resize.height, resize.width) == size
