"""Whether the one argument of `augcli check` is a spec or a data set."""

from contextlib import suppress
from pathlib import Path

import yaml

from augcli.codec import extension_of, is_image_name
from augcli.layouts import LAYOUTS
from augcli.limits import MAX_SPEC_BYTES
from augcli.spec.model import Settings

_OF_EITHER = ("yaml", "yml", "json", "txt")
_OF_DATA = {"zip", "tar", "gz", "tgz", *(each for layout in LAYOUTS.values() for each in layout.extensions)}
_KEYS_OF_DATA = {"names", "nc", "train", "images", "annotations", "categories", "shapes"}


def is_spec(argument: str) -> bool:
    path, extension = Path(argument), extension_of(argument).lower()
    if argument == "-" or "://" in argument or path.is_dir():
        return False
    if extension not in _OF_EITHER:
        return path.exists() and extension not in _OF_DATA and not is_image_name(argument)
    content = None
    with suppress(OSError, yaml.YAMLError, ValueError, RecursionError):
        if path.stat().st_size > MAX_SPEC_BYTES:
            return False
        content = yaml.load(path.read_bytes(), yaml.BaseLoader)
    if isinstance(content, dict):
        return bool(content.keys() & set(Settings.__struct_fields__)) or not content.keys() & _KEYS_OF_DATA
    # What is wrong with a YAML file is best told by the reader of specs.
    return extension in ("yaml", "yml")
