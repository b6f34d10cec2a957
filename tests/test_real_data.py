"""Public data sets, where AUGCLI_TEST_DATA names them. docs/performance.md says where they come from."""

import json
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from helpers import DATA, ROOT, gap, load, needs_data, records, rows
from labelled import voc_boxes, yolo_rows
from PIL import Image, ImageOps

import augcli

pytestmark = needs_data
pillow_heif.register_heif_opener()


@pytest.mark.parametrize("name", ["formats", "pngsuite", "exif_orientation"])
def test_every_kind_of_file_comes_out_as_pillow_shows_it(name):
    summary = augcli.run({"format": "png"}, DATA / name, "out")
    assert all("several frames" in failure.reason for failure in summary.failures)
    for record in records():
        source, result = (
            ImageOps.exif_transpose(Image.open(DATA / name / record["source"])),
            Image.open(f"out/{record['path']}"),
        )
        if source.mode.startswith("I"):  # Pillow would clip these.
            assert (
                gap(
                    np.asarray(source) // 256,
                    np.asarray(result) // 256 if result.mode[0] == "I" else np.asarray(result)[..., 0],
                )
                == 0
            )
        else:
            ours, theirs = (np.asarray(each.convert("RGBA")) for each in (result, source))
            seen = ours[..., 3] > 0
            assert gap(ours[seen], theirs[seen]) <= 2, record["source"]


@pytest.mark.parametrize(
    "path", ["miml/miml_labels_1.csv", "miml/miml_labels_2.csv", "roboflow_classes_csv/test/_classes.csv"]
)
def test_each_row_names_a_file_and_has_its_source_s_labels(path):
    augcli.run(ROOT / "sample_configs/basic.yaml", DATA / path, "out", copies=2)
    given = {name.strip(): [cell.strip() for cell in cells] for name, *cells in map(dict.values, rows(DATA / path))}
    written = [list(row.values()) for row in rows(Path("out", Path(path).name))]
    assert len(written) == 2 * len(given)
    for image, *cells, source in written:
        assert load(Path("out", image)).size
        assert cells == given[Path(source).name]


@pytest.mark.parametrize("name", ["roboflow_yolo", "coco8-seg", "coco8-pose", "dota8", "bccd_voc"])
def test_no_steps_give_back_the_label_files(name):
    assert not augcli.run({"copies": 0, "keep_originals": True}, DATA / name, "out").failures
    read = voc_boxes if name == "bccd_voc" else yolo_rows
    for path in (path for record in records() for path in record["labels"]):
        for ours, theirs in zip(read(Path("out", path)), read(DATA / name / path), strict=True):
            is_clipped = name == "dota8" and not 0 <= min(theirs[1:]) <= max(theirs[1:]) <= 1
            assert is_clipped or gap(ours, theirs) < 1e-5, path


def test_no_steps_give_back_the_coco_annotations():
    def read(path):
        content = json.loads(path.read_text())
        files = {image["id"]: image["file_name"] for image in content["images"]}
        return sorted(
            (
                [
                    files[each["image_id"]],
                    each["category_id"],
                    each["bbox"],
                    each["area"],
                    each.get("keypoints"),
                    each["segmentation"],
                ]
                for each in content["annotations"]
            ),
            key=lambda row: row[:3],
        )

    augcli.run({"copies": 0, "keep_originals": True}, DATA / "tiny_coco", "out")
    for path in Path("out").rglob("*.json"):
        assert read(path) == read(DATA / "tiny_coco" / path.relative_to("out"))
