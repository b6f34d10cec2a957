"""Checks one output's pixels, class weights and mask against its paint."""

import numpy as np
import shapely
from helpers import load

from oracle import objects, paint, require
from oracle.scenes import CLASS_KINDS, MASK_IDS, OBJECT_KINDS
from oracle.steps import MOVES_AND_RECOLOURS, RECOLOURS

WEIGHT_ERROR = 0.03  # About a row and a column of a small picture.
STRAY_PIXELS = 3


def check_entry(entry, truth, kinds, tally):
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
        if truth.layers:
            objects.check(entry, truth, kinds, tally)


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
    # A level is a pixel, and each resampling rounds it. Cubic ringing reaches a little past what counts as a seam.
    wrong = known & (abs(pixels - expected).max(axis=2) > truth.layers[0].mask_error + 1.5)
    require(wrong.sum() <= 30 + known.sum() / 4, f"pixels: {path} is not the picture that a fresh run gives")
    tally["pictures"] += 1


def _check_weights(entry, truth, kinds):
    """Fill is of no class, so it may count towards any."""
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
    for source in truth.sources:
        shown = layer.shows(source)
        background = shown.copy()
        for thing in source.things if shown.any() else ():
            distance = objects.distances(shapely.Polygon(thing.rings[0]), layer.within(source), shown)
            background &= distance > -layer.mask_error
            for mirrored in (False, True):
                value = objects.swapped(MASK_IDS[thing.name], options) if mirrored else MASK_IDS[thing.name]
                right |= (distance <= layer.mask_error) & layer.possibly(mirrored) & (entry.mask == value)
        right |= background & (entry.mask == 0)
    wrong = (~right).sum()
    require(wrong <= STRAY_PIXELS, f"mask: {wrong} pixels of the mask of {entry.path} are not what the picture shows")
