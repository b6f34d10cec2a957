"""Draws whole specs."""

from oracle.scenes import CLASS_KINDS, OBJECT_KINDS, classes_in
from oracle.steps import CHOOSES, HIDES, MIXES, MOVES, MOVES_AND_RECOLOURS, RECOLOURS, draw_step, walk
from oracle.targets import TREES
from oracle.views import View

# Without steps that may recolour unseen: the manifest does not say what a partner's preprocessing drew.
FOR_SOURCES = [MOVES] * 6 + [RECOLOURS, HIDES, CHOOSES]
FOR_COPIES = [MOVES] * 10 + [RECOLOURS, RECOLOURS, HIDES, HIDES, CHOOSES, CHOOSES, MIXES, MOVES_AND_RECOLOURS]
OWN_KEYS = ("copies", "transforms", "keep_originals", "balance")
"""Those in which prefixes that share an OUT may always differ."""


def _steps(rng, effects, least, most):
    return [draw_step(rng, effects) for _ in range(rng.randint(least, most))]


def _sometimes(rng, chance, **options):
    """Each key by chance, with one of its values."""
    return {key: rng.choice(values) for key, values in options.items() if rng.random() < chance}


def draw_spec(rng, form, scene, like=None):
    spec = {"copies": rng.randint(1, 2), "transforms": _steps(rng, FOR_COPIES, 1, 3)}
    if rng.random() < 0.45 and not {"bitmaps", "masks"} <= scene.kinds:
        spec["transforms"] = [*_steps(rng, FOR_COPIES, 0, 1), draw_step(rng, [MIXES]), *_steps(rng, [MOVES], 0, 2)]
    spec |= _sometimes(rng, 0.3, keep_originals=[True])
    if scene.kinds & CLASS_KINDS:
        spec |= _sometimes(rng, 0.25, balance=[True, 1, 5])
    elif scene.kinds & OBJECT_KINDS:
        spec |= _sometimes(rng, 0.06, balance=[True])
    spec = agreeing(spec, like or _draw_shared(rng, form, scene))
    if scene.kinds & OBJECT_KINDS and "masks" in scene.kinds:
        _avoid_smears(spec)
    return spec


def agreeing(spec, like):
    """A spec that agrees with another on labels and held-out images, as one that shares its OUT must."""
    own = {key: value for key, value in spec.items() if key in OWN_KEYS}
    return own | {key: value for key, value in like.items() if key not in OWN_KEYS}


def _draw_shared(rng, form, scene):
    spec = {"seed": rng.randrange(1000)}
    for key in ("preprocess", "eval_transforms"):
        if rng.random() < 0.2:
            spec[key] = _steps(rng, FOR_SOURCES, 1, 2)
    spec |= _sometimes(rng, 0.4, fill=["reflect", "wrap", "nearest", 0, 114, [255, 0, 90]])
    spec |= _sometimes(rng, 0.4, interpolation=["nearest", "linear", "cubic"])
    spec |= _sometimes(rng, 0.1, format=["png", "bmp", "jpg"])
    if not scene.has_splits:
        spec |= _sometimes(rng, 0.7, split=[{"val": 0.3}, {"val": 0.5}, {"val": 0.3, "test": 0.3}, {"folds": 2}])
    elif not scene.split("test"):
        spec |= _sometimes(rng, 0.25, split=[{"test": 0.3}])
    if scene.split("val"):
        spec |= _sometimes(rng, 0.15, augment_splits=[["train", "val"], ["train"], ["val"]])
    if rng.random() < 0.15:
        spec["tile"] = {"width": rng.choice([30, 46]), "height": rng.choice([26, 64]), "overlap": rng.choice([0, 0.3])}
        spec["tile"] |= _sometimes(rng, 0 if scene.kinds & CLASS_KINDS else 0.4, keep_empty=[0, 0.5])
    if form.layout != "npz":
        spec |= _sometimes(rng, 0.12, exclude=[[f"{name}.png"] for name in sorted(scene.sources)[1:]])
    return relabelled(rng, form, scene, spec)


def relabelled(rng, form, scene, spec):
    """The spec with `to`, `classes` and `labels` drawn anew."""
    spec = {key: value for key, value in spec.items() if key not in ("to", "classes", "labels")}
    if rng.random() < 0.5 or form.layout == "kitti":
        spec |= draw_to(rng, form, scene, may_be_refused=rng.random() < 0.05)
    if rng.random() < 0.35:
        spec["classes"] = draw_classes(rng, form, scene)
    spec["labels"] = spec.get("labels", {}) | _draw_labels(rng, scene, View(form, scene, spec))
    return spec


def rows_for(form):
    """YOLO outlines that are called keypoints are read as such, which is no conversion."""
    if form.layout == "yolo" and form.kinds & {"polygons", "oriented"}:
        return ["boxes", "oriented"]
    return ["boxes", "oriented", "keypoints"]


def draw_to(rng, form, scene, may_be_refused=False):
    while True:
        keys = {"to": rng.choice(list(TREES))}
        if keys["to"] == "yolo" and rng.random() < 0.5:
            keys["labels"] = {"kind": rng.choice(rows_for(form))}
        if keys["to"] == "folders" and form.kinds & OBJECT_KINDS:
            continue  # Cut-out objects have classes in place of their labels, and tests of their own.
        if may_be_refused or not View(form, scene, keys).target.cause:
            return keys


def draw_classes(rng, form, scene):
    """It changes something, and leaves the first source a label."""
    present = classes_in(scene)
    first = classes_in(list(scene)[:1])

    def called(name):
        return rng.choice([form.word(name), form.id(name) or form.word(name)])

    one, other = rng.sample(present, 2) if len(present) > 1 else present * 2
    renames = [
        {called(one): "pet"},
        {called(name): "pet" for name in dict.fromkeys([one, other])},
        {called(one): form.word(other)},
        {form.word(one): form.word(other), form.word(other): form.word(one)},
    ]
    options = _sometimes(rng, 0.6, rename=renames)
    names = View(form, scene, {"classes": options}).names
    # A word that is one class's old name and another's new one could mean either.
    plain = [name for name in present if names[name] == form.word(name) and list(names.values()).count(names[name]) < 2]
    spare = [name for name in plain if name not in first[:1]]
    if spare and rng.random() < 0.6:
        dropped = rng.choice(spare)
        if options or rng.random() < 0.5:
            options["drop"] = [called(dropped)]
        else:
            options["keep"] = [called(name) for name in present if name != dropped]
        present.remove(dropped)
    if not options or rng.random() < 0.4:
        words = {names[name]: called(name) if name in plain else names[name] for name in present}
        options["order"] = rng.sample(list(words.values()), rng.randint(1, len(words)))
    return options


def _draw_labels(rng, scene, view):
    labels, kinds = {}, view.kinds
    if kinds & OBJECT_KINDS:
        labels |= _sometimes(rng, 0.5, min_visible=[0, 0, 0.3, 0.6])
        labels |= _sometimes(rng, 0.3, min_size=[0, 1, 5])
    if "masks" in kinds | scene.kinds:
        labels |= _sometimes(rng, 0.5, mask_fill=[0, 255])
    pair = view.of(classes_in(scene))[:2]
    has_both = "masks" in kinds and kinds & OBJECT_KINDS
    if len(pair) == 2 and not has_both and not kinds & CLASS_KINDS:
        labels |= _sometimes(rng, 0.15 if "masks" in kinds else 0.3, flip_classes=[[pair]])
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
