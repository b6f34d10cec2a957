"""CSVs: a row per image, or per box, with every other cell passed through as text."""

from augcli.layouts.base import Layout
from augcli.layouts.table.reader import find, portable, read_file
from augcli.layouts.table.writer import MirroredTable, standard

LAYOUT = Layout("csv", MirroredTable, standard, find, ("csv", "tsv"), read_file, portable)
