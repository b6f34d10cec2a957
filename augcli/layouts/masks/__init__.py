"""Images with masks: in a parallel folder, or beside them."""

from augcli.layouts.base import Layout
from augcli.layouts.masks.writer import MirroredMasks, StandardMasks, portable

LAYOUT = Layout("masks", MirroredMasks, StandardMasks, portable=portable)
