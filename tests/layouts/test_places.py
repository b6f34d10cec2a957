"""Places in columns and fields move, or are refused."""

import numpy as np
import pytest
from helpers import names, rows
from kept import IDS, coco_json, follow_each, got, mirror, put, refusal, said, scene, shots, voc_xml


@pytest.fixture(autouse=True)
def picture():
    shots("a.jpg")


@pytest.mark.parametrize(
    ("headings", "given", "moved"),
    [
        ("Roi.X1,Roi.Y1,Roi.X2,Roi.Y2", "10,20,30,50", "50,20,70,50"),
        ("Left,Top,Width,Height", "10,20,20,30", "50,20,20,30"),
        ("bbox_x,bbox_y,bbox_w,bbox_h", "2,20,20,30", "58,20,20,30"),
        ("cx,cy,w,h", "20,35,20,30", "60,35,20,30"),
        ("x_center,y_center,width,height", "0.25,0.5,0.25,0.5", "0.75,0.5,0.25,0.5"),
    ],
)
def test_a_box_moves_in_the_form_that_it_came_in(headings, given, moved):
    put("a.csv", f"image,{headings},ClassId\na.jpg,{given},7\n")
    assert mirror().classes == ["7"]
    assert said("a.csv")[1] == f"aug_a_0.jpg,{moved},7,a.jpg"


def test_x_and_y_may_be_a_corner_or_the_centre():
    put("a.csv", "image,x,y,w,h\na.jpg,20,25,20,30\n")
    follow_each()
    assert [rows(f"{out}/a.csv")[0]["x"] for out in ("out", "out1")] == ["40", "60"]


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("Nose_X,Nose_Y", "3,4"),
        ("noseX,noseY", "3,4"),
        ("x,y,width,height", "3,4,80,60"),
        ("row,col", "3,4"),
        ("x1,y1,x2,y2,x3,y3,x4,y4", "1,2,30,4,30,40,1,40"),
        ("answer", "<loc0160><loc0020> ant"),
        ("0,1,2,3", "30,40,50,20"),
        ("region", '"{""name"":""rect"",""x"":3,""y"":4}"'),
        ("EncodedPixels", "5 3 65 3"),
        ("thing", '"[10, 20, 30, 50]"'),
    ],
)
def test_other_places_are_dropped_or_kept_as_the_spec_says(headings, cells):
    put("a.csv", f"image,label,{headings}\na.jpg,ant,{cells}\n")
    follow_each()
    first = headings.split(",")[0]
    assert first not in rows("out/a.csv")[0] and first in rows("out1/a.csv")[0]


def test_a_second_box_in_coco_moves_with_the_first():
    put("a.json", coco_json(["a.jpg"], visible_bbox=[10, 20, 5, 8], area=123, height=170))
    mirror()
    (note,) = got("a.json")["annotations"]
    assert (note["bbox"], note["visible_bbox"], note["area"]) == ([50, 20, 20, 30], [65, 20, 5, 8], 123)
    assert "visible_bbox" in mirror(out="yolo", to="yolo").left_out[0]


def test_a_second_box_that_is_cut_off_is_empty():
    put("a.json", coco_json(["a.jpg"], visible_bbox=[10, 20, 5, 8]))
    mirror(transforms=[{"crop": {"width": 40, "height": 60, "at": "center"}}])
    assert got("a.json")["annotations"][0]["visible_bbox"] == [0, 0, 0, 0]


@pytest.mark.parametrize(
    "content",
    [coco_json(["a.jpg"], landmarks=[3, 4, 5, 6, 7, 8]), coco_json(["a.jpg"], {"horizon": {"x": 3, "y": 4}})],
)
def test_other_places_in_coco_are_refused(content):
    put("a.json", content)
    follow_each()
    assert [any(key in said_ for key in ("landmarks", "horizon")) for said_ in said("a.json")] == [False]


@pytest.mark.parametrize(("degrees", "mirrored"), [(30, 330), (300, 60), (135, 225)])
def test_cvat_s_rotation_is_an_oriented_box(degrees, mirrored):
    put("a.json", coco_json(["a.jpg"], bbox=[15, 25, 30, 10], attributes={"rotation": degrees, "occluded": False}))
    mirror()
    (note,) = got("a.json")["annotations"]
    assert note["bbox"] == pytest.approx([35, 25, 30, 10], abs=0.011)
    assert note["attributes"] == {"rotation": pytest.approx(mirrored, abs=0.011), "occluded": False}


def test_places_in_voc_are_refused():
    put("a.xml", voc_xml(inside="<head><x>3</x><y>4</y></head><actions><jumping>1</jumping></actions>"))
    follow_each()
    text = "".join(said("aug_a_0.xml"))
    assert "<jumping>" in text and "<head>" not in text


def test_an_npz_names_its_arrays_as_it_likes_and_its_boxes_are_refused():
    np.savez("in/a.npz", images=np.stack([scene(n) for n in IDS]), labels=[0, 1, 0, 1, 1], boxes=np.ones((5, 4)))
    assert "boxes" in refusal("in/a.npz")
    assert follow_each("in/a.npz")[0].classes == ["0", "1"]
    assert names()[0] == "0/aug_000000_0.png"


def test_a_turned_box_in_voc_is_refused():
    turn = "<attributes><attribute><name>rotation</name><value>{}</value></attribute></attributes>"
    put("a.xml", voc_xml(inside=turn.format("30.0")))
    assert "attributes" in refusal()
    put("a.xml", voc_xml(inside=turn.format("0.0")))
    assert mirror().carried == ["boxes"]
