"""A caption or a JSON file for each image. What a sample carries is the folder, ending and bytes of each."""

import json
import re

from msgspec.structs import replace

from augcli.codec import extension_of
from augcli.data import Dataset, Sample
from augcli.data.paths import folder_of
from augcli.errors import DataError, counted
from augcli.layouts import folders
from augcli.layouts.base import Finished, Layout, Packed, Place, Request, moved
from augcli.layouts.inventory import Tree
from augcli.layouts.label_files import find_label_files, has_row
from augcli.layouts.parallel import parse_files
from augcli.layouts.places import is_place, places_in
from augcli.layouts.splits import split_in_fields
from augcli.spec import Spec

_NUMBERS = re.compile(rb"(.*[\s,;])?([-+]?\d[\d.e-]*[\s,;()]+){3}[-+]?\d.*|[-+]?\d[\d.]*[\s,;]+[-+]?\d[\d.]*")


def is_caption(start: bytes) -> bool:
    """A row of numbers may be a place, whatever words are beside it."""
    return not has_row(start, _NUMBERS)


def _has_places(data: bytes, keep: tuple[str, ...]) -> bool:
    try:
        content = json.loads(data)
        return bool(places_in(content, keep)) if isinstance(content, dict) else is_place("box", content)
    except ValueError, RecursionError:
        return True  # Nothing is known of what it holds.


def _read(tree: Tree, request: Request) -> Dataset | None:
    carried: dict[str, list[tuple[str, str, bytes]]] = {}
    claimed: list[str] = []
    for extension in ("txt", "caption", "json"):
        found = find_label_files(tree, request, tree.ending_in(extension), is_caption if extension != "json" else bool)
        if not found or 4 * len(found.of) < len(tree.images):
            continue
        contents = parse_files(tree.store, list(map(tree.location, found.of.values())), bytes, request)
        files = {
            image: content for image, content in zip(found.of, contents, strict=True) if isinstance(content, bytes)
        }
        if extension == "json" and any(_has_places(content, request.spec.input.keep) for content in files.values()):
            continue  # The guard names them.
        for image, content in files.items():
            path = found.of[image]
            carried.setdefault(image, []).append((folder_of(path), f".{extension_of(path)}", content))
            claimed.append(tree.location(path))
    if not carried:
        return None
    dataset = folders.read(tree, request.spec)
    samples = [_with_files(sample, carried.get(sample.path)) for sample in dataset.samples]
    if bare := sum(not sample.carried for sample in samples):
        dataset = dataset.noting(f"{counted(bare, 'image')} with no file beside, written without one.")
    return replace(dataset, layout="sidecars", samples=samples, claimed=frozenset(claimed))


def _with_files(sample: Sample, files: list[tuple[str, str, bytes]] | None) -> Sample:
    contents = (json.loads(content) for _, ending, content in files or () if ending.lower() == ".json")
    split = next((split_in_fields(each) for each in contents if isinstance(each, dict)), "")
    return replace(sample, carried=files, split=sample.split or split)


def refuse_mixing(spec: Spec) -> None:
    if spec.mixes:
        raise DataError("A mixed image has no one caption. Remove the mixing step, or add --layout folders.")


class MirroredSidecars(folders.MirroredFolders):
    name = "sidecars"

    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        refuse_mixing(spec)
        super().__init__(dataset, spec)

    def place(self, sample: Sample) -> Place:
        own = super().place(sample).folder
        homes = (
            (own if folder == sample.folder else moved(folder, sample), end) for folder, end, _ in sample.carried or ()
        )
        return Place(own, tuple(homes))

    def pack(self, sample: Sample, output: Finished) -> Packed:
        return Packed((), [content for _, _, content in sample.carried or ()])


def _portable(dataset: Dataset, to: str) -> Dataset:
    """Only Hugging Face has a place for a caption, which a sample then carries as text."""

    def caption(sample: Sample) -> str | None:
        texts = [content for _, ending, content in sample.carried or () if ending.lower() != ".json"]
        return texts[0].decode("utf-8-sig", "replace").strip() if texts and to == "huggingface" else None

    samples = [replace(sample, carried=caption(sample)) for sample in dataset.samples]
    if lost := sum(len(old.carried or ()) for old in dataset.samples) - sum(new.carried is not None for new in samples):
        dataset = dataset.noting(f"Left out {counted(lost, 'file')} beside the images, which {to} can't hold.")
    return replace(dataset, samples=samples)


LAYOUT = Layout("sidecars", MirroredSidecars, read=_read, portable=_portable)
