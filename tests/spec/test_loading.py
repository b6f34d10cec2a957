import json
import re

import jsonschema
import pytest
import yaml
from helpers import ROOT, cli, write
from hypothesis import given
from hypothesis import strategies as st

import augcli
from augcli.spec import parse_spec
from augcli.spec.canonical import as_data
from augcli.spec.model import Settings
from augcli.transforms import BUILT_IN

CLEAN = "copies: 5\nformat: jpg\ntransforms:\n  - flip\n  - rotate: {degrees: [-20, 20], expand: true}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\ncopys: 5", r"spec.yaml:2: .*'copys'. Did you mean 'copies'"),
        ("copies: 5\ncopies: 6", r"spec.yaml:2: 'copies' is given twice"),
        ("transforms:\n  - flip\n  - rotat", r"spec.yaml:3: .*'rotat'. Did you mean 'rotate'"),
        ("transforms:\n  - rotate:\n      degree: 5", r"spec.yaml:3: .*Did you mean 'degrees'"),
        ("transforms:\n  - rotate: 20", r"spec.yaml:2: .*\{degrees: 20\}.*\{degrees: \[-20, 20\]\}"),
        ("transforms:\n  - rotate: {degrees: [20, -20]}", r"spec.yaml:2: .*reversed.*\[-20, 20\]"),
        ("transforms:\n  - flip: {p: 50}", r"spec.yaml:2: flip.p is 50, but takes a number from 0 to 1"),
        ("transforms:\n  - flip: {direction: horizonal}", "Did you mean 'horizontal'"),
        ("transforms:\n  - rotate:\n    degrees: 5", "indent its parameters"),
        ("transforms:\n  - shift: {x: 20}", "unit: pixels"),
        ("transforms:\n  - crop: {width: 5}", "both width and height"),
        ("transforms:\n  - blur: {sigma: .nan}", "takes a number"),
        ("transforms:\n\t- flip", "spaces, not tabs"),
        ("copies:\xa05\nseed: 1", "no-break spaces"),
        ("rotate: {degrees: 5}", "under transforms"),
        ("copies: 2.5", "whole number"),
        ("copies: true", "whole number"),
        ("format: jpg\nnormalize: {rescale: 1/255}", "format: npy"),
        ("copies: !!python/object/apply:os.getpid []", "plain data"),
        ("", "empty"),
        ("a: " + "[" * 5000, "nests at most"),
        ("#" * 300_000, "at most 256 kB"),
        ("a: &a [*a]", "aliases counted as expanded"),
    ],
    ids=lambda text: text[:30],
)
def test_an_error_names_the_line_the_value_and_the_fix(text, message):
    with pytest.raises(augcli.SpecError, match=message):
        augcli.load_spec(write("spec.yaml", text))


def test_numbers_and_words_are_read_as_people_mean_them():
    spec = parse_spec("seed: 010\nprefix: no\nexclude: 007\nnormalize: {rescale: 1/255, zca_epsilon: 1e-5, zca: yes}")
    assert (spec.seed, spec.prefix, spec.exclude) == (10, "no", ("007",))
    assert (spec.normalize.rescale, spec.normalize.zca_epsilon, spec.normalize.zca) == (1 / 255, 1e-5, True)


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.upper().encode(),
        b"---\n# A title\n\n" + CLEAN.replace("\n", "  \n\n").encode(),
        CLEAN.replace("5", '"5"').replace("20]", "20.0]").replace("jpg", ".jpg").replace("flip", "flip:").encode(),
        json.dumps(yaml.safe_load(CLEAN)).encode(),
    ],
)
def test_a_spec_as_people_save_it_is_the_clean_one(data):
    assert as_data(parse_spec(data)) == as_data(parse_spec(CLEAN))


def test_anchors_and_merge_keys_work():
    spec = parse_spec(
        "preprocess: [{resize: &size {width: 5, height: 6}}]\ntransforms: [{crop: {<<: *size, width: 4}}]"
    )
    assert (spec.transforms[0].width, spec.transforms[0].height) == (4, 6)


def test_the_defaults():
    spec = parse_spec("transforms: [flip, rotate]")
    assert (spec.copies, spec.seed, spec.prefix, spec.format, spec.quality) == (1, 0, "aug", None, 95)
    assert [step.p for step in spec.transforms] == [0.5, 1]


def test_the_schema_takes_every_sample_config_and_refuses_a_misspelt_key():
    validator = jsonschema.Draft202012Validator(json.loads(cli("schema").stdout))
    validator.check_schema(validator.schema)
    for path in (ROOT / "sample_configs").glob("*.yaml"):
        validator.validate(yaml.safe_load(path.read_text()))
    validator.validate({"transforms": [{name: yaml.safe_load(step.example)} for name, step in BUILT_IN.items()]})
    for wrong in ({"copys": 5}, {"transforms": ["flop"]}, {"transforms": [{"rotate": {"degree": 5}}]}):
        assert not validator.is_valid(wrong)


KEYS = st.sampled_from(sorted({*Settings.__struct_fields__, *BUILT_IN, "choice", "val", "flip_classes", "<<"}))
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | KEYS
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3))
STEPS = st.sampled_from(sorted(BUILT_IN)).flatmap(
    lambda name: st.fixed_dictionaries(
        {name: VALUES | st.dictionaries(st.sampled_from(BUILT_IN[name].__struct_fields__), VALUES, max_size=3)}
    )
)


@given(
    st.text()
    | st.binary()
    | st.text("ab:-[]{},&*!|>?#\n '\"1")
    | (VALUES | st.fixed_dictionaries({"transforms": st.lists(STEPS, max_size=2)})).map(yaml.safe_dump)
)
def test_any_text_gives_a_spec_or_a_spec_error(text):
    try:
        assert isinstance(parse_spec(text, "spec.yaml"), augcli.Spec)
    except augcli.SpecError as error:
        assert re.match(r"spec.yaml(:\d+)?: ", str(error))
