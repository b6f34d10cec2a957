import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, gap, names, photo, run, save, tree

import augcli

TRAIN = np.stack([photo(6, 5, seed) for seed in range(40)])
LEVELS = TRAIN.astype(float)
IMAGE = LEVELS[0]


@pytest.fixture
def data_set():
    for number, image in enumerate(TRAIN):
        save(f"in/train/{number:02}.png", image)
    save("in/val/white.png", np.full((5, 6, 3), 255, np.uint8))


def whitened(images, epsilon):
    flat = (images - images.mean(axis=(0, 1, 2))).reshape(len(images), -1)
    vectors, values, _ = np.linalg.svd(flat.T @ flat / len(flat))
    return (flat @ (vectors / np.sqrt(values + epsilon)) @ vectors.T).reshape(images.shape)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"rescale": "1/255"}, IMAGE / 255),
        ({"rescale": "1/255", "mean": [0.4, 0.5, 0.6], "std": 0.2}, (IMAGE / 255 - (0.4, 0.5, 0.6)) / 0.2),
        ({"samplewise_center": True}, IMAGE - IMAGE.mean()),
        ({"samplewise_std": True}, (IMAGE - IMAGE.mean()) / (IMAGE.std() + 1e-6)),
        ({"per_image_standardization": True}, (IMAGE - IMAGE.mean()) / IMAGE.std()),
        ({"featurewise_center": True}, IMAGE - LEVELS.mean(axis=(0, 1, 2))),
        ({"featurewise_std": True}, (IMAGE - LEVELS.mean(axis=(0, 1, 2))) / (LEVELS.std(axis=(0, 1, 2)) + 1e-6)),
        ({"rescale": "1/255", "zca": True, "zca_epsilon": 0.01}, whitened(LEVELS / 255, 0.01)[0]),
        ({"channels": "first"}, IMAGE.transpose(2, 0, 1)),
    ],
)
def test_each_option_follows_its_formula_on_the_training_sources_alone(data_set, options, expected):
    augcli.run({"format": "npy", "normalize": options}, "in", "out", workers=0)
    result = np.load("out/train/aug_00_0.npy")
    assert result.dtype == np.float32
    assert gap(result, expected) < 1e-4


def test_a_nearly_flat_image_is_divided_by_tensorflow_s_floor():
    flat = np.array([[0, 0], [0, 1]], np.uint8)
    assert augcli.augment({"normalize": {"per_image_standardization": True}}, flat).max() == 0.75 / 0.5


def test_statistics_are_the_same_at_any_worker_count_and_serve_another_run(data_set):
    for workers in (1, 3):
        run("-j", workers, out=f"out{workers}", format="npy", normalize={"zca": True})
    assert tree("out1") == tree("out3")
    given = {"zca": True, "statistics": "out1/aug.statistics.npz"}
    run(source="in/val", format="npy", normalize=given)
    assert gap(np.load("out/aug_white_0.npy"), np.load("out1/val/white.npy")) == 0
    assert "another rescale" in run(source="in/val", format="npy", normalize=given | {"rescale": 2}, code=2)


def test_statistics_of_format_version_1_are_read():
    shutil.copy(ROOT / "tests/fixtures/version_1/out/aug.statistics.npz", "old.npz")
    result = augcli.augment({"normalize": {"featurewise_center": True, "statistics": "old.npz"}}, TRAIN[0])
    assert gap(result, IMAGE - np.load("old.npz")["mean"]) < 1e-4


def test_zca_on_large_images_is_refused_with_its_cost():
    save("in/a.png", photo(224, 224))
    assert "would need 906 GB" in run(format="npy", normalize={"zca": True}, code=2)
    assert not Path("out").exists()


def test_an_npz_gives_class_folders():
    np.savez("in.npz", x=TRAIN[:3], y=[[2], [10], [2]])
    assert run(source="in.npz")["layout"] == "npz"
    assert names() == ["10/aug_000001_0.png", "2/aug_000000_0.png", "2/aug_000002_0.png"]


class Tripwire:
    def __reduce__(self):
        return open, ("unpickled", "w")


def test_nothing_is_unpickled():
    np.savez("in.npz", x=np.array([Tripwire()]), format_version=np.array(Tripwire()))
    assert "pickled" in run(source="in.npz", code=2)
    assert "not a statistics file" in run(
        source=save("a.png"), format="npy", normalize={"zca": True, "statistics": "in.npz"}, code=2
    )
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(("side", "is_noted"), [(3, False), (5, True)])
def test_zca_on_fewer_images_than_values_is_pointed_out(side, is_noted):
    np.savez("in.npz", x=TRAIN[:, :side, :side])
    summary = augcli.run({"format": "npy", "normalize": {"zca": True}}, "in.npz", "out", workers=0)
    assert ("40 images of 75 values" in " ".join(summary.notes)) == is_noted == any("ZCA" in n for n in summary.notes)
