import numpy as np
import pytest
from helpers import cli, photo, save, write
from kept import IDS, coco_json, filed, outline, put, shots
from labelled import make_voc


def digits():
    for n in IDS:
        save(f"in/{n}/a.png", photo(28, 28, n, channels=1))


def masks():
    shots("images/a.jpg")
    outline("masks/a.png")


def unpaired_keypoints():
    shots("a.jpg")
    put("a.json", coco_json(["a.jpg"], keypoints=[12, 22, 2, 20, 30, 2]))


def pages():
    save("in/a.png", np.full((700, 500), 250, np.uint8))


@pytest.mark.parametrize(
    ("make", "preset"),
    [
        (lambda: filed("."), "basic"),
        (make_voc, "detection"),
        (masks, "segmentation"),
        (digits, "unmirrored"),
        (unpaired_keypoints, "unmirrored"),
        (pages, "documents"),
    ],
)
def test_it_prints_the_preset_for_the_kind_of_data(make, preset):
    make()
    text = cli("init", "--for", "in").stdout
    assert text == cli("init", preset).stdout
    cli("run", write("spec.yaml", text), "in", "out", "-n", 1)


def test_it_settles_each_doubt_and_says_so():
    filed(".", classes=("ant", "bee", "test"))
    put("grades.json", {f"ant/{n}.jpg": "good" for n in IDS})
    done = cli("init", "--for", "in")
    assert done.stdout.count("# CHECK") == done.stderr.count("Check the spec") == 2
    assert "Splits: none (10), test (5)." in cli("run", write("spec.yaml", done.stdout), "in", "out").stderr
