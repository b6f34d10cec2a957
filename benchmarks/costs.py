"""Times augcli against itself, by size, layout, format, command and place: costs.py DATA [SECTION...]."""

import json
import multiprocessing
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


def measured(*words):
    """Seconds, and the peak megabytes of the largest process."""
    os.sync()
    began = time.perf_counter()
    process = subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    return time.perf_counter() - began, usage.ru_maxrss / 1000


def report(cases, repeats=3):
    """The median of some runs of each, taking turns. `...` among the words stands for an empty folder."""
    turns = [
        [measured(*(next(OUTS) if word is ... else word for word in words)) for words in cases.values()]
        for _ in range(repeats)
    ]
    for what, runs in zip(cases, zip(*turns, strict=True), strict=True):
        seconds, megabytes = map(statistics.median, zip(*runs, strict=True))
        print(f"| {what} | {seconds:.2f} | {megabytes:.0f} |", flush=True)


def run(source, *words, spec=EIGHT, out=...):
    return [AUGCLI, "run", spec, source, out, *words]


def commands(data):
    flowers = shutil.copytree(data / "flowers/images", Path("flowers"))
    quick = {"`python -c pass`": [sys.executable, "-c", "pass"], "`--help`": [AUGCLI, "--help"]}
    report(quick | {"`run` on one photo": run(min(flowers.rglob("*.jpg")))}, 15)
    measured(*run(flowers, out="done"))
    for path in [*flowers.rglob("*"), *Path("done").rglob("*")]:
        os.utime(path, (0, 0))
    flow = f"import augcli; flow = augcli.flow('{EIGHT}', '{flowers}', target_size=(224, 224))"
    report(
        {
            "`run -j 1`": run(flowers, "-j", 1),
            "`run -j 2`": run(flowers, "-j", 2),
            "A rerun, every time stamp changed": run(flowers, out="done"),
            "`verify`": [AUGCLI, "verify", "done"],
            "`explain`": [AUGCLI, "explain", min(Path("done").rglob("*.jpg"))],
            "`check`": [AUGCLI, "check", EIGHT, flowers],
            "`preview`": [AUGCLI, "preview", EIGHT, flowers],
            "`flow`, 5 epochs at 224x224": [sys.executable, "-c", f"{flow}; [0 for _ in range(5) for _ in flow]"],
        }
    )


def formats(data):
    report(
        {
            name: run(data / "flowers/images", "-n", 1, "--format", name)
            for name in ("jpg", "png", "webp", "tiff", "bmp", "npy")
        }
    )


def layouts(data):
    names = "miml/miml_labels_1.csv", "membrane", "roboflow_yolo", "coco8-seg", "coco8-pose", "dota8", "tiny_coco"
    report({f"`{name}`": run(data / name, "-n", 20) for name in names})


def repeated_coco(folder, times):
    coco, images, annotations = json.loads((folder / "annotations/instances_train2017.json").read_text()), [], []
    for turn in range(times):
        shutil.copytree(folder / "train2017", f"coco{times}/images/{turn}")
        images += [
            each | {"id": f"{turn}-{each['id']}", "file_name": f"{turn}/{each['file_name']}"} for each in coco["images"]
        ]
        annotations += [each | {"image_id": f"{turn}-{each['image_id']}"} for each in coco["annotations"]]
    Path(f"coco{times}/all.json").write_text(json.dumps(coco | {"images": images, "annotations": annotations}))
    return f"coco{times}"


def sizes(data):
    report({f"COCO of {50 * times:,} images": run(repeated_coco(data / "tiny_coco", times)) for times in (4, 40)})
    train = unpack_cifar(data / "cifar10/cifar10.tar.gz", Path("cifar")) / "train"
    for part in range(10):
        shutil.copytree(train, f"large/{part}")
    sources = {"10,000": train, "100,000": "large"}
    report({f"{name} sources of 32x32": run(source, spec=TINY) for name, source in sources.items()})
    reruns = {f"A rerun of {name}": run(source, spec=TINY, out=name) for name, source in sources.items()}
    for words in reruns.values():
        measured(*words)
    report(reruns)


def places(data):
    import s3fs
    from servers import dask_cluster, moto, relay, s3_environment

    flowers = data / "flowers/images"
    with dask_cluster(".") as (address, _, _):
        report({"Local": run(flowers), "A cluster of two workers": run(flowers, "--cluster", address)}, 5)
    with moto() as port:
        os.environ.update(s3_environment(port))
        files = s3fs.S3FileSystem()
        files.mkdir("bucket")
        files.put(str(flowers), "bucket/in", recursive=True)
        for delay in (0, 30):
            with relay(port, delay=delay / 1000) as relayed:
                os.environ.update(s3_environment(relayed))
                report({f"S3 to S3, {delay} ms added": run("s3://bucket/in", out=f"s3://bucket/out{delay}")}, 1)


def main(data, *names):
    sections = {section.__name__: section for section in (commands, formats, layouts, sizes, places)}
    data = Path(data).absolute()
    for name in names or sections:
        print(f"\n| {name.capitalize()} | Seconds | Peak MB |\n|---|---|---|", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            # Apart, since a command's peak memory starts from that of the process that ran it.
            section = multiprocessing.get_context("fork").Process(target=sections[name], args=(data,))
            section.start()
            section.join()


if __name__ == "__main__":
    main(*sys.argv[1:])
