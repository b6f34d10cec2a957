"""Ops, the fixed effects that transforms return, and the pictures and labels that they are applied to."""

import math
from collections.abc import Callable
from typing import Any, Literal

import cv2
from msgspec import Struct

from augcli.data import NO_CLASS, Object
from augcli.engine.geometry import Matrix, Rect, is_inside, mapped_bounds, multiply, source_bounds, translation
from augcli.pixels import Array, Color, Size, size_of
from augcli.rasters import Levels, Raster

type Fill = Literal["reflect", "nearest", "wrap"] | Color
type Interpolation = Literal["nearest", "linear", "cubic"]
type Weights = dict[Any, float]
"""A weight for each class, under any hashable key."""


MOST_SOFTNESS = 8


class Style(Struct, frozen=True):
    """The choices that hold for every op of a spec."""

    fill: Fill = "reflect"
    interpolation: Interpolation = "linear"
    mask_fill: Color = 0
    levels: Levels | None = None

    def fill_of(self, op: Op) -> Fill:
        """What shows where the op reads outside the picture."""
        return op.fill if isinstance(op, Warp) and op.fill is not None else self.fill


class Stage(Struct, frozen=True):
    """An op that bears on class weights, with the canvas, the weights and the fill that it met."""

    op: Mix | Warp | Remap | Erase
    size: Size
    weights: Weights
    fill: Fill = 0


class Labels(Struct):
    """A picture's objects, masks and class weights. `regions` holds each object's shape now, as a Shapely geometry."""

    objects: list[Object]
    regions: Any = ()
    """It may be empty where no op will follow."""
    masks: tuple[Array, ...] = ()
    weights: Weights = {}
    """Set them before the first op, and read them with `class_weights`, which allows for the ops after a mix."""
    dropped: int = 0
    mirrored: bool = False
    """Whether the masks have been mirrored an odd number of times."""
    mask_filled: bool = False
    """Whether an op has painted `Style.mask_fill` into the masks, as a constant fill or as a hole."""
    stages: tuple[Stage, ...] = ()
    """The first mix, and each op since that moved, hid or mixed pixels."""


class Warp(Struct, frozen=True):
    """Move the picture onto a canvas of `size`. `matrix` maps old coordinates to new ones."""

    matrix: Matrix
    size: Size
    cuts: bool = False
    """Whether it is a crop: later moves can't bring back what falls off its canvas."""
    fill: Fill | None = None
    """A fill to use in place of the style's. Earlier moves can't show past the old canvas's edge then."""

    def then(self, later: Warp) -> Warp:
        return Warp(multiply(later.matrix, self.matrix), later.size, later.cuts, self.fill)

    def stays_inside(self, source: Size) -> bool:
        return is_inside(source_bounds(self.matrix, self.size), source)

    def reads_outside(self, source: Size) -> bool:
        """Whether the centre of any new pixel lies outside the old canvas, so that a mask gets the fill there."""
        between_centers = self.size[0] - 1, self.size[1] - 1
        return not is_inside(source_bounds(multiply(translation(-0.5, -0.5), self.matrix), between_centers), source)


class Picture(Struct):
    pixels: Array
    labels: Labels | None = None
    enlarge: Warp | None = None
    """For pixels decoded at a reduced size: the move to the full, upright canvas that labels refer to."""
    raster: Raster | None = None
    pairs: tuple[Pair, ...] = ()

    @property
    def size(self) -> Size:
        return self.enlarge.size if self.enlarge else size_of(self.pixels)


class Pair(Struct, frozen=True):
    """A second picture of the same scene."""

    picture: Picture
    scale: float
    """Its pixels for each of the image's, along a side."""
    is_measurement: bool
    """Such as a depth map, which is only moved."""


class Recolor(Struct, frozen=True):
    """Multiply each (red, green, blue, 1) by a 3x4 matrix, in levels of 0 to 255."""

    matrix: Array


class Gain(Struct, frozen=True):
    """Multiply every level by a factor and add an offset. It is too quick to be worth merging."""

    factor: float
    offset: float = 0


class Curve(Struct, frozen=True):
    """Map levels of 0 to 255 through each function in turn. The levels come as a column per channel."""

    functions: list[Callable[[Array], Array]]


class Adaptive(Struct, frozen=True):
    """A recolouring or curve that is computed from the colour channels that reach it."""

    choose: Callable[[Array], Recolor | Gain | Curve | Filter]


class Filter(Struct, frozen=True):
    """Any function of the image that keeps its shape and type and leaves its argument alone."""

    function: Callable[[Array], Array]
    blends: bool = False
    """It mixes neighbouring pixels, so it also gets alpha, premultiplied. Otherwise it gets colour alone."""
    is_tone: bool = False
    """It is a change of tones, which pairs get too."""
    on_bands: Literal["alike", "apart", "floats"] = "alike"
    """It gets each band in 16 bits; or all of them in one tall picture, so that they differ; or each as floats."""


class Remap(Struct, frozen=True):
    """Bend the picture. `field` is (height, width, 2): how far away each new pixel finds its colour."""

    field: Array


class Erase(Struct, frozen=True):
    rects: list[Rect]
    color: Color = 0


class Part(Struct, frozen=True):
    """Another picture, moved by `warp` and painted with its corner at `at`."""

    picture: Picture
    warp: Warp
    at: tuple[int, int] = (0, 0)
    opacity: float = 1.0

    @property
    def rect(self) -> Rect:
        (left, top), (width, height) = self.at, self.warp.size
        return left, top, left + width, top + height


class Mix(Struct, frozen=True):
    """Paint parts, which don't overlap, over the picture."""

    parts: list[Part]


class Kinds(Struct, frozen=True):
    """The classes that a step aims at: class indexes where there are objects, and otherwise values of the mask."""

    chosen: frozenset[int] | None
    """None for all."""
    no_class: frozenset[int]
    """The values of a mask that stand for the background, or are to be ignored."""
    are_objects: bool

    def has(self, kind: int) -> bool:
        if self.chosen is not None:
            return kind in self.chosen
        return kind != NO_CLASS if self.are_objects else kind not in self.no_class


class Cutout(Struct, frozen=True):
    """An object with the pixels around it, and the labels of all that lies within its outline."""

    picture: Picture
    stencil: Array
    """1 for each pixel of the object."""
    shape: Any = None
    """The same as a Shapely geometry, where the labels have objects."""

    def bounds(self, move: Warp) -> Rect:
        """The pixels that the object lies on after a move."""
        x, y, width, height = cv2.boundingRect(self.stencil)
        left, top, right, bottom = mapped_bounds(multiply(move.matrix, translation(x, y)), (width, height))
        return math.floor(left), math.floor(top), math.ceil(right - 1e-9), math.ceil(bottom - 1e-9)


class Paste(Struct, frozen=True):
    """Paint only what a stencil shows of a part, and `softness` pixels around that. See `Cutout`."""

    part: Part
    stencil: Array
    shape: Any
    softness: float


class Blend(Struct, frozen=True):
    """Blend the picture with versions of itself, each with its share and its ops. It has what they leave."""

    versions: list[tuple[float, list[Op]]]


class Scoped(Struct, frozen=True):
    """An op that moves nothing, with whether pairs get it, as a step's `applies_to` says."""

    op: Op
    reaches_pairs: bool


type Op = Warp | Recolor | Gain | Curve | Adaptive | Filter | Remap | Erase | Mix | Paste | Blend | Scoped
