"""Pascal VOC: JPEGImages/ with Annotations/, masks and ImageSets, or an XML file beside each image."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec

from augcli.codec import is_image_name
from augcli.datasets import voc_xml
from augcli.datasets.model import Annotation, Dataset, Entry, Request, Sample
from augcli.datasets.paths import fold, folder_of, name_of, stem_of, without_extension
from augcli.datasets.splits import kind_of, mark_folder_splits
from augcli.datasets.tree import Tree
from augcli.errors import DataError, counted, some
from augcli.store import join

_MASK_FOLDERS = ("segmentationclass", "segmentationclassaug", "segmentationobject")


def _parts(path: str, names: tuple[str, ...]) -> tuple[str, str, str] | None:
    """A path as its data set's root, a folder with one of these names, and the id under that."""
    parts = without_extension(path).split("/")
    at = next((at for at, part in enumerate(parts[:-1]) if part.lower() in names), None)
    return None if at is None else ("/".join(parts[:at]), parts[at], "/".join(parts[at + 1 :]))


def _image_key(path: str) -> tuple[str, str]:
    root, _, name = _parts(path, ("jpegimages", "images")) or (folder_of(path), "", stem_of(path))
    return root, fold(name)


def _label_files(tree: Tree) -> dict[tuple[str, str], list[str]]:
    """Masks, then the XML, under the key of the image that they belong to."""
    files = defaultdict(list)
    for path in tree.images if any(part in folder.lower() for folder in tree.folders for part in _MASK_FOLDERS) else ():
        if found := _parts(path, _MASK_FOLDERS):
            files[found[0], fold(found[2])].append(path)
    beside = set(tree.beside_images("xml"))
    for path in tree.ending_in("xml"):
        if path in beside:
            files[_image_key(path)].append(path)
        elif found := _parts(path, ("annotations",)):
            files[found[0], fold(found[2])].append(path)
    return files


def recognises(tree: Tree) -> bool:
    files = _label_files(tree)
    return bool(files) and any(_image_key(path) in files for path in tree.images if not _parts(path, _MASK_FOLDERS))


class VocDataset(Dataset):
    layout = "voc"

    def __init__(self, tree: Tree, request: Request) -> None:
        paths = [path for path in tree.images if not _parts(path, _MASK_FOLDERS)]
        super().__init__(tree.store, tree.root, [Sample(path, tree.location(path), folder_of(path)) for path in paths])
        self.unreadable, self._tree, self._is_resplit = tree.unreadable, tree, bool(request.spec.split)
        files = _label_files(tree)
        found = [files.get(_image_key(path), []) for path in paths]
        list(self.store.each(lambda pair: self._annotate(*pair), zip(self.samples, found, strict=True)))
        if bare := found.count([]):
            self.notes.append(f"{counted(bare, 'image')} with no label file, taken as background.")
        if unused := sorted(
            {path for each in files.values() for path in each} - {path for each in found for path in each}
        ):
            self.notes.append(f"{counted(len(unused), 'label file')} with no image: {some(unused, 3)}.")
        self._give_backgrounds_a_file()
        self.class_names = sorted(self.class_counts())
        names = {item.category for sample in self.samples if sample.annotation for item in sample.annotation.objects}
        self.format = voc_xml.VocXml({name: [name] for name in names})
        self._sets = {path: self._read_set(path) for path in tree.ending_in("txt") if _parts(path, ("imagesets",))}
        mark_folder_splits(self.samples, self.store, self.root)
        self._mark_listed_splits()
        spec = request.spec
        numbered = any("segmentationobject" in path.lower() for each in found for path in each)
        if numbered and self.has_objects and (spec.mixes or spec.fill in ("reflect", "wrap")):
            raise DataError("Object masks number each object once. Use a colour as the fill, and no mixing step.")

    @property
    def has_objects(self) -> bool:
        return bool(self.class_names)

    def _annotate(self, sample: Sample, files: list[str]) -> None:
        masks = [path for path in files if is_image_name(path)]
        labels = sample.annotation = Annotation()
        texts = [path for path in files if path not in masks][:1]
        for path in texts:
            try:
                labels = sample.annotation = voc_xml.parse(
                    self.store.read(self._tree.location(path)), self._tree.show(path)
                )
            except (ValueError, OverflowError, OSError) as error:
                sample.problem = f"{path}: {getattr(error, 'strerror', error)}"
        labels.masks = tuple(map(self._tree.location, masks))
        labels.files = (*((folder_of(path), ".png") for path in masks), *((folder_of(path), ".xml") for path in texts))
        sample.classes = tuple(dict.fromkeys(item.category for item in labels.objects if not item.extra.is_part))

    def _give_backgrounds_a_file(self) -> None:
        """Loaders expect an XML for every image, and mixing can bring objects into any."""
        homes = {
            s.folder: s.annotation.files[-1] for s in self.samples if s.annotation and s.annotation.extra is not None
        }
        for sample in self.samples:
            labels = sample.annotation
            if labels and labels.extra is None and not sample.problem and sample.folder in homes:
                labels.files, labels.extra = (*labels.files, homes[sample.folder]), ""

    def _read_set(self, path: str) -> dict[tuple[str, str], str]:
        """Each image that a list names, and the flag that follows it in a list of one class."""
        try:
            lines = [line.strip() for line in self._tree.read(path).decode("utf-8-sig").splitlines() if line.strip()]
        except UnicodeDecodeError:
            raise DataError(f"{self._tree.show(path)} is not UTF-8 text. Save it with that encoding.") from None
        root = (_parts(path, ("imagesets",)) or ("",))[0]
        pairs = [line.rsplit(None, 1) for line in lines]
        if not all(len(pair) == 2 and pair[1] in ("1", "0", "-1") for pair in pairs):
            pairs = [[line, ""] for line in lines]
        return {(root, fold(without_extension(name) if is_image_name(name) else name)): flag for name, flag in pairs}

    def _mark_listed_splits(self) -> None:
        lists = defaultdict[str, set[tuple[str, str]]](set)
        for path, members in self._sets.items():
            lists[kind_of(stem_of(path))] |= members.keys()
        for sample in self.samples:
            key = _image_key(sample.path)
            if split := next((split for split in ("test", "val", "train") if key in lists[split]), ""):
                sample.split, sample.held_out = split, split != "train" and bool(lists["train"])

    def _is_listable(self, sample: Sample) -> bool:
        """Whether lists tell its split, and not the folder that it lies in."""
        return bool(self._sets or _parts(sample.path, ("jpegimages",)))

    def move(self, sample: Sample, split: str) -> None:
        if self._is_listable(sample):
            sample.split = split
        else:
            super().move(sample, split)

    def _lists(self) -> dict[str, dict[tuple[str, str], str]]:
        """The lists to write: those that were read, with those of splits made anew after a spec's split."""
        if not self._is_resplit:
            return self._sets
        lists = defaultdict[str, dict[tuple[str, str], str]](dict)
        families = defaultdict[tuple[str, str], dict[str, str]](dict)
        for path, listed in self._sets.items():
            # Main/cat_train.txt and Main/cat_val.txt are of the family Main/cat_.
            split = stem_of(path).rpartition("_")[2]
            if not kind_of(split):
                lists[path] = listed
                continue
            for key, flag in listed.items():
                families[key][without_extension(path).removesuffix(split)] = flag
        for sample in filter(self._is_listable, self.samples):
            key, kind = _image_key(sample.path), kind_of(sample.split)
            for family, flag in (families[key] or {join(key[0], "ImageSets/Main/"): ""}).items():
                for name in {"": [], "test": ["test"]}.get(kind, [kind, "trainval"]):
                    lists[f"{family}{name}.txt"][key] = flag
        return lists

    def index_paths(self) -> list[str]:
        return list(self._lists())

    def index_files(self, entries: Iterable[Entry]) -> dict[str, bytes]:
        outputs = defaultdict(list)
        for sample, record in entries:
            name = (_parts(record.path, ("jpegimages", "images")) or ("", "", stem_of(record.path)))[2]
            outputs[_image_key(sample.path)].append((name, msgspec.json.decode(record.data)))
        files = {}
        for path, listed in self._lists().items():
            subject = name_of(path).rpartition("_")[0]
            lines = [
                f"{name} {_flag(flag, subject in classes) if subject in self.class_names else flag:>2}".rstrip() + "\n"
                for key, flag in listed.items()
                for name, classes in outputs[key]
            ]
            files[path] = "".join(lines).encode(errors="surrogateescape")
        return files


def _flag(before: str, is_present: bool) -> str:
    """A crop can take a class out of an image, and mixing can bring one in."""
    return before and (("1" if before == "-1" else before) if is_present else "-1")
