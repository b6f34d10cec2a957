"""Looks at a data set's masks, to learn which values they have and what each one means."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

import cv2
import numpy as np

from augcli import codec
from augcli.codec.turns import JPEG_START
from augcli.data import Dataset, Sample
from augcli.data.objects import Box
from augcli.engine.values import value_counts
from augcli.errors import DataError, ImageError
from augcli.execution.dispatch import Workers
from augcli.pipeline.augmenter import fill_for
from augcli.pipeline.masks import GREY, Form, form_of, palette_colors, values_of
from augcli.plan.conversion import Route
from augcli.spec import Spec
from augcli.store import Store

_SAMPLED = 300
_MOST_VALUES = 4096
_BACKGROUND = re.compile(r"[_\W]*(back[ _-]?ground|bg)[_\W]*", re.IGNORECASE)
_IGNORED = re.compile(r"[_\W]*(void|ignored?(_label)?|unlabell?ed)[_\W]*", re.IGNORECASE)


class _Region(NamedTuple):
    pixels: int
    color: int
    box: Box | None


class _Seen(NamedTuple):
    """One mask. Its regions go by its own ids, levels or colours."""

    form: Form
    regions: dict[int, _Region]
    is_lossy: bool


class Survey(NamedTuple):
    """One family of masks. Values are as `reading` gives them."""

    reading: Literal["ids", "levels", "colors"]
    white: int
    forms: set[Form]
    is_uniform: bool
    """Its files agree on what each stored value means."""
    pixels: Counter[int]
    colors: dict[int, int]
    names: dict[int, str]
    values: dict[str, list[int]]
    """What each source's mask has."""
    background: int | None = None
    ignored: int | None = None
    fill: int | None = None
    """The value that a fill or a hole may take without giving a class pixels that are not its own."""


def paints_masks(spec: Spec, dataset: Dataset) -> bool:
    """Whether a step can show a constant fill or a hole."""
    fills = spec.fills[1:]
    if any(step.can_uncover() for step in spec.all_steps):
        fills.append(fill_for(spec, dataset))
    return any(step.erases for step in spec.all_steps) or not all(isinstance(fill, str) for fill in fills)


def survey_masks(dataset: Dataset, spec: Spec, route: Route, workers: Workers) -> list[Survey]:
    """A survey for each of a source's masks of classes in turn; none if the spec has no need of one."""
    masks = [[layer.location for layer in sample.layers if layer.kind == "classes"] for sample in dataset.samples]
    count = max(map(len, masks), default=0)
    needs_classes = bool(spec.classes or route.derive or route.needs_mask_ids)
    needs_fill = paints_masks(spec, dataset) and not dataset.zero_is_background
    needs_fill = needs_fill or bool(spec.tile and spec.tile.keep_empty < 1)
    if not count or route.takes == "objects" or not (needs_classes or needs_fill or spec.mixes):
        return []
    families = [
        [(sample, own[place]) for sample, own in zip(dataset.samples, masks, strict=True) if len(own) > place]
        for place in range(count if route.takes == "all" else 1)
    ]
    if needs_classes:
        return [_of_classes(dataset, spec, [pair for family in families for pair in family], route, workers)]
    surveys = []
    for family in families:
        survey = _survey(dataset, spec, family if spec.mixes else family[:: len(family) // _SAMPLED + 1], workers)[0]
        surveys.append(survey if survey.is_uniform or spec.mixes else _survey(dataset, spec, family, workers)[0])
    return surveys


def _look(store: Store, masks: list[tuple[str, bool]]) -> list[_Seen | None]:
    def look_at(request: tuple[str, bool]) -> _Seen | None:
        try:
            data = store.read(request[0])
            mask = codec.decode_mask(data)
        except OSError, ImageError:
            return None  # The run names it when it fails again.
        form, values = form_of(mask), values_of(mask, "ids")
        found, counts = np.array(sorted(value_counts(values).items())).T
        colors = palette_colors(mask)[found] if form == "palette" else found * _COLOR_OF_ONE[form]
        regions = {
            value: _Region(count, color, _bounds(values == value) if request[1] and len(found) < 256 else None)
            for value, count, color in zip(
                found.tolist()[:_MOST_VALUES], counts.tolist(), colors.tolist(), strict=False
            )
        }
        return _Seen(form, regions, data.startswith(JPEG_START))

    return list(store.each(look_at, masks))


_COLOR_OF_ONE = {"bit": 0xFFFFFF, "grey": GREY, "grey in colour": GREY, "color": 1}


def _bounds(where: np.ndarray) -> Box:
    left, top, width, height = cv2.boundingRect(where.view(np.uint8))
    return left, top, left + width, top + height


def _survey(
    dataset: Dataset, spec: Spec, family: list[tuple[Sample, str]], workers: Workers
) -> tuple[Survey, list[tuple[Sample, _Seen]]]:
    requests = [(location, bool(sample.objects) and not dataset.mask_names) for sample, location in family]
    results = workers.results(_look, dataset.store, requests)
    seen = [(sample, each) for (sample, _), each in zip(family, results, strict=True) if each]
    reading, is_uniform = _reading([each for _, each in seen])
    levels = {value for _, each in seen if each.form != "bit" for value in each.regions}
    white = {"colors": 0xFFFFFF, "levels": 255, "ids": 255 if 255 in levels and 1 not in levels else 1}[reading]
    names = dict(enumerate(dataset.mask_names)) if reading != "colors" else {}
    survey = Survey(reading, white, {each.form for _, each in seen}, is_uniform, Counter(), {}, names, {})
    for sample, each in seen:
        regions = {_value(stored, region, each.form, survey): region for stored, region in each.regions.items()}
        survey.values[sample.path] = list(regions)
        survey.pixels.update({value: region.pixels for value, region in regions.items()})
        survey.colors.update({value: region.color for value, region in regions.items() if each.form == "palette"})
    return _with_roles(survey, dataset, spec), seen


def _reading(masks: list[_Seen]) -> tuple[Literal["ids", "levels", "colors"], bool]:
    """What of a pixel tells its class, and whether the stored values do so alike in every file."""
    forms = {mask.form for mask in masks}
    entries = {
        (index, region.color) for mask in masks if mask.form == "palette" for index, region in mask.regions.items()
    }
    palettes_differ = len(entries) > len(dict(entries))
    are_grey = all(color % GREY == 0 for _, color in entries)
    if "color" in forms or (palettes_differ and not are_grey):
        return "colors", not palettes_differ and forms <= {"color", "grey in colour"}
    hides_levels = are_grey and len(forms) > 1 and any(color != index * GREY for index, color in entries)
    if palettes_differ or hides_levels:
        return "levels", False
    return "ids", len(forms) < 2 or forms == {"grey", "palette"}


def _value(stored: int, region: _Region, form: Form, survey: Survey) -> int:
    if form == "bit":
        return stored * survey.white
    if survey.reading == "colors":
        return region.color
    return region.color & 255 if survey.reading == "levels" and form == "palette" else stored


def _given_fill(spec: Spec, survey: Survey) -> int | None:
    given = spec.labels.mask_fill
    if given is None:
        return None
    if survey.reading != "colors":
        return given[0] if isinstance(given, tuple) else given
    red, green, blue = given if isinstance(given, tuple) else (given,) * 3
    return red << 16 | green << 8 | blue


def _with_roles(survey: Survey, dataset: Dataset, spec: Spec) -> Survey:
    names, given = survey.names, _given_fill(spec, survey)

    def is_named(value: int) -> bool:
        return names.get(value, str(value)) != str(value)

    covers_most = 2 * survey.pixels[0] > survey.pixels.total()
    is_said = dataset.zero_is_background or bool(_BACKGROUND.fullmatch(names.get(0, "")))
    background = 0 if is_said or (not is_named(0) and (covers_most or given == 0)) else None
    ignored = next((value for value, name in names.items() if _IGNORED.fullmatch(name)), None)
    if ignored is None and not is_named(255) and (dataset.zero_is_background or _stands_apart(survey)):
        ignored = 255 if len(survey.pixels) > 2 or 1 in survey.pixels or 255 not in survey.pixels else None
    if given and not is_named(given) and ignored is None:
        ignored = given
    usual = 0 if background == 0 or covers_most else ignored
    return survey._replace(background=background, ignored=ignored, fill=usual if given is None else given)


def _stands_apart(survey: Survey) -> bool:
    """Whether 255 lies far above a run of small ids, as an ignore value does and a level of grey does not."""
    others = survey.pixels.keys() - {255}
    return survey.reading == "ids" and 255 in survey.pixels and len(others) > 1 and max(others) < 2 * len(others) + 20


def _of_classes(
    dataset: Dataset, spec: Spec, family: list[tuple[Sample, str]], route: Route, workers: Workers
) -> Survey:
    """The survey of masks whose values must each be a class."""
    survey, seen = _survey(dataset, spec, family, workers)
    is_blurred = len(survey.pixels) > 8 and survey.pixels[0] + survey.pixels[255] > 0.9 * survey.pixels.total()
    is_blurred = is_blurred and survey.ignored is None and max(survey.pixels) == 255 and not survey.names
    if (
        is_blurred
        or len(survey.pixels) >= _MOST_VALUES
        or (len(survey.pixels) > 2 and any(e.is_lossy for _, e in seen))
    ):
        raise DataError(
            f"The masks have {len(survey.pixels):,} values, as JPEG or smoothed edges give, and not one for each "
            "class. Save them as PNG, with only the classes' own values."
        )
    if survey.names and (unnamed := survey.pixels.keys() - survey.names.keys() - {survey.ignored}):
        raise DataError(
            f"The masks have the value {min(unnamed)}, and their list of classes names only 0 to {max(survey.names)}. "
            "Give it a line for each value, starting with 0, which is often the background."
        )
    if dataset.has_objects and not survey.names:
        return survey._replace(names=_names_from_boxes(dataset, survey, seen, bool(spec.classes)))
    return survey


def _names_from_boxes(
    dataset: Dataset, survey: Survey, seen: Sequence[tuple[Sample, _Seen]], is_needed: bool
) -> dict[int, str]:
    """A value is of the class whose boxes lie where it does."""
    overlaps: dict[int, Counter[str]] = defaultdict(Counter)
    masks_with: Counter[int] = Counter()
    for sample, each in seen:
        for stored, region in each.regions.items():
            value = _value(stored, region, each.form, survey)
            if region.box and value not in (survey.background, survey.ignored):
                masks_with[value] += 1
                overlaps[value].update({name: _overlap(region.box, sample, name, dataset) for name in sample.classes})
    names = {}
    for value, count in sorted(masks_with.items()):
        (name, best), (_, second), *_ = [*overlaps[value].most_common(2), ("", 0), ("", 0)]
        if best >= 0.6 * count and best - second >= 0.2 * count:
            names[value] = name
        elif is_needed:
            raise DataError(
                f"The boxes don't show which class the masks' value {value} is. Put a classes.txt at the top of IN, "
                "with a line for each value, starting with the background."
            )
    return names


def _overlap(box: Box, sample: Sample, name: str, dataset: Dataset) -> float:
    """The intersection over union of a box and the box around all of a class's objects."""
    boxes = np.array(
        [item.box for item in sample.objects if dataset.classes.name(item.class_index) == name] or [(0,) * 4]
    )
    both = np.array([box, (*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0))])
    shared = (both[:, 2:].min(axis=0) - both[:, :2].max(axis=0)).clip(0).prod()
    return float(shared / ((both[:, 2:] - both[:, :2]).prod(axis=1).sum() - shared))
