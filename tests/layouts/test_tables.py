"""Tables that are several, lie anywhere, or name their images from another machine."""

import pytest
from helpers import names, rows
from kept import IDS, mirror, put, said, shots

import augcli


def test_a_competition_s_files():
    shots(*(f"{split}_images/{split}{n}.jpg" for split in ("train", "test") for n in IDS))
    put("train.csv", "id,label\n" + "".join(f"train{n},ant\n" for n in IDS))
    put("sample_submission.csv", "id,label\n" + "".join(f"test{n},bee\n" for n in IDS))
    summary = mirror()
    assert (summary.classes, summary.held_out, len(rows("out/train.csv"))) == (["ant"], 5, 5)
    assert "test_images/test0.jpg" in names()


@pytest.mark.parametrize(
    "name", ["/content/drive/pics/{n}.jpg", "D:\\work\\other\\{n}.jpg", "https://a.invalid/{n}.jpg?s=1"]
)
def test_paths_from_another_machine(name):
    shots(*(f"pics/{n}.jpg" for n in IDS))
    put("meta/a.csv", "path,label\n" + "".join(f"{name.format(n=n)},ant\n" for n in IDS))
    mirror()
    assert rows("out/meta/a.csv")[0]["path"] == "../pics/aug_0_0.jpg"


def test_a_missing_file_is_never_its_namesake_in_another_folder():
    shots("ant/0.jpg", "ant/1.jpg", "bee/2.jpg")
    put("a.csv", "path,label\n/x/ant/0.jpg,ant\n/x/ant/1.jpg,ant\n/x/ant/2.jpg,ant\n")
    summary = augcli.run({}, "in", "out", workers=0)
    assert (summary.written, summary.failed) == (2, 1)


def test_a_row_s_class_tells_namesakes_apart():
    shots("x/ant/0.jpg", "x/bee/0.jpg", "x/bee/1.jpg")
    put("a.csv", "file,label\n0.jpg,bee\n0.jpg,ant\n1.jpg,bee\n")
    mirror()
    assert [row["source"] for row in rows("out/a.csv")] == ["x/bee/0.jpg", "x/ant/0.jpg", "x/bee/1.jpg"]


@pytest.mark.parametrize(
    ("path", "mark"), [("list.txt", " "), ("list.txt", "\t"), ("list.csv", ","), ("list.csv", " ")]
)
def test_a_list_with_labels_needs_no_header(path, mark):
    shots(*(f"images/my {n}.jpg" for n in IDS))
    put(path, "".join(f"images/my {n}.jpg{mark}{n % 2}\r\n" for n in IDS))
    assert mirror().classes == ["0", "1"]
    assert said(path)[1] == f"images/aug_my 1_0.jpg{mark}1"


def test_split_gives_the_table_of_one_split_a_sibling():
    shots(*(f"{n}.jpg" for n in range(6)))
    put("train.csv", "image,score\n" + "".join(f"{n}.jpg,{n}.5\n" for n in IDS))
    put("test.csv", "image,score\n5.jpg,0.5\n")
    assert mirror(split={"val": 0.2}).classes == []
    assert [len(rows(f"out/{split}.csv")) for split in ("train", "val", "test")] == [4, 1, 1]


def test_a_number_to_predict_is_no_class():
    shots(*(f"{n}.jpg" for n in IDS))
    put("a.csv", "image,label\n" + "".join(f"{n}.jpg,{n}.25\n" for n in IDS))
    assert mirror(split={"val": 0.2}).held_out == 1
    assert {name.partition("/")[0] for name in names()} == {"a.csv", "train", "val"}


def test_a_test_table_by_itself_is_not_filed_as_training():
    shots("a.jpg")
    mirror(put("test_labels.csv", "filename,class,xmin,ymin,xmax,ymax\na.jpg,ant,10,20,30,50\n"), to="yolo")
    assert "images/test/aug_a_0.jpg" in names()


def test_each_split_keeps_its_metadata_csv():
    for split in ("train", "test"):
        shots(f"{split}/a.jpg")
        put(f"{split}/metadata.csv", "file_name,label\na.jpg,ant\n")
    mirror()
    assert [rows(f"out/{split}/metadata.csv")[0]["file_name"] for split in ("train", "test")] == [
        "aug_a_0.jpg",
        "a.jpg",
    ]


def test_tables_with_other_values_for_the_same_images_are_no_repeats():
    shots("a.jpg", "b.jpg")
    put("truth.csv", "image,text,place\na.jpg,AB1,x\nb.jpg,CD2,y\n")
    put("guess.csv", "image,text,place\na.jpg,AB7,x\nb.jpg,CO2,y\n")
    with pytest.raises(augcli.DataError, match="several csv files"):
        mirror()
