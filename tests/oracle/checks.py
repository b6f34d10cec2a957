"""Checks a whole OUT after a run that ended well, against a record of every image that augcli ever wrote there."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from oracle import labels, readers, require
from oracle.scenes import CLASS_KINDS
from oracle.twin import Truth
from oracle.views import View

OUT = Path("out")
HELD_OUT = ("val", "test")


@dataclass
class Written:
    """An image in OUT that a run wrote or took over."""

    truth: Truth
    prefixes: dict = field(default_factory=dict)
    """Those that must list it, each with its own truth, since they may write different layouts.

    None must after a kill, the loss of a manifest, or a change to its files.
    """
    is_users: bool = False
    """It was the user's own file, which a run took as done."""


def check_outputs(made, view, spec):
    """A twin has the product's own choice of sources and paths, so those are checked here."""
    for path, truth in made.items():
        is_in_place = not view.tree or truth.is_blend or re.fullmatch(view.tree, path)
        require(is_in_place, f"tree: {path} is not where {view.layout} has images")
        strangers = {source.name for source in truth.shown} - view.taken
        require(not strangers, f"outputs: {path} shows {sorted(strangers)}, which the spec leaves out")
    if "balance" in spec:
        return
    augmented = spec.get("augment_splits", ["train"])
    copies = Counter(truth.origin for truth in made.values() if truth.is_copy)
    splits = {truth.origin: truth.record.get("split") or "train" for truth in made.values()}
    sources = sorted({source for source, _ in splits})
    is_whole = len(sources) == len(view.taken) or "keep_empty" in spec.get("tile", {})
    require(is_whole, f"outputs: they are of {sources}, and not {sorted(view.taken)}")
    for source, split in splits.items():
        expected = spec.get("copies", 1) if split in augmented else 0
        require(copies[source] == expected, f"outputs: {source} in {split} has {copies[source]} copies")


def check_notes(notes, view):
    for kind, pattern in view.target.notes().items():
        if kind != "crowds" or view.has_crowds:
            require(any(re.search(pattern, note) for note in notes), f"notes: the loss of {kind} is not in {notes}")


def check_kept(kept, view, spec, tally):
    """The earlier outputs of a source that failed may stay, but those that OUT lists must be right as it now reads."""
    if not kept or view.kinds & CLASS_KINDS:
        return
    for entry in readers.READERS[view.layout](OUT):
        truth = kept.get(entry.path)
        if truth and "flip_classes" not in truth.spec.get("labels", {}):
            labels.check_entry(entry, replace(truth, view=View(view.form, truth.view.scene, spec)), tally)


def check_out(written, scene, prefix, view, finished, lost, tally):
    """`finished` has each prefix whose last run ended well, and `lost` the images that the user removed."""
    layouts = {truth.view.layout for each in written.values() for truth in each.prefixes.values()}
    entries = {layout: readers.READERS[layout](OUT) for layout in sorted(layouts | {view.layout})}
    for layout, listed in entries.items():
        # A run has no cause to mend the index of another layout for what the user removed.
        _check_listing(f"the {layout} index", listed, () if layout == view.layout else lost)
    for name in sorted({name for each in written.values() for name in each.prefixes}):
        truths = {path: each.prefixes[name] for path, each in written.items() if name in each.prefixes}
        layout = next(iter(truths.values())).view.layout
        listed = [entry for entry in entries[layout] if entry.path in truths]
        if name in finished and any(truth.is_blend for truth in truths.values()):
            weighted = _weights_of(name, truths, lost)
            entries[f"{name}'s weights"] = weighted
            _check_entries([entry for entry in weighted if entry.path in truths], truths, tally)
        missing = {path for path, truth in truths.items() if not truth.is_blend} - {entry.path for entry in listed}
        require(not missing, f"index: {sorted(missing)} are on disk, but are not listed")
        _check_entries(listed, truths, tally)
        for entry in listed if name == prefix else ():
            _check_classes(entry, view)
    _check_leaks([entry for listed in entries.values() for entry in listed], written, scene, view, tally)


def _check_entries(entries, truths, tally):
    for entry in entries:
        truth = truths[entry.path]
        is_filed = entry.weights is not None or truth.is_blend
        require(is_filed or not truth.view.kinds & CLASS_KINDS, f"index: {entry.path} is under no class")
        labels.check_entry(entry, truth, tally)


def _check_classes(entry, view):
    """The list that gives ids their names."""
    listed = entry.classes
    if "masks" not in view.kinds:
        require(listed is None or listed in view.class_lists, f"classes: OUT has {listed}, not {view.class_lists[0]}")
    elif view.renumbers_masks:
        expected = [["background", *names] for names in view.class_lists]
        require(listed in expected, f"classes: classes.txt has {listed}, not {expected[0]}")
    elif view.form.lists_classes or (view.tree and view.layout == "masks"):
        require(listed and listed[0] == "background", f"classes: classes.txt has {listed}")
        for name, value in view.mask_values(listed).items():
            is_named = listed[value : value + 1] == [name]
            require(is_named or name not in view.class_lists[0], f"classes: {name} is {value}, and not so in {listed}")


def _check_listing(title, entries, excused=()):
    for path, count in Counter(entry.path for entry in entries).items():
        require(count == 1, f"index: {title} lists {path} {count} times")
        is_excused = any(path in (each, each.rpartition(".")[0]) for each in excused)  # VOC lists have no extensions.
        require(is_excused or (OUT / path).is_file(), f"index: {title} lists {path}, which is not on disk")


def _weights_of(prefix, truths, lost):
    path = OUT / f"{prefix}.labels.csv"
    require(path.exists(), f"index: there is no {path.name}")
    entries = readers.weights_file(path)
    _check_listing(path.name, entries, lost)
    missing = truths.keys() - {entry.path for entry in entries}
    require(not missing, f"index: {path.name} does not list {sorted(missing)}")
    return entries


def _check_leaks(entries, written, scene, view, tally):
    """Images that nothing lists count too, since a trainer may take a whole folder, but not those of another tree."""
    splits = {path: readers.split_in(path) for path in written}
    splits |= {entry.path: entry.split for entry in entries if entry.split}
    held = {(source.name, source.version): "IN" for source in scene if source.split in HELD_OUT}
    trained = {}
    for path, each in written.items():
        pictures = {(source.name, source.version): path for source in each.truth.shown}
        is_elsewhere = (each.truth.view.layout, each.truth.view.tree) != (view.layout, view.tree)
        if (each.is_users or is_elsewhere) and not each.prefixes:
            continue
        if splits[path] in HELD_OUT:
            held |= pictures
        elif splits[path] == "train" or each.prefixes:
            trained |= pictures
    for picture in held.keys() & trained.keys():
        require(False, f"leak: {trained[picture]} shows {picture[0]}, which is held out in {held[picture]}")
    tally["held out"] += len(held)
