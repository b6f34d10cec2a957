"""Times `augcli check` beside cleanvision's search for duplicates and the floor: whole processes, taking turns."""

import argparse
import json
import multiprocessing
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from workloads import HERE, timed

PEER = """
import multiprocessing, os, sys
os.environ["TQDM_DISABLE"] = "1"
import cleanvision
multiprocessing.set_start_method("fork")
lab = cleanvision.Imagelab(sys.argv[1], verbose=False)
lab.find_issues({"exact_duplicates": {}, "near_duplicates": {}}, n_jobs=2, verbose=False)
"""
PLANTED_EVERY = 50


def make_photos(given, folder, count, width):
    """Each is four photos, so that a few hundred give any number of distinct ones. Some get a twin of half the size."""
    from PIL import Image

    rng, half = random.Random(0), (width // 2, width // 3)
    parts = [Image.open(path).convert("RGB").resize(half) for path in sorted(given.rglob("*.jpg"))]
    for number in range(count):
        if number % PLANTED_EVERY != 1:
            photo = Image.new("RGB", (2 * half[0], 2 * half[1]))
            for at, part in enumerate(rng.sample(parts, 4)):
                photo.paste(part, (at % 2 * half[0], at // 2 * half[1]))
        (path := folder / f"{number // 1000}/{number}.jpg").parent.mkdir(parents=True, exist_ok=True)
        photo.reduce(2 if number % PLANTED_EVERY == 1 else 1).save(path, quality=90)


def thumbnail(path):
    import simplejpeg

    return simplejpeg.decode_jpeg(path.read_bytes(), "GRAY", min_width=32, min_height=32).size


def floor(source):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(thumbnail, list(source.rglob("*.jpg")))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--peer-python", default=HERE.parent / ".venv-peer/bin/python")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--images", type=int, default=5000)
    parser.add_argument("--width", type=int, default=500)
    parser.add_argument("--floor", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.floor:
        floor(options.data)
        return
    with tempfile.TemporaryDirectory() as source:
        make_photos(options.data / "flowers/images", Path(source), options.images, options.width)
        commands = {
            "peer": [options.peer_python, "-c", PEER, source],
            "augcli": [Path(sys.executable).with_name("augcli"), "check", source, "-j2", "--json"],
            "floor": [sys.executable, __file__, source, "--floor"],
        }
        found = json.loads(subprocess.check_output(commands["augcli"]))["warnings"]
        turns = [[timed(command) for command in commands.values()] for _ in range(options.repeats)]
    peer, ours, least = map(statistics.median, zip(*turns, strict=True))
    print(f"| `twins` | {peer:.2f} | {ours:.2f} | {peer / ours:.2f}x | {peer / least:.2f}x |")
    print(f"augcli found {sum(each['kind'] == 'twins' for each in found)} of {options.images // PLANTED_EVERY} planted")


if __name__ == "__main__":
    main()
