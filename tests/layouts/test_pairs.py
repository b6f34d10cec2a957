"""Two pictures of one scene move as one."""

import cv2
import numpy as np
import pytest
from helpers import MIRROR, apply, cli, gap, load, names, photo, records, rows, run, save, spec_file, write

import augcli

IDS = range(5)


def scene(number, width=96, height=64):
    return photo(width, height, seed=number)


def shrunk(pixels, by):
    return cv2.resize(pixels, None, fx=1 / by, fy=1 / by, interpolation=cv2.INTER_AREA)


def save_pairs(image, pair, scale=1):
    for number in IDS:
        save(image.format(number), shrunk(scene(number), scale))
        save(pair.format(number), scene(number))


def outputs(root="out"):
    return [[load(f"{root}/{path}") for path in (each["path"], *each["pairs"])] for each in records(root)]


@pytest.mark.parametrize(
    ("image", "pair", "written"),
    [
        ("LR/{}.png", "HR/{}.png", ["HR/aug_0_0.png", "LR/aug_0_0.png"]),
        ("noisy/{}.png", "gt/{}.png", ["gt/aug_0_0.png", "noisy/aug_0_0.png"]),
        ("train/input/{}.jpg", "train/target/{}.png", ["train/input/aug_0_0.jpg", "train/target/aug_0_0.png"]),
        ("{}_noisy.png", "{}_clean.png", ["aug_0_noisy_0.png", "aug_0_noisy_0_clean.png"]),
    ],
)
def test_plain_names_need_no_option(image, pair, written):
    save_pairs(f"in/{image}", f"in/{pair}")
    assert run(transforms=[MIRROR])["sources"] == 5
    assert set(written) <= set(names()) and len(names()) == 10
    assert gap(load(f"out/{records()[0]['pairs'][0]}"), scene(0)[:, ::-1]) == 0


def test_a_folder_of_pairs_may_lie_outside():
    save_pairs("east/{}.png", "west/{}.png")
    run("--pair", "west", source="east", transforms=[MIRROR])
    assert gap(load("out/east/aug_3_0.png"), load("out/west/aug_3_0.png")) == 0


def test_a_second_column_names_the_pairs():
    save_pairs("in/a/{}.png", "in/b/{}.png")
    write("in/list.csv", "input,target\n" + "".join(f"a/{number}.png,b/{number}.png\n" for number in IDS))
    run(source="in/list.csv", transforms=["rotate"])
    table = rows("out/list.csv")
    assert len(table) == 5 and all(row["input"] != row["target"] for row in table)
    assert all(gap(load(f"out/{row['input']}"), load(f"out/{row['target']}")) == 0 for row in table)


def test_an_image_that_lacks_its_pair_fails_by_name():
    save_pairs("in/noisy/{}.png", "in/gt/{}.png")
    save("in/noisy/9.png", scene(9))
    assert [each["path"] for each in run(code=1)["failures"]] == ["noisy/9.png"]


@pytest.mark.parametrize(
    "keys",
    [
        {"transforms": [{"crop": {"width": 11, "height": 7}}, "flip", "rotate90"]},
        {"transforms": [{"crop": {"fraction": [0.4, 0.9], "keep_size": False}}]},
        {"tile": {"width": 9, "height": 7, "overlap": 0.3}},
        {"transforms": [{"cutmix": {}}]},
    ],
)
def test_at_a_scale_of_4_crops_fall_on_whole_pixels_of_both(keys):
    save_pairs("in/LR/{}.png", "in/HR/{}.png", scale=4)
    run(copies=3, **keys)
    assert outputs() and all(gap(shrunk(large, 4), small) == 0 for small, large in outputs())


def test_several_scales_with_names_that_are_words_share_their_target():
    for number, name in enumerate(["bird", "head", "baby", "boat"]):
        save(f"in/HR/{name}.png", scene(number))
        for scale in (2, 4):
            save(f"in/LR_bicubic/X{scale}/{name}x{scale}.png", shrunk(scene(number), scale))
    assert run(transforms=[{"crop": {"width": 9, "height": 9}}])["sources"] == 8
    assert all(gap(shrunk(large, len(large) // 9), small) == 0 for small, large in outputs())


def test_a_target_with_pixels_to_spare_is_not_stretched_to_fit():
    with pytest.raises(augcli.DataError, match="crop the larger"):
        augcli.augment({}, scene(0, 21, 21), pairs=[scene(0, 64, 64)])


def test_a_smaller_pair_gets_whole_pixels_too():
    save_pairs("in/LR/{}.png", "in/HR/{}.png", scale=4)
    run(copies=4, input={"images": "HR/*", "pairs": "LR/*"}, transforms=[{"crop": {"width": 42, "height": 30}}])
    assert outputs() and all(gap(shrunk(large, 4), small) == 0 for large, small in outputs())


@pytest.mark.parametrize("step", ["rotate", "zoom", "shear", "perspective", "elastic"])
def test_at_a_scale_of_4_resampling_shifts_nothing(step):
    large = cv2.GaussianBlur(scene(0, 384, 256), (0, 0), 4)
    for seed in range(4):
        result = augcli.augment({"transforms": [step]}, shrunk(large, 4), seed, pairs=[large])
        errors = {
            shift: np.abs(shrunk(np.roll(result.pairs[0], shift, (0, 1)), 4) - result.image.astype(float))[8:-8, 8:-8]
            for shift in [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)]
        }
        assert min(errors, key=lambda shift: errors[shift].mean()) == (0, 0)


def test_noise_goes_to_the_image_alone_unless_the_step_says_otherwise():
    def after(step):
        result = augcli.augment({"transforms": [step]}, scene(0), 1, pairs=[scene(0)])
        return gap(result.image, scene(0)) > 0, gap(result.pairs[0], scene(0)) > 0

    assert after("noise") == after({"gamma": {"applies_to": "image"}}) == (True, False)
    assert after("gamma") == after({"noise": {"applies_to": "all"}}) == (True, True)


def test_two_wide_greys_need_a_word_on_whether_the_pair_is_a_photo():
    for number in IDS:
        for folder in ("noisy", "gt"):
            save(f"in/{folder}/{number}.png", photo(seed=number, channels=1, dtype=np.uint16))
    assert "applies_to: all" in run(code=2, transforms=["gamma"])
    run(transforms=["rotate", {"gamma": {"applies_to": "all"}}])
    assert outputs() and all(gap(image, pair) == 0 for image, pair in outputs())


@pytest.mark.parametrize("channels", [1, 3])
def test_depth_in_8_bits_is_only_moved(channels):
    for number in IDS:
        save(f"in/rgb/{number}.png", scene(number))
        save(f"in/depth/{number}.png", photo(96, 64, number, channels) // 2 * 2)
    run(input={"images": "rgb/*", "pairs": "depth/*"}, transforms=["rotate", "gamma"])
    assert outputs() and not any((depths % 2).any() for _, depths in outputs())


def test_photos_that_are_named_as_targets_are_no_masks():
    for number in IDS:
        save(f"in/input/{number}.png", scene(number))
        save(f"in/target/{number}.png", scene(number + 10))
    assert run()["carried"] == ["pairs"]


def test_the_image_decides_the_curve_of_its_pair():
    dim = scene(0) // 2
    result = augcli.augment({"transforms": ["autocontrast"]}, dim, 0, pairs=[dim // 2])
    assert gap(result.image, apply(dim, "autocontrast")) == 0 and result.pairs[0].max() < 140


def test_a_changed_pair_makes_its_outputs_stale():
    save_pairs("in/noisy/{}.png", "in/gt/{}.png")
    run(transforms=[MIRROR])
    save("in/gt/2.png", scene(2) // 2)
    run("--overwrite", transforms=[MIRROR])
    assert gap(load("out/gt/aug_2_0.png"), scene(2)[:, ::-1] // 2) == 0
    cli("verify", "out")


def test_an_out_with_pairs_can_be_divided():
    save_pairs("in/a/{}.png", "in/b/{}.png")
    run(copies=2, input={"images": "a/*", "pairs": "b/*"}, transforms=["rotate"])
    run(source="out", out="again", copies=0, keep_originals=True, split={"val": 0.4})
    assert len(outputs("again")) == 10 and all(gap(image, pair) == 0 for image, pair in outputs("again"))


def test_flow_and_preview_show_the_pairs():
    save_pairs("in/LR/{}.png", "in/HR/{}.png", scale=4)
    spec = spec_file(transforms=[{"crop": {"width": 8, "height": 8}}])
    small, large = next(iter(augcli.flow(spec, "in", batch_size=5, workers=0)))
    assert large.shape == (5, 32, 32, 3)
    assert all(gap(shrunk(one, 4), other) <= 1 for one, other in zip(large, small, strict=True))
    cli("preview", spec, "in", "-o", "sheet.png")
    assert load("sheet.png").std() > 10
