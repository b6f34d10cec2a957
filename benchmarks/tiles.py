"""Times `tile` beside SAHI's `slice_coco` and the floor: whole processes, taking turns."""

import argparse
import hashlib
import json
import multiprocessing
import random
import statistics
import sys
import tempfile
from pathlib import Path

from workloads import HERE, timed

IMAGES, SIZE, BOXES, SIDE = 40, (4000, 3000), 100, 640
LEFTS, TOPS = ([*range(0, side - SIDE, 512), side - SIDE] for side in SIZE)
SPEC = {"copies": 0, "keep_originals": True, "quality": 75, "tile": {"width": SIDE, "height": SIDE, "overlap": 0.2}}
PEER = """
import os, sys
os.environ["TQDM_DISABLE"] = "1"
from sahi.slicing import slice_coco
slice_coco(sys.argv[1] + "/labels.json", sys.argv[1], "labels", sys.argv[2], slice_height=640, slice_width=640,
           overlap_height_ratio=0.2, overlap_width_ratio=0.2, min_area_ratio=0.1, out_ext=".jpg")
"""


def make_coco(given, folder):
    from PIL import Image

    folder.mkdir()
    rng, images, annotations = random.Random(0), [], []
    photos = [Image.open(path).resize(SIZE) for path in sorted(given.iterdir())]
    for number in range(IMAGES):
        photos[number % len(photos)].save(folder / f"{number}.jpg", quality=92)
        images.append({"id": number + 1, "file_name": f"{number}.jpg", "width": SIZE[0], "height": SIZE[1]})
        for _ in range(BOXES):
            box = [*(rng.randrange(side - 120) for side in SIZE), rng.randint(20, 120), rng.randint(20, 120)]
            fields = {"image_id": number + 1, "category_id": 1, "bbox": box, "area": box[2] * box[3], "iscrowd": 0}
            annotations.append({"id": len(annotations) + 1, **fields})
    content = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "thing"}]}
    (folder / "labels.json").write_text(json.dumps(content))


def cut(job):
    """The floor: decode once, then encode, hash and write each tile, with no label read."""
    import numpy as np
    import simplejpeg

    source, out = job
    pixels = simplejpeg.decode_jpeg(source.read_bytes())
    for left, top in ((left, top) for top in TOPS for left in LEFTS):
        tile = np.ascontiguousarray(pixels[top : top + SIDE, left : left + SIDE])
        data = simplejpeg.encode_jpeg(tile, 75, "RGB", "420", False)
        hashlib.sha256(data).digest()
        (out / f"{source.stem}_{left}_{top}.jpg").write_bytes(data)


def floor(source, out):
    out.mkdir()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(cut, [(path, out) for path in source.glob("*.jpg")], 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--peer-python", default=HERE.parent / ".venv-sahi/bin/python")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--floor", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.floor:
        floor(options.data, options.floor)
        return
    times = {"peer": [], "augcli": [], "floor": []}
    with tempfile.TemporaryDirectory() as scratch:
        make_coco(options.data / "camera/images", source := Path(scratch, "in"))
        (spec := Path(scratch, "spec.yaml")).write_text(json.dumps(SPEC))
        for turn in range(options.repeats):
            for side, seconds in times.items():
                out = Path(scratch, f"{side}-{turn}")
                command = {
                    "peer": [options.peer_python, "-c", PEER, source, out],
                    "augcli": [Path(sys.executable).with_name("augcli"), "run", spec, source, out, "-qj2"],
                    "floor": [sys.executable, __file__, source, "--floor", out],
                }[side]
                seconds.append(timed(command))
                if (count := len(list(out.rglob("*.jpg")))) != IMAGES * len(LEFTS) * len(TOPS):
                    sys.exit(f"{side} wrote {count} tiles, which is not every one")
    peer, ours, least = map(statistics.median, times.values())
    print(f"| `tiles` | {peer:.2f} | {ours:.2f} | {peer / ours:.2f}x | {peer / least:.2f}x |")


if __name__ == "__main__":
    main()
