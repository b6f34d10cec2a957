"""Which pictures are twins, as `split`, `dedupe` and `check` see them."""

import json
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from helpers import DATA, TURN, cli, names, needs_data, records, run, save, tree, write
from PIL import Image, ImageDraw
from twins_made import TWINS, save_twins, textured

import augcli
from augcli import codec
from augcli.twins.search import candidates

KEEP = {"copies": 0, "keep_originals": True}


def deduped(source="in"):
    augcli.run(KEEP | {"dedupe": True}, source, "out", workers=0)
    return names()


@pytest.mark.parametrize("kind", TWINS)
def test_twins_stay_on_one_side_unless_the_split_goes_by_bytes(kind):
    for seed in range(8):
        save_twins(kind, seed, f"in/{seed}0.jpg", f"in/{seed}1.jpg")
    sides = {}
    for twins in (True, False):
        augcli.run({"split": {"val": 0.5, "twins": twins}}, "in", str(twins), workers=0)
        sides[twins] = len({(record["source"][0], record["split"]) for record in records(str(twins))})
    assert sides[True] == 8 < sides[False]


def test_parts_that_look_alike_are_no_twins():
    """One outline and one pattern of bars, each with a grain of its own."""
    shared = np.asarray(textured(99).convert("L").reduce(8).resize((160, 120)))
    for seed in range(6):
        part = shared + np.asarray(textured(seed).convert("L")) // 6
        part[:, 20::40] = part[:6] = 0
        save(f"in/{seed}.png", part)
    assert len(deduped()) == 6


def test_one_product_in_two_colours_is_no_twin():
    shade = np.asarray(textured(0).convert("L"))[..., None] / 255
    for name, colour in {"red": (255, 60, 60), "blue": (60, 60, 255)}.items():
        save(f"in/{name}/shirt.png", (shade * colour).astype(np.uint8))
    assert len(deduped()) == 2


def test_blank_pictures_of_two_colours_are_no_twins():
    for level in (0, 255):
        save(f"in/{level}.png", np.full((40, 40), level, np.uint8))
    assert len(deduped()) == 2


def save_frames(count, step):
    for number in range(count):
        frame = textured(0)
        ImageDraw.Draw(frame).rectangle((10 + step * number, 50, 22 + step * number, 62), "white")
        save(f"in/{number}.png", frame)


def test_video_frames_that_chain_are_refused_with_the_way_out():
    save_frames(10, 3)
    said = run(split={"val": 0.2}, code=2)
    assert "Twins chain 10 sources" in said and "split: {val: 0.2, twins: false}" in said
    assert run(split={"val": 0.2, "twins": False})["held_out"] == 2


def test_dedupe_keeps_frames_that_differ():
    save_frames(4, 12)
    assert len(deduped()) == 4


def test_a_fixed_camera_s_photos_of_two_small_parts_are_kept_and_no_leak():
    for split, draw in (("train", "ellipse"), ("val", "rectangle")):
        photo = textured(0, 480, 360)
        getattr(ImageDraw.Draw(photo), draw)((200, 100, 216, 116) if split == "val" else (204, 104, 212, 112), "white")
        save(f"in/{split}/board/{draw}.png", photo)
    assert len(deduped()) == 2
    assert [each["kind"] for each in json.loads(cli("check", "in", "--json").stdout)["warnings"]] == ["shared_scene"]


def test_a_large_chain_is_named():
    save_frames(10, 3)
    for seed in range(1, 11):
        save(f"in/other{seed}.png", textured(seed))
    summary = augcli.run({"split": {"val": 0.5}}, "in", "out", workers=0)
    assert "Twins chain 10 sources" in " ".join(summary.notes)


def test_dedupe_keeps_the_held_out_twin_or_else_the_largest():
    save_twins("halved", 0, "in/train/cat/a.jpg", "in/val/cat/a.jpg")
    save_twins("halved", 1, "in/train/cat/large.jpg", "in/train/cat/b.jpg")
    said = run(dedupe=True, **KEEP)["said"]
    assert names() == ["train/cat/large.jpg", "val/cat/a.jpg"]
    assert "Left out 2 twins" in said


def test_dedupe_says_when_a_class_goes_with_a_twin():
    save_twins("mirrored", 0, "in/cat/a.jpg", "in/dog/a.jpg")
    assert "the classes of 1 twin" in run(dedupe=True)["said"]


def test_an_unreadable_file_is_no_twin_and_fails_by_name():
    save_twins("mirrored", 0, "in/a.jpg", "in/b.jpg")
    write("in/c.jpg", "broken")
    summary = run(dedupe=True, code=1)
    assert (summary["written"], [each["path"] for each in summary["failures"]]) == (1, ["c.jpg"])


def test_a_rerun_decodes_only_what_is_new():
    spec = {"split": {"val": 0.3}, "dedupe": True, "transforms": [TURN]}
    for seed in range(5):
        save_twins("halved", seed, f"in/{seed}0.jpg", f"in/{seed}1.jpg")
    augcli.run(spec, "in", "out", workers=0)
    with mock.patch.object(codec, "decode", wraps=codec.decode) as decode:
        assert augcli.run(spec, "in", "out", workers=0).written == 0
        assert not decode.called
        shutil.copy("in/00.jpg", "in/0_copy.jpg")
        save("in/new.jpg", textured(50))
        augcli.run(spec, "in", "out", workers=0, dry_run=True)
    assert {call.args[0] for call in decode.call_args_list} >= {Path("in/new.jpg").read_bytes()}
    assert Path("in/31.jpg").read_bytes() not in {call.args[0] for call in decode.call_args_list}


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-20] + b"\0" * 20])
def test_what_is_kept_of_twins_changes_no_output(damage):
    for seed in range(5):
        save_twins("mirrored", seed, f"in/{seed}0.jpg", f"in/{seed}1.jpg")
    augcli.run({"split": {"val": 0.4}}, "in", "fresh", workers=2)
    write("out/.aug.twins", damage(Path("fresh/.aug.twins").read_bytes()))
    augcli.run({"split": {"val": 0.4}}, "in", "out", workers=0)
    assert tree() == tree("fresh")


def test_the_search_finds_pairs_among_many_blocks():
    rng = np.random.default_rng(0)
    signatures = rng.normal(0, 30, (4000, 144))
    signatures[2000:] = signatures[:2000] + rng.normal(0, 3, (2000, 144))
    found = candidates(signatures.clip(-127, 127).astype(np.int8), np.arange(4000))
    assert found.tolist() == [[number, number + 2000] for number in range(2000)]


@needs_data
def test_twins_of_real_photos_are_found_and_no_others():
    kinds = list(TWINS)
    for number, path in enumerate(sorted((DATA / "flowers/images/tulips").iterdir())[:70]):
        write(f"in/{number}0.jpg", path.read_bytes())
        TWINS[kinds[number % len(kinds)]](Image.open(path), f"in/{number}1.jpg")
    found = [each["paths"] for each in json.loads(cli("check", "in", "--json").stdout)["warnings"]]
    assert len(found) >= 68
    assert all(len({path[:-5] for path in paths}) == 1 for paths in found)
