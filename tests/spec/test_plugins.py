import json
import re

import pytest
from helpers import ROOT, cli, gap, load, photo, records, run, save, write

import augcli


@pytest.fixture
def plugin():
    return write("steps.py", re.search(r"```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)[1])


def test_the_documented_plugin_runs_in_the_workers_and_is_recorded(plugin):
    save("in/a.png", photo())
    run("--plugin", plugin, "-j", 2, copies=4, transforms=[{"haze": {"amount": [0.2, 0.4]}}])
    for record in records():
        amount = record["draws"][0]["haze"]["amount"]
        assert 0.2 <= amount <= 0.4
        assert gap(load(f"out/{record['path']}"), photo() * (1 - amount) + 255 * amount) <= 0.5


def test_it_is_checked_and_listed_like_a_built_in_step(plugin):
    with pytest.raises(augcli.SpecError, match=r"haze\.amount is 2, but takes a number from 0 to 1"):
        augcli.load_spec({"transforms": [{"haze": {"amount": 2}}]}, [plugin])
    assert "haze" in cli("transforms", "--plugin", plugin).stdout
    assert "haze" in json.loads(cli("schema", "--plugin", plugin).stdout)["$defs"]["step"]["anyOf"][0]["enum"]


def test_a_changed_plugin_is_a_changed_spec(plugin):
    save("in/a.png")
    run("--plugin", plugin, transforms=["haze"])
    write(plugin, plugin.read_text().replace("255", "200"))
    assert "--overwrite" in run("--plugin", plugin, transforms=["haze"], code=2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nimport nothing_like_it", "steps.py:2: .*nothing_like_it"),
        ("x = 1", "defines no step"),
        ("from augcli.plugin import *\nclass Blur(Transform): pass", "named 'blur' already"),
        ("from augcli.plugin import *\nclass Idle(Transform): pass", "needs a method draw"),
    ],
)
def test_a_faulty_plugin_is_named(text, message):
    with pytest.raises(augcli.SpecError, match=message):
        augcli.load_spec({}, [write("steps.py", text)])


def test_a_filter_cannot_spoil_the_source_for_later_copies():
    text = """
from augcli.plugin import *
class Spoil(Transform):
    def draw(self, rng, scene):
        return [Filter(lambda image: image.__iadd__(1))]
"""
    summary = augcli.run({"transforms": ["spoil"]}, save("a.jpg"), "out", plugins=[write("steps.py", text)], workers=0)
    assert "read-only" in summary.failures[0].reason
