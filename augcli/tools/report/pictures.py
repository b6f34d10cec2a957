"""The report's pictures, as data URIs."""

import base64
import io
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace
from PIL import Image, ImageDraw

from augcli.data import Classes, Dataset, Sample
from augcli.data.objects import Box
from augcli.errors import some
from augcli.execution.dispatch import Workers
from augcli.execution.executor import Lost
from augcli.pipeline.augmenter import ORIGINAL, Augmenter, Variant
from augcli.rasters import viewable
from augcli.spec import Spec
from augcli.spec.model import LabelOptions
from augcli.tools.contact_sheet import tile
from augcli.transforms.sizes import Resize

SIDE = 200

_MOST_BYTES = 10_000
_SHRINKING = Spec(preprocess=(Resize(longest=SIDE),), labels=LabelOptions(min_visible=0, min_size=0))


class Request(NamedTuple):
    path: str
    places: Sequence[Box] = ()
    """To ring, in fractions of the picture."""


class Picture(NamedTuple):
    uri: str
    """Empty if it can't be shown."""
    caption: str
    detail: str = ""


def data_uri(image: Image.Image, format: str = "JPEG") -> str:
    for quality in (80, 50, 20):
        buffer = io.BytesIO()
        image.save(buffer, format, quality=quality, optimize=True)
        if buffer.tell() <= _MOST_BYTES:
            break
    return f"data:image/{format.lower()};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def drawn(variant: Variant, classes: Classes, places: Sequence[Box] = ()) -> str:
    image = tile(viewable(variant.pixels, variant.raster), "", SIDE, variant.objects, variant.masks, classes).image
    pen = ImageDraw.Draw(image)
    for left, top, right, bottom in places:
        box = (left * image.width - 8, top * image.height - 8, right * image.width + 8, bottom * image.height + 8)
        pen.rounded_rectangle(box, 8, outline=(230, 0, 0), width=3)
    return data_uri(image)


def thumbnails(dataset: Dataset, requests: list[Request], workers: Workers) -> list[Picture]:
    """Sources as they are, with their labels."""
    wanted = {request.path for request in requests}
    samples = {sample.path: sample for sample in dataset.samples if sample.path in wanted}
    items = [(samples[request.path], request.places) for request in requests]
    results = workers.map_in_order(_thumbnails, Augmenter(_SHRINKING, dataset), items, len(items))
    return [Picture("", sample.path) if isinstance(result, Lost) else result for (sample, _), result in results]


def _thumbnails(augmenter: Augmenter, items: list[tuple[Sample, Sequence[Box]]]) -> list[Picture]:
    return [_thumbnail(augmenter, sample, places) for sample, places in items]


def _thumbnail(augmenter: Augmenter, sample: Sample, places: Sequence[Box]) -> Picture:
    """Without its labels, if they are what is wrong."""
    for shown in (sample, replace(sample, objects=(), layers=(), pairs=(), problem="")):
        try:
            variant = next(augmenter.variants(shown, augmenter.read(shown), [ORIGINAL]))
        except Exception:  # The findings say why.
            continue
        size = "{}x{}".format(*variant.source.picture.size)
        detail = " · ".join(filter(None, [sample.split, some(sample.classes, 3), size]))
        return Picture(drawn(variant, augmenter.sources.dataset.classes, places), sample.path, detail)
    return Picture("", sample.path)
