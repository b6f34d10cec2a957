"""Times `augcli convert` from VOC to YOLO beside Datumaro and the floor: whole processes, taking turns."""

import argparse
import hashlib
import multiprocessing
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from workloads import HERE, timed

IMAGES = 5000
PEER = """
import sys, datumaro
dataset = datumaro.Dataset.import_from(sys.argv[1], "voc_detection")
dataset.export(sys.argv[2], "yolo_ultralytics", save_media=True)
"""


def make_voc(given, folder):
    """The data set's images over and over, under new names. Every fifth is for validation."""
    stems = sorted(path.stem for path in (given / "Annotations").iterdir())
    for name in ("JPEGImages", "Annotations", "ImageSets/Main"):
        (folder / name).mkdir(parents=True)
    for number in range(IMAGES):
        stem = stems[number % len(stems)]
        shutil.copy(given / f"JPEGImages/{stem}.jpg", folder / f"JPEGImages/{number}.jpg")
        text = (given / f"Annotations/{stem}.xml").read_text()
        (folder / f"Annotations/{number}.xml").write_text(text.replace(stem, str(number)))
    for split in ("train", "val"):
        numbers = (number for number in range(IMAGES) if (number % 5 == 0) == (split == "val"))
        (folder / f"ImageSets/Main/{split}.txt").write_text("".join(f"{number}\n" for number in numbers))
    (folder / "labelmap.txt").write_text("RBC:::\nWBC:::\nPlatelets:::\n")  # Datumaro needs it.


def copy_checked(job):
    """The floor: find damage, hash, and write an image and a label file, with no label read."""
    import simplejpeg

    source, out = job
    data = source.read_bytes()
    simplejpeg.decode_jpeg(data, min_width=1, min_height=1)
    (out / source.name).write_bytes(data)
    (out / f"{source.stem}.txt").write_text(hashlib.sha256(data).hexdigest())


def floor(source, out):
    out.mkdir()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(copy_checked, [(path, out) for path in (source / "JPEGImages").iterdir()])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--peer-python", default=HERE.parent / ".venv-datumaro/bin/python")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--floor", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.floor:
        floor(options.data, options.floor)
        return
    augcli = Path(sys.executable).with_name("augcli")
    times = {"peer": [], "augcli": [], "floor": []}
    with tempfile.TemporaryDirectory() as scratch:
        make_voc(options.data / "bccd_voc", source := Path(scratch, "in"))
        for turn in range(options.repeats):
            for side, seconds in times.items():
                out = Path(scratch, f"{side}-{turn}")
                command = {
                    "peer": [options.peer_python, "-c", PEER, source, out],
                    "augcli": [augcli, "convert", source, out, "--to", "yolo", "-qj2"],
                    "floor": [sys.executable, __file__, source, "--floor", out],
                }[side]
                seconds.append(timed(command))
                if (count := len(list(out.rglob("*.jpg")))) != IMAGES:
                    sys.exit(f"{side} wrote {count} images, which is not every one")
    peer, ours, least = map(statistics.median, times.values())
    print(f"| `convert` | {peer:.2f} | {ours:.2f} | {peer / ours:.2f}x | {peer / least:.2f}x |")


if __name__ == "__main__":
    main()
