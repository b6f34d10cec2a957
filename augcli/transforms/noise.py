"""Steps that add noise or hide parts of the picture."""

from functools import partial
from typing import Annotated, Literal

from msgspec import Meta

from augcli.engine import noise
from augcli.engine.geometry import Rect
from augcli.engine.ops import Erase, Filter, Op
from augcli.transforms.base import Covering, Scene
from augcli.transforms.draws import Draws
from augcli.transforms.params import Level, Paint, Pick, Range, Share, Unit, doc, possible

HoleFill = Annotated[Paint, doc("The level or colour of the holes.")]


class Noise(Covering, frozen=True, kw_only=True):
    """Add random noise to every pixel."""

    sigma: Annotated[Range[Level], doc("The standard deviation, in levels of 0 to 255.")] = (2, 8)
    kind: Annotated[Pick[Literal["gaussian", "uniform"]], doc("Its distribution.")] = "gaussian"
    per_channel: Annotated[Pick[bool], doc("Draw for each channel. Otherwise the noise has no colour.")] = True
    example = "{sigma: [5, 30]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        sigma, seed = rng.draw("sigma", self.sigma), rng.seed()
        kind, per_channel = rng.pick("kind", self.kind), rng.pick("per_channel", self.per_channel)
        noisy = partial(noise.add_noise, sigma=sigma, kind=kind, per_channel=per_channel, seed=seed)
        return [Filter(noisy, on_bands="apart" if per_channel else "alike")]


class SaltPepper(Covering, frozen=True, kw_only=True):
    """Turn scattered pixels black or white."""

    fraction: Annotated[Range[Unit], doc("The share of pixels that are hit.")] = (0.002, 0.01)
    example = "{fraction: [0.005, 0.08]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        fraction = rng.draw("fraction", self.fraction)
        return [Filter(partial(noise.salt_and_pepper, fraction=fraction, seed=rng.seed()))]


class ShotNoise(Covering, frozen=True, kw_only=True):
    """Add the Poisson noise of a sensor in poor light, which grows with brightness."""

    photons: Annotated[
        Range[Annotated[float, Meta(ge=1, le=1e6)]], doc("Photons in a white pixel. Fewer is noisier.")
    ] = (300, 2000)
    example = "{photons: [20, 500]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        noisy = partial(noise.shot_noise, photons=rng.draw("photons", self.photons), seed=rng.seed())
        return [Filter(noisy, on_bands="apart")]


class Cutout(Covering, frozen=True, kw_only=True):
    """Hide random rectangles, each wholly inside the picture."""

    holes: Annotated[Range[Annotated[int, Meta(ge=0, le=1000)]], doc("How many.")] = 1
    width: Annotated[Range[Annotated[float, Meta(gt=0, le=32_000)]], doc("A hole's width.")] = (0.1, 0.3)
    height: Annotated[Range[Annotated[float, Meta(gt=0, le=32_000)]], doc("A hole's height.")] = (0.1, 0.3)
    unit: Annotated[Literal["fraction", "pixels"], doc("A fraction is of the picture's side.")] = "fraction"
    fill: HoleFill = 0
    example = "{holes: [1, 5], width: [0.1, 0.25], height: [0.1, 0.25]}"
    erases = True

    def __post_init__(self) -> None:
        sides = *possible(self.width), *possible(self.height)
        if self.unit == "fraction" and max(sides) > 1:
            raise ValueError(f"{max(sides):g} is more than the whole picture. Use up to 1, or add unit: pixels")
        if self.unit == "pixels" and min(sides) < 1:
            raise ValueError("unit: pixels needs a width and a height of at least 1")

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        across, down = scene.size if self.unit == "fraction" else (1, 1)
        rects: list[Rect] = []
        for _ in range(rng.whole("holes", self.holes)):
            width = min(max(round(rng.draw("width", self.width) * across), 1), scene.width)
            height = min(max(round(rng.draw("height", self.height) * down), 1), scene.height)
            left, top = rng.below(scene.width - width + 1), rng.below(scene.height - height + 1)
            rects.append((left, top, left + width, top + height))
        rng.record["rects"] = rects
        return [Erase(rects, self.fill)]


class GridDropout(Covering, frozen=True, kw_only=True):
    """Hide a regular grid of squares, at a random offset."""

    cells: Annotated[Range[Annotated[int, Meta(ge=1, le=100)]], doc("Cells along the longer side.")] = (4, 8)
    fraction: Annotated[Range[Share], doc("A hole's side, as a share of its cell's.")] = 0.3
    fill: HoleFill = 0
    example = "{cells: [4, 10], fraction: [0.3, 0.6]}"
    erases = True

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        cell = max(round(max(scene.size) / rng.whole("cells", self.cells)), 2)
        hole = max(round(cell * rng.draw("fraction", self.fraction)), 1)
        x, y = rng.whole("left", (0, cell - 1)), rng.whole("top", (0, cell - 1))
        rects = [
            (max(left, 0), max(top, 0), min(left + hole, scene.width), min(top + hole, scene.height))
            for top in range(y - cell, scene.height, cell)
            for left in range(x - cell, scene.width, cell)
            if left + hole > 0 and top + hole > 0
        ]
        return [Erase(rects, self.fill)]
