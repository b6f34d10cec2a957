"""Pictures with the texture of photos, and the ways in which people make twins of them."""

import numpy as np
from helpers import save
from PIL import Image, ImageEnhance, ImageOps
from scipy import ndimage


def textured(seed, width=160, height=120):
    """Detail at every scale."""
    rng = np.random.default_rng(seed)
    grey = sum(ndimage.gaussian_filter(rng.normal(size=(height, width)), scale) * scale for scale in (1, 3, 9))
    levels = 110 + 35 * grey / grey.std()
    return Image.fromarray((levels[..., None] + rng.uniform(-25, 25, 3)).clip(0, 255).astype(np.uint8))


TWINS = {
    "halved": lambda image, path: save(path, image.reduce(2), quality=95),
    "saved_again": lambda image, path: save(path, image, quality=60),
    "brightened": lambda image, path: save(path, ImageEnhance.Brightness(image).enhance(1.2), quality=95),
    "mirrored": lambda image, path: save(path, ImageOps.mirror(image), quality=95),
    "turned": lambda image, path: save(path, image.rotate(90, expand=True), quality=95),
    "grey": lambda image, path: save(path, image.convert("L"), quality=95),
    "commented": lambda image, path: save(path, image, quality=95, comment="mine"),
}


def save_twins(kind, seed, first, second):
    save(first, textured(seed), quality=95)
    TWINS[kind](textured(seed), second)
