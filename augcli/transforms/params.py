"""The types of parameters. Validation, the JSON Schema and the docs are all read from them."""

from typing import Annotated, Any, Generic, TypeAlias, TypeVar

from msgspec import Meta, Struct

from augcli.limits import MAX_SIDE

T = TypeVar("T", covariant=True)


class Choice(Struct, Generic[T], frozen=True, forbid_unknown_fields=True):
    choice: Annotated[tuple[T, ...], Meta(min_length=1)]


Pick: TypeAlias = T | Choice[T]
"""One value, or `{choice: [...]}`."""
# A pair is a tuple of any length held to two, since msgspec crashes on a bounded `T | tuple[T, T]`.
Range: TypeAlias = T | Annotated[tuple[T, ...], Meta(min_length=2, max_length=2)] | Choice[T]
"""One number, `[low, high]`, or `{choice: [...]}`."""

Unit: TypeAlias = Annotated[float, Meta(ge=0, le=1)]
Share: TypeAlias = Annotated[float, Meta(gt=0, le=1)]
Factor: TypeAlias = Annotated[float, Meta(ge=0, le=100)]
Scale: TypeAlias = Annotated[float, Meta(ge=0.01, le=100)]
Degrees: TypeAlias = Annotated[float, Meta(ge=-360, le=360)]
Level: TypeAlias = Annotated[float, Meta(ge=0, le=255)]
Side: TypeAlias = Annotated[int, Meta(ge=1, le=MAX_SIDE)]
Paint: TypeAlias = Level | Annotated[tuple[Level, ...], Meta(min_length=3, max_length=3)]


def doc(text: str) -> Meta:
    return Meta(description=text)


def possible(parameter: Any) -> tuple[Any, ...]:
    """The values of a choice, the ends of a range, or the one fixed value."""
    if isinstance(parameter, Choice):
        return parameter.choice
    return parameter if isinstance(parameter, tuple) else (parameter,)
