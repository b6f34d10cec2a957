"""Label Studio's exports as JSON and as JSON-MIN. Its coordinates are per cent of the image."""

import json
import re
from functools import partial
from typing import Any

from augcli.codec import is_image_name
from augcli.data import NO_CLASS, Dataset, Object
from augcli.errors import DataError, some
from augcli.layouts import shapes
from augcli.layouts.base import Layout, Request
from augcli.layouts.exports import Entry, Export, read_exports, skipped_note, writer
from augcli.layouts.inventory import Tree
from augcli.layouts.places import as_box, places_in
from augcli.layouts.splits import split_in_fields
from augcli.pixels import Size

Fields = dict[str, Any]

_SIGNS = re.compile(rb'"(original_width|from_name|lead_time|was_cancelled)"')
_SHAPE_KEYS = {"points": "polygon", "radiusX": "ellipse", "height": "rectangle"}
_MOVABLE = ("rectangle", "polygon", "ellipse")


def _read(tree: Tree, request: Request) -> Dataset | None:
    return _read_files(tree, tree.ending_in("json")[:100], request)


def _read_files(tree: Tree, paths: list[str], request: Request) -> Dataset | None:
    starts = {path: tree.start(path).lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n") for path in paths}
    if not (paths := [path for path, start in starts.items() if start.startswith(b"[") and _SIGNS.search(start)]):
        return None
    return read_exports(tree, request, "label_studio", paths, partial(_parse, tree, request.spec.input.drop))


def _parse(tree: Tree, drop: tuple[str, ...], path: str) -> Export:
    export, skipped, others = Export(), 0, set[str]()
    try:
        for task in json.loads(tree.read(path)):
            readings = _readings(task)
            if not readings:
                skipped += 1
                continue
            results = [result for result in readings[0] if result["type"] not in drop]
            export.entries.append(entry := _entry(task, results, path))
            if len(readings) > 1:
                entry.problem = f"{path}: it has {len(readings)} annotations; mark one as the ground truth"
            for result in (each for each in results if not _is_carried(each["type"])):
                is_place = result["type"].startswith("brush") or places_in(result.get("value", {}))
                (export.unmoved if is_place else others).add(result["type"])
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise DataError(f"{tree.show(path)} is not valid JSON: {error}.") from None
    except KeyError, TypeError, AttributeError, ValueError:
        raise DataError(f"{tree.show(path)} is not a list of Label Studio's tasks. Export it again, as JSON.") from None
    export.notes = skipped_note(skipped, path)
    if others:
        export.notes.append(f"Left out the results of {path} that OUT can't hold: {some(sorted(others))}.")
    return export


def _is_carried(kind: str) -> bool:
    return kind.removesuffix("labels") in (*_MOVABLE, "", "choices")


def _readings(task: Fields) -> list[list[Fields]]:
    """The results of each annotation that counts."""
    if "data" not in task:
        results = _full_results([each for value in task.values() if isinstance(value, list) for each in value])
        if choice := task.get("choice"):
            results.append({"type": "choices", "value": choice if isinstance(choice, dict) else {"choices": [choice]}})
        return [results]
    given = [each for each in task.get("annotations") or task.get("completions") or () if not each.get("was_cancelled")]
    return [each["result"] for each in [each for each in given if each.get("ground_truth")] or given]


def _full_results(values: list[Any]) -> list[Fields]:
    """JSON-MIN has a result's value alone. A plain region is there once more, with its labels."""
    results = {}
    for value in sorted((each for each in values if isinstance(each, dict) and "original_width" in each), key=len):
        shape = next((shape for key, shape in _SHAPE_KEYS.items() if key in value), "region")
        kind = next((key for key in value if key.endswith("labels") and key != "labels"), f"{shape}labels")
        place = str([value.get(key) for key in ("x", "y", "rle", *_SHAPE_KEYS)])
        results[place] = value | {"type": kind, "value": {kind: value.get("labels")} | value}
    return list(results.values())


def _entry(task: Fields, results: list[Fields], path: str) -> Entry:
    texts = [value for value in task.get("data", task).values() if isinstance(value, str)]
    name = next((text for text in texts if is_image_name(text) or is_image_name(text.partition("?")[0])), "")
    entry = Entry(name, split=split_in_fields(task.get("data", task)))
    # A plain region has its class in another result of the same id.
    labels = {each.get("id"): each["value"].get("labels") for each in results if each["type"] == "labels"}
    try:
        for result in results:
            kind, value = result["type"].removesuffix("labels"), result.get("value", {})
            if kind == "choices" and "original_width" not in result:
                entry.tags += map(str, value["choices"])
            elif kind in _MOVABLE:
                if result.get("image_rotation"):
                    raise ValueError("it was labelled while turned; turn it back in Label Studio")
                entry.size = int(result["original_width"]), int(result["original_height"])
                names = value.get(result["type"]) or labels.get(result.get("id")) or ["object"]
                entry.objects += [(str(each).strip(), _object(kind, value, entry.size)) for each in names]
    except KeyError, TypeError, OverflowError:
        entry.problem = f"{path}: one of its regions lacks a number"
    except ValueError as error:
        entry.problem = f"{path}: {error}"
    return entry


def _object(kind: str, value: Fields, size: Size) -> Object:
    def in_pixels(x: Any, y: Any) -> tuple[float, float]:
        return float(x) * size[0] / 100, float(y) * size[1] / 100

    if kind == "polygon":
        return shapes.polygon([each for x, y in value["points"] for each in in_pixels(x, y)])
    point, degrees = in_pixels(value["x"], value["y"]), float(value.get("rotation") or 0)
    if kind == "ellipse":
        return shapes.ellipse(point, in_pixels(value["radiusX"], value["radiusY"]), degrees)
    box = shapes.box_around(as_box((*point, *in_pixels(value["width"], value["height"])), "xywh"))
    return shapes.turned_box(box, degrees, about=point) if degrees else Object(NO_CLASS, box)


LAYOUT = Layout(
    "label_studio", writer, None, _read, ("json",), lambda tree, path, request: _read_files(tree, [path], request)
)
