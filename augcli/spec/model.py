"""Everything that a spec can say."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import astuple

from augcli.engine.ops import Fill
from augcli.limits import MAX_COPIES, MAX_FOLDS, MAX_OUTPUTS, MAX_SIDE
from augcli.spec.plugins import Plugin
from augcli.transforms import MOVING
from augcli.transforms.base import Steps, active, step_name
from augcli.transforms.params import Choice, Paint, Side, Unit, doc

Fraction = Annotated[float, Meta(ge=0, lt=1)]
Positive = Annotated[float, Meta(gt=0)]
Triple = Meta(min_length=3, max_length=3)
Pair = Meta(min_length=2, max_length=2)
MaskValue = Annotated[int, Meta(ge=0, le=65535)]


class _Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class CsvOptions(_Section, frozen=True, kw_only=True):
    image_column: Annotated[str | None, doc("The column that names the images.")] = None
    label_column: Annotated[str | None, doc("The column of classes.")] = None
    split_column: Annotated[str | None, doc("The column that says train, val or test.")] = None
    mask_column: Annotated[str | None, doc("The column that names the masks.")] = None
    pair_column: Annotated[tuple[str, ...], doc("The column that names each image's pair, or a list of them.")] = ()
    group_column: Annotated[str | None, doc("Under split, rows with one value here stay on one side.")] = None
    encoding: Annotated[str, doc("The file's encoding, such as cp1252 or utf-16.")] = "utf-8"

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding)
        except LookupError, ValueError:
            raise ValueError(f"'{self.encoding}' is not an encoding. Try utf-8, cp1252 or utf-16") from None


class InputSplits(_Section, frozen=True, kw_only=True):
    train: Annotated[tuple[str, ...], doc("Folders, list files or values of a split column to augment.")] = ()
    val: Annotated[tuple[str, ...], doc("Those to hold out for validation.")] = ()
    test: Annotated[tuple[str, ...], doc("Those to hold out for testing.")] = ()

    def by_kind(self) -> dict[str, tuple[str, ...]]:
        """Held-out ones last, since they win where an image is named twice."""
        return {kind: names for kind in ("train", "val", "test") if (names := getattr(self, kind))}


class InputOptions(_Section, frozen=True, kw_only=True):
    images: Annotated[tuple[str, ...], doc("Patterns of the sources under IN, such as scans/{id}_scan.tif.")] = ()
    masks: Annotated[tuple[str, ...], doc("Patterns of their masks, which {id} ties to them.")] = ()
    pairs: Annotated[tuple[str, ...], doc("Patterns of second pictures that move with them, such as gt/{id}.png.")] = ()
    splits: Annotated[InputSplits | None, doc("Which images are in which split; {} if IN has no splits.")] = None
    box_format: Annotated[
        Literal["xywh", "xyxy", "cxcywh"] | None, doc("What the four numbers of a box are, where IN does not say.")
    ] = None
    drop: Annotated[tuple[str, ...], doc("Columns and fields to leave out of OUT.")] = ()
    keep: Annotated[tuple[str, ...], doc("Columns and fields that only look like places, to copy as they are.")] = ()

    def __post_init__(self) -> None:
        if self.masks and not (self.images and all(each.count("{id}") == 1 for each in self.images + self.masks)):
            raise ValueError('masks needs images too, and {id} once in each pattern, as in "masks/{id}.png"')
        if any(pattern.count("{id}") > 1 for pattern in self.images + self.pairs):
            raise ValueError("it has a pattern with {id} twice. Write * for one of them")


class LabelOptions(_Section, frozen=True, kw_only=True):
    min_visible: Annotated[
        Unit, doc("An object with less than this share left is dropped, unless it fills half the picture.")
    ] = 0.1
    min_size: Annotated[
        float, Meta(ge=0, le=MAX_SIDE), doc("An object that a step leaves under this many pixels on a side is dropped.")
    ] = 2
    mask_fill: Annotated[
        MaskValue | Annotated[tuple[MaskValue, ...], Triple] | None,
        doc("What masks get under a constant fill or a hole. By default their background, or their ignore value."),
    ] = None
    flip_classes: Annotated[
        tuple[Annotated[tuple[str, ...], Pair], ...], doc("Pairs of classes, by name or id, that a mirror swaps.")
    ] = ()
    flip_keypoints: Annotated[
        tuple[Annotated[tuple[Annotated[int, Meta(ge=0)], ...], Pair], ...] | None,
        doc("Pairs of keypoints, counted from 0, that a mirror swaps; [] for none."),
    ] = None
    kind: Annotated[
        Literal["boxes", "polygons", "oriented", "keypoints"] | None,
        doc("What YOLO rows hold, in IN or under to: yolo."),
    ] = None
    box_fit: Annotated[
        Literal["corners", "ellipse"], doc("A turned box is fitted around its corners, or the ellipse inside it.")
    ] = "corners"
    orientation: Annotated[
        Literal["upright", "stored"] | None,
        doc("Which picture the labels are for where EXIF turns it, if their sizes don't tell."),
    ] = None

    def __post_init__(self) -> None:
        for pairs in (self.flip_classes, self.flip_keypoints or ()):
            members = [member for pair in pairs for member in pair]
            if len(set(members)) < len(members):
                raise ValueError("a class or keypoint may stand in one pair only")


class ClassOptions(_Section, frozen=True, kw_only=True):
    rename: Annotated[dict[str, str], doc("New names, by old name or id. Classes that get one name are merged.")] = {}
    drop: Annotated[tuple[str, ...], doc("Classes to leave out.")] = ()
    keep: Annotated[tuple[str, ...], doc("Or the only classes to keep.")] = ()
    order: Annotated[
        tuple[str, ...], doc("Decides the new ids. Classes that it leaves out follow in their order.")
    ] = ()

    def __post_init__(self) -> None:
        if self.drop and self.keep:
            raise ValueError("give drop or keep, not both")
        if not all(name.strip() for name in self.rename.values()):
            raise ValueError("rename gives a class no name. To leave it out, list it under drop")

    def __hash__(self) -> int:
        return hash((tuple(self.rename.items()), self.drop, self.keep, self.order))

    def __bool__(self) -> bool:
        return bool(self.rename or self.drop or self.keep or self.order)


class Split(_Section, frozen=True, kw_only=True):
    val: Annotated[Fraction, doc("The share of each class to hold out for validation.")] = 0
    test: Annotated[Fraction, doc("The share of each class to hold out for testing.")] = 0
    group: Annotated[
        str | None, doc("A regular expression. Paths with the same match, or first group, stay on one side.")
    ] = None
    folds: Annotated[
        Annotated[int, Meta(ge=2, le=MAX_FOLDS)] | None, doc("In place of val: divide into this many folds.")
    ] = None
    fold: Annotated[int, Meta(ge=0), doc("The fold to hold out as val, counted from 0.")] = 0
    redo: Annotated[bool, doc("Pool IN's own splits first. With no shares given, they keep theirs.")] = False
    twins: Annotated[bool, doc("Keep twins on one side. False goes by bytes alone.")] = True

    @property
    def shares(self) -> dict[str, float]:
        val = (1 - self.test) / self.folds if self.folds else self.val
        return {side: share for side, share in (("test", self.test), ("val", val)) if share}

    def __post_init__(self) -> None:
        if self.folds and self.val:
            raise ValueError("folds holds out one fold as val. Give val or folds, not both")
        if self.fold and not self.folds:
            raise ValueError("fold needs folds, as in {folds: 5, fold: 1}")
        if self.folds and self.fold >= self.folds:
            raise ValueError(f"fold is counted from 0, so the last of {self.folds} is {self.folds - 1}")
        if self.val + self.test >= 1 or not (self.shares or self.redo):
            raise ValueError("val and test must add up to more than 0 and less than 1")
        try:
            re.compile(self.group or "")
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"group is not a regular expression ({error})") from None


class Tile(_Section, frozen=True, kw_only=True):
    width: Annotated[Side, doc("A tile's width. A narrower image gives tiles of its own width.")] = 640
    height: Annotated[Side, doc("A tile's height.")] = 640
    overlap: Annotated[Fraction, doc("The share of a tile's side that its neighbour shows too.")] = 0.2
    keep_empty: Annotated[Unit, doc("The share of the training tiles with no label to keep.")] = 1


class Normalize(_Section, frozen=True, kw_only=True):
    rescale: Annotated[Positive, doc("Multiplies the levels first, as by 1/255.")] = 1
    samplewise_center: Annotated[bool, doc("Subtract each image's own mean.")] = False
    samplewise_std: Annotated[bool, doc("Centre each image and divide by its own deviation plus 1e-6.")] = False
    per_image_standardization: Annotated[bool, doc("As samplewise_std, with TensorFlow's floor on the divisor.")] = (
        False
    )
    mean: Annotated[float | Annotated[tuple[float, ...], Triple] | None, doc("Subtracted, after rescale.")] = None
    std: Annotated[Positive | Annotated[tuple[Positive, ...], Triple] | None, doc("Then divided by.")] = None
    featurewise_center: Annotated[bool, doc("Subtract the training sources' mean of each channel.")] = False
    featurewise_std: Annotated[bool, doc("Centre, and divide by their deviation of each channel.")] = False
    zca: Annotated[bool, doc("Centre, and whiten with the training sources' covariance.")] = False
    zca_epsilon: Annotated[Positive, doc("Added to each eigenvalue.")] = 1e-6
    statistics: Annotated[str | None, doc("Another run's statistics file, to use instead of fitting.")] = None
    channels: Annotated[Literal["last", "first"], doc("Where the channel axis goes.")] = "last"
    dtype: Annotated[Literal["float32", "float16", "float64"], doc("The type of the result.")] = "float32"

    def __post_init__(self) -> None:
        if self.per_image_standardization and (self.samplewise_center or self.samplewise_std):
            raise ValueError("per_image_standardization replaces the samplewise options. Keep one kind")
        if self.needs_statistics and (self.mean is not None or self.std is not None):
            raise ValueError("mean and std replace the fitted options (featurewise and zca). Keep one kind")
        if self.statistics and not self.needs_statistics:
            raise ValueError("statistics needs featurewise_center, featurewise_std or zca, to say what to apply")

    @property
    def needs_statistics(self) -> bool:
        return self.featurewise_center or self.featurewise_std or self.zca


class Settings(_Section, frozen=True, kw_only=True):
    """The keys of a spec file."""

    copies: Annotated[int, Meta(ge=0, le=MAX_COPIES), doc("Augmented copies of each image.")] = 1
    seed: Annotated[int, Meta(ge=0), doc("Decides every random draw.")] = 0
    prefix: Annotated[str, doc("Starts the name of each copy, and of the manifest.")] = "aug"
    format: Annotated[
        Literal["jpg", "jpeg", "png", "webp", "tiff", "tif", "bmp", "npy"] | None,
        doc("What to write. By default the source's format, and PNG for GIF, AVIF and HEIC."),
    ] = None
    to: Annotated[str | None, doc("The layout of OUT, such as yolo. By default that of IN.")] = None
    quality: Annotated[int, Meta(ge=1, le=100), doc("Of JPEG and WebP.")] = 95
    preprocess: Annotated[Steps, doc("Steps applied first, once per source, to every image that is written.")] = ()
    transforms: Annotated[Steps, doc("Steps drawn anew for each copy.")] = ()
    eval_transforms: Annotated[Steps, doc("Steps for held-out images and originals, in place of transforms.")] = ()
    keep_originals: Annotated[bool, doc("Also write each source under its own name.")] = False
    fill: Annotated[
        Literal["reflect", "nearest", "wrap"] | Paint | None,
        doc("What shows outside the picture. By default reflect, but black where there are objects."),
    ] = None
    interpolation: Annotated[Literal["nearest", "linear", "cubic"], doc("How pixels are resampled.")] = "linear"
    levels: Annotated[
        Annotated[tuple[float, ...], Pair] | None, doc("The values that stand for black and white, beyond 8 bits.")
    ] = None
    exclude: Annotated[tuple[str, ...], doc("Glob patterns of sources and label files to pass over.")] = ()
    input: Annotated[InputOptions, doc("What IN holds, where augcli can't tell.")] = InputOptions()
    classes: Annotated[ClassOptions | None, doc("Rename, merge, drop and order classes.")] = None
    dedupe: Annotated[bool, doc("Leave out all but one of each set of twins.")] = False
    split: Annotated[Split | None, doc("Hold sources out before augmenting.")] = None
    tile: Annotated[Tile | None, doc("Cut each image into tiles, after preprocess.")] = None
    augment_splits: Annotated[
        tuple[str, ...] | None, doc("The splits to augment. By default all but the held-out ones.")
    ] = None
    balance: Annotated[
        bool | Annotated[int, Meta(ge=1, le=MAX_OUTPUTS)],
        doc(
            "True evens out the classes, with more copies of the rare ones; a number is each class's count of outputs."
        ),
    ] = False
    normalize: Annotated[Normalize | None, doc("Rescaling, standardising and whitening, last of all.")] = None
    csv: Annotated[CsvOptions, doc("How to read a CSV, where the defaults don't fit.")] = CsvOptions()
    labels: Annotated[LabelOptions, doc("How masks, boxes, polygons and keypoints are carried.")] = LabelOptions()

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.+-]{0,63}", self.prefix):
            raise ValueError(
                f"prefix '{self.prefix}' can't start a file name. Use up to 64 letters, digits, _ . + or -"
            )
        if self.copies == 0 and not self.keep_originals:
            raise ValueError("copies: 0 would write no training image. Raise it, or add keep_originals: true")
        if self.normalize and self.format not in (None, "npy"):
            raise ValueError(f"normalize gives floats, which format: {self.format} can't hold. Use format: npy")
        if any(step.partners for step in active(self.preprocess + self.eval_transforms)):
            raise ValueError("mosaic, mixup, cutmix and copy_paste are for training only. Move them to transforms")
        if self.levels and self.levels[0] == self.levels[1]:
            raise ValueError("levels needs two different values, for black and for white")
        for step in active(self.preprocess + self.transforms + self.eval_transforms):
            if step.applies_to == "image" and type(step) in MOVING:
                raise ValueError(f"{step_name(type(step))} always moves pairs too. Remove its applies_to")
        values = (value for step in active(self.preprocess + self.eval_transforms) for value in astuple(step))
        if any(isinstance(value, Choice) and value.each for value in values):
            raise ValueError("each goes by the copy's number, so its step belongs under transforms")


class Spec(Settings, frozen=True, kw_only=True):
    """Settings, with what came beside them."""

    plugins: tuple[Plugin, ...] = ()
    folder: str = ""
    """Where the file lay, for paths that it names."""

    @property
    def mixes(self) -> bool:
        return any(step.partners for step in active(self.transforms))

    @property
    def pastes(self) -> bool:
        return any(step.pastes for step in active(self.transforms))

    @property
    def relabels(self) -> bool:
        return bool(self.to or self.classes)

    @property
    def only_converts(self) -> bool:
        """Whether each source is written once, with its pixels untouched."""
        return not (self.copies or self.preprocess or self.eval_transforms or self.format or self.tile)

    @property
    def fills(self) -> list[Fill | None]:
        """The spec's own fill, and those of its steps."""
        return [self.fill, *(fill for step in self.all_steps for fill in step.own_fills())]

    @property
    def says_pairs_are_photos(self) -> bool:
        return any(step.applies_to == "all" for step in self.all_steps)

    @property
    def all_steps(self) -> Steps:
        return tuple(active(self.preprocess + self.transforms + self.eval_transforms))
