"""The XML that CVAT exports for images."""

import re
from functools import partial
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import msgspec
import numpy as np

from augcli.codec.runs import encode_runs
from augcli.data import NO_CLASS, Dataset, Object
from augcli.errors import DataError, ImageError
from augcli.layouts import shapes
from augcli.layouts.base import Layout, Request
from augcli.layouts.exports import Entry, Export, read_exports, writer
from augcli.layouts.inventory import Tree
from augcli.layouts.numbers import parse_number
from augcli.layouts.places import as_box
from augcli.limits import check_size
from augcli.pixels import Size

_ROOT = re.compile(rb"<annotations[\s>].*?<(version|meta|image)[\s>]", re.DOTALL)
_MOVABLE = ("box", "polygon", "ellipse", "mask")
_TRUTHS = {"true": True, "false": False}


def _read(tree: Tree, request: Request) -> Dataset | None:
    named_after = set(tree.beside_images("xml"))
    return _read_files(tree, [path for path in tree.ending_in("xml") if path not in named_after], request)


def _read_files(tree: Tree, paths: list[str], request: Request) -> Dataset | None:
    if not (paths := [path for path in paths if _ROOT.search(tree.start(path, 4096))]):
        return None
    return read_exports(tree, request, "cvat", paths, partial(_parse, tree, request.spec.input.drop))


def _parse(tree: Tree, drop: tuple[str, ...], path: str) -> Export:
    try:
        root = ElementTree.fromstring(tree.read(path).lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise DataError(f"{tree.show(path)} is not valid XML: {error}. Export it again.") from None
    if root.find("track") is not None:
        raise DataError(f"{tree.show(path)} has the tracks of a video. Export the task as CVAT for images.")
    images = root.findall("image")
    has_turns = any(box.get("rotation", "").strip("0. ") for image in images for box in image.iter("box"))
    used = {child.get("label") for image in images for child in image if child.tag in _MOVABLE}
    labels = [
        ((label.findtext("name") or "").strip(), label.findtext("type"))
        for label in root.iterfind("meta//labels/label")
    ]
    export = Export(classes=[name for name, kind in labels if kind != "tag" or not used])
    for image in images:
        entry = Entry(image.get("name", ""), split=subset if (subset := image.get("subset", "")) != "default" else "")
        export.entries.append(entry)
        export.unmoved |= {child.tag for child in image} - {*_MOVABLE, "tag", *drop}
        try:
            _fill(entry, image, drop, has_turns)
        except (ValueError, OverflowError, ImageError) as error:
            entry.problem = f"{path}: {error}"
    return export


def _numbers(element: Element, *names: str) -> list[float]:
    try:
        return [parse_number(element.get(name, "0" if name == "rotation" else "")) for name in names]
    except ValueError as error:
        raise ValueError(f"its <{element.tag}> needs numbers for {', '.join(names)}, and {error}") from None


def _fill(entry: Entry, image: Element, drop: tuple[str, ...], has_turns: bool) -> None:
    width, height = map(int, _numbers(image, "width", "height"))
    entry.size = width, height
    entry.tags = [tag.get("label", "").strip() for tag in image.findall("tag")]
    for element in (child for child in image if child.tag in _MOVABLE and child.tag not in drop):
        item = _object(element, entry.size, has_turns)
        texts = {each.get("name", ""): each.text or "" for each in element.findall("attribute")}
        attributes: dict[str, Any] = {name: _TRUTHS.get(text, text) for name, text in texts.items()}
        if element.get("occluded") == "1":
            attributes["occluded"] = True
        item.attributes = attributes or None
        entry.objects.append((element.get("label", "").strip() or "object", item))


def _object(element: Element, size: Size, has_turns: bool) -> Object:
    if element.tag == "box":
        *corners, degrees = _numbers(element, "xtl", "ytl", "xbr", "ybr", "rotation")
        box = as_box(corners, "xyxy")
        return shapes.turned_box(box, degrees) if has_turns else Object(NO_CLASS, box)
    if element.tag == "ellipse":
        x, y, across, down, degrees = _numbers(element, "cx", "cy", "rx", "ry", "rotation")
        return shapes.ellipse((x, y), (across, down), degrees)
    if element.tag == "polygon":
        return shapes.polygon(list(map(parse_number, re.split("[,;]", element.get("points", "").strip("; ")))))
    return _mask(element, size)


def _mask(element: Element, size: Size) -> Object:
    """Its runs go along the rows of a patch, and start with pixels that are off."""
    left, top, width, height = map(int, _numbers(element, "left", "top", "width", "height"))
    runs = [int(parse_number(run)) for run in element.get("rle", "").split(",")]
    check_size(*size)
    is_inside = min(left, top, width, height, *runs) >= 0 and left + width <= size[0] and top + height <= size[1]
    if not is_inside or sum(runs) != width * height:
        raise ValueError("the runs of a <mask> do not fit its size, or the image")
    pixels = np.repeat(np.arange(len(runs)).astype(np.uint8) % 2, runs).reshape(height, width)
    packed = msgspec.Raw(msgspec.json.encode(encode_runs(pixels, left, top, size, compressed=True)))
    return Object(NO_CLASS, (left, top, left + width, top + height), packed=packed)


LAYOUT = Layout("cvat", writer, None, _read, ("xml",), lambda tree, path, request: _read_files(tree, [path], request))
