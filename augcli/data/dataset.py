"""The one model that every layout is read into and written from.

A field named `native` holds what only the data set's own layout reads, so that a run within one layout loses nothing.
"""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from augcli.data.classes import Classes
from augcli.data.objects import Object
from augcli.pixels import Array, Color, Size
from augcli.store import Store

type Shape = Literal["boxes", "polygons", "oriented", "keypoints"]


class Layer(Struct, frozen=True):
    """A further picture of a source, which moves with it."""

    location: str
    folder: str
    """Where it lies within the data set."""
    kind: Literal["classes", "instances", "pair", "depth"] = "classes"
    """What a mask's values tell apart; or that it is no mask."""
    ending: str = ""
    """What follows an output's stem in its name, if not the usual .png or _mask.png."""


class Legend(Struct, frozen=True):
    """One meaning for each value of a family of masks, and the values to write in their place."""

    reading: Literal["ids", "levels", "colors"]
    """What of a pixel is its value. A colour counts as the number 0xRRGGBB."""
    white: int
    """The value of a set bit, in a mask of one bit."""
    table: dict[int, int]
    writes: Literal["ids", "colors"] = "ids"
    palette: tuple[int, ...] = ()


class Piece(Struct, frozen=True):
    """A tile of a source, or one of its objects."""

    window: tuple[int, int, int, int]
    """Left, top, right, bottom."""
    canvas: Size
    """The size of the picture that it is cut from."""
    counts: tuple[tuple[int, int], ...] = ()
    """Each class index that it shows, with its count of objects."""
    is_object: bool = False
    """An object is cut before `preprocess`, and a tile after."""

    @property
    def suffix(self) -> str:
        """What follows the source's stem in its name."""
        left, top, right, bottom = self.window
        return f"_x{left}_y{top}_w{right - left}_h{bottom - top}" if self.is_object else f"_x{left}_y{top}"


class Sample(Struct, frozen=True):
    """One source, with its labels."""

    path: str
    """Relative to IN. It names the source in the manifest and decides its seed."""
    location: str
    folder: str
    """Where it lies within the data set."""
    split: str = ""
    held_out: bool = False
    classes: tuple[str, ...] = ()
    """The names of the image's classes, or of its objects'."""
    objects: Sequence[Object] = ()
    layers: tuple[Layer, ...] = ()
    """Its masks."""
    pairs: tuple[Layer, ...] = ()
    declared: Size | None = None
    """The size that the labels say the image has."""
    orientation: Literal["", "upright", "stored"] = ""
    """Which picture the labels are for, if EXIF turns it."""
    problem: str = ""
    """Why it is bound to fail, if it is."""
    pixels: Array | None = None
    """For a source that is an array and not a file."""
    listed_in: tuple[str, ...] = ()
    """The label files that list it. It is mixed only with sources of the same files."""
    label_file: str = ""
    """The path of its own, if it has one."""
    moved_from: str | None = None
    """Its split in IN, if the spec's `split` gave it another."""
    made_from: tuple[str, ...] = ()
    """The hashes of its ancestors, if it is the output of an earlier run."""
    weight: int = 1
    """How often it is drawn as a partner for mixing."""
    piece: Piece | None = None
    """The part of the source that it stands for, if not all."""
    stock: tuple[tuple[int, int], ...] = ()
    """Each class index or mask value that it can lend to `copy_paste`, with its count of objects."""
    format: str | None = None
    """The format that it needs, if not its own or the spec's."""
    is_labelled: bool = True
    """False for a held-out image that the data set's labels say nothing of. It is written by itself."""
    carried: Any = None
    """Native labels that go into each of its outputs unchanged."""
    native: Any = None

    @property
    def name(self) -> str:
        """It tells the pieces of one source apart, and decides their seeds."""
        return self.path + self.piece.suffix if self.piece else self.path


class ImageList(Struct, frozen=True):
    """A file that lists sources and says no more of them, such as val.txt. OUT gets one that lists the outputs."""

    path: str
    key: str
    """Which of the file's lists it is, where YAML or JSON holds several."""
    split: str
    members: dict[str, int]
    """The place in the list of each source, by its path."""
    depth: int = 0
    """How many parts of a path a line has, from the end; 0 for all."""
    has_extensions: bool = True
    has_masks: bool = False


class Dataset(Struct, frozen=True, kw_only=True):
    layout: str
    store: Store
    root: str
    samples: Sequence[Sample]
    classes: Classes = Classes()
    shapes: frozenset[Shape] = frozenset()
    """What its objects have. With any objects at all, that includes boxes."""
    in_fractions: bool = False
    """Coordinates run from 0 to 1, and not in pixels."""
    other_fields: frozenset[str] = frozenset()
    """The names of columns that are neither classes nor places, and only pass through."""
    mask_names: tuple[str, ...] = ()
    """The name of each value of its masks, from 0, as far as it has names."""
    zero_is_background: bool = False
    """Its layout says that 0 in a mask is no class."""
    legends: tuple[Legend | None, ...] = ()
    """For each of a source's masks of classes in turn, how it is rewritten. The last goes for any further ones."""
    mask_fill: Color = 0
    no_class: frozenset[int] = frozenset({0})
    """The values of its masks that are the background or to be ignored, once they are rewritten."""
    is_cut: bool = False
    """Its samples are pieces of sources."""
    derive: Literal["", "masks", "objects"] = ""
    """Labels to make from the other kind as a source is read. Mask value n is then the class of index n - 1."""
    renames: dict[str, str | None] = {}
    """Under the spec's `classes`, each old name's new one; None for a class that is dropped."""
    notes: tuple[str, ...] = ()
    unreadable: dict[str, str] = {}
    """Paths that may be or hold sources, with the cause."""
    passed_over: Sequence[str] = ()
    claimed: frozenset[str] = frozenset()
    """The locations of the files, other than its sources and their masks, that its reader accounts for."""
    lists: tuple[ImageList, ...] = ()
    is_partial: bool = False
    """It names only some sources, so the outputs of others are to be kept."""
    unlisted_names: frozenset[str] = frozenset()
    """Images that lie beside the sources, and so decide whether a stem is shared."""
    native: Any = None

    @property
    def has_objects(self) -> bool:
        return bool(self.shapes)

    @property
    def has_masks(self) -> bool:
        """Whether its outputs have masks."""
        if self.derive:
            return self.derive == "masks"
        return any(sample.layers for sample in self.samples)

    @property
    def has_folder_classes(self) -> bool:
        """Whether a class is nothing but a folder with images."""
        return self.layout in ("folders", "sidecars", "list")

    def with_only(self, samples: Sequence[Sample]) -> Dataset:
        names = sorted({name for sample in samples for name in sample.classes}) if self.has_folder_classes else None
        return replace(self, samples=samples, classes=self.classes if names is None else Classes.named(names))

    def pieces_by(self, attribute: str) -> Callable[[Any], str] | None:
        """For `Workers.map`, so that one worker gets all the pieces of a source. The attribute holds its path."""
        return attrgetter(attribute) if self.is_cut else None

    @property
    def has_pairs(self) -> bool:
        return any(sample.pairs for sample in self.samples)

    def layer_locations(self) -> set[str]:
        return {layer.location for sample in self.samples for layer in sample.layers + sample.pairs}

    def claiming(self, locations: Iterable[str]) -> Dataset:
        return replace(self, claimed=self.claimed.union(locations))

    def noting(self, *notes: str) -> Dataset:
        return replace(self, notes=(*self.notes, *notes))


def shapes_of(samples: Iterable[Sample]) -> frozenset[Shape]:
    shapes: set[Shape] = set()
    for item in (item for sample in samples for item in sample.objects):
        shapes.add("boxes")
        if item.rings or item.packed:
            shapes.add("polygons")
        if item.corners:
            shapes.add("oriented")
        if item.keypoints:
            shapes.add("keypoints")
    return frozenset(shapes)
