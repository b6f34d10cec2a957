"""YOLO data sets: images/ beside labels/, with or without a data set YAML."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from itertools import combinations
from typing import Any

import yaml

from augcli.datasets.model import Annotation, Dataset, Entry, Request, Sample
from augcli.datasets.paths import fold, folder_of, name_of, relative, relocated, stem_of, without_extension
from augcli.datasets.splits import hold_out_by_name, kind_of, mark_folder_splits
from augcli.datasets.tree import Finder, Tree
from augcli.datasets.yolo_rows import Row, YoloRows, guess_keypoint_shape, parse_rows
from augcli.errors import DataError, counted, some
from augcli.spec.nodes import yaml_complaint
from augcli.store import join

_SPLITS = ("train", "val", "test")
_NAME_FILES = ("classes.txt", "labels/classes.txt", "obj.names")


def _label_folder(folder: str) -> str:
    parts = folder.split("/")
    places = [at for at, part in enumerate(parts) if part.lower() == "images"]
    return "/".join([*parts[: places[-1]], "labels", *parts[places[-1] + 1 :]]) if places else folder


def find_configs(tree: Tree) -> list[str]:
    texts = {
        path: tree.read(path).replace(b"\0", b"").lower() for path in tree.ending_in("yaml", "yml") if "/" not in path
    }
    return [path for path, text in texts.items() if b"train" in text and (b"names" in text or b"nc:" in text)]


def has_label_folders(tree: Tree) -> bool:
    wanted = {fold(labels) for folder in tree.folders if (labels := _label_folder(folder)) != folder}
    return any(fold(folder_of(path)) in wanted for path in tree.ending_in("txt"))


def _load_config(tree: Tree, path: str) -> dict[str, Any]:
    try:
        # Every value as text, or a class named `no` would turn into false.
        loaded = yaml.load(tree.read(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise DataError(yaml_complaint(error, tree.show(path))) from None
    config = {str(key).lower(): value for key, value in loaded.items()} if isinstance(loaded, dict) else {}
    config = {key: value for key, value in config.items() if value not in ("", "null", "~", [])}
    config = {kind_of(key) or key: config.get(kind_of(key), value) for key, value in config.items()}
    if not config.keys() & set(_SPLITS):
        raise DataError(f"{tree.show(path)} is not a YOLO data set: it has no train key. The order is SPEC IN OUT.")
    return config


class YoloDataset(Dataset):
    layout = "yolo"

    def __init__(self, tree: Tree, config_path: str | None, request: Request) -> None:
        super().__init__(tree.store, tree.root, [])
        self._config_path = config_path or "data.yaml"
        self._config = _load_config(tree, config_path) if config_path else {}
        self._homes: list[str] = []
        """For each sample, the folder that the YAML lists it by; empty if it is in a list file."""
        self._aliases: dict[str, str] = {}
        """Splits that the YAML gives the very images of an earlier one."""
        self._name_file: tuple[str, bytes] | None = None
        if config_path:
            self._gather_listed(tree, request)
        else:
            self._gather_all(tree)
        try:
            self._read_labels(Tree(self.store, self.root, tree.skip), request)
        except (ValueError, TypeError):
            raise DataError(
                f"{tree.show(self._config_path)}: names, nc, kpt_shape or flip_idx is malformed. They look like: "
                "names: [cat, dog], kpt_shape: [3, 3], flip_idx: [0, 2, 1]."
            ) from None

    @property
    def has_objects(self) -> bool:
        return True

    def _gather_all(self, tree: Tree) -> None:
        self.samples = [
            Sample(path, tree.location(path), folder_of(path), number=n) for n, path in enumerate(tree.images)
        ]
        self.unreadable = tree.unreadable
        mark_folder_splits(self.samples, self.store, self.root)
        for sample in self.samples:
            parts = sample.folder.split("/")
            last = max(
                (at for at, part in enumerate(parts) if part.lower() == "images" or part == sample.split), default=0
            )
            self._homes.append("/".join(parts[: last + 1]) or ".")
        if found := next((path for path in _NAME_FILES if path in tree.others), None):
            self._name_file = found, tree.read(found)
            self._config["names"] = [line.strip() for line in self._text(tree.location(found)) if line.strip()]

    def _text(self, location: str) -> list[str]:
        try:
            return self.store.read(location).decode("utf-8-sig").splitlines()
        except UnicodeDecodeError:
            raise DataError(f"{self.store.show(location)} is not UTF-8 text. Save it with that encoding.") from None

    def _gather_listed(self, tree: Tree, request: Request) -> None:
        base = posixpath.normpath(posixpath.join(tree.root, str(self._config.get("path", "")).replace("\\", "/")))
        listed: dict[str, dict[str, str]] = {}
        for split in _SPLITS:
            entries = self._config.get(split, [])
            listed[split] = {}
            for entry in entries if isinstance(entries, list) else [entries]:
                listed[split] |= self._images_of(tree, base, split, str(entry).replace("\\", "/"))
        for earlier, split in combinations(_SPLITS, 2):
            if listed[split] and listed[split].keys() == listed[earlier].keys():
                self._aliases[split], listed[split] = earlier, {}
        if self._aliases.get("val") and not request.spec.split:
            self.notes.append("The YAML validates on its training images. Add split: {val: 0.2} to hold some out.")
        # An image that is listed twice is held out.
        found = {location: (split, home) for split in _SPLITS for location, home in listed[split].items()}
        if not all(location.startswith(self.root + "/") for location in found):
            folders = [folder_of(location) for location in found]
            self.root = posixpath.commonpath([*folders, *map(_label_folder, folders)])
        self.unreadable = {relative(location, self.root): why for location, why in self.unreadable.items()}
        for number, (location, (split, home)) in enumerate(sorted(found.items())):
            path = relative(location, self.root)
            self.samples.append(Sample(path, location, folder_of(path), split, number=number))
            self._homes.append(home and (relative(home, self.root) or "."))
        hold_out_by_name(self.samples)

    def _images_of(self, tree: Tree, base: str, split: str, entry: str) -> dict[str, str]:
        """Each image's location, and the folder that the entry names if it is not a list."""
        # Roboflow writes ../train/images for a folder that lies beside the YAML.
        tries = ((base, entry), (tree.root, entry), (tree.root, entry.removeprefix("../")))
        for place in (posixpath.normpath(posixpath.join(*pair)) for pair in tries):
            if self.store.is_folder(place):
                inner = Tree(self.store, place, tree.skip)
                self.unreadable |= {inner.location(path): why for path, why in inner.unreadable.items()}
                return dict.fromkeys(map(inner.location, inner.images), place)
            if self.store.is_file(place):
                finder, bases = Finder(self.store), [folder_of(place), base, tree.root]
                lines = [line.strip() for line in self._text(place) if line.strip()]
                guesses = (posixpath.normpath(posixpath.join(bases[0], line.replace("\\", "/"))) for line in lines)
                return {finder.find(bases, line) or guess: "" for line, guess in zip(lines, guesses, strict=True)}
        message = f"{tree.show(self._config_path)}: {split} is '{entry}', which does not exist"
        if split == "train":
            raise DataError(f"{message}. Correct it, or the path key.")
        self.notes.append(f"{message}, so it is left out.")
        return {}

    def _read_labels(self, tree: Tree, request: Request) -> None:
        files = self._label_files(tree)
        rows: dict[int, list[Row]] = {}

        def load(sample: Sample) -> None:
            try:
                rows[sample.number] = parse_rows(self.store.read(tree.location(files[sample.number])))
            except OSError as error:
                sample.problem = f"can't read {files[sample.number]}: {error.strerror}"
            except ValueError as error:
                sample.problem = f"{files[sample.number]}:{error}"

        list(self.store.each(load, [sample for sample in self.samples if sample.number in files]))
        self.format = format = self._format([values for each in rows.values() for _, values in each], request)
        for sample in self.samples:
            sample.annotation = Annotation(files=((_label_folder(sample.folder), ".txt"),), fractions=True)
            try:
                sample.annotation.objects = [format.read(row) for row in rows.pop(sample.number, [])]
            except ValueError as error:
                sample.problem = f"{files[sample.number]}:{error}"
            sample.classes = tuple(dict.fromkeys(self._names[item.category] for item in sample.annotation.objects))

    def _label_files(self, tree: Tree) -> dict[int, str]:
        wanted = {fold(folder) for sample in self.samples for folder in (sample.folder, _label_folder(sample.folder))}
        texts = {
            fold(without_extension(path)): path for path in tree.ending_in("txt") if fold(folder_of(path)) in wanted
        }
        files = {}
        for sample in self.samples:
            keys = (
                fold(join(folder, stem_of(sample.path))) for folder in (_label_folder(sample.folder), sample.folder)
            )
            if path := next((texts[key] for key in keys if key in texts), None):
                files[sample.number] = path
        if self.samples and not files:
            raise DataError(
                f"{tree.show()} has no label file named after an image. For plain images, add --layout folders."
            )
        if bare := len(self.samples) - len(files):
            self.notes.append(f"{counted(bare, 'image')} with no label file, taken as background.")
        if unused := sorted(
            path for path in {*texts.values()} - {*files.values()} if "/" in path and name_of(path) != "classes.txt"
        ):
            self.notes.append(f"{counted(len(unused), 'label file')} with no image: {some(unused, 3)}.")
        return files

    def _format(self, rows: list[list[float]], request: Request) -> YoloRows:
        names = self._config.get("names", [])
        self._names = {
            int(key): str(name) for key, name in (names.items() if isinstance(names, dict) else enumerate(names))
        }
        count = max(self._names) + 1 if self._names else int(self._config["nc"]) if "nc" in self._config else None
        highest = count - 1 if count else int(min(max((row[0] for row in rows), default=0), 99_999))
        self._names = {key: self._names.get(key, str(key)) for key in range(highest + 1)}
        self.class_names = list(self._names.values())
        kind = request.spec.labels.kind
        shape = None
        if kind in (None, "keypoints"):
            points, dimensions = map(int, self._config.get("kpt_shape") or guess_keypoint_shape(rows) or (0, 3))
            shape = (points, dimensions) if points else None
            if dimensions not in (2, 3):
                raise ValueError
        if kind == "keypoints" and not shape:
            raise DataError("labels.kind is keypoints, so the data set YAML needs kpt_shape, as in kpt_shape: [17, 3].")
        # One malformed row must not decide how all the others are read.
        lengths = {len(row) for row in rows if len(row) % 2 and len(row) >= 5}
        kind = kind or (
            "keypoints" if shape else "oriented" if lengths == {9} else "polygons" if lengths - {5} else "boxes"
        )
        order = [int(index) for index in self._config.get("flip_idx", [])]
        if shape and order and sorted(order) != list(range(shape[0])):
            raise ValueError
        ids: dict[str, list[Any]] = {str(key): [key] for key in self._names}
        ids |= {name: [key] for key, name in self._names.items()}
        return YoloRows(ids, dict.fromkeys(self._names, order) if order else {}, kind, shape or (0, 3), highest + 1)

    def move(self, sample: Sample, split: str) -> None:
        home = self._homes[sample.number]
        self._homes[sample.number] = home and posixpath.normpath(relocated(home, sample.split, split))
        super().move(sample, split)

    def _splits(self) -> dict[str, set[str]]:
        """The folders that the new YAML names for each split. An empty name calls for a list file."""
        homes, folders = defaultdict(set), defaultdict(set)
        for sample in self.samples:
            homes[split := kind_of(sample.split) or "train"].add(self._homes[sample.number])
            folders[split].add(f"{sample.folder}/")
        for split, own in homes.items():
            starts = tuple("" if home == "." else f"{home}/" for home in own)
            if not all(folder.startswith(starts) == (other == split) for other in folders for folder in folders[other]):
                own.add("")  # Its folders don't hold exactly its images.
        return {split: homes[split] for split in _SPLITS if split in homes}

    def index_paths(self) -> list[str]:
        lists = [f"{split}.txt" for split, homes in self._splits().items() if "" in homes]
        return [*lists, *([self._name_file[0]] if self._name_file else []), self._config_path]

    def index_files(self, entries: Iterable[Entry]) -> dict[str, bytes]:
        # With no path key, trainers look beside the YAML, so OUT can be moved.
        config: dict[str, Any] = {}
        lists: dict[str, list[str]] = {}
        for split, homes in self._splits().items():
            config[split] = f"{split}.txt" if "" in homes else sorted(homes) if len(homes) > 1 else min(homes)
            if "" in homes:
                lists[split] = []
        for sample, record in entries if lists else ():
            lists.get(kind_of(sample.split) or "train", []).append(f"./{record.path}\n")
        for split, earlier in self._aliases.items():
            if earlier in config:
                config.setdefault(split, copy(config[earlier]))
        config |= {"nc": len(self._names), "names": self.class_names}
        assert isinstance(self.format, YoloRows)
        if self.format.kind == "keypoints":
            config["kpt_shape"] = list(self.format.keypoint_shape)
            if order := self.format.mirrored_keypoints.get(0):
                config["flip_idx"] = order
        dropped = {"path", "download", *_SPLITS, *config}
        config |= {key: value for key, value in self._config.items() if key not in dropped and key != "channels"}
        files = {f"{split}.txt": "".join(lines).encode(errors="surrogateescape") for split, lines in lists.items()}
        files |= dict([self._name_file] if self._name_file else [])
        text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None)
        return files | {self._config_path: text.encode()}
