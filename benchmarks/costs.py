"""Times augcli against itself, by size, layout, format, command and place: costs.py DATA [SECTION...]."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from workloads import HERE, unpack_cifar

sys.path.append(str(HERE.parent / "tests"))  # For its servers.

AUGCLI = Path(sys.executable).with_name("augcli")
EIGHT, TINY = HERE / "specs/eight.yaml", HERE / "specs/tiny.yaml"
OUTS = (f"out{number}" for number in count())


def measured(*words, **options):
    """Seconds, and the peak megabytes of the largest process."""
    os.sync()
    began = time.perf_counter()
    process = subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    return time.perf_counter() - began, usage.ru_maxrss / 1000


def report(what, words, repeats=3, **options):
    """The median of some runs. `...` among the words stands for an empty folder."""
    runs = [measured(*(next(OUTS) if word is ... else word for word in words), **options) for _ in range(repeats)]
    seconds, megabytes = map(statistics.median, zip(*runs, strict=True))
    print(f"| {what} | {seconds:.2f} | {megabytes:.0f} |", flush=True)


def commands(data):
    flowers = data / "flowers/images"
    report("`python -c pass`", [sys.executable, "-c", "pass"], 15)
    report("`--help`", [AUGCLI, "--help"], 15)
    report("`run`, one photo", [AUGCLI, "run", EIGHT, min(flowers.rglob("*.jpg")), ...], 9)
    for workers in (1, 2):
        report(f"`run -j {workers}`", [AUGCLI, "run", EIGHT, flowers, ..., "-j", workers])
    measured(AUGCLI, "run", EIGHT, shutil.copytree(flowers, "flowers"), "done")
    for path in [*Path("flowers").rglob("*"), *Path("done").rglob("*")]:
        os.utime(path, (0, 0))
    report("rerun, every time stamp changed", [AUGCLI, "run", EIGHT, "flowers", "done"])
    report("`verify`", [AUGCLI, "verify", "done"])
    report("`explain`", [AUGCLI, "explain", min(Path("done").rglob("*.jpg"))])
    report("`check`", [AUGCLI, "check", EIGHT, flowers])
    report("`preview`", [AUGCLI, "preview", EIGHT, flowers])
    flow = f"augcli.flow('{EIGHT}', '{flowers}', target_size=(224, 224))"
    epochs = f"import augcli; flow = {flow}; [0 for _ in range(5) for _ in flow]"
    report("`flow`, five epochs at 224x224", [sys.executable, "-c", epochs])


def formats(data):
    for format in ("jpg", "png", "webp", "tiff", "bmp", "npy"):
        report(format, [AUGCLI, "run", EIGHT, data / "flowers/images", ..., "-n", 1, "--format", format])


def layouts(data):
    for name in (
        "miml/miml_labels_1.csv",
        "membrane",
        "roboflow_yolo",
        "coco8-seg",
        "coco8-pose",
        "dota8",
        "tiny_coco",
        "bccd_voc",
    ):
        report(f"`{name}`, 20 copies", [AUGCLI, "run", EIGHT, data / name, ..., "-n", 20])


def sizes(data):
    train = unpack_cifar(data / "cifar10/cifar10.tar.gz", Path("cifar")) / "train"
    for part in range(10):
        shutil.copytree(train, f"large/{part}")
    for name, source in (("10,000", train), ("100,000", "large")):
        report(f"{name} sources of 32x32, 5 copies", [AUGCLI, "run", TINY, source, ...])
        measured(AUGCLI, "run", TINY, source, out := next(OUTS))
        report("the rerun", [AUGCLI, "run", TINY, source, out])
    coco = json.loads((data / "tiny_coco/annotations/instances_train2017.json").read_text())
    for times in (4, 40):
        for turn in range(times):
            shutil.copytree(data / "tiny_coco/train2017", f"coco{times}/images/{turn}")
        turns = range(times)
        images = [
            i | {"id": f"{n}-{i['id']}", "file_name": f"{n}/{i['file_name']}"} for n in turns for i in coco["images"]
        ]
        annotations = [a | {"image_id": f"{n}-{a['image_id']}"} for n in turns for a in coco["annotations"]]
        Path(f"coco{times}/all.json").write_text(json.dumps(coco | {"images": images, "annotations": annotations}))
        report(f"COCO of {len(images):,} images, 5 copies", [AUGCLI, "run", EIGHT, f"coco{times}", ...])


def places(data):
    import s3fs
    from servers import dask_cluster, moto, relay, s3_environment

    flowers = data / "flowers/images"
    report("local", [AUGCLI, "run", EIGHT, flowers, ...])
    with dask_cluster(".") as (address, _, _):
        report("a cluster of two workers", [AUGCLI, "run", EIGHT, flowers, ..., "--cluster", address])
    with moto() as port:
        os.environ.update(s3_environment(port))
        files = s3fs.S3FileSystem()
        files.mkdir("bucket")
        files.put(str(flowers), "bucket/in", recursive=True)
        for delay in (0, 30):
            with relay(port, delay=delay / 1000) as relayed:
                words = [AUGCLI, "run", EIGHT, "s3://bucket/in", f"s3://bucket/out{delay}"]
                report(f"S3 to S3, {delay} ms added", words, 1, env=os.environ | s3_environment(relayed))


def main(data, *names):
    sections = {section.__name__: section for section in (commands, formats, layouts, sizes, places)}
    data = Path(data).absolute()
    for name in names or sections:
        print(f"\n| {name.capitalize()} | Seconds | Peak MB |\n|---|---|---|")
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            sections[name](data)


if __name__ == "__main__":
    main(*sys.argv[1:])
