"""Hashing, by workers: of the files that are in OUT already, and of the sources that they came from."""

from hashlib import sha256
from itertools import islice

from msgspec import Struct

from augcli.codec import extension_of, is_image_name
from augcli.data import Sample
from augcli.pipeline.source import SourceBytes, Sources, reason_for
from augcli.plan.names import Job
from augcli.plan.outputs import Recipe
from augcli.store import Store, join

EMPTY = sha256().hexdigest()
UNREADABLE = "unreadable"


class FilesToHash(Struct):
    job: Job
    paths: list[str]
    recorded_source: str = ""
    """The hash that the manifest has for the source, and the key that it has for one of its outputs."""
    recorded_key: str = ""


class HashedFiles(Struct):
    hashes: dict[str, str] = {}
    keys: tuple[str, str] = ("", "")
    """What an original's key, and a copy's, would be now."""
    source_sha256: str = ""
    failure: str = ""


def is_void(path: str, digest: str | None) -> bool:
    """An empty image holds nothing to lose. An empty label file says that there are no objects."""
    return digest == EMPTY and (is_image_name(path) or extension_of(path) in ("npy", "npz"))


def hash_file(store: Store, path: str) -> str | None:
    """None if the file is missing."""
    try:
        data = store.read(path)
    except FileNotFoundError, NotADirectoryError:
        is_dead_link = store.protocol == "file" and store.is_file(path)
        return UNREADABLE if is_dead_link else None
    except OSError:
        if store.protocol != "file":
            raise
        return UNREADABLE
    return sha256(data).hexdigest()


def hash_files(place: tuple[Store, str], groups: list[list[str]]) -> list[dict[str, str]]:
    """For each group of paths, the hashes of those that exist."""
    store, root = place
    locations = [join(root, path) for paths in groups for path in paths]
    store.expect(locations[1:])
    hashes = iter(list(store.each(lambda location: hash_file(store, location), locations)))
    found = (zip(paths, islice(hashes, len(paths)), strict=True) for paths in groups)
    return [{path: digest for path, digest in pairs if digest} for pairs in found]


def hash_outputs(recipe: Recipe, requests: list[FilesToHash]) -> list[HashedFiles]:
    augmenter, results, failures = recipe.augmenter, [], dict[str, str]()
    hashes = hash_files((recipe.store, recipe.root), [request.paths for request in requests])
    sources = augmenter.sources.read_all([request.job.sample for request in requests])
    for request, found, read in zip(requests, hashes, sources, strict=True):
        if isinstance(read, str):
            results.append(HashedFiles(failure=read))
            continue
        keys = recipe.key(request.job, read, False), recipe.key(request.job, read, True)
        results.append(result := HashedFiles(found, keys, read.sha256))
        is_changed = read.sha256 != request.recorded_source or (read.labels_sha256 and request.recorded_key not in keys)
        if request.recorded_source and is_changed:
            # A source that has turned unreadable keeps its outputs, so that must be known before they go.
            if (path := request.job.sample.path) not in failures:
                failures[path] = _failure_of(augmenter.sources, request.job.sample, read)
            result.failure = failures[path]
    return results


def _failure_of(sources: Sources, sample: Sample, read: SourceBytes) -> str:
    try:
        sources.open(sample, read)
    except Exception as error:
        return reason_for(error)
    return ""
