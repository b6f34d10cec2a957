"""The spec's `classes`: renaming, merging, dropping and ordering."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from augcli.data import NO_CLASS, Class, Classes, Dataset, Sample
from augcli.errors import DataError, counted, nearest_name, some
from augcli.spec.model import ClassOptions


class Renaming:
    """What `classes` means for a data set, by name. Its objects or images, and its masks, each have a list of them."""

    def __init__(self, options: ClassOptions | None, lists: Sequence[Classes]) -> None:
        self._lists = lists
        self.names: dict[str, str | None] = {}
        """Each old name's new one; None for a class that is dropped. Empty without `classes`."""
        self._order: list[str] = []
        if not options:
            return
        self.names = {name: name for classes in lists for name in classes.names}
        if not self.names:
            raise DataError("The spec has classes, and this data set has none. Remove that key.")
        self._rename(options.rename)
        dropped = {name for word in options.drop for name in self._old(word) or self._renamed_to(word, "drop")}
        if options.keep:
            dropped = self.names.keys() - {name for word in options.keep for name in self._meant(word, "keep")}
        self.names |= dict.fromkeys(dropped)
        if not any(self.names.values()):
            raise DataError("classes drops every class. Keep at least one.")
        self._order = [self._new(word) for word in options.order]

    def _old(self, word: str) -> list[str]:
        """The old names that a word means: itself, or else those of the classes with that id."""
        if word in self.names:
            return [word]
        return [classes.name(index) for classes in self._lists for index in classes.find(word)]

    def _rename(self, renames: dict[str, str]) -> None:
        given: dict[str, str] = {}
        for word, new in renames.items():
            if not (names := self._old(word)):
                raise self._unknown(word, "rename")
            if new not in self.names and (numbered := self._old(new)):
                raise DataError(
                    f"classes.rename gives the name '{new}', which is the id of '{numbered[0]}'. To merge with that "
                    "class, write its name. To change the ids, use classes.order."
                )
            if any(given.setdefault(name, new) != new for name in names):
                raise DataError(f"classes.rename gives '{names[0]}' two names, by its name and by its id. Keep one.")
        self.names |= given

    def _renamed_to(self, word: str, key: str) -> list[str]:
        if not (names := [old for old, new in self.names.items() if new == word]):
            raise self._unknown(word, key)
        return names

    def _meant(self, word: str, key: str) -> list[str]:
        """The old names that a new name, an old name or an id stands for."""
        old = self._old(word)
        if old and word not in self.names.values():
            return old
        merged = self._renamed_to(word, key)
        if not set(old) <= set(merged):
            raise DataError(f"classes.{key} names '{word}', which is one class's old name and another's new one.")
        return merged

    def _new(self, word: str) -> str:
        if word in self.names.values():
            return word
        if not (new := self.names[self._meant(word, "order")[0]]):
            raise DataError(f"classes.order names '{word}', which is dropped. Take it out of order.")
        return new

    def _unknown(self, word: str, key: str) -> DataError:
        known = {*self.names, *filter(None, self.names.values())}
        return DataError(f"classes.{key} names '{word}', which is no class here. {nearest_name(word, known)}")

    def of(self, names: Iterable[str]) -> list[str]:
        """The new names of some old ones, each once."""
        return list(dict.fromkeys(new for name in names if (new := self.names.get(name, name))))

    def ordered(self, names: Iterable[str]) -> list[str]:
        """The new names of a whole list of classes, in their new order."""
        new = self.of(names)
        return list(dict.fromkeys([*(name for name in self._order if name in new), *new]))


def with_classes(dataset: Dataset, renaming: Renaming) -> Dataset:
    """The data set with the new classes of its objects or images. Masks get theirs from their legend."""
    if not renaming.names:
        return dataset
    old = dataset.classes
    classes = _merged(old, renaming)
    places = {name: index for index, name in enumerate(classes.names)}
    indexes = {index: places[new] for index, name in enumerate(old.names) if (new := renaming.names[name])}
    indexes[NO_CLASS] = NO_CLASS
    samples = [_renamed(sample, renaming, indexes) for sample in dataset.samples]
    before, after = (sum(len(sample.objects) for sample in each) for each in (dataset.samples, samples))
    notes = [f"Left out {counted(before - after, 'object')} of dropped classes."] if after < before else []
    # With objects, or several labels, an image without the dropped class is a true example of none.
    if not dataset.has_objects and all(len(sample.classes) <= 1 for sample in dataset.samples):
        pairs = zip(dataset.samples, samples, strict=True)
        samples = list(
            {(new.path, new.classes): new for given, new in pairs if new.classes or not given.classes}.values()
        )
        if gone := len(dataset.samples) - len(samples):
            notes.append(f"Left out {counted(gone, 'image')} of dropped classes.")
    return replace(dataset, samples=samples, classes=classes, renames=renaming.names).noting(*notes)


def noting_near_names(dataset: Dataset) -> Dataset:
    """They may be a slip of the keyboard, or two classes, as the letters A and a are."""
    spellings = defaultdict(list)
    for name in dataset.classes.names:
        spellings[unicodedata.normalize("NFKC", name).casefold().strip(" .")].append(repr(name))
    if near := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
        return dataset.noting(f"Kept as different classes: {some(near, 3)}. To merge them, use classes.rename.")
    return dataset


def _merged(old: Classes, renaming: Renaming) -> Classes:
    members: dict[str, list[Class]] = {name: [] for name in renaming.ordered(old.names)}
    for item in old.items:
        if new := renaming.names[item.name]:
            members[new].append(item)
    items = []
    for index, (name, merged) in enumerate(members.items()):
        posed = [item for item in merged if item.keypoints or item.mirror]
        if len({(item.keypoints, item.mirror) for item in posed}) > 1:
            raise DataError(f"classes merges classes with different keypoints into '{name}'. Keep them apart.")
        items.append(replace((posed or merged)[0], name=name, id=index if old.written_as == "ids" else None))
    return Classes(tuple(items), "both")


def _renamed(sample: Sample, renaming: Renaming, indexes: dict[int, int]) -> Sample:
    objects = [
        replace(item, class_index=indexes[item.class_index]) for item in sample.objects if item.class_index in indexes
    ]
    return replace(sample, objects=objects, classes=tuple(renaming.of(sample.classes)))
