"""Looks at the files that no reader took, so that labels and masks are never dropped in silence.

It knows no layout: it asks only whether a file is named after the sources, lists them, or shows the same scenes.
"""

import glob
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from augcli.codec import extension_of, is_image_name
from augcli.data import Dataset
from augcli.data.paths import folder_of, name_of, relative, stem_of
from augcli.data.splits import held_kind, kind_of, split_within
from augcli.errors import counted, some
from augcli.layouts.doubt import Choice, Doubt
from augcli.layouts.families import Family, families, patterns_for
from augcli.layouts.inventory import Tree
from augcli.layouts.likeness import Kin
from augcli.layouts.lookup import Lookup
from augcli.layouts.matching import Link, links
from augcli.layouts.patterns import ids_by_pattern
from augcli.layouts.repeats import only_repeat_boxes, only_repeats_lists
from augcli.layouts.words import heading_rank, speaks_of_targets

_TEXT = ("txt", "csv", "tsv", "json", "jsonl", "xml", "lst", "list")
"""Tables, lists, JSON and XML."""
_OTHER_LABELS = ("yaml", "yml", "mat", "pts", "npy", "npz", "pkl", "h5", "geojson", "odgt", "idl", "dat", "parquet")
_SPREADSHEETS = ("xlsx", "xls", "ods")
_PAPERS = re.compile(
    r"(read_?me|licen[cs]es?|copying|credits|sources?|attributions?|notice|change_?log|requirements|\w*sums?)\b[^/]*$|"
    r".*\.(md|rst|html?|py|ipynb|sh|log|aside|manifest\.jsonl|statistics\.npz)$",
    re.IGNORECASE,
)
_LABEL_NAME = re.compile(r"label|anno|split|setid|truth|target|meta|train|test|\bgt", re.IGNORECASE)
_LOST_SPLIT = " Any split in them is lost, unless you first list its images in a train.txt and a test.txt."
_READ_BYTES, _READ_FILES = 2_000_000, 20


class Suspect(NamedTuple):
    """Files that seem to say something of the sources."""

    paths: list[str]
    evidence: str
    is_refused: bool = True


def is_paper(path: str) -> bool:
    """Whether it is a README or the like, which may name every image and label none."""
    return bool(_PAPERS.match(name_of(path)))


def suspects(tree: Tree, dataset: Dataset) -> list[Suspect]:
    paths = [path for path in tree.others if tree.location(path) not in dataset.claimed]
    if not (paths := [path for path in paths if not is_paper(path)]):
        return []
    sources = [relative(sample.location, tree.root) for sample in dataset.samples if sample.is_labelled]
    sources = [path for path in sources if not tree.is_excluded(path)]
    if not sources:
        return []
    is_unlabelled = dataset.layout in ("folders", "sidecars")
    found = list(_named_after(paths, sources, is_unlabelled))
    named = {path for each in found for path in each.paths}
    groups, lookup = defaultdict(list), Lookup(sources, by_id=True)
    for path in (path for path in paths if path not in named):
        groups[folder_of(path), extension_of(path).lower()].append(path)
    for (_, extension), group in groups.items():
        if is_unlabelled and extension in _TEXT and len(group) >= max(5, len(sources) / 2):
            found.append(Suspect(group, "may be one of a label file for each image"))
            continue
        for path in group[:_READ_FILES]:
            if extension in (*_TEXT, "yaml", "yml", "odgt", "idl") and (
                evidence := _listing(tree, path, lookup, sources)
            ):
                found.append(Suspect([path], evidence))
            elif evidence := _unreadable(tree, path, extension):
                found.append(Suspect([path], evidence, is_unlabelled and len(dataset.classes.items) < 2))
    return [each._replace(is_refused=False) if _is_repeat(tree, dataset, each) else each for each in found]


def _unreadable(tree: Tree, path: str, extension: str) -> str:
    """Why a file that shows no names may still have been meant to label the images, if it may."""
    is_named = _LABEL_NAME.search(name_of(path))
    if extension in _SPREADSHEETS or (extension in _OTHER_LABELS[2:] and is_named):
        return "may hold their labels"
    if extension not in _TEXT or (extension == "txt" and not is_named):
        return ""
    lines = tree.start(path, 4096).strip().splitlines()
    is_empty = not lines or (len(lines) == 1 and extension in ("csv", "tsv"))
    return "is empty, as after a failed export" if is_empty else ""


def _is_repeat(tree: Tree, dataset: Dataset, suspect: Suspect) -> bool:
    """One that is named like a held-out split is not, since its split would be lost."""
    has_split = len(suspect.paths) == 1 and held_kind(split_within(stem_of(suspect.paths[0])))
    if suspect.is_refused and len(suspect.paths) == 1 and only_repeats_lists(tree, dataset, suspect.paths[0]):
        return True
    return suspect.is_refused and not has_split and only_repeat_boxes(tree, dataset, suspect.paths)


def _named_after(paths: list[str], sources: list[str], is_unlabelled: bool) -> Iterator[Suspect]:
    matched: dict[Family, set[str]] = defaultdict(set)
    for link in filter(_is_no_chance, links(families(paths), families(sources))):
        matched[link.follower].update(link.pairs)
    by_extension: dict[str, list[str]] = defaultdict(list)
    for family, named in matched.items():
        if len(named) > 2 or 2 * len(named) >= len(family.ids):
            by_extension[family.extension] += list(family.ids) if 2 * len(named) >= len(family.ids) else named
    for extension, group in by_extension.items():
        is_refused = extension in _TEXT or (is_unlabelled and extension in _OTHER_LABELS)
        yield Suspect(sorted(group), "is named after the images", is_refused)


def _is_no_chance(link: Link) -> bool:
    """One file may share a name with an image, and a few may share numbers."""
    if link.loss == 0:
        return len(link.pairs) > 1 or not any(link.fork) or speaks_of_targets(link.fork[0])
    return len(link.pairs) >= max(2, min(len(link.leader.ids), len(link.follower.ids)) / 2, len(link.leader.ids) / 20)


def _listing(tree: Tree, path: str, lookup: Lookup, sources: list[str]) -> str:
    """How a file lists the sources, if it does."""
    text = tree.start(path, _READ_BYTES).decode(errors="replace")
    cells = set(re.split(r"""[,;\t\r\n"'<>|\[\]{}]+""", text))
    cells |= {word for cell in cells for word in re.split(r"[\s=:]+", cell)}
    # A plain word or number may name an image by chance.
    distinctive = (
        cell for cell in cells if is_image_name(cell.strip()) or re.search(r"[^\W\d]\S*\d|\d\S*[^\W\de]", cell)
    )
    if sum(map(lookup.has, distinctive)) >= max(min(3, len(sources)), min(len(sources) / 10, 20)):
        return "lists the images"
    lines = [line for line in text.splitlines() if line.strip()]
    firsts = {re.split(r"""[\s,;|:"']+""", line.strip("\"' {"))[0] for line in lines}
    is_headed = bool(lines) and heading_rank(re.split(r"[,;\t|]", lines[0])[0].strip('\ufeff"')) > 0
    if sum(map(lookup.has, firsts)) >= max(3, 0 if is_headed else min(len(sources) / 2, 1000), 0.7 * len(firsts)):
        return "lists the images"
    is_table = extension_of(path).lower() in ("txt", "csv", "tsv")
    return "has a row for each image" if is_table and len(sources) >= 10 and 0 <= len(lines) - len(sources) <= 1 else ""


def without_files(paths: Sequence[str]) -> dict[str, Any]:
    """The settings that leave these files out, and keep any split that their names speak of."""
    if len(paths) > 4:
        return {"exclude": patterns_for(families(paths), "*")}
    settings: dict[str, Any] = {"exclude": list(map(glob.escape, paths))}
    splits = defaultdict(list)
    for path in paths:
        if held_kind(split := split_within(stem_of(path))) and extension_of(path).lower() in _TEXT:
            splits[kind_of(split)].append(path)
    return settings | {"input": {"splits": dict(splits)}} if splits else settings


def refuse_labels(tree: Tree, found: list[Suspect]) -> None:
    if not (refused := [each for each in found if each.is_refused]):
        return
    first = refused[0]
    count = sum(len(each.paths) for each in refused)
    more = f", like {counted(count - 1, 'more file')}," if count > 1 else ""
    settings = without_files([each.paths[0] for each in refused if len(each.paths) == 1 and "lists" in each.evidence])
    settings["exclude"] = [pattern for each in refused for pattern in without_files(each.paths)["exclude"]]
    names = [stem_of(each.paths[0]) for each in refused]
    may_hold_splits = "input" not in settings and any(
        re.search("split|fold|train|test", name, re.IGNORECASE) for name in names
    )
    raise Doubt(
        f"{tree.show(first.paths[0])}{more} {first.evidence}, and is in no layout that augcli carries with them. "
        "Convert such labels to YOLO, COCO, VOC or CSV. With --layout folders, all labels are left out.",
        Choice(f"Leave these files out.{_LOST_SPLIT if may_hold_splits else ''}", settings),
    )


def notes_on(found: list[Suspect]) -> list[str]:
    paths = [path for each in found for path in each.paths]
    return [f"Left out {counted(len(paths), 'file')} that may hold labels: {some(paths, 3)}."] if paths else []


def refuse_pairs(tree: Tree, dataset: Dataset, kin: Sequence[Kin]) -> None:
    """Where two families of sources belong together."""
    sources = {sample.path for sample in dataset.samples if not tree.is_excluded(sample.path)} if kin else set()
    targets = {each.path: each.pairs[0].location for each in dataset.samples if each.pairs} if kin else {}
    for each in sorted(kin, key=lambda each: not speaks_of_targets(each.links[0].fork[0])):
        if not (mask := next((a for link in each.links for a, b in link.pairs.items() if {a, b} <= sources), None)):
            continue
        link = next(link for link in each.links if mask in link.pairs)
        if mask in targets and targets[mask] == targets.get(link.pairs[mask]):
            continue  # Two inputs of one target.
        alike = each.links
        ours, theirs = (patterns_for(list(dict.fromkeys(side))) for side in zip(*(e[:2] for e in alike), strict=True))
        both = Choice("They are unrelated: augment each by itself.", {"input": {"images": ["**"]}})
        as_masks = Choice(f"{ours[0]} holds masks.", {"input": {"images": theirs, "masks": ours}})
        if each.verdict != "pair":
            raise Doubt(f"{tree.show(mask)} looks like the mask of {link.pairs[mask]}, as others do.", as_masks, both)
        raise Doubt(
            f"{tree.show(mask)} and {link.pairs[mask]} seem to show one scene, as others do, and their names don't "
            "say which is the input.",
            *_as_pairs(theirs, ours),
            _only(theirs, mask, [each.follower for each in alike]),
            _only(ours, link.pairs[mask], [each.leader for each in alike]),
            both,
        )


def _as_pairs(images: list[str], pairs: list[str]) -> Iterator[Choice]:
    for first, second in ((images, pairs), (pairs, images)):
        yield Choice(f"Move {second[0]} with {first[0]}, the input.", {"input": {"images": first, "pairs": second}})


def _only(patterns: list[str], other: str, others: list[Family]) -> Choice:
    """`other` is a file of the other side, which a pattern such as {id}.png may match too."""
    is_too_wide = any(ids_by_pattern(pattern, [other]) for pattern in patterns)
    settings = {"exclude": patterns_for(others, "*")} if is_too_wide else {"input": {"images": patterns}}
    return Choice(f"Augment only {patterns[0]}.", settings)
