"""Files in OUT that no manifest lists, such as the outputs of a run whose manifest is lost."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from augcli import codec
from augcli.data.paths import folder_name, folder_of, stem_of
from augcli.data.splits import held_kind, plain_split, usual_kind
from augcli.errors import ImageError
from augcli.output.manifest import Manifest
from augcli.plan.names import Job
from augcli.plan.outputs import Plan
from augcli.store import join

_PIECE = re.compile(r"_x\d+_y\d+(_w\d+_h\d+)?(?=(_\d+)?$)")


class Strays:
    """OUT is walked once, when first asked."""

    def __init__(self, plan: Plan, manifests: list[Manifest], accounted: set[str]) -> None:
        self._plan, self._manifests, self._accounted = plan, manifests, accounted
        self._store, self._root = plan.recipe.store, plan.recipe.root

    def _is_recorded(self, path: str) -> bool:
        return any(path in manifest for manifest in self._manifests)

    @cached_property
    def _files(self) -> list[str]:
        files = self._store.walk(self._root, None).files if self._store.entries(self._root) else []
        return [path for path in files if path not in self._accounted and not self._is_recorded(path)]

    @cached_property
    def _images(self) -> list[str]:
        images = [path for path in self._files if codec.is_image_name(path) or path.endswith(".npy")]
        if not (images := _without_masks(images, self._plan)):
            return []
        masks = {path for manifest in self._manifests for record in manifest.records() for path in record.labels}
        return [path for path in images if path not in masks]

    def copies(self) -> list[str]:
        """The images that are named like this prefix's copies."""
        return _named_as_copies(self._images, self._plan.spec.prefix)

    def indexes(self, planned: list[str]) -> list[str]:
        """The files that stand beside these index files, are of their kind, and list this prefix's outputs."""
        kinds = {(folder_of(path), codec.extension_of(path)) for path in planned}
        known = {*planned, *(path for manifest in self._manifests for path in manifest.index_files)}
        alike = [path for path in self._files if (folder_of(path), codec.extension_of(path)) in kinds]
        label_folders = {folder for job in self._plan.jobs for folder, _ in job.place.label_files}
        others = [path for path in alike if path not in known and folder_of(path) not in label_folders]
        return list(filter(self._lists_outputs, others))

    def _lists_outputs(self, path: str) -> bool:
        text = self._store.read(join(self._root, path)).decode(errors="replace")
        words = re.split(r'[\s,"]+', text)
        return bool(_named_as_copies(words, self._plan.spec.prefix) or self._stems & set(map(stem_of, words)))

    @cached_property
    def _stems(self) -> set[str]:
        """Of the sources, and of what is left of those that are gone."""
        return {job.stem for job in self._plan.jobs} | set(map(stem_of, self._images))

    def leaking(self) -> list[str]:
        """The images whose names say that they are outputs of a source under another split."""
        has_sides = any(held_kind(job.sample.split) or job.sample.held_out for job in self._plan.jobs)
        folders = [*self._store.entries(self._root), *self._store.entries(join(self._root, "images"))]
        if not (has_sides or any(map(held_kind, folders))) or not self._images:
            return []
        unrecorded = [*self._images, *(path for path in self._accounted if not self._is_recorded(path))]
        return _leaking(self._plan, self._images, unrecorded)


def _named_as_copies(paths: list[str], prefix: str) -> list[str]:
    is_copy = re.compile(re.escape(prefix) + r"_.+_\d+").fullmatch
    return [path for path in paths if is_copy(stem_of(path))]


def _leaking(plan: Plan, strays: list[str], unrecorded: list[str]) -> list[str]:
    homes = _homes(plan)
    # Without any copy beside them, strays in training are more likely the user's own images.
    has_copies = any(re.fullmatch(r".+_.+_\d+", stem_of(path)) for path in unrecorded)
    _add_former_homes(homes, strays if has_copies else list(filter(_is_held_out, strays)), plan)
    # Nothing says which pictures a stray copy was mixed with, and `split` may have moved any of them.
    leaking_prefixes, originals = {plan.spec.prefix} if plan.spec.split else set(), []
    for path in strays:
        folder, stem = folder_of(path), stem_of(path)
        if (folder, stem) not in homes and not any(_copy_of(folder, stem, homes)):
            stem = _PIECE.sub("", stem)  # The spec may have cut its source otherwise.
        if any(
            job.place.folder != folder and side != plain_split(job.sample.split)
            for job, side in homes.get((folder, stem), ())
        ):
            originals.append(path)
        for prefix, job in _copy_of(folder, stem, homes):
            if job.sample.held_out or plan.spec.split:
                leaking_prefixes.add(prefix)
    # Any other copy from the same run may be a mosaic with a share of that picture.
    suspects = {*originals, *(path for prefix in leaking_prefixes for path in _named_as_copies(strays, prefix))}
    return sorted(path for path in suspects if is_picture(plan, path))


def _is_held_out(path: str) -> bool:
    return any(usual_kind(part) in ("val", "test") for part in folder_of(path).split("/"))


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
            for home in {(folder, job.stem), (folder, _whole(job.stem, job)), (folder_name(split), blended)}:
                homes[home].append((job, plain_split(split)))
    return homes


def _whole(stem: str, job: Job) -> str:
    return stem.replace(job.sample.piece.suffix, "") if job.sample.piece else stem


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
        side = plain_split(next((part for part in folder.split("/") if usual_kind(part)), ""))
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
        return path.endswith(".npy") or bool(codec.decode(plan.recipe.store.read(join(plan.recipe.root, path))))
    except OSError, ImageError:
        return False
