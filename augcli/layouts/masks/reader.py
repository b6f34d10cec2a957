"""Gives images their masks."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from augcli.codec import READABLE, output_format
from augcli.data import Dataset, Layer, Sample
from augcli.data.paths import fold, folder_of, name_of, relative
from augcli.errors import DataError, counted, some
from augcli.layouts.base import Request
from augcli.layouts.doubt import Choice, Doubt
from augcli.layouts.families import Family, by_ids, families, patterns_for
from augcli.layouts.inventory import Tree
from augcli.layouts.likeness import Kin
from augcli.layouts.masks.finding import mask_families, named_folders
from augcli.layouts.masks.names import read_mask_names
from augcli.layouts.matching import Link, assign, links
from augcli.layouts.patterns import ids_by_pattern
from augcli.layouts.splits import FolderSplits
from augcli.layouts.words import MASK_WORD
from augcli.spec import Spec
from augcli.store import join

_USUAL_TAIL = re.compile(rf"[-_. ](?:{MASK_WORD}|l|m|{'|'.join(READABLE)})|", re.IGNORECASE)


def read(tree: Tree, request: Request, found: Sequence[Family], kin: Sequence[Kin]) -> Dataset | None:
    """`found` has the families of the tree's images, and `kin` those of them that belong together."""
    if request.masks:
        return _read_apart(tree, request.masks, request.spec)
    if request.spec.input.masks:
        return _read_by_patterns(tree, request.spec)
    roots = named_folders(tree)
    masks = mask_families(found, list(roots), kin)
    images = _sources_among(tree, [family for family in found if family not in set(masks)], request.spec)
    masks = [family for family in masks if not _is_excluded(tree, family)]
    if not masks:
        return None
    return _Pairing(tree, request.spec, images, masks).dataset(homes=list(roots.values()))


def _is_excluded(tree: Tree, family: Family) -> bool:
    return all(map(tree.is_excluded, family.ids))


def _sources_among(tree: Tree, found: list[Family], spec: Spec) -> list[Family]:
    chosen = {path for pattern in spec.input.images for path in ids_by_pattern(pattern, tree.images)}
    return [family for family in found if not chosen or not chosen.isdisjoint(family.ids)]


def _read_by_patterns(tree: Tree, spec: Spec) -> Dataset:
    masks = []
    for pattern in spec.input.masks:
        if not (ids := ids_by_pattern(pattern, tree.images)):
            raise DataError(f"input.masks has '{pattern}', which matches no image in {tree.show()}. Correct it.")
        for family in by_ids(ids):
            tail = pattern.partition("{id}")[2].rpartition(".")[0]
            family.words = (tail,) if tail and not re.search(r"[*?/]", tail) else ()
            masks.append(family)
    taken = {path for family in masks for path in family.ids}
    free = [path for path in tree.images if path not in taken]
    images = by_ids({path: own for each in spec.input.images for path, own in ids_by_pattern(each, free).items()})
    return _Pairing(tree, spec, images, masks).dataset(homes=[family.folder for family in images])


def _read_apart(tree: Tree, folder: str, spec: Spec) -> Dataset:
    """IN holds the images and --masks their masks. They count as lying in images/ and masks/."""
    if not tree.store.is_folder(folder):
        raise DataError(f"--masks {tree.store.show(folder)} is not a folder.")
    apart = Tree(tree.store, folder, tree.skip)
    locations = {join("masks", path): apart.location(path) for path in apart.images}
    inside = relative(folder, tree.root) + "/"
    paths = [path for path in tree.images if not path.startswith(inside)]
    # With the masks inside IN, the images usually have a folder of their own too.
    tops = {path.partition("/")[0] for path in paths}
    has_own_folder = len(tops) == 1 and "/" in paths[0] and folder_of(paths[0]) not in apart.folders
    real = {join("images", path.partition("/")[2] if has_own_folder else path): path for path in paths}
    pairing = _Pairing(tree, spec, families(real), families(locations))
    pairing.real_paths, pairing.locations = real, locations
    return pairing.dataset(homes=["images"])


class _Pairing:
    def __init__(self, tree: Tree, spec: Spec, images: list[Family], masks: list[Family]) -> None:
        self._tree, self._spec, self._images, self._masks = tree, spec, images, masks
        self.real_paths: dict[str, str] = {}
        self.locations: dict[str, str] = {}

    def _location(self, mask: str) -> str:
        return self.locations.get(mask) or self._tree.location(mask)

    def _links(self) -> list[Link]:
        found = links(self._masks, self._images)
        chosen, rivals = assign(found)
        if rivals:
            chosen, rivals = assign([link for link in found if not _is_excluded(self._tree, link.leader)])
        # Files of one folder that differ only in their extension share a mask.
        twins = [other for one, other in rivals if _place(one.leader) == _place(other.leader)]
        if doubtful := [pair for pair in rivals if pair[1] not in twins]:
            raise _doubt_over_rivals(doubtful, chosen)
        return sorted(chosen + twins, key=lambda link: _place(link.follower))

    def dataset(self, homes: list[str]) -> Dataset:
        """Under `homes`, every folder is expected to have masks."""
        tree, found = self._tree, self._links()
        if not found and self._images:
            raise _doubt_over_names(tree, self._masks)
        own: dict[str, list[tuple[str, Link]]] = defaultdict(list)
        for link in found:
            for mask, image in link.pairs.items():
                own[image].append((mask, link))
        paths = sorted(path for family in self._images for path in family.ids)
        samples = [self._sample(path, own.get(path, [])) for path in paths]
        samples = FolderSplits(tree.store, tree.root, self._spec).applied(samples)
        homes = [*homes, *(_home(link) for link in found if link.fork[1] and link.fork[1] != link.leader.folder)]
        samples = _with_problems(samples, tuple(f"{home}/" for home in homes), found)
        used = {mask for link in found for mask in link.pairs}
        unused = [path for family in self._masks for path in family.ids if path not in used]
        names = read_mask_names(tree)
        return Dataset(
            layout="masks",
            store=tree.store,
            root=tree.root,
            samples=samples,
            mask_names=names.names,
            notes=_notes([path for path in unused if not tree.is_excluded(path)], samples),
            unreadable=tree.unreadable,
            claimed=frozenset([*map(self._location, unused), *map(tree.location, names.paths)]),
            native=names.paths,
        )

    def _sample(self, path: str, masks: list[tuple[str, Link]]) -> Sample:
        real = self.real_paths.get(path, path)
        sample = Sample(real, self._tree.location(real), folder_of(path))
        places = [_place(link.follower) for _, link in masks]
        if len(set(places)) < len(places):
            names = some([name_of(mask) for mask, _ in masks])
            return replace(sample, problem=f"it has several masks, {names}; keep one")
        folders = [link.follower.folder for _, link in masks]
        layers = (
            Layer(self._location(mask), folder, ending=self._ending(sample, link, folders.count(folder) > 1))
            for (mask, link), folder in zip(masks, folders, strict=True)
        )
        return replace(sample, layers=tuple(layers))

    def _ending(self, sample: Sample, link: Link, is_one_of_several: bool) -> str:
        """A mask keeps what its name has after its image's, unless that is a usual ending."""
        family, shared = link.follower, posixpath.commonprefix([link.follower.words, link.leader.words])
        tail = "".join(family.words[len(shared) :])
        tail = tail if tail[:1] in "-_. " else f"_{tail}"
        if is_one_of_several:
            return f"{tail}.png" if tail else f"_{family.head.strip('-_. ') or 'mask'}.png"
        if not _USUAL_TAIL.fullmatch(tail):
            return f"{tail}.png"
        is_png = self._spec.only_converts or output_format(sample.path, self._spec.format)[0] == "png"
        shares_stem = not tail and fold(name_of(sample.path)).startswith(fold(family.head))
        return ".png" if shares_stem and not is_png else ""


def _place(family: Family) -> tuple[str, str, str]:
    return family.folder, fold(family.tail), fold(family.head)


def _home(link: Link) -> str:
    """The folder of images that has a counterpart of masks, such as a/images in a/images/cat."""
    folder, fork = link.leader.folder, link.fork[1]
    return folder[: f"/{folder}/".index(f"/{fork}/") + len(fork)]


def _with_problems(samples: list[Sample], homes: tuple[str, ...], found: list[Link]) -> list[Sample]:
    """An image that lacks a mask fails. A folder with no masks at all is left out, unless it is a split."""
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for sample in samples:
        if sample.layers:
            counts[sample.folder][len(sample.layers)] += 1
    usual = {folder: max(each, key=lambda count: (each[count], count)) for folder, each in counts.items()}
    masked_splits = {sample.split for sample in samples if sample.layers}
    folders = defaultdict(set)
    for link in found:
        folders[link.leader.folder].add(link.follower.folder or "its folder")
    kept = []
    for sample in samples:
        is_expected = f"{sample.folder}/".startswith(homes) and not (sample.held_out or "test" in sample.folder.lower())
        if not sample.problem and len(sample.layers) < usual.get(sample.folder, int(is_expected)):
            lacking = folders[sample.folder] - {layer.folder for layer in sample.layers} or folders[sample.folder]
            where = f" in {min(lacking)}" if lacking else ""
            sample = replace(sample, problem=f"it has no mask{where}; add one, or exclude the image")
        is_bare_split = sample.held_out or (sample.split and sample.split not in masked_splits)
        if sample.layers or sample.problem or is_bare_split or f"{sample.folder}/".startswith(homes):
            kept.append(sample)
    return kept


def _notes(unused: list[str], samples: list[Sample]) -> tuple[str, ...]:
    notes = []
    if unused:
        notes.append(f"{counted(len(unused), 'mask')} with no image: {some(sorted(map(name_of, unused)), 3)}.")
    if bare := sum(not sample.layers and not sample.problem for sample in samples):
        notes.append(f"{counted(bare, 'image')} in folders without masks, written without one.")
    return tuple(notes)


def _doubt_over_names(tree: Tree, masks: list[Family]) -> Doubt:
    return Doubt(
        f"{tree.show()} seems to hold masks, such as {masks[0].first}, but none is named after an image, as a.png "
        "or a_mask.png is after a.jpg. Rename them, or add --layout folders if they are ordinary images.",
        Choice("Leave the masks out.", {"exclude": patterns_for(masks, "*")}),
    )


def _doubt_over_rivals(rivals: list[tuple[Link, Link]], chosen: list[Link]) -> Doubt:
    one, other = rivals[0]
    sides = [
        [
            link.leader
            for pair in rivals
            for link in pair
            if (link.fork, link.leader.tail) == (own.fork, own.leader.tail)
        ]
        for own in (one, other)
    ]
    contested = {family for pair in rivals for family in (pair[0].leader, pair[1].leader)}
    rest = [link.leader for link in chosen if link.leader not in contested]
    patterns = [patterns_for(list(dict.fromkeys(side + rest))) for side in sides]
    seconds = patterns_for(list(dict.fromkeys(sides[1])))
    mask = min(one.pairs.keys() & other.pairs.keys())
    return Doubt(
        f"{mask} is the mask of both {one.pairs[mask]} and {other.pairs[mask]}.",
        Choice(
            f"Move {seconds[0]} with {patterns[0][0]}, as its pair.",
            {"input": {"images": patterns[0], "pairs": seconds}},
        ),
        *(Choice(f"Augment only {each[0]}, with its masks.", {"input": {"images": each}}) for each in patterns),
    )
