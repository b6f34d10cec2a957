"""Which photos the images of IN were made from, where IN is the OUT of an earlier run."""

from typing import Any

import msgspec

from augcli.data import Dataset
from augcli.errors import DataError
from augcli.store import join
from augcli.text import from_json

MANIFEST_SUFFIX = ".manifest.jsonl"


class _Line(msgspec.Struct):
    """What every version of the manifest says of an output. Its header has none of it."""

    path: str = ""
    source: str = ""
    draws: list[dict[str, Any]] = []


def partners_in(draws: list[dict[str, Any]]) -> list[str]:
    """The sources that were mixed into an output."""
    return [source for step in draws for source in step.get("partners", {}).get("sources", ())]


def ancestors(dataset: Dataset) -> dict[str, list[str]]:
    """For each image that a manifest lists, every source that has a share in it."""
    store, found, decode = dataset.store, {}, msgspec.json.Decoder(_Line).decode
    for name in store.entries(dataset.root):
        if name.endswith(MANIFEST_SUFFIX) and not name.startswith("."):
            location = join(dataset.root, name)
            try:
                for line in (from_json(text, decode) for text in store.lines(location) if text.strip()):
                    found[line.path] = [line.source, *partners_in(line.draws)]
            except msgspec.DecodeError, UnicodeDecodeError:
                raise DataError(
                    f"{store.show(location)} is damaged, so split can't tell which images are copies of one photo. "
                    "Split the original data set instead."
                ) from None
    return found
