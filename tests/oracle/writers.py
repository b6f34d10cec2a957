"""Writes a scene as IN. A writer takes the scene, a folder, and the function that paints a source."""

import json

import numpy as np
import shapely
import yaml
from helpers import save, write
from PIL import Image

from oracle.scenes import CLASSES, IMAGE_CLASSES, KEYPOINTS, MIRRORED_KEYPOINTS, inside, mask_of

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def _save_mask(path, mask, palette):
    image = Image.fromarray(mask)
    if palette:
        image.putpalette([level for index in range(256) for level in (index, index * 67 % 256, index * 131 % 256)])
    save(path, image)


def lines(items):
    return "".join(f"{item}\n" for item in items)


def splits_of(scene):
    """For layouts that always name a split."""
    return {name or "train": scene.split(name) for name in ("", "train", "val", "test") if scene.split(name)}


def folders(scene, root, paint):
    for source in scene:
        save(root / source.split / source.classes[0] / f"{source.name}.png", paint(source))


def npz(scene, root, paint):
    arrays = {}
    for split in {source.split for source in scene}:
        ending = f"_{split}" if split else ""
        arrays[f"x{ending}"] = np.stack([paint(source)[:37, :44] for source in scene.split(split)])
        arrays[f"y{ending}"] = [source.classes[0] for source in scene.split(split)]
    root.mkdir(parents=True)
    np.savez(root / "data.npz", **arrays)


def masks(scene, root, paint, palette=False):
    for source in scene:
        save(root / source.split / "images" / f"{source.name}.png", paint(source))
        _save_mask(root / source.split / "masks" / f"{source.name}.png", mask_of(source), palette)


def named_masks(scene, root, paint):
    masks(scene, root, paint)
    write(root / "classes.txt", lines(["background", *CLASSES]))


def table(scene, root, paint):
    rows = []
    for source in scene:
        save(root / "images" / f"{source.name}.png", paint(source))
        if "masks" in scene.kinds:
            save(root / "masks" / f"{source.name}.png", mask_of(source))
        split = {"split": source.split} if scene.has_splits else {}
        rows += [{"image": f"images/{source.name}.png"} | cells | split for cells in _cells(scene.kinds, source)]
    write(root / "labels.csv", lines(",".join(map(str, row)) for row in [rows[0], *map(dict.values, rows)]))


def _cells(kinds, source):
    if "class" in kinds:
        return [{"label": source.classes[0]}]
    if "classes" in kinds:
        return [{name: int(name in source.classes) for name in IMAGE_CLASSES}]
    if "masks" in kinds:
        return [{"mask": f"masks/{source.name}.png"}]
    rows = [{"label": thing.name} | dict(zip(CORNERS, thing.box, strict=True)) for thing in source.things]
    return rows or [dict.fromkeys(("label", *CORNERS), "")]


def yolo(scene, root, paint, lists=False, dimensions=3):
    config = {"names": list(CLASSES)}
    if "keypoints" in scene.kinds:
        config |= {"kpt_shape": [len(KEYPOINTS), dimensions], "flip_idx": list(MIRRORED_KEYPOINTS)}
    for split, sources in splits_of(scene).items():
        folder = "all" if lists else split
        config[split] = f"{split}.txt" if lists else f"images/{split}"
        if lists:
            write(root / f"{split}.txt", lines(f"./images/all/{source.name}.png" for source in sources))
        for source in sources:
            save(root / "images" / folder / f"{source.name}.png", paint(source))
            rows = [yolo_row(scene.kinds, thing, source.size, dimensions) for thing in source.things]
            write(root / "labels" / folder / f"{source.name}.txt", lines(rows))
    write(root / "data.yaml", yaml.safe_dump(config))


def yolo_row(kinds, thing, size, dimensions):
    start, end = np.reshape(thing.box, (2, 2))
    points = thing.rings[0] if kinds & {"polygons", "oriented"} else np.array([(start + end) / 2, end - start])
    values = (points / size).ravel().tolist()
    for x, y, flag in thing.keypoints:
        absent = [0, 0, 0] if dimensions == 3 else [-0.01, -0.01]
        values += [x / size[0], y / size[1], flag][:dimensions] if flag else absent
    return " ".join(f"{value:.7g}" for value in [CLASSES.index(thing.name), *values])


def coco(scene, root, paint):
    extra = {"keypoints": KEYPOINTS} if "keypoints" in scene.kinds else {}
    categories = [{"id": number, "name": name} | extra for number, name in enumerate(CLASSES, 1)]
    for split, sources in splits_of(scene).items():
        images, annotations = [], []
        for number, source in enumerate(sources, 1):
            width, height = source.size
            save(root / split / f"{source.name}.png", paint(source))
            images.append({"id": number, "file_name": f"{source.name}.png", "width": width, "height": height})
            for thing in source.things:
                ids = {"id": len(annotations) + 1, "image_id": number, "category_id": CLASSES.index(thing.name) + 1}
                annotations.append(ids | _coco_shapes(scene.kinds, thing, source.size))
        content = {"images": images, "annotations": annotations, "categories": categories}
        write(root / "annotations" / f"instances_{split}.json", json.dumps(content))


def _coco_shapes(kinds, thing, size):
    left, top, right, bottom = thing.box
    shapes = {"bbox": [left, top, right - left, bottom - top], "area": shapely.Polygon(thing.rings[0]).area}
    if "polygons" in kinds:
        shapes["segmentation"] = [thing.rings[0].ravel().tolist()]
    if "bitmaps" in kinds:
        flat = inside(thing.rings[0], size).T.ravel()
        counts = np.diff(np.flatnonzero(np.diff(flat, prepend=False)), prepend=0, append=flat.size)
        shapes["segmentation"] = {"size": size[::-1], "counts": counts.tolist()}
    if thing.is_crowd:
        shapes["iscrowd"] = 1
    if thing.keypoints:
        shapes["keypoints"] = [value for point in thing.keypoints for value in (point if point[2] else (0, 0, 0))]
    return shapes


def voc(scene, root, paint):
    for source in scene:
        save(root / "JPEGImages" / f"{source.name}.png", paint(source))
        write(root / "Annotations" / f"{source.name}.xml", _voc_xml(source))
        if "masks" in scene.kinds:
            _save_mask(root / "SegmentationClass" / f"{source.name}.png", mask_of(source), palette=True)
        if "bitmaps" in scene.kinds:
            numbered = mask_of(source, range(1, len(source.things) + 1))
            _save_mask(root / "SegmentationObject" / f"{source.name}.png", numbered, palette=True)
    lists = splits_of(scene)
    lists["trainval"] = lists["train"] + lists.get("val", [])
    for split, sources in lists.items():
        write(root / "ImageSets/Main" / f"{split}.txt", lines(source.name for source in sources))
    subject = next(thing.name for source in scene for thing in source.things)
    flags = {each.name: 1 if any(thing.name == subject for thing in each.things) else -1 for each in lists["train"]}
    write(root / "ImageSets/Main" / f"{subject}_train.txt", lines(f"{name} {flag}" for name, flag in flags.items()))


def _voc_xml(source):
    parts = ["<size><width>{}</width><height>{}</height></size>".format(*source.size)]
    for thing in source.things:
        values = np.add(thing.box, (1, 1, 0, 0))
        box = "".join(f"<{tag}>{value:g}</{tag}>" for tag, value in zip(CORNERS, values, strict=True))
        parts.append(f"<object><name>{thing.name}</name><bndbox>{box}</bndbox></object>")
    return f"<annotation>{''.join(parts)}</annotation>"
