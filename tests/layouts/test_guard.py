"""Every file is accounted for: carried, left out by name, or refused with lines that settle it."""

import numpy as np
import pytest
from helpers import cli, load, names, photo, rows, save, spec_file
from kept import (
    BOX,
    IDS,
    MIRRORED,
    YOLO_ROW,
    box_in,
    choices,
    coco_json,
    filed,
    follow_each,
    mirror,
    outline,
    put,
    refusal,
    said,
    scene,
    shots,
    voc_xml,
)

BOX_TABLE = "filename,class,xmin,ymin,xmax,ymax\n"


@pytest.mark.parametrize(
    ("image", "masks", "written"),
    [
        ("a/p{n}.jpg", ["a/p{n}.png"], ["a/aug_p0_0.png"]),
        ("p{n}.png", ["p{n}_1stHO.png", "p{n}_2ndHO.png"], ["aug_p0_0_1stHO.png", "aug_p0_0_2ndHO.png"]),
        ("raw/{n}_eye.tif", ["ann/{n}_hand.gif"], ["ann/aug_0_eye_0_hand.png"]),
        ("A/{n}.png", ["B/{n}.png"], ["B/aug_0_0.png"]),
        ("all/img_{n}.png", ["all/mask_{n}.png"], ["all/aug_img_0_0_mask.png"]),
        ("case{n}/image.png", ["case{n}/mask.png"], ["case0/aug_image_0_mask.png"]),
        ("imagesTr/c_{n}_0000.png", ["labelsTr/c_{n}.png"], ["labelsTr/aug_c_0_0000_0.png"]),
        ("P{n}1/P{n}1_photo/P{n}1.bmp", ["P{n}1/P{n}1_spot/P{n}1_spot.bmp"], ["P01/P01_spot/aug_P01_0_spot.png"]),
        ("images/{n}_ant.jpg", ["masks/{n}_ant.png"], ["masks/aug_0_ant_0.png"]),
        ("pics/{n:03}.jpg", ["truth/deep/down/{n}.png"], ["truth/deep/down/aug_000_0.png"]),
    ],
)
def test_masks_are_known_by_their_pixels_and_ids(image, masks, written):
    for n in IDS:
        shots(image.format(n=n))
        for mask in masks:
            outline(mask.format(n=n))
    summary = mirror()
    assert (summary.layout, summary.sources) == ("masks", 5)
    assert [box_in(path) for path in written] == [MIRRORED] * len(masks)


def test_a_mask_never_goes_to_a_namesake_of_its_missing_image():
    for n in IDS:
        shots(f"images/ant/{n}.jpg", f"images/fly_{n}.jpg")
        for path in (f"masks/ant/{n}.png", f"masks/fly_{n}.png"):
            outline(path)
        for path in (f"masks/bee/{n}.png", f"masks/gnat_{n}.png"):
            outline(path, (0, 0, 5, 5))
    summary = mirror()
    assert summary.carried == ["masks"] and "10 masks with no image" in " ".join(summary.notes)
    assert {box_in(path) for path in names() if path.startswith("masks")} == {MIRRORED}


def test_only_the_test_set_may_have_masks():
    for n in IDS:
        shots(f"train/ok/{n}.png", f"test/ok/{n}.png", f"test/dent/{n}.png")
        outline(f"truth/dent/{n}_mask.png")
    assert mirror().splits == {"train": 5, "test": 10}
    assert {"train/ok/aug_0_0.png", "test/ok/0.png", "truth/dent/0.png"} <= set(names())


def test_a_csv_of_classes_goes_with_masks():
    for n in IDS:
        shots(f"images/{n}.jpg")
        outline(f"masks/{n}.png")
    put("notes.csv", "image,label\n" + "".join(f"{n}.jpg,ant\n" for n in IDS))
    mirror()
    assert box_in("masks/aug_0_0.png") == MIRRORED and rows("out/notes.csv")[0]["image"] == "images/aug_0_0.jpg"


def test_flat_pictures_that_fit_nothing_in_their_namesakes_are_settled_by_the_spec():
    for n in range(8):
        save(f"in/photo/{n}.png", photo(80, 60, seed=n + 20))
        outline(f"sign/{n}.png", (9 * n, 5 * n, 9 * n + 10, 5 * n + 20))
    assert [each.layout for each in follow_each()] == ["masks", "folders"]


def test_patterns_tie_what_names_do_not():
    for n in IDS:
        shots(f"front-{n}-a.jpg", f"other/{n}.jpg")
        outline(f"x/{n}/by_hand.png")
    assert mirror(input={"images": "front-{id}-a.jpg", "masks": ["x/{id}/by_hand.png"]}).sources == 5
    assert box_in("x/0/aug_front-0-a_0.png") == MIRRORED


@pytest.mark.parametrize(("one", "other", "step"), [("east/{n}.png", "west/{n}.png", 1), ("{n}.png", "{n}x2.png", 2)])
def test_two_pictures_of_one_scene_need_a_choice(one, other, step):
    for n in IDS:
        pixels = photo(80, 60, seed=n)
        save(f"in/{one.format(n=n)}", pixels)
        noise = np.random.default_rng(n).normal(0, 5, pixels.shape)
        save(f"in/{other.format(n=n)}", (pixels + noise).clip(0, 255).astype(np.uint8)[::step, ::step])
    assert [each.sources for each in follow_each()] == [5, 5, 5, 5, 10]


def test_two_pictures_with_one_mask_are_refused():
    for n in IDS:
        shots(f"2019/{n}.png", f"2020/{n}.png")
        outline(f"diff/{n}.png")
    assert [(each.sources, each.carried) for each in follow_each()] == [(5, ["masks", "pairs"])] + [(5, ["masks"])] * 2


def test_class_folders_that_share_names_and_papers_raise_no_alarm():
    filed(".", classes=("mask", "no_mask", "label"))
    put("README.txt", "".join(f"mask/{n}.jpg\n" for n in IDS))
    put("LICENSE.txt", "".join(f"label/{n}.jpg by somebody\n" for n in IDS))
    put("counts.json", {"0": 1, "images": 15, "classes": 3})
    summary = mirror()
    assert (summary.layout, summary.sources, summary.left_out) == ("folders", 15, [])


@pytest.mark.parametrize(
    "files",
    [
        {f"gt/gt_p{n}.txt": "3,4,50,4,50,20,3,20,word" for n in IDS},
        {f"p{n}.json": {"regions": [{"x": 3, "y": 4}]} for n in IDS},
        {f"p{n}.mat": "MATLAB" for n in IDS},
        {"via.json": {f"p{n}.jpg{n}": {"filename": f"p{n}.jpg"} for n in IDS}},
        {"deep/down/faces.txt": "".join(f"p{n}.jpg\n1\n10 20 5 5\n" for n in IDS)},
        {"dlib.xml": "<dataset>" + "".join(f"<image file='p{n}.jpg'/>" for n in IDS) + "</dataset>"},
        {f"notes/{name}.txt": "1 2 3 4" for name in "abcde"},
        {f"p{n}.json": {"nose": [25, 20]} for n in IDS},
        {"labels.csv": "image,label\n"},
        {"annotations.xml": ""},
        {"grades.xlsx": "PK"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_labels_in_an_unknown_form_are_refused_until_excluded(files):
    shots(*(f"p{n}.jpg" for n in IDS))
    for path, content in files.items():
        put(path, content)
    assert min(files) in refusal()
    assert [each.layout for each in follow_each()] == ["folders"]
    assert min(files) in cli("run", spec_file(), "in", "bare", "--layout", "folders", "-q").stderr


def test_a_table_with_a_row_for_each_image_is_refused():
    shots(*(f"bird_{name}.jpg" for name in "abcdefghijkl"))
    put("is_training.txt", "".join(f"{n + 100} {n % 2}\n" for n in range(12)))
    assert "has a row for each image" in refusal()


def test_a_choice_keeps_what_the_spec_has_under_its_key():
    shots("a.jpg", "b.jpg")
    put("a.txt", "1 2 3 4")
    assert choices(refusal(exclude=["b.jpg"])) == [{"exclude": ["b.jpg", "a.txt"]}]


@pytest.fixture
def voc():
    for n in IDS:
        shots(f"photos/p{n}.jpg")
        put(f"xml/p{n}.xml", voc_xml())


def test_a_table_that_repeats_the_labels_still_gives_its_split(voc):
    put("tf/train.csv", BOX_TABLE + "".join(f"p{n}.jpg,ant,11,21,30,50\n" for n in range(4)))
    put("tf/test.csv", BOX_TABLE + "p4.jpg,ant,11,21,30,50\n")
    summary = mirror()
    assert (summary.layout, said("test.txt")) == ("voc", ["photos/p4.jpg"])
    assert "tf/test.csv" in " ".join(summary.notes)


def test_a_repeat_in_an_unknown_form_is_named_and_not_refused(voc):
    put("keras.txt", "".join(f"/home/me/p{n}.jpg 10,20,30,50,0\n" for n in IDS))
    assert mirror().left_out == ["Left out 1 file that may hold labels: keras.txt."]


def test_labels_that_differ_need_a_choice_which_keeps_the_split(voc):
    put("train.csv", BOX_TABLE + "".join(f"p{n}.jpg,ant,40,5,70,25\n" for n in range(4)))
    put("test.csv", BOX_TABLE + "p4.jpg,ant,40,5,70,25\n")
    assert [(each.layout, each.held_out) for each in follow_each()] == [("voc", 1), ("csv", 1)]


def test_drawings_of_the_labels_are_left_out_and_a_test_folder_is_held_out(voc):
    for n in IDS:
        save(f"in/xml_drawn/p{n}.jpg", scene(f"photos/p{n}.jpg") // 2)
    shots("test_set/new.jpg")
    assert "is named after both" in refusal()
    summary = mirror(exclude=["xml_drawn"])
    assert summary.splits == {"train": 5, "test_set": 1} and "test_set/new.jpg" in names()
    assert not any("new" in name for name in names() if name.endswith(".xml"))


def test_an_image_goes_with_its_excluded_label_file(voc):
    assert mirror(exclude=["p1.xml"]).sources == 4


def test_a_label_file_as_in_names_the_others():
    shots("a.jpg", "b.jpg")
    put("one.json", coco_json(["a.jpg"]))
    put("two.json", coco_json(["b.jpg"]))
    assert mirror("in/one.json").left_out == ["Left out the other label files beside IN: two.json."]


def test_an_unlabelled_tree_beside_yolo_is_no_background():
    shots("train/images/a.jpg", "unlabeled/images/b.jpg")
    put("train/labels/a.txt", YOLO_ROW)
    assert mirror().left_out == ["Left out 1 image with no labels: unlabeled/images/b.jpg."]


def test_the_summary_opens_with_what_was_understood():
    filed("train", "val")
    assert cli("run", spec_file(), "in", "out").stderr.splitlines()[:4] == [
        "Layout: folders, 20 sources.",
        "Classes (2): ant, bee.",
        "Splits: train (10), val (10).",
        "Carried: classes.",
    ]


def test_an_output_with_two_prefixes_is_no_set_of_pairs():
    filed(".")
    for prefix in ("a", "b"):
        mirror(prefix=prefix, transforms=["brightness"])
    assert mirror("out", "again").sources == 20
    assert load("again/ant/aug_a_0_0_0.jpg")[BOX[1] + 5, MIRRORED[0] + 5, 0] > 150


def test_a_table_of_bare_ids_is_refused_where_it_can_t_be_tied_to_the_images():
    shots(*(f"{folder}/{n:03}.jpg" for folder in "ab" for n in range(1, 9)))
    put("grades.csv", "image ID,grade\n" + "".join(f"{n},2\n" for n in range(1, 6)))
    assert "grades.csv lists the images" in refusal()
