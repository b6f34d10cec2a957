"""The registry of layouts, and the recognition of IN."""

from augcli.codec import READABLE, extension_of, is_image_name
from augcli.data import Dataset
from augcli.data.paths import folder_of, name_of
from augcli.errors import DataError, SpecError, nearest_name
from augcli.layouts import arrays, coco, folders, guard, masks, table, voc, yolo
from augcli.layouts.base import Layout, Request, Writer
from augcli.layouts.inventory import Tree
from augcli.spec import Spec
from augcli.store import Store

_REGISTRY = (
    folders.LAYOUT,
    arrays.LAYOUT,
    voc.LAYOUT,
    yolo.LAYOUT,
    coco.LAYOUT,
    table.LAYOUT,
    masks.LAYOUT,
)
LAYOUTS = {layout.name: layout for layout in _REGISTRY}

_ARCHIVES = ("zip", "tar", "gz", "tgz", "bz2", "xz", "7z", "rar", "zst")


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
    return (standard or layout_of(dataset).mirror)(dataset, spec)


def open_dataset(store: Store, location: str, request: Request) -> Dataset:
    if request.layout not in (None, *LAYOUTS):
        raise DataError(f"There is no layout '{request.layout}'. {nearest_name(request.layout or '', LAYOUTS)}")
    try:
        if store.is_folder(location):
            tree = Tree(store, location, request.out)
            dataset = _open_folder(tree, request)
            return dataset.noting(*guard.left_out(tree, dataset))
        if store.is_file(location):
            return _open_file(store, location, request)
    except OSError as error:
        raise DataError(f"Can't read {error.filename or store.show(location)}: {error.strerror}.") from None
    raise DataError(f"{store.show(location)} does not exist. IN is a folder, an image, a CSV or a label file.")


def _open_file(store: Store, location: str, request: Request) -> Dataset:
    tree, name = Tree(store, folder_of(location) or "/", request.out), name_of(location)
    extension = extension_of(name).lower()
    readers = {each: layout for layout in _REGISTRY for each in layout.extensions}
    layout = table.LAYOUT if request.layout == "csv" else readers.get(extension)
    if request.masks and layout is not table.LAYOUT:
        raise DataError("--masks goes with a folder of images or a CSV as IN.")
    if layout and layout.read_file:
        return layout.read_file(tree, name, request)
    if is_image_name(name):
        return folders.read_one(store, location)
    if extension in _ARCHIVES:
        raise DataError(f"{store.show(location)} is an archive. Unpack it, and give the folder as IN.")
    raise DataError(
        f"{store.show(location)} is not an input that augcli reads. Give a folder, a label file "
        f"({', '.join(sorted(readers))}) or one image ({', '.join(sorted(READABLE))}). Save a spreadsheet as CSV."
    )


def _open_folder(tree: Tree, request: Request) -> Dataset:
    if request.layout == "folders":
        return folders.read(tree)
    readers = {
        layout.name: read
        for layout in _REGISTRY
        if request.layout in (None, layout.name) and layout.find and (read := layout.find(tree, request))
    }
    if len(readers) == 1:
        return readers.popitem()[1]()
    if request.layout:
        raise DataError(f"{tree.show()} does not hold a {request.layout} data set. Leave out --layout.")
    if not readers:
        guard.refuse_unknown_labels(tree)
        return folders.read(tree)
    if len(readers) == 2 and "masks" in readers:
        # A label file may name the very masks that lie beside the images.
        dataset = next(read for name, read in readers.items() if name != "masks")()
        if dataset.has_masks and dataset.layout != "voc":
            return dataset
    raise DataError(f"{tree.show()} holds labels as {' and '.join(readers)}. Choose what to carry with --layout.")
