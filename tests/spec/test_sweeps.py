"""`each`, `--set`, and other libraries' names."""

import numpy as np
import pytest
from helpers import cli, load, names, records, run, save, save_classes, spec_file

import augcli
from augcli.spec import parse_spec

SPEC = """
copies: 2
classes: {rename: {RBC: cell}}
transforms: [flip, {rotate: {degrees: 5}}, {one_of: [blur, noise]}, noise, noise]
"""


def test_each_goes_around_by_the_copy_s_number():
    save("in/a.png", np.full((4, 4), 10, np.uint8))
    spec = {"copies": 5, "transforms": [{"one_of": [{"brightness": {"factor": {"each": [1, 2, 4]}}}]}]}
    augcli.run(spec, "in", "out", workers=0)
    assert [load(f"out/{name}")[0, 0] for name in names()] == [10, 20, 40, 10, 20]
    assert augcli.augment(spec, load("in/a.png"), records()[2]["seed"])[0, 0] == 40


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("preprocess: [{blur: {sigma: {each: [1, 2]}}}]", "belongs under transforms"),
        ("transforms: [{blur: {sigma: {each: [1], choice: [2]}}}]", "blur.sigma is"),
        ("transforms: [{blur: {sigma: {each: [-1]}}}]", "from 0"),
    ],
)
def test_each_is_checked(text, message):
    with pytest.raises(augcli.SpecError, match=message):
        parse_spec(text)


@pytest.mark.parametrize(
    ("assignment", "old", "new"),
    [
        ("copies=7", "copies: 2", "copies: 7"),
        ("Split.val = 1/10", "copies: 2", "copies: 2\nsplit: {val: 0.1}"),
        ("classes=", "classes: {rename: {RBC: cell}}", ""),
        ("classes.rename.WBC=Cell", "RBC: cell", "RBC: cell, WBC: Cell"),
        ("classes.rename={Car: auto}", "RBC: cell", "Car: auto"),
        ("transforms.flip.p=1", "[flip,", "[{flip: {p: 1}},"),
        ("transforms.rotate.degrees=[-9, 9]", "degrees: 5", "degrees: [-9, 9]"),
        ("transforms.one_of.blur.sigma=3", "[blur,", "[{blur: {sigma: 3}},"),
        ("transforms.4.noise.sigma=1", "noise, noise]", "noise, {noise: {sigma: 1}}]"),
        ("transforms.0=blur", "[flip,", "[blur,"),
    ],
)
def test_set_is_the_same_as_editing_the_spec(assignment, old, new):
    assert parse_spec(SPEC, assignments=(assignment,)) == parse_spec(SPEC.replace(old, new)) != parse_spec(SPEC)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("copies", "takes KEY=VALUE"),
        ("coppies=1", "--set coppies: the spec has no key 'coppies'. Did you mean 'copies'"),
        ("copies=many", "--set copies: copies is many"),
        ("copies.of=1", "copies is 2, which has no keys"),
        ("transforms.noise.p=0", "at 3 and 4. Write --set transforms.3.noise.p=VALUE"),
        ("transforms.0.noise.p=0", "step 0 is flip"),
        ("transforms.zoom.p=0", "no step 'zoom'"),
        ("preprocess.resize.longest=9", "has no preprocess"),
    ],
)
def test_a_wrong_set_is_named(assignment, message):
    with pytest.raises(augcli.SpecError, match=message):
        parse_spec(SPEC, assignments=(assignment,))


def test_every_command_with_a_spec_takes_set():
    save_classes(cat=4)
    assert run("--set", "split.val=0.5", "--set", "copies=3")["written"] == 8
    assert "val (1)" in cli("check", "in", "--set", "split.val=0.25").stdout
    assert "no step" in cli("preview", spec_file(), "in", "--set", "transforms=[nothing]", code=2).stderr


@pytest.mark.parametrize(
    ("theirs", "advice"),
    [
        ("GaussianBlur", "that is blur."),
        ("RandomErasing", "that is cutout."),
        ("fliplr", "that is flip."),
        ("A.RandomRain", "that is rain."),
        ("{RandomResizedCrop: {size: 3}}", "that is resized_crop."),
        ("Affine", "rotate, shift, zoom, shear"),
        ("Normalize", "the key normalize"),
        ("rotat", "Did you mean 'rotate'"),
        ("Superpixels", "`augcli transforms` lists them"),
    ],
)
def test_another_library_s_name_gets_ours(theirs, advice):
    with pytest.raises(augcli.SpecError) as error:
        parse_spec(f"transforms: [{theirs}]")
    assert advice in str(error.value)
