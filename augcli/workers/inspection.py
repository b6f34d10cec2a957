"""Hashing, by workers: of sources, and of the files that are in OUT already."""

from hashlib import sha256
from itertools import islice

from msgspec import Struct

from augcli.datasets import Sample
from augcli.store import Store, join
from augcli.workers.jobs import Job, Recipe
from augcli.workers.source import read_sources, reason_for

EMPTY = sha256().hexdigest()
UNREADABLE = "unreadable"


class Inquiry(Struct):
    job: Job
    paths: list[str]
    known_source: str
    known_key: str


class Finding(Struct):
    hashes: dict[str, str] = {}
    keys: tuple[str, str] = ("", "")
    """What an original's key, and a copy's, would be now."""
    source_sha256: str = ""
    failure: str = ""


def hash_file(store: Store, path: str) -> str | None:
    """None if the file is missing."""
    try:
        data = store.read(path)
    except (FileNotFoundError, NotADirectoryError):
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


def hash_sources(store: Store, samples: list[Sample]) -> list[tuple[str, str]]:
    """The hashes of each source's image and labels; empty where it can't be read."""
    sources = read_sources(store, samples)
    return [("", "") if isinstance(raw, str) else (raw.sha256, raw.labels_sha256) for raw in sources]


def inspect(recipe: Recipe, inquiries: list[Inquiry]) -> list[Finding]:
    augmenter, findings = recipe.augmenter, []
    hashes = hash_files((recipe.store, recipe.root), [inquiry.paths for inquiry in inquiries])
    sources = read_sources(augmenter.store, [inquiry.job.sample for inquiry in inquiries])
    for inquiry, found, raw in zip(inquiries, hashes, sources, strict=True):
        if isinstance(raw, str):
            findings.append(Finding(failure=raw))
            continue
        finding = Finding(found, (recipe.key(inquiry.job, raw, False), recipe.key(inquiry.job, raw, True)), raw.sha256)
        is_changed = raw.sha256 != inquiry.known_source or (raw.labels_sha256 and inquiry.known_key not in finding.keys)
        if inquiry.known_source and is_changed:
            # A source that has turned unreadable keeps its outputs, so that must be known before they go.
            try:
                augmenter.open(inquiry.job.sample, raw)
            except Exception as error:
                finding.failure = reason_for(error)
        findings.append(finding)
    return findings
