"""KITTI's 2D boxes. Its 3D fields can't follow a move, so it is only written in another layout."""

import re

from msgspec.structs import replace

from augcli.data import NO_CLASS, Dataset, Object
from augcli.data.paths import folder_of, name_of
from augcli.errors import counted
from augcli.layouts.base import Layout, Request, Writer
from augcli.layouts.doubt import Choice, Doubt
from augcli.layouts.inventory import Tree
from augcli.layouts.label_files import LabelFile, find_label_files, has_row, numbered_words, read_label_files
from augcli.layouts.numbers import parse_number
from augcli.layouts.places import as_box
from augcli.spec import Spec

_ROW = re.compile(rb"[^-+\d\s.#][^\s:]*(\s+[-+\d.,e]+){14,15}")
_IGNORED = "dontcare"


def is_kitti(start: bytes) -> bool:
    return has_row(start, _ROW)


def _read(tree: Tree, request: Request) -> Dataset | None:
    if not (found := find_label_files(tree, request, tree.ending_in("txt"), is_kitti)):
        return None
    dataset = read_label_files(tree, request, "kitti", found, parse)
    cameras = [path for path in tree.ending_in("txt") if name_of(folder_of(path)).lower() in ("calib", "planes")]
    notes = ["Left out KITTI's 3D fields and calibration, which can't follow a move."]
    if ignored := sum(sample.carried or 0 for sample in dataset.samples):
        notes.append(f"Left out {counted(ignored, 'DontCare region')}.")
    samples = [replace(sample, carried=None) for sample in dataset.samples]
    return replace(dataset, samples=samples).claiming(map(tree.location, cameras)).noting(*notes)


def parse(data: bytes) -> LabelFile:
    """Its rest is the count of regions to ignore."""
    rows = numbered_words(data)
    objects, names = [], []
    for number, words in (row for row in rows if row[1][0].lower() != _IGNORED):
        try:
            if len(words) not in (15, 16):
                raise ValueError(f"{len(words)} values don't make a row of KITTI, which has 15")
            truncated, occluded, _, *corners = map(parse_number, words[1:8])
            box = as_box(corners, "xyxy")
        except ValueError as error:
            raise ValueError(f"{number}: {error}") from None
        flags = {"truncated": truncated > 0, "occluded": occluded in (1, 2)}
        objects.append(Object(NO_CLASS, box, attributes={name: True for name in flags if flags[name]} or None))
        names.append(words[0])
    return LabelFile(objects, names, rest=len(rows) - len(objects))


def _mirror(dataset: Dataset, spec: Spec) -> Writer:
    raise Doubt(
        "IN is KITTI, whose 3D fields can't follow a move. Its 2D boxes can be written in another layout, with --to.",
        *(Choice(f"As {name.upper()}.", {"to": name}) for name in ("coco", "yolo")),
    )


LAYOUT = Layout("kitti", _mirror, read=_read)
