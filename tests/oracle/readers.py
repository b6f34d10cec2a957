"""Reads OUT as a trainer would. A reader takes the folder, and returns an entry for each image that is listed."""

import json
import os
import re
import warnings
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import yaml
from helpers import load, rows
from PIL import Image
from pycocotools import mask as run_lengths

from oracle import require
from oracle.scenes import Entry, Thing
from oracle.writers import CORNERS

SPLITS = ("train", "val", "test")
IMAGE_ENDINGS = (".png", ".bmp", ".jpg")


def split_in(path):
    return next((word for word in re.split(r"[/_.]", str(path)) if word in SPLITS), "")


def _images(folder):
    return sorted(path for path in folder.rglob("*") if path.suffix in IMAGE_ENDINGS)


def _name(path, root):
    return os.path.relpath(path, root)


def _is_there(path):
    """A history may have lost or emptied it. The checks know whether it did."""
    return path.is_file() and path.stat().st_size > 0


def _mask(path):
    return load(path) if _is_there(path) else None


def _mask_names(root):
    path = root / "classes.txt"
    return path.read_text().splitlines() if path.exists() else None


def folders(root):
    entries = []
    for path in _images(root):
        is_filed = path.parent != root and path.parent.name not in SPLITS
        weights = {path.parent.name: 1} if is_filed else None
        entries.append(Entry(_name(path, root), split_in(_name(path, root)), weights))
    return entries


def masks(root):
    entries = []
    for path in _images(root):
        if "images" in path.parts:
            name = _name(path, root)
            mask = _mask(root / Path(name.replace("images/", "masks/")).with_suffix(".png"))
            entries.append(Entry(name, split_in(name), mask=mask, classes=_mask_names(root)))
    return entries


def weights_file(path):
    """`<prefix>.labels.csv`, which stands beside any layout of classes."""
    entries = []
    for row in rows(path):
        weights = {key.removeprefix("weight_"): float(row[key]) for key in row if key.startswith("weight_")}
        entries.append(Entry(row["image"], row["split"], weights))
    return entries


def _check_size(path, width, height):
    if _is_there(path):
        with Image.open(path) as image:
            require(image.size == (int(width), int(height)), f"index: {path} is listed as {width}x{height}")


def table(root):
    require((root / "labels.csv").exists(), "index: there is no labels.csv")
    entries = []
    for row in rows(root / "labels.csv"):
        entry = Entry(row.get("image") or row["filename"], row.get("split", ""))
        if "width" in row:
            _check_size(root / entry.path, row["width"], row["height"])
        if "xmin" in row:
            name = row.get("label") or row.get("class")
            entry.things = [Thing(name, tuple(float(row[key]) for key in CORNERS))] if row["xmin"] else []
        elif "mask" in row:
            entry.mask, entry.classes = _mask(root / row["mask"]), _mask_names(root)
        elif "label" in row:
            entry.weights = {row["label"]: 1} if row["label"] else {}
        else:
            entry.classes = [name for name in row if name not in ("image", "split", "source", "augcli_source")]
            entry.weights = {name: float(row[name]) for name in entry.classes}
        if entry.things and entries and entries[-1].path == entry.path:
            entries[-1].things += entry.things
        else:
            entries.append(entry)
    return entries


def yolo(root):
    require((root / "data.yaml").exists(), "index: there is no data.yaml")
    config = yaml.safe_load((root / "data.yaml").read_text())
    entries = []
    for split in SPLITS:
        # A trainer needs a val key, so with nothing held out it may name the training images.
        if split != "train" and config.get(split) == config["train"]:
            continue
        for image in _yolo_images(root, config.get(split) or []):
            labels = Path(str(image).replace("/images/", "/labels/")).with_suffix(".txt")
            things = _yolo_things(labels, image, config) if labels.exists() and _is_there(image) else None
            entries.append(Entry(_name(image, root), split, things=things, classes=config["names"]))
    return entries


def _yolo_images(root, places):
    for place in [places] if isinstance(places, str) else places:
        require((root / place).exists(), f"index: data.yaml names {place}, which is not there")
        if (root / place).is_dir():
            yield from _images(root / place)
        else:
            yield from (root / line for line in (root / place).read_text().split())


def _yolo_things(labels, image, config):
    with Image.open(image) as opened:
        size = opened.size
    lines = [np.array(line.split(), float) for line in labels.read_text().splitlines() if line]
    require(len({len(line) == 5 for line in lines}) < 2, f"rows: {labels.name} has both boxes and polygons")
    things = []
    for line in lines:
        # No paint has such a name, so it is a fault in any output that is checked.
        thing = Thing(config["names"][int(line[0])] if 0 <= line[0] < len(config["names"]) else f"class {line[0]:g}")
        if len(line) == 5 or "kpt_shape" in config:
            centre, sides = line[1:3] * size, line[3:5] * size
            thing.box = (*(centre - sides / 2), *(centre + sides / 2))
            shape = config.get("kpt_shape", (0, 3))
            require(len(line) == 5 + np.prod(shape), f"rows: {labels.name} has a row that does not fit kpt_shape")
            points = line[5:].reshape(shape)
            thing.keypoints = [_yolo_keypoint(point, size, labels) for point in points]
        else:
            thing.rings = [line[1:].reshape(-1, 2) * size]
        things.append(thing)
    return things


def _yolo_keypoint(point, size, labels):
    x, y = point[:2] * size
    if len(point) == 3:
        return x, y, point[2]
    require(point.any(), f"keypoints: {labels.name} has a point at 0 0, which is loaded as seen")
    require(point.min() >= -0.01, f"keypoints: {labels.name} has a value under -0.01, for which it is discarded")
    return x, y, 0 if point.min() < 0 else 2


def _on_record(root):
    return "".join(path.read_text() for pattern in ("*.manifest.jsonl", ".*.journal.*") for path in root.glob(pattern))


def coco(root):
    entries = []
    # A file that was left behind by a lost manifest is not augcli's to mend.
    on_record = _on_record(root)
    for path in sorted(path for path in root.glob("annotations/*.json") if path.name in on_record):
        content, split = json.loads(path.read_text()), split_in(path.name)
        names = {category["id"]: category["name"] for category in content["categories"]}
        for part in ("images", "annotations"):
            ids = [item["id"] for item in content[part]]
            require(len(set(ids)) == len(ids), f"index: {path.name} gives two {part} one id")
        things = defaultdict(list)
        for annotation in content["annotations"]:
            things[annotation["image_id"]].append(_coco_thing(annotation, names))
        for image in content["images"]:
            entry = Entry(f"{split}/{image['file_name']}", split, things=things.pop(image["id"], []))
            entry.classes = [names[number] for number in sorted(names)]
            entries.append(entry)
        require(not things, f"index: {path.name} has annotations of no image")
    return entries


def _coco_thing(annotation, names):
    left, top, width, height = annotation["bbox"]
    thing = Thing(names[annotation["category_id"]], (left, top, left + width, top + height), rounding=0.02)
    thing.is_crowd = bool(annotation.get("iscrowd"))
    thing.keypoints = np.reshape(annotation.get("keypoints", []), (-1, 3)).tolist()
    outline = annotation.get("segmentation") or []
    if isinstance(outline, list):
        thing.rings = [np.reshape(ring, (-1, 2)) for ring in outline]
        return thing
    if isinstance(outline["counts"], list):
        outline = run_lengths.frPyObjects(outline, *outline["size"])
    with warnings.catch_warnings(action="ignore"):
        thing.bitmap = run_lengths.decode(outline).astype(bool)
    return thing


def voc(root):
    lists = {path.stem: path.read_text().splitlines() for path in root.glob("ImageSets/Main/*.txt")}
    # An id does not say its extension, and the user may have put a namesake there.
    on_record, found = _on_record(root), _images(root / "JPEGImages")
    found.sort(key=lambda path: f'"path":"{_name(path, root)}"' in on_record)
    images = {path.stem: _name(path, root) for path in found}
    entries = {split: [_voc_entry(root, stem, split, images) for stem in lists.get(split, [])] for split in SPLITS}
    both = lists.get("train", []) + lists.get("val", [])
    require(sorted(lists.get("trainval", both)) == sorted(both), "index: trainval.txt is not train.txt and val.txt")
    for name, lines in lists.items():
        subject, _, split = name.rpartition("_")
        if subject and split in SPLITS:
            _check_class_list(name, subject, dict(line.split() for line in lines), entries[split])
    return [entry for split in SPLITS for entry in entries[split]]


def _check_class_list(name, subject, flags, entries):
    by_stem = {Path(entry.path).stem: entry for entry in entries}
    require(flags.keys() <= by_stem.keys(), f"index: {name}.txt lists images that its split's list does not")
    for stem, flag in flags.items():
        if (things := by_stem[stem].things) is not None:
            is_shown = any(thing.name == subject for thing in things)
            require(is_shown == (flag == "1"), f"index: {name}.txt gives {stem} the flag {flag}, against its XML")


def _voc_entry(root, stem, split, images):
    entry = Entry(images.get(stem, f"JPEGImages/{stem}"), split, mask=_mask(root / f"SegmentationClass/{stem}.png"))
    if entry.mask is not None:
        entry.classes = _mask_names(root)
    if not _is_there(path := root / f"Annotations/{stem}.xml"):
        return entry
    numbered = _mask(root / f"SegmentationObject/{stem}.png")
    entry.things = []
    for number, element in enumerate(ElementTree.parse(path).findall("object"), 1):
        box = np.subtract([float(element.findtext(f"bndbox/{tag}")) for tag in CORNERS], (1, 1, 0, 0))
        thing = Thing(element.findtext("name"), tuple(box), rounding=0.5)
        thing.bitmap = None if numbered is None else numbered == number
        entry.things.append(thing)
    return entry


def _labelled_beside(root, ending):
    """Each image of a tree in which a label file lies beside it, or in labelTxt/, and that file if it is there."""
    for path in _images(root):
        name = _name(path, root)
        labels = root / Path(name.replace("images/", "labelTxt/") if ending == ".txt" else name).with_suffix(ending)
        yield Entry(name, split_in(name)), labels if labels.is_file() else None


def labelme(root):
    entries = []
    for entry, labels in _labelled_beside(root, ".json"):
        entries.append(entry)
        if not labels or not _is_there(labels):
            continue
        content, wholes = json.loads(labels.read_text()), {}
        require(content["imageData"] is None, f"objects: {labels} has the pixels of another picture")
        for number, shape in enumerate(content["shapes"]):
            group = shape.get("group_id")
            thing = wholes.setdefault(-1 - number if group is None else group, Thing(shape["label"]))
            if shape["shape_type"] == "rectangle":
                thing.box = tuple(np.ravel(shape["points"]))
            else:
                thing.rings.append(np.array(shape["points"], float))
        entry.things = list(wholes.values())
    return entries


def dota(root):
    entries = []
    for entry, labels in _labelled_beside(root, ".txt"):
        entries.append(entry)
        if labels and labels.parent.name == "labelTxt":
            rows = [line.split() for line in labels.read_text().splitlines() if line and ":" not in line]
            entry.things = [_dota_thing(row[8], np.array(row[:8], float).reshape(4, 2)) for row in rows]
    return entries


def _dota_thing(name, corners):
    is_upright = max(len(set(corners[:, 0])), len(set(corners[:, 1]))) == 2
    box = (*corners.min(axis=0), *corners.max(axis=0)) if is_upright else None
    return Thing(name, box, [corners], is_also_a_box=is_upright)


def huggingface(root):
    entries = []
    on_record = _on_record(root)
    for path in sorted(path for path in root.rglob("metadata.jsonl") if f'"{_name(path, root)}"' in on_record):
        for row in map(json.loads, path.read_text().splitlines()):
            name = _name(path.parent / row["file_name"], root)
            entries.append(entry := Entry(name, split_in(_name(path, root))))
            if objects := row.get("objects"):
                pairs = zip(objects["bbox"], objects.get("label", objects.get("categories")), strict=True)
                entry.things = [Thing(name, (x, y, x + w, y + h), rounding=0.02) for (x, y, w, h), name in pairs]
            elif "mask_file_name" in row:
                entry.mask, entry.classes = _mask(path.parent / row["mask_file_name"]), _mask_names(root)
            else:
                entry.weights = dict.fromkeys(filter(None, row.get("labels", [row.get("label")])), 1)
    return entries


def sidecars(root):
    for entry, caption in _labelled_beside(root, ".txt"):
        text = caption.read_text().split() if caption and caption.parent.name != "labelTxt" else []
        require(not text or text[-1] in Path(entry.path).stem, f"objects: {entry.path} has the caption '{text}'")
    return folders(root)


READERS = {"csv": table} | {
    read.__name__: read for read in (folders, masks, yolo, coco, voc, labelme, dota, huggingface, sidecars)
}
