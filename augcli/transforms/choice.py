"""Steps that choose among other steps."""

import math
from bisect import bisect_right
from collections import abc
from functools import partial
from itertools import accumulate
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from augcli.engine.ops import Blend, Op
from augcli.transforms import color, detail, moves, tone
from augcli.transforms.base import Covering, Scene, Steps, Transform, play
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

    def can_uncover(self) -> bool:
        return any(step.p and step.can_uncover() for step in self.steps)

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


class _Limits(NamedTuple):
    """What a policy's steps do at full strength. The numbers are torchvision's."""

    shear_degrees: float
    shift: float
    shift_unit: Literal["fraction", "pixels"]
    turn_degrees: float
    factor_change: float
    bits_lost: int


_USUAL = _Limits(16.7, 0.45, "fraction", 30, 0.9, 4)
_WIDE = _Limits(44.7, 32, "pixels", 135, 0.99, 6)


def _policy_steps(strength: float, signed: float, limits: _Limits) -> list[Transform]:
    """The steps that the two published policies choose from, at a strength from 0 to 1."""
    factor = 1 + signed * limits.factor_change
    shift = partial(moves.Shift, unit=limits.shift_unit, whole_pixels=limits.shift_unit == "pixels")
    return [
        moves.Shear(x=signed * limits.shear_degrees),
        moves.Shear(y=signed * limits.shear_degrees),
        shift(x=signed * limits.shift),
        shift(y=signed * limits.shift),
        moves.Rotate(degrees=signed * limits.turn_degrees),
        color.Brightness(factor=factor),
        color.Saturation(factor=factor),
        color.Contrast(factor=factor),
        detail.Sharpen(amount=factor - 1, sigma=0.6),
        tone.Posterize(bits=8 - round(strength * limits.bits_lost)),
        tone.Solarize(threshold=255 * (1 - strength)),
        tone.Autocontrast(),
        tone.Equalize(),
    ]


_POLICY_KINDS = tuple(dict.fromkeys(type(step) for step in _policy_steps(0, 0, _USUAL)))


def _policy_step(rng: Draws, strength: float, limits: _Limits) -> list[Transform]:
    """One of a policy's steps, or none, all equally likely."""
    signed = round(strength if rng.below(2) else -strength, 6)
    steps = _policy_steps(strength, signed, limits)
    index = rng.below(len(steps) + 1)
    return steps[index : index + 1]


class RandAugment(Transform, frozen=True, kw_only=True):
    """RandAugment: a few steps at one strength, from shears, shifts, a turn, and colour and tone changes."""

    count: Annotated[Range[Count], doc("How many steps.")] = 2
    magnitude: Annotated[Range[Annotated[float, Meta(ge=0, le=30)]], doc("Their strength, of 30.")] = 9
    example = "{count: 2, magnitude: [5, 20]}"
    plays = _POLICY_KINDS

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        count, strength = rng.whole("count", self.count), rng.draw("magnitude", self.magnitude) / 30
        return _play([step for _ in range(count) for step in _policy_step(rng, strength, _USUAL)], rng, scene)


class TrivialAugment(Transform, frozen=True, kw_only=True):
    """TrivialAugment: one of the steps of `rand_augment`, at a random strength over a wider range."""

    revision = 2
    plays = _POLICY_KINDS

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        return _play(_policy_step(rng, rng.draw("strength", (0, 1)), _WIDE), rng, scene)


class AugMix(Covering, frozen=True, kw_only=True):
    """AugMix: blend the picture with a few versions of itself, each through up to three steps of `rand_augment`.

    Where there are objects, masks or pairs, it leaves out the steps that move pixels, since no label could follow
    a blend.
    """

    magnitude: Annotated[Range[Annotated[float, Meta(ge=0, le=30)]], doc("The most strength of a step, of 30.")] = 9
    chains: Annotated[Range[Annotated[int, Meta(ge=1, le=10)]], doc("How many versions.")] = 3
    example = "{magnitude: [5, 20]}"
    plays = _POLICY_KINDS

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        most, share = rng.draw("magnitude", self.magnitude) / 30, rng.draw("share", (0, 1))
        weights = [-math.log(1 - rng.uniform()) + 1e-9 for _ in range(rng.whole("chains", self.chains))]
        versions = []
        for number, weight in enumerate(weights):
            steps = [self._step(rng, most * rng.uniform(), scene) for _ in range(1 + rng.below(3))]
            ops = play(steps, rng.child(b"%d" % number), scene, rng.record.setdefault(f"chain {number}", []))
            versions.append((share * weight / sum(weights), ops))
        return [Blend(versions)]

    def _step(self, rng: Draws, strength: float, scene: Scene) -> Transform:
        steps = _policy_steps(strength, round(strength if rng.below(2) else -strength, 6), _USUAL)
        fitting = [step for step in steps if not ((scene.labels or scene.grid) and step.can_uncover())]
        return fitting[rng.below(len(fitting))]
