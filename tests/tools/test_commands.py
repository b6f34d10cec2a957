import json
from pathlib import Path

import numpy as np
import pytest
from helpers import MIRROR, ROOT, TURN, cli, gap, load, photo, records, run, save, save_classes, spec_file, write
from labelled import make_yolo

import augcli
from augcli.transforms import BUILT_IN

PRESETS = sorted(path.stem for path in (ROOT / "sample_configs").glob("*.yaml"))


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_runs(preset):
    make_yolo() if preset in ("detection", "defects") else save_classes(cat=5, dog=3)
    summary = augcli.run(write("spec.yaml", cli("init", preset).stdout), "in", "out", copies=2, workers=0)
    assert summary.written > summary.failed == 0


def test_init_lists_its_presets_and_corrects_a_name():
    assert [line.split()[0] for line in cli("init", "--list").stdout.splitlines()] == PRESETS
    assert "Did you mean 'imagenet'" in cli("init", "imagnet", code=2).stderr


def test_transforms_lists_all_and_explains_one():
    listed = cli("transforms").stdout
    assert all(f"  {name} " in listed for name in BUILT_IN)
    assert "counter-clockwise" in cli("transforms", "rotate").stdout


def test_no_copies_draws_the_labels_alone():
    make_yolo({"a": "train"})
    cli("preview", spec_file(), "in", "-n", "0")
    sheet = load("sheet.png").astype(int)
    assert sheet.shape[1] < 2 * 248 and (np.ptp(sheet[..., :3], axis=2) > 100).any()


def test_a_preview_shows_the_source_and_then_its_copies():
    image = photo(240, 100)
    cli("preview", spec_file(transforms=[MIRROR]), save("a.png", image))
    sheet = load("sheet.png")
    assert gap(sheet[8:108, 8:248], image) == gap(sheet[8:108, 256:496], image[:, ::-1]) == 0


def test_steps_shows_each_step_at_the_ends_of_its_ranges():
    image = photo(240, 100)
    cli(
        "preview", spec_file(transforms=[{"brightness": {"factor": [0, 1], "p": 0.1}}]), save("a.png", image), "--steps"
    )
    sheet = load("sheet.png")
    assert sheet[8:108, 256:496].max() == gap(sheet[8:108, 504:744], image) == 0


def test_a_preview_replaces_its_own_sheet_but_no_photo():
    for _ in range(2):
        cli("preview", spec_file(), save("a.png"))
    assert "not a preview sheet" in cli("preview", "spec.yaml", "a.png", "-o", "a.png", code=2).stderr


def test_verify_names_what_is_missing_or_changed():
    save_classes(cat=3)
    run()
    assert "3 files" in cli("verify", "out").stderr
    Path("out/cat/aug_0_0.png").unlink()
    save("out/cat/aug_1_0.png")
    problems = json.loads(cli("verify", "out", "--json", code=1).stdout)["problems"]
    assert [(each["path"], each["reason"][:7]) for each in problems] == [
        ("cat/aug_0_0.png", "missing"),
        ("cat/aug_1_0.png", "changed"),
    ]
    assert "no augcli manifest" in cli("verify", "in", code=2).stderr


def test_explain_shows_the_source_and_the_draws():
    make_yolo()
    run(transforms=[TURN])
    degrees = records()[0]["draws"][0]["rotate"]["degrees"]
    for path in ("out/images/train/aug_a_0.png", "out/labels/train/aug_a_0.txt"):
        shown = cli("explain", path).stdout
        assert "source  images/train/a.png" in shown
        assert f"rotate: degrees {degrees}" in shown
    assert "No manifest" in cli("explain", "in/data.yaml", code=2).stderr
