"""Reads a VOC data set. Its native part is its lists, and a sample's is the folder of its XML file."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from augcli.codec import is_image_name
from augcli.data import Classes, Dataset, Layer, Sample
from augcli.data.dataset import shapes_of
from augcli.data.paths import fold, folder_of, stem_of, without_extension
from augcli.data.splits import kind_of
from augcli.errors import DataError, counted, some
from augcli.layouts.base import Request
from augcli.layouts.guard import in_labelled_folders
from augcli.layouts.inventory import Tree
from augcli.layouts.masks import read_mask_names
from augcli.layouts.parallel import parse_files
from augcli.layouts.splits import split_by_folder
from augcli.layouts.voc import annotations
from augcli.layouts.voc.annotations import VocFile

IMAGE_FOLDERS = ("jpegimages", "images")
_XML_FOLDERS = ("annotations", "annotation", "annots")
_MASK_FOLDERS = ("segmentationclass", "segmentationclassaug", "segmentationobject")

ImageKey: TypeAlias = tuple[str, str]
"""The root of an image's data set, and its id there."""
ImageSets: TypeAlias = dict[str, dict[ImageKey, str]]
"""For each list, the images that it names, with the flag that follows each in a list of one class."""


class VocPath(NamedTuple):
    root: str
    id: str


class Carried(NamedTuple):
    rest: str
    """The XML that is neither an object nor written anew."""
    object_count: int


def under(path: str, folders: tuple[str, ...]) -> VocPath | None:
    """A path as what lies above and below a folder with one of these names."""
    parts = without_extension(path).split("/")
    at = next((at for at, part in enumerate(parts[:-1]) if part.lower() in folders), None)
    return None if at is None else VocPath("/".join(parts[:at]), "/".join(parts[at + 1 :]))


def image_path(path: str) -> VocPath:
    return under(path, IMAGE_FOLDERS) or VocPath(folder_of(path), stem_of(path))


def image_key(path: str) -> ImageKey:
    root, name = image_path(path)
    return root, fold(name)


def find(tree: Tree, request: Request) -> Callable[[], Dataset] | None:
    masks, texts = _label_files(tree)
    mask_paths = {path for paths in masks.values() for path in paths}
    keys = {path: image_key(path) for path in tree.images if path not in mask_paths} if masks or texts else {}
    if any(key in texts or key in masks for key in keys.values()):
        return lambda: _read(tree, keys, masks, texts, request)
    return None


def _label_files(tree: Tree) -> tuple[dict[ImageKey, list[str]], dict[ImageKey, str]]:
    """The masks and the XML file of each image."""
    masks: dict[ImageKey, list[str]] = defaultdict(list)
    has_masks = any(name in folder.lower() for folder in tree.folders for name in _MASK_FOLDERS)
    for path in tree.images if has_masks else ():
        if found := under(path, _MASK_FOLDERS):
            masks[found.root, fold(found.id)].append(path)
    texts: dict[ImageKey, str] = {}
    beside = set(tree.beside_images("xml"))
    for path in tree.ending_in("xml"):
        if path in beside:
            texts.setdefault(image_key(path), path)
        elif found := under(path, _XML_FOLDERS):
            texts.setdefault((found.root, fold(found.id)), path)
    return dict(masks), texts


def _read(
    tree: Tree,
    keys: dict[str, ImageKey],
    masks: dict[ImageKey, list[str]],
    texts: dict[ImageKey, str],
    request: Request,
) -> Dataset:
    paths = list(dict.fromkeys(texts[key] for key in keys.values() if key in texts))
    parsed = parse_files(tree.store, list(map(tree.location, paths)), annotations.parse, request)
    files = dict(zip(paths, parsed, strict=True))
    classes = _number_classes(tree, {path: file for path, file in files.items() if isinstance(file, VocFile)})
    # Loaders expect an XML file for every image, and mixing can bring objects into any.
    xml_folders = {folder_of(path): folder_of(texts[key]) for path, key in keys.items() if key in texts}
    samples = []
    for path, key in keys.items():
        layers = tuple(_layer(tree, mask) for mask in masks.get(key, ()))
        xml_folder = folder_of(texts[key]) if key in texts else xml_folders.get(folder_of(path))
        sample = Sample(path, tree.location(path), folder_of(path), layers=layers, native=xml_folder)
        samples.append(_with_file(sample, texts[key], files[texts[key]]) if key in texts else sample)
    sets = {path: _read_set(tree, path) for path in tree.ending_in("txt") if under(path, ("imagesets",))}
    samples = _split_by_lists(split_by_folder(samples, tree.store, tree.root), sets)
    samples = in_labelled_folders(samples, (path for path, key in keys.items() if key in texts or key in masks))
    return Dataset(
        layout="voc",
        store=tree.store,
        root=tree.root,
        samples=samples,
        classes=classes,
        shapes=shapes_of(samples),
        mask_names=read_mask_names(tree) if masks else (),
        zero_is_background=True,
        notes=_notes(keys, {sample.path for sample in samples}, masks, texts),
        unreadable=tree.unreadable,
        native=sets,
    )


def _number_classes(tree: Tree, files: dict[str, VocFile]) -> Classes:
    for path, file in files.items():
        if file.uncarried:
            shown = tree.show(path)
            raise DataError(f"{shown} has <{file.uncarried}>, which augcli can't move. Convert it to COCO or YOLO.")
    wholes = [item for file in files.values() for item in file.objects if not item.native.is_part]
    indexes = {name: index for index, name in enumerate(sorted({item.native.name for item in wholes}))}
    for item in wholes:
        item.class_index = indexes[item.native.name]
    return Classes.named(indexes)


def _layer(tree: Tree, path: str) -> Layer:
    is_numbered = under(path, ("segmentationobject",))
    return Layer(tree.location(path), folder_of(path), "instances" if is_numbered else "classes")


def _with_file(sample: Sample, path: str, file: VocFile | str) -> Sample:
    if isinstance(file, str):
        return replace(sample, problem=f"{path}:{file}")
    names = [item.native.name for item in file.objects if not item.native.is_part]
    carried = Carried(file.rest, len(names))
    return replace(
        sample, objects=file.objects, classes=tuple(dict.fromkeys(names)), declared=file.size, carried=carried
    )


def _notes(
    keys: dict[str, ImageKey], used: set[str], masks: dict[ImageKey, list[str]], texts: dict[ImageKey, str]
) -> tuple[str, ...]:
    notes, images = [], {keys[path] for path in used}
    if others := sorted(keys.keys() - used):
        notes.append(f"Left out {counted(len(others), 'image')} in folders with no labels: {some(others, 3)}.")
    if bare := len(images - masks.keys() - texts.keys()):
        notes.append(f"{counted(bare, 'image')} with no {'label file, taken as background' if texts else 'mask'}.")
    unused = [texts[key] for key in texts.keys() - images]
    unused += [path for key in masks.keys() - images for path in masks[key]]
    if unused:
        notes.append(f"{counted(len(unused), 'label file')} with no image: {some(sorted(unused), 3)}.")
    return tuple(notes)


def _read_set(tree: Tree, path: str) -> dict[ImageKey, str]:
    lines, found = tree.lines(path), under(path, ("imagesets",))
    assert found
    pairs = [line.rsplit(None, 1) for line in lines]
    if not all(len(pair) == 2 and pair[1] in ("1", "0", "-1") for pair in pairs):
        pairs = [[line, ""] for line in lines]
    return {(found.root, fold(without_extension(name) if is_image_name(name) else name)): flag for name, flag in pairs}


def _split_by_lists(samples: list[Sample], sets: ImageSets) -> list[Sample]:
    splits: dict[ImageKey, str] = {}
    for split in ("train", "val", "test"):  # An image that is listed twice is held out.
        splits |= {key: split for path in sets if kind_of(stem_of(path)) == split for key in sets[path]}
    has_training = any(listed for path, listed in sets.items() if kind_of(stem_of(path)) == "train")
    found = ((sample, splits.get(image_key(sample.path))) for sample in samples)
    return [
        replace(sample, split=split, held_out=has_training and split != "train") if split else sample
        for sample, split in found
    ]


def keeps_its_lists(dataset: Dataset) -> bool:
    """Whether it has lists, and the usual tree already."""
    places = {(sample.folder, sample.native) for sample in dataset.samples}
    return bool(dataset.native) and places == {("JPEGImages", "Annotations")}


def _without_unlisted(dataset: Dataset) -> Dataset:
    """Another tree would put in training what the lists keep out of it, such as a withheld test set."""
    sets: ImageSets = dataset.native
    roots = {root for path in sets if stem_of(path).lower().startswith("train") for root, _ in sets[path]}
    listed = {key for keys in sets.values() for key in keys}
    keys = {sample.path: image_key(sample.path) for sample in dataset.samples if not sample.split}
    if not (unlisted := {path for path, key in keys.items() if key[0] in roots and key not in listed}):
        return dataset
    return replace(dataset, samples=[sample for sample in dataset.samples if sample.path not in unlisted]).noting(
        f"Left out {counted(len(unlisted), 'image')} that no list in ImageSets names: {some(sorted(unlisted), 3)}."
    )


def portable(dataset: Dataset, to: str) -> Dataset:
    if to == "voc":
        return dataset if keeps_its_lists(dataset) else _without_unlisted(dataset)
    dataset = _without_unlisted(dataset)
    parts = sum(item.native.is_part for sample in dataset.samples for item in sample.objects)
    if not parts:
        return dataset
    samples = [
        replace(sample, objects=[item for item in sample.objects if not item.native.is_part])
        for sample in dataset.samples
    ]
    return replace(dataset, samples=samples).noting(
        f"Left out {counted(parts, 'part')} of objects, which {to} can't hold."
    )
