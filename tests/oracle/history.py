"""One case: a data set, and a history of runs, kills and edits, checked as it goes."""

import json
import re
from collections import Counter
from contextlib import contextmanager, nullcontext
from itertools import count
from unittest import mock

from helpers import files, records

import augcli
from augcli.store import LocalStore
from oracle import labels, require
from oracle.checks import OUT, Written, check_kept, check_notes, check_out, check_outputs
from oracle.edits import IN, Workspace, files_of
from oracle.resplit import check_resplit
from oracle.scenes import classes_in
from oracle.specs import agreeing, draw_spec, relabelled
from oracle.twin import truths
from oracle.views import View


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

    methods = {name: mortal(name) for name in ("create", "replace", "log", "delete", "move")}
    with mock.patch.multiple(LocalStore, **methods, batch_bytes=1000):
        yield


class Case(Workspace):
    def __init__(self, number, form=None):
        super().__init__(number, form)
        self.tally = Counter()
        self.refusal = ""
        self.notes = []
        self.made = {}
        """What each output of the last run shows."""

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
                self.answer(prefix, spec)
        self.find_way_through(prefixes, spec)

    def next_spec(self, prefix):
        rng, earlier = self.rng, self.specs.get(prefix)
        if earlier and rng.random() < 0.6:
            if rng.random() < 0.3:
                return relabelled(rng, self.form, self.scene, earlier)
            return earlier | rng.choice([{}, {}, {"copies": 3}, {"seed": rng.randrange(1000)}])
        other = next((spec for name, spec in self.specs.items() if name != prefix), None)
        spec = draw_spec(rng, self.form, self.scene, like=other if rng.random() < 0.85 else None)
        return relabelled(rng, self.form, self.scene, spec) if other and rng.random() < 0.15 else spec

    def answer(self, prefix, spec):
        """Do as the last refusal asks."""
        if "--repair" in self.refusal and self.rng.random() < 0.6:
            kill = self.rng.randrange(4) if self.rng.random() < 0.3 else None
            self.run(prefix, spec, overwrite=True, repair=True, kill=kill)
            require("--repair" not in self.refusal, "repair: a run with it is asked for it")
        else:
            self.give_way(self.refusal)
            self.run(prefix, spec, overwrite=True)

    def find_way_through(self, prefixes, like):
        """Whatever has happened, overwrite and repair bring every prefix up to date."""
        self.mend_sources()
        specs = {prefix: agreeing(self.specs[prefix], like) for prefix in prefixes}
        if not all(map(self._suits_in, specs.values())):
            return
        for _ in range(2):
            outcomes = [self.run(prefix, spec, overwrite=True, repair=True) for prefix, spec in specs.items()]
            if "refused" not in outcomes:
                self.tally["ways through"] += 1
                if outcomes[-1] == "done":
                    check_resplit(self, prefixes[-1], self.made)
                return
        require(False, "stuck: twice round with overwrite and repair, a run is still refused")

    def _suits_in(self, spec):
        try:
            augcli.run(spec, IN / self.form.given, "empty", workers=0, dry_run=True)
        except augcli.AugcliError:
            return False
        return True

    def run(self, prefix, spec, overwrite=False, repair=False, kill=None):
        view = View(self.form, self.scene, spec)
        self.specs[prefix] = spec
        self.story.append(f"run {prefix}, overwrite={overwrite}, repair={repair}, kill={kill}: {json.dumps(spec)}")
        in_before, out_before = files(IN), files(OUT)
        outcome = self._attempt(spec, kill, overwrite=overwrite, repair=repair, prefix=prefix)
        self.tally[outcome] += 1
        out = files(OUT)
        require(files(IN) == in_before, "files: IN was changed")
        if repair:
            self.follow_asides(out_before, out)
        for path, content in self.mine.items():
            require(out.get(path) == content, f"files: the user's {path} was changed or deleted")
        if outcome == "refused":
            require(out == out_before, "files: a refused run changed OUT")
            return outcome
        require(not view.target.cause, f"refusal: there was none for '{view.target.cause}'")
        require(overwrite or not self._is_relabelling(prefix, view), "refusal: to or classes changed without overwrite")
        made = self.made = truths(spec, self.form, self.scene, prefix)
        earlier = {path: each.prefixes[prefix] for path, each in self.written.items() if prefix in each.prefixes}
        self._note(prefix, made, out_before, out)
        for other in self.specs.keys() - {prefix} if overwrite else ():
            self._note_evictions(other, spec, outcome)
        for other in re.findall(r"The prefix '(\w+)' lacks", " ".join(self.notes)) if outcome != "killed" else ():
            for each in self.written.values():
                each.prefixes.pop(other, None)
        if outcome == "done":
            check_outputs(made, view, spec)
            check_notes(self.notes, view)
            self._check(prefix, view, made)
        elif outcome == "failed":
            kept = {path: truth for path, truth in earlier.items() if out.get(path) == out_before[path]}
            check_kept({path: truth for path, truth in kept.items() if path not in made}, view, spec, self.tally)
        return outcome

    def _attempt(self, spec, kill, **options):
        self.refusal = ""
        try:
            with nullcontext() if kill is None else killed_after(kill):
                summary = augcli.run(spec, IN / self.form.given, OUT, workers=0, **options)
        except Killed:
            self.story.append("  killed")
            return "killed"
        except augcli.AugcliError as error:
            self.refusal = str(error)
            self.story.append(f"  refused: {error}")
            return "refused"
        require(summary.layout == self.form.layout, f"layout: IN was read as {summary.layout}")
        self.notes = summary.notes
        for failure in summary.failures:
            self.story.append(f"  failed: {failure}")
            require(not re.search(r"\w+(Error|Exception)\b|error:|unexpected", str(failure)), f"crash: {failure}")
        return "failed" if summary.failures else "done"

    def _is_relabelling(self, prefix, view):
        """Whether the prefix has a sound output whose layout or class names would change."""
        sources = {source.name: source for source in self.scene if not source.is_damaged}
        for each in self.written.values():
            if not (truth := each.prefixes.get(prefix)):
                continue
            shown = [sources[source.name] for source in truth.shown if source.name in sources]
            if shown and truth.view.layout != view.layout:
                return True
            if any(truth.view.names[name] != view.names[name] for name in classes_in(shown)):
                return True
        return False

    def _note(self, prefix, made, before, after):
        """Record what a run wrote. Until it is known to have ended well, it vouches for nothing."""
        self.finished.discard(prefix)
        self.written = {path: each for path, each in self.written.items() if path in after}
        for path, each in self.written.items():
            each.prefixes.pop(prefix, None)
            if path in made and any(after.get(name) != before.get(name) for name in files_of(path, before | after)):
                each.prefixes.clear()
        for path, truth in made.items():
            if after.get(path) and after[path] != before.get(path):
                self.written[path] = Written(truth)

    def _note_evictions(self, other, spec, outcome):
        """Another prefix may lose an output whose image stays, as the user's own or as this run's too."""
        if outcome == "killed":
            disagrees = agreeing(self.specs[other], spec) != self.specs[other] or not self._is_alike(other, spec)
            gone = [path for path, each in self.written.items() if disagrees or each.is_users]
        elif any(f"'{other}' loses" in note for note in self.notes):
            staying = {record["path"] for record in records(OUT, other)}
            # An index of another layout is withdrawn whole, until its own prefix runs again.
            is_withdrawn = not self._is_alike(other, spec)
            gone = [path for path in self.written if is_withdrawn or path not in staying]
        else:
            return
        for path in gone:
            self.written[path].prefixes.pop(other, None)

    def _is_alike(self, other, spec):
        """Whether all that another prefix has in OUT is in this spec's layout."""
        views = [each.prefixes[other].view for each in self.written.values() if other in each.prefixes]
        return {view.layout for view in views} <= {View(self.form, self.scene, spec).layout}

    def _follow_corrections(self, prefix):
        """A corrected class reaches a shared index at once, and another prefix's weights only when that runs again."""
        now = {(source.name, source.version): source.classes for source in self.scene}
        for each in self.written.values():
            for name, truth in list(each.prefixes.items()):
                given = {(source.name, source.version): source.classes for source in truth.view.scene}
                shown = [(source.name, source.version) for source in truth.shown]
                is_corrected = any(now.get(key, given[key]) != given[key] for key in shown)
                if is_corrected and name != prefix and not truth.is_blend:
                    del each.prefixes[name]

    def _check(self, prefix, view, made):
        self.finished.add(prefix)
        self._follow_corrections(prefix)
        listed = {record["path"] for record in records(OUT, prefix)}
        require(listed == made.keys(), f"outputs: OUT and a fresh run differ in {sorted(listed ^ made.keys())}")
        for path, truth in made.items():
            require((OUT / path).is_file(), f"outputs: {path} is not on disk")
            each = self.written.setdefault(path, Written(truth, is_users=path in self.mine))
            each.truth = truth
            # Prefixes that share an image and a layout share its labels too.
            each.prefixes |= {name: truth for name, old in each.prefixes.items() if old.view.layout == view.layout}
            edited = set(files_of(path, self.mine)) - ({path} if each.is_users else set())
            if not edited:
                each.prefixes[prefix] = truth
                labels.check_pixels(OUT / path, truth, self.tally)
        check_out(self.written, self.scene, prefix, view, self.finished, self.lost, self.tally)
