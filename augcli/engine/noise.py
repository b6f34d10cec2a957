"""Noise, fresh for every image and fixed by a seed."""

from functools import cache

import cv2
import numpy as np
import stringzilla

from augcli.pixels import Array, level_of

_STEPS = 65536


def add_noise(image: Array, sigma: float, kind: str, per_channel: bool, seed: int) -> Array:
    shape = image.shape if per_channel else image.shape[:2]
    quantiles = _quantiles(kind)
    if image.itemsize == 1 and sigma * quantiles[-1, 0] < 127 and image.size > _STEPS // 8:
        noise = _spread(cv2.LUT(_random_words(shape, seed), _scaled(quantiles, sigma)), image)
        # Flipping the top bit makes levels signed, where a saturating add of like types is ten times faster.
        total = cv2.add((image ^ _TOP_BIT).view(np.int8), noise, noise).view(np.uint8)
        total ^= _TOP_BIT
        noisy: Array = total
        return noisy
    noise = _spread(cv2.LUT(_random_words(shape, seed), quantiles), image)
    return _rounded(cv2.scaleAdd(noise, sigma * level_of(image), image.astype(np.float32)), image)


def salt_and_pepper(image: Array, fraction: float, seed: int) -> Array:
    generator = np.random.Generator(np.random.SFC64(seed))
    area = image.shape[0] * image.shape[1]
    hit = generator.choice(area, round(area * fraction), replace=False)
    speckled = image.copy()
    pixels = speckled.reshape(area, -1)
    pixels[hit[::2]], pixels[hit[1::2]] = 0, 255 * level_of(image)
    return speckled


def shot_noise(image: Array, photons: float, seed: int) -> Array:
    per_unit = photons / (255 * level_of(image))
    counts = np.random.Generator(np.random.SFC64(seed)).poisson(image * per_unit)
    return _rounded(counts.astype(np.float32) / np.float32(per_unit), image)


_TOP_BIT = np.uint8(128)


def _random_words(shape: tuple[int, ...], seed: int) -> Array:
    count = shape[0] * shape[1] * (shape[2] if len(shape) == 3 else 1)
    # AES in counter mode is a faultless source of bits, and the processor has instructions for it.
    stream = stringzilla.Aes256CtrKey(seed.to_bytes(32)).xor(bytes(2 * count), bytes(12))
    return np.frombuffer(stream, np.uint16).reshape(shape)


@cache
def _quantiles(kind: str) -> Array:
    """Equally likely values of deviation 1. So many of them carry a Gaussian's tails out to 4.3."""
    middles = (np.arange(_STEPS) + 0.5) / _STEPS
    if kind == "uniform":
        return np.array((2 * middles - 1) * 3**0.5, np.float32).reshape(-1, 1)
    values = np.linspace(-7, 7, 28001)
    density = np.exp(-values * values / 2)
    below = (np.cumsum(density) - density / 2) / density.sum()
    return np.array(np.interp(middles, below, values), np.float32).reshape(-1, 1)


def _scaled(quantiles: Array, sigma: float) -> Array:
    rounded: Array = cv2.addWeighted(quantiles, sigma, quantiles, 0, 0, dtype=cv2.CV_8S)
    return rounded


def _spread(noise: Array, image: Array) -> Array:
    return noise if noise.ndim == image.ndim else cv2.merge([noise] * 3)


def _rounded(values: Array, like: Array) -> Array:
    np.rint(values, out=values)
    return values.clip(0, 255 * level_of(like), out=values).astype(like.dtype)
