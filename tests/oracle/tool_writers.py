"""Writes a scene as labelling tools and public data sets keep it."""

import json

import numpy as np
from helpers import save, write

from oracle.scenes import CLASSES
from oracle.writers import folders, lines, splits_of, yolo_row


def darknet(scene, root, paint):
    for source in scene:
        save(root / "obj" / f"{source.name}.png", paint(source))
        rows = (yolo_row(scene.kinds, thing, source.size, 3) for thing in source.things)
        write(root / "obj" / f"{source.name}.txt", lines(rows))
    for split, sources in splits_of(scene).items():
        write(root / f"{split}.txt", lines(f"data/obj/{source.name}.png" for source in sources))
    write(root / "obj.names", lines(CLASSES))
    write(root / "obj.data", "classes = 3\ntrain = data/train.txt\nvalid = data/val.txt\nnames = data/obj.names\n")


def labelme(scene, root, paint):
    for source in scene:
        save(root / source.split / f"{source.name}.png", paint(source))
        shapes = [
            {"label": thing.name, "shape_type": "polygon", "points": thing.rings[0].tolist()}
            if "polygons" in scene.kinds
            else {"label": thing.name, "shape_type": "rectangle", "points": np.reshape(thing.box, (2, 2)).tolist()}
            for thing in source.things
        ]
        content = {"shapes": shapes, "imagePath": f"{source.name}.png", "imageData": None}
        write(root / source.split / f"{source.name}.json", json.dumps(content))


def dota(scene, root, paint):
    for source in scene:
        save(root / source.split / "images" / f"{source.name}.png", paint(source))
        rows = (f"{' '.join(map(str, thing.rings[0].ravel()))} {thing.name} 0" for thing in source.things)
        write(root / source.split / "labelTxt" / f"{source.name}.txt", lines(["gsd:0.1", *rows]))


def kitti(scene, root, paint):
    for source in scene:
        save(root / source.split / "image_2" / f"{source.name}.png", paint(source))
        rows = (f"{thing.name} 0 0 0 {' '.join(map(str, thing.box))} 1 1 4 2 2 9 0" for thing in source.things)
        write(root / source.split / "label_2" / f"{source.name}.txt", lines(rows))


def _sized(box):
    return [box[0], box[1], box[2] - box[0], box[3] - box[1]]


def huggingface(scene, root, paint):
    for split, sources in splits_of(scene).items():
        rows = []
        for source in sources:
            save(root / split / f"{source.name}.png", paint(source))
            objects = {
                "bbox": [_sized(each.box) for each in source.things],
                "label": [each.name for each in source.things],
            }
            labels = {"objects": objects} if "boxes" in scene.kinds else {"label": source.classes[0]}
            rows.append(json.dumps({"file_name": f"{source.name}.png"} | labels))
        write(root / split / "metadata.jsonl", lines(rows))


def captions(scene, root, paint):
    folders(scene, root, paint)
    for source in scene:
        write(root / source.split / source.classes[0] / f"{source.name}.txt", f"a picture called {source.name}")


def cvat(scene, root, paint):
    images = []
    for source in scene:
        save(root / "images" / f"{source.name}.png", paint(source))
        points = [";".join(f"{x},{y}" for x, y in thing.rings[0]) for thing in source.things]
        shapes = (
            f'<polygon label="{each.name}" points="{own}"/>' for each, own in zip(source.things, points, strict=True)
        )
        size = 'width="{}" height="{}"'.format(*source.size)
        images.append(f'<image name="{source.name}.png" subset="{source.split}" {size}>{"".join(shapes)}</image>')
    labels = "".join(f"<label><name>{name}</name></label>" for name in CLASSES)
    meta = f"<version>1.1</version><meta><task><labels>{labels}</labels></task></meta>"
    write(root / "annotations.xml", f"<annotations>{meta}{''.join(images)}</annotations>")


def label_studio(scene, root, paint):
    for split, sources in splits_of(scene).items():
        tasks = []
        for source in sources:
            save(root / "images" / f"{source.name}.png", paint(source))
            result = [_region(thing, *source.size) for thing in source.things]
            annotation = {"result": result, "was_cancelled": False}
            tasks.append({"data": {"image": f"/data/upload/1/0a1b2c3d-{source.name}.png"}, "annotations": [annotation]})
        write(root / f"{split}.json", json.dumps(tasks))


def _region(thing, width, height):
    shares = np.divide(_sized(thing.box), (width, height) * 2) * 100
    value = dict(zip(("x", "y", "width", "height"), shares.tolist(), strict=True)) | {"rectanglelabels": [thing.name]}
    return {"type": "rectanglelabels", "original_width": width, "original_height": height, "value": value}
