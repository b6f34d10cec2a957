"""What a worker does with a batch of jobs: make each output's files and record, and write them."""

from collections.abc import Callable, Iterator
from hashlib import sha256

import msgspec
from msgspec import Struct

from augcli import codec
from augcli.codec.turns import is_upright_jpeg
from augcli.layouts.base import Finished
from augcli.output.manifest import Record, encode_record, journal_stem
from augcli.pipeline.augmenter import ORIGINAL, Variant
from augcli.pipeline.source import SourceBytes, reason_for
from augcli.pixels import channels_of
from augcli.plan.names import Job
from augcli.plan.outputs import Recipe
from augcli.rasters import as_picture
from augcli.spec import Spec
from augcli.text import NULL, to_json

Files = list[tuple[str, bytes]]


class Outcome(Struct):
    lines: list[tuple[str, bytes]] = []
    """The path and the manifest line of each output that was made."""
    size: int = 0
    failure: str = ""


def described(record: Record, job: Job) -> None:
    """Give a record what the index files say of its source. A blend has no one source's label."""
    is_listed = job.entry != NULL and not (job.is_blend and record.copy is not None)
    record.entry = job.entry if is_listed else NULL  # Only that very object is left out of a line.
    record.classes = job.sample.classes if job.is_blend else None
    record.made_from = job.sample.made_from


def _outputs(recipe: Recipe, job: Job, read: SourceBytes | str, outcome: Outcome) -> Iterator[tuple[bytes, Files]]:
    """Each output's manifest line and files. A failure is data: it ends this job alone."""
    if isinstance(read, str):
        outcome.failure = read
        return
    keys = recipe.key(job, read, False), recipe.key(job, read, True)
    try:
        keeps_bytes = job.copies[-1] == ORIGINAL and _keeps_bytes(recipe, job, read)
        for variant in recipe.augmenter.variants(job.sample, read, job.copies, glance=keeps_bytes):
            image = _image(recipe, job, read, variant, keeps_bytes)
            record, files = _record(recipe, job, read, variant, image, keys[variant.copy != ORIGINAL])
            line = encode_record(record)
            outcome.lines.append((record.path, line))
            yield line, files
    except Exception as error:
        outcome.failure = reason_for(error)


def _keeps_bytes(recipe: Recipe, job: Job, read: SourceBytes) -> bool:
    spec = recipe.augmenter.spec
    is_changed = spec.preprocess or spec.eval_transforms or job.sample.piece or job.sample.pairs
    return job.format == "jpg" and not is_changed and is_upright_jpeg(read.data)


def _image(recipe: Recipe, job: Job, read: SourceBytes, variant: Variant, keeps_bytes: bool) -> bytes:
    spec, decoded, pixels, raster = recipe.augmenter.spec, variant.source.decoded, variant.pixels, variant.raster
    if spec.format == "npy" and (spec.normalize or not raster):
        return codec.encode(recipe.normalizer(pixels, raster), "npy", spec.quality)
    if (raster or spec.levels) and job.format not in ("tiff", "npy"):
        pixels, raster = as_picture(pixels, raster, spec.levels, 16 if job.format == "png" else 8), None
    is_untouched = variant.copy == ORIGINAL and pixels is decoded.pixels and decoded.reduction == 1
    if not (is_untouched or keeps_bytes):
        return codec.encode(pixels, job.format, spec.quality, raster)
    return _unchanged(decoded, read.data, job.format, spec, is_wanted=bool(spec.format))


def _unchanged(decoded: codec.Decoded, data: bytes, format: str, spec: Spec, is_wanted: bool = False) -> bytes:
    if not is_wanted and format in ("jpg", "webp"):
        # A PNG that was named .jpg stays a PNG, since a JPEG would not keep its pixels.
        format = decoded.format if decoded.format in ("jpg", "webp") else "png"
    return codec.encode_unchanged(decoded, data, format, spec.quality)


def _pairs(spec: Spec, job: Job, read: SourceBytes, variant: Variant) -> Iterator[bytes]:
    """Each in its own format."""
    for layer, data, decoded, pair in zip(
        job.sample.pairs, read.pairs, variant.source.pairs, variant.pairs, strict=True
    ):
        format = codec.output_format(layer.ending, None)[0]
        if variant.copy == ORIGINAL and pair.picture.pixels is decoded.pixels:
            yield _unchanged(decoded, data, format, spec)
        else:
            yield codec.encode(pair.picture.pixels, format, spec.quality, decoded.raster)


def _record(
    recipe: Recipe, job: Job, read: SourceBytes, variant: Variant, image: bytes, key: str
) -> tuple[Record, Files]:
    paths, copy = job.paths(variant.copy), None if variant.copy == ORIGINAL else variant.copy
    draws, digest = msgspec.Raw(_encode_draws(variant.draws)), sha256(image).hexdigest()
    sample = job.sample
    record = Record(
        paths[0], sample.path, copy, variant.seed, digest, read.sha256, key, variant.size, draws, sample.split
    )
    described(record, job)
    record.window = sample.piece.window if sample.piece else None
    files, data = [(paths[0], image)], None
    if read.labels_sha256:
        output = Finished(paths[0], variant.size, channels_of(variant.pixels), variant.objects, variant.masks)
        masks, texts, data = recipe.writer.pack(sample, output)
        encoded_masks = map(codec.encode_mask, masks, variant.source.masks, strict=False)
        pairs = list(_pairs(recipe.augmenter.spec, job, read, variant)) if sample.pairs else []
        files += zip(paths[1:], [*encoded_masks, *texts, *pairs], strict=True)
        record.pairs = tuple(paths[len(paths) - len(pairs) :])
        record.labels = {path: sha256(content).hexdigest() for path, content in files[1:]}
        classes = recipe.writer.classes
        record.objects = {classes.word(index): count for index, count in classes.count(variant.objects).items()}
        record.dropped, record.clipped = variant.dropped, variant.source.clipped
        record.unlabelled, record.emptied = variant.unlabelled, variant.is_emptied
        record.pasted, record.unpasted = variant.pastes
    if job.is_blend and copy is not None:
        data = {name: round(weight, 6) for name, weight in sorted(variant.weights.items())}
    if data is not None:
        record.data = msgspec.Raw(to_json(data))
    if job.adopted:
        record.adopted = tuple(path for path in paths if path in job.adopted)
    return record, files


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


def _with_sources(recipe: Recipe, jobs: list[Job]) -> Iterator[tuple[Job, SourceBytes | str]]:
    return zip(jobs, recipe.augmenter.sources.read_all([job.sample for job in jobs]), strict=True)


def write_outputs(recipe: Recipe, jobs: list[Job]) -> list[Outcome]:
    outbox, outcomes = _Outbox(recipe), []
    for job, read in _with_sources(recipe, jobs):
        outcomes.append(outcome := Outcome())
        for line, files in _outputs(recipe, job, read, outcome):
            outbox.add(line, files)
    outbox.send()
    outbox.wait()
    return outcomes


def rehearse_outputs(recipe: Recipe, jobs: list[Job]) -> list[Outcome]:
    """Make outputs without writing them, to learn their hashes and sizes."""
    outcomes = []
    for job, read in _with_sources(recipe, jobs):
        outcomes.append(outcome := Outcome())
        outcome.size = sum(len(content) for _, files in _outputs(recipe, job, read, outcome) for _, content in files)
    return outcomes
