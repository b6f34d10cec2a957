import subprocess
import sys

import numpy as np
import pandas
import pytest
from helpers import (
    MIRROR,
    ROOT,
    TURN,
    apply,
    cli,
    gap,
    load,
    names,
    photo,
    records,
    rows,
    save,
    save_classes,
    spec_file,
    tree,
    write,
)

import augcli


def test_run_writes_what_the_command_writes():
    save_classes(cat=2)
    summary = augcli.run(augcli.load_spec(spec_file(transforms=[TURN])), "in", "out", copies=3, workers=0)
    cli("run", "spec.yaml", "in", "command", "-n", 3)
    assert (summary.sources, summary.written, summary.failed) == (2, 6, 0)
    assert tree() == tree("command")


def test_an_exception_carries_the_command_s_message():
    with pytest.raises(augcli.DataError) as caught:
        augcli.run(spec_file(), "nowhere", "out")
    assert cli("run", "spec.yaml", "nowhere", "out", code=2).stderr == f"Error: {caught.value}\n"


def test_run_takes_arrays_and_data_frames():
    augcli.run({"transforms": [MIRROR]}, (np.stack([photo(), photo(seed=1)]), ["cat", "dog"]), "out")
    assert gap(load("out/dog/aug_000001_0.png"), photo(seed=1)[:, ::-1]) == 0
    frame = pandas.DataFrame({"file": ["cat/aug_000000_0.png"], "tags": [["sea", "sun"]], "note": [None]})
    augcli.run({}, frame, "again", images="out")
    assert [(row["tags"], row["note"]) for row in rows("again/labels.csv")] == [("sea,sun", "")]


def test_augment_repeats_an_output_from_its_recorded_seed():
    spec = {
        "copies": 4,
        "preprocess": [{"crop": {"fraction": [0.7, 0.9]}}],
        "transforms": ["flip", TURN, "color_jitter", "noise", "elastic", "cutout"],
    }
    augcli.run(spec, save("a.png"), "out")
    for record in records():
        assert gap(augcli.augment(spec, load("a.png"), seed=record["seed"]), load(f"out/{record['path']}")) == 0


def test_augment_draws_anew_without_a_seed_and_never_returns_its_input():
    image, spec = photo(), augcli.load_spec(ROOT / "sample_configs/basic.yaml")
    assert gap(augcli.augment(spec, image), augcli.augment(spec, image)) > 0
    for result in (apply(image), apply(image, {"crop": {"width": 48, "height": 5}})):
        assert not np.shares_memory(result, image)


def test_a_changed_dict_or_file_is_read_again():
    spec = {"transforms": [{"brightness": {"factor": 0}}]}
    assert augcli.augment(spec, photo()).max() == augcli.augment(spec_file(**spec), photo()).max() == 0
    spec["transforms"][0]["brightness"]["factor"] = 1
    assert gap(augcli.augment(spec, photo()), photo()) == gap(augcli.augment(spec_file(**spec), photo()), photo()) == 0


@pytest.mark.parametrize(("image", "fix"), [(photo() / 255, "levels"), (photo().transpose(2, 0, 1), "channels last")])
def test_an_array_that_is_no_image_gets_the_fix(image, fix):
    with pytest.raises(augcli.AugcliError, match=fix):
        apply(image, "brightness")


def test_a_function_is_a_step_whose_changes_are_noticed():
    save("in/a.png", photo())
    augcli.run({"copies": 2, "transforms": [lambda image: image // 2]}, "in", "out", workers=2)
    assert gap(load("out/aug_a_1.png"), photo() // 2) == 0
    with pytest.raises(augcli.Refusal):
        augcli.run({"copies": 2, "transforms": [lambda image: image // 3]}, "in", "out")
    with pytest.raises(augcli.ImageError, match="normalize"):
        apply(photo(), lambda image: image / 255)


def test_a_function_s_own_random_draws_differ_between_copies_and_repeat_between_runs():
    spec = {"copies": 8, "transforms": [lambda image: image * np.random.uniform(0.1, 1)]}
    for workers in (1, 2):
        augcli.run(spec, save("a.png"), f"out{workers}", workers=workers)
    assert tree("out1") == tree("out2")
    assert len({tree("out1")[name] for name in names("out1")}) == 8


@pytest.mark.parametrize(
    ("method", "guard", "works"),
    [("fork", "", True), ("spawn", "", False), ("spawn", "if __name__ == '__main__': ", True)],
)
def test_a_script_without_a_guard_works_or_is_told_why_not(method, guard, works):
    save_classes(cat=3)
    script = f"import augcli.execution.pool as pool\npool.START_METHOD = '{method}'\nimport augcli\n"
    script += guard + "print(augcli.run({'copies': 2}, 'in', 'out', workers=2).written)"
    done = subprocess.run([sys.executable, write("script.py", script)], capture_output=True, text=True, timeout=60)
    assert done.stdout == "6\n" if works else "__name__ == '__main__'" in done.stderr.splitlines()[-1]
