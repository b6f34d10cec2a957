import json
import os
import re
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, TURN, cli, names, records, rows, run, save, save_all, save_classes, spec_file, tree, write

SPEC = {"copies": 2, "transforms": [TURN]}


@pytest.fixture(autouse=True)
def three_sources(in_an_empty_folder):
    save_classes(cat=2, dog=1)


def is_fresh(**keys):
    run(out="fresh", **keys)
    return tree() == tree("fresh")


def test_an_out_inside_in_is_left_out_of_the_walk():
    before = tree("in")
    assert [run(out="in/out", **SPEC)["sources"] for _ in range(2)] == [3, 3]
    assert {path: content for path, content in tree("in").items() if not path.startswith("out")} == before


@pytest.mark.parametrize("out", ["in", ".", "link", "in/cat/.."])
def test_an_out_that_is_or_holds_in_is_refused(out):
    os.symlink("in", "link")
    before = tree("in")
    assert "separate folder" in run("--overwrite", out=out, code=2)
    assert tree("in") == before


def test_a_link_from_out_into_in_is_refused():
    Path("out").mkdir()
    os.symlink("../in/cat", "out/cat")
    assert "link into IN" in run(code=2)


def test_a_rerun_goes_by_hashes_and_touches_nothing():
    run(**SPEC)
    for path in [*Path("in").rglob("*"), *Path("out").rglob("*")]:
        os.utime(path, (5, 5))
    result = run(**SPEC)
    assert (result["written"], result["up_to_date"]) == (0, 6)
    assert {Path("out", path).stat().st_mtime for path in tree()} == {5}


def test_a_rerun_does_only_what_is_missing():
    run(**SPEC)
    save("in/dog/new.png")
    assert run(**SPEC)["written"] == 2
    Path("out/cat/aug_0_0.png").unlink()
    write("out/cat/aug_1_0.png", "")
    assert run(**SPEC | {"copies": 3})["written"] == 4 + 2
    assert is_fresh(**SPEC | {"copies": 3})


def test_a_respelt_spec_or_a_new_library_makes_nothing_stale():
    run(**SPEC)
    manifest = Path("out/aug.manifest.jsonl")
    write(manifest, re.sub(r'"numpy":"[^"]+"', '"numpy":"1.0"', manifest.read_text()))
    assert (
        run(copies=2, seed=0, fill="reflect", transforms=[{"rotate": {"p": 1, "degrees": [-30.0, 3e1]}}])["written"]
        == 0
    )


def edit_source():
    save("in/cat/0.png", compress_level=0)


@pytest.mark.parametrize(
    ("change", "keys", "count", "redone"),
    [
        (lambda: None, {"seed": 1}, 6, 6),
        (lambda: None, {"format": "jpg"}, 6, 6),
        (lambda: None, {"copies": 1}, 3, 0),
        (edit_source, {}, 2, 2),
        (lambda: shutil.rmtree("in/dog"), {}, 2, 0),
    ],
)
def test_replacing_or_orphaning_needs_overwrite(change, keys, count, redone):
    run(**SPEC)
    before = tree()
    change()
    assert re.search(rf"{count} earlier outputs.*--overwrite", run(**SPEC | keys, code=2))
    assert tree() == before
    assert run("--overwrite", **SPEC | keys)["written"] == redone
    assert is_fresh(**SPEC | keys)


def test_a_source_that_cannot_be_read_keeps_its_outputs():
    run(**SPEC)
    before = tree()
    write("in/cat/0.png", "broken")
    assert run("--overwrite", **SPEC, code=1)["failed"] == 1
    assert tree() == before


@pytest.mark.parametrize("words", [(), ("--overwrite",)])
@pytest.mark.parametrize("had_a_run", [False, True])
def test_a_file_of_the_user_s_is_never_replaced(words, had_a_run):
    if had_a_run:
        run(**SPEC)
    write("out/cat/aug_0_1.png", "mine")
    before = tree()
    assert re.search(r"out/cat/aug_0_1.png.*Move or delete", run(*words, **SPEC, code=2))
    assert tree() == before


def test_overwrite_leaves_the_user_s_files_and_edited_orphans():
    run(**SPEC)
    mine = [write(path, "mine") for path in ("out/notes.txt", "out/cat/aug_0_9.png")]
    edited = save("out/dog/aug_0_1.png").read_bytes()
    shutil.rmtree("in/dog")
    run("--overwrite", **SPEC)
    assert [path.read_text() for path in mine] == ["mine"] * 2
    assert Path("out/dog/aug_0_1.png").read_bytes() == edited
    assert not Path("out/dog/aug_0_0.png").exists()


def test_a_lost_manifest_is_rebuilt_from_identical_files():
    run(**SPEC)
    before = tree()
    Path("out/aug.manifest.jsonl").unlink()
    assert run(**SPEC)["written"] == 0
    assert tree() == before


def test_index_files_are_brought_up_to_date():
    source = write("in/labels.csv", "image,note\ncat/0.png,old\n")
    run(source=source)
    write(source, "image,note\ncat/0.png,new\ndog/0.png,x\n")
    assert run(source=source)["written"] == 1
    assert [row["note"] for row in rows("out/labels.csv")] == ["new", "x"]


def test_two_lists_add_up_to_the_folder():
    save_all("in/cat/0.jpg")
    for listed in ("in/cat/0.png\n", "in/cat/0.jpg\nin/cat/1.png\nin/dog/0.png\n"):
        cli("run", spec_file(**SPEC, format="png"), "-", "out", "--images", "in", "--overwrite", input=listed)
    assert is_fresh(**SPEC, format="png")


def test_prefixes_share_an_out():
    run(**SPEC, keep_originals=True)
    assert "other prefixes: aug" in run(prefix="b", keep_originals=True)["said"]
    run("--overwrite", prefix="b")
    assert len(names()) == 3 + 6 + 3
    cli("verify", "out")


def test_the_manifest_has_no_absolute_path_and_a_line_per_output():
    run(source=Path("in").absolute(), out=Path("out").absolute(), **SPEC)
    text = Path("out/aug.manifest.jsonl").read_text()
    assert os.getcwd() not in text
    assert json.loads(text.splitlines()[0]).keys() >= {"format_version", "spec", "libraries"}
    assert [record["path"] for record in records()] == names()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version":2', '"format_version":3', "Upgrade augcli"),
        ('"path":"cat', '"path":"../in/cat', "outside OUT"),
        ('"key"', "key", "manifest.jsonl:2"),
    ],
)
def test_a_newer_or_spoilt_manifest_is_refused(old, new, message):
    run()
    write("out/aug.manifest.jsonl", Path("out/aug.manifest.jsonl").read_text().replace(old, new))
    before = tree(".")
    assert message in run("--overwrite", code=2)
    assert tree(".") == before


def test_an_out_of_format_version_1_opens_whole():
    shutil.copytree(ROOT / "tests/fixtures/version_1", "old")
    cli("verify", "old/out")
    assert "rotate" in cli("explain", "old/out/cat/aug_a_0.npy").stdout
    result = json.loads(cli("run", "old/spec.yaml", "old/in", "old/out", "--json").stdout)
    assert (result["written"], result["up_to_date"]) == (0, 4)
