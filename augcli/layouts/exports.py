"""What the exports of labelling tools share: one file lists the images, and OUT is COCO, or a CSV of classes."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from augcli.data import Classes, Dataset, Object, Sample
from augcli.data.dataset import shapes_of
from augcli.data.paths import contained, folder_of, name_of, stem_of
from augcli.data.splits import split_within
from augcli.errors import DataError, counted, some
from augcli.layouts.base import Request, Writer
from augcli.layouts.coco.writer import StandardCoco
from augcli.layouts.inventory import Tree
from augcli.layouts.lookup import Lookup
from augcli.layouts.places import unmoved
from augcli.layouts.table.writer import StandardTable
from augcli.pixels import Size
from augcli.spec import Spec


class Entry(Struct):
    """One image, as an export has it."""

    name: str
    size: Size | None = None
    split: str = ""
    objects: list[tuple[str, Object]] = []
    tags: list[str] = []
    problem: str = ""


class Export(Struct):
    entries: list[Entry] = []
    classes: list[str] = []
    """In the tool's order, if the file has them."""
    unmoved: set[str] = set()
    notes: list[str] = []


def read_exports(
    tree: Tree, request: Request, layout: str, paths: list[str], parse: Callable[[str], Export]
) -> Dataset:
    images = Tree(tree.store, request.images, tree.skip) if request.images else tree
    lookup, entries, declared, notes = Lookup(images.images), dict[str, Entry](), [], []
    for path in paths:
        export = parse(path)
        if places := sorted(export.unmoved):
            raise unmoved(tree.show(path), places, may_keep=False)
        for image, entry in _located(export, lookup, path, tree.show(path)):
            if image in entries:
                entry.problem = f"{path}: it is labelled twice; keep one of its entries"
            entry.split = entry.split or split_within(stem_of(path))
            entries[image] = entry
        declared += export.classes
        notes += export.notes
    has_objects = any(entry.objects for entry in entries.values())
    if has_objects and (tags := sorted({tag for entry in entries.values() for tag in entry.tags})):
        notes.append(f"Left out the tags of whole images, which can't be held beside objects: {some(tags)}.")
    names = {image: [name for name, _ in each.objects] if has_objects else each.tags for image, each in entries.items()}
    order = list(dict.fromkeys([*declared, *sorted({name for each in names.values() for name in each})]))
    indexes = {name: index for index, name in enumerate(order)}
    samples = [_sample(images, image, entries[image], names[image], indexes) for image in entries]
    if not request.spec.to:
        notes.append(f"OUT is {'COCO' if has_objects else 'a CSV'}. For another layout, add --to.")
    return Dataset(
        layout=layout,
        store=tree.store,
        root=images.root,
        samples=samples,
        classes=replace(Classes.named(order), written_as="both"),
        shapes=shapes_of(samples),
        notes=tuple(notes),
        claimed=frozenset(map(tree.location, paths)),
    )


def _located(export: Export, lookup: Lookup, path: str, shown: str) -> list[tuple[str, Entry]]:
    found = lookup.find_all((entry.name for entry in export.entries), path)
    # A project's export has a folder for each subset, and they may share names.
    images = [
        (each.split and lookup.find(f"{each.split}/{each.name}", path, True)) or found[each.name]
        for each in export.entries
    ]
    if export.entries and not any(images):
        example = name_of(export.entries[0].name)
        raise DataError(f"Can't find the images of {shown}, such as {example}. Give their folder with --images.")
    located = []
    for entry, image in zip(export.entries, images, strict=True):
        if not image:
            entry.problem = f"{path}: no image, or more than one, is named '{entry.name}'"
        located.append((image or contained(entry.name.replace("\\", "/")).strip("/") or "unnamed", entry))
    return located


def _sample(tree: Tree, image: str, entry: Entry, names: list[str], indexes: dict[str, int]) -> Sample:
    return Sample(
        image,
        tree.location(image),
        folder_of(image),
        entry.split,
        classes=tuple(dict.fromkeys(names)),
        objects=[replace(item, class_index=indexes[name]) for name, item in entry.objects],
        declared=entry.size,
        problem=entry.problem,
    )


def skipped_note(count: int, path: str) -> list[str]:
    return [f"Left out {counted(count, 'image')} that nobody has labelled in {path}."] if count else []


def writer(dataset: Dataset, spec: Spec) -> Writer:
    return (StandardCoco if dataset.has_objects else StandardTable)(dataset, spec)
