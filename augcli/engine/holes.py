"""The holes that erasing steps have painted over objects."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from augcli.engine import regions
from augcli.engine.geometry import Rect
from augcli.pixels import Array


class Holes:
    """One set of holes. All the objects that lie under it share it, so it is held and moved once."""

    def __init__(self, shape: Any) -> None:
        self.shape = shape

    @classmethod
    def of_rects(cls, rects: list[Rect]) -> Holes:
        shape = shapely.union_all(shapely.box(*np.transpose(rects)))
        shapely.prepare(shape)
        return cls(shape)

    def joined(self, other: Holes) -> Holes:
        return Holes(shapely.union(self._valid_shape, other.shape))

    def moved(self, move: Callable[[Array], Array]) -> Holes:
        """`move` maps an array of geometries."""
        return Holes(move(np.array([self.shape]))[0])

    def area_within(self, region: Any) -> float:
        """How much of a valid region the holes hide."""
        near = self._tree.geometries[self._tree.query(region)]
        shapely.prepare(region)
        # Only the holes on the region's edge need an intersection, which is slow.
        is_inside = shapely.contains_properly(region, near)
        others = near[~is_inside]
        on_edge = shapely.intersection(others[shapely.intersects(region, others)], region)
        shapely.destroy_prepared(region)
        return float(shapely.area(near[is_inside]).sum() + shapely.area(on_edge).sum())

    @cached_property
    def _valid_shape(self) -> Any:
        return regions.mended_one(self.shape)

    @cached_property
    def _tree(self) -> Any:
        return shapely.STRtree(regions.polygons_in(self._valid_shape))
