"""The class of an image in a tree of folders: the folder that tells images apart."""

from collections import defaultdict
from collections.abc import Callable, Set

from augcli.data.paths import folder_of, name_of
from augcli.data.splits import kind_of
from augcli.layouts.words import is_image_folder
from augcli.store import join

_WRAPPERS = ("data", "dataset", "datasets")


class ClassDepths:
    def __init__(self, folders: Set[str], split_folder: Callable[[str], str]) -> None:
        """`folders` are those with images, and `split_folder` gives the one above each that is its split."""
        self._split_folder = split_folder
        self._children: dict[str, set[str]] = defaultdict(set)
        for folder in folders:
            while folder and folder not in self._children[folder_of(folder)]:
                self._children[folder_of(folder)].add(folder)
                folder = folder_of(folder)
        self._splits = {split_folder(folder) for folder in folders} - {""}
        groups = (group - self._splits for group in self._children.values())
        self._with_siblings = {name_of(each) for group in groups if len(group) > 1 for each in group}
        # What lies beside the training split, or beside images/, is no class.
        self._above_classes = {folder_of(each) for each in self._splits if kind_of(name_of(each)) == "train"}
        self._above_classes |= {folder_of(each) for each in list(self._children) if self._is_named_wrapper(each)}

    def _is_named_wrapper(self, folder: str) -> bool:
        name = name_of(folder)
        return len(self._children.get(folder, ())) > 1 and (is_image_folder(name) or name.lower() in _WRAPPERS)

    def _is_wrapper(self, folder: str) -> bool:
        if folder in self._splits or self._is_named_wrapper(folder):
            return True
        name, beside = name_of(folder), self._children[folder_of(folder)] - self._splits
        if len(beside) > 1:  # It may still hold the classes that lie beside it once more.
            inside = self._children.get(folder, ())
            return len(inside) > 1 and all(join(folder_of(folder), name_of(each)) in beside for each in inside)
        if is_image_folder(name) and (folder_of(folder) or self._children.get(folder)):
            return True
        return name not in self._with_siblings and bool(self._children.get(folder) or kind_of(name))

    def depth(self, folder: str) -> int | None:
        """Which part of a folder is the class: the first that is no wrapper, under the split or else above it."""
        parts, split = folder.split("/") if folder else [], self._split_folder(folder)
        start = split.count("/") + 1 if split else 0
        for at in range(start, len(parts)):
            here = "/".join(parts[: at + 1])
            if not split and folder_of(here) in self._above_classes and not self._is_named_wrapper(here):
                return None
            if not self._is_wrapper(here):
                return at
        is_held_by_class = start > 1 and not self._is_wrapper(folder_of(split))
        return start - 2 if is_held_by_class else None
