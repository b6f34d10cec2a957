"""The one model that every layout reads into, and writes its labels back from."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from msgspec import Struct

from augcli.datasets.paths import relocated
from augcli.engine.ops import Object
from augcli.pixels import Array, Size
from augcli.spec import Spec
from augcli.store import Store
from augcli.store.manifest import Record

LAYOUTS = ("folders", "csv", "npz", "masks", "yolo", "coco", "voc")


class Request(NamedTuple):
    """What the user said about IN. Paths are within IN's store."""

    spec: Spec
    layout: str | None = None
    images: str | None = None
    masks: str | None = None
    out: str | None = None


class Annotation(Struct):
    """A source's masks and objects."""

    objects: Sequence[Object] = ()
    masks: tuple[str, ...] = ()
    """Where its masks are read from."""
    files: tuple[tuple[str, str], ...] = ()
    """The folder and the ending of each label file that an output gets: its masks, then the layout's own."""
    declared: Size | None = None
    """The size that the labels say the image has."""
    fractions: bool = False
    """Coordinates run from 0 to 1, and not in pixels."""
    extra: Any = None


class Sample(Struct):
    """A source, and the place that its outputs go to."""

    path: str
    """Relative to IN. It names the source in the manifest and decides its seed."""
    location: str
    folder: str
    split: str = ""
    held_out: bool = False
    classes: tuple[str, ...] = ()
    annotation: Annotation | None = None
    problem: str = ""
    """Why it is bound to fail, if it is."""
    pixels: Array | None = None
    """For a source that is an array and not a file."""
    number: int = 0
    """Its place in the layout's own tables."""
    listed_in: str = ""
    """The label files that list it. Its mixing partners are in the same ones, where classes mean the same."""


class Output(NamedTuple):
    """What a label format needs to know about a finished image."""

    path: str
    size: Size
    channels: int
    objects: list[Object]
    masks: list[Array]


class LabelFormat(Struct):
    """The part of a layout that travels to the workers."""

    class_ids: dict[str, list[Any]] = {}
    """The categories that each class name or id stands for."""
    mirrored_keypoints: dict[Any, list[int]] = {}
    """For each category with keypoints, the order that a mirror gives them, where that is known."""

    def unpack(self, item: Object, size: Size) -> Object:
        """Expand what was too large to keep expanded for the whole data set."""
        return item

    def pack(self, annotation: Annotation, output: Output) -> tuple[list[bytes], Any]:
        """The layout's own label files, and what its index files need. It may swap masks in `output`."""
        return [], None


def in_order(names: Collection[str]) -> list[str]:
    """Classes that are all numbers go by value, so that 2 comes before 10."""
    return sorted(names, key=int) if all(name.removeprefix("-").isdecimal() for name in names) else sorted(names)


Entry: TypeAlias = tuple[Sample, Record]


class Dataset:
    """A folder tree as it stands. Other layouts add labels and index files."""

    layout = "folders"
    is_partial = False
    """It names only some sources, so the outputs of others are to be kept."""

    def __init__(self, store: Store, root: str, samples: list[Sample]) -> None:
        self.store, self.root, self.samples = store, root, samples
        self.format = LabelFormat()
        self.class_names: list[str] = sorted({name for sample in samples for name in sample.classes})
        self.notes: list[str] = []
        self.unreadable: dict[str, str] = {}
        """Paths that may be or hold sources, with the cause."""
        self.passed_over: list[str] = []
        self.unlisted_names: set[str] = set()
        """Images that lie beside the sources, and so decide whether a stem is shared."""

    @property
    def has_objects(self) -> bool:
        return False

    def move(self, sample: Sample, split: str) -> None:
        """Put a sample's outputs under another split."""
        sample.folder = relocated(sample.folder, sample.split, split)
        if labels := sample.annotation:
            labels.files = tuple((relocated(folder, sample.split, split), end) for folder, end in labels.files)
        sample.split = split

    def index_paths(self) -> list[str]:
        return []

    def index_files(self, entries: Iterable[Entry]) -> dict[str, bytes]:
        """The files of `index_paths`, listing these outputs."""
        return {}

    def mask_locations(self) -> set[str]:
        return {mask for sample in self.samples if sample.annotation for mask in sample.annotation.masks}

    def class_counts(self) -> Counter[str]:
        return Counter(name for sample in self.samples for name in sample.classes)
