"""A data set and its labels, in terms that belong to no layout. Places are in pixels, from the top left corner."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import shapely

CLASSES = ("cat", "dog", "fox")
IMAGE_CLASSES = CLASSES[:2]
MASK_IDS = {"cat": 1, "dog": 2, "fox": 3}
KEYPOINTS = ("nose", "left_ear", "right_ear")
MIRRORED_KEYPOINTS = (0, 2, 1)
NAMES = tuple(f"p{number}" for number in range(9))
OBJECT_KINDS = {"boxes", "polygons", "oriented", "bitmaps", "keypoints"}
CLASS_KINDS = {"class", "classes"}


@dataclass
class Thing:
    """An object, with whichever shapes its label has."""

    name: str
    box: tuple | None = None
    rings: list = field(default_factory=list)
    corners: np.ndarray | None = None
    bitmap: np.ndarray | None = None
    keypoints: list = field(default_factory=list)
    """x, y, and 0 for absent, 1 for hidden or 2 for seen."""
    rounding: float = 0.01
    """How far writing it down may have moved it."""
    is_crowd: bool = False
    is_also_a_box: bool = False
    """Its layout writes a plain box as four corners."""


@dataclass(frozen=True)
class Source:
    name: str
    version: int
    split: str
    size: tuple
    classes: tuple
    things: tuple
    """Each has its true outline as its one ring."""
    is_damaged: bool = False


@dataclass
class Scene:
    kinds: set
    """What is labelled: any of OBJECT_KINDS, CLASS_KINDS, "crowds" and "masks"."""
    has_splits: bool
    sources: dict = field(default_factory=dict)

    def split(self, name):
        return [source for source in self if source.split == name]

    def __iter__(self):
        return (self.sources[name] for name in sorted(self.sources))


@dataclass
class Entry:
    """One image as OUT lists it. Labels that the layout does not give it are None."""

    path: str
    split: str
    weights: dict | None = None
    things: list | None = None
    mask: np.ndarray | None = None
    classes: list | None = None
    """The names that go with its ids, in their order."""


def classes_in(sources):
    found = {name for source in sources for name in source.classes}
    found |= {thing.name for source in sources for thing in source.things}
    return sorted(found)


def draw_scene(rng, kinds):
    scene = Scene(set(kinds), has_splits=rng.random() < 0.6)
    splits = ["train"] * 4 + ["val", rng.choice(["val", "test"])]
    for name, split in zip(NAMES, splits, strict=False):
        scene.sources[name] = draw_source(rng, scene, name, 0, split)
    return scene


def draw_source(rng, scene, name, version, split):
    size = rng.choice([(48, 40), (48, 40), (44, 48), (51, 37)])
    classes = (IMAGE_CLASSES[NAMES.index(name) % 2],) if scene.kinds & CLASS_KINDS else ()
    if "classes" in scene.kinds and rng.random() < 0.3:
        classes = IMAGE_CLASSES
    things = ()
    if not scene.kinds & CLASS_KINDS:
        things = tuple(_draw_thing(rng, scene.kinds, box) for box in _draw_boxes(rng, scene.kinds, size, name))
    return Source(name, version, split if scene.has_splits else "", size, classes, things)


def corrected(rng, scene, source):
    """The same picture with another label."""
    if scene.kinds & CLASS_KINDS:
        return replace(source, classes=("dog",) if source.classes == ("cat",) else ("cat",))
    other = draw_source(rng, scene, source.name, source.version, source.split)
    boxes = _draw_boxes(rng, scene.kinds, source.size, source.name)
    return replace(other, size=source.size, things=tuple(_draw_thing(rng, scene.kinds, box) for box in boxes))


def _draw_boxes(rng, kinds, size, name):
    """One in each of some quarters of the picture, or none, or one that nearly fills it, perhaps under another."""
    width, height = size
    chance = rng.random()
    if chance < 0.1 and name != NAMES[0]:
        return []
    if chance < 0.2 and "masks" not in kinds:
        large = (2, 3, width - 3, height - 2)
        return rng.choice([[large], [(14, 10, 28, 22), large], [large, (14, 10, 28, 22)]])
    boxes = []
    for column, row in rng.sample([(0, 0), (0, 1), (1, 0), (1, 1)], rng.randint(2, 3)):
        across, down = rng.randint(11, 18), rng.randint(11, 16)
        left = column * (width // 2) + rng.randint(0, width // 2 - across - 1)
        top = row * (height // 2) + rng.randint(0, height // 2 - down - 1)
        boxes.append((left, top, left + across, top + down))
    return boxes


def _draw_thing(rng, kinds, box):
    start, sides = np.array(box[:2]), np.subtract(box[2:], box[:2])
    ring = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * sides + start
    if "oriented" in kinds:
        ring = _turned_rectangle(start + sides / 2, min(sides) / 2, rng.uniform(0, math.tau))
    elif "polygons" in kinds:
        ring = np.array([(0, 0.1), (0.9, 0), (1, 1), (0.5, 0.75), (0.1, 0.9)]) * sides + start
    elif kinds & {"bitmaps", "masks"} and "boxes" not in kinds:  # A plain box stays tight only around a rectangle.
        ring = (np.array([(0, 0), (1, 0), (1, 0.6), (0.6, 0.6), (0.6, 1), (0, 1)]) * sides + start).round()
    thing = Thing(rng.choice(CLASSES), (*ring.min(axis=0).tolist(), *ring.max(axis=0).tolist()), [ring.astype(float)])
    thing.is_crowd = "crowds" in kinds and rng.random() < 0.3
    if "keypoints" in kinds:
        places = np.array([(0.5, 0.25), (0.2, 0.6), (0.8, 0.6)]) * sides + start
        thing.keypoints = [(x, y, rng.choice([2, 2, 2, 2, 0])) for x, y in places.tolist()]
    return thing


def _turned_rectangle(centre, radius, angle):
    angles = angle + np.array([0, 1.3, math.pi, math.pi + 1.3])
    return centre + radius * np.column_stack([np.cos(angles), np.sin(angles)])


def pixel_centres(size):
    return np.meshgrid(np.arange(size[0]) + 0.5, np.arange(size[1]) + 0.5)


def inside(ring, size):
    return shapely.contains_xy(shapely.Polygon(ring), *pixel_centres(size))


def mask_of(source, ids=None):
    """Each thing's pixels hold its class's id, or its own of `ids`."""
    mask = np.zeros(source.size[::-1], np.uint8)
    for thing, value in zip(source.things, ids or [MASK_IDS[each.name] for each in source.things], strict=True):
        mask[inside(thing.rings[0], source.size)] = value
    return mask
