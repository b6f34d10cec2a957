from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import MIRROR, TURN, gap, load, names, rows, run, save, save_all, tree, write
from labelled import make_csv, make_voc, square, voc_boxes, voc_file
from PIL import Image

import augcli


def test_trainval_is_train_plus_the_held_out_val():
    make_voc()
    run(copies=2)
    train, val, both = (
        Path(f"out/ImageSets/Main/{name}.txt").read_text().split() for name in ("train", "val", "trainval")
    )
    assert (train, val, both) == (["aug_a_0", "aug_a_1", "aug_b_0", "aug_b_1"], ["c"], train + val)


def test_voc_boxes_count_from_1_and_flags_are_kept_true():
    make_voc({"a": "train"})
    voc_file("a", (1, 1, 1, 1), (1, 11, 100, 80))
    run(transforms=[MIRROR, {"shift": {"y": 10, "unit": "pixels"}}])
    assert voc_boxes("out/Annotations/aug_a_0.xml") == [[100, 11, 100, 11], [1, 21, 100, 80]]
    objects = ElementTree.parse("out/Annotations/aug_a_0.xml").findall("object")
    fields = [[item.findtext(tag) for tag in ("name", "difficult", "truncated")] for item in objects]
    assert fields == [["R&D", "1", "0"], ["R&D", "1", "1"]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_voc_as_windows_saves_it_is_the_clean_one(encoding):
    make_voc()
    run(out="clean", transforms=[TURN])
    for path in Path("in/Annotations").iterdir():
        write(path, path.read_text().replace("\n", "\r\n").encode(encoding))
    for path in Path("in/ImageSets/Main").iterdir():
        write(path, "\ufeff" + path.read_text().replace("\n", " \r\n\r\n"))
    run(transforms=[TURN])
    assert tree() == tree("clean")


def test_object_masks_close_ranks_when_an_object_is_dropped():
    make_voc({"a": "train"})
    voc_file("a", (1, 1, 10, 10), (41, 31, 60, 50))
    ids = np.zeros((80, 100), np.uint8)
    ids[:10, :10], ids[30:50, 40:60] = 1, 2
    save("in/SegmentationObject/a.png", ids)
    save("in/SegmentationClass/a.png", ids * 5)
    run(transforms=[{"crop": {"width": 50, "height": 40, "at": "center"}}])
    assert np.unique(load("out/SegmentationObject/aug_a_0.png")).tolist() == [0, 1]
    assert np.unique(load("out/SegmentationClass/aug_a_0.png")).tolist() == [0, 10]


def palette_mask():
    mask = Image.fromarray(square("a", 1) + square("f", 254) // 254 * 255)
    mask.putpalette([level for index in range(256) for level in (index, 255 - index, 9)])
    return mask


@pytest.mark.parametrize(
    "mask",
    [
        palette_mask(),
        Image.fromarray(np.dstack([square("a", 128), square("f", 64), square("a", 3)])),
        Image.fromarray(square("a", 1) * np.uint16(300)),
        Image.fromarray(square("a", 1) > 0),
    ],
    ids=lambda mask: mask.mode,
)
def test_a_mask_keeps_its_ids_palette_and_depth(mask):
    save("in/images/a.jpg", square("a"))
    save("in/masks/a.png", mask)
    run(transforms=[TURN, "zoom", "brightness", "noise"])
    result = Image.open("out/masks/aug_a_0.png")
    assert (result.mode, result.getpalette()) == (mask.mode, mask.getpalette())
    values = [np.unique(np.asarray(each).reshape(8000, -1), axis=0).tolist() for each in (result, mask)]
    assert values[0] == values[1]


@pytest.mark.parametrize(
    ("image", "mask", "words", "written"),
    [
        ("in/images/a.jpg", "in/masks/a_mask.png", (), ["images/aug_a_0.jpg", "masks/aug_a_0.png"]),
        ("in/image/a.jpg", "in/label/A.bmp", (), ["image/aug_a_0.jpg", "label/aug_a_0.png"]),
        ("in/a.jpg", "in/a_mask.png", (), ["aug_a_0.jpg", "aug_a_0_mask.png"]),
        ("in/a.jpg", "truth/a.png", ("--masks", "truth"), ["images/aug_a_0.jpg", "masks/aug_a_0.png"]),
    ],
)
def test_masks_are_paired_and_lossless(image, mask, words, written):
    save(image, square("a"))
    save(mask, square("a", 7))
    run(*words, format="jpg", transforms=[MIRROR])
    assert names() == written
    assert gap(load(f"out/{written[1]}"), square("a", 7)[:, ::-1]) == 0


def test_an_image_without_a_fitting_mask_is_a_failure():
    save_all("in/images/a.png", "in/images/b.png", "in/images/c.png", "in/masks/a.png")
    save("in/masks/b.png", square("a"))
    reasons = [failure["reason"] for failure in run(code=1)["failures"]]
    assert "same size" in reasons[0]
    assert "no mask" in reasons[1]


def test_a_csv_carries_a_mask_column():
    save("in/a.png", square("a"))
    save("in/truth/a.png", square("a", 7))
    run(source=write("in/pairs.csv", "image,mask\na.png,truth/a.png\n"), transforms=[MIRROR])
    (row,) = rows("out/pairs.csv")
    assert gap(load(f"out/{row['mask']}") == 7, load(f"out/{row['image']}") == 255) == 0


def test_an_image_whose_boxes_are_all_cut_keeps_a_blank_row():
    make_csv({"a": "train"})
    summary = augcli.run({"transforms": [{"shift": {"x": 0.9}}]}, "in", "out", workers=0)
    (row,) = rows("out/boxes.csv")
    assert (row["filename"], row["class"], row["xmin"]) == ("aug_a_0.png", "", "")
    assert "Dropped 1 object" in summary.notes[0]


@pytest.mark.parametrize("images", ["JPEGImages", "images"])
def test_split_rebuilds_every_list_and_adds_no_unlisted_image(images):
    make_voc(dict.fromkeys("abcd", "train") | {"e": "test"})
    save("in/JPEGImages/stray.png")
    write("in/ImageSets/Main/R&D_trainval.txt", "a 1\nb 1\nc 1\nd 1\n")
    write("in/ImageSets/Main/R&D_test.txt", "e 1\n")
    Path("in/JPEGImages").rename(f"in/{images}")
    run(copies=2, split={"val": 0.25})
    lengths = {path.stem: len(path.read_text().splitlines()) for path in Path("out/ImageSets/Main").iterdir()}
    expected = {"train": 6, "val": 1, "trainval": 7, "test": 1}
    assert lengths == {family + name: count for name, count in expected.items() for family in ("", "R&D_")}


def test_cityscapes_names_are_paired():
    save("in/leftImg8bit/train/aa/aa_1_leftImg8bit.png", square("a"))
    save("in/gtFine/train/aa/aa_1_gtFine_labelIds.png", square("a", 7))
    assert run(transforms=[TURN])["layout"] == "masks"
    assert np.unique(load("out/gtFine/train/aa/aug_aa_1_leftImg8bit_0.png")).tolist() == [0, 7]


@pytest.mark.parametrize(("first_size", "expected"), [("100,80", ["120", "120"]), ("25,25", ["25", "100"])])
def test_width_and_height_columns_measure_the_image_or_the_boxes(first_size, expected):
    save("in/a.png", square("a"))
    write("in/b.csv", f"file,width,height,xmin,ymin,xmax,ymax\na.png,{first_size},5,5,30,30\na.png,100,80,0,0,100,80")
    run(transforms=[{"pad": {"pixels": 10}}])
    assert [row["width"] for row in rows("out/b.csv")] == expected


def test_a_row_without_a_box_passes_through():
    save("in/a.png", square("a"))
    run(source=write("in/b.csv", "file,class,xmin,ymin,xmax,ymax\na.png,healthy,,,,\na.png,spot,5,5,30,30"))
    assert [(row["class"], row["xmin"]) for row in rows("out/b.csv")] == [("healthy", ""), ("spot", "5")]
