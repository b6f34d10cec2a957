"""COCO JSON files, and the images that they list."""

from augcli.layouts.base import Layout
from augcli.layouts.coco.reader import portable, read, read_file
from augcli.layouts.coco.writer import MirroredCoco, StandardCoco

LAYOUT = Layout("coco", MirroredCoco, StandardCoco, read, ("json",), read_file, portable)
