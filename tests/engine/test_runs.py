"""Run-length objects, against pycocotools and against the paint."""

import numpy as np
import pytest
import shapely
from coco_sets import coco_outputs, make_coco, mask_of, runs_of
from helpers import MIRROR, photo, run
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as coco_mask

from augcli.codec.runs import decode_runs, encode_runs
from augcli.data.objects import Bitmap
from augcli.engine import bitmaps, regions
from augcli.errors import ImageError

pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
MASKS = arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.integers(0, 1))


def blobs():
    mask = np.zeros((90, 120), bool)
    mask[11:70, 33:] = photo(87, 59, channels=1) > 120
    return mask


@given(MASKS, st.sampled_from([0, 1, 700]), st.sampled_from([0, 2]))
def test_runs_are_read_and_written_as_pycocotools_does(patch, before, after):
    mask = np.pad(patch, (before, after))
    size, encoded = mask.shape[::-1], runs_of(mask)
    bitmap = Bitmap(*decode_runs(encoded))
    assert np.array_equal(bitmaps.on_canvas(bitmap, size), mask)
    assert [bitmap.left, bitmap.top, *bitmap.pixels.shape[::-1]] == coco_mask.toBbox(encoded).tolist()
    assert encode_runs(patch, before, before, size, compressed=True) == encoded
    plain = encode_runs(patch, before, before, size, compressed=False)
    assert coco_mask.frPyObjects(plain, *mask.shape)["counts"].decode() == encoded["counts"]
    assert np.array_equal(decode_runs(plain)[0], bitmap.pixels)


@given(MASKS)
def test_an_outline_holds_exactly_the_pixels(patch):
    outline = regions.of_bitmap(Bitmap(patch, 3, 4))
    y, x = np.indices(patch.shape) + 0.5
    assert outline.is_valid
    assert outline.area == patch.sum()
    assert np.array_equal(shapely.contains_xy(outline, x + 3, y + 4), patch)


@pytest.mark.parametrize(
    "damage",
    [
        *({"counts": counts} for counts in ("", "9", "9a", "9 9", "9é", "o" * 50, None, 12)),
        *({"counts": counts} for counts in ([], [5, 6], [5, 8], [13, -1], [6.5, 5.5], [[12]], [10**30])),
        *({"size": size} for size in (None, [12], [-3, -4], ["3", "4"], [10**6, 10**6])),
    ],
    ids=str,
)
def test_malformed_runs_are_refused(damage):
    with pytest.raises(ImageError, match="run-length mask"):
        decode_runs({"size": [3, 4], "counts": [5, 7]} | damage)


@pytest.mark.parametrize("damage", [lambda text: text[:20], lambda text: text + "55"], ids=["short", "long"])
def test_damaged_runs_fail_their_image_by_name(damage):
    encoded = runs_of(blobs())
    make_coco([{"segmentation": encoded | {"counts": damage(encoded["counts"])}}], photo(120, 90))
    said = run(code=1, transforms=["flip"])["said"]
    assert "0.png" in said and "run-length mask" in said


@pytest.mark.parametrize("fill", [0, "reflect", "wrap"])
@pytest.mark.parametrize(
    ("steps", "most_wrong"),
    [
        ([MIRROR, "rotate90", {"shift": {"x": [-0.4, 0.4], "whole_pixels": True}}], 0),
        (["transpose", {"crop": {"width": 70, "height": 130}}], 0),
        ([{"resize": {"width": 60, "height": 45}}], 0),
        (["cutmix"], 0),
        (["mosaic", {"rotate": {"degrees": [-90, 90]}}], 0.005),
        ([{"zoom": {"factor": [0.6, 3]}}, {"perspective": {"amount": 0.2}}], 0.005),
        ([{"elastic": {"pixels": 8}}, {"lens_distortion": {"strength": [-0.25, 0.5]}}], 0.005),
    ],
    ids=str,
)
def test_a_run_length_object_goes_where_its_paint_goes(steps, most_wrong, fill):
    make_coco([{"segmentation": runs_of(blobs())}], blobs().astype(np.uint8) * 255, images=2)
    keys = {"copies": 3, "fill": fill, "interpolation": "nearest", "labels": {"min_visible": 0, "min_size": 0}}
    for pixels, annotations in coco_outputs(*steps, **keys):
        labelled = np.zeros(pixels.shape, bool)
        for each in annotations:
            labelled |= mask_of(each, pixels.shape)
            assert each["bbox"] == coco_mask.toBbox(each["segmentation"]).tolist()
            assert each["area"] == coco_mask.area(each["segmentation"])
        assert (labelled != (pixels > 127)).sum() <= most_wrong * labelled.sum()
