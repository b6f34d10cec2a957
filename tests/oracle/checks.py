"""Checks a whole OUT after a run that ended well, against a record of every image that augcli ever wrote there."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from oracle import labels, readers, require
from oracle.scenes import CLASS_KINDS
from oracle.steps import MIXES
from oracle.twin import Truth

OUT = Path("out")
HELD_OUT = ("val", "test")


@dataclass
class Written:
    """An image in OUT that a run wrote or took over."""

    truth: Truth
    prefixes: set = field(default_factory=set)
    """Those that must list it. None must after a kill, the loss of a manifest, or a change to its files."""
    is_users: bool = False
    """It was the user's own file, which a run took as done."""


def check_out(written, scene, read, finished, lost, tally):
    """`finished` has each prefix whose last run ended well, and `lost` the images that the user removed."""
    entries = read(OUT)
    _check_listing("the index", entries)
    for path, each in written.items():
        if each.prefixes and not _is_blend(each.truth, scene):
            require(any(entry.path == path for entry in entries), f"index: {path} is on disk, but is not listed")
    for prefix in finished:
        if scene.kinds & CLASS_KINDS and any(_is_blend(each.truth, scene) for each in _of(prefix, written).values()):
            entries += _weights_of(prefix, written, lost)
    for entry in entries:
        each = written.get(entry.path)
        if each and each.prefixes:
            is_filed = entry.weights is not None or _is_blend(each.truth, scene)
            require(is_filed or not scene.kinds & CLASS_KINDS, f"index: {entry.path} is under no class")
            labels.check_entry(entry, each.truth, scene.kinds, tally)
    _check_leaks(entries, written, scene, tally)


def _of(prefix, written):
    return {path: each for path, each in written.items() if prefix in each.prefixes}


def _is_blend(truth, scene):
    return bool(scene.kinds & CLASS_KINDS) and truth.is_copy and truth.has(MIXES)


def _check_listing(title, entries, excused=()):
    for path, count in Counter(entry.path for entry in entries).items():
        require(count == 1, f"index: {title} lists {path} {count} times")
        require(path in excused or (OUT / path).is_file(), f"index: {title} lists {path}, which is not on disk")


def _weights_of(prefix, written, lost):
    path = OUT / f"{prefix}.labels.csv"
    require(path.exists(), f"index: there is no {path.name}")
    entries = readers.weights_file(path)
    _check_listing(path.name, entries, lost)
    missing = _of(prefix, written).keys() - {entry.path for entry in entries}
    require(not missing, f"index: {path.name} does not list {sorted(missing)}")
    return entries


def _check_leaks(entries, written, scene, tally):
    """Images that nothing lists count too, since a trainer may take a whole folder."""
    splits = {path: readers.split_in(path) for path in written}
    splits |= {entry.path: entry.split for entry in entries if entry.split}
    held = {(source.name, source.version): "IN" for source in scene if source.split in HELD_OUT}
    trained = {}
    for path, each in written.items():
        pictures = {(source.name, source.version): path for source in each.truth.shown}
        if each.is_users and not each.prefixes:
            continue
        if splits[path] in HELD_OUT:
            held |= pictures
        elif splits[path] == "train" or each.prefixes:
            trained |= pictures
    for picture in held.keys() & trained.keys():
        require(False, f"leak: {trained[picture]} shows {picture[0]}, which is held out in {held[picture]}")
    tally["held out"] += len(held)
