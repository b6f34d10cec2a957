"""Checks one output's pixels, class weights and mask against its paint."""

import numpy as np
import shapely
from helpers import load

from oracle import objects, paint, require
from oracle.scenes import CLASS_KINDS, OBJECT_KINDS
from oracle.steps import MOVES_AND_RECOLOURS, RECOLOURS

WEIGHT_ERROR = 0.03  # About a row and a column of a small picture.
STRAY_PIXELS = 3
PAINTING_ERROR = 0.4  # COCO's tools fill a polygon on a grid of fifths of a pixel.


def check_entry(entry, truth, tally):
    kinds = truth.view.kinds
    if kinds & CLASS_KINDS and entry.weights is not None and truth.shares:
        _check_weights(entry, truth, kinds)
        tally["weights"] += 1
    if "masks" in kinds:
        require(entry.mask is not None, f"mask: {entry.path} has none")
        require(entry.mask.shape[::-1] == truth.size, f"mask: that of {entry.path} is not of its size")
        if truth.layers:
            _check_mask(entry, truth)
            tally["masks"] += 1
    if kinds & OBJECT_KINDS:
        require(entry.things is not None, f"objects: {entry.path} has no label file")
        for thing in (each for each in entry.things if each.is_also_a_box and "oriented" not in kinds):
            thing.rings = []
        if truth.layers:
            objects.check(entry, truth, tally)


def check_pixels(path, truth, tally):
    """The image on disk is the picture that its twin is, so that what holds for one holds for the other."""
    pixels = load(path)
    require(pixels.shape[1::-1] == truth.size, f"pixels: {path} is not of the size that a fresh run gives")
    if not truth.layers or truth.has(RECOLOURS) or truth.has(MOVES_AND_RECOLOURS) or path.suffix == ".jpg":
        return
    expected = np.zeros(pixels.shape)
    for layer in truth.layers:
        expected[..., :2] += layer.share * layer.places
        for source in truth.sources:
            expected[layer.shows(source), 2] += layer.share * paint.version_level(source)
    known = np.all([layer.painted for layer in truth.layers], axis=0)
    if truth.spec.get("interpolation") == "cubic":  # Where it is enlarged much, the ringing at a seam fills the view.
        known &= abs(truth.layers[0].area) > 0.05
    # A level is a pixel, and each resampling rounds it. Cubic ringing reaches a little past what counts as a seam.
    wrong = known & (abs(pixels - expected).max(axis=2) > truth.layers[0].mask_error + 1.5)
    require(wrong.sum() <= 30 + known.sum() / 4, f"pixels: {path} is not the picture that a fresh run gives")
    tally["pictures"] += 1


def _check_weights(entry, truth, kinds):
    """Fill is of no class, so it may count towards any."""
    strangers = {name for name, weight in entry.weights.items() if weight} - truth.shares.keys()
    require(not strangers, f"weights: {entry.path} is given {sorted(strangers)}, which OUT should not have")
    for name, share in truth.shares.items():
        weight = entry.weights.get(name, 0)
        is_right = share - WEIGHT_ERROR <= weight <= share + truth.fill_share + WEIGHT_ERROR
        require(is_right, f"weights: {entry.path} gives {name} {weight:.2f}, but {share:.2f} of its pixels are {name}")
    if "class" in kinds:
        require(abs(sum(entry.weights.values()) - 1) < 0.001, f"weights: those of {entry.path} don't add up to 1")


def _check_mask(entry, truth):
    """Under a blend the mask is the source's, which is the first layer."""
    layer, options = truth.layers[0], truth.spec.get("labels", {})
    fills = [options["mask_fill"]] if "mask_fill" in options else [0, 255]
    right = layer.unknown | (layer.blank & np.isin(entry.mask, fills))
    values = truth.view.mask_values(entry.classes) | {None: options.get("mask_fill", 0)}
    error = layer.mask_error
    if truth.view.is_painted and "polygons" in truth.view.form.kinds:
        error = error + PAINTING_ERROR
    for source in truth.sources:
        shown = layer.shows(source)
        uncovered = shown.copy()
        smallest_first = sorted(source.things, key=lambda thing: shapely.Polygon(thing.rings[0]).area)
        for thing in smallest_first if shown.any() else ():
            distance = objects.distances(shapely.Polygon(thing.rings[0]), layer.within(source), shown)
            for mirrored in (False, True):
                value = values.get(objects.swapped(thing.name, options) if mirrored else thing.name)
                right |= uncovered & (distance <= error) & layer.possibly(mirrored) & (entry.mask == value)
            uncovered &= distance > -error
        right |= uncovered & (entry.mask == 0)
    wrong = (~right).sum()
    require(wrong <= STRAY_PIXELS, f"mask: {wrong} pixels of the mask of {entry.path} are not what the picture shows")
