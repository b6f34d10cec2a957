"""One case: a data set, and a history of runs, kills and edits, checked as it goes."""

import json
import random
import re
import shutil
from collections import Counter
from contextlib import contextmanager, nullcontext
from itertools import count
from pathlib import Path
from unittest import mock

from helpers import files, records, write

import augcli
from augcli.store import LocalStore
from oracle import labels, paint, require, scenes
from oracle.checks import OUT, Written, check_out
from oracle.readers import READERS
from oracle.specs import draw_spec
from oracle.twin import truths
from oracle.writers import FORMS

IN = Path("in")


class Killed(BaseException):
    pass


@contextmanager
def killed_after(changes):
    """Stop dead before a given change to the disk. A journal's line is left torn."""
    turns = count()

    def mortal(name):
        real = getattr(LocalStore, name)

        def change(store, path, *content):
            if next(turns) >= changes:
                if name == "log":
                    real(store, path, content[0][:-9])
                raise Killed
            return real(store, path, *content)

        return change

    methods = {name: mortal(name) for name in ("create", "replace", "log", "delete")}
    with mock.patch.multiple(LocalStore, **methods, batch_bytes=1000):
        yield


class Case:
    """It works in the current folder, which starts empty."""

    def __init__(self, number, form=None):
        self.rng = random.Random(number)
        name = form or list(FORMS)[number % len(FORMS)]
        self.form = FORMS[name]
        self.scene = scenes.draw_scene(self.rng, self.form.kinds)
        self.story = [f"IN is {name}, {'with' if self.scene.has_splits else 'without'} splits"]
        self.tally = Counter()
        self.specs = {}
        self.written = {}
        """Each image in OUT that augcli wrote or took over."""
        self.mine = {}
        """The bytes of each file in OUT that the user wrote or edited."""
        self.lost = set()
        self.finished = set()
        self.versions = count(1)
        self.write_in()

    def write_in(self):
        shutil.rmtree(IN, ignore_errors=True)
        self.form.write(self.scene, IN, paint.plain)

    def play(self):
        rng = self.rng
        prefixes = rng.choice([["aug"], ["aug", "more"]])
        if rng.random() < 0.15:
            self.copy_sources()
        for turn in range(rng.randint(2, 3) + len(prefixes) - 1):
            for _ in range(rng.randint(0, 2) if turn else 0):
                rng.choice(self.edits())()
            prefix = prefixes[turn] if turn < len(prefixes) else rng.choice(prefixes)
            kill = rng.randrange(25) if rng.random() < 0.15 else None
            spec = self.next_spec(prefix)
            if self.run(prefix, spec, overwrite=rng.random() < 0.7, kill=kill) == "refused":
                self.give_way()
                self.run(prefix, spec, overwrite=True)

    def edits(self):
        of_in = [self.add_source, self.change_source, self.remove_source, self.correct_label]
        of_out = [self.add_file, self.copy_sources, self.edit_output, self.empty_output, self.lose_manifest]
        return [*of_in, *of_in, *of_out, self.lose_output]

    def next_spec(self, prefix):
        rng, earlier = self.rng, self.specs.get(prefix)
        if earlier and rng.random() < 0.5:
            return earlier | rng.choice([{}, {}, {"copies": 3}, {"seed": rng.randrange(1000)}])
        other = next((spec for name, spec in self.specs.items() if name != prefix), None)
        return draw_spec(rng, self.scene, like=other if rng.random() < 0.85 else None)

    def run(self, prefix, spec, overwrite=False, kill=None):
        self.specs[prefix] = spec
        self.story.append(f"run {prefix}, overwrite={overwrite}, kill={kill}: {json.dumps(spec)}")
        in_before, out_before = files(IN), files(OUT)
        outcome = self._attempt(prefix, spec, overwrite, kill)
        self.tally[outcome] += 1
        out = files(OUT)
        require(files(IN) == in_before, "files: IN was changed")
        for path, content in self.mine.items():
            require(out.get(path) == content, f"files: the user's {path} was changed or deleted")
        if outcome == "refused":
            require(out == out_before, "files: a refused run changed OUT")
            return outcome
        made = truths(spec, self.form, self.scene, prefix)
        self._note(prefix, made, out_before, out)
        if outcome == "done":
            self._check(prefix, spec, made)
        return outcome

    def _attempt(self, prefix, spec, overwrite, kill):
        try:
            with nullcontext() if kill is None else killed_after(kill):
                summary = augcli.run(spec, IN / self.form.given, OUT, workers=0, overwrite=overwrite, prefix=prefix)
        except Killed:
            self.story.append("  killed")
            return "killed"
        except augcli.AugcliError as error:
            self.story.append(f"  refused: {error}")
            return "refused"
        require(summary.layout == self.form.layout, f"layout: IN was read as {summary.layout}")
        for failure in summary.failures:
            self.story.append(f"  failed: {failure}")
            require(not re.search(r"\w+(Error|Exception)\b|error:|unexpected", str(failure)), f"crash: {failure}")
        return "failed" if summary.failures else "done"

    def _note(self, prefix, made, before, after):
        """Record what a run wrote. Until it is known to have ended well, it vouches for nothing."""
        self.finished.discard(prefix)
        self.written = {path: each for path, each in self.written.items() if path in after}
        for path, each in self.written.items():
            each.prefixes.discard(prefix)
            if path in made and any(after.get(name) != before.get(name) for name in _files_of(path, before | after)):
                each.prefixes.clear()
        for path, truth in made.items():
            if after.get(path) and after[path] != before.get(path):
                self.written[path] = Written(truth)

    def _check(self, prefix, spec, made):
        self.finished.add(prefix)
        listed = {record["path"] for record in records(OUT, prefix)}
        require(listed == made.keys(), f"outputs: OUT and a fresh run differ in {sorted(listed ^ made.keys())}")
        for path, truth in made.items():
            require((OUT / path).is_file(), f"outputs: {path} is not on disk")
            each = self.written.setdefault(path, Written(truth, is_users=path in self.mine))
            each.truth = truth
            edited = set(_files_of(path, self.mine)) - ({path} if each.is_users else set())
            if not edited:
                each.prefixes.add(prefix)
                labels.check_pixels(OUT / path, truth, self.tally)
        read = READERS[spec.get("to", self.form.layout)]
        check_out(self.written, self.scene, read, self.finished, self.lost, self.tally)

    def _put_source(self, verb, source):
        self.story.append(f"{verb} {source.name}")
        self.scene.sources[source.name] = source
        self.write_in()

    def add_source(self):
        if free := [name for name in scenes.NAMES if name not in self.scene.sources]:
            split = self.rng.choice(["train", "train", "val"])
            self._put_source("add", scenes.draw_source(self.rng, self.scene, free[0], next(self.versions), split))

    def change_source(self):
        old = self.rng.choice(list(self.scene))
        self._put_source("change", scenes.draw_source(self.rng, self.scene, old.name, next(self.versions), old.split))

    def correct_label(self):
        self._put_source("correct", scenes.corrected(self.rng, self.scene, self.rng.choice(list(self.scene))))

    def remove_source(self):
        # The first stays, so that there is always a training image with a label.
        name = self.rng.choice(sorted(self.scene.sources)[1:])
        self.story.append(f"remove {name}")
        del self.scene.sources[name]
        self.write_in()

    def _put_mine(self, verb, path, content):
        self.story.append(f"{verb} out/{path}")
        self.mine[path] = write(OUT / path, content).read_bytes()

    def add_file(self):
        folder = Path(self.rng.choice([".", *self.written])).parent
        self._put_mine("add", str(folder / self.rng.choice(["notes.md", "aug_p0_7.dat", "mine/notes.md"])), "mine")

    def copy_sources(self):
        """With the paths and the very bytes that kept originals have, so that a run takes them as done."""
        augcli.run({"copies": 0, "keep_originals": True}, IN / self.form.given, "copies", workers=0)
        for record in records("copies"):
            if not (OUT / record["path"]).exists() and self.rng.random() < 0.5:
                self._put_mine("copy a source to", record["path"], Path("copies", record["path"]).read_bytes())
        shutil.rmtree("copies")

    def give_way(self):
        """Remove the files that the last refusal named, as it asks."""
        refusal = self.story[-1]
        for path in [path for path in files(OUT) if f"{OUT}/{path}" in refusal]:
            self._disown(path)
            self._lose(path)

    def _pick_output(self):
        """An image or one of its label files, which no longer counts as augcli left it."""
        present = files(OUT)
        images = [path for path in self.written if present.get(path)]
        if not images:
            return None
        image = self.rng.choice(sorted(images))
        path = self.rng.choice([path for path in _files_of(image, present) if path not in self.mine] or [None])
        if path:
            self._disown(path)
        return path

    def _disown(self, path):
        for image, each in self.written.items():
            if _files_of(image, [path]):
                each.prefixes.clear()
                self.lost.add(image)

    def _lose(self, path):
        self.story.append(f"remove out/{path}")
        (OUT / path).unlink()
        self.written.pop(path, None)
        self.mine.pop(path, None)

    def edit_output(self):
        if path := self._pick_output():
            self._put_mine("edit", path, (OUT / path).read_bytes() + b"\n")

    def empty_output(self):
        """An empty image counts as missing, but an empty YOLO file says that there is no object."""
        if not (path := self._pick_output()) or not (OUT / path).stat().st_size:
            return
        if path.endswith(".txt"):
            self._put_mine("empty", path, b"")
        elif path in self.written:
            self.story.append(f"empty out/{path}")
            write(OUT / path, b"")
            del self.written[path]

    def lose_output(self):
        if path := self._pick_output():
            self._lose(path)

    def lose_manifest(self):
        prefix = self.rng.choice(sorted(self.specs))
        self.story.append(f"lose the manifest of {prefix}")
        (OUT / f"{prefix}.manifest.jsonl").unlink(missing_ok=True)
        self.finished.discard(prefix)
        for each in self.written.values():
            each.prefixes.discard(prefix)


def _files_of(image, paths):
    """An image and its own label files, which share its stem."""
    return [path for path in paths if Path(path).stem.removesuffix("_mask") == Path(image).stem]
