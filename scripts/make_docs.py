"""Writes what the docs take from the code: the transforms with their pictures, and the keys of a spec."""

import math
import re
import shutil
import tempfile
from pathlib import Path

import msgspec

from augcli.runner import Input
from augcli.spec import load_spec, parse_spec
from augcli.spec.describe import SHARED_FIELDS, example, parameters, section_of, summary
from augcli.spec.model import InputSplits, Settings
from augcli.tools.preview import Preview
from augcli.transforms import FAMILIES

DOCS = Path(__file__).parents[1] / "docs"
INTRODUCTION = """\
# Transforms

Every step also takes `p`, the chance that it is applied: 1 by default, and 0.5 for `flip`. `applies_to` is for
[pairs](pairs.md#which-steps-a-pair-gets). A bare name takes the defaults. Each picture shows the source, the example
at the low and the high ends of its ranges, and a random draw.
`augcli transforms NAME` prints the same facts, and `augcli preview --steps` draws such rows for your own images.

The photos are 300x200 pixels and in the public domain (CC0): the cat by Stefan van der Walt, the coffee by Rachel
Michetti. `make docs` generates this page.
"""


def table(cls):
    rows = [(f"`{each.name}`", each.meaning, each.takes, each.default) for each in parameters(cls)]
    rows = [row for row in rows if row[0].strip("`") not in SHARED_FIELDS]
    lines = ["| " + " | ".join(cell.replace(" | ", ", ") for cell in row) + " |" for row in rows]
    return "\n".join(["| Key | Meaning | Takes | Default |", "|---|---|---|---|", *lines]) if lines else ""


def transforms_page():
    index = [f"| {title} | {', '.join(f'[{name}](#{name})' for name in steps)} |" for title, steps in FAMILIES.items()]
    parts = [INTRODUCTION.strip(), "\n".join(["| Family | Steps |", "|---|---|", *index])]
    for title, steps in FAMILIES.items():
        parts.append(f"## {title} steps")
        for name, step in steps.items():
            shown = f"```yaml\n{example(step)}\n```"
            parts += [f"### {name}", summary(step), table(step), shown, f"![{name}](gallery/{name}.jpg)"]
    return "\n\n".join(filter(None, parts)) + "\n"


def spec_page():
    parts = ["## Keys", table(Settings)]
    for field in msgspec.inspect.type_info(Settings).fields:
        if section := section_of(field.type):
            parts += [f"### {field.name}", table(section)]
    parts += ["### input.splits", table(InputSplits)]
    prose = re.split(r"^## Keys$", (DOCS / "spec.md").read_text(), flags=re.MULTILINE)[0]
    return prose + "\n\n".join(parts) + "\n"


def labelled_photos(folder):
    """The photos as a YOLO data set, for a step that needs objects. The one object is the bowl of the spoon."""
    shutil.copytree(DOCS / "photos", folder / "images")
    angles = (step * math.tau / 24 for step in range(24))
    outline = (f"{0.608 + 0.068 * math.cos(angle):.4f} {0.71 + 0.108 * math.sin(angle):.4f}" for angle in angles)
    (folder / "labels/coffee").mkdir(parents=True)
    (folder / "labels/coffee/coffee.txt").write_text(f"0 {' '.join(outline)}\n")
    (folder / "data.yaml").write_text("train: images\nnames: [spoon]\n")
    return Input(folder)


def draw_pictures(scratch):
    photos, labelled = Input(DOCS / "photos"), labelled_photos(scratch)
    for steps in FAMILIES.values():
        for name, step in steps.items():
            spec = parse_spec(f"seed: 1\ntransforms:\n{example(step)}")
            preview = Preview(spec, labelled if step.pastes else photos, str(DOCS / f"gallery/{name}.jpg"), side=210)
            preview.save(preview.step_rows())
    preview = Preview(load_spec(DOCS.parent / "sample_configs/basic.yaml"), photos, str(DOCS / "preview.jpg"), side=200)
    preview.save(preview.source_rows(2, 4))


if __name__ == "__main__":
    (DOCS / "transforms.md").write_text(transforms_page())
    (DOCS / "spec.md").write_text(spec_page())
    with tempfile.TemporaryDirectory() as folder:
        draw_pictures(Path(folder))
