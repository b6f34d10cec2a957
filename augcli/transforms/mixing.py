"""Steps that combine the picture with others from its split. Partners have been through `preprocess` only."""

import math
from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta

from augcli.engine.geometry import Matrix, multiply, scaling, translation
from augcli.engine.ops import MOST_SOFTNESS, Kinds, Mix, Op, Part, Paste, Picture, Warp
from augcli.engine.render import labels_after
from augcli.errors import SpecError
from augcli.pixels import Size
from augcli.transforms.base import Covering, Scene
from augcli.transforms.draws import Draws
from augcli.transforms.params import Range, Scale, Unit, doc
from augcli.transforms.sizes import scaled, times, window

_NO_PARTNERS = "Mixing steps need a data set to take partners from. Use them under transforms, in run or flow."
_OBJECTS_TRIED, _PLACES_TRIED = 5, 8

Alpha = Annotated[
    Range[Annotated[float, Meta(ge=0.01, le=100)]],
    doc("The partner's share is drawn from Beta(alpha, alpha): mostly near 0 or 1 when small, near half when large."),
]


def _partner(rng: Draws, scene: Scene) -> Picture:
    if scene.partner is None:
        raise SpecError(_NO_PARTNERS)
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


class CopyPaste(Covering, frozen=True, kw_only=True):
    """Paste objects from the pictures of the same split, cut out by their polygons or masks, or else their boxes."""

    classes: Annotated[tuple[str, ...], doc("The classes to paste. By default any.")] = ()
    count: Annotated[Range[Annotated[int, Meta(ge=0, le=1000)]], doc("How many objects.")] = (1, 3)
    scale: Annotated[Range[Scale], doc("Their size, as a factor.")] = (0.8, 1.25)
    softness: Annotated[
        Range[Annotated[float, Meta(ge=0, le=MOST_SOFTNESS)]], doc("Pixels around an object over which it fades out.")
    ] = 2
    max_cover: Annotated[Unit, doc("The most that one may hide of another object, or of a class in a mask.")] = 0.3
    example = "{count: [1, 3], scale: [0.5, 1]}"
    partners = 1
    pastes = True

    def aims_at(self) -> tuple[str, ...]:
        return self.classes

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        from augcli.engine.pasting import most_hidden

        if not (scene.lender and scene.aims):
            raise SpecError(_NO_PARTNERS)
        kinds, labels, ops = scene.aims[self.classes], scene.labels_now(), list[Op]()
        count, softness = rng.whole("count", self.count), rng.draw("softness", self.softness)
        pasted = rng.record["pasted"] = []
        for _ in range(count if labels else 0):
            for op in self._attempts(rng, scene, kinds, softness):
                assert labels
                if most_hidden(labels, op, kinds.no_class) <= self.max_cover:
                    labels = labels_after(labels, scene.size, [op], scene.style)
                    ops.append(op)
                    pasted.append({"rect": op.part.rect, "scale": rng.record["scale"]})
                    break
        rng.record.pop("scale", None)
        return ops

    def _attempts(self, rng: Draws, scene: Scene, kinds: Kinds, softness: float) -> Iterator[Paste]:
        """A few objects, each at a few places where it fits whole. Its soft edge may be cut off."""
        assert scene.lender
        for _ in range(_OBJECTS_TRIED):
            if not (cutout := scene.lender(kinds, rng.seed())):
                return
            size = times(cutout.picture.size, rng.draw("scale", self.scale, log=True))
            move = scaled(cutout.picture.size, size)
            left, top, right, bottom = cutout.bounds(move)
            if right - left > scene.width or bottom - top > scene.height:
                continue
            for _ in range(_PLACES_TRIED):
                x = rng.below(scene.width - (right - left) + 1) - left
                y = rng.below(scene.height - (bottom - top) + 1) - top
                at = max(x, 0), max(y, 0)
                shown = min(x + size[0], scene.width) - at[0], min(y + size[1], scene.height) - at[1]
                part = Part(cutout.picture, move.then(window(at[0] - x, at[1] - y, shown)), at)
                yield Paste(part, cutout.stencil, cutout.shape, softness)


def pastes_in(draws: list[dict[str, Any]]) -> tuple[int, int]:
    """How many objects were pasted, and how many more were to be, going by a record of draws."""
    done = missed = 0
    for name, values in (each for step in draws for each in step.items()):
        inner = pastes_in(values.get("steps", []))
        own = (len(values["pasted"]), values["count"] - len(values["pasted"])) if name == "copy_paste" else inner
        done, missed = done + own[0], missed + own[1]
    return done, missed
