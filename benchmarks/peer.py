"""The script that an expert would write on Albumentations: peer.py WORKLOAD IN OUT COPIES FORMAT.

One decode per source, one OpenCV thread per worker, a single Affine for all the moves, and area
averaging when shrinking.
"""

import os
import sys
from multiprocessing import get_context
from pathlib import Path
from xml.etree import ElementTree

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import albumentations as A
import cv2

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def steps(workload):
    """Steps to apply once per source, and steps to apply to each copy."""
    flip = A.HorizontalFlip(p=0.5)
    brightness = A.RandomBrightnessContrast(brightness_limit=0, contrast_limit=0.2, p=1)  # Its contrast multiplies.
    moves = {
        "rotate": (-20, 20),
        "translate_percent": {"x": (-0.1, 0.1), "y": (-0.1, 0.1)},
        "keep_ratio": True,
        "border_mode": cv2.BORDER_CONSTANT if workload == "boxes" else cv2.BORDER_REFLECT,
        "p": 1,
    }
    if workload in ("eight", "boxes"):
        # The crop to nine tenths is folded into the zoom, so that it costs nothing.
        affine = A.Affine(scale=(0.8 / 0.9, 1.2 / 0.9), **moves)
        noise = A.GaussNoise(std_range=(3 / 255, 12 / 255), p=0.5)
        return [], [flip, affine, brightness, noise, A.GaussianBlur(blur_limit=0, sigma_limit=(0.5, 1.5), p=0.3)]
    if workload == "imagenet":
        crop = A.RandomResizedCrop((224, 224), interpolation=cv2.INTER_AREA)
        return [], [crop, flip, A.ColorJitter(0.4, 0.4, 0.4, 0.1, p=1)]
    if workload == "tiny":
        return [], [A.Pad(4), A.RandomCrop(32, 32), flip]
    first = [A.LongestMaxSize(640, interpolation=cv2.INTER_AREA)] if workload == "camera" else []
    return first, [flip, A.Affine(scale=(0.8, 1.2), shear={"x": (-10, 10), "y": (0, 0)}, **moves), brightness]


def start(*arguments):
    global workload, source, out, copies, extension, once, each
    workload, source, out, copies, extension = arguments
    cv2.setNumThreads(1)
    boxes = A.BboxParams("pascal_voc", label_fields=["names"], min_visibility=0.1, clip=True)
    once, each = steps(workload)
    once = once and A.Compose(once)
    each = A.Compose(each, bbox_params=boxes if workload == "boxes" else None, seed=os.getpid())


def read_boxes(path):
    objects = ElementTree.parse(source / "Annotations" / f"{path.stem}.xml").findall("object")
    boxes = [[float(item.findtext(f"bndbox/{corner}")) for corner in CORNERS] for item in objects]
    return {
        "bboxes": [[left - 1, top - 1, right, bottom] for left, top, right, bottom in boxes],
        "names": [item.findtext("name") for item in objects],
    }


def write_boxes(name, result):
    def corners(box):
        return "".join(f"<{corner}>{round(value)}</{corner}>" for corner, value in zip(CORNERS, box, strict=True))

    pairs = zip(result["names"], result["bboxes"], strict=True)
    objects = "".join(f"<object><name>{label}</name><bndbox>{corners(box)}</bndbox></object>" for label, box in pairs)
    (out / "Annotations" / f"{name}.xml").write_text(f"<annotation>{objects}</annotation>")


def augment(path):
    image = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB if workload == "imagenet" else cv2.IMREAD_COLOR)
    if once:
        image = once(image=image)["image"]
    labels = read_boxes(path) if workload == "boxes" else {}
    folder = str(out / path.parent.relative_to(source))
    options = [cv2.IMWRITE_JPEG_QUALITY, 95] if extension == "jpg" else []
    for copy in range(copies):
        result = each(image=image, **labels)
        pixels = cv2.cvtColor(result["image"], cv2.COLOR_RGB2BGR) if workload == "imagenet" else result["image"]
        cv2.imwrite(f"{folder}/aug_{path.stem}_{copy}.{extension}", pixels, options)
        if labels:
            write_boxes(f"aug_{path.stem}_{copy}", result)


if __name__ == "__main__":
    name, source, out = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    paths = [path for path in source.rglob("*") if path.suffix.lower() == ".jpg"]
    for folder in {path.parent.relative_to(source) for path in paths} | {"Annotations" if name == "boxes" else ""}:
        (out / folder).mkdir(parents=True, exist_ok=True)
    # Forked workers start faster than Python's default ones, which would import the libraries again.
    with get_context("fork").Pool(2, start, (name, source, out, int(sys.argv[4]), sys.argv[5])) as pool:
        for _ in pool.imap_unordered(augment, paths, chunksize=max(len(paths) // 100, 1)):
            pass
