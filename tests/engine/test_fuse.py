import numpy as np
from helpers import gap, photo
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import ndimage

from augcli.engine.fuse import fuse
from augcli.engine.ops import Picture, Style
from augcli.engine.render import render
from augcli.spec import load_spec
from augcli.transforms.base import Scene, play
from augcli.transforms.draws import Draws

EXACT = ["flip", "rotate90", "transpose", "pad", {"crop": {"width": 50, "height": 44}}]
MOVES = [
    *EXACT,
    "rotate",
    "shift",
    "zoom",
    "shear",
    "stretch",
    "perspective",
    "crop",
    {"resize": {"longest": [64, 90]}},
]
COLORS = [
    {"brightness": {"factor": [0.3, 1.6]}},
    {"saturation": {"factor": [0, 1.6]}},
    {"hue": {"degrees": [-180, 180]}},
    *("contrast", "grayscale", "invert", "channel_shift", "channel_shuffle", "white_balance"),
]
CURVES = ["gamma", "posterize", "solarize"]
SEEDS = st.integers(0, 10**6)


def chains(steps):
    return st.lists(st.sampled_from(steps), min_size=2, max_size=5)


def ops_of(steps, seed):
    return play(load_spec({"transforms": steps}).transforms, Draws(b"%d" % seed), Scene(72, 60), [])


def both_ways(ops, image, fill=0):
    one_by_one = Picture(image)
    for op in ops:
        one_by_one = render(one_by_one, [op], Style(fill))
    return render(Picture(image), ops, Style(fill)).pixels, one_by_one.pixels


@given(chains(COLORS), SEEDS, st.sampled_from([1, 3, 4]), st.sampled_from([np.uint8, np.uint16]))
def test_merged_colour_steps_differ_only_by_rounding(steps, seed, channels, dtype):
    assert gap(*both_ways(ops_of(steps, seed), photo(72, 60, channels=channels, dtype=dtype))) <= len(steps)


@given(chains(EXACT + CURVES), SEEDS, st.sampled_from([0, "reflect", "wrap", "nearest"]))
def test_merged_curves_and_exact_moves_are_the_same(steps, seed, fill):
    assert gap(*both_ways(ops_of(steps, seed), photo(72, 60), fill)) == 0


@given(chains(MOVES + COLORS[:2]), SEEDS)
def test_merged_moves_agree_inside_the_area_that_both_keep(steps, seed):
    ops = ops_of(steps, seed)
    moves = [op for op in ops if hasattr(op, "size")]
    kept = ndimage.binary_erosion(np.minimum(*both_ways(moves, np.full((60, 72), 255, np.uint8))) == 255, iterations=2)
    assume(kept.any())
    merged, one_by_one = both_ways(ops, ndimage.gaussian_filter(photo(72, 60), (3, 3, 0)))
    assert gap(merged[kept], one_by_one[kept]) <= 2 * len(steps)


def test_a_run_of_moves_with_its_crop_is_one_resampling():
    assert len(fuse(ops_of([{"flip": {"p": 1}}, "rotate", "shift", "zoom", "crop"], 0))) == 1
