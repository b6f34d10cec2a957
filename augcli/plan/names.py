"""Names every output, and refuses names that clash."""

import os
from collections import Counter
from collections.abc import Iterator

from augcli.codec import extension_of, output_format
from augcli.datasets import Dataset, Sample
from augcli.datasets.paths import fold, folder_name, folder_of, stem_of
from augcli.errors import Refusal
from augcli.limits import MAX_NAME_BYTES, MAX_OUTPUTS
from augcli.plan.selection import copy_counts
from augcli.spec import Spec
from augcli.workers.augmenter import ORIGINAL
from augcli.workers.jobs import Job


def blends_classes(dataset: Dataset, spec: Spec) -> bool:
    return spec.mixes and bool(dataset.class_names) and not any(sample.annotation for sample in dataset.samples)


def name_jobs(dataset: Dataset, spec: Spec) -> list[Job]:
    """A job for each sample, with all its outputs."""
    counts = copy_counts(dataset, spec)
    if (total := sum(counts)) > MAX_OUTPUTS:
        raise Refusal(
            f"The run would write {total:,} images, past the limit of {MAX_OUTPUTS:,}. Lower copies, or run on a part."
        )
    blends = blends_classes(dataset, spec)
    jobs = [_job(sample, count, spec, blends) for sample, count in zip(dataset.samples, counts, strict=True)]
    unlisted = (_job(Sample(path, "", folder_of(path)), 0, spec, False) for path in dataset.unlisted_names)
    claims = Counter(map(_stem_claim, [*jobs, *unlisted]))
    for job in jobs if len(claims) < len(jobs) + len(dataset.unlisted_names) else ():
        if claims[_stem_claim(job)] > 1:
            suffix = "_" + extension_of(job.sample.path)
            job.stem, job.copy_stem = job.stem + suffix, job.copy_stem + suffix
    for job in jobs:
        if job.copies and len(job.copy_stem) + len(job.copy_folder) > MAX_NAME_BYTES // 5:
            longest = max(len(os.fsencode(name)) for path in job.paths(job.copies[-1]) for name in path.split("/"))
            if longest > MAX_NAME_BYTES:
                job.sample.problem = (
                    f"an output's name would have {longest} bytes, and {MAX_NAME_BYTES} is the most; shorten it"
                )
    _refuse_clashes(jobs, spec.prefix)
    return [job for job in jobs if job.copies]


def _job(sample: Sample, count: int, spec: Spec, blends: bool) -> Job:
    format, extension = output_format(sample.path, spec.format)
    stem = stem_of(sample.path)
    copies = [ORIGINAL] if sample.held_out else range(ORIGINAL if spec.keep_originals else 0, count)
    if not blends:
        return Job(sample, copies, format, extension, stem, sample.folder, f"{spec.prefix}_{stem}")
    # A blend belongs to no one class, so it lies above the class folders and carries its own in its name.
    parts = [part for part in sample.folder.split("/") if part and part != sample.split]
    return Job(
        sample, copies, format, extension, stem, folder_name(sample.split), "_".join([spec.prefix, *parts, stem])
    )


def _stem_claim(job: Job) -> tuple[str, str, str]:
    # Label files drop the extension, so there a shared stem clashes whatever the formats.
    has_label_files = job.sample.annotation and job.sample.annotation.files
    return job.sample.folder, job.stem, "" if has_label_files else job.extension.lower()


def _refuse_clashes(jobs: list[Job], prefix: str) -> None:
    def claims() -> Iterator[tuple[str, Job]]:
        # Two sources' copies clash at every number or at none, unless an original is named like a copy.
        is_mimicked = any(
            job.copies[0] == ORIGINAL and fold(job.stem).startswith(fold(prefix)) for job in jobs if job.copies
        )
        for job in jobs:
            for copy in job.copies if is_mimicked else (copy for copy in job.copies[:2] if copy <= 0):
                yield from ((path, job) for path in job.paths(copy))

    taken: dict[str, Job] = {}
    folders: dict[str, str] = {}
    for path, job in claims():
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
