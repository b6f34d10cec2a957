import os
import random
import resource
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import TURN, cli, load, names, photo, run, save, save_classes, spec_file, start, tree, wait_until, write
from labelled import make_yolo

SPEC = {"copies": 150, "transforms": [TURN]}
TRAP = """
import os, resource, signal, time
from augcli.plugin import Transform

class Trap(Transform):
    '''Springs on an image 13 pixels wide, for as long as the file `trap` says how.'''

    def draw(self, rng, scene):
        if scene.width == 13 and os.path.exists("trap"):
            open("sprung", "w").close()
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            exec(open("trap").read())
        return []
"""


def trapped(action, *words, **keys):
    """The words of a run that meets the trap halfway."""
    save_classes(cat=3, dog=3)
    save("in/cat/odd.png", photo(13, 13))
    write("trap", action)
    spec = spec_file(**{"copies": 3, "transforms": [TURN, "trap"]} | keys)
    return "run", spec, "in", "out", "-j", 2, "--plugin", write("trap.py", TRAP), *words


def completes(words):
    Path("trap").unlink()
    cli(*words)
    cli(*words[:3], "fresh", *words[4:])
    return tree() == tree("fresh")


def stuck(words):
    Path("sprung").unlink(missing_ok=True)
    process = start(*words)
    wait_until(Path("sprung").exists)
    return process


def living(group):
    """The processes of a run, which `start` gave a group of its own."""
    table = subprocess.run(["ps", "-A", "-o", "pid=,pgid=,stat="], capture_output=True, text=True).stdout
    return [
        int(pid) for pid, pgid, state in map(str.split, table.splitlines()) if int(pgid) == group and state[0] != "Z"
    ]


def kill(process, victim):
    with suppress(ProcessLookupError):
        if victim == "group":
            os.killpg(process.pid, signal.SIGKILL)
        elif victim == "parent":
            process.kill()
        elif workers := set(living(process.pid)) - {process.pid}:
            os.kill(min(workers), signal.SIGKILL)
    process.communicate(timeout=30)
    wait_until(lambda: not living(process.pid), 5)


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ("os.kill(os.getpid(), signal.SIGKILL)", "SIGKILL"),
        ("os.kill(os.getpid(), signal.SIGSEGV)", "SIGSEGV"),
        ("bytes(2**60)", "out of memory"),
    ],
)
def test_a_dying_worker_costs_the_one_image(action, cause):
    words = trapped(action)
    said = cli(*words, code=1).stderr
    assert said.count("Failed") == 1
    assert cause in said.partition("cat/odd.png")[2]
    assert len(names()) == 18
    assert completes(words)


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_stops_a_stuck_run_and_the_same_command_resumes(number, code):
    words = trapped("time.sleep(600)")
    process = stuck(words)
    os.killpg(process.pid, number)
    assert "The same command resumes" in (said := process.communicate(timeout=20)[1])
    assert (process.returncode, living(process.pid), "Traceback" in said) == (code, [], False)
    assert "has not finished" in cli("verify", "out", code=1).stderr
    assert completes(words)


def test_a_second_run_is_refused_and_a_killed_one_leaves_no_lock_or_worker():
    words = trapped("time.sleep(600)")
    process = stuck(words)
    assert "Another augcli run" in cli(*words, code=2).stderr
    kill(process, "parent")
    assert completes(words)


def test_a_changed_spec_after_a_kill_still_knows_its_own_files():
    kill(stuck(trapped("time.sleep(600)")), "group")
    assert "--overwrite" in cli(*trapped("", seed=1, copies=2), code=2).stderr
    assert completes(trapped("", "--overwrite", seed=1, copies=2))


@pytest.mark.parametrize("seed_afterwards", [0, 1, 2])
def test_a_killed_overwrite_can_end_in_any_spec(seed_afterwards):
    cli(*trapped(""))
    kill(stuck(trapped("time.sleep(600)", "--overwrite", seed=1)), "group")
    assert completes(trapped("", "--overwrite", seed=seed_afterwards))


def test_a_source_that_vanishes_in_mid_run_is_named():
    words = trapped("os.path.exists('in/dog/2.png') and os.rename('in/dog/2.png', 'away.png')", "-j", 1)
    save_classes(cow=60)
    assert "dog/2.png: can't read it" in cli(*words, code=1).stderr
    os.rename("away.png", "in/dog/2.png")
    assert completes(words)


@pytest.mark.parametrize(
    ("code", "advice"), [("ENOSPC", "Free some space"), ("EROFS", "Make OUT writable"), ("EACCES", "Make OUT writable")]
)
def test_a_full_or_read_only_disk_gives_one_message(code, advice):
    fail = (
        f"def fail(*_, E=__import__('errno').{code}): raise OSError(E, __import__('os').strerror(E))\nos.write = fail"
    )
    words = trapped(fail)
    (line,) = cli(*words, code=1).stderr.splitlines()
    assert advice in line
    assert completes(words)


def test_a_write_that_is_cut_short_leaves_no_partial_file():
    words = trapped("")
    save("in/dog/large.png", photo(300, 300))
    said = cli(*words, code=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))).stderr
    assert "File too large" in said
    assert all(load(f"out/{name}").size for name in names() if name.endswith(".png"))
    assert completes(words)


def test_runs_killed_at_random_moments_end_as_an_undisturbed_one():
    make_yolo(dict.fromkeys("abcdef", "train"))
    began = time.monotonic()
    run(out="fresh", **SPEC)
    seconds, expected, rng = time.monotonic() - began, tree("fresh"), random.Random(0)
    for trial in range(int(os.environ.get("KILLS", 6))):
        out = Path(f"out{trial}")
        process = start("run", "spec.yaml", "in", out, "-j", 2)
        wait_until(out.exists)
        time.sleep(rng.uniform(0, 0.6 * seconds))
        kill(process, ("parent", "worker", "group")[trial % 3])
        left = tree(out)
        assert all(expected[path] == content for path, content in left.items() if "/." not in f"/{path}")
        assert all(path.replace("images", "labels")[:-3] + "txt" in left for path in left if path.endswith(".png"))
        run(out=out, **SPEC)
        assert tree(out) == expected


BOMB = "".join(f"k{n}: &k{n} [{', '.join([f'*k{n - 1}' if n else '1'] * 9)}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("spec", "code", "message"),
    [
        (BOMB, 2, "aliases counted as expanded"),
        ("copies: 1000000", 2, "limit of 50,000,000"),
        ("transforms: [{resize: {width: 30000, height: 30000}}]", 1, "limit of 250 megapixels"),
        ("transforms: [{pad: {pixels: 20000}}, elastic]", 1, "limit of 250 megapixels"),
    ],
    ids=["aliases", "outputs", "resize", "pad"],
)
def test_past_a_limit_the_refusal_needs_little_memory_or_time(spec, code, message):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (600 << 20, 600 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    save_classes(cat=51)
    assert message in cli("run", write("spec.yaml", spec), "in", "out", code=code, preexec_fn=cap).stderr
