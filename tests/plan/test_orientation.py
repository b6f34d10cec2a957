"""Labels of pictures that EXIF turns."""

import numpy as np
import pytest
from helpers import gap, load, oriented, save
from labelled import box_of, coco_file, painted_box, read_coco, square

import augcli

QUARTERS = {3: 2, 6: 1, 8: -1}


def write_coco(orientations, labels_are_for, annotations=None, **keys):
    for stem, orientation in orientations.items():
        stored = square(stem) if labels_are_for == "stored" else np.rot90(square(stem), QUARTERS[orientation])
        save(f"in/train/{stem}.png", stored, exif=oriented(orientation))
    coco_file("in/annotations/instances_train.json", list(orientations), annotations, **keys)


def misses(**keys):
    assert not augcli.run(keys, "in", "out", workers=0).failures
    return [gap(box, painted_box(image)) for image, box in read_coco("out")]


@pytest.mark.parametrize("labels_are_for", ["stored", "upright"])
def test_a_half_turn_is_read_as_the_quarter_turns_beside_it(labels_are_for):
    write_coco({"a": 3, "b": 6, "c": 8}, labels_are_for)
    assert misses() == [0, 0, 0]


def test_the_spec_says_it_where_no_size_does():
    write_coco({"a": 3}, "stored")
    assert misses(labels={"orientation": "stored"}) == [0]


def test_a_box_that_fits_only_the_upright_picture_is_never_turned():
    upright = np.zeros((80, 100), np.uint8)
    upright[10:30, 70:95] = 255
    save("in/train/a.png", np.rot90(upright), exif=oriented(6))
    images = [{"id": "a", "file_name": "a.png", "width": 80, "height": 100}]
    coco_file("in/annotations/instances_train.json", "a", [{"bbox": [70, 10, 25, 20]}], images=images)
    (failure,) = augcli.run({}, "in", "out", workers=0).failures
    assert "labels: {orientation: upright}" in failure.reason
    assert misses(labels={"orientation": "upright"}) == [0]


def test_where_the_sizes_disagree_a_half_turn_fails_by_name():
    write_coco({"a": 3, "b": 6, "c": 6}, "stored")
    save("in/train/c.png", np.rot90(square("c")), exif=oriented(6))
    assert [failure.path for failure in augcli.run({}, "in", "out", workers=0).failures] == ["train/a.png"]


def test_masks_are_read_alike():
    for stem, orientation in {"a": 3, "b": 6}.items():
        save(f"in/images/{stem}.png", square(stem), exif=oriented(orientation))
        save(f"in/masks/{stem}.png", square(stem, 7))
    augcli.run({}, "in", "out", workers=0)
    for stem in "ab":
        assert gap(load(f"out/images/aug_{stem}_0.png") == 255, load(f"out/masks/aug_{stem}_0.png") == 7) == 0
    assert painted_box("out/images/aug_a_0.png") != box_of("a")


def test_an_excluded_picture_still_shows_the_reading():
    write_coco({"a": 3, "b": 6}, "stored")
    assert misses(exclude=["b.png"]) == [0]
