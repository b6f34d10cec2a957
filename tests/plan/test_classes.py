"""The spec's `classes`, for each kind of label."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from helpers import MIRROR, load, names, photo, rows, save, save_all, save_classes, tree, write
from labelled import CORNERS, coco_file, square, yolo_rows

import augcli

PETS = ["cat", "dog", "hen"]
MERGE = {"rename": {"cat": "pet", "dog": "pet"}, "drop": ["hen"]}
CASES = [
    (MERGE, ["pet"], ["pet", "pet"]),
    ({"order": ["hen", "cat"]}, ["hen", "cat", "dog"], PETS),
    ({"rename": {"cat": "dog", "dog": "cat"}}, ["dog", "cat", "hen"], ["dog", "cat", "hen"]),
    ({"rename": {"hen": "Cat"}, "keep": ["Cat", "dog"]}, ["dog", "Cat"], ["dog", "Cat"]),
]
BOXES = [(10 + 30 * at, 20, 30 + 30 * at, 50) for at in range(3)]


def expand(classes, out="out", overwrite=False, **keys):
    summary = augcli.run({"classes": classes} | keys, "in", out, workers=0, overwrite=overwrite)
    assert not summary.failures
    return summary


def make_yolo():
    save("in/images/a.png", square("a"))
    write("in/labels/a.txt", "".join(f"{at} {0.2 + 0.3 * at} 0.5 0.2 0.4\n" for at in range(3)))
    write("in/data.yaml", f"train: images\nnames: {PETS}")


def read_yolo():
    listed = yaml.safe_load(Path("out/data.yaml").read_text())["names"]
    return listed, [listed[int(row[0])] for row in yolo_rows(next(Path("out/labels").rglob("*.txt")))]


def make_coco():
    save("in/a.png", square("a"))
    annotations = [{"bbox": [*box[:2], 20, 30], "category_id": 7 * at + 5} for at, box in enumerate(BOXES)]
    categories = [{"id": 7 * at + 5, "name": name} for at, name in enumerate(PETS)]
    coco_file("in/coco.json", "a", annotations, categories=categories)


def read_coco():
    content = json.loads(next(Path("out").rglob("*.json")).read_text())
    listed = [each["name"] for each in content["categories"]]
    assert [each["id"] for each in content["categories"]] == list(range(1, len(listed) + 1))
    return listed, [listed[each["category_id"] - 1] for each in content["annotations"]]


def make_voc():
    save("in/JPEGImages/a.png", square("a"))
    boxes = ("".join(f"<{tag}>{value}</{tag}>" for tag, value in zip(CORNERS, box, strict=True)) for box in BOXES)
    objects = (
        f"<object><name>{name}</name><bndbox>{box}</bndbox></object>" for name, box in zip(PETS, boxes, strict=True)
    )
    write("in/Annotations/a.xml", f"<annotation>{''.join(objects)}</annotation>")


def read_voc():
    return None, [name.text for name in ElementTree.parse("out/Annotations/aug_a_0.xml").iter("name")]


def make_csv():
    save("in/a.png", square("a"))
    lines = (f"a.png,{name},{','.join(map(str, box))}\n" for name, box in zip(PETS, BOXES, strict=True))
    write("in/labels.csv", "filename,class,xmin,ymin,xmax,ymax\n" + "".join(lines))


def read_csv():
    return None, [row["class"] for row in rows("out/labels.csv")]


def mask_of(values):
    mask = np.zeros((80, 100), np.uint8)
    for value, (left, top, right, bottom) in zip(values, BOXES, strict=True):
        mask[top:bottom, left:right] = value
    return mask


def make_masks():
    save("in/images/a.png", square("a"))
    save("in/masks/a.png", mask_of([1, 2, 3]))
    write("in/classes.txt", "background\n" + "\n".join(PETS))


def read_masks():
    listed = Path("out/classes.txt").read_text().splitlines()
    values = load(next(Path("out/masks").rglob("*.png")))[30, [20, 50, 80]]
    return listed[1:], [listed[value] for value in values if value]


MAKERS = {"yolo": make_yolo, "coco": make_coco, "voc": make_voc, "csv": make_csv, "masks": make_masks}
READERS = {"yolo": read_yolo, "coco": read_coco, "voc": read_voc, "csv": read_csv, "masks": read_masks}


@pytest.mark.parametrize(("classes", "listed", "shown"), CASES)
@pytest.mark.parametrize("to", [None, "yolo", "coco"])
@pytest.mark.parametrize("layout", MAKERS)
def test_objects_and_masks_get_the_new_names_and_ids(layout, to, classes, listed, shown):
    MAKERS[layout]()
    expand(classes, to=to)
    found_list, found = READERS[to or layout]()
    assert found_list in (None, listed)
    assert sorted(found) == sorted(shown) if layout == "masks" and to else found == shown


@pytest.mark.parametrize(("layout", "word"), [("yolo", 2), ("coco", 19), ("masks", 3)])
def test_a_class_can_be_named_by_its_id(layout, word):
    MAKERS[layout]()
    expand({"rename": {word: "bird"}})
    assert READERS[layout]()[1] == ["cat", "dog", "bird"]


@pytest.mark.parametrize("layout", MAKERS)
def test_changing_them_needs_overwrite_and_then_gives_a_fresh_tree(layout):
    MAKERS[layout]()
    expand(None)
    for step, classes in enumerate([MERGE, {"order": ["hen"]}, None]):
        with pytest.raises(augcli.Refusal, match="--overwrite"):
            expand(classes)
        expand(classes, overwrite=True)
        expand(classes, f"fresh{step}")
        assert tree() == tree(f"fresh{step}")


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ({"drop": ["cta"]}, "Did you mean 'cat'"),
        ({"order": ["bird"]}, "no class here"),
        ({"drop": PETS}, "drops every class"),
        ({"drop": ["cat"], "order": ["cat"]}, "which is dropped"),
        ({"rename": {"dog": 0}}, "which is the id of 'cat'"),
        ({"rename": {"dog": "a", 1: "b"}}, "two names"),
        ({"rename": {"cat": "dog", "dog": "hound"}, "keep": ["dog"]}, "old name and another's new one"),
        ({"drop": ["cat"], "keep": ["dog"]}, "not both"),
    ],
)
def test_what_is_unclear_is_refused(classes, message):
    make_yolo()
    with pytest.raises(augcli.AugcliError, match=message):
        expand(classes)
    assert not Path("out").exists()


def test_class_folders_merge_and_stems_that_clash_get_their_old_folder():
    save_classes("in/train", cat=1, dog=2, hen=1)
    save_classes("in/val", dog=1, hen=1)
    assert "Left out 2 images" in " ".join(expand(MERGE).notes)
    assert names() == [*(f"train/pet/aug_{stem}_0.png" for stem in ("1", "cat_0", "dog_0")), "val/pet/0.png"]


def test_names_that_differ_in_letter_case_can_be_merged():
    save_all("in/a.png", "in/b.png")
    write("in/labels.csv", "image,label\na,Cat\nb,CAT\n")
    augcli.run(write("spec.yaml", "classes: {rename: {Cat: cat, CAT: cat}}"), "in", "out", workers=0)
    assert [(row["image"], row["label"]) for row in rows("out/labels.csv")] == [
        ("cat/aug_a_0.png", "cat"),
        ("cat/aug_b_0.png", "cat"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('image,labels,note\na,"cat,dog,hen",x\nb,hen,y\n', [["labels", "note"], ["pet", "x"], ["", "y"]]),
        ("image,cat,note,dog,hen\na,0,x,1,1\nb,0,y,0,1\n", [["pet", "note"], ["1", "x"], ["0", "y"]]),
    ],
)
def test_an_image_with_several_labels_stays_without_the_dropped_one(text, expected):
    save_all("in/a.png", "in/b.png")
    write("in/labels.csv", text)
    expand(MERGE)
    assert [line.split(",")[1:-1] for line in Path("out/labels.csv").read_text().splitlines()] == expected


def test_a_new_name_stays_text_in_a_path_and_in_a_spreadsheet():
    save("in/a.png")
    write("in/labels.csv", "image,label\na,cat\n")
    expand({"rename": {"cat": "=1+1/.."}})
    (row,) = rows("out/labels.csv")
    assert (row["image"], row["label"]) == ("./=1+1%2F../aug_a_0.png", "'=1+1/..")


@pytest.mark.parametrize(
    ("classes", "fill", "expected"),
    [
        ({"drop": [2]}, None, [0, 1, 0, 255]),
        ({"drop": [1]}, 255, [0, 255, 1, 255]),
        ({"rename": {2: 1}}, None, [0, 1, 1, 255]),
        ({"rename": {1: 0}}, 255, [0, 0, 1, 255]),
        ({"order": [2]}, None, [0, 2, 1, 255]),
    ],
)
def test_masks_without_names_go_by_their_values_and_keep_the_one_to_ignore(classes, fill, expected):
    save("in/images/a.png", square("a"))
    save("in/masks/a.png", mask_of([1, 2, 255]))
    expand(classes, labels={"mask_fill": fill})
    assert load("out/masks/aug_a_0.png")[30, [0, 20, 50, 80]].tolist() == expected


def test_masks_in_colour_stay_in_colour():
    save("in/images/a.png", square("a"))
    save("in/masks/a.png", np.dstack([mask_of([255, 0, 0]), mask_of([0, 255, 0]), mask_of([0, 0, 255])]))
    expand({"rename": {"#ff0000": "#00ff00"}, "drop": ["#0000ff"]})
    assert load("out/masks/aug_a_0.png")[30, [20, 50, 80]].tolist() == [[0, 255, 0], [0, 255, 0], [0, 0, 0]]


def test_voc_s_masks_and_lists_follow_its_boxes():
    make_voc()
    save("in/SegmentationClass/a.png", mask_of([8, 12, 3]))
    save("in/SegmentationObject/a.png", mask_of([1, 2, 3]))
    for name in ("train", "cat_train", "hen_train"):
        write(f"in/ImageSets/Main/{name}.txt", "a 1" if "_" in name else "a")
    expand({"drop": ["cat"], "rename": {"hen": "bird"}, "order": ["dog"]})
    assert load("out/SegmentationClass/aug_a_0.png")[30, [20, 50, 80]].tolist() == [0, 1, 2]
    assert load("out/SegmentationObject/aug_a_0.png")[30, [20, 50, 80]].tolist() == [255, 1, 2]
    assert Path("out/classes.txt").read_text().split() == ["background", "dog", "bird"]
    assert names("out/ImageSets/Main") == ["bird_train.txt", "train.txt"]


def test_they_come_before_flip_classes_balance_and_flow():
    make_yolo()
    expand(
        {"rename": {"cat": "left", "hen": "right"}}, transforms=[MIRROR], labels={"flip_classes": [["left", "right"]]}
    )
    assert read_yolo()[1] == ["right", "dog", "left"]
    save_classes("photos", cat=1, dog=2, hen=1)
    merged = {"classes": {"rename": {"dog": "cat"}, "order": ["hen"]}}
    assert augcli.run(merged | {"balance": True}, "photos", "balanced", workers=0).written == 6
    batches = augcli.flow(merged, "photos", shuffle=False, workers=0)
    assert (batches.class_names, next(iter(batches))[1].tolist()) == (["hen", "cat"], [1, 1, 1, 0])
    with pytest.raises(augcli.SpecError, match="whole data set"):
        augcli.augment(merged, photo(), boxes=[(1, 1, 5, 5)])


@pytest.mark.parametrize("keys", [{"classes": {"order": ["hen"]}}, {"classes": None, "to": "coco"}])
def test_outputs_of_a_damaged_source_do_not_stay_under_other_ids(keys):
    make_yolo()
    save("in/images/b.png", square("b"))
    expand(None)
    write("in/images/a.png", "damaged")
    with pytest.raises(augcli.Refusal, match="set aside 1 earlier output"):
        augcli.run(keys, "in", "out", workers=0)
    assert len(augcli.run(keys, "in", "out", workers=0, overwrite=True).failures) == 1
    assert sorted(path.name for path in Path("out").rglob("aug_a_*")) == ["aug_a_0.png.aside", "aug_a_0.txt.aside"]


def test_merging_may_leave_one_class_for_each_image_and_so_allow_folders():
    for stem in "ab":
        save(f"in/{stem}.png", square(stem))
    write("in/labels.csv", "image,cat,dog,hen\na.png,1,1,0\nb.png,0,0,1\n")
    assert "1 image with no class" in " ".join(expand(MERGE, to="folders").notes)
    assert Path("out/pet/aug_a_0.png").is_file()


@pytest.mark.parametrize(
    ("classes", "cells"),
    [
        ({"rename": {"cat": "dog"}}, ["dog 1", "dog 1", "hen 2"]),
        (MERGE, ["pet 1", "pet 1"]),
        ({"order": ["hen"]}, ["cat 2", "dog 3", "hen 1"]),
    ],
)
def test_a_column_of_ids_follows_the_class_and_one_of_areas_the_box(classes, cells):
    save("in/a.png", square("a"))
    lines = (f"a.png,{name},{code},10,20,30,50,600\n" for name, code in zip(PETS, "312", strict=True))
    write("in/labels.csv", "filename,class,class_id,xmin,ymin,xmax,ymax,area\n" + "".join(lines))
    expand(classes, preprocess=[{"resize": {"width": 50, "height": 40}}])
    assert [f"{row['class']} {row['class_id']}" for row in rows("out/labels.csv")] == cells
    assert {row["area"] for row in rows("out/labels.csv")} == {"150"}


def test_an_object_mask_loses_the_objects_of_a_dropped_class():
    save("in/JPEGImages/a.png", square("a"))
    save("in/SegmentationClass/a.png", mask_of([1, 2, 1]))
    save("in/SegmentationObject/a.png", mask_of([1, 2, 3]))
    expand({"drop": [1]})
    assert np.array_equal(load("out/SegmentationObject/aug_a_0.png"), mask_of([0, 2, 0]))


@pytest.mark.parametrize(("classes", "cut"), [({"order": ["hen"]}, None), (None, 7)], ids=["other ids", "damaged"])
def test_an_edited_output_that_is_no_longer_made_stays_only_if_it_is_harmless(classes, cut):
    make_yolo()
    expand(None, copies=2)
    edited = Path("out/images/aug_a_1.png")
    edited.write_bytes(edited.read_bytes() + b"\n")
    assert "keeps 1 image of yours" in " ".join(expand(None, overwrite=True).notes)
    edited.write_bytes(edited.read_bytes()[:cut])
    with pytest.raises(augcli.Refusal, match=r"would misread 1 file.*--repair"):
        expand(classes, overwrite=True)
    augcli.run({"classes": classes}, "in", "out", workers=0, overwrite=True, repair=True)
    assert [path.name for path in Path("out/images").glob("aug_a_1*")] == ["aug_a_1.png.aside"]


def test_names_that_differ_only_in_case_are_pointed_out_until_they_are_merged():
    make_csv()
    write("in/labels.csv", Path("in/labels.csv").read_text().replace("dog", "Cat"))
    assert "different classes: 'Cat' and 'cat'" in " ".join(expand(None).notes)
    assert "different classes" not in " ".join(expand({"rename": {"Cat": "cat"}}, "merged").notes)


def test_after_a_lost_manifest_no_old_copy_stays_under_new_ids():
    make_yolo()
    expand(None, copies=2)
    Path("out/aug.manifest.jsonl").unlink()
    augcli.run({"classes": {"order": ["hen"]}}, "in", "out", workers=0, repair=True)
    assert [path.name for path in Path("out/images").glob("*.png")] == ["aug_a_0.png"]
