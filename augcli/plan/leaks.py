"""Keeps runs that share an OUT from training on one another's held-out images."""

from augcli.datasets import Dataset
from augcli.datasets.splits import held_kind
from augcli.errors import Refusal
from augcli.store.manifest import Manifest
from augcli.workers.dispatch import Workers
from augcli.workers.inspection import hash_sources


def refuse_other_splits(dataset: Dataset, others: list[Manifest], workers: Workers) -> None:
    samples = {sample.path: sample for sample in dataset.samples} if others else {}
    for other in others:
        disputed = {
            record.source: record
            for record in other.records()
            if record.source in samples and held_kind(record.split) != held_kind(samples[record.source].split)
        }
        # Another data set may use the same names for other pictures.
        hashes = workers.results(hash_sources, dataset.store, [samples[path] for path in disputed])
        for (path, record), (digest, _) in zip(disputed.items(), hashes, strict=True):
            if digest == record.source_sha256:
                raise Refusal(
                    f"The prefix '{other.prefix}' has {path} in {record.split or 'the training data'}, and this run "
                    f"would put it in {samples[path].split or 'the training data'}, which leaks it. "
                    "Use the same seed and split as that run, or choose another OUT."
                )
