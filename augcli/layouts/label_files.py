"""What the layouts with a label file for each image share."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from augcli.data import Classes, Dataset, Object, Sample
from augcli.data.dataset import shapes_of
from augcli.data.paths import folder_of
from augcli.errors import counted, some
from augcli.layouts.base import Request
from augcli.layouts.doubt import Choice, Doubt
from augcli.layouts.families import by_stem, patterns_for
from augcli.layouts.inventory import Tree
from augcli.layouts.matching import Link, assign, links
from augcli.layouts.parallel import parse_files
from augcli.layouts.patterns import ids_by_pattern
from augcli.layouts.places import unmoved
from augcli.pixels import Size

_SNIFFED, _MOST_OPENED = 9, 200
_IMAGES = re.compile("(^|/)(jpeg)?images(?=/|$)", re.IGNORECASE)

Sniff = Callable[[bytes], bool]


class LabelFiles(NamedTuple):
    of: dict[str, str]
    """Each image's label file."""
    spare: list[str]
    """Files beside those, of their kind, that are named after no image."""


def find_label_files(tree: Tree, request: Request, paths: Sequence[str], is_ours: Sniff) -> LabelFiles | None:
    """Those of the paths that share an image's stem, in folders where most files that are not empty are ours."""
    if not paths:
        return None
    chosen = {path for pattern in request.spec.input.images for path in ids_by_pattern(pattern, tree.images)}
    images = [family for family in by_stem(chosen or tree.images) if not all(map(tree.is_excluded, family.ids))]
    found = links(by_stem(paths, may_have_upload_ids=True), images)
    verdicts = {link.follower: _judge(tree, list(link.pairs), is_ours) for link in _fullest(found)}
    if not any(verdicts.values()):
        return None
    meant, rivals = assign([link for link in found if verdicts[link.follower] is not False])
    for one, other in rivals:
        if one.leader.folder != other.leader.folder:
            raise _doubt(one, other)
    meant += [other for _, other in rivals]
    files = {image: path for link in sorted(meant, key=lambda link: link.grade) for path, image in link.pairs.items()}
    used = set(files.values())
    spare = [path for family in {link.follower for link in meant} for path in family.ids if path not in used]
    return LabelFiles(
        files, sorted(path for path in spare if is_ours(tree.start(path)) or not tree.start(path).strip())
    )


def _fullest(found: list[Link]) -> Iterable[Link]:
    return {link.follower: link for link in sorted(found, key=lambda link: len(link.pairs))}.values()


def _judge(tree: Tree, paths: list[str], is_ours: Sniff) -> bool | None:
    """None where they are all empty."""
    votes: list[bool] = []
    for path in paths[:: len(paths) // _MOST_OPENED + 1]:
        if (start := tree.start(path)).strip():
            votes.append(is_ours(start))
        if len(votes) == _SNIFFED:
            break
    return 2 * sum(votes) >= len(votes) if votes else None


def _doubt(one: Link, other: Link) -> Doubt:
    path = min(one.pairs.keys() & other.pairs.keys())
    return Doubt(
        f"{path} is named after both {one.pairs[path]} and {other.pairs[path]}.",
        *(
            Choice(f"It labels {own.pairs[path]}.", {"exclude": patterns_for([rival.leader], "*")})
            for own, rival in ((one, other), (other, one))
        ),
    )


def in_labelled_folders(samples: Sequence[Sample], labelled: Iterable[str]) -> list[Sample]:
    """Beside a labelled set, a folder with no labels may hold anything, such as drawings of them."""
    folders = set(map(folder_of, labelled))
    roots = tuple({f"{folder[: found.end()]}/" for folder in folders if (found := _IMAGES.search(folder))})
    return [each for each in samples if each.folder in folders or each.held_out or f"{each.folder}/".startswith(roots)]


def notes_on_files(bare: int, spare: Sequence[str]) -> tuple[str, ...]:
    notes = [f"{counted(bare, 'image')} with no label file, taken as background."] if bare else []
    if spare:
        notes.append(f"{counted(len(spare), 'label file')} with no image: {some(spare, 3)}.")
    return tuple(notes)


class LabelFile(NamedTuple):
    objects: list[Object]
    names: list[str]
    """The class of each object."""
    size: Size | None = None
    rest: Any = None
    """What goes into each output's file unchanged."""
    unmoved: tuple[str, ...] = ()
    """The names of places in it that augcli can't move."""


def read_label_files(
    tree: Tree, request: Request, layout: str, found: LabelFiles, parse: Callable[[bytes], LabelFile]
) -> Dataset:
    """A sample's native part is the folder of its label file. `parse` raises ValueError with what is wrong."""
    paths = sorted(set(found.of.values()))
    files = dict(zip(paths, parse_files(tree.store, list(map(tree.location, paths)), parse, request), strict=True))
    sound = {path: file for path, file in files.items() if isinstance(file, LabelFile)}
    if places := sorted({name for file in sound.values() for name in file.unmoved}):
        raise unmoved(tree.show(next(path for path in sound if sound[path].unmoved)), places, may_keep=False)
    indexes = {name: index for index, name in enumerate(sorted({n for file in sound.values() for n in file.names}))}
    for file in sound.values():
        for item, name in zip(file.objects, file.names, strict=True):
            item.class_index = indexes[name]
    homes = {folder_of(image): folder_of(path) for image, path in found.of.items()}
    samples = []
    for image in (image for image in tree.images if folder_of(image) in homes):
        sample = Sample(image, tree.location(image), folder_of(image), native=homes[folder_of(image)])
        samples.append(_with_file(sample, found.of[image], files[found.of[image]]) if image in found.of else sample)
    return Dataset(
        layout=layout,
        store=tree.store,
        root=tree.root,
        samples=samples,
        classes=Classes.named(indexes),
        shapes=shapes_of(samples) | {"boxes"},
        notes=notes_on_files(len(samples) - len(found.of), found.spare),
        unreadable=tree.unreadable,
        claimed=frozenset(map(tree.location, [*paths, *found.spare])),
    )


def _with_file(sample: Sample, path: str, file: LabelFile | str) -> Sample:
    sample = replace(sample, label_file=path, native=folder_of(path))
    if isinstance(file, str):
        return replace(sample, problem=f"{path}:{file}")
    names = tuple(dict.fromkeys(file.names))
    return replace(sample, objects=file.objects, classes=names, declared=file.size, carried=file.rest)


def numbered_words(data: bytes) -> list[tuple[int, list[str]]]:
    """The number and the words of each line that is not blank. Raises ValueError."""
    try:
        lines = data.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ValueError("1: not UTF-8 text; save it with the UTF-8 encoding") from None
    return [(number, words) for number, line in enumerate(lines, 1) if (words := line.split())]


def has_row(start: bytes, row: re.Pattern[bytes]) -> bool:
    """Whether the start of a text file has a line of this form."""
    return any(row.fullmatch(line.strip()) for line in start.lstrip(b"\xef\xbb\xbf\xff\xfe").splitlines()[:20])
