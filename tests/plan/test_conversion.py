"""Writing another layout. The oracle checks every pair against the pixels; these are the particulars."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from coco_sets import mask_of, runs_of
from helpers import cli, gap, load, names, oriented, photo, rows, save, save_all, save_classes, tree, write
from labelled import LAYOUTS, box_of, coco_file, make_masks, make_voc, square, voc_boxes, yolo_rows
from PIL import Image, ImageOps

import augcli

TREES = {
    "yolo": ["data.yaml", "images/train/a.png", "images/val/c.png", "labels/train/a.txt", "labels/val/c.txt"],
    "coco": ["annotations/instances_train.json", "annotations/instances_val.json", "train/a.png", "val/c.png"],
    "voc": [
        *("Annotations/a.xml", "Annotations/c.xml"),
        *(f"ImageSets/Main/{name}.txt" for name in ("train", "trainval", "val")),
        *("JPEGImages/a.png", "JPEGImages/c.png"),
    ],
    "masks": ["classes.txt", "images/train/a.png", "images/val/c.png", "masks/train/a.png", "masks/val/c.png"],
    "csv": ["images/train/a.png", "images/val/c.png", "labels.csv"],
}
TRIANGLE = [10, 10, 60, 10, 10, 50]


def convert(to, source="in", out="out", overwrite=False, **keys):
    spec = {"copies": 0, "keep_originals": True, "to": to} | keys
    summary = augcli.run(spec, source, out, workers=0, overwrite=overwrite)
    assert not summary.failures
    return " ".join(summary.notes)


def annotations_in(root="out"):
    return json.loads(Path(root, "annotations/instances_train.json").read_text())["annotations"]


def make_objects(*annotations, **rest):
    save("in/a.png", square("a"))
    coco_file("in/coco.json", "a", annotations, **rest)


@pytest.mark.parametrize("to", ["yolo", "coco", "voc", "masks"])
def test_the_command_writes_each_source_once_in_the_usual_tree(to):
    make_masks({"a": "train", "c": "val"})
    assert cli("convert", "in", "out", "--to", to).stderr.startswith(f"Layout: masks to {to}, 2 sources.\nClasses")
    assert names() == TREES[to]


@pytest.mark.parametrize("layout", ["yolo", "coco", "voc", "csv"])
def test_boxes_come_back_the_same_through_every_layout(layout):
    LAYOUTS[layout][0]({"a": "train", "c": "val"})
    source = "in"
    for to in ("coco", "csv", "yolo", "voc"):
        convert(to, source, source := to)
        assert names(to) == TREES[to]
    assert [voc_boxes(f"voc/Annotations/{stem}.xml") for stem in "ac"] == [
        [np.add(box_of(stem), (1, 1, 0, 0)).tolist()] for stem in "ac"
    ]


def test_a_jpeg_keeps_its_pixels_even_if_exif_turns_it_and_a_damaged_one_fails():
    save("in/cat/a.jpg", photo(160, 120))
    save("in/cat/b.jpg", photo(160, 120), exif=oriented(6))
    write("in/cat/c.jpg", Path("in/cat/a.jpg").read_bytes()[:1500])
    assert "cat/c.jpg: damaged JPEG" in cli("convert", "in", "out", "--to", "csv", code=1).stderr
    assert gap(load("out/images/a.jpg"), load("in/cat/a.jpg")) == 0
    assert gap(load("out/images/b.png"), ImageOps.exif_transpose(Image.open("in/cat/b.jpg"))) == 0


def test_stems_that_would_clash_get_their_folder():
    save_all("in/train/cat/0.png", "in/train/dog/0.png", "in/train/dog/1.png", "in/valid/cat/0.png")
    convert("csv")
    assert [(row["image"], row["label"], row["split"]) for row in rows("out/labels.csv")] == [
        ("images/train/cat_0.png", "cat", "train"),
        ("images/train/dog_0.png", "dog", "train"),
        ("images/train/1.png", "dog", "train"),
        ("images/val/0.png", "cat", "val"),
    ]
    convert("folders", "out", "back")
    assert names("back") == ["train/cat/cat_0.png", "train/dog/1.png", "train/dog/dog_0.png", "val/cat/0.png"]


@pytest.mark.parametrize(
    ("make", "keys", "cause"),
    [
        (make_voc, {"to": "masks"}, "IN has only boxes"),
        (make_voc, {"to": "folders", "tile": {}}, "nothing to tile"),
        (make_voc, {"to": "yolo", "labels": {"kind": "polygons"}}, "IN has only boxes"),
        (make_voc, {"to": "yolo", "labels": {"kind": "keypoints"}}, "IN has only boxes"),
        (lambda: save_classes(cat=1), {"to": "coco"}, "IN has neither"),
        (make_voc, {"to": "yolov8"}, "Did you mean 'yolo'"),
    ],
)
def test_asking_for_what_in_lacks_is_refused(make, keys, cause):
    make()
    with pytest.raises(augcli.AugcliError, match=cause):
        augcli.run(keys, "in", "out", workers=0)
    assert not Path("out").exists()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_changing_to_needs_overwrite_and_then_gives_a_fresh_tree(layout):
    LAYOUTS[layout][0]()
    convert(None)
    for to in ("yolo", "voc", "coco", "csv", None):
        with pytest.raises(augcli.Refusal, match="--overwrite"):
            convert(to)
        convert(to, overwrite=True)
        convert(to, out=f"fresh_{to}")
        assert tree() == tree(f"fresh_{to}")


def test_the_summary_names_what_is_lost():
    crowd = {"bbox": [*box_of("a")[:2], 20, 32], "segmentation": runs_of(square("a", 1)), "iscrowd": 1}
    posed = {"segmentation": [TRIANGLE], "keypoints": [20, 20, 2], "attributes": {"occluded": True, "age": 3}}
    make_objects(crowd, posed, {"caption": "A square."})
    said = convert("voc")
    assert all(words in said for words in ("1 crowd", "in a.png", "polygons", "keypoints", "1 caption", "hold: age."))
    (only,) = ElementTree.parse("out/Annotations/a.xml").iter("object")
    assert [only.findtext(tag) for tag in ("name", "occluded", "difficult")] == ["square", "1", "0"]


def test_voc_s_flags_come_back_through_coco():
    make_voc({"a": "train"})
    convert("coco")
    assert annotations_in()[0]["attributes"] == {"difficult": True}
    convert("voc", "out", "back")
    assert ElementTree.parse("back/Annotations/a.xml").findtext("object/difficult") == "1"


@pytest.mark.parametrize(("kind", "length"), [(None, 7), ("boxes", 5), ("oriented", 9), ("keypoints", 11)])
def test_an_object_in_two_files_is_one_row_of_the_kind_that_is_asked_for(kind, length):
    save("in/train/a.png", square("a"))
    shape = {"bbox": [10, 10, 50, 40], "segmentation": [TRIANGLE]}
    categories = [{"id": 3, "name": "face", "keypoints": ["left_eye", "right_eye"]}]
    coco_file("in/annotations/instances_train.json", "a", [shape], categories=[{"id": 3, "name": "face"}])
    coco_file(
        "in/annotations/person_keypoints_train.json",
        "a",
        [shape | {"keypoints": [20, 20, 2, 0, 0, 0]}],
        categories=categories,
    )
    convert("yolo", labels={"kind": kind})
    assert [len(row) for row in yolo_rows("out/labels/train/a.txt")] == [length]
    assert yaml.safe_load(Path("out/data.yaml").read_text()).get("flip_idx") == (
        [1, 0] if kind == "keypoints" else None
    )


def test_objects_are_painted_largest_first_as_pycocotools_fills_them():
    small, large = {"segmentation": [[15, 15, 25, 15, 15, 25]], "category_id": 9}, {"segmentation": [TRIANGLE]}
    make_objects(small, large, categories=[{"id": 3, "name": "road"}, {"id": 9, "name": "hole"}])
    convert("masks")
    expected = np.where(mask_of(small, (80, 100)), 2, mask_of(large, (80, 100)))
    assert gap(load("out/masks/train/a.png"), expected) == 0
    assert Path("out/classes.txt").read_text() == "background\nroad\nhole\n"


def test_an_object_with_only_a_box_is_not_painted():
    make_objects({"segmentation": [TRIANGLE]}, {"bbox": [1, 1, 5, 5]})
    (failure,) = augcli.run({"to": "masks"}, "in", "out", workers=0).failures
    assert "only a box" in failure.reason


def test_masks_become_objects_by_connected_region_and_come_back_exactly():
    mask = np.zeros((80, 100), np.uint8)
    mask[10:40, 10:40], mask[20:30, 20:30], mask[50:60, 50:60], mask[60:70, 60:70], mask[5:8, 90:95] = 1, 2, 1, 1, 1
    save("in/images/a.png", square("a"))
    save("in/masks/a.png", mask)
    convert("coco")
    found = sorted((each["category_id"], each["area"]) for each in annotations_in())
    assert found == [(1, 15), (1, 200), (1, 800), (2, 100)]
    convert("yolo", out="rows")
    for source in ("out", "rows"):
        convert("masks", source, f"{source}_back")
        assert gap(load(f"{source}_back/masks/train/a.png"), mask) == 0


@pytest.mark.parametrize(
    ("mask", "name", "cause"),
    [(square("a"), "a.jpg", "JPEG or smoothed edges"), (255 - square("a", 254) // 254 * 255, "a.png", "mask_fill")],
)
def test_masks_whose_classes_are_unclear_give_no_objects(mask, name, cause):
    save("in/images/a.png", square("a"))
    save(f"in/masks/{name}", mask)
    with pytest.raises(augcli.DataError, match=cause):
        convert("yolo")


def test_advice_for_a_spec_tells_convert_s_user_how_to_give_one():
    save("in/images/a.png", square("a"))
    save("in/masks/a.png", np.where(square("a", 1), 0, 255).astype(np.uint8))
    said = cli("convert", "in", "out", "--to", "voc", code=2).stderr
    assert "labels: {mask_fill: 255}" in said and "copies: 0 and keep_originals: true" in said
    convert("voc", labels={"mask_fill": 255})
    assert voc_boxes("out/Annotations/a.xml") == [np.add(box_of("a"), (1, 1, 0, 0)).tolist()]


def make_voc_of_masks():
    save("in/JPEGImages/a.png", square("a"))
    classes, instances = np.zeros((2, 80, 100), np.uint8)
    classes[10:30, 10:50] = classes[60:70, 10:20] = 2
    instances[10:30, 10:30] = instances[60:70, 10:20] = 1
    instances[10:30, 30:50] = 2
    save("in/SegmentationClass/a.png", classes)
    save("in/SegmentationObject/a.png", instances)
    write("in/class_names.txt", "_background_\ncar\nbus\n")


def test_object_masks_tell_touching_objects_apart_and_join_pieces():
    make_voc_of_masks()
    convert("csv", out="table")
    convert("coco")
    assert [(each["bbox"], each["category_id"]) for each in annotations_in()] == [
        ([10, 10, 20, 60], 2),
        ([30, 10, 20, 20], 2),
    ]
    assert Path("table/classes.txt").read_text().split() == ["_background_", "car", "bus"]


def test_masks_alone_get_no_xml_that_says_there_are_no_objects():
    make_voc_of_masks()
    convert("voc")
    assert Path("out/SegmentationObject/a.png").is_file()
    assert not Path("out/Annotations").exists()


@pytest.mark.parametrize("layout", ["voc", "yolo"])
def test_drawings_of_the_labels_are_not_taken_for_backgrounds(layout):
    LAYOUTS[layout][0]({"a": "train"})
    Path("in/data.yaml").unlink(missing_ok=True)
    save("in/Visualization/a.png", square("a"))
    assert "Left out 1 image" in convert("coco")
    assert [path.name for path in Path("out").rglob("*.png")] == ["a.png"]


def test_the_column_of_sources_is_not_taken_for_classes():
    save("in/a.png", square("a"))
    convert("csv")
    with pytest.raises(augcli.DataError, match="needs a class for each image"):
        convert("folders", "out", "again")
    write("out/labels.csv", "image,source\nimages/a.png,a.png\n")
    with pytest.raises(augcli.DataError, match="needs a class for each image"):
        convert("folders", "out", "again")


def test_images_that_no_list_names_are_not_put_in_training():
    make_voc()
    write("in/ImageSets/Main/train.txt", "a\n")
    write("in/ImageSets/Main/trainval.txt", "a\nc\n")
    assert "1 image that no list in ImageSets names: JPEGImages/b.png" in convert("yolo")
    assert sorted(path.name for path in Path("out/images").rglob("*.png")) == ["a.png", "c.png"]


def test_voc_files_are_found_in_annots():
    make_voc()
    Path("in/Annotations").rename("in/annots")
    convert("coco")
    assert len(annotations_in()) == 2
