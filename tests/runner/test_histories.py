"""Any history of runs, kills and edits ends, after --overwrite, in the tree that a fresh run gives."""

import os
import tempfile
from contextlib import chdir, suppress
from itertools import count
from pathlib import Path
from unittest import mock

from helpers import TURN, files, photo, save, tree, write
from hypothesis import given
from hypothesis import strategies as st

import augcli
from augcli.store import LocalStore

SPECS = st.fixed_dictionaries(
    {"copies": st.integers(1, 3), "seed": st.integers(0, 1), "transforms": st.just([TURN])},
    optional={
        "format": st.just("bmp"),
        "keep_originals": st.just(True),
        "split": st.just({"val": 0.3}),
        "balance": st.just(3),
    },
)
STEMS = st.sampled_from(["cat/a", "cat/b", "dog/c"])
EVENTS = st.one_of(
    st.tuples(st.just("run"), SPECS, st.booleans(), st.none() | st.integers(0, 25)),
    st.tuples(st.just("run"), SPECS, st.just(True), st.integers(0, 25)),
    st.tuples(st.just("edit"), STEMS, st.integers(0, 2)),
    st.tuples(st.just("remove"), STEMS),
    st.tuples(st.just("lose"), st.integers(0, 20)),
    st.tuples(st.just("add"), st.sampled_from(["notes.txt", "images/cat/mine.png", "cat/aug_a_7.png"])),
)


class Killed(BaseException):
    pass


def run_until(changes, spec, overwrite):
    """Stop dead before a given change to the disk. A journal's line is left torn."""
    turns = count()

    def mortal(name):
        def change(store, path, *content, real=getattr(LocalStore, name)):  # noqa: B008
            if changes is not None and next(turns) >= changes:
                if name == "log":
                    real(store, path, content[0][:-9])
                raise Killed
            real(store, path, *content)

        return change

    methods = {name: mortal(name) for name in ("create", "replace", "log", "delete")}
    with (
        mock.patch.multiple(LocalStore, **methods, batch_bytes=1000),
        suppress(Killed, augcli.Refusal, augcli.DataError),
    ):
        augcli.run(spec, "in", "out", workers=0, overwrite=overwrite)


def put_source(layout, stem, version):
    save(f"in/images/{stem}.png", photo(16, 12, [version, *stem.encode()]))
    if layout == "yolo":
        write(f"in/labels/{stem}.txt", f"{int('dog' in stem)} 0.5 0.5 0.{version + 2} 0.4")


def put_index(layout):
    if layout == "csv":
        lines = [f"{path.relative_to('in')},{path.parent.name}\n" for path in sorted(Path("in").rglob("*.png"))]
        write("in/labels.csv", "image,label\n" + "".join(lines))


@given(st.sampled_from(["folders", "csv", "yolo"]), st.lists(EVENTS, min_size=2, max_size=8), SPECS)
def test_any_history_ends_in_the_fresh_tree(layout, events, last_spec):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        mine = {}
        for stem in ("cat/a", "cat/b", "dog/c", "dog/d"):
            put_source(layout, stem, 0)
        for kind, *details in events:
            put_index(layout)
            if kind == "run":
                run_until(details[2], *details[:2])
                if layout == "yolo":
                    assert all(
                        Path(str(path).replace("images", "labels")).with_suffix(".txt").exists()
                        for path in Path("out").rglob("aug_*_[012].[pb]??")
                    )
            elif kind == "edit":
                put_source(layout, *details)
            elif kind == "remove":
                Path(f"in/images/{details[0]}.png").unlink(missing_ok=True)
            elif kind == "add":
                mine[details[0]] = write(f"out/{details[0]}", "mine").read_bytes()
            elif outputs := sorted(Path("out").rglob("aug_*_[012].[pb]??")):
                os.unlink(outputs[details[0] % len(outputs)])
        for stem in ("cat/e", "dog/f", "dog/g"):  # So that enough are left to split.
            put_source(layout, stem, 0)
        put_index(layout)
        for out in ("out", "fresh"):
            augcli.run(last_spec, "in", out, workers=0, overwrite=True)
        assert files("out") == files("fresh") | mine
        assert mine or tree("out") == tree("fresh")
