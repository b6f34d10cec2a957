"""What the values of masks mean, across a whole data set."""

from pathlib import Path

import numpy as np
import pytest
from helpers import MIRROR, load, photo, records, save, write
from labelled import make_voc, square, voc_file
from PIL import Image

import augcli

PAD = {"preprocess": [{"resize": {"width": 40, "height": 40, "mode": "pad"}}]}
RED, GREEN = (255, 0, 0), (0, 255, 0)


def bands(*values):
    return np.repeat(np.array(values, np.uint8), 40 // len(values))[None].repeat(20, axis=0)


def put(stem, mask, image=None):
    save(f"in/images/{stem}.png", photo(40, 20) if image is None else image)
    save(f"in/masks/{stem}.png", mask)


def expand(**keys):
    assert not augcli.run(keys, "in", "out", workers=0).failures
    return [(f"out/{record['path']}", f"out/{min(record['labels'])}") for record in records()]


def paletted(ids, *colors):
    mask = Image.fromarray(ids)
    mask.putpalette([level for color in colors for level in color])
    return mask


def test_a_palette_for_each_file_keeps_its_colours_through_a_mosaic():
    for stem, color in {"a": RED, "b": GREEN}.items():
        mask = paletted(bands(0, 1), (0, 0, 0), color)
        put(stem, mask, mask.convert("RGB"))
    meanings = set()
    for image, mask in expand(copies=4, transforms=["mosaic"], interpolation="nearest"):
        colors = np.asarray(Image.open(mask).convert("RGB"))
        assert (colors == load(image)).all()
        meanings |= set(zip(load(mask).ravel().tolist(), map(tuple, colors.reshape(-1, 3).tolist()), strict=True))
    assert len(meanings) == len(dict(meanings)) == 3


def test_one_bit_beside_0_and_255_gains_no_value():
    put("a", Image.fromarray(bands(0, 1) > 0), bands(0, 255))
    put("b", bands(255, 0), bands(255, 0))
    for image, mask in expand(copies=4, transforms=["mosaic"], interpolation="nearest"):
        assert (load(mask) == load(image)).all()


@pytest.mark.parametrize(
    ("values", "names", "fill"),
    [
        ((0, 0, 0, 1), "", 0),
        ((0, 1, 1, 2), "background\nroad\ncar", 0),
        ((0, 1, 2, 255), "", 255),
        ((0, 1, 1, 2), "sky\nroad\nvoid", 2),
    ],
    ids=["covers most", "by its name", "255 stands apart", "named void"],
)
def test_the_fill_is_the_background_or_the_value_to_ignore(values, names, fill):
    put("a", bands(*values))
    write("in/classes.txt", names)
    ((_, mask),) = expand(**PAD)
    assert set(load(mask)[:10].ravel()) == {fill}


@pytest.mark.parametrize(
    "keys", [PAD, {"fill": 0, "transforms": [{"rotate": {"degrees": 20}}]}, {"transforms": ["cutout"]}]
)
@pytest.mark.parametrize("values", [(0, 1, 1, 2), (0, 255, 255, 255), (0, 128, 128, 255), (1, 2, 2, 3)])
def test_where_0_may_be_a_class_a_fill_must_be_named(values, keys):
    put("a", bands(*values))
    with pytest.raises(augcli.DataError, match="mask_fill"):
        expand(**keys)
    assert not Path("out").exists()
    ((_, mask),) = expand(**keys, labels={"mask_fill": 254})
    assert 254 in load(mask)


def test_steps_that_show_no_fill_need_none():
    put("a", bands(0, 1, 1, 2))
    ((_, mask),) = expand(transforms=["rotate", "crop", "flip"])
    assert set(load(mask).ravel()) == {0, 1, 2}


def test_a_mask_of_one_bit_does_not_take_the_fill_for_its_class():
    put("a", Image.fromarray(bands(0, 0, 0, 1) > 0))
    ((_, mask),) = expand(**PAD, labels={"mask_fill": 255})
    assert np.bincount(load(mask).ravel())[[0, 1, 255]].tolist() == [600, 200, 800]


def test_flip_classes_swaps_ids_by_number_or_name():
    put("a", bands(0, 0, 1, 2, 0))
    write("in/classes.txt", "background\nleft\nright")
    ((_, mask),) = expand(transforms=[MIRROR], labels={"flip_classes": [["left", 2]]})
    assert load(mask)[0, ::8].tolist() == [0, 1, 2, 0, 0]


@pytest.mark.parametrize("step", [{"pad": {"fill": "reflect"}}, {"resize": {"mode": "pad", "fill": "reflect"}}])
def test_a_step_s_own_reflection_is_refused_as_the_spec_s_is(step):
    put("a", bands(0, 0, 1, 2))
    with pytest.raises(augcli.DataError, match="flip_classes on masks"):
        expand(transforms=[step], labels={"flip_classes": [[1, 2]]})
    Path("in").rename("masks")
    make_voc({"a": "train"})
    voc_file("a", (25, 25, 44, 56))
    save("in/SegmentationObject/a.png", square("a", 1))
    with pytest.raises(augcli.DataError, match="number each object once"):
        expand(transforms=[step])
