"""A Python function as a step, for specs that are given as a dict."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np

from augcli.engine.ops import Filter, Op
from augcli.errors import ImageError
from augcli.pixels import Array, level_of
from augcli.transforms.base import Covering, Scene
from augcli.transforms.draws import Draws


class Function(Covering, frozen=True, kw_only=True):
    """Call a function of the image. It must not move anything, since labels can't follow it."""

    function: Callable[[Array], Any]

    def needs_color(self) -> bool:
        return True  # It is promised an ordinary picture.

    def draw(self, rng: Draws, scene: Scene) -> list[Op]:
        seed = rng.seed() % 2**32
        return [Filter(lambda image: _as_image(self._call(image.copy(), seed), image))]

    def _call(self, image: Array, seed: int) -> Any:
        # Forked workers would all repeat one stream of the global generators.
        states = random.getstate(), np.random.get_state()
        random.seed(seed)
        np.random.seed(seed)
        try:
            return self.function(image)
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])


def _as_image(result: Any, like: Array) -> Array:
    values, white = np.asarray(result), 255 * level_of(like)
    if values.shape != like.shape:
        raise ImageError(f"the function must return an image of the shape it was given, {like.shape}")
    if values.dtype == like.dtype:
        return values
    is_rescaled = values.dtype.kind == "f" and 0 < values.max() <= 1 and like.max() > 16
    if is_rescaled or not (values.min() >= 0 and values.max() <= white):
        raise ImageError(
            f"the function returned values from {values.min():g} to {values.max():g}, not levels of 0 to {white}; "
            "clip them, and rescale or centre with normalize"
        )
    return np.array(np.rint(values), like.dtype)
