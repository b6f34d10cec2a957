"""What labelling tools and public data sets write: LabelMe, DOTA, KITTI, Darknet, CVAT, Label Studio and others."""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from helpers import files, names, rows
from hypothesis import given
from hypothesis import strategies as st
from kept import YOLO_ROW, coco_json, follow_each, got, mirror, put, refusal, said, shots
from pycocotools import mask as run_lengths

import augcli

SQUARE = [[10, 20], [30, 20], [30, 50], [10, 50]]


def labelme(*shapes):
    listed = [{"label": "ant", "shape_type": kind, "points": points, **dict(*rest)} for kind, points, *rest in shapes]
    return {"version": "5.2.0", "flags": {}, "shapes": listed, "imagePath": "..\\a.jpg", "imageData": "QUJD"}


def cvat(shapes):
    image = f'<image name="a.jpg" width="80" height="60">{shapes}</image>'
    return f"<annotations>\n<version>1.1</version>\n{image}</annotations>"


def studio(kind, **value):
    result = {"type": kind, "from_name": "label", "original_width": 80, "original_height": 60, "value": value}
    if kind == "choices":
        result = {"type": kind, "from_name": "label", "value": value}
    return [{"data": {"img": "/data/upload/3/0f1e2d3c-a.jpg"}, "annotations": [{"result": [result]}]}]


STUDIO_BOX = {"x": 12.5, "y": 50, "width": 25, "height": 10, "rectanglelabels": ["ant"]}
METADATA = {
    "file_name": "a.jpg",
    "text": "an ant",
    "objects": {"bbox": [[10, 20, 20, 30]], "category": [3], "area": [9]},
}
FILES = {
    "labelme": ("a.json", json.dumps(labelme(("rectangle", SQUARE[::2]), ("polygon", SQUARE)), indent=1)),
    "dota": ("labelTxt/a.txt", "imagesource:x\ngsd:0.5\n10 20 30 20 30 50 10 50 ant 1\n"),
    "kitti": ("label_2/a.txt", "Car 0.5 1 -1.5 10 20 30 50 1.5 1.6 3.9 1 1.7 20 1.5\nDontCare" + " -1" * 14 + "\n"),
    "cvat": ("job.xml", cvat('<box label="ant" xtl="10" ytl="20" xbr="30" ybr="50"/>')),
    "label_studio": ("project.json", json.dumps(studio("rectanglelabels", **STUDIO_BOX), indent=1)),
    "huggingface": ("metadata.jsonl", json.dumps(METADATA) + "\n"),
}


@pytest.fixture(autouse=True)
def picture():
    shots("a.jpg")


def annotations():
    return got("annotations/instances_train.json")["annotations"]


def test_labelme_s_shapes_move_and_keep_their_fields():
    put("a.json", labelme(("rectangle", SQUARE[::-2], {"description": "x"}), ("circle", [[20, 30], [20, 36]])))
    mirror()
    content = got("aug_a_0.json")
    box, circle = content["shapes"]
    assert (box["points"], box["description"]) == ([[50, 20], [70, 50]], "x")
    assert (circle["shape_type"], circle["points"]) == ("circle", [[60, 30], [66, 30]])
    assert (content["imagePath"], content["imageData"], content["imageWidth"]) == ("aug_a_0.jpg", None, 80)


def test_labelme_s_groups_are_one_object_and_a_partner_s_are_others():
    pieces = [("polygon", np.add(SQUARE, (shift, 0)).tolist(), {"group_id": 1}) for shift in (0, 30)]
    shots("b.jpg")
    for name in "ab":
        put(f"{name}.json", labelme(*pieces) | {"imagePath": name})
    mirror(transforms=["mixup"])
    assert sorted(shape["group_id"] for shape in got("aug_a_0.json")["shapes"]) == [1, 1, 2, 2]
    shutil.rmtree("out")
    mirror(to="coco")
    assert [len(each["segmentation"]) for each in annotations()] == [2, 2]


def test_labelme_s_points_and_lines_are_refused():
    put("a.json", labelme(("polygon", SQUARE), ("point", [[3, 4]]), ("linestrip", SQUARE)))
    follow_each()
    assert [shape["shape_type"] for shape in got("aug_a_0.json")["shapes"]] == ["polygon"]


def test_dota_keeps_its_header_while_the_scale_holds():
    put(*FILES["dota"])
    mirror()
    assert said("labelTxt/aug_a_0.txt") == ["imagesource:x", "gsd:0.5", "70 20 50 20 50 50 70 50 ant 1"]
    mirror(prefix="half", transforms=[{"resize": {"width": 40, "height": 30}}])
    assert said("labelTxt/half_a_0.txt")[1:] == ["gsd:null", "5 10 15 10 15 25 5 25 ant 1"]


def test_kitti_is_written_in_another_layout():
    put(*FILES["kitti"])
    put("calib/a.txt", "P0: 1 0 0 0 0 1 0 0 0 0 1 0")
    assert follow_each()[0].classes == ["Car"]
    assert [(each["bbox"], each["attributes"]["occluded"]) for each in annotations()] == [([50, 20, 20, 30], True)]


def test_darknet_gets_its_files_for_out():
    shots("obj/b.jpg", "obj/c.jpg")
    for name in "bc":
        put(f"obj/{name}.txt", YOLO_ROW)
    put("one.txt", "build/data/obj/b.jpg\n"), put("two.txt", "build/data/obj/c.jpg\n"), put("my.names", "ant\n")
    put("my.data", "classes= 1\ntrain = data/one.txt\nvalid = data/two.txt\nnames = data/my.names\nbackup = b/\n")
    mirror(classes={"rename": {"ant": "emmet"}})
    assert said("my.data") == ["classes = 1", "train = one.txt", "valid = two.txt", "names = my.names", "backup = b/"]
    assert (said("one.txt"), said("two.txt"), said("my.names")) == (["./obj/aug_b_0.jpg"], ["./obj/c.jpg"], ["emmet"])
    assert said("obj/aug_b_0.txt")[0].startswith("0 0.750000")


@pytest.mark.parametrize(
    ("images", "given", "written"),
    [("Images", "Images", "Images"), ("images", "images", "labels"), ("jpg", "txt", "txt")],
)
def test_yolo_s_labels_go_where_trainers_look(images, given, written):
    shots(f"{images}/b.jpg")
    put(f"{given}/b.txt", YOLO_ROW), put(f"{given}/classes.txt", "ant\n")
    assert mirror().classes == ["ant"]
    assert {f"{written}/aug_b_0.txt", f"{given}/classes.txt"} <= set(names())


def test_lists_of_names_that_disagree_are_refused():
    put("a.txt", YOLO_ROW), put("classes.txt", "ant\nbee\n"), put("more/classes.txt", "bee\n")
    assert "different names" in refusal()


def test_a_yaml_with_paths_from_another_machine():
    shots("train/images/b.jpg")
    put("train/labels/b.txt", YOLO_ROW), put("data.yaml", "train: /content/set/train/images\nnames: [ant]\n")
    assert mirror().sources == 1


def test_cvat_s_turned_boxes_ellipses_and_masks():
    box = '<box label="ant" xtl="10" ytl="20" xbr="30" ybr="30" rotation="90">'
    box += '<attribute name="old">true</attribute></box>'
    patch = '<mask label="bee" rle="1, 2, 3" left="4" top="6" width="3" height="2"/>'
    put("job.xml", cvat(box + patch + '<ellipse label="ant" cx="40" cy="30" rx="10" ry="5"/><tag label="day"/>'))
    assert "day" in mirror().left_out[0]
    turned, mask, ellipse = annotations()
    assert (turned["bbox"], turned["attributes"], ellipse["bbox"]) == (
        [55, 15, 10, 20],
        {"old": True},
        [30, 25, 20, 10],
    )
    assert mask["bbox"] == [73, 6, 2, 1]
    outline = mask["segmentation"]
    assert run_lengths.area(run_lengths.frPyObjects(outline, 60, 80) if isinstance(outline, list) else [outline]) == 2


def test_cvat_s_polylines_are_refused():
    put("job.xml", cvat('<polyline label="lane" points="1,2;3,4"/><polygon label="ant" points="1,2;30,2;30,40"/>'))
    follow_each()
    assert len(annotations()) == 1


def test_label_studio_turns_a_box_about_its_corner():
    put("project.json", studio("rectanglelabels", **STUDIO_BOX, rotation=90))
    mirror()
    assert annotations()[0]["bbox"] == [70, 30, 6, 20]


def test_label_studio_s_short_form_and_its_choices():
    put("project.json", [{"image": "a.jpg", "label": [STUDIO_BOX | {"original_width": 80, "original_height": 60}]}])
    mirror()
    assert annotations()[0]["bbox"] == [50, 30, 20, 6]
    put("project.json", studio("choices", choices=["ant"]))
    mirror(out="classes")
    assert rows("classes/labels.csv")[0]["label"] == "ant"


def test_label_studio_s_names_lead_to_the_files_that_were_uploaded():
    shots("images/my b.jpg", "images/c.jpg")
    put(
        "project.json",
        [{"image": "0f1e2d3c-my_b.jpg", "box": [STUDIO_BOX | {"original_width": 80, "original_height": 60}]}],
    )
    assert mirror().sources == 1
    put("labels/0f1e2d3c-c.txt", YOLO_ROW)
    mirror(out="yolo", exclude=["project.json"])
    assert Path("yolo/labels/aug_c_0.txt").read_text().startswith("0 0.750000")


def test_lvis_names_its_images_by_address():
    shots("train2017/1.jpg")
    content = coco_json(["x"], {"coco_url": "http://a.invalid/train2017/1.jpg", "neg_category_ids": [1, 2, 3, 9]})
    del content["images"][0]["file_name"]
    put("lvis_v1_train.json", content)
    mirror()
    assert got("lvis_v1_train.json")["images"][0]["coco_url"] == "train2017/aug_1_0.jpg"


def test_coco_s_images_are_found_in_any_folder():
    shots("raw/day/b.jpg", "raw/night/c.jpg")
    put("labels/all.json", coco_json(["C:/me/b.jpg", "C:/me/c.jpg"]))
    mirror()
    assert got("labels/all.json")["images"][1]["file_name"] == "raw/night/aug_c_0.jpg"


def test_metadata_has_a_line_for_each_output():
    put(*FILES["huggingface"])
    mirror(copies=2)
    objects = {"bbox": [[50, 20, 20, 30]], "category": [3], "area": [9]}
    assert json.loads(said("metadata.jsonl")[1]) == METADATA | {"file_name": "aug_a_1.jpg", "objects": objects}


def test_boxes_in_metadata_that_may_be_corners_need_a_choice():
    put("metadata.jsonl", json.dumps({"file_name": "a.jpg", "objects": {"bbox": [[n, 5, 30, 40] for n in range(12)]}}))
    follow_each()
    boxes = [json.loads(Path(out, "metadata.jsonl").read_text())["objects"]["bbox"][5] for out in ("out", "out1")]
    assert boxes == [[45, 5, 30, 40], [50, 5, 75, 40]]


def test_each_output_has_its_source_s_caption_and_json():
    put("a.txt", "2 ants, é\r\n"), put("a.json", {"rating": 4, "tags": ["x"]})
    mirror()
    assert (files()["aug_a_0.txt"], got("aug_a_0.json")["rating"]) == (files("in")["a.txt"], 4)
    assert "1 file beside" in mirror(out="hub", to="huggingface").left_out[0]
    assert json.loads(Path("hub/train/metadata.jsonl").read_text())["text"] == "2 ants, é"
    with pytest.raises(augcli.DataError, match="no one caption"):
        mirror(transforms=["mixup"])


@pytest.mark.parametrize("layout", FILES)
def test_a_file_as_windows_saves_it_gives_the_clean_result(layout):
    path, text = FILES[layout]
    put(path, text)
    assert mirror(to="coco").layout == layout
    put(path, "\ufeff" + text.replace("\n", " \r\n\r\n").replace("a.jpg", "A.JPG"))
    mirror(out="saved", to="coco")
    assert files("saved")["annotations/instances_train.json"] == files()["annotations/instances_train.json"]


def edited(text):
    """A sound file with a piece of it replaced."""
    pieces = st.text(max_size=6) | st.sampled_from(
        ["null", "[]", "{}", '"', "-1", "1e999", "NaN", "\n", "[[1]]", "true"]
    )
    edits = st.tuples(st.integers(0, len(text)), st.integers(0, 12), pieces)
    return edits.map(lambda edit: text[: edit[0]] + edit[2] + text[edit[0] + edit[1] :])


@pytest.mark.parametrize("layout", FILES)
@given(st.data())
def test_any_text_gives_a_data_set_or_a_clear_error(layout, data):
    path, text = FILES[layout]
    put(path, data.draw(edited(text) | st.text()).encode(errors="replace"))
    with tempfile.TemporaryDirectory() as out:
        try:
            summary = augcli.run({"to": "coco"} if layout == "kitti" else {}, "in", out, workers=0)
        except augcli.DataError as error:
            assert len(str(error)) > 30
        else:
            assert summary.written + summary.failed > 0
            assert "Error" not in json.dumps([failure.reason for failure in summary.failures])
