"""A labelled object, in the one form that every layout is read into."""

from typing import Any

from msgspec import Struct

from augcli.pixels import Array

type Box = tuple[float, float, float, float]
"""Left, top, right, bottom."""


class Bitmap(Struct, frozen=True):
    """The pixels of one object: a patch of 0 and 1, in 8 bits, with its corner's place on the canvas."""

    pixels: Array
    left: int
    top: int


class Object(Struct, gc=False):
    """One labelled thing in a picture. A data set's own are never changed: the engine works on copies."""

    class_index: int
    box: Box
    rings: tuple[list[float], ...] = ()
    """Polygons, each as x, y, x, y..."""
    corners: list[float] | None = None
    """An oriented box, as four points."""
    keypoints: list[float] | None = None
    """x, y and visibility, which is 0 for absent, 1 for hidden and 2 for seen."""
    bitmap: Bitmap | None = None
    packed: Any = None
    """Its polygons or run lengths as COCO's JSON text, until a worker needs them."""
    is_crowd: bool = False
    is_echo: bool = False
    """Another label file lists it too, as COCO's instances and keypoints both list a person."""
    attributes: dict[str, Any] | None = None
    """What other layouts can hold too, such as `difficult`."""
    native: Any = None
    """Whatever else its own layout stores."""

    # The engine keeps these while it moves a copy.
    visible: float = 1.0
    """The share of it that no window has cut off."""
    holes: Any = None
    """The `Holes` that hide some of it, if any."""
    mirrored: bool = False
    moved: bool = False
    area_ratio: float = 1.0
    """Its area after the steps, over its area as it was read. `settle` sets it."""
    source_area: float = 0.0
    """Its area as it was read."""
    source_region: Any = None
    """Its shape on the source's canvas, before the first step."""
