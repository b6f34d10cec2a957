"""Finds what earlier runs left in OUT that would put one picture in two splits, or be misread."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from augcli import codec
from augcli.data.paths import folder_name, folder_of, name_of, stem_of
from augcli.data.splits import held_kind, plain_split
from augcli.errors import ImageError
from augcli.execution.dispatch import Workers
from augcli.output.manifest import Manifest, Origin
from augcli.pipeline.source import hash_sources
from augcli.plan.names import Job
from augcli.plan.outputs import Plan
from augcli.store import join


class Sides:
    """The split that the plan gives each picture, known by its path or by its bytes."""

    def __init__(self, plan: Plan, workers: Workers) -> None:
        self._plan, self._workers = plan, workers
        self._by_path = {sample.path: plain_split(sample.split) for sample in plan.dataset.samples}

    @cached_property
    def hashes(self) -> dict[str, str]:
        """Of each source's image, even if its labels are malformed."""
        samples = [
            replace(each, problem="", objects=(), layers=(), carried=None) for each in self._plan.dataset.samples
        ]
        found = self._workers.results(hash_sources, self._plan.recipe.augmenter.sources, samples)
        return {sample.path: image for sample, (image, _) in zip(samples, found, strict=True)}

    @cached_property
    def _by_hash(self) -> dict[str, set[str]]:
        sides = defaultdict(set)
        for path, digest in self.hashes.items():
            if digest:
                sides[digest].add(self._by_path[path])
        return dict(sides)

    def has(self, digest: str) -> bool:
        return digest in self._by_hash

    def leak(self, origin: Origin, hashes: dict[str, str], is_same_set: bool) -> str:
        """In words, how an earlier output shows a picture that is now in another split; empty if it does not.

        `hashes` has those of its partners. Another data set may use the same paths for other pictures.
        """
        side = plain_split(origin.split)
        shown = [(origin.source, origin.source_sha256), *((path, hashes.get(path, "")) for path in origin.partners)]
        for path, digest in shown:
            is_in_place = path in self._by_path and self.hashes[path] == digest
            if digest in self._by_hash and not is_in_place:
                sides = self._by_hash[digest]
            elif is_in_place or (is_same_set and path in self._by_path):
                sides = {self._by_path[path]}
            else:
                continue
            if side not in sides:
                return f"{path} in {side}, and this run would put it in {min(sides)}"
        return ""


def source_hashes(manifest: Manifest) -> dict[str, str]:
    return {record.source: record.source_sha256 for record in manifest.records()}


def _strays(plan: Plan, manifests: list[Manifest], accounted: set[str]) -> list[str]:
    """Images in OUT that no manifest lists."""
    store, root = plan.recipe.store, plan.recipe.root
    strays = [
        path
        for path in (store.walk(root, None).files if store.entries(root) else ())
        if (codec.is_image_name(path) or path.endswith(".npy"))
        and path not in accounted
        and not any(path in manifest for manifest in manifests)
    ]
    if not (strays := _without_masks(strays, plan)):
        return []
    recorded_masks = {path for manifest in manifests for record in manifest.records() for path in record.labels}
    return [path for path in strays if path not in recorded_masks]


def stray_copies(plan: Plan, manifests: list[Manifest], accounted: set[str]) -> list[str]:
    """Those that are named like this prefix's copies."""
    is_copy = re.compile(re.escape(plan.spec.prefix) + r"_.+_\d+").fullmatch
    return sorted(path for path in _strays(plan, manifests, accounted) if is_copy(stem_of(path)))


def leaking_strays(plan: Plan, manifests: list[Manifest], accounted: set[str]) -> list[str]:
    """Those whose names say that they are outputs of a source under another split."""
    has_sides = any(held_kind(job.sample.split) or job.sample.held_out for job in plan.jobs)
    strays = _strays(plan, manifests, accounted) if has_sides else []
    if not strays:
        return []
    homes = _homes(plan)
    unrecorded = (path for path in [*strays, *accounted] if not any(path in manifest for manifest in manifests))
    # Without any copy beside them, the strays are more likely the user's own images.
    if any(re.fullmatch(r".+_.+_\d+", stem_of(path)) for path in unrecorded):
        _add_former_homes(homes, strays, plan)
    by_prefix, leaking_prefixes, originals = defaultdict(list), set(), []
    for path in strays:
        folder, stem = folder_of(path), stem_of(path)
        if any(
            job.place.folder != folder and side != plain_split(job.sample.split)
            for job, side in homes.get((folder, stem), ())
        ):
            originals.append(path)
        for prefix, job in _copy_of(folder, stem, homes):
            by_prefix[prefix].append(path)
            # Nothing says which pictures a stray copy was mixed with, and `split` may have moved any of them.
            if job.sample.held_out or plan.spec.split:
                leaking_prefixes.add(prefix)
    # Any other copy from the same run may be a mosaic with a share of that picture.
    suspects = {*originals, *(path for prefix in leaking_prefixes for path in by_prefix[prefix])}
    return sorted(path for path in suspects if is_picture(plan, path))


def _without_masks(strays: list[str], plan: Plan) -> list[str]:
    mask_folders = {folder for job in plan.jobs for folder, _ in job.place.label_files} if strays else set()
    mask_folders -= {job.place.folder for job in plan.jobs}
    return [path for path in strays if folder_of(path) not in mask_folders]


def _homes(plan: Plan) -> dict[tuple[str, str], list[tuple[Job, str]]]:
    """For each folder and stem that a source's outputs could have under some split: the job, and that split."""
    homes = defaultdict(list)
    for job in plan.jobs:
        given = job.sample.split if job.sample.moved_from is None else job.sample.moved_from
        for split in {given, job.sample.split, "train", "val", "test"}:
            elsewhere = replace(job.sample, split=split, moved_from=None if split == given else given)
            folder = plan.recipe.writer.place(elsewhere).folder
            blended = "_".join([*(part for part in folder.split("/") if part and part != split), job.stem])
            for home in {(folder, job.stem), (folder_name(split), blended)}:
                homes[home].append((job, plain_split(split)))
    return homes


def _add_former_homes(homes: dict[tuple[str, str], list[tuple[Job, str]]], strays: list[str], plan: Plan) -> None:
    """A source that was given another class has its earlier outputs under the old one, which only its stem tells."""
    by_stem = defaultdict(list)
    for job in plan.jobs:
        if job.sample.classes and not job.place.label_files:
            by_stem[job.stem].append(job)
    for path in strays:
        folder, stem = folder_of(path), stem_of(path)
        if (folder, stem) in homes or any(_copy_of(folder, stem, homes)):
            continue
        side = plain_split(next((part for part in folder.split("/") if held_kind(part)), ""))
        words = stem.split("_")[:-1]
        for start, name in enumerate([stem, *("_".join(words[at:]) for at in range(1, len(words)))]):
            if name in by_stem:
                # A blend has its class before the stem, and must be known by the prefix alone.
                for known in {name, "_".join(words[1:])} if start else {name}:
                    homes[folder, known] = [(job, side) for job in by_stem[name]]


def _copy_of(folder: str, stem: str, homes: dict[tuple[str, str], list[tuple[Job, str]]]) -> Iterator[tuple[str, Job]]:
    """Each way to read a name as PREFIX_STEM_NUMBER."""
    if (folder, stem) not in homes and (match := re.fullmatch(r"(.+)_\d+", stem)):
        for gap in re.finditer("_", match[1]):
            prefix, source = match[1][: gap.start()], match[1][gap.end() :]
            yield from ((prefix, job) for job, _ in homes.get((folder, source), ()) if prefix)


def is_picture(plan: Plan, path: str) -> bool:
    try:
        data = plan.recipe.store.read(join(plan.recipe.root, path))
        return name_of(path).endswith(".npy") or bool(codec.decode(data))
    except (OSError, ImageError):
        return False
