"""Images paired with masks: in a parallel folder, or beside them under a suffix."""

import re
from collections import defaultdict

from augcli.datasets.model import Annotation, Dataset, Request, Sample
from augcli.datasets.paths import fold, folder_of, name_of, relative, stem_of
from augcli.datasets.splits import mark_folder_splits
from augcli.datasets.tree import Tree
from augcli.errors import DataError, counted, some
from augcli.store import join

_IMAGE_WORD = r"images?|imgs?|jpegimages|rgb|inputs?|frames?|leftimg8bit"
_MASK_WORD = r"masks?|labels?|annotations?|annot|ann|seg|segs|segmentations?|gt|ground_?truths?|trimaps?|targets?"
_MASK_WORD += r"|gt(?:fine|coarse)(?:_labelids)?"  # Cityscapes.
_MASK_SUFFIX = re.compile(rf"[-_. ](?:{_MASK_WORD}|l|m)$")
_SURE_SUFFIX = re.compile(r"[-_. ](?:mask|seg|segmentation|gt)$")
_IMAGE_SUFFIX = re.compile(rf"[-_. ](?:{_IMAGE_WORD}|sat)$")


def _partner_folders(tree: Tree) -> dict[str, list[str]]:
    """For each folder of images, the folders that hold its masks."""
    children = defaultdict(set)
    for folder in tree.folders:
        parts = folder.split("/")
        for depth, name in enumerate(parts):
            children["/".join(parts[:depth])].add(name)
    pairs = defaultdict(list)
    for parent, names in children.items():
        for masks in sorted(names):
            if match := re.fullmatch(rf"(.*?)[-_ ]?(?:{_MASK_WORD})((?:[-_ ].*)?)", masks, re.IGNORECASE):
                before, after = map(re.escape, match.groups())
                word = rf"[-_ ]?(?:{_IMAGE_WORD})"
                pattern = rf"{before}(?:{word})?{after}" if before else rf"{word}{after}"
                for images in sorted(names):
                    if re.fullmatch(pattern, images, re.IGNORECASE):
                        pairs[join(parent, images)].append(join(parent, masks))
    return pairs


def _suffixed(tree: Tree) -> set[str]:
    """Masks that lie beside their images, as a_mask.png beside a.jpg."""
    marked = {path: found for path in tree.images if (found := _SURE_SUFFIX.search(fold(stem_of(path))))}
    stems = {(folder_of(path), _key(path)) for path in tree.images if path not in marked} if marked else set()
    return {path for path, found in marked.items() if (folder_of(path), found.string[: found.start()]) in stems}


def _key(path: str) -> str:
    return _IMAGE_SUFFIX.sub("", fold(stem_of(path)))


def recognises(tree: Tree) -> bool:
    return bool(_partner_folders(tree) or _suffixed(tree))


def read(tree: Tree, request: Request) -> Dataset:
    if request.masks:
        return _read_apart(tree, request.masks)
    pairs, beside = _partner_folders(tree), _suffixed(tree)
    if not pairs and not beside:
        raise DataError(f"{tree.show()} has no folder of masks beside its images. Name one with --masks.")
    roots = tuple(root + "/" for roots in pairs.values() for root in roots)
    masks = {path for path in tree.images if path.startswith(roots)} or beside
    index = _Index({path: tree.location(path) for path in masks})
    samples = [Sample(path, tree.location(path), folder_of(path)) for path in tree.images if path not in masks]
    for sample in samples:
        if not pairs:
            index.pair(sample, [sample.folder] * (sample.folder in index.folders), "_mask.png")
        for images, partners in pairs.items():
            if sample.path.startswith(images + "/"):
                index.pair(sample, [root + sample.folder[len(images) :] for root in partners], ".png")
    return _dataset(tree, samples, index)


def _read_apart(tree: Tree, masks: str) -> Dataset:
    """IN holds the images and --masks their masks. OUT gets images/ and masks/."""
    if not tree.store.is_folder(masks):
        raise DataError(f"--masks {tree.store.show(masks)} is not a folder.")
    found = Tree(tree.store, masks, tree.skip)
    index = _Index({join("masks", path): found.location(path) for path in found.images})
    inside = relative(masks, tree.root) + "/"
    paths = [path for path in tree.images if not path.startswith(inside)]
    # With the masks inside IN, the images usually have a folder of their own too.
    top = {path.partition("/")[0] for path in paths}
    strip = len(top) == 1 and "/" in paths[0] and join("masks", folder_of(paths[0])) not in index.folders
    samples = []
    for path in paths:
        within = folder_of(path.partition("/")[2] if strip else path)
        samples.append(sample := Sample(path, tree.location(path), join("images", within)))
        index.pair(sample, [join("masks", within)], ".png")
    return _dataset(tree, samples, index)


class _Index:
    def __init__(self, locations: dict[str, str]) -> None:
        self.unused = set(locations.values())
        self.folders = {folder_of(path) for path in locations}
        self._by_stem: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._by_base: dict[tuple[str, str], list[str]] = defaultdict(list)
        for path, location in sorted(locations.items()):
            stem = fold(stem_of(path))
            self._by_stem[folder_of(path), stem].append(location)
            self._by_base[folder_of(path), _MASK_SUFFIX.sub("", stem)].append(location)

    def pair(self, sample: Sample, folders: list[str], ending: str) -> None:
        masks, files = [], []
        for folder in folders:
            keys = [
                (folder, key) for key in (fold(stem_of(sample.path)), _key(sample.path), fold(name_of(sample.path)))
            ]
            found = next((table[key] for key in keys for table in (self._by_stem, self._by_base) if key in table), [])
            self.unused -= set(found)
            if len(found) == 1:
                masks += found
                files.append((folder, ending))
            elif found:
                sample.problem = f"it has several masks, {some([name_of(path) for path in found])}; keep one"
            elif folder in self.folders or not sample.folder.lower().count("test"):
                sample.problem = f"it has no mask in {folder or 'its folder'}; add one, or exclude the image"
        if masks:
            sample.annotation = Annotation(masks=tuple(masks), files=tuple(files))


def _dataset(tree: Tree, samples: list[Sample], index: _Index) -> Dataset:
    if samples and not any(sample.annotation for sample in samples):
        raise DataError(
            f"{tree.show()} seems to hold masks, but none is named after an image, as a.png or a_mask.png is "
            "after a.jpg. Rename them, or add --layout folders if they are ordinary images."
        )
    mark_folder_splits(samples, tree.store, tree.root)
    dataset = Dataset(tree.store, tree.root, samples)
    dataset.layout, dataset.unreadable, dataset.passed_over = "masks", tree.unreadable, tree.others
    if index.unused:
        dataset.notes.append(
            f"{counted(len(index.unused), 'mask')} with no image: {some(sorted(map(name_of, index.unused)), 3)}."
        )
    if bare := sum(not sample.annotation and not sample.problem for sample in samples):
        dataset.notes.append(f"{counted(bare, 'image')} in folders without masks, written without one.")
    return dataset
