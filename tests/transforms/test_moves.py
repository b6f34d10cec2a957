import math

import cv2
import numpy as np
import pytest
from helpers import MIRROR, apply, gap, photo
from PIL import Image, ImageOps
from scipy import ndimage

import augcli

IMAGE = photo(61, 41)
MODES = {"reflect": "reflect", "nearest": "nearest", "wrap": "grid-wrap", 114: "grid-constant"}


def by_scipy(image, linear, shift=(0, 0), fill="reflect"):
    """`linear` maps (x, y) about the centre, with y pointing down."""
    inverse = np.linalg.inv(linear)[::-1, ::-1]
    center = (np.array(image.shape[:2]) - 1) / 2
    offset = center - inverse @ (center + shift[::-1])
    planes = np.moveaxis(image.astype(float), 2, 0)
    return np.dstack(
        [ndimage.affine_transform(p, inverse, offset, order=1, mode=MODES[fill], cval=114) for p in planes]
    )


def turn(degrees):
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[cos, sin], [-sin, cos]])


@pytest.mark.parametrize("fill", MODES)
@pytest.mark.parametrize(
    ("steps", "linear", "shift"),
    [
        ([{"rotate": {"degrees": 25}}], turn(25), (0, 0)),
        ([{"shift": {"x": 0.1, "y": -0.25}}], np.eye(2), (6.1, -10.25)),
        ([{"shift": {"y": 3.5, "unit": "pixels"}}], np.eye(2), (0, 3.5)),
        ([{"shift": {"x": 200, "unit": "pixels"}}], np.eye(2), (200, 0)),
        ([{"zoom": {"factor": 0.8}}], np.eye(2) * 0.8, (0, 0)),
        ([{"zoom": {"factor": 1.7}}], np.eye(2) * 1.7, (0, 0)),
        ([{"stretch": {"x": 1.5, "y": 0.9}}], np.diag([1.5, 0.9]), (0, 0)),
        ([{"shear": {"x": 20}}], [[1, math.tan(math.radians(20))], [0, 1]], (0, 0)),
        ([{"shear": {"y": -15}}], [[1, 0], [math.tan(math.radians(-15)), 1]], (0, 0)),
        (
            [MIRROR, {"rotate": {"degrees": -40}}, {"shift": {"x": 4, "unit": "pixels"}}, {"zoom": {"factor": 1.2}}],
            1.2 * turn(-40) @ np.diag([-1, 1]),
            (4.8, 0),
        ),
    ],
)
def test_moves_agree_with_scipy(steps, linear, shift, fill):
    # OpenCV 4 rounds positions to 1/32 of a pixel, which shows where the picture meets the fill.
    levels = 1 if cv2.getVersionMajor() >= 5 else 4
    assert gap(apply(IMAGE, *steps, fill=fill), by_scipy(IMAGE, np.array(linear), np.array(shift), fill)) <= levels


def test_rotation_is_counter_clockwise_as_in_pillow():
    expected = np.asarray(Image.fromarray(IMAGE).rotate(30, Image.BILINEAR))
    assert gap(apply(IMAGE, {"rotate": {"degrees": 30}})[12:-12, 20:-20], expected[12:-12, 20:-20]) <= 1


@pytest.mark.parametrize("interpolation", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([MIRROR], IMAGE[:, ::-1]),
        ([{"flip": {"direction": "vertical", "p": 1}}], IMAGE[::-1]),
        *(([{"rotate90": {"turns": turns}}], np.rot90(IMAGE, turns)) for turns in (-1, 0, 1, 2, 3)),
        ([{"rotate": {"degrees": 90, "expand": True}}], np.rot90(IMAGE)),
        (["transpose"], IMAGE.swapaxes(0, 1)),
        ([{"crop": {"width": 21, "height": 11, "at": "center"}}, MIRROR], IMAGE[15:26, 20:41][:, ::-1]),
        ([{"crop": {"fraction": 0.51, "at": "center", "keep_size": False}}], IMAGE[10:31, 15:46]),
        ([{"pad": {"pixels": 3}}], np.pad(IMAGE, ((3, 3), (3, 3), (0, 0)))),
        ([{"pad": {"pixels": 70, "fill": "reflect"}}], np.pad(IMAGE, ((70, 70), (70, 70), (0, 0)), "symmetric")),
        ([{"pad": {"pixels": 2, "fill": [1, 2, 3]}}], ImageOps.expand(Image.fromarray(IMAGE), 2, (1, 2, 3))),
        ([{"crop": {"width": 65, "height": 41, "at": "center"}}], np.pad(IMAGE, ((0, 0), (2, 2), (0, 0)), "symmetric")),
    ],
)
def test_flips_quarter_turns_and_whole_pixel_windows_are_exact(steps, expected, interpolation):
    assert gap(apply(IMAGE, *steps, interpolation=interpolation), expected) == 0


def test_a_random_crop_reaches_every_place():
    places = np.arange(20, dtype=np.uint8).reshape(4, 5)
    crops = [apply(places, {"crop": {"width": 3, "height": 3}}, seed=seed) for seed in range(60)]
    assert {crop[0, 0] for crop in crops} == {0, 1, 2, 5, 6, 7}
    assert all(gap(crop - crop[0, 0], places[:3, :3]) == 0 for crop in crops)


def test_a_dot_keeps_its_row_under_a_shift_in_x_and_its_place_at_the_centre():
    dot = np.zeros((61, 41), np.uint8)
    dot[30, 20] = 255
    for seed in range(5):
        assert set(np.nonzero(apply(dot, {"shift": {"x": [-0.3, 0.3]}}, seed=seed))[0]) == {30}
        assert apply(dot, {"rotate": {"degrees": [-180, 180]}}, seed=seed)[30, 20] == 255


@pytest.mark.parametrize(
    ("parameters", "reference"),
    [
        ({"width": 100, "height": 90}, lambda image: image.resize((100, 90), Image.BILINEAR)),
        ({"longest": 122}, lambda image: image.resize((122, 82), Image.BILINEAR)),
        ({"shortest": 123}, lambda image: image.resize((183, 123), Image.BILINEAR)),
        ({"width": 122, "height": 100, "mode": "pad"}, lambda image: ImageOps.pad(image, (122, 100), Image.BILINEAR)),
        ({"width": 82, "height": 82, "mode": "crop"}, lambda image: ImageOps.fit(image, (82, 82), Image.BILINEAR)),
    ],
)
def test_resize_agrees_with_pillow(parameters, reference):
    assert gap(apply(IMAGE, {"resize": parameters}), reference(Image.fromarray(IMAGE))) <= 1


@pytest.mark.parametrize("side", [170, 130, 100, 71, 33])
def test_shrinking_is_close_to_an_area_average(side):
    image = np.asarray(Image.fromarray(photo(50, 50)).resize((201, 201), Image.BICUBIC))
    expected = np.asarray(Image.fromarray(image).resize((side, side), Image.HAMMING), float)
    assert abs(apply(image, {"resize": {"longest": side}}) - expected).mean() < 1.5


@pytest.mark.parametrize("side", [400, 900])
@pytest.mark.parametrize("degrees", [0, 10])
def test_shrunk_stripes_turn_grey(side, degrees):
    stripes = np.tile(np.array([0, 255], np.uint8), (side, side // 2))
    result = apply(stripes, {"rotate": {"degrees": degrees}}, {"resize": {"width": 224, "height": 224}})
    assert result.std() <= 15
    assert result.mean() == pytest.approx(127.5, abs=2)


def test_consecutive_moves_lose_no_corner():
    assert gap(apply(IMAGE, {"rotate": {"degrees": 30}}, {"rotate": {"degrees": -30}}, fill=0), IMAGE) == 0


@pytest.mark.parametrize("keep_size", [True, False])
def test_what_a_crop_cut_never_returns(keep_size):
    framed = np.pad(np.full((20, 20), 100, np.uint8), 10, constant_values=255)
    crop = {"crop": {"fraction": 0.5, "at": "center", "keep_size": keep_size}}
    result = apply(framed, crop, {"rotate": {"degrees": 30}}, fill=0)
    assert (result.min(), result.max()) == (0, 100)


@pytest.mark.parametrize("step", [{"rotate": {"degrees": 20}}, "blur", "elastic", {"resize": {"longest": 17}}])
def test_colour_under_transparency_leaves_no_fringe(step):
    image = np.full((40, 40, 4), (255, 0, 0, 0), np.uint8)
    image[10:30, 10:30] = (0, 0, 255, 255)
    result = apply(image, step)
    assert gap(np.unique(result[result[..., 3] > 0][:, :3], axis=0), [(0, 0, 255)]) == 0


def test_expand_keeps_the_whole_picture():
    result = apply(np.full((41, 61), 200, np.uint8), {"rotate": {"degrees": 33, "expand": True}}, fill=0)
    assert result.sum() / 200 == pytest.approx(41 * 61, rel=0.005)


def test_perspective_agrees_with_pillow_on_the_corners_that_it_drew():
    corners = np.array([(0, 0), (61, 0), (61, 41), (0, 41)])
    inner = corners * 0.5 + (15, 10)
    spec = {"transforms": [{"perspective": {"amount": 0.1}}], "fill": 0}
    result = augcli.augment(spec, IMAGE, 1, keypoints=inner)
    pairs = zip(result.keypoints[:, :2], inner, strict=True)
    rows = [
        row
        for (x, y), (u, v) in pairs
        for row in ((x, y, 1, 0, 0, 0, -u * x, -u * y), (0, 0, 0, x, y, 1, -v * x, -v * y))
    ]
    solved = np.linalg.solve(rows, inner.ravel())
    expected = np.asarray(
        Image.fromarray(IMAGE).transform((61, 41), Image.PERSPECTIVE, solved.tolist(), Image.BILINEAR)
    )
    assert abs(solved[6:]).max() > 1e-4
    assert gap(result.image[7:-7, 9:-9], expected[7:-7, 9:-9]) <= 1


def test_lens_distortion_agrees_with_scipy():
    offsets = np.indices((41, 61)) - np.reshape((20, 30), (2, 1, 1))
    places = np.indices((41, 61)) + offsets * 0.3 * (offsets**2).sum(axis=0) / (20.5**2 + 30.5**2)
    expected = ndimage.map_coordinates(IMAGE[..., 0].astype(float), places, order=1, mode="reflect")
    assert gap(apply(IMAGE[..., 0], {"lens_distortion": {"strength": 0.3}}), expected) <= 1


def test_resized_crop_draws_as_torchvision_does():
    spec = augcli.load_spec({"transforms": [{"resized_crop": {"width": 8, "height": 8, "area": [0.1, 0.5]}}]})
    image, box = np.zeros((200, 200), np.uint8), [(80, 80, 120, 120)]
    results = [augcli.augment(spec, image, seed, keypoints=[(99, 99), (101, 101)]).keypoints for seed in range(1500)]
    sides = np.array([16 / (points[1, :2] - points[0, :2]) for points in results if points[:, 2].all()])
    ratios = np.log(sides[:, 0] / sides[:, 1])
    assert augcli.augment(spec, image, 0, boxes=box).image.shape == (8, 8)
    assert (sides.prod(axis=1).min(), sides.prod(axis=1).max()) == pytest.approx((4000, 20000), rel=0.05)
    assert (ratios.min(), ratios.mean(), ratios.max()) == pytest.approx((-0.288, 0, 0.288), abs=0.02)
