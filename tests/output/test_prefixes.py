"""Runs with different prefixes in one OUT."""

import shutil
from pathlib import Path

import pytest
from helpers import TURN, cli, files, records, rows, save, save_all, save_classes, write
from labelled import LAYOUTS, make_csv, make_yolo

import augcli


def expand(prefix, out="out", source="in", overwrite=False, **keys):
    return augcli.run({"prefix": prefix, "transforms": [TURN]} | keys, source, out, workers=0, overwrite=overwrite)


def is_fresh(**keys):
    for prefix in "ab":
        expand(prefix, "fresh", **keys)
    cli("verify", "out")
    ours, fresh = (
        {path: data for path, data in files(root).items() if "manifest" not in path} for root in ("out", "fresh")
    )
    return ours == fresh


@pytest.fixture
def table():
    save_all(*(f"in/{number}.png" for number in range(4)))
    write("in/labels.csv", "image,label\n0,cat\n1,cat\n2,cat\n3,dog\n")


@pytest.mark.parametrize(
    ("keys", "count"), [({"transforms": ["mosaic"]}, 4), ({"balance": 1}, 6), ({"exclude": "3.png"}, 7)]
)
def test_a_shared_csv_is_the_same_whichever_ran_last(table, keys, count):
    expand("a")
    listed = []
    for prefix in "bab":
        expand(prefix, **keys if prefix == "b" else {})
        listed.append(rows("out/labels.csv"))
    assert listed[0] == listed[1] == listed[2]
    assert len(listed[0]) == count


def test_a_corrected_cell_is_corrected_for_both():
    save("in/a.png")
    write("in/labels.csv", "image,tags\na,sea\n")
    for prefix in "ab":
        expand(prefix)
    write("in/labels.csv", "image,tags\na,sun\n")
    expand("a")
    assert [row["tags"] for row in rows("out/labels.csv")] == ["sun", "sun"]


@pytest.mark.parametrize("names", ["[car, bus]", "[no, square]"])
def test_two_yolo_sets_do_not_share_folders(names):
    make_yolo({"a": "train"})
    shutil.move("in", "first")
    make_yolo({"b": "train"})
    Path("in/data.yaml").unlink()
    write("in/cars.yaml", f"train: images/train\nnames: {names}")
    expand("a", source="first")
    before = files()
    with pytest.raises(augcli.Refusal, match="another OUT"):
        expand("b", overwrite=True)
    assert files() == before


@pytest.mark.parametrize("keys", [{"to": "csv"}, {"classes": {"order": ["square"]}}])
def test_a_new_prefix_must_number_its_classes_alike(keys):
    make_yolo()
    expand("a", to="yolo")
    with pytest.raises(augcli.Refusal, match="The prefix 'a'"):
        expand("b", overwrite=True, **keys)


def test_there_is_a_way_through_when_sources_are_added_under_split():
    save_classes(cat=6)
    split = {"split": {"val": 0.34}}
    for prefix in "ab":
        expand(prefix, **split)
    save_classes(cat=20)
    with pytest.raises(augcli.Refusal, match=r"of the prefix 'b'.*Add --overwrite"):
        expand("a", **split)
    assert "Run it again" in " ".join(expand("a", **split, overwrite=True).notes)
    sides = {(each["source"], each["split"]) for prefix in "ab" for each in records(prefix=prefix)}
    assert len(sides) == 20
    expand("b", **split, overwrite=True)
    assert is_fresh(**split)


@pytest.mark.parametrize(
    ("layout", "path", "old", "new"),
    [
        ("yolo", "labels/val/c.txt", "1 ", "0 "),
        ("voc", "Annotations/c.xml", "<ymax>56", "<ymax>50"),
        ("coco", "annotations/instances_val2017.json", "20, 32]", "20, 30]"),
        ("csv", "boxes.csv", "c.png,square,val,32", "c.png,square,val,30"),
    ],
)
def test_there_is_a_way_through_when_a_held_out_label_is_corrected(layout, path, old, new):
    LAYOUTS[layout][0]()
    for prefix in "ab":
        expand(prefix)
    text = Path("in", path).read_text()
    assert old in text
    write(f"in/{path}", text.replace(old, new))
    with pytest.raises(augcli.Refusal, match="Add --overwrite"):
        expand("a")
    expand("a", overwrite=True)
    assert is_fresh()
    expand("b")
    assert is_fresh()


def test_an_index_does_not_outlive_the_outputs_that_another_layout_removed():
    make_yolo(dict.fromkeys("abcdef", "train"))
    expand("a", to="coco", split={"val": 0.5})
    expand("b", to="csv", split={"val": 0.5})
    assert "prefix 'a' loses" in " ".join(expand("b", to="csv", split={"val": 0.5}, seed=5, overwrite=True).notes)
    assert not list(Path("out").rglob("*.json"))
    expand("a", to="coco", split={"val": 0.5}, seed=5, overwrite=True)
    cli("verify", "out")


def test_a_corrected_held_out_class_reaches_another_prefix_s_weights():
    save_all("in/a.png", "in/b.png", "in/c.png")
    write("in/labels.csv", "image,cat,dog,split\na.png,1,0,train\nb.png,0,1,train\nc.png,1,0,val\n")
    expand("a", transforms=["mixup"])
    write("in/labels.csv", Path("in/labels.csv").read_text().replace("c.png,1,0", "c.png,0,1"))
    expand("b")
    assert [row["weight_dog"] for row in rows("out/a.labels.csv") if row["split"] == "val"] == ["1"]


def test_another_prefix_s_masks_are_not_taken_for_stray_images():
    LAYOUTS["masks"][0](dict.fromkeys("abcd", "train"))
    keys = {"split": {"val": 0.25}, "transforms": []}
    expand("a", to="masks", **keys)
    assert expand("b", to="coco", **keys).written == 4


def test_another_prefix_whose_index_is_gone_is_pointed_out():
    make_csv()
    augcli.run({}, "in", "out")
    Path("out/boxes.csv").unlink()
    assert "The prefix 'aug' lacks boxes.csv. Run it again." in augcli.run({"to": "voc"}, "in", "out", prefix="b").notes


def test_originals_in_two_formats_never_share_a_label_file():
    make_yolo()
    augcli.run({"format": "jpg"}, "in", "out")
    with pytest.raises(augcli.Refusal, match=r"images/val/c\.jpg.*the same format"):
        augcli.run({"format": "bmp"}, "in", "out", prefix="b", overwrite=True, repair=True)
