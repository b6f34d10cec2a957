"""Recognises what IN is, and reads it into the one model."""

from collections.abc import Callable

from augcli.codec import READABLE, extension_of, is_image_name
from augcli.datasets import arrays, coco, folders, masks, table, voc, yolo
from augcli.datasets.model import LAYOUTS, Dataset, Request, Sample
from augcli.datasets.paths import folder_of, name_of, stem_of
from augcli.datasets.tree import Tree
from augcli.errors import DataError, counted, nearest_name, some
from augcli.store import Store

__all__ = ["Dataset", "Request", "Sample", "open_dataset"]

_ARCHIVES = ("zip", "tar", "gz", "tgz", "bz2", "xz", "7z", "rar", "zst")
_LABEL_FILES = ("_annotations.", "metadata.jsonl", "via_region_data", "annotations.xml")


def open_dataset(store: Store, location: str, request: Request) -> Dataset:
    if request.layout not in (None, *LAYOUTS):
        raise DataError(f"There is no layout '{request.layout}'. {nearest_name(request.layout or '', LAYOUTS)}")
    try:
        if store.is_folder(location):
            tree = Tree(store, location, request.out)
            dataset = _open_folder(tree, request)
            dataset.notes += _left_out(tree, dataset)
            return dataset
        if store.is_file(location):
            return _open_file(store, location, request)
    except OSError as error:
        raise DataError(f"Can't read {error.filename or store.show(location)}: {error.strerror}.") from None
    raise DataError(f"{store.show(location)} does not exist. IN is a folder, an image, a CSV or a label file.")


def _open_file(store: Store, location: str, request: Request) -> Dataset:
    tree, name = Tree(store, folder_of(location) or "/", request.out), name_of(location)
    extension = extension_of(name).lower()
    if extension in ("csv", "tsv") or request.layout == "csv":
        return table.read(tree, [name], request)
    if request.masks:
        raise DataError("--masks goes with a folder of images or a CSV as IN.")
    if extension in ("yaml", "yml"):
        return yolo.YoloDataset(tree, name, request)
    if extension == "json":
        return coco.read_file(tree, name, request)
    if extension == "npz":
        return arrays.read_npz(store, location)
    if is_image_name(name):
        return folders.read_one(store, location)
    if extension in _ARCHIVES:
        raise DataError(f"{store.show(location)} is an archive. Unpack it, and give the folder as IN.")
    raise DataError(
        f"{store.show(location)} is not an input that augcli reads. Give a folder, a .csv, .tsv, .yaml, .json "
        f"or .npz file, or one image ({', '.join(sorted(READABLE))}). Save a spreadsheet as CSV."
    )


def _open_folder(tree: Tree, request: Request) -> Dataset:
    if request.layout == "folders":
        return folders.read(tree)
    readers = _labelled_layouts(tree, request)
    if request.layout:
        if request.layout not in readers:
            raise DataError(f"{tree.show()} does not hold a {request.layout} data set. Leave out --layout.")
        return readers[request.layout]()
    if readers.keys() == {"csv", "masks"}:
        listed = readers["csv"]()
        if listed.mask_locations():
            return listed
    if len(readers) > 1:
        raise DataError(f"{tree.show()} holds labels as {' and '.join(readers)}. Choose what to carry with --layout.")
    if readers:
        return readers.popitem()[1]()
    _refuse_unknown_labels(tree)
    return folders.read(tree)


def _left_out(tree: Tree, dataset: Dataset) -> list[str]:
    """Notes on images and labels that the user may have meant to be carried."""
    if dataset.layout in ("csv", "coco", "yolo"):
        used = {sample.location for sample in dataset.samples} | dataset.mask_locations()
        unused = [path for path in tree.images if tree.location(path) not in used]
        return [f"Left out {counted(len(unused), 'image')} that no label file lists: {some(unused, 3)}."] * bool(unused)
    if dataset.layout == "folders" and (
        labels := folders.labels_beside(tree.store, tree.root, folder_of(folder_of(tree.root)))
    ):
        return [f"{labels} is not carried. To carry it, give the folder above it as IN."]
    return []


def _labelled_layouts(tree: Tree, request: Request) -> dict[str, Callable[[], Dataset]]:
    def considers(layout: str) -> bool:
        return request.layout in (None, layout)

    readers: dict[str, Callable[[], Dataset]] = {}
    if considers("voc") and voc.recognises(tree):
        readers["voc"] = lambda: voc.VocDataset(tree, request)
    if considers("yolo") and ((configs := yolo.find_configs(tree)) or yolo.has_label_folders(tree) or request.layout):
        readers["yolo"] = lambda: yolo.YoloDataset(tree, tree.only(configs, "YAMLs") if configs else None, request)
    if considers("coco") and (files := coco.find_files(tree)):
        readers["coco"] = lambda: coco.CocoDataset(tree, files, request)
    if considers("csv") and (tables := table.find_tables(tree, request)):
        readers["csv"] = lambda: table.read(tree, tables, request)
    if considers("masks") and (request.masks or masks.recognises(tree)):
        readers["masks"] = lambda: masks.read(tree, request)
    return readers


def _refuse_unknown_labels(tree: Tree) -> None:
    candidates = tree.ending_in("txt", "json", "jsonl", "xml", "csv", "mat", "pts")
    stems = {stem_of(path) for path in tree.images} if candidates else set()
    for path in candidates:
        if stem_of(path) in stems or name_of(path).startswith(_LABEL_FILES):
            raise DataError(
                f"{tree.show(path)} looks like labels in a layout that augcli can't carry. Convert them to YOLO, COCO, "
                "VOC or CSV (--layout yolo reads .txt files beside images), or add --layout folders to leave them out."
            )
