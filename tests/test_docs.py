"""The manual's commands and examples are run as they stand."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, cli, names, save_all, shell, spec_file

from augcli.spec import parse_spec

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def run_lines(lines):
    for line in lines:
        done = shell(line)
        assert done.returncode == 0, f"{line}\n{done.stderr}"


@pytest.fixture
def photos():
    save_all("in/cat/a.jpg", "in/dog/b.jpg")


def test_the_readme_s_commands(photos):
    run_lines(line for block in blocks("README.md", "sh") for line in block.splitlines() if line.startswith("augcli"))
    assert names()[:5] == [f"cat/aug_a_{copy}.jpg" for copy in range(5)]
    assert Path("sheet.png").exists()


def test_the_ci_recipe_on_a_cache_from_another_spec(photos):
    for copies in (3, 2):
        spec_file(copies=copies)
        run_lines(re.findall("- run: (.*)", blocks("docs/reruns.md", "yaml")[0]))
    assert len(names()) == 4


def test_the_python_page(photos):
    subprocess.run([sys.executable, "-c", "\n".join(blocks("docs/python.md", "python"))], check=True)
    assert len(names()) == 6


def test_the_demo_s_pictures():
    subprocess.run([sys.executable, ROOT / "scripts/draw_demo.py", "in"], check=True)
    cli("run", ROOT / "sample_configs/basic.yaml", "in", "out")
    assert len(names()) == 60


def test_each_spec_shown_is_valid():
    specs = [
        text
        for page in ("README.md", "docs/spec.md", "docs/normalize.md", "docs/splitting.md", "docs/tiles.md")
        for text in blocks(page, "yaml")
    ]
    for text in re.findall(r"`(\w+: [^`]+)`", (ROOT / "docs/keras.md").read_text()):
        specs.append(text if text.startswith(("fill", "split", "normalize")) else f"transforms: [{{{text}}}]")
    assert len([parse_spec(text) for text in specs]) > 20


def test_the_generated_pages_are_current():
    script = runpy.run_path(str(ROOT / "scripts/make_docs.py"))
    for name in ("transforms", "spec"):
        assert (ROOT / f"docs/{name}.md").read_text() == script[f"{name}_page"](), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not heading or re.search(f"(?im)^#+ {heading.replace('-', ' ')}$", target.read_text())
