"""Paint that says where each pixel came from, and how to read it after any move.

Each source has a tile of its own on one plane, and a pixel's red and green are its place there. An object's paint is
then the colours within its outline. Blending keeps such ramps exact, so they survive any number of resamplings.

In a twin's 16 bits, blue is the place's squared distance from the origin. Blue less the squares of red and green is
then the variance of the places that were blended into a pixel. A pixel that mixes distant places, as at a seam, shows
it, and counts as unknown: no label is blamed for it. Tolerances come from that variance too.
"""

import numpy as np
from scipy import ndimage

from oracle.scenes import NAMES

MARGIN, PITCH = 12, 56
LEVELS_PER_PIXEL = 360
WHITE = 65535
MOST_VARIANCE = 6  # What shrinking to about a third gives.
MOST_BEND = 0.75  # Pixels by which a ramp may depart from a straight line, where a seam or a fold gives 1 or more.
FLAT = 0.02  # Source pixels per pixel below which a ramp's direction is lost in rounding.


def origin(name):
    row, column = divmod(NAMES.index(name), 3)
    return np.array([MARGIN + PITCH * column, MARGIN + PITCH * row])


def _places(source):
    left, top = origin(source.name)
    return np.meshgrid(np.arange(source.size[0]) + left, np.arange(source.size[1]) + top)


def version_level(source):
    return 40 + 20 * source.version


def plain(source):
    """The 8 bits that the run under test reads."""
    x, y = _places(source)
    return np.dstack([x, y, np.full_like(x, version_level(source))]).astype(np.uint8)


def by_place(source):
    x, y = _places(source)
    return np.dstack([x * LEVELS_PER_PIXEL, y * LEVELS_PER_PIXEL, x * x + y * y]).astype(np.uint16)


def by_class(source, groups):
    """A channel for each of two groups of classes, and one for any picture, so that a channel's mean is a share."""
    level = WHITE - NAMES.index(source.name)  # Sources with the same bytes would be split as one.
    color = [level if group & set(source.classes) else 0 for group in groups]
    return np.full((*source.size[::-1], 3), [*color, level], np.uint16)


class Layer:
    """What one picture's paint says of each pixel. A blend of two pictures has a layer for each."""

    def __init__(self, pixels, share=1.0):
        levels = pixels / share
        self.share = share
        self.places = levels[..., :2] / LEVELS_PER_PIXEL
        variance = abs(levels[..., 2] - (self.places**2).sum(axis=2))
        is_exact = not variance.any()
        variance = ndimage.maximum_filter(variance, 3)
        padded = np.pad(self.places, ((1, 1), (1, 1), (0, 0)), "edge")
        left, right, above, below = padded[1:-1, :-2], padded[1:-1, 2:], padded[:-2, 1:-1], padded[2:, 1:-1]
        bend = np.maximum(abs(left + right - 2 * self.places), abs(above + below - 2 * self.places)).max(axis=2)
        sure = (variance < MOST_VARIANCE) & (ndimage.maximum_filter(bend, 2) < MOST_BEND)
        sure[[0, -1]] = sure[:, [0, -1]] = False
        self.blank = sure & (self.places.max(axis=2) < 0.1)
        """Fill or a hole."""
        self.painted = sure & (self.places.min(axis=2) > MARGIN - 1)
        self.unknown = ~self.blank & ~self.painted
        across, down = (right - left) / 2, (below - above) / 2
        self.area = across[..., 0] * down[..., 1] - across[..., 1] * down[..., 0]
        """Source pixels that the pixel stands for; negative where it is mirrored."""
        self._may_be_mirrored = ndimage.minimum_filter(self.area, 3) <= FLAT
        self._may_be_unmirrored = ndimage.maximum_filter(self.area, 3) >= -FLAT
        self.reach = np.maximum(np.linalg.norm(across + down, axis=2), np.linalg.norm(across - down, axis=2)) / 2
        """From the pixel's centre to its farthest corner, in source pixels."""
        # Blending is one-sided at an edge: it is off by half a pixel, and by up to its own spread.
        self.error = np.full_like(variance, 0.05) if is_exact else 0.6 + np.sqrt(variance)
        # A mask takes the nearest pixel at each resampling, which may be at the rim of what the image blends.
        self.mask_error = self.error if is_exact else 0.75 + 2.5 * np.sqrt(variance)

    def shows(self, source):
        places = self.within(source)
        return self.painted & ((places > -1) & (places < PITCH - 3)).all(axis=2)

    def within(self, source):
        """Each pixel's place in a source's own coordinates."""
        return self.places - origin(source.name) + 0.5

    def surely(self, mirrored):
        return self.area < -FLAT if mirrored else self.area > FLAT

    def possibly(self, mirrored):
        """A pixel that a fold runs through is both."""
        return self._may_be_mirrored if mirrored else self._may_be_unmirrored
