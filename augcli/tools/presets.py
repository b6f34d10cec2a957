"""The starter specs."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def presets() -> dict[str, str]:
    # A wheel holds the folder inside the package, and a checkout beside it.
    folder = next(path for path in (_PACKAGE / "sample_configs", _PACKAGE.parent / "sample_configs") if path.is_dir())
    return {path.stem: path.read_text("utf-8") for path in sorted(folder.glob("*.yaml"))}
