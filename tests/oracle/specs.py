"""Draws whole specs."""

from oracle.scenes import CLASS_KINDS, OBJECT_KINDS
from oracle.steps import CHOOSES, HIDES, MIXES, MOVES, MOVES_AND_RECOLOURS, RECOLOURS, draw_step, schema, walk

# Without steps that may recolour unseen: the manifest does not say what a partner's preprocessing drew.
FOR_SOURCES = [MOVES] * 6 + [RECOLOURS, HIDES, CHOOSES]
FOR_COPIES = [MOVES] * 10 + [RECOLOURS, RECOLOURS, HIDES, HIDES, CHOOSES, CHOOSES, MIXES, MOVES_AND_RECOLOURS]


def _steps(rng, effects, least, most):
    return [draw_step(rng, effects) for _ in range(rng.randint(least, most))]


def _sometimes(rng, chance, **options):
    """Each key by chance, with one of its values."""
    return {key: rng.choice(values) for key, values in options.items() if rng.random() < chance}


def draw_spec(rng, scene, like=None):
    """`like` is a spec to agree with on what held-out images are, as one that shares its OUT must."""
    spec = {"copies": rng.randint(1, 2), "transforms": _steps(rng, FOR_COPIES, 1, 3)}
    if rng.random() < 0.45 and not {"bitmaps", "masks"} <= scene.kinds:
        spec["transforms"] = [*_steps(rng, FOR_COPIES, 0, 1), draw_step(rng, [MIXES]), *_steps(rng, [MOVES], 0, 2)]
    spec |= _sometimes(rng, 0.3, keep_originals=[True])
    if scene.kinds & CLASS_KINDS:
        spec |= _sometimes(rng, 0.25, balance=[True, 1, 5])
    shared = _draw_shared(rng, scene)
    if like:
        shared = {key: value for key, value in like.items() if key not in (*spec, "keep_originals", "balance")}
    spec |= shared
    if scene.kinds & OBJECT_KINDS and "masks" in scene.kinds:
        _avoid_smears(spec)
    return spec


def _draw_shared(rng, scene):
    spec = {"seed": rng.randrange(1000), "labels": _draw_labels(rng, scene)}
    for key in ("preprocess", "eval_transforms"):
        if rng.random() < 0.2:
            spec[key] = _steps(rng, FOR_SOURCES, 1, 2)
    spec |= _sometimes(rng, 0.4, fill=["reflect", "wrap", "nearest", 0, 114, [255, 0, 90]])
    spec |= _sometimes(rng, 0.4, interpolation=["nearest", "linear", "cubic"])
    spec |= _sometimes(rng, 0.1, format=["png", "bmp", "jpg"])
    if not scene.has_splits:
        spec |= _sometimes(rng, 0.7, split=[{"val": 0.3}, {"val": 0.5}, {"val": 0.3, "test": 0.3}])
    elif not scene.split("test"):
        spec |= _sometimes(rng, 0.25, split=[{"test": 0.3}])
    return spec


def _draw_labels(rng, scene):
    labels = {}
    if scene.kinds & OBJECT_KINDS:
        labels |= _sometimes(rng, 0.5, min_visible=[0, 0, 0.3, 0.6])
        if "min_size" in schema()["properties"]["labels"]["properties"]:
            labels |= _sometimes(rng, 0.3, min_size=[0, 1, 5])
    if "masks" in scene.kinds:
        labels |= _sometimes(rng, 0.5, mask_fill=[0, 255])
    if scene.kinds == {"masks"}:
        labels |= _sometimes(rng, 0.2, flip_classes=[[[1, 2]]])
    elif not scene.kinds & {"masks", *CLASS_KINDS}:
        labels |= _sometimes(rng, 0.3, flip_classes=[[["cat", "dog"]]])
    if scene.kinds == {"boxes"}:
        labels |= _sometimes(rng, 0.15, box_fit=["ellipse"])
    return labels


def all_steps(spec):
    return list(walk([*spec.get("preprocess", []), *spec["transforms"], *spec.get("eval_transforms", [])]))


def _avoid_smears(spec):
    """`nearest` smears masks and not objects, so no one twin could show both."""
    for values in [spec, *(values for _, values in all_steps(spec))]:
        if values.get("fill") == "nearest":
            values["fill"] = 0
