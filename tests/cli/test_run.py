import json
import os
import pty
import shutil
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import (
    AUGCLI,
    ROOT,
    TURN,
    cli,
    names,
    records,
    run,
    save,
    save_all,
    save_classes,
    shell,
    spec_file,
    tree,
    write,
)

import augcli
from augcli.cli import cli as group

BASIC = ROOT / "sample_configs/basic.yaml"


def test_a_tree_is_mirrored_at_any_depth():
    save_all("in/cat/a.jpg", "in/dog/young/b.png", "in/c.webp")
    done = cli("run", spec_file(copies=2, transforms=[TURN]), "in", "out")
    stems = ("aug_c_{}.webp", "cat/aug_a_{}.jpg", "dog/young/aug_b_{}.png")
    assert names() == [stem.format(copy) for stem in stems for copy in (0, 1)]
    assert done.stdout == ""
    assert done.stderr.startswith(
        "Layout: folders, 3 sources.\nClasses (2): cat, dog.\nCarried: classes.\nWrote 6 images"
    )


def test_the_bytes_do_not_depend_on_the_workers_or_on_where_in_lies():
    save_classes(cat=4, dog=3)
    shutil.copytree("in", "else/where")
    for source, out, workers in (("in", "one", 1), ("in", "two", 2), ("else/where", "five", 5)):
        cli("run", BASIC, source, out, "-j", workers)
    assert len(names("one")) == 35
    assert tree("one") == tree("two") == tree("five")


def test_options_override_the_spec():
    save("in/a.png")
    cli("run", BASIC, "in", "out", "-n", 2, "--seed", 7, "--prefix", "x", "--format", "bmp")
    assert names() == ["x_a_0.bmp", "x_a_1.bmp"]
    assert json.loads(Path("out/x.manifest.jsonl").read_text().splitlines()[0])["spec"]["seed"] == 7


@pytest.mark.parametrize("words", [("-n", -1), ("--prefix", "../x"), ("--format", "gif"), ("--layout", "yolov8")])
def test_a_bad_option_writes_nothing(words):
    save("in/a.png")
    assert str(words[1]) in run(*words, code=2)
    assert not Path("out").exists()


def test_one_image_with_many_copies_keeps_both_workers_busy():
    plugin = """
import os
from augcli.plugin import Transform
class Sign(Transform):
    def draw(self, rng, scene):
        rng.record["process"] = os.getpid()
        return []
"""
    run("-j", 2, "--plugin", write("sign.py", plugin), source=save("a.png"), copies=500, transforms=["sign"])
    assert len(names()) == 500
    assert len({record["draws"][0]["sign"]["process"] for record in records()}) == 2


def test_print_lists_new_and_current_outputs_and_quiet_says_nothing():
    save("in/a.png")
    run()
    done = cli("run", "spec.yaml", "in", "out/", "-n", 2, "--print", "-q")
    assert (done.stdout, done.stderr) == ("out/aug_a_0.png\nout/aug_a_1.png\n", "")


def test_it_sits_in_a_pipeline():
    save_all("in/cat/a b.jpg", "in/cat/new\nline.jpg", "in/dog/c.png")
    spec_file(copies=2)
    done = shell("find in -name '*.jpg' -print0 | augcli run spec.yaml - out/ --images in -0 --print | xargs -0 ls")
    assert done.returncode == 0
    assert names() == [f"cat/aug_{stem}_{copy}.jpg" for stem in ("a b", "new\nline") for copy in (0, 1)]
    assert "out/cat/aug_a b_1.jpg" in done.stdout


def test_a_reader_that_leaves_early_stops_nothing():
    save("in/a.png")
    spec_file(copies=900)
    done = shell("augcli run spec.yaml in out --print -q | head -1")
    assert (done.returncode, done.stderr, done.stdout.count("\n"), len(names())) == (0, "", 1, 900)


def test_an_empty_list_is_no_error_and_a_path_outside_the_root_is():
    save_all("in/a.png", "elsewhere/b.png")
    cli("run", spec_file(), "-", "out", input="")
    assert "--images" in cli("run", "spec.yaml", "-", "out", "--images", "in", input="elsewhere/b.png\n", code=2).stderr
    assert not Path("out").exists()


def test_a_list_from_windows_reads_the_same():
    save_all("in/a.png", "in/b.png")
    cli("run", spec_file(), "-", "out", "--images", "in", input="\ufeffin/a.png\r\n\r\nb.png\r\n")
    assert names() == ["aug_a_0.png", "aug_b_0.png"]


def test_a_dry_run_counts_and_writes_nothing():
    save_classes(cat=3)
    planned = run("--dry-run", copies=4, transforms=[TURN])
    assert not Path("out").exists()
    run(copies=4, transforms=[TURN])
    actual = sum(len(tree()[name]) for name in names())
    assert planned["written"] == 12
    assert planned["estimated_bytes"] == pytest.approx(actual, rel=0.3)
    before = tree()
    assert "keep 6 and remove 6" in run("--dry-run", copies=2, transforms=[TURN])["said"]
    assert tree() == before


def test_the_bar_shows_on_a_terminal():
    save("in/a.png")
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    subprocess.run([AUGCLI, "run", spec_file(copies=20), "in", "out"], stderr=terminal, check=True)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while more := os.read(screen, 4096):
            shown += more
    assert b"0/20" in shown


def test_the_summary_warns_of_repeats_and_of_unequal_sizes():
    save_all("in/train/a.png", "in/val/b.png")
    said = run(copies=5, transforms=["flip", {"resize": {"longest": 20}}])["said"]
    assert "3 copies repeat" in said
    assert "different sizes" in said


def test_version():
    assert cli("--version").stdout == f"augcli, version {augcli.__version__}\n"


@pytest.mark.parametrize("command", group.commands)
def test_every_command_has_examples_and_a_place_in_the_readme(command):
    assert f"augcli {command}" in cli(command, "--help").stdout.partition("Example")[2]
    assert f"augcli {command}" in (ROOT / "README.md").read_text()


def imported_by(*words):
    done = subprocess.run([sys.executable, "-X", "importtime", AUGCLI, *words], capture_output=True, text=True)
    assert done.returncode == 0
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_loads_no_heavy_library_and_a_plain_run_no_extra():
    save("in/a.jpg")
    assert "click" in (loaded := imported_by("--help"))
    assert not loaded & {"cv2", "numpy"}
    assert not imported_by("run", BASIC, "in", "out") & {"distributed", "fsspec", "pillow_heif", "shapely", "tqdm"}


@pytest.mark.parametrize(
    ("module", "words", "extra", "code"),
    [
        ("distributed", ("in", "out", "--cluster", "tcp://127.0.0.1:1"), "cluster", 2),
        ("fsspec", ("s3://bucket/in", "out"), "s3", 2),
        ("pillow_heif", ("in", "out"), "heic", 1),
    ],
)
def test_a_missing_extra_gives_its_install_command(module, words, extra, code):
    write("in/a.heic", b"\0\0\0\x18ftypheic" + bytes(40))
    write(f"hidden/{module}.py", "raise ImportError")
    done = cli("run", spec_file(), *words, env=os.environ | {"PYTHONPATH": "hidden"}, code=code)
    assert f"pip install 'augcli[{extra}]'" in done.stderr
