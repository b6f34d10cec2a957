"""Reads a VOC data set. Its native part is its lists, and a sample's is the folder of its XML file."""

import re
from collections import defaultdict
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from augcli.codec import is_image_name
from augcli.data import Classes, Dataset, Layer, Sample
from augcli.data.dataset import shapes_of
from augcli.data.paths import fold, folder_of, name_of, stem_of, without_extension
from augcli.data.splits import kind_of, usual_kind
from augcli.errors import counted, some
from augcli.layouts.base import Request
from augcli.layouts.inventory import Tree
from augcli.layouts.label_files import LabelFiles, find_label_files, in_labelled_folders, notes_on_files
from augcli.layouts.masks.names import MaskNames, read_mask_names
from augcli.layouts.parallel import parse_files
from augcli.layouts.places import unmoved
from augcli.layouts.voc import annotations
from augcli.layouts.voc.annotations import VocFile

IMAGE_FOLDERS = ("jpegimages", "images")
_MASK_FOLDERS = ("segmentationclass", "segmentationclassaug", "segmentationobject")

type ImageKey = tuple[str, str]
"""The root of an image's data set, and its id there."""
type ImageSets = dict[str, dict[ImageKey, str]]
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


def _is_voc(start: bytes) -> bool:
    return bool(re.search(rb"<annotation[\s>/]", start[:4096]))


def read(tree: Tree, request: Request) -> Dataset | None:
    masks = _masks(tree)
    mask_paths = {path for paths in masks.values() for path in paths}
    photos = tree.without(set(map(tree.location, mask_paths)))
    found = find_label_files(photos, request, tree.ending_in("xml"), _is_voc) or LabelFiles({}, [])
    keys = {path: image_key(path) for path in tree.images if path not in mask_paths} if masks or found.of else {}
    if not found.of and not any(key in masks for key in keys.values()):
        return None
    paths = sorted(set(found.of.values()))
    parse = partial(annotations.parse, options=request.spec.input)
    files = dict(zip(paths, parse_files(tree.store, list(map(tree.location, paths)), parse, request), strict=True))
    classes = _number_classes(tree, {path: file for path, file in files.items() if isinstance(file, VocFile)})
    # Loaders expect an XML file for every image, and mixing can bring objects into any.
    xml_folders = {folder_of(image): folder_of(path) for image, path in found.of.items()}
    samples = []
    for path, key in keys.items():
        layers, xml = tuple(_layer(tree, mask) for mask in masks.get(key, ())), found.of.get(path)
        xml_folder = xml_folders.get(folder_of(path)) if xml is None else folder_of(xml)
        sample = Sample(
            path, tree.location(path), folder_of(path), layers=layers, label_file=xml or "", native=xml_folder
        )
        samples.append(_with_file(sample, xml, files[xml]) if xml else sample)
    sets = {path: _read_set(tree, path) for path in tree.ending_in("txt") if under(path, ("imagesets",))}
    samples = _split_by_lists(samples, sets)
    samples = in_labelled_folders(samples, (path for path, key in keys.items() if path in found.of or key in masks))
    names = read_mask_names(tree) if masks else MaskNames()
    spare = [*found.spare, *(path for key in masks.keys() - keys.values() for path in masks[key])]
    bare = sum(not sample.layers and sample.path not in found.of for sample in samples)
    notes = notes_on_files(bare if found.of else 0, spare)
    return Dataset(
        layout="voc",
        store=tree.store,
        root=tree.root,
        samples=samples,
        classes=classes,
        shapes=shapes_of(samples),
        mask_names=names.names,
        zero_is_background=True,
        notes=(*notes, f"{counted(bare, 'image')} with no mask.") if bare and not found.of else notes,
        unreadable=tree.unreadable,
        claimed=frozenset(map(tree.location, [*paths, *spare, *sets, *names.paths])),
        native=sets,
    )


def _masks(tree: Tree) -> dict[ImageKey, list[str]]:
    masks: dict[ImageKey, list[str]] = defaultdict(list)
    has_masks = any(name in folder.lower() for folder in tree.folders for name in _MASK_FOLDERS)
    for path in tree.images if has_masks else ():
        if (found := under(path, _MASK_FOLDERS)) and not tree.is_excluded(folder_of(path)):
            masks[found.root, fold(found.id)].append(path)
    return dict(masks)


def _number_classes(tree: Tree, files: dict[str, VocFile]) -> Classes:
    for path, file in files.items():
        if file.unmoved:
            raise unmoved(tree.show(path), file.unmoved, "COCO and YOLO hold polygons and keypoints.")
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


def names_objects(path: str) -> bool:
    """Whether each line of a list is for one object, whose number follows the image's id."""
    return name_of(folder_of(path)).lower() in ("action", "layout")


def _read_set(tree: Tree, path: str) -> dict[ImageKey, str]:
    lines, found = tree.lines(path), under(path, ("imagesets",))
    assert found
    rest = r"\d+(\s+(1|0|-1))?" if names_objects(path) else "1|0|-1"
    matches = [re.fullmatch(rf"(.+?)\s+({rest})", line) for line in lines]
    pairs = [(each[1], each[2]) for each in matches if each] if all(matches) else [(line, "") for line in lines]
    listed: dict[ImageKey, str] = {}
    for name, flag in pairs:
        name = _first_name(name)
        key = found.root, fold(without_extension(name) if is_image_name(name) else name)
        listed[key] = f"{listed[key]}\n{flag}" if names_objects(path) and flag and key in listed else flag
    return listed


def _first_name(line: str) -> str:
    """Some lists have paths, of an image and then of its labels."""
    first = line.split()[0].replace("\\", "/")
    found = under(first, IMAGE_FOLDERS) if is_image_name(first) else None
    return found.id if found else line


def _split_by_lists(samples: list[Sample], sets: ImageSets) -> list[Sample]:
    """The lists of single classes, such as cat_val.txt, count where there are no others."""
    kinds = {path: kind_of(stem_of(path)) for path, listed in sets.items() if not any(listed.values())}
    if not any(kinds.values()):
        kinds = {path: usual_kind(stem_of(path).rpartition("_")[2]) for path in sets if not names_objects(path)}
    splits: dict[ImageKey, str] = {}
    for split in ("train", "val", "test"):  # An image that is listed twice is held out.
        splits |= {key: split for path, kind in kinds.items() if kind == split for key in sets[path]}
    found = ((sample, splits.get(image_key(sample.path))) for sample in samples)
    return [replace(sample, split=split) if split else sample for sample, split in found]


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
