"""Labels against the pixels: paint a shape, move both, and compare."""

import math

import numpy as np
import pytest
import shapely
from helpers import MIRROR, gap
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import ndimage

import augcli
from augcli.data.objects import Object
from augcli.engine.objects import settle, shape_objects
from augcli.engine.ops import Picture, Style
from augcli.engine.render import render
from augcli.transforms import FAMILIES
from augcli.transforms.base import Scene, play
from augcli.transforms.draws import Draws

SIZE = (260, 220)
SHAPE = [80.0, 60, 180, 50, 190, 160, 130, 130, 70, 170]
DOT = (120.5, 100.5)
MOVES = [*FAMILIES["Moves"], *FAMILIES["Sizes and crops"]]
STRONG = [
    {"rotate": {"degrees": [-180, 180], "expand": {"choice": [True, False]}}},
    {"shift": {"x": [-0.4, 0.4]}},
    {"perspective": {"amount": 0.2}},
    {"elastic": {"pixels": 8, "spacing": 48}},
    {"lens_distortion": {"strength": [-0.25, 0.5]}},
    {"resize": {"width": 200, "height": 300, "mode": {"choice": ["pad", "crop"]}}},
]


def inside(rings, size):
    y, x = np.indices(size[::-1]) + 0.5
    shapes = [shapely.make_valid(shapely.Polygon(np.reshape(ring, (-1, 2)))) for ring in rings]
    return np.any([shapely.contains_xy(shape, x, y) for shape in shapes], axis=0)


def middle(weights):
    return np.array(ndimage.center_of_mass(weights)[::-1]) + 0.5


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


def paint_and_label_agree(steps, seed):
    shape = inside([SHAPE], SIZE)
    dot = np.exp(-(np.hypot(*(np.indices(SIZE[::-1]) + 0.5 - np.reshape(DOT[::-1], (2, 1, 1)))) ** 2) / 8)
    pixels = (np.dstack([shape, dot, shape * 0]) * 255).astype(np.uint8)
    labels = shape_objects([Object(0, (70, 50, 190, 170), (SHAPE,), keypoints=[*DOT, 2])], SIZE, False)
    labels.masks = (shape.astype(np.uint8) * 7,)
    ops = play(augcli.load_spec({"transforms": steps}).transforms, Draws(b"%d" % seed), Scene(*SIZE, labels), [])
    moved = render(Picture(pixels, labels), ops, Style(0))
    painted, spot = moved.pixels[..., 0] > 127, moved.pixels[..., 1].astype(float)
    if ndimage.distance_transform_edt(np.pad(painted, 1)).max() < 24:
        return False
    (item,), _ = settle(moved.labels, moved.size, 0, 0)
    outlined = inside(item.rings, moved.size)
    assert iou(painted, outlined) >= 0.95
    assert iou(painted, moved.labels.masks[0] == 7) >= 0.95
    assert math.dist(middle(painted), middle(outlined)) <= 1
    rows, columns = np.nonzero(outlined)
    assert np.all(
        np.array([columns.min(), rows.min(), -columns.max(), -rows.max()]) + 1 >= np.multiply(item.box, (1, 1, -1, -1))
    )
    # Only a dot that no window has cut into has its centre where its peak is.
    peak = np.unravel_index(spot.argmax(), spot.shape)
    near = ndimage.binary_dilation(spot > 0.8 * spot.max(), iterations=3)
    if spot.max() > 200 and painted[near].all() and not (near[[0, -1]].any() or near[:, [0, -1]].any()):
        assert item.keypoints[2] == 2
        assert math.dist(middle((spot - 0.8 * spot[peak]).clip(0)), item.keypoints[:2]) <= 1
    return True


@pytest.mark.parametrize("step", MOVES + STRONG, ids=str)
def test_each_move_takes_the_labels_where_it_takes_the_paint(step):
    assert sum(paint_and_label_agree([step], seed) for seed in range(4)) >= 3


@given(st.lists(st.sampled_from(MOVES + STRONG), min_size=2, max_size=4), st.integers(0, 10**6))
def test_so_does_any_chain_of_moves(steps, seed):
    assume(paint_and_label_agree(steps, seed))


CANVAS = np.zeros((100, 200), np.uint8)
BOX = (60, 30, 100, 70)


def moved(*steps, image=CANVAS, seed=0, spec=(), **labels):
    return augcli.augment({"transforms": steps, **dict(spec)}, image, seed, **labels)


def test_a_box_turned_there_and_back_is_the_box_it_was():
    result = moved({"rotate": {"degrees": 30}}, "blur", {"rotate": {"degrees": -30}}, boxes=[BOX])
    assert gap(result.boxes, [BOX]) < 1e-6


def test_an_ellipse_fits_a_turned_box_tighter_than_corners():
    turn, box = {"rotate": {"degrees": 45}}, [(80, 30, 120, 70)]
    assert np.ptp(moved(turn, boxes=box).boxes[0, ::2]) == pytest.approx(40 * 2**0.5)
    assert np.ptp(moved(turn, boxes=box, spec={"labels": {"box_fit": "ellipse"}}).boxes[0, ::2]) == pytest.approx(40)


@pytest.mark.parametrize("fill", [None, "reflect", "wrap"])
def test_the_fill_shows_no_unlabelled_image_of_an_object(fill):
    image = CANVAS.copy()
    image[40:60, :20] = image[10:30, 185:] = 255
    boxes = [(0, 40, 20, 60), (185, 10, 200, 30)]
    result = moved({"shift": {"x": 0.2}}, image=image, boxes=boxes, spec={"fill": fill})
    labelled = np.zeros_like(image)
    for left, top, right, bottom in result.boxes.round().astype(int):
        labelled[top:bottom, left:right] = 255
    assert len(result.boxes) == (2 if fill else 1)
    assert gap(result.image, labelled) == 0


def test_an_object_is_dropped_by_what_is_left_after_all_cuts():
    halve = {"crop": {"width": 40, "height": 100, "at": "center"}}
    boxes = [BOX, (95, 0, 105, 10)]
    for least, kept in ((0.49, [0, 1]), (0.51, [1])):
        assert moved(halve, boxes=boxes, spec={"labels": {"min_visible": least}}).kept == kept
    twice = halve, "blur", {"crop": {"width": 20, "height": 100, "at": "center"}}
    assert moved(*twice, boxes=[BOX], spec={"labels": {"min_visible": 0.26}}).kept == []
    assert moved({"cutout": {"width": 1, "height": 0.99}}, boxes=[BOX]).kept == []


def test_a_mask_gains_no_value_and_colour_steps_leave_it():
    mask = CANVAS.copy()
    mask[30:70, 60:100] = 7
    result = moved({"rotate": {"degrees": 20}}, {"zoom": {"factor": 0.4}}, "elastic", masks=mask)
    assert np.unique(result.masks[0]).tolist() == [0, 7]
    assert gap(moved("brightness", "noise", "blur", "invert", masks=mask).masks[0], mask) == 0
    filled = moved({"shift": {"x": 0.5}}, masks=mask, spec={"fill": 0, "labels": {"mask_fill": 255}})
    assert (filled.masks[0][:, :100] == 255).all()


def test_one_mirror_swaps_left_and_right_and_two_do_not():
    labels = {"boxes": [BOX], "classes": ["left"], "keypoints": [[(70, 40), (90, 50)]]}
    spec = {"labels": {"flip_keypoints": [[0, 1]], "flip_classes": [["left", "right"]]}}
    once, twice = moved(MIRROR, spec=spec, **labels), moved(MIRROR, "blur", MIRROR, spec=spec, **labels)
    assert (once.classes, once.keypoints.tolist()) == (["right"], [[[110, 50, 2], [130, 40, 2]]])
    assert (twice.classes, twice.keypoints.tolist()) == (["left"], [[[70, 40, 2], [90, 50, 2]]])
    with pytest.raises(augcli.AugcliError, match="flip_keypoints"):
        moved(MIRROR, **labels)


def test_object_crop_always_keeps_an_object_whole():
    crop = {"object_crop": {"width": 30, "height": 30}}
    boxes = [moved({"shift": {"x": 0.3}}, crop, seed=seed, boxes=[(5, 80, 25, 95)]).boxes for seed in range(20)]
    assert all(gap(box[0, 2:] - box[0, :2], (20, 15)) < 1e-6 for box in boxes)
    assert len({box[0, 0] for box in boxes}) > 3
