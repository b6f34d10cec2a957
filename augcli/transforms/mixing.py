"""Steps that combine the picture with others from its split. Partners have been through `preprocess` only."""

import math
from typing import Annotated

from msgspec import Meta

from augcli.engine.geometry import Matrix, multiply, scaling, translation
from augcli.engine.ops import Mix, Op, Part, Picture, Warp
from augcli.errors import SpecError
from augcli.pixels import Size
from augcli.transforms.base import Covering, Scene
from augcli.transforms.draws import Draws
from augcli.transforms.params import Range, doc
from augcli.transforms.sizes import scaled, times, window

Alpha = Annotated[
    Range[Annotated[float, Meta(ge=0.01, le=100)]],
    doc("The partner's share is drawn from Beta(alpha, alpha): mostly near 0 or 1 when small, near half when large."),
]


def _partner(rng: Draws, scene: Scene) -> Picture:
    if scene.partner is None:
        raise SpecError(
            "Mixing steps need a data set to take partners from. Use them under transforms, in run or flow."
        )
    return scene.partner(rng.seed())


def _cover_tile(rng: Draws, source: Size, tile: Size) -> Matrix:
    """Scale a picture until it just covers a tile, and slide it to a random place."""
    factor = max(tile[0] / source[0], tile[1] / source[1])
    x, y = (rng.uniform() * (side - whole * factor) for side, whole in zip(tile, source, strict=True))
    return multiply(translation(x, y), scaling(factor, factor))


class Mosaic(Covering, frozen=True, kw_only=True):
    """Share the canvas with three other pictures, in four tiles."""

    center: Annotated[
        Range[Annotated[float, Meta(ge=0.1, le=0.9)]], doc("Where the tiles meet, as a fraction of each side.")
    ] = (0.35, 0.65)
    revision = 2
    partners = 3

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        x, y = round(rng.draw("x", self.center) * scene.width), round(rng.draw("y", self.center) * scene.height)
        columns, rows = ((0, x), (x, scene.width - x)), ((0, y), (y, scene.height - y))
        tiles = [((left, top), (width, height)) for left, width in columns for top, height in rows if width and height]
        (own_at, own_size), *others = rng.shuffled(tiles)
        parts = []
        for at, size in others:
            partner = _partner(rng, scene)
            parts.append(Part(partner, Warp(_cover_tile(rng, partner.size, size), size), at))
        own = multiply(translation(*own_at), _cover_tile(rng, scene.size, own_size))
        return [Warp(own, scene.size, cuts=True, fill="nearest"), Mix(parts)]


class Mixup(Covering, frozen=True, kw_only=True):
    """Blend another picture over this one, which keeps the larger share. Both keep their objects."""

    alpha: Alpha = 8
    revision = 2
    partners = 1

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        either = rng.beta(rng.draw("alpha", self.alpha))
        share = rng.draw("share", round(min(either, 1 - either), 6))
        partner = _partner(rng, scene)
        return [Mix([Part(partner, scaled(partner.size, scene.size), opacity=share)])] if share else []


class Cutmix(Covering, frozen=True, kw_only=True):
    """Replace a rectangle by the same part of another picture."""

    alpha: Alpha = 1
    revision = 2
    partners = 1

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        size = times(scene.size, math.sqrt(rng.beta(rng.draw("alpha", self.alpha))))
        left, top = rng.whole("left", (0, scene.width - size[0])), rng.whole("top", (0, scene.height - size[1]))
        rng.record |= {"width": size[0], "height": size[1]}
        partner = _partner(rng, scene)
        return [Mix([Part(partner, scaled(partner.size, scene.size).then(window(left, top, size)), (left, top))])]
