"""Reads a YOLO data set."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from augcli import codec
from augcli.data import Class, Classes, Dataset, Layer, Sample
from augcli.data.classes import mirror_order
from augcli.data.dataset import Shape
from augcli.data.paths import fold, folder_of, name_of, stem_of, without_extension
from augcli.errors import DataError, ImageError, counted, some
from augcli.layouts.base import Request
from augcli.layouts.guard import in_labelled_folders
from augcli.layouts.inventory import Finder, Tree
from augcli.layouts.parallel import parse_files
from augcli.layouts.yolo.config import Config, find_configs, load_config
from augcli.layouts.yolo.images import Images, all_images, beside_images, listed_images
from augcli.layouts.yolo.kinds import row_format
from augcli.layouts.yolo.rows import Row, RowFormat, parse_rows
from augcli.limits import MAX_CLASSES
from augcli.pixels import Size
from augcli.store import join

_NAME_FILES = ("classes.txt", "labels/classes.txt", "obj.names")


class YoloSet(NamedTuple):
    """A data set's native part."""

    config: Config = Config()
    config_path: str = "data.yaml"
    rows: RowFormat = RowFormat("boxes")
    aliases: tuple[tuple[str, str], ...] = ()
    name_file: tuple[str, bytes] | None = None


def find(tree: Tree, request: Request) -> Callable[[], Dataset] | None:
    if configs := find_configs(tree):
        return lambda: read(tree, tree.only(configs, "YAMLs"), request)
    wanted = {fold(labels) for folder in tree.folders if (labels := beside_images(folder)) != folder}
    if request.layout or any(fold(folder_of(path)) in wanted for path in tree.ending_in("txt")):
        return lambda: _read_without_yaml(tree, request)
    return None


def read(tree: Tree, path: str, request: Request) -> Dataset:
    config = load_config(tree, path)
    images = listed_images(tree, config, tree.show(path))
    within = tree if images.root == tree.root else Tree(tree.store, images.root, tree.skip)
    return _labelled(within, images, YoloSet(config, path, aliases=tuple(images.aliases.items())), request)


def _read_without_yaml(tree: Tree, request: Request) -> Dataset:
    native = YoloSet()
    if found := next((path for path in _NAME_FILES if path in tree.others), None):
        names = dict(enumerate(tree.lines(found)))
        native = YoloSet(Config(names=names, count=len(names) or None), name_file=(found, tree.read(found)))
    images = all_images(tree)
    if labelled := _label_files(tree, images.samples)[0]:
        images = images._replace(samples=in_labelled_folders(images.samples, labelled))
    return _labelled(tree, images, native, request)


def _labelled(tree: Tree, images: Images, native: YoloSet, request: Request) -> Dataset:
    config = native.config
    files, notes = _label_files(tree, images.samples)
    if not files and not config.masks_dir and tree.store.is_folder(tree.location("masks")):
        config = replace(config, masks_dir="masks")
    if images.samples and not files and not config.masks_dir:
        raise DataError(
            f"{tree.show()} has no label file named after an image. For plain images, add --layout folders."
        )
    dataset = Dataset(
        layout="yolo",
        store=tree.store,
        root=tree.root,
        samples=images.samples,
        in_fractions=True,
        notes=(*images.notes, *(notes if files else ())),
        unreadable=images.unreadable,
        native=native._replace(config=config),
    )
    if config.masks_dir:
        dataset = _with_masks(dataset, config)
    return _with_objects(dataset, tree, files, request) if files else dataset


def _label_files(tree: Tree, samples: Sequence[Sample]) -> tuple[dict[str, str], list[str]]:
    """The label file of each image that has one, and notes on the rest."""
    folders = {sample.folder: (beside_images(sample.folder), sample.folder) for sample in samples}
    wanted = {fold(folder) for pair in folders.values() for folder in pair}
    texts = {fold(without_extension(path)): path for path in tree.ending_in("txt") if fold(folder_of(path)) in wanted}
    files = {}
    for sample in samples:
        keys = (fold(join(folder, stem_of(sample.path))) for folder in folders[sample.folder])
        if path := next((texts[key] for key in keys if key in texts), None):
            files[sample.path] = path
    notes = []
    if bare := len(samples) - len(files):
        notes.append(f"{counted(bare, 'image')} with no label file, taken as background.")
    unused = set(texts.values()) - set(files.values())
    if strays := sorted(path for path in unused if "/" in path and name_of(path) != "classes.txt"):
        notes.append(f"{counted(len(strays), 'label file')} with no image: {some(strays, 3)}.")
    return files, notes


def _with_masks(dataset: Dataset, config: Config) -> Dataset:
    finder = Finder(dataset.store)

    def with_mask(sample: Sample) -> Sample:
        folder = beside_images(sample.folder, config.masks_dir)
        location = finder.find([join(dataset.root, folder)], stem_of(sample.path) + ".png")
        if location and location != sample.location:
            return replace(sample, layers=(Layer(location, folder),))
        if sample.split == "test" and not dataset.store.is_folder(join(dataset.root, folder)):
            return sample
        return replace(sample, problem=f"it has no mask in {folder}; add one, or exclude the image")

    if ".." in config.masks_dir.split("/"):
        raise DataError(f"masks_dir is {config.masks_dir}, outside the data set. Put the masks beside images/.")
    # Under a label_mapping the names are not those of the masks' values.
    count = 0 if "label_mapping" in config.rest else config.count or 0
    names = tuple(config.names.get(value, str(value)) for value in range(count))
    return replace(dataset, samples=list(map(with_mask, dataset.samples)), mask_names=names)


def _with_objects(dataset: Dataset, tree: Tree, files: dict[str, str], request: Request) -> Dataset:
    config = dataset.native.config
    parsed = parse_files(tree.store, list(map(tree.location, files.values())), parse_rows, request)
    rows = dict(zip(files, parsed, strict=True))
    values = {path: [row for _, row in each] for path, each in rows.items() if not isinstance(each, str)}
    format = row_format(values, _given_kind(values, request), config.keypoint_shape, lambda path: _size(tree, path))
    highest = max((row[0] for each in values.values() for row in each), default=0)
    classes = _classes(config, config.count or int(min(max(highest + 1, 1), MAX_CLASSES)), format)
    samples = [
        _with_rows(sample, files[sample.path], rows[sample.path], format, classes) if sample.path in files else sample
        for sample in dataset.samples
    ]
    shapes = frozenset[Shape]({"boxes", format.kind})
    return replace(
        dataset, samples=samples, classes=classes, shapes=shapes, native=dataset.native._replace(rows=format)
    )


def _given_kind(values: dict[str, list[list[float]]], request: Request) -> Shape | None:
    """Under `to: yolo`, labels.kind says what to write, and so what to read only if the rows can be that."""
    kind = request.spec.labels.kind
    if request.spec.to == "yolo" and kind in ("boxes", "oriented"):
        lengths = {len(row) for rows in values.values() for row in rows}
        return kind if lengths == {5 if kind == "boxes" else 9} else None
    return kind


def _size(tree: Tree, path: str) -> Size | None:
    with suppress(OSError, ImageError):
        return codec.probe(tree.store.read(tree.location(path))).upright_size
    return None


def _classes(config: Config, count: int, format: RowFormat) -> Classes:
    items = []
    for number in range(count):
        keypoints = config.keypoint_names.get(number, ()) if format.points else ()
        mirror = config.flip_order or mirror_order(keypoints)
        items.append(Class(config.names.get(number, str(number)), number, keypoints, mirror if format.points else None))
    return Classes(tuple(items), written_as="ids")


def _with_rows(sample: Sample, path: str, rows: list[Row] | str, format: RowFormat, classes: Classes) -> Sample:
    if isinstance(rows, str):
        return replace(sample, problem=f"{path}:{rows}")
    try:
        objects = [format.read(row, len(classes.items)) for row in rows]
    except ValueError as error:
        return replace(sample, problem=f"{path}:{error}")
    return replace(sample, objects=objects, classes=classes.names_of(objects))
