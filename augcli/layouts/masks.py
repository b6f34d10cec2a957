"""Images paired with masks: in a parallel folder, or beside them under a suffix."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import replace

from augcli.data import Dataset, Layer, Sample
from augcli.data.paths import fold, folder_of, name_of, relative, stem_of
from augcli.errors import DataError, counted, some
from augcli.layouts.base import Layout, Listed, Place, Request, Writer, split_folder
from augcli.layouts.inventory import Tree
from augcli.layouts.splits import split_by_folder
from augcli.spec import Spec
from augcli.store import join

NAMES_FILE = "classes.txt"
_NAMES_FILES = (NAMES_FILE, "class_names.txt")
"""Names the values of masks, a line for each from 0."""

_IMAGE_WORD = r"images?|imgs?|jpegimages|rgb|inputs?|frames?|leftimg8bit"
_MASK_WORD = r"masks?|labels?|annotations?|annot|ann|seg|segs|segmentations?|gt|ground_?truths?|trimaps?|targets?"
_MASK_WORD += r"|gt(?:fine|coarse)(?:_labelids)?"  # Cityscapes.
_MASK_SUFFIX = re.compile(rf"[-_. ](?:{_MASK_WORD}|l|m)$")
_SURE_SUFFIX = re.compile(r"[-_. ](?:mask|seg|segmentation|gt)$")
_IMAGE_SUFFIX = re.compile(rf"[-_. ](?:{_IMAGE_WORD}|sat)$")


def _holds_images_for(images: str, masks: str) -> bool:
    """Whether two folders are named as images and their masks: train_images and train_masks."""
    if not (match := re.fullmatch(rf"(.*?)[-_ ]?(?:{_MASK_WORD})((?:[-_ ].*)?)", masks, re.IGNORECASE)):
        return False
    before, after = map(re.escape, match.groups())
    word = rf"[-_ ]?(?:{_IMAGE_WORD})"
    return bool(re.fullmatch(rf"{before}(?:{word})?{after}" if before else word + after, images, re.IGNORECASE))


def _partner_folders(tree: Tree) -> dict[str, list[str]]:
    """For each folder of images, the folders that hold its masks."""
    children = defaultdict(set)
    for folder in tree.folders:
        parts = folder.split("/")
        for depth, name in enumerate(parts):
            children["/".join(parts[:depth])].add(name)
    pairs = defaultdict(list)
    for parent, names in children.items():
        for masks in sorted(name for name in names if re.search(_MASK_WORD, name, re.IGNORECASE)):
            for images in sorted(names):
                if _holds_images_for(images, masks):
                    pairs[join(parent, images)].append(join(parent, masks))
    return pairs


def _suffixed(tree: Tree) -> set[str]:
    """Masks that lie beside their images, as a_mask.png beside a.jpg."""
    marked = {path: found for path in tree.images if (found := _SURE_SUFFIX.search(fold(stem_of(path))))}
    stems = {(folder_of(path), _key(path)) for path in tree.images if path not in marked} if marked else set()
    return {path for path, found in marked.items() if (folder_of(path), found.string[: found.start()]) in stems}


def _key(path: str) -> str:
    return _IMAGE_SUFFIX.sub("", fold(stem_of(path)))


def _find(tree: Tree, request: Request) -> Callable[[], Dataset] | None:
    if masks := request.masks:
        return lambda: _read_apart(tree, masks)
    if pairs := _partner_folders(tree):
        return lambda: _read_parallel(tree, pairs)
    if beside := _suffixed(tree):
        return lambda: _read_beside(tree, beside)
    return None


def _sources(tree: Tree, masks: set[str]) -> list[Sample]:
    return [Sample(path, tree.location(path), folder_of(path)) for path in tree.images if path not in masks]


def _read_parallel(tree: Tree, pairs: dict[str, list[str]]) -> Dataset:
    def mask_folders(sample: Sample) -> list[str]:
        homes = [images for images in pairs if sample.path.startswith(images + "/")]
        return [root + sample.folder[len(home) :] for home in homes[-1:] for root in pairs[home]]

    roots = tuple(root + "/" for roots in pairs.values() for root in roots)
    masks = {path for path in tree.images if path.startswith(roots)}
    index = _MaskIndex({path: tree.location(path) for path in masks})
    return _dataset(tree, [index.paired(sample, mask_folders(sample)) for sample in _sources(tree, masks)], index)


def _read_beside(tree: Tree, masks: set[str]) -> Dataset:
    index = _MaskIndex({path: tree.location(path) for path in masks})
    samples = [index.paired(sample, index.folders & {sample.folder}) for sample in _sources(tree, masks)]
    return _dataset(tree, samples, index)


def _read_apart(tree: Tree, masks: str) -> Dataset:
    """IN holds the images and --masks their masks. They count as lying in images/ and masks/."""
    if not tree.store.is_folder(masks):
        raise DataError(f"--masks {tree.store.show(masks)} is not a folder.")
    found = Tree(tree.store, masks, tree.skip)
    index = _MaskIndex({join("masks", path): found.location(path) for path in found.images})
    inside = relative(masks, tree.root) + "/"
    paths = [path for path in tree.images if not path.startswith(inside)]
    # With the masks inside IN, the images usually have a folder of their own too.
    tops = {path.partition("/")[0] for path in paths}
    has_own_folder = len(tops) == 1 and "/" in paths[0] and join("masks", folder_of(paths[0])) not in index.folders
    samples = []
    for path in paths:
        within = folder_of(path.partition("/")[2] if has_own_folder else path)
        sample = Sample(path, tree.location(path), join("images", within))
        samples.append(index.paired(sample, [join("masks", within)]))
    return _dataset(tree, samples, index)


class _MaskIndex:
    def __init__(self, locations: dict[str, str]) -> None:
        self.unused = set(locations.values())
        self.folders = {folder_of(path) for path in locations}
        self._by_stem: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._by_base: dict[tuple[str, str], list[str]] = defaultdict(list)
        for path, location in sorted(locations.items()):
            stem = fold(stem_of(path))
            self._by_stem[folder_of(path), stem].append(location)
            self._by_base[folder_of(path), _MASK_SUFFIX.sub("", stem)].append(location)

    def _named_after(self, image: str, folder: str) -> list[str]:
        keys = [(folder, key) for key in (fold(stem_of(image)), _key(image), fold(name_of(image)))]
        return next((table[key] for key in keys for table in (self._by_stem, self._by_base) if key in table), [])

    def paired(self, sample: Sample, folders: Iterable[str]) -> Sample:
        layers, problem = [], ""
        for folder in folders:
            found = self._named_after(sample.path, folder)
            self.unused -= set(found)
            if len(found) == 1:
                layers.append(Layer(found[0], folder))
            elif found:
                problem = f"it has several masks, {some([name_of(path) for path in found])}; keep one"
            elif folder in self.folders or "test" not in sample.folder.lower():
                problem = f"it has no mask in {folder or 'its folder'}; add one, or exclude the image"
        return replace(sample, layers=tuple(layers), problem=problem)


def _dataset(tree: Tree, samples: list[Sample], index: _MaskIndex) -> Dataset:
    if samples and not any(sample.layers for sample in samples):
        raise DataError(
            f"{tree.show()} seems to hold masks, but none is named after an image, as a.png or a_mask.png is "
            "after a.jpg. Rename them, or add --layout folders if they are ordinary images."
        )
    notes = []
    if unused := sorted(map(name_of, index.unused)):
        notes.append(f"{counted(len(unused), 'mask')} with no image: {some(unused, 3)}.")
    if bare := sum(not sample.layers and not sample.problem for sample in samples):
        notes.append(f"{counted(bare, 'image')} in folders without masks, written without one.")
    return Dataset(
        layout="masks",
        store=tree.store,
        root=tree.root,
        samples=split_by_folder(samples, tree.store, tree.root),
        mask_names=read_mask_names(tree),
        notes=tuple(notes),
        unreadable=tree.unreadable,
        passed_over=[path for path in tree.others if path not in _NAMES_FILES],
    )


def read_mask_names(tree: Tree) -> tuple[str, ...]:
    found = next((name for name in _NAMES_FILES if tree.store.is_file(tree.location(name))), None)
    return tuple(tree.lines(found)) if found else ()


class MaskWriter(Writer):
    """Writes the names of the masks' values too, where they have any."""

    name = "masks"

    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        super().__init__(dataset, spec)
        self.mask_names = dataset.mask_names

    def schema(self) -> dict[str, str]:
        return {f"mask value {value}": name for value, name in enumerate(self.mask_names)}

    def index_paths(self, entries: Iterable[Any]) -> list[str]:
        return [NAMES_FILE] if self.mask_names else []

    def index_files(self, paths: list[str], outputs: Iterable[Listed]) -> dict[str, bytes]:
        return {NAMES_FILE: as_lines(self.mask_names)} if self.mask_names else {}


def as_lines(names: Iterable[str]) -> bytes:
    return "".join(" ".join(name.split()) + "\n" for name in names).encode(errors="surrogateescape")


class StandardMasks(MaskWriter):
    holds = frozenset({"masks"})
    needs_mask_ids = True

    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        super().__init__(dataset, spec)
        self._paints = dataset.derive == "masks"

    def place(self, sample: Sample) -> Place:
        split = split_folder(sample)
        return Place(f"images/{split}", ((f"masks/{split}", ".png"),) if sample.layers or self._paints else ())


def _portable(dataset: Dataset, to: str) -> Dataset:
    if several := next((sample for sample in dataset.samples if len(sample.layers) > 1), None):
        folders = " and ".join(layer.folder for layer in several.layers)
        raise DataError(
            f"IN has masks in {folders}, and to: {to} takes one for each image. Give the folder of images as IN, "
            "and the masks that you mean with --masks."
        )
    return dataset


LAYOUT = Layout("masks", MaskWriter, StandardMasks, _find, portable=_portable)
