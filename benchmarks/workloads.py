"""Times augcli beside the peer and the floor: whole processes, 2 workers, taking turns, into empty folders."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent


class Workload(NamedTuple):
    data: str
    spec: str
    copies: int
    format: str
    target: float


WORKLOADS = {
    "eight": Workload("flowers/images", "eight", 5, "jpg", 2.5),
    "affine": Workload("flowers/images", "affine", 5, "jpg", 1.9),
    "imagenet": Workload("flowers/images", "imagenet", 5, "jpg", 2.2),
    "png": Workload("flowers/images", "affine", 2, "png", 3.2),
    "camera": Workload("camera/images", "camera", 5, "jpg", 2.6),
    "tiny": Workload("cifar10/cifar10.tar.gz", "tiny", 5, "jpg", 1.3),
    "boxes": Workload("bccd_voc", "eight", 10, "jpg", 3.0),
}


def unpack_cifar(archive, folder):
    """Returns the folder that holds train/ and test/."""
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return next(folder.rglob("train")).parent


def prepare(name, source, scratch):
    folder = scratch / name
    if name == "tiny":
        return unpack_cifar(source, folder) / "train"
    if name == "camera":
        folder.mkdir()
        photos = sorted(source.iterdir())
        for number in range(60):
            shutil.copy(photos[number % len(photos)], folder / f"{number}.jpg")
        return folder
    if name == "boxes":  # Without ImageSets nothing is held out, so both sides augment every image.
        return shutil.copytree(source, folder, ignore=shutil.ignore_patterns("ImageSets"))
    return source


def timed(command):
    os.sync()  # Or one side would pay for writing out the other's files.
    start = time.perf_counter()
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def measure(name, source, scratch, peer_python, repeats):
    workload = WORKLOADS[name]
    augcli = [Path(sys.executable).with_name("augcli"), "run", HERE / f"specs/{workload.spec}.yaml", source]
    times = {"peer": [], "augcli": [], "floor": []}
    for turn in range(repeats):
        for side, seconds in times.items():
            out = scratch / f"{name}-{side}-{turn}"
            plain = [name, source, out, workload.copies, workload.format]
            command = {
                "peer": [peer_python, HERE / "peer.py", *plain],
                "augcli": [*augcli, out, "-q", "-j", 2, "-n", workload.copies, "--format", workload.format],
                "floor": [sys.executable, HERE / "floor.py", *plain],
            }[side]
            seconds.append(timed(command))
            images = list(out.rglob(f"*.{workload.format}"))
            if len(images) != workload.copies * sum(path.suffix.lower() == ".jpg" for path in source.rglob("*")):
                sys.exit(f"{side} wrote {len(images)} images for {name}, which is not every copy")
            # Emptied and not deleted: ext4 is slow to create files while it holds freshly freed inodes.
            for path in images:
                os.truncate(path, 0)
    return [statistics.median(seconds) for seconds in times.values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--peer-python", default=HERE.parent / ".venv-peer/bin/python")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print("| Workload | Peer, s | augcli, s | Ratio | Floor | Target |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.workloads:
            source = prepare(name, options.data.absolute() / WORKLOADS[name].data, Path(scratch))
            peer, ours, floor = measure(name, source, Path(scratch), options.peer_python, options.repeats)
            ratios = f"{peer / ours:.2f}x | {peer / floor:.2f}x | {WORKLOADS[name].target}x"
            print(f"| `{name}` | {peer:.2f} | {ours:.2f} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
