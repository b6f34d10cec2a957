"""What the tests share. Each test starts in an empty folder, so paths are relative."""

import csv
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import augcli

ROOT = Path(__file__).parents[1]
DATA = ROOT / os.environ.get("AUGCLI_TEST_DATA", "data")
AUGCLI = str(Path(sys.executable).with_name("augcli"))
TURN = {"rotate": {"degrees": [-30, 30]}}
MIRROR = {"flip": {"p": 1}}

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="AUGCLI_TEST_DATA does not name the real data sets")


def cli(*words, code=0, **options):
    options = {"text": True, "errors": "surrogateescape", "timeout": 100} | options
    done = subprocess.run([AUGCLI, *map(str, words)], capture_output=True, **options)
    assert "Traceback" not in done.stderr and "unexpected" not in done.stderr, done.stderr
    assert done.returncode == code, done.stderr
    return done


def run(*words, source="in", out="out", code=0, options=(), **keys):
    """`augcli run` with a spec of these keys. Returns its JSON, with what it said; for a refusal, just that."""
    done = cli("run", spec_file(**keys), source, out, "--json", *words, code=code, **dict(options))
    return json.loads(done.stdout) | {"said": done.stderr} if done.stdout else done.stderr


def shell(line):
    environment = os.environ | {"PATH": f"{Path(AUGCLI).parent}:{os.environ['PATH']}"}
    return subprocess.run(["bash", "-o", "pipefail", "-c", line], capture_output=True, text=True, env=environment)


def start(*words, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    return subprocess.Popen([AUGCLI, *map(str, words)], **pipes | options)


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return result


def spec_file(**keys):
    return write("spec.yaml", json.dumps(keys))


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def photo(width=48, height=32, seed=0, channels=3, dtype=np.uint8):
    """Smooth blobs over the whole range of levels."""
    blobs = ndimage.gaussian_filter(np.random.default_rng(seed).random((height + 1, width + 1, channels)), (3, 3, 0))
    levels = ((blobs - blobs.min()) / np.ptp(blobs) * np.iinfo(dtype).max)[1:, 1:].round().astype(dtype)
    return levels[..., 0] if channels == 1 else levels


def save(path, pixels=None, **options):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = photo(seed=list(os.fsencode(path))) if pixels is None else pixels
    if isinstance(pixels, np.ndarray) and pixels.ndim == 3 and pixels.itemsize == 2:
        cv2.imwrite(str(path), pixels[..., [2, 1, 0, 3][: pixels.shape[2]]])
    else:
        (Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels).save(path, **options)
    return path


def save_all(*paths):
    for path in paths:
        save(path)


def save_classes(root="in", **counts):
    save_all(*(f"{root}/{name}/{number}.png" for name, count in counts.items() for number in range(count)))


def load(path):
    return np.asarray(Image.open(path))


def oriented(orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    return exif


def tree(root="out"):
    """Every file's bytes, hidden ones too, and None for each folder."""
    paths = sorted(Path(root).rglob("*"))
    return {path.relative_to(root).as_posix(): None if path.is_dir() else path.read_bytes() for path in paths}


def files(root="out"):
    return {path: content for path, content in tree(root).items() if content is not None}


def names(root="out"):
    """The files, but for augcli's own records."""
    return [path for path in files(root) if not path.endswith((".jsonl", ".twins"))]


def records(root="out", prefix="aug"):
    return [json.loads(line) for line in Path(root, f"{prefix}.manifest.jsonl").read_text().splitlines()[1:]]


def rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def apply(image, *steps, seed=0, **keys):
    return augcli.augment({"transforms": list(steps), **keys}, image, seed)


def gap(one, other):
    one, other = np.asarray(one, float), np.asarray(other, float)
    assert one.shape == other.shape
    return abs(one - other).max(initial=0)
