"""The files that stand in for a YAML: a list of the classes' names, and Darknet's obj.data."""

import re
from typing import NamedTuple

from augcli.data import Dataset, ImageList
from augcli.data.paths import name_of
from augcli.errors import DataError
from augcli.layouts.inventory import Tree
from augcli.layouts.lists import Lister

_NAMES = re.compile(r".*\.names|_?darknet\.labels|(classes|class_?names|names|labels)\.txt", re.IGNORECASE)
_LISTS = {"train": "train", "valid": "val"}


class DataFile(NamedTuple):
    path: str
    values: dict[str, str]


def read_names(tree: Tree) -> tuple[list[str], list[str]]:
    """The classes, and the files that list them. labelImg saves one in each folder, as far as it had got."""
    paths = [path for path in tree.ending_in("txt", "names", "labels") if _NAMES.fullmatch(name_of(path))]
    data_file = read_data_file(tree)
    named = data_file and name_of(data_file.values.get("names", "").replace("\\", "/"))
    lists = {path: tree.lines(path) for path in [path for path in paths if name_of(path) == named] or paths}
    longest = max(lists, key=lambda path: len(lists[path]), default="")
    for path, names in lists.items():
        if names != lists[longest][: len(names)]:
            raise DataError(
                f"{tree.show(path)} and {longest} give the class ids different names. Make the ids of all label files "
                "mean the same, and keep one of the two or put the other under exclude."
            )
    return lists.get(longest, []), list(lists)


def read_data_file(tree: Tree) -> DataFile | None:
    found = [path for path in tree.ending_in("data") if re.search(rb"(?m)^\s*train\s*=", tree.start(path))]
    if not found:
        return None
    path = tree.only(found, "Darknet .data files")
    pairs = (line.partition("=") for line in tree.lines(path) if "=" in line and not line.startswith("#"))
    return DataFile(path, {key.strip(): value.strip() for key, _, value in pairs})


def lists_of(data_file: DataFile, tree: Tree, dataset: Dataset) -> tuple[ImageList, ...]:
    """Its paths start from wherever Darknet was run, so they go by their names."""
    lister, found = Lister(tree, dataset), dict[str, ImageList | None]()
    for key, split in _LISTS.items():
        name = name_of(data_file.values.get(key, "").replace("\\", "/"))
        for path in [path for path in tree.others if name_of(path) == name and path not in found][:1]:
            found[path] = lister.list_of(path, tree.lines(path), split)
    return tuple(each for each in found.values() if each)


def write_data_file(data_file: DataFile, count: int, lists: dict[str, str], names: str) -> bytes:
    """Its paths start from OUT. With nothing held out it validates on its training list, as Darknet's guide does."""
    train = lists.get("train", "")
    new = {"classes": str(count), "train": train, "valid": lists.get("val") or lists.get("test") or train}
    values = data_file.values | new | ({"names": names} if names else {})
    return "".join(f"{key} = {value}\n" for key, value in values.items()).encode(errors="surrogateescape")
