"""Pascal VOC: JPEGImages/ with Annotations/, masks and ImageSets, or an XML file beside each image."""

from augcli.layouts.base import Layout
from augcli.layouts.voc.reader import portable, read
from augcli.layouts.voc.writer import MirroredVoc, standard

LAYOUT = Layout("voc", MirroredVoc, standard, read, portable=portable)
