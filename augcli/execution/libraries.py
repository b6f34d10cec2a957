"""The libraries that the bytes of an output depend on: their versions, and their threads."""

import os
import platform
import sys

import cv2

from augcli.version import __version__

_DISTRIBUTIONS = ("imagecodecs", "kornia_rs", "numpy", "pillow", "shapely", "simplejpeg", "stringzilla", "tifffile")


def library_versions() -> dict[str, str]:
    """Read from the names of the installed packages' folders, which is quicker than importing them all."""
    # Four distributions install cv2 over each other, so only the module knows which one runs.
    versions = {"cv2": cv2.__version__}
    for folder in filter(os.path.isdir, reversed(sys.path)):
        for entry in os.listdir(folder):
            name, _, version = entry.removesuffix(".dist-info").partition("-")
            if entry.endswith(".dist-info") and name.lower() in _DISTRIBUTIONS:
                versions[name.lower()] = version
    return {"augcli": __version__, **dict(sorted(versions.items()))}


def processor_kind() -> str:
    """The instructions that the libraries use here. Rounding can differ with them."""
    return f"{platform.machine()} {cv2.getCPUFeaturesLine()}"


def set_threads(count: int) -> int:
    """Set how many threads the libraries may use, and return the earlier number."""
    earlier: int = cv2.getNumThreads()
    cv2.setNumThreads(count)
    return earlier
