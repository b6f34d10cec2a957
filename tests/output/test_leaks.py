"""What earlier runs left in OUT must not put a held-out picture in training."""

import re
import shutil
from pathlib import Path

import pytest
from helpers import TURN, names, records, save, save_classes, write
from labelled import make_voc

import augcli

SPEC = {"copies": 2, "transforms": [TURN], "split": {"val": 0.3}}


@pytest.fixture(autouse=True)
def ten_cats(in_an_empty_folder):
    save_classes(cat=10)


def expand(out="out", repair=False, **keys):
    return augcli.run(SPEC | keys, "in", out, workers=0, overwrite=True, repair=repair)


def numbers_in(split):
    images = (re.fullmatch(rf"{split}/(?:cat/)?(?:\w+?_)?(?:cat_)?(\d)(?:_\d)?\.png", name) for name in names())
    return {int(image[1]) for image in images if image}


def newly_held_out(**keys):
    """A source that seed 0 trains on and seed 1 holds out."""
    for seed in (0, 1):
        expand(f"probe{seed}", **keys, seed=seed)
    first, second = ({each["source"] for each in records(f"probe{seed}") if each["split"] == "val"} for seed in (0, 1))
    return min(second - first)


def test_after_a_lost_manifest():
    expand()
    Path("out/aug.manifest.jsonl").unlink()
    with pytest.raises(augcli.Refusal, match=r"leaks it.*--repair"):
        expand(seed=1)
    expand(seed=1, repair=True)
    assert not numbers_in("train") & numbers_in("val")


def test_after_the_lost_manifest_of_another_prefix():
    expand(prefix="old")
    Path("out/old.manifest.jsonl").unlink()
    with pytest.raises(augcli.Refusal, match="leaks it"):
        expand(seed=1)


def test_after_an_edit_however_long_ago():
    edited = Path("out/train", newly_held_out().replace("/", "/aug_").replace(".png", "_1.png"))
    expand()
    save(edited)
    expand(copies=1)
    with pytest.raises(augcli.Refusal, match=f"leaks it.*{edited.name}"):
        expand(copies=1, seed=1)
    expand(copies=1, seed=1, repair=True)
    assert not numbers_in("train") & numbers_in("val")
    assert Path(f"{edited}.aside").exists()


def test_an_edited_mosaic_that_has_a_share_of_the_picture():
    source, keys = newly_held_out(), {"transforms": ["mosaic"], "copies": 3}
    expand(**keys)
    expand("next", **keys, seed=1)
    still_training = {each["source"] for each in records("next") if each["split"] == "train"}
    mosaics = (each for each in records() if each["copy"] and each["source"] in still_training)
    path = next(each["path"] for each in mosaics if source in each["draws"][-1]["partners"]["sources"])
    save(f"out/{path}")
    with pytest.raises(augcli.Refusal, match=f"leaks it.*{path}"):
        expand(transforms=["mosaic"], copies=1, seed=1)


def test_the_copies_of_a_source_that_fails_are_set_aside():
    source = newly_held_out()
    expand()
    write(f"in/{source}", "broken")
    assert expand(seed=1).failed == 1
    assert int(Path(source).stem) not in numbers_in("train")
    assert sum(name.endswith(".aside") for name in names()) == 2


def test_a_source_that_the_user_moves_to_val_is_known_by_its_bytes():
    Path("in/train").mkdir()
    shutil.move("in/cat", "in/train/cat")
    save("in/val/cat/other.png")
    for prefix in ("a", "b"):
        expand(prefix=prefix, split=None)
    shutil.move("in/train/cat/3.png", "in/val/cat/moved.png")
    assert "'b' loses 2 outputs" in " ".join(expand(prefix="a", split=None).notes)
    assert 3 not in numbers_in("train")


def test_a_list_that_a_lost_manifest_leaves_under_an_old_class_is_set_aside():
    make_voc()
    write("in/ImageSets/Main/R&D_train.txt", "a 1\nb 1\n")
    augcli.run({}, "in", "out")
    Path("out/aug.manifest.jsonl").unlink()
    write("out/ImageSets/Main/notes.txt", "mine")
    augcli.run({"classes": {"rename": {"R&D": "square"}}}, "in", "out", overwrite=True, repair=True)
    lists = {path.name for path in Path("out/ImageSets/Main").glob("*_*")}
    assert lists == {"R&D_train.txt.aside", "square_train.txt"}
    assert Path("out/ImageSets/Main/notes.txt").exists()


def test_held_out_images_that_a_lost_manifest_leaves_stop_a_run_that_trains_on_them():
    expand()
    Path("out/aug.manifest.jsonl").unlink()
    with pytest.raises(augcli.Refusal, match=r"leaks it.*out/val/cat"):
        expand(split=None)


def test_a_stray_copy_of_a_source_that_is_gone_may_still_show_a_held_out_one():
    save("out/train/aug_cat_gone_0.png")
    with pytest.raises(augcli.Refusal, match=r"leaks it.*aug_cat_gone_0"):
        expand()


def test_a_held_out_stray_under_a_former_class_is_known_by_its_stem():
    for number in range(3):
        save(f"out/val/kitten/{number}.png")
    with pytest.raises(augcli.Refusal, match=r"leaks it.*out/val/kitten"):
        expand()


def test_a_list_that_a_lost_manifest_leaves_of_a_split_that_is_gone_is_set_aside():
    make_voc()
    write("in/ImageSets/Main/train.txt", "a\n")
    write("in/ImageSets/Main/val.txt", "b\n")
    augcli.run({}, "in", "out")
    for path in [*Path("in").glob("*/b.*"), Path("in/ImageSets/Main/val.txt"), Path("out/aug.manifest.jsonl")]:
        path.unlink()
    augcli.run({"copies": 2}, "in", "out", overwrite=True, repair=True)
    assert [path.name for path in Path("out/ImageSets/Main").glob("val*")] == ["val.txt.aside"]
