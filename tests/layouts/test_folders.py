import os
from pathlib import Path

import pytest
from helpers import TURN, gap, load, names, photo, run, save, save_all, tree, write


def test_sources_that_share_a_stem_get_their_extension():
    save_all("in/a.jpg", "in/a.png", "in/b.png")
    run(format="jpg", copies=2)
    assert names() == [f"aug_{stem}_{copy}.jpg" for stem in ("a_jpg", "a_png", "b") for copy in (0, 1)]


@pytest.mark.parametrize("pair", [("a.png", "A.png"), ("cat/a.png", "Cat/b.png"), ("a.png", "aug_a_0.png")])
def test_any_other_clash_is_refused_before_writing(pair):
    save_all(*(f"in/{name}" for name in pair))
    if len(names("in")) == 1 or Path("IN").exists():
        pytest.skip("this file system ignores case")
    assert "letter case" in run(keep_originals=True, code=2)
    assert not Path("out").exists()


def test_identical_images_get_different_draws():
    for number in range(20):
        save(f"in/{number}.png", photo())
    run(transforms=[TURN])
    assert len({tree()[name] for name in names()}) == 20


def test_clutter_is_passed_over_and_visible_strays_are_counted():
    save_all("in/a.png", "in/__MACOSX/a.png", "in/.ipynb_checkpoints/a.png")
    for name in (".DS_Store", "._a.jpg", "Thumbs.db", "notes.txt"):
        write(f"in/{name}", "x")
    assert "1 file that is not an image" in run()["said"]
    assert list(tree()) == ["aug.manifest.jsonl", "aug_a_0.png"]


def test_odd_names_work_and_one_too_long_is_named():
    odd = ["猫/é 1", "new\nline", os.fsdecode(b"caf\xe9"), "-rf", "100%"]
    save_all(*(f"in/{name}.png" for name in [*odd, "x" * 246]))
    first, again = run(code=1), run(code=1)
    assert set(names()) == {
        f"{folder}{slash}aug_{stem}_0.png" for folder, slash, stem in (n.rpartition("/") for n in odd)
    }
    assert [failure["path"] for failure in first["failures"]] == ["x" * 246 + ".png"]
    assert (again["written"], again["up_to_date"]) == (0, 5)


def test_links_are_followed_loops_end_and_a_dead_link_is_named():
    save_all("in/cat/a.png", "store/dog/b.png")
    os.symlink("../store/dog", "in/dog")
    os.symlink("a.png", "in/cat/twin.png")
    os.symlink("..", "in/cat/loop")
    os.symlink("nowhere.png", "in/dead.png")
    assert [failure["path"] for failure in run(code=1)["failures"]] == ["dead.png"]
    assert names() == ["cat/aug_a_0.png", "cat/aug_twin_0.png", "dog/aug_b_0.png"]


def test_a_named_pipe_does_not_hang_the_run():
    save("in/a.png")
    os.mkfifo("in/pipe.png")
    assert run(code=1)["failures"][0]["path"] == "pipe.png"


def test_a_folder_without_images_leaves_out_alone():
    save("in/a.png")
    run()
    before = tree()
    write("empty/notes.txt", "x")
    assert "no images" in run("--overwrite", source="empty", code=2)
    assert tree() == before


def test_a_class_named_train_is_no_split():
    save_all("in/bus/a.png", "in/car/a.png", "in/train/a.png")
    run()
    assert names() == ["bus/aug_a_0.png", "car/aug_a_0.png", "train/aug_a_0.png"]


@pytest.mark.parametrize("held", ["val", "Valid", "validation", "TEST", "val2017"])
def test_a_split_beside_train_is_written_once_and_untouched(held):
    save_all("in/train/cat/a.jpg", f"in/{held}/cat/b.jpg")
    assert "Held out" in run(copies=2, transforms=[TURN])["said"]
    assert set(names()) == {"train/cat/aug_a_0.jpg", "train/cat/aug_a_1.jpg", f"{held}/cat/b.jpg"}
    assert gap(load(f"out/{held}/cat/b.jpg"), load(f"in/{held}/cat/b.jpg")) == 0


def test_nothing_is_held_out_without_a_training_split():
    save("in/test/a.png")
    run()
    assert names() == ["test/aug_a_0.png"]


def test_augment_splits_chooses_and_a_wrong_name_is_refused():
    save_all("in/train/a.png", "in/val/b.png", "in/test/c.png")
    assert "Did you mean 'train'" in run(augment_splits=["trian"], code=2)
    run(augment_splits=["train", "val"])
    assert names() == ["test/c.png", "train/aug_a_0.png", "val/aug_b_0.png"]


def test_preprocess_reaches_every_image_and_eval_transforms_the_unaugmented():
    save_all("in/train/a.png", "in/val/b.png")
    run(
        keep_originals=True,
        preprocess=[{"resize": {"width": 20, "height": 20}}],
        transforms=[{"pad": {"pixels": 1}}],
        eval_transforms=[{"pad": {"pixels": 2}}],
    )
    sides = {name: len(load(f"out/{name}")) for name in names()}
    assert sides == {"train/a.png": 24, "train/aug_a_0.png": 22, "val/b.png": 24}


def test_exclude_takes_names_folders_and_globs():
    save_all("in/cat/a.png", "in/cat/a_thumb.png", "in/cat/old/b.png", "in/junk/c.png")
    run(exclude=["*_thumb.*", "junk", "cat/old/**"])
    assert names() == ["cat/aug_a_0.png"]


def test_labels_that_cannot_be_carried_are_refused_unless_asked():
    save("in/a.png")
    write("in/a.json", '{"regions": [{"x": 3, "y": 4}]}')
    assert "--layout folders" in run(code=2)
    run("--layout", "folders")
    assert names() == ["aug_a_0.png"]
