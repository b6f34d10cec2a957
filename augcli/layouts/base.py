"""What a layout is made of: a way to find and read a data set, and writers."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from augcli.data import Dataset, Layer, Object, Sample
from augcli.data.paths import folder_name, relocated
from augcli.data.splits import plain_split
from augcli.layouts.inventory import Tree
from augcli.pixels import Array, Size
from augcli.spec import Spec


class Request(NamedTuple):
    """What the user said about IN. Paths are within IN's store."""

    spec: Spec
    layout: str | None = None
    images: str | None = None
    masks: str | None = None
    out: str | None = None
    workers: int | None = None
    pairs: tuple[str, ...] = ()


class Place(Struct, frozen=True, gc=False):
    """Where a source's outputs go."""

    folder: str
    label_files: tuple[tuple[str, str], ...] = ()
    """The folder and the ending of each label file of an output: its masks, the writer's own, then its pairs."""


class Finished(NamedTuple):
    """An output, as far as its label files speak of it."""

    path: str
    size: Size
    channels: int
    objects: list[Object]
    masks: list[Array]


class Packed(NamedTuple):
    masks: Sequence[Array]
    texts: Sequence[bytes] = ()
    """The writer's own label files."""
    data: Any = None
    """What the index files say of this output's objects. It goes into the manifest as JSON."""


class Listed(Struct):
    """An output as its record in a manifest describes it."""

    path: str
    source: str
    split: str
    size: Size
    label_paths: list[str]
    entry: Any
    data: Any
    pair_paths: tuple[str, ...] = ()


class Writer:
    """Names an output's files, packs its labels and builds the index files. It travels to the workers.

    This one writes images and their masks where they lay in IN.
    """

    name: str
    holds: frozenset[str] = frozenset()
    """The kinds of label that it keeps: classes, several classes, masks, crowds, attributes, or a shape."""
    needs_mask_ids = False
    """Masks in colour must be turned into ids for it."""
    may_have_class_folders = True
    writes_lists = False
    """It puts the data set's lists of images into OUT by itself."""

    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        self.classes = dataset.classes

    def place(self, sample: Sample) -> Place:
        files = ((moved(layer.folder, sample), layer.ending or _usual_ending(layer, sample)) for layer in sample.layers)
        return Place(moved(sample.folder, sample), tuple(files))

    def pair_files(self, sample: Sample) -> list[tuple[str, str]]:
        """The folder and the ending of each of an output's pairs."""
        return [(moved(pair.folder, sample), pair.ending) for pair in sample.pairs]

    def pack(self, sample: Sample, output: Finished) -> Packed:
        return Packed(output.masks)

    def entry(self, sample: Sample) -> Any:
        """What the index files say of a source, for each of its outputs. None leaves them unlisted."""
        return None

    def schema(self) -> dict[str, str]:
        """What the ids or columns in its labels stand for. Prefixes that share files must agree on it."""
        return {}

    def form(self) -> Any:
        """What its label files depend on that the data set as a whole decides."""
        return None

    def notes(self, samples: Sequence[Sample]) -> list[str]:
        """What the summary should say about OUT."""
        return []

    def upgraded(self, data: Any) -> Any:
        """What manifest version 1 recorded as an output's `data`, in today's form."""
        return data

    def index_paths(self, entries: Iterable[Any]) -> list[str]:
        return []

    def index_files(self, paths: list[str], outputs: Iterable[Listed]) -> dict[str, bytes]:
        """The content of each of `index_paths`, listing these outputs."""
        return {}


def _usual_ending(layer: Layer, sample: Sample) -> str:
    return "_mask.png" if layer.folder == sample.folder else ".png"


def moved(path: str, sample: Sample) -> str:
    """A path of IN's, under the split that the spec gave the sample."""
    return path if sample.moved_from is None else relocated(path, sample.moved_from, sample.split)


def unpoolable(cause: str, to: str) -> str:
    return f"split.redo would move images between splits whose {cause}. Add --to {to}, which writes them all alike."


def split_folder(sample: Sample) -> str:
    return folder_name(plain_split(sample.split))


class Layout(NamedTuple):
    name: str
    mirror: Callable[[Dataset, Spec], Writer]
    """Writes a data set of this layout back in the tree that it came in."""
    standard: Callable[[Dataset, Spec], Writer] | None = None
    """Writes any data set whose labels it holds, in the layout's usual tree."""
    read: Callable[[Tree, Request], Dataset | None] | None = None
    """The data set of this layout that a folder holds, judging by what is in its files."""
    extensions: tuple[str, ...] = ()
    """Of the files that `read_file` takes as IN."""
    read_file: Callable[[Tree, str, Request], Dataset | None] | None = None
    """None for a file of another layout."""
    portable: Callable[[Dataset, str], Dataset] | None = None
    """The data set as the named layout gets it, with a note on whatever only this one holds."""
