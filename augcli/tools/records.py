"""Reads an OUT's manifests: to verify its files, or to explain one."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from augcli.data.paths import folder_of
from augcli.errors import DataError
from augcli.execution.dispatch import Workers
from augcli.output.hashing import hash_file, hash_files, is_void
from augcli.output.manifest import Manifest, prefixes_in
from augcli.plan.ancestry import MANIFEST_SUFFIX
from augcli.runner import Failure
from augcli.store import Store, join, locate


@dataclass
class Verification:
    files: int
    problems: list[Failure]


def _manifests(store: Store, root: str) -> list[Manifest]:
    return [Manifest(store, root, prefix).load() for prefix in prefixes_in(store.entries(root))]


def _problem_of(manifest: Manifest) -> str:
    if manifest.journals():
        return "its run has not finished; the same command resumes it"
    if manifest.header is None:
        return "it is empty; the same command takes over the outputs that are right, and writes it again"
    if manifest.header.outputs not in (None, len(manifest)):
        return f"it lists {len(manifest):,} of its {manifest.header.outputs:,} outputs; the same command completes it"
    return ""


def verify_out(out: str, worker_count: int | None) -> Verification:
    store, root = locate(out)
    if not (manifests := _manifests(store, root)):
        raise DataError(f"{store.show(root)} holds no augcli manifest. Give the folder that a run wrote to.")
    problems: dict[str, str] = {}
    expected: dict[str, tuple[str, ...]] = {}
    for manifest in manifests:
        if problem := _problem_of(manifest):
            problems[manifest.prefix + MANIFEST_SUFFIX] = problem
        for record in manifest.records():
            expected |= {path: (digest,) for path, digest in record.files().items()}
        for path, digests in manifest.index_files.items():  # Prefixes share these, and the last to run is right.
            expected[path] = (*expected.get(path, ()), *digests)
    workers = Workers(worker_count, batch_seconds=store.batch_seconds)
    for (path,), found in workers.map(hash_files, (store, root), ([path] for path in expected), len(expected)):
        digest = found.get(path) if isinstance(found, dict) else found.reason
        if digest not in expected[path]:
            is_missing = digest is None or is_void(path, digest)
            problems[path] = "missing; run the command again" if is_missing else "changed since augcli wrote it"
    return Verification(len(expected), [Failure(*each) for each in sorted(problems.items())])


def explain_file(file: str) -> dict[str, Any]:
    """The record of an image, or of the image that a label file belongs to."""
    store, location = locate(file)
    root = location
    while root := folder_of(root):
        path = location[len(root) + 1 :]
        try:
            manifests = _manifests(store, root)
        except PermissionError:
            continue
        for manifest in manifests:
            if record := manifest.get(path) or next((r for r in manifest.records() if path in r.labels), None):
                facts = {
                    name: getattr(record, name) for name in ("path", "source", "copy", "seed", "size", "source_sha256")
                }
                intact = hash_file(store, join(root, path)) == record.files()[path]
                if record.window:
                    facts["window"] = record.window
                return facts | {"intact": intact, "draws": msgspec.json.decode(record.draws)}
    raise DataError(f"No manifest above {file} lists it. Give an image or a label file that augcli wrote, in its OUT.")


def describe_draws(draws: list[dict[str, Any]], indent: str) -> Iterator[str]:
    for step in draws:
        for name, values in step.items():
            shown = ", ".join(f"{key} {_shown(value)}" for key, value in values.items() if key != "steps")
            yield f"{indent}{name}: {shown}" if shown else f"{indent}{name}"
            yield from describe_draws(values.get("steps", []), indent + "  ")


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
