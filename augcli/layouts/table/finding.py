"""Chooses the tables that make a folder a data set."""

from contextlib import suppress
from typing import NamedTuple

from augcli.codec import extension_of
from augcli.data import Dataset
from augcli.data.paths import name_of
from augcli.data.splits import kind_of
from augcli.errors import DataError
from augcli.layouts.base import Request
from augcli.layouts.families import by_stem
from augcli.layouts.guard import is_paper
from augcli.layouts.inventory import Tree
from augcli.layouts.lists import split_of_file
from augcli.layouts.matching import links
from augcli.layouts.table.files import Files, file_columns
from augcli.layouts.table.reader import read_tables
from augcli.layouts.table.sheet import Sheet

_MOST_TABLES = 1000
_LEAST_SHARE = 0.2
"""Of the images. A table that names fewer, and was not found at once, may only hold examples."""


class _Found(NamedTuple):
    path: str
    sheet: Sheet
    images: set[str]


def read(tree: Tree, request: Request) -> Dataset | None:
    """Tables that name different images are one data set, such as train.csv and test.csv."""
    files = Files(tree, request)
    found = [each for path in _candidates(tree) if (each := _table(files, path))]
    submissions = [each.path for each in found if "submission" in name_of(each.path).lower()]
    chosen: list[_Found] = []
    for each in sorted((each for each in found if each.path not in submissions), key=_rank):
        if all(_are_apart(each, other) for other in chosen):
            chosen.append(each)
    if not chosen:
        return None
    is_plain = any("/" not in each.path and each.path not in files.searched for each in chosen)
    if not is_plain and sum(len(each.images) for each in chosen) < _LEAST_SHARE * len(tree.images):
        return None
    dataset = read_tables(files, {each.path: each.sheet for each in sorted(chosen, key=lambda each: each.path)})
    notes = [f"Left out {path}, which holds no true labels." for path in submissions]
    return dataset.claiming(map(tree.location, submissions)).noting(*notes)


def _candidates(tree: Tree) -> list[str]:
    paths = [path for path in tree.ending_in("csv", "tsv", "txt", "lst") if not is_paper(path)]
    if len(paths) > 3:
        for link in links(by_stem(paths), by_stem(tree.images)):
            if len(link.pairs) > 2:  # There is one for each image.
                paths = [path for path in paths if path not in link.pairs]
    return sorted(paths, key=lambda path: path.count("/"))[:_MOST_TABLES]


def _table(files: Files, path: str) -> _Found | None:
    """Any text file may turn up, so only a CSV at the top must be sound. The guard looks at the rest."""
    is_csv = extension_of(path).lower() in ("csv", "tsv")
    with suppress(*(() if is_csv and ("/" not in path or name_of(path).startswith("_")) else (DataError,))):
        if sheet := files.sheet(path):
            image, *_ = file_columns(sheet, files.request, lambda cell: files.find(path, cell), files.tree.store)
            found = files.find_all(path, [row[image] for row in sheet.rows])
            images = set(
                filter(None, (found[row[image]] or files.in_folder(path, row[image], *row) for row in sheet.rows))
            )
            is_sure = is_csv or (2 * len(images) >= min(len(sheet.rows), len(files.tree.images)) and len(images) > 2)
            return _Found(path, sheet, images) if images and is_sure else None
    return None


def _rank(each: _Found) -> tuple[object, ...]:
    """Those with labels first, and of those the ones that say which split they are."""
    return len(each.sheet.header) < 2, not split_of_file(each.path), each.path.count("/"), -len(each.images), each.path


def _are_apart(one: _Found, other: _Found) -> bool:
    """The tables of two splits may share a few images by mistake, which then fail by name."""
    shared = len(one.images & other.images)
    kinds = {kind_of(split_of_file(each.path)) for each in (one, other)} - {""}
    return not shared or (len(kinds) == 2 and 4 * shared < min(len(one.images), len(other.images)))
