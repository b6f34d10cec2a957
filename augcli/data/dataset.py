"""The one model that every layout is read into and written from.

A field named `native` holds what only the data set's own layout reads, so that a run within one layout loses nothing.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from augcli.data.classes import Classes
from augcli.data.objects import Object
from augcli.pixels import Array, Color, Size
from augcli.store import Store

Shape: TypeAlias = Literal["boxes", "polygons", "oriented", "keypoints"]


class Layer(Struct, frozen=True):
    """A further picture of a source, which moves with it."""

    location: str
    folder: str
    """Where it lies within the data set."""
    kind: Literal["classes", "instances"] = "classes"
    """What its values tell apart."""


class Legend(Struct, frozen=True):
    """One meaning for each value of a family of masks, and the values to write in their place."""

    reading: Literal["ids", "levels", "colors"]
    """What of a pixel is its value. A colour counts as the number 0xRRGGBB."""
    white: int
    """The value of a set bit, in a mask of one bit."""
    table: dict[int, int]
    writes: Literal["ids", "colors"] = "ids"
    palette: tuple[int, ...] = ()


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
    moved_from: str | None = None
    """Its split in IN, if the spec's `split` gave it another."""
    format: str | None = None
    """The format that it needs, if not its own or the spec's."""
    carried: Any = None
    """Native labels that go into each of its outputs unchanged."""
    native: Any = None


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
    mask_names: tuple[str, ...] = ()
    """The name of each value of its masks, from 0, as far as it has names."""
    zero_is_background: bool = False
    """Its layout says that 0 in a mask is no class."""
    legends: tuple[Legend | None, ...] = ()
    """For each of a source's masks of classes in turn, how it is rewritten. The last goes for any further ones."""
    mask_fill: Color = 0
    derive: Literal["", "masks", "objects"] = ""
    """Labels to make from the other kind as a source is read. Mask value n is then the class of index n - 1."""
    renames: dict[str, str | None] = {}
    """Under the spec's `classes`, each old name's new one; None for a class that is dropped."""
    notes: tuple[str, ...] = ()
    unreadable: dict[str, str] = {}
    """Paths that may be or hold sources, with the cause."""
    passed_over: Sequence[str] = ()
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

    def mask_locations(self) -> set[str]:
        return {layer.location for sample in self.samples for layer in sample.layers}

    def noting(self, *notes: str) -> "Dataset":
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
