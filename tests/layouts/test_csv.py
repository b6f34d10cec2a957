import json
import tempfile
from pathlib import Path

import pytest
from helpers import TURN, names, rows, run, save, save_all, tree, write
from hypothesis import given
from hypothesis import strategies as st

import augcli

CLEAN = "image,label,note\na.png,cat,007\nb.png,dog,x y\n"


@pytest.fixture(autouse=True)
def two_images(in_an_empty_folder):
    save_all("in/a.png", "in/b.png")


def expand(text, out="out", **keys):
    summary = augcli.run(keys, write("in/labels.csv", text), out, workers=0)
    assert not summary.failures
    return rows(f"{out}/labels.csv")


def test_one_label_gives_class_folders_and_a_row_per_output():
    run(source=write("in/labels.csv", CLEAN), copies=2)
    assert Path("out/labels.csv").read_text().splitlines() == [
        "image,label,note,source",
        "cat/aug_a_0.png,cat,007,a.png",
        "cat/aug_a_1.png,cat,007,a.png",
        "dog/aug_b_0.png,dog,x y,b.png",
        "dog/aug_b_1.png,dog,x y,b.png",
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",,\n"),
        "My pets, 2024\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("image,label,note", "IMAGE,Label,NOTE"),
        CLEAN.replace("a.png", "A.PNG"),
        CLEAN.replace("a.png,cat", '"a.png","cat"').rstrip(),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(text):
    clean, other = expand(CLEAN, "clean", transforms=[TURN]), expand(text, transforms=[TURN])
    assert [{key.lower(): cell for key, cell in row.items()} for row in other] == clean
    assert tree("out/cat") == tree("clean/cat")


def test_another_encoding_is_named_and_can_be_set():
    text = CLEAN.replace("cat", "café").encode("cp1252")
    assert "csv: {encoding: cp1252}" in run(source=write("in/labels.csv", text), code=2)
    assert expand(text, csv={"encoding": "cp1252"})[0]["label"] == "café"


def test_files_are_found_without_an_extension_and_with_backslashes():
    save_all("in/labels/0a1f.jpg", "in/sub/c.png")
    found = expand("id,breed\n0a1f,pug\nsub\\c.png,collie\n")
    assert [row["id"] for row in found] == ["labels/aug_0a1f_0.jpg", "sub/aug_c_0.png"]


@pytest.mark.parametrize("label", ["NA", "007", "1.50", "desert,sea", "haze primary"])
@pytest.mark.parametrize("heading", ["label", "tags"])
def test_labels_pass_through_as_text(label, heading):
    (row,) = expand(f'image,{heading},sea\na.png,"{label}",1\n')
    assert (row[heading], row["sea"]) == (label, "1")
    assert Path("out", row["image"]).is_file()


def test_nothing_is_written_outside_out():
    save("elsewhere/c.png")
    before = set(tree("."))
    text = f"image,label\na.png,../x\nb.png,a/b\n../elsewhere/c.png,..\n{Path('elsewhere/c.png').absolute()},/tmp\n"
    listed = expand(text, "deep/out") + expand(text.replace("label", "note"), "deep/other")
    assert len(listed) == 8
    assert all(
        path.startswith(("deep/out", "deep/other")) for path in set(tree(".")) - before - {"deep", "in/labels.csv"}
    )
    assert all(row["image"] in names("deep/out") for row in listed[:4])


def test_path_cells_open_in_a_spreadsheet_as_text():
    save("in/=2+2.png")
    (row,) = expand("image,label\n=2+2.png,=1+1\n")
    assert (row["image"], row["source"]) == ("./=1+1/aug_=2+2_0.png", "./=2+2.png")
    assert Path("out", row["image"]).is_file()


def test_a_missing_file_is_named_with_its_line():
    result = run(source=write("in/labels.csv", "image,label\ngone.png,cat\n\nb.png,dog\nlost.png,dog\n"), code=1)
    assert "labels.csv:2" in result["failures"][0]["reason"]
    assert "labels.csv:5" in result["failures"][1]["reason"]
    assert [row["source"] for row in rows("out/labels.csv")] == ["b.png"]


def test_one_file_in_two_rows_keeps_both():
    assert len(expand("image,note\na.png,one\na.png,two\n", copies=2)) == 4
    assert names() == ["aug_a_0.png", "aug_a_1.png", "labels.csv"]
    expand("image,label\na.png,cat\na.png,dog\n", "classes")
    assert names("classes") == ["cat/aug_a_0.png", "dog/aug_a_0.png", "labels.csv"]


def test_a_split_column_keeps_the_splits_apart():
    expand("image,label,split\na.png,cat,train\nb.png,cat,Val\n")
    assert set(names()) == {"labels.csv", "train/cat/aug_a_0.png", "Val/cat/b.png"}


def test_spellings_of_one_split_or_label_share_a_folder():
    expand("image,label,split\na.png,caf\u00e9,train\nb.png,cafe\u0301,TRAIN.\n")
    assert names() == ["labels.csv", "train/caf\u00e9/aug_a_0.png", "train/caf\u00e9/aug_b_0.png"]


def test_a_split_of_an_unknown_name_is_settled_by_the_spec():
    source = write("in/labels.csv", "image,split\na.png,train\nb.png,lab_2\n")
    assert 'splits: {test: ["lab_2"]}' in run(source=source, code=2)
    assert run(source=source, input={"splits": {"test": ["lab_*"]}})["held_out"] == 1


def test_a_source_column_that_is_taken_gets_another_name():
    (row,) = expand("image,source\na.png,flickr\n")
    assert (row["source"], row["augcli_source"]) == ("flickr", "a.png")


def test_a_folder_with_one_csv_is_that_csv_and_another_may_give_its_split():
    write("in/train.csv", CLEAN)
    assert run()["layout"] == "csv"
    write("in/test.csv", "image\nb.png\n")
    assert run(out="parted")["held_out"] == 1
    write("in/test.csv", "image,label\na.png,bird\nb.png,bird\n")
    assert 'exclude: ["test.csv"]' in run(code=2)


def test_two_columns_of_files_need_a_choice():
    said = run(source=write("in/labels.csv", "left,right\na.png,b.png\n"), code=2)
    assert "image_column" in said
    assert "mask_column: right" in said and "pair_column: right" in said
    assert expand("left,right\na.png,b.png\n", csv={"image_column": "right"})[0]["right"] == "aug_b_0.png"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.png,3,4\nb.png,5,6\n", "no header row"),
        ("image,label\n", "names an image"),
        ("image,label\na.png,desert,sea\n", "labels.csv:2"),
        ("image,nose_x,nose_y\na.png,3,4\n", "places in the image"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(text, cause):
    with pytest.raises(augcli.DataError, match=cause):
        expand(text)
    assert not Path("out").exists()


@pytest.mark.parametrize("header", [",image,label", "id,image_id,label", "row,id,label", ",picture,label"])
def test_a_column_that_names_files_by_chance_is_not_taken_for_the_images(header):
    save_all("in/0.png", "in/1.png", "in/2.png")
    expand(header + "\n0,2,0\n1,0,1\n2,1,2\n")
    assert names() == ["0/aug_2_0.png", "1/aug_0_0.png", "2/aug_1_0.png", "labels.csv"]
    with pytest.raises(augcli.DataError, match="image_column"):
        expand("one,other\n0,2\n1,0\n2,1\n", "unclear")


def test_an_output_csv_is_an_input_too():
    expand(CLEAN)
    assert run(source="out/labels.csv", out="again")["written"] == 2


WORDS = ["a.png", "b", "image", "label", "split", "val", "train", "xmin", "ymin", "xmax", "ymax", "mask", "1", "0"]
CELLS = st.sampled_from([*WORDS, "", "..", '"']) | st.text(max_size=4)
TABLES = st.builds(
    lambda mark, lines: "\n".join(mark.join(line) for line in lines),
    st.sampled_from(",;\t"),
    st.integers(1, 6).flatmap(lambda width: st.lists(st.lists(CELLS, min_size=width, max_size=width), max_size=5)),
)


@given(TABLES | TABLES.map(lambda text: "image,label,split,x1,y1,x2,y2\na.png," + text) | st.text())
def test_any_text_gives_a_data_set_or_a_clear_error(text):
    with tempfile.TemporaryDirectory() as out:
        try:
            summary = augcli.run({}, write("in/labels.csv", text), out, workers=0)
        except (augcli.DataError, augcli.Refusal) as error:
            assert str(error).endswith((".", "label")) or "to the spec:" in str(error)
        else:
            assert summary.written + summary.failed > 0
            assert "Error" not in json.dumps([failure.reason for failure in summary.failures])


def test_a_file_in_two_splits_fails():
    result = run(source=write("in/labels.csv", "image,label,split\na.png,x,train\na.png,x,val\nb.png,x,train"), code=1)
    assert "both 'train' and 'val'" in result["failures"][0]["reason"]
    assert names() == ["labels.csv", "train/x/aug_b_0.png"]


@pytest.mark.parametrize("later", ["dog", '"dog"'])
def test_a_quote_that_is_never_closed_is_named_with_its_line(later):
    with pytest.raises(augcli.DataError, match=r"labels.csv:2: a quote is never closed"):
        expand(f'image,label\na.png,"cat\nb.png,{later}\n')


@pytest.mark.parametrize("cell", ["one\rtwo", '"one\rtwo"', '"one\ntwo"'])
def test_a_line_break_in_a_cell_stays_in_its_row(cell):
    listed = expand(f"image,note,label\na.png,{cell},cat\nb.png,x,dog\n")
    assert [row["note"] for row in listed] == [cell.strip('"'), "x"]


def test_a_comma_that_may_part_thousands_is_never_taken_for_a_decimal_mark():
    text = 'image,xmin,ymin,xmax,ymax\na.png,0,2,"1,100",9\nb.png,"1,5",2,8,9\n'
    (failure,) = run(source=write("in/labels.csv", text), transforms=[{"pad": {"pixels": 1}}], code=1)["failures"]
    assert "labels.csv:2: '1,100' may mean thousands" in failure["reason"]
    assert rows("out/labels.csv")[0]["xmin"] == "2.5"
