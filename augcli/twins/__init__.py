"""Twins: the same picture resized, saved again, brightened, mirrored or turned."""

from augcli.twins.comparing import Likeness
from augcli.twins.finder import TwinFinder
from augcli.twins.sets import grouped

__all__ = ["Likeness", "TwinFinder", "grouped"]
