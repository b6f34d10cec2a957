"""What a `--plugin` file imports. docs/plugins.md has an example."""

from msgspec import Meta

from augcli.engine.ops import Adaptive, Curve, Erase, Filter, Op, Recolor, Remap, Warp
from augcli.transforms.base import Scene, Transform
from augcli.transforms.draws import Draws
from augcli.transforms.params import Degrees, Factor, Level, Pick, Range, Unit, doc

__all__ = [
    "Adaptive", "Curve", "Degrees", "Draws", "Erase", "Factor", "Filter", "Level", "Meta", "Op", "Pick",
    "Range", "Recolor", "Remap", "Scene", "Transform", "Unit", "Warp", "doc",
]  # fmt: skip
