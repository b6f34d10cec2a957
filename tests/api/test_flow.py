import multiprocessing
from itertools import islice

import numpy as np
import pandas
import pytest
from helpers import MIRROR, TURN, gap, load, photo, save, save_all, save_classes, write
from labelled import box_of, make_masks, make_yolo

import augcli

SPEC = {"transforms": [TURN]}


def whole(batches):
    return [np.concatenate(part) for part in zip(*batches, strict=True)]


def test_a_folder_gives_class_indices_in_the_order_of_filenames():
    save_classes(cat=3, dog=2)
    batches = augcli.flow({"transforms": [MIRROR]}, "in", batch_size=2, shuffle=False)
    images, labels = whole(batches)
    assert (len(batches), batches.class_names, labels.tolist()) == (3, ["cat", "dog"], [0, 0, 0, 1, 1])
    assert gap(images, [load(f"in/{name}")[:, ::-1] for name in batches.filenames]) == 0


def test_each_epoch_is_new_and_the_same_at_any_worker_count():
    save_classes(cat=3, dog=3)
    one, two = (augcli.flow(SPEC, "in", batch_size=2, workers=workers) for workers in (0, 2))
    first, second = whole(one)[0], whole(one)[0]
    assert not {image.tobytes() for image in first} & {image.tobytes() for image in second}
    assert gap(whole(islice(two.repeat(), 6))[0], np.concatenate([first, second])) == 0


def test_leaving_an_epoch_early_leaves_no_worker():
    save_classes(cat=9)
    for _ in augcli.flow(SPEC, "in", batch_size=1, workers=2):
        assert multiprocessing.active_children()
        break
    assert not multiprocessing.active_children()


def test_labels_and_weights_stay_with_their_images_when_shuffled():
    levels = np.arange(2, 22, dtype=np.uint8)
    x = np.tile(levels[:, None, None, None], (1, 4, 4, 1))
    images, labels, weights = whole(augcli.flow(SPEC, x, levels, batch_size=3, sample_weight=levels * 2))
    assert labels.tolist() != levels.tolist() == sorted(labels)
    assert images[:, 0, 0, 0].tolist() == labels.tolist() == (weights / 2).tolist()


def test_validation_is_apart_and_not_augmented():
    save_classes(cat=5, dog=5)
    spec = SPEC | {"split": {"val": 0.2}}
    train, val = (augcli.flow(spec, "in", subset=subset, shuffle=False) for subset in ("training", "validation"))
    assert (len(train.filenames), len(val.filenames), len({*train.filenames, *val.filenames})) == (8, 2, 10)
    assert gap(whole(val)[0], [load(f"in/{name}") for name in val.filenames]) == 0


@pytest.mark.parametrize(
    ("text", "options", "class_names", "expected"),
    [
        ("image,label\na,dog\nb,cat", {"class_mode": "categorical"}, ["cat", "dog"], [[0, 1], [1, 0]]),
        ("image,label\na,dog\nb,cat", {"class_mode": "binary", "classes": ["dog", "cat"]}, ["dog", "cat"], [0, 1]),
        ('image,labels\na,"sea,sun"\nb,sun', {}, ["sea", "sun"], [[1, 1], [0, 1]]),
        ("image,sun,sea\na,1,1\nb,1,0", {}, ["sun", "sea"], [[1, 1], [1, 0]]),
        ("image,age,mass\na,3,0.5\nb,4,2", {"y_col": ["mass", "age"], "class_mode": "raw"}, [], [[0.5, 3], [2, 4]]),
    ],
)
@pytest.mark.parametrize("as_frame", [False, True])
def test_tables_give_each_form_of_labels(text, options, class_names, expected, as_frame):
    save_all("a.png", "b.png")
    source = write("labels.csv", text)
    batches = augcli.flow(SPEC, pandas.read_csv(source) if as_frame else source, shuffle=False, workers=0, **options)
    assert (batches.class_names, whole(batches)[1].tolist()) == (class_names, expected)


def test_mixed_sizes_need_a_target_size_and_mixed_kinds_come_as_rgb():
    save("in/a.png", photo(20, 30, channels=1))
    save("in/b.png", photo(channels=4, dtype=np.uint16))
    with pytest.raises(augcli.DataError, match="target_size"):
        list(augcli.flow(SPEC, "in"))
    (images,) = augcli.flow({"normalize": {"rescale": 1 / 255}}, "in", target_size=(10, 12))
    assert (images.shape, images.dtype, images.max() <= 1) == ((2, 10, 12, 3), np.float32, True)


def test_a_broken_image_is_named():
    write("in/cat/a.png", "broken")
    with pytest.raises(augcli.ImageError, match=r"cat/a\.png"):
        list(augcli.flow(SPEC, "in"))


def test_mixing_gives_soft_labels():
    x = np.stack([np.full((8, 8, 3), level, np.uint8) for level in (0, 200)])
    images, labels = whole(augcli.flow({"transforms": ["mixup"]}, x, [0, 1]))
    assert gap(images.mean(axis=(1, 2, 3)), labels[:, 1] * 200) <= 0.5


def test_masks_come_with_their_images():
    make_masks()
    images, masks = whole(augcli.flow({"transforms": ["flip", "rotate90"]}, "in", batch_size=1, target_size=(80, 80)))
    assert ((images[..., 0] > 127) != (masks == 7)).mean() < 0.01


def test_objects_come_with_their_images():
    make_yolo()
    ((_, objects),) = augcli.flow({}, "in", shuffle=False)
    assert gap([each["boxes"][0] for each in objects], [box_of("a"), box_of("b")]) < 1e-6
    assert objects[0]["classes"].tolist() == [1]


def test_masks_given_as_y_are_refused_and_not_left_behind():
    x = np.stack([photo(), photo()])
    with pytest.raises(augcli.DataError, match="would not move"):
        augcli.flow(SPEC, x, x[..., 0])


def test_the_training_subset_does_not_depend_on_what_is_augmented():
    save_all("in/train/a.png", "in/val/b.png")
    assert augcli.flow({"augment_splits": ["val"]}, "in").filenames == ["train/a.png"]


def test_numbered_classes_go_by_value():
    save_all("a.png", "b.png")
    assert augcli.flow({}, pandas.DataFrame({"image": ["a", "b"], "label": [10, 2]})).class_names == ["2", "10"]
