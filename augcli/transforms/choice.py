"""Steps that choose among other steps."""

from bisect import bisect_right
from collections import abc
from itertools import accumulate
from typing import Annotated

from msgspec import Meta

from augcli.engine.ops import Op
from augcli.transforms import color, detail, moves, tone
from augcli.transforms.base import Scene, Steps, Transform, play
from augcli.transforms.draws import Draws
from augcli.transforms.params import Range, doc, possible

Count = Annotated[int, Meta(ge=0, le=100)]


def _play(steps: abc.Sequence[Transform], rng: Draws, scene: Scene) -> list[Op]:
    return play(steps, rng, scene, rng.record.setdefault("steps", []))


class Sequence(Transform, frozen=True, kw_only=True):
    """Apply steps in order, under one shared `p`."""

    steps: Annotated[Steps, doc("The steps. Each keeps its own `p`.")] = ()
    example = "{steps: [grayscale, {blur: {sigma: 2}}], p: 0.5}"

    def __post_init__(self) -> None:
        if not self.steps:
            raise ValueError("give it steps, as in {steps: [blur, noise]}")

    def children(self) -> Steps:
        return self.steps

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        return _play(self.steps, rng, scene)


class OneOf(Sequence, frozen=True, kw_only=True):
    """Apply one step, chosen at random."""

    weights: Annotated[
        tuple[Annotated[float, Meta(ge=0, le=1e9)], ...] | None, doc("A weight for each step; equal if left out.")
    ] = None
    example = "{steps: [grayscale, invert, {blur: {sigma: 3}}], weights: [2, 1, 1]}"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.weights is not None and (len(self.weights) != len(self.steps) or not any(self.weights)):
            raise ValueError(f"give {len(self.steps)} weights, one for each step, and not all 0")

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        totals = list(accumulate(self.weights or [1.0] * len(self.steps)))
        return _play([self.steps[bisect_right(totals, rng.uniform() * totals[-1])]], rng, scene)


class SomeOf(Sequence, frozen=True, kw_only=True):
    """Apply a number of different steps, chosen at random, in the order that they are listed."""

    count: Annotated[Range[Count] | None, doc("How many; from one to all if left out.")] = None
    example = "{steps: [grayscale, invert, rotate, cutout], count: 2}"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.count is not None and max(possible(self.count)) > len(self.steps):
            raise ValueError(f"count is more than the {len(self.steps)} steps listed. Lower it, or add steps")

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        count = rng.whole("count", (1, len(self.steps)) if self.count is None else self.count)
        chosen = rng.shuffled(list(range(len(self.steps))))[:count]
        return _play([self.steps[index] for index in sorted(chosen)], rng, scene)


def _policy_step(rng: Draws, strength: float, wide: bool) -> list[Transform]:
    """One of the fourteen steps of the two published policies, or none, at a strength from 0 to 1."""
    signed = round(strength if rng.below(2) else -strength, 6)
    shear, shift, turn, tint, bits = (44.7, 0.45, 135, 0.99, 6) if wide else (16.7, 0.45, 30, 0.9, 4)
    factor = 1 + signed * tint
    steps: list[Transform] = [
        moves.Shear(x=signed * shear),
        moves.Shear(y=signed * shear),
        moves.Shift(x=signed * shift),
        moves.Shift(y=signed * shift),
        moves.Rotate(degrees=signed * turn),
        color.Brightness(factor=factor),
        color.Saturation(factor=factor),
        color.Contrast(factor=factor),
        detail.Sharpen(amount=factor - 1, sigma=0.6),
        tone.Posterize(bits=8 - round(strength * bits)),
        tone.Solarize(threshold=255 * (1 - strength)),
        tone.Autocontrast(),
        tone.Equalize(),
    ]
    index = rng.below(len(steps) + 1)
    return steps[index : index + 1]


class RandAugment(Transform, frozen=True, kw_only=True):
    """RandAugment: a few steps at one strength, from shears, shifts, a turn, and colour and tone changes."""

    count: Annotated[Range[Count], doc("How many steps.")] = 2
    magnitude: Annotated[Range[Annotated[float, Meta(ge=0, le=30)]], doc("Their strength, of 30.")] = 9
    example = "{count: 2, magnitude: [5, 20]}"

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        count, strength = rng.whole("count", self.count), rng.draw("magnitude", self.magnitude) / 30
        return _play([step for _ in range(count) for step in _policy_step(rng, strength, wide=False)], rng, scene)


class TrivialAugment(Transform, frozen=True, kw_only=True):
    """TrivialAugment: one of the steps of `rand_augment`, at a random strength over a wider range."""

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        return _play(_policy_step(rng, rng.draw("strength", (0, 1)), wide=True), rng, scene)
