"""A scene as OUT must show it under a spec's `to`, `classes` and `exclude`."""

from dataclasses import replace

from oracle.scenes import CLASS_KINDS, CLASSES, MASK_IDS, OBJECT_KINDS
from oracle.targets import TREES, target_of


class View:
    def __init__(self, form, scene, spec):
        self.form, self.scene, self.options = form, list(scene), spec.get("classes", {})
        self.layout = spec.get("to", form.written_as or form.layout)
        is_own_tree = "to" not in spec or (
            self.layout == form.layout and self.layout in ("csv", "folders", "huggingface")
        )
        self.tree = None if is_own_tree else TREES[self.layout]
        """None where OUT mirrors IN."""
        self.names = self._new_names()
        """What OUT calls each of the scene's classes; None if it is dropped."""
        taken = [source for source in scene if f"{source.name}.png" not in spec.get("exclude", [])]
        self.target = target_of(form, spec, any(len(self.of(source.classes)) > 1 for source in taken))
        self.kinds = self.target.kinds
        self.is_painted = "masks" in self.kinds and "masks" not in form.kinds
        self.class_lists = [self._ordered(form.classes(sources)) for sources in (taken, scene)]
        """OUT's classes by id. A class that only excluded sources have may stay or go."""
        self.has_crowds = any(thing.is_crowd and self.names[thing.name] for each in taken for thing in each.things)
        if form.kinds & CLASS_KINDS and all(len(source.classes) == 1 for source in taken):
            taken = [source for source in taken if self.of(source.classes)]
        self.sources = [self._source(source) for source in scene]
        self.taken = {source.name for source in taken}
        """The sources that have outputs."""

    def _is_meant(self, name, words):
        return self.form.word(name) in words or self.form.id(name) in words

    def _new_names(self):
        names = {name: self.form.word(name) for name in CLASSES}
        for word, new in self.options.get("rename", {}).items():
            names |= {name: new for name in CLASSES if self._is_meant(name, [word])}
        for name in CLASSES:
            is_kept = "keep" not in self.options or self._is_meant(name, self.options["keep"])
            if not is_kept or self._is_meant(name, self.options.get("drop", [])):
                names[name] = None
        return names

    def of(self, names):
        """The new names of some classes, each once."""
        return list(dict.fromkeys(self.names[name] for name in names if self.names[name]))

    def _ordered(self, classes):
        new, first = self.of(classes), []
        for word in self.options.get("order", []):
            first += [word] if word in new else self.of(name for name in classes if self.form.id(name) == word)
        return list(dict.fromkeys(first + new))

    def _source(self, source):
        things = []
        for thing in source.things:
            name = self.names[thing.name]
            # In IN's masks a dropped class leaves pixels behind, so it stays as a thing of no name.
            is_gone = not name and ("masks" not in self.kinds or self.is_painted)
            if is_gone or (thing.is_crowd and "crowds" in self.target.lost):
                continue
            things.append(replace(thing, name=name, keypoints=thing.keypoints if "keypoints" in self.kinds else []))
        return replace(source, classes=tuple(self.of(source.classes)), things=tuple(things))

    @property
    def renumbers_masks(self):
        return "masks" in self.kinds and (self.is_painted or bool(self.options))

    def mask_values(self, listed):
        """Each class's value, given the lines of classes.txt."""
        if self.renumbers_masks:
            return {name: value for value, name in enumerate(listed or [])}
        return {self.names[name]: value for name, value in MASK_IDS.items()}

    @property
    def has_pixel_outlines(self):
        """Whether the objects were moved as pixels, which is rougher than as points."""
        if self.form.kinds == {"masks"}:
            return bool(self.kinds & OBJECT_KINDS)
        return "bitmaps" in self.kinds or ("bitmaps" in self.form.kinds and "masks" not in self.form.kinds)
