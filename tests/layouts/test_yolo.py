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


def test_a_number_for_balance_counts_images_by_their_rarest_class():
    make_yolo(dict.fromkeys("abcd", "train"))
    write(LABEL, "0 0.5 0.5 0.2 0.2\n1 0.5 0.5 0.4 0.4")
    run(balance=3)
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


def written_config():
    return yaml.safe_load(Path("out/data.yaml").read_text())


@pytest.mark.parametrize(
    ("row", "length"),
    [("0 .3 .3 .8 .4 .75 .7 .25 .6", 9), ("0 .4 .2 .6 .2 .9 .8 .1 .8", 11)],
    ids=["a rectangle in pixels keeps four corners", "a trapezium is a polygon"],
)
def test_only_rectangles_are_oriented_boxes(row, length):
    through(row, {"shift": {"x": 0.22}})
    assert len(yolo_rows(OUTPUT)[0]) == length


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("0 .1 .1 .5 .1 .5 .5 .1 .5\n0 .1 .1 .6 .1 .6 .5 .1 .5\n0 .4 .2 .6 .2 .9 .8 .1 .8", "oriented"),
        ("0 .5 .5 .4 .6 .4 .3 .6 .3 .5 .7", "keypoints"),
    ],
)
def test_rows_that_may_be_of_two_kinds_are_refused_with_both(text, kind):
    with pytest.raises(augcli.DataError, match=f"(?=.*kind: polygons).*kind: {kind}"):
        through(text)
    through(text, labels={"kind": kind})
    assert gap(yolo_rows(OUTPUT), yolo_rows(LABEL)) < 1e-6


def test_a_file_has_one_kind_of_row_after_a_mosaic():
    make_yolo(dict.fromkeys("abcd", "train"))
    write(LABEL, "0 .1 .1 .9 .2 .5 .9")
    augcli.run({"copies": 5, "transforms": ["mosaic"]}, "in", "out", workers=0)
    kinds = [{len(row) == 5 for row in yolo_rows(path)} for path in Path("out/labels/train").iterdir()]
    assert {len(each) for each in kinds} == {1}
    assert any(len(row) == 9 for row in yolo_rows(OUTPUT))


@pytest.mark.parametrize("hidden", ["0 0", "-1 -1"])
def test_with_no_flags_a_hidden_point_is_just_below_zero(hidden):
    through(f"0 .5 .5 .8 .8 .5 .2 .85 .5 {hidden}", {"shift": {"x": 0.25}}, config="kpt_shape: [3, 2]")
    seen, left, unseen = np.reshape(yolo_rows(OUTPUT)[0][5:], (3, 2))
    assert seen.tolist() == [0.75, 0.2]
    assert all(-0.01 <= value < 0 for value in (*left, *unseen))


def test_the_yaml_keeps_its_keys_and_says_that_there_is_no_val():
    config = "kpt_shape: [3, 3]\nchannels: 1\nkpt_names: {0: [no, left_eye, right_eye]}\nroboflow: {version: 2}"
    assert "Add split: {val: 0.2}" in through(POSE, "flip", config=config).notes[-1]
    assert written_config() == {
        "train": "images/train",
        "val": None,
        "nc": 2,
        "names": ["no", "square"],
        "kpt_shape": [3, 3],
        "flip_idx": [0, 2, 1],
        "kpt_names": {0: ["no", "left_eye", "right_eye"]},
        "channels": 1,
        "roboflow": {"version": 2},
    }


@pytest.mark.parametrize("config", ["path: in\ntrain: images/train", "train: in/train.txt", "train: ../in/train.txt"])
def test_paths_may_start_from_the_working_directory(config):
    make_yolo({"a": "train"})
    write("in/train.txt", "in/images/train/a.png\n")
    assert run(source=write("configs/data.yaml", config + "\nnames: [a, b]"))["written"] == 1
    assert yolo_rows(OUTPUT)[0][0] == 1


@pytest.mark.parametrize("source", ["in", "in/data.yaml"])
@pytest.mark.parametrize("folder", ["masks", "annotations"])
def test_masks_dir_is_carried(folder, source):
    for split in ("train", "val"):
        save(f"in/images/{split}/a.png", square("a"))
        save(f"in/{folder}/{split}/a.png", square("a", 1))
    write("in/data.yaml", f"train: images/train\nval: images/val\nmasks_dir: {folder}\nnames: [ground, square]")
    run(source=source, transforms=[MIRROR])
    assert painted_box(f"out/{folder}/train/aug_a_0.png", 0) == painted_box("out/images/train/aug_a_0.png")
    assert (written_config()["masks_dir"], written_config()["names"]) == (folder, ["ground", "square"])


def test_polygons_are_not_read_as_poses_because_the_spec_asks_for_those():
    with pytest.raises(augcli.DataError, match="don't look like poses"):
        through("0 .1 .1 .2 .1 .9 .8 .1 .8", to="yolo", labels={"kind": "keypoints"})
