"""A YOLO data set's YAML."""

import re
from typing import Any

import yaml
from msgspec import Struct

from augcli.data.splits import usual_kind
from augcli.errors import DataError
from augcli.layouts.inventory import Tree
from augcli.limits import MAX_CLASSES
from augcli.spec.nodes import yaml_complaint

SPLITS = ("train", "val", "test")
_MOST_VALUES = 10 * MAX_CLASSES
_MOST_YAMLS = 50
_TRAIN_KEY = re.compile(rb"""train(ing)?["']?\s*:""")
_UNSET: tuple[Any, ...] = ("", "null", "~", [])
# These are written anew, or name places that OUT does not have.
_NOT_PASSED = {"path", "download", "minival", "nc", "names", "kpt_shape", "flip_idx", "kpt_names", "masks_dir", *SPLITS}


class Config(Struct, frozen=True):
    path: str = ""
    splits: dict[str, list[str]] = {}
    names: dict[int, str] = {}
    count: int | None = None
    keypoint_shape: tuple[int, int] | None = None
    flip_order: tuple[int, ...] = ()
    keypoint_names: dict[int, tuple[str, ...]] = {}
    masks_dir: str = ""
    rest: dict[Any, Any] = {}
    """The other keys, to pass through."""


def find_configs(tree: Tree) -> list[str]:
    """Those nearest to the top."""
    paths = sorted(tree.ending_in("yaml", "yml"), key=lambda path: path.count("/"))[:_MOST_YAMLS]
    texts = {path: tree.read(path).replace(b"\0", b"").lower() for path in paths}
    found = [path for path, text in texts.items() if _TRAIN_KEY.search(text) and (b"names" in text or b"nc:" in text)]
    return [path for path in found if path.count("/") == found[0].count("/")]


def load_config(tree: Tree, path: str) -> Config:
    data, shown = tree.read(path), tree.show(path)
    try:
        # Every value as text, or a class named `no` would turn into false.
        loaded = yaml.load(data, yaml.BaseLoader)
        _refuse_huge(loaded, shown)
        typed = yaml.safe_load(data)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise DataError(yaml_complaint(error, shown)) from None
    given = {key.lower(): value for key, value in loaded.items()} if isinstance(loaded, dict) else {}
    given = {key: value for key, value in given.items() if value not in _UNSET}
    given = {usual_kind(key) or key: given.get(usual_kind(key), value) for key, value in given.items()}
    if not given.keys() & set(SPLITS):
        raise DataError(f"{shown} is not a YOLO data set: it has no train key. The order is SPEC IN OUT.")
    rest = {key: value for key, value in typed.items() if (usual_kind(str(key)) or str(key).lower()) not in _NOT_PASSED}
    try:
        config = _config(given, rest)
    except ValueError, TypeError, AttributeError:
        raise DataError(
            f"{shown}: names, nc, kpt_shape, kpt_names or flip_idx is malformed. They look like: "
            "names: [cat, dog], kpt_shape: [3, 3], kpt_names: {0: [nose, left_eye, right_eye]}, flip_idx: [0, 2, 1]."
        ) from None
    if (config.count or 0) > MAX_CLASSES:
        raise DataError(f"{shown} has {config.count:,} classes, past the limit of {MAX_CLASSES:,}. Number them from 0.")
    return config


def _refuse_huge(loaded: Any, shown: str) -> None:
    """Aliases of aliases let a small file stand for billions of values."""
    pending, count = [loaded], 0
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
            count += len(value)
        if count > _MOST_VALUES:
            raise DataError(f"{shown} holds over {_MOST_VALUES:,} values, with aliases expanded. Make it smaller.")


def _config(given: dict[str, Any], rest: dict[Any, Any]) -> Config:
    names = _numbered(given.get("names", []))
    count = int(given["nc"]) if "nc" in given else None
    shape = None
    if "kpt_shape" in given:
        points, dimensions = map(int, given["kpt_shape"])
        if dimensions not in (2, 3) or points < 0:
            raise ValueError
        shape = (points, dimensions) if points else None
    order = tuple(map(int, given.get("flip_idx", ())))
    if shape and order and (len(order) != shape[0] or sorted(order) != list(range(len(order)))):
        raise ValueError
    return Config(
        path=_path(given.get("path", "")),
        splits={split: list(map(_path, _as_list(given.get(split, [])))) for split in SPLITS},
        names={number: str(name) for number, name in names.items()},
        count=max(names) + 1 if names else count,
        keypoint_shape=shape,
        flip_order=order,
        keypoint_names={number: tuple(each) for number, each in _numbered(given.get("kpt_names", {})).items()},
        masks_dir=_path(given.get("masks_dir", "")).strip("/"),
        rest=rest,
    )


def _numbered(values: Any) -> dict[int, Any]:
    if isinstance(values, dict):
        return {int(key): value for key, value in values.items()}
    return dict(enumerate(_as_list(values)))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _path(value: Any) -> str:
    return str(value).replace("\\", "/")
