"""The versions that the bytes of an output depend on."""

import os
import sys

from augcli.version import __version__

_DISTRIBUTIONS = ("numpy", "opencv_python_headless", "pillow", "simplejpeg", "kornia_rs", "shapely", "stringzilla")


def library_versions() -> dict[str, str]:
    """Read from the names of the installed packages' folders, which is quicker than importing them all."""
    versions = {}
    for folder in filter(os.path.isdir, reversed(sys.path)):
        for entry in os.listdir(folder):
            name, _, version = entry.removesuffix(".dist-info").partition("-")
            if entry.endswith(".dist-info") and name.lower() in _DISTRIBUTIONS:
                versions[name.lower()] = version
    return {"augcli": __version__, **dict(sorted(versions.items()))}
