from pathlib import Path

import numpy as np
import pytest
from helpers import gap, load, records, rows, run, save, tree
from labelled import box_of, make_masks, make_yolo, square, yolo_rows

MIXERS = ["mixup", "cutmix", "mosaic"]


@pytest.mark.parametrize("step", MIXERS)
def test_a_blend_is_filed_under_no_class_and_its_weights_match_its_pixels(step):
    for name, color in {"red": (255, 0, 0), "green": (0, 255, 0)}.items():
        for number in range(2):
            save(f"in/train/{name}/{number}.png", np.full((40, 60 + number, 3), color, np.uint8))
    save("in/val/red/blue.png", np.full((40, 60, 3), (0, 0, 255), np.uint8))
    run(copies=4, transforms=[step])
    listed = [row for row in rows("out/aug.labels.csv") if row["split"] == "train"]
    assert len(listed) == 16
    assert any(0 < float(row["weight_red"]) < 1 for row in listed)
    for row in listed:
        assert Path(row["image"]).parent == Path("train")
        shares = load(f"out/{row['image']}").mean(axis=(0, 1)) / 255
        assert shares == pytest.approx([float(row["weight_red"]), float(row["weight_green"]), 0], abs=0.005)


@pytest.mark.parametrize("step", MIXERS)
def test_partners_bring_their_boxes(step):
    make_yolo()
    run(copies=6, transforms=[step], labels={"min_visible": 0})
    for record in records()[:12]:
        assert set(record["draws"][-1]["partners"]["sources"]) < {"images/train/a.png", "images/train/b.png"}
        image, boxed = load(f"out/{record['path']}"), np.zeros((80, 100), bool)
        for _, x, y, width, height in yolo_rows(Path("out", *record["labels"])):
            left, top, right, bottom = (
                (np.array([x - width / 2, y - height / 2, x + width / 2, y + height / 2]) * (100, 80, 100, 80))
                .round()
                .astype(int)
            )
            boxed[max(top - 1, 0) : bottom + 1, max(left - 1, 0) : right + 1] = True
            assert right == left or bottom == top or image[top:bottom, left:right].mean() > 20
        boxed[0, 0] = True  # The pixel that tells the sources apart.
        # A blended partner has the smaller share, so its square is faint.
        assert not image[~boxed & (image > (10 if step == "mixup" else 127))].size


def test_mixup_keeps_the_boxes_of_both_pictures():
    make_yolo()
    run(copies=3, transforms=["mixup"])
    for record in records()[:6]:
        boxes = [np.array(row[1:]) * (100, 80, 100, 80) for row in yolo_rows(Path("out", *record["labels"]))]
        found = sorted((x - width / 2, y - height / 2, x + width / 2, y + height / 2) for x, y, width, height in boxes)
        assert gap(found, [box_of("a"), box_of("b")]) < 0.01


def test_mixup_keeps_the_mask_of_the_source():
    make_masks()
    run(copies=3, transforms=["mixup"])
    for record in records()[:6]:
        stem = Path(record["source"]).stem
        assert gap(load(f"out/{record['path']}"), square(stem)) > 10
        assert gap(load(Path("out", *record["labels"])), square(stem, 7)) == 0


@pytest.mark.parametrize("step", ["cutmix", "mosaic"])
def test_partners_bring_their_masks(step):
    make_masks()
    run(copies=5, transforms=[step])
    for record in records():
        assert ((load(f"out/{record['path']}") > 127) != (load(Path("out", *record["labels"])) == 7)).mean() < 0.01


def test_mixing_is_the_same_at_any_worker_count_and_a_changed_partner_is_noticed():
    make_yolo()
    run("-j", 1, out="one", copies=3, transforms=["mosaic"])
    run("-j", 3, copies=3, transforms=["mosaic"])
    assert tree() == tree("one")
    save("in/images/train/b.png")
    assert run("--overwrite", copies=3, transforms=["mosaic"])["written"] == 6
