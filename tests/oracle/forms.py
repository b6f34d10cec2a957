"""The ways to write IN."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from oracle import tool_writers as tools
from oracle.scenes import CLASSES, IMAGE_CLASSES, MASK_IDS, classes_in
from oracle.writers import coco, folders, masks, named_masks, npz, table, voc, yolo


class Form(NamedTuple):
    """One way to write IN."""

    layout: str
    kinds: set
    writer: Callable
    given: str = ""
    """The file to give as IN, if not the folder."""
    written_as: str = ""
    """OUT's layout under a spec with no `to`, if not its own."""

    def write(self, scene, root, paint):
        self.writer(scene, root, paint)
        for source in scene:
            for path in root.rglob(f"{source.name}.png") if source.is_damaged else ():
                if not path.parent.name.startswith(("masks", "Segmentation")):
                    path.write_bytes(path.read_bytes()[:60])

    @property
    def lists_classes(self):
        return self.layout in ("yolo", "coco", "cvat") or self.writer is named_masks

    def classes(self, sources):
        """The classes that IN has, in its order."""
        if self.lists_classes:
            return list(CLASSES)
        return list(IMAGE_CLASSES) if "classes" in self.kinds else classes_in(sources)

    def id(self, name):
        """A class's number in IN, as text; None in a layout without any."""
        if self.layout == "yolo":
            return str(CLASSES.index(name))
        return str(MASK_IDS[name]) if self.layout == "coco" or self.kinds == {"masks"} else None

    def word(self, name):
        """What IN calls a class. In masks that have no names, that is its value."""
        return self.id(name) if self.kinds == {"masks"} and not self.lists_classes else name


FORMS = {
    "folders": Form("folders", {"class"}, folders),
    "npz": Form("npz", {"class"}, npz, "data.npz", "folders"),
    "csv_class": Form("csv", {"class"}, table),
    "csv_classes": Form("csv", {"classes"}, table),
    "csv_boxes": Form("csv", {"boxes"}, table),
    "csv_masks": Form("csv", {"masks"}, table),
    "masks_grey": Form("masks", {"masks"}, masks),
    "masks_palette": Form("masks", {"masks"}, partial(masks, palette=True)),
    "masks_named": Form("masks", {"masks"}, named_masks),
    "yolo_boxes": Form("yolo", {"boxes"}, yolo),
    "yolo_lists": Form("yolo", {"boxes"}, partial(yolo, lists=True)),
    "yolo_polygons": Form("yolo", {"polygons"}, yolo),
    "yolo_oriented": Form("yolo", {"oriented"}, yolo),
    "yolo_poses": Form("yolo", {"boxes", "keypoints"}, yolo),
    "yolo_flagless_poses": Form("yolo", {"boxes", "keypoints"}, partial(yolo, dimensions=2)),
    "coco_boxes": Form("coco", {"boxes"}, coco),
    "coco_polygons": Form("coco", {"polygons"}, coco),
    "coco_runs": Form("coco", {"bitmaps"}, coco),
    "coco_keypoints": Form("coco", {"boxes", "keypoints"}, coco),
    "coco_crowds": Form("coco", {"bitmaps", "crowds"}, coco),
    "voc_boxes": Form("voc", {"boxes"}, voc),
    "voc_masks": Form("voc", {"boxes", "masks"}, voc),
    "voc_object_masks": Form("voc", {"boxes", "masks", "bitmaps"}, voc),
    "darknet": Form("yolo", {"boxes"}, tools.darknet),
    "labelme_boxes": Form("labelme", {"boxes"}, tools.labelme),
    "labelme_polygons": Form("labelme", {"polygons"}, tools.labelme),
    "dota": Form("dota", {"oriented"}, tools.dota),
    "huggingface_class": Form("huggingface", {"class"}, tools.huggingface),
    "huggingface_boxes": Form("huggingface", {"boxes"}, tools.huggingface),
    "captions": Form("sidecars", {"class"}, tools.captions),
    "cvat": Form("cvat", {"polygons"}, tools.cvat, written_as="coco"),
    "label_studio": Form("label_studio", {"boxes"}, tools.label_studio, written_as="coco"),
    "kitti": Form("kitti", {"boxes"}, tools.kitti),
}
