"""Shares, rare classes, groups, folds and `redo`."""

import json
import random
import shutil
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from helpers import DATA, TURN, names, needs_data, records, rows, run, save, save_all, save_classes, write
from hypothesis import given
from hypothesis import strategies as st
from labelled import LAYOUTS, coco_file, yolo_rows

import augcli
from augcli.data import Sample
from augcli.plan.dividing import Division

KEEP = {"copies": 0, "keep_originals": True}


def sides(out="out"):
    return {record["source"]: record["split"] for record in records(out)}


def divided(split, source="in", out="out", **keys):
    summary = augcli.run(KEEP | {"split": split} | keys, source, out, workers=0)
    return Counter(sides(out).values()), " ".join(summary.notes)


@pytest.mark.parametrize("count", [10, 20, 30])
def test_a_small_set_of_many_classes_gets_its_share(count):
    rng, stems = random.Random(count), [f"a{number}" for number in range(count)]
    save_all(*(f"in/{stem}.png" for stem in stems))
    images = [{"id": stem, "file_name": f"{stem}.png"} for stem in stems]
    annotations = [
        {"image_id": stem, "category_id": kind, "bbox": [1, 1, 9, 9]}
        for at, stem in enumerate(stems)
        for kind in (0, 100 + at, rng.randint(1, 2))
    ]
    categories = [{"id": kind, "name": f"c{kind}"} for kind in range(200)]
    coco_file("in/labels.json", stems, annotations, images=images, categories=categories)
    assert divided({"val": 0.2})[0]["val"] == count // 5


def test_a_rare_class_is_in_both_splits_and_a_lone_image_trains():
    save_classes(cat=20, dog=2, fox=1)
    _, notes = divided({"val": 0.1})
    assert {name.rpartition("/")[0] for name in names()} == {
        "train/cat",
        "train/dog",
        "train/fox",
        "val/cat",
        "val/dog",
    }
    assert "The val split lacks 1 class with too few sources or groups: fox" in notes


def test_a_share_that_cannot_be_met_is_refused():
    save_classes(cat=1, dog=1)
    assert "can hold nothing out for val" in run(split={"val": 0.2}, code=2)
    assert not Path("out").exists()


GROUPS = st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=4), min_size=1, max_size=25)


def groups_of(classes):
    return [
        [Sample(f"{at}/{n}", "", "", classes=(name,)) for n, name in enumerate(own)] for at, own in enumerate(classes)
    ]


@given(GROUPS, st.floats(0.01, 0.8), st.integers(0, 9))
def test_a_class_with_two_groups_is_in_train_and_val(drawn, share, seed):
    groups = groups_of([[own[0]] * len(own) for own in drawn])
    division = Division(groups, seed, has_one_class_each=True)
    division.hold_out({"val": share})
    found = defaultdict(list)
    for group, side in zip(division.groups, division.sides, strict=True):
        found[group[0].classes].append(side)
    assert all(set(own) == ({"train", "val"} if own[1:] else {"train"}) for own in found.values())


@given(GROUPS, st.integers(2, 5))
def test_each_group_is_held_out_in_exactly_one_fold(drawn, folds):
    held = []
    for fold in range(folds):
        division = Division(groups_of(drawn), 0, has_one_class_each=False)
        division.hold_out_fold(folds, fold)
        held.append([side == "val" for side in division.sides])
    assert [sum(turns) for turns in zip(*held, strict=True)] == [1] * len(drawn)


def test_folds_are_even_in_each_class_and_share_one_test_split():
    save_classes(cat=12, dog=6)
    held, tests = [], set()
    for fold in range(3):
        divided({"folds": 3, "fold": fold, "test": 0.17}, out=str(fold))
        held += [source for source, side in sides(str(fold)).items() if side == "val"]
        tests.add(frozenset(source for source, side in sides(str(fold)).items() if side == "test"))
        assert len(held) == 5 * (fold + 1)
    assert (len(set(held)), [len(each) for each in tests]) == (15, [3])


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ({"folds": 5}, "can't make 5 folds"),
        ({"folds": 2, "fold": 2}, "fold"),
        ({"folds": 2, "val": 0.2}, "val"),
        ({"redo": True}, "no splits whose shares"),
    ],
)
def test_what_cannot_be_meant_is_refused(split, message):
    save_classes(cat=3)
    with pytest.raises(augcli.AugcliError, match=message):
        divided(split)


@pytest.mark.parametrize("spelling", ["P{}", "p{} ", "{}.0"])
def test_rows_of_one_patient_stay_on_one_side(spelling):
    save_all(*(f"in/{number}.png" for number in range(18)))
    cell = ["{}" if "." in spelling else "P{}", spelling, spelling]
    lines = [f"{number}.png,cat,{cell[number // 6].format(number % 6)}\n" for number in range(18)]
    write("in/all.csv", "image,label,Patient\n" + "".join(lines))
    counts, _ = divided({"val": 0.33}, csv={"group_column": "patient"})
    assert counts == {"train": 12, "val": 6}
    assert len({(int(Path(row["image"]).stem) % 6, row["split"]) for row in rows("out/all.csv")}) == 6


def test_a_group_column_that_is_not_there_is_named():
    save_all("in/0.png", "in/1.png")
    write("in/all.csv", "image,label,patient\n0.png,cat,1\n1.png,cat,2\n")
    assert "patient" in run(split={"val": 0.5}, csv={"group_column": "patent"}, code=2)


def test_redo_mends_a_leak_and_keeps_the_shares_and_names_of_in():
    save_classes("in/train", cat=15)
    save_classes("in/valid", cat=4)
    shutil.copy("in/train/cat/0.png", "in/valid/cat/leak.png")
    assert "IN's splits leak: 1 image" in run(out="as_it_is")["said"]
    said = run(split={"redo": True}, **KEEP)["said"]
    assert Counter(name.partition("/")[0] for name in names()) == {"train": 15, "valid": 5}
    assert sides()["train/cat/0.png"] == sides()["valid/cat/leak.png"] and "leak" not in said


@pytest.mark.parametrize("layout", LAYOUTS)
def test_redo_moves_labels_with_their_images(layout):
    make, read = LAYOUTS[layout]
    make(dict.fromkeys("abc", "train") | dict.fromkeys("defgh", "val"))
    assert divided({"redo": True, "val": 0.25, "twins": False})[0].total() == len(list(read("out"))) == 8
    assert augcli.run({}, "out", "again", workers=0).held_out == 2


def test_earlier_outputs_are_named_and_stay_with_their_source_through_two_runs():
    save_classes(cat=6)
    augcli.run({"copies": 2, "keep_originals": True, "transforms": [TURN]}, "in", "first", workers=0)
    augcli.run({"copies": 2, "prefix": "b", "transforms": [TURN]}, "first", "second", workers=0)
    counts, notes = divided({"val": 0.5}, "second")
    photos = {(source.removeprefix("cat/b_").removeprefix("aug_")[0], side) for source, side in sides().items()}
    assert (counts, len(photos)) == ({"train": 18, "val": 18}, 6)
    assert "IN holds 36 earlier outputs" in notes


def save_cells(counts):
    for number, (common, rare) in enumerate(counts):
        save(f"in/images/train/{number}.png")
        write(f"in/labels/train/{number}.txt", "0 0.5 0.5 0.3 0.3\n" * common + "1 0.2 0.2 0.2 0.2\n" * rare)
    write("in/data.yaml", "train: images/train\nnames: [common, rare]\n")


def written_objects():
    return Counter(row[0] for path in Path("out/labels").rglob("*.txt") for row in yolo_rows(path))


def test_balance_repeats_the_images_whose_objects_are_rare_within_a_cap():
    save_cells([(30, 0)] * 8 + [(40, 1), (1, 2)])
    said = run(balance=True, copies=2)["said"]
    copies = Counter(record["source"].rpartition("/")[2] for record in records())
    assert (copies["0.png"], copies["8.png"], copies["9.png"]) == (2, 2, 20)
    assert written_objects() == {0: 580, 1: 42}
    assert "rare 42, common 580" in said


def test_the_summary_counts_the_objects_that_came_out():
    save_cells([(3, 0)] * 3 + [(1, 1)])
    said = run(balance=True, copies=2, transforms=[{"crop": {"fraction": 0.5}}])["said"]
    counts = written_objects()
    assert 0 < counts[1] < sum(record["source"].endswith("3.png") for record in records())
    assert f"rare {counts[1]}, common {counts[0]}" in said


@needs_data
def test_balance_raises_the_rarest_blood_cell_by_a_fifth():
    shares = []
    for balance in (False, True):
        augcli.run({"balance": balance, "to": "coco"}, DATA / "bccd_voc", str(balance), workers=0)
        content = json.loads(Path(f"{balance}/annotations/instances_train.json").read_text())
        counts = Counter(each["category_id"] for each in content["annotations"])
        shares.append(min(counts.values()) / counts.total())
    assert shares[1] >= 1.2 * shares[0]
    assert max(Counter(record["source"] for record in records("True")).values()) <= 10


def test_flows_with_different_seeds_have_the_same_split():
    save_classes(cat=20)
    training = augcli.flow({"split": {"val": 0.3}}, "in", seed=42, workers=0)
    validation = augcli.flow({"split": {"val": 0.3}}, "in", subset="validation", workers=0)
    assert len({*training.filenames, *validation.filenames}) == 20


def test_a_refusal_names_every_split_that_is_there_already():
    save_all("in/train/a.png", "in/val/b.png", "in/test/c.png")
    with pytest.raises(augcli.DataError, match="Remove val and test from split"):
        divided({"val": 0.2, "test": 0.1})
