"""Finds the pairs of signatures that are worth a closer look, in time that grows with their number and no faster.

Random hyperplanes give each signature a hash. Sorted by it, alike ones come to lie together, so each is compared only
within its block. Several rounds with other hyperplanes catch the pairs that one round parts.
"""

import numpy as np

from augcli.pixels import Array
from augcli.twins.signatures import FREQUENCIES, resemblance, transposed, unit_rows

LEAST_RESEMBLANCE = 0.85

_BLOCK = 256
_ROUNDS = 16
_HASH_BITS = 32
_MATCHES = 2  # For each picture. More would only decode the many that look alike.
_CHUNK = 1 << 14
_ROWS, _COLUMNS = np.indices((FREQUENCIES, FREQUENCIES)).reshape(2, -1)


def candidates(signatures: Array, sets: Array) -> Array:
    """Each picture with its best matches outside its own set, as rows of two indexes, the lower first."""
    if len(signatures) < 2:
        return np.empty((0, 2), np.int64)
    features = np.concatenate([_in_any_view(chunk) for chunk in _chunks(signatures)])
    centre = features.mean(axis=0)
    found = []
    for number in range(_ROUNDS if len(features) > _BLOCK else 1):
        order = np.argsort(_hashes(features, centre, number), kind="stable")
        blocks = np.array_split(order, -(-len(order) // _BLOCK))
        found += [_nearest_in(block, features, sets) for block in blocks]
    pairs = _distinct(np.concatenate(found), len(features))
    scores = np.concatenate([resemblance(*signatures[chunk.T]).max(axis=1) for chunk in _chunks(pairs)])
    best = _best_of_each(pairs[scores > LEAST_RESEMBLANCE], scores[scores > LEAST_RESEMBLANCE])
    return _distinct(np.sort(best, axis=1), len(features))


def _chunks(rows: Array) -> list[Array]:
    return np.array_split(rows, len(rows) // _CHUNK + 1)


def _in_any_view(signatures: Array) -> Array:
    """What all eight views of a signature share. Two of these correlate at least as well as any two views do."""
    sizes = np.abs(unit_rows(signatures))
    return np.where(_ROWS < _COLUMNS, np.maximum(sizes, transposed(sizes)), np.minimum(sizes, transposed(sizes)))


def _hashes(features: Array, centre: Array, seed: int) -> Array:
    planes = np.random.RandomState(seed).standard_normal((len(centre), _HASH_BITS)).astype(np.float32)
    return np.packbits(features @ planes > centre @ planes, axis=1).view(">u4").ravel()


def _nearest_in(block: Array, features: Array, sets: Array) -> Array:
    rows, own = features[block], sets[block]
    scores = rows @ rows.T
    scores[own[:, None] == own] = 0
    places, found = np.arange(len(block)), []
    for _ in range(_MATCHES):
        nearest = scores.argmax(axis=1)
        found.append(np.column_stack([block, block[nearest]])[scores[places, nearest] > LEAST_RESEMBLANCE])
        scores[places, nearest] = 0
    return np.concatenate(found)


def _distinct(pairs: Array, count: int) -> Array:
    return np.column_stack(np.divmod(np.unique(pairs[:, 0] * count + pairs[:, 1]), count))


def _best_of_each(pairs: Array, scores: Array) -> Array:
    ranked = pairs[np.lexsort((-scores, pairs[:, 0]))]
    ranks = np.arange(len(ranked)) - np.searchsorted(ranked[:, 0], ranked[:, 0])
    best: Array = ranked[ranks < _MATCHES]
    return best
