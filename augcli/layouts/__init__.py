"""The registry of layouts, and the recognition of IN."""

from augcli.codec import READABLE, extension_of, is_image_name
from augcli.codec.foreign import foreign_by_name
from augcli.data import Dataset
from augcli.data.paths import folder_of, name_of
from augcli.errors import DataError, SpecError, nearest_name
from augcli.layouts import (
    arrays,
    coco,
    cvat,
    dota,
    folders,
    huggingface,
    kitti,
    label_studio,
    labelme,
    masks,
    sidecars,
    table,
    voc,
    yolo,
)  # fmt: skip
from augcli.layouts.base import Layout, Request, Writer
from augcli.layouts.companions import WithCompanions
from augcli.layouts.doubt import Doubt
from augcli.layouts.inventory import Tree
from augcli.layouts.pairs import given_roles, with_pairs
from augcli.layouts.recognition import read_folder
from augcli.layouts.settling import with_chosen_images, with_settled_splits
from augcli.layouts.surroundings import notes_on_file
from augcli.spec import Spec
from augcli.store import Store, join

_REGISTRY = (
    folders.LAYOUT,
    arrays.LAYOUT,
    voc.LAYOUT,
    labelme.LAYOUT,
    dota.LAYOUT,
    kitti.LAYOUT,
    yolo.LAYOUT,
    cvat.LAYOUT,
    label_studio.LAYOUT,
    coco.LAYOUT,
    huggingface.LAYOUT,
    table.LAYOUT,
    masks.LAYOUT,
    sidecars.LAYOUT,
)
"""Where two hold the same labels, the earlier one is carried."""
LAYOUTS = {layout.name: layout for layout in _REGISTRY}


def layout_of(dataset: Dataset) -> Layout:
    return LAYOUTS[{"list": "folders", "arrays": "npz"}.get(dataset.layout, dataset.layout)]


def check_target(spec: Spec) -> None:
    names = [name for name, layout in LAYOUTS.items() if layout.standard]
    if spec.to not in (None, *names):
        raise SpecError(
            f"to is '{spec.to}', which is no layout that augcli writes. {nearest_name(str(spec.to), names)}"
        )


def writer_for(dataset: Dataset, spec: Spec) -> Writer:
    standard = LAYOUTS[spec.to].standard if spec.to else None
    writer = (standard or layout_of(dataset).mirror)(dataset, spec)
    lists = () if spec.to or writer.writes_lists else dataset.lists
    return WithCompanions(writer, lists) if lists or not all(each.is_labelled for each in dataset.samples) else writer


def open_dataset(store: Store, location: str, request: Request) -> Dataset:
    if request.layout not in (None, *LAYOUTS):
        raise DataError(f"There is no layout '{request.layout}'. {nearest_name(request.layout or '', LAYOUTS)}")
    try:
        if store.is_folder(location):
            return read_folder(_tree(store, location, request), request, _REGISTRY)
        if store.is_file(location):
            return _open_file(store, location, request)
    except Doubt as doubt:
        raise doubt.beside(request.spec) from None
    except OSError as error:
        raise DataError(f"Can't read {error.filename or store.show(location)}: {error.strerror}.") from None
    raise DataError(f"{store.show(location)} does not exist. IN is a folder, an image, a CSV or a label file.")


def _tree(store: Store, root: str, request: Request) -> Tree:
    patterns = (*request.spec.input.images, *request.spec.input.masks, *request.spec.input.pairs)
    return Tree(store, root, request.out, request.spec.exclude, any(each.lower().endswith(".npy") for each in patterns))


def _open_file(store: Store, location: str, request: Request) -> Dataset:
    folder, name = folder_of(location) or "/", name_of(location)
    extension = extension_of(name).lower()
    if extension in ("json", "xml") and name_of(folder).lower() == "annotations":  # The data set is the folder above.
        folder, name = folder_of(folder), join(name_of(folder), name)
    tree = _tree(store, folder, request)
    readers = (
        [table.LAYOUT] if request.layout == "csv" else [each for each in _REGISTRY if extension in each.extensions]
    )
    if request.masks and readers != [table.LAYOUT]:
        raise DataError("--masks goes with a folder of images or a CSV as IN.")
    for layout in readers:
        if layout.read_file and (dataset := layout.read_file(tree, name, request)):
            dataset = with_settled_splits(tree, with_chosen_images(dataset, request.spec), request.spec)
            if request.pairs or request.spec.input.pairs:
                dataset = with_pairs(dataset, given_roles(tree, request))
            return dataset.noting(*notes_on_file(store, location, dataset))
    if kind := foreign_by_name(name):
        raise DataError(f"{store.show(location)} is {kind}.")
    if is_image_name(name):
        if request.pairs or request.spec.input.pairs:
            raise DataError("Pairs go with a folder or a label file as IN, and not with one image.")
        return folders.read_one(store, location, request.spec)
    kinds = sorted({each for layout in _REGISTRY for each in layout.extensions})
    raise DataError(
        f"{store.show(location)} is not an input that augcli reads. Give a folder, an archive (zip, tar, tar.gz), "
        f"a label file ({', '.join(kinds)}) that lists the images, or one image ({', '.join(sorted(READABLE))}). "
        "Save a spreadsheet as CSV, and a table of pixels with numpy.savez(x=images, y=labels)."
    )
