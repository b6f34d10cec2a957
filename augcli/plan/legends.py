"""Decides which values the masks of OUT get, from what a survey found in IN's."""

from itertools import chain, count

from msgspec.structs import replace

from augcli.data import Class, Classes, Dataset, Legend
from augcli.errors import DataError, some
from augcli.pipeline.masks import as_rgb
from augcli.pixels import Color
from augcli.plan.classes import Renaming
from augcli.plan.mask_survey import Survey, paints_masks
from augcli.spec import Spec

_BACKGROUND = "background"


def mask_classes(surveys: list[Survey]) -> Classes:
    """What `classes` can name of the masks, their background too."""
    if not surveys:
        return Classes()
    survey = surveys[0]
    values = _class_values(survey) if survey.background is None else [survey.background, *_class_values(survey)]
    return Classes(tuple(Class(_name(survey, value), value) for value in values))


def _name(survey: Survey, value: int) -> str:
    if value in survey.names and survey.names[value] != str(value):
        return survey.names[value]
    return f"#{value:06x}" if survey.reading == "colors" else str(value)


def _class_values(survey: Survey) -> list[int]:
    """A line of a list of classes that only repeats its number holds a place, and is no class by itself."""
    named = {value for value, name in survey.names.items() if name != str(value)}
    return sorted((survey.pixels.keys() | named) - {survey.background, survey.ignored})


def with_legends(dataset: Dataset, spec: Spec, surveys: list[Survey], renaming: Renaming) -> Dataset:
    dataset = _with_tables(dataset, spec, surveys, renaming)
    if not surveys or dataset.derive:
        return dataset
    given = {surveys[0].background, surveys[0].ignored, surveys[0].fill}
    table = legend.table if (legend := next(iter(dataset.legends), None)) else {}
    return replace(dataset, no_class=frozenset(table.get(value, value) for value in given if value is not None))


def _with_tables(dataset: Dataset, spec: Spec, surveys: list[Survey], renaming: Renaming) -> Dataset:
    dataset = replace(dataset, mask_fill=spec.labels.mask_fill or 0)
    if dataset.derive == "masks":
        return _painted(dataset)
    if not surveys or not surveys[0].pixels:
        return dataset
    if dataset.derive == "objects":
        return _as_objects(dataset, surveys[0], renaming)
    if renaming.names or (spec.to == "masks" and surveys[0].reading == "colors"):
        return _renumbered(dataset, spec, surveys[0], renaming)
    legends = [_unified(survey, spec) for survey in surveys]
    dataset = replace(dataset, legends=tuple(legends))
    if spec.to == "masks":
        dataset = replace(dataset, mask_names=_names_by_value(surveys[0]))
    if not paints_masks(spec, dataset) or dataset.zero_is_background:
        return dataset
    fills = {_written(_fill(survey), survey, legend) for survey, legend in zip(surveys, legends, strict=True)}
    if len(fills) > 1 and spec.labels.mask_fill is None:
        raise DataError("The masks' folders have different values for no class. Choose one with labels.mask_fill.")
    return replace(dataset, mask_fill=fills.pop()) if len(fills) == 1 else dataset


def _fill(survey: Survey, use: str = "A step shows a fill or a hole, which the masks need a value for") -> int:
    if survey.fill is not None:
        return survey.fill
    unused = next(value for value in chain(range(255, 0, -1), count(256)) if value not in survey.pixels)
    example = [unused] * 3 if survey.reading == "colors" else unused
    raise DataError(
        f"{use}. {_unclear(survey)} Say which to use in the spec: labels: {{mask_fill: 0}} if 0 is the background, "
        f"or one that your loss ignores, as in labels: {{mask_fill: {example}}}."
    )


def _unclear(survey: Survey) -> str:
    total = survey.pixels.total()
    shares = [f"{_name(survey, value)} ({pixels / total:.0%})" for value, pixels in survey.pixels.most_common()]
    return f"They have {some(shares)}, and no value is plainly the background or to be ignored."


def _written(value: int, survey: Survey, legend: Legend | None) -> Color:
    """A value of IN's as the pixel that OUT's masks have for it."""
    is_color = legend.writes == "colors" if legend else survey.reading == "colors"
    value = legend.table.get(value, value) if legend else value
    return as_rgb(value) if is_color and value else value


def _palette(colors: dict[int, int]) -> tuple[int, ...]:
    """For ids that fit in one."""
    if not colors or max(colors) > 255:
        return ()
    return tuple(level for index in range(max(colors) + 1) for level in as_rgb(colors.get(index, 0)))


def _unified(survey: Survey, spec: Spec) -> Legend | None:
    """One meaning for each value, where the files differ and pixels go from one to another or into all."""
    if survey.is_uniform or (survey.reading == "ids" and not (spec.mixes or spec.to)):
        return None
    values = sorted(survey.pixels.keys() | {survey.fill or 0})
    if survey.reading != "colors":
        return Legend(survey.reading, survey.white, dict(zip(values, values, strict=True)))
    if survey.forms != {"palette"} or len(values) > 256:
        return Legend("colors", survey.white, dict(zip(values, values, strict=True)), "colors")
    indexes = {value: index for index, value in enumerate(values)}
    return Legend("colors", survey.white, indexes, palette=_palette(dict(enumerate(values))))


def _names_by_value(survey: Survey) -> tuple[str, ...]:
    last = max(_class_values(survey), default=0)
    if survey.ignored in survey.names:
        last = max(last, survey.ignored or 0)
    names = [_name(survey, value) for value in range(last + 1)]
    if survey.background == 0 and names[0] == "0":
        names[0] = _BACKGROUND
    return tuple(names)


def _new_names(survey: Survey, renaming: Renaming) -> tuple[dict[int, str | None], list[str]]:
    """Each class value's new name, and those names in order. A class that joins the background has the empty one."""
    old = {value: _name(survey, value) for value in _class_values(survey)}
    new = {value: renaming.names.get(name, name) for value, name in old.items()}
    if survey.background is not None:
        background = _name(survey, survey.background)
        merged = {_BACKGROUND, background, renaming.names.get(background) or background}
        new = {value: "" if name in merged else name for value, name in new.items()}
    return new, [name for name in renaming.ordered(old.values()) if name in new.values()]


def _renumbered(dataset: Dataset, spec: Spec, survey: Survey, renaming: Renaming) -> Dataset:
    new, order = _new_names(survey, renaming)
    is_dropping = None in new.values()
    if is_dropping or paints_masks(spec, dataset):
        fill = _fill(survey, "The masks need a value for a dropped class, a fill or a hole")
    else:
        fill = survey.fill or 0
    reserved = {value: value for value in (survey.background, survey.ignored) if value is not None}
    keeps_colors = survey.reading == "colors" and spec.to != "masks"
    if keeps_colors:
        ids = {name: min(value for value in new if new[value] == name) for name in order}
    else:
        if survey.reading == "colors":
            reserved, fill = dict.fromkeys(reserved, 0), 0
        taken = {*reserved.values(), fill} if is_dropping or survey.fill else set(reserved.values())
        free = (number for number in count(0 if 0 in new and survey.reading != "colors" else 1) if number not in taken)
        ids = dict(zip(order, free, strict=False))
    table = reserved | {value: fill if name is None else ids.get(name, 0) for value, name in new.items()}
    names: tuple[str, ...] = ()
    if keeps_colors:
        legend = Legend("colors", survey.white, table, "colors")
        dataset = dataset.noting("The masks stay in colour, which has no names or order. For ids, add to: masks.")
    else:
        colors = {
            table[value]: color for value, color in sorted(survey.colors.items(), reverse=True) if new.get(value, 1)
        }
        legend = Legend(
            survey.reading, survey.white, table, palette=_palette(colors) if max(table.values()) < 256 else ()
        )
        names = _listed_names(survey, ids, renaming)
    return replace(dataset, legends=(legend,), mask_names=names, mask_fill=as_rgb(fill) if keeps_colors else fill)


def _listed_names(survey: Survey, ids: dict[str, int], renaming: Renaming) -> tuple[str, ...]:
    names = {number: name for name, number in ids.items()}
    if survey.ignored in survey.names:
        names[survey.ignored or 0] = survey.names[survey.ignored or 0]
    if survey.background is not None:
        given = _name(survey, survey.background)
        name = renaming.names.get(given) or given
        names[0] = _BACKGROUND if name in ("0", "#000000") else name
    return tuple(names.get(number, str(number)) for number in range(max(names, default=-1) + 1))


def _as_objects(dataset: Dataset, survey: Survey, renaming: Renaming) -> Dataset:
    if survey.fill is None and 0 in survey.pixels and _name(survey, 0) in ("0", "#000000"):
        commonest = survey.pixels.most_common(1)[0][0]
        example = list(as_rgb(commonest)) if survey.reading == "colors" else commonest
        raise DataError(
            f"To find objects in the masks, augcli must know which value is no object. {_unclear(survey)} Name it in "
            f"the spec, as in labels: {{mask_fill: 0}} or labels: {{mask_fill: {example}}}."
        )
    new, order = _new_names(survey, renaming)
    if not order:
        raise DataError("The masks have no value but the background and the one to ignore. Check labels.mask_fill.")
    ids = {name: number for number, name in enumerate(order, 1)}
    table = {value: ids.get(new.get(value) or "", 0) for value in survey.pixels}
    first_values = {name: value for value, name in sorted(new.items(), reverse=True) if not renaming.names}
    samples = [
        replace(sample, classes=tuple(dict.fromkeys(filter(None, map(new.get, survey.values.get(sample.path, ()))))))
        for sample in dataset.samples
    ]
    return replace(
        dataset,
        samples=samples,
        classes=Classes(tuple(Class(name, first_values.get(name)) for name in order), "both"),
        shapes=frozenset({"boxes", "polygons"}),
        legends=(Legend(survey.reading, survey.white, table),),
        mask_names=(),
    )


def _painted(dataset: Dataset) -> Dataset:
    return replace(dataset, mask_names=(_BACKGROUND, *dataset.classes.names))
