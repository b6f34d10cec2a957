"""The Python calls. They run the same code as the commands, and raise the errors that those print."""

import os
from collections.abc import Iterable
from typing import Any

from augcli import runner
from augcli.api.batches import Flow, flow
from augcli.api.single import Augmented, augment
from augcli.runner import Summary
from augcli.spec import Spec, SpecSource, load_spec, with_overrides

__all__ = ["Augmented", "Flow", "Spec", "Summary", "augment", "flow", "load_spec", "run"]


def run(
    spec: SpecSource,
    input: Any,
    output: str | os.PathLike[str],
    *,
    copies: int | None = None,
    seed: int | None = None,
    prefix: str | None = None,
    format: str | None = None,
    to: str | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    repair: bool = False,
    dry_run: bool = False,
    images: str | os.PathLike[str] | None = None,
    masks: str | os.PathLike[str] | None = None,
    pairs: Iterable[str | os.PathLike[str]] = (),
    layout: str | None = None,
    plugins: Iterable[str | os.PathLike[str]] = (),
    cluster: str | None = None,
) -> Summary:
    """Write the augmented data set, as `augcli run` does. Sources that fail are listed in the summary.

    `input` is what IN can be, a list of paths, a DataFrame, an array of images, or `(x, y)`.
    """
    loaded = with_overrides(load_spec(spec, plugins), copies=copies, seed=seed, prefix=prefix, format=format, to=to)
    options = runner.Options(workers, overwrite, repair, dry_run, cluster)
    return runner.run(loaded, runner.Input(input, images, masks, layout, pairs), output, options, runner.Progress())
