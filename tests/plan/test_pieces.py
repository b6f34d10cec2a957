"""Tiles, and objects that are cut out into class folders."""

import json
import re
from collections import Counter
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import pytest
from helpers import MIRROR, cli, gap, load, names, oriented, photo, records, run, save, save_classes, tree, write
from labelled import LAYOUTS, make_masks, make_yolo, square, yolo_rows
from PIL import Image

import augcli
from augcli import codec

KEEP = {"copies": 0, "keep_originals": True}
TILE = {"width": 40, "height": 30, "overlap": 0.25}


def tiled(tile=TILE, source="in", out="out", **keys):
    return augcli.run(KEEP | {"tile": tile} | keys, source, out, workers=0, overwrite=True)


def put_together(size):
    whole = np.zeros((*size[::-1], 3), np.uint8)
    for name in names():
        left, top = map(int, re.findall(r"_[xy](\d+)", name))
        tile = load(f"out/{name}")
        whole[top : top + len(tile), left : left + tile.shape[1]] = tile
    return whole


def test_tiles_cover_the_picture_exactly_and_the_last_is_moved_in():
    save("in/a.png", photo(105, 50))
    assert "Cut 1 source into 8 tiles." in tiled().notes
    assert set(names()) == {f"a_x{left}_y{top}.png" for left in (0, 30, 60, 65) for top in (0, 20)}
    assert gap(put_together((105, 50)), photo(105, 50)) == 0
    assert "window  from 65, 20 to 105, 50" in cli("explain", "out/a_x65_y20.png").stdout


def test_a_picture_that_is_smaller_than_a_tile_keeps_its_size():
    save("in/a.png", photo(50, 12))
    tiled()
    assert {name: load(f"out/{name}").shape[:2] for name in names()} == {
        "a_x0_y0.png": (12, 40),
        "a_x10_y0.png": (12, 40),
    }


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp"])
def test_tiles_are_of_the_upright_picture_after_preprocess(name):
    save(f"in/{name}", np.rot90(photo(70, 50)), exif=oriented(6), lossless=True)
    tiled(preprocess=[MIRROR, {"pad": {"pixels": 3}}], format="png")
    assert gap(put_together((76, 56))[3:-3, 3:-3], photo(70, 50)[:, ::-1]) == 0


def test_a_source_is_decoded_once_and_a_rerun_writes_nothing():
    save("in/a.jpg", photo(105, 50))
    spec = {"tile": TILE, "copies": 3, "keep_originals": True, "transforms": ["noise"]}
    with mock.patch.object(codec, "decode", wraps=codec.decode) as decode:
        assert augcli.run(spec, "in", "out", workers=0).written == 32
        assert augcli.run(spec, "in", "out", workers=0).written == 0
    assert decode.call_count == 1
    assert len({record["seed"] for record in records() if record["copy"] == 0}) == 8
    augcli.run(spec, "in", "parallel", workers=2)
    assert tree() == tree("parallel")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_object_smaller_than_the_overlap_is_whole_in_a_tile(layout):
    LAYOUTS[layout][0]({"a": "train"})
    tiled({"width": 50, "height": 60, "overlap": 0.6, "keep_empty": 0}, labels={"min_visible": 1})
    sides = [tuple(np.subtract(box[2:], box[:2]).round()) for _, box in LAYOUTS[layout][1]("out")]
    assert (20, 32) in sides and (layout == "masks" or set(sides) == {(20, 32)})


@pytest.mark.parametrize("make", [make_yolo, make_masks])
def test_keep_empty_thins_out_training_tiles_only(make):
    make({"a": "train", "i": "val"})  # Their squares lie on two tiles of the twenty.
    tiled({"width": 25, "height": 16, "overlap": 0, "keep_empty": 0.5}, labels={"min_visible": 0.2})
    counts = Counter(record["split"] for record in records())
    assert counts["val"] == 20 and 11 <= counts["train"] <= 13
    assert "aug" not in "".join(names()) and sum("a_x25_y32" in name for name in names()) == 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"tile": {"keep_empty": 0.5}}, "IN has neither"), ({"tile": {"overlap": 1}}, "tile.overlap is 1")],
)
def test_what_cannot_be_meant_is_refused(keys, message):
    save_classes(cat=1)
    with pytest.raises(augcli.AugcliError, match=message):
        augcli.run(keys, "in", "out", workers=0)


def test_the_tiles_of_a_source_stay_in_one_split_and_are_balanced_one_by_one():
    save_classes(cat=4, dog=2)
    tiled({"width": 24, "height": 32, "overlap": 0}, split={"val": 0.3}, balance=True, copies=1)
    assert len({(record["source"], record["split"]) for record in records()}) == 6
    assert Counter(name.rpartition("/")[0] for name in names()) == {
        "train/cat": 12,
        "train/dog": 12,
        "val/cat": 2,
        "val/dog": 2,
    }


def test_a_damaged_source_fails_once_and_keeps_its_tiles():
    save("in/a.jpg", photo(105, 50))
    save("in/b.jpg", photo(105, 50, 1))
    tiled()
    write("in/a.jpg", Path("in/a.jpg").read_bytes()[:900])
    write("in/b.jpg", "broken")
    assert (tiled().failed, len(names())) == (2, 16)


def test_a_tile_of_a_lost_manifest_does_not_stay_on_the_wrong_side():
    save_classes(cat=4)
    tiled(split={"val": 0.5})
    Path("out/aug.manifest.jsonl").unlink()
    with pytest.raises(augcli.Refusal, match="--repair"):
        tiled({"width": 20, "height": 20}, split={"val": 0.5}, seed=3)


def test_flow_gives_tiles_at_the_target_size_and_augment_refuses():
    save("in/a.png", photo(105, 50))
    (batch,) = augcli.flow({"tile": TILE}, "in", target_size=(15, 20), workers=0)
    assert batch.shape == (8, 15, 20, 3)
    with pytest.raises(augcli.SpecError, match="tile"):
        augcli.augment({"tile": TILE}, photo())


def test_check_counts_sources_and_preview_shows_tiles():
    make_yolo({"a": "train"})
    spec = write("spec.yaml", json.dumps({"tile": TILE, "transforms": ["copy_paste"]}))
    result = json.loads(cli("check", spec, "in", "--json", "--report", "report.html").stdout)
    assert (result["instances"], result["notes"]) == ({"square": {"train": 1}}, ["Cut 1 source into 12 tiles."])
    cli("preview", spec, "in")


@pytest.mark.parametrize("layout", ["yolo", "coco", "voc", "csv"])
def test_objects_are_cut_out_into_their_class_s_folder(layout):
    LAYOUTS[layout][0]()
    augcli.run(KEEP | {"to": "folders"}, "in", "out", workers=0)
    name = "R&D" if layout == "voc" else "square"
    assert names() == [
        f"{place}_y24_w20_h32.png".replace("*", name) for place in ("train/*/a_x24", "train/*/b_x28", "val/*/c_x32")
    ]
    assert gap(load(f"out/{names()[0]}"), square("a")[24:56, 24:44]) == 0


def test_a_cut_out_object_is_preprocessed_by_itself_and_follows_its_label():
    make_yolo({"a": "train"})
    spec = {"to": "folders", "preprocess": [{"resize": {"width": 8, "height": 8}}]}
    run(**spec)
    assert gap(load("out/train/square/aug_a_x24_y24_w20_h32_0.png"), np.full((8, 8), 255)) == 0
    write("in/labels/train/a.txt", "0 0.5 0.5 0.2 0.2\n1 0.5 0.5 0.01 0.01\n")
    assert "Left out 1 object under labels.min_size" in run("--overwrite", **spec)["said"]
    assert names() == ["train/no/aug_a_x40_y32_w20_h16_0.png"]


def test_the_summary_tells_objects_that_left_from_those_that_lost_their_label():
    save("in/images/train/a.png", Image.new("L", (100, 100)))
    write("in/labels/train/a.txt", "0 0.1 0.1 0.1 0.1\n0 0.1 0.9 0.1 0.1\n0 0.16 0.5 0.2 0.2\n")
    said = run(transforms=[{"crop": {"width": 50, "height": 50, "at": "center"}}])["said"]
    assert "2 objects that left the picture" in said and "1 object still partly in sight" in said
    assert "1 output is left with no label" in said and yolo_rows("out/labels/train/aug_a_0.txt") == []


def save_crack():
    mask = np.zeros((400, 600), np.uint8)
    cv2.line(mask, (5, 5), (595, 395), 1, 4)
    save("in/images/a.png", photo(600, 400))
    save("in/masks/a.png", mask)


def test_a_crack_that_runs_through_a_tile_keeps_its_label():
    save_crack()
    summary = tiled({"width": 40, "height": 40, "overlap": 0}, to="yolo")
    labelled = [name for name in names() if name.endswith(".txt") and yolo_rows(f"out/{name}")]
    assert len(labelled) >= 18 and "left the picture" not in " ".join(summary.notes)


def test_object_crop_lies_on_a_crack_and_not_only_in_its_box():
    save_crack()
    augcli.run({"copies": 20, "transforms": [{"object_crop": {"width": 90, "height": 90}}]}, "in", "out", workers=0)
    assert [load(path).any() for path in Path("out/masks").iterdir()] == [True] * 20
