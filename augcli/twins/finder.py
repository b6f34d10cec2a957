"""Finds the twins among sources. Each is hashed and decoded once, however many ask."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256

import numpy as np

from augcli.codec import Decoded
from augcli.data import Dataset, Sample
from augcli.errors import ImageError
from augcli.execution.dispatch import Workers
from augcli.execution.executor import Lost
from augcli.pipeline.source import Sources, hash_sources, readable
from augcli.pixels import Array
from augcli.twins.cache import Answer, Cache, Look
from augcli.twins.comparing import COMPARED_SIDE, Likeness, likeness
from augcli.twins.search import candidates
from augcli.twins.sets import Sets
from augcli.twins.signatures import SIGNATURE_BYTES, THUMBNAIL_SIDE, VIEWS, as_matrix, resemblance, signature_of

UNREADABLE = Look((0, 0), bytes(SIGNATURE_BYTES))


def look_of(decoded: Decoded) -> Look:
    return Look(decoded.size, signature_of(decoded))


class TwinFinder:
    def __init__(self, dataset: Dataset, workers: Workers, earlier: Cache | None = None) -> None:
        self._sources, self._workers, self._earlier = Sources(dataset), workers, earlier or Cache()
        self._digests: dict[str, str] = {}
        self.cache = Cache()
        """Only what this run needed, so that it is what a fresh run would keep."""

    def learn(self, sample: Sample, digest: str, look: Look) -> None:
        """From a caller that had to decode the source anyway."""
        self._digests[sample.path] = digest
        self._earlier.looks.setdefault(digest, look)

    def digests(self, samples: Sequence[Sample]) -> list[str]:
        """The hash of each one's image, even if its labels are malformed; empty if it can't be read."""
        new = [_bare(sample) for sample in samples if sample.path not in self._digests]
        for sample, (digest, _) in zip(new, self._workers.results(hash_sources, self._sources, new), strict=True):
            self._digests[sample.path] = digest
        return [self._digests[sample.path] for sample in samples]

    def look(self, sample: Sample) -> Look:
        """Of a sample that `sets` has been given."""
        return self.cache.looks.get(self._digests[sample.path], UNREADABLE)

    def sets(self, samples: Sequence[Sample], least: Likeness) -> list[str]:
        """For each sample a word that only its twins share."""
        self._look_at_new(samples)
        digests = self.digests(samples)
        by_digest = dict(zip(digests, samples, strict=True))
        # One that can't be decoded is not kept, since the cause may pass.
        distinct = sorted(digest for digest in by_digest if self._earlier.looks[digest].size != UNREADABLE.size)
        question = sha256(f"{least:d} {''.join(distinct)}".encode()).hexdigest()
        self.cache.looks |= {digest: self._earlier.looks[digest] for digest in distinct}
        answer = self._earlier.answers.get(question) or self._answer(distinct, by_digest, least)
        self.cache.answers[question] = self._earlier.answers[question] = answer
        words = {digest: distinct[leader] for digest, leader in zip(distinct, answer.leaders, strict=True)}
        return [words.get(digest, digest) or "/" + sample.path for digest, sample in zip(digests, samples, strict=True)]

    def _look_at_new(self, samples: Sequence[Sample]) -> None:
        looks = self._earlier.looks
        if looks:  # With nothing to recall, one reading gives the hash and the look.
            new = [sample for sample, digest in zip(samples, self.digests(samples), strict=True) if digest not in looks]
        else:
            new = list(samples)
        for sample, found in self._workers.map(_look_at, self._sources, map(_bare, new), len(new)):
            digest, look = (self.digests([sample])[0], UNREADABLE) if isinstance(found, Lost) else found
            self.learn(sample, digest, look)

    def _answer(self, digests: list[str], samples: dict[str, Sample], least: Likeness) -> Answer:
        """In rounds, since a picture's best matches may all lie in a part of its set that is tied already."""
        known = {pair: verdict for each in self._earlier.answers.values() for pair, verdict in each.verdicts.items()}
        signatures = as_matrix(b"".join(self.cache.looks[digest].signature for digest in digests))
        sets, verdicts = Sets(len(digests)), dict[str, int]()
        active = np.flatnonzero(signatures.any(axis=1))
        while len(active):
            pairs = active[candidates(signatures[active], np.array(sets.leaders())[active])]
            named = {digests[one] + digests[other]: (one, other) for one, other in pairs.tolist()}
            new = {name: pair for name, pair in named.items() if name not in known}
            requests = [
                (_bare(samples[digests[one]]), _bare(samples[digests[other]]), signatures[[one, other]])
                for one, other in new.values()
            ]
            outcomes = self._workers.map_in_order(_compare, self._sources, requests, len(requests))
            for name, (_, verdict) in zip(new, outcomes, strict=True):
                known[name] = Likeness.NONE if isinstance(verdict, Lost) else verdict
            verdicts |= {name: known[name] for name in named}
            ties = [pair for name, pair in named.items() if known[name] >= least]
            for pair in ties:
                sets.tie(*pair)
            active = np.unique(pairs) if ties else active[:0]
        return Answer(sets.leaders(), verdicts)


def _bare(sample: Sample) -> Sample:
    return Sample(sample.path, sample.location, "", pixels=sample.pixels)


def _look_at(sources: Sources, samples: list[Sample]) -> list[tuple[str, Look]]:
    results = []
    for sample, read in zip(samples, sources.read_all(samples), strict=True):
        if isinstance(read, str):
            results.append(("", UNREADABLE))
            continue
        try:
            results.append((read.sha256, look_of(sources.glimpse(sample, read, THUMBNAIL_SIDE))))
        except Exception:  # The run names it when it fails again.
            results.append((read.sha256, UNREADABLE))
    return results


def _compare(sources: Sources, requests: list[tuple[Sample, Sample, Array]]) -> list[int]:
    samples = {sample.path: sample for request in requests for sample in request[:2]}

    @lru_cache(2)
    def decoded(path: str) -> Decoded:
        return sources.glimpse(samples[path], readable(sources.read(samples[path])), COMPARED_SIDE)

    def compare(one: Sample, other: Sample, signatures: Array) -> int:
        view = VIEWS[resemblance(signatures[:1], signatures[1:]).argmax()]
        try:
            return int(likeness(decoded(one.path), decoded(other.path), view))
        except ImageError:  # It changed since it was looked at.
            return int(Likeness.NONE)

    return [compare(*request) for request in requests]
