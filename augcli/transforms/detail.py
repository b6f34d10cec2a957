"""Steps that soften, sharpen or damage fine detail."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from msgspec import Meta

from augcli.engine import filters
from augcli.engine.ops import Filter, Op
from augcli.pixels import Array
from augcli.transforms.base import Covering, Scene
from augcli.transforms.draws import Draws
from augcli.transforms.params import Degrees, Factor, Range, Share, doc

Reach = Annotated[float, Meta(ge=0, le=200)]


def _blurring(function: Callable[[Array], Array]) -> list[Op]:
    return [Filter(function, blends=True, on_bands="floats")]


class Blur(Covering, frozen=True, kw_only=True):
    """Gaussian blur."""

    sigma: Annotated[Range[Reach], doc("The standard deviation, in pixels.")] = (0.5, 1.5)
    example = "{sigma: [0.5, 3]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        sigma = rng.draw("sigma", self.sigma)
        return _blurring(partial(filters.gaussian_blur, sigma=sigma)) if sigma else []


class Sharpen(Covering, frozen=True, kw_only=True):
    """Strengthen edges with an unsharp mask."""

    amount: Annotated[Range[Factor], doc("1 doubles the fine detail.")] = (0.2, 1)
    sigma: Annotated[Range[Annotated[float, Meta(gt=0, le=200)]], doc("How fine that is, in pixels.")] = 0.8
    example = "{amount: [0.5, 4]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        amount, sigma = rng.draw("amount", self.amount), rng.draw("sigma", self.sigma)
        return _blurring(partial(filters.sharpen, amount=amount, sigma=sigma))


class MotionBlur(Covering, frozen=True, kw_only=True):
    """Smear the picture along a line, as a moving camera does."""

    length: Annotated[Range[Annotated[float, Meta(ge=1, le=200)]], doc("The smear, in pixels.")] = (3, 7)
    degrees: Annotated[Range[Degrees], doc("Its direction, counter-clockwise from level.")] = (0, 180)
    example = "{length: [3, 15]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        length, degrees = rng.draw("length", self.length), rng.draw("degrees", self.degrees)
        return _blurring(partial(filters.motion_blur, length=length, degrees=degrees))


class MedianBlur(Covering, frozen=True, kw_only=True):
    """Replace each pixel by the median of a square, which removes specks and keeps edges."""

    radius: Annotated[Range[Annotated[int, Meta(ge=1, le=15)]], doc("1 is a square of 3x3, 2 of 5x5.")] = (1, 2)
    example = "{radius: [1, 5]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        return _blurring(partial(filters.median_blur, radius=rng.whole("radius", self.radius)))


class Defocus(Covering, frozen=True, kw_only=True):
    """Spread each point over a disc, as a lens out of focus does."""

    radius: Annotated[Range[Reach], doc("The disc's radius, in pixels.")] = (1, 3)
    example = "{radius: [1, 5]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        return _blurring(partial(filters.defocus, radius=rng.draw("radius", self.radius)))


class Downscale(Covering, frozen=True, kw_only=True):
    """Shrink the picture and enlarge it again, as if it came from a poorer camera."""

    factor: Annotated[Range[Share], doc("The share of each side's pixels that is kept.")] = (0.5, 0.9)
    example = "{factor: [0.2, 0.7]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        return _blurring(partial(filters.downscale, factor=rng.draw("factor", self.factor)))


class Jpeg(Covering, frozen=True, kw_only=True):
    """Add the blocks and ringing of JPEG compression."""

    quality: Annotated[Range[Annotated[int, Meta(ge=1, le=100)]], doc("Lower is worse.")] = (50, 90)
    example = "{quality: [5, 50]}"

    def needs_color(self) -> bool:
        return True

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        return [Filter(partial(filters.jpeg_damage, quality=rng.whole("quality", self.quality)), blends=True)]
