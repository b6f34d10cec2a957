"""The spec's `to`: which of IN's labels another layout gets, and in what form."""

from collections import Counter
from typing import Literal, NamedTuple

from msgspec.structs import replace

from augcli.data import NO_CLASS, Classes, Dataset, Object, Sample
from augcli.errors import DataError, counted, some
from augcli.layouts import check_target, layout_of, writer_for
from augcli.spec import Spec


class Route(NamedTuple):
    takes: Literal["all", "objects", "masks", "classes"] = "all"
    """The labels of IN that OUT's are made from."""
    derive: Literal["", "masks", "objects"] = ""
    holds: frozenset[str] = frozenset()
    needs_mask_ids: bool = False


def route_for(dataset: Dataset, spec: Spec) -> Route:
    """Raises DataError for a layout that needs what IN lacks, or can't hold any of what it has."""
    check_target(spec)
    if not spec.to:
        return Route()
    if dataset.has_pairs:
        raise DataError(f"Pairs can't be converted to {spec.to}. Leave out to, and OUT gets the folders that IN has.")
    writer = writer_for(dataset, spec)
    route = Route("all", "", writer.holds, writer.needs_mask_ids)
    has_masks = any(layer.kind == "classes" for sample in dataset.samples for layer in sample.layers)
    if spec.to == dataset.layout:
        return route
    if dataset.has_objects and ("boxes" in route.holds or spec.to == "folders"):
        return route._replace(takes="objects")
    if has_masks and route.holds & {"masks", "boxes"}:
        return route._replace(takes="masks", derive="" if "masks" in route.holds else "objects")
    if "masks" in route.holds and "polygons" in dataset.shapes:
        return route._replace(takes="objects", derive="masks")
    if cause := _objection(dataset, has_masks, route.holds):
        raise DataError(f"to: {spec.to} {cause}.")
    return route._replace(takes="classes")


def _objection(dataset: Dataset, has_masks: bool, holds: frozenset[str]) -> str:
    if dataset.has_objects and "masks" in holds:
        return "needs polygons or masks, and IN has only boxes. Choose a layout that holds boxes, such as coco"
    if has_masks:
        return "gives each image one class, and IN has masks. Choose a layout that holds them, such as coco"
    if "classes" not in holds:
        return "needs objects or masks, and IN has neither. For the classes of whole images, choose folders or csv"
    return ""


def converted(dataset: Dataset, spec: Spec, route: Route) -> Dataset:
    """The data set with only the labels that the route takes, and a note on each kind that is lost."""
    if not spec.to:
        return dataset
    if bare := [sample.path for sample in dataset.samples if not sample.is_labelled]:
        dataset = replace(dataset, samples=[sample for sample in dataset.samples if sample.is_labelled])
        dataset = dataset.noting(f"Left out {counted(len(bare), 'image')} that {spec.to} would need labels for.")
    if portable := layout_of(dataset).portable:
        dataset = portable(dataset, spec.to)
    if route.takes == "objects":
        dataset = _objects_only(dataset, spec.to, route)
    elif route.takes == "masks":
        dataset = _masks_only(dataset, spec.to, route)
    elif route.takes == "classes" and spec.to == "folders":
        dataset = _one_class_each(dataset)
    if spec.to == dataset.layout and "keypoints" not in route.holds:
        samples = [
            replace(sample, objects=[replace(item, keypoints=None) for item in sample.objects])
            for sample in dataset.samples
        ]
        dataset = replace(dataset, samples=samples)
    notes = [] if spec.to == "folders" else _lost_shapes(dataset, spec.to, route)
    shapes = frozenset() if route.derive == "masks" else dataset.shapes - ({"keypoints"} - route.holds)
    classes = replace(dataset.classes, written_as="both")
    return replace(dataset, shapes=shapes, classes=classes, derive=route.derive).noting(*notes)


def _lost_shapes(dataset: Dataset, to: str, route: Route) -> list[str]:
    kept = route.holds | {"boxes", "polygons"} if route.derive == "masks" else route.holds
    lost = dataset.shapes - kept
    notes = []
    if "keypoints" in lost:
        advice = " For poses, add labels: {kind: keypoints}." if to == "yolo" else ""
        notes.append(f"Left out the keypoints, which {to} can't hold beside its other labels.{advice}")
    if outlines := [
        name for shape, name in (("polygons", "polygons"), ("oriented", "oriented boxes")) if shape in lost
    ]:
        notes.append(f"The {outlines[0]} are written as the boxes around them, which is all that {to} holds here.")
    return notes


def _one_class_each(dataset: Dataset) -> Dataset:
    if not dataset.classes.items:
        raise DataError("to: folders needs a class for each image, and IN has none. Choose csv, or leave out to.")
    if several := next((sample for sample in dataset.samples if len(sample.classes) > 1), None):
        raise DataError(
            f"to: folders gives each image one class, and {several.path} has {len(several.classes)}. Choose csv."
        )
    if bare := [sample.path for sample in dataset.samples if not sample.classes]:
        return dataset.noting(
            f"Put {counted(len(bare), 'image')} with no class beside the class folders: {some(bare, 3)}."
        )
    return dataset


def _objects_only(dataset: Dataset, to: str, route: Route) -> Dataset:
    holds = route.holds | {"crowds"} if route.derive else route.holds
    samples = [_with_plain_objects(sample, holds, route.derive == "masks") for sample in dataset.samples]
    notes = []
    if crowded := [
        sample.path for sample in dataset.samples for item in sample.objects if item.is_crowd and "crowds" not in holds
    ]:
        notes.append(
            f"Left out {counted(len(crowded), 'crowd')}, which {to} can't hold, in {some(sorted(set(crowded)), 3)}."
        )
    objects = (item for sample in dataset.samples for item in sample.objects if item.attributes)
    flags = Counter(name for item in objects for name, value in (item.attributes or {}).items() if value)
    if lost := sorted(name for name in flags if not {"attributes", name} & holds):
        notes.append(f"Left out the objects' attributes that {to} can't hold: {some(lost)}.")
    if dataset.has_masks:
        notes.append(f"Left out the masks, since {to} holds the objects.")
    return replace(dataset, samples=samples, mask_names=()).noting(*notes)


def _with_plain_objects(sample: Sample, holds: frozenset[str], needs_outlines: bool) -> Sample:
    def plain(item: Object) -> Object:
        return replace(item, native=None, keypoints=item.keypoints if "keypoints" in holds else None)

    objects = [plain(item) for item in sample.objects if not item.is_crowd or "crowds" in holds]
    problem = sample.problem
    if any(item.class_index == NO_CLASS for item in objects):
        problem = problem or "one of its boxes has no class; give it one, or remove it"
    if needs_outlines and not all(item.rings or item.packed for item in objects):
        problem = (
            problem or "one of its objects has only a box, which can't be painted; outline it, or exclude the image"
        )
    return replace(sample, objects=objects, layers=(), carried=None, problem=problem)


def _masks_only(dataset: Dataset, to: str, route: Route) -> Dataset:
    def with_one_mask(sample: Sample) -> Sample:
        layers = [layer for layer in sample.layers if layer.kind == "classes"][:1]
        if layers and route.derive:  # It tells touching objects apart.
            layers += [layer for layer in sample.layers if layer.kind == "instances"][:1]
        return replace(sample, objects=(), layers=tuple(layers), carried=None, classes=())

    samples, notes = list(map(with_one_mask, dataset.samples)), []
    if dataset.has_objects:
        notes.append(f"Left out the boxes, since {to} holds the masks.")
    elif dataset.classes.items:
        notes.append(f"Left out the classes of whole images, which {to} can't hold beside their masks.")
    if any(len(given.layers) > len(new.layers) for given, new in zip(dataset.samples, samples, strict=True)):
        notes.append(f"Left out all but the first mask of classes of each image, since {to} takes one.")
    if route.derive and "polygons" not in route.holds:
        notes.append(f"The masks' regions are written as the boxes around them, which is all that {to} holds here.")
    # Without its mask, an image would pass for one that shows nothing.
    bare = [sample.path for sample in samples if not sample.layers and not sample.problem]
    if bare and (route.derive or dataset.layout == "voc"):
        samples = [sample for sample in samples if sample.layers or sample.problem]
        notes.append(f"Left out {counted(len(bare), 'image')} with no mask: {some(bare, 3)}.")
    return replace(dataset, samples=samples, shapes=frozenset(), classes=Classes(), in_fractions=False).noting(*notes)
