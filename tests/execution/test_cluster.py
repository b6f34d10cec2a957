import json
import os
from pathlib import Path

import cv2
import pytest
from helpers import TURN, cli, names, run, save_classes, spec_file, start, tree, wait_until, write
from labelled import make_coco
from servers import dask_cluster, dask_worker, free_port

import augcli

pytestmark = pytest.mark.xdist_group("cluster")

SLOW = """
import time
from augcli.plugin import Transform
class Slow(Transform):
    def draw(self, rng, scene):
        time.sleep(0.01)
        return []
"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask")) as (address, _, _):
        yield address


def test_a_labelled_set_with_fitted_statistics_is_the_same_as_locally(address):
    make_coco()
    spec = {
        "copies": 3,
        "transforms": [TURN, "noise", "mosaic"],
        "format": "npy",
        "normalize": {"featurewise_std": True},
    }
    run("--cluster", address, **spec)
    run(out="local", **spec)
    assert tree() == tree("local")
    assert run("--cluster", address, **spec)["written"] == 0


def slow_run(address):
    """A run, with a plugin, that has begun to write. `local` holds what it should end in."""
    save_classes(cat=40)
    words = "run", spec_file(copies=4, transforms=[TURN, "slow"]), "in", "--plugin", write("slow.py", SLOW)
    cli(*words, "local")
    process = start(*words, "out", "--cluster", address)
    wait_until(Path("out/cat").exists)
    return process, (*words, "out")


def test_a_killed_client_resumes(address):
    process, words = slow_run(address)
    process.kill()
    process.communicate()
    cli(*words, "--cluster", address)
    assert tree() == tree("local")


def test_a_killed_worker_costs_nothing():
    with dask_cluster(".") as (address, _, workers):
        process, _ = slow_run(address)
        workers[0].kill()
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 0, said
    assert tree() == tree("local")


HOLD = """
import os, time
from augcli.plugin import Transform
class Hold(Transform):
    def draw(self, rng, scene):
        open("began", "w").close()
        while "HOLD" in os.environ:
            time.sleep(0.05)
        return []
"""


def finished_by_a_late_worker(source="in", out="out", **options):
    """The exit code and messages of a run whose only worker is replaced before it has written anything."""
    save_classes(cat=3)
    with dask_cluster(".", 1, env=os.environ | {"HOLD": "1"}) as (address, _, (first,)):
        plugin = write("hold.py", HOLD)
        process = start("run", spec_file(transforms=["hold"]), source, out, "--plugin", plugin, "--cluster", address)
        wait_until(Path("began").exists)
        with dask_worker(".", **options):
            first.kill()
            said = process.communicate(timeout=60)[1]
    return process.returncode, said


def test_a_late_worker_that_is_fit_finishes_the_run():
    code, said = finished_by_a_late_worker()
    assert code == 0, said
    assert names() == [f"cat/aug_{number}_0.png" for number in range(3)]


def test_a_late_worker_with_another_opencv_gets_no_job():
    preload = write("other_opencv.py", "import cv2; cv2.__version__ = '3.0'")
    code, said = finished_by_a_late_worker(env=os.environ | {"DASK_DISTRIBUTED__WORKER__PRELOAD": f"['{preload}']"})
    assert (code, "has cv2 3.0" in said, names()) == (1, True, []), said


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="needs a path that differs between processes")
def test_a_late_worker_with_a_folder_of_its_own_for_out_gets_no_job():
    Path("elsewhere/out").mkdir(parents=True)
    code, said = finished_by_a_late_worker(out="/proc/self/cwd/out", cwd="elsewhere")
    assert (code, "OUT is not visible" in said, names("elsewhere/out")) == (1, True, []), said


def test_the_manifest_records_the_cv2_that_ran(monkeypatch):
    monkeypatch.setattr(cv2, "__version__", "4.12.0")
    save_classes(cat=1)
    augcli.run({}, "in", "out", workers=0)
    libraries = json.loads(Path("out/aug.manifest.jsonl").read_text().splitlines()[0])["libraries"]
    assert {name: version for name, version in libraries.items() if "cv" in name} == {"cv2": "4.12.0"}


def test_after_a_killed_scheduler_the_same_command_resumes(address):
    with dask_cluster(".", 1) as (doomed, scheduler, _):
        process, words = slow_run(doomed)
        scheduler.kill()
        (said,) = process.communicate(timeout=60)[1].splitlines()
    assert (process.returncode, "Lost the scheduler" in said) == (1, True)
    cli(*words, "--cluster", address)
    assert tree() == tree("local")


def test_a_scheduler_that_does_not_answer_is_named():
    save_classes(cat=1)
    assert "No Dask scheduler answered" in run("--cluster", f"tcp://127.0.0.1:{free_port()}", code=2)
    assert not Path("out").exists()


def test_other_versions_on_the_workers_are_refused(address):
    save_classes(cat=1)
    Path("site/simplejpeg-0.1.dist-info").mkdir(parents=True)
    environment = os.environ | {"PYTHONPATH": "site"}
    assert "(here 0.1)" in cli("run", spec_file(), "in", "out", "--cluster", address, env=environment, code=2).stderr


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="needs a path that differs between processes")
@pytest.mark.parametrize(
    ("source", "out", "name"), [("/proc/self/cwd/in", "out", "IN"), ("in", "/proc/self/cwd/out", "OUT")]
)
def test_folders_that_the_workers_cannot_see_are_refused(address, source, out, name):
    save_classes(cat=1)
    with pytest.raises(augcli.Refusal, match=f"{name} is not visible"):
        augcli.run({}, source, out, cluster=address)
