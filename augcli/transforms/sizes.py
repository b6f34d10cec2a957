"""Steps that cut the picture or change the size of its canvas."""

import math
from typing import Annotated, Literal

from msgspec import Meta

from augcli.engine.geometry import scaling, translation
from augcli.engine.ops import Fill, Op, Warp
from augcli.limits import MAX_SIDE
from augcli.pixels import Size
from augcli.transforms.base import Covering, Scene, Transform
from augcli.transforms.draws import Draws
from augcli.transforms.params import Paint, Pick, Range, Scale, Share, Side, doc, possible

_TRIES = 16

Padding = Annotated[
    Literal["reflect", "nearest", "wrap"] | Paint, doc("What the padding shows: a mode, a level or a colour.")
]


def scaled(before: Size, after: Size) -> Warp:
    return Warp(scaling(after[0] / before[0], after[1] / before[1]), after)


def window(left: int, top: int, size: Size, fill: Fill | None = None) -> Warp:
    return Warp(translation(-left, -top), size, True, fill)


def times(size: Size, factor: float) -> Size:
    return max(round(size[0] * factor), 1), max(round(size[1] * factor), 1)


def _placed(rng: Draws, scene: Scene, size: Size, at: str = "random") -> Warp:
    """A window within the picture, or around it where the picture is smaller."""
    across, down = scene.width - size[0], scene.height - size[1]
    if at == "center":
        return window(int(across / 2), int(down / 2), size)
    left = rng.whole("left", (min(across, 0), max(across, 0)))
    top = rng.whole("top", (min(down, 0), max(down, 0)))
    return window(left, top, size)


class _Window(Transform, frozen=True, kw_only=True):
    width: Annotated[Range[Side] | None, doc("The window's width. A smaller image is padded.")] = None
    height: Annotated[Range[Side] | None, doc("The window's height.")] = None
    fraction: Annotated[
        Range[Share] | None, doc("Or the share of each side to keep: 0.8 to 1 if no size is given.")
    ] = None
    keep_size: Annotated[Pick[bool], doc("Scale a fraction back to the size that the picture had.")] = True

    def __post_init__(self) -> None:
        if (self.width is None) != (self.height is None):
            raise ValueError("give both width and height")
        if self.width is not None and self.fraction is not None:
            raise ValueError("give width and height, or fraction, but not both")

    def can_uncover(self) -> bool:
        return self.width is not None  # The picture may be smaller than the window.

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        if self.width is not None:
            return [self.place(rng, scene, (rng.whole("width", self.width), rng.whole("height", self.height)))]
        size = times(scene.size, rng.draw("fraction", self.fraction or (0.8, 1)))
        cut = self.place(rng, scene, size)
        return [cut, scaled(cut.size, scene.size)] if rng.pick("keep_size", self.keep_size) else [cut]

    def place(self, rng: Draws, scene: Scene, size: Size) -> Warp:
        raise NotImplementedError


class Crop(_Window, frozen=True, kw_only=True):
    """Keep a window of the picture. What it cuts never returns."""

    at: Annotated[Pick[Literal["random", "center"]], doc("Where the window lies.")] = "random"
    example = "{fraction: [0.5, 0.9]}"

    def place(self, rng: Draws, scene: Scene, size: Size) -> Warp:
        return _placed(rng, scene, size, rng.pick("at", self.at))


class ObjectCrop(_Window, frozen=True, kw_only=True):
    """Keep a random window that holds one of the objects whole, growing it for an object that needs more.

    A window of a fixed width and height can't grow, and lies on an object that is larger.
    """

    classes: Annotated[tuple[str, ...], doc("The classes to aim at, in a picture that has any of them.")] = ()
    example = "{fraction: [0.5, 0.9]}"
    revision = 2

    def aims_at(self) -> tuple[str, ...] | None:
        return self.classes or None

    def place(self, rng: Draws, scene: Scene, size: Size) -> Warp:
        boxes = [
            (math.floor(left + 1e-6), math.floor(top + 1e-6), math.ceil(right - 1e-6), math.ceil(bottom - 1e-6))
            for left, top, right, bottom in scene.object_boxes(self.classes)
        ]
        if not boxes:
            return _placed(rng, scene, size)

        def overflow(box: tuple[int, int, int, int]) -> float:
            return max((box[2] - box[0]) / size[0], (box[3] - box[1]) / size[1], 1)

        least = min(map(overflow, boxes))
        fitting = [box for box in boxes if overflow(box) == least]
        left, top, right, bottom = fitting[rng.below(len(fitting))]
        if self.width is None:
            size = min(times(size, least)[0], scene.width), min(times(size, least)[1], scene.height)
        across, down = _starts(left, right, size[0], scene.width), _starts(top, bottom, size[1], scene.height)
        is_larger = least > 1 and self.width is not None
        corners = [(rng.whole("left", across), rng.whole("top", down)) for _ in range(_TRIES if is_larger else 1)]
        x, y = self._on_the_object(corners, size, scene) if is_larger else corners[0]
        rng.record |= {"left": x, "top": y}
        return window(x, y, size)

    def _on_the_object(self, corners: list[tuple[int, int]], size: Size, scene: Scene) -> tuple[int, int]:
        """Most of the box around a crack or a road is not that object."""
        from augcli.engine.objects import area_within

        labels, kinds = scene.labels_now(), scene.aims[self.classes] if self.classes and scene.aims else None
        assert labels
        areas = [area_within(labels, kinds, (x, y, x + size[0], y + size[1])) for x, y in corners]
        return next(corner for corner, area in zip(corners, areas, strict=True) if area >= max(areas) / 3)


def _starts(low: int, high: int, length: int, side: int) -> tuple[int, int]:
    """Where a window may start so that it covers as much of low..high as it can."""
    first, last = sorted((0, side - length))
    earliest, latest = sorted((high - length, low))
    return min(max(earliest, first), last), max(min(latest, last), first)


class ResizedCrop(Covering, frozen=True, kw_only=True):
    """Cut a window of random area and shape, and scale it to a fixed size, as torchvision's RandomResizedCrop."""

    width: Annotated[Range[Side], doc("The width of the result.")] = 224
    height: Annotated[Range[Side], doc("The height of the result.")] = 224
    area: Annotated[Range[Share], doc("The window's share of the picture.")] = (0.08, 1)
    ratio: Annotated[Range[Scale], doc("The window's width over its height.")] = (3 / 4, 4 / 3)
    example = "{width: 224, height: 224, area: [0.1, 0.8]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        result = rng.whole("width", self.width), rng.whole("height", self.height)
        for _ in range(10):
            area = rng.draw("area", self.area) * scene.width * scene.height
            ratio = rng.draw("ratio", self.ratio, log=True)
            size = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
            if 0 < size[0] <= scene.width and 0 < size[1] <= scene.height:
                return [_placed(rng, scene, size), scaled(size, result)]
        # After ten misses, take the largest centred window of an allowed ratio, as torchvision does.
        low, high = self.ratio if isinstance(self.ratio, tuple) else (ratio, ratio)
        size = min(scene.width, max(round(scene.height * high), 1)), min(scene.height, max(round(scene.width / low), 1))
        rng.record |= {"area": size[0] * size[1] / (scene.width * scene.height), "ratio": size[0] / size[1]}
        return [_placed(rng, scene, size, "center"), scaled(size, result)]


class Resize(Covering, frozen=True, kw_only=True):
    """Scale the picture to a width and height, or by its longest or shortest side; to 224x224 if none is given."""

    width: Annotated[Range[Side] | None, doc("The width of the result.")] = None
    height: Annotated[Range[Side] | None, doc("The height of the result.")] = None
    mode: Annotated[
        Pick[Literal["stretch", "pad", "crop"]], doc("Pad and crop keep the proportions; stretch does not.")
    ] = "stretch"
    longest: Annotated[Range[Side] | None, doc("Or the length of the longer side.")] = None
    shortest: Annotated[Range[Side] | None, doc("Or the length of the shorter side.")] = None
    fill: Padding = 0
    example = "{width: 224, height: 224, mode: {choice: [stretch, pad, crop]}}"

    def __post_init__(self) -> None:
        ways = [way for way in (self.width, self.longest, self.shortest) if way is not None]
        if (self.width is None) != (self.height is None) or len(ways) > 1:
            raise ValueError("give width and height together, or longest alone, or shortest alone")
        if self.mode != "stretch" and (self.longest or self.shortest):
            raise ValueError("mode goes with width and height, not with longest or shortest")

    def own_fills(self) -> tuple[Fill, ...]:
        return (self.fill,) if "pad" in possible(self.mode) else ()

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        if self.longest:
            return [scaled(scene.size, times(scene.size, rng.whole("longest", self.longest) / max(scene.size)))]
        if self.shortest:
            return [scaled(scene.size, times(scene.size, rng.whole("shortest", self.shortest) / min(scene.size)))]
        size = rng.whole("width", self.width or 224), rng.whole("height", self.height or 224)
        mode = rng.pick("mode", self.mode)
        if mode == "stretch":
            return [scaled(scene.size, size)]
        factors = size[0] / scene.width, size[1] / scene.height
        inner = times(scene.size, min(factors) if mode == "pad" else max(factors))
        left, top = int((inner[0] - size[0]) / 2), int((inner[1] - size[1]) / 2)
        return [scaled(scene.size, inner), window(left, top, size, self.fill if mode == "pad" else None)]


class Pad(Covering, frozen=True, kw_only=True):
    """Add a border on every side."""

    pixels: Annotated[Range[Annotated[int, Meta(ge=0, le=MAX_SIDE)]], doc("The border's thickness.")] = 4
    fill: Padding = 0
    example = "{pixels: [8, 32]}"

    def own_fills(self) -> tuple[Fill, ...]:
        return (self.fill,)

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        pixels = rng.whole("pixels", self.pixels)
        return [window(-pixels, -pixels, (scene.width + 2 * pixels, scene.height + 2 * pixels), self.fill)]
