from collections import Counter

import numpy as np
import pytest
from helpers import TURN, gap, load, photo, records, save
from scipy import ndimage, stats

import augcli
from augcli.transforms.draws import Draws


def adds(levels, **keys):
    return {"channel_shift": {"levels": levels, **keys}}


def shares(step):
    """How often a black pixel ends at each level."""
    spec, black = augcli.load_spec({"transforms": [step]}), np.zeros((1, 1), np.uint8)
    counts = Counter(int(augcli.augment(spec, black, seed)[0, 0]) for seed in range(1500))
    return {level: count / 1500 for level, count in counts.items()}


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (adds(1, p=0.3), {0: 0.7, 1: 0.3}),
        (adds({"choice": [5, 9]}, per_channel=False), {5: 0.5, 9: 0.5}),
        ({"one_of": [adds(1), adds(2)]}, {1: 0.5, 2: 0.5}),
        ({"one_of": {"steps": [adds(1), adds(2), adds(4)], "weights": [3, 0, 1]}}, {1: 0.75, 4: 0.25}),
        ({"some_of": {"steps": [adds(1), adds(2), adds(4)], "count": 2}}, {3: 1 / 3, 5: 1 / 3, 6: 1 / 3}),
        ({"sequence": {"steps": [adds(1), adds(2, p=0.5)], "p": 0.5}}, {0: 0.5, 1: 0.25, 3: 0.25}),
        ({"sequence": [adds(1, p=0.5), adds(2, p=0.5)]}, dict.fromkeys(range(4), 0.25)),
    ],
)
def test_choices_fall_as_often_as_they_say(step, expected):
    assert shares(step) == pytest.approx(expected, abs=0.04)


def drawn(out, *steps, copies=20):
    augcli.run({"copies": copies, "transforms": steps}, save("a.png"), out, workers=0)
    return [record["draws"] for record in records(out)]


def test_editing_or_adding_a_step_leaves_the_draws_of_the_others():
    before = drawn("one", "brightness", TURN)
    after = drawn("two", "blur", {"brightness": {"factor": 1.1, "p": 0.5}}, TURN)
    assert [draws[-1] for draws in before] == [draws[-1] for draws in after]


@pytest.mark.parametrize(("policy", "most"), [("rand_augment", 2), ("trivial_augment", 1)])
def test_a_policy_reaches_all_its_steps(policy, most):
    picks = [draws[0][policy]["steps"] for draws in drawn("out", policy, copies=300)]
    assert max(map(len, picks)) == most
    assert len({name for steps in picks for step in steps for name in step}) == 11


def test_rand_augment_at_magnitude_0_leaves_a_full_range_picture_nearly_alone():
    spec = {"transforms": [{"rand_augment": {"magnitude": 0, "count": 1}}]}
    assert np.median([gap(augcli.augment(spec, photo(), seed), photo()) for seed in range(30)]) == 0


@pytest.mark.parametrize("alpha", [0.2, 1, 8])
def test_beta_draws_agree_with_scipy(alpha):
    values = [Draws(b"%d" % seed).beta(alpha) for seed in range(2000)]
    assert stats.kstest(values, stats.beta(alpha, alpha).cdf).statistic < 0.04


@pytest.mark.parametrize(("policy", "most"), [("trivial_augment", 32), ({"rand_augment": {"count": 1}}, 30)], ids=str)
def test_a_policy_shifts_as_far_as_torchvision_s(policy, most):
    image = np.zeros((224, 224), np.uint8)
    image[111:114, 111:114] = 255
    augcli.run({"copies": 400, "transforms": [policy]}, save("a.png", image), "out", workers=0)
    shifted = [load(f"out/{record['path']}") for record in records() if "shift" in str(record["draws"])]
    distances = [abs(np.subtract(ndimage.center_of_mass(pixels), 112)).max() for pixels in shifted]
    assert max(distances) == pytest.approx(most, abs=1)
