"""`copy_paste`, and `object_crop` aimed at classes. The oracle checks them with every kind of label."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from coco_sets import coco_outputs, make_coco, mask_of, runs_of
from helpers import load, records, save, save_classes, tree, write
from labelled import yolo_rows
from scipy import ndimage

import augcli

RED, GREEN, GROUND = (250, 0, 0), (0, 250, 0), 90


def make_cracks(count=40):
    """Every image has a green dent, and every other one a red crack. Those of the held-out one are blue."""
    for number in range(count + 1):
        split, pixels = "val" if number == count else "train", np.full((60, 80, 3), GROUND, np.uint8)
        pixels[10:40, 40:70], pixels[0, 0], rows = GREEN, number, "0 0.6875 0.41666667 0.375 0.5\n"
        if number % 2 == 0:
            pixels[6:12, 8:16], rows = (0, 0, 250) if split == "val" else RED, rows + "1 0.15 0.15 0.1 0.1\n"
        save(f"in/images/{split}/{number}.png", pixels)
        write(f"in/labels/{split}/{number}.txt", rows)
    write("in/data.yaml", "train: images/train\nval: images/val\nnames: [dent, crack]\n")


def pasted(out="out", copies=5, workers=0, **step):
    return augcli.run({"copies": copies, "transforms": [{"copy_paste": step}]}, "in", out, workers=workers)


def test_twenty_cracks_become_two_hundred_and_none_is_a_held_out_one():
    make_cracks()
    pasted(classes=["crack"])
    counts = Counter(row[0] for path in Path("out/labels/train").iterdir() for row in yolo_rows(path))
    assert counts[0] == 200 and 400 <= counts[1] <= 600
    assert max(load(path)[..., 2].max() for path in Path("out/images/train").iterdir()) == GROUND
    pasted("parallel", workers=2, classes=["crack"])
    assert tree() == tree("parallel")


@pytest.mark.parametrize("limit", [0, 0.02])
def test_a_paste_hides_no_more_than_the_limit(limit):
    make_cracks(4)
    pasted(classes=["crack"], count=1, copies=25, softness=0, max_cover=limit)
    hidden = [1 - (load(path) == GREEN).all(axis=2).sum() / 900 for path in Path("out/images/train").iterdir()]
    assert limit / 2 <= max(hidden) <= limit + 0.012  # A pixel on the edge counts whole.


def test_the_scale_sizes_it_and_the_soft_edge_lies_outside_it():
    make_cracks(2)
    pasted(classes=["crack"], count=1, copies=1, scale=2, max_cover=0)
    _, (_, x, y, width, height) = yolo_rows("out/labels/train/aug_1_0.txt")
    rows, columns = np.nonzero(load("out/images/train/aug_1_0.png")[..., 0] > 170)
    assert (width * 80, height * 60) == pytest.approx((16, 12), abs=0.01)
    assert (columns.mean() + 0.5, rows.mean() + 0.5, len(rows)) == pytest.approx((x * 80, y * 60, 192), abs=4)


def test_a_soft_edge_fades_from_the_lender_s_ground():
    for number, ground in enumerate((0, 200)):
        save(f"in/images/{number}.png", np.full((60, 60), ground, np.uint8))
        save(f"in/masks/{number}.png", np.pad(np.full((6, 6), number, np.uint8), 27))
    pasted(copies=1, count=1, scale=1, softness=4)
    image, mask = load("out/images/aug_0_0.png"), load("out/masks/aug_0_0.png")
    distance = ndimage.distance_transform_edt(mask == 0)
    assert mask.sum() == 36 and (image[mask > 0] == 200).all() and not image[distance > 5.5].any()
    assert 200 > image[distance == 1].mean() > image[distance == 3].mean() > 0


@pytest.mark.parametrize("form", ["polygon", "runs"])
def test_an_outline_decides_what_is_pasted_and_what_it_covers_loses_its_label(form):
    rows, columns = np.indices((48, 48))
    triangle, ground = (rows >= 4) & (columns >= 4) & (rows + columns < 26), rows >= 24
    pixels = np.select([triangle, ground], [250, 120], 0).astype(np.uint8)
    outlines = [[[4, 4, 23, 4, 4, 23]], [[0, 24, 48, 24, 48, 48, 0, 48]]]
    outlines = outlines if form == "polygon" else [runs_of(triangle), runs_of(ground)]
    make_coco([{"segmentation": outlines[0]}, {"segmentation": outlines[1], "iscrowd": 1}], pixels)
    for image, annotations in coco_outputs({"copy_paste": {"count": 2, "scale": 1, "softness": 0}}, copies=6):
        masks = [[mask_of(each, image.shape) for each in annotations if each["iscrowd"] == crowd] for crowd in (0, 1)]
        assert len(masks[0]) == 3
        for own, level in zip(masks, (250, 120), strict=True):
            assert not ndimage.binary_erosion(np.any(own, axis=0) != (image == level), np.ones((2, 2))).any()


def test_an_object_within_a_pasted_box_brings_its_label():
    make_cracks(2)
    write("in/labels/train/0.txt", "0 0.15 0.15 0.05 0.05\n1 0.15 0.15 0.1 0.1\n")
    pasted(classes=["crack"], count=1, copies=1, max_cover=0)
    _, inner, outer = yolo_rows("out/labels/train/aug_1_0.txt")
    assert (inner[0], outer[0]) == (0, 1) and inner[1:3] == pytest.approx(outer[1:3], abs=1e-4)


def test_masks_in_colour_go_by_their_colours():
    for number, colour in enumerate((RED, GREEN)):
        save(f"in/images/{number}.png")
        save(f"in/masks/{number}.png", np.pad(np.full((4, 4, 3), colour, np.uint8), ((14, 14), (22, 22), (0, 0))))
    pasted(classes=["#fa0000"], count=1, copies=1, scale=1, max_cover=0)
    mask = load("out/masks/aug_1_0.png")
    assert [(mask == colour).all(axis=2).sum() for colour in (RED, GREEN)] == [16, 16]
    assert "0.png" in json.dumps(records()[1]["draws"])


@pytest.mark.parametrize(("classes", "message"), [(["crak"], "Did you mean 'crack'"), (["crack"], "nothing to paste")])
def test_a_class_that_training_lacks_is_refused(classes, message):
    make_cracks(2)
    write("in/labels/train/0.txt", "0 0.5 0.5 0.2 0.2\n")
    with pytest.raises(augcli.DataError, match=message):
        pasted(classes=classes)


def test_a_background_that_is_not_plain_is_asked_for():
    save("in/images/a.png")
    save("in/masks/a.png", np.pad(np.zeros((4, 4), np.uint8), ((14, 14), (22, 22)), constant_values=255))
    with pytest.raises(augcli.DataError, match="mask_fill: 255"):
        pasted()
    step = {"copy_paste": {"count": 1, "scale": 1, "max_cover": 0}}
    summary = augcli.run({"transforms": [step], "labels": {"mask_fill": 255}}, "in", "out", workers=0)
    assert (load("out/masks/aug_a_0.png") == 0).sum() == 32 and "Pasted 1 object." in summary.notes


def test_objects_that_find_no_room_are_counted():
    make_cracks(2)
    assert "no room for 6 objects" in " ".join(pasted(copies=1, count=3, scale=20).notes)


def test_classes_of_whole_images_are_refused():
    save_classes(cat=2)
    with pytest.raises(augcli.DataError, match="needs objects or masks"):
        pasted()


@pytest.mark.parametrize("seed", range(5))
def test_object_crop_aims_at_a_class(seed):
    image, mask = np.zeros((100, 200), np.uint8), np.zeros((100, 200), np.uint8)
    mask[10:20, 10:20], mask[70:80, 170:180], mask[10:20, 100:110] = 1, 2, 2
    spec = {"transforms": [{"object_crop": {"width": 30, "height": 30, "classes": [2]}}]}
    boxes = [(10, 10, 20, 20), (170, 70, 180, 80)]
    assert augcli.augment(spec, image, seed, boxes=boxes, classes=[1, 2]).classes == [2]
    assert (augcli.augment(spec, image, seed, masks=mask).masks[0] == 2).sum() == 100
