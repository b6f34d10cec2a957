"""Makes each tile of a source, or each of its objects, a source of its own."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from augcli.data import Classes, Dataset, Piece, Sample
from augcli.engine.geometry import Rect
from augcli.engine.ops import Labels
from augcli.engine.values import is_blank, regions_of
from augcli.errors import DataError, ImageError, counted, some
from augcli.execution.dispatch import Workers
from augcli.limits import MAX_TILES
from augcli.pipeline.aims import aims_of
from augcli.pipeline.augmenter import Augmenter
from augcli.pipeline.cutting import Cutter
from augcli.pipeline.partners import stock_of
from augcli.pipeline.source import readable, reason_for
from augcli.pixels import Size
from augcli.spec import Spec
from augcli.spec.model import Tile
from augcli.transforms.base import Scene, step_name
from augcli.transforms.draws import COPIES_PER_SOURCE, source_seed


class _Found(Struct):
    """What a worker makes of one source, without decoding its pixels."""

    problem: str = ""
    pieces: list[Piece] = []
    left_out: int = 0
    stock: tuple[tuple[int, int], ...] = ()


def in_pieces(dataset: Dataset, spec: Spec, workers: Workers, needs_classes: bool) -> Dataset:
    """It also counts what each source has to lend to `copy_paste`.

    Unless the caller or the spec `needs_classes`, a tile's are not worked out, and it has none.
    """
    cuts_objects = spec.to == "folders" and dataset.has_objects
    if not (spec.tile or cuts_objects or spec.pastes):
        return dataset
    _refuse_unfit(dataset, spec, cuts_objects)
    surveyed = replace(spec, preprocess=(), transforms=(), eval_transforms=()) if cuts_objects else spec
    wanted = [sample for sample in dataset.samples if spec.tile or cuts_objects or not sample.held_out]
    is_plain = spec.tile and spec.tile.keep_empty == 1 and not (spec.balance or spec.pastes or spec.preprocess)
    survey = partial(_survey, needs_labels=needs_classes or not is_plain)
    results = workers.results(survey, Augmenter(surveyed, dataset, mixes=False), wanted)
    found = {id(sample): each for sample, each in zip(wanted, results, strict=True)}
    pairs = [(sample, found.get(id(sample), _Found())) for sample in dataset.samples]
    if cuts_objects:
        return _as_cutouts(dataset, pairs)
    pairs = [(replace(sample, stock=each.stock), each) for sample, each in pairs]
    _refuse_nothing_to_paste(dataset, spec, [sample for sample, _ in pairs])
    return _as_tiles(dataset, pairs) if spec.tile else replace(dataset, samples=[sample for sample, _ in pairs])


def _refuse_unfit(dataset: Dataset, spec: Spec, cuts_objects: bool) -> None:
    if spec.pastes and dataset.has_pairs:
        raise DataError("copy_paste can't tell what to paste into a pair. Remove that step.")
    if spec.tile and cuts_objects:
        raise DataError("to: folders cuts out each object, which leaves nothing to tile. Remove tile or to.")
    thins_out = spec.tile and spec.tile.keep_empty < 1
    if thins_out and not (dataset.has_objects or dataset.has_masks):
        raise DataError("tile.keep_empty goes by objects or masks, and IN has neither. Remove it.")
    pastes_any = any(step.pastes and not step.aims_at() for step in spec.all_steps)
    if (thins_out or pastes_any) and not (dataset.has_objects or dataset.no_class):
        raise DataError(
            f"{'tile.keep_empty' if thins_out else 'copy_paste'} needs to know which value of the masks is the "
            "background, and none plainly is. Name it in the spec, as in labels: {mask_fill: 255} where 255 is."
        )


def _refuse_nothing_to_paste(dataset: Dataset, spec: Spec, samples: list[Sample]) -> None:
    aims, training = aims_of(spec, dataset), [sample for sample in samples if not sample.held_out]
    for step in (step for step in spec.all_steps if step.pastes and training):
        words = step.aims_at() or ()
        if not any(stock_of(sample, aims[words]) for sample in training):
            what = f"a whole object of {some(words)}" if words else "a whole object"
            raise DataError(f"{step_name(type(step))} has nothing to paste: no training image has {what}. Remove it.")


def _as_tiles(dataset: Dataset, pairs: list[tuple[Sample, _Found]]) -> Dataset:
    def tiles(sample: Sample, found: _Found) -> Iterator[Sample]:
        if found.problem:
            yield replace(sample, problem=found.problem)
        for piece in found.pieces:
            names = tuple(dict.fromkeys(dataset.classes.name(index) for index, _ in piece.counts))
            yield replace(sample, piece=piece, classes=names if dataset.has_objects else sample.classes)

    samples = [tile for pair in pairs for tile in tiles(*pair)]
    count = sum(len(found.pieces) for _, found in pairs)
    notes = [f"Cut {counted(sum(not found.problem for _, found in pairs), 'source')} into {counted(count, 'tile')}."]
    if left_out := sum(found.left_out for _, found in pairs):
        notes.append(f"Left out {counted(left_out, 'more tile')} with no label, under tile.keep_empty.")
    if not samples and not dataset.is_partial:
        raise DataError("No tile has a label, so tile.keep_empty leaves none. Raise it.")
    return replace(dataset, samples=samples, is_cut=True).noting(*notes)


def _as_cutouts(dataset: Dataset, pairs: list[tuple[Sample, _Found]]) -> Dataset:
    samples = []
    for sample, found in pairs:
        bare = replace(sample, objects=(), classes=(), listed_in=(), problem=found.problem)
        samples += [bare] if found.problem else []
        samples += (
            replace(bare, piece=each, classes=(dataset.classes.name(each.counts[0][0]),)) for each in found.pieces
        )
    if not samples:
        raise DataError("to: folders cuts out each object, and IN has none. Choose another layout.")
    notes = [f"Cut out {counted(sum(len(found.pieces) for _, found in pairs), 'object')}."]
    if tiny := sum(found.left_out for _, found in pairs):
        notes.append(f"Left out {counted(tiny, 'object')} under labels.min_size.")
    if empty := [sample.path for sample, found in pairs if not (found.pieces or found.problem)]:
        notes.append(f"Left out {counted(len(empty), 'image')} with no object: {some(empty, 3)}.")
    present = {name for sample in samples for name in sample.classes}
    classes = Classes.named([name for name in dict.fromkeys(dataset.classes.names) if name in present])
    changes = {"classes": classes, "shapes": frozenset(), "in_fractions": False, "is_cut": True}
    return replace(dataset, samples=samples, **changes).noting(*notes)


def _survey(augmenter: Augmenter, samples: list[Sample], needs_labels: bool) -> list[_Found]:
    results = []
    for sample, read in zip(samples, augmenter.sources.read_all(samples), strict=True):
        try:
            known = readable(read) if needs_labels else replace(readable(read), labels_sha256="")
            results.append(_look_at(augmenter, sample, augmenter.outline(sample, known)))
        except Exception as error:
            results.append(_Found(reason_for(error)))
    return results


def _look_at(augmenter: Augmenter, sample: Sample, scene: Scene) -> _Found:
    spec, dataset, size, labels = augmenter.spec, augmenter.sources.dataset, scene.size, scene.labels
    if spec.to == "folders" and dataset.has_objects:
        return _objects_of(size, labels or Labels([]), spec.labels.min_size)
    found = _tiles_of(augmenter, sample, scene, spec.tile) if spec.tile else _Found()
    if spec.pastes and labels and not sample.held_out:
        found.stock = tuple(sorted(Counter(_kinds_to_lend(augmenter, labels)).items()))
    return found


def _kinds_to_lend(augmenter: Augmenter, labels: Labels) -> list[int]:
    from augcli.engine.lifting import can_be_lifted

    if augmenter.sources.dataset.has_objects or not labels.masks:
        return [item.class_index for item in labels.objects if can_be_lifted(item)]
    aims = augmenter.aims.values()
    return [value for value, _ in regions_of(labels.masks[0], lambda value: any(aim.has(value) for aim in aims))]


def _objects_of(size: Size, labels: Labels, min_size: float) -> _Found:
    from augcli.engine.objects import settle

    pieces, tiny = {}, 0
    for item in settle(labels, size, 0, 0)[0]:
        left, top, right, bottom = item.box
        if min(right - left, bottom - top) < max(min_size, 0.5):
            tiny += 1
            continue
        # A label in fractions is off a whole pixel by a rounding error.
        window = math.floor(left + 0.01), math.floor(top + 0.01), math.ceil(right - 0.01), math.ceil(bottom - 0.01)
        window = max(window[0], 0), max(window[1], 0), min(window[2], size[0]), min(window[3], size[1])
        pieces[window, item.class_index] = Piece(window, size, ((item.class_index, 1),), is_object=True)
    return _Found(pieces=list(pieces.values()), left_out=tiny)


def _starts(side: int, length: int, overlap: float, grid: int) -> list[int]:
    """The last is moved in to fit."""
    last, step = side - length, max((length - round(overlap * length)) // grid, 1) * grid
    return [*range(0, last, step), last]


def _windows(size: Size, tile: Tile, grid: int) -> list[Rect]:
    width, height = (
        min(max(own // grid, 1) * grid, side) for own, side in zip((tile.width, tile.height), size, strict=True)
    )
    lefts, tops = _starts(size[0], width, tile.overlap, grid), _starts(size[1], height, tile.overlap, grid)
    if (count := len(lefts) * len(tops)) > MAX_TILES:
        raise ImageError(f"it would give {count:,} tiles, and {MAX_TILES:,} is the most; make them larger")
    return [(left, top, left + width, top + height) for top in tops for left in lefts]


def _tiles_of(augmenter: Augmenter, sample: Sample, scene: Scene, tile: Tile) -> _Found:
    size, labels, windows = scene.size, scene.labels, _windows(scene.size, tile, max(scene.grid, 1))
    if labels is None:
        return _Found(pieces=[Piece(window, size) for window in windows])
    from augcli.engine.objects import settle

    options, dataset, cutter = augmenter.spec.labels, augmenter.sources.dataset, Cutter(labels, size)
    pieces, empty = [], []
    for window in windows:
        own = cutter.labels_in(window)
        assert own
        objects = settle(own, (window[2] - window[0], window[3] - window[1]), options.min_visible, options.min_size)[0]
        pieces.append(Piece(window, size, tuple(dataset.classes.count(objects).items())))
        may_go = tile.keep_empty < 1 and not sample.held_out and not objects
        if may_go and all(is_blank(mask, dataset.no_class) for mask in own.masks):
            empty.append(pieces[-1])
    gone = set(_left_out(empty, tile.keep_empty, augmenter.spec.seed, sample.path))
    return _Found(pieces=[piece for piece in pieces if piece not in gone], left_out=len(gone))


def _left_out(empty: list[Piece], share: float, seed: int, path: str) -> list[Piece]:
    """Each source keeps its own share, rounded up or down by chance, so that it depends on no other."""
    chance = source_seed(seed, "empty/" + path) // COPIES_PER_SOURCE % 1000 / 1000
    shuffled = sorted(empty, key=lambda piece: source_seed(seed, f"empty/{path}{piece.suffix}"))
    return shuffled[int(share * len(empty) + chance) :]
