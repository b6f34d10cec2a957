from pathlib import Path

import numpy as np
import pytest
import shapely
import yaml
from helpers import MIRROR, gap, names, oriented, run, save, tree, write
from labelled import box_of, make_yolo, painted_box, read_yolo, square, yolo_rows

import augcli

LABEL, OUTPUT = "in/labels/train/a.txt", "out/labels/train/aug_a_0.txt"


def through(text, *steps, config="", **keys):
    make_yolo({"a": "train"})
    write(LABEL, text)
    write("in/data.yaml", Path("in/data.yaml").read_text() + config)
    return augcli.run({"transforms": steps, **keys}, "in", "out", workers=0)


def test_rounding_past_the_edge_is_silent_and_a_real_overhang_is_counted():
    assert "Clipped" not in " ".join(through("0 0.0999995 0.5 0.2 0.2").notes)
    Path("out").rename("first")
    assert "Clipped 1 object" in through("0 0.75 0.5 0.7 0.2").notes[0]
    assert yolo_rows(OUTPUT) == [[0, 0.7, 0.5, 0.6, 0.2]]


def test_roboflow_s_paths_are_found_and_the_yaml_is_portable():
    for split in ("train", "valid"):
        save(f"in/{split}/images/a.png")
        write(f"in/{split}/labels/a.txt", "0 0.5 0.5 0.2 0.2")
    run(source=write("in/data.yaml", "train: ../train/images\nval: ../valid/images\nnc: 1\nnames: [no]"))
    config = yaml.safe_load(Path("out/data.yaml").read_text())
    assert config == {"train": "train/images", "val": "valid/images", "nc": 1, "names": ["no"]}


def test_list_files_are_written_anew():
    make_yolo()
    write("in/train.txt", "./images/train/a.png\r\nimages\\train\\b.png\r\n")
    write("in/val.txt", "./images/val/c.png\n")
    write("in/data.yaml", "train: train.txt\nval: val.txt\nnames: {0: no, 1: square}")
    run()
    assert Path("out/train.txt").read_text() == "./images/train/aug_a_0.png\n./images/train/aug_b_0.png\n"
    assert Path("out/val.txt").read_text() == "./images/val/c.png\n"


def test_rows_of_four_corners_keep_four_corners_when_cut():
    through("0 0.5 0.1 0.9 0.5 0.5 0.9 0.1 0.5", {"shift": {"x": 0.3}})
    ((_, *corners),) = yolo_rows(OUTPUT)
    assert len(corners) == 8
    assert 0 <= min(corners) <= max(corners) <= 1


@pytest.mark.parametrize(
    "line", ["0 0.5 0.5 0.2", "cat 0.5 0.5 0.2 0.2", "7 0.5 0.5 0.2 0.2", "0 50 40 20 20", "0 0.5 0.5 nan 1"]
)
def test_a_malformed_line_fails_its_image_with_file_and_line(line):
    (failure,) = through(f"0 0.5 0.5 0.2 0.2\n\n{line}\n").failures
    assert "labels/train/a.txt:3" in failure.reason
    assert names() == ["data.yaml"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff1 0.5 0.25 0.2 0.2\r\n",
        "\n1\t0.5\t0.25\t0.2\t0.2 \n\n",
        "1 0,5 0,25 0,2 0,2",
        "1,0.5,0.25,0.2,0.2",
        "1.0 .5 2.5e-1 .2 .2",
    ],
)
def test_a_label_file_as_people_save_it_is_the_clean_one(text):
    through("1 0.5 0.25 0.2 0.2\n", "rotate")
    Path("out").rename("clean")
    through(text, "rotate")
    assert tree() == tree("clean")


def test_a_missing_label_file_is_background_and_a_stray_one_is_reported():
    make_yolo()
    Path(LABEL).rename("in/labels/train/stray.txt")
    said = run()["said"]
    assert Path(OUTPUT).read_text() == ""
    assert "1 image with no label file" in said
    assert "stray.txt" in said


def test_giving_only_the_images_says_that_labels_are_left():
    make_yolo()
    assert "give the folder above" in run(source="in/images")["said"]


def test_labels_are_for_the_upright_picture():
    make_yolo({"a": "train"})
    save("in/images/train/a.png", np.rot90(square("a")), exif=oriented(6))
    run()
    ((image, box),) = read_yolo("out")
    assert gap(box, painted_box(image)) < 1e-6 > gap(box, box_of("a"))


def test_a_polygon_that_a_crop_cuts_in_two_stays_one_object():
    cup = "0 .1 .1 .3 .1 .3 .8 .7 .8 .7 .1 .9 .1 .9 .9 .1 .9"
    through(cup, {"crop": {"width": 100, "height": 40, "at": "center"}})
    ((_, *points),) = yolo_rows(OUTPUT)
    assert shapely.Polygon(np.reshape(points, (-1, 2))).area == pytest.approx(0.4)


POSE = "0 0.5 0.5 0.8 0.8 0.5 0.2 2 0.2 0.5 2 0.7 0.6 1"


def test_a_mirror_swaps_keypoints_and_one_outside_is_zeros():
    through(POSE, MIRROR, {"shift": {"x": 0.25}}, config="kpt_shape: [3, 3]\nflip_idx: [0, 2, 1]")
    assert yolo_rows(OUTPUT)[0][5:] == [0.75, 0.2, 2, 0.55, 0.6, 1, 0, 0, 0]
    assert Path(OUTPUT).read_text().endswith(" 0 0 0\n")


def test_a_mirror_without_known_pairs_is_refused():
    with pytest.raises(augcli.DataError, match=r"flip_keypoints.*flip_idx"):
        through(POSE, "flip", config="kpt_shape: [3, 3]")
    assert not Path("out").exists()


def test_flip_classes_swaps_by_name():
    through("0 0.5 0.5 0.2 0.2", MIRROR, labels={"flip_classes": [["no", "square"]]})
    assert yolo_rows(OUTPUT)[0][0] == 1


def test_an_edited_label_makes_only_its_outputs_stale():
    make_yolo()
    run(copies=2)
    write(LABEL, "0 0.5 0.5 0.2 0.2")
    assert "2 earlier outputs" in run(copies=2, code=2)
    assert run("--overwrite", copies=2)["written"] == 2


def test_balance_counts_images_by_their_rarest_class():
    make_yolo(dict.fromkeys("abcd", "train"))
    write(LABEL, "0 0.5 0.5 0.2 0.2\n1 0.5 0.5 0.4 0.4")
    run(balance=True)
    assert len(list(Path("out/labels/train").glob("aug_a_*"))) == 3


def split_images(split):
    entry = yaml.safe_load(Path("out/data.yaml").read_text())[split]
    listed = Path("out", entry).read_text().split() if entry.endswith(".txt") else Path("out", entry).rglob("*.png")
    return sorted(Path(path).stem for path in listed)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("train: images\nval: images/val", {"train": ["aug_a_0", "aug_b_0"], "val": ["c"]}),
        ("train: images/train\nval: images/val\ntest: images/val", {"val": ["c"], "test": ["c"]}),
        (
            "train: images/val\nval: images/val\ntest: images/val",
            {key: ["aug_c_0"] for key in ("train", "val", "test")},
        ),
    ],
)
def test_splits_that_overlap_in_the_yaml(config, expected):
    make_yolo()
    run(source=write("in/data.yaml", config + "\nnames: [a, b]"))
    assert {split: split_images(split) for split in expected} == expected


def test_a_new_split_is_not_left_inside_the_training_folder():
    make_yolo(dict.fromkeys("abcd", "train"))
    run(source=write("in/data.yaml", "train: .\nval: .\nnames: [a, b]"), split={"val": 0.25})
    assert (len(split_images("train")), len(split_images("val"))) == (3, 1)


def test_a_list_of_labelled_images_is_refused_unless_asked():
    make_yolo()
    with pytest.raises(augcli.DataError, match="--layout folders"):
        augcli.run({}, ["in/images/train/a.png"], "out")
    assert augcli.run({}, ["in/images/train/a.png"], "out", layout="folders").written == 1
