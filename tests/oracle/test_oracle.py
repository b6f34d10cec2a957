import os
import random
import re
import tempfile
import time
from collections import Counter
from contextlib import chdir, contextmanager
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from helpers import photo, save

import augcli
from augcli.transforms import FAMILIES
from oracle import steps
from oracle.forms import FORMS
from oracle.history import Case
from oracle.pairs import play_pairs
from oracle.scenes import CLASS_KINDS, OBJECT_KINDS

MOST_CASES_PER_FORM = 10
CROP = {"resized_crop": {"width": 40, "height": 40, "area": [0.2, 0.5]}}


@contextmanager
def told(number, form=None):
    """A case in a folder of its own, whose story is added to any error."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        case = Case(number, form)
        try:
            yield case
        except Exception as error:
            error.add_note("\n".join(case.story))
            if not form:
                error.add_note(f"To replay: ORACLE_CASE={number} pytest tests/oracle -k replay")
            raise


def play(number):
    with told(number) as case:
        case.play()
    return case.tally


def is_enough(tally, kinds):
    """A refusal is a fair outcome, but nothing is learned from it."""
    needed = {"done": 4, "pictures": 10, "held out": 4, "resplits": 1}
    for checked, applies in {"objects": OBJECT_KINDS, "weights": CLASS_KINDS, "masks": {"masks"}}.items():
        if kinds & applies:
            needed[checked] = 30
    return all(tally[checked] >= least for checked, least in needed.items())


@pytest.mark.parametrize("form", FORMS)
def test_labels_agree_with_pixels_after_any_history(form):
    tally = Counter()
    for number in range(list(FORMS).index(form), MOST_CASES_PER_FORM * len(FORMS), len(FORMS)):
        tally += play(number)
        if is_enough(tally, FORMS[form].kinds):
            return
    pytest.fail(f"too little was checked: {tally}")


@pytest.mark.parametrize("form", ["voc_masks", "coco_keypoints"])
def test_labels_follow_each_step(form):
    """Drawn cases may miss a step."""
    for number, name in enumerate(steps.names_with(steps.MOVES, steps.HIDES)):
        with told(number, form) as case:
            case.scene.sources = {source.name: source for source in list(case.scene)[:2]}
            case.write_in()
            step = steps.draw_named(case.rng, name, {"p": 1})
            assert case.run("aug", {"transforms": [step]}) == "done"


@pytest.mark.parametrize("form", ["masks_grey", "folders", "yolo_poses", "coco_polygons"])
@pytest.mark.parametrize("name", FAMILIES["Mixing"])
def test_labels_follow_a_mixing_step_and_a_crop(name, form):
    case = Case(0, form)
    case.run("aug", {"copies": 2, "transforms": [{name: {}}, CROP]})
    assert bool(case.tally["done"]) == ((name, form) != ("copy_paste", "folders"))


@pytest.mark.parametrize("form", ["masks_named", "yolo_poses", "coco_runs", "voc_masks", "dota", "csv_boxes"])
def test_tiles_with_pasted_objects_after_a_kill_and_a_new_split(form):
    case = Case(2, form)
    case.scene.has_splits = False
    case.scene.sources = {source.name: replace(source, split="") for source in case.scene}
    case.write_in()
    steps = [{"copy_paste": {"count": 2, "softness": 0, "max_cover": 0.6}}, {"mosaic": {"p": 0.3}}]
    spec = {"tile": {"width": 36, "height": 64}, "split": {"val": 0.3}, "transforms": steps}
    outcomes = case.run("aug", spec, kill=6), case.run("aug", spec), case.run("aug", spec | {"seed": 1}, overwrite=True)
    assert outcomes == ("killed", "done", "done") and case.tally["held out"]


@pytest.mark.parametrize("form", ["yolo_poses", "yolo_flagless_poses", "coco_keypoints"])
def test_a_hole_hides_the_keypoints_of_an_object_that_did_not_move(form):
    case = Case(0, form)
    assert case.run("aug", {"copies": 2, "transforms": [{"cutout": {"width": 0.5, "height": 0.5}}]}) == "done"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("keys", [{"transforms": [{"mosaic": {}}]}, {"balance": 1}], ids=["mosaic", "balance"])
def test_prefixes_with_different_specs_share_a_csv(keys, order):
    case, plain = Case(0, "csv_class"), {"transforms": [{"flip": {}}]}
    for prefix, spec in [("aug", plain), ("more", plain | keys)][::order] * 2:
        case.run(prefix, spec)
    assert case.tally["done"] == 4


def test_an_enlarged_paste_hides_no_more_than_its_neighbours_lose():
    assert play(607890079)["objects"]


def test_a_pair_that_copies_its_image_still_does_after_any_spec():
    tally = sum(map(play_pairs, range(24)), Counter())
    assert tally["pairs"] > 200


def test_every_layout_has_a_writer():
    save("in/a.png")
    with pytest.raises(augcli.AugcliError) as refusal:
        augcli.run({}, "in", "out", layout="?")
    listed = re.findall(r"\w+", str(refusal.value).partition("Choose from:")[2])
    assert set(listed) == {form.layout for form in FORMS.values()}


def test_every_step_can_be_drawn():
    assert set(steps.parameters()) == {name for family in FAMILIES.values() for name in family}
    for name in steps.parameters():
        inner = {"steps": ["flip", "blur"]} if steps.effect_of(name) == steps.CHOOSES else {}
        steps.draw_named(random.Random(0), name, inner)


def test_a_step_that_moves_no_label_moves_no_pixel():
    """Twins leave such steps out, so they could not tell."""
    image = np.kron(photo(24, 24) // 128, np.ones((4, 4, 1), np.uint8)) * 120 + 60
    shifts = [(0, 0), (2, 0), (-2, 0), (0, 2), (0, -2)]
    for name in steps.names_with(steps.RECOLOURS):
        for seed in range(3):
            labelled = augcli.augment({"transforms": [{name: {"p": 1}}]}, image, seed, masks=image[..., 0])
            grey = labelled.image.mean(axis=2).ravel()
            likeness = [np.corrcoef(np.roll(image, by, (0, 1)).mean(axis=2).ravel(), grey)[0, 1] for by in shifts]
            assert np.argmax(np.abs(likeness)) == 0 and abs(likeness[0]) > 0.7, name


@pytest.mark.skipif("ORACLE_CASE" not in os.environ, reason="ORACLE_CASE names no case")
def test_replay():
    play(int(os.environ["ORACLE_CASE"]))
    play_pairs(int(os.environ["ORACLE_CASE"]))


@pytest.mark.skipif("ORACLE_MINUTES" not in os.environ, reason="make soak runs it")
def test_soak():
    deadline = time.monotonic() + 60 * float(os.environ["ORACLE_MINUTES"])
    first, tally = random.SystemRandom().randrange(10**9), Counter()
    for number in count(first):
        tally += play(number) + play_pairs(number)
        if time.monotonic() > deadline:
            break
    print(f"\nCases {first} to {number} found nothing: {dict(tally)}")
    assert tally["done"] > tally["refused"]
