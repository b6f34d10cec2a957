"""Noise, fresh for every image and fixed by a seed."""

import math
from functools import cache

import cv2
import numpy as np
import stringzilla

from augcli.engine.color import look_up_16_bits
from augcli.pixels import Array, level_of

_STEPS = 65536
_CHUNK = 2**17
_ZEROS = memoryview(bytes(2 * _CHUNK))
_TOP_BIT = np.uint8(128)


def add_noise(image: Array, sigma: float, kind: str, per_channel: bool, seed: int) -> Array:
    shape = image.shape if per_channel else image.shape[:2]
    quantiles = _quantiles(kind)
    if image.itemsize == 1 and sigma * quantiles[-1, 0] < 127 and image.size > _STEPS // 8:
        noise = _spread(_sample(_scaled(quantiles, sigma), shape, seed), image)
        # Flipping the top bit makes levels signed, where a saturating add of like types is ten times faster.
        total = cv2.add((image ^ _TOP_BIT).view(np.int8), noise, noise).view(np.uint8)
        total ^= _TOP_BIT
        noisy: Array = total
        return noisy
    noise = _spread(_sample(quantiles, shape, seed), image)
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


def _sample(table: Array, shape: tuple[int, ...], seed: int) -> Array:
    """Random entries of a table of 65,536, drawn in chunks that fit the processor's cache."""
    # AES in counter mode gives sound random bits, and processors have instructions for it.
    cipher, values = stringzilla.Aes256CtrKey(seed.to_bytes(32)), np.empty(math.prod(shape), table.dtype)
    for at in range(0, len(values), _CHUNK):
        part = values[at : at + _CHUNK].reshape(1, -1)
        words = np.frombuffer(cipher.xor(_ZEROS[: 2 * part.size], bytes(12), 2 * at), np.uint16)
        look_up_16_bits(words.reshape(1, -1), table, out=part)
    return values.reshape(shape)


@cache
def _quantiles(kind: str) -> Array:
    """65,536 equally likely values with a standard deviation of 1. The Gaussian ones reach 4.3."""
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
