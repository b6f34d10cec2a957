"""Every form into every layout, and `classes` on every form."""

import re
import shutil
from contextlib import chdir
from dataclasses import replace
from itertools import product
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from helpers import files, rows, save

import augcli
from oracle import readers
from oracle.checks import OUT
from oracle.edits import IN
from oracle.forms import FORMS
from oracle.history import Case
from oracle.scenes import CLASS_KINDS, OBJECT_KINDS, Thing, classes_in
from oracle.specs import draw_classes, draw_to, rows_for
from oracle.targets import TREES
from oracle.views import View
from oracle.writers import CORNERS

MOVING = {"transforms": [{"flip": {"p": 1}}, {"rotate": {"degrees": [10, 25]}}]}
HEADERS = {
    "class": ["image", "label"],
    "masks": ["image", "mask"],
    "boxes": ["filename", "width", "height", "class", *CORNERS],
}


def small_case(number, form):
    """With few sources, which have every class and every kind of label."""
    while True:
        case = Case(number, form)
        case.scene.sources = {name: case.scene.sources[name] for name in ("p0", "p1", "p4")}
        is_varied = len(classes_in(case.scene)) == (2 if case.form.kinds & CLASS_KINDS else 3)
        if "crowds" in case.form.kinds:
            is_varied &= any(thing.is_crowd for source in case.scene for thing in source.things)
        if "classes" in case.form.kinds:
            is_varied &= any(len(source.classes) > 1 for source in case.scene)
        if is_varied:
            case.write_in()
            return case
        number += 1000


def play_or_refuse(case, spec):
    cause = View(case.form, case.scene, spec).target.cause
    outcome = case.run("aug", spec)
    assert outcome == ("refused" if cause else "done"), case.story
    if cause:
        assert re.search(cause, case.refusal)
        assert not OUT.exists()


def test_every_layout_that_can_be_written_has_a_reader():
    save("in/a.png")
    with pytest.raises(augcli.AugcliError) as refusal:
        augcli.run({"to": "?"}, "in", "out")
    listed = set(re.findall(r"\w+", str(refusal.value).partition("Choose from:")[2]))
    assert listed == set(readers.READERS) - {"sidecars"} == set(TREES)


def some_routes():
    """Each kind of label into each layout, and a quarter of the rest. `make soak` draws from all."""
    seen = set()
    for (row, form), (column, to) in product(enumerate(FORMS), enumerate(TREES)):
        kinds = frozenset(FORMS[form].kinds), to
        if to == "folders" and kinds[0] & OBJECT_KINDS:
            continue
        if kinds not in seen or to == FORMS[form].layout or (row + column) % 4 == 0:
            yield form, to
        seen.add(kinds)


@pytest.mark.parametrize(("form", "to"), list(some_routes()))
def test_a_form_goes_into_a_layout_or_is_refused(form, to):
    case = small_case(list(FORMS).index(form) + list(TREES).index(to), form)
    play_or_refuse(case, MOVING | {"to": to})
    if to == "csv" and case.form.layout != "csv":
        (kind,) = View(case.form, case.scene, {"to": to}).kinds
        assert list(rows(OUT / "labels.csv")[0]) == [*HEADERS[kind], "split", "source"]


@pytest.mark.parametrize("form", ["masks_grey", "yolo_polygons", "yolo_oriented", "yolo_poses", "coco_keypoints"])
def test_the_kind_of_yolo_row_can_be_chosen(form):
    for row in rows_for(FORMS[form]):
        with TemporaryDirectory() as folder, chdir(folder):
            play_or_refuse(small_case(0, form), MOVING | {"to": "yolo", "labels": {"kind": row}})


@pytest.mark.parametrize("form", FORMS)
def test_new_classes_or_a_new_layout_need_overwrite_and_give_what_a_fresh_run_does(form):
    case = small_case(list(FORMS).index(form), form)
    spec = (
        MOVING | {"classes": draw_classes(case.rng, case.form, case.scene)} | ({"to": "voc"} if form == "kitti" else {})
    )
    play_or_refuse(case, spec)
    dropped = case.form.word(classes_in(case.scene)[-1])
    renamed = spec | {"classes": {"rename": {case.form.word("cat"): "beast"}, "drop": [dropped]}}
    elsewhere = next(
        to for to in iter(lambda: draw_to(case.rng, case.form, case.scene), None) if to != {"to": spec.get("to")}
    )
    for changed in (renamed, spec | elsewhere):
        assert case.run("aug", changed) == "refused" and "--overwrite" in case.refusal, case.story
        assert case.run("aug", changed, overwrite=True) == "done", case.story
        augcli.run(changed, IN / case.form.given, "fresh", workers=0)
        assert files(OUT) == files("fresh")
        shutil.rmtree("fresh")


@pytest.mark.parametrize("fill", [{}, {"mask_fill": 255}], ids=["default", "255"])
@pytest.mark.parametrize("form", ["masks_grey", "masks_named", "voc_masks", "coco_polygons"])
def test_masks_are_renumbered_and_a_dropped_class_is_filled(form, fill):
    case = small_case(0, form)
    classes = {"drop": [case.form.word("cat")], "order": [case.form.word("fox")]}
    play_or_refuse(case, MOVING | {"to": "masks", "classes": classes, "labels": fill})


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("form", ["yolo_polygons", "coco_runs"])
def test_a_small_object_is_painted_over_a_large_one(form, order):
    case = small_case(0, form)
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    things = [Thing("cat", (12, 12, 22, 22), [12 + 10 * square]), Thing("dog", (4, 4, 34, 34), [4 + 30 * square])]
    case.scene.sources["p0"] = replace(case.scene.sources["p0"], things=tuple(things[::order]))
    case.write_in()
    play_or_refuse(case, MOVING | {"to": "masks"})


@pytest.mark.parametrize("form", ["yolo_boxes", "masks_named"])
@pytest.mark.parametrize("keys", [{"to": "coco"}, {"classes": {"order": ["fox", "cat"]}}], ids=["to", "classes"])
def test_a_damaged_source_leaves_no_label_with_its_old_meaning(form, keys):
    case = small_case(0, form)
    play_or_refuse(case, MOVING)
    case.scene.sources["p0"] = replace(case.scene.sources["p0"], is_damaged=True)
    case.write_in()
    assert case.run("aug", MOVING | keys, overwrite=True) == "failed", case.story
    case.find_way_through(["aug"], MOVING | keys)
    assert case.tally["ways through"]


def test_a_region_of_the_sources_mask_is_one_object():
    """Its two bars are joined only through corners, which the step cuts away."""
    mask = np.zeros((32, 48), np.uint8)
    mask[2:28, 12:16] = mask[2:28, 32:36] = mask[28:30, 16:32] = 1
    save("in/images/a.png")
    save("in/masks/a.png", mask)
    step = {"crop": {"width": 48, "height": 16, "at": "center"}}
    augcli.run({"to": "coco", "transforms": [step]}, "in", "out", workers=0)
    assert [[thing.box for thing in entry.things] for entry in readers.coco(OUT)] == [[(12, 0, 36, 16)]]
