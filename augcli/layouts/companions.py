"""What goes into OUT beside any layout: lists of images, and held-out images that have no labels."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import yaml
from msgspec.structs import replace

from augcli.data import ImageList, Sample
from augcli.data.paths import relocated, without_extension
from augcli.data.splits import held_kind, kind_of, renamed_split
from augcli.layouts.base import Finished, Listed, Packed, Place, Writer
from augcli.layouts.cells import path_cell
from augcli.layouts.lists import is_for_both


class WithCompanions(Writer):
    """The entry of an output that a list names is {"lists": [...], "own": the other writer's entry}."""

    def __init__(self, inner: Writer, lists: Sequence[ImageList]) -> None:
        self.name, self.classes, self.holds = inner.name, inner.classes, inner.holds
        self.needs_mask_ids, self.may_have_class_folders = inner.needs_mask_ids, inner.may_have_class_folders
        self._inner, self._lists, self.writes_lists = inner, lists, inner.writes_lists
        self._list_paths: list[str] = []

    def __getstate__(self) -> dict[str, Any]:
        """Workers have no use for the members."""
        return vars(self) | {"_lists": [replace(each, members={}) for each in self._lists]}

    def _in_place(self, sample: Sample) -> Sample:
        """Where lists and not folders tell the splits, the spec's `split` changes only the lists."""
        is_listed = any(each.split for each in self._lists) and not any(map(kind_of, sample.folder.split("/")))
        return replace(sample, moved_from=None) if sample.moved_from is not None and is_listed else sample

    def place(self, sample: Sample) -> Place:
        return self._inner.place(self._in_place(sample)) if sample.is_labelled else Place(sample.folder)

    def pair_files(self, sample: Sample) -> list[tuple[str, str]]:
        return self._inner.pair_files(self._in_place(sample))

    def pack(self, sample: Sample, output: Finished) -> Packed:
        return self._inner.pack(self._in_place(sample), output) if sample.is_labelled else Packed(())

    def entry(self, sample: Sample) -> Any:
        own = self._inner.entry(self._in_place(sample)) if sample.is_labelled else None
        lines = {line[:2]: line for line in self._lines(sample)}
        return {"lists": list(lines.values()), "own": own} if lines else own

    def _lines(self, sample: Sample) -> Iterator[tuple[Any, ...]]:
        kind = kind_of(sample.split) or "train"
        named = [each for each in self._lists if sample.path in each.members]
        is_at_home = any(kind_of(each.split) == kind and not _lacks_own_list(each, sample) for each in named)
        fitting = [each for each in named if _may_name(each, sample, kind)]
        if not is_at_home and (models := [each for each in named or self._lists if each.split]) and sample.split:
            fitting.append(self._list_for(kind, models[0]))
        for each in fitting:
            yield each.path, each.key, each.members.get(sample.path, 0), each.depth, each.has_extensions, each.has_masks

    def _list_for(self, kind: str, model: ImageList) -> ImageList:
        own = next((each for each in self._lists if kind_of(each.split) == kind and not is_for_both(each.split)), None)
        if own:
            return own
        if model.key:
            return replace(model, key=renamed_split(model.key, kind))
        return replace(model, path=relocated(model.path, model.split, kind))

    def schema(self) -> dict[str, str]:
        return self._inner.schema() | ({"the source of its splits": "lists"} if self._lists else {})

    def form(self) -> Any:
        return self._inner.form()

    def notes(self, samples: Sequence[Sample]) -> list[str]:
        return self._inner.notes([sample for sample in samples if sample.is_labelled])

    def upgraded(self, data: Any) -> Any:
        return self._inner.upgraded(data)

    def index_paths(self, entries: Iterable[Any]) -> list[str]:
        parted = list(map(_parted, entries))
        self._list_paths = list(dict.fromkeys(line[0] for lines, _ in parted for line in lines))
        return [*self._inner.index_paths(own for _, own in parted if own is not None), *self._list_paths]

    def index_files(self, paths: list[str], outputs: Iterable[Listed]) -> dict[str, bytes]:
        lists: dict[str, dict[str, list[tuple[int, str]]]] = {path: defaultdict(list) for path in self._list_paths}

        def own_outputs() -> Iterator[Listed]:
            for output in outputs:
                lines, own = _parted(output.entry)
                for path, key, place, *style in lines:
                    lists[path][key].append((place, _line(output, *style)))
                if own is not None:
                    yield replace(output, entry=own)

        listed = own_outputs()
        files = self._inner.index_files([path for path in paths if path not in lists], listed)
        deque(listed, 0)  # A writer with no index has not looked at them.
        return files | {path: _content(path, by_key) for path, by_key in lists.items()}


def _parted(entry: Any) -> tuple[list[Any], Any]:
    return (entry["lists"], entry["own"]) if isinstance(entry, dict) else ([], entry)


def _lacks_own_list(listed: ImageList, sample: Sample) -> bool:
    """Being in trainval.txt does not put a source that comes from val into train.txt."""
    return is_for_both(listed.split) and bool(held_kind(sample.moved_from or ""))


def _may_name(listed: ImageList, sample: Sample, kind: str) -> bool:
    """A list for training never names what is held out."""
    if not listed.split:
        return True
    if held_kind(listed.split):
        return sample.moved_from is None or held_kind(listed.split) == kind
    return not sample.held_out or kind == "train" or (is_for_both(listed.split) and kind == "val")


def _line(output: Listed, depth: int, has_extensions: bool, has_masks: bool) -> str:
    names = [output.path, *output.label_paths, *output.pair_paths] if has_masks else [output.path]
    names = ["/".join(name.split("/")[-depth:]) for name in names]
    return " ".join(path_cell(name if has_extensions else without_extension(name)) for name in names)


def _content(path: str, by_key: dict[str, list[tuple[int, str]]]) -> bytes:
    lists = {key: [name for _, name in sorted(lines, key=lambda line: line[0])] for key, lines in by_key.items()}
    if path.lower().endswith(".json"):
        return json.dumps(lists, indent=1).encode()
    if path.lower().endswith((".yaml", ".yml")):
        return yaml.safe_dump(lists, sort_keys=False).encode()
    return "".join(f"{name}\n" for name in lists.get("", ())).encode(errors="surrogateescape")
