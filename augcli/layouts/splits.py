"""Recognises the splits that a data set has in its folders and in the names of its files."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from augcli.data import Sample
from augcli.data.paths import folder_of, name_of, stem_of
from augcli.data.splits import held_kind, kind_of, split_word, usual_kind
from augcli.errors import some
from augcli.layouts.doubt import Choice, Doubt
from augcli.layouts.patterns import matcher
from augcli.layouts.words import beside_split, is_plain
from augcli.spec import Spec
from augcli.store import Store, is_hidden, join

SPLIT_FIELDS = ("split", "subset", "set", "partition", "usage")
_WEAK_WORDS = ("dev", "pred", "unseen")
"""They mean a split only beside a folder for training."""

Verdict = Literal["split", "alone", "unclear", ""]
"""A split is alone where no folder beside it is named for training."""


def held_out_by_name(samples: Sequence[Sample]) -> list[Sample]:
    """val and test are held out, if there is anything else to train on."""
    splits = {sample.split for sample in samples}
    held = set(filter(held_kind, splits))
    if not held or held == splits:
        return list(samples)
    return [replace(each, held_out=True) if each.split in held else each for each in samples]


class FolderSplit(NamedTuple):
    name: str = ""
    is_held: bool = False
    path: str = ""
    """The folder that is the split."""


class FolderSplits:
    """A folder is judged by its name, and by those of the folders beside it and in it."""

    def __init__(self, store: Store, root: str, spec: Spec, may_be_classes: bool = False, is_wary: bool = True) -> None:
        """Unless it is wary, a folder that may be a split is taken for one."""
        self._is_wary = is_wary
        self._store, self._root, self._may_be_classes = store, root, may_be_classes
        self._is_excluded = matcher(spec.exclude)
        given = spec.input.splits
        self._given = {kind: matcher(names) for kind, names in given.by_kind().items()} if given else {}
        self._has_none = given is not None and not self._given
        self._inside, self.of = cache(self._folders_in), cache(self._split_of)

    def _folders_in(self, parent: str) -> set[str]:
        try:
            entries = self._store.entries(join(self._root, parent))
        except OSError:
            return set()
        return {name for name, is_folder in entries.items() if is_folder and not is_hidden(name)}

    def _split_of(self, folder: str) -> FolderSplit:
        if not folder or self._has_none:
            return FolderSplit()
        parent, _, name = folder.rpartition("/")
        outer = self.of(parent)
        if kinds := [kind for kind, is_named in self._given.items() if is_named(folder) and not is_named(parent)]:
            return FolderSplit(name if kind_of(name) == kinds[-1] else kinds[-1], kinds[-1] != "train", folder)
        if outer.is_held or not kind_of(name) or any(is_named(folder) for is_named in self._given.values()):
            return outer
        verdict = self._judge(parent, name)
        if verdict == "split" and held_kind(name):
            return FolderSplit(name, True, folder)
        if outer.name or not verdict:
            return outer
        if verdict == "unclear" and self._is_wary and not self._is_excluded(folder):
            raise _doubt(folder, self._store.show(join(self._root, folder)), kind_of(name), self._may_be_classes)
        return FolderSplit(name, False, folder)

    def _judge(self, parent: str, name: str) -> Verdict:
        beside = self._inside(parent) | {name}
        trains = [each for each in beside if kind_of(each) == "train"]
        helds = [each for each in beside if held_kind(each)]
        if not trains:
            return self._judge_alone(parent, name, beside - {name})
        if not helds:
            others = beside - set(trains)
            holds_classes = self._inside(join(parent, name)) and not any(self._inside(join(parent, o)) for o in others)
            return "alone" if all(map(usual_kind, beside)) or (usual_kind(name) and holds_classes) else ""
        if len(trains + helds) == len(beside) or any(self._are_halves(parent, a, b) for a in trains for b in helds):
            return "split"
        if not self._may_be_classes:
            return "split"
        is_nested = any(self._inside(join(parent, each)) for each in trains)
        return "unclear" if is_nested and held_kind(name) else ""

    def _are_halves(self, parent: str, one: str, other: str) -> bool:
        is_named_alike = beside_split(one) == beside_split(other) or (is_plain(one) and is_plain(other))
        return is_named_alike or bool(self._inside(join(parent, one)) & self._inside(join(parent, other)))

    def _judge_alone(self, parent: str, name: str, others: set[str]) -> Verdict:
        word = split_word(name)
        is_opposed = any(other.lower().endswith(name.lower()) for other in others)  # As valid is by invalid.
        if not word or word[0].lower().startswith(_WEAK_WORDS) or is_opposed:
            return ""
        inner = self._inside(join(parent, name))
        is_twin = any(
            beside_split(name) == beside_split(other) or inner & {other, *self._inside(join(parent, other))}
            for other in others
        )
        if is_twin or (usual_kind(name) and all(map(usual_kind, others))):
            return "alone"
        if not is_plain(name):
            return "" if self._may_be_classes or not others else "unclear"
        are_classes = not all(is_plain(other) or self._inside(join(parent, other)) for other in others)
        return "unclear" if self._may_be_classes and are_classes and not inner else "alone"

    def _of_sample(self, sample: Sample) -> FolderSplit:
        """Only the folders of its labels may tell."""
        own = self.of(folder_of(sample.path))
        if own.name or not (sample.label_file or sample.layers):
            return own
        return self.of(folder_of(sample.label_file) if sample.label_file else sample.layers[0].folder)

    def applied(self, samples: Sequence[Sample]) -> list[Sample]:
        """A sample that has a split keeps it."""
        found = ((sample, FolderSplit() if sample.split else self._of_sample(sample)) for sample in samples)
        split = [replace(each, split=own.name, held_out=own.is_held) if own.name else each for each, own in found]
        return held_out_by_name(split)


def _doubt(folder: str, shown: str, kind: str, may_be_classes: bool) -> Doubt:
    return Doubt(
        f"{shown} is named like a split, but may be {'a class' if may_be_classes else 'training data'}.",
        Choice("Hold it out.", {"input": {"splits": {kind: [folder]}}}),
        Choice("Augment it: IN has no splits.", {"input": {"splits": {}}}),
    )


def refuse_parallel_folders(samples: Sequence[Sample]) -> None:
    """A few folders with the same folders in each may be splits under other names, or in another language."""
    inside: dict[str, set[str]] = defaultdict(set)
    counts: Counter[str] = Counter()
    for (folder, classes), count in Counter((each.folder, each.classes) for each in samples if not each.split).items():
        parts = folder.split("/")
        if classes and (at := parts.index(classes[0]) + 1) < len(parts):
            inside["/".join(parts[:at])].add(parts[at])
            counts["/".join(parts[:at])] += count
    is_series = len({re.sub(r"\d+", "", folder) for folder in inside}) == 1
    if not 2 <= len(inside) <= 4 or is_series or len(shared := set.intersection(*inside.values())) < 2:
        return
    train, *held = sorted(inside, key=lambda folder: (kind_of(name_of(folder)) != "train", -counts[folder], folder))
    raise Doubt(
        f"{some([train, *held])} each hold the folders {some(sorted(shared), 3)}, as splits do.",
        Choice(f"Hold out {some(held)}.", {"input": {"splits": {"train": [train], "test": held}}}),
        Choice("They are no splits, but the classes.", {"input": {"splits": {}}}),
        Choice("They are all training data.", {"input": {"splits": {"train": [train, *held]}}}),
    )


def split_in_fields(fields: dict[str, Any]) -> str:
    """What a field of JSON says of an image's split."""
    for key, value in fields.items():
        if isinstance(value, str) and key.lower() in SPLIT_FIELDS and (kind_of(value) or key.lower() == "split"):
            return value.strip()
    return ""


def with_split_field(fields: dict[str, Any], sample: Sample) -> dict[str, Any]:
    """The fields, true to a split that the spec gave the sample."""
    stale = [key for key in fields if sample.moved_from is not None and split_in_fields({key: fields[key]})]
    return fields | dict.fromkeys(stale, sample.split)


def split_by_file_names(samples: Sequence[Sample]) -> Sequence[Sample]:
    """Where every name has a word for a split, as Train_0.jpg and Test_0.jpg have, and the class is not that word."""
    words = []
    for sample in samples:
        word = split_word(stem_of(sample.path))
        if sample.split or not word or not usual_kind(word[0]):
            return samples
        words.append(word[0])
    kinds = set(map(kind_of, words))
    if "train" not in kinds or len(kinds) < 2:
        return samples
    return held_out_by_name([replace(sample, split=word) for sample, word in zip(samples, words, strict=True)])
