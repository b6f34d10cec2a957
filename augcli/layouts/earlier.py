"""What the manifests in IN say of its files, where augcli wrote them."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec import Struct

from augcli.data.paths import folder_of
from augcli.layouts.inventory import Tree
from augcli.store import join
from augcli.text import from_json


class EarlierOutput(Struct):
    path: str = ""
    pairs: tuple[str, ...] = ()


def manifests_in(tree: Tree) -> list[str]:
    return [path for path in tree.ending_in("jsonl") if path.endswith(".manifest.jsonl")]


def earlier_outputs(tree: Tree, holding: bytes = b'"path"') -> Iterator[EarlierOutput]:
    """With paths from the top of the tree. Only lines that hold these bytes are parsed."""
    decode = msgspec.json.Decoder(EarlierOutput).decode
    for manifest in manifests_in(tree):
        top = folder_of(manifest)
        with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
            for text in (text for text in tree.store.lines(tree.location(manifest)) if holding in text):
                line = from_json(text, decode)
                yield EarlierOutput(join(top, line.path), tuple(join(top, pair) for pair in line.pairs))
