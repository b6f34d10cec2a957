"""Names every output, and refuses names that clash."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

import msgspec
from msgspec import Raw, Struct

from augcli.codec import extension_of, output_format
from augcli.data import Dataset, Sample
from augcli.data.paths import fold, folder_name, folder_of, stem_of
from augcli.errors import Refusal
from augcli.layouts.base import Place, Writer
from augcli.limits import MAX_NAME_BYTES, MAX_OUTPUTS
from augcli.pipeline.augmenter import ORIGINAL
from augcli.spec import Spec
from augcli.store import join
from augcli.text import NULL, to_json


class Job(Struct):
    """Some outputs of one source."""

    sample: Sample
    copies: Sequence[int]
    format: str
    extension: str
    place: Place
    stem: str
    """The original's name."""
    copy_folder: str = ""
    copy_stem: str = ""
    entry: Raw = NULL
    """What the index files say of the source."""
    is_blend: bool = False
    """Its copies mix the classes of whole images."""
    adopted: tuple[str, ...] = ()
    """Files of its outputs that are there already, and are not augcli's."""

    def paths(self, copy: int) -> list[str]:
        """An output's image, then its label files."""
        if copy == ORIGINAL:
            folder, stem = self.place.folder, self.stem
        else:
            folder, stem = self.copy_folder, f"{self.copy_stem}_{copy}"
        paths = [f"{folder}/{stem}.{self.extension}" if folder else f"{stem}.{self.extension}"]
        if self.place.label_files:
            paths += [join(folder, stem + ending) for folder, ending in self.place.label_files]
        return paths

    def only(self, copies: Sequence[int]) -> Job:
        return self if len(copies) == len(self.copies) else msgspec.structs.replace(self, copies=copies)


def blends_classes(dataset: Dataset, spec: Spec) -> bool:
    return spec.mixes and bool(dataset.classes.items) and not dataset.has_objects and not dataset.has_masks


def name_jobs(dataset: Dataset, spec: Spec, writer: Writer, counts: list[int]) -> list[Job]:
    """A job for each sample, with all its outputs."""
    if (total := sum(counts)) > MAX_OUTPUTS:
        raise Refusal(
            f"The run would write {total:,} images, past the limit of {MAX_OUTPUTS:,}. Lower copies, or run on a part."
        )
    jobs = [_job(sample, count, spec, writer) for sample, count in zip(dataset.samples, counts, strict=True)]
    unlisted = [_job(Sample(path, "", folder_of(path)), 0, spec, writer) for path in dataset.unlisted_names]
    _tell_stems_apart(jobs + unlisted, folders_first=spec.relabels)
    is_blend = blends_classes(dataset, spec)
    for job in jobs:
        job.is_blend = is_blend
        _name_copies(job, spec.prefix, is_blend and writer.may_have_class_folders)
    _refuse_clashes(jobs, spec.prefix)
    return jobs


def _job(sample: Sample, count: int, spec: Spec, writer: Writer) -> Job:
    format, extension = output_format(sample.path, sample.format or spec.format)
    copies = [ORIGINAL] if sample.held_out else range(ORIGINAL if spec.keep_originals else 0, count)
    stem = stem_of(sample.path) + (sample.piece.suffix if sample.piece else "")
    place = writer.place(sample)
    if sample.pairs:
        place = _with_pairs(place, extension, writer.pair_files(sample))
    job = Job(sample, copies, format, extension, place, stem)
    if (entry := writer.entry(sample)) is not None:
        job.entry = Raw(to_json(entry))
    return job


def _with_pairs(place: Place, extension: str, pair_files: list[tuple[str, str]]) -> Place:
    """One that would take the name of the image or of another of its files is told apart."""
    files = list(place.label_files)
    for number, (folder, ending) in enumerate(pair_files, 1):
        taken = {(own, fold(end)) for own, end in [(place.folder, f".{extension}"), *files]}
        files.append((folder, f"_pair{number}{ending}" if (folder, fold(ending)) in taken else ending))
    return Place(place.folder, tuple(files))


def _name_copies(job: Job, prefix: str, is_lifted: bool) -> None:
    job.copy_folder, job.copy_stem = job.place.folder, f"{prefix}_{job.stem}"
    if is_lifted:  # A blend belongs to no one class, so it lies above the class folders and has its own in its name.
        split = job.sample.split
        parts = [part for part in job.place.folder.split("/") if part and part != split]
        job.copy_folder, job.copy_stem = folder_name(split), "_".join([prefix, *parts, job.stem])
    if job.copies and len(job.copy_stem) + len(job.copy_folder) > MAX_NAME_BYTES // 5:
        longest = max(len(os.fsencode(name)) for path in job.paths(job.copies[-1]) for name in path.split("/"))
        if longest > MAX_NAME_BYTES:
            problem = f"an output's name would have {longest} bytes, and {MAX_NAME_BYTES} is the most; shorten it"
            job.sample = msgspec.structs.replace(job.sample, problem=problem)


def _tell_stems_apart(jobs: list[Job], folders_first: bool) -> None:
    """Stems that would clash get their source's folder before them, or its extension after."""
    clashing = _clashes(jobs, fold)
    for group in clashing:
        extensions = {extension_of(job.sample.path) for job in group}
        if folders_first or len(extensions) < len(group):
            for job, lead in zip(group, _distinct_parts([folder_of(job.sample.path) for job in group]), strict=True):
                job.stem = "_".join([*lead, job.stem])
    for group in _clashes(jobs, str) if clashing else ():
        for job in group:
            job.stem += "_" + extension_of(job.sample.path)


def _clashes(jobs: list[Job], spelling: Callable[[str], str]) -> list[list[Job]]:
    claims: dict[Hashable, list[Job]] = defaultdict(list)
    for job in jobs:
        # Label files drop the extension, so there a shared stem clashes whatever the formats.
        claims[job.place.folder, spelling(job.stem), "" if job.place.label_files else job.extension.lower()].append(job)
    return [group for group in claims.values() if len(group) > 1]


def _distinct_parts(folders: list[str]) -> list[list[str]]:
    """Each folder's parts, without those at either end that all share."""
    parts = [[part for part in folder.split("/") if part not in ("", "..")] for folder in folders]
    for _ in range(2):
        shared = len(posixpath.commonprefix(parts))
        parts = [each[shared:][::-1] for each in parts]
    return parts


def _claims(jobs: list[Job], prefix: str) -> Iterator[tuple[str, Job]]:
    # Two sources' copies clash at every number or at none, unless an original is named like a copy.
    is_mimicked = any(ORIGINAL in job.copies[:1] and fold(job.stem).startswith(fold(prefix)) for job in jobs)
    for job in jobs:
        for copy in job.copies if is_mimicked else (copy for copy in job.copies[:2] if copy <= 0):
            yield from ((path, job) for path in job.paths(copy))


def _refuse_clashes(jobs: list[Job], prefix: str) -> None:
    taken: dict[str, Job] = {}
    folders: dict[str, str] = {}
    for path, job in _claims(jobs, prefix):
        if (other := taken.setdefault(fold(path), job)) is not job:
            raise Refusal(
                f"{other.sample.path} and {job.sample.path} would both be written as {path}, "
                "letter case aside. Rename one of them, or exclude it."
            )
        folder = folder_of(path)
        while folder and folders.get(key := fold(folder)) != folder:
            if folders.setdefault(key, folder) != folder:
                raise Refusal(
                    f"The folders {folders[key]} and {folder} would differ only in letter case. Spell them alike."
                )
            folder = folder_of(folder)
