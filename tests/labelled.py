"""Small labelled data sets. Each image is a white square on black, and its label is that square."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from helpers import load, rows, save, write

WIDTH, HEIGHT = 100, 80
SOURCES = {"a": "train", "b": "train", "c": "val"}


def box_of(stem):
    left = 20 + 4 * (ord(stem[0]) % 8)
    return left, 24, left + 20, 56


def square(stem, level=255):
    left, top, right, bottom = box_of(stem)
    image = np.zeros((HEIGHT, WIDTH), np.uint8)
    image[top:bottom, left:right] = level
    image[0, 0] = ord(stem[0]) % 100 * (level == 255)  # So that no two images are the same bytes.
    return image


def painted_box(path, above=127):
    ys, xs = np.nonzero(load(path) > above)
    return xs.min(), ys.min(), xs.max() + 1, ys.max() + 1


def make_yolo(sources=SOURCES):
    for stem, split in sources.items():
        left, top, right, bottom = box_of(stem)
        save(f"in/images/{split}/{stem}.png", square(stem))
        values = (left + right) / 2 / WIDTH, (top + bottom) / 2 / HEIGHT, 20 / WIDTH, 32 / HEIGHT
        write(f"in/labels/{split}/{stem}.txt", "1 " + " ".join(map(str, values)) + "\n")
    splits = "".join(f"{split}: images/{split}\n" for split in sorted(set(sources.values())))
    write("in/data.yaml", splits + "names: [no, square]\n")


def yolo_rows(path):
    return [[float(word) for word in line.split()] for line in Path(path).read_text().splitlines()]


def read_yolo(root):
    for image in Path(root).rglob("*.png"):
        ((_, x, y, width, height),) = yolo_rows(str(image.with_suffix(".txt")).replace("images/", "labels/"))
        box = np.array([x - width / 2, y - height / 2, x + width / 2, y + height / 2])
        yield image, box * (load(image).shape[::-1] * 2)


def coco_file(path, stems, annotations=None, **rest):
    images = [{"id": stem, "file_name": f"{stem}.png", "width": WIDTH, "height": HEIGHT} for stem in stems]
    annotations = annotations or [{"image_id": stem, "bbox": [*box_of(stem)[:2], 20, 32]} for stem in stems]
    annotations = [{"id": 1, "image_id": stems[0], "category_id": 3, **each} for each in annotations]
    content = {"images": images, "annotations": annotations, "categories": [{"id": 3, "name": "square"}]}
    return write(path, json.dumps(content | rest))


def make_coco(sources=SOURCES):
    for split in set(sources.values()):
        stems = [stem for stem in sources if sources[stem] == split]
        coco_file(f"in/annotations/instances_{split}2017.json", stems)
        for stem in stems:
            save(f"in/{split}2017/{stem}.png", square(stem))


def read_coco(root):
    for path in Path(root).rglob("instances_*.json"):
        content = json.loads(path.read_text())
        files = {image["id"]: image["file_name"] for image in content["images"]}
        for annotation in content["annotations"]:
            left, top, width, height = annotation["bbox"]
            image = Path(root, path.stem.partition("_")[2], files[annotation["image_id"]])
            yield image, (left, top, left + width, top + height)


CORNERS = ("xmin", "ymin", "xmax", "ymax")


def voc_file(stem, *boxes, size=(WIDTH, HEIGHT)):
    corners = ("".join(f"<{tag}>{value}</{tag}>" for tag, value in zip(CORNERS, box, strict=True)) for box in boxes)
    fields = "<name>R&amp;D</name><truncated>0</truncated><difficult>1</difficult>"
    objects = "".join(f"<object>{fields}<bndbox>{each}</bndbox></object>\n" for each in corners)
    sides = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return write(f"in/Annotations/{stem}.xml", f"<annotation>\n{sides}\n{objects}</annotation>\n")


def make_voc(sources=SOURCES):
    for stem in sources:
        save(f"in/JPEGImages/{stem}.png", square(stem))
        voc_file(stem, np.add(box_of(stem), (1, 1, 0, 0)))
    for split in {*sources.values(), "trainval"}:
        write(f"in/ImageSets/Main/{split}.txt", "".join(f"{stem}\n" for stem in sources if sources[stem] in split))


def voc_boxes(path):
    return [[int(box.findtext(tag)) for tag in CORNERS] for box in ElementTree.parse(path).iter("bndbox")]


def read_voc(root):
    for stem in Path(root, "ImageSets/Main/trainval.txt").read_text().split():
        (box,) = voc_boxes(f"{root}/Annotations/{stem}.xml")
        yield Path(root, f"JPEGImages/{stem}.png"), np.subtract(box, (1, 1, 0, 0))


def make_csv(sources=SOURCES):
    lines = [f"{stem}.png,square,{split},{','.join(map(str, box_of(stem)))}\n" for stem, split in sources.items()]
    write("in/boxes.csv", "filename,class,split,xmin,ymin,xmax,ymax\n" + "".join(lines))
    for stem in sources:
        save(f"in/{stem}.png", square(stem))


def read_csv(root):
    for row in rows(f"{root}/boxes.csv"):
        yield Path(root, row["filename"]), [float(row[corner]) for corner in CORNERS]


def make_masks(sources=SOURCES):
    for stem, split in sources.items():
        save(f"in/{split}/images/{stem}.png", square(stem))
        save(f"in/{split}/masks/{stem}.png", square(stem, 7))


def read_masks(root):
    for image in Path(root).rglob("images/*.png"):
        yield image, painted_box(str(image).replace("images/", "masks/"), 0)


LAYOUTS = {
    "yolo": (make_yolo, read_yolo),
    "coco": (make_coco, read_coco),
    "voc": (make_voc, read_voc),
    "csv": (make_csv, read_csv),
    "masks": (make_masks, read_masks),
}
