"""What a user does to IN and OUT between runs, and the record of whose each file is."""

import random
import re
import shutil
from dataclasses import replace
from itertools import count
from pathlib import Path

from helpers import files, records, write

import augcli
from oracle import paint, scenes
from oracle.checks import OUT
from oracle.forms import FORMS

IN = Path("in")


class Workspace:
    """It works in the current folder, which starts empty."""

    def __init__(self, number, form=None):
        self.rng = random.Random(number)
        name = form or list(FORMS)[number % len(FORMS)]
        self.form = FORMS[name]
        self.scene = scenes.draw_scene(self.rng, self.form.kinds)
        self.story = [f"IN is {name}, {'with' if self.scene.has_splits else 'without'} splits"]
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

    def edits(self):
        of_in = [self.add_source, self.change_source, self.remove_source, self.correct_label, self.damage_source]
        of_out = [self.add_file, self.copy_sources, self.edit_output, self.empty_output, self.lose_manifest]
        mending = [self.mend_sources] * 8 if any(source.is_damaged for source in self.scene) else []
        return [*of_in, *of_in, *of_out, self.lose_output, *mending]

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

    def damage_source(self):
        if self.form.layout != "npz":
            self._put_source("damage", replace(self.rng.choice(list(self.scene)[1:]), is_damaged=True))

    def mend_sources(self):
        for source in list(self.scene):
            if source.is_damaged:
                self._put_source("mend", replace(source, is_damaged=False))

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
        to = {"to": "voc"} if self.form.layout == "kitti" else {}
        augcli.run({"copies": 0, "keep_originals": True} | to, IN / self.form.given, "copies", workers=0)
        # Nothing can tell the user's file from an output whose very bytes are still on record for that path.
        on_record = "".join(path.read_text() for pattern in ("*.jsonl", ".*.journal.*") for path in OUT.glob(pattern))
        for record in records("copies"):
            is_free = not (OUT / record["path"]).exists() and f'"path":"{record["path"]}"' not in on_record
            if is_free and self.rng.random() < 0.5:
                self._put_mine("copy a source to", record["path"], Path("copies", record["path"]).read_bytes())
        shutil.rmtree("copies")

    def give_way(self, refusal):
        """Remove the files that a refusal named, as it asks."""
        for path in [path for path in files(OUT) if f"{OUT}/{path}" in refusal]:
            self._disown(path)
            self._lose(path)

    def follow_asides(self, before, after):
        """Keep track of the user's files that a repair renamed."""
        for aside in after.keys() - before.keys():
            path = re.sub(r"\.aside\d*$", "", aside)
            if path != aside and self.mine.get(path) == after[aside]:
                self.mine[aside] = self.mine.pop(path)
                self._disown(path)
                self.written.pop(path, None)

    def _pick_output(self):
        """An image or one of its label files, which no longer counts as augcli left it."""
        present = files(OUT)
        images = [path for path in self.written if present.get(path)]
        if not images:
            return None
        image = self.rng.choice(sorted(images))
        path = self.rng.choice([path for path in files_of(image, present) if path not in self.mine] or [None])
        if path:
            self._disown(path)
        return path

    def _disown(self, path):
        for image, each in self.written.items():
            if files_of(image, [path]):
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
            each.prefixes.pop(prefix, None)


def files_of(image, paths):
    """An image and its own label files, which share its stem."""
    return [path for path in paths if Path(path).stem.removesuffix("_mask") == Path(image).stem]
