"""Works out what a folder holds, and accounts for every file in it."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from augcli.data import Dataset
from augcli.errors import DataError
from augcli.layouts import folders, guard, pairs, settling, surroundings
from augcli.layouts.base import Layout, Request
from augcli.layouts.earlier import earlier_outputs, manifests_in
from augcli.layouts.families import families
from augcli.layouts.inventory import Tree
from augcli.layouts.likeness import Kin, find_kin
from augcli.layouts.lists import with_lists
from augcli.layouts.masks import reader as masks
from augcli.layouts.rivals import one_of


def read_folder(tree: Tree, request: Request, layouts: Sequence[Layout]) -> Dataset:
    """With --layout, only that one is looked for, and other labels are named but not refused."""
    dataset = _read(tree, request, layouts, pairs.given_roles(tree, request))
    kinds = {sample.path.lower().endswith(".npy") for sample in dataset.samples if not tree.is_excluded(sample.path)}
    if len(kinds) > 1 and not tree.wants_arrays:  # Beside other sources, arrays are more likely labels or features.
        return read_folder(tree.without_arrays(), request, layouts)
    return dataset


def _read(whole: Tree, request: Request, layouts: Sequence[Layout], roles: Sequence[pairs.Role]) -> Dataset:
    tree = pairs.without_pairs(whole, roles)
    spec, wanted = request.spec, request.layout
    readers = [layout for layout in layouts if wanted in (None, layout.name)]
    found = list(_labelled(tree, request, [layout for layout in readers if layout.name != "sidecars"]))
    kin: list[Kin] = []
    if wanted in (None, "masks"):
        rest = tree.without({location for each in found for location in each.layer_locations() | each.claimed})
        kinds = families(rest.images)
        kin = [] if request.masks or spec.input.masks else _without_outputs(whole, find_kin(rest, kinds))
        is_open = not (roles or wanted or spec.input.images or any(each.has_pairs for each in found))
        if is_open and (plain := pairs.plain_roles(rest, kin)):
            return _read(whole, request, layouts, plain)
        if not any(each.has_masks for each in found) and (masked := masks.read(rest, request, kinds, kin)):
            found.append(masked)
    found = found or list(_labelled(tree, request, [layout for layout in readers if layout.name == "sidecars"]))
    if wanted not in (None, "folders") and not found:
        raise DataError(f"{tree.show()} does not hold a {wanted} data set. Leave out --layout.")
    dataset = one_of(tree, found) if found else folders.read(tree, spec).noting(*surroundings.notes_on_folder(tree))
    dataset = settling.without_excluded_labels(tree, settling.with_chosen_images(dataset, spec))
    dataset = settling.with_settled_splits(tree, with_lists(tree, dataset, spec.input.splits is not None), spec)
    dataset = pairs.with_pairs(dataset, roles)
    suspects = guard.suspects(tree, dataset)
    if not wanted:
        guard.refuse_labels(tree, suspects)
    if dataset.has_folder_classes and not spec.input.images and not manifests_in(tree):
        guard.refuse_pairs(tree, dataset, kin)
    named = {path for each in suspects for path in each.paths}
    unrelated = [path for path in tree.others if path not in named and tree.location(path) not in dataset.claimed]
    dataset = settling.with_other_images(tree, dataset, spec)
    return replace(dataset, passed_over=unrelated).noting(*guard.notes_on(suspects))


def _labelled(tree: Tree, request: Request, layouts: Sequence[Layout]) -> Iterator[Dataset]:
    """Each reader sees what the earlier ones left, and a folder may hold several sets of tables."""
    for layout in layouts:
        while layout.read and (dataset := layout.read(tree, request)):
            yield dataset
            count, tree = len(tree.others), tree.without(dataset.claimed | dataset.layer_locations())
            if layout.name != "csv" or len(tree.others) == count:
                break


def _without_outputs(tree: Tree, kin: list[Kin]) -> list[Kin]:
    """The copies of one source show one scene, and some are flat, but they are neither pairs nor masks."""
    outputs = {output.path for output in earlier_outputs(tree)} if kin else set()
    return [each for each in kin if not (outputs and all(outputs.issuperset(link.pairs) for link in each.links))]
