import shutil
from collections import Counter
from pathlib import Path

import pytest
from helpers import TURN, names, records, rows, run, save, save_all, save_classes, tree, write

import augcli


def folders():
    return Counter(name.rpartition("/")[0] for name in names() if "/" in name)


def sides(out="out"):
    return {record["source"]: record["path"].partition("/")[0] for record in records(out)}


def test_sources_are_split_before_they_are_augmented():
    save_classes(cat=10)
    run(copies=5, split={"val": 0.2})
    assert folders() == {"train/cat": 40, "val/cat": 2}
    assert len({(record["source"], record["path"][:3]) for record in records()}) == 10


def test_each_class_is_split_by_itself():
    save_classes(cat=20, dog=10)
    run(split={"val": 0.2, "test": 0.1})
    assert folders() == {"train/cat": 14, "val/cat": 4, "test/cat": 2, "train/dog": 7, "val/dog": 2, "test/dog": 1}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("tie", ["bytes", "group", "roboflow"])
def test_relatives_stay_on_one_side(tie, seed):
    middle = "_jpg.rf." if tie == "roboflow" else "_"
    for number in range(6):
        save_all(*(f"in/p{number}{middle}{twin}.png" for twin in "ab"))
        if tie == "bytes":
            shutil.copy(f"in/p{number}_a.png", f"in/p{number}_b.png")
    split = {"val": 0.5, "group": r"p\d" if tie == "group" else None}
    augcli.run({"split": split, "seed": seed}, "in", "out", workers=0)
    assert len({(source[:2], side) for source, side in sides().items()}) == 6
    assert folders() == {"train": 6, "val": 6}


def test_several_labels_are_split_and_balanced_by_the_rarest():
    save_all(*(f"in/{number}.png" for number in range(20)))
    write("in/tags.csv", "image,sea,rare\n" + "".join(f"{n}.png,1,{int(n < 4)}\n" for n in range(20)))
    run(split={"val": 0.25}, balance=True)
    counts = Counter((row["split"], row["rare"]) for row in rows("out/tags.csv"))
    assert counts == {("train", "0"): 12, ("train", "1"): 12, ("val", "0"): 4, ("val", "1"): 1}


def test_balance_brings_each_class_up_to_the_largest():
    save_classes(cat=10, dog=2)
    run(balance=True)
    assert folders() == {"cat": 10, "dog": 10}
    assert Counter(record["source"] for record in records())["dog/0.png"] == 5


def test_a_number_is_shared_out_evenly():
    save_classes(cat=3)
    run(balance=10)
    assert sorted(Counter(record["source"] for record in records()).values()) == [3, 3, 4]


def test_the_rerun_rules_hold_with_split_and_balance():
    spec = {"split": {"val": 0.25}, "balance": True, "transforms": [TURN]}
    save_classes(cat=8, dog=3)
    run(**spec)
    assert run(**spec)["written"] == 0
    save_classes(dog=8)
    assert "--overwrite" in run(**spec, code=2)
    run("--overwrite", **spec)
    run(out="fresh", **spec)
    assert tree() == tree("fresh")


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        ("in", {"split": {"val": 0.2}}, "has a val split already"),
        ("in/val", {"balance": True}, "needs classes"),
        ("in/val", {"split": {"val": 0.2, "group": "patient"}}, "matches no path"),
        (["in/val/b.png"], {"split": {"val": 0.2}}, "whole data set"),
    ],
)
def test_what_cannot_be_split_or_balanced_is_refused(source, keys, message):
    save("in/train/a.png")
    save("in/val/b.png")
    with pytest.raises(augcli.DataError, match=message):
        augcli.run(keys, source, "out", workers=0)
    assert not Path("out").exists()


@pytest.mark.parametrize("keys", [{"seed": 1}, {"split": None}])
def test_prefixes_that_share_an_out_must_hold_the_same_sources_out(keys):
    save_classes(cat=10)
    run(split={"val": 0.3})
    assert "leaks" in run("--overwrite", **{"prefix": "b", "split": {"val": 0.3}} | keys, code=2)
    assert run(prefix="b", split={"val": 0.3}, transforms=[TURN])["written"] == 7


def test_only_the_training_split_is_divided():
    save_all(*(f"in/{number}.png" for number in range(6)))
    write("in/all.csv", "image,split\n0,dev\n" + "".join(f"{number},train\n" for number in range(1, 6)))
    run(copies=2, split={"test": 0.2}, augment_splits=["train"])
    assert Counter(row["split"] for row in rows("out/all.csv")) == {"dev": 1, "test": 1, "train": 8}


def test_balance_names_its_classes_and_refuses_a_single_one():
    save_classes("in/photos", cat=2)
    assert "only the class 'cat'" in run(balance=True, code=2)
    save_classes("in/photos", dog=1)
    assert "training outputs: cat 2, dog 2" in run(balance=True)["said"]


@pytest.mark.parametrize("to", ["folders", "csv"])
def test_copies_of_one_photo_stay_on_one_side_when_an_earlier_output_is_split(to):
    save_classes(cat=8)
    augcli.run({"copies": 3, "transforms": [TURN], "to": to}, "in", "first", workers=0)
    augcli.run({"copies": 0, "keep_originals": True, "split": {"val": 0.5}}, "first", "out", workers=0)
    photos = {(record["source"].split("_")[-2], record["split"]) for record in records()}
    assert sorted(split for _, split in photos) == ["train"] * 4 + ["val"] * 4
