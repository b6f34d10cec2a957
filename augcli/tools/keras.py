"""Translates an ImageDataGenerator call into a spec. The call is parsed, never run."""

import ast
import json
import operator
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

from augcli.errors import SpecError, nearest_name
from augcli.spec import parse_spec

_ARGUMENTS = (
    "featurewise_center", "samplewise_center", "featurewise_std_normalization", "samplewise_std_normalization",
    "zca_whitening", "zca_epsilon", "rotation_range", "width_shift_range", "height_shift_range", "brightness_range",
    "shear_range", "zoom_range", "channel_shift_range", "fill_mode", "cval", "horizontal_flip", "vertical_flip",
    "rescale", "preprocessing_function", "data_format", "validation_split", "interpolation_order", "dtype",
)  # fmt: skip
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.USub: operator.neg, ast.UAdd: operator.pos,
}  # fmt: skip
_NORMALIZE = {
    "samplewise_center": "samplewise_center",
    "samplewise_std_normalization": "samplewise_std",
    "featurewise_center": "featurewise_center",
    "featurewise_std_normalization": "featurewise_std",
    "zca_whitening": "zca",
}
_LISTED_PIXELS = 16
_ZCA_IMAGES = 10_000  # Keras's formula holds the number of training images, which the call does not give.
_LEAST_ZCA_EPSILON = 1e-10  # A smaller one would amplify the rounding errors of 32-bit floats.
_ZCA_COMMENT = f"""\
# ZCA differs from Keras 3's. For n training images, Keras divides a direction of variance v by
# sqrt(v) + epsilon / sqrt(n), and augcli by sqrt(v + zca_epsilon). zca_epsilon is set to epsilon^2 / n,
# for n = {_ZCA_IMAGES:,}, and at least {_LEAST_ZCA_EPSILON:g}. With Keras's default epsilon the results are then close.
# That needs more training images than an image has values (3,072 at 32x32 in colour). With fewer, Keras
# drops the directions that they lack and augcli amplifies them: raise zca_epsilon, to 0.01 for levels of 0 to 1."""


def _constant(node: ast.expr) -> Any:
    """A literal, or arithmetic on numbers such as 1./255. Raises ValueError for anything else."""
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.List | ast.Tuple):
        return [_constant(item) for item in node.elts]
    if isinstance(node, ast.BinOp | ast.UnaryOp) and type(node.op) in _OPERATORS:
        operands = [node.left, node.right] if isinstance(node, ast.BinOp) else [node.operand]
        values = [_constant(operand) for operand in operands]
        if all(isinstance(value, int | float) for value in values):
            return _OPERATORS[type(node.op)](*values)
    raise ValueError


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", getattr(call.func, "id", "")))


def _flow_arguments(call: ast.Call) -> dict[str | None, ast.expr]:
    if not _called(call).startswith("flow"):
        return {}
    arguments = {word.arg: word.value for word in call.keywords}
    if place := {"flow_from_directory": 1, "flow_from_dataframe": 5}.get(_called(call)):
        usual = ast.Tuple([ast.Constant(256)] * 2)
        arguments.setdefault("target_size", call.args[place] if len(call.args) > place else usual)
    return arguments


def _read_call(text: str) -> tuple[dict[str, Any], list[str]]:
    """The arguments whose values are plain, and a comment on each of the others."""
    try:
        calls = [node for node in ast.walk(ast.parse(textwrap.dedent(text).strip())) if isinstance(node, ast.Call)]
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise SpecError(f"--from-keras is not valid Python ({error}). Paste the whole call, in quotes.") from None
    found = [call for call in calls if _called(call) == "ImageDataGenerator"]
    if len(found) != 1:
        raise SpecError("--from-keras needs one call, as in 'ImageDataGenerator(rotation_range=20)'.")
    given = [*zip(_ARGUMENTS, found[0].args, strict=False), *((word.arg, word.value) for word in found[0].keywords)]
    flows = [argument for call in calls for argument in _flow_arguments(call).items()]
    values, comments = {}, []
    for name, node in [*given, *(argument for argument in flows if argument[0] in ("target_size", "seed"))]:
        if name is not None and name not in (*_ARGUMENTS, "target_size", "seed"):
            raise SpecError(f"ImageDataGenerator has no argument '{name}'. {nearest_name(name, _ARGUMENTS)}")
        try:
            values[str(name)] = _constant(node)
        except ValueError, ArithmeticError:
            advice = "Fill in its value by hand."
            if name == "preprocessing_function":
                advice = "Use normalize to scale, or a --plugin step. In Python, list the function under transforms."
            comments.append(f"Not carried over: {name + '=' if name else '**'}{ast.unparse(node)}. {advice}")
    if others := [name for name, _ in flows if name and name not in ("target_size", "seed")]:
        comments.append(f"Not part of a spec: {', '.join(others)}. See the options of augcli.flow.")
    return values, comments


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_text, value)) + "]"
    if isinstance(value, float):
        return "1/255" if value == 1 / 255 else f"{value:.12g}"
    return value if isinstance(value, str) and value.isalnum() else json.dumps(value)


def _shift(axis: str, amount: Any) -> dict[str, Any]:
    if isinstance(amount, float):
        return {axis: [-amount, amount]} | ({"unit": "pixels"} if amount >= 1 else {})
    if isinstance(amount, int) and amount > _LISTED_PIXELS:
        return {axis: [0.501 - amount, amount - 0.501], "unit": "pixels", "whole_pixels": True}
    sizes = list(range(amount)) if isinstance(amount, int) else amount
    choices = sorted(sign * size + 0 for size in sizes for sign in (-1, 1))  # Adding 0 turns -0.0 into 0.0.
    return {axis: {"choice": choices}} | ({"unit": "pixels"} if max(choices) >= 1 else {})


def _step(name: str, parameters: dict[str, Any], comment: str = "") -> str:
    line = f"  - {name}: {_text(parameters)}"
    return f"{line}  # {comment}" if comment else line


def _either_way(amount: float) -> list[float]:
    return [-abs(amount), abs(amount)]


def _steps(given: dict[str, Any]) -> Iterator[str]:
    if degrees := given.get("rotation_range"):
        yield _step("rotate", {"degrees": _either_way(degrees)})
    for axis, name in (("x", "width_shift_range"), ("y", "height_shift_range")):
        if given.get(name):
            yield _step("shift", _shift(axis, given[name]))
    if shear := given.get("shear_range"):
        comment = f"degrees, so {shear} does next to nothing; try 10" if abs(shear) < 1 else ""
        yield _step("shear", {"x": _either_way(shear)}, comment)
    if zoom := given.get("zoom_range"):
        ends = sorted(zoom) if isinstance(zoom, list) else [1 - zoom, 1 + zoom]
        span = [max(end, 0.01) for end in ends]
        comment = "Keras zooms each axis on its own, and under 1 enlarges"
        yield _step("stretch", {"x": span, "y": span, "inverse": True}, comment)
    if levels := given.get("channel_shift_range"):
        comment = "true draws for each channel"
        yield _step("channel_shift", {"levels": _either_way(levels), "per_channel": False}, comment)
    for direction in ("horizontal", "vertical"):
        if given.get(f"{direction}_flip"):
            yield _step("flip", {"direction": direction, "p": 0.5})
    if factors := given.get("brightness_range"):
        yield _step("brightness", {"factor": sorted(factors)})


def _normalize(given: dict[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {"rescale": given["rescale"]} if given.get("rescale") else {}
    options |= {ours: True for theirs, ours in _NORMALIZE.items() if given.get(theirs)}
    if options.get("zca"):
        options.pop("featurewise_std", None)  # Keras turns it off under ZCA.
        options["zca_epsilon"] = max(given.get("zca_epsilon", 1e-6) ** 2 / _ZCA_IMAGES, _LEAST_ZCA_EPSILON)
    if given.get("data_format") == "channels_first":
        options["channels"] = "first"
    if given.get("dtype") in ("float16", "float64"):
        options["dtype"] = given["dtype"]
    return options


def _normalize_lines(options: dict[str, Any]) -> list[str]:
    lines = [_ZCA_COMMENT] if options.get("zca") else []
    is_fitted = options.keys() & {"zca", "featurewise_center", "featurewise_std"}
    if is_fitted and options.keys() & {"samplewise_center", "samplewise_std"}:
        lines.append("# Unlike in Keras, the statistics are fitted after the samplewise options, not before them.")
    return [*lines, f"normalize: {_text(options)}", "format: npy  # floats; for image files, remove this and normalize"]


def _interpolation_line(order: int) -> str:
    if order == 0:
        return "interpolation: nearest"
    if order == 3:
        return "interpolation: cubic"
    return f"interpolation: cubic  # the nearest to interpolation_order={order}"


def _lines(given: dict[str, Any]) -> list[str]:
    mode = given.get("fill_mode", "nearest")
    lines = ["copies: 5  # Keras drew anew each epoch, as augcli.flow does; on disk, choose how many"]
    if seed := given.get("seed"):
        lines.append(f"seed: {_text(seed)}")
    lines.append(f"fill: {_text(given.get('cval', 0) if mode == 'constant' else mode)}")
    if (order := given.get("interpolation_order", 1)) != 1:
        lines.append(_interpolation_line(order))
    if share := given.get("validation_split"):
        lines.append(f"split: {{val: {_text(share)}}}  # shuffled and not augmented, unlike in Keras")
    if size := given.get("target_size"):
        lines += ["preprocess:", f"  - resize: {_text({'width': size[1], 'height': size[0]})}"]
    if steps := list(_steps(given)):
        lines += ["transforms:", *steps]
    if options := _normalize(given):
        lines += _normalize_lines(options)
    if given.get("dtype") not in (None, "float16", "float32", "float64"):
        lines.append(f"# Not carried over: dtype={given['dtype']!r}. Without normalize, images stay uint8.")
    return lines


def translate(call: str) -> str:
    given, comments = _read_call(call)
    try:
        lines = _lines(given)
    except TypeError, ValueError, IndexError, OverflowError:
        raise SpecError("An argument of the call has a value that ImageDataGenerator does not take.") from None
    text = "\n".join(
        ["# Translated from ImageDataGenerator.", *(f"# {' '.join(each.split())}" for each in comments), *lines]
    )
    parse_spec(text, "the translated spec")
    return text
