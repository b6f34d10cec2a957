"""Reads a YOLO data set."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from augcli import codec
from augcli.data import Class, Classes, Dataset, Layer, Sample
from augcli.data.classes import mirror_order
from augcli.data.dataset import Shape
from augcli.data.paths import fold, folder_of, name_of, stem_of, without_extension
from augcli.data.splits import kind_of
from augcli.errors import DataError, ImageError, some
from augcli.layouts.base import Request
from augcli.layouts.doubt import Choice, Doubt
from augcli.layouts.inventory import Tree
from augcli.layouts.label_files import LabelFiles, find_label_files, has_row, in_labelled_folders, notes_on_files
from augcli.layouts.lookup import Finder
from augcli.layouts.parallel import parse_files
from augcli.layouts.sidecars import is_caption
from augcli.layouts.yolo.config import Config, find_configs, load_config
from augcli.layouts.yolo.darknet import DataFile, lists_of, read_data_file, read_names
from augcli.layouts.yolo.images import Images, all_images, beside_images, listed_images
from augcli.layouts.yolo.kinds import row_format
from augcli.layouts.yolo.rows import Row, RowFormat, parse_rows
from augcli.limits import MAX_CLASSES
from augcli.pixels import Size
from augcli.store import join

_ROW = re.compile(rb"\d+(\.0*)?([\s,;]+-?([01]([.,]\d*)?|\.\d+|2(\.0*)?|\d(\.\d+)?e-\d+)){4,}\s*(#.*)?")


class YoloSet(NamedTuple):
    """A data set's native part."""

    config: Config = Config()
    config_path: str = "data.yaml"
    rows: RowFormat = RowFormat("boxes")
    aliases: tuple[tuple[str, str], ...] = ()
    name_files: tuple[tuple[str, bytes], ...] = ()
    label_folders: tuple[tuple[str, str], ...] = ()
    """For each folder of images whose labels are not in the usual place, where they are."""
    data_file: DataFile | None = None
    has_yaml: bool = False


def _is_yolo(start: bytes) -> bool:
    return has_row(start, _ROW)


def read(tree: Tree, request: Request) -> Dataset | None:
    configs = find_configs(tree)
    if configs and "/" not in configs[0]:
        return read_file(tree, _one_of(tree, configs), request)
    texts = tree.ending_in("txt")
    wanted = {fold(labels) for folder in tree.folders if (labels := beside_images(folder)) != folder}
    in_labels = [path for path in texts if fold(folder_of(path)) in wanted]
    # In labels/ any rows of numbers count, so that malformed ones fail by name.
    usual = find_label_files(tree, request, in_labels, lambda start: not is_caption(start) or not start.strip())
    found = usual or find_label_files(tree, request, texts, _is_yolo)
    if not (request.layout or found or (in_labels and not tree.start(in_labels[0]).strip())):
        return None
    return _read_without_yaml(tree, configs, found, request)


def _one_of(tree: Tree, configs: list[str]) -> str:
    if len(configs) == 1:
        return configs[0]
    choices = (Choice(f"Read {path}.", {"exclude": [each for each in configs if each != path]}) for path in configs[:5])
    raise Doubt(
        f"{tree.show()} holds several YAMLs: {some(configs)}. You can also give the one you mean as IN.", *choices
    )


def read_file(tree: Tree, path: str, request: Request) -> Dataset:
    config = load_config(tree, path)
    images = listed_images(tree, config, tree.show(path))
    within = tree if images.root == tree.root else Tree(tree.store, images.root, tree.skip, request.spec.exclude)
    native = YoloSet(config, path, aliases=tuple(images.aliases.items()), has_yaml=True)
    names = [each for each in within.ending_in("txt") if name_of(each) == "classes.txt"]
    claimed = [tree.location(path), *images.lists, *map(within.location, names)]
    return _labelled(within, images, _label_files(within, images.samples, native), native, request).claiming(claimed)


def _read_without_yaml(tree: Tree, configs: list[str], found: LabelFiles | None, request: Request) -> Dataset:
    """`configs` has any YAMLs further down, of which only what they say of the classes and keypoints is taken."""
    names, paths = read_names(tree)
    config = Config(names=dict(enumerate(names)), count=len(names) or None)
    if configs:
        config = replace(load_config(tree, _one_of(tree, configs)), masks_dir="")
    folders = {folder_of(image): folder_of(path) for image, path in found.of.items()} if found else {}
    unusual = [pair for pair in folders.items() if not _is_usual(*pair)]
    name_files, data_file = tuple((path, tree.read(path)) for path in paths), read_data_file(tree)
    native = YoloSet(config, name_files=name_files, label_folders=tuple(unusual), data_file=data_file)
    images = all_images(tree, request.spec)
    files, spare = _label_files(tree, images.samples, native)
    if files := files | (found.of if found else {}):
        images = images._replace(samples=in_labelled_folders(images.samples, files))
    labels = LabelFiles(files, sorted({*spare, *(found.spare if found else ())} - set(files.values())))
    dataset = _labelled(tree, images, labels, native, request).claiming(map(tree.location, [*paths, *configs]))
    if not data_file:
        return dataset
    return replace(dataset, lists=lists_of(data_file, tree, dataset)).claiming([tree.location(data_file.path)])


def _labelled(tree: Tree, images: Images, labels: LabelFiles, native: YoloSet, request: Request) -> Dataset:
    config = native.config
    files, spare = labels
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
        notes=(*images.notes, *(notes_on_files(len(images.samples) - len(files), spare) if files else ())),
        claimed=frozenset(map(tree.location, [*files.values(), *spare])),
        unreadable=images.unreadable,
        native=native._replace(config=config),
    )
    if config.masks_dir:
        dataset = _with_masks(dataset, config)
    return _with_objects(dataset, tree, files, request) if files else dataset


def _is_usual(images: str, labels: str) -> bool:
    """Ultralytics looks in labels/ for what is in images/, and beside the images under any other name."""
    return "images" in images.split("/") if images == labels else fold(labels) == fold(beside_images(images))


def label_folder(folder: str, native: YoloSet, own_file: str = "") -> str:
    if (unusual := dict(native.label_folders).get(folder)) is None:
        return beside_images(folder)
    return folder_of(own_file) if own_file else unusual


def _label_files(tree: Tree, samples: Sequence[Sample], native: YoloSet) -> LabelFiles:
    folders = {folder: (label_folder(folder, native), folder) for folder in {sample.folder for sample in samples}}
    wanted = {fold(folder) for pair in folders.values() for folder in pair}
    texts = {fold(without_extension(path)): path for path in tree.ending_in("txt") if fold(folder_of(path)) in wanted}
    files = {}
    for sample in samples:
        keys = (fold(join(folder, stem_of(sample.path))) for folder in folders[sample.folder])
        if path := next((texts[key] for key in keys if key in texts), None):
            files[sample.path] = path
    unused = sorted(set(texts.values()) - set(files.values()))
    return LabelFiles(files, [path for path in unused if _is_yolo(start := tree.start(path)) or not start.strip()])


def _with_masks(dataset: Dataset, config: Config) -> Dataset:
    finder = Finder(dataset.store)

    def with_mask(sample: Sample) -> Sample:
        folder = beside_images(sample.folder, config.masks_dir)
        location = finder.find([join(dataset.root, folder)], stem_of(sample.path) + ".png")
        if location and location != sample.location:
            return replace(sample, layers=(Layer(location, folder),))
        if kind_of(sample.split) == "test" and not dataset.store.is_folder(join(dataset.root, folder)):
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
    sample = replace(sample, label_file=path)
    if isinstance(rows, str):
        return replace(sample, problem=f"{path}:{rows}")
    try:
        objects = [format.read(row, len(classes.items)) for row in rows]
    except ValueError as error:
        return replace(sample, problem=f"{path}:{error}")
    return replace(sample, objects=objects, classes=classes.names_of(objects))
