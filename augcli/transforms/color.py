"""Steps that mix the colour channels. A grey image stays grey under all of them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Annotated

import numpy as np
from msgspec import Meta

from augcli.engine import filters
from augcli.engine.ops import Adaptive, Gain, Op, Recolor
from augcli.pixels import LUMA
from augcli.transforms.base import Covering, Scene
from augcli.transforms.draws import Draws
from augcli.transforms.params import Degrees, Factor, Pick, Range, doc, possible

Tilt = Annotated[float, Meta(ge=-1, le=1)]

_SAME = np.eye(3, 4)
_GREY = np.array([(*LUMA, 0)] * 3)
_AVERAGE = np.array([(1, 1, 1, 0)] * 3) / 3
_QUARTER_TURN = np.array([(0, -1, 1, 0), (1, 0, -1, 0), (-1, 1, 0, 0)]) / math.sqrt(3)


def _contrast(factor: float) -> Op:
    return Adaptive(partial(filters.contrast, factor=factor))


def _saturation(factor: float) -> Op:
    return Recolor(_GREY + (_SAME - _GREY) * factor)


def _hue(degrees: float) -> Op:
    angle = math.radians(degrees)
    return Recolor(_AVERAGE + (_SAME - _AVERAGE) * math.cos(angle) + _QUARTER_TURN * math.sin(angle))


class _InColor(Covering, frozen=True, kw_only=True):
    def needs_color(self) -> bool:
        return True


class Brightness(Covering, frozen=True, kw_only=True):
    """Multiply every level."""

    factor: Annotated[Range[Factor], doc("Above 1 brightens.")] = (0.8, 1.2)
    example = "{factor: [0.6, 1.4]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        return [Gain(rng.draw("factor", self.factor))]


class Contrast(Covering, frozen=True, kw_only=True):
    """Push levels away from the picture's mean grey, or towards it."""

    factor: Annotated[Range[Factor], doc("0 is flat grey, and 1 changes nothing.")] = (0.8, 1.2)
    example = "{factor: [0.5, 1.5]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        return [_contrast(rng.draw("factor", self.factor))]


class Saturation(_InColor, frozen=True, kw_only=True):
    """Push each pixel away from its own grey, or towards it."""

    factor: Annotated[Range[Factor], doc("0 is grey, and 1 changes nothing.")] = (0.8, 1.2)
    example = "{factor: [0.3, 1.7]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        return [_saturation(rng.draw("factor", self.factor))]


class Hue(_InColor, frozen=True, kw_only=True):
    """Turn colours about the grey axis."""

    degrees: Annotated[Range[Degrees], doc("120 turns red to green.")] = (-15, 15)
    example = "{degrees: [-40, 40]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        return [_hue(rng.draw("degrees", self.degrees))]


class ColorJitter(Covering, frozen=True, kw_only=True):
    """Brightness, contrast, saturation and hue, in a random order. One left out stays; with none, all are mild."""

    brightness: Annotated[Range[Factor] | None, doc("As the factor of `brightness`.")] = None
    contrast: Annotated[Range[Factor] | None, doc("As the factor of `contrast`.")] = None
    saturation: Annotated[Range[Factor] | None, doc("As the factor of `saturation`.")] = None
    hue: Annotated[Range[Degrees] | None, doc("As the degrees of `hue`.")] = None
    example = "{brightness: [0.7, 1.3], contrast: [0.7, 1.3], saturation: [0.6, 1.4], hue: [-20, 20]}"

    def needs_color(self) -> bool:
        return (self.saturation, self.hue) != (None, None) or (self.brightness, self.contrast) == (None, None)

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        ranges = [self.brightness, self.contrast, self.saturation, self.hue]
        if ranges.count(None) == 4:
            ranges = [(0.8, 1.2), (0.8, 1.2), (0.8, 1.2), (-15, 15)]
        makers: dict[str, Callable[[float], Op]] = {
            "brightness": Gain,
            "contrast": _contrast,
            "saturation": _saturation,
            "hue": _hue,
        }
        parts = rng.shuffled(list(zip(makers.items(), ranges, strict=True)))
        return [make(rng.draw(name, values)) for (name, make), values in parts if values is not None]


class Grayscale(_InColor, frozen=True, kw_only=True):
    """Take all colour out. The picture keeps its three channels."""

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        return [Recolor(_GREY)]


class ChannelShift(Covering, frozen=True, kw_only=True):
    """Add a number of levels to the channels."""

    levels: Annotated[Range[Annotated[float, Meta(ge=-255, le=255)]], doc("What is added.")] = (-20, 20)
    per_channel: Annotated[Pick[bool], doc("Draw for each channel. Otherwise all get the same, as in Keras.")] = True
    example = "{levels: [-40, 40], per_channel: false}"

    def needs_color(self) -> bool:
        return any(possible(self.per_channel))

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        if not rng.pick("per_channel", self.per_channel):
            return [Gain(1, rng.draw("levels", self.levels))]
        shifts = [rng.draw(channel, self.levels) for channel in ("red", "green", "blue")]
        return [Recolor(np.column_stack([np.eye(3), shifts]))]


class ChannelShuffle(_InColor, frozen=True, kw_only=True):
    """Put red, green and blue in a random order."""

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        order = rng.record["order"] = rng.shuffled([0, 1, 2])
        return [Recolor(_SAME[order])]


class WhiteBalance(_InColor, frozen=True, kw_only=True):
    """Cast the colour of another light over the picture."""

    warmth: Annotated[Range[Tilt], doc("The share by which red grows and blue falls.")] = (-0.1, 0.1)
    tint: Annotated[Range[Tilt], doc("The share by which green grows.")] = 0
    example = "{warmth: [-0.25, 0.25]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        warmth, tint = rng.draw("warmth", self.warmth), rng.draw("tint", self.tint)
        return [Recolor(_SAME * (1 + warmth, 1 + tint, 1 - warmth, 0))]
