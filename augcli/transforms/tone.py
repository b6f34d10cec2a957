"""Steps that map each level to another."""

from functools import partial
from typing import Annotated

import numpy as np
from msgspec import Meta

from augcli.engine import filters
from augcli.engine.ops import Adaptive, Curve, Filter, Op
from augcli.transforms.base import Covering, Scene
from augcli.transforms.draws import Draws
from augcli.transforms.params import Level, Range, Scale, doc


class Gamma(Covering, frozen=True, kw_only=True):
    """Raise levels to a power, keeping black and white."""

    gamma: Annotated[Range[Scale], doc("Above 1 darkens.")] = (0.8, 1.25)
    example = "{gamma: [0.5, 2]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        gamma = rng.draw("gamma", self.gamma)
        return [Curve([lambda levels: 255 * (levels / 255) ** gamma])]


class Invert(Covering, frozen=True, kw_only=True):
    """Make a negative."""

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        return [Filter(np.invert, is_tone=True)]


class Posterize(Covering, frozen=True, kw_only=True):
    """Keep only the top bits of each level, which turns gradients into bands."""

    bits: Annotated[Range[Annotated[int, Meta(ge=1, le=8)]], doc("How many of 8 are kept.")] = (4, 7)
    example = "{bits: [2, 4]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        band = 2 ** (8 - rng.whole("bits", self.bits))
        return [Curve([lambda levels: levels // band * band])]


class Solarize(Covering, frozen=True, kw_only=True):
    """Invert the bright levels."""

    threshold: Annotated[Range[Level], doc("The lowest level that is inverted.")] = (192, 255)
    example = "{threshold: [100, 220]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        threshold = rng.draw("threshold", self.threshold)
        return [Curve([lambda levels: np.where(levels < threshold, levels, 255 - levels)])]


class Equalize(Covering, frozen=True, kw_only=True):
    """Flatten each channel's histogram."""

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        return [Adaptive(filters.equalize)]


class Autocontrast(Covering, frozen=True, kw_only=True):
    """Stretch each channel so that its darkest level is black and its brightest white."""

    cutoff: Annotated[
        Range[Annotated[float, Meta(ge=0, lt=0.5)]], doc("The fraction of pixels to ignore at each end.")
    ] = 0
    example = "{cutoff: [0, 0.15]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        return [Adaptive(partial(filters.autocontrast, cutoff=rng.draw("cutoff", self.cutoff)))]


class Clahe(Covering, frozen=True, kw_only=True):
    """Equalise brightness tile by tile, which brings out local detail."""

    clip_limit: Annotated[Range[Annotated[float, Meta(ge=1, le=100)]], doc("Higher is stronger.")] = (1, 4)
    tiles: Annotated[Range[Annotated[int, Meta(ge=1, le=64)]], doc("Tiles along each side.")] = 8
    example = "{clip_limit: [1, 6]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        clip_limit, tiles = rng.draw("clip_limit", self.clip_limit), rng.whole("tiles", self.tiles)
        if scene.grid:
            return [Adaptive(partial(filters.clahe_curves, clip_limit=clip_limit, tiles=tiles))]
        return [Filter(partial(filters.clahe, clip_limit=clip_limit, tiles=tiles))]
