"""Which objects are kept, and the boxes and areas that they are written with."""

from pathlib import Path

import numpy as np
import pytest
from coco_sets import coco_outputs, make_coco, mask_of
from helpers import MIRROR, apply, gap, load, records, save, write
from hypothesis import given
from hypothesis import strategies as st

import augcli
from augcli.engine.objects import bridge

pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
CANVAS = np.zeros((100, 200), np.uint8)
BOW_TIE = [20, 20, 120, 80, 120, 20, 20, 80]
STAR = [100, 5, 127, 88, 56, 36, 144, 36, 73, 88]
HALVE = {"resize": {"width": 100, "height": 50}}


def kept(boxes, *steps, **options):
    return augcli.augment({"transforms": steps, "labels": options}, CANVAS, 0, boxes=boxes).kept


def shift(x):
    return {"shift": {"x": x, "unit": "pixels"}}


def test_an_object_that_fills_half_the_picture_is_kept_however_little_of_it_is_left():
    window = {"crop": {"width": 20, "height": 20, "at": "center"}}
    boxes = [(0, 0, 200, 100), (0, 0, 100, 100), (0, 0, 99, 100)]
    assert kept(boxes, window) == kept(boxes, window, min_visible=1) == [0, 1]
    assert kept(boxes, window, {"cutout": {"width": 1, "height": 0.2}}) == [0]
    assert kept(boxes, window, {"cutout": {"width": 1, "height": 0.6}}) == []


def test_an_object_that_a_step_leaves_too_small_is_dropped():
    boxes = [(10, 10, 14, 50), (10, 10, 13.9, 50), (10, 10, 50, 13), (10, 10, 11, 11)]
    assert kept(boxes, HALVE) == [0]
    assert kept(boxes, HALVE, min_size=0) == [0, 1, 2, 3]
    assert kept(boxes, HALVE, min_size=1.6) == [0, 1]
    assert kept(boxes, shift(-12), min_visible=0) == [0, 2]


@pytest.mark.parametrize(
    "steps",
    [[], [MIRROR], [shift(3.3)], ["transpose"], [{"rotate": {"degrees": 3}}], [{"zoom": {"factor": 1.1}}], ["noise"]],
    ids=str,
)
def test_an_object_that_was_already_small_stays(steps):
    assert kept([(90, 40, 91, 41), (90, 30, 91.5, 60)], *steps) == [0, 1]


def test_an_object_that_was_already_small_goes_if_it_is_cut_or_squeezed():
    line = [(50, 40, 150, 41)]
    assert kept(line, shift(100)) == kept(line, {"stretch": {"x": 2, "y": 0.5}}) == []
    assert kept([(-30, 40, 1, 60)], MIRROR) == [0]


def test_an_oriented_box_is_measured_along_its_own_sides():
    def diagonal(width):
        corners = np.array([(20, 20), (80, 80), (80, 80), (20, 20)]) + np.outer([0, 0, 1, 1], (-1, 1)) * width / 2**0.5
        return "0 " + " ".join(map(str, corners.ravel() / 100)) + "\n"

    save("in/images/a.png", CANVAS[:, :100])
    write("in/labels/a.txt", diagonal(5) + diagonal(3) + diagonal(1))
    for out, step, count in (("halved", {"resize": {"longest": 50}}, 1), ("mirrored", MIRROR, 3)):
        augcli.run({"transforms": [step], "labels": {"kind": "oriented"}}, "in", out, workers=0)
        assert len(Path(out, "labels/aug_a_0.txt").read_text().splitlines()) == count


@pytest.mark.parametrize("step", [MIRROR, shift(-50), shift(90), "elastic"], ids=str)
@pytest.mark.parametrize(
    "rings", [[BOW_TIE], [STAR], [[10, 10, 90, 10, 90, 70, 10, 70], [50, 30, 150, 30, 150, 90]]], ids=str
)
def test_the_area_of_a_polygon_is_what_it_covers(rings, step):
    painted = mask_of({"segmentation": rings}, CANVAS.shape)
    make_coco([{"segmentation": rings, "area": 1}], painted.astype(np.uint8) * 255)
    ((pixels, (annotation,)),) = coco_outputs(step)
    assert annotation["area"] == pytest.approx(pixels.sum() / 255, rel=0.03)
    assert (mask_of(annotation, pixels.shape) != (pixels > 127)).sum() < 0.1 * annotation["area"]


@pytest.mark.parametrize(("least", "count"), [(0.49, 1), (0.51, 0)])
def test_a_polygon_that_crosses_itself_is_dropped_by_the_share_that_is_cut(least, count):
    make_coco([{"segmentation": [BOW_TIE]}], CANVAS)
    assert len(coco_outputs(shift(-70), labels={"min_visible": least})[0][1]) == count


def test_an_area_given_without_a_mask_is_scaled():
    make_coco([{"bbox": [0, 20, 80, 60], "area": 1000}], CANVAS)
    ((_, (annotation,)),) = coco_outputs(shift(-40), HALVE)
    assert annotation["area"] == 1000 / 2 / 4


@pytest.mark.parametrize("rounding", [0, 1e-4])
def test_an_edge_that_lies_along_a_cut_does_not_stretch_the_box(rounding):
    edge = 50 + rounding
    make_coco([{"segmentation": [[20, 10, 90, 10, 90, 30, edge, 30, edge, 90, 20, 90]]}], CANVAS)
    ((_, (annotation,)),) = coco_outputs(shift(-50))
    assert annotation["bbox"] == [0, 10, 40, 20]


def test_under_mixup_a_mask_stays_the_source_s():
    for number in (1, 2):
        save(f"in/images/{number}.png")
        save(f"in/masks/{number}.png", np.full((32, 48), number, np.uint8))
    augcli.run({"transforms": ["mixup"]}, "in", "out", workers=0)
    assert [np.unique(load(f"out/masks/aug_{number}_0.png")).tolist() for number in (1, 2)] == [[1], [2]]


@pytest.mark.parametrize("step", ["mosaic", "cutmix", "mixup"])
def test_each_object_of_a_partner_is_written_or_counted_as_dropped(step):
    boxes = [{"bbox": [left, top, 10, 10]} for left in (0, 95, 190) for top in (0, 90)]
    make_coco(boxes, CANVAS, images=2)
    written = sum(len(annotations) for _, annotations in coco_outputs(step, copies=4))
    pictures = 4 if step == "mosaic" else 2
    assert written + sum(record.get("dropped", 0) for record in records()) == 8 * pictures * len(boxes)


@pytest.mark.parametrize("fill", [0, "reflect"])
@pytest.mark.parametrize("step", [shift(30), MIRROR, {"zoom": {"factor": 0.6}}, "elastic"], ids=str)
def test_an_absent_keypoint_stays_at_zero(step, fill):
    spec = {"transforms": [step], "fill": fill, "labels": {"flip_keypoints": []}}
    points = [[(0, 0, 0), (70, 50, 0), (20, 50, 2)]]
    result = augcli.augment(spec, CANVAS, 0, boxes=[(10, 30, 100, 70)], keypoints=points)
    assert not result.keypoints[:, :2].any()
    assert result.keypoints[0, 2, 2] == 2


def test_a_keypoint_is_hidden_just_where_its_pixel_is():
    y, x = np.indices((12, 12)).reshape(2, -1)
    for seed in range(5):
        spec = {"transforms": [{"cutout": {"holes": 2}}]}
        result = augcli.augment(spec, np.full((12, 12), 9, np.uint8), seed, keypoints=np.column_stack([x, y]))
        assert np.array_equal(result.keypoints[:, 2] == 2, result.image[y, x] > 0)


@pytest.mark.parametrize("later", [[], [{"rotate": {"degrees": 20}}], ["elastic", "cutout"], [shift(-60)]], ids=str)
def test_an_object_is_dropped_by_the_share_that_holes_hide_wherever_they_are_moved(later):
    box, image = (40, 30, 130, 70), CANVAS.copy()
    image[30:70, 40:130] = 255
    steps = [{"grid_dropout": {"cells": 9, "fraction": 0.6}}, *later]
    whole = apply(image, "elastic") if "elastic" in later else image
    share = apply(image, *steps, fill=0).sum() / whole.sum()
    assert kept([box], *steps, min_visible=share - 0.015) == [0]
    assert kept([box], *steps, min_visible=share + 0.015) == []


def bridged_by_trying_every_pair(rings):
    joined, *others = (np.reshape(ring, (-1, 2)) for ring in rings)
    for ring in others:
        here, there = divmod(((joined[:, None] - ring) ** 2).sum(axis=2).argmin(), len(ring))
        joined = np.concatenate([joined[: here + 1], ring[there:], ring[: there + 1], joined[here:]])
    return joined.ravel()


@given(st.lists(st.sampled_from([3, 8, 600]), min_size=1, max_size=4), st.integers(0, 1000))
def test_rings_are_joined_by_the_shortest_line(lengths, seed):
    random = np.random.default_rng(seed)
    rings = [(random.integers(0, 40, (length, 2)) + random.integers(0, 60, 2)).ravel().tolist() for length in lengths]
    assert gap(bridge(rings), bridged_by_trying_every_pair(rings)) == 0
