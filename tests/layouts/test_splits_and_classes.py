"""Splits by folders, lists, columns and the spec, and the folder that is the class."""

import json

import pytest
import yaml
from helpers import names, rows
from kept import IDS, YOLO_ROW, coco_json, filed, follow_each, mirror, outline, put, refusal, said, shots, voc_xml

import augcli


@pytest.mark.parametrize(
    ("train", "held"),
    [
        ("seg_train", "seg_test"),
        ("TrainImages", "TestImages"),
        ("trainset", "devset"),
        ("Training Data", "Hold-out Data"),
        ("train", "eval"),
        ("train/train", "test/test"),
        ("data/train/images", "data/val/images"),
        ("day_train", "night_test"),
        ("photos", "test"),
    ],
)
def test_a_split_is_known_by_a_word_in_its_name(train, held):
    filed(train, held)
    summary = mirror()
    assert (summary.held_out, summary.classes) == (10, ["ant", "bee"])
    assert {f"{train}/ant/aug_0_0.jpg", f"{held}/ant/0.jpg"} <= set(names())


@pytest.mark.parametrize(
    "classes", [("train", "tram", "test_pattern"), ("valid", "invalid"), ("contest", "eval_board"), ("dev", "ops")]
)
def test_classes_with_such_words_are_classes(classes):
    filed(".", classes=classes)
    summary = mirror()
    assert (summary.held_out, summary.classes) == (0, sorted(classes))


def test_a_folder_that_may_be_a_class_or_a_split_is_settled_by_the_spec():
    filed(".", classes=("ant", "bee", "test"))
    held, augmented = follow_each()
    assert (held.held_out, held.classes) == (5, ["ant", "bee"])
    assert (augmented.held_out, augmented.classes) == (0, ["ant", "bee", "test"])


def test_what_lies_beside_the_splits_or_a_wrapper_has_no_class():
    filed("images")
    shots("figures/plot.png")
    assert mirror(balance=True).classes == ["ant", "bee"]
    filed("train", "val")
    assert mirror(out="parted", exclude=["images"]).classes == ["ant", "bee"]


def test_a_class_that_a_split_has_alone_is_no_wrapper():
    shots("train/ant/a/0.jpg", "train/bee/b/0.jpg", "val/ant/c/0.jpg")
    mirror(classes={"rename": {"ant": "emmet"}})
    assert names() == ["train/bee/b/aug_0_0.jpg", "train/emmet/a/aug_0_0.jpg", "val/emmet/c/0.jpg"]


def test_file_names_may_give_the_split():
    shots("Train_0.jpg", "Train_1.jpg", "Test_0.jpg")
    mirror()
    assert names() == ["Test_0.jpg", "aug_Train_0_0.jpg", "aug_Train_1_0.jpg"]


def test_split_renames_the_word_and_keeps_the_rest():
    for n in IDS:
        shots(f"x_train/{n}.png", f"x_test/t{n}.png")
        outline(f"y_train/{n}.png")
    mirror(split={"val": 0.2})
    assert sorted({name.partition("/")[0] for name in names()}) == ["x_test", "x_train", "x_val", "y_train", "y_val"]


@pytest.fixture
def masked():
    for n in IDS:
        shots(f"images/{n:03}_rgb.jpg")
        outline(f"masks/{n:03}.png")


@pytest.mark.parametrize(
    ("line", "written"),
    [
        ("{n:03}_rgb", "aug_000_rgb_0"),
        ("{n}", "aug_000_rgb_0"),
        ("{n:03}_rgb.jpg\r", "aug_000_rgb_0.jpg"),
        ("C:\\me\\images\\{n:03}_rgb.JPG", "images/aug_000_rgb_0.jpg"),
        ("/x/images/{n:03}_rgb.jpg /x/masks/{n:03}.png", "images/aug_000_rgb_0.jpg masks/aug_000_rgb_0.png"),
    ],
)
def test_lists_give_the_splits_and_are_written_for_out(masked, line, written):
    put("splits/train.txt", "\ufeff" + "".join(line.format(n=n) + "\n\n" for n in (0, 1, 2)))
    put("splits/val.txt", line.format(n=3))
    summary = mirror()
    assert summary.splits == {"train": 3, "val": 1}
    assert "Left out 1 image that no list names: images/004_rgb.jpg." in summary.left_out
    assert said("splits/train.txt")[0] == written
    assert len(said("splits/val.txt")) == 1 and "aug" not in said("splits/val.txt")[0]


def test_an_image_in_both_lists_is_held_out_and_split_divides_the_lists(masked):
    put("split.yaml", "train: [0, 1, 2, 3, 4]\ntest: [4]\n")
    mirror(split={"val": 0.25})
    lists = yaml.safe_load("\n".join(said("split.yaml")))
    assert (len(lists["train"]), len(lists["val"]), lists["test"]) == (3, 1, ["004_rgb"])
    assert {name.partition("/")[0] for name in names()} == {"images", "masks", "split.yaml"}


def test_two_prefixes_share_the_lists(masked):
    put("train.txt", "0\n1\n2\n3\n")
    put("val.txt", "4\n")
    mirror(), mirror(prefix="more")
    assert (len(said("train.txt")), said("val.txt")) == (8, ["004_rgb"])


def test_the_lists_of_several_folds_need_a_choice(masked):
    for fold, held in enumerate([(0, 1, 2), (3, 4)]):
        put(f"fold{fold}/train.txt", "".join(f"{n:03}_rgb.jpg\n" for n in IDS if n not in held))
        put(f"fold{fold}/val.txt", "".join(f"{n:03}_rgb.jpg\n" for n in held))
    put("fold0/val.txt", "000_rgb.jpg\n001_rgb.jpg\n002_rgb.jpg\n")
    put("fold1/train.txt", "000_rgb.jpg\n001_rgb.jpg\n002_rgb.jpg\n004_rgb.jpg\n")
    assert [each.held_out for each in follow_each()] == [3, 2, 0]


@pytest.mark.parametrize(
    ("heading", "trained", "held"),
    [
        ("Usage", "Training", "PublicTest"),
        ("anything", "train", "dev"),
        ("is_valid", "False", "True"),
        ("test", "0", "1"),
    ],
)
def test_a_column_gives_the_split_by_what_it_holds(heading, trained, held):
    shots(*(f"{n}.jpg" for n in IDS))
    put("a.csv", f"image,label,{heading}\n" + "".join(f"{n}.jpg,ant,{held if n > 3 else trained}\n" for n in IDS))
    assert mirror().held_out == 1
    assert [row[heading] for row in rows("out/a.csv")] == [trained] * 4 + [held]


def test_the_spec_names_folders_and_leaves_the_rest_out():
    filed("batch1", "batch2", "lab_a", "spare")
    summary = mirror(input={"splits": {"train": ["batch1"], "val": ["batch2"], "test": ["lab_*"]}})
    assert (summary.splits, summary.classes) == ({"train": 10, "val": 10, "test": 10}, ["ant", "bee"])
    assert not any(name.startswith("spare") for name in names())


def test_a_name_that_matches_nothing_is_refused():
    filed("batch1")
    assert "input.splits.val has 'batch3'" in refusal(input={"splits": {"val": ["batch3"]}})


def test_a_further_yolo_folder_is_in_no_training_list():
    for split in ("train", "test_rain"):
        shots(f"images/{split}/a.jpg")
        put(f"labels/{split}/a.txt", YOLO_ROW)
    mirror()
    config = yaml.safe_load("\n".join(said("data.yaml")))
    assert (config["train"], config["test"]) == ("images/train", "images/test_rain")


def test_voc_s_lists_of_one_class_and_of_objects():
    for n in IDS:
        shots(f"JPEGImages/{n}.jpg")
        first = voc_xml("bee", box=(0, 0, 8, 8)).removesuffix("</annotation>")
        put(f"Annotations/{n}.xml", first + voc_xml(inside="<pose>Left</pose>").removeprefix("<annotation>"))
    put("ImageSets/Main/ant_train.txt", "0 1\n1 1\n2 1\n3 1\n")
    put("ImageSets/Main/ant_val.txt", "4 1\n")
    put("ImageSets/Action/walking_train.txt", "0 1 -1\n0 2 1\n")
    assert mirror(classes={"drop": ["bee"]}).held_out == 1
    assert said("ImageSets/Action/walking_train.txt") == ["aug_0_0 1 1"]
    assert "\t\t<pose>Right</pose>" in said("Annotations/aug_0_0.xml")
    assert "\t\t<pose>Left</pose>" in said("Annotations/4.xml")


def test_a_folder_that_holds_the_classes_beside_it_is_no_class():
    filed(".", "second batch")
    assert mirror().classes == ["ant", "bee"]


def test_lists_that_divide_the_images_under_other_names_need_a_choice(masked):
    put("xtrain.txt", "".join(f"{n:03}_rgb.jpg\n" for n in range(4)))
    put("xval.txt", "004_rgb.jpg\n")
    assert [each.held_out for each in follow_each()] == [1, 0]
    assert said("xval.txt") == ["004_rgb.jpg"] and len(said("xtrain.txt")) == 4


@pytest.mark.parametrize(("ending", "content"), [("xml", voc_xml()), ("txt", YOLO_ROW), ("png", None)])
def test_only_the_folders_of_the_labels_may_tell_the_split(ending, content):
    for n in IDS:
        shots(f"images/{n}.jpg")
        path = f"labels/{'val' if n > 3 else 'train'}/{n}.{ending}"
        put(path, content) if content else outline(path)
    assert mirror().splits == {"train": 4, "val": 1}
    assert {f"labels/train/aug_0_0.{ending}", f"labels/val/4.{ending}"} <= set(names())


@pytest.mark.parametrize("layout", ["huggingface", "coco", "sidecars"])
def test_a_field_of_json_gives_the_split(layout):
    shots("a.jpg", "b.jpg")
    fields = [{"file_name": "a.jpg", "split": "train"}, {"file_name": "b.jpg", "split": "validation"}]
    content = coco_json(["a.jpg", "b.jpg"])
    content["images"] = [image | own for image, own in zip(content["images"], fields, strict=True)]
    files = {
        "huggingface": {"metadata.jsonl": "\n".join(map(json.dumps, fields))},
        "coco": {"all.json": content},
        "sidecars": {"a.json": fields[0], "b.json": fields[1]},
    }
    for path, each in files[layout].items():
        put(path, each)
    summary = mirror()
    assert (summary.layout, summary.held_out) == (layout, 1)


def test_folders_that_hold_the_same_folders_may_be_splits_in_any_language():
    filed("entrenamiento", "prueba")
    shots("entrenamiento/ant/more.jpg")
    held, as_classes, trained = follow_each()
    assert (held.splits, held.classes) == ({"train": 11, "test": 10}, ["ant", "bee"])
    assert (as_classes.classes, trained.classes, trained.held_out) == (["entrenamiento", "prueba"], ["ant", "bee"], 0)


def test_train_among_one_hot_columns_is_a_class():
    shots("a.jpg", "b.jpg")
    put("a.csv", "image,bus,car,train\na.jpg,1,0,0\nb.jpg,0,1,1\n")
    assert mirror().classes == ["bus", "car", "train"]


def test_a_row_s_split_tells_namesakes_apart():
    shots("x/train/a.jpg", "x/val/a.jpg")
    put("a.csv", "image,age,split\na.jpg,3,train\na.jpg,4,val\n")
    mirror()
    assert [(row["image"], row["age"]) for row in rows("out/a.csv")] == [
        ("x/train/aug_a_0.jpg", "3"),
        ("x/val/a.jpg", "4"),
    ]


def test_lists_that_are_gone_from_in_go_from_out(masked):
    lists = [put("train.txt", "0\n1\n2\n3\n"), put("val.txt", "4\n")]
    mirror()
    for path in lists:
        path.unlink()
    augcli.run({}, "in", "out", workers=0, overwrite=True)
    assert len(names()) == 10 and not any(name.endswith(".txt") for name in names())
