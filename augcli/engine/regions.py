"""The shapes of objects as Shapely geometries: making them, mending them and measuring them."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import shapely

from augcli.engine.ops import Bitmap
from augcli.pixels import Array


def of_rings(rings: Sequence[list[float]]) -> Any:
    return shapely.multipolygons([shapely.polygons(np.reshape(ring, (-1, 2))) for ring in rings])


def of_bitmap(bitmap: Bitmap) -> Any:
    """A bitmap's exact outline, along the edges of its pixels."""
    if not bitmap.pixels.any():
        return shapely.MultiPolygon()
    # Contours run through the centres of pixels. At twice the size, each centre is next to one corner of a pixel.
    doubled = bitmap.pixels.repeat(2, axis=0).repeat(2, axis=1)
    contours, hierarchy = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    corner = np.array((bitmap.left, bitmap.top))
    rings = [shapely.linearrings((contour[:, 0] + 1) // 2 + corner) for contour in contours]
    parents = hierarchy[0, :, 3].tolist()
    groups = {index: [rings[index]] for index, parent in enumerate(parents) if parent < 0}
    for ring, parent in zip(rings, parents, strict=True):
        if parent >= 0:
            groups[parent].append(ring)
    outline = shapely.multipolygons([shapely.Polygon(shell, holes) for shell, *holes in groups.values()])
    return outline if outline.is_valid else _rebuilt(outline)


def polygons_in(region: Any) -> Array:
    """A geometry's polygons, without the lines and points that a cut can leave."""
    parts = shapely.get_parts(shapely.get_parts(region))
    polygons: Array = parts[(shapely.get_type_id(parts) == shapely.GeometryType.POLYGON) & ~shapely.is_empty(parts)]
    return polygons


def normalized(regions: Array) -> Array:
    """Every region rebuilt in the form that set operations need. Drawn polygons often cross or touch themselves."""
    rebuilt: Array = _rebuilt(regions)
    for index, is_valid in enumerate(shapely.is_valid(regions).tolist()):
        if not is_valid:
            rebuilt[index] = _without_overlaps(regions[index], rebuilt[index])
    return rebuilt


def mended(regions: Array) -> Array:
    """As `normalized`, but valid regions stay as they are."""
    invalid = ~shapely.is_valid(regions)
    if not invalid.any():
        return regions
    regions = regions.copy()
    regions[invalid] = normalized(regions[invalid])
    return regions


def _rebuilt(regions: Any) -> Any:
    return shapely.make_valid(regions, method="structure", keep_collapsed=False)


def _without_overlaps(drawn: Any, rebuilt: Any) -> Any:
    """Leave out what one ring goes around twice, as pycocotools and OpenCV do when they fill it."""
    filled = [polygons_in(shapely.make_valid(polygon, method="linework")) for polygon in polygons_in(drawn)]
    even_odd = shapely.union_all([piece for pieces in filled for piece in pieces])
    return rebuilt if abs(even_odd.area - rebuilt.area) < 1e-6 else even_odd
