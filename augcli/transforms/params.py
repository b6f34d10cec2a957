"""The types of parameters. Validation, the JSON Schema and the docs are all read from them."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from augcli.limits import MAX_SIDE


class Choice[T](Struct, frozen=True, forbid_unknown_fields=True):
    """Values to take one of: at random, or by the copy's number."""

    choice: Annotated[tuple[T, ...], Meta(min_length=1)] | None = None
    each: Annotated[tuple[T, ...], Meta(min_length=1)] | None = None

    def __post_init__(self) -> None:
        if (self.choice is None) == (self.each is None):
            raise ValueError("give choice or each")

    @property
    def values(self) -> tuple[T, ...]:
        return self.choice or self.each or ()


type Pick[T] = T | Choice[T]
"""One value, `{choice: [...]}` or `{each: [...]}`."""
# A pair is a tuple of any length held to two, since msgspec crashes on a bounded `T | tuple[T, T]`.
type Range[T] = T | Annotated[tuple[T, ...], Meta(min_length=2, max_length=2)] | Choice[T]
"""One number, `[low, high]`, `{choice: [...]}` or `{each: [...]}`."""

type Unit = Annotated[float, Meta(ge=0, le=1)]
type Share = Annotated[float, Meta(gt=0, le=1)]
type Factor = Annotated[float, Meta(ge=0, le=100)]
type Scale = Annotated[float, Meta(ge=0.01, le=100)]
type Degrees = Annotated[float, Meta(ge=-360, le=360)]
type Level = Annotated[float, Meta(ge=0, le=255)]
type Side = Annotated[int, Meta(ge=1, le=MAX_SIDE)]
type Paint = Level | Annotated[tuple[Level, ...], Meta(min_length=3, max_length=3)]


def doc(text: str) -> Meta:
    return Meta(description=text)


def possible(parameter: Any) -> tuple[Any, ...]:
    """The values of a choice, the ends of a range, or the one fixed value."""
    if isinstance(parameter, Choice):
        return parameter.values
    return parameter if isinstance(parameter, tuple) else (parameter,)
