"""What holds for every layout that carries labels."""

import shutil
from pathlib import Path

import pytest
from helpers import MIRROR, cli, gap, load, records, run, spec_file, tree
from labelled import LAYOUTS, box_of, painted_box

import augcli

pytestmark = pytest.mark.parametrize("layout", LAYOUTS)

MOVES = ["flip", "shift", "zoom", "rotate90", "crop"]


def test_labels_stay_on_their_objects_with_no_option(layout):
    make, read = LAYOUTS[layout]
    make()
    assert run(copies=4, transforms=MOVES, fill=0)["layout"] == layout
    found = list(read("out"))
    assert len(found) == 2 * 4 + 1
    assert all(gap(box, painted_box(image)) <= 1 for image, box in found)


def test_a_run_with_no_steps_gives_back_the_labels(layout):
    make, read = LAYOUTS[layout]
    make()
    augcli.run({}, "in", "out", workers=0)
    found = {image.stem.removeprefix("aug_")[0]: box for image, box in read("out")}
    assert len(found) == 3
    assert all(gap(box, box_of(stem)) < 1e-6 for stem, box in found.items())


def test_out_is_a_data_set_wherever_it_is_moved(layout):
    make, read = LAYOUTS[layout]
    make()
    augcli.run({"copies": 2, "transforms": [MIRROR]}, "in", "out", workers=0)
    shutil.move("out", "moved")
    summary = augcli.run({"prefix": "again", "transforms": [MIRROR]}, "moved", "twice", workers=0)
    assert (summary.layout, summary.written, summary.held_out) == (layout, 5, 1)
    assert all(gap(box, painted_box(image)) < 1e-6 for image, box in read("twice"))


def test_split_holds_sources_out_with_their_labels(layout):
    make, read = LAYOUTS[layout]
    make(dict.fromkeys("abcdefghij", "train"))
    split = {"val": 0.2, "twins": False}  # Some of the squares are twins.
    summary = augcli.run({"copies": 2, "split": split, "transforms": [MIRROR]}, "in", "out", workers=0)
    assert (summary.held_out, summary.written) == (2, 18)
    assert [gap(box, painted_box(image)) < 1e-6 for image, box in read("out")] == [True] * 18
    assert augcli.run({}, "out", "again", workers=0).held_out == 2


def test_a_changed_spec_needs_overwrite_and_then_leaves_a_fresh_tree(layout):
    LAYOUTS[layout][0]()
    augcli.run({"copies": 3, "transforms": MOVES}, "in", "out", workers=0)
    assert augcli.run({"copies": 3, "transforms": MOVES}, "in", "out", workers=0).written == 0
    with pytest.raises(augcli.Refusal, match="--overwrite"):
        augcli.run({"copies": 2}, "in", "out", workers=0)
    for out in ("out", "fresh"):
        augcli.run({"copies": 2}, "in", out, workers=0, overwrite=True)
    assert tree() == tree("fresh")


def test_a_lost_label_file_is_restored_and_an_edited_one_is_kept(layout):
    LAYOUTS[layout][0]()
    augcli.run({}, "in", "out", workers=0)
    before = tree()
    index = {"coco": ["annotations/instances_train2017.json"], "csv": ["boxes.csv"]}.get(layout)
    label = Path("out", *(index or records()[0]["labels"]))
    label.unlink()
    augcli.run({}, "in", "out", workers=0)
    assert tree() == before
    label.write_text("mine")
    with pytest.raises(augcli.Refusal, match=label.name):
        augcli.run({"seed": 1}, "in", "out", workers=0, overwrite=True)
    assert label.read_text() == "mine"


def test_two_prefixes_share_an_out_and_its_index(layout):
    make, read = LAYOUTS[layout]
    make()
    augcli.run({}, "in", "out", workers=0)
    summary = augcli.run({"prefix": "b", "transforms": [MIRROR]}, "in", "out", workers=0)
    assert "other prefixes: aug" in " ".join(summary.notes)
    assert len(list(read("out"))) == 5
    cli("verify", "out")


def test_preview_draws_the_labels_and_check_passes(layout):
    LAYOUTS[layout][0]()
    cli("preview", spec_file(transforms=MOVES), "in")
    sheet = load("sheet.png").astype(int)
    assert (abs(sheet[..., 0] - sheet[..., 1]) + abs(sheet[..., 1] - sheet[..., 2]) > 20).sum() > 1000
    assert "0 problems" in cli("check", "spec.yaml", "in").stdout
