"""What a transform is, what it may know about the picture, and how a list of them is drawn."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from types import ModuleType
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Struct

from augcli.data.objects import Box
from augcli.engine.geometry import Matrix, centered
from augcli.engine.ops import Blend, Cutout, Fill, Kinds, Labels, Mix, Op, Picture, Remap, Scoped, Style, Warp
from augcli.engine.pairs import on_grid
from augcli.engine.render import labels_after
from augcli.limits import check_size
from augcli.pixels import Size
from augcli.transforms.draws import Draws
from augcli.transforms.params import Unit, doc


class Scene(Struct):
    """The canvas as earlier steps left it."""

    width: int
    height: int
    labels: Labels | None = None
    style: Style = Style()
    partner: Callable[[int], Picture] | None = None
    """Gives another picture of the same split for a random number, where there are others."""
    aims: Mapping[tuple[str, ...], Kinds] | None = None
    """What each list of classes that a step has stands for."""
    lender: Callable[[Kinds, int], Cutout | None] | None = None
    """Gives an object of the same split for a random number, where there are any."""
    grid: int = 0
    """With pairs, how many of its pixels make a whole number of theirs. Without, 0."""
    earlier: tuple[Scene, list[Op]] | None = None

    @property
    def size(self) -> Size:
        return self.width, self.height

    def after(self, ops: list[Op]) -> Scene:
        width, height = self.width, self.height
        for op in ops:
            if type(op) is Warp:
                width, height = op.size
        if width != self.width or height != self.height:
            check_size(width, height, "a step would make the image")
        elif self.labels is None:
            return self
        return Scene(
            width, height, self.labels, self.style, self.partner, self.aims, self.lender, self.grid, (self, ops)
        )

    def about_center(self, linear: Matrix) -> list[Op]:
        size = self.width, self.height
        return [Warp(centered(linear, size, size), size)]

    def labels_now(self) -> Labels | None:
        first, ops = self, list[Op]()
        while first.earlier:
            first, before = first.earlier
            ops = before + ops
        return self.labels and labels_after(self.labels, first.size, ops, self.style)

    def object_boxes(self, classes: tuple[str, ...] = ()) -> list[Box]:
        """Where the objects of those classes are now, or else all. Then a mask counts as one object."""
        if not (labels := self.labels_now()):
            return []
        from augcli.engine.objects import boxes_of, boxes_of_kinds

        return (boxes_of_kinds(labels, self.aims[classes]) if classes and self.aims else []) or boxes_of(labels)


class Transform(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A step of a spec. Its fields are its parameters, and its docstring is its help.

    A `__post_init__` may raise ValueError about parameters that don't go together.
    """

    p: Annotated[Unit, doc("The chance that the step is applied.")] = 1
    applies_to: Annotated[
        Literal["image", "all"] | None, doc("Whether pairs get it. By default they get moves, colour and tone.")
    ] = None

    example: ClassVar[str] = "{}"
    """Parameters that show the step well, for the help and the gallery."""
    revision: ClassVar[int] = 1
    """Raise it when the same parameters and seed give another output, so that this step's outputs become stale."""
    partners: ClassVar[int] = 0
    """How many other pictures it mixes in."""
    pastes: ClassVar[bool] = False
    """Whether it borrows objects from other pictures."""
    mirrors: ClassVar[bool] = False
    """Whether it can swap left and right."""
    erases: ClassVar[bool] = False
    """Whether it paints holes."""
    plays: ClassVar[tuple[type[Transform], ...]] = ()
    """The kinds of step that it builds and draws by itself, as a policy does."""

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        raise NotImplementedError

    def children(self) -> Sequence[Transform]:
        """The steps that the spec lists under this one."""
        return ()

    def needs_color(self) -> bool:
        """Whether it needs red, green and blue, or grey, and can't work on other bands."""
        return bool(self.plays)

    def aims_at(self) -> tuple[str, ...] | None:
        """The classes that it needs to find: none for all of them, and None if it can do without any."""
        return None

    def can_uncover(self) -> bool:
        """Whether it may show the spec's `fill`. A step that does not say is taken to."""
        return True

    def own_fills(self) -> tuple[Fill, ...]:
        """The fills that it may show in place of the spec's."""
        return ()


class Covering(Transform, frozen=True, kw_only=True):
    """A step that never shows the spec's `fill`, whatever its parameters."""

    def can_uncover(self) -> bool:
        return False


type Steps = tuple[Transform, ...]


@cache
def step_name(step: type) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", step.__name__).lower()


def steps_defined_in(module: ModuleType) -> dict[str, type[Transform]]:
    return {
        step_name(value): value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Transform)
        if value.__module__ == module.__name__ and not name.startswith("_")
    }


def active(steps: Sequence[Transform]) -> Iterator[Transform]:
    """Every step that can be applied, at any depth."""
    for step in steps:
        if step.p:
            yield step
            yield from active(step.children())


def revisions_of(steps: Sequence[Transform]) -> dict[str, int]:
    """By name, the revision of each step that can be applied, at any depth or by a policy, unless it is 1."""
    kinds = {kind for step in active(steps) for kind in (type(step), *step.plays)}
    return dict(sorted((step_name(kind), kind.revision) for kind in kinds if kind.revision != 1))


@cache
def _name_and_stream(kind: type[Transform]) -> tuple[str, bytes]:
    """A stream goes by name, not position, so adding another kind of step leaves it alone."""
    return step_name(kind), b"/" + step_name(kind).encode()


def _scoped(op: Op, reaches_pairs: bool) -> Op:
    if isinstance(op, Blend):
        op = Blend([(share, [_scoped(each, reaches_pairs) for each in ops]) for share, ops in op.versions])
    return op if isinstance(op, Warp | Remap | Mix | Scoped) else Scoped(op, reaches_pairs)


def _for_pairs(ops: list[Op], step: Transform, scene: Scene) -> list[Op]:
    if step.applies_to:
        ops = [_scoped(op, step.applies_to == "all") for op in ops]
    return on_grid(ops, scene.size, scene.grid) if scene.grid > 1 else ops


def play(steps: Sequence[Transform], rng: Draws, scene: Scene, record: list[dict[str, Any]]) -> list[Op]:
    """Draw steps in turn, adding the values of those that apply to `record`."""
    ops: list[Op] = []
    drawn: list[Op] = []
    seen: dict[str, bytes] = {}
    for step in steps:
        name, key = _name_and_stream(type(step))
        if name in seen:
            key = seen[name] + b"+"
        seen[name] = key
        stream = rng.child(key)
        if stream.chance(step.p):
            if drawn:
                scene = scene.after(drawn)
            drawn = step.draw(stream, scene)
            if scene.grid:
                drawn = _for_pairs(drawn, step, scene)
            ops += drawn
            record.append({name: stream.record})
    return ops
