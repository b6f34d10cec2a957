"""Decoding, encoding, hashing and writing, with no transform: floor.py WORKLOAD IN OUT COPIES FORMAT."""

import hashlib
import os
import sys
from multiprocessing import get_context
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from augcli import codec
from augcli.execution.pool import use_one_thread
from augcli.store import LocalStore

workload, source, out, copies, extension = sys.argv[1:]
store = LocalStore()


def copy(path):
    data = store.read(path)
    hashlib.sha256(data).hexdigest()
    pixels = codec.decode(data, lambda size, _: 4 if workload == "camera" else 1).pixels
    # A window of the size that the workload writes.
    pixels = {"imagenet": pixels[:224, :224], "camera": pixels[:480, :640]}.get(workload, pixels)
    for number in range(int(copies)):
        encoded = codec.encode(pixels, extension, 95)
        hashlib.sha256(encoded).hexdigest()
        store.create(f"{out}{path[len(source) :]}.{number}.{extension}", encoded)


if __name__ == "__main__":
    paths = [str(path) for path in Path(source).rglob("*") if path.suffix.lower() == ".jpg"]
    with get_context("fork").Pool(2, use_one_thread) as pool:
        for _ in pool.imap_unordered(copy, paths, chunksize=max(len(paths) // 100, 1)):
            pass
