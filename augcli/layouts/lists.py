"""Files that list images and say no more of them, such as val.txt, or a YAML with a list for each split."""

import glob
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml
from msgspec.structs import replace

from augcli.codec import extension_of, is_image_name
from augcli.data import Dataset, ImageList, Sample
from augcli.data.paths import relative, stem_of
from augcli.data.splits import held_kind, kind_of, split_within
from augcli.errors import DataError, counted, some
from augcli.layouts.doubt import Choice, Doubt
from augcli.layouts.inventory import Tree
from augcli.layouts.lookup import Lookup

_MOST_LISTS = 200
_LARGEST_YAML = 4_000_000
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Lister:
    """Reads lists of a data set's sources."""

    def __init__(self, tree: Tree, dataset: Dataset) -> None:
        self._tree = tree
        self._paths = {relative(sample.location, tree.root): sample.path for sample in dataset.samples}
        self.lookup = Lookup(list(self._paths), by_id=True)

    def lists_in(self, path: str) -> list[ImageList]:
        """Empty for a file of another kind."""
        try:
            if extension_of(path).lower() in ("yaml", "yml", "json"):
                named = dict(self._by_key(path))
                found = [self.list_of(path, names, key, key) for key, names in named.items()]
                return [each for each in found if each] if all(found) or sum(map(bool, found)) > 1 else []
            found = [self.list_of(path, self._tree.lines(path), split_of_file(path))]
        except DataError:
            return []
        return [each for each in found if each]

    def _by_key(self, path: str) -> Iterator[tuple[str, list[str]]]:
        if b"train" not in self._tree.start(path, _LARGEST_YAML).lower():
            return
        data = self._tree.read(path)
        try:
            is_json = path.lower().endswith(".json")
            content: Any = json.loads(data) if is_json else len(data) < _LARGEST_YAML and yaml.load(data, _LOADER)
        except ValueError, yaml.YAMLError, RecursionError:
            return
        content = content[0] if isinstance(content, list) and len(content) == 1 else content
        for key, names in content.items() if isinstance(content, dict) else ():
            if kind_of(key) and isinstance(names, list) and names and all(isinstance(n, str | int) for n in names):
                yield key, list(map(str, names))

    def list_of(self, path: str, lines: Sequence[str], split: str, key: str = "") -> ImageList | None:
        """None unless each line is a name, or a name and its mask's, and most that are sources are found."""
        rows = [_names_in(line) for line in lines if not line.startswith("#")]
        if not rows or not all(len(row) == 1 or all(map(is_image_name, row)) for row in rows):
            return None
        found = self.lookup.find_all((row[0] for row in rows), path)
        members = {self._paths[image]: at for at, image in enumerate(found.values()) if image}
        name = next((name for name, image in found.items() if image), "").replace("\\", "/")
        is_sure = is_image_name(name) or (split and 2 * len(members) >= min(len(rows), len(self._paths)))
        if not members or not (is_sure or (re.search(r"\d", name) and len(members) >= 0.9 * len(self._paths))):
            return None
        # A path from another machine says nothing of how OUT should be listed.
        depth = name.count("/") + 1 if name.count("/") < next(iter(members)).count("/") else 0
        return ImageList(path, key, split, members, depth, is_image_name(name), len(rows[0]) > 1)

    def named_in(self, path: str) -> set[str]:
        """The sources that the lines of any list or table name."""
        lines = self._tree.lines(path)
        if path.lower().endswith((".json", ".xml")):
            lines = [
                text for line in lines for text in re.split(r"""["'<>]""", line) if "/" in text or is_image_name(text)
            ]
        rows = ([line, *re.split(r"[,;\t|]", line), *re.split(r"""[\s"']+""", line)] for line in lines)
        firsts = (next((cell for cell in row if is_image_name(cell) and self.lookup.has(cell)), row[1]) for row in rows)
        return {self._paths[image] for image in self.lookup.find_all(firsts, path).values() if image}


def _names_in(line: str) -> list[str]:
    """A name may have spaces, so only an image's extension is sure to end one."""
    line = line.strip('",; ')
    words = re.split(r"[\s,;]+", line)
    is_one_name = is_image_name(words[-1]) and not any(map(is_image_name, words[:-1]))
    return [line] if is_one_name and not words[0].isdecimal() else words


def split_of_file(path: str) -> str:
    """The split that a label file's name speaks of, or else the name of a folder above it."""
    return split_within(stem_of(path)) or next((part for part in path.split("/")[-2::-1] if kind_of(part)), "")


def with_lists(tree: Tree, dataset: Dataset, has_given_splits: bool) -> Dataset:
    """The data set with the lists that no reader has taken, and in the splits that they give."""
    paths = tree.ending_in("txt", "lst", "list", "csv", "yaml", "yml", "json")
    taken = dataset.claimed | {tree.location(each.path) for each in dataset.lists}
    paths = sorted((path for path in paths if tree.location(path) not in taken), key=_is_unnamed)
    found = list(dataset.lists)
    if paths:
        lister = Lister(tree, dataset)
        found += [each for path in paths[:_MOST_LISTS] for each in lister.lists_in(path)]
    if not found:
        return dataset
    dataset = replace(dataset, lists=tuple(found)).claiming(tree.location(each.path) for each in found)
    if has_given_splits:
        return dataset
    _refuse_unnamed_parts(found)
    return _split_by(dataset, [each for each in found if each.split])


def _refuse_unnamed_parts(lists: list[ImageList]) -> None:
    """Lists that divide the images among them may be splits, whatever they are called."""
    unnamed = sorted((each for each in lists if not each.split), key=lambda each: len(each.members))
    if parts := [each for each in unnamed if any(each.members.keys().isdisjoint(other.members) for other in lists)]:
        likely = [each.path for each in parts if re.search("val|test", each.path, re.IGNORECASE)] or [parts[0].path]
        paths = [each.path for each in parts]
        raise Doubt(
            f"These lists divide the images as splits do, and do not say which they are: {some(paths)}.",
            Choice(f"Hold out what {some(likely)} names.", {"input": {"splits": {"val": likely}}}),
            Choice("They are no splits.", {"exclude": list(map(glob.escape, paths))}),
        )


def _is_unnamed(path: str) -> bool:
    return not split_within(stem_of(path))


def is_for_both(split: str) -> bool:
    return kind_of(split) == "train" and "val" in split.lower()


def _split_by(dataset: Dataset, lists: list[ImageList]) -> Dataset:
    trains = [each for each in lists if not held_kind(each.split) and not is_for_both(each.split)]
    # A set that validates on its training list has nothing to hold out.
    only = trains[0].members.keys() if len(trains) == 1 else None
    helds = [each for each in lists if held_kind(each.split) and each.members.keys() != only]
    trained, held = ({path for each in side for path in each.members} for side in (trains, helds))
    if len(trained & held) > max(2, len(held) / 4):
        raise _doubt_over_folds(trains, helds)
    in_order = [each for each in lists if not held_kind(each.split)] + sorted(helds, key=lambda e: kind_of(e.split))[
        ::-1
    ]
    splits = {path: kind_of(each.split) for each in in_order for path in each.members}
    has_training = any(not held_kind(each.split) for each in lists)
    return in_splits(dataset, splits, "no list names" if has_training else "")


def in_splits(dataset: Dataset, splits: dict[str, str], why_left_out: str = "") -> Dataset:
    """`splits` has a kind for some sources. What is held out stays so. With a reason, those in no split go."""

    def placed(sample: Sample) -> Sample:
        kind = splits.get(sample.path)
        if not kind or kind == kind_of(sample.split) or (sample.held_out and kind == "train"):
            return sample
        return replace(sample, split=kind, held_out=False)

    samples = list(map(placed, dataset.samples))
    if why_left_out and (rest := [sample for sample in samples if not sample.split]):
        samples = [sample for sample in samples if sample.split]
        dataset = leaving_out(dataset, rest, why_left_out)
    return dataset.with_only(samples)


def leaving_out(dataset: Dataset, samples: list[Sample], why: str) -> Dataset:
    """With a note on these samples, which are accounted for."""
    note = f"Left out {counted(len(samples), 'image')} that {why}: {some([each.path for each in samples], 3)}."
    files = (location for each in samples for location in (each.location, *(layer.location for layer in each.layers)))
    return dataset.claiming(files).noting(note)


def with_lists_of_splits(dataset: Dataset) -> Dataset:
    """For splits that came from files which OUT does not get, so that OUT still tells them apart."""
    members: dict[str, dict[str, int]] = {}
    for at, sample in enumerate(dataset.samples):
        members.setdefault(kind_of(sample.split) or "train", {})[sample.path] = at
    return replace(dataset, lists=tuple(ImageList(f"{kind}.txt", "", kind, members[kind]) for kind in members))


def _doubt_over_folds(trains: list[ImageList], helds: list[ImageList]) -> Doubt:
    one, other = next((t, h) for t in trains for h in helds if t.members.keys() & h.members.keys())
    choices = []
    for held in helds[:3]:
        fitting = [each.path for each in trains if each.members.keys().isdisjoint(held.members)]
        splits = ({"train": fitting[:1]} if fitting else {}) | {kind_of(held.split): [held.path]}
        choices.append(Choice(f"Hold out what {held.path} names.", {"input": {"splits": splits}}))
    choices.append(Choice("Hold nothing out.", {"input": {"splits": {}}}))
    return Doubt(
        f"{one.path} and {other.path} name many of the same images, as the lists of several folds do.", *choices
    )
