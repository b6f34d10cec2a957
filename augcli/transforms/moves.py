"""Steps that move the picture on its canvas."""

import math
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from augcli.engine import fields
from augcli.engine.geometry import Matrix, centered, mapped_bounds, multiply, rotation, scaling, translation
from augcli.engine.ops import Op, Remap, Warp
from augcli.limits import MAX_SIDE
from augcli.transforms.base import Covering, Scene, Transform
from augcli.transforms.draws import Draws
from augcli.transforms.params import Degrees, Pick, Range, Scale, Unit, doc, possible

Offset = Annotated[float, Meta(ge=-MAX_SIDE, le=MAX_SIDE)]
Slant = Annotated[float, Meta(ge=-80, le=80)]


class Flip(Covering, frozen=True, kw_only=True):
    """Mirror the picture."""

    direction: Annotated[Pick[Literal["horizontal", "vertical"]], doc("Horizontal swaps left and right.")] = (
        "horizontal"
    )
    p: Annotated[Unit, doc("The chance that the step is applied.")] = 0.5
    example = "{direction: {choice: [horizontal, vertical]}}"
    mirrors = True

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        horizontal = rng.pick("direction", self.direction) == "horizontal"
        return scene.about_center(scaling(-1, 1) if horizontal else scaling(1, -1))


class Rotate(Transform, frozen=True, kw_only=True):
    """Turn the picture about its centre."""

    degrees: Annotated[Range[Degrees], doc("The angle, counter-clockwise.")] = (-15, 15)
    expand: Annotated[Pick[bool], doc("Grow the canvas so that no corner is lost.")] = False
    example = "{degrees: [-20, 20]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        turn = rotation(rng.draw("degrees", self.degrees))
        return _expanded(turn, scene) if rng.pick("expand", self.expand) else scene.about_center(turn)


def _expanded(linear: Matrix, scene: Scene) -> list[Op]:
    left, top, right, bottom = mapped_bounds(linear, scene.size)
    size = math.ceil(right - left - 1e-6), math.ceil(bottom - top - 1e-6)
    return [Warp(centered(linear, scene.size, size), size)]


class Rotate90(Covering, frozen=True, kw_only=True):
    """Turn by whole quarters, exactly. An odd number swaps the width and the height."""

    turns: Annotated[Range[Annotated[int, Meta(ge=-4, le=4)]], doc("Quarter turns, counter-clockwise.")] = (0, 3)
    example = "{turns: [1, 3]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        return _expanded(rotation(90 * rng.whole("turns", self.turns)), scene)


class Transpose(Covering, frozen=True, kw_only=True):
    """Swap rows and columns, which mirrors the picture about its diagonal."""

    mirrors = True

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        return [Warp((0, 1, 0, 1, 0, 0, 0, 0, 1), (scene.height, scene.width))]


class Shift(Transform, frozen=True, kw_only=True):
    """Slide the picture. An axis left out stays still; with both left out, each moves up to a tenth."""

    x: Annotated[Range[Offset] | None, doc("How far to the right.")] = None
    y: Annotated[Range[Offset] | None, doc("How far down.")] = None
    unit: Annotated[Literal["fraction", "pixels"], doc("A fraction is of the width or the height.")] = "fraction"
    whole_pixels: Annotated[bool, doc("Round the distance, so that pixels are copied and not blended.")] = False
    example = "{x: [-0.2, 0.2], y: [-0.1, 0.1]}"

    def __post_init__(self) -> None:
        distances = [value for axis in (self.x, self.y) if axis is not None for value in possible(axis)]
        if self.unit == "fraction" and (far := [value for value in distances if abs(value) > 1]):
            raise ValueError(f"{far[0]:g} is more than the whole picture. Use -1 to 1, or add unit: pixels")
        if self.unit == "pixels" and not distances:
            raise ValueError("unit: pixels needs x or y")

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        unset = (-0.1, 0.1) if self.x is None and self.y is None else 0
        x, y = rng.draw("x", self.x or unset), rng.draw("y", self.y or unset)
        if self.unit == "fraction":
            x, y = x * scene.width, y * scene.height
        if self.whole_pixels:
            x, y = round(x), round(y)
        return [Warp(translation(x, y), scene.size)]


class Zoom(Transform, frozen=True, kw_only=True):
    """Enlarge or shrink the picture about its centre, on the same canvas."""

    factor: Annotated[Range[Scale], doc("Above 1 enlarges.")] = (0.9, 1.1)
    example = "{factor: [0.7, 1.4]}"

    def can_uncover(self) -> bool:
        return bool(min(possible(self.factor)) < 1)

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        factor = rng.draw("factor", self.factor)
        return scene.about_center(scaling(factor, factor))


class Stretch(Transform, frozen=True, kw_only=True):
    """Zoom each axis by its own factor. An axis left out stays; with both left out, each is 0.9 to 1.1."""

    x: Annotated[Range[Scale] | None, doc("Above 1 widens.")] = None
    y: Annotated[Range[Scale] | None, doc("Above 1 heightens.")] = None
    inverse: Annotated[bool, doc("Divide by the factors, as Keras does, so that under 1 enlarges.")] = False
    example = "{x: [0.7, 1.4]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        unset = (0.9, 1.1) if self.x is None and self.y is None else 1
        x, y = rng.draw("x", self.x or unset), rng.draw("y", self.y or unset)
        return scene.about_center(scaling(1 / x, 1 / y) if self.inverse else scaling(x, y))


class Shear(Transform, frozen=True, kw_only=True):
    """Slant the picture about its centre. An axis left out stays; with both left out, x is up to 10 degrees."""

    x: Annotated[Range[Slant] | None, doc("Degrees by which upright lines turn, counter-clockwise.")] = None
    y: Annotated[Range[Slant] | None, doc("Degrees by which level lines turn, clockwise.")] = None
    example = "{x: [-20, 20]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        unset = (-10, 10) if self.x is None and self.y is None else 0
        x = math.tan(math.radians(rng.draw("x", self.x or unset)))
        y = math.tan(math.radians(rng.draw("y", self.y or 0)))
        return scene.about_center(multiply((1, 0, 0, y, 1, 0, 0, 0, 1), (1, x, 0, 0, 1, 0, 0, 0, 1)))


class Perspective(Transform, frozen=True, kw_only=True):
    """View the picture from an angle, by moving each corner on its own."""

    amount: Annotated[
        Range[Annotated[float, Meta(ge=0, le=0.2)]], doc("The most that a corner moves, as a fraction of each side.")
    ] = 0.06
    example = "{amount: [0.05, 0.2]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        amount = rng.draw("amount", self.amount)
        moves = [round(amount * (2 * rng.uniform() - 1), 6) for _ in range(8)]
        rng.record["corners"] = moves
        if not amount:
            return []
        # Solved on a unit square about the centre, which keeps the picture in front of the horizon.
        square = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
        moved = square + np.reshape(moves, (4, 2))
        rows = [
            row
            for (x, y), (u, v) in zip(square, moved, strict=True)
            for row in ((x, y, 1, 0, 0, 0, -u * x, -u * y), (0, 0, 0, x, y, 1, -v * x, -v * y))
        ]
        a, b, c, d, e, f, g, h = np.linalg.solve(rows, moved.ravel()).tolist()
        to_square: Matrix = (1 / scene.width, 0, -0.5, 0, 1 / scene.height, -0.5, 0, 0, 1)
        back: Matrix = (scene.width, 0, scene.width / 2, 0, scene.height, scene.height / 2, 0, 0, 1)
        return [Warp(multiply(back, multiply((a, b, c, d, e, f, g, h, 1), to_square)), scene.size)]


class Elastic(Transform, frozen=True, kw_only=True):
    """Bend the picture in smooth random bumps, like a rubber sheet."""

    pixels: Annotated[Range[Annotated[float, Meta(ge=0, le=1000)]], doc("How far a bump moves things.")] = (1, 4)
    spacing: Annotated[
        Range[Annotated[float, Meta(ge=2, le=MAX_SIDE)]], doc("Pixels between bumps: at least six times `pixels`.")
    ] = 48
    example = "{pixels: [3, 11], spacing: 66}"

    def __post_init__(self) -> None:
        if (needed := max(possible(self.pixels)) / fields.STEEPEST) > min(possible(self.spacing)) + 1e-9:
            raise ValueError(f"so steep a bend would fold the picture. Raise spacing to {needed:g}, or lower pixels")

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        pixels, spacing = rng.draw("pixels", self.pixels), rng.draw("spacing", self.spacing)
        return [Remap(fields.elastic_field(scene.size, pixels, spacing, rng.seed()))]


class LensDistortion(Transform, frozen=True, kw_only=True):
    """Bow straight lines, as a wide or a long lens does."""

    strength: Annotated[
        Range[Annotated[float, Meta(ge=-0.25, le=0.5)]], doc("Above 0 bulges like a barrel; below 0 pinches.")
    ] = (-0.1, 0.1)
    example = "{strength: [-0.25, 0.4]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        return [Remap(fields.lens_field(scene.size, rng.draw("strength", self.strength)))]
