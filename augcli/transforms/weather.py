"""Steps that change the weather and the light. They scale with the picture, and leave labels alone."""

from functools import partial
from typing import Annotated

from msgspec import Meta

from augcli.engine import weather
from augcli.engine.ops import Filter, Op
from augcli.engine.weather import Flakes
from augcli.transforms.base import Covering, Scene
from augcli.transforms.draws import Draws
from augcli.transforms.params import Range, Unit, doc

type Slant = Annotated[float, Meta(ge=-80, le=80)]
type UnderOne = Annotated[float, Meta(ge=0, le=0.95)]


class Fog(Covering, frozen=True, kw_only=True):
    """Veil the picture in uneven fog, thicker towards the top."""

    density: Annotated[Range[UnderOne], doc("The share of the light that the fog takes, on average.")] = (0.2, 0.6)
    example = "{density: [0.2, 0.75]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        return [Filter(partial(weather.fog, density=rng.draw("density", self.density), seed=rng.seed()))]


class Rain(Covering, frozen=True, kw_only=True):
    """Add streaks of rain, near and far, and the haze that comes with it."""

    amount: Annotated[Range[Unit], doc("From a drizzle to a downpour.")] = (0.2, 0.7)
    degrees: Annotated[Range[Slant], doc("The slant, from upright.")] = (-20, 20)
    example = "{amount: [0.2, 1], degrees: [-20, 20]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        amount, degrees = rng.draw("amount", self.amount), rng.draw("degrees", self.degrees)
        layers = [Flakes(4000 * amount, 0.0016, 0.035, 0.42), Flakes(300 * amount, 0.0032, 0.09, 0.55)]
        falling = partial(weather.precipitation, layers=layers, degrees=degrees, haze=0.12 * amount, level=225)
        return [Filter(partial(falling, seed=rng.seed()))]


class Snow(Covering, frozen=True, kw_only=True):
    """Add falling snow, near and far, and the haze that comes with it."""

    amount: Annotated[Range[Unit], doc("From a few flakes to a blizzard.")] = (0.2, 0.7)
    degrees: Annotated[Range[Slant], doc("The slant, from upright.")] = (-30, 30)
    example = "{amount: [0.2, 1]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        amount, degrees = rng.draw("amount", self.amount), rng.draw("degrees", self.degrees)
        sizes = ((5000, 0.0026, 0.8), (700, 0.006, 1), (50, 0.016, 0.65))
        layers = [Flakes(count * amount, width, 1.5 * width, opacity) for count, width, opacity in sizes]
        falling = partial(weather.precipitation, layers=layers, degrees=degrees, haze=0.25 * amount, level=248)
        return [Filter(partial(falling, seed=rng.seed()))]


class Shadow(Covering, frozen=True, kw_only=True):
    """Cast the shadows of things outside the picture, as soft-edged bands from one sun."""

    darkness: Annotated[Range[Unit], doc("The share of the light that a shadow takes.")] = (0.3, 0.6)
    count: Annotated[Range[Annotated[int, Meta(ge=0, le=20)]], doc("How many.")] = (1, 2)
    softness: Annotated[Range[Unit], doc("An edge's width, as a share of the longer side.")] = (0.01, 0.05)
    example = "{darkness: [0.3, 0.7], count: [1, 3]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        darkness, softness = rng.draw("darkness", self.darkness), rng.draw("softness", self.softness)
        sun, count = rng.draw("degrees", (0, 180)), rng.whole("count", self.count)
        reach = min(scene.size) / max(scene.size)
        bands = [
            (sun + 24 * rng.uniform(), reach * (rng.uniform() - 0.5), (0.1 + 0.35 * rng.uniform()) / count**0.5)
            for _ in range(count)
        ]
        return [Filter(partial(weather.shadow, bands=bands, darkness=darkness, softness=softness, seed=rng.seed()))]


class Glare(Covering, frozen=True, kw_only=True):
    """Wash out a spot with warm light, as a low sun or a lamp does."""

    strength: Annotated[Range[Unit], doc("At 1 the core is white.")] = (0.4, 0.9)
    radius: Annotated[Range[Annotated[float, Meta(ge=0.02, le=2)]], doc("As a share of the longer side.")] = (0.1, 0.3)
    x: Annotated[Range[Unit], doc("Its place, as a share of the width.")] = (0, 1)
    y: Annotated[Range[Unit], doc("Its place, as a share of the height from the top.")] = (0, 0.5)
    example = "{strength: [0.4, 1], radius: [0.15, 0.35], x: 0.8, y: 0.2}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        strength, radius = rng.draw("strength", self.strength), rng.draw("radius", self.radius)
        x, y = rng.draw("x", self.x), rng.draw("y", self.y)
        return [Filter(partial(weather.glare, x=x, y=y, radius=radius, strength=strength))]


class Vignette(Covering, frozen=True, kw_only=True):
    """Darken the corners, as a cheap lens does."""

    darkness: Annotated[Range[Unit], doc("The share of the light that the corners lose.")] = (0.2, 0.6)
    start: Annotated[Range[UnderOne], doc("Where it begins, as a share of the way from the centre to a corner.")] = 0.2
    example = "{darkness: [0.3, 0.9]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        darkness, start = rng.draw("darkness", self.darkness), rng.draw("start", self.start)
        return [Filter(partial(weather.vignette, darkness=darkness, start=start))]
