"""The report's histograms and maps."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from augcli.errors import counted
from augcli.pixels import Array
from augcli.tools.check.census import BOX_SIDES, Census
from augcli.tools.report.pictures import data_uri

_IMAGE_SIDES = (0, 32, 64, 128, 256, 512, 1024, 2048, 4096)
_OBJECT_COUNTS = (0, 1, 2, 3, 5, 10, 20, 50, 100, 500)
_MOST_SIZES = 8


class Chart(NamedTuple):
    title: str
    bars: list[tuple[str, int]]
    remark: str = ""


class Map(NamedTuple):
    title: str
    uri: str


def charts_of(census: Census, has_objects: bool) -> list[Chart]:
    charts = [_image_sizes(census)] if census.sizes else []
    if has_objects:
        bars = _bars(BOX_SIDES.tolist(), census.box_sides.tolist())
        charts.append(Chart("Box sizes", bars, "The side of a square of the same area, in pixels."))
        charts.append(Chart("Objects in an image", _binned(_OBJECT_COUNTS, census.objects_per_image)))
    return [chart for chart in charts if chart.bars]


def _image_sizes(census: Census) -> Chart:
    if len(census.sizes) <= _MOST_SIZES:
        return Chart(
            "Image sizes", [(f"{width}x{height}", count) for (width, height), count in census.sizes.most_common()]
        )
    longer = Counter[int]()
    for size, count in census.sizes.items():
        longer[max(size)] += count
    by_area = sorted(census.sizes, key=lambda size: size[0] * size[1])
    smallest, largest = ("{}x{}".format(*size) for size in (by_area[0], by_area[-1]))
    remark = f"The longer side, in pixels. There are {counted(len(by_area), 'size')}, from {smallest} to {largest}."
    return Chart("Image sizes", _binned(_IMAGE_SIDES, longer), remark)


def _binned(starts: Sequence[int], values: Counter[int]) -> list[tuple[str, int]]:
    counts = [0] * len(starts)
    for value, count in values.items():
        counts[int(np.searchsorted(starts, value, "right")) - 1] += count
    return _bars(starts, counts)


def _bars(starts: Sequence[int], counts: Sequence[int]) -> list[tuple[str, int]]:
    """From the first step with any to the last."""
    names = [f"{start} to {end - 1}" if end - 1 > start else str(start) for start, end in pairwise(starts)]
    bars = list(zip([*names, f"{starts[-1]} or more"], counts, strict=True))
    filled = np.flatnonzero(counts)
    return bars[filled[0] : filled[-1] + 1] if filled.size else []


def maps_of(census: Census) -> list[Map]:
    grids = {"Where the centres of objects lie": census.centres, "Where masks are not 0": census.mask_cover}
    return [Map(title, _heat(grid)) for title, grid in grids.items() if grid.any()]


def _heat(grid: Array) -> str:
    levels = Image.fromarray((255 * grid / grid.max()).round().astype(np.uint8))
    return data_uri(ImageOps.colorize(levels, "#f4f6fa", "#172b66", "#4c86e8"), "PNG")
