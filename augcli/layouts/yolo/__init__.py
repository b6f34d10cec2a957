"""YOLO data sets: images/ beside labels/, with or without a data set YAML."""

from augcli.layouts.base import Layout
from augcli.layouts.yolo.reader import read, read_file
from augcli.layouts.yolo.writer import MirroredYolo, StandardYolo

LAYOUT = Layout("yolo", MirroredYolo, StandardYolo, read, ("yaml", "yml"), read_file)
