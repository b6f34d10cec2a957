"""Gives images their pairs: second pictures of the same scenes, such as clean or larger ones, or depth maps."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from augcli.codec import output_format
from augcli.data import Classes, Dataset, Layer, Sample
from augcli.data.paths import folder_of, name_of, relative, stem_of
from augcli.errors import DataError, counted, some
from augcli.layouts.base import Request
from augcli.layouts.earlier import earlier_outputs, manifests_in
from augcli.layouts.families import families
from augcli.layouts.inventory import Tree
from augcli.layouts.likeness import Kin, difference
from augcli.layouts.lists import leaving_out
from augcli.layouts.matching import Link, affinity, assign, links
from augcli.layouts.patterns import ids_by_pattern
from augcli.layouts.words import is_input_and_target, speaks_of_depth
from augcli.store import join


class Role(NamedTuple):
    """One kind of pair, such as those of one pattern or folder."""

    name: str
    layers: dict[str, Layer]
    """By the location of each image."""
    files: set[str]
    """The locations of all its files, even of those whose image is missing."""
    image_folder: str = ""
    """Where the images go, if IN is just their folder."""


def pair_layer(location: str, folder: str, tail: str = "") -> Layer:
    """`tail` follows an output's stem in the pair's name."""
    tail = tail if tail[:1] in "-_. " else f"_{tail}"
    ending = f"{tail}.{output_format(location, None)[1]}"
    return Layer(location, folder, "depth" if speaks_of_depth(f"{name_of(folder)} {tail}") else "pair", ending)


def without_pairs(tree: Tree, roles: Sequence[Role]) -> Tree:
    return tree.without({location for role in roles for location in role.files})


def given_roles(tree: Tree, request: Request) -> list[Role]:
    """Those that `--pair` and `input.pairs` name, or else that the manifest of an earlier run records."""
    roles = [_in_folder(tree, folder) for folder in request.pairs]
    roles += [_by_pattern(tree, pattern, request.spec.input.images) for pattern in request.spec.input.pairs]
    return roles or list(_recorded(tree))


def plain_roles(tree: Tree, kin: Sequence[Kin]) -> list[Role]:
    """Where the pixels show one scene, and the names say which picture is the input."""
    plain = [
        each.links
        for each in kin
        if each.verdict == "pair" and is_input_and_target(difference(each.links[0], 1), difference(each.links[0]))
    ]
    by_name: dict[str, list[Link]] = defaultdict(list)
    for found in plain:
        by_name[re.sub(r"(?i)train\w*|val\w*|test\w*|\W", "", difference(found[0]))] += found
    return [_of_links(tree, tree, found, found[0].follower.folder or "its folder") for found in by_name.values()]


def _of_links(images: Tree, pairs: Tree, found: Sequence[Link], name: str) -> Role:
    layers = {}
    for link in found:
        family, shared = link.follower, posixpath.commonprefix([link.follower.words, link.leader.words])
        tail = "".join(family.words[len(shared) :])
        tail = tail or (family.head.strip("-_. ") if family.folder == link.leader.folder else "")
        for pair, image in link.pairs.items():
            layers[images.location(image)] = pair_layer(pairs.location(pair), family.folder, tail)
    return Role(name, layers, {pairs.location(path) for link in found for path in link.follower.ids})


def _by_names(images: list[str], pairs: list[str]) -> list[Link]:
    chosen, rivals = assign(links(families(pairs), families(images)))
    return chosen + [other for _, other in rivals]  # One target may serve several inputs.


def _in_folder(tree: Tree, folder: str) -> Role:
    if not tree.store.is_folder(folder):
        raise DataError(f"--pair {tree.store.show(folder)} is not a folder.")
    own = Tree(tree.store, folder, tree.skip, wants_arrays=True)
    files = set(map(own.location, own.images))
    images = [path for path in tree.images if tree.location(path) not in files]
    if not (inside := relative(folder, tree.root)).startswith(".."):
        role = _of_links(tree, tree, _by_names(images, [join(inside, path) for path in own.images]), inside)
    else:
        role = _of_links(tree, own, _by_names(images, own.images), name_of(folder))
        top = name_of(folder) if name_of(folder) != name_of(tree.root) else f"{name_of(folder)}_pairs"
        layers = {image: replace(each, folder=join(top, each.folder)) for image, each in role.layers.items()}
        role = role._replace(layers=layers, image_folder=name_of(tree.root))
    if not role.layers:
        raise DataError(
            f"No file in {tree.store.show(folder)} is named after an image of IN. Rename them, or give patterns in "
            'the spec, as in input: {images: "noisy/{id}_n.png", pairs: "clean/{id}.png"}.'
        )
    return role._replace(files=files)


def _by_pattern(tree: Tree, pattern: str, image_patterns: Sequence[str]) -> Role:
    if not (ids := ids_by_pattern(pattern, tree.images)):
        raise DataError(f"input.pairs has '{pattern}', which matches no image in {tree.show()}. Correct it.")
    # A file that both patterns match, as {id}.png and {id}x2.png do, belongs to the one that says more of its name.
    as_images = {path: own for each in image_patterns for path, own in ids_by_pattern(each, [*ids]).items() if own}
    ids = {path: own for path, own in ids.items() if len(as_images.get(path, own)) >= len(own)}
    free, files = [path for path in tree.images if path not in ids], set(map(tree.location, ids))
    if not (image_patterns and all("{id}" in each for each in (pattern, *image_patterns))):
        return _of_links(tree, tree, _by_names(free, list(ids)), pattern)._replace(files=files)
    by_id, layers = defaultdict(list), {}
    for path, own in ids.items():
        by_id[own.casefold()].append(path)
    head, _, rest = name_of(pattern).partition("{id}")
    tail = rest.rpartition(".")[0] if not re.search(r"[*?]", rest.rpartition(".")[0]) else ""
    for image, own in (item for each in image_patterns for item in ids_by_pattern(each, free).items()):
        if pair := _nearest(by_id.get(own.casefold(), []), image):
            own_tail = tail or (re.sub(r"\W|_", "", head) if folder_of(pair) == folder_of(image) else "")
            layers[tree.location(image)] = pair_layer(tree.location(pair), folder_of(pair), own_tail)
    return Role(pattern, layers, files)


def _nearest(candidates: list[str], image: str) -> str | None:
    """Where an id recurs, as in train/ and val/, the one whose folder is the most parallel."""
    if len(candidates) < 2:
        return next(iter(candidates), None)
    ranked = sorted(((affinity(folder_of(each), folder_of(image)), each) for each in candidates), reverse=True)
    return ranked[0][1] if ranked[0][0] > ranked[1][0] else None


def _recorded(tree: Tree) -> Iterator[Role]:
    by_place: dict[int, dict[str, Layer]] = defaultdict(dict)
    present = set(tree.images) if manifests_in(tree) else set()
    for output in earlier_outputs(tree, holding=b'"pairs":["'):
        for place, pair in enumerate(output.pairs):
            if pair in present:
                tail = stem_of(pair).removeprefix(stem_of(output.path))
                by_place[place][tree.location(output.path)] = pair_layer(tree.location(pair), folder_of(pair), tail)
    for layers in by_place.values():
        yield Role(next(iter(layers.values())).folder, layers, {layer.location for layer in layers.values()})


def with_pairs(dataset: Dataset, roles: Sequence[Role]) -> Dataset:
    """An image that lacks a pair fails, unless it is held out in a folder that has none."""
    files = {location for role in roles for location in role.files}
    if not roles or any(sample.pairs for sample in dataset.samples):  # A table has named them itself.
        return dataset
    samples = [sample for sample in dataset.samples if sample.location not in files]
    paired = {sample.folder for sample in samples if any(sample.location in role.layers for role in roles)}
    if not paired:
        raise DataError(f"No source has a pair in {roles[0].name}. Check that their names share an id.")
    if dataset.has_folder_classes and (rest := [each for each in samples if not (each.folder in paired or each.split)]):
        dataset = leaving_out(dataset, rest, "has no pairs in its folder")
        samples = [each for each in samples if each.folder in paired or each.split]
    samples = [
        _paired(sample, roles) if sample.folder in paired or not sample.held_out else sample for sample in samples
    ]
    used = {layer.location for role in roles for layer in role.layers.values()}
    if unused := sorted(map(name_of, files - used)):
        dataset = dataset.noting(f"Left out {counted(len(unused), 'pair')} with no image: {some(unused, 3)}.")
    dataset = dataset.with_only(samples).claiming(files)
    if dataset.has_folder_classes and len(dataset.classes.items) == 1:  # Such as noisy, which is no class.
        dataset = replace(dataset, classes=Classes(), samples=[replace(each, classes=()) for each in samples])
    if dataset.layout == "folders" and (top := roles[0].image_folder):
        samples = [replace(each, folder=join(top, each.folder)) for each in dataset.samples]
        depths = {join(top, folder): depth + 1 for folder, depth in dataset.native.items()}
        dataset = replace(dataset, samples=samples, native=depths)
    return dataset


def _paired(sample: Sample, roles: Sequence[Role]) -> Sample:
    if lacking := [role.name for role in roles if sample.location not in role.layers]:
        return replace(sample, problem=sample.problem or f"it has no pair in {lacking[0]}, or several; give it one")
    return replace(sample, pairs=tuple(role.layers[sample.location] for role in roles))
