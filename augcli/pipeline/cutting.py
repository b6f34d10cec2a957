"""Cuts tiles and objects out of a source."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from augcli.engine.geometry import Rect
from augcli.engine.ops import Labels, Picture, Style, Warp
from augcli.engine.render import labels_after, render
from augcli.engine.resample import window_of
from augcli.pixels import Size
from augcli.transforms.sizes import window


class Cutter:
    """The work for a window follows the objects that lie in it, and not all of the picture's."""

    def __init__(self, labels: Labels | None, size: Size) -> None:
        self._labels, self.size = labels, size
        self._bounds: Any = None
        if labels and labels.objects:
            import shapely  # It is loaded only for labelled data.

            self._bounds = shapely.bounds(labels.regions).T

    def labels_in(self, rect: Rect) -> Labels | None:
        if self._labels is None:
            return None
        left, top, right, bottom = rect
        near = replace(self._labels)
        if self._bounds is not None:
            lefts, tops, rights, bottoms = self._bounds
            found = np.flatnonzero((lefts < right) & (rights > left) & (tops < bottom) & (bottoms > top))
            near.objects, near.regions = [near.objects[at] for at in found.tolist()], near.regions[found]
        within = labels_after(near, self.size, [_window(rect)], Style(0))
        return replace(within, dropped=0)  # What lies outside belongs to other tiles.

    def cut(self, picture: Picture, rect: Rect) -> Picture:
        if picture.pairs:
            return replace(render(replace(picture, labels=None), [_window(rect)], Style()), labels=self.labels_in(rect))
        return Picture(window_of(picture.pixels, rect), self.labels_in(rect), None, picture.raster)


def _window(rect: Rect) -> Warp:
    left, top, right, bottom = rect
    return window(left, top, (right - left, bottom - top))
