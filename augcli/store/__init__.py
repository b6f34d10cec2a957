"""Where files live: a local disk or object storage, behind one interface."""

import os
import re

from augcli.store.base import Store, Walk, is_hidden, join
from augcli.store.local import LocalStore

__all__ = ["LocalStore", "Store", "Walk", "is_hidden", "is_url", "join", "locate"]


def is_url(location: str) -> bool:
    return bool(re.match(r"[a-zA-Z][a-zA-Z0-9]+://", location))


def locate(location: str | os.PathLike[str]) -> tuple[Store, str]:
    """The store that holds a path or URL, and the path within it."""
    location = os.fspath(location).removeprefix("file://")
    if not is_url(location):
        return LocalStore(), os.path.abspath(location)
    from augcli.store.remote import open_url

    return open_url(location)
