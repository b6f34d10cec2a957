"""CSVs: a row per image, or per box, with every other cell passed through as text."""

from augcli.layouts.base import Layout
from augcli.layouts.table.finding import read
from augcli.layouts.table.reader import portable, read_file
from augcli.layouts.table.writer import MirroredTable, standard

LAYOUT = Layout("csv", MirroredTable, standard, read, ("csv", "tsv", "txt"), read_file, portable)
