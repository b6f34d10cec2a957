"""Pictures and files for data sets as people keep them. Each picture has one white box, on ground of its own."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import MIRROR, photo, save, write
from PIL import Image

import augcli

SIZE = 80, 60
BOX = 10, 20, 30, 50
MIRRORED = 50, 20, 70, 50
YOLO_ROW = "0 0.25 0.583333 0.25 0.5\n"
IDS = range(5)


def scene(seed, box=BOX):
    pixels = photo(*SIZE, seed=list(os.fsencode(str(seed)))) // 2
    pixels[box[1] : box[3], box[0] : box[2]] = 255
    return pixels


def shots(*paths):
    for path in paths:
        save(f"in/{path}", scene(path), quality=95)


def outline(path, box=BOX, value=255):
    pixels = np.zeros(SIZE[::-1], np.uint8)
    pixels[box[1] : box[3], box[0] : box[2]] = value
    save(f"in/{path}", pixels)


def filed(*folders, classes=("ant", "bee")):
    shots(*(f"{folder}/{name}/{n}.jpg" for folder in folders for name in classes for n in IDS))


def put(path, content):
    return write(f"in/{path}", content if isinstance(content, str | bytes) else json.dumps(content))


def got(path):
    return json.loads(Path("out", path).read_text())


def said(path):
    return Path("out", path).read_text().splitlines()


def box_in(path):
    ys, xs = np.nonzero(np.asarray(Image.open(f"out/{path}").convert("L")) > 200)
    return xs.min(), ys.min(), xs.max() + 1, ys.max() + 1


def mirror(source="in", out="out", **keys):
    """A run that mirrors each copy, and in which nothing fails."""
    summary = augcli.run({"transforms": [MIRROR]} | keys, source, out, workers=0)
    assert not summary.failures, summary.failures
    return summary


def refusal(source="in", **keys):
    with pytest.raises(augcli.DataError) as caught:
        mirror(source, **keys)
    assert not Path("out").exists()
    return str(caught.value)


def choices(message):
    """What a refusal prints to paste, as it is printed."""
    return [yaml.safe_load(block) for block in message.split("\n\n")[1:]]


def follow_each(source="in", **keys):
    """The summary of a run under each choice of a refusal."""
    offered = choices(refusal(source, **keys))
    assert offered
    return [mirror(source, f"out{at or ''}", **keys | choice) for at, choice in enumerate(offered)]


def voc_xml(name="ant", inside="", box=BOX):
    corners = zip(("xmin", "ymin", "xmax", "ymax"), np.add(box, (1, 1, 0, 0)), strict=True)
    bndbox = "".join(f"<{tag}>{value}</{tag}>" for tag, value in corners)
    return f"<annotation><object><name>{name}</name>{inside}<bndbox>{bndbox}</bndbox></object></annotation>"


def coco_json(names, image=(), **fields):
    images = [{"id": at, "file_name": name, **dict(image)} for at, name in enumerate(names)]
    notes = [
        {"id": at, "image_id": at, "category_id": 4, "bbox": [10, 20, 20, 30], **fields} for at in range(len(names))
    ]
    return {"images": images, "annotations": notes, "categories": [{"id": 4, "name": "ant"}]}
