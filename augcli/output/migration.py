"""Brings the records of a manifest of version 1 up to date, in memory.

They lack what the index files say of each source. And where there are labels, their keys can't be compared with
today's, so those outputs are made again in memory: one that comes out with the same bytes is current.
"""

from contextlib import suppress
from hashlib import sha256

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from augcli.codec import decode_mask, encode_mask, output_format
from augcli.errors import ImageError
from augcli.execution.dispatch import Workers
from augcli.execution.executor import Lost
from augcli.output.hashing import FilesToHash, hash_outputs
from augcli.output.making import rehearse_outputs
from augcli.output.manifest import Manifest, Record, decode_record, encode_record
from augcli.pipeline.augmenter import ORIGINAL
from augcli.plan.names import Job
from augcli.plan.outputs import Plan
from augcli.spec.canonical import as_data
from augcli.store import join
from augcli.text import NULL, to_json
from augcli.transforms.function import Function


def add_entries(manifest: Manifest, plan: Plan) -> None:
    """For records whose source is in this data set. The others can't be listed, and weren't."""
    if not manifest.inherits:
        return
    jobs = {job.sample.path: job for job in plan.jobs}
    by_place = {(job.sample.path, job.place.folder): job for job in plan.jobs}
    is_same_layout = manifest.index_files.keys() & set(plan.recipe.writer.index_paths(plan.entries()))
    for record in list(manifest.records()):
        job = by_place.get((record.source, record.path.rpartition("/")[0])) or jobs.get(record.source)
        if not (job and record.inherited and record.entry == NULL and record.classes is None):
            continue
        data = msgspec.json.decode(record.data)
        if isinstance(data, dict) or job.is_blend:
            record.classes = job.sample.classes
        if is_same_layout and not isinstance(data, dict):
            record.entry = job.entry
            record.data = NULL if data is None else Raw(to_json(plan.recipe.writer.upgraded(data)))
        manifest.add(record.path, encode_record(record))


def renew(manifest: Manifest, plan: Plan, workers: Workers) -> None:
    """Give today's key to each inherited record whose files today's code would write too."""
    if not manifest.inherits or not _has_same_steps(manifest, plan):
        return
    jobs = [
        job.only(copies) for job in plan.jobs if (copies := [c for c in job.copies if _inherited(manifest, job, c)])
    ]
    unsure = []
    for request, found in workers.map(hash_outputs, plan.recipe, (FilesToHash(job, []) for job in jobs), len(jobs)):
        if not isinstance(found, Lost) and not found.failure:
            unsure += _without_current(manifest, request.job, found.keys, found.source_sha256)
    for _, outcome in workers.map(rehearse_outputs, plan.recipe, unsure, len(unsure)):
        for path, line in () if isinstance(outcome, Lost) else outcome.lines:
            earlier = manifest.get(path)
            assert earlier
            now = decode_record(line)
            is_same = _has_same_content(earlier, now, plan)
            manifest.add(
                path, encode_record(replace(now, labels=earlier.labels) if is_same else replace(earlier, key=""))
            )


def _has_same_content(earlier: Record, now: Record, plan: Plan) -> bool:
    if earlier.sha256 != now.sha256 or list(earlier.labels) != list(now.labels):
        return False
    return all(
        digest == earlier.labels[path] or digest == _hash_anew(path, plan) for path, digest in now.labels.items()
    )


def _hash_anew(path: str, plan: Plan) -> str | None:
    """Of a mask in OUT once it is encoded again, since each version of Pillow compresses in its own way."""
    with suppress(OSError, ImageError):
        mask = decode_mask(plan.recipe.store.read(join(plan.recipe.root, path)))
        return sha256(encode_mask(mask.pixels, mask)).hexdigest()
    return None


def _has_same_steps(manifest: Manifest, plan: Plan) -> bool:
    """Under other steps all would differ, which is not worth the time to find out."""
    earlier = manifest.header.spec if manifest.header else {}
    # Version 1 hashed a function in another way.
    has_functions = any(isinstance(step, Function) for step in plan.spec.all_steps)
    keys = ["seed"] if has_functions else ["seed", "preprocess", "transforms"]
    now = {key: _without_nulls(as_data(getattr(plan.spec, key))) for key in keys}
    return not plan.spec.relabels and all(_without_nulls(earlier.get(key, now[key])) == now[key] for key in now)


def _without_nulls(value: object) -> object:
    """A parameter that was added since is null unless it is set."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _inherited(manifest: Manifest, job: Job, copy: int) -> Record | None:
    record = manifest.get(job.paths(copy)[0])
    return record if record and record.inherited and record.source == job.sample.path else None


def _without_current(manifest: Manifest, job: Job, keys: tuple[str, str], source_sha256: str) -> list[Job]:
    """The job with only those outputs that must be made again to know."""
    # Version 1 misread some TIFFs and wrote some without their alpha declared, under the keys that they have today.
    is_tiff = "tiff" in (job.format, output_format(job.sample.path, None)[0])
    unsure = []
    for copy in job.copies:
        record = _inherited(manifest, job, copy)
        assert record
        if record.key == keys[copy != ORIGINAL] and not is_tiff:
            manifest.add(record.path, encode_record(replace(record, inherited=False)))
        elif record.source_sha256 == source_sha256 and record.split == job.sample.split:
            unsure.append(copy)
    return [job.only(unsure)] if unsure else []
