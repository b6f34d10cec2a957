"""A job is some outputs of one source. These are the functions that workers run on batches of them."""

from collections.abc import Callable, Iterator, Sequence
from hashlib import blake2b, sha256

import msgspec
from msgspec import Struct

from augcli import codec
from augcli.datasets.model import Output, Sample
from augcli.pixels import channels_of, size_of
from augcli.store import Store, join
from augcli.store.manifest import Record, encode_record, journal_stem
from augcli.workers.augmenter import ORIGINAL, Augmenter, Variant
from augcli.workers.normalizer import Normalizer
from augcli.workers.source import Raw, read_sources, reason_for

Files = list[tuple[str, bytes]]


class Job(Struct):
    sample: Sample
    copies: Sequence[int]
    format: str
    extension: str
    stem: str
    """The original's name."""
    copy_folder: str
    copy_stem: str

    def paths(self, copy: int) -> list[str]:
        """An output's image, then its label files."""
        is_copy = copy != ORIGINAL
        stem = f"{self.copy_stem}_{copy}" if is_copy else self.stem
        paths = [join(self.copy_folder if is_copy else self.sample.folder, f"{stem}.{self.extension}")]
        if labels := self.sample.annotation:
            paths += [join(folder, stem + ending) for folder, ending in labels.files]
        return paths

    def only(self, copies: Sequence[int]) -> "Job":
        return msgspec.structs.replace(self, copies=copies)


class Outcome(Struct):
    lines: list[tuple[str, bytes]] = []
    """The path and the manifest line of each output that was made."""
    size: int = 0
    failure: str = ""


class Recipe(Struct):
    """All that the jobs of one run share."""

    augmenter: Augmenter
    normalizer: Normalizer
    store: Store
    root: str
    keys: dict[tuple[bool, str], str]
    """For copies and for originals of each split, a hash of what in the spec they depend on."""

    def key(self, job: Job, raw: Raw, is_copy: bool) -> str:
        quality = self.augmenter.spec.quality if job.format in ("jpg", "webp") else 0
        text = f"{self.keys[is_copy, job.sample.split]} {quality} {raw.sha256} {raw.labels_sha256} {job.sample.path}"
        return blake2b(text.encode(errors="surrogateescape"), digest_size=16).hexdigest()

    def outputs(self, job: Job, raw: Raw | str, outcome: Outcome) -> Iterator[tuple[bytes, Files]]:
        """Each output's manifest line and files. A failure is data: it ends this job alone."""
        if isinstance(raw, str):
            outcome.failure = raw
            return
        keys = self.key(job, raw, False), self.key(job, raw, True)
        try:
            for variant in self.augmenter.variants(job.sample, raw, job.copies):
                record, files = self._encode(job, raw, variant, keys[variant.copy != ORIGINAL])
                line = encode_record(record)
                outcome.lines.append((record.path, line))
                yield line, files
        except Exception as error:
            outcome.failure = reason_for(error)

    def _encode(self, job: Job, raw: Raw, variant: Variant, key: str) -> tuple[Record, Files]:
        paths, size = job.paths(variant.copy), size_of(variant.pixels)
        image = self._image(job, raw, variant)
        copy = None if variant.copy == ORIGINAL else variant.copy
        draws = msgspec.Raw(_encode_draws(variant.draws))
        record = Record(
            paths[0], job.sample.path, copy, variant.seed, sha256(image).hexdigest(), raw.sha256, key, size, draws
        )
        record.split = job.sample.split
        files = [(paths[0], image)]
        if annotation := job.sample.annotation:
            output = Output(paths[0], size, channels_of(variant.pixels), variant.objects, variant.masks)
            texts, data = self.augmenter.format.pack(annotation, output)
            masks = map(codec.encode_mask, output.masks, variant.source.masks)
            files += zip(paths[1:], [*masks, *texts], strict=True)
            record.labels = {path: sha256(content).hexdigest() for path, content in files[1:]}
            record.dropped, record.clipped = variant.dropped, variant.source.clipped
        else:
            is_blend = variant.weights and copy is not None
            data = {name: round(weight, 6) for name, weight in sorted(variant.weights.items())} if is_blend else None
        if data is not None:
            record.data = msgspec.Raw(msgspec.json.encode(data))
        return record, files

    def _image(self, job: Job, raw: Raw, variant: Variant) -> bytes:
        spec, decoded = self.augmenter.spec, variant.source.decoded
        if job.format == "npy":
            return codec.encode(self.normalizer(variant.pixels), "npy", spec.quality)
        if variant.copy != ORIGINAL or variant.pixels is not decoded.pixels or decoded.reduction > 1:
            return codec.encode(variant.pixels, job.format, spec.quality)
        # A PNG that was named .jpg stays a PNG, since a JPEG would not keep its pixels.
        is_misnamed = not spec.format and job.format in ("jpg", "webp") and decoded.format != job.format
        format = (decoded.format if decoded.format in ("jpg", "webp") else "png") if is_misnamed else job.format
        return codec.encode_unchanged(decoded, raw.data, format, spec.quality)


# A plugin may record a NumPy value, or anything else.
_encode_draws = msgspec.json.Encoder(
    enc_hook=lambda value: value.tolist() if hasattr(value, "tolist") else repr(value)
).encode


class _Outbox:
    """Writes in the safe order: the journal's claim, then labels, then images."""

    def __init__(self, recipe: Recipe) -> None:
        self.store, self.root = recipe.store, recipe.root
        self.journal = journal_stem(recipe.root, recipe.augmenter.spec.prefix)
        self.pending: list[tuple[bytes, Files]] = []
        self.size = 0
        self.wait: Callable[[], None] = lambda: None

    def add(self, line: bytes, files: Files) -> None:
        self.pending.append((line, files))
        self.size += len(files[0][1])
        if self.size > self.store.batch_bytes:
            self.send()

    def send(self) -> None:
        outputs, self.pending, self.size = self.pending, [], 0
        self.wait()
        if outputs:
            self.wait = self.store.in_background(lambda: self._write(outputs))

    def _write(self, outputs: list[tuple[bytes, Files]]) -> None:
        self.store.log(self.journal, b"".join(line for line, _ in outputs))
        for stage in ([file for _, files in outputs for file in files[1:]], [files[0] for _, files in outputs]):
            list(self.store.each(lambda file: self.store.create(f"{self.root}/{file[0]}", file[1]), stage))


def _with_sources(store: Store, jobs: list[Job]) -> Iterator[tuple[Job, Raw | str]]:
    return zip(jobs, read_sources(store, [job.sample for job in jobs]), strict=True)


def write_outputs(recipe: Recipe, jobs: list[Job]) -> list[Outcome]:
    outbox, outcomes = _Outbox(recipe), []
    for job, raw in _with_sources(recipe.augmenter.store, jobs):
        outcomes.append(outcome := Outcome())
        for line, files in recipe.outputs(job, raw, outcome):
            outbox.add(line, files)
    outbox.send()
    outbox.wait()
    return outcomes


def rehearse_outputs(recipe: Recipe, jobs: list[Job]) -> list[Outcome]:
    """Make outputs without writing them, to learn their hashes and sizes."""
    outcomes = []
    for job, raw in _with_sources(recipe.augmenter.store, jobs):
        outcomes.append(outcome := Outcome())
        outcome.size = sum(len(content) for _, files in recipe.outputs(job, raw, outcome) for _, content in files)
    return outcomes
