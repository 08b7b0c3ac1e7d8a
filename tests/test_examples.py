"""The examples, and the Python in the README and the docs, all run."""

import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture(autouse=True)
def _folder_with_ratings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLES / "ratings.csv", tmp_path)


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*_model.py")), ids=lambda path: path.stem)
def test_scripts(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert "hit ratio" in capsys.readouterr().out


def test_the_toy_table(capsys):
    runpy.run_path(str(EXAMPLES / "toy_neighbors.py"), run_name="__main__")
    table = capsys.readouterr().out
    assert len(table.splitlines()) > 5
    assert table in (ROOT / "docs/paper.md").read_text()


@pytest.mark.skipif(np.__version__ < "2", reason="its sort breaks the generator's ties otherwise")
def test_the_ratings_file_is_what_its_script_makes():
    Path("ratings.csv").unlink()
    runpy.run_path(str(EXAMPLES / "make_ratings.py"))
    assert Path("ratings.csv").read_text() == (EXAMPLES / "ratings.csv").read_text()


def test_the_downstream_project():
    project = shutil.copytree(EXAMPLES / "downstream", "project")
    ran = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=project, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout
    assert re.search(r"= 14 passed in", ran.stdout), ran.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_pages(page, request):
    """Blocks run in order. A test that a block defines runs too, with its fixtures."""
    text, names = page.read_text(), {"__name__": "page"}
    for block in re.findall(r"^```python\n(.*?)^```", text, re.S | re.M):
        exec(compile(block, str(page), "exec"), names)
    for name, value in names.items():
        if name.startswith("test_"):
            wanted = value.__code__.co_varnames[: value.__code__.co_argcount]
            value(*map(request.getfixturevalue, wanted))
    links = re.findall(r"\]\((?!http|#)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
