import json
from pathlib import Path

import numpy as np
import pytest
from helpers import MIRROR, gap, load, names, oriented, run, save, write
from labelled import box_of, coco_file, make_coco, painted_box, square
from pycocotools import mask as rle
from pycocotools.coco import COCO

import augcli

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def through(annotations, *steps, copies=1, **rest):
    save("in/images/a.png", square("a"))
    summary = augcli.run(
        {"transforms": steps, "copies": copies}, coco_file("in/coco.json", "a", annotations, **rest), "out", workers=0
    )
    assert not summary.failures
    return json.loads(Path("out/coco.json").read_text())


def test_a_bare_file_comes_out_valid_with_unique_ids():
    content = through(
        [{"bbox": [10, 10, 20, 20], "segmentation": [[]]}, {"bbox": [5, 5, 9, 9], "note": "x"}], MIRROR, copies=2
    )
    assert content.keys() >= {"info", "licenses"}
    assert [each["id"] for each in content["annotations"]] == [1, 2, 3, 4]
    assert [each["image_id"] for each in content["annotations"]] == [1, 1, 2, 2]
    assert (content["annotations"][1]["note"], content["annotations"][1]["area"]) == ("x", 81)
    assert "[[]]" not in Path("out/coco.json").read_text()
    assert len(COCO("out/coco.json").anns) == 4


def test_the_box_of_a_turned_disc_comes_from_its_polygon():
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    disc = (np.column_stack([np.cos(angles), np.sin(angles)]) * 20 + (50, 40)).ravel().tolist()
    (turned,) = through([{"bbox": [30, 20, 40, 40], "segmentation": [disc], "area": 1}], {"rotate": {"degrees": 45}})[
        "annotations"
    ]
    assert gap(turned["bbox"], [30, 20, 40, 40]) < 0.1
    assert turned["area"] == pytest.approx(np.pi * 400, rel=0.01)


def test_a_polygon_cut_in_two_is_two_pieces_of_one_object():
    cup = [10, 5, 30, 5, 30, 70, 70, 70, 70, 5, 90, 5, 90, 78, 10, 78]
    (cut,) = through([{"segmentation": [cup]}], {"crop": {"width": 100, "height": 40, "at": "center"}})["annotations"]
    assert (len(cut["segmentation"]), cut["area"], cut["bbox"]) == (2, 1600, [10, 0, 80, 40])


@pytest.mark.parametrize("compressed", [True, False])
def test_run_length_crowds_follow_the_pixels(compressed):
    bitmap = np.asfortranarray(square("a", 1))
    runs = np.diff(np.flatnonzero(np.diff(bitmap.ravel("F"))) + 1, prepend=0, append=bitmap.size).tolist()
    encoded = {"size": [80, 100], "counts": rle.encode(bitmap)["counts"].decode() if compressed else runs}
    through(
        [{"bbox": [*box_of("a")[:2], 20, 32], "segmentation": encoded, "iscrowd": 1}],
        MIRROR,
        {"rotate90": {"turns": 1}},
    )
    coco = COCO("out/coco.json")
    assert gap(coco.annToMask(coco.anns[1]), load("out/images/aug_a_0.png") == 255) == 0
    assert (coco.anns[1]["iscrowd"], coco.anns[1]["area"]) == (1, 640)


def test_keypoints_are_paired_by_their_names():
    categories = [{"id": 3, "name": "face", "keypoints": ["nose", "left_eye", "right_eye"]}]
    (face,) = through(
        [{"bbox": [9, 9, 80, 60], "keypoints": [50, 40, 2, 70, 20, 1, 0, 0, 0]}], MIRROR, categories=categories
    )["annotations"]
    assert (face["keypoints"], face["num_keypoints"]) == ([50, 40, 2, 0, 0, 0, 30, 20, 1], 2)


def test_two_files_for_the_same_images_share_outputs_and_ids():
    for stem in "ab":
        save(f"in/train2017/{stem}.png", square(stem))
    coco_file("in/annotations/instances_train2017.json", "ab")
    coco_file("in/annotations/captions_train2017.json", "ba", [{"caption": "A square."}])
    run(copies=2, transforms=["rotate"])
    captions, instances = (json.loads(Path("out", name).read_text()) for name in names()[:2])
    assert len(names()) == 2 + 4
    assert captions["images"] == instances["images"]
    assert [each["caption"] for each in captions["annotations"]] == ["A square."] * 2


@pytest.mark.parametrize("labels_are_for", ["stored", "upright"])
def test_the_declared_size_says_which_picture_the_labels_are_for(labels_are_for):
    save("in/a.png", square("a") if labels_are_for == "stored" else np.rot90(square("a")), exif=oriented(6))
    run(source=coco_file("in/coco.json", "a"))
    left, top, width, height = COCO("out/coco.json").anns[1]["bbox"]
    assert (left, top, left + width, top + height) == painted_box("out/aug_a_0.png")


def test_labels_for_another_size_fail_their_image():
    save("in/a.png", square("a")[:50])
    assert "100x80" in run(source=coco_file("in/coco.json", "a"), code=1)["failures"][0]["reason"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_is_read(encoding):
    save("in/a.png", square("a"))
    write("in/coco.json", coco_file("in/coco.json", "a").read_text().encode(encoding))
    assert run()["layout"] == "coco"
    assert len(COCO("out/coco.json").anns) == 1


def test_ids_match_as_text_or_with_a_point():
    images = [{"id": 7, "file_name": "a.png"}]
    (found,) = through([{"image_id": 7.0, "category_id": "3", "bbox": [1, 1, 5, 5]}], images=images)["annotations"]
    assert found["category_id"] == 3


def test_a_failed_export_does_not_make_a_split_vanish():
    make_coco()
    write("in/annotations/instances_train2017.json", "")
    assert "instances_train2017.json is not valid JSON" in run(code=2)
    Path("in/annotations/instances_train2017.json").unlink()
    assert "Left out 2 images" in run()["said"]


def test_panoptic_labels_are_refused_and_not_dropped():
    with pytest.raises(augcli.DataError, match="segments_info"):
        through([{"segments_info": []}])


def test_partners_come_from_files_where_classes_mean_the_same():
    for name, stems in (("cars", "ab"), ("people", "cd")):
        coco_file(f"in/{name}.json", stems, categories=[{"id": 3, "name": name}])
        for stem in stems:
            save(f"in/{stem}.png", square(stem))
    run(copies=4, transforms=["mixup"])
    assert {each["bbox"][0] for each in COCO("out/cars.json").anns.values()} == {box_of(stem)[0] for stem in "ab"}


def test_val_is_held_out_beside_trainval():
    for stem in "ab":
        save(f"in/images/{stem}.png", square(stem))
    coco_file("in/annotations/instances_trainval.json", "ab")
    coco_file("in/annotations/instances_val.json", "b")
    run()
    assert names()[2:] == ["images/aug_a_0.png", "images/b.png"]


DIGITS = [{"id": digit + 1, "name": str(digit)} for digit in range(10)]


def test_a_name_is_never_taken_for_an_id():
    save("in/a.png", square("a"))
    boxes = [{"bbox": [5 * number, 5, 4, 4], "category_id": number} for number in range(1, 11)]
    coco_file("in/coco.json", "a", boxes, categories=DIGITS)
    ((_, (objects,)),) = batches = augcli.flow({}, "in", workers=0)
    assert [batches.class_names[index] for index in objects["classes"]] == list("0123456789")
    augcli.run({"transforms": [MIRROR], "labels": {"flip_classes": [[6, 9]]}}, "in", "out", workers=0)
    assert [each["category_id"] - 1 for each in COCO("out/coco.json").anns.values()] == [0, 1, 2, 3, 4, 5, 9, 7, 8, 6]
    with pytest.raises(augcli.DataError, match="names '10', which is no class"):
        augcli.run({"labels": {"flip_classes": [[6, 10]]}}, "in", "other", workers=0)


def mirrored_points(names):
    points = [value for at in range(len(names)) for value in (10 + at, 40, 2)]
    categories = [{"id": 3, "name": "dog", "keypoints": names}]
    (dog,) = through([{"bbox": [9, 9, 80, 60], "keypoints": points}], MIRROR, categories=categories)["annotations"]
    return [int(90 - x) for x in dog["keypoints"][::3]]


@pytest.mark.parametrize("pair", [("LFpaw", "RFpaw"), ("lhip", "rhip"), ("pawL", "pawR"), ("FLpaw", "FRpaw")])
def test_every_spelling_of_a_side_is_swapped(pair):
    assert mirrored_points(["left_ear", "right_ear", *pair, "tail"]) == [1, 0, 3, 2, 4]


def test_a_side_without_its_other_is_refused():
    with pytest.raises(augcli.DataError, match="flip_keypoints"):
        mirrored_points(["left_ear", "right_ear", "left_paw", "paw_rt"])
