"""Which other pictures a source is mixed with, and which lend it their objects."""

from bisect import bisect_right
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from threading import Lock
from typing import TYPE_CHECKING, Any

from augcli.data import Dataset, Sample
from augcli.engine.ops import Kinds

if TYPE_CHECKING:
    from augcli.engine.lifting import Loan

_TRIED = 50
_FEWEST_OWN_TILES = 4
_MOST_BYTES_ON_LOAN = 256 << 20
_lock = Lock()  # A cluster's worker may have several threads.


def _group(sample: Sample) -> tuple[Any, ...]:
    """Sources can be mixed if they are of one split and have the same kinds of label."""
    return sample.split, sample.listed_in, tuple(layer.kind for layer in sample.layers + sample.pairs)


class Partners:
    def __init__(self, dataset: Dataset) -> None:
        self.groups: dict[tuple[Any, ...], list[Sample]] = defaultdict(list)
        self._tiles: dict[str, list[Sample]] = defaultdict(list)
        for sample in dataset.samples:
            self.groups[_group(sample)] += [sample] * sample.weight
        if dataset.is_cut and (dataset.has_objects or dataset.has_masks):
            for sample in dataset.samples:
                self._tiles[sample.path] += [sample] * sample.weight
        self._lenders: dict[tuple[Any, ...], tuple[list[Sample], list[int]]] = {}
        self._loans: OrderedDict[tuple[str, Kinds], tuple[list[Loan], int]] = OrderedDict()
        self._bytes_on_loan = 0

    def candidates(self, sample: Sample, number: int) -> Iterator[Sample]:
        """Others to try in turn, and then the source itself. Tiles mix among their own, which spares decoding."""
        own = self._tiles.get(sample.path, ())
        pool = own if len(own) >= _FEWEST_OWN_TILES else self.groups[_group(sample)]
        yield from (other for other in _from(pool, number) if other.name != sample.name)
        yield sample

    def loan(
        self, sample: Sample, kinds: Kinds, number: int, lift: Callable[[Sample, Kinds], list[Loan]]
    ) -> tuple[Sample, Loan] | None:
        """One of the objects of those classes in the sample's split, each as likely as any other."""
        lenders, totals = self._lenders_of(_group(sample), kinds)
        for lender in _from(lenders, bisect_right(totals, number % totals[-1])) if lenders else ():
            if loans := self._loans_of(lender, kinds, lift):
                return lender, loans[number // totals[-1] % len(loans)]
        return None

    def _lenders_of(self, group: tuple[Any, ...], kinds: Kinds) -> tuple[list[Sample], list[int]]:
        if (group, kinds) not in self._lenders:
            sources = {sample.path: sample for sample in self.groups[group]}.values()
            lenders = [sample for sample in sources if stock_of(sample, kinds)]
            self._lenders[group, kinds] = lenders, list(accumulate(stock_of(sample, kinds) for sample in lenders))
        return self._lenders[group, kinds]

    def _loans_of(self, lender: Sample, kinds: Kinds, lift: Callable[[Sample, Kinds], list[Loan]]) -> list[Loan]:
        """They are kept, since the few sources of a rare class are asked again and again."""
        key = lender.path, kinds
        with _lock:
            if key in self._loans:
                self._loans.move_to_end(key)
                return self._loans[key][0]
        loans = lift(lender, kinds)
        size = sum(array.nbytes for each in loans for array in (each.pixels, each.stencil, *each.masks))
        with _lock:
            if self._loans.setdefault(key, (loans, size))[0] is loans:
                self._bytes_on_loan += size
            while self._bytes_on_loan > _MOST_BYTES_ON_LOAN and len(self._loans) > 1:
                self._bytes_on_loan -= self._loans.popitem(last=False)[1][1]
        return loans


def stock_of(sample: Sample, kinds: Kinds) -> int:
    return sum(count for kind, count in sample.stock if kinds.has(kind))


def _from(pool: Sequence[Sample], start: int) -> Iterator[Sample]:
    return (pool[(start + step) % len(pool)] for step in range(min(len(pool), _TRIED)))
