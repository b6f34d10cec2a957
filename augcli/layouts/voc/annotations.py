"""One Pascal VOC annotation file. Its boxes count pixels from 1, and include both ends."""

import re
from functools import lru_cache
from html import escape
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from msgspec import Struct

from augcli.data import NO_CLASS, Classes, Object
from augcli.data.paths import name_of
from augcli.layouts.base import Finished
from augcli.layouts.numbers import parse_number
from augcli.layouts.places import places_in
from augcli.pixels import Size
from augcli.spec.model import InputOptions

_REWRITTEN_IN_FILE = frozenset({"filename", "path", "size", "object"})
_REWRITTEN_IN_OBJECT = frozenset({"name", "truncated", "bndbox", "part", "point"})
_TURN = re.compile(r"(rotation</name>\s*<value>|<rotation>|<angle>)\s*-?0*\.?0*[1-9]")
FLAGS = ("truncated", "difficult", "occluded")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f]")


class VocObject(Struct, frozen=True, gc=False):
    """An object's native part."""

    name: str
    number: int
    """Its place in its file, from 1, which is also its id in an object mask. A part has its object's."""
    is_part: bool
    truncated: str | None
    rest: str


class VocFile(NamedTuple):
    objects: list[Object]
    """Their class indexes are still to be set."""
    size: Size | None
    rest: str
    unmoved: tuple[str, ...] = ()
    """The tags that hold places which can't be moved."""


def parse(data: bytes, options: InputOptions) -> VocFile:
    """Raises ValueError with what is wrong."""
    try:
        return _file(ElementTree.fromstring(data.lstrip()), options)
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f" not valid XML ({error})") from None
    except RecursionError:
        raise ValueError(" its elements are nested too deep to be VOC; export it again") from None
    except ValueError as error:
        raise ValueError(f" {error}") from None


def _file(root: Element, options: InputOptions) -> VocFile:
    if root.tag != "annotation":
        raise ValueError(f"it holds <{root.tag}>, not a VOC <annotation>")
    for parent in list(root.iter()) if options.drop else ():
        parent[:] = [child for child in parent if child.tag not in options.drop]
    others = tuple(_as_text(child) for child in root if child.tag not in _REWRITTEN_IN_FILE)
    objects, unmoved = [], set(_places(others))
    for number, element in enumerate(root.findall("object"), 1):
        for each in (element, *element.findall("part")):
            # Most objects differ only in their boxes, so all else is worked out once.
            fields = _fields_of(tuple(map(_as_text, each)))
            unmoved.update(fields.places)
            if unmoved and not unmoved.issubset(options.keep):
                return VocFile([], None, "", tuple(sorted(unmoved.difference(options.keep))))
            objects.append(_object(each, fields, number, each is not element))
    width, height = (
        int(parse_number((root.findtext(f"size/{side}") or "").strip() or "0")) for side in ("width", "height")
    )
    rest = "".join(_line("\t", *child) for child in others)
    return VocFile(
        objects, (width, height) if width and height else None, rest, tuple(unmoved.difference(options.keep))
    )


@lru_cache(1024)
def _places(children: tuple[tuple[str, str, str], ...]) -> list[str]:
    turned = [tag for tag, text, xml in children if _TURN.search(xml or f"<{tag}>{text}")]
    return turned + places_in(
        {tag: _as_data(ElementTree.fromstring(xml)) if xml else text for tag, text, xml in children}
    )


def _as_data(element: Element) -> Any:
    fields = element.attrib | {child.tag: _as_data(child) for child in element}
    return fields or element.text or ""


def _as_text(element: Element) -> tuple[str, str, str]:
    """Its tag, its own text, and all its XML if it passes through and is more than that."""
    if element.tag in _REWRITTEN_IN_OBJECT or not (len(element) or element.attrib):
        return element.tag, element.text or "", ""
    element.tail = None
    return element.tag, element.text or "", ElementTree.tostring(element, "unicode")


def _line(indent: str, tag: str, text: str, xml: str) -> str:
    return f"{indent}{xml}\n" if xml else _leaf(indent, tag, text)


@lru_cache(1024)
def _leaf(indent: str, tag: str, text: str) -> str:
    return f"{indent}<{tag}>{_escaped(text)}</{tag}>\n"


def _escaped(text: str) -> str:
    return escape(_NOT_IN_XML.sub(" ", text).strip(), False)


def _numbers(element: Element | None, tags: tuple[str, ...], number: int) -> list[float]:
    try:
        return [parse_number("" if element is None else element.findtext(tag) or "") for tag in tags]
    except ValueError as error:
        raise ValueError(f"object {number} needs numbers for {', '.join(tags)}, and {error}") from None


class _Fields(NamedTuple):
    name: str
    truncated: str | None
    rest: str
    attributes: dict[str, Any] | None
    places: list[str]


@lru_cache(1024)
def _fields_of(children: tuple[tuple[str, str, str], ...]) -> _Fields:
    texts = {tag: text.strip() for tag, text, _ in reversed(children)}
    attributes: dict[str, Any] = {flag: True for flag in FLAGS if texts.get(flag) == "1"}
    if texts.get("pose", "") not in ("", "Unspecified"):
        attributes["pose"] = texts["pose"]
    rest = "".join(_line("\t\t", *child) for child in children if child[0] not in _REWRITTEN_IN_OBJECT)
    places = _places(tuple(child for child in children if child[0] not in _REWRITTEN_IN_OBJECT))
    return _Fields(texts.get("name", ""), texts.get("truncated"), rest, attributes or None, places)


def _object(element: Element, fields: _Fields, number: int, is_part: bool) -> Object:
    left, top, right, bottom = _numbers(element.find("bndbox"), _CORNERS, number)
    if right < left or bottom < top:
        raise ValueError(f"the box of object {number} ends before it starts")
    native = VocObject(fields.name, number, is_part, fields.truncated, fields.rest)
    item = Object(NO_CLASS, (left - 1, top - 1, right, bottom), attributes=fields.attributes, native=native)
    if (point := element.find("point")) is not None:
        item.keypoints = [*(value - 0.5 for value in _numbers(point, ("x", "y"), number)), 2]
    return item


def whole_objects(objects: list[Object]) -> list[tuple[Object, list[Object]]]:
    """Each object with its parts. The parts of an object that is gone go too."""
    wholes: list[tuple[Object, list[Object]]] = []
    for item in objects:
        if not (item.native and item.native.is_part):
            wholes.append((item, []))
        elif wholes and wholes[-1][0].native.number == item.native.number:
            wholes[-1][1].append(item)
    return wholes


def write(output: Finished, classes: Classes, rest: str) -> bytes:
    elements = []
    for item, parts in whole_objects(output.objects):
        inner = "".join(_element("part", part.native.name, part) for part in parts)
        elements.append(_element("object", classes.name(item.class_index), item, inner))
    text = (
        f"<annotation>\n\t<filename>{_escaped(name_of(output.path))}</filename>\n{rest}"
        f"\t<size>\n\t\t<width>{output.size[0]}</width>\n\t\t<height>{output.size[1]}</height>\n"
        f"\t\t<depth>{output.channels}</depth>\n\t</size>\n{''.join(elements)}</annotation>\n"
    )
    return text.encode(errors="replace")


def _element(tag: str, name: str, item: Object, inner: str = "") -> str:
    left, top, right, bottom = item.box
    if item.moved or not item.native:
        left, top, right, bottom = round(left), round(top), max(round(right), 1), max(round(bottom), 1)
        left, top = min(left, right - 1), min(top, bottom - 1)
    truncated, rest = (
        (item.native.truncated, item.native.rest) if item.native else _foreign_fields(item.attributes or {})
    )
    if item.mirrored and item.native and (pose := (item.attributes or {}).get("pose")):
        rest = re.sub("<pose>.*</pose>", lambda _: f"<pose>{_escaped(pose)}</pose>", rest)
    if item.visible < 0.99:
        truncated = "1"
    flag = "" if truncated is None else _leaf("\t\t", "truncated", truncated)
    if item.keypoints and item.keypoints[2]:
        x, y = (int(value) + 1 for value in item.keypoints[:2])
        inner += f"\t\t<point><x>{x}</x><y>{y}</y></point>\n"
    heading = _leaf("\t\t", "name", name)
    return (
        f"\t<{tag}>\n{heading}{flag}{rest}\t\t<bndbox>\n"
        f"\t\t\t<xmin>{left + 1:g}</xmin>\n\t\t\t<ymin>{top + 1:g}</ymin>\n"
        f"\t\t\t<xmax>{right:g}</xmax>\n\t\t\t<ymax>{bottom:g}</ymax>\n\t\t</bndbox>\n{inner}\t</{tag}>\n"
    )


def _foreign_fields(attributes: dict[str, Any]) -> tuple[str, str]:
    """For an object from another layout: its `truncated` flag, and the other fields that loaders expect."""
    flags = {flag: "1" if attributes.get(flag) in (1, "1", "true") else "0" for flag in FLAGS}
    rest = {"pose": str(attributes.get("pose", "Unspecified")), "difficult": flags["difficult"]}
    if "occluded" in attributes:
        rest["occluded"] = flags["occluded"]
    return flags["truncated"], "".join(_leaf("\t\t", tag, text) for tag, text in rest.items())
