"""A function step is stale when anything that it can read has changed, and only then."""

import json
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from helpers import load, save

import augcli
from augcli.spec.canonical import as_data

IMPORTS = """
import dataclasses, enum, functools, logging, operator, pathlib, re, types
from collections import defaultdict, namedtuple
import numpy as np
from PIL import Image
"""
GAIN = "class D:\n def __init__(self, n): self.n = n\n def go(self, x): return x * self.n\n"

# Each defines `step`, which depends on the number in place of $.
STATEFUL = {
    "bound method": GAIN + "step = D($).go",
    "code of a bound method": "class D:\n def go(self, x): return x * $\nstep = D().go",
    "method that it calls": "class D:\n def n(self): return $\n def go(self, x): return x * self.n()\nstep = D().go",
    "base class": "class B: n = $\nclass D(B):\n def __call__(self, x): return x * self.n\nstep = D()",
    "property": "class D:\n n = property(lambda self: $)\n def go(self, x): return x * self.n\nstep = D().go",
    "classmethod": "class D:\n n = $\n @classmethod\n def go(cls, x): return x * cls.n\nstep = D.go",
    "slots": "class D:\n __slots__ = 'n',\n def __call__(self, x): return x * self.n\nstep = D(); step.n = $",
    "named callable": "class D:\n def __call__(self, x): return x\nstep = D(); step.__name__, step.n = 'go', $",
    "closure": GAIN + "step = (lambda d: lambda x: d.go(x))(D($))",
    "global": GAIN + "d = D($)\nstep = lambda x: d.go(x)",
    "global class": "class D: n = $\nstep = lambda x: x * D.n",
    "default": GAIN + "step = lambda x, d=D($): d.go(x)",
    "partial of a method": GAIN + "step = functools.partial(D.go, D($))",
    "global partial": "add = functools.partial(np.add, $)\nstep = lambda x: add(x)",
    "library object": "path = pathlib.Path('$')\nstep = lambda x: x * int(path.name)",
    "namespace": "c = types.SimpleNamespace(n=$)\nstep = lambda x: x * c.n",
    "pattern": "c = re.compile('$')\nstep = lambda x: x * int(c.pattern)",
    "generator": "rng = np.random.default_rng($)\nstep = lambda x: rng.permutation(x)",
    "dataclass": "@dataclasses.dataclass(frozen=True, slots=True)\nclass C: n: int\nc = C($)\nstep = lambda x: x * c.n",
    "named tuple": "c = namedtuple('C', 'n')($)\nstep = lambda x: x * c.n",
    "enum": "class E(enum.Enum): A = $\nstep = lambda x: x * E.A.value",
    "default dict": "c = defaultdict(lambda: $)\nstep = lambda x: x * c[0]",
    "set in an object": GAIN + "step = D({'a', 'b', 'c', 'd', '$'}).go",
    "cycle": GAIN + "d = D($); d.me = d\nstep = d.go",
    "shape": "kernel = np.ones(($, 10 // $))\nstep = lambda x: x * len(kernel)",
    "dtype": "zero = np.zeros(4, {2: 'i4', 5: 'f4'}[$])\nstep = lambda x: x + zero",
    "array of objects": GAIN + "all = np.array([D($)])\nstep = lambda x: all[0].go(x)",
    "picture": "stamp = Image.new('L', ($, 10 // $))\nstep = lambda x: x * stamp.width",
    "slice": "rows = slice($)\nstep = lambda x: x[rows]",
    "complex": "step = lambda x: abs(x * $j)",
    "builtin's method": "step = (np.arange(256) // $).take",
    "builtin's operator": "step = np.full(1, $).__mul__",
    "method caller": "step = operator.methodcaller('clip', $)",
    "vectorize": "step = np.vectorize(lambda x: x * $)",
    "cached function": "@functools.cache\ndef n(): return $\nstep = lambda x: x * n()",
    "attribute of a function": "def step(x): return x * step.n\nstep.n = $",
    "global in inner code": "n = $\nstep = lambda x: [(lambda: row * n)() for row in x]",
}
PLAIN = """
import functools, logging
import cv2, numpy as np
from cv2 import blur
from math import sqrt
from numpy import clip
from numpy.random import rand
from random import random, uniform
from PIL import Image, ImageOps
from PIL.Image import fromarray
from scipy import ndimage
log, GAIN, SIZES, HALF = logging.getLogger(), 1.5, {"a": (3, 3), "b": [{1, 2}]}, np.float32(0.5)
def helper(x, times=2, *, by=1): return helper(x + by, times - 1) if times else x
def closure(n): return lambda x: x // n
def busy(x):
    "A docstring."
    log.info("hello")
    x = clip(np.add(blur(x, SIZES["a"]), GAIN * sqrt(rand() + random() + uniform(0, HALF))), 0, 255)
    return np.stack([clip(np.abs(row), 0, len(row)) for row in ImageOps.invert(fromarray(x[..., ::-1]))])
steps = [lambda x: 255 - x, helper, closure(3), busy, functools.partial(helper, by=4), np.invert, cv2.bitwise_not]
"""


def define(source):
    names = {"__name__": "__main__"}
    exec(source, names)
    return names


def step_with(source, number):
    return define(IMPORTS + source.replace("$", str(number)))["step"]


@pytest.mark.parametrize("kind", STATEFUL)
def test_another_value_gives_another_fingerprint(kind):
    first, again, other = (as_data(step_with(STATEFUL[kind], number)) for number in (2, 2, 5))
    assert first == again != other


def test_equal_objects_agree_between_processes():
    sources = [IMPORTS + source.replace("$", "2") for source in STATEFUL.values()] + [PLAIN + "step = busy"]
    script = "import json, sys; from augcli.spec.canonical import as_data\n"
    script += "for source in json.load(sys.stdin): exec(source, names := {'__name__': '__main__'}); "
    script += "print(as_data(names['step']))"
    options = {"input": json.dumps(sources), "text": True, "env": os.environ | {"PYTHONHASHSEED": "7"}}
    theirs = subprocess.check_output([sys.executable, "-c", script], **options).split()
    assert theirs == [as_data(define(source)["step"]) for source in sources]


def test_what_cannot_be_looked_into_is_never_up_to_date():
    step = step_with(STATEFUL["bound method"], 2)
    step.__self__.lock = threading.Lock()
    assert as_data(step) != as_data(step)


@pytest.mark.skipif(sys.version_info[:2] != (3, 14), reason="bytecode differs between versions of Python")
def test_plain_functions_keep_the_fingerprints_of_0_1_0():
    assert [as_data(step)[:8] for step in define(PLAIN)["steps"]] == [
        "8aa48e4a",
        "8928aece",
        "e0ce20b9",
        "9ee2344f",
        "1463e39d",
        "6e77e122",
        "12bbee5a",
    ]


def test_a_rerun_with_another_object_s_method_is_stale():
    def again(number, **options):
        spec = {"transforms": [step_with(STATEFUL["bound method"], number)]}
        return augcli.run(spec, "in", "out", workers=0, **options).written

    save("in/a.png", np.full((4, 4), 10, np.uint8))
    assert [again(2), again(2)] == [1, 0]
    with pytest.raises(augcli.Refusal, match="--overwrite"):
        again(5)
    assert (again(5, overwrite=True), load("out/aug_a_0.png")[0, 0]) == (1, 50)
