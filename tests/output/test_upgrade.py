"""What augcli 0.1.0 wrote opens whole, and is written again only where a fix changes it."""

import json
import shutil
from pathlib import Path

import PIL
import pytest
from helpers import ROOT, cli, files, records

import augcli

RELEASED = ROOT / "tests/fixtures/release_0_1_0"
FIXED = sorted(path.name for path in RELEASED.glob("fixed_*"))
SOUND = sorted({path.name for path in RELEASED.iterdir()} - set(FIXED))


def unpack(name):
    shutil.copytree(RELEASED / name, ".", dirs_exist_ok=True)
    return "in/data.npz" if name == "npz" else "in"


def needs_the_same_mask_bytes(name):
    """For tests that compare with a fresh run, since Pillow's versions compress a mask differently."""
    header = json.loads(Path("out/aug.manifest.jsonl").read_text().splitlines()[0])
    if name in ("voc", "fixed_mixup_masks") and header["libraries"]["pillow"] != PIL.__version__:
        pytest.skip("the fixture's masks were written by another version of Pillow")


def outputs(root):
    return {path: content for path, content in files(root).items() if not path.endswith((".jsonl", ".twins"))}


@pytest.mark.parametrize("name", SOUND + FIXED)
def test_it_verifies_and_explains(name):
    unpack(name)
    assert "0 problems" in cli("verify", "out").stderr
    record = records()[-1]
    assert f"source  {record['source']}" in cli("explain", f"out/{record['path']}").stdout


@pytest.mark.parametrize("name", SOUND)
def test_the_same_command_writes_nothing(name):
    source = unpack(name)
    before = outputs("out")
    for _ in range(2):
        summary = augcli.run("spec.yaml", source, "out", workers=0)
        assert (summary.written, summary.removed, summary.up_to_date) == (0, 0, len(records()))
        assert outputs("out") == before
    cli("verify", "out")


@pytest.mark.parametrize("name", FIXED)
def test_only_what_a_fix_changes_is_written_again(name):
    unpack(name)
    needs_the_same_mask_bytes(name)
    augcli.run("spec.yaml", "in", "fresh", workers=0)
    then = {record["path"]: (record["sha256"], record.get("labels")) for record in records()}
    changed = [each for each in records("fresh") if then[each["path"]] != (each["sha256"], each.get("labels"))]
    assert 0 < len(changed) < len(then)
    with pytest.raises(
        augcli.Refusal, match=f"replace {len(changed)} earlier outputs? of an earlier augcli.*--overwrite"
    ):
        augcli.run("spec.yaml", "in", "out", workers=0)
    assert augcli.run("spec.yaml", "in", "out", workers=0, overwrite=True).written == len(changed)
    assert files("out") == files("fresh")


@pytest.mark.parametrize("name", ["csv", "csv_boxes", "yolo", "coco", "voc"])
def test_another_prefix_keeps_the_old_outputs_listed(name):
    unpack(name)
    needs_the_same_mask_bytes(name)
    augcli.run("spec.yaml", "in", "out", prefix="new", workers=0)
    for prefix in ("aug", "new"):
        augcli.run("spec.yaml", "in", "fresh", prefix=prefix, workers=0)
    assert outputs("out") == outputs("fresh")
    assert augcli.run("spec.yaml", "in", "out", workers=0).written == 0
    assert records("out") == records("fresh")


def test_a_label_that_was_edited_before_the_upgrade_is_noticed():
    unpack("yolo")
    Path("in/labels/train/a.txt").write_text("1 0.5 0.5 0.5 0.5\n")
    assert augcli.run("spec.yaml", "in", "out", workers=0, overwrite=True).written == 2


def test_a_source_that_has_turned_unreadable_stays_listed():
    unpack("coco")
    before = json.loads(Path("out/annotations/instances_train2017.json").read_text())
    Path("in/train2017/a.png").write_text("broken")
    assert augcli.run("spec.yaml", "in", "out", workers=0).failed == 1
    assert json.loads(Path("out/annotations/instances_train2017.json").read_text()) == before
