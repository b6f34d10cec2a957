"""Tells whether a field holds a place in the picture, which a move would make untrue."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Any, Literal

from augcli.data.objects import Box
from augcli.data.paths import words_of
from augcli.errors import some
from augcli.layouts.doubt import Choice, Doubt
from augcli.spec import Spec

BoxFormat = Literal["xyxy", "xywh", "cxcywh"]

_SHAPE_WORD = re.compile(
    r"(b|bnd|r|ro|o)?b?box(es)?|rect|roi|poly(gon|line)?s?|seg(mentation)?s?|(key)?points?|k?pts|kps|landmarks?|"
    r"joints|coord(inate)?s?|contours?|rle|quad|corners|vertices|cent(er|re|roid)s?|shapes?|regions?|position|loc"
)
_AXES = [re.compile(rf"[cp]?{axis}|{axis}(min|max|c|cent(er|re)|[tb][lr]|start|end)|(min|max){axis}") for axis in "xy"]
_NO_PLACE_WORD = re.compile(
    r"size|shape|dims?|dimensions|resolution|ids?|labels?|categor.*|class.*|tags?|scores?|colou?rs?|range|gps|targets?|"
    r"tokens?|answers?|areas?|weights?|iscrowd|ratings?|probs?|attributes|flags?|difficult|truncated|occluded"
)
_PLACE_IN_TEXT = re.compile(
    r"""<loc_?\d+>|<(box|point)[\s>]|["'](x\d?|xmin|b?box(_2d)?|quad|points)["']\s*:\s*[\[{\d]"""
)
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_NUMBERS_ONLY = re.compile(r"[-+\d.,;:e\s()\[\]]+")
_MEANINGS = {
    "xywh": "The left, the top, the width and the height.",
    "xyxy": "The left, the top, the right and the bottom.",
    "cxcywh": "The centre, the width and the height.",
}


@lru_cache(1024)
def _axis_of(name: str) -> int | None:
    """0 for a name such as nose_x, noseX or left; 1 for its y."""
    words = words_of(name)
    for axis, (pattern, edge) in enumerate(zip(_AXES, (["left", "col"], ["top", "row"]), strict=True)):
        if any(map(pattern.fullmatch, words)) or set(words[-1:]) & set(edge):
            return axis
    return None


def coordinate_names(names: Iterable[str]) -> list[str]:
    """Those that are named as an x or a y, if there are both."""
    found = {name: axis for name in names if (axis := _axis_of(name)) is not None}
    return list(found) if len(set(found.values())) == 2 else []


def _count_of_numbers(value: Any) -> int:
    if isinstance(value, dict):
        return sum(map(_count_of_numbers, value.values()))
    if isinstance(value, list):
        return sum(map(_count_of_numbers, value))
    if isinstance(value, str):
        return len(_NUMBER.findall(value)) if _NUMBERS_ONLY.fullmatch(value) else 0
    return int(isinstance(value, int | float) and not isinstance(value, bool))


def is_place(name: str, value: Any) -> bool:
    """Whether a field is named as a shape and holds numbers, or holds such a field, or a list of points."""
    words = words_of(name)
    is_shape = any(map(_SHAPE_WORD.fullmatch, words)) and words[-1] not in ("id", "ids", "shape", "scores")
    if is_shape and _count_of_numbers(value) >= 2:
        return True
    if isinstance(value, dict):
        return bool(places_in(value))
    if isinstance(value, str):
        return bool(_PLACE_IN_TEXT.search(value))
    if isinstance(value, list) and len(value) in (2, 4) and all(type(each) in (int, float) for each in value):
        return not any(map(_NO_PLACE_WORD.fullmatch, words))
    if isinstance(value, list):
        has_points = any(isinstance(each, list) and len(each) in (2, 4) and _count_of_numbers(each) for each in value)
        return has_points or any(isinstance(each, dict) and places_in(each) for each in value)
    return False


def places_in(fields: dict[str, Any], keep: Collection[str] = ()) -> list[str]:
    """The names of those that hold places."""
    names = [name for name in fields if name not in keep]
    numeric = coordinate_names(name for name in names if _count_of_numbers(fields[name]))
    return [name for name in names if name in numeric or is_place(name, fields[name])]


def unmoved(where: str, names: Sequence[str], advice: str = "", may_keep: bool = True) -> Doubt:
    """The refusal for places that augcli can't move."""
    choices = [Choice("Leave that out of OUT.", {"input": {"drop": list(names)}})]
    if may_keep:
        choices.append(Choice("It is no place: copy it as it is.", {"input": {"keep": list(names)}}))
    seen = f"{where} has {some(names, 6)}: places in the image, it seems, which would be untrue after a move. {advice}"
    return Doubt(seen.strip(), *choices)


def box_format(boxes: Sequence[Sequence[float]], possible: list[BoxFormat], spec: Spec, where: str) -> BoxFormat:
    """Of the formats that a layout allows, the one that the numbers leave. Raises Doubt if several are left."""
    if spec.input.box_format:
        return spec.input.box_format
    slack = 0.01 if are_fractions(boxes) else 1
    off_centre = sum(x + slack < width / 2 or y + slack < height / 2 for x, y, width, height in boxes)
    backwards = sum(right < left or bottom < top for left, top, right, bottom in boxes)
    against = {"cxcywh": off_centre, "xyxy": backwards, "xywh": 0}
    left = [name for name in possible if against[name] <= 0.05 * len(boxes)]
    if len(left) == 1 or not boxes:
        return left[0]
    choices = (Choice(_MEANINGS[name], {"input": {"box_format": name}}) for name in left)
    raise Doubt(f"{where} does not say what the four numbers of a box are.", *choices)


def are_fractions(boxes: Sequence[Sequence[float]]) -> bool:
    values = [value for box in boxes for value in box]
    return bool(values) and max(values) <= 1.1 and any(value % 1 for value in values)


def as_box(values: Sequence[float], format: BoxFormat) -> Box:
    """Raises ValueError for one that ends before it starts."""
    left, top, right, bottom = values
    if format == "cxcywh":
        left, top = left - right / 2, top - bottom / 2
    if format != "xyxy":
        right, bottom = left + right, top + bottom
    if not (left <= right and top <= bottom):
        raise ValueError("the box ends before it starts")
    return left, top, right, bottom


def from_box(box: Sequence[float], format: BoxFormat) -> list[float]:
    left, top, right, bottom = box
    if format == "xyxy":
        return [left, top, right, bottom]
    corner = [left, top] if format == "xywh" else [(left + right) / 2, (top + bottom) / 2]
    return [*corner, right - left, bottom - top]
