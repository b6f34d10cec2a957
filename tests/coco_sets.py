"""Small COCO data sets, and what a run makes of them."""

import json
from pathlib import Path

import numpy as np
from helpers import load, save, write
from pycocotools import mask as coco_mask

import augcli


def make_coco(annotations, pixels, images=1):
    """Every image has the same pixels and annotations."""
    height, width = pixels.shape[:2]
    listed = [{"id": at, "file_name": f"{at}.png", "width": width, "height": height} for at in range(images)]
    for image in listed:
        save(f"in/{image['file_name']}", pixels)
    placed = [{"image_id": image["id"], "category_id": 1, **each} for image in listed for each in annotations]
    content = {
        "images": listed,
        "annotations": [{"id": at, **each} for at, each in enumerate(placed, 1)],
        "categories": [{"id": 1, "name": "thing"}],
    }
    write("in/annotations.json", json.dumps(content))


def coco_outputs(*steps, **keys):
    """Each output's pixels and annotations."""
    augcli.run({"transforms": steps, **keys}, "in", "out", workers=0)
    content = json.loads(Path("out/annotations.json").read_text())
    return [
        (
            load(f"out/{image['file_name']}"),
            [each for each in content["annotations"] if each["image_id"] == image["id"]],
        )
        for image in content["images"]
    ]


def runs_of(mask):
    encoded = coco_mask.encode(np.asfortranarray(mask, np.uint8))
    return {"size": encoded["size"], "counts": encoded["counts"].decode()}


def mask_of(annotation, shape):
    """As pycocotools reads it."""
    outline = annotation["segmentation"]
    if isinstance(outline, list):
        outline = coco_mask.merge(coco_mask.frPyObjects(outline, *shape[:2]))
    return coco_mask.decode(outline).astype(bool)
