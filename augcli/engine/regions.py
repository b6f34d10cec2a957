"""The shapes of objects as Shapely geometries: making them, mending them and measuring them."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import shapely

from augcli.data.objects import Bitmap
from augcli.pixels import Array

_MANY_POINTS = 10_000  # From here on, rebuilding a polygon can take seconds.


def of_rings(rings: Sequence[list[float]]) -> Any:
    """Polygons as they were drawn, so that they can be written so; but a very long one is mended once and for all."""
    drawn = shapely.multipolygons([shapely.polygons(np.reshape(ring, (-1, 2))) for ring in rings])
    return drawn if sum(map(len, rings)) < 2 * _MANY_POINTS else mended_one(drawn)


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
    return outline if outline.is_valid else rebuilt(outline)


def polygons_in(region: Any) -> Array:
    """A geometry's polygons, without the lines and points that a cut can leave."""
    parts = shapely.get_parts(shapely.get_parts(region))
    polygons: Array = parts[(shapely.get_type_id(parts) == shapely.GeometryType.POLYGON) & ~shapely.is_empty(parts)]
    return polygons


def normalized(regions: Array) -> Array:
    """Every region rebuilt in the form that set operations need. Drawn polygons often cross or touch themselves."""
    result = regions.copy()
    is_short = shapely.get_num_coordinates(regions) < _MANY_POINTS
    result[is_short] = rebuilt(regions[is_short])
    for index in np.flatnonzero(~shapely.is_valid(regions)):
        filled = _filled(regions[index])
        if not is_short[index] or abs(filled.area - result[index].area) > 1e-6:
            result[index] = filled
    return result


def mended(regions: Array) -> Array:
    """As `normalized`, but valid regions stay as they are."""
    invalid = ~shapely.is_valid(regions)
    if not invalid.any():
        return regions
    regions = regions.copy()
    regions[invalid] = normalized(regions[invalid])
    return regions


def mended_one(region: Any) -> Any:
    return mended(np.array([region]))[0]


def rebuilt(regions: Any) -> Any:
    """Valid regions that hold all that any ring goes around."""
    return shapely.make_valid(regions, method="structure", keep_collapsed=False)


def _filled(drawn: Any) -> Any:
    """What pycocotools and OpenCV paint: rings add up, but what one ring goes around twice is left out."""
    pieces = [polygons_in(shapely.make_valid(polygon, method="linework")) for polygon in polygons_in(drawn)]
    parts = [shapely.MultiPolygon(list(polygons)) for polygons in pieces]
    return parts[0] if len(parts) == 1 else shapely.union_all(parts)
