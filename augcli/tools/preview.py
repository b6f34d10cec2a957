"""Chooses what a contact sheet shows."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import msgspec

from augcli.codec import extension_of, output_format
from augcli.data import Sample
from augcli.errors import DataError, ImageError, Refusal
from augcli.execution.dispatch import Workers
from augcli.pipeline.augmenter import ORIGINAL, Augmenter, Variant
from augcli.pipeline.source import reason_for
from augcli.plan.prepare import prepare
from augcli.rasters import own_range, viewable
from augcli.runner import Failure, Input, open_input
from augcli.spec import Spec
from augcli.spec.describe import range_fields
from augcli.tools.contact_sheet import Tile, sheet, stacked, tile
from augcli.transforms.base import Transform, step_name
from augcli.transforms.draws import source_seed
from augcli.transforms.params import possible

_MARK = b"augcli preview"
_ALONE_IN_A_ROW = 6


def ends_of(step: Transform) -> list[Transform]:
    """The step, sure to apply, with every range at its low end and then at its high end."""
    ranges = {
        name: possible(value) for name in range_fields(type(step)) if len(possible(value := getattr(step, name))) > 1
    }
    return [
        msgspec.structs.replace(step, p=1, **{name: values[end] for name, values in ranges.items()})
        for end in (0, -1)
        if ranges
    ]


def _caption(values: dict[str, Any], names: Iterable[str]) -> str:
    """Two values to a line."""
    shown = {name: values[name] for name in names if isinstance(values.get(name), int | float | str)}
    parts = [
        f"{name} {value}" if isinstance(value, str | bool) else f"{name} {round(value, 3):g}"
        for name, value in shown.items()
    ]
    return "\n".join(", ".join(parts[at : at + 2]) for at in range(0, len(parts), 2))


class Preview:
    def __init__(self, spec: Spec, given: Input, output: str, side: int = 240) -> None:
        self._spec, self._output, self._side = spec, Path(output), side
        self._format = output_format(output, None)[0]
        if extension_of(output).lower() not in ("png", "jpg", "jpeg"):
            raise DataError(f"The sheet is a PNG or a JPEG, so {output} must end in .png or .jpg.")
        dataset = open_input(given, spec, None)
        if self._output.is_file() and self._output.stat().st_size and _MARK not in self._output.read_bytes()[:4096]:
            raise Refusal(f"{output} exists and is not a preview sheet. Move or delete it, or choose another with -o.")
        self._dataset = prepare(dataset, spec, Workers(None, spec.plugins))
        self.failures: list[Failure] = []

    def _samples(self) -> Iterator[Sample]:
        """Sources in a seeded order that takes from each class in turn, those that are augmented first."""
        by_class = defaultdict(list)
        for sample in sorted(self._dataset.samples, key=lambda sample: source_seed(self._spec.seed, sample.name)):
            by_class[sample.held_out, not sample.classes, sample.classes[:1]].append(sample)
        mixed = filter(None, chain.from_iterable(zip_longest(*(by_class[key] for key in sorted(by_class)))))
        return iter(sorted(mixed, key=lambda sample: sample.held_out))

    def _variants(self, sample: Sample, copies: list[int], **changes: Any) -> list[Variant]:
        augmenter = Augmenter(msgspec.structs.replace(self._spec, **changes), self._dataset)
        return list(augmenter.variants(sample, augmenter.read(sample), copies))

    def _tile(self, variant: Variant, caption: str) -> Tile:
        levels, classes = self._spec.levels, self._dataset.classes
        shown = viewable(variant.pixels, variant.raster, levels)
        tiles = [tile(shown, caption, self._side, variant.objects, variant.masks, classes)]
        for pair in variant.pairs:
            pixels, raster = pair.picture.pixels, pair.picture.raster
            # A measurement is shown over its own range.
            shown = viewable(pixels, raster, own_range(pixels, raster) if pair.is_measurement else levels)
            tiles.append(tile(shown, "", self._side, (), (), classes))
        return stacked(tiles)

    def _untouched(self, sample: Sample, caption: str) -> Tile:
        preprocess = self._spec.preprocess if self._spec.tile else ()  # A tile is cut after it.
        variant = self._variants(sample, [ORIGINAL], preprocess=preprocess, eval_transforms=(), transforms=())[0]
        return self._tile(variant, caption)

    def source_rows(self, rows: int, copies: int) -> list[list[Tile]]:
        made: list[list[Tile]] = []
        for sample in self._samples():
            try:
                variants = self._variants(sample, [ORIGINAL][:copies] if sample.held_out else list(range(copies)))
                captions = ("held out" if sample.held_out else f"copy {each.copy}" for each in variants)
                made.append([self._untouched(sample, sample.name), *map(self._tile, variants, captions, strict=False)])
            except Exception as error:
                self.failures.append(Failure(sample.path, reason_for(error)))
            if len(made) == rows or len(self.failures) > 20:
                break
        if copies:
            return made
        return [list(chain(*made[at : at + _ALONE_IN_A_ROW])) for at in range(0, len(made), _ALONE_IN_A_ROW)]

    def step_rows(self) -> list[list[Tile]]:
        if not (steps := self._spec.preprocess + self._spec.transforms):
            raise DataError("The spec has no steps to show. Add some under transforms.")
        for sample in self._samples():
            try:
                return [self.step_row(sample, step, at >= len(self._spec.preprocess)) for at, step in enumerate(steps)]
            except ImageError as error:
                self.failures.append(Failure(sample.path, str(error)))
        return []

    def step_row(self, sample: Sample, step: Transform, after_preprocess: bool) -> list[Tile]:
        """The source, the step at each end of its ranges, and random draws."""
        changes: dict[str, Any] = {} if after_preprocess else {"preprocess": ()}
        if self._spec.tile and not after_preprocess:
            sample = msgspec.structs.replace(sample, piece=None)
        ends, name = ends_of(step), step_name(type(step))
        row = [self._tile(self._variants(sample, [0], transforms=(), **changes)[0], f"before {name}")]
        varying = [field for field in range_fields(type(step)) if len(possible(getattr(step, field))) > 1]
        for copy, fixed in enumerate([*ends, *[msgspec.structs.replace(step, p=1)] * (3 - len(ends))]):
            variant = self._variants(sample, [copy], transforms=(fixed,), **changes)[0]
            drawn = next(each[name] for each in reversed(variant.draws) if name in each)
            values = _caption(msgspec.structs.asdict(fixed) | drawn, varying or drawn)
            inner = " + ".join(chain.from_iterable(drawn.get("steps", [])))
            row.append(self._tile(variant, "\n".join(filter(None, [values, inner])) or name))
        return row

    def save(self, rows: list[list[Tile]]) -> None:
        if not rows:
            cause = f"{self.failures[0].path}: {self.failures[0].reason}" if self.failures else "the list is empty"
            raise DataError(f"There is nothing to show: {cause}.")
        from PIL.PngImagePlugin import PngInfo

        mark, buffer = PngInfo(), io.BytesIO()
        mark.add_text("Software", _MARK)
        sheet(rows).save(buffer, "PNG" if self._format == "png" else "JPEG", pnginfo=mark, comment=_MARK, quality=85)
        self._output.parent.mkdir(parents=True, exist_ok=True)
        self._output.write_bytes(buffer.getvalue())
