"""DOTA: a text file for each image, with four corners in pixels, a class and a flag for each object."""

import re

import numpy as np

from augcli.data import Dataset, Object, Sample
from augcli.layouts import shapes
from augcli.layouts.base import Finished, Layout, Packed, Place, Request, Writer, moved, split_folder
from augcli.layouts.inventory import Tree
from augcli.layouts.label_files import LabelFile, find_label_files, has_row, numbered_words, read_label_files
from augcli.layouts.numbers import parse_number
from augcli.pixels import Size

_ROW = re.compile(rb"([-+\d.,e]+\s+){8}([^-+\d\s.#]\S*|\S+\s+[012])|(imagesource|gsd):.*")
_HEADER = re.compile(r"[A-Za-z]+:")


def is_dota(start: bytes) -> bool:
    return has_row(start, _ROW)


def _read(tree: Tree, request: Request) -> Dataset | None:
    found = find_label_files(tree, request, tree.ending_in("txt"), is_dota)
    return read_label_files(tree, request, "dota", found, parse) if found else None


def parse(data: bytes) -> LabelFile:
    """An object's native part is its flag, and what is carried is the lines above the objects."""
    objects, names, header = [], [], []
    for number, words in numbered_words(data):
        if _HEADER.match(words[0]):
            header.append(" ".join(words))
            continue
        try:
            if len(words) not in (9, 10):
                raise ValueError(f"{len(words)} values don't make a row of eight coordinates, a class and a flag")
            item = shapes.oriented(list(map(parse_number, words[:8])))
        except ValueError as error:
            raise ValueError(f"{number}: {error}") from None
        item.native = "".join(words[9:])
        item.attributes = {"difficult": True} if item.native not in ("", "0") else None
        objects.append(item)
        names.append(words[8])
    return LabelFile(objects, names, rest=header)


class MirroredDota(Writer):
    name = "dota"
    holds = frozenset({"boxes", "oriented", "difficult"})

    def place(self, sample: Sample) -> Place:
        return Place(moved(sample.folder, sample), ((moved(sample.native, sample), ".txt"),))

    def pack(self, sample: Sample, output: Finished) -> Packed:
        # The ground that a pixel covers is no longer known once the picture may have been scaled.
        keeps_scale = output.objects and all(abs(item.area_ratio - item.visible) < 1e-3 for item in output.objects)
        header = (line if keeps_scale or not line.startswith("gsd:") else "gsd:null" for line in sample.carried or ())
        lines = [*header, *(self._row(item, output.size) for item in output.objects)]
        return Packed((), ["".join(f"{line}\n" for line in lines).encode(errors="replace")])

    def _row(self, item: Object, size: Size) -> str:
        points = item.corners or np.clip(shapes.four_corners(item), 0, size * 4).tolist()
        corners = (f"{value:.2f}".rstrip("0").rstrip(".") for value in points)
        name = "-".join(self.classes.name(item.class_index).split())
        is_difficult = (item.attributes or {}).get("difficult") in (1, "1", "true")
        return " ".join([*corners, name, str(int(is_difficult)) if item.native is None else item.native]).rstrip()


class StandardDota(MirroredDota):
    def place(self, sample: Sample) -> Place:
        return Place(f"{split_folder(sample)}/images", ((f"{split_folder(sample)}/labelTxt", ".txt"),))


LAYOUT = Layout("dota", MirroredDota, StandardDota, _read)
