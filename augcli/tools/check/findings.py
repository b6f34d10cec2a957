"""What can be wrong with a data set, and the findings that take more than one image to see."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from augcli.data import Dataset, Sample
from augcli.data.objects import Box
from augcli.data.splits import plain_split, split_order
from augcli.errors import counted, some
from augcli.plan.groups import Relatives, named_groups
from augcli.spec import Spec
from augcli.twins import Likeness, grouped

if TYPE_CHECKING:
    from augcli.tools.check.census import Census

_MOST_PARTNERS = 20
_STRAY_VALUES = 32


class Kind(NamedTuple):
    one: str
    many: str
    advice: str
    is_problem: bool = False


KINDS = {
    "unreadable": Kind("unreadable file", "unreadable files", "Replace or exclude them.", True),
    "malformed": Kind("image with malformed labels", "images with malformed labels", "Correct or exclude them.", True),
    "leak": Kind(
        "image with a twin in another split",
        "images with a twin in another split",
        "They flatter a model. dedupe: true leaves out the twins in training, and split: {redo: true} divides anew.",
        True,
    ),
    "conflict": Kind(
        "set of twins with different classes", "sets of twins with different classes", "Give each set one label."
    ),
    "shared_scene": Kind(
        "scene in several splits",
        "scenes in several splits",
        "Its images differ in a part, as those of a video or a fixed camera do. Frames of one video flatter a model, "
        "and split: {redo: true} keeps them together.",
    ),
    "shared_group": Kind(
        "group in several splits", "groups in several splits", "split: {redo: true} keeps each on one side."
    ),
    "missing_class": Kind(
        "class that a split lacks",
        "classes that a split lacks",
        "A loader that numbers each split's folders by itself then gives the classes other ids.",
    ),
    "twins": Kind(
        "set of twins in one split",
        "sets of twins in one split",
        "dedupe: true keeps one of each.",
    ),
    "mask_values": Kind(
        "family of masks with stray values",
        "families of masks with stray values",
        "JPEG or smoothed edges leave them. Save the masks as PNG, with only the classes' own values.",
    ),
    "blank": Kind("blank image", "blank images", "Exclude them, unless they are meant."),
    "repeated_box": Kind("image with a repeated box", "images with a repeated box", "Remove one of each two."),
    "tiny_box": Kind("image with a tiny box", "images with a tiny box", "They are often a slip of the mouse."),
    "outside_box": Kind(
        "image with objects that reach outside it", "images with objects that reach outside them", "A run clips them."
    ),
    "empty_box": Kind(
        "image with objects that have no area in it",
        "images with objects that have no area in them",
        "A run drops them.",
    ),
}
"""The gravest first."""


@dataclass
class Finding:
    kind: str
    paths: list[str]
    """The image that it is about, then those that it is compared with."""
    reason: str
    places: Sequence[Box] = ()
    """Where to look in the first image, in fractions of it."""

    @property
    def path(self) -> str:
        return self.paths[0]

    @property
    def is_problem(self) -> bool:
        return KINDS[self.kind].is_problem

    def as_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "path": self.path, "paths": self.paths, "reason": self.reason}


def in_order(findings: list[Finding]) -> list[Finding]:
    """Each once, though a file may be a source in several class folders."""
    ranks = {kind: rank for rank, kind in enumerate(KINDS)}
    distinct = {(ranks[each.kind], each.path, each.reason): each for each in findings}
    return [distinct[key] for key in sorted(distinct)]


def by_kind(findings: list[Finding]) -> dict[str, list[Finding]]:
    kinds = defaultdict(list)
    for finding in findings:
        kinds[finding.kind].append(finding)
    return kinds


def heading(kind: str, count: int) -> str:
    return counted(count, KINDS[kind].one, KINDS[kind].many)


def among_relatives(dataset: Dataset, spec: Spec, relatives: Relatives) -> Iterator[Finding]:
    ancestry, finder = relatives.ancestry, relatives.finder
    while ancestry.damaged:
        yield Finding("unreadable", [ancestry.damaged.pop()], "damaged, so the copies of one photo can't be told")
    samples = list({sample.path: sample for sample in dataset.samples}.values())
    words = dict(zip(_paths(samples), finder.sets(samples, Likeness.PICTURE), strict=True))
    for group in grouped(samples, relatives.same_pictures(samples, Likeness.PICTURE)):
        if len(group) > 1:
            yield from _leaks(group, words, relatives)
    for twins in grouped(samples, ([word] for word in words.values())):
        if len(twins) > 1:
            yield from _within_twins(twins)
    for scene in grouped(samples, ([word] for word in finder.sets(samples, Likeness.SCENE))):
        one_of_each = {plain_split(sample.split): sample for sample in reversed(scene)}
        if len(one_of_each) > 1 and len({words[sample.path] for sample in scene}) > 1:
            sides = " and ".join(sorted(one_of_each, key=split_order))
            paths = list(dict.fromkeys(_paths([*one_of_each.values(), *scene])))
            yield Finding("shared_scene", paths, f"{counted(len(scene), 'image')} of its scene are in {sides}")
    yield from _shared_groups(dataset, spec)


def _paths(samples: Sequence[Sample]) -> list[str]:
    return [sample.path for sample in samples]


def _leaks(group: list[Sample], words: dict[str, str], relatives: Relatives) -> Iterator[Finding]:
    """One for each image that has a relative in an earlier split."""
    sides = defaultdict(list)
    for sample in group:
        sides[plain_split(sample.split)].append(sample)
    digests = dict(zip(_paths(group), relatives.finder.digests(group), strict=True))
    earlier: list[Sample] = []
    for side in sorted(sides, key=split_order):
        same_bytes = {digests[sample.path]: sample for sample in reversed(earlier)}
        twins = {words[sample.path]: sample for sample in reversed(earlier)}
        for sample in sides[side] if earlier else ():
            if other := same_bytes.get(digests[sample.path]):
                relation = "the same file as"
            elif other := twins.get(words[sample.path]):
                relation = "a twin of"
            else:
                relation, other = "made from the same source as", earlier[0]
            partners = dict.fromkeys(_paths([other, *earlier[: _MOST_PARTNERS - 1]]))
            yield Finding("leak", [sample.path, *partners], f"{relation} {other.path}, in another split; remove one")
        earlier += sides[side]


def _within_twins(twins: list[Sample]) -> Iterator[Finding]:
    if len({plain_split(sample.split) for sample in twins}) == 1:
        yield Finding("twins", _paths(twins), f"a twin of {some(_paths(twins[1:]), 3)}")
    one_of_each = list({frozenset(sample.classes): sample for sample in twins if sample.classes}.values())
    if len(one_of_each) > 1:
        first, other = one_of_each[:2]
        reason = f"it is {some(first.classes)}, and its twin {other.path} is {some(other.classes)}"
        yield Finding("conflict", list(dict.fromkeys(_paths(one_of_each + twins))), reason)


def _shared_groups(dataset: Dataset, spec: Spec) -> Iterator[Finding]:
    sides: dict[str, dict[str, str]] = defaultdict(dict)
    for sample, names in zip(dataset.samples, named_groups(dataset, dataset.samples, spec), strict=True):
        for name in names:
            sides[name].setdefault(plain_split(sample.split), sample.path)
    for name, paths in sides.items():
        if len(paths) > 1:
            yield Finding("shared_group", list(paths.values()), f"'{name}' is in {' and '.join(paths)}")


def stray_mask_values(census: Census) -> Iterator[Finding]:
    """Many values that together hold few of the pixels, and have no names."""
    totals = Counter({name: sum(counts.values()) for name, counts in census.pixels.items()})
    rest = totals.most_common()[2:]
    unnamed = [name for name, _ in rest if name.isdecimal() or name.startswith("#")]
    if len(unnamed) >= _STRAY_VALUES and sum(count for _, count in rest) < totals.total() / 10:
        yield Finding("mask_values", census.examples[unnamed[-1]], f"the masks have {len(totals):,} values")


def missing_classes(census: Census) -> Iterator[Finding]:
    """Among the splits that have labels at all."""
    sides = {plain_split(split) for counts in census.images.values() for split in counts}
    for name, counts in census.images.items():
        if lacking := sorted(sides - set(map(plain_split, counts)), key=split_order):
            yield Finding("missing_class", census.examples[name], f"'{name}' is not in {' or '.join(lacking)}")
