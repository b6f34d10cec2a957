"""One Pascal VOC annotation file. Its boxes count pixels from 1, and include both ends."""

import math
from html import escape
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from augcli.datasets.model import Annotation, LabelFormat, Output
from augcli.datasets.paths import name_of
from augcli.engine.ops import Object
from augcli.errors import DataError

_UNCARRIED = ("polygon", "robndbox", "rotated_bndbox", "segmentation", "keypoints")
_REWRITTEN = ("filename", "path", "size", "object")
_VOID = 255


class _Extra(NamedTuple):
    number: int
    """The object's place in its file, from 1, which is also its id in an object mask."""
    is_part: bool
    truncated: str | None
    rest: str


def _text(element: Element, tag: str) -> str:
    return (element.findtext(tag) or "").strip()


def _serialised(elements: list[Element], indent: str) -> str:
    lines = []
    for element in elements:
        element.tail = None
        if len(element) or element.attrib:
            lines.append(ElementTree.tostring(element, "unicode"))
        else:  # Many times quicker.
            lines.append(f"<{element.tag}>{escape((element.text or '').strip(), False)}</{element.tag}>")
    return "".join(f"{indent}{line}\n" for line in lines)


def parse(data: bytes, shown: str) -> Annotation:
    """Raises ValueError with what is wrong."""
    try:
        root = ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"not valid XML ({error})") from None
    if root.tag != "annotation":
        raise ValueError(f"it holds <{root.tag}>, not a VOC <annotation>")
    objects = []
    for number, element in enumerate(root.findall("object"), 1):
        if kept := [tag for tag in _UNCARRIED if element.find(tag) is not None]:
            raise DataError(f"{shown} has <{kept[0]}>, which augcli can't move. Convert it to COCO or YOLO.")
        objects += [_object(element, number, False), *(_object(part, number, True) for part in element.findall("part"))]
    width, height = (int(float(_text(root, f"size/{side}") or 0)) for side in ("width", "height"))
    rest = _serialised([child for child in root if child.tag not in _REWRITTEN], "\t")
    return Annotation(objects, declared=(width, height) if width and height else None, extra=rest)


def _numbers(element: Element | None, tags: tuple[str, ...], number: int) -> list[float]:
    try:
        values = [float(_text(element, tag).replace(",", ".")) for tag in tags] if element is not None else [math.nan]
    except ValueError:
        values = [math.nan]
    if not math.isfinite(sum(values)):
        raise ValueError(f"object {number} needs numbers for {', '.join(tags)}")
    return values


def _object(element: Element, number: int, is_part: bool) -> Object:
    left, top, right, bottom = _numbers(element.find("bndbox"), ("xmin", "ymin", "xmax", "ymax"), number)
    if right < left or bottom < top:
        raise ValueError(f"the box of object {number} ends before it starts")
    rest = [child for child in element if child.tag not in ("name", "truncated", "bndbox", "part", "point")]
    extra = _Extra(number, is_part, element.findtext("truncated"), _serialised(rest, "\t\t"))
    item = Object(_text(element, "name"), (left - 1, top - 1, right, bottom), extra=extra)
    if (point := element.find("point")) is not None:
        item.keypoints = [*(value - 0.5 for value in _numbers(point, ("x", "y"), number)), 2]
    return item


class VocXml(LabelFormat):
    def pack(self, annotation: Annotation, output: Output) -> tuple[list[bytes], Any]:
        wholes: list[tuple[Object, list[Object]]] = []
        for item in output.objects:
            if not item.extra.is_part:
                wholes.append((item, []))
            elif wholes and wholes[-1][0].extra.number == item.extra.number:
                wholes[-1][1].append(item)
        for at, (folder, _) in enumerate(annotation.files[: len(output.masks)]):
            if folder.lower().endswith("segmentationobject") and annotation.objects:
                output.masks[at] = _renumbered(output.masks[at], annotation, [item for item, _ in wholes])
        names = sorted({item.category for item, _ in wholes})
        if annotation.extra is None:
            return [], names
        objects = "".join(
            _element("object", item, "".join(_element("part", part) for part in parts)) for item, parts in wholes
        )
        text = (
            f"<annotation>\n\t<filename>{escape(name_of(output.path), False)}</filename>\n{annotation.extra}"
            f"\t<size>\n\t\t<width>{output.size[0]}</width>\n\t\t<height>{output.size[1]}</height>\n"
            f"\t\t<depth>{output.channels}</depth>\n\t</size>\n{objects}</annotation>\n"
        )
        return [text.encode(errors="replace")], names


def _renumbered(mask: Any, annotation: Annotation, kept: list[Object]) -> Any:
    """Ids follow the order of the objects, so they close ranks when one is dropped. What is left of it is void."""
    table = np.arange(np.iinfo(mask.dtype).max + 1, dtype=mask.dtype)
    table[1 : annotation.objects[-1].extra.number + 1] = _VOID
    table[[item.extra.number for item in kept]] = range(1, len(kept) + 1)
    return table[mask] if mask.ndim == 2 else mask


def _element(tag: str, item: Object, parts: str = "") -> str:
    left, top, right, bottom = item.box
    if item.moved:
        left, top, right, bottom = round(left), round(top), max(round(right), 1), max(round(bottom), 1)
        left, top = min(left, right - 1), min(top, bottom - 1)
    truncated = "1" if item.visible < 0.99 else item.extra.truncated
    flag = "" if truncated is None else f"\t\t<truncated>{escape(truncated.strip())}</truncated>\n"
    if item.keypoints and item.keypoints[2]:
        x, y = (int(value) + 1 for value in item.keypoints[:2])
        parts += f"\t\t<point><x>{x}</x><y>{y}</y></point>\n"
    return (
        f"\t<{tag}>\n\t\t<name>{escape(item.category, False)}</name>\n{flag}{item.extra.rest}\t\t<bndbox>\n"
        f"\t\t\t<xmin>{left + 1:g}</xmin>\n\t\t\t<ymin>{top + 1:g}</ymin>\n"
        f"\t\t\t<xmax>{right:g}</xmax>\n\t\t\t<ymax>{bottom:g}</ymax>\n\t\t</bndbox>\n{parts}\t</{tag}>\n"
    )
