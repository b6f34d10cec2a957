"""Files in OUT that augcli did not write, or that are no longer as it wrote them."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import TURN, cli, files, names, run, save, save_classes, tree, write
from labelled import coco_file, make_coco, make_yolo, square

import augcli

SPEC = {"copies": 2, "transforms": [TURN]}


def expand(out="out", **keys):
    options = {name: keys.pop(name) for name in ("overwrite", "repair") if name in keys}
    return augcli.run(keys, "in", out, workers=0, **options)


def test_the_user_s_own_copy_of_a_photo_is_never_deleted():
    save_classes("raw", cat=2)
    augcli.run({"copies": 0, "keep_originals": True}, "raw", "in", workers=0)
    shutil.copytree("in/cat", "out/cat")
    mine = Path("out/cat/0.png").read_bytes()
    assert expand(keep_originals=True).up_to_date == 2
    Path("in/cat/0.png").unlink()
    assert expand(keep_originals=True, overwrite=True).removed == 1
    assert Path("out/cat/0.png").read_bytes() == mine
    with pytest.raises(augcli.Refusal, match=r"cat/1\.png.*--repair"):
        expand(keep_originals=True, preprocess=["invert"], overwrite=True)


def test_the_user_s_own_list_of_classes_is_never_deleted():
    make_yolo()
    Path("in/data.yaml").unlink()
    for root in ("in", "out"):
        write(f"{root}/classes.txt", "no\nsquare\n")
    expand()
    Path("in/classes.txt").unlink()
    expand(seed=1, overwrite=True)
    assert Path("out/classes.txt").read_text() == "no\nsquare\n"


@pytest.mark.parametrize("overwrite", [False, True])
def test_an_emptied_label_file_is_an_edit(overwrite):
    make_yolo()
    expand()
    label = write("out/labels/train/aug_a_0.txt", "")
    with pytest.raises(augcli.Refusal, match=label.name):
        expand(overwrite=overwrite)
    assert label.read_text() == ""


def test_after_a_power_cut_one_message_counts_the_damage_and_repair_mends_it():
    make_yolo()
    run(**SPEC)
    whole = files()
    damage = {
        "images/train/aug_a_0.png": whole["images/train/aug_a_0.png"][:40],
        "images/train/aug_b_1.png": bytes(300),
        "labels/train/aug_a_1.txt": bytes(20),
        "data.yaml": bytes(50),
    }
    for path, content in damage.items():
        write(f"out/{path}", content)
    (said,) = run("--overwrite", **SPEC, code=2).splitlines()
    assert "4 files" in said and "--repair" in said
    assert "Set aside 4 files" in run("--repair", **SPEC)["said"]
    assert files() == whole | {f"{path}.aside": content for path, content in damage.items()}
    write("out/data.yaml", "again")
    run("--repair", **SPEC)
    assert (files()["data.yaml.aside"], files()["data.yaml.aside1"]) == (bytes(50), b"again")


def test_repair_sets_a_damaged_manifest_aside():
    save_classes(cat=2)
    run(**SPEC)
    whole = files()
    write("out/aug.manifest.jsonl", bytes(500))
    assert "--repair" in run(**SPEC, code=2)
    assert run("--repair", **SPEC)["written"] == 0
    assert files() == whole | {"aug.manifest.jsonl.aside": bytes(500)}


@pytest.mark.parametrize(("lines", "cause"), [(0, "it is empty"), (2, "lists 1 of its 4 outputs")])
def test_a_manifest_that_is_cut_short_is_a_problem(lines, cause):
    save_classes(cat=2)
    run(**SPEC)
    before, manifest = tree(), Path("out/aug.manifest.jsonl")
    write(manifest, "".join(manifest.read_text().splitlines(keepends=True)[:lines]))
    assert cause in cli("verify", "out", code=1).stderr
    run(**SPEC)
    assert tree() == before


def test_a_source_that_cannot_be_read_keeps_its_outputs_when_all_names_change():
    save_classes(cat=2)
    expand()
    write("in/cat/0.png", "broken")
    assert expand(format="jpg", overwrite=True).failed == 1
    assert names() == ["cat/aug_0_0.png", "cat/aug_1_0.jpg"]


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_further_coco_file_adds_only_its_own_images(is_damaged):
    make_coco()
    expand(**SPEC)
    before = files()
    coco_file("in/annotations/instances_test2017.json", "d")
    save("in/test2017/d.png", square("d"))
    if is_damaged:
        write("in/train2017/a.png", "broken")
    summary = expand(**SPEC, overwrite=is_damaged)
    assert (summary.written, summary.failed) == (1, int(is_damaged))
    assert set(names()) - before.keys() == {"annotations/instances_test2017.json", "test2017/d.png"}
    train = json.loads(files()["annotations/instances_train2017.json"])
    assert (len(train["images"]), len(train["annotations"])) == (4, 4)


def test_a_stray_held_out_image_leaks_even_from_its_old_class_folder():
    for name in ("train/cat/a", "train/dog/b", "val/dog/c", "val/cat/d"):
        save(f"in/{name}.png")
    augcli.run({}, "in", "out", workers=0)
    Path("out/aug.manifest.jsonl").unlink()
    Path("in/val/dog/c.png").rename("in/train/cat/c.png")
    with pytest.raises(augcli.Refusal, match=r"two splits.*val/dog/c\.png"):
        augcli.run({}, "in", "out", workers=0)


def test_under_split_no_stray_copy_is_trusted_to_show_only_its_own_source():
    for name in "abcd":
        save(f"in/cat/{name}.png")
    spec = {"split": {"val": 0.25}, "transforms": ["mixup"]}
    augcli.run(spec | {"copies": 2}, "in", "out", workers=0)
    Path("out/aug.manifest.jsonl").unlink()
    augcli.run(spec, "in", "out", workers=0, repair=True)
    assert len(list(Path("out/train").glob("*_1.png.aside"))) == 3
