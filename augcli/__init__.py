"""Expand image data sets on disk, or in memory. docs/python.md describes these calls."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from augcli.errors import AugcliError, DataError, ImageError, Refusal, RunError, SpecError
from augcli.version import __version__

if TYPE_CHECKING:
    from augcli.api import Augmented, Flow, Spec, Summary, augment, flow, load_spec, run

__all__ = [
    "AugcliError", "Augmented", "DataError", "Flow", "ImageError", "Refusal", "RunError", "Spec", "SpecError",
    "Summary", "__version__", "augment", "flow", "load_spec", "run",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """The calls load on first use, so that the command's --help does not wait for OpenCV."""
    if name not in __all__:
        raise AttributeError(f"module 'augcli' has no attribute '{name}'")
    globals()[name] = value = getattr(import_module("augcli.api"), name)
    return value
