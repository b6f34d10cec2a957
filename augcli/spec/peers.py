"""What other libraries call our steps: Albumentations, torchvision, imgaug, Keras and Ultralytics."""

import re
from collections.abc import Collection

from augcli.errors import close_name

# Each in lower case, without underscores and without a leading "random".
_THEIR_NAMES = {
    "flip": "horizontalflip hflip fliplr flipleftright mirror",
    "flip: {direction: vertical}": "verticalflip vflip flipud flipupdown",
    "rotate": "rotation rotationrange saferotate degrees",
    "rotate90": "rot90",
    "sequence: [rotate90, flip]": "d4 squaresymmetry",
    "shift": "translate translation translatex translatey widthshiftrange heightshiftrange",
    "zoom": "scale zoomrange zoomout",
    "shear": "shearx sheary shearrange",
    "sequence: [rotate, shift, zoom, shear]": "affine shiftscalerotate",
    "perspective": "perspectivetransform",
    "elastic": "elastictransform elastictransformation griddistortion piecewiseaffine thinplatespline",
    "lens_distortion": "opticaldistortion",
    "crop": "croptofixedsize cropandpad",
    "crop: {at: center}": "centercrop",
    "resized_crop": "sizedcrop",
    "object_crop": "bboxsafecrop bboxsaferandomcrop sizedbboxsafecrop atleastonebboxrandomcrop cropnearbbox "
    "cropnonemptymaskifexists ioucrop",
    "resize": "resizing",
    "resize: {longest: 640}": "longestmaxsize",
    "resize: {shortest: 256}": "smallestmaxsize",
    "resize: {width: 640, height: 640, mode: pad}": "letterbox",
    "pad": "padifneeded padtofixedsize",
    "brightness": "multiply brightnessrange hsvv",
    "contrast": "linearcontrast",
    "saturation": "hsvs",
    "hue": "hsvh",
    "color_jitter": "brightnesscontrast huesaturationvalue addtohueandsaturation photometricdistort",
    "grayscale": "togray greyscale",
    "channel_shift": "rgbshift channelshiftrange",
    "channel_shuffle": "channelpermutation",
    "white_balance": "planckianjitter",
    "gamma": "gammacontrast",
    "invert": "invertimg",
    "equalize": "histogramequalization",
    "blur": "gaussianblur gaussblur advancedblur averageblur",
    "sharpen": "unsharpmask adjustsharpness sharpness",
    "jpeg": "imagecompression jpegcompression",
    "noise": "gaussnoise gaussiannoise additivenoise additivegaussiannoise",
    "salt_pepper": "saltandpepper",
    "shot_noise": "isonoise additivepoissonnoise",
    "cutout": "erasing coarsedropout",
    "grid_dropout": "gridmask",
    "glare": "sunflare",
    "vignette": "vignetting",
    "fog": "clouds",
    "snow": "snowflakes",
    "sequence": "compose sequential sometimes apply",
    "one_of": "choice",
    "rand_augment": "autoaugment",
    "trivial_augment": "trivialaugmentwide",
}
_THEIR_KEYS = {"normalize": "normalize", "rescaling": "normalize", "tofloat": "normalize", "tile": "tile"}


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.rpartition(".")[2].lower()).removeprefix("random")


def advice_for_step(name: str, known: Collection[str]) -> str:
    """What to write in place of a name that is no step."""
    ours = {theirs: own for own, names in _THEIR_NAMES.items() for theirs in names.split()}
    ours |= {_bare(step): step for step in known}
    if own := ours.get(_bare(name)):
        return f"In augcli that is {own}."
    if key := _THEIR_KEYS.get(_bare(name)):
        return f"That is the key {key}, at the top of the spec."
    if close := close_name(name, known):
        return f"Did you mean '{close}'?"
    return "`augcli transforms` lists them."
