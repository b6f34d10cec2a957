"""What each layout makes of each form's labels: what it holds, what it loses, and when it must refuse."""

from typing import NamedTuple

from oracle.scenes import CLASS_KINDS

OUTLINES = {"polygons", "oriented", "bitmaps"}
_SPLIT = "(train|val|test)"
TREES = {
    "folders": rf"({_SPLIT}/)?([^/]+/)?[^/]+",
    "csv": rf"images/({_SPLIT}/)?[^/]+",
    "masks": rf"images/{_SPLIT}/[^/]+",
    "yolo": rf"images/{_SPLIT}/[^/]+",
    "coco": rf"{_SPLIT}/[^/]+",
    "voc": r"JPEGImages/[^/]+",
    "labelme": rf"{_SPLIT}/[^/]+",
    "dota": rf"{_SPLIT}/images/[^/]+",
    "huggingface": rf"{_SPLIT}/[^/]+",
}
"""Where each layout has its images, as a regular expression."""
_NOTES = {
    "polygons": "(polygons|regions).* boxes",
    "bitmaps": "(polygons|regions).* boxes",
    "oriented": "oriented boxes.* boxes",
    "keypoints": "Left out the keypoints",
    "crowds": "Left out .* crowd",
    "masks": "Left out the masks",
    "boxes": "Left out the boxes",
}


class Target(NamedTuple):
    kinds: set
    """What OUT labels."""
    lost: set = frozenset()
    cause: str = ""
    """If the run must be refused, a regular expression for the reason."""

    def notes(self):
        """A regular expression for each thing that the summary must say."""
        return {kind: _NOTES[kind] for kind in self.lost}


def _refusal(cause):
    return Target(set(), cause=cause)


def target_of(form, spec, has_several_classes):
    kinds, to = form.kinds, spec.get("to")
    row = spec.get("labels", {}).get("kind")
    if not to and form.layout == "kitti":
        return _refusal("3D fields")
    if not to or (to == form.layout and not row):
        return Target(kinds)
    if kinds & CLASS_KINDS:
        return _of_classes(kinds, to, has_several_classes)
    if to == "folders":
        return _refusal("one class.* IN has masks")
    if to == "masks" or (to in ("csv", "huggingface") and kinds == {"masks"}):
        return _as_masks(kinds)
    if kinds == {"masks"}:
        return _as_objects({"bitmaps"}, to, row)
    if "masks" in kinds:
        target = _as_objects({"boxes"}, to, row)
        return target._replace(lost={"masks"})
    return _as_objects(kinds, to, row)


def _of_classes(kinds, to, has_several_classes):
    if to not in ("folders", "csv", "huggingface"):
        return _refusal("needs objects or masks")
    if to == "folders" and has_several_classes:
        return _refusal("one class.* has 2")
    return Target(kinds)


def _as_masks(kinds):
    if "masks" in kinds:
        return Target({"masks"}, kinds & {"boxes"})
    if kinds & {"polygons", "bitmaps"}:
        return Target({"masks"})
    return _refusal("needs polygons or masks.* boxes")


def _as_objects(kinds, to, row):
    if to == "coco":
        return Target(kinds)
    if to == "labelme":
        outlines = {"polygons"} if kinds & {"polygons", "bitmaps"} else kinds & {"boxes", "oriented"}
        return Target(outlines, kinds & {"keypoints", "crowds"})
    if to == "dota":
        return Target({"oriented"} if kinds & OUTLINES else {"boxes"}, kinds - {"boxes", "oriented"})
    if to != "yolo" or row == "boxes":
        return Target({"boxes"}, kinds - {"boxes"})
    if row == "keypoints":
        return Target(kinds) if "keypoints" in kinds else _refusal("keypoints.* IN has only")
    if row == "oriented":
        return Target({"oriented"}, kinds & {"crowds"}) if kinds & OUTLINES else _refusal("oriented.* IN has only")
    if kinds & {"polygons", "bitmaps"}:
        return Target({"polygons"}, kinds & {"crowds"})
    return Target(kinds - {"keypoints"}, kinds & {"keypoints"})
