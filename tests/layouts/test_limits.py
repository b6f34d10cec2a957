"""Label files that would take memory or time without bound."""

import json
import resource

import pytest
from helpers import run, save, write
from labelled import make_voc, make_yolo, square

ALIASES = "".join(f"k{n}: &k{n} [{', '.join([f'*k{n - 1}' if n else '1'] * 9)}]\n" for n in range(12))
MERGES = "m0: &m0 {a: 1}\n" + "".join(f"m{n}: &m{n} {{<<: [*m{n - 1}, *m{n - 1}]}}\n" for n in range(1, 40))


def capped(*words, megabytes=600, **keys):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    return run(*words, options={"preexec_fn": cap}, **keys)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("nc: 999999999", "past the limit of 100,000"),
        ("names: {0: a, 20230101: b}", "past the limit of 100,000"),
        (ALIASES + "names: *k11", "with aliases expanded"),
        (MERGES + "names: [a, b]", "with aliases expanded"),
    ],
    ids=["nc", "names", "aliases", "merges"],
)
def test_a_huge_yaml_is_refused(config, cause):
    make_yolo()
    write("in/data.yaml", "train: images/train\n" + config)
    assert cause in capped(code=2)


def test_xml_that_is_nested_too_deep_fails_its_image():
    make_voc()
    write("in/Annotations/a.xml", f"<annotation>{'<a>' * 5000}{'</a>' * 5000}</annotation>")
    result = capped(code=1)
    assert result["written"] == 2
    assert "Annotations/a.xml: its elements are nested too deep" in result["failures"][0]["reason"]


def test_the_polygons_of_a_large_coco_file_stay_text_until_they_are_needed():
    """Its 12 million numbers would take 400 MB as floats."""
    save("in/a.png", square("a"))
    ring = json.dumps([10.5, 10.5, 20.5, 10.5, 20.5, 20.5] * 100)
    images = [{"id": number, "file_name": f"{number}.png" if number else "a.png"} for number in range(2000)]
    annotation = '{"image_id": %d, "category_id": 1, "bbox": [10, 10, 10, 10], "segmentation": [%s]}'
    annotations = ",".join(annotation % (1 + number % 1999, ring) for number in range(20_000))
    source = write("in/coco.json", f'{{"images": {json.dumps(images)}, "annotations": [{annotations}]}}')
    assert capped("--dry-run", source=source, megabytes=400)["sources"] == 2000
