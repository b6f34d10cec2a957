"""`augcli check` and its report."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import TURN, cli, save, save_classes, spec_file, write
from labelled import make_masks, make_yolo
from twins_made import save_twins, textured

import augcli

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


def checked(*words, code=0):
    return json.loads(cli("check", *words, "--json", code=code).stdout)


def found(findings):
    return [(each["kind"], each["paths"]) for each in findings]


def test_it_finds_a_broken_image_and_a_leak_and_counts_classes():
    save_classes("in/train", cat=3, dog=2)
    save_classes("in/val", cat=1)
    assert "is valid" in cli("check", spec_file()).stderr
    assert checked("spec.yaml", "in")["classes"] == {"cat": {"train": 3, "val": 1}, "dog": {"train": 2}}
    write("in/train/dog/1.png", "broken")
    shutil.copy("in/train/cat/0.png", "in/val/cat/leak.png")
    said = cli("check", "spec.yaml", "in", code=1).stderr
    assert "train/dog/1.png: not an image" in said
    assert "val/cat/leak.png: the same file as train/cat/0.png" in said


def test_it_names_a_bad_label():
    make_yolo()
    write("in/labels/val/c.txt", "1 0.5")
    (problem,) = checked("in/data.yaml", code=1)["problems"]
    assert problem["kind"] == "malformed" and "labels/val/c.txt:1" in problem["reason"]


def test_twins_across_splits_are_problems_and_the_rest_are_warnings():
    save_twins("halved", 0, "in/train/cat/a.jpg", "in/val/cat/a.jpg")
    save_twins("mirrored", 1, "in/train/cat/b.jpg", "in/train/dog/b.jpg")
    save("in/train/cat/blank.png", np.full((20, 20), 7, np.uint8))
    result = checked("in", code=1)
    assert found(result["problems"]) == [("leak", ["val/cat/a.jpg", "train/cat/a.jpg"])]
    assert found(result["warnings"]) == [
        ("conflict", ["train/cat/b.jpg", "train/dog/b.jpg"]),
        ("missing_class", ["train/dog/b.jpg"]),
        ("twins", ["train/cat/b.jpg", "train/dog/b.jpg"]),
        ("blank", ["train/cat/blank.png"]),
    ]
    assert checked(spec_file(dedupe=True), "in")["problems"] == []


def test_outputs_of_one_source_that_were_split_by_hand_are_a_leak():
    save("in/cat/a.png", textured(0))
    augcli.run({"copies": 2, "transforms": [TURN]}, "in", "out", workers=0)
    for copy, split in enumerate(("train", "val")):
        os.renames(f"out/cat/aug_a_{copy}.png", f"out/{split}/cat/{copy}.png")
    assert found(checked("out", code=1)["problems"]) == [("leak", ["val/cat/1.png", "train/cat/0.png"])]


def test_objects_are_counted_and_odd_boxes_are_named():
    make_yolo({"a": "train", "d": "train"})
    write("in/labels/train/a.txt", "1 0.5 0.5 0.4 0.4\n0 0.5 0.5 0.4 0.4\n1 0.501 0.5 0.4 0.4\n")
    write("in/labels/train/d.txt", "1 0.5 0.5 0.01 0.4\n")
    result = checked("in")
    assert result["classes"] == {"no": {"train": 1}, "square": {"train": 2}}
    assert result["instances"] == {"no": {"train": 1}, "square": {"train": 3}}
    assert found(result["warnings"]) == [("repeated_box", ["images/train/a.png"]), ("tiny_box", ["images/train/d.png"])]


def test_mask_classes_are_counted_in_pixels():
    make_masks({"a": "train", "d": "train"})
    assert checked("in")["pixels"] == {"0": {"train": 2 * (8000 - 640)}, "7": {"train": 2 * 640}}


def test_masks_with_smoothed_edges_are_a_warning():
    make_masks({"a": "train", "d": "train"})
    mask = np.zeros((80, 100), np.uint8)
    mask[20:60, 20:70], mask[19, 20:70] = 255, range(100, 150)
    save("in/train/masks/a.png", mask)
    save("in/train/masks/d.png", mask[::-1])
    assert [each["kind"] for each in checked("in")["warnings"]] == ["mask_values"]


def test_the_table_is_short_however_many_classes_there_are():
    save_classes(**{f"class{number}": 1 for number in range(60)}, common=3)
    lines = cli("check", "in").stdout.splitlines()
    assert len(lines) < 25 and lines[2].split() == ["common", "3"] and any("45 more" in line for line in lines)


def test_a_report_replaces_only_a_report():
    save_classes(cat=1)
    for _ in range(2):
        cli("check", "in", "--report", "report.html")
    assert "not an augcli report" in cli("check", "in", "--report", write("mine.html", "<p>"), code=2).stderr


READ_FIGURES = """<iframe src="report.html" onload="
  const page = this.contentDocument, all = (query) => [...page.querySelectorAll(query)];
  const texts = (row) => [...row.cells].slice(0, -1).map((cell) => cell.textContent);
  const cells = (table) => all(table + ' tbody tr').map(texts);
  document.body.textContent = JSON.stringify({
    figures: all('#figures div').map((each) => each.textContent),
    classes: cells('#classes'),
    splits: cells('#split-changes'),
    scripts: page.scripts.length,
    leaked: all('#leak img').map((each) => each.naturalWidth),
    undrawn: all('img').filter((each) => !each.naturalWidth).length,
    requests: this.contentWindow.performance.getEntriesByType('resource').length,
  }).replaceAll('<', '\\\\u003c').replaceAll('>', '\\\\u003e');
"></iframe>"""


def in_chromium(page):
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags = [*flags.split(), "disable-sync", "allow-file-access-from-files", "host-resolver-rules=MAP * ~NOTFOUND"]
    flags += ["no-sandbox"] if os.geteuid() == 0 else []
    command = [CHROMIUM, *(f"--{flag}" for flag in flags), f"--user-data-dir={Path('profile').absolute()}"]
    done = subprocess.run([*command, "--dump-dom", page.absolute().as_uri()], capture_output=True, timeout=90)
    return json.loads(done.stdout.decode().partition("<body>")[2].partition("</body>")[0])


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
def test_the_report_shows_its_figures_in_a_browser_and_names_stay_text():
    save_classes("in/train", cat=3, **{"<script>": 2})
    save_twins("halved", 0, "in/train/<script>/<b>.jpg", "in/val/<script>/<img src=x>.jpg")
    cli("check", spec_file(copies=2, transforms=[TURN]), "in", "--report", "report.html", code=1)
    assert in_chromium(write("reader.html", READ_FIGURES)) == {
        "figures": ["7 images", "6 in train", "1 in val", "2 classes", "1 problem", "1 warning"],
        "classes": [["<script>", "3", "1"], ["cat", "3", "0"]],
        "splits": [["train", "6", "12"], ["val", "1", "1"]],
        "scripts": 0,
        "leaked": [200, 200],
        "undrawn": 0,
        "requests": 0,
    }
