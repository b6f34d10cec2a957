"""Takes an OUT as the IN of a run that divides it, and checks that no source is on two sides."""

from collections import defaultdict
from pathlib import Path

from helpers import records

import augcli
from augcli.layouts.doubt import Doubt
from oracle import labels, readers, require
from oracle.scenes import CLASS_KINDS
from oracle.steps import MIXES

SPLITS = [{"val": 0.4}, {"val": 0.3, "test": 0.3}, {"folds": 2, "fold": 1}, {"val": 0.5, "twins": False}]
FIRST, SECOND = Path("first"), Path("second")


def check_resplit(case, prefix, made):
    """`made` is what each output of the prefix's spec shows."""
    some_truth = next(iter(made.values()))
    view = some_truth.view
    if view.kinds & CLASS_KINDS and some_truth.has(MIXES):
        return  # Such copies have weights in place of a class.
    augcli.run(case.specs[prefix], Path("in", case.form.given), FIRST, workers=0, prefix=prefix)
    has_splits = any(record.get("split") for record in records(FIRST, prefix))
    spec = {"copies": 0, "keep_originals": True, "split": case.rng.choice(SPLITS) | {"redo": has_splits}}
    if view.layout == "yolo" and "oriented" in view.kinds:  # Boxes that a step has bent may pass for polygons.
        spec["labels"] = {"kind": "oriented"}
    case.story.append(f"run on a fresh OUT of {prefix}: {spec}")
    try:
        summary = augcli.run(spec, FIRST, SECOND, workers=0)
    except Doubt:  # Such as a few small boxes that fit in two formats. It is a fair refusal.
        case.tally["resplits in doubt"] += 1
        return
    except augcli.AugcliError as error:
        require(str(error).startswith("split can"), f"resplit: refused with {error}")
        return
    require(not summary.failures, f"resplit: {summary.failures}")
    truths = {record["path"]: made[record["source"]] for record in records(SECOND)}
    require(len(truths) == len(made), f"resplit: {len(made)} images became {len(truths)}")
    entries = readers.READERS[view.layout](SECOND)
    require(sorted(entry.path for entry in entries) == sorted(truths), "resplit: the index is not of the outputs")
    sides = defaultdict(set)
    for entry in entries:
        labels.check_entry(entry, truths[entry.path], case.tally)
        for source in truths[entry.path].shown:
            sides[source.name].add(entry.split or readers.split_in(entry.path))
    require(all(len(own) == 1 for own in sides.values()), f"leak: dividing OUT gives {dict(sides)}")
    require({"train", "val"} <= {entry.split for entry in entries}, "resplit: a split is empty")
    case.tally["resplits"] += 1
