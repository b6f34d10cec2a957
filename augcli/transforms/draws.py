"""Random streams. They are built on a hash, so they are cheap to start and never change with a library."""

import math
import struct
from hashlib import blake2b
from typing import Any

from augcli.transforms.params import Choice

_COPY_BITS = 20
COPIES_PER_SOURCE = 2**_COPY_BITS
_SOURCE_BITS = 33  # With the copy, a seed fits the 53 bits that every JSON reader holds.
_UNIT = 2.0**-53
_WORDS = struct.Struct("<8Q").unpack


def source_seed(seed: int, path: str) -> int:
    """The seed of a source's first copy. Add the copy number for the others."""
    digest = blake2b(f"{seed}/{path}".encode(errors="surrogateescape"), digest_size=8).digest()
    return int.from_bytes(digest) >> (64 - _SOURCE_BITS) << _COPY_BITS


def first_copy_seed(seed: int) -> int:
    return seed >> _COPY_BITS << _COPY_BITS


class Draws:
    """One step's own stream of random values, and a record of those it drew."""

    __slots__ = ("_copy", "_key", "_turn", "_words", "record")

    def __init__(self, key: bytes, copy: int = 0) -> None:
        self._key, self._copy = key, copy
        self._turn = 0
        self._words: tuple[int, ...] = ()
        self.record: dict[str, Any] = {}

    def child(self, name: bytes) -> Draws:
        return Draws(self._key + name, self._copy)

    def seed(self) -> int:
        """64 random bits, as for a generator of bulk noise."""
        turn = self._turn
        self._turn = turn + 1
        while turn >= len(self._words):
            self._words += _WORDS(blake2b(b"%b %d" % (self._key, len(self._words))).digest())
        return self._words[turn]

    def uniform(self) -> float:
        return (self.seed() >> 11) * _UNIT

    def below(self, count: int) -> int:
        return self.seed() % count

    def chance(self, p: float) -> bool:
        if p < 1:
            return self.uniform() < p
        self._turn += 1  # A draw is skipped, so that changing `p` to 1 leaves the step's other draws alone.
        return True

    def draw(self, name: str, parameter: Any, log: bool = False) -> float:
        """A number from a parameter, recorded under its name. `log` spreads a range evenly in ratio."""
        if isinstance(parameter, tuple):
            low, high = parameter
            share = self.uniform()
            exact = low * (high / low) ** share if log else low + (high - low) * share
            value: float = round(exact * 1e6) / 1e6
        else:
            value = self._choose(parameter)
        self.record[name] = value
        return value

    def whole(self, name: str, parameter: Any) -> int:
        """A whole number from a parameter; a range includes both its ends."""
        if isinstance(parameter, tuple):
            value: int = parameter[0] + self.below(parameter[1] - parameter[0] + 1)
        else:
            value = self._choose(parameter)
        self.record[name] = value
        return value

    def pick[T](self, name: str, parameter: T | Choice[T]) -> T:
        """A word or a flag from a parameter. It is recorded only if it came from a choice."""
        if not isinstance(parameter, Choice):
            self._turn += 1
            return parameter
        value: T = self._choose(parameter)
        self.record[name] = value
        return value

    def _choose(self, parameter: Any) -> Any:
        if type(parameter) is Choice:
            number = self.seed()
            return parameter.values[(self._copy if parameter.each else number) % len(parameter.values)]
        self._turn += 1
        return parameter

    def shuffled[T](self, items: list[T]) -> list[T]:
        return sorted(items, key=lambda _: self.seed())

    def beta(self, alpha: float) -> float:
        """Symmetric Beta, by Ulrich's formula for shapes over one half and by Jöhnk's rejection below."""
        if alpha > 0.5:
            radius = math.sqrt(1 - (1 - self.uniform()) ** (2 / (2 * alpha - 1)))
            return 0.5 + radius * math.cos(math.tau * self.uniform()) / 2
        while True:
            x, y = math.pow(self.uniform(), 1 / alpha), math.pow(self.uniform(), 1 / alpha)
            if 0 < x + y <= 1:
                return x / (x + y)
