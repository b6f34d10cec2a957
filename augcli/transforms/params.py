"""The types of parameters. Validation, the JSON Schema and the docs are all read from them."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from augcli.limits import MAX_SIDE


class Choice[T](Struct, frozen=True, forbid_unknown_fields=True):
    choice: Annotated[tuple[T, ...], Meta(min_length=1)]


type Pick[T] = T | Choice[T]
"""One value, or `{choice: [...]}`."""
# A pair is a tuple of any length held to two, since msgspec crashes on a bounded `T | tuple[T, T]`.
type Range[T] = T | Annotated[tuple[T, ...], Meta(min_length=2, max_length=2)] | Choice[T]
"""One number, `[low, high]`, or `{choice: [...]}`."""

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
        return parameter.choice
    return parameter if isinstance(parameter, tuple) else (parameter,)
