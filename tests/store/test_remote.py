import os
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest
import s3fs
from helpers import TURN, cli, files, run, save, save_all, save_classes, spec_file, start, wait_until, write
from labelled import LAYOUTS
from servers import moto, relay, s3_environment

import augcli
from augcli.store import lease, locate

pytestmark = pytest.mark.xdist_group("s3")

SPEC = {"copies": 2, "transforms": [TURN]}


@pytest.fixture(scope="module")
def port():
    with moto() as port:
        yield port


class Bucket:
    def __init__(self):
        self.name = os.urandom(6).hex()
        self.files = s3fs.S3FileSystem(skip_instance_cache=True, use_listings_cache=False)
        self.files.mkdir(self.name)
        self.places = {"source": f"s3://{self.name}/in", "out": f"s3://{self.name}/out"}

    def upload(self):
        self.files.pipe({f"{self.name}/in/{path}": content for path, content in files("in").items()})
        return self.places

    def out(self):
        return {key.partition("/out/")[2]: self.files.cat_file(key) for key in self.files.find(f"{self.name}/out")}


@pytest.fixture
def bucket(port, monkeypatch):
    for name, value in s3_environment(port).items():
        monkeypatch.setenv(name, value)
    return Bucket()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_bytes_as_on_disk(bucket, layout):
    LAYOUTS[layout][0]()
    augcli.run(SPEC, "in", "out", workers=0)
    augcli.run(SPEC, *bucket.upload().values(), workers=0)
    assert bucket.out() == files("out")


def test_odd_keys_work_with_every_command(bucket):
    save_all(*(f"in/c [1]/{name}.png" for name in ("a b", "a+b", "a#b", "a?b", "a[0]", "é%20*")))
    run(**SPEC)
    run(**SPEC, **bucket.upload())
    assert bucket.out() == files("out")
    assert "12 files" in cli("verify", bucket.places["out"]).stderr
    assert "c [1]/a?b.png" in cli("explain", bucket.places["out"] + "/c [1]/aug_a?b_1.png").stdout


def test_a_listing_of_more_than_a_page_is_whole(bucket):
    for number in range(1005):
        write(f"in/{number}.bin", "")
    save("in/z.png")
    summary = augcli.run({}, bucket.upload()["source"], "out", workers=0)
    assert (summary.written, summary.notes[0][:23]) == (1, "Passed over 1,005 files")


def test_the_rerun_rules_hold(bucket):
    def again(**options):
        return augcli.run(SPEC, *bucket.places.values(), workers=0, **options)

    save_classes(cat=2)
    bucket.upload()
    assert [again().written, again().written, again(copies=3).written] == [4, 0, 2]
    with pytest.raises(augcli.Refusal, match="--overwrite"):
        again(seed=1)
    again(seed=1, overwrite=True)
    augcli.run(SPEC, "in", "out", seed=1, workers=0)
    assert bucket.out() == files("out")
    bucket.files.pipe_file(f"{bucket.name}/out/cat/aug_0_0.png", b"mine")
    with pytest.raises(augcli.Refusal, match="Move or delete"):
        again(overwrite=True)


def test_a_live_run_holds_the_lease_and_a_killed_one_resumes(bucket):
    save_classes(cat=3)
    plugin = "import os, time\nfrom augcli.plugin import *\nclass Wait(Transform):\n    def draw(self, rng, scene):\n"
    plugin += "        while os.path.exists('wait'): time.sleep(0.1)\n        return []"
    words = "run", spec_file(copies=2, transforms=[TURN, "wait"]), "--plugin", write("wait.py", plugin)
    cli(*words, "in", "out")
    write("wait", "")
    process = start(*words, *bucket.upload().values())
    wait_until(lambda: bucket.files.find(f"{bucket.name}/out"))
    assert "Another augcli run" in cli(*words, *bucket.places.values(), code=2).stderr
    process.kill()
    process.communicate()
    Path("wait").unlink()
    cli(*words, *bucket.places.values())
    assert bucket.out() == files("out")


@pytest.fixture
def brief_leases(monkeypatch):
    monkeypatch.setattr(lease, "_RENEWAL_SECONDS", 0.1)
    monkeypatch.setattr(lease, "_LAPSE_SECONDS", 0.3)


@pytest.mark.parametrize("lapsed", [[], [".augcli-lease"], [".augcli-lease", ".augcli-lease-takeover"]])
def test_of_two_runs_that_both_find_the_lease_free_one_goes_on(bucket, port, monkeypatch, brief_leases, lapsed):
    about_to_write, other_holds_it = threading.Event(), threading.Event()

    def delay_the_first_write(method, path):
        if method == "PUT" and not about_to_write.is_set():
            about_to_write.set()
            other_holds_it.wait(30)

    def slow_run():
        with store.lock(root):
            pass

    for name in lapsed:
        bucket.files.pipe_file(f"{bucket.name}/out/{name}", b"of a killed run")
    with relay(port, delay_the_first_write) as relayed, ThreadPoolExecutor() as threads:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{relayed}")
        store, root = locate(bucket.places["out"])
        slow = threads.submit(slow_run)
        assert about_to_write.wait(30)
        with store.lock(root):
            other_holds_it.set()
            with pytest.raises(augcli.Refusal, match="Another augcli run"):
                slow.result()
    assert bucket.out() == {}


@pytest.mark.parametrize("conditions", ["ignore", "refuse"])
def test_a_store_without_conditional_writes_still_has_a_lease(bucket, port, monkeypatch, conditions):
    with relay(port, conditions=conditions) as relayed:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{relayed}")
        store, root = locate(bucket.places["out"])
        with store.lock(root), pytest.raises(augcli.Refusal, match="Another augcli run"), store.lock(root):
            pass
    assert bucket.out() == {}


def test_a_failed_condition_in_another_store_s_words_is_final(bucket, port, monkeypatch):
    with relay(port, lambda method, _: method == "PUT" and (412, "PreconditionFailed")) as relayed:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{relayed}")
        store, root = locate(bucket.places["out"])
        with pytest.raises(augcli.Refusal, match="Another augcli run"), store.lock(root):
            pass


def test_a_write_whose_answer_was_lost_still_takes_the_lease(bucket, monkeypatch):
    store, root = locate(bucket.places["out"])
    once = store.create_if_absent
    monkeypatch.setattr(store, "create_if_absent", lambda *arguments: [once(*arguments), once(*arguments)])
    with store.lock(root):
        assert list(bucket.out()) == [".augcli-lease"]


def test_a_read_is_one_request(bucket, port, monkeypatch):
    bucket.files.pipe_file(f"{bucket.name}/a", b"content")
    methods = []
    with relay(port, lambda method, _: methods.append(method)) as counted:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{counted}")
        store, path = locate(f"s3://{bucket.name}/a")
        assert (store.read(path), methods) == (b"content", ["GET"])


def test_failed_requests_are_tried_again(bucket, port):
    save_classes(cat=3)
    run(**SPEC)
    turns = count()
    with relay(port, lambda *_: next(turns) % 5 == 0 and (503, "SlowDown")) as flaky:
        cli("run", "spec.yaml", *bucket.upload().values(), env=os.environ | s3_environment(flaky))
    assert bucket.out() == files("out")


@pytest.mark.parametrize(("methods", "code"), [("PUT", 1), ("GET HEAD", 2)])
def test_a_refusal_is_one_clear_line_without_credentials(bucket, port, methods, code):
    save_classes(cat=1)
    with relay(port, lambda method, _: method in methods and (403, "AccessDenied")) as closed:
        done = cli("run", spec_file(), *bucket.upload().values(), env=os.environ | s3_environment(closed), code=code)
    (line,) = done.stderr.splitlines()
    assert "check the credentials" in line
    assert "made-up" not in line
    assert "secret" not in run(source="s3://id:secret@bucket/in", code=2)
