"""Checks boxes, polygons, bitmaps and keypoints against the paint, both ways.

A label must lie on pixels that may be its object, and pixels that surely are an object must lie in a label. Neither
pairs labels with objects one to one, since a fill or a partner can show one object many times.
"""

from dataclasses import replace

import numpy as np
import shapely
from scipy import ndimage

from oracle import require
from oracle.scenes import MIRRORED_KEYPOINTS, inside, pixel_centres
from oracle.steps import HIDES
from oracle.targets import OUTLINES

STRAY_PIXELS = 2
FAR = 8  # Source pixels: more than any tolerance.
# augcli measures what is left of an object on the canvas, where a bend or a perspective enlarges some of it more.
UNEVEN_AREAS = 1.25


def distances(shape, places, where):
    """From each pixel's place to the edge of a shape: negative within it, and endless far off or outside `where`."""
    result = np.full(where.shape, np.inf)
    left, top, right, bottom = shape.bounds
    where = where & ((places > (left - FAR, top - FAR)) & (places < (right + FAR, bottom + FAR))).all(axis=2)
    x, y = places[where].T
    distance = shapely.distance(shape.boundary, shapely.points(x, y))
    result[where] = np.where(shapely.contains_xy(shape, x, y), -distance, distance)
    return result


def swapped(name, options):
    for pair in options.get("flip_classes", []):
        if name in pair:
            return pair[1 - pair.index(name)]
    return name


class Sighting:
    """The paint of one object in one layer, either mirrored or not."""

    def __init__(self, thing, source, layer, mirrored, distance, truth):
        self.layer, self.title = layer, f"the {thing.name} at {np.round(thing.box).tolist()} of {source.name}"
        self.name = swapped(thing.name, truth.spec.get("labels", {})) if mirrored else thing.name
        self.keypoints, self.is_crowd = thing.keypoints, thing.is_crowd
        if mirrored and thing.keypoints:
            self.keypoints = [thing.keypoints[at] for at in MIRRORED_KEYPOINTS]
        self.places, self.area = layer.within(source), _shape(thing, truth).area
        self.open = _open(layer, truth)
        self.error = layer.mask_error if truth.view.has_pixel_outlines else layer.error
        self.near = (distance <= self.error + layer.reach) & layer.possibly(mirrored)
        self.maybe = self.near | self.open
        self.sure = (distance < -self.error) & layer.surely(mirrored)
        self.facing = np.isfinite(distance) & layer.surely(mirrored)

    def gaps(self, point):
        return np.linalg.norm(self.places - point[:2], axis=2)


def _open(layer, truth):
    """Where any object may be. One keeps its outline under a hole."""
    return layer.unknown | layer.blank if truth.has(HIDES) else layer.unknown


def _shape(thing, truth):
    if truth.spec.get("labels", {}).get("box_fit") != "ellipse":
        return shapely.Polygon(thing.rings[0])
    start, end = np.reshape(thing.box, (2, 2))
    circle = shapely.get_coordinates(shapely.Point(0, 0).buffer(1, quad_segs=8))
    return shapely.Polygon((circle + 1) * (end - start) / 2 + start)


def _named(source):
    return [thing for thing in source.things if thing.name]


def _sightings(truth):
    for layer in truth.layers:
        for source in truth.sources:
            shown = layer.shows(source)
            for thing in _named(source) if shown.any() else ():
                distance = distances(_shape(thing, truth), layer.within(source), shown)
                for mirrored in (False, True):
                    if (np.isfinite(distance) & layer.possibly(mirrored)).any():
                        yield Sighting(thing, source, layer, mirrored, distance, truth)


def check(entry, truth, tally):
    sightings, kinds = list(_sightings(truth)), truth.view.kinds
    if not truth.record["draws"] and "window" not in truth.record:
        count = sum(len(_named(source)) for source in truth.shown)
        require(len(entry.things) == count, f"objects: {entry.path} has {len(entry.things)}, and its source {count}")
    labels = {sighting: [] for sighting in sightings}
    for thing in entry.things:
        _check_shapes(thing, kinds, entry)
        label = replace(thing, corners=thing.rings[0], rings=[]) if "oriented" in kinds else thing
        for sighting in _sightings_of(label, sightings, entry, truth):
            labels[sighting].append(label)
    for sighting in sightings:
        if sighting.sure.any():
            covered = np.zeros_like(sighting.sure)
            for label in labels[sighting]:
                covered |= _cover(label, truth.size)
            _check_covered(entry, truth, sighting, covered)
            _check_keypoints_labelled(entry, sighting, labels[sighting], covered)
            tally["objects"] += bool(labels[sighting])


def _check_shapes(label, kinds, entry):
    has_outline = bool(label.rings) or label.bitmap is not None
    require(has_outline == bool(kinds & OUTLINES), f"shapes: {entry.path} does not have {sorted(kinds)}")
    if "oriented" in kinds:
        require([len(ring) for ring in label.rings] == [4], f"shapes: {entry.path} has a box without four corners")


def _sightings_of(label, sightings, entry, truth):
    """Those that a label may stand for. There are none for a sliver along a seam, which nothing can judge."""
    alike = [each for each in sightings if each.name == label.name and each.is_crowd == label.is_crowd]
    placed = [each for each in alike if _lies_on(label, each.maybe, each.sure)]
    fitting = [each for each in placed if _keypoints_lie_on(label, each)]
    if not fitting and not any(_is_out_of_sight(label, layer, truth) for layer in truth.layers):
        require(placed, f"objects: {entry.path} has a {label.name} at {_bounds(label).round(1)}, on no such paint")
        require(fitting, f"keypoints: {entry.path} has {np.round(label.keypoints, 1).tolist()}, not on their paint")
    return fitting


def _is_out_of_sight(label, layer, truth):
    maybe = _open(layer, truth)
    seen = [_around(x, y, label.rounding, truth.size) for x, y, flag in label.keypoints if flag == 2]
    return _lies_on(label, maybe, np.zeros_like(maybe)) and all(layer.unknown[point].any() for point in seen)


def _bounds(label):
    if label.box is not None:
        return np.array(label.box, float)
    points = np.concatenate(label.rings) if label.rings else label.corners
    return np.concatenate([points.min(axis=0), points.max(axis=0)])


def _window(box, margin):
    """The pixels that a box touches."""
    left, top, right, bottom = (max(int(value), 0) for value in np.add(box, (-margin, -margin, margin, margin)))
    return np.s_[top : bottom + 1, left : right + 1]


def _around(x, y, margin, size):
    x, y = min(x, size[0] - 0.5), min(y, size[1] - 0.5)
    return _window((x, y, x, y), margin)


def _lies_on(label, maybe, sure):
    size = maybe.shape[::-1]
    left, top, right, bottom = bounds = _bounds(label)
    if min(bounds) < -label.rounding or max(np.subtract(bounds[2:], size)) > label.rounding:
        return False
    if label.corners is not None:
        return _corners_lie_on(label, maybe, sure, size)
    sides = (
        (left, top, left, bottom),
        (right, top, right, bottom),
        (left, top, right, top),
        (left, bottom, right, bottom),
    )
    if not all(maybe[_window(side, label.rounding)].any() for side in sides):
        return False
    points = [point for ring in label.rings for point in ring]
    if not all(maybe[_around(x, y, label.rounding, size)].any() for x, y in points):
        return False
    if label.rings or label.bitmap is not None:
        return (_interior(label, size) & ~maybe).sum() <= STRAY_PIXELS
    return True


def _corners_lie_on(label, maybe, sure, size):
    """Each side touches the object's edge, unless a corner was moved onto the canvas."""
    if (label.corners < 0.01).any() or (label.corners > np.subtract(size, 0.01)).any():
        return maybe[_window(_bounds(label), label.rounding)].any()
    edge = ndimage.maximum_filter(maybe, 3) & ~ndimage.minimum_filter(sure, 3)
    for start, end in zip(label.corners, np.roll(label.corners, 1, axis=0), strict=True):
        columns, rows = np.linspace(start, end, 400).astype(int).T
        if not edge[rows, columns].any():
            return False
    return True


def _interior(label, size):
    if label.bitmap is not None:
        return label.bitmap
    return np.any([inside(ring, size) for ring in label.rings], axis=0)


def _cover(label, size):
    """The pixels that a label accounts for."""
    left, top, right, bottom = _bounds(label)
    # Four corners can't follow a bent side.
    margin = label.rounding if label.corners is None else max(right - left, bottom - top) / 3
    x, y = pixel_centres(size)
    boxed = (x >= left - margin) & (x <= right + margin) & (y >= top - margin) & (y <= bottom + margin)
    return boxed & _interior(label, size) if label.rings or label.bitmap is not None else boxed


def _check_covered(entry, truth, sighting, covered):
    pieces, count = ndimage.label(sighting.sure)
    for number in range(1, count + 1):
        piece = pieces == number
        bare = piece & ~covered
        if bare.sum() > STRAY_PIXELS:
            # Mixing can join parts of two showings of an object without a seam. Each is dropped or kept on its own.
            # So can two reflections at an edge that cuts it.
            is_joined = truth.mixes or (truth.spec.get("fill") == "reflect" and "tile" in truth.spec)
            may_go = _may_be_dropped(bare if is_joined else piece, sighting, truth)
            require(may_go, f"objects: {entry.path} shows {bare.sum()} pixels of {sighting.title} with no label")


def _may_be_dropped(piece, sighting, truth):
    options, showings = truth.spec.get("labels", {}), 1 + truth.mixes
    if piece.mean() >= 0.5 and not truth.mixes:
        return False
    thickness = 2 * ndimage.distance_transform_edt(piece).max() - 2
    if thickness < options.get("min_size", 2) * showings:
        return True
    share = abs(sighting.layer.area[piece]).sum() / sighting.area
    return share < options.get("min_visible", 0.1) * UNEVEN_AREAS * showings


def _keypoints_lie_on(label, sighting):
    layer = sighting.layer
    if len(label.keypoints) != len(sighting.keypoints):
        return False
    for (x, y, flag), point in zip(label.keypoints, sighting.keypoints, strict=True):
        if not flag:
            continue
        on_paint = sighting.near & (sighting.gaps(point) <= layer.error + layer.reach)
        # Only a point that is marked as hidden may lie under a hole.
        allowed = on_paint | (sighting.open if flag == 1 else layer.unknown)
        if not point[2] or not allowed[_around(x, y, label.rounding, allowed.shape[::-1])].any():
            return False
    return True


def _check_keypoints_labelled(entry, sighting, labels, covered):
    """A point in plain view is marked as seen. Of several showings of an object, some may have been dropped whole."""
    if not sighting.keypoints or ndimage.label(sighting.near)[1] != 1:
        return
    clear = ndimage.binary_erosion(sighting.facing, iterations=2) & covered
    for at, point in enumerate(sighting.keypoints):
        if point[2] and (sighting.gaps(point) <= sighting.layer.reach)[clear].any():
            is_seen = any(label.keypoints[at][2] == 2 for label in labels)
            require(is_seen, f"keypoints: {entry.path} shows point {at} of {sighting.title}, but has it hidden")
